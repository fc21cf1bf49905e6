//! One CPU's queues and timer under their lock, and the moves of threads between CPUs.
//!
//! The timer is one-shot. It is set for the nearest deadline and, only while a thread waits for the CPU, for a tick.
//! It is never set later than it already is, because a needless interrupt costs less than reprogramming at every
//! switch.
//!
//! Nobody holds two dispatchers' locks. A thread that moves is in no queue for a moment, and is runnable meanwhile, so
//! nobody else will queue it.

use core::ops::{Deref, DerefMut};
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use spin::mutex::{SpinMutex, SpinMutexGuard};

use super::queues::{Instant, Load, NEVER, Queues};
use super::records::{State, Thread};
use super::{idle, running, world};
use crate::cpu::{self, CriticalSection, Events, PerCpu, per_cpu};
use crate::diagnosis::sampling;
use crate::lock::Relax;
use crate::machine;

/// A thread that runs from one tick to the next is asked to yield, so a slice is one to two ticks.
const TICK_NANOSECONDS: u64 = 3_000_000;

const MOST_MOVED: usize = 16;

pub struct Dispatcher {
    pub queues: Queues<Thread>,
    /// The thread that has made way for a pause. It stays on this CPU, and goes on with its slice afterwards.
    pub interrupted: Option<Thread>,
    timer: Instant,
    next_tick: Instant,
    switched_since_tick: bool,
}

static DISPATCHERS: PerCpu<SpinMutex<Dispatcher, Relax>> = per_cpu!(SpinMutex::new(Dispatcher {
    queues: Queues::new(),
    interrupted: None,
    timer: NEVER,
    next_tick: NEVER,
    switched_since_tick: false,
}));

/// Each CPU's [`Load`], where others watch it without disturbing the lock. It is only a hint, so it is `Relaxed`.
static LOADS: PerCpu<AtomicU64> = per_cpu!(AtomicU64::new(0));

pub fn load(cpu: usize) -> Load {
    Load(LOADS[cpu].load(Relaxed))
}

pub struct Locked<'a> {
    dispatcher: SpinMutexGuard<'static, Dispatcher, Relax>,
    cpu: usize,
    pub section: &'a CriticalSection,
}

#[inline]
pub fn lock(cpu: usize, section: &CriticalSection) -> Locked<'_> {
    Locked { dispatcher: DISPATCHERS[cpu].lock(), cpu, section }
}

#[inline]
pub fn local(section: &CriticalSection) -> Locked<'_> {
    lock(cpu::index(), section)
}

pub fn is_locked_here() -> bool {
    DISPATCHERS.local().is_locked()
}

/// Takes the lock that guards a thread's record.
#[inline]
pub fn home_of(thread: Thread, section: &CriticalSection) -> Locked<'_> {
    loop {
        let home = lock(thread.home(), section);
        if home.cpu == thread.home() {
            return home;
        }
    }
}

/// # Safety
/// The thread that this CPU ran before has left the lock held.
pub unsafe fn unlock_after_switch() {
    // SAFETY: the caller's promise.
    unsafe { DISPATCHERS.local().force_unlock() };
}

impl Deref for Locked<'_> {
    type Target = Dispatcher;

    fn deref(&self) -> &Dispatcher {
        &self.dispatcher
    }
}

impl DerefMut for Locked<'_> {
    fn deref_mut(&mut self) -> &mut Dispatcher {
        &mut self.dispatcher
    }
}

/// What the timer has found.
#[derive(Default)]
pub struct Expiry {
    /// The running thread should make way.
    pub make_way: bool,
    pub is_tick: bool,
}

impl Locked<'_> {
    /// Makes a blocked thread of this CPU runnable on the running CPU, whose lock it gives. The caller queues it there.
    #[inline]
    pub fn bring_here(self, thread: Thread) -> Self {
        thread.state.set(State::Runnable);
        if self.cpu == cpu::index() {
            return self;
        }
        thread.move_to(cpu::index());
        let section = self.section;
        drop(self);
        local(section)
    }

    #[inline]
    fn publish(&self) -> Load {
        let load = self.queues.load();
        LOADS[self.cpu].store(load.0, Relaxed);
        load
    }

    /// Follows every change of the running CPU's own queues. If a thread must wait, the timer ticks and another CPU
    /// comes to look.
    #[inline]
    pub fn announce(&mut self) {
        if self.publish().waiting() <= usize::from(running::thread(self.section).is_none()) {
            return;
        }
        if self.next_tick == NEVER {
            self.next_tick = machine::uptime() + TICK_NANOSECONDS;
            self.interrupt_by(self.next_tick);
        }
        if idle::needs_waking() {
            // Waking is slow, so it waits until the lock is free.
            cpu::interrupt(Events::SPARE_WORK);
        }
    }

    /// For the running CPU only.
    pub fn interrupt_by(&mut self, deadline: Instant) {
        if deadline < self.timer {
            self.timer = deadline;
            machine::set_timer(deadline);
        }
    }

    /// Takes the thread whose slice begins now.
    #[inline]
    pub fn take_next(&mut self) -> Option<Thread> {
        self.queues.take_next().inspect(|_| self.switched_since_tick = true)
    }

    pub fn timer_fired(&mut self) -> Expiry {
        let now = machine::uptime();
        let mut make_way = self.queues.wake_sleepers(now, |thread| thread.state.set(State::Runnable));
        let is_tick = self.next_tick <= now;
        if is_tick {
            let waiting = self.queues.load().waiting() > 0;
            make_way |= !core::mem::take(&mut self.switched_since_tick) && waiting;
            self.next_tick = if waiting { now + TICK_NANOSECONDS } else { NEVER };
            self.queues.prevent_starvation();
        }
        self.timer = NEVER;
        let next_sample = sampling::next_deadline(now).unwrap_or(NEVER);
        self.interrupt_by(self.queues.next_deadline().min(self.next_tick).min(next_sample));
        Expiry { make_way, is_tick }
    }
}

/// Moves up to `count` waiting threads from one CPU to another, and tells whether there were any.
pub fn migrate(from: usize, to: usize, count: usize, section: &CriticalSection) -> bool {
    let mut moved = [None; MOST_MOVED];
    let mut source = lock(from, section);
    for slot in moved.iter_mut().take(count) {
        *slot = source.queues.give_away().inspect(|thread| thread.move_to(to));
    }
    source.publish();
    drop(source);
    let mut target = lock(to, section);
    moved.iter().flatten().for_each(|thread| target.queues.enqueue(thread));
    target.publish();
    moved[0].is_some()
}

/// Evens out this CPU's queue with the shortest one. An idle CPU needs no such help, since it steals.
pub fn balance(section: &CriticalSection) {
    let queued = load(cpu::index()).queued();
    let busy = cpu::others().filter(|&cpu| world::runs_threads(cpu));
    if queued >= 2
        && let Some((least, cpu)) = busy.map(|cpu| (load(cpu).waiting(), cpu)).min_by_key(|&(waiting, _)| waiting)
        && least + 2 <= queued
        && migrate(cpu::index(), cpu, (queued - least) / 2, section)
    {
        cpu::send(cpu, Events::ATTENTION);
    }
}
