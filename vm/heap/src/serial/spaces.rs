//! The four spaces, and the budget that they share.
//!
//! One invariant makes every collection infallible: the old generation always has as much committed free memory as
//! the young generation holds objects. Allocation pays for that as it goes, and fails if it cannot.

use ibrik_platform::address_space::HEAP;
use ibrik_platform::{LARGE_PAGE_SIZE, Memory, OutOfMemory, Region};

use super::space::Space;
use crate::sizing::{PLENTIFUL, spare_memory};

/// The address space of eden and of each survivor space.
pub(super) const YOUNG_SPAN: usize = 1 << 30;
/// Young objects lie above old ones, so one comparison tells them from old ones and from null.
pub(super) const YOUNG_START: usize = HEAP.end - 3 * YOUNG_SPAN;
/// The unit of committing when memory is short.
pub(super) const SMALL_STEP: usize = 256 << 10;
/// What the side tables take for one block: a card, a start, marks and scratch.
const TABLE_BYTES: usize = 1 + 4 + 8 + 4;

#[derive(Clone, Copy)]
pub(super) enum Name {
    Old,
    Eden,
    /// The survivor space that holds objects.
    From,
    /// The survivor space that is empty between collections.
    To,
}

pub(super) struct Spaces {
    memory: &'static dyn Memory,
    spaces: [Space; 4],
    max_size: usize,
    /// What the spaces may commit together: `max_size`, or less if others have drawn on the pool.
    capacity: usize,
}

impl Spaces {
    pub fn new(memory: &'static dyn Memory, max_size: Option<usize>) -> Self {
        let old = Space::new(Region { start: HEAP.start, end: YOUNG_START }, true);
        // Eden lies between the survivor spaces, so that it forms one range with either.
        let [from, eden, to] =
            [0, 1, 2].map(|index| Space::new(Region::new(YOUNG_START + index * YOUNG_SPAN, YOUNG_SPAN), false));
        let mut spaces = Self { memory, spaces: [old, eden, from, to], max_size: 0, capacity: 0 };
        spaces.set_max_size(max_size);
        spaces
    }

    /// It is never more than the pool can give now, nor less than is committed.
    pub fn set_max_size(&mut self, max_size: Option<usize>) {
        self.max_size = max_size.unwrap_or(usize::MAX).min(self[Name::Old].reserved().size()).max(self.committed());
        self.review_capacity();
        self.max_size = self.capacity;
    }

    pub fn max_size(&self) -> usize {
        self.max_size
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    pub fn used(&self) -> usize {
        self.spaces.iter().map(Space::used).sum()
    }

    pub fn committed(&self) -> usize {
        self.spaces.iter().map(Space::committed).sum()
    }

    /// Where the objects are, the old generation first.
    pub fn objects(&self) -> [Region; 3] {
        [Name::Old, Name::From, Name::Eden].map(|name| self[name].objects())
    }

    pub fn swap_survivors(&mut self) {
        self.spaces.swap(Name::From as usize, Name::To as usize);
    }

    /// Asks the pool what it can still give.
    pub fn review_capacity(&mut self) {
        let spare = spare_memory(self.memory, TABLE_BYTES);
        self.capacity = (self.committed() + spare).min(self.max_size) / SMALL_STEP * SMALL_STEP;
    }

    /// Makes sure that a space has `bytes` committed and free.
    pub fn provide(&mut self, name: Name, bytes: usize) -> Result<(), OutOfMemory> {
        if self[name].free().size() >= bytes {
            return Ok(());
        }
        let (memory, needed) = (self.memory, self[name].used() + bytes);
        let allowed = self.capacity.saturating_sub(self.committed()) + self[name].committed();
        for size in [needed.next_multiple_of(self.step()), needed.next_multiple_of(SMALL_STEP)] {
            if size <= allowed && self[name].grow(memory, size).is_ok() {
                return Ok(());
            }
        }
        Err(OutOfMemory)
    }

    /// Makes room for `bytes` more in eden or in the old generation, and keeps the invariant.
    pub fn provide_for_allocation(&mut self, name: Name, bytes: usize) -> Result<(), OutOfMemory> {
        self.provide(Name::Old, self[Name::Eden].used() + self[Name::From].used() + bytes)?;
        self.provide(name, bytes)
    }

    /// Gives the pool what a space has committed beyond its objects and `bytes` more.
    pub fn trim(&mut self, name: Name, bytes: usize) {
        let young = self[Name::Eden].used() + self[Name::From].used();
        let kept = self[name].used() + bytes + if matches!(name, Name::Old) { young } else { 0 };
        let (memory, step) = (self.memory, if bytes == 0 { SMALL_STEP } else { self.step() });
        self[name].shrink(memory, kept.next_multiple_of(step));
    }

    pub fn trim_all(&mut self) {
        for name in [Name::Old, Name::Eden, Name::From, Name::To] {
            self.trim(name, 0);
        }
    }

    /// Whole large pages, unless rounding up to them would waste much of the room that is left.
    fn step(&self) -> usize {
        let roomy = self.capacity >= PLENTIFUL && self.capacity - self.used() >= 16 * LARGE_PAGE_SIZE;
        if roomy { LARGE_PAGE_SIZE } else { SMALL_STEP }
    }
}

impl core::ops::Index<Name> for Spaces {
    type Output = Space;

    fn index(&self, name: Name) -> &Space {
        &self.spaces[name as usize]
    }
}

impl core::ops::IndexMut<Name> for Spaces {
    fn index_mut(&mut self, name: Name) -> &mut Space {
        &mut self.spaces[name as usize]
    }
}
