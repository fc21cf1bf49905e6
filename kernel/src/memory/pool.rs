//! The accounts of the one frame pool.
//!
//! Whoever needs frames first claims their size here. A claim is one atomic step, so a long commit needs no lock
//! while it zeroes and maps, and cannot fail half-way. The counters guard no data, since the frames themselves are
//! handed out under a lock: `Relaxed` is enough.

use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use ibrik_platform::{MemoryUse, OutOfMemory, PAGE_SIZE};

use crate::cpu::CriticalSection;
use crate::{heap, machine};

const MIB: usize = 1 << 20;

/// What even Rust's allocator leaves, so that an instruction can always have its file pages.
const FILE_FAULT_RESERVE: usize = 512 * 1024;

static TOTAL: AtomicUsize = AtomicUsize::new(0);
static FREE: AtomicUsize = AtomicUsize::new(0);

/// Who asks for memory, which decides how much must be left afterwards.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Claimant {
    /// The Java program, for which running out is an `OutOfMemoryError`.
    Program,
    /// Rust's allocator, for which it is fatal.
    Kernel,
}

/// Opens the accounts, with `size` bytes of frames.
pub fn init(size: usize) {
    let size = size - size % PAGE_SIZE;
    TOTAL.store(size, Relaxed);
    FREE.store(size, Relaxed);
}

pub fn total() -> usize {
    TOTAL.load(Relaxed)
}

fn reserve(claimant: Claimant) -> usize {
    match claimant {
        Claimant::Program => (total() / 16).clamp(3 * MIB, 32 * MIB).next_multiple_of(PAGE_SIZE),
        Claimant::Kernel => FILE_FAULT_RESERVE,
    }
}

pub fn usage() -> MemoryUse {
    let obtainable = FREE.load(Relaxed) + machine::file_cache_size() + heap::retained_size();
    MemoryUse { total: total(), available: obtainable.saturating_sub(reserve(Claimant::Program)) }
}

/// Sets `size` bytes aside, emptying caches if it must. The caller holds none of the allocator's locks.
pub fn claim(size: usize, claimant: Claimant) -> Result<(), OutOfMemory> {
    let needed = size.saturating_add(reserve(claimant));
    let fits = || FREE.load(Relaxed) + machine::file_cache_size() >= needed;
    if !fits() {
        heap::trim();
    }
    if fits() { claim_without_reserve(size) } else { Err(OutOfMemory) }
}

/// Sets `size` bytes aside, evicting file pages if it must. It stays clear of the allocator, so a file fault may call it.
pub fn claim_without_reserve(size: usize) -> Result<(), OutOfMemory> {
    while FREE.fetch_update(Relaxed, Relaxed, |free| free.checked_sub(size)).is_err() {
        // No other thread sees the moment at which evicted pages are in neither account.
        let _section = CriticalSection::enter();
        match machine::evict_file_pages() {
            0 => return Err(OutOfMemory),
            evicted => release(evicted),
        }
    }
    Ok(())
}

/// Takes back frames, or the unused part of a claim.
pub fn release(size: usize) {
    FREE.fetch_add(size, Relaxed);
}
