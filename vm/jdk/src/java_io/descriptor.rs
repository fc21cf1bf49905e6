//! `FileDescriptor`, and the calls on a descriptor that streams and channels have in common.

use ibrik_platform::files::{self, Descriptor, FileKind, OpenFlags, Path, SeekFrom, Target};
use ibrik_platform::network;
use ibrik_runtime::known::{KnownClass, KnownField};
use ibrik_runtime::native::Native;
use ibrik_runtime::{Object, Result, Thread, natives};

use super::failure::OrThrow;
use super::files;
use crate::java_net::stack;

static FILE_DESCRIPTOR: KnownClass = KnownClass::new("java/io/FileDescriptor");
static SYNC_FAILED: KnownClass = KnownClass::new("java/io/SyncFailedException");
static NUMBER: KnownField<i32> = KnownField::new(&FILE_DESCRIPTOR, "fd");
pub(super) static APPEND: KnownField<bool> = KnownField::new(&FILE_DESCRIPTOR, "append");

/// What a `FileDescriptor` holds while it is not open.
pub const CLOSED: Descriptor = Descriptor(-1);

pub(super) const NATIVES: &[Native] = natives![
    "initIDs()V" => |_: &Thread| (),
    "getHandle(I)J" => |_: &Thread, _: i32| -1i64,
    "getAppend(I)Z" => |_: &Thread, file: i32| {
        files().flags(Descriptor(file)).is_ok_and(|flags| flags.contains(OpenFlags::APPEND))
    },
    "sync0()V" => |thread: &Thread, this: &Object| {
        files().sync(of(this)).map_err(|_| thread.raise(&SYNC_FAILED, "sync failed"))
    },
    "close0()V" => close_holder,
];

pub(super) const CLEANABLE: &[Native] =
    natives!["cleanupClose0(IJ)V" => |thread: &Thread, file: i32, _: i64| close(thread, Descriptor(file))];

/// The descriptor in a `FileDescriptor`.
pub fn of(holder: &Object) -> Descriptor {
    Descriptor(NUMBER.get(holder))
}

pub fn set(holder: &Object, file: Descriptor) {
    NUMBER.set(holder, file.0);
}

/// Closes `file`, unless it is [`CLOSED`].
pub fn close(thread: &Thread, file: Descriptor) -> Result<()> {
    match file {
        CLOSED => Ok(()),
        _ if network::owns(file) => stack::close(thread, file).or_io_exception(thread),
        _ => files().close(file).or_io_exception(thread),
    }
}

fn close_holder(thread: &Thread, holder: &Object) -> Result<()> {
    let file = of(holder);
    set(holder, CLOSED);
    match file {
        // Were the number free, the next file to be opened would take the place of a standard stream.
        Descriptor::INPUT | Descriptor::OUTPUT | Descriptor::ERROR => disconnect(file).or_io_exception(thread),
        _ => close(thread, file),
    }
}

/// Keeps the number of `file` taken, and makes it lead nowhere.
pub fn disconnect(file: Descriptor) -> files::Result<()> {
    if network::owns(file) {
        return stack::with(|stack| stack.retire(file));
    }
    let null = files().open(Path::new("/dev/null"), OpenFlags::READ | OpenFlags::WRITE, 0)?;
    files().duplicate_to(null, file).and(files().close(null))
}

pub fn kind(file: Descriptor) -> files::Result<FileKind> {
    files().status(Target::Open(file)).map(|status| status.kind)
}

/// Whether a read may give up the CPU, so that its buffer must lie outside the heap.
pub fn may_block(file: Descriptor) -> bool {
    !matches!(kind(file), Ok(FileKind::Regular) | Err(_))
}

/// Reads into memory outside the heap. It is a safepoint if the read may block.
pub fn read(thread: &Thread, file: Descriptor, buffer: &mut [u8]) -> files::Result<usize> {
    if may_block(file) { thread.blocking(|| files().read(file, buffer)) } else { files().read(file, buffer) }
}

pub fn size(file: Descriptor) -> files::Result<i64> {
    files().status(Target::Open(file)).map(|status| status.size as i64)
}

pub fn seek(file: Descriptor, position: SeekFrom) -> files::Result<i64> {
    files().seek(file, position).map(|position| position as i64)
}

pub fn position(file: Descriptor) -> files::Result<i64> {
    seek(file, SeekFrom::Current(0))
}

pub fn available(file: Descriptor) -> files::Result<i32> {
    files().available(file).map(|count| count.try_into().unwrap_or(i32::MAX))
}

/// A size or position from Java. A negative one is `EINVAL`.
pub fn unsigned(value: i64) -> files::Result<u64> {
    value.try_into().map_err(|_| files::Errno::EINVAL)
}
