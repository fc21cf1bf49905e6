//! The bits of a page-table entry, and the TLB.

use ibrik_platform::{PAGE_SIZE, Region};
use x86_64::instructions::tlb;
use x86_64::registers::control::{Cr3, Cr3Flags};
use x86_64::structures::paging::{PageTableFlags as Flags, PhysFrame};
use x86_64::{PhysAddr, VirtAddr};

use crate::machine::metal::{Access, synchronize_others};

/// Set from the start, which spares the CPU from writing them.
const USED: Flags = Flags::PRESENT.union(Flags::ACCESSED);

pub fn table(physical: usize) -> u64 {
    physical as u64 | (USED | Flags::WRITABLE).bits()
}

pub fn page(physical: usize, access: Access, large: bool) -> u64 {
    let data = Flags::WRITABLE | Flags::DIRTY | Flags::NO_EXECUTE;
    let flags = match access {
        Access::ReadOnly => Flags::NO_EXECUTE,
        Access::ReadWrite => data,
        Access::Execute => Flags::empty(),
        Access::Device => data | Flags::NO_CACHE | Flags::WRITE_THROUGH,
    };
    physical as u64 | (USED | flags | if large { Flags::HUGE_PAGE } else { Flags::empty() }).bits()
}

pub fn address(entry: u64) -> usize {
    entry as usize & 0x000f_ffff_ffff_f000
}

/// For a present entry above the last level.
pub fn is_large_page(entry: u64) -> bool {
    entry & Flags::HUGE_PAGE.bits() != 0
}

pub fn first_small_page(large: u64) -> u64 {
    large & !Flags::HUGE_PAGE.bits()
}

/// Makes new entries take effect before the next access. The CPU caches no absent entry.
pub fn publish() {
    core::sync::atomic::compiler_fence(core::sync::atomic::Ordering::SeqCst);
}

/// Makes every CPU forget what it knows of a range, tables included.
pub fn invalidate(region: Region) {
    if region.size() > 16 * PAGE_SIZE {
        tlb::flush_all();
    } else {
        (region.start..region.end).step_by(PAGE_SIZE).for_each(|page| tlb::flush(VirtAddr::new(page as u64)));
    }
    synchronize_others();
}

/// # Safety
/// The tables map all that the CPU is using, at the same addresses as before.
pub unsafe fn activate(root: usize) {
    // SAFETY: the caller's promise.
    unsafe { Cr3::write(PhysFrame::containing_address(PhysAddr::new(root as u64)), Cr3Flags::empty()) };
}
