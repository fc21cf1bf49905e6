//! Keeping all other threads of the virtual machine at their safepoints while one goes on, and may block.
//!
//! Unlike in a pause, the kernel's threads run, so the disk works. A stopped thread can go on in three ways, and each
//! looks here first: it returns from [`Thread::blocking`], its own pause has its turn, or it starts.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::time::Duration;

use super::Thread;
use crate::compiled::stack_pointer;
use crate::vm;

const NOBODY: u64 = 0;
const GLANCE: Duration = Duration::from_millis(10);

/// The id of the thread that goes on. It is set in a pause, and cleared with release.
#[derive(Default)]
pub(super) struct Freeze(AtomicU64);

impl Freeze {
    pub fn is_on(&self) -> bool {
        self.0.load(Acquire) != NOBODY
    }

    pub fn holds_caller(&self) -> bool {
        self.is_on() && self.0.load(Acquire) != vm().platform.scheduler().current().0
    }

    /// It is a safepoint.
    pub fn wait_for_thaw(&self) {
        let scheduler = vm().platform.scheduler();
        if self.holds_caller() {
            while self.holds_caller() {
                scheduler.park(Some(vm().platform.uptime() + GLANCE));
            }
            // The wait may have taken a permit that was meant for another.
            scheduler.unpark(scheduler.current());
        }
    }
}

impl Thread {
    /// The address of a frozen thread's `java.lang.Thread`, or 0.
    pub(crate) fn java_thread_address(&self) -> u64 {
        self.java_thread.word()
    }

    /// As [`Freeze::wait_for_thaw`], without the stack's headroom, since any number of sleepers may come to wait here.
    pub(super) fn rest_until_thaw(&self) {
        let threads = &vm().threads;
        if threads.gate.freeze.holds_caller() {
            threads.limit_headroom();
            self.stack.rest(stack_pointer());
            threads.gate.freeze.wait_for_thaw();
            if self.stack.wake() {
                self.make_up_for_headroom();
            }
        }
    }

    /// No other thread runs Java code, collects or ends until `work` returns, which must wait for none. Calls may nest.
    pub fn while_others_are_frozen<T>(&self, work: impl FnOnce() -> T) -> T {
        let threads = &vm().threads;
        let before = threads.while_stopped(|| {
            let before = threads.gate.freeze.0.swap(self.waker().id.0, Relaxed);
            threads.gate.note_change();
            before
        });
        let result = work();
        threads.gate.freeze.0.store(before, Release);
        threads.gate.note_change();
        result
    }
}
