//! How large the generations are, and when the old one is collected. It only computes; all sizes are in bytes.
//!
//! Decisions follow from counted work, not from a clock, so that a run can be repeated exactly.

use super::spaces::{SMALL_STEP, YOUNG_SPAN};
use super::young::{Statistics, Tenuring};

const MIB: usize = 1 << 20;
const INITIAL_EDEN: usize = 4 * MIB;
/// No larger object is ever young.
const LARGEST_YOUNG_OBJECT: usize = 16 * MIB;
/// No smaller object is ever allocated in the old generation.
const SMALLEST_OLD_OBJECT: usize = 16 << 10;
/// Eden doubles when a collection's work exceeds this fraction of what was allocated.
const COSTLY: usize = 48;
/// Eden halves, and fits the caches better, when the work stays below this fraction for some collections in a row.
const CHEAP: usize = 512;
const CHEAP_STREAK: u32 = 16;
/// The heap is exhausted when this many full collections in a row each leave less than a fiftieth of it free.
const FUTILE_STREAK: u32 = 3;
/// Withheld until the heap is exhausted, so that the program can still make and report its `OutOfMemoryError`.
const LAST_RESERVE: usize = SMALL_STEP + LOAN;
/// The part of it that only a [`Request::Borrowing`](crate::Request::Borrowing) releases, until the next collection.
const LOAN: usize = SMALL_STEP;

pub(super) struct Policy {
    initial_size: usize,
    initial_eden: usize,
    /// The size of eden that the program's behaviour calls for.
    eden_target: usize,
    /// The size of eden until the next collection: the target, if there is room.
    eden_limit: usize,
    /// A full collection is due when the old generation exceeds this.
    old_limit: usize,
    tenuring_age: u32,
    cheap_streak: u32,
    futile_streak: u32,
    memory_is_short: bool,
    reserve: usize,
}

impl Policy {
    pub fn new(capacity: usize, initial_size: usize) -> Self {
        let initial_eden = (initial_size / 4).max(INITIAL_EDEN.min(capacity / 12)).min(largest_eden(capacity));
        let mut policy = Self {
            initial_size,
            initial_eden,
            eden_target: initial_eden,
            eden_limit: 0,
            old_limit: 0,
            tenuring_age: 1,
            cheap_streak: 0,
            futile_streak: 0,
            memory_is_short: false,
            reserve: LAST_RESERVE,
        };
        policy.after_full(capacity, 0, 0);
        policy.fit_eden(capacity, 0);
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

    /// Whether the last full collection left so little room that soft references should go.
    pub fn memory_is_short(&self) -> bool {
        self.memory_is_short
    }

    pub fn after_young(&mut self, capacity: usize, statistics: Statistics) {
        let Statistics { allocated, kept_young, promoted, overhead } = statistics;
        let survived = kept_young + promoted;
        let work = survived + overhead;
        // A few survivors are cheap to copy again, in the hope that they die. Many are not, and when most of eden
        // survives, the program is building something that will last.
        self.tenuring_age = if survived > self.eden_limit / 2 {
            0
        } else if kept_young > self.eden_limit / 64 {
            1
        } else {
            6
        };
        // A collection that was asked for before eden filled says nothing about its size.
        if allocated < self.eden_limit / 2 {
            return;
        }
        self.cheap_streak = if work < allocated / CHEAP { self.cheap_streak + 1 } else { 0 };
        if work > allocated / COSTLY {
            self.eden_target = (2 * self.eden_target).min(largest_eden(capacity));
        } else if self.cheap_streak == CHEAP_STREAK {
            self.cheap_streak = 0;
            self.eden_target = (self.eden_target / 2).max(self.initial_eden);
        }
    }

    pub fn after_full(&mut self, capacity: usize, live: usize, wanted: usize) {
        self.eden_target = self.eden_target.min(self.initial_eden.max(16 * live));
        // Arrays that are made so often that they fill the old generation are better off in eden.
        if wanted <= LARGEST_YOUNG_OBJECT {
            self.eden_target = self.eden_target.max((4 * wanted).min(largest_eden(capacity)));
        }
        let free = capacity.saturating_sub(live);
        self.memory_is_short = free < capacity / 8;
        if free >= 8 * LAST_RESERVE || !self.memory_is_short {
            self.reserve = LAST_RESERVE;
        }
        // Growing in proportion to the live data keeps the cost of full collections proportional to allocation.
        let occupied = live + if wanted <= free { wanted } else { 0 };
        let growth = occupied.max(2 * self.eden_target).max(16 * MIB).max(self.initial_size.saturating_sub(occupied));
        self.old_limit = occupied + growth.min(self.room(capacity, occupied) / 8 * 7);
    }

    /// Counts a full collection that an allocation caused, and tells whether to give up.
    pub fn is_futile(&mut self, capacity: usize, live: usize) -> bool {
        self.futile_streak = if capacity - live < capacity / 50 { self.futile_streak + 1 } else { 0 };
        self.futile_streak >= FUTILE_STREAK
    }

    pub fn after_exhaustion(&mut self) {
        self.futile_streak = 0;
        self.reserve = LOAN;
    }

    pub fn lend(&mut self, lends: bool) {
        self.reserve = if lends { 0 } else { self.reserve.max(LOAN) };
    }

    pub fn start_small(&mut self) {
        self.eden_target = self.initial_eden.min(INITIAL_EDEN);
    }

    /// Sizes eden for the room that is left. It takes a third: as much again is held for promotion, and the survivor
    /// spaces need some.
    pub fn fit_eden(&mut self, capacity: usize, used: usize) {
        self.eden_limit =
            self.eden_target.min(self.room(capacity, used) / 3) / SMALLEST_OLD_OBJECT * SMALLEST_OLD_OBJECT;
    }

    /// One step is lost to rounding, since eden and the old generation are committed apart.
    fn room(&self, capacity: usize, used: usize) -> usize {
        capacity.saturating_sub(used + self.reserve + SMALL_STEP)
    }
}

fn largest_eden(capacity: usize) -> usize {
    (capacity / 4).clamp(SMALL_STEP, YOUNG_SPAN / 2)
}
