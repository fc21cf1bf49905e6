//! The natives of `java.util.zip`, on zlib-rs.

mod bytes;
mod deflater;
mod inflater;
mod stream;

use ibrik_algorithms::checksums::crc32;
use ibrik_runtime::native::Native;
use ibrik_runtime::{Object, Thread, natives};
use zlib_rs::adler32::adler32;

use crate::java_io::address::Address;
use bytes::Bytes;

/// The natives of a checksum class, whose names for the two bulk methods end in `$suffix`.
macro_rules! checksum {
    ($update:ident, $suffix:literal) => {
        natives![
            "update(II)I" => |_: &Thread, sum: i32, byte: i32| $update(sum as u32, &[byte as u8]) as i32,
            concat!("updateBytes", $suffix, "(I[BII)I") =>
                |thread: &Thread, sum: i32, array: &Object, offset: i32, length: i32| {
                    let bytes = Bytes::array(thread, array, offset, length);
                    bytes.map(|bytes| bytes.fold(thread, sum as u32, $update) as i32)
                },
            concat!("updateByteBuffer", $suffix, "(IJII)I") =>
                |thread: &Thread, sum: i32, address: Address, offset: i32, length: i32| {
                    Bytes::memory(address.plus(offset), length).fold(thread, sum as u32, $update) as i32
                },
        ]
    };
}

pub fn natives(class: &[u8]) -> Option<&'static [Native]> {
    Some(match class {
        b"Inflater" => inflater::NATIVES,
        b"Deflater" => deflater::NATIVES,
        b"CRC32" => checksum!(crc32, "0"),
        b"Adler32" => checksum!(adler32, ""),
        _ => return None,
    })
}
