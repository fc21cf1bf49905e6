//! `UnixFileSystem`, which does the work of `java.io.File`. Most of its methods report a failure as false or zero.

use alloc::string::String;
use alloc::vec::Vec;

use ibrik_platform::files::{self, Access, Errno, FileKind, NAME_MAX, OpenFlags, Path, Status, Target, Timestamp};
use ibrik_runtime::known::{self, KnownClass, KnownField, Reference};
use ibrik_runtime::native::Native;
use ibrik_runtime::{Local, Object, Result, Thread, natives};

use super::failure::OrThrow;
use super::{files, streams};

static FILE: KnownClass = KnownClass::new("java/io/File");
static PATH: KnownField<Reference> = KnownField::new(&FILE, "path");

pub(super) const NATIVES: &[Native] = natives![
    "initIDs()V" => |_: &Thread| (),
    "canonicalize0(Ljava/lang/String;)Ljava/lang/String;" => |thread: &Thread, _: &Object, path: &Object| {
        thread.new_string(&canonical(&path.to_text(thread)).or_io_exception(thread)?)
    },
    "getBooleanAttributes0(Ljava/io/File;)I" => |thread: &Thread, _: &Object, file: &Object| {
        ask(thread, file, |path| status(path).map(|status| attribute_bits(status.kind)))
    },
    "checkAccess0(Ljava/io/File;I)Z" => |thread: &Thread, _: &Object, file: &Object, access: i32| {
        attempt(thread, file, |path| files().access(path, Access::from_bits_truncate(access as u32)))
    },
    "getLastModifiedTime0(Ljava/io/File;)J" => |thread: &Thread, _: &Object, file: &Object| {
        ask(thread, file, |path| status(path).map(|status| milliseconds(status.modified)))
    },
    "getLength0(Ljava/io/File;)J" => |thread: &Thread, _: &Object, file: &Object| {
        ask(thread, file, |path| status(path).map(|status| status.size as i64))
    },
    "setPermission0(Ljava/io/File;IZZ)Z" =>
        |thread: &Thread, _: &Object, file: &Object, access: i32, enable: bool, owner_only: bool| {
            let bits = access as u32 * if owner_only { 0o100 } else { 0o111 };
            attempt(thread, file, |path| change_permissions(path, bits, enable))
        },
    "setReadOnly0(Ljava/io/File;)Z" => |thread: &Thread, _: &Object, file: &Object| {
        attempt(thread, file, |path| change_permissions(path, 0o222, false))
    },
    "createFileExclusively0(Ljava/lang/String;)Z" => create_exclusively,
    "delete0(Ljava/io/File;)Z" => |thread: &Thread, _: &Object, file: &Object| {
        attempt(thread, file, |path| files().unlink(path).or_else(|_| files().remove_directory(path)))
    },
    "list0(Ljava/io/File;)[Ljava/lang/String;" => list,
    "createDirectory0(Ljava/io/File;)Z" => |thread: &Thread, _: &Object, file: &Object| {
        attempt(thread, file, |path| files().create_directory(path, 0o777))
    },
    "rename0(Ljava/io/File;Ljava/io/File;)Z" => |thread: &Thread, _: &Object, from: &Object, to: &Object| {
        let to = path_of(thread, to)?;
        attempt(thread, from, |from| files().rename(from, Path::new(&to)))
    },
    "setLastModifiedTime0(Ljava/io/File;J)Z" => |thread: &Thread, _: &Object, file: &Object, time: i64| {
        let time = core::time::Duration::from_millis(time as u64).into();
        attempt(thread, file, |path| files().set_times(Target::Follow(path), None, Some(time)))
    },
    "getSpace0(Ljava/io/File;I)J" => space,
    "getNameMax0(Ljava/lang/String;)J" => |_: &Thread, _: &Object, _: Option<&Object>| NAME_MAX as i64,
];

fn path_of(thread: &Thread, file: &Object) -> Result<String> {
    PATH.get(thread, file).map(|path| path.to_text(thread)).ok_or_else(|| thread.null_pointer())
}

/// The answer about a file, or the default if there is none.
fn ask<T: Default>(thread: &Thread, file: &Object, question: impl FnOnce(Path) -> files::Result<T>) -> Result<T> {
    Ok(question(Path::new(&path_of(thread, file)?)).unwrap_or_default())
}

/// Says whether an action on a file has succeeded.
fn attempt(thread: &Thread, file: &Object, action: impl FnOnce(Path) -> files::Result<()>) -> Result<bool> {
    ask(thread, file, |path| action(path).map(|()| true))
}

fn status(path: Path) -> files::Result<Status> {
    files().status(Target::Follow(path))
}

fn attribute_bits(kind: FileKind) -> i32 {
    const EXISTS: i32 = 1;
    const REGULAR: i32 = 2;
    const DIRECTORY: i32 = 4;
    match kind {
        FileKind::Regular => EXISTS | REGULAR,
        FileKind::Directory => EXISTS | DIRECTORY,
        _ => EXISTS,
    }
}

fn milliseconds(time: Timestamp) -> i64 {
    time.seconds.saturating_mul(1000).saturating_add((time.nanoseconds / 1_000_000).into())
}

fn change_permissions(path: Path, bits: u32, enable: bool) -> files::Result<()> {
    let old = status(path)?.permissions;
    files().set_permissions(Target::Follow(path), if enable { old | bits } else { old & !bits })
}

fn create_exclusively(thread: &Thread, _: &Object, path: &Object) -> Result<bool> {
    let flags = OpenFlags::READ | OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::EXCLUSIVE;
    match streams::open_file(&path.to_text(thread), flags) {
        Err(Errno::EEXIST | Errno::EISDIR) => Ok(false),
        opened => opened.and_then(|file| files().close(file)).map(|()| true).or_io_exception(thread),
    }
}

fn list(thread: &Thread, _: &Object, file: &Object) -> Result<Option<Local>> {
    let names = ask(thread, file, |path| {
        let directory = files().open(path, OpenFlags::READ | OpenFlags::DIRECTORY, 0)?;
        let names = files().list(directory).ok();
        files().close(directory).map(|()| names)
    })?;
    let string = |name: Vec<u8>| thread.new_string(&String::from_utf8_lossy(&name)).map(Some);
    names.map(|names| thread.new_array_with(known::STRING.get(), names, string)).transpose()
}

fn space(thread: &Thread, _: &Object, file: &Object, which: i32) -> Result<i64> {
    const TOTAL: i32 = 0;
    ask(thread, file, |path| {
        let space = files().space(path)?;
        Ok((space.block_size * if which == TOTAL { space.total_blocks } else { space.free_blocks }) as i64)
    })
}

/// Resolves the longest part of an absolute path that exists, and simplifies the rest by its spelling alone.
fn canonical(path: &str) -> files::Result<String> {
    let mut end = path.len();
    let existing = loop {
        match files().real_path(Path::new(&path[..end])) {
            Ok(existing) => break existing,
            Err(Errno::ENOENT | Errno::ENOTDIR | Errno::EACCES) if end == 0 => break Vec::new(),
            Err(Errno::ENOENT | Errno::ENOTDIR | Errno::EACCES) => end = path[..end].rfind('/').unwrap_or(0),
            // A loop of links in the last name leaves that name as it is.
            Err(Errno::ELOOP) if end == path.len() => end = path.rfind('/').unwrap_or(0),
            Err(errno) => return Err(errno),
        }
    };
    let existing = String::from_utf8_lossy(&existing);
    let mut names = Vec::new();
    for name in existing.split('/').chain(path[end..].split('/')) {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            _ => names.push(name),
        }
    }
    Ok(alloc::format!("/{}", names.join("/")))
}
