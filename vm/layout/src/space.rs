//! The space of an object under construction: an end that grows, and the holes below it.

use alloc::vec::Vec;
use core::cmp::Reverse;
use core::ops::Range;

use crate::FlatValue;

pub(crate) struct Space {
    pub end: u32,
    /// In increasing order.
    pub holes: Vec<Range<u32>>,
}

impl Space {
    pub fn starting_at(end: u32) -> Self {
        Self { end, holes: Vec::new() }
    }

    /// Rounds the end up, which may leave a hole.
    pub fn align(&mut self, alignment: u32) {
        let aligned = self.end.next_multiple_of(alignment);
        if aligned > self.end {
            self.holes.push(self.end..aligned);
        }
        self.end = aligned;
    }

    /// Places a field at the end.
    pub fn append(&mut self, shape: FlatValue) -> u32 {
        self.align(shape.alignment);
        self.end += shape.size;
        self.end - shape.size
    }

    /// Places a field in the smallest hole that takes it, the highest of equals, or else at the end.
    pub fn fit(&mut self, shape: FlatValue) -> u32 {
        let offset_in = |hole: &Range<u32>| hole.start.next_multiple_of(shape.alignment);
        let fitting = self.holes.iter().enumerate().filter(|(_, hole)| offset_in(hole) + shape.size <= hole.end);
        let Some((position, hole)) = fitting.min_by_key(|(_, hole)| (hole.len(), Reverse(hole.start))) else {
            return self.append(shape);
        };
        let offset = offset_in(hole);
        let leftovers = [hole.start..offset, offset + shape.size..hole.end];
        self.holes.splice(position..=position, leftovers.into_iter().filter(|hole| !hole.is_empty()));
        offset
    }
}
