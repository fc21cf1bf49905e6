//! What copying an object takes: its header as one word, moving a few words, and fetching ahead.

use crate::object::{MARK_OFFSET, mark};

pub(crate) const CACHE_LINE: usize = 64;
/// Set in a header that has been replaced with the address of the copy. No shape's address has this bit.
pub(crate) const FORWARDED: u64 = 1;
pub(crate) const HEADER_AGE_SHIFT: u32 = MARK_OFFSET as u32 * 8 + mark::AGE_SHIFT;
pub(crate) const HEADER_AGE_MASK: u64 = (mark::AGE_MASK as u64) << (MARK_OFFSET * 8);

/// Copies `size` bytes, a non-zero multiple of 8. Most objects are too small to repay a call.
///
/// # Safety
/// Both ranges are valid and 8-aligned. If they overlap, `to` is the lower.
#[inline(always)]
pub(crate) unsafe fn move_words(from: usize, to: usize, size: usize) {
    type Pair = [u64; 2];
    const PAIR: usize = size_of::<Pair>();
    // SAFETY: every access lies within the ranges, and nothing is read after it has been overwritten.
    unsafe {
        let (from, to) = (from as *const u8, to as *mut u8);
        if size.wrapping_sub(PAIR) <= PAIR {
            let (head, tail) = (from.cast::<Pair>().read(), from.add(size - PAIR).cast::<Pair>().read());
            to.cast::<Pair>().write(head);
            to.add(size - PAIR).cast::<Pair>().write(tail);
        } else if size < PAIR {
            to.cast::<u64>().write(from.cast::<u64>().read());
        } else if size <= 16 * PAIR {
            let tail = from.add(size - PAIR).cast::<Pair>().read();
            let mut offset = 0;
            while offset + PAIR < size {
                // Being volatile keeps the loop from turning back into a call.
                to.add(offset).cast::<Pair>().write(from.add(offset).cast::<Pair>().read_volatile());
                offset += PAIR;
            }
            to.add(size - PAIR).cast::<Pair>().write(tail);
        } else {
            core::ptr::copy(from, to, size);
        }
    }
}

/// Starts loading a cache line. Any address will do.
#[inline(always)]
pub(crate) fn prefetch(address: usize) {
    // SAFETY: a prefetch has no effect that a program can see, and never faults.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        core::arch::x86_64::_mm_prefetch::<{ core::arch::x86_64::_MM_HINT_T0 }>(address as *const i8);
        #[cfg(target_arch = "aarch64")]
        core::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, preserves_flags, readonly));
    }
}

/// Starts loading a young object and what it points at, which was mostly allocated just before it or just after.
#[inline(always)]
pub(crate) fn prefetch_around(address: usize) {
    for line in [address, address - CACHE_LINE, address + CACHE_LINE] {
        prefetch(line);
    }
}
