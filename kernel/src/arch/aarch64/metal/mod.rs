//! What only a kernel that owns the CPU does. It runs at EL1.

mod exceptions;
mod interrupts;
pub mod paging;

use aarch64_cpu::asm::barrier;
use aarch64_cpu::registers::{CNTFRQ_EL0, CNTVCT_EL0, Readable};
pub use exceptions::init_exceptions;
pub use interrupts::{enable_device_interrupt, init_interrupts, set_timer, sleep_while_zero, unmask_interrupts};

use crate::machine::metal::Rate;

core::arch::global_asm!(include_str!("entry.s"));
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

/// Asks the hypervisor for PSCI's `SYSTEM_OFF`.
pub fn power_off() -> ! {
    // SAFETY: the call does not return; if it does, the CPU halts.
    unsafe {
        core::arch::asm!("msr daifset, #2", "hvc #0", "2: wfi", "b 2b", in("x0") 0x8400_0008_usize, options(noreturn))
    }
}
