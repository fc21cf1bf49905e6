//! The bits of a page-table entry, and the TLB.

use core::arch::asm;

use ibrik_platform::{PAGE_SIZE, Region};

use crate::machine::metal::Access;

bitflags::bitflags! {
    #[derive(Clone, Copy)]
    struct Flags: u64 {
        const VALID = 1;
        /// A table, or at the last level a page.
        const NOT_BLOCK = 1 << 1;
        /// The second set of memory attributes, as the entry code defines them.
        const DEVICE = 1 << 2;
        const READ_ONLY = 1 << 7;
        const INNER_SHAREABLE = 3 << 8;
        const ACCESSED = 1 << 10;
        const NEVER_EXECUTE = 3 << 53;
    }
}

pub fn table(physical: usize) -> u64 {
    physical as u64 | (Flags::VALID | Flags::NOT_BLOCK).bits()
}

pub fn page(physical: usize, access: Access, large: bool) -> u64 {
    let flags = match access {
        Access::ReadOnly => Flags::READ_ONLY | Flags::NEVER_EXECUTE,
        Access::ReadWrite => Flags::NEVER_EXECUTE,
        Access::Execute => Flags::READ_ONLY,
        Access::Device => Flags::DEVICE | Flags::NEVER_EXECUTE,
    };
    let size = if large { Flags::empty() } else { Flags::NOT_BLOCK };
    physical as u64 | (Flags::VALID | Flags::INNER_SHAREABLE | Flags::ACCESSED | size | flags).bits()
}

pub fn address(entry: u64) -> usize {
    entry as usize & 0x0000_ffff_ffff_f000
}

/// For a present entry above the last level.
pub fn is_large_page(entry: u64) -> bool {
    entry & Flags::NOT_BLOCK.bits() == 0
}

pub fn first_small_page(large: u64) -> u64 {
    large | Flags::NOT_BLOCK.bits()
}

/// Makes new entries take effect before the next access. The CPU caches no absent entry.
pub fn publish() {
    // SAFETY: barriers change no state.
    unsafe { asm!("dsb ishst", "isb", options(nostack, preserves_flags)) };
}

/// Makes every CPU forget what it knows of a range, tables included.
pub fn invalidate(region: Region) {
    publish();
    // SAFETY: forgetting translations is always allowed.
    unsafe {
        if region.size() > 16 * PAGE_SIZE {
            asm!("tlbi vmalle1is", options(nostack, preserves_flags));
        } else {
            for page in region.start / PAGE_SIZE..region.end / PAGE_SIZE {
                asm!("tlbi vaae1is, {}", in(reg) page, options(nostack, preserves_flags));
            }
        }
        asm!("dsb ish", "isb", options(nostack, preserves_flags));
    }
}

/// # Safety
/// The tables map all that the CPU is using, at the same addresses as before.
pub unsafe fn activate(root: usize) {
    unsafe extern "C" {
        fn switch_tables(root: usize);
    }
    publish();
    // SAFETY: the caller's promise.
    unsafe { switch_tables(root) };
}
