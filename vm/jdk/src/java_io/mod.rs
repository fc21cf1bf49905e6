//! The natives of `java.io`, and what all natives that touch files share.

pub mod address;
pub mod descriptor;
pub mod failure;
mod file_system;
mod streams;

use ibrik_platform::Files;
use ibrik_runtime::native::Native;
use ibrik_runtime::{Class, Thread, natives, vm};

/// Its calls are safepoints when they wait for the disk, so they must not be lent memory in the heap.
pub fn files() -> &'static dyn Files {
    vm().platform.files()
}

pub fn natives(class: &[u8]) -> Option<&'static [Native]> {
    Some(match class.strip_prefix(b"java/io/")? {
        b"FileDescriptor" => descriptor::NATIVES,
        b"FileCleanable" => descriptor::CLEANABLE,
        b"FileInputStream" => streams::INPUT,
        b"FileOutputStream" => streams::OUTPUT,
        b"RandomAccessFile" => streams::RANDOM_ACCESS,
        b"UnixFileSystem" => file_system::NATIVES,
        // The console is a pair of byte streams with no terminal behind them.
        b"Console" => natives!["ttyStatus()I" => |_: &Thread| 0i32],
        b"ObjectStreamClass" => natives![
            "initNative()V" => |_: &Thread| (),
            "hasStaticInitializer(Ljava/lang/Class;)Z" => has_static_initializer,
        ],
        _ => return None,
    })
}

fn has_static_initializer(thread: &Thread, class: &'static Class) -> ibrik_runtime::Result<bool> {
    // Programs can see that computing a default serial version initialises the class.
    class.initialize(thread)?;
    Ok(class.declared_method(b"<clinit>", b"()V").is_some())
}
