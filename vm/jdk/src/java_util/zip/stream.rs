//! What `Inflater` and `Deflater` share: a zlib stream, fed in slices so that other threads can run between them.
//!
//! zlib keeps no pointer into its input or output from one call to the next, so arrays may move between slices.

use alloc::boxed::Box;
use core::ffi::{CStr, c_int};

use ibrik_runtime::known::KnownClass;
use ibrik_runtime::{Result, Thread, Thrown, errors};
use libz_rs_sys::{Z_BUF_ERROR, Z_DATA_ERROR, Z_MEM_ERROR, Z_OK, Z_STREAM_END, Z_STREAM_ERROR, z_stream};

use super::bytes::Bytes;
use crate::java_io::address::Owned;

pub const STREAM_SIZE: c_int = size_of::<z_stream>() as c_int;

/// Compressing this much takes a few milliseconds at the worst.
const INPUT_SLICE: usize = 64 * 1024;

/// zlib's `inflateSetDictionary` or `deflateSetDictionary`.
type SetDictionary = unsafe extern "C" fn(*mut z_stream, *const u8, u32) -> c_int;

#[derive(Default)]
pub struct Stream(z_stream);

/// What one call of Java's has done.
pub struct Progress {
    /// zlib's last return code.
    pub code: c_int,
    pub read: usize,
    pub written: usize,
}

impl Progress {
    /// The form in which Java takes it. Each class gives the top bit its own meaning.
    pub fn pack(&self, top_bit: bool) -> i64 {
        let finished = self.code == Z_STREAM_END;
        self.read as i64 | (self.written as i64) << 31 | i64::from(finished) << 62 | i64::from(top_bit) << 63
    }
}

impl Stream {
    /// Makes a stream for Java to own. `initialize` allocates about `size` bytes, and is given zlib's window bits.
    pub fn create(
        thread: &Thread,
        size: usize,
        is_raw: bool,
        initialize: impl FnOnce(*mut z_stream, c_int) -> c_int,
    ) -> Result<i64> {
        thread.reserve_memory(size, "no memory for a zlib stream")?;
        let mut stream = Box::<Self>::default();
        let code = initialize(&mut stream.0, if is_raw { -15 } else { 15 });
        stream.check(thread, code).map(|()| Owned::give(stream))
    }

    pub fn raw(&mut self) -> *mut z_stream {
        &mut self.0
    }

    pub fn adler(&self) -> i32 {
        self.0.adler as i32
    }

    pub fn has_begun(&self) -> bool {
        self.0.total_in != 0 || self.0.total_out != 0
    }

    pub fn set_dictionary(&mut self, thread: &Thread, set: SetDictionary, dictionary: &Bytes) -> Result<()> {
        // SAFETY: zlib checks the stream's state, and only reads the dictionary.
        let code = unsafe { set(self.raw(), dictionary.pointer(0), dictionary.length() as u32) };
        self.check(thread, code)
    }

    /// Calls `step` until it makes no more progress, with at most `output_slice` bytes of room at a time. `step` is
    /// told whether it sees the end of the input.
    pub fn run(
        &mut self,
        thread: &Thread,
        (input, output): (&Bytes, &Bytes),
        output_slice: usize,
        mut step: impl FnMut(*mut z_stream, bool) -> c_int + Send,
    ) -> Progress {
        let (mut read, mut written) = (0, 0);
        loop {
            let (unread, room) = (input.length() - read, output.length() - written);
            let (offered, allowed) = (unread.min(INPUT_SLICE), room.min(output_slice));
            (self.0.next_in, self.0.avail_in) = (input.pointer(read), offered as u32);
            (self.0.next_out, self.0.avail_out) = (output.pointer(written), allowed as u32);
            let code = step(self.raw(), offered == unread);
            read += offered - self.0.avail_in as usize;
            written += allowed - self.0.avail_out as usize;
            let was_cut_short = match self.0.avail_out {
                0 => allowed < room,
                _ => self.0.avail_in == 0 && offered < unread,
            };
            if !(matches!(code, Z_OK | Z_BUF_ERROR) && was_cut_short) {
                return Progress { code, read, written };
            }
            thread.poll();
        }
    }

    /// Throws unless a call that sets the stream up has succeeded.
    pub fn check(&self, thread: &Thread, code: c_int) -> Result<()> {
        match code {
            Z_OK => Ok(()),
            Z_STREAM_ERROR | Z_DATA_ERROR => Err(self.fail(thread, code, &errors::ILLEGAL_ARGUMENT)),
            _ => Err(self.fail(thread, code, &errors::INTERNAL)),
        }
    }

    /// Throws `class` with zlib's message, unless the trouble is memory.
    #[cold]
    pub fn fail(&self, thread: &Thread, code: c_int, class: &KnownClass) -> Thrown {
        // SAFETY: zlib's messages are static C strings.
        let message = (!self.0.msg.is_null()).then(|| unsafe { CStr::from_ptr(self.0.msg) }.to_string_lossy());
        thread.raise_optional(if code == Z_MEM_ERROR { &errors::OUT_OF_MEMORY } else { class }, message.as_deref())
    }
}

/// The natives that the two classes have in common, and then those of the class. Each of the four methods that do the
/// work calls `$work` with the thread, the receiver, the stream, its input and output, and the `$extra` parameters.
macro_rules! stream_natives {
    (
        $verb:literal $work:ident($($extra:ident: $letter:literal),*), $set_dictionary:ident, $reset:ident, $end:ident;
        $($own:tt)*
    ) => {
        ibrik_runtime::natives![
            concat!($verb, "BytesBytes(J[BII[BII", $($letter,)* ")J") => |
                thread: &Thread, this: &Object, stream: Owned<Stream>,
                input: &Object, from: i32, length: i32, output: &Object, to: i32, room: i32, $($extra: i32),*
            | {
                let sides = (&Bytes::array(thread, input, from, length)?, &Bytes::array(thread, output, to, room)?);
                $work(thread, this, stream.get(), sides, $($extra),*)
            },
            concat!($verb, "BytesBuffer(J[BIIJI", $($letter,)* ")J") => |
                thread: &Thread, this: &Object, stream: Owned<Stream>,
                input: &Object, from: i32, length: i32, output: Address, room: i32, $($extra: i32),*
            | {
                let sides = (&Bytes::array(thread, input, from, length)?, &Bytes::memory(output, room));
                $work(thread, this, stream.get(), sides, $($extra),*)
            },
            concat!($verb, "BufferBytes(JJI[BII", $($letter,)* ")J") => |
                thread: &Thread, this: &Object, stream: Owned<Stream>,
                input: Address, length: i32, output: &Object, to: i32, room: i32, $($extra: i32),*
            | {
                let sides = (&Bytes::memory(input, length), &Bytes::array(thread, output, to, room)?);
                $work(thread, this, stream.get(), sides, $($extra),*)
            },
            concat!($verb, "BufferBuffer(JJIJI", $($letter,)* ")J") => |
                thread: &Thread, this: &Object, stream: Owned<Stream>,
                input: Address, length: i32, output: Address, room: i32, $($extra: i32),*
            | {
                let sides = (&Bytes::memory(input, length), &Bytes::memory(output, room));
                $work(thread, this, stream.get(), sides, $($extra),*)
            },
            "setDictionary(J[BII)V" => |thread: &Thread, stream: Owned<Stream>, array: &Object, at: i32, length: i32| {
                stream.get().set_dictionary(thread, $set_dictionary, &Bytes::array(thread, array, at, length)?)
            },
            "setDictionaryBuffer(JJI)V" => |thread: &Thread, stream: Owned<Stream>, address: Address, length: i32| {
                stream.get().set_dictionary(thread, $set_dictionary, &Bytes::memory(address, length))
            },
            "getAdler(J)I" => |_: &Thread, stream: Owned<Stream>| stream.get().adler(),
            "reset(J)V" => |thread: &Thread, stream: Owned<Stream>| {
                let stream = stream.get();
                // SAFETY: this class has initialised the stream.
                let code = unsafe { $reset(stream.raw()) };
                stream.check(thread, code)
            },
            "end(J)V" => |_: &Thread, stream: Owned<Stream>| {
                // SAFETY: this class has initialised the stream. The result says only whether work was left undone.
                unsafe { $end(stream.take_back().raw()) };
            },
            $($own)*
        ]
    };
}

pub(super) use stream_natives;
