//! The accounts of the one frame pool.
//!
//! Whoever needs frames first claims their size here. A claim is one atomic step, so a long commit needs no lock
//! while it zeroes and maps, and cannot fail half-way. The counters guard no data, since the frames themselves are
//! handed out under a lock: `Relaxed` is enough.

use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use ibrik_platform::{MemoryUse, OutOfMemory, PAGE_SIZE};

use crate::lock::Lock;
use crate::{heap, machine};

const MIB: usize = 1 << 20;

/// What even Rust's allocator leaves, so that an instruction can always have its file pages.
const FILE_FAULT_RESERVE: usize = 512 * 1024;

static TOTAL: AtomicUsize = AtomicUsize::new(0);
static FREE: AtomicUsize = AtomicUsize::new(0);
/// What the program must leave besides the reserve.
static WITHHELD: AtomicUsize = AtomicUsize::new(0);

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

pub fn withhold(size: usize) {
    WITHHELD.store(size.next_multiple_of(PAGE_SIZE), Relaxed);
}

fn reserve() -> usize {
    (total() / 16).clamp(3 * MIB, 32 * MIB).next_multiple_of(PAGE_SIZE)
}

fn denied_to(claimant: Claimant) -> usize {
    match claimant {
        Claimant::Program => reserve() + WITHHELD.load(Relaxed),
        Claimant::Kernel => FILE_FAULT_RESERVE,
    }
}

pub fn usage() -> MemoryUse {
    let obtainable = FREE.load(Relaxed) + machine::file_cache_size() + heap::retained_size();
    MemoryUse { total: total(), available: obtainable.saturating_sub(denied_to(Claimant::Program)), reserve: reserve() }
}

/// Sets `size` bytes aside, emptying caches if it must. The caller holds none of the allocator's locks.
pub fn claim(size: usize, claimant: Claimant) -> Result<(), OutOfMemory> {
    claim_leaving(size, denied_to(claimant)).or_else(|OutOfMemory| {
        heap::trim();
        claim_leaving(size, denied_to(claimant))
    })
}

/// Sets `size` bytes aside if `reserve` more are free or evictable, evicting file pages if it must. It stays clear of
/// the allocator, so a file fault may call it.
pub fn claim_leaving(size: usize, reserve: usize) -> Result<(), OutOfMemory> {
    /// Evicted pages are in neither account for a moment, so only this lock's holder may refuse a claim.
    static EVICTION: Lock<()> = Lock::new(());
    let fits = |free: usize| free + machine::file_cache_size() >= size.saturating_add(reserve);
    let take = || FREE.fetch_update(Relaxed, Relaxed, |free| free.checked_sub(size).filter(|_| fits(free))).map(drop);
    if take().is_ok() {
        return Ok(());
    }
    let _eviction = EVICTION.lock();
    while let Err(free) = take() {
        match if fits(free) { machine::evict_file_pages() } else { 0 } {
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
