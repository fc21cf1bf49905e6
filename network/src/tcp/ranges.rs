//! Sets of stream positions: what has arrived out of order, and what the peer says has.

use alloc::vec::Vec;
use core::ops::Range;

/// A peer that makes more gaps than this has to send the data again.
const MOST: usize = 64;

/// Sorted, and none touches another.
#[derive(Default)]
pub struct Ranges(Vec<Range<u64>>);

impl Ranges {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Range<u64>> {
        self.0.iter()
    }

    pub fn clear(&mut self) {
        self.0 = Vec::new();
    }

    pub fn insert(&mut self, mut new: Range<u64>) {
        let first = self.0.partition_point(|range| range.end < new.start);
        let end = self.0.partition_point(|range| range.start <= new.end);
        if new.is_empty() || first == end && self.0.len() == MOST {
            return;
        }
        if first < end {
            new = new.start.min(self.0[first].start)..new.end.max(self.0[end - 1].end);
        }
        self.0.splice(first..end, [new]);
    }

    /// Removes the ranges that start at or below `position`, and gives how far they carry it.
    pub fn advance(&mut self, position: u64) -> u64 {
        if self.is_empty() {
            return position;
        }
        let count = self.0.partition_point(|range| range.start <= position);
        let reached = self.0.drain(..count).map(|range| range.end).fold(position, u64::max);
        if self.is_empty() {
            self.clear();
        }
        reached
    }

    /// How many positions of `span` are in the set.
    pub fn count_within(&self, span: Range<u64>) -> u64 {
        self.iter().map(|range| range.end.min(span.end).saturating_sub(range.start.max(span.start))).sum()
    }

    /// The first run of `span` that is not in the set.
    pub fn first_gap(&self, mut span: Range<u64>) -> Option<Range<u64>> {
        for range in self.iter() {
            if range.start > span.start {
                span.end = span.end.min(range.start);
                break;
            }
            span.start = span.start.max(range.end);
        }
        Some(span).filter(|span| !span.is_empty())
    }
}
