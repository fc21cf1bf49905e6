//! What only a kernel that owns the CPU does.

mod exceptions;
mod interrupts;
mod launch;
pub mod paging;

pub use exceptions::init_exceptions;
pub use interrupts::{
    enable_device_interrupt, hardware_id, init_interrupts, init_local_interrupts, interrupt_cpu, set_timer, sleep_if,
    timer_remaining,
};
pub use launch::launch_cpus;
pub use x86_64::instructions::interrupts::{are_enabled as are_interrupts_unmasked, enable as unmask_interrupts};
use x86_64::instructions::port::Port;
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

/// Ends QEMU through its `isa-debug-exit` device; any other machine halts.
pub fn power_off() -> ! {
    x86_64::instructions::interrupts::disable();
    // SAFETY: the port is that device's or nobody's.
    unsafe { Port::new(0xf4).write(0_u32) };
    loop {
        x86_64::instructions::hlt();
    }
}
