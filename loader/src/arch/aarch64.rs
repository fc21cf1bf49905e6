use core::arch::asm;

use crate::{Failure, Result};

/// The entry code's one table of physical memory covers this much.
pub const KERNEL_LIMIT: usize = 512 << 30;

/// The kernel would refuse too, but this message also reaches a screen.
pub fn check() -> Result<()> {
    let features: usize;
    // SAFETY: it only reads a register.
    unsafe { asm!("mrs {}, id_aa64pfr0_el1", out(reg) features, options(nomem, nostack)) };
    match features >> 24 & 15 {
        0 => Err(Failure::Machine("the machine has no GICv3 interrupt controller; give QEMU -M virt,gic-version=3")),
        _ => Ok(()),
    }
}

/// The entry code turns the caches off for a while, so all that it reads or writes must be in memory and not in them.
///
/// # Safety
/// `kernel` has its entry at this offset, and the firmware is done.
pub unsafe fn enter(kernel: &[u8], entry_offset: usize, handover: usize) -> ! {
    let cache_type: usize;
    // SAFETY: cleaning a cache changes no memory's contents; the rest is the caller's promise.
    unsafe {
        asm!("msr daifset, #15", "mrs {}, ctr_el0", out(reg) cache_type, options(nostack));
        for line in kernel.chunks(4 << (cache_type >> 16 & 15)) {
            asm!("dc civac, {}", in(reg) line.as_ptr(), options(nostack));
        }
        asm!(
            "dsb sy", "ic iallu", "dsb sy", "isb", "br {}",
            in(reg) &kernel[entry_offset], in("x0") handover, options(noreturn),
        )
    }
}
