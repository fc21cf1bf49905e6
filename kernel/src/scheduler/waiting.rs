//! How a CPU waits for another, outside every critical section and with no thread to switch to.
//!
//! Whoever makes a condition true calls [`cpu::wake`].

use super::dispatcher;
use super::queues::{Instant, NEVER};
use crate::cpu::{self, CriticalSection};
use crate::machine;

/// About what it costs to sleep and be woken.
pub const SPIN_NANOSECONDS: u64 = 50_000;

/// Tells whether the condition holds.
pub fn spin_for(nanoseconds: u64, is_ready: impl Fn() -> bool) -> bool {
    let mut deadline = None;
    while !is_ready() {
        let now = machine::uptime();
        if now >= *deadline.get_or_insert(now + nanoseconds) {
            return false;
        }
        cpu::relax();
    }
    true
}

/// Tells whether the condition holds.
pub fn sleep_until(deadline: Instant, is_ready: impl Fn() -> bool) -> bool {
    while !is_ready() {
        let section = CriticalSection::enter();
        if deadline != NEVER {
            if machine::uptime() >= deadline {
                return false;
            }
            dispatcher::local(&section).interrupt_by(deadline);
        }
        section.sleep_unless(&is_ready);
    }
    true
}

/// Spins briefly, and then sleeps.
pub fn wait(is_ready: impl Fn() -> bool) {
    if !spin_for(SPIN_NANOSECONDS, &is_ready) {
        sleep_until(NEVER, is_ready);
    }
}
