//! Samples for a profile, which the timer's interrupt takes at any instruction. Until one starts, a handler only tests a word.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU64};

use ibrik_platform::diagnosis::{Sampler, Trace};
use spin::Once;

use super::Position;
use crate::cpu::{self, CriticalSection, Events, PerCpu, per_cpu};
use crate::{machine, scheduler};

/// It is prime, so that samples keep step with no program's timers.
const PERIOD_NANOSECONDS: u64 = 1_999_993;

static SAMPLER: Once<Sampler> = Once::new();
/// The number of the period that each CPU has last sampled, and whether it is at it. Only its own handlers use them.
static STATES: PerCpu<(AtomicU64, AtomicBool)> = per_cpu!((AtomicU64::new(0), AtomicBool::new(false)));

pub fn start(sampler: Sampler) {
    SAMPLER.call_once(|| sampler);
    // Each CPU then sets its timer anew.
    let _section = CriticalSection::enter();
    cpu::others().for_each(|other| cpu::send(other, Events::TIMER));
    cpu::interrupt(Events::TIMER);
}

/// When the timer must next interrupt for a sample.
#[inline]
pub fn next_deadline(now: u64) -> Option<u64> {
    SAMPLER.is_completed().then(|| (now + 1).next_multiple_of(PERIOD_NANOSECONDS))
}

/// Every interrupt's handler calls it, before it can lose its CPU.
#[inline(always)]
pub fn interrupted(program_counter: usize, frame_pointer: usize) {
    if let Some(&sampler) = SAMPLER.get() {
        sample(sampler, Position { program_counter: Some(program_counter), frame_pointer });
    }
}

#[cold]
fn sample(sampler: Sampler, position: Position) {
    let (latest, is_sampling) = STATES.local();
    if is_sampling.swap(true, Acquire) {
        return;
    }
    let period = machine::uptime() / PERIOD_NANOSECONDS;
    if latest.swap(period, Relaxed) != period && scheduler::has_work() {
        // SAFETY: the thread goes on only after this handler.
        let (poll_word, calls) = (unsafe { scheduler::interrupted_poll_word() }, &mut position.calls());
        sampler(cpu::index(), Trace { poll_word, calls, is_readable: machine::is_mapped });
    }
    is_sampling.store(false, Release);
}
