//! How large the generations are, and when the old one is collected. It only computes; all sizes are in bytes.
//!
//! Decisions follow from counted work, not from a clock, so that a run can be repeated exactly.

use super::spaces::{SMALL_STEP, YOUNG_SPAN};
use super::young::{Statistics, Tenuring};
use crate::sizing::{Appetite, MIB, Reserve, old_growth, tenuring_age};

/// No larger object is ever young.
const LARGEST_YOUNG_OBJECT: usize = 16 * MIB;
/// No smaller object is ever allocated in the old generation.
const SMALLEST_OLD_OBJECT: usize = 16 << 10;

pub(super) struct Policy {
    pub appetite: Appetite,
    pub reserve: Reserve,
    pub initial_size: usize,
    /// The size of eden until the next collection: the appetite, if there is room.
    eden_limit: usize,
    /// A full collection is due when the old generation exceeds this.
    old_limit: usize,
    tenuring_age: u32,
}

impl Policy {
    pub fn new(capacity: usize, live: usize, initial_size: usize) -> Self {
        let mut policy = Self {
            appetite: Appetite::new(capacity, initial_size, largest_eden(capacity)),
            reserve: Reserve::new(SMALL_STEP),
            initial_size,
            eden_limit: 0,
            old_limit: 0,
            tenuring_age: 1,
        };
        policy.after_full(capacity, live, 0);
        policy.fit_eden(capacity, live);
        policy
    }

    pub fn eden_limit(&self) -> usize {
        self.eden_limit
    }

    pub fn old_limit(&self) -> usize {
        self.old_limit
    }

    pub fn tenuring(&self) -> Tenuring {
        Tenuring { age: self.tenuring_age, survivor_limit: self.eden_limit / 4 / SMALL_STEP * SMALL_STEP }
    }

    /// Whether an object goes straight to the old generation.
    pub fn is_large(&self, size: usize) -> bool {
        size > (self.eden_limit / 4).clamp(SMALLEST_OLD_OBJECT, LARGEST_YOUNG_OBJECT)
    }

    pub fn after_young(&mut self, capacity: usize, statistics: Statistics) {
        let Statistics { allocated, kept_young, promoted, overhead } = statistics;
        self.tenuring_age = tenuring_age(self.eden_limit, kept_young, promoted);
        // A collection that was asked for before eden filled says nothing about its size.
        if allocated >= self.eden_limit / 2 {
            self.appetite.review(kept_young + promoted + overhead, allocated, largest_eden(capacity));
        }
    }

    pub fn after_full(&mut self, capacity: usize, live: usize, wanted: usize) {
        self.appetite.limit_to(16 * live);
        // Arrays that are made so often that they fill the old generation are better off in eden.
        if wanted <= LARGEST_YOUNG_OBJECT {
            self.appetite.eden = self.appetite.eden.max((4 * wanted).min(largest_eden(capacity)));
        }
        self.reserve.review(capacity, live);
        let occupied = live + if wanted <= capacity.saturating_sub(live) { wanted } else { 0 };
        let growth = old_growth(occupied, self.appetite.eden, self.initial_size);
        self.old_limit = occupied + growth.min(self.room(capacity, occupied) / 8 * 7);
    }

    /// Sizes eden for the room that is left. It takes a third: as much again is held for promotion, and the survivor
    /// spaces need some.
    pub fn fit_eden(&mut self, capacity: usize, used: usize) {
        self.eden_limit =
            self.appetite.eden.min(self.room(capacity, used) / 3) / SMALLEST_OLD_OBJECT * SMALLEST_OLD_OBJECT;
    }

    /// One step is lost to rounding, since eden and the old generation are committed apart.
    fn room(&self, capacity: usize, used: usize) -> usize {
        capacity.saturating_sub(used + self.reserve.withheld() + SMALL_STEP)
    }
}

fn largest_eden(capacity: usize) -> usize {
    (capacity / 4).clamp(SMALL_STEP, YOUNG_SPAN / 2)
}
