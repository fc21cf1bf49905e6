//! The free blocks, as runs.
//!
//! A block that is released stays out of use until the next checkpoint, since the last one may still refer to it.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::ops::Range;

use crate::{Error, Result};

#[derive(Default)]
pub struct Space {
    /// The length of each run, by its start. No two touch.
    by_start: BTreeMap<u64, u64>,
    by_length: BTreeSet<(u64, u64)>,
    free: u64,
    released: Vec<Range<u64>>,
}

impl Space {
    pub fn free(&self) -> u64 {
        self.free
    }

    pub fn runs(&self) -> impl Iterator<Item = (u64, u64)> {
        self.by_start.iter().map(|(&start, &length)| (start, length))
    }

    /// The most runs that there can be after [`Space::recycle`].
    pub fn most_runs(&self) -> usize {
        self.by_start.len() + self.released.len()
    }

    /// Takes up to `wanted` adjacent blocks: from the shortest run that has them all, or else the whole longest one.
    pub fn take(&mut self, wanted: u64) -> Result<Range<u64>> {
        let best = self.by_length.range((wanted, 0)..).next().or(self.by_length.last());
        let &(length, start) = best.ok_or(Error::Full)?;
        let taken = wanted.min(length);
        self.remove(start, length);
        if taken < length {
            self.insert(start + taken, length - taken);
        }
        Ok(start..start + taken)
    }

    /// Makes blocks that no checkpoint refers to free at once.
    pub fn give(&mut self, Range { mut start, mut end }: Range<u64>) -> Result<()> {
        if start == end {
            return Ok(());
        }
        if let Some((&before, &length)) = self.by_start.range(..end).next_back() {
            if before + length > start {
                return Err(Error::Damaged("a block is free twice"));
            }
            if before + length == start {
                self.remove(before, length);
                start = before;
            }
        }
        if let Some(&length) = self.by_start.get(&end) {
            self.remove(end, length);
            end += length;
        }
        self.insert(start, end - start);
        Ok(())
    }

    pub fn release(&mut self, block: u64) {
        match self.released.last_mut() {
            Some(run) if run.end == block => run.end += 1,
            _ => self.released.push(block..block + 1),
        }
    }

    /// Frees the released blocks. Nothing may be taken until the checkpoint that released them is durable.
    pub fn recycle(&mut self) -> Result<()> {
        core::mem::take(&mut self.released).into_iter().try_for_each(|run| self.give(run))
    }

    fn insert(&mut self, start: u64, length: u64) {
        self.by_start.insert(start, length);
        self.by_length.insert((length, start));
        self.free += length;
    }

    fn remove(&mut self, start: u64, length: u64) {
        self.by_start.remove(&start);
        self.by_length.remove(&(length, start));
        self.free -= length;
    }
}
