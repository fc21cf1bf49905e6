//! How a worker finds the references into condemned regions on the blocks of old regions and of large objects.

use core::sync::atomic::Ordering::Relaxed;

use ibrik_platform::Region;

use super::Worker;
use crate::cards::{CLEAN, marked_cards};
use crate::g1::region::{RegionId, Traits};
use crate::g1::remembered::{Blocks, POINTS_AT_YOUNG, is_remembered, remember};
use crate::iterate::Visitor;
use crate::moving::prefetch_around;
use crate::object::ObjectRef;
use crate::slot::Slot;
use crate::tables::{BLOCK_SIZE, CARDS};

/// So many slots are gathered from cards, and their targets prefetched, before any is followed.
const GATHERED: usize = 16;
const SLOTS_IN_BLOCK: usize = BLOCK_SIZE / size_of::<u32>();

impl<S: Slot> Worker<'_, '_, S> {
    /// Scans what the cards and the remembered sets name in a part of an old region.
    pub(super) fn scan_cards(&mut self, source: Region) {
        if source.is_empty() {
            return;
        }
        let (evacuation, mut remembered, mut scanned) = (self.evacuation, 0, 0);
        if RegionId::containing(source.start).record().remembered.load(Relaxed) & evacuation.groups.bits() != 0 {
            for block in (source.start..source.end).step_by(BLOCK_SIZE) {
                if is_remembered(block, evacuation.groups) && CARDS.shared(block).load(Relaxed) == CLEAN {
                    CARDS.shared(block).store(POINTS_AT_YOUNG, Relaxed);
                    remembered += BLOCK_SIZE;
                }
            }
        }
        let mut blocks = marked_cards(source).inspect(|_| scanned += BLOCK_SIZE).peekable();
        if blocks.peek().is_some() {
            self.scan_blocks(source.start, blocks);
            evacuation.dirty.fetch_add(scanned - remembered, Relaxed);
            evacuation.remembered.fetch_add(remembered, Relaxed);
        }
        // Even clean cards take time to pass over.
        self.allowance = self.allowance.saturating_sub(source.size() / 4096);
    }

    /// Scans ascending blocks of the region or large object around `address`, and leaves their cards exact.
    #[inline(never)]
    pub(super) fn scan_blocks(&mut self, address: usize, blocks: impl Iterator<Item = usize>) {
        let mut objects = Blocks::new(RegionId::containing(address), self.starts);
        let mut slots = [0; GATHERED + SLOTS_IN_BLOCK];
        let mut count = 0;
        for block in blocks {
            CARDS.shared(block).store(CLEAN, Relaxed);
            let mut gatherer = Gatherer { next: slots[count..].as_mut_ptr(), targets: Traits::empty() };
            objects.visit::<S>(block, &mut gatherer);
            remember(block, gatherer.targets);
            let known =
                core::mem::replace(&mut count, (gatherer.next.addr() - slots.as_ptr().addr()) / size_of::<usize>());
            for &slot in &slots[known..count] {
                // SAFETY: the gatherer was given the slot.
                prefetch_around(ObjectRef::address_or_null(unsafe { S::at(slot) }.load()));
            }
            if count >= GATHERED {
                self.follow(&slots[..core::mem::take(&mut count)]);
            }
            self.allowance = self.allowance.saturating_sub(BLOCK_SIZE / 4);
        }
        self.follow(&slots[..count]);
    }

    /// Each target is traced to the end before the next, which keeps together what was allocated together.
    #[inline(never)]
    pub(super) fn follow(&mut self, slots: &[usize]) {
        for &slot in slots {
            // SAFETY: the gatherer was given the slot.
            self.visit(unsafe { S::at(slot) });
            self.drain();
        }
    }
}

/// Lists the slots of one block that point at condemned objects, without a branch, which could not be predicted.
struct Gatherer {
    next: *mut usize,
    targets: Traits,
}

impl<S: Slot> Visitor<S> for Gatherer {
    #[inline(always)]
    fn visit(&mut self, slot: S) {
        let traits = Traits::of(slot.load());
        self.targets |= traits;
        // SAFETY: the list has room for every slot of a block.
        unsafe {
            self.next.write(slot.address());
            self.next = self.next.add(usize::from(traits.contains(Traits::CONDEMNED)));
        }
    }
}
