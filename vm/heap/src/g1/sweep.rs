//! Hands out the old regions, a part at a time, to any number of CPUs.

use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use ibrik_platform::Region;

use super::region::{REGION_SIZE, RegionId, Traits};

/// Small enough to share a few regions among CPUs, and to keep a safepoint near.
const PART_SIZE: usize = REGION_SIZE / 4;

/// Its counters only divide work, so they are relaxed.
#[derive(Default)]
pub(super) struct Sweep {
    next: AtomicUsize,
    end: AtomicUsize,
}

impl Sweep {
    /// Nobody may be taking parts meanwhile.
    pub fn restart(&self, span: Region) {
        self.next.store(span.start, Relaxed);
        self.end.store(span.end, Relaxed);
    }

    pub fn is_done(&self) -> bool {
        self.next.load(Relaxed) >= self.end.load(Relaxed)
    }

    pub fn take(&self) -> Option<Region> {
        while !self.is_done() {
            let start = self.next.fetch_add(PART_SIZE, Relaxed);
            if start < self.end.load(Relaxed) && Traits::at(start).contains(Traits::OLD) {
                return Some(Region::new(start, PART_SIZE));
            }
        }
        None
    }

    /// Takes the next region whose first part is left. Other parts are passed over.
    pub fn take_region(&self) -> Option<RegionId> {
        let first = core::iter::from_fn(|| self.take()).find(|part| part.start.is_multiple_of(REGION_SIZE))?;
        Some(RegionId::containing(first.start))
    }
}
