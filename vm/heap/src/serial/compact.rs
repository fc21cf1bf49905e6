//! The second half of a full collection: slides every marked object to the bottom of the old generation.

use ibrik_platform::Region;

use super::cards;
use super::spaces::{Name, Spaces};
use crate::cards::CLEAN;
use crate::forwarding::Forwarding;
use crate::iterate::{Plain, iterate};
use crate::moving::{move_words, prefetch};
use crate::object::{OBJECT_ALIGNMENT, ObjectRef};
use crate::roots::Roots;
use crate::slot::Slot;
use crate::tables::{BLOCK_SIZE, CARDS, MARKS, SCRATCH};

pub(super) fn compact<S: Slot>(spaces: &mut Spaces, roots: &mut impl Roots, pending: &mut Option<ObjectRef>) {
    let regions = spaces.objects();
    let old = regions[0];
    plan(regions, old.start);
    let forwarding = Forwarding { settled_end: MARKS.next_unmarked(old.start, old.end) };

    forwarding.update_roots(roots, pending);
    let top = regions.into_iter().fold(old.start, |top, region| slide::<S>(forwarding, region, top));

    for region in regions {
        MARKS.fill(region, 0);
        SCRATCH.fill(region, 0);
    }
    // No young object is left to point at.
    CARDS.fill(old, CLEAN);
    spaces[Name::Old].set_top(top);
    spaces[Name::Eden].clear();
    spaces[Name::From].clear();
}

/// Gives each block the new address of its first marked word, counted in words.
fn plan(regions: [Region; 3], bottom: usize) {
    let mut destination = (bottom / OBJECT_ALIGNMENT) as u32;
    for region in regions {
        for block in (region.start..region.end).step_by(BLOCK_SIZE) {
            SCRATCH.set(block, destination);
            destination += MARKS.get(block).count_ones();
        }
    }
}

/// Updates the live objects of `region` and moves them to `top`, a run of adjacent ones at a time. Gives the new top.
#[inline(never)]
fn slide<S: Slot>(mut forwarding: Forwarding, region: Region, mut top: usize) -> usize {
    /// A run is cut after this many bytes, so that it is moved while it is still in the cache.
    const BATCH: usize = 16 << 10;
    let mut start = MARKS.next_marked(region.start, region.end);
    while start < region.end {
        let end = MARKS.next_unmarked(start, region.end.min(start + BATCH));
        let mut address = start;
        while address < end {
            prefetch(address + 1024);
            // SAFETY: a run of marked words is a run of objects, and none of these has been overwritten yet.
            let object = unsafe { ObjectRef::from_address_unchecked(address) };
            let size = iterate::<S, _>(object, Plain, &mut forwarding);
            if top != start {
                cards::record_object(Region::new(top + (address - start), size));
            }
            address += size;
        }
        if top != start {
            // SAFETY: objects only move down, and the old generation has room for every young one.
            unsafe { move_words(start, top, address - start) };
        }
        top += address - start;
        start = MARKS.next_marked(address, region.end);
    }
    top
}
