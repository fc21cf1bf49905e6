//! What a CPU does without a thread: it looks for one on the other CPUs, and then sleeps.
//!
//! A thread that is woken queues on its waker's CPU. If the waker blocks at once, as in a hand-over, the thread runs
//! there for the price of a local switch. So a searching CPU takes an heir only once it has seen it wait, and while
//! heirs come and go it only naps between looks. Nobody wakes a CPU while one searches or naps; the last searcher to
//! find work wakes the next.

use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicU64, AtomicUsize};

use super::queues::NEVER;
use super::waiting::{self, SPIN_NANOSECONDS};
use super::{dispatcher, running, world};
use crate::cpu::{self, CriticalSection, MOST_CPUS, Padded};
use crate::machine;

/// The time between two looks, which an heir has to get its own CPU.
const GRACE_NANOSECONDS: u64 = 5_000;
const NAP_NANOSECONDS: u64 = 200_000;

/// Changes are `SeqCst`, so that a CPU which stops searching is among the sleepers by then.
struct Idlers {
    searching: AtomicUsize,
    /// A bit for each CPU. Whoever clears one counts that CPU as searching.
    sleeping: AtomicU64,
}

static IDLERS: Padded<Idlers> = Padded(Idlers { searching: AtomicUsize::new(0), sleeping: AtomicU64::new(0) });

/// Whether a waiting thread needs [`wake_one`]. The caller holds its dispatcher's lock, which the last searcher takes
/// before it sleeps: that orders these loads.
#[inline]
pub fn needs_waking() -> bool {
    IDLERS.0.sleeping.load(Relaxed) != 0 && IDLERS.0.searching.load(Relaxed) == 0
}

/// Has a sleeping CPU search, unless one does.
pub fn wake_one() {
    let Idlers { searching, sleeping } = &IDLERS.0;
    if searching.compare_exchange(0, 1, SeqCst, Relaxed).is_ok() {
        match sleeping.fetch_update(SeqCst, SeqCst, |cpus| Some(cpus & cpus.checked_sub(1)?)) {
            Ok(cpus) => cpu::wake(cpus.trailing_zeros() as usize),
            Err(_) => drop(searching.fetch_sub(1, SeqCst)),
        }
    }
}

/// The idle loop. Its stack is also the one that the CPU's parallel work runs on.
pub fn run() -> ! {
    loop {
        find_work();
        let section = world::start_running_threads();
        let mut dispatcher = dispatcher::local(&section);
        if let Some(next) = dispatcher.interrupted.take().or_else(|| dispatcher.take_next()) {
            running::switch_to(Some(next), dispatcher);
        } else {
            drop(dispatcher);
        }
        if let Some((thread, exited)) = running::local(&section).ended.take() {
            let dispatcher = dispatcher::local(&section);
            thread.retire();
            drop(dispatcher);
            exited();
        }
        world::stop_running_threads();
    }
}

fn has_work() -> bool {
    dispatcher::load(cpu::index()).waiting() > 0
}

fn is_wanted() -> bool {
    has_work() || world::has_job()
}

/// Whether a CPU has a thread that it is not about to run.
fn can_spare(cpu: usize) -> bool {
    dispatcher::load(cpu).waiting() > usize::from(!world::runs_threads(cpu))
}

/// Returns when this CPU probably has a thread to run.
fn find_work() {
    if has_work() || dispatcher::local(&CriticalSection::enter()).interrupted.is_some() {
        return;
    }
    if cpu::count() == 1 {
        waiting::sleep_until(NEVER, has_work);
        return;
    }
    IDLERS.0.searching.fetch_add(1, SeqCst);
    let mut search = Search::new();
    let mut patience = SPIN_NANOSECONDS;
    while !search.spin(patience) {
        if core::mem::take(&mut search.saw_hand_overs) && IDLERS.0.searching.load(Relaxed) == 1 {
            waiting::sleep_until(machine::uptime() + NAP_NANOSECONDS, is_wanted);
            patience = GRACE_NANOSECONDS;
        } else {
            sleep();
            (search, patience) = (Search::new(), SPIN_NANOSECONDS);
        }
    }
    // A thread that arrives unseen just now gets its call at its CPU's next tick.
    if IDLERS.0.searching.fetch_sub(1, SeqCst) == 1 && cpu::others().chain([cpu::index()]).any(can_spare) {
        wake_one();
    }
}

/// Takes a break from searching, until there is something to do or to look for.
fn sleep() {
    let (Idlers { searching, sleeping }, this) = (&IDLERS.0, 1 << cpu::index());
    sleeping.fetch_or(this, SeqCst);
    let is_last = searching.fetch_sub(1, SeqCst) == 1;
    let counted_on_this = |cpu| {
        let section = CriticalSection::enter();
        let _dispatcher = dispatcher::lock(cpu, &section);
        can_spare(cpu)
    };
    if !(is_last && cpu::others().any(counted_on_this)) {
        waiting::sleep_until(NEVER, || is_wanted() || sleeping.load(Relaxed) & this == 0);
    }
    if sleeping.fetch_and(!this, SeqCst) & this != 0 {
        searching.fetch_add(1, SeqCst);
    }
}

struct Search {
    /// Each CPU's count of heirs at the last look.
    heir_counts: [Option<u32>; MOST_CPUS],
    saw_hand_overs: bool,
}

impl Search {
    fn new() -> Self {
        Self { heir_counts: [None; MOST_CPUS], saw_hand_overs: false }
    }

    /// Looks again and again for a while, and tells whether this CPU has a thread to run.
    fn spin(&mut self, nanoseconds: u64) -> bool {
        let mut deadline = machine::uptime() + nanoseconds;
        loop {
            if world::do_job() {
                deadline = machine::uptime() + SPIN_NANOSECONDS;
            }
            if has_work() || cpu::others().any(|cpu| self.steal_from(cpu)) {
                return true;
            }
            // Only a running thread makes work for other CPUs.
            if machine::uptime() >= deadline || !cpu::others().any(world::runs_threads) {
                return false;
            }
            waiting::spin_for(GRACE_NANOSECONDS, is_wanted);
        }
    }

    fn steal_from(&mut self, victim: usize) -> bool {
        let load = dispatcher::load(victim);
        let is_same_heir = self.heir_counts[victim].replace(load.heir_count()).map(|seen| seen == load.heir_count());
        self.saw_hand_overs |= is_same_heir == Some(false);
        let count = load.queued().div_ceil(2).max(usize::from(load.has_heir() && is_same_heir == Some(true)));
        count > 0 && can_spare(victim) && dispatcher::migrate(victim, cpu::index(), count, &CriticalSection::enter())
    }
}
