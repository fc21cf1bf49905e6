//! What other threads use to wake one: the permit of `LockSupport`, and the signal of a monitor's queue.

use core::sync::atomic::{AtomicU8, Ordering};

use ibrik_platform::ThreadId;

use crate::vm;

const NONE: u8 = 0;
const GIVEN: u8 = 1;
/// The thread is parked for the permit, or about to be. Only then does giving it concern the scheduler.
const AWAITED: u8 = 2;

/// Why a thread was taken off the queue of those that wait to enter a monitor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Signal {
    /// Nobody else was in the queue.
    Last = 1,
    /// Others are still in it, and the thread must see to it that the next of them is woken.
    Followed = 2,
}

pub struct Waker {
    pub(super) id: ThreadId,
    /// Java pairs it with volatile fields in both directions, so every change is sequentially consistent.
    permit: AtomicU8,
    /// Nothing or a [`Signal`], stored with release and read with acquire.
    signal: AtomicU8,
}

impl Waker {
    pub(super) fn new(id: ThreadId) -> Self {
        Self { id, permit: AtomicU8::new(NONE), signal: AtomicU8::new(NONE) }
    }

    /// Makes [`Thread::block`](super::Thread::block) return, so that the thread looks at its condition again.
    pub fn wake(&self) {
        vm().platform.scheduler().unpark(self.id);
    }

    /// `LockSupport.unpark`.
    pub fn give_permit(&self) {
        if self.permit.swap(GIVEN, Ordering::SeqCst) == AWAITED {
            self.wake();
        }
    }

    /// Follows setting a thread's interrupt status, which ends any wait and also gives the permit.
    pub fn interrupt(&self) {
        self.permit.store(GIVEN, Ordering::SeqCst);
        self.wake();
    }

    /// Runs `wait` unless the permit is there, and then takes it. `wait` is given the test for its arrival.
    pub(super) fn take_permit(&self, wait: impl FnOnce(&dyn Fn() -> bool)) {
        if self.permit.compare_exchange(NONE, AWAITED, Ordering::SeqCst, Ordering::SeqCst).is_ok() {
            wait(&|| self.permit.load(Ordering::SeqCst) == GIVEN);
        }
        self.permit.swap(NONE, Ordering::SeqCst);
    }

    /// Gives the thread to unpark. It may run on and end at once, so the caller cannot ask afterwards.
    pub(super) fn signal(&self, signal: Signal) -> ThreadId {
        let id = self.id;
        self.signal.store(signal as u8, Ordering::Release);
        id
    }

    /// The queue's lock orders this before the next signal.
    pub(super) fn clear_signal(&self) {
        self.signal.store(NONE, Ordering::Relaxed);
    }

    pub(super) fn signalled(&self) -> Option<Signal> {
        let signal = self.signal.load(Ordering::Acquire);
        [Signal::Last, Signal::Followed].into_iter().find(|&each| each as u8 == signal)
    }
}
