//! `Inflater`, which every class from a jar passes through. It works straight on Java's arrays.

use ibrik_runtime::known::{KnownClass, KnownField};
use ibrik_runtime::native::Native;
use ibrik_runtime::{Object, Result, Thread, errors};
use libz_rs_sys::{
    Z_BUF_ERROR, Z_DATA_ERROR, Z_NEED_DICT, Z_OK, Z_STREAM_END, Z_SYNC_FLUSH, inflate, inflateEnd, inflateInit2_,
    inflateReset, inflateSetDictionary, zlibVersion,
};

use super::bytes::Bytes;
use super::stream::{STREAM_SIZE, Stream, stream_natives};
use crate::java_io::address::{Address, Owned};

static INFLATER: KnownClass = KnownClass::new("java/util/zip/Inflater");
static DATA_FORMAT: KnownClass = KnownClass::new("java/util/zip/DataFormatException");
static INPUT_CONSUMED: KnownField<i32> = KnownField::new(&INFLATER, "inputConsumed");
static OUTPUT_CONSUMED: KnownField<i32> = KnownField::new(&INFLATER, "outputConsumed");

const STATE_SIZE: usize = 48 * 1024;
/// A little input can make very much output.
const OUTPUT_SLICE: usize = 512 * 1024;

pub const NATIVES: &[Native] = stream_natives![
    "inflate" decompress(), inflateSetDictionary, inflateReset, inflateEnd;
    "initIDs()V" => |_: &Thread| (),
    "init(Z)J" => |thread: &Thread, is_raw: bool| {
        // SAFETY: the stream is new, and stays where it is.
        let initialize = |stream, bits| unsafe { inflateInit2_(stream, bits, zlibVersion(), STREAM_SIZE) };
        Stream::create(thread, STATE_SIZE, is_raw, initialize)
    },
];

fn decompress(thread: &Thread, this: &Object, stream: &mut Stream, sides: (&Bytes, &Bytes)) -> Result<i64> {
    // SAFETY: the stream is an inflater's, and `run` gives it valid input and output.
    let progress = stream.run(thread, sides, OUTPUT_SLICE, |stream, _| unsafe { inflate(stream, Z_SYNC_FLUSH) });
    match progress.code {
        Z_OK | Z_BUF_ERROR | Z_STREAM_END | Z_NEED_DICT => Ok(progress.pack(progress.code == Z_NEED_DICT)),
        Z_DATA_ERROR => {
            INPUT_CONSUMED.set(this, progress.read as i32);
            OUTPUT_CONSUMED.set(this, progress.written as i32);
            Err(stream.fail(thread, Z_DATA_ERROR, &DATA_FORMAT))
        }
        code => Err(stream.fail(thread, code, &errors::INTERNAL)),
    }
}
