//! The thread that a CPU runs: switching it out, and asking it to make way.
//!
//! A switch happens in exactly one critical section and under the CPU's dispatcher's lock. The thread that gets the CPU
//! ends both, so no other CPU can take a thread whose registers are still being saved.

use core::cell::Cell;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use super::dispatcher::{self, Expiry, Locked};
use super::records::Thread;
use super::{Task, devices, idle, world};
use crate::arch;
use crate::cpu::{CriticalSection, Events, PerCpu, per_cpu};

pub struct Running {
    /// `None` while the CPU's idle loop runs.
    thread: Cell<Option<Thread>>,
    pub poll_word: Cell<*const AtomicUsize>,
    pub cpu_word: Cell<*const AtomicUsize>,
    pub is_preemptible: Cell<bool>,
    /// The thread should make way, for a pause or for another thread.
    is_asked: Cell<bool>,
    /// It is for another thread.
    is_slice_over: Cell<bool>,
    pub stops_the_world: Cell<bool>,
    /// Where the idle loop's registers are, while a thread runs.
    pub idle_stack_pointer: Cell<usize>,
    /// A thread whose body has returned, for the idle loop to clean up after.
    pub ended: Cell<Option<(Thread, Task)>>,
}

// SAFETY: only its own CPU touches one, inside a critical section.
unsafe impl Sync for Running {}

static RUNNING: PerCpu<Running> = per_cpu!(Running {
    thread: Cell::new(None),
    poll_word: Cell::new(core::ptr::null()),
    cpu_word: Cell::new(core::ptr::null()),
    is_preemptible: Cell::new(false),
    is_asked: Cell::new(false),
    is_slice_over: Cell::new(false),
    stops_the_world: Cell::new(false),
    idle_stack_pointer: Cell::new(0),
    ended: Cell::new(None),
});

/// The answer is stale after a switch.
#[inline(always)]
pub fn local(_section: &CriticalSection) -> &Running {
    RUNNING.local()
}

#[inline(always)]
pub fn thread(section: &CriticalSection) -> Option<Thread> {
    local(section).thread.get()
}

/// The poll word of this CPU's thread, if it has one, for a caller that keeps the CPU by other means than a section.
pub fn interrupted() -> Option<*const AtomicUsize> {
    let running = RUNNING.local();
    running.thread.get().map(|_| running.poll_word.get())
}

/// The thread that calls.
#[inline(always)]
pub fn caller(section: &CriticalSection) -> Thread {
    thread(section).expect("the idle loop never blocks")
}

impl Running {
    fn clear_requests(&self) {
        self.is_asked.set(false);
        self.is_slice_over.set(false);
    }

    /// # Safety
    /// `word` is null or stays valid until it is replaced or the thread ends.
    #[inline(always)]
    pub unsafe fn set_cpu_word(&self, word: *const AtomicUsize) {
        self.cpu_word.set(word);
        // SAFETY: the caller's promise.
        if let Some(word) = unsafe { word.as_ref() } {
            // Only the thread itself reads it.
            word.store(crate::cpu::index(), Relaxed);
        }
    }

    pub fn raise_poll_word_if_asked(&self) {
        // SAFETY: whoever named the word keeps it valid until it is replaced or the thread ends.
        if let Some(word) = unsafe { self.poll_word.get().as_ref() }.filter(|_| self.is_asked.get()) {
            // Only the thread itself reads it, on this CPU.
            word.store(usize::MAX, Relaxed);
        }
    }
}

/// Runs `next` or else the idle loop, and returns when the caller runs again, perhaps on another CPU.
#[inline]
pub fn switch_to(next: Option<Thread>, mut dispatcher: Locked) {
    let section = dispatcher.section;
    let running = local(section);
    assert!(section.is_outermost(), "a thread blocks while it holds a kernel lock");
    assert!(!running.stops_the_world.get(), "a thread blocks while it stops the world");
    let slot = |thread: Option<Thread>| thread.map_or(&running.idle_stack_pointer, |thread| &thread.stack_pointer);
    let (saved, target) = (slot(running.thread.replace(next)), slot(next).get());
    running.clear_requests();
    dispatcher.announce();
    core::mem::forget(dispatcher);

    let (poll_word, cpu_word, is_preemptible) =
        (running.poll_word.get(), running.cpu_word.get(), running.is_preemptible.get());
    // SAFETY: `target` is where `next` was saved or prepared, and whoever switches back leaves the lock held.
    unsafe {
        // A stack that is still in a snapshot must be read before an interrupt can use it.
        (target as *const u8).read_volatile();
        arch::switch(saved.as_ptr(), target);
        finish_switch(poll_word, cpu_word, is_preemptible, section);
    }
}

/// # Safety
/// It is the first thing that a thread does with the CPU, and the words are those that it has named.
#[inline(always)]
pub unsafe fn finish_switch(
    poll_word: *const AtomicUsize,
    cpu_word: *const AtomicUsize,
    is_preemptible: bool,
    section: &CriticalSection,
) {
    // SAFETY: the caller's promise.
    unsafe { dispatcher::unlock_after_switch() };
    let running = local(section);
    running.poll_word.set(poll_word);
    // SAFETY: the caller's promise.
    unsafe { running.set_cpu_word(cpu_word) };
    running.is_preemptible.set(is_preemptible);
}

/// Leaves the CPU to the next thread, or to the idle loop. The caller has arranged to be woken.
#[inline]
pub fn block(mut dispatcher: Locked) {
    let next = if world::is_stopping() { None } else { dispatcher.take_next() };
    switch_to(next, dispatcher);
}

/// Lends the CPU to a pause, and returns on the same CPU when that is over.
pub fn step_aside(section: &CriticalSection) {
    let mut dispatcher = dispatcher::local(section);
    dispatcher.interrupted = Some(caller(section));
    switch_to(None, dispatcher);
}

/// Lets a pause and this CPU's other threads go first, and tells whether there were any.
pub fn give_way(section: &CriticalSection) -> bool {
    let running = local(section);
    if running.stops_the_world.get() {
        return false;
    }
    let mut dispatcher = dispatcher::local(section);
    let is_stopping = world::is_stopping();
    let next = if is_stopping { None } else { dispatcher.take_next() };
    if next.is_none() && !is_stopping {
        running.clear_requests();
        return false;
    }
    dispatcher.queues.enqueue(caller(section));
    switch_to(next, dispatcher);
    true
}

/// Does what the thread has been asked to, if anything.
#[inline]
pub fn answer(section: &CriticalSection) {
    let running = local(section);
    if !running.is_asked.get() || running.stops_the_world.get() || !section.is_outermost() {
        return;
    }
    if running.is_slice_over.get() {
        give_way(section);
    } else if world::is_stopping() {
        step_aside(section);
    } else {
        running.clear_requests();
    }
}

/// Wakes the threads that `events` concern, and has the running one make way if it should. The CPU holds no lock.
pub fn serve(events: Events, section: &CriticalSection) {
    if events.contains(Events::SPARE_WORK) {
        idle::wake_one();
    }
    let has_woken = events.contains(Events::DEVICE) && devices::wake_waiters(section);
    let mut dispatcher = dispatcher::local(section);
    let expiry = if events.contains(Events::TIMER) { dispatcher.timer_fired() } else { Expiry::default() };
    dispatcher.announce();
    drop(dispatcher);
    if expiry.is_tick {
        dispatcher::balance(section);
    }

    let running = local(section);
    let make_way = has_woken || expiry.make_way;
    if running.thread.get().is_none() || !(make_way || world::is_stopping() && !running.stops_the_world.get()) {
        return;
    }
    running.is_asked.set(true);
    running.is_slice_over.update(|is_over| is_over || make_way);
    if running.is_preemptible.get() { answer(section) } else { running.raise_poll_word_if_asked() }
}
