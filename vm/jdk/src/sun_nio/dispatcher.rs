//! `UnixNativeDispatcher`: the system calls behind `java.nio.file`. A path arrives as the address of a C string.

use alloc::boxed::Box;
use alloc::vec::{IntoIter, Vec};

use ibrik_platform::files::{self, Access, Descriptor, Errno, FileKind, OpenFlags, Path, Target, Timestamp};
use ibrik_runtime::known::{KnownClass, KnownField};
use ibrik_runtime::native::Native;
use ibrik_runtime::{Local, Object, Result, Thread, natives};

use super::attributes::{read_space, read_status};
use super::linux::MountTable;
use crate::java_io::address::{Address, Owned};
use crate::java_io::failure::{OrThrow, error_number};
use crate::java_io::{descriptor, files};

static CONSTANTS: KnownClass = KnownClass::new("sun/nio/fs/UnixConstants");
/// The one flag in use whose value depends on the architecture that the JDK was built for.
static O_NOFOLLOW: KnownField<i32> = KnownField::new(&CONSTANTS, "O_NOFOLLOW");

const AT_FDCWD: i32 = -100;
const AT_SYMLINK_NOFOLLOW: i32 = 0x100;
const AT_REMOVEDIR: i32 = 0x200;

const SUPPORTS_OPENAT: i32 = 1 << 1;
const SUPPORTS_BIRTHTIME: i32 = 1 << 16;

/// The name of the only user and the only group, whose ids are zero.
const ROOT: &[u8] = b"root";

/// Rows whose right side is a `files::Result`, and which throw a `UnixException` if it is an error.
macro_rules! calls {
    ($thread:ident; $($signature:literal => |$($name:ident: $type:ty),*| $call:expr,)* ; $($plain:tt)*) => {
        natives![
            $($signature => |$thread: &Thread, $($name: $type),*| $call.or_unix_exception($thread),)*
            $($plain)*
        ]
    };
}

pub const NATIVES: &[Native] = calls![
    thread;
    "open0(JII)I" => |name: Address, flags: i32, mode: i32| {
        files().open(path(name), open_flags(thread, flags)?, mode as u32).map(|file| file.0)
    },
    "openat0(IJII)I" => |base: i32, name: Address, flags: i32, mode: i32| {
        files().open(path_at(base, name), open_flags(thread, flags)?, mode as u32).map(|file| file.0)
    },
    "dup(I)I" => |file: i32| files().duplicate(Descriptor(file)).map(|file| file.0),
    "close0(I)V" => |file: i32| files().close(Descriptor(file)),
    "read0(IJI)I" => |file: i32, buffer: Address, length: i32| {
        descriptor::read(thread, Descriptor(file), buffer.buffer(length)).map(|count| count as i32)
    },
    "write0(IJI)I" => |file: i32, bytes: Address, length: i32| {
        files().write(Descriptor(file), bytes.bytes(length)).map(|count| count as i32)
    },

    "link0(JJ)V" => |existing: Address, new: Address| files().link(path(existing), path(new)),
    "symlink0(JJ)V" => |target: Address, link: Address| files().symbolic_link(target.text(), path(link)),
    "unlink0(J)V" => |name: Address| files().unlink(path(name)),
    "unlinkat0(IJI)V" => |base: i32, name: Address, flags: i32| match flags & AT_REMOVEDIR {
        0 => files().unlink(path_at(base, name)),
        _ => files().remove_directory(path_at(base, name)),
    },
    "rename0(JJ)V" => |from: Address, to: Address| files().rename(path(from), path(to)),
    "renameat0(IJIJ)V" => |from_base: i32, from: Address, to_base: i32, to: Address| {
        files().rename(path_at(from_base, from), path_at(to_base, to))
    },
    "mkdir0(JI)V" => |name: Address, mode: i32| files().create_directory(path(name), mode as u32),
    "rmdir0(J)V" => |name: Address| files().remove_directory(path(name)),
    "mknod0(JIJ)V" => |_name: Address, _mode: i32, _device: i64| Err::<(), _>(Errno::EPERM),

    "lstat0(JLsun/nio/fs/UnixFileAttributes;)V" => |name: Address, attributes: &Object| {
        read_status(Target::NoFollow(path(name)), attributes)
    },
    "fstat0(ILsun/nio/fs/UnixFileAttributes;)V" => |file: i32, attributes: &Object| read_status(open(file), attributes),
    "fstatat0(IJILsun/nio/fs/UnixFileAttributes;)V" => |base: i32, name: Address, flags: i32, attributes: &Object| {
        read_status(target_at(base, name, flags), attributes)
    },
    "statvfs0(JLsun/nio/fs/UnixFileStoreAttributes;)V" => |name: Address, attributes: &Object| {
        read_space(path(name), attributes)
    },
    "chown0(JII)V" => |name: Address, user: i32, group: i32| set_owner(Target::Follow(path(name)), user, group),
    "lchown0(JII)V" => |name: Address, user: i32, group: i32| set_owner(Target::NoFollow(path(name)), user, group),
    "fchown0(III)V" => |file: i32, user: i32, group: i32| set_owner(open(file), user, group),
    "chmod0(JI)V" => |name: Address, mode: i32| files().set_permissions(Target::Follow(path(name)), mode as u32),
    "fchmod0(II)V" => |file: i32, mode: i32| files().set_permissions(open(file), mode as u32),
    "fchmodat0(IJII)V" => |base: i32, name: Address, mode: i32, flags: i32| {
        files().set_permissions(target_at(base, name, flags), mode as u32)
    },
    "futimens0(IJJ)V" => |file: i32, accessed: i64, modified: i64| set_times(open(file), accessed, modified),
    "utimensat0(IJJJI)V" => |base: i32, name: Address, accessed: i64, modified: i64, flags: i32| {
        set_times(target_at(base, name, flags), accessed, modified)
    },

    "opendir0(J)J" => |name: Address| {
        files().open(path(name), OpenFlags::READ | OpenFlags::DIRECTORY, 0).and_then(Directory::open)
    },
    "fdopendir(I)J" => |file: i32| Directory::open(Descriptor(file)),
    "closedir(J)V" => |directory: Owned<Directory>| files().close(directory.take_back().file),

    // No file has extended attributes, or can be given one.
    "fgetxattr0(IJJI)I" => |_file: i32, _name: Address, _value: Address, _length: i32| Err::<i32, _>(Errno::ENODATA),
    "fsetxattr0(IJJI)V" => |_file: i32, _name: Address, _value: Address, _length: i32| Err::<(), _>(Errno::ENOTSUP),
    "fremovexattr0(IJ)V" => |_file: i32, _name: Address| Err::<(), _>(Errno::ENODATA),
    "flistxattr(IJI)I" => |file: i32, _list: Address, _length: i32| files().flags(Descriptor(file)).map(|_| 0i32),
    ;
    "init()I" => |_: &Thread| SUPPORTS_OPENAT | SUPPORTS_BIRTHTIME,
    "fchmodatNoFollowSupported0()Z" => |_: &Thread| false,
    "stat0(JLsun/nio/fs/UnixFileAttributes;)I" => |_: &Thread, name: Address, attributes: &Object| {
        error_number(read_status(Target::Follow(path(name)), attributes))
    },
    "access0(JI)I" => |_: &Thread, name: Address, access: i32| {
        error_number(files().access(path(name), Access::from_bits_truncate(access as u32)))
    },
    "getcwd()[B" => |thread: &Thread| array(thread, files().working_directory()),
    "readlink0(J)[B" => |thread: &Thread, name: Address| array(thread, files().read_link(path(name))),
    "realpath0(J)[B" => |thread: &Thread, name: Address| array(thread, files().real_path(path(name))),
    "readdir0(J)[B" => |thread: &Thread, directory: Owned<Directory>| {
        directory.get().next().transpose().map(|name| array(thread, name)).transpose()
    },
    "strerror(I)[B" => |thread: &Thread, number: i32| thread.new_array_of(Errno(number).message().as_bytes()),
    "getpwuid(I)[B" => name_of_id,
    "getgrgid(I)[B" => name_of_id,
    "getpwnam0(J)I" => id_of_name,
    "getgrnam0(J)I" => id_of_name,
    // The mount table is not text, so there are no lines to measure.
    "getlinelen(J)I" => |_: &Thread, _: Owned<MountTable>| -1i32,
    "rewind(J)V" => |_: &Thread, table: Owned<MountTable>| *table.get() = MountTable::default(),
];

fn path(name: Address<'_>) -> Path<'_> {
    Path::new(name.text())
}

fn path_at(base: i32, name: Address<'_>) -> Path<'_> {
    if base == AT_FDCWD { path(name) } else { Path::at(Descriptor(base), name.text()) }
}

fn target_at(base: i32, name: Address<'_>, flags: i32) -> Target<'_> {
    let path = path_at(base, name);
    if flags & AT_SYMLINK_NOFOLLOW == 0 { Target::Follow(path) } else { Target::NoFollow(path) }
}

fn open(file: i32) -> Target<'static> {
    Target::Open(Descriptor(file))
}

fn open_flags(thread: &Thread, bits: i32) -> Result<OpenFlags> {
    let no_follow = O_NOFOLLOW.get(CONSTANTS.initialize(thread)?.mirror());
    let access = match bits & 3 {
        0 => OpenFlags::READ,
        1 => OpenFlags::WRITE,
        _ => OpenFlags::READ | OpenFlags::WRITE,
    };
    let options = [
        (0o100, OpenFlags::CREATE),
        (0o200, OpenFlags::EXCLUSIVE),
        (0o1000, OpenFlags::TRUNCATE),
        (0o2000, OpenFlags::APPEND),
        (0o10000, OpenFlags::SYNC),
        (no_follow, OpenFlags::NO_FOLLOW),
    ];
    Ok(options.into_iter().filter(|option| bits & option.0 != 0).fold(access, |flags, option| flags | option.1))
}

fn array(thread: &Thread, bytes: files::Result<Vec<u8>>) -> Result<Local> {
    thread.new_array_of(&bytes.or_unix_exception(thread)?)
}

fn set_owner(target: Target, user: i32, group: i32) -> files::Result<()> {
    let id = |id: i32| (id != -1).then_some(id as u32);
    files().set_owner(target, id(user), id(group))
}

fn set_times(target: Target, accessed: i64, modified: i64) -> files::Result<()> {
    const SECOND: i64 = 1_000_000_000;
    let time = |time: i64| Timestamp { seconds: time.div_euclid(SECOND), nanoseconds: time.rem_euclid(SECOND) as u32 };
    files().set_times(target, Some(time(accessed)), Some(time(modified)))
}

fn name_of_id(thread: &Thread, id: i32) -> Result<Local> {
    array(thread, if id == 0 { Ok(ROOT.into()) } else { Err(Errno::ENOENT) })
}

fn id_of_name(_: &Thread, name: Address) -> i32 {
    if name.text() == ROOT { 0 } else { -1 }
}

/// A `DIR`. It lists the names that are there when it is first read.
struct Directory {
    file: Descriptor,
    names: Option<IntoIter<Vec<u8>>>,
}

impl Directory {
    fn open(file: Descriptor) -> files::Result<i64> {
        match descriptor::kind(file)? {
            FileKind::Directory => Ok(Owned::give(Box::new(Self { file, names: None }))),
            _ => Err(Errno::ENOTDIR),
        }
    }

    fn next(&mut self) -> files::Result<Option<Vec<u8>>> {
        if self.names.is_none() {
            self.names = Some(files().list(self.file)?.into_iter());
        }
        Ok(self.names.as_mut().and_then(Iterator::next))
    }
}
