//! The paging of mapped files. A mapping is always loaded.

use ibrik_runtime::native::Native;
use ibrik_runtime::{Object, Thread, natives};

use crate::java_io::failure::OrThrow;
use crate::java_io::files;

static MAPPED_MEMORY: &[Native] = natives![
    "registerNatives()V" => |_: &Thread| (),
    "isLoaded0(JJJ)Z" => |_: &Thread, _: i64, _: i64, _: i64| true,
    "load0(JJ)V" => |_: &Thread, _: i64, _: i64| (),
    "unload0(JJ)V" => |_: &Thread, _: i64, _: i64| (),
    "force0(Ljava/io/FileDescriptor;JJ)V" => |thread: &Thread, _: &Object, address: i64, length: i64| {
        files().sync_mapping(address as usize, length as usize).or_io_exception(thread)
    },
];

pub fn natives(class: &[u8]) -> Option<&'static [Native]> {
    (class == b"java/nio/MappedMemoryUtils").then_some(MAPPED_MEMORY)
}
