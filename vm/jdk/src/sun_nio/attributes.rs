//! The objects in which `sun.nio.fs` receives `struct stat` and `struct statvfs`.

use ibrik_platform::files::{self, Path, Target};
use ibrik_runtime::Object;
use ibrik_runtime::known::{KnownClass, KnownField};

use crate::java_io::files;

static ATTRIBUTES: KnownClass = KnownClass::new("sun/nio/fs/UnixFileAttributes");
static STORE: KnownClass = KnownClass::new("sun/nio/fs/UnixFileStoreAttributes");

macro_rules! fill {
    ($class:ident, $holder:ident, { $($name:ident: $type:ty = $value:expr,)* }) => {$({
        static FIELD: KnownField<$type> = KnownField::new(&$class, stringify!($name));
        FIELD.set($holder, $value as $type);
    })*};
}

pub fn read_status(target: Target, attributes: &Object) -> files::Result<()> {
    let status = files().status(target)?;
    fill!(ATTRIBUTES, attributes, {
        st_mode: i32 = status.mode(),
        st_ino: i64 = status.inode,
        st_dev: i64 = status.device,
        st_nlink: i32 = status.links,
        st_uid: i32 = status.user,
        st_gid: i32 = status.group,
        st_size: i64 = status.size,
        st_atime_sec: i64 = status.accessed.seconds,
        st_atime_nsec: i64 = status.accessed.nanoseconds,
        st_mtime_sec: i64 = status.modified.seconds,
        st_mtime_nsec: i64 = status.modified.nanoseconds,
        st_ctime_sec: i64 = status.changed.seconds,
        st_ctime_nsec: i64 = status.changed.nanoseconds,
        st_birthtime_sec: i64 = status.created.seconds,
        st_birthtime_nsec: i64 = status.created.nanoseconds,
        birthtime_available: bool = true,
    });
    Ok(())
}

pub fn read_space(path: Path, attributes: &Object) -> files::Result<()> {
    let space = files().space(path)?;
    fill!(STORE, attributes, {
        f_frsize: i64 = space.block_size,
        f_blocks: i64 = space.total_blocks,
        f_bfree: i64 = space.free_blocks,
        f_bavail: i64 = space.free_blocks,
    });
    Ok(())
}
