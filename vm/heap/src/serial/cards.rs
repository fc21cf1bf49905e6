//! Runs of dirty cards in the old generation, and the objects on them.

use ibrik_platform::Region;

use crate::cards::{CLEAN, next_dirty};
use crate::object::{COMPRESSION_SHIFT, ObjectRef};
use crate::tables::{BLOCK_SIZE, CARDS, STARTS};

/// Dirty cards are handed out a few at a time, so that what they point at fits in the cache.
const LONGEST_RUN: usize = 2 * BLOCK_SIZE;

/// Notes where an object of the old generation lies. Every one is recorded before its cards can be scanned.
#[inline(always)]
pub(super) fn record_object(object: Region) {
    let covers_block_start = (object.start - 1) ^ (object.end - 1) >= BLOCK_SIZE;
    if covers_block_start {
        record_starts(object);
    }
}

#[inline(never)]
fn record_starts(object: Region) {
    STARTS.fill(object, (object.start >> COMPRESSION_SHIFT) as u32);
}

/// The object that covers the first byte of the block at `address`, in the allocated part of the old generation.
pub(super) fn first_object(address: usize) -> ObjectRef {
    // SAFETY: every object there has been recorded.
    unsafe { ObjectRef::from_address_unchecked((STARTS.get(address) as usize) << COMPRESSION_SHIFT) }
}

/// Cleans the first run of dirty cards in `range`, which starts on a card, and gives the part of `range` that it covers.
#[inline]
pub(super) fn take_dirty_run(range: Region) -> Option<Region> {
    let start = next_dirty(range)?;
    let mut end = start;
    while end < range.end.min(start + LONGEST_RUN) && CARDS.get(end) != CLEAN {
        CARDS.set(end, CLEAN);
        end += BLOCK_SIZE;
    }
    Some(Region { start, end: end.min(range.end) })
}
