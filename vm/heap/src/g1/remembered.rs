//! Remembered sets: which old blocks point into the regions that a pause evacuates.
//!
//! For young regions that is the card table. Candidates among the old regions are sorted into a few groups, and each
//! block has a bit for every group that it may point into, in the scratch table. So the sets take no memory of their
//! own and never overflow. The bits are read only in a pause, so they are relaxed.

use core::sync::atomic::Ordering::Relaxed;

use ibrik_platform::Region;

use super::region::{REGION_SIZE, RegionId, Traits};
use crate::bitmap::{Bitmap, objects_at};
use crate::iterate::{Bounded, Visitor, iterate};
use crate::object::{OBJECT_ALIGNMENT, ObjectRef};
use crate::slot::Slot;
use crate::tables::{BLOCK_SIZE, SCRATCH};

/// A card that points at a young object. Its low bit is clear, so the barrier leaves it alone, and so does refinement.
pub(super) const POINTS_AT_YOUNG: u8 = 2;

/// Notes that the block of `address` points into regions with these traits.
#[inline(always)]
pub(super) fn remember(address: usize, targets: Traits) {
    let groups = (targets & Traits::GROUPS).bits();
    if groups != 0 && !SCRATCH.shared(address).load(Relaxed) & groups != 0 {
        add_groups(address, groups);
    }
}

#[inline(never)]
fn add_groups(address: usize, groups: u32) {
    SCRATCH.shared(address).fetch_or(groups, Relaxed);
    let summary = &RegionId::containing(address).record().remembered;
    if !summary.load(Relaxed) & groups != 0 {
        summary.fetch_or(groups, Relaxed);
    }
}

/// Whether the block of `address` is remembered for any of `groups`.
#[inline(always)]
pub(super) fn is_remembered(address: usize, groups: Traits) -> bool {
    SCRATCH.shared(address).load(Relaxed) & groups.bits() != 0
}

/// Finds the objects on blocks of one old region, which are asked for in ascending order.
pub(super) struct Blocks {
    starts: Bitmap,
    is_large: bool,
    /// The last object that starts below `searched`.
    last: Option<ObjectRef>,
    searched: usize,
}

impl Blocks {
    pub fn new(region: RegionId, starts: Bitmap) -> Self {
        let last = region.large_object();
        Self { starts, is_large: last.is_some(), last, searched: region.extent().start }
    }

    /// Visits the slots that lie in the block at `block`.
    #[inline(always)]
    pub fn visit<S: Slot>(&mut self, block: usize, visitor: &mut impl Visitor<S>) {
        let mut bits = 0;
        if !self.is_large {
            self.search_below(block);
            bits = self.starts.get(block);
        }
        let mut starting = objects_at(block, bits);
        let mut next = self.last.or_else(|| starting.next());
        while let Some(object) = next {
            iterate(object, Bounded(Region::new(block, BLOCK_SIZE)), visitor);
            next = starting.next();
        }
    }

    #[inline(always)]
    fn search_below(&mut self, block: usize) {
        let mut earlier = block;
        while earlier > self.searched {
            earlier -= BLOCK_SIZE;
            if let Some(word) = self.starts.get(earlier).checked_ilog2() {
                // SAFETY: the bit stands for an object.
                self.last = unsafe { ObjectRef::from_address(earlier + word as usize * OBJECT_ALIGNMENT) };
                break;
            }
        }
        self.searched = block;
    }

    /// Remembers what a block points at in other regions, and gives their traits. The program may be changing it.
    pub fn summarize<S: Slot>(&mut self, block: usize) -> Traits {
        let mut summary = Summary(Traits::empty());
        self.visit::<S>(block, &mut summary);
        remember(block, summary.0);
        summary.0
    }
}

struct Summary(Traits);

impl<S: Slot> Visitor<S> for Summary {
    #[inline(always)]
    fn visit(&mut self, slot: S) {
        let target = ObjectRef::address_or_null(slot.load());
        self.0 |= Traits::at(core::hint::select_unpredictable(target ^ slot.address() < REGION_SIZE, 0, target));
    }
}

/// Builds the remembered sets for a part of an old region. Later stores are caught by their cards.
pub(super) fn rebuild<S: Slot>(part: Region, starts: Bitmap) {
    let region = RegionId::containing(part.start);
    if region.large_object().is_none_or(|object| object.shape().has_references()) {
        let mut blocks = Blocks::new(region, starts);
        (part.start..part.end).step_by(BLOCK_SIZE).for_each(|block| _ = blocks.summarize::<S>(block));
    }
}
