//! Threads that wait for a device's interrupt, which may come to any CPU.

use alloc::vec::Vec;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::records::{State, Thread};
use super::{dispatcher, running};
use crate::cpu::CriticalSection;
use crate::lock::Lock;

static WAITERS: Lock<Vec<Thread>> = Lock::new(Vec::new());

/// Counts interrupts, under the waiters' lock. A poll that acquires a count sees all that those interrupts announced.
static INTERRUPTS: AtomicUsize = AtomicUsize::new(0);

/// Calls `poll` until it gives a value, blocking until a device interrupts after each time that it does not. It leaves
/// the thread's permit alone.
pub fn wait_for_device<T>(mut poll: impl FnMut() -> Option<T>) -> T {
    loop {
        let section = CriticalSection::enter();
        let seen = INTERRUPTS.load(Acquire);
        if let Some(value) = poll() {
            return value;
        }
        let dispatcher = dispatcher::local(&section);
        let mut waiters = WAITERS.lock();
        if INTERRUPTS.load(Relaxed) == seen {
            let thread = running::caller(&section);
            thread.state.set(State::AwaitingDevice);
            waiters.push(thread);
            drop(waiters);
            running::block(dispatcher);
        }
    }
}

/// Makes them all due on this CPU, and tells whether there were any.
pub fn wake_waiters(section: &CriticalSection) -> bool {
    let mut waiters = WAITERS.lock();
    INTERRUPTS.fetch_add(1, Release);
    let woken = core::mem::take(&mut *waiters);
    drop(waiters);
    for &thread in &woken {
        dispatcher::home_of(thread, section).bring_here(thread).queues.make_due(thread);
    }
    !woken.is_empty()
}

/// Has everyone who waits for a device look at it again.
pub fn announce_interrupt() {
    let section = CriticalSection::enter();
    wake_waiters(&section);
    dispatcher::local(&section).announce();
}
