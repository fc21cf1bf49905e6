//! What only a kernel that owns the CPU does.

mod exceptions;
mod interrupts;
mod launch;
pub mod paging;

pub use exceptions::init_exceptions;
pub use interrupts::{
    enable_device_interrupt, enable_signal_interrupt, hardware_id, init_interrupts, init_local_interrupts,
    interrupt_cpu, set_timer, sleep_if, timer_remaining,
};
pub use launch::{TRAMPOLINE, launch_cpus};
pub use x86_64::instructions::interrupts::{are_enabled as are_interrupts_unmasked, enable as unmask_interrupts};
use x86_64::instructions::random::RdRand;
/// Drops this CPU's translations. That is a serialising instruction, so it drops fetched instructions too.
pub use x86_64::instructions::tlb::flush_all as resynchronize;

core::arch::global_asm!(include_str!("bytes.s"));

/// The time-stamp counter.
#[inline]
pub fn counter() -> u64 {
    // SAFETY: every x86_64 CPU has the instructions. Without the fence it may read the counter before a time that
    // another CPU has stored, and time would seem to go backwards.
    unsafe {
        core::arch::x86_64::_mm_lfence();
        core::arch::x86_64::_rdtsc()
    }
}

/// From the CPU's generator, unless it has none or that is not ready.
pub fn random_word() -> Option<u64> {
    RdRand::new()?.get_u64()
}

/// Resets the machine, by an exception that finds no handler.
pub fn reset() -> ! {
    // SAFETY: nothing runs afterwards.
    unsafe { core::arch::asm!("lidt [{}]", "ud2", in(reg) &[0_u8; 10], options(noreturn)) }
}
