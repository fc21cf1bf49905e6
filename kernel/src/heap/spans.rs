//! Runs of pages straight from the pool: large blocks, and the memory of slabs and arenas.
//!
//! A span is the committed front of a slot of address space, which is aligned to its own size. Slots come in a few
//! sizes far apart, so a growing block rarely moves. A few freed spans stay committed, to spare the cost of mapping
//! and zeroing; they count as available, and go when the pool needs them. No lock is held while pages are committed.

use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use ibrik_platform::{OutOfMemory, PAGE_SIZE, Region};

use super::list::{List, Node};
use crate::lock::Lock;
use crate::memory::layout::KERNEL_HEAP;
use crate::memory::{self, Claimant, pool};

pub const SLOT_SIZES: [usize; 6] = [32 << 10, 256 << 10, 4 << 20, 64 << 20, 1 << 30, 64 << 30];
const ZONE_SIZE: usize = KERNEL_HEAP.size() / SLOT_SIZES.len();
const MOST_RETAINED: usize = 8 << 20;

/// The slots of one size. The zone begins with a bitmap of those in use, committed as far as it is needed.
struct Zone {
    bitmap_words: usize,
    /// No word before this one has a clear bit.
    search_from: usize,
    /// Freed spans that are still committed, each with its size.
    retained: List<usize>,
}

#[unsafe(link_section = ".data.saved")]
static ZONES: [Lock<Zone>; SLOT_SIZES.len()] =
    [const { Lock::new(Zone { bitmap_words: 0, search_from: 0, retained: List::new() }) }; SLOT_SIZES.len()];

/// A statistic, which guards no data.
#[unsafe(link_section = ".data.saved")]
static RETAINED_SIZE: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy, PartialEq, Eq)]
struct ZoneId(usize);

impl ZoneId {
    fn for_size(size: usize) -> Option<Self> {
        SLOT_SIZES.iter().position(|&slot_size| size <= slot_size).map(Self)
    }

    fn containing(address: usize) -> Self {
        Self((address - KERNEL_HEAP.start) / ZONE_SIZE)
    }

    fn bitmap(self) -> *mut u64 {
        (KERNEL_HEAP.start + self.0 * ZONE_SIZE) as *mut u64
    }

    fn slots(self) -> Region {
        let start = self.bitmap() as usize;
        Region { start: start + SLOT_SIZES[self.0].max(1 << 30), end: start + ZONE_SIZE }
    }

    fn take_slot(self, claimant: Claimant) -> Result<usize, OutOfMemory> {
        loop {
            let mut zone = ZONES[self.0].lock();
            let words = zone.bitmap_words;
            // SAFETY: this much of the bitmap is committed, and the zone's lock guards it.
            let bitmap = unsafe { core::slice::from_raw_parts_mut(self.bitmap(), words) };
            if let Some(word) = (zone.search_from..words).find(|&word| bitmap[word] != u64::MAX) {
                let bit = bitmap[word].trailing_ones() as usize;
                let address = self.slots().start + (word * 64 + bit) * SLOT_SIZES[self.0];
                if !self.slots().contains(address) {
                    return Err(OutOfMemory);
                }
                bitmap[word] |= 1 << bit;
                zone.search_from = word;
                return Ok(address);
            }
            drop(zone);
            // Two threads may both commit this page; the second leaves it as it is.
            memory::commit(Region::new(self.bitmap() as usize + words * 8, PAGE_SIZE), claimant)?;
            let mut zone = ZONES[self.0].lock();
            zone.bitmap_words = zone.bitmap_words.max(words + PAGE_SIZE / 8);
        }
    }

    /// # Safety
    /// Nothing uses the span, which is in this zone.
    unsafe fn free_slot(self, span: Region) {
        // SAFETY: the caller's promise.
        unsafe { memory::uncommit(span) };
        let slot = (span.start - self.slots().start) / SLOT_SIZES[self.0];
        let mut zone = ZONES[self.0].lock();
        // SAFETY: the slot was taken, so its word is committed; the zone's lock guards it.
        unsafe { *self.bitmap().add(slot / 64) &= !(1 << (slot % 64)) };
        zone.search_from = zone.search_from.min(slot / 64);
    }

    /// Takes the retained span that is nearest to `size`, among the latest few.
    fn take_retained(self, size: usize) -> Option<Region> {
        let mut zone = ZONES[self.0].lock();
        let node = zone.retained.iter().take(8).min_by_key(|node| node.value.abs_diff(size))?;
        let span = Region::new(core::ptr::from_ref(node) as usize, node.value);
        // SAFETY: the node comes from this list.
        unsafe { zone.retained.remove(Node::at(span.start)) };
        RETAINED_SIZE.fetch_sub(span.size(), Relaxed);
        Some(span)
    }
}

/// Gives the address of `size` bytes, aligned to at least `size` rounded up to a power of two.
pub fn allocate(size: usize, claimant: Claimant) -> Result<usize, OutOfMemory> {
    let zone = ZoneId::for_size(size).ok_or(OutOfMemory)?;
    let span = match zone.take_retained(size) {
        Some(span) => span,
        None => Region::new(zone.take_slot(claimant)?, 0),
    };
    // SAFETY: the span is ours alone.
    unsafe { resize(span.start, span.size(), size, claimant).inspect_err(|_| zone.free_slot(span))? };
    Ok(span.start)
}

/// Whether the span at `address` can take this size without moving.
pub fn can_hold(address: usize, size: usize) -> bool {
    size <= SLOT_SIZES[ZoneId::containing(address).0]
}

/// # Safety
/// The span at `address` is the caller's, has `old_size`, and [`can_hold`] `new_size`.
pub unsafe fn resize(address: usize, old_size: usize, new_size: usize, claimant: Claimant) -> Result<(), OutOfMemory> {
    let [old_end, new_end] = [old_size, new_size].map(|size| address + size.next_multiple_of(PAGE_SIZE));
    if new_end > old_end {
        return memory::commit(Region { start: old_end, end: new_end }, claimant);
    }
    // SAFETY: the caller gives up what lies past the new size.
    unsafe { memory::uncommit(Region { start: new_end, end: old_end }) };
    Ok(())
}

/// # Safety
/// The span at `address` has `size`, and nothing uses it afterwards.
pub unsafe fn free(address: usize, size: usize) {
    let (zone, size) = (ZoneId::containing(address), size.next_multiple_of(PAGE_SIZE));
    let limit = MOST_RETAINED.min(pool::total() / 32);
    let retain = |retained: usize| Some(retained + size).filter(|&retained| retained <= limit);
    // SAFETY: the span is unused from here on, and stays committed while it is in the list.
    unsafe {
        match RETAINED_SIZE.fetch_update(Relaxed, Relaxed, retain) {
            Ok(_) => ZONES[zone.0].lock().retained.push(Node::place(address, size)),
            Err(_) => zone.free_slot(Region::new(address, size)),
        }
    }
}

/// The size of the freed spans that are still committed.
pub fn retained_size() -> usize {
    RETAINED_SIZE.load(Relaxed)
}

/// Returns every retained span to the pool.
pub fn trim() {
    for zone in (0..SLOT_SIZES.len()).map(ZoneId) {
        while let Some(span) = zone.take_retained(0) {
            // SAFETY: a retained span is unused.
            unsafe { zone.free_slot(span) };
        }
    }
}
