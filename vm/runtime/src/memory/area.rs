//! An address range whose parts take memory from the pool only while they are in use.
//!
//! A granule is committed unless it lies wholly in a free range.

use ibrik_platform::{OutOfMemory, Region};

use super::FreeRanges;
use crate::statistics::Usage;
use crate::vm;

pub(crate) struct Area {
    size: usize,
    granule: usize,
    free: FreeRanges,
    committed: usize,
}

impl Area {
    /// `granule` is a multiple of the page size.
    pub fn new(all: Region, granule: usize) -> Self {
        Self { size: all.size(), granule, free: FreeRanges::new(all), committed: 0 }
    }

    pub fn usage(&self) -> Usage {
        Usage { used: self.size - self.free.total(), committed: self.committed }
    }

    /// The granules that `part` touches and that lie wholly in `free`.
    fn granules(&self, part: Region, free: Region) -> Region {
        let down = |address: usize| address / self.granule * self.granule;
        let start = down(part.start).max(free.start.next_multiple_of(self.granule));
        Region { start, end: part.end.next_multiple_of(self.granule).min(down(free.end)).max(start) }
    }

    pub fn take(&mut self, size: usize) -> Result<Region, OutOfMemory> {
        let range = self.free.find(size).ok_or(OutOfMemory)?;
        let addition = self.granules(Region::new(range.start, size), range);
        if !addition.is_empty() {
            vm().platform.memory().commit(addition)?;
            self.committed += addition.size();
        }
        self.free.take(size).ok_or(OutOfMemory)
    }

    /// # Safety
    /// [`Self::take`] has given `part`, and nothing uses it any more.
    pub unsafe fn give_back(&mut self, part: Region) {
        let free = self.free.give_back(part);
        let unused = self.granules(part, free);
        // SAFETY: the caller's promise, and the rest of these granules was free already.
        unsafe { vm().platform.memory().uncommit(unused) };
        self.committed -= unused.size();
    }
}
