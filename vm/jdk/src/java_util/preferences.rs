//! `FileSystemPreferences`. Its lock files keep out other processes, of which there are none.

use ibrik_platform::files::{Descriptor, OpenFlags, Path, Target};
use ibrik_runtime::native::Native;
use ibrik_runtime::{Local, Object, Result, Thread, natives};

use crate::java_io::failure::error_number;
use crate::java_io::files;

pub const NATIVES: &[Native] = natives![
    "chmod(Ljava/lang/String;I)I" => |thread: &Thread, path: &Object, permissions: i32| {
        error_number(files().set_permissions(Target::Follow(Path::new(&path.to_text(thread))), permissions as u32))
    },
    "lockFile0(Ljava/lang/String;IZ)[I" => lock,
    "unlockFile0(I)I" => |_: &Thread, file: i32| error_number(files().close(Descriptor(file))),
];

/// Gives a descriptor, or zero, and then an error number.
fn lock(thread: &Thread, path: &Object, permissions: i32, is_shared: bool) -> Result<Local> {
    let flags = if is_shared { OpenFlags::READ } else { OpenFlags::WRITE | OpenFlags::CREATE };
    let file = files().open(Path::new(&path.to_text(thread)), flags, permissions as u32);
    thread.new_array_of(&file.map_or_else(|errno| [0, errno.0], |file| [file.0, 0]))
}
