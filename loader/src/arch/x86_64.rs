use core::arch::asm;

use crate::{Failure, Result};

/// The entry code maps this much, and the other CPUs reach no more when they start.
pub const KERNEL_LIMIT: usize = 4 << 30;

pub fn check() -> Result<()> {
    const FIVE_LEVELS: usize = 1 << 12;
    let control: usize;
    // SAFETY: it only reads a register.
    unsafe { asm!("mov {}, cr4", out(reg) control, options(nomem, nostack)) };
    match control & FIVE_LEVELS {
        0 => Ok(()),
        _ => Err(Failure::Machine("the firmware uses five levels of page tables; turn that off in its settings")),
    }
}

/// # Safety
/// `kernel` has its entry at this offset, and the firmware is done.
pub unsafe fn enter(kernel: &[u8], entry_offset: usize, handover: usize) -> ! {
    // SAFETY: the caller's promise.
    unsafe { asm!("cli", "jmp {}", in(reg) &kernel[entry_offset], in("rdi") handover, options(noreturn)) }
}
