//! What selectors are made of: `epoll`, and the signals and pipes that wake it.

use ibrik_platform::files::{self, Descriptor, Errno};
use ibrik_platform::network::{Events, SocketOption, Watch};
use ibrik_runtime::native::Native;
use ibrik_runtime::{Object, Result, Thread, natives};

use super::sockets::constants;
use super::streams::status;
use crate::java_io::address::Address;
use crate::java_io::descriptor::of;
use crate::java_io::failure::{OrThrow, error_number};
use crate::java_net::stack;

/// An event is two `int`s: what has happened, and to which descriptor.
const EVENT_SIZE: usize = 8;

// The operations of `epoll_ctl`. The third is a change.
const ADD: i32 = 1;
const REMOVE: i32 = 2;

pub const EPOLL: &[Native] = constants![
    "eventSize()I" = EVENT_SIZE as i32,
    "eventsOffset()I" = 0i32,
    "dataOffset()I" = 4i32,
    ;
    "create()I" => |thread: &Thread| stack::with(|stack| stack.selector()).map(|selector| selector.0).or_io_exception(thread),
    "ctl(IIII)I" => |_: &Thread, selector: i32, operation: i32, descriptor: i32, interest: i32| {
        let change = match (operation, Events::from_bits_truncate(interest as u32)) {
            (ADD, interest) => Watch::Add(interest),
            (REMOVE, _) => Watch::Remove,
            (_, interest) => Watch::Change(interest),
        };
        error_number(stack::with(|stack| stack.watch(Descriptor(selector), Descriptor(descriptor), change)))
    },
    "wait(IJII)I" => |thread: &Thread, selector: i32, events: Address, most: i32, timeout: i32| {
        let events = events.buffer(most * EVENT_SIZE as i32).as_chunks_mut().0;
        select(thread, Descriptor(selector), events, timeout).map(|count| count as i32).or_io_exception(thread)
    },
];

pub const SIGNAL: &[Native] = natives![
    "eventfd0()I" => |thread: &Thread| stack::with(|stack| stack.signal()).map(|signal| signal.0).or_io_exception(thread),
    "set0(I)I" => |thread: &Thread, signal: i32| write(thread, signal, &1u64.to_ne_bytes()),
];

fn select(
    thread: &Thread,
    selector: Descriptor,
    events: &mut [[u8; EVENT_SIZE]],
    timeout: i32,
) -> files::Result<usize> {
    // The clock is read only if there is something to wait for.
    let (mut deadline, mut has_parked) = (None, false);
    loop {
        let count = stack::with(|stack| {
            loop {
                let (most, mut places) = (events.len(), events.iter_mut());
                let count = stack.select(selector, most, &mut |descriptor, ready| {
                    let event = [ready.bits().to_ne_bytes(), descriptor.0.to_ne_bytes()];
                    places.next().expect("no more than asked for are reported").copy_from_slice(event.as_flattened());
                })?;
                if count > 0 || timeout == 0 {
                    return Ok(Some(count));
                }
                let deadline = *deadline.get_or_insert_with(|| stack::deadline_after(timeout.into()));
                let will_park = !has_parked || stack::is_before(deadline);
                if stack.poll(selector, Events::READ, stack::current(), will_park).is_empty() {
                    return Ok((!will_park).then_some(0));
                }
            }
        });
        if let Some(count) = count? {
            return Ok(count);
        }
        thread.block(deadline.flatten());
        has_parked = true;
    }
}

/// The descriptor for reading is in the high half.
pub fn make_pipe(thread: &Thread, blocks: bool) -> Result<i64> {
    let ends = stack::with(|stack| {
        let ends = stack.pipe()?;
        ends.iter().try_for_each(|&end| stack.set_option(end, SocketOption::Blocking, blocks.into())).map(|()| ends)
    });
    ends.map(|[reading, writing]| i64::from(reading.0) << 32 | i64::from(writing.0)).or_io_exception(thread)
}

pub fn configure_blocking(thread: &Thread, holder: &Object, blocks: bool) -> Result<()> {
    let descriptor = of(holder);
    match stack::with(|stack| stack.set_option(descriptor, SocketOption::Blocking, blocks.into())) {
        // It is being closed, which the caller finds out next.
        Err(Errno::EINTR) => Ok(()),
        outcome => outcome.or_io_exception(thread),
    }
}

pub fn write(thread: &Thread, descriptor: i32, bytes: &[u8]) -> Result<i32> {
    let end = Descriptor(descriptor);
    status(stack::attempt(thread, end, Events::WRITE, |stack| stack.write(end, bytes))).or_io_exception(thread)
}

/// Reads all that a non-blocking descriptor has, and tells whether it had anything.
pub fn drain(thread: &Thread, descriptor: i32) -> Result<bool> {
    let outcome = stack::with(|stack| {
        let mut had_any = false;
        loop {
            match stack.read(Descriptor(descriptor), &mut [0; 64]) {
                Ok(0) | Err(Errno::EAGAIN) => return Ok(had_any),
                outcome => had_any = outcome? > 0,
            }
        }
    });
    outcome.or_io_exception(thread)
}

/// Reads one byte, and gives the number read.
pub fn drain_one(thread: &Thread, descriptor: i32) -> Result<i32> {
    let end = Descriptor(descriptor);
    match stack::attempt(thread, end, Events::READ, |stack| stack.read(end, &mut [0])) {
        Err(Errno::EAGAIN) => Ok(0),
        outcome => status(outcome).or_io_exception(thread),
    }
}
