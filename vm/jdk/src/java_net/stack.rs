//! Calls on the network stack: waiting for it, and the exceptions that stand for its errors.
//!
//! A thread waits by parking. Closing a descriptor wakes its waiters, which is how Java interrupts them.

use core::time::Duration;

use ibrik_platform::ThreadId;
use ibrik_platform::files::{self, Descriptor, Errno};
use ibrik_platform::network::{Events, SocketOption, Stack};
use ibrik_runtime::known::KnownClass;
use ibrik_runtime::{Result, Thread, Thrown, vm};

pub static SOCKET_EXCEPTION: KnownClass = KnownClass::new("java/net/SocketException");
static BIND_EXCEPTION: KnownClass = KnownClass::new("java/net/BindException");
static CONNECT_EXCEPTION: KnownClass = KnownClass::new("java/net/ConnectException");
static NO_ROUTE: KnownClass = KnownClass::new("java/net/NoRouteToHostException");

/// How often a lingering close looks whether its data has arrived.
const LINGER_INTERVAL: Duration = Duration::from_millis(2);

/// Runs `work` under the stack's lock. It must not touch the Java heap.
#[inline]
pub fn with<T>(work: impl FnOnce(&mut dyn Stack) -> T) -> T {
    let (mut work, mut result) = (Some(work), None);
    vm().platform.network().with(&mut |stack| result = work.take().map(|work| work(stack)));
    result.expect("the platform calls it once")
}

pub fn current() -> ThreadId {
    vm().platform.scheduler().current()
}

/// The uptime at which a time-out ends. A negative one never does.
pub fn deadline_after(milliseconds: i64) -> Option<Duration> {
    vm().platform.uptime().checked_add(Duration::from_millis(milliseconds.try_into().ok()?))
}

pub fn is_before(deadline: Option<Duration>) -> bool {
    deadline.is_none_or(|deadline| vm().platform.uptime() < deadline)
}

/// `poll`. It gives no event if the deadline comes first.
pub fn wait(thread: &Thread, descriptor: Descriptor, interest: Events, deadline: Option<Duration>) -> Events {
    loop {
        let will_park = is_before(deadline);
        let events = with(|stack| stack.poll(descriptor, interest, current(), will_park));
        if !events.is_empty() || !will_park {
            return events;
        }
        thread.block(deadline);
    }
}

/// Makes a call as a blocking descriptor does, if it is one: again whenever `interest` holds, until it gives
/// something other than `EAGAIN`.
#[inline]
pub fn attempt<T>(
    thread: &Thread,
    descriptor: Descriptor,
    interest: Events,
    mut call: impl FnMut(&mut dyn Stack) -> files::Result<T>,
) -> files::Result<T> {
    loop {
        let outcome = with(|stack| {
            loop {
                let outcome = call(stack);
                if !matches!(outcome, Err(Errno::EAGAIN)) {
                    return Some(outcome);
                }
                let blocks = is_blocking(stack, descriptor);
                if stack.poll(descriptor, interest, current(), blocks).is_empty() {
                    return (!blocks).then_some(outcome);
                }
            }
        });
        match outcome {
            Some(outcome) => return outcome,
            None => thread.block(None),
        }
    }
}

pub fn is_blocking(stack: &mut dyn Stack, descriptor: Descriptor) -> bool {
    stack.option(descriptor, SocketOption::Blocking) == Ok(1)
}

/// Waits while DHCP may still bring the card's first address.
pub fn await_address(thread: &Thread) {
    while let Some(deadline) = with(|stack| stack.await_address(current())) {
        thread.block(Some(deadline));
    }
}

/// Makes a call that may need the card's address, and so may have come too early.
pub fn with_address<T>(thread: &Thread, call: impl Fn(&mut dyn Stack) -> files::Result<T>) -> files::Result<T> {
    match with(&call) {
        Err(Errno::ENETUNREACH | Errno::EADDRNOTAVAIL) => {
            await_address(thread);
            with(call)
        }
        outcome => outcome,
    }
}

/// With a linger time, it first waits that long for the peer to acknowledge what has been written.
pub fn close(thread: &Thread, descriptor: Descriptor) -> files::Result<()> {
    let mut deadline = None;
    loop {
        let outcome = with(|stack| {
            let seconds = stack.option(descriptor, SocketOption::Linger).unwrap_or(0);
            let lingers = seconds > 0
                && stack.unacknowledged(descriptor).is_ok_and(|count| count > 0)
                && is_before(*deadline.get_or_insert_with(|| deadline_after(1000 * i64::from(seconds))));
            (!lingers).then(|| stack.close(descriptor))
        });
        match outcome {
            Some(outcome) => return outcome,
            None => thread.block(Some(vm().platform.uptime() + LINGER_INTERVAL)),
        }
    }
}

#[cold]
pub fn socket_exception(thread: &Thread, errno: Errno) -> Thrown {
    let class = match errno {
        Errno::ECONNREFUSED | Errno::ETIMEDOUT | Errno::ENOTCONN => &CONNECT_EXCEPTION,
        Errno::EHOSTUNREACH => &NO_ROUTE,
        Errno::EADDRINUSE | Errno::EADDRNOTAVAIL | Errno::EACCES => &BIND_EXCEPTION,
        _ => &SOCKET_EXCEPTION,
    };
    thread.raise(class, errno)
}

pub trait OrSocketException<T> {
    /// The kind of `SocketException` that the error has on Linux.
    fn or_socket_exception(self, thread: &Thread) -> Result<T>;
}

impl<T> OrSocketException<T> for files::Result<T> {
    fn or_socket_exception(self, thread: &Thread) -> Result<T> {
        self.map_err(|errno| socket_exception(thread, errno))
    }
}
