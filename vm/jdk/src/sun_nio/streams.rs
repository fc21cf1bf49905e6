//! Reading and writing TCP sockets and pipes, straight between Java's direct buffers and the stack's.

use alloc::vec;

use ibrik_platform::files::{self, Descriptor, Errno};
use ibrik_platform::network::Events;
use ibrik_runtime::known::KnownClass;
use ibrik_runtime::native::Native;
use ibrik_runtime::{Object, Result, Thread, natives};

use super::channels::{END_OF_FILE, each_vector};
use crate::java_io::address::Address;
use crate::java_io::descriptor::of;
use crate::java_io::failure::OrThrow;
use crate::java_io::files;
use crate::java_net::stack;

static CONNECTION_RESET: KnownClass = KnownClass::new("sun/net/ConnectionResetException");

/// Values of `IOStatus`.
pub const UNAVAILABLE: i32 = -2;
const INTERRUPTED: i32 = -3;

/// How much of a file one step of a transfer takes.
const TRANSFER_SIZE: u64 = 32 * 1024;

pub const DISPATCHER: &[Native] = natives![
    "read0(Ljava/io/FileDescriptor;JI)I" => read,
    "readv0(Ljava/io/FileDescriptor;JI)J" => read_vectors,
    "write0(Ljava/io/FileDescriptor;JI)I" => write,
    "writev0(Ljava/io/FileDescriptor;JI)J" => write_vectors,
];

/// A count, or the `IOStatus` of an error that Java deals with itself.
pub fn status(outcome: files::Result<usize>) -> files::Result<i32> {
    match outcome {
        Err(Errno::EAGAIN) => Ok(UNAVAILABLE),
        Err(Errno::EINTR) => Ok(INTERRUPTED),
        outcome => outcome.map(|count| count as i32),
    }
}

fn read_status(thread: &Thread, outcome: files::Result<usize>) -> Result<i32> {
    match outcome {
        Ok(0) => Ok(END_OF_FILE),
        Err(Errno::ECONNRESET) => Err(thread.raise(&CONNECTION_RESET, "Connection reset")),
        outcome => status(outcome).or_io_exception(thread),
    }
}

pub fn read(thread: &Thread, holder: &Object, buffer: Address, length: i32) -> Result<i32> {
    let stream = of(holder);
    read_status(thread, stack::attempt(thread, stream, Events::READ, |stack| stack.read(stream, buffer.buffer(length))))
}

pub fn read_vectors(thread: &Thread, holder: &Object, vectors: Address, count: i32) -> Result<i64> {
    let stream = of(holder);
    let outcome = stack::attempt(thread, stream, Events::READ, |stack| {
        let mut is_first = true;
        each_vector(vectors, count, |buffer, length| {
            // An error is reported once, so it must wait for a call that has nothing else to report.
            let goes_on = core::mem::take(&mut is_first) || stack.available(stream)? > 0;
            if goes_on { stack.read(stream, buffer.buffer(length)) } else { Ok(0) }
        })
    });
    read_status(thread, outcome.map(|count| count as usize)).map(i64::from)
}

/// Writes what fits, or to a blocking stream everything. An error counts only if nothing has been written.
#[inline]
fn write_parts<'a>(
    thread: &Thread,
    stream: Descriptor,
    mut parts: impl Iterator<Item = &'a [u8]>,
) -> files::Result<usize> {
    let (mut rest, mut total) = (parts.next(), 0);
    loop {
        // It tells whether to go on, which it does after the stack has sent and has let go of its lock.
        let outcome = stack::attempt(thread, stream, Events::WRITE, |stack| {
            while let Some(part) = rest {
                let count = stack.write(stream, part)?;
                total += count;
                if count < part.len() {
                    rest = Some(&part[count..]);
                    return Ok(stack::is_blocking(stack, stream));
                }
                rest = parts.next();
            }
            Ok(false)
        });
        match outcome {
            Ok(true) => thread.poll(),
            Err(errno) if total == 0 => return Err(errno),
            _ => return Ok(total),
        }
    }
}

pub fn write(thread: &Thread, holder: &Object, bytes: Address, length: i32) -> Result<i32> {
    status(write_parts(thread, of(holder), [bytes.bytes(length)].into_iter())).or_io_exception(thread)
}

pub fn write_vectors(thread: &Thread, holder: &Object, vectors: Address, count: i32) -> Result<i64> {
    let parts = vectors.vectors(count).map(|(bytes, length)| bytes.bytes(length));
    status(write_parts(thread, of(holder), parts)).map(i64::from).or_io_exception(thread)
}

/// `sendfile`.
pub fn send_file(thread: &Thread, file: Descriptor, offset: u64, count: u64, stream: Descriptor) -> Result<i64> {
    let (mut buffer, mut done) = (vec![0; count.min(TRANSFER_SIZE) as usize], 0);
    while done < count {
        let length = files().read_at(file, &mut buffer[..(count - done).min(TRANSFER_SIZE) as usize], offset + done);
        let length = length.or_io_exception(thread)?;
        let written = match write_parts(thread, stream, [&buffer[..length]].into_iter()) {
            Err(errno) if done == 0 => return status(Err(errno)).map(i64::from).or_io_exception(thread),
            outcome => outcome.unwrap_or(0),
        };
        done += written as u64;
        if written < buffer.len() {
            break;
        }
        thread.poll();
    }
    Ok(done as i64)
}
