//! Stopping the world, and working on every CPU meanwhile.
//!
//! The world stands still when no CPU but the stopper's runs threads. A CPU whose thread makes way goes to its idle loop,
//! and stays there until the pause ends. So an idle CPU needs no word of a pause, and parallel work has a roomy stack.
//!
//! A CPU sets its flag and then reads [`STOPPER`]; the stopper writes that and then reads the flags. All four accesses
//! are `SeqCst`, so at least one side sees the other. They also order a thread's memory accesses with the pause's.
//! The writes are exchanges, since QEMU lets aarch64's acquiring load overtake a releasing store.

use core::ptr::null_mut;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize, fence};

use super::running;
use super::waiting::{self, SPIN_NANOSECONDS};
use crate::cpu::{self, CriticalSection, Events, Padded, PerCpu, per_cpu};
use crate::{arch, machine};

/// A thread may restore its poll word without answering, so the request is repeated.
const REMINDER_NANOSECONDS: u64 = 1_000_000;

const NOBODY: usize = usize::MAX;

/// The CPU whose thread stops the world.
static STOPPER: Padded<AtomicUsize> = Padded(AtomicUsize::new(NOBODY));
static RUNS_THREADS: PerCpu<AtomicBool> = per_cpu!(AtomicBool::new(false));

/// A bit for each CPU that has a thread to run after the pause. The next pause lets them start first.
static HELD: AtomicU64 = AtomicU64::new(0);

/// Stoppers take turns in the order in which they come. Passing the turn releases the pause's work to the next.
#[unsafe(link_section = ".data.saved")]
static NEXT_TICKET: AtomicUsize = AtomicUsize::new(0);
#[unsafe(link_section = ".data.saved")]
static TURN: AtomicUsize = AtomicUsize::new(0);

type Work<'a> = &'a (dyn Fn(usize) + Sync);

static WORK: AtomicPtr<Work> = AtomicPtr::new(null_mut());
/// A bit for each CPU that has yet to finish [`WORK`]. Setting it releases the work, and clearing it the results.
static UNFINISHED: Padded<AtomicU64> = Padded(AtomicU64::new(0));

/// Whether a pause is on, or wanted. A thread that misses the news here gets an interrupt, which orders it.
#[inline]
pub fn is_stopping() -> bool {
    STOPPER.0.load(Relaxed) != NOBODY
}

pub fn runs_threads(cpu: usize) -> bool {
    RUNS_THREADS[cpu].load(SeqCst)
}

/// Waits out any pause. The section lasts until a thread runs, so that it is the thread that hears of the next one.
pub fn start_running_threads() -> CriticalSection {
    let this = 1 << cpu::index();
    loop {
        let section = CriticalSection::enter();
        RUNS_THREADS.local().swap(true, SeqCst);
        if STOPPER.0.load(SeqCst) == NOBODY {
            if HELD.load(Relaxed) & this != 0 {
                HELD.fetch_and(!this, Relaxed);
            }
            return section;
        }
        // `SeqCst`, like the stopper's last store and load: this CPU sees the end, or the stopper sees this CPU.
        HELD.fetch_or(this, SeqCst);
        stop_running_threads();
        drop(section);
        loop {
            waiting::wait(|| has_job() || STOPPER.0.load(SeqCst) == NOBODY);
            if !do_job() {
                break;
            }
        }
    }
}

pub fn stop_running_threads() {
    RUNS_THREADS.local().swap(false, SeqCst);
    wake_stopper();
}

fn wake_stopper() {
    match STOPPER.0.load(SeqCst) {
        NOBODY => {}
        stopper => cpu::wake(stopper),
    }
}

pub fn stop_the_world(pause: &mut dyn FnMut()) {
    let section = CriticalSection::enter();
    if running::local(&section).stops_the_world.get() {
        drop(section);
        return pause();
    }
    let ticket = NEXT_TICKET.fetch_add(1, Relaxed);
    while TURN.load(Acquire) != ticket || HELD.load(Relaxed) != 0 {
        if is_stopping() { running::step_aside(&section) } else { cpu::relax() }
    }
    running::local(&section).stops_the_world.set(true);
    STOPPER.0.swap(cpu::index(), SeqCst);
    drop(section);

    let is_still = || !cpu::others().any(runs_threads);
    loop {
        cpu::others().filter(|&cpu| runs_threads(cpu)).for_each(|cpu| cpu::send(cpu, Events::ATTENTION));
        if waiting::spin_for(SPIN_NANOSECONDS, is_still)
            || waiting::sleep_until(machine::uptime() + REMINDER_NANOSECONDS, is_still)
        {
            break;
        }
    }
    // This CPU's share of the barrier that every CPU passes.
    fence(SeqCst);
    pause();

    let section = CriticalSection::enter();
    STOPPER.0.swap(NOBODY, SeqCst);
    let held = HELD.load(SeqCst);
    TURN.store(ticket.wrapping_add(1), Release);
    cpu::others().filter(|cpu| held >> cpu & 1 != 0).for_each(cpu::wake);
    let running = running::local(&section);
    running.stops_the_world.set(false);
    if running.is_preemptible.get() { running::answer(&section) } else { running.raise_poll_word_if_asked() }
}

pub fn in_parallel(mut work: Work) {
    /// # Safety
    /// `caller` is where the switch that comes here saves its stack pointer.
    unsafe extern "C" fn do_own_share(caller: usize) -> ! {
        do_job();
        // SAFETY: the caller's promise.
        unsafe { arch::switch(&mut 0, *(caller as *const usize)) };
        unreachable!("nothing switches back")
    }

    let idle_stack_pointer = {
        let section = CriticalSection::enter();
        let running = running::local(&section);
        assert!(running.stops_the_world.get(), "parallel work outside a pause");
        running.idle_stack_pointer.get()
    };
    assert!(UNFINISHED.0.load(Relaxed) == 0, "parallel work within parallel work");
    hand_out(&raw mut work, 0);
    let mut caller = 0;
    let caller = &raw mut caller;
    // SAFETY: the idle loop is switched out for the whole pause, and uses nothing below its stack pointer.
    unsafe { arch::switch(caller, arch::prepare_stack(idle_stack_pointer & !15, do_own_share, caller as usize)) };
    waiting::wait(|| UNFINISHED.0.load(Acquire) == 0);
}

/// Gives `work` to every CPU but those in a mask.
fn hand_out(work: *mut Work, spared: u64) {
    WORK.store(work.cast(), Relaxed);
    UNFINISHED.0.store(u64::MAX >> (64 - cpu::count()) & !spared, Release);
    cpu::others().for_each(cpu::wake);
}

/// Within a pause, stops the other CPUs for good: they no longer even serve their timers.
#[cfg(target_os = "none")]
pub fn freeze_others() {
    /// Each CPU releases what it has done.
    static FROZEN: AtomicUsize = AtomicUsize::new(0);
    static FREEZE: Work = &|_| {
        let _section = CriticalSection::enter();
        FROZEN.fetch_add(1, Release);
        loop {
            cpu::relax();
        }
    };
    hand_out((&raw const FREEZE).cast_mut(), 1 << cpu::index());
    while FROZEN.load(Acquire) + 1 < cpu::count() {
        cpu::relax();
    }
}

/// Takes up the pause in which a snapshot was made. No other thread is queued yet.
#[cfg(target_os = "none")]
pub fn resume_pause(section: &CriticalSection) {
    running::local(section).stops_the_world.set(true);
    STOPPER.0.swap(cpu::index(), SeqCst);
}

pub fn has_job() -> bool {
    UNFINISHED.0.load(Acquire) >> cpu::index() & 1 != 0
}

/// Does this CPU's share of parallel work, and tells whether there was any.
pub fn do_job() -> bool {
    if !has_job() {
        return false;
    }
    // SAFETY: `in_parallel` keeps the work alive until this CPU's bit is clear.
    unsafe { (*WORK.load(Relaxed))(cpu::index()) };
    let this = 1 << cpu::index();
    if UNFINISHED.0.fetch_and(!this, AcqRel) == this {
        wake_stopper();
    }
    true
}
