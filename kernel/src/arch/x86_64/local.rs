//! Per-CPU data. The base of `gs` is the distance from the first CPU's [`Local`] to this CPU's, so one instruction
//! reaches a field wherever the thread happens to run, and the first CPU needs no set-up.

use core::arch::asm;
use core::mem::offset_of;
use core::sync::atomic::Ordering::Relaxed;

use crate::cpu::{LOCALS, Local, Padded};

/// # Safety
/// A CPU calls it before anything else, with an index below the count that no other CPU has.
pub unsafe fn set_cpu_index(index: usize) {
    // Only this CPU reads it.
    LOCALS[index].index.store(index as u32, Relaxed);
    let base = index * size_of::<Padded<Local>>();
    cfg_select! {
        target_os = "none" => x86_64::registers::model_specific::GsBase::write(x86_64::VirtAddr::new(base as u64)),
        _ => {
            const ARCH_SET_GS: usize = 0x1001;
            // SAFETY: nothing else in a Linux process uses `gs`.
            assert_eq!(unsafe { libc::syscall(libc::SYS_arch_prctl, ARCH_SET_GS, base) }, 0);
        }
    }
}

#[inline(always)]
pub fn cpu_index() -> usize {
    let index;
    // SAFETY: it reads this CPU's field, which never changes.
    unsafe {
        asm!(
            "mov {:e}, dword ptr gs:[rip + {} + {}]",
            out(reg) index, sym LOCALS, const offset_of!(Local, index),
            options(nomem, nostack, preserves_flags),
        );
    }
    index
}

/// Adds one to the first field of this CPU's [`Local`], with no moment at which the thread could move. It is a compiler
/// barrier.
#[inline(always)]
pub fn increment_depth() {
    // SAFETY: only this CPU uses the field.
    unsafe { asm!("inc dword ptr gs:[rip + {}]", sym LOCALS, options(nostack)) };
}
