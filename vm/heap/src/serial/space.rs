//! A stretch of the heap that is filled from its start, and whose memory and side tables come and go at its end.

use ibrik_platform::{Memory, OutOfMemory, Region};

use crate::cards::CLEAN;
use crate::collector::Chunk;
use crate::tables::{CARDS, MARKS, SCRATCH, STARTS, commit_all, uncommit_all};

pub(super) struct Space {
    reserved: Region,
    is_old: bool,
    top: usize,
    committed_end: usize,
    /// From here up, memory is as the pool gave it: zero.
    untouched: usize,
}

impl Space {
    pub fn new(reserved: Region, is_old: bool) -> Self {
        Self { reserved, is_old, top: reserved.start, committed_end: reserved.start, untouched: reserved.start }
    }

    pub fn reserved(&self) -> Region {
        self.reserved
    }

    /// The allocated part.
    pub fn objects(&self) -> Region {
        Region { start: self.reserved.start, end: self.top }
    }

    /// The committed part that is not allocated.
    pub fn free(&self) -> Region {
        Region { start: self.top, end: self.committed_end }
    }

    pub fn used(&self) -> usize {
        self.objects().size()
    }

    pub fn committed(&self) -> usize {
        self.committed_end - self.reserved.start
    }

    pub fn set_top(&mut self, top: usize) {
        assert!(self.reserved.start <= top && top <= self.committed_end);
        self.top = top;
        self.untouched = self.untouched.max(top);
    }

    pub fn clear(&mut self) {
        self.set_top(self.reserved.start);
    }

    /// Allocates from the committed part, which must have room.
    pub fn take(&mut self, size: usize) -> Chunk {
        let region = Region::new(self.top, size);
        let stale_end = self.untouched.min(region.end);
        self.set_top(region.end);
        Chunk { region, stale_end }
    }

    /// Commits the first `size` bytes, more than are committed now: all of them with their tables, or nothing.
    pub fn grow(&mut self, memory: &dyn Memory, size: usize) -> Result<(), OutOfMemory> {
        if size > self.reserved.size() {
            return Err(OutOfMemory);
        }
        let added = Region { start: self.committed_end, end: self.reserved.start + size };
        commit_all(memory, &self.parts(added))?;
        self.committed_end = added.end;
        CARDS.fill(added, CLEAN);
        Ok(())
    }

    /// Gives back what lies beyond the first `size` bytes, which must hold all the objects.
    pub fn shrink(&mut self, memory: &dyn Memory, size: usize) {
        assert!(size >= self.used());
        if size < self.committed() {
            let removed = Region { start: self.reserved.start + size, end: self.committed_end };
            // SAFETY: no object lies there.
            unsafe { uncommit_all(memory, &self.parts(removed)) };
            self.committed_end = removed.start;
            self.untouched = self.untouched.min(removed.start);
        }
    }

    /// The memory behind `range`: itself and its share of each table.
    fn parts(&self, range: Region) -> [Region; 5] {
        let starts = STARTS.pages(if self.is_old { range } else { Region::new(range.start, 0) });
        [range, CARDS.pages(range), MARKS.pages(range), SCRATCH.pages(range), starts]
    }
}
