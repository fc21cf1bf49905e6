//! `Deflater`. Its output is valid DEFLATE but not always the bytes that zlib makes, whose search for matches differs.

use ibrik_runtime::native::Native;
use ibrik_runtime::{Object, Result, Thread, errors};
use libz_rs_sys::{
    Z_BUF_ERROR, Z_DEFLATED, Z_NO_FLUSH, Z_OK, Z_STREAM_END, deflate, deflateEnd, deflateInit2_, deflateParams,
    deflateReset, deflateSetDictionary, zlibVersion,
};

use super::bytes::Bytes;
use super::stream::{STREAM_SIZE, Stream, stream_natives};
use crate::java_io::address::{Address, Owned};

const STATE_SIZE: usize = 384 * 1024;
const MEMORY_LEVEL: i32 = 8;

pub const NATIVES: &[Native] = stream_natives![
    "deflate" compress(flush: "I", parameters: "I"), deflateSetDictionary, deflateReset, deflateEnd;
    "init(IIZ)J" => |thread: &Thread, level: i32, strategy: i32, is_raw: bool| {
        // SAFETY: the stream is new, and stays where it is.
        let initialize = |stream, bits| unsafe {
            let level = own_level(level);
            deflateInit2_(stream, level, Z_DEFLATED, bits, MEMORY_LEVEL, strategy, zlibVersion(), STREAM_SIZE)
        };
        Stream::create(thread, STATE_SIZE, is_raw, initialize)
    },
];

/// Level 1 of zlib-rs has only fixed codes, and compresses far worse than programs expect. Its level 2 is zlib's 1.
fn own_level(level: i32) -> i32 {
    if level == 1 { 2 } else { level }
}

/// If the lowest bit of `parameters` is set, the call is to change to the strategy and level that the rest holds.
fn compress(
    thread: &Thread,
    _: &Object,
    stream: &mut Stream,
    sides: (&Bytes, &Bytes),
    flush: i32,
    parameters: i32,
) -> Result<i64> {
    let (is_change, has_begun) = (parameters & 1 != 0, stream.has_begun());
    let mut has_changed = false;
    // The output is not sliced: a flush that finds its room just used up would leave its marker twice.
    // SAFETY: the stream is a deflater's, and `run` gives it valid input and output.
    let progress = stream.run(thread, sides, usize::MAX, |stream, is_last| unsafe {
        if is_change && (is_last || !has_begun) {
            let code = deflateParams(stream, own_level(parameters >> 3), parameters >> 1 & 3);
            has_changed = code == Z_OK;
            code
        } else {
            deflate(stream, if is_last { flush } else { Z_NO_FLUSH })
        }
    });
    match progress.code {
        Z_OK | Z_BUF_ERROR | Z_STREAM_END => Ok(progress.pack(is_change && !has_changed)),
        code => Err(stream.fail(thread, code, &errors::INTERNAL)),
    }
}
