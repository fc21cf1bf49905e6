//! The second half of a full collection: slides every marked object to the bottom of the old generation.
//!
//! An object's new address is its block's destination plus the marked words before it in the block. That needs no
//! header, so one pass both updates references and moves objects.

use ibrik_platform::Region;

use super::bitmap;
use super::cards::{self, CLEAN};
use super::spaces::{Name, Spaces};
use super::tables::{BLOCK_SIZE, CARDS, MARKS, SCRATCH};
use crate::heap::Roots;
use crate::iterate::{Plain, Visitor, iterate};
use crate::moving::{move_words, prefetch};
use crate::object::{OBJECT_ALIGNMENT, ObjectRef};
use crate::slot::Slot;

pub(super) fn compact<S: Slot>(spaces: &mut Spaces, roots: &mut impl Roots, pending: &mut Option<ObjectRef>) {
    let regions = spaces.objects();
    let old = regions[0];
    plan(regions, old.start);
    let forwarding = Forwarding { settled_end: bitmap::next_unmarked(old.start, old.end) };

    let mut update = |root: &mut Option<ObjectRef>| *root = forwarding.moved(*root).or(*root);
    roots.visit_strong(&mut update);
    roots.sweep_weak(&mut update);
    update(pending);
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
    let mut start = bitmap::next_marked(region.start, region.end);
    while start < region.end {
        let end = bitmap::next_unmarked(start, region.end.min(start + BATCH));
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
        start = bitmap::next_marked(address, region.end);
    }
    top
}

#[derive(Clone, Copy)]
struct Forwarding {
    /// Nothing below this address is dead, so nothing there moves.
    settled_end: usize,
}

impl Forwarding {
    /// The new address of a live object that moves.
    #[inline(always)]
    fn moved(self, reference: Option<ObjectRef>) -> Option<ObjectRef> {
        let address = ObjectRef::address_or_null(reference);
        (address >= self.settled_end).then(|| {
            let word = SCRATCH.get(address) + bitmap::marked_before(address);
            // SAFETY: the object is there once the collection ends.
            unsafe { ObjectRef::from_address_unchecked(word as usize * OBJECT_ALIGNMENT) }
        })
    }
}

impl<S: Slot> Visitor<S> for Forwarding {
    #[inline(always)]
    fn visit(&mut self, slot: S) {
        if let Some(moved) = self.moved(slot.load()) {
            slot.store(Some(moved));
        }
    }
}
