//! The file side of `sun.nio.ch`.

use ibrik_platform::PAGE_SIZE;
use ibrik_platform::files::{self, Descriptor, Errno, FileKind, MapMode, SeekFrom, Target};
use ibrik_platform::network;
use ibrik_runtime::native::Native;
use ibrik_runtime::{Object, Result, Thread, errors, natives, vm};

use super::linux::copy;
use super::{selectors, streams};
use crate::java_io::address::Address;
use crate::java_io::descriptor::{self, of, unsigned};
use crate::java_io::failure::{IO_EXCEPTION, OrThrow};
use crate::java_io::files;

/// Values of `IOStatus`.
pub const END_OF_FILE: i32 = -1;
const UNSUPPORTED_CASE: i64 = -6;

const LOCKED: i32 = 0;
const VECTORS_MAX: i32 = 1024;

pub const IO_UTIL: &[Native] = natives![
    "initIDs()V" => |_: &Thread| (),
    "iovMax()I" => |_: &Thread| VECTORS_MAX,
    "writevMax()J" => |_: &Thread| i64::from(i32::MAX),
    "fdLimit()I" => |_: &Thread| files::MAX_DESCRIPTORS as i32,
    "fdVal(Ljava/io/FileDescriptor;)I" => |_: &Thread, holder: &Object| of(holder).0,
    "setfdVal(Ljava/io/FileDescriptor;I)V" => |_: &Thread, holder: &Object, file: i32| {
        descriptor::set(holder, Descriptor(file))
    },
    "makePipe(Z)J" => selectors::make_pipe,
    "configureBlocking(Ljava/io/FileDescriptor;Z)V" => selectors::configure_blocking,
    "write1(IB)I" => |thread: &Thread, pipe: i32, byte: i8| selectors::write(thread, pipe, &[byte as u8]),
    "drain(I)Z" => selectors::drain,
    "drain1(I)I" => selectors::drain_one,
];

pub const NATIVE_THREAD: &[Native] = natives![
    "init()V" => |_: &Thread| (),
    "supportPendingSignals0()Z" => |_: &Thread| true,
    // Zero would mean no thread.
    "current0()J" => |_: &Thread| vm().platform.scheduler().current().0 as i64 + 1,
    // Closing a socket wakes those who wait for it, and a read from the console ends with its input.
    "signal0(J)V" => |_: &Thread, _: i64| (),
];

pub const DISPATCHER: &[Native] = natives![
    "init()V" => |_: &Thread| (),
    "close0(Ljava/io/FileDescriptor;)V" => |thread: &Thread, holder: &Object| descriptor::close(thread, of(holder)),
    "preClose0(Ljava/io/FileDescriptor;)V" => |thread: &Thread, holder: &Object| {
        descriptor::disconnect(of(holder)).or_io_exception(thread)
    },
];

/// Pipes use it too.
pub const FILE_DISPATCHER: &[Native] = natives![
    "read0(Ljava/io/FileDescriptor;JI)I" => |thread: &Thread, holder: &Object, buffer: Address, length: i32| {
        if network::owns(of(holder)) {
            return streams::read(thread, holder, buffer, length);
        }
        descriptor::read(thread, of(holder), buffer.buffer(length)).map(count_or_end).or_io_exception(thread)
    },
    "pread0(Ljava/io/FileDescriptor;JIJ)I" =>
        |thread: &Thread, holder: &Object, buffer: Address, length: i32, offset: i64| {
            files().read_at(of(holder), buffer.buffer(length), offset as u64).map(count_or_end).or_io_exception(thread)
        },
    "readv0(Ljava/io/FileDescriptor;JI)J" => |thread: &Thread, holder: &Object, vectors: Address, count: i32| {
        if network::owns(of(holder)) {
            return streams::read_vectors(thread, holder, vectors, count);
        }
        let file = of(holder);
        // A second read from the console could wait although the first has brought something.
        let count = if descriptor::may_block(file) { count.min(1) } else { count };
        each_vector(vectors, count, |buffer, length| descriptor::read(thread, file, buffer.buffer(length)))
            .map(|total| if total == 0 { END_OF_FILE.into() } else { total })
            .or_io_exception(thread)
    },
    "write0(Ljava/io/FileDescriptor;JI)I" => |thread: &Thread, holder: &Object, bytes: Address, length: i32| {
        if network::owns(of(holder)) {
            return streams::write(thread, holder, bytes, length);
        }
        files().write(of(holder), bytes.bytes(length)).map(|count| count as i32).or_io_exception(thread)
    },
    "pwrite0(Ljava/io/FileDescriptor;JIJ)I" =>
        |thread: &Thread, holder: &Object, bytes: Address, length: i32, offset: i64| {
            let count = files().write_at(of(holder), bytes.bytes(length), offset as u64);
            count.map(|count| count as i32).or_io_exception(thread)
        },
    "writev0(Ljava/io/FileDescriptor;JI)J" => |thread: &Thread, holder: &Object, vectors: Address, count: i32| {
        if network::owns(of(holder)) {
            return streams::write_vectors(thread, holder, vectors, count);
        }
        let file = of(holder);
        each_vector(vectors, count, |bytes, length| files().write(file, bytes.bytes(length))).or_io_exception(thread)
    },
    "force0(Ljava/io/FileDescriptor;Z)I" => |thread: &Thread, holder: &Object, _: bool| {
        files().sync(of(holder)).map(|()| 0i32).or_io_exception(thread)
    },
    "seek0(Ljava/io/FileDescriptor;J)J" => |thread: &Thread, holder: &Object, offset: i64| {
        descriptor::seek(of(holder), unsigned(offset).map_or(SeekFrom::Current(0), SeekFrom::Start))
            .or_io_exception(thread)
    },
    "truncate0(Ljava/io/FileDescriptor;J)I" => |thread: &Thread, holder: &Object, size: i64| {
        files().truncate(of(holder), size as u64).map(|()| 0i32).or_io_exception(thread)
    },
    "size0(Ljava/io/FileDescriptor;)J" => |thread: &Thread, holder: &Object| {
        descriptor::size(of(holder)).or_io_exception(thread)
    },
    "available0(Ljava/io/FileDescriptor;)I" => |thread: &Thread, holder: &Object| {
        descriptor::available(of(holder)).or_io_exception(thread)
    },
    "isOther0(Ljava/io/FileDescriptor;)Z" => |thread: &Thread, holder: &Object| {
        let kind = descriptor::kind(of(holder)).or_io_exception(thread)?;
        Ok(!matches!(kind, FileKind::Regular | FileKind::Directory | FileKind::SymbolicLink))
    },
    // A lock keeps out other processes, of which there are none. Java itself finds overlaps within the program.
    "lock0(Ljava/io/FileDescriptor;ZJJZ)I" => |thread: &Thread, holder: &Object, _: bool, _: i64, _: i64, _: bool| {
        files().flags(of(holder)).map(|_| LOCKED).or_io_exception(thread)
    },
    "release0(Ljava/io/FileDescriptor;JJ)V" => |thread: &Thread, holder: &Object, _: i64, _: i64| {
        files().flags(of(holder)).map(drop).or_io_exception(thread)
    },
    "closeIntFD(I)V" => |thread: &Thread, file: i32| descriptor::close(thread, Descriptor(file)),
    "allocationGranularity0()J" => |_: &Thread| PAGE_SIZE as i64,
    "map0(Ljava/io/FileDescriptor;IJJZ)J" => map,
    "unmap0(JJ)I" => |thread: &Thread, address: i64, length: i64| {
        // SAFETY: the class library ends each mapping once, when nothing can reach it any more.
        unsafe { files().unmap(address as usize, length as usize) }.map(|()| 0i32).or_io_exception(thread)
    },
    // No cache lies between a program and its files, so all I/O is direct. The result is the block size.
    "setDirect0(Ljava/io/FileDescriptor;)I" => |_: &Thread, _: &Object| PAGE_SIZE as i32,
];

pub const TRANSFERS: &[Native] = natives![
    "init0()V" => |_: &Thread| (),
    "transferTo0(Ljava/io/FileDescriptor;JJLjava/io/FileDescriptor;Z)J" => transfer_to,
    "transferFrom0(Ljava/io/FileDescriptor;Ljava/io/FileDescriptor;JJZ)J" => transfer_from,
];

pub const FILE_KEY: &[Native] = natives![
    "init(Ljava/io/FileDescriptor;[J)V" => |thread: &Thread, holder: &Object, key: &Object| {
        let status = files().status(Target::Open(of(holder))).or_io_exception(thread);
        status.map(|status| key.write_elements(0, &[status.device as i64, status.inode as i64]))
    },
];

fn count_or_end(count: usize) -> i32 {
    if count == 0 { END_OF_FILE } else { count as i32 }
}

/// Moves bytes for one buffer after another until one falls short. An error counts only if nothing has moved.
pub fn each_vector(
    vectors: Address,
    count: i32,
    mut transfer: impl FnMut(Address, i32) -> files::Result<usize>,
) -> files::Result<i64> {
    let mut total = 0;
    for (address, length) in vectors.vectors(count) {
        let moved = transfer(address, length).or_else(|errno| if total == 0 { Err(errno) } else { Ok(0) })?;
        total += moved as i64;
        if moved < length as usize {
            break;
        }
    }
    Ok(total)
}

fn map(thread: &Thread, holder: &Object, mode: i32, offset: i64, length: i64, is_persistent: bool) -> Result<i64> {
    if is_persistent {
        return Err(thread.raise(&IO_EXCEPTION, Errno::ENOTSUP));
    }
    let mode = match mode {
        0 => MapMode::ReadOnly,
        1 => MapMode::Shared,
        _ => MapMode::Private,
    };
    match files().map(of(holder), offset as u64, length as usize, mode) {
        // Java answers this by collecting, which ends unreachable mappings, and trying again.
        Err(Errno::ENOMEM) => Err(thread.raise(&errors::OUT_OF_MEMORY, "Map failed")),
        outcome => outcome.map(|address| address as i64).or_io_exception(thread),
    }
}

fn transfer_to(thread: &Thread, from: &Object, offset: i64, count: i64, to: &Object, _: bool) -> Result<i64> {
    let (from, to) = (of(from), of(to));
    if network::owns(to) {
        return streams::send_file(thread, from, offset as u64, count as u64, to);
    }
    let read = |buffer: &mut [u8], done| files().read_at(from, buffer, offset as u64 + done);
    copy(thread, count as u64, read, |bytes, _| files().write(to, bytes))
        .map(|done| done as i64)
        .or_io_exception(thread)
}

fn transfer_from(thread: &Thread, from: &Object, to: &Object, offset: i64, count: i64, _: bool) -> Result<i64> {
    let (from, to) = (of(from), of(to));
    if descriptor::may_block(from) {
        return Ok(UNSUPPORTED_CASE);
    }
    let write = |bytes: &[u8], done| files().write_at(to, bytes, offset as u64 + done);
    copy(thread, count as u64, |buffer, _| files().read(from, buffer), write)
        .map(|done| done as i64)
        .or_io_exception(thread)
}
