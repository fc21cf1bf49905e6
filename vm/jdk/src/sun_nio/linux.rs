//! What `sun.nio.fs` needs beyond POSIX: the mount table, and copying between descriptors.

use alloc::boxed::Box;
use alloc::vec;

use ibrik_platform::DATA_DIRECTORY;
use ibrik_platform::files::{self, Descriptor, Errno, Path, Target};
use ibrik_runtime::known::{KnownClass, KnownField, Reference};
use ibrik_runtime::native::Native;
use ibrik_runtime::{Object, Result, Thread, natives};

use crate::java_io::address::{Address, Owned};
use crate::java_io::failure::OrThrow;
use crate::java_io::{descriptor, files};

static ENTRY: KnownClass = KnownClass::new("sun/nio/fs/UnixMountEntry");
static MOUNT_FIELDS: [KnownField<Reference>; 4] = [
    KnownField::new(&ENTRY, "name"),
    KnownField::new(&ENTRY, "dir"),
    KnownField::new(&ENTRY, "fstype"),
    KnownField::new(&ENTRY, "opts"),
];
/// The second is there if the machine has a disk.
const MOUNTS: [[&str; 4]; 2] = [["ibrik", "/", "tmpfs", "rw"], ["/dev/vda", DATA_DIRECTORY, "redoxfs", "rw"]];

/// Small enough to stay in the cache between the read and the write.
const COPY_BUFFER_SIZE: u64 = 64 * 1024;

pub const NATIVES: &[Native] = natives![
    "init()V" => |_: &Thread| (),
    "setmntent0(JJ)J" => |_: &Thread, _: Address, _: Address| Owned::give(Box::<MountTable>::default()),
    "getmntent0(JLsun/nio/fs/UnixMountEntry;JI)I" => next_mount,
    "endmntent(J)V" => |_: &Thread, table: Owned<MountTable>| drop(table.take_back()),
    // It is advice, which a file system may ignore.
    "posix_fadvise(IJJI)I" => |_: &Thread, _: i32, _: i64, _: i64, _: i32| 0i32,
    "directCopy0(IIJ)I" => |thread: &Thread, to: i32, from: i32, cancel: Address| {
        copy_file(thread, to, from, cancel).map(|()| 0i32)
    },
];

pub const BUFFERED_COPY: &[Native] = natives![
    "bufferedCopy0(IIJIJ)V" => |thread: &Thread, to: i32, from: i32, _: Address, _: i32, cancel: Address| {
        copy_file(thread, to, from, cancel)
    },
];

/// Files cannot be watched, which `newWatchService` reports with an `IOException`.
pub const WATCH_SERVICE: &[Native] =
    natives!["inotifyInit()I" => |thread: &Thread| Err::<i32, _>(Errno::ENOSYS).or_unix_exception(thread)];

/// A cursor in the mount table.
#[derive(Default)]
pub struct MountTable {
    next: usize,
}

fn next_mount(thread: &Thread, table: Owned<MountTable>, entry: &Object, _: Address, _: i32) -> Result<i32> {
    let device = |path| files().status(Target::NoFollow(Path::new(path))).map(|status| status.device);
    let has_disk = device(DATA_DIRECTORY).is_ok_and(|data| Ok(data) != device("/"));
    let table = table.get();
    let Some(mount) = MOUNTS[..1 + usize::from(has_disk)].get(table.next) else { return Ok(-1) };
    table.next += 1;
    for (field, text) in MOUNT_FIELDS.iter().zip(mount) {
        field.set(entry, Some(&*thread.new_array_of(text.as_bytes())?));
    }
    Ok(0)
}

fn copy_file(thread: &Thread, to: i32, from: i32, cancel: Address) -> Result<()> {
    let read = |buffer: &mut [u8], _| match cancel.is_set() {
        true => Err(Errno::ECANCELED),
        false => descriptor::read(thread, Descriptor(from), buffer),
    };
    copy(thread, u64::MAX, read, |bytes, _| files().write(Descriptor(to), bytes)).map(drop).or_unix_exception(thread)
}

/// Copies up to `limit` bytes, letting other threads run meanwhile, and gives their number. `read` and `write` are
/// told how many bytes have gone before.
pub fn copy(
    thread: &Thread,
    limit: u64,
    mut read: impl FnMut(&mut [u8], u64) -> files::Result<usize>,
    mut write: impl FnMut(&[u8], u64) -> files::Result<usize>,
) -> files::Result<u64> {
    let mut buffer = vec![0; limit.min(COPY_BUFFER_SIZE) as usize];
    let mut done = 0;
    loop {
        let count = read(&mut buffer[..(limit - done).min(COPY_BUFFER_SIZE) as usize], done)?;
        let mut rest = &buffer[..count];
        while !rest.is_empty() {
            let written = write(rest, done)?;
            rest = &rest[written..];
            done += written as u64;
        }
        if count == 0 || done == limit {
            return Ok(done);
        }
        thread.poll();
    }
}
