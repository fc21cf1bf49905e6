//! `FileInputStream`, `FileOutputStream` and `RandomAccessFile`. Bytes move straight between files and arrays,
//! unless the call has to wait.

use alloc::vec;
use core::ops::Range;

use ibrik_platform::files::{self, Descriptor, Errno, FileKind, OpenFlags, Path, SeekFrom};
use ibrik_runtime::known::{KnownClass, KnownField, KnownMethod, Reference};
use ibrik_runtime::native::Native;
use ibrik_runtime::{Object, Result, Thread, Thrown, errors, natives};

use super::failure::{IO_EXCEPTION, OrThrow};
use super::{descriptor, files};

static NOT_FOUND: KnownClass = KnownClass::new("java/io/FileNotFoundException");
static NEW_NOT_FOUND: KnownMethod = KnownMethod::new(&NOT_FOUND, "<init>", "(Ljava/lang/String;Ljava/lang/String;)V");

static INPUT_CLASS: KnownClass = KnownClass::new("java/io/FileInputStream");
static OUTPUT_CLASS: KnownClass = KnownClass::new("java/io/FileOutputStream");
static RANDOM_ACCESS_CLASS: KnownClass = KnownClass::new("java/io/RandomAccessFile");
static READER: Stream = Stream(KnownField::new(&INPUT_CLASS, "fd"));
static WRITER: Stream = Stream(KnownField::new(&OUTPUT_CLASS, "fd"));
static RANDOM: Stream = Stream(KnownField::new(&RANDOM_ACCESS_CLASS, "fd"));

/// The most that goes through a buffer outside the heap in one step, when the call may wait.
const WAITING_READ_SIZE: usize = 64 << 10;
const WAITING_WRITE_SIZE: usize = 256 << 10;

pub(super) const INPUT: &[Native] = natives![
    "initIDs()V" => |_: &Thread| (),
    "open0(Ljava/lang/String;)V" => |thread: &Thread, this: &Object, path: &Object| {
        READER.open(thread, this, path, OpenFlags::READ)
    },
    "read0()I" => |thread: &Thread, this: &Object| READER.read_byte(thread, this),
    "readBytes([BII)I" => |thread: &Thread, this: &Object, array: &Object, offset: i32, length: i32| {
        READER.read(thread, this, array, range(thread, array, offset, length)?)
    },
    "length0()J" => |thread: &Thread, this: &Object| READER.with(thread, this, descriptor::size),
    "position0()J" => |thread: &Thread, this: &Object| READER.with(thread, this, descriptor::position),
    "available0()I" => |thread: &Thread, this: &Object| READER.with(thread, this, descriptor::available),
    "skip0(J)J" => |thread: &Thread, this: &Object, count: i64| {
        READER.with(thread, this, |file| descriptor::seek(file, SeekFrom::Current(count)).map(|_| count))
    },
    "isRegularFile0(Ljava/io/FileDescriptor;)Z" => |_: &Thread, _: &Object, holder: &Object| {
        descriptor::kind(descriptor::of(holder)) == Ok(FileKind::Regular)
    },
];

pub(super) const OUTPUT: &[Native] = natives![
    "initIDs()V" => |_: &Thread| (),
    "open0(Ljava/lang/String;Z)V" => |thread: &Thread, this: &Object, path: &Object, append: bool| {
        let start = if append { OpenFlags::APPEND } else { OpenFlags::TRUNCATE };
        WRITER.open(thread, this, path, OpenFlags::WRITE | OpenFlags::CREATE | start)
    },
    "write(IZ)V" => |thread: &Thread, this: &Object, byte: i32, _: bool| WRITER.write_byte(thread, this, byte),
    "writeBytes([BIIZ)V" => |thread: &Thread, this: &Object, array: &Object, offset: i32, length: i32, _: bool| {
        WRITER.write(thread, this, array, range(thread, array, offset, length)?)
    },
];

pub(super) const RANDOM_ACCESS: &[Native] = natives![
    "initIDs()V" => |_: &Thread| (),
    "open0(Ljava/lang/String;I)V" => |thread: &Thread, this: &Object, path: &Object, mode: i32| {
        RANDOM.open(thread, this, path, random_access_flags(mode))
    },
    "read0()I" => |thread: &Thread, this: &Object| RANDOM.read_byte(thread, this),
    "readBytes0([BII)I" => |thread: &Thread, this: &Object, array: &Object, offset: i32, length: i32| {
        RANDOM.read(thread, this, array, range(thread, array, offset, length)?)
    },
    "write0(I)V" => |thread: &Thread, this: &Object, byte: i32| RANDOM.write_byte(thread, this, byte),
    "writeBytes0([BII)V" => |thread: &Thread, this: &Object, array: &Object, offset: i32, length: i32| {
        RANDOM.write(thread, this, array, range(thread, array, offset, length)?)
    },
    "getFilePointer()J" => |thread: &Thread, this: &Object| RANDOM.with(thread, this, descriptor::position),
    "seek0(J)V" => |thread: &Thread, this: &Object, position: i64| {
        RANDOM.with(thread, this, |file| files().seek(file, SeekFrom::Start(descriptor::unsigned(position)?)).map(drop))
    },
    "length0()J" => |thread: &Thread, this: &Object| RANDOM.with(thread, this, descriptor::size),
    "setLength0(J)V" => |thread: &Thread, this: &Object, length: i64| {
        RANDOM.with(thread, this, |file| set_length(file, length))
    },
];

fn random_access_flags(mode: i32) -> OpenFlags {
    const READ_WRITE: i32 = 2;
    const SYNCHRONOUS: i32 = 4 | 8;
    let mut flags = OpenFlags::READ;
    flags.set(OpenFlags::WRITE | OpenFlags::CREATE, mode & READ_WRITE != 0);
    flags.set(OpenFlags::SYNC, mode & SYNCHRONOUS != 0);
    flags
}

fn set_length(file: Descriptor, length: i64) -> files::Result<()> {
    files().truncate(file, descriptor::unsigned(length)?)?;
    if descriptor::position(file)? > length {
        files().seek(file, SeekFrom::End(0))?;
    }
    Ok(())
}

fn range(thread: &Thread, array: &Object, offset: i32, length: i32) -> Result<Range<usize>> {
    array.checked_range(offset, length).ok_or_else(|| thread.raise_optional(&errors::INDEX, None))
}

/// One of the three classes, by the field that holds its `FileDescriptor`.
struct Stream(KnownField<Reference>);

impl Stream {
    fn open(&self, thread: &Thread, this: &Object, path: &Object, flags: OpenFlags) -> Result<()> {
        let holder = self.0.get(thread, this).ok_or_else(|| thread.null_pointer())?;
        let file = open_file(&path.to_text(thread), flags).map_err(|errno| not_found(thread, path, errno))?;
        descriptor::set(&holder, file);
        descriptor::APPEND.set(&holder, flags.contains(OpenFlags::APPEND));
        Ok(())
    }

    /// Runs `action` on the descriptor of a stream that is open.
    fn with<T>(
        &self,
        thread: &Thread,
        this: &Object,
        action: impl FnOnce(Descriptor) -> files::Result<T>,
    ) -> Result<T> {
        match self.0.get(thread, this).map(|holder| descriptor::of(&holder)) {
            None | Some(descriptor::CLOSED) => Err(thread.raise(&IO_EXCEPTION, "Stream Closed")),
            Some(file) => action(file).or_io_exception(thread),
        }
    }

    fn read_byte(&self, thread: &Thread, this: &Object) -> Result<i32> {
        let mut byte = [0];
        let count = self.with(thread, this, |file| descriptor::read(thread, file, &mut byte))?;
        Ok(if count == 0 { -1 } else { byte[0].into() })
    }

    fn read(&self, thread: &Thread, this: &Object, array: &Object, range: Range<usize>) -> Result<i32> {
        if range.is_empty() {
            return Ok(0);
        }
        // Each step looks the descriptor up anew, since the stream may be closed during a wait.
        let mut rest = range.clone();
        while !rest.is_empty() {
            let (count, is_last) =
                self.with(thread, this, |file| match read_some(thread, file, array, rest.clone()) {
                    Err(_) if rest != range => Ok((0, true)),
                    other => other,
                })?;
            rest.start += count;
            if count == 0 || is_last {
                break;
            }
        }
        Ok(if rest == range { -1 } else { (rest.start - range.start) as i32 })
    }

    fn write_byte(&self, thread: &Thread, this: &Object, byte: i32) -> Result<()> {
        self.with(thread, this, |file| files().write_all(file, &[byte as u8]))
    }

    fn write(&self, thread: &Thread, this: &Object, array: &Object, mut range: Range<usize>) -> Result<()> {
        while !range.is_empty() {
            range.start += self.with(thread, this, |file| write_some(file, array, range.clone()))?;
        }
        Ok(())
    }
}

/// Reads into an array, and tells whether a further read could block although this one has brought something.
fn read_some(thread: &Thread, file: Descriptor, array: &Object, range: Range<usize>) -> files::Result<(usize, bool)> {
    match array.with_elements_mut(|bytes: &mut [u8]| files().try_read(file, &mut bytes[range.clone()])) {
        Err(Errno::EAGAIN) => {
            let mut buffer = vec![0; range.len().min(WAITING_READ_SIZE)];
            let count = descriptor::read(thread, file, &mut buffer)?;
            array.write_elements(range.start, &buffer[..count]);
            Ok((count, descriptor::may_block(file)))
        }
        outcome => outcome.map(|count| (count, false)),
    }
}

fn write_some(file: Descriptor, array: &Object, range: Range<usize>) -> files::Result<usize> {
    let part = range.start..range.end.min(range.start + WAITING_WRITE_SIZE);
    match array.with_elements(|bytes: &[u8]| files().try_write(file, &bytes[range])) {
        Err(Errno::EAGAIN) => files().write(file, &array.with_elements(|bytes: &[u8]| bytes[part].to_vec())),
        outcome => outcome,
    }
}

/// Opens anything but a directory.
pub(super) fn open_file(path: &str, flags: OpenFlags) -> files::Result<Descriptor> {
    let file = files().open(Path::new(path), flags, 0o666)?;
    if descriptor::kind(file) == Ok(FileKind::Directory) {
        files().close(file).and(Err(Errno::EISDIR))
    } else {
        Ok(file)
    }
}

#[cold]
fn not_found(thread: &Thread, path: &Object, errno: Errno) -> Thrown {
    let reason = thread.new_string(errno.message());
    thread.throw_new(reason.and_then(|reason| NEW_NOT_FOUND.construct(thread, &[path.into(), (&reason).into()])))
}
