//! Which regions are in use and which have memory, within the heap's budget.
//!
//! There are addresses for more regions than the budget allows, so that a large object finds a run of free ones.
//! A full collection *crops* a region that its objects do not fill: the rest of its memory goes back to the budget.

use alloc::vec::Vec;
use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;

use ibrik_platform::address_space::HEAP;
use ibrik_platform::{Memory, OutOfMemory, PAGE_SIZE, Region};
use memchr::{memchr, memrchr2};

use super::region::{REGION_SIZE, RegionId, Traits};
use crate::barriers::card_table::DIRTY;
use crate::cards::CLEAN;
use crate::collector::Chunk;
use crate::sizing::{PLENTIFUL, spare_memory};
use crate::tables::{CARDS, MARKS, SCRATCH, SECOND_MARKS, commit_all, uncommit_all};

/// What the side tables take for one block: a card, two bitmaps and scratch.
const TABLE_BYTES: usize = 1 + 8 + 8 + 4;
/// An eden, an old generation and the reserve.
const FEWEST_REGIONS: usize = 4;

const WORTH_CROPPING: usize = REGION_SIZE / 16;

/// The states of a region. A free one that has memory is fresh, and so zero, or stale.
const ABSENT: u8 = 0;
const FRESH: u8 = 1;
const STALE: u8 = 2;
const TAKEN: u8 = 3;

/// Its counts are of regions.
pub(super) struct Regions {
    memory: &'static dyn Memory,
    states: Vec<u8>,
    /// No region from this one up has ever been taken.
    high_water: usize,
    taken: usize,
    stale: usize,
    committed: usize,
    /// In bytes: what the heap may commit now and at most, and what has been cropped off.
    budget: usize,
    max_size: usize,
    cropped: usize,
}

impl Regions {
    pub fn new(memory: &'static dyn Memory, max_size: Option<usize>) -> Result<Self, OutOfMemory> {
        let mut regions = Self {
            memory,
            states: Vec::new(),
            high_water: 0,
            taken: 0,
            stale: 0,
            committed: 0,
            budget: 0,
            max_size: 0,
            cropped: 0,
        };
        regions.set_max_size(max_size).map(|()| regions)
    }

    /// It is never more than the pool can give now, nor less than is committed.
    pub fn set_max_size(&mut self, max_size: Option<usize>) -> Result<(), OutOfMemory> {
        let most = self.committed_size() + spare_memory(self.memory, TABLE_BYTES);
        let max_size = max_size.unwrap_or(usize::MAX).min(most).min(HEAP.size()).max(self.committed_size());
        let max = max_size / REGION_SIZE;
        if max < FEWEST_REGIONS {
            return Err(OutOfMemory);
        }
        let count = (4 * max).min(HEAP.size() / REGION_SIZE).max(self.states.len());
        let mut tables = RegionId::tables(count);
        for (table, old) in tables.iter_mut().zip(RegionId::tables(self.states.len())).filter(|_| self.max_size > 0) {
            table.start = old.end;
        }
        commit_all(self.memory, &tables)?;
        self.states.resize(count, ABSENT);
        (self.budget, self.max_size) = (max_size, max_size);
        Ok(())
    }

    pub fn taken(&self) -> usize {
        self.taken
    }

    /// In bytes, like the next two.
    pub fn committed_size(&self) -> usize {
        self.committed * REGION_SIZE - self.cropped
    }

    pub fn taken_size(&self) -> usize {
        self.taken * REGION_SIZE - self.cropped
    }

    pub fn max_size(&self) -> usize {
        self.max_size
    }

    pub fn capacity(&self) -> usize {
        ((self.budget + self.cropped) / REGION_SIZE).min(self.states.len())
    }

    pub fn free(&self) -> usize {
        self.capacity() - self.taken
    }

    /// The addresses of all regions that may be in use.
    pub fn span(&self) -> Region {
        Region::new(HEAP.start, self.high_water * REGION_SIZE)
    }

    /// The regions in use, in ascending order.
    pub fn all(&self) -> impl Iterator<Item = RegionId> {
        (0..self.high_water).filter(|&index| self.states[index] == TAKEN).map(RegionId)
    }

    /// Asks the pool what it can still give.
    pub fn review_capacity(&mut self) {
        self.budget = (self.committed_size() + spare_memory(self.memory, TABLE_BYTES)).min(self.max_size);
    }

    /// Finds a free region with memory: the lowest that has been used, unless no more than `spared` such are left.
    pub fn provide_one(&mut self, spared: usize) -> Option<Range<usize>> {
        let stale = if self.stale > 0 { memchr(STALE, &self.states) } else { None };
        let index = stale.filter(|_| self.stale > spared).or_else(|| self.provide_fresh()).or(stale)?;
        Some(index..index + 1)
    }

    fn provide_fresh(&mut self) -> Option<usize> {
        if self.committed > self.taken + self.stale {
            return memchr(FRESH, &self.states);
        }
        let index = memchr(ABSENT, &self.states)?;
        let fills_large_page = self.capacity() * REGION_SIZE >= PLENTIFUL && self.states[index ^ 1] == ABSENT;
        let is_committed =
            (fills_large_page && self.commit(index..index + 2).is_ok()) || self.commit(index..index + 1).is_ok();
        is_committed.then_some(index)
    }

    /// Finds the lowest run of so many free regions, and gives it memory.
    pub fn provide_run(&mut self, count: usize) -> Option<Range<usize>> {
        if count > self.free() {
            return None;
        }
        let mut start = 0;
        while let Some(obstacle) = memchr::memrchr(TAKEN, self.states.get(start..start + count)?) {
            start += obstacle + 1;
        }
        let run = start..start + count;
        let absent = self.states[run.clone()].iter().filter(|&&state| state == ABSENT).count();
        // The budget may be committed to free regions elsewhere.
        let excess = (self.committed + absent).saturating_sub(self.capacity());
        let excess = excess - self.uncommit_within(run.end..self.states.len(), excess);
        self.uncommit_within(0..run.start, excess);
        while let Some(offset) = memchr(ABSENT, &self.states[run.clone()]) {
            let first = run.start + offset;
            let length = self.states[first..run.end].iter().take_while(|&&state| state == ABSENT).count();
            self.commit(first..first + length).ok()?;
        }
        Some(run)
    }

    /// Takes a run that has just been provided. The barrier leaves a young region's cards alone, since they are dirty.
    pub fn take(&mut self, run: Range<usize>, traits: Traits) -> Chunk {
        let region = extent(&run);
        let stale = memchr::memrchr(STALE, &self.states[run.clone()]).map_or(0, |last| last + 1);
        self.set_states(run.clone(), TAKEN);
        self.taken += run.len();
        self.high_water = self.high_water.max(run.end);
        CARDS.fill(region, if traits.contains(Traits::OLD) { CLEAN } else { DIRTY });
        run.for_each(|index| RegionId(index).set_traits(traits));
        Chunk { region, stale_end: region.start + stale * REGION_SIZE }
    }

    /// Frees a region whose tables are clear.
    pub fn give_back(&mut self, region: RegionId) {
        let record = region.record();
        record.used.store(0, Relaxed);
        record.marked.store(0, Relaxed);
        record.age.store(0, Relaxed);
        region.set_large_object(0);
        region.set_traits(Traits::empty());
        self.taken -= 1;
        let cropped = record.cropped.swap(0, Relaxed);
        if cropped == 0 {
            self.states[region.0] = STALE;
            self.stale += 1;
        } else {
            let mut parts = self.parts(&(region.0..region.0 + 1));
            parts[0].end -= cropped;
            // SAFETY: the region is free.
            unsafe { uncommit_all(self.memory, &parts) };
            self.states[region.0] = ABSENT;
            self.committed -= 1;
            self.cropped -= cropped;
        }
    }

    /// Returns the memory from `end` to the end of its region, if that is worth it. No object will lie there.
    pub fn crop(&mut self, end: usize) {
        let region = RegionId::containing(end - 1);
        let rest = Region { start: end.next_multiple_of(PAGE_SIZE), end: region.usable().end };
        if rest.size() >= WORTH_CROPPING {
            // SAFETY: the caller's word.
            unsafe { self.memory.uncommit(rest) };
            region.record().cropped.fetch_add(rest.size(), Relaxed);
            self.cropped += rest.size();
        }
    }

    /// Returns the memory of free regions to the pool, the highest first, until `kept` have memory or `most` are gone.
    pub fn trim(&mut self, kept: usize, most: usize) {
        self.uncommit_within(0..self.states.len(), self.committed.saturating_sub(kept).min(most));
    }

    fn uncommit_within(&mut self, mut within: Range<usize>, most: usize) -> usize {
        let mut count = 0;
        while count < most
            && let Some(last) = memrchr2(FRESH, STALE, &self.states[within.clone()])
        {
            let end = within.start + last + 1;
            let free = self.states[within.start..end].iter().rev().take_while(|&&state| matches!(state, FRESH | STALE));
            let run = end - free.take(most - count).count()..end;
            // SAFETY: the regions are free.
            unsafe { uncommit_all(self.memory, &self.parts(&run)) };
            self.set_states(run.clone(), ABSENT);
            self.committed -= run.len();
            count += run.len();
            within.end = run.start;
        }
        count
    }

    fn set_states(&mut self, run: Range<usize>, state: u8) {
        self.stale -= memchr::memchr_iter(STALE, &self.states[run.clone()]).count();
        self.states[run].fill(state);
    }

    fn commit(&mut self, run: Range<usize>) -> Result<(), OutOfMemory> {
        if self.committed + run.len() > self.capacity() {
            return Err(OutOfMemory);
        }
        commit_all(self.memory, &self.parts(&run))?;
        self.committed += run.len();
        self.states[run].fill(FRESH);
        Ok(())
    }

    /// The memory behind a run. Two regions share a page of cards, which is there while either has memory.
    fn parts(&self, run: &Range<usize>) -> [Region; 5] {
        let is_alone = |boundary: usize, neighbour: usize| boundary % 2 == 1 && self.states[neighbour] == ABSENT;
        let first = run.start - usize::from(is_alone(run.start, run.start ^ 1));
        let end = if is_alone(run.end, run.end) { run.end + 1 } else { run.end & !1 };
        let range = extent(run);
        [range, CARDS.pages(extent(&(first..end))), MARKS.pages(range), SECOND_MARKS.pages(range), SCRATCH.pages(range)]
    }
}

fn extent(run: &Range<usize>) -> Region {
    Region::new(RegionId(run.start).extent().start, run.len() * REGION_SIZE)
}
