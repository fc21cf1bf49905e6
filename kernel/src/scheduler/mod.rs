//! Threads: starting, blocking, switching and pre-empting them.
//!
//! The timer is one-shot. It is set for the nearest deadline and, only while a thread waits for the CPU, for a tick.
//! It is never set later than it already is, because a needless interrupt costs less than reprogramming at every
//! switch. Each CPU has an idle thread, which sleeps when nothing can run and cleans up after threads that end.
//!
//! A switch happens in a critical section, after the lock is released. That suffices while threads stay on their CPU,
//! for no other can resume a thread whose registers are still being saved.

mod queues;

use alloc::boxed::Box;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
use core::time::Duration;

use ibrik_platform::ThreadId;
use queues::{Instant, NEVER, Queues};
use spin::mutex::{SpinMutex, SpinMutexGuard};

use crate::cpu::{self, CriticalSection, Events, PerCpu};
use crate::{arch, machine};

/// A thread that runs from one tick to the next is asked to yield, so a slice is one to two ticks.
const TICK_NANOSECONDS: u64 = 3_000_000;

pub type Task = Box<dyn FnOnce() + Send>;

/// What a CPU knows of the thread that it runs. Only that CPU touches it, so `Relaxed` is enough.
struct Running {
    thread: AtomicU64,
    poll_word: AtomicPtr<AtomicUsize>,
    preemptible: AtomicBool,
    asked_to_yield: AtomicBool,
    world_stopped: AtomicBool,
}

static RUNNING: PerCpu<Running> = PerCpu(
    [const {
        Running {
            thread: AtomicU64::new(0),
            poll_word: AtomicPtr::new(core::ptr::null_mut()),
            preemptible: AtomicBool::new(false),
            asked_to_yield: AtomicBool::new(false),
            world_stopped: AtomicBool::new(false),
        }
    }; cpu::COUNT],
);

/// One CPU's threads and timer.
struct Dispatcher {
    queues: Queues,
    idle: ThreadId,
    /// A thread whose body has returned, for the idle thread to clean up after.
    ended: Option<(ThreadId, Task)>,
    timer: Instant,
    next_tick: Instant,
    switched_since_tick: bool,
}

static DISPATCHERS: PerCpu<SpinMutex<Dispatcher>> = PerCpu(
    [const {
        SpinMutex::new(Dispatcher {
            queues: Queues::new(),
            idle: ThreadId(0),
            ended: None,
            timer: NEVER,
            next_tick: NEVER,
            switched_since_tick: false,
        })
    }; cpu::COUNT],
);

type Locked<'a> = SpinMutexGuard<'a, Dispatcher>;

fn dispatcher(_section: &CriticalSection) -> Locked<'_> {
    DISPATCHERS.local().lock()
}

impl Dispatcher {
    fn interrupt_by(&mut self, deadline: Instant) {
        if deadline < self.timer {
            self.timer = deadline;
            machine::set_timer(deadline);
        }
    }

    fn keep_ticking(&mut self) {
        if self.next_tick == NEVER && self.queues.has_runnable() {
            self.next_tick = machine::uptime() + TICK_NANOSECONDS;
            self.interrupt_by(self.next_tick);
        }
    }

    /// Tells whether the running thread should make way.
    fn timer_fired(&mut self) -> bool {
        let now = machine::uptime();
        let mut make_way = self.queues.wake_sleepers(now);
        if self.next_tick <= now {
            let waiting = self.queues.has_runnable();
            make_way |= !core::mem::take(&mut self.switched_since_tick) && waiting;
            self.next_tick = if waiting { now + TICK_NANOSECONDS } else { NEVER };
            self.queues.prevent_starvation();
        }
        self.timer = NEVER;
        self.interrupt_by(self.queues.next_deadline().min(self.next_tick));
        make_way
    }
}

/// Runs `next`, and returns when this thread runs again.
#[inline]
fn switch_to(next: ThreadId, mut dispatcher: Locked, section: &CriticalSection) {
    let running = RUNNING.local();
    assert!(section.is_outermost(), "a thread blocks while it holds a kernel lock");
    assert!(!running.world_stopped.load(Relaxed), "a thread blocks while it stops the world");
    dispatcher.switched_since_tick = true;
    dispatcher.keep_ticking();
    let target = *dispatcher.queues.stack_pointer(next);
    let saved: *mut usize = dispatcher.queues.stack_pointer(current());
    drop(dispatcher);

    let (poll_word, preemptible) = (running.poll_word.load(Relaxed), running.preemptible.load(Relaxed));
    running.thread.store(next.0, Relaxed);
    running.asked_to_yield.store(false, Relaxed);
    // SAFETY: `target` is where `next` was saved or prepared, and nothing moves the records during the section.
    unsafe { arch::switch(saved, target) };
    let running = RUNNING.local();
    running.poll_word.store(poll_word, Relaxed);
    running.preemptible.store(preemptible, Relaxed);
}

/// Leaves the CPU to the next thread, or to the idle one. The caller has arranged to be woken.
fn block(mut dispatcher: Locked, section: &CriticalSection) {
    let next = dispatcher.queues.take_next().unwrap_or(dispatcher.idle);
    switch_to(next, dispatcher, section);
}

fn give_way(mut dispatcher: Locked, section: &CriticalSection) {
    if RUNNING.local().world_stopped.load(Relaxed) {
        return;
    }
    match dispatcher.queues.take_next() {
        Some(next) => {
            dispatcher.queues.enqueue(current());
            switch_to(next, dispatcher, section);
        }
        None => RUNNING.local().asked_to_yield.store(false, Relaxed),
    }
}

fn raise_poll_word() {
    // SAFETY: whoever named the word keeps it valid until it is replaced or the thread ends.
    if let Some(word) = unsafe { RUNNING.local().poll_word.load(Relaxed).as_ref() } {
        word.store(usize::MAX, Relaxed);
    }
}

/// Acts on interrupts. The CPU holds no lock.
pub fn serve(events: Events, section: &CriticalSection) {
    let mut dispatcher = dispatcher(section);
    let mut make_way = events.contains(Events::TIMER) && dispatcher.timer_fired();
    make_way |= events.contains(Events::DEVICE) && dispatcher.queues.wake_device_waiters();
    if !make_way || current() == dispatcher.idle {
        return;
    }
    let running = RUNNING.local();
    running.asked_to_yield.store(true, Relaxed);
    if running.preemptible.load(Relaxed) && !running.world_stopped.load(Relaxed) {
        give_way(dispatcher, section);
    } else {
        dispatcher.keep_ticking();
        raise_poll_word();
    }
}

/// Makes the caller this CPU's idle thread, and starts the first thread on the stack below `stack_top`.
///
/// # Safety
/// As for [`spawn`].
pub unsafe fn run(stack_top: usize, first: Task) -> ! {
    {
        let section = CriticalSection::enter();
        let mut dispatcher = dispatcher(&section);
        dispatcher.idle = dispatcher.queues.add(0);
        RUNNING.local().thread.store(dispatcher.idle.0, Relaxed);
    }
    // SAFETY: the caller's promise.
    unsafe { spawn(stack_top, first, Box::new(|| ())) };
    loop {
        let section = CriticalSection::enter();
        let mut dispatcher = dispatcher(&section);
        if let Some((thread, exited)) = dispatcher.ended.take() {
            dispatcher.queues.remove(thread);
            drop(dispatcher);
            exited();
        } else if let Some(next) = dispatcher.queues.take_next() {
            switch_to(next, dispatcher, &section);
        } else {
            drop(dispatcher);
            section.wait_for_event();
        }
    }
}

/// # Safety
/// `stack_top` is 16-byte aligned, with enough memory committed below it until `exited` runs.
pub unsafe fn spawn(stack_top: usize, body: Task, exited: Task) -> ThreadId {
    let tasks = Box::into_raw(Box::new([body, exited]));
    // SAFETY: the caller's promise.
    let stack_pointer = unsafe { arch::prepare_stack(stack_top, thread_main, tasks as usize) };
    let section = CriticalSection::enter();
    let mut dispatcher = dispatcher(&section);
    let thread = dispatcher.queues.add(stack_pointer);
    dispatcher.queues.wake(thread);
    dispatcher.keep_ticking();
    thread
}

extern "C" fn thread_main(tasks: usize) -> ! {
    RUNNING.local().poll_word.store(core::ptr::null_mut(), Relaxed);
    RUNNING.local().preemptible.store(false, Relaxed);
    // SAFETY: every switch happens in exactly one section, which the thread that gets the CPU ends.
    drop(unsafe { CriticalSection::inherit() });
    // SAFETY: `spawn` made the box for this thread alone.
    let [body, exited] = *unsafe { Box::from_raw(tasks as *mut [Task; 2]) };
    body();

    let section = CriticalSection::enter();
    let mut dispatcher = dispatcher(&section);
    dispatcher.ended = Some((current(), exited));
    switch_to(dispatcher.idle, dispatcher, &section);
    unreachable!("a thread runs after its end");
}

pub fn current() -> ThreadId {
    ThreadId(RUNNING.local().thread.load(Relaxed))
}

pub fn park(deadline: Option<Duration>) {
    let until = deadline.and_then(|deadline| deadline.as_nanos().try_into().ok()).unwrap_or(NEVER);
    let section = CriticalSection::enter();
    let mut dispatcher = dispatcher(&section);
    if dispatcher.queues.take_permit(current()) || (until != NEVER && until <= machine::uptime()) {
        return;
    }
    dispatcher.queues.park(current(), until);
    dispatcher.interrupt_by(until);
    block(dispatcher, &section);
}

pub fn unpark(thread: ThreadId) {
    let section = CriticalSection::enter();
    let mut dispatcher = dispatcher(&section);
    dispatcher.queues.unpark(thread);
    dispatcher.keep_ticking();
}

/// Calls `poll` until it gives a value, blocking until a device interrupts after each time that it does not.
pub fn wait_for_device<T>(mut poll: impl FnMut() -> Option<T>) -> T {
    loop {
        // An interrupt that follows the poll stays pending until this thread is among the waiters.
        let section = CriticalSection::enter();
        if let Some(value) = poll() {
            return value;
        }
        let mut dispatcher = dispatcher(&section);
        dispatcher.queues.await_device(current());
        block(dispatcher, &section);
    }
}

pub fn yield_now() {
    let section = CriticalSection::enter();
    give_way(dispatcher(&section), &section);
}

pub fn yield_if_asked() {
    if RUNNING.local().asked_to_yield.load(Relaxed) {
        yield_now();
    }
}

/// # Safety
/// `word` is null or stays valid until it is replaced or the thread ends.
pub unsafe fn set_poll_word(word: *const AtomicUsize) {
    let _section = CriticalSection::enter();
    RUNNING.local().poll_word.store(word.cast_mut(), Relaxed);
    if RUNNING.local().asked_to_yield.load(Relaxed) {
        raise_poll_word();
    }
}

pub fn set_preemptible(preemptible: bool) {
    // The section keeps the compiler from moving the caller's memory accesses across the change.
    let section = CriticalSection::enter();
    let running = RUNNING.local();
    running.preemptible.store(preemptible, Relaxed);
    if preemptible && running.asked_to_yield.load(Relaxed) && section.is_outermost() {
        give_way(dispatcher(&section), &section);
    }
}

/// With one CPU, the world stands still for as long as this thread keeps it.
pub fn stop_the_world(pause: &mut dyn FnMut()) {
    const { assert!(cpu::COUNT == 1) };
    let set_stopped = |stopped| {
        let _section = CriticalSection::enter();
        RUNNING.local().world_stopped.swap(stopped, Relaxed)
    };
    let was_stopped = set_stopped(true);
    pause();
    set_stopped(was_stopped);
    set_preemptible(RUNNING.local().preemptible.load(Relaxed));
}

pub fn in_parallel(work: &(dyn Fn(usize) + Sync)) {
    assert!(RUNNING.local().world_stopped.load(Relaxed), "parallel work outside a pause");
    work(cpu::index());
}
