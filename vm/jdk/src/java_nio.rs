//! The paging of mapped files. Files live in memory, so a mapping is always loaded and never needs writing back.

use ibrik_runtime::native::Native;
use ibrik_runtime::{Object, Thread, natives};

static MAPPED_MEMORY: &[Native] = natives![
    "registerNatives()V" => |_: &Thread| (),
    "isLoaded0(JJJ)Z" => |_: &Thread, _: i64, _: i64, _: i64| true,
    "load0(JJ)V" => |_: &Thread, _: i64, _: i64| (),
    "unload0(JJ)V" => |_: &Thread, _: i64, _: i64| (),
    "force0(Ljava/io/FileDescriptor;JJ)V" => |_: &Thread, _: &Object, _: i64, _: i64| (),
];

pub fn natives(class: &[u8]) -> Option<&'static [Native]> {
    (class == b"java/nio/MappedMemoryUtils").then_some(MAPPED_MEMORY)
}
