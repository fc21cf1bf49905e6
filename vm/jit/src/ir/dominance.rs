//! Which blocks of a finished, reducible graph lie on every path to which.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use super::{BlockId, Graph, Schedule};

/// By block: the numbers of the blocks that it dominates, of which its own is the first.
pub struct Dominance(Vec<Range<u32>>);

impl Dominance {
    pub fn of(graph: &Graph, schedule: &Schedule) -> Self {
        let count = schedule.order.len();
        // These are by position in the schedule, where a dominator comes first.
        let (mut parents, mut sizes, mut free) = (vec![0; count], vec![1; count], vec![1; count]);
        for (place, &block) in schedule.order.iter().enumerate().skip(1) {
            let common = |mut one: usize, mut other: usize| {
                while one != other {
                    (one, other) = (parents[one.max(other)], one.min(other));
                }
                one
            };
            let earlier = graph[block].predecessors.iter().map(|from| schedule.position[from.index()] as usize);
            parents[place] = earlier.filter(|&from| from < place).reduce(common).expect("the block is reachable");
        }
        (1..count).rev().for_each(|place| sizes[parents[place]] += sizes[place]);
        let mut spans = vec![0..0; graph.blocks.len()];
        spans[Graph::ENTRY.index()] = 0..count as u32;
        for (place, block) in schedule.order.iter().enumerate().skip(1) {
            let own = free[parents[place]];
            (free[parents[place]], free[place]) = (own + sizes[place], own + 1);
            spans[block.index()] = own..own + sizes[place];
        }
        Self(spans)
    }

    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        self.0[dominator.index()].contains(&self.0[block.index()].start)
    }
}
