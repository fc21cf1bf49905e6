//! The rules for sizes that the collectors share. They only compute; all sizes are in bytes.

use ibrik_platform::Memory;

use crate::tables::BLOCK_SIZE;

pub(crate) const MIB: usize = 1 << 20;
/// A heap that may grow less than this does not round up to large pages.
pub(crate) const PLENTIFUL: usize = 96 * MIB;
const INITIAL_EDEN: usize = 4 * MIB;
/// Eden doubles when a collection's cost exceeds this fraction of the program's own work.
const COSTLY: usize = 48;
/// Eden halves, and fits the caches better, when the cost stays below this fraction for some collections in a row.
const CHEAP: usize = 512;
const CHEAP_STREAK: u32 = 16;
/// The heap is exhausted when this many full collections in a row each leave less than a fiftieth of it free.
const FUTILE_STREAK: u32 = 3;

/// What the pool can still give to a heap whose side tables take `table_bytes` for each block.
pub(crate) fn spare_memory(memory: &dyn Memory, table_bytes: usize) -> usize {
    let pool = memory.usage();
    pool.available.saturating_sub(crate::Heap::margin(pool.total)) / (BLOCK_SIZE + table_bytes) * BLOCK_SIZE
}

/// The age at which the next collection promotes.
///
/// A few survivors are cheap to copy again, in the hope that they die. Many are not, and when most of eden survives,
/// the program is building something that will last.
pub(crate) fn tenuring_age(eden: usize, kept_young: usize, promoted: usize) -> u32 {
    if kept_young + promoted > eden / 2 {
        0
    } else if kept_young > eden / 64 {
        1
    } else {
        6
    }
}

/// How far the old generation may grow before it is marked again. Growing in proportion to the live data keeps the
/// cost of marking proportional to allocation.
pub(crate) fn old_growth(live: usize, eden: usize, initial_size: usize) -> usize {
    live.max(2 * eden).max(16 * MIB).max(initial_size.saturating_sub(live))
}

/// The size of eden that the program's behaviour calls for.
pub(crate) struct Appetite {
    pub eden: usize,
    initial: usize,
    cheap_streak: u32,
}

impl Appetite {
    pub fn new(capacity: usize, initial_size: usize, largest: usize) -> Self {
        let initial = (initial_size / 4).max(INITIAL_EDEN.min(capacity / 12)).min(largest);
        Self { eden: initial, initial, cheap_streak: 0 }
    }

    /// Weighs a collection's cost against the work that filled eden, both in any one unit.
    pub fn review(&mut self, cost: usize, work: usize, largest: usize) {
        self.cheap_streak = if cost < work / CHEAP { self.cheap_streak + 1 } else { 0 };
        if cost > work / COSTLY {
            self.eden = (2 * self.eden).min(largest);
        } else if self.cheap_streak == CHEAP_STREAK {
            self.cheap_streak = 0;
            self.limit_to(self.eden / 2);
        }
    }

    pub fn limit_to(&mut self, size: usize) {
        self.eden = self.eden.min(size.max(self.initial));
    }

    pub fn start_small(&mut self) {
        self.eden = self.initial.min(INITIAL_EDEN);
    }
}

/// Two portions of the heap that are kept from the program. The first is released when the heap is exhausted, so that
/// the program can make and report its `OutOfMemoryError`. The second is only lent, until the next collection.
pub(crate) struct Reserve {
    portion: usize,
    portions: usize,
    futile_streak: u32,
    memory_is_short: bool,
}

impl Reserve {
    pub fn new(portion: usize) -> Self {
        Self { portion, portions: 2, futile_streak: 0, memory_is_short: false }
    }

    pub fn portion(&self) -> usize {
        self.portion
    }

    pub fn withheld(&self) -> usize {
        self.portions * self.portion
    }

    /// Whether so little room was left that soft references should go.
    pub fn memory_is_short(&self) -> bool {
        self.memory_is_short
    }

    /// Takes note of what a marking has found alive.
    pub fn review(&mut self, capacity: usize, live: usize) {
        let free = capacity.saturating_sub(live);
        self.memory_is_short = free < (capacity / 8).max(3 * self.portion);
        if free >= 16 * self.portion || !self.memory_is_short {
            self.portions = 2;
        }
    }

    /// Counts a full collection that an allocation caused, and tells whether to give up.
    pub fn is_futile(&mut self, capacity: usize, live: usize) -> bool {
        self.futile_streak = if capacity - live < capacity / 50 { self.futile_streak + 1 } else { 0 };
        self.futile_streak >= FUTILE_STREAK
    }

    pub fn release(&mut self) {
        self.futile_streak = 0;
        self.portions = 1;
    }

    pub fn lend(&mut self, lends: bool) {
        self.portions = if lends { 0 } else { self.portions.max(1) };
    }
}
