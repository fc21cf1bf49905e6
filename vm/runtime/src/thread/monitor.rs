//! Monitors, with no memory for an object that nobody waits for.
//!
//! Two bits of the mark word say that an object is locked and that its unlocking must wake someone. The owner is whoever
//! has the object on its [`LockStack`]. Threads that wait, to enter or for a notification, queue in one table under the
//! object's identity hash. Locking acquires and unlocking releases; the table's locks order the rest.
//!
//! Unlocking clears both bits and wakes one thread, which sets the second again if others are behind it. So while that
//! thread is on its way, a busy owner locks and unlocks at full speed and wakes nobody else.

use alloc::collections::VecDeque;
use alloc::vec;
use alloc::vec::Vec;
use core::cell::{Cell, UnsafeCell};
use core::mem::offset_of;
use core::ptr::NonNull;
use core::sync::atomic::Ordering;
use core::time::Duration;

use hashbrown::HashMap;
use ibrik_heap::ObjectRef;

use super::registry::ThreadAddress;
use super::spin::Sharded;
use super::waker::Signal;
use super::{Status, Thread};
use crate::memory::Allowance;
use crate::{Object, Result, errors, vm};

pub const LOCKED: u32 = 1;
pub const CONTENDED: u32 = 2;
/// Marks an entry of the lock stack whose object the thread already held.
pub const RECURSIVE: u64 = 1;
/// A thread looks at a locked object so often before it queues, and pauses twice as long each time.
const SPIN_ROUNDS: u32 = 7;

/// The objects that a thread has locked, in order, above a null that stops the fast path of a stray unlock.
#[repr(C)]
pub(super) struct LockStack {
    top: Cell<*mut u64>,
    end: Cell<*mut u64>,
    entries: UnsafeCell<Vec<u64>>,
}

impl LockStack {
    pub const TOP: usize = offset_of!(Self, top);
    pub const END: usize = offset_of!(Self, end);

    pub fn new() -> Self {
        let mut entries = vec![0; 16];
        let range = entries.as_mut_ptr_range();
        Self { top: Cell::new(range.start.wrapping_add(1)), end: Cell::new(range.end), entries: entries.into() }
    }

    fn with_held<T>(&self, action: impl FnOnce(&mut [u64]) -> T) -> T {
        // SAFETY: only the owner or a stopped world comes here, and `top` points into the vector past its null.
        action(unsafe {
            let first = (*self.entries.get()).as_mut_ptr().add(1);
            core::slice::from_raw_parts_mut(first, self.top.get().offset_from_unsigned(first))
        })
    }

    #[inline(always)]
    fn push(&self, entry: u64) {
        if self.top.get() == self.end.get() {
            self.grow();
        }
        // SAFETY: `top` is below `end`.
        unsafe { self.top.get().write(entry) };
        self.top.set(self.top.get().wrapping_add(1));
    }

    #[cold]
    fn grow(&self) {
        // SAFETY: only the owner changes the vector, and no borrow of it is live.
        let entries = unsafe { &mut *self.entries.get() };
        let used = entries.len();
        entries.resize(2 * used, 0);
        let range = entries.as_mut_ptr_range();
        self.top.set(range.start.wrapping_add(used));
        self.end.set(range.end);
    }

    /// The bytes that its entries take.
    pub fn size(&self) -> usize {
        self.with_held(|held| size_of_val(held))
    }

    fn position(&self, object: ObjectRef) -> Option<usize> {
        self.with_held(|held| held.iter().rposition(|&entry| entry & !RECURSIVE == object.address() as u64))
    }

    fn remove(&self, position: usize) -> u64 {
        let entry = self.with_held(|held| {
            held[position..].rotate_left(1);
            held[held.len() - 1]
        });
        self.top.set(self.top.get().wrapping_sub(1));
        entry
    }

    /// Each object once, the latest first.
    pub fn objects(&self, thread: &Thread) -> Vec<crate::Local> {
        // SAFETY: an entry without the tag is the address of an object.
        let local = |&entry: &u64| unsafe { crate::Local::from_word(thread, entry) };
        self.with_held(|held| held.iter().rev().filter(|&entry| entry & RECURSIVE == 0).filter_map(local).collect())
    }

    pub fn visit(&self, visit: &mut impl FnMut(*mut u64)) {
        self.with_held(|held| {
            for entry in held {
                let tag = *entry & RECURSIVE;
                *entry ^= tag;
                visit(entry);
                *entry |= tag;
            }
        });
    }
}

/// The threads that wait on the objects of one identity hash. Each names its object in `blocked_on`.
#[derive(Default)]
struct Queues {
    entering: VecDeque<ThreadAddress>,
    waiting: VecDeque<ThreadAddress>,
}

#[derive(Default)]
pub(crate) struct Monitors(Sharded<HashMap<i32, Queues>>);

impl Monitors {
    fn with_queues<T>(&self, thread: &Thread, object: &Object, action: impl FnOnce(&mut Queues) -> T) -> T {
        let hash = object.identity_hash(thread);
        let mut table = self.0.of(hash as usize).lock();
        let queues = table.entry(hash).or_default();
        let result = action(queues);
        if queues.entering.is_empty() && queues.waiting.is_empty() {
            table.remove(&hash);
        }
        result
    }
}

impl ThreadAddress {
    fn queued(&self) -> &Thread {
        // SAFETY: a thread that is in a queue is blocked, and the table's lock keeps it there.
        unsafe { self.0.as_ref() }
    }

    fn waits_on(&self, object: &Object) -> bool {
        self.queued().blocked_on.word() == Object::word(Some(object))
    }
}

fn take_first(queue: &mut VecDeque<ThreadAddress>, object: &Object) -> Option<ThreadAddress> {
    queue.remove(queue.iter().position(|waiter| waiter.waits_on(object))?)
}

#[inline(always)]
fn try_acquire(object: ObjectRef) -> bool {
    object.mark_word().fetch_or(LOCKED, Ordering::Acquire) & LOCKED == 0
}

/// Locks `object` if that needs no waiting.
#[inline]
pub(crate) fn try_enter(thread: &Thread, object: ObjectRef) -> bool {
    if try_acquire(object) {
        thread.locks.push(object.address() as u64);
    } else if thread.locks.position(object).is_some() {
        thread.locks.push(object.address() as u64 | RECURSIVE);
    } else {
        return false;
    }
    true
}

/// Bytecode can lock without end in one frame, and then overflows the stack. Nested locks have their room already,
/// since a stack that grows leaves as much again.
#[inline(always)]
pub(crate) fn check_room(thread: &Thread) -> Result<()> {
    if thread.locks.top.get() == thread.locks.end.get() { refuse_endless(thread) } else { Ok(()) }
}

#[cold]
fn refuse_endless(thread: &Thread) -> Result<()> {
    let size = thread.locks.size();
    if size / 2 <= thread.stack.size() || Allowance::default().take(2 * size).is_ok() {
        return Ok(());
    }
    // No frame would ever unlock the later half, and the thread needs room to go on.
    exit_down_to(thread, size / 2);
    Err(thread.stack_overflow())
}

pub fn enter(thread: &Thread, object: &Object) {
    if !try_enter(thread, object.raw()) {
        acquire_contended(thread, object, None);
        thread.locks.push(Object::word(Some(object)));
    }
}

/// Most monitors are held for less time than it takes to sleep and wake. The growing pauses leave the object's cache
/// line with the owner.
fn acquire_spinning(thread: &Thread, object: ObjectRef) -> bool {
    for round in 0..if vm().is_multiprocessor() { SPIN_ROUNDS } else { 0 } {
        if object.mark_word().load(Ordering::Relaxed) & LOCKED == 0 && try_acquire(object) {
            return true;
        }
        if thread.is_asked_to_yield() {
            break;
        }
        (0..1 << round).for_each(|_| core::hint::spin_loop());
    }
    try_acquire(object)
}

/// `signal` is what has woken the thread, if it comes from the queue.
#[cold]
fn acquire_contended(thread: &Thread, object: &Object, mut signal: Option<Signal>) {
    thread.blocked_on.set(Object::word(Some(object)));
    while !acquire_spinning(thread, object.raw()) {
        let queued = vm().monitors.with_queues(thread, object, |queues| {
            let contend = |mark| (mark & LOCKED != 0).then_some(mark | CONTENDED);
            let locked = object.raw().mark_word().fetch_update(Ordering::Relaxed, Ordering::Relaxed, contend).is_ok();
            if locked {
                thread.waker().clear_signal();
                // One that was woken in vain keeps its turn.
                let place = if signal.is_some() { 0 } else { queues.entering.len() };
                queues.entering.insert(place, ThreadAddress(NonNull::from(thread)));
            }
            locked
        });
        if queued {
            signal = thread.with_status(Status::Blocked, || wait_for_signal(thread));
        }
    }
    if signal == Some(Signal::Followed) {
        object.raw().mark_word().fetch_or(CONTENDED, Ordering::Relaxed);
    }
    thread.blocked_on.set(0);
}

fn wait_for_signal(thread: &Thread) -> Option<Signal> {
    thread.block_until(None, || thread.waker().signalled().is_some());
    thread.waker().signalled()
}

/// Unlocks `object`, and says whether the thread held it. It is no safepoint.
#[inline]
pub(crate) fn try_exit(thread: &Thread, object: ObjectRef) -> bool {
    let Some(position) = thread.locks.position(object) else { return false };
    if thread.locks.remove(position) & RECURSIVE == 0 {
        release(thread, object);
    }
    true
}

pub fn exit(thread: &Thread, object: &Object) -> Result<()> {
    if try_exit(thread, object.raw()) { Ok(()) } else { Err(not_owner(thread)) }
}

/// Runs `body` with `object` locked.
pub fn synchronized<T>(thread: &Thread, object: &Object, body: impl FnOnce() -> T) -> T {
    enter(thread, object);
    let result = body();
    try_exit(thread, object.raw());
    result
}

/// Unlocks all that a thread that ends still holds.
pub(super) fn exit_all(thread: &Thread) {
    exit_down_to(thread, 0);
}

fn exit_down_to(thread: &Thread, size: usize) {
    while let Some(entry) = thread.locks.with_held(|held| held.last().copied().filter(|_| size_of_val(held) > size)) {
        // SAFETY: the lock stack holds objects.
        try_exit(thread, unsafe { ObjectRef::from_address_unchecked((entry & !RECURSIVE) as usize) });
    }
}

#[inline]
fn release(thread: &Thread, object: ObjectRef) {
    if object.mark_word().fetch_and(!(LOCKED | CONTENDED), Ordering::Release) & CONTENDED != 0 {
        wake_successor(thread, &crate::Local::new(thread, object));
    }
}

#[cold]
fn wake_successor(thread: &Thread, object: &Object) {
    let successor = vm().monitors.with_queues(thread, object, |queues| {
        let successor = take_first(&mut queues.entering, object)?;
        let is_followed = queues.entering.iter().any(|waiter| waiter.waits_on(object));
        Some(successor.queued().waker().signal(if is_followed { Signal::Followed } else { Signal::Last }))
    });
    successor.into_iter().for_each(|successor| vm().platform.scheduler().unpark(successor));
}

/// `Thread.holdsLock`.
pub fn holds(thread: &Thread, object: &Object) -> bool {
    thread.locks.position(object.raw()).is_some()
}

pub(crate) fn not_owner(thread: &Thread) -> crate::Thrown {
    thread.raise(&errors::ILLEGAL_MONITOR_STATE, "current thread is not owner")
}

/// `Object.wait`. The lock stack keeps its entries meanwhile, so the count of entries needs no saving.
pub fn wait(thread: &Thread, object: &Object, timeout: Option<Duration>) -> Result<()> {
    if !holds(thread, object) {
        return Err(not_owner(thread));
    }
    thread.check_interrupt(None)?;
    let monitors = &vm().monitors;
    let address = ThreadAddress(NonNull::from(thread));
    let deadline = timeout.and_then(|timeout| vm().platform.uptime().checked_add(timeout));
    thread.blocked_on.set(Object::word(Some(object)));
    thread.waker().clear_signal();
    // Once the object is unlocked, the status is for whoever notifies to change.
    thread.set_status(if timeout.is_some() { Status::TimedWaiting } else { Status::Waiting });
    monitors.with_queues(thread, object, |queues| queues.waiting.push_back(address));
    release(thread, object.raw());

    let woken = || thread.waker().signalled().is_some();
    thread.block_until(deadline, || woken() || thread.is_interrupted());
    let notified = woken()
        || monitors.with_queues(thread, object, |queues| {
            let position = queues.waiting.iter().position(|&waiter| waiter == address);
            position.and_then(|position| queues.waiting.remove(position)).is_none()
        });
    // A notification moves the thread to the queue of those that enter, where an unlock signals it.
    acquire_contended(thread, object, notified.then(|| wait_for_signal(thread)).flatten());
    thread.set_status(Status::Runnable);
    if notified { Ok(()) } else { thread.check_interrupt(None) }
}

/// `Object.notify` for a `count` of 1, and `Object.notifyAll` for `usize::MAX`.
pub fn notify(thread: &Thread, object: &Object, count: usize) -> Result<()> {
    if !holds(thread, object) {
        return Err(not_owner(thread));
    }
    wake_waiters(thread, object, count);
    Ok(())
}

pub(super) fn wake_waiters(thread: &Thread, object: &Object, count: usize) {
    // Waiting gives an object its hash.
    if !object.has_identity_hash() {
        return;
    }
    vm().monitors.with_queues(thread, object, |queues| {
        for waiter in core::iter::from_fn(|| take_first(&mut queues.waiting, object)).take(count) {
            thread.set_status_of(waiter.queued(), Status::Blocked);
            queues.entering.push_back(waiter);
            object.raw().mark_word().fetch_or(CONTENDED, Ordering::Relaxed);
        }
    });
}
