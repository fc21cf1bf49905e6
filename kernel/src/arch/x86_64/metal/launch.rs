//! The entry code, and sending the other CPUs into it.

use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::SeqCst;

use ibrik_platform::{PAGE_SIZE, Region};

use super::interrupts;
use crate::machine::metal::{IMAGE_OFFSET, other_cpu_main, physical_to_virtual, virtual_to_physical};
use crate::memory::layout::{CPU_STACK_SLOT, CPU_STACKS};

/// A page below 1 MiB, where real mode reaches and the pool does not. Loaders keep nothing there.
pub const TRAMPOLINE: Region = Region::new(8 * PAGE_SIZE, PAGE_SIZE);

static ROOT_TABLE: AtomicUsize = AtomicUsize::new(0);

core::arch::global_asm!(
    include_str!("entry.s"),
    image_offset = sym IMAGE_OFFSET,
    root_table = sym ROOT_TABLE,
    stack_slot = const CPU_STACK_SLOT,
    first_stack_top = const CPU_STACKS.start + CPU_STACK_SLOT,
    other_cpu_main = sym other_cpu_main,
    options(att_syntax),
);

unsafe extern "C" {
    static trampoline: u8;
    static trampoline_end: u8;
    static boot_root: u8;
}

/// Starts the CPUs with these local APIC ids. They number themselves from one.
///
/// # Safety
/// They have not run yet, and `root_table` is the kernel's, with a stack for each.
pub unsafe fn launch_cpus(ids: impl Iterator<Item = u64>, root_table: usize) {
    let (code, page) = (&raw const trampoline, physical_to_virtual(TRAMPOLINE.start) as *mut u8);
    let size = &raw const trampoline_end as usize - code as usize;
    // SAFETY: the two symbols enclose the code, and the page is unused.
    unsafe {
        code.copy_to_nonoverlapping(page, size);
        page.add(size).cast::<u32>().write_unaligned(virtual_to_physical(&raw const boot_root as usize) as u32);
    }
    // `SeqCst` puts it, and the copy, in memory before an interrupt is sent.
    ROOT_TABLE.store(root_table, SeqCst);
    // SAFETY: the caller's promise.
    ids.for_each(|id| unsafe { interrupts::start_cpu(id as u32, (TRAMPOLINE.start / PAGE_SIZE) as u8) });
}
