//! A stretch of the heap that is filled from its start, and whose memory and side tables come and go at its end.

use ibrik_platform::{Memory, OutOfMemory, Region};

use super::cards::CLEAN;
use super::tables::{CARDS, MARKS, SCRATCH, STARTS};

pub(super) struct Space {
    reserved: Region,
    is_old: bool,
    top: usize,
    committed_end: usize,
    /// From here up, memory is as the pool gave it: zero.
    untouched: usize,
}

/// Newly allocated memory, which its owner zeroes once it has let go of the heap's lock.
pub(crate) struct Chunk {
    region: Region,
    stale_end: usize,
}

impl Chunk {
    pub fn zeroed(self) -> Region {
        // SAFETY: the chunk is committed, and belongs to the caller alone.
        unsafe { (self.region.start as *mut u8).write_bytes(0, self.stale_end - self.region.start) };
        self.region
    }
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
        for (index, part) in self.parts(added).enumerate() {
            if let Err(error) = memory.commit(part) {
                // SAFETY: these parts have just been committed, and nothing knows of them.
                self.parts(added).take(index).for_each(|part| unsafe { memory.uncommit(part) });
                return Err(error);
            }
        }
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
            self.parts(removed).for_each(|part| unsafe { memory.uncommit(part) });
            self.committed_end = removed.start;
            self.untouched = self.untouched.min(removed.start);
        }
    }

    /// The memory behind `range`: itself and its share of each table.
    fn parts(&self, range: Region) -> impl Iterator<Item = Region> + use<> {
        let starts = self.is_old.then(|| STARTS.pages(range));
        let always = [range, CARDS.pages(range), MARKS.pages(range), SCRATCH.pages(range)];
        always.into_iter().chain(starts).filter(|part| !part.is_empty())
    }
}
