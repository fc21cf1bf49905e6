//! Cache maintenance for new code.

use core::arch::asm;

use ibrik_platform::Region;

/// Makes new code visible to instruction fetch. Data caches behave as if physically indexed, so the address at which
/// the code runs also reaches what was written through its alias.
pub fn synchronize_code(code: Region) {
    let cache_type: usize;
    // SAFETY: it only reads a register.
    unsafe { asm!("mrs {}, ctr_el0", out(reg) cache_type, options(nomem, nostack)) };
    let lines = |log2_words: usize| {
        let size = 4 << (log2_words & 15);
        (code.start - code.start % size..code.end).step_by(size)
    };
    // SAFETY: cleaning data and invalidating instructions changes no memory's contents.
    unsafe {
        lines(cache_type >> 16).for_each(|line| asm!("dc cvau, {}", in(reg) line, options(nostack)));
        asm!("dsb ish", options(nostack));
        lines(cache_type).for_each(|line| asm!("ic ivau, {}", in(reg) line, options(nostack)));
        asm!("dsb ish", "isb", options(nostack));
    }
}
