//! What only a kernel that owns the CPU does. It runs at EL1.

mod exceptions;
mod interrupts;
mod launch;
pub mod paging;

use aarch64_cpu::asm::barrier;
use aarch64_cpu::registers::{CNTFRQ_EL0, CNTVCT_EL0, Readable};
pub use exceptions::init_exceptions;
pub use interrupts::{
    are_interrupts_unmasked, enable_device_interrupt, enable_every_device_interrupt, enable_signal_interrupt,
    init_interrupts, init_local_interrupts, interrupt_cpu, set_timer, sleep_if, unmask_interrupts,
};
pub use launch::{Conduit, hardware_id, has_conduit, launch_cpus, power_off, reset, set_conduit};

use crate::machine::metal::Rate;

core::arch::global_asm!(include_str!("bytes.s"));

/// The virtual counter.
#[inline]
pub fn counter() -> u64 {
    // Without the barrier the CPU may read the counter early, and time could seem to go backwards.
    barrier::isb(barrier::SY);
    CNTVCT_EL0.get()
}

/// The rate of both the counter and the timer.
pub fn counter_rate() -> Rate {
    Rate::new(CNTFRQ_EL0.get(), 1_000_000_000)
}

/// From the CPU's generator, unless it has none or that is not ready.
pub fn random_word() -> Option<u64> {
    aarch64_cpu::asm::random::ArmRng::new()?.rndr()
}

/// Drops the instructions that this CPU has fetched. Translations need nothing, as `tlbi` reaches every CPU.
pub fn resynchronize() {
    barrier::isb(barrier::SY);
}
