//! The order of a graph's blocks, and its loops. The same search serves the blocks of bytecode.

use alloc::vec;
use alloc::vec::Vec;

use super::{BlockId, Graph};

/// A loop that can be entered only through its header.
#[derive(Debug)]
pub struct Loop<B = BlockId> {
    /// In order, so the header is the first.
    pub blocks: Vec<B>,
}

/// `B` names a block.
#[derive(Debug)]
pub struct Schedule<B = BlockId> {
    /// The reachable blocks, each after all its predecessors except those that close a cycle. If the graph is
    /// reducible, the blocks of each loop follow each other.
    pub order: Vec<B>,
    /// By block: its place in `order`, or `u32::MAX`.
    pub position: Vec<u32>,
    /// Inner loops come before outer ones.
    pub loops: Vec<Loop<B>>,
    /// By block: the place in `loops` of the innermost one that holds it. Empty if there are no loops.
    enclosing: Vec<Option<u32>>,
    /// Whether every cycle is in one of `loops`.
    pub is_reducible: bool,
}

impl<B: Copy> Schedule<B> {
    /// Among the successors of a block, the first comes as early as it can.
    pub fn search<I: DoubleEndedIterator<Item = B>>(
        count: usize,
        entry: B,
        index: impl Fn(B) -> usize,
        successors: impl Fn(B) -> I,
    ) -> Self {
        let (mut order, mut position) = (Vec::new(), vec![u32::MAX; count]);
        let mut stack = vec![(entry, successors(entry))];
        position[index(entry)] = 0;
        while let Some((block, rest)) = stack.last_mut() {
            match rest.rfind(|&next| position[index(next)] == u32::MAX) {
                Some(next) => {
                    position[index(next)] = 0;
                    stack.push((next, successors(next)));
                }
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
        order.reverse();
        (0..).zip(&order).for_each(|(place, &block)| position[index(block)] = place);

        let mut edges: Vec<(u32, u32)> = Vec::new();
        (0..)
            .zip(&order)
            .for_each(|(from, &block)| edges.extend(successors(block).map(|next| (position[index(next)], from))));
        let (mut loops, mut is_reducible) = (Vec::new(), true);
        if edges.iter().any(|&(to, from)| from >= to) {
            edges.sort_unstable();
            let predecessors = |to: u32| {
                edges[edges.partition_point(|edge| edge.0 < to)..]
                    .iter()
                    .take_while(move |edge| edge.0 == to)
                    .map(|edge| edge.1)
            };
            let mut seen_for = vec![u32::MAX; order.len()];
            for header in (0..order.len() as u32).rev() {
                let mut pending: Vec<u32> = predecessors(header).filter(|&from| from >= header).collect();
                if pending.is_empty() {
                    continue;
                }
                let mut members = vec![header];
                seen_for[header as usize] = header;
                while let Some(member) = pending.pop() {
                    if member < header {
                        (is_reducible, members) = (false, Vec::new());
                        break;
                    }
                    if core::mem::replace(&mut seen_for[member as usize], header) != header {
                        members.push(member);
                        pending.extend(predecessors(member));
                    }
                }
                members.sort_unstable();
                loops.extend(
                    (!members.is_empty())
                        .then(|| Loop { blocks: members.iter().map(|&place| order[place as usize]).collect() }),
                );
            }
        }
        let mut this = Self { order, position, loops, enclosing: Vec::new(), is_reducible };
        if !this.loops.is_empty() {
            this.find_enclosing(&index);
            if is_reducible {
                this.gather_loops(&index);
            }
        }
        this
    }

    fn find_enclosing(&mut self, index: &impl Fn(B) -> usize) {
        self.enclosing = vec![None; self.position.len()];
        for (number, each) in self.loops.iter().enumerate().rev() {
            each.blocks.iter().for_each(|&block| self.enclosing[index(block)] = Some(number as u32));
        }
    }

    /// Moves the blocks of each loop up to its header.
    fn gather_loops(&mut self, index: &impl Fn(B) -> usize) {
        let (mut order, mut is_placed) = (Vec::with_capacity(self.order.len()), vec![false; self.position.len()]);
        let mut stack = vec![self.order.iter()];
        while let Some(rest) = stack.last_mut() {
            let Some(&block) = rest.find(|&&block| !is_placed[index(block)]) else {
                stack.pop();
                continue;
            };
            is_placed[index(block)] = true;
            order.push(block);
            let blocks = self.enclosing[index(block)].map(|number| &self.loops[number as usize].blocks);
            stack.extend(blocks.filter(|blocks| index(blocks[0]) == index(block)).map(|blocks| blocks.iter()));
        }
        (0..).zip(&order).for_each(|(place, &block)| self.position[index(block)] = place);
        let start = |each: &Loop<B>| self.position[index(each.blocks[0])] as usize;
        for each in &mut self.loops {
            let members = &order[start(each)..][..each.blocks.len()];
            each.blocks.copy_from_slice(members);
        }
        self.loops.sort_unstable_by_key(|each| core::cmp::Reverse(start(each)));
        self.order = order;
        self.find_enclosing(index);
    }

    /// The innermost loop that holds the block with this index.
    pub fn loop_around(&self, index: usize) -> Option<&Loop<B>> {
        Some(&self.loops[(*self.enclosing.get(index)?)? as usize])
    }
}

impl Schedule {
    pub fn of(graph: &Graph) -> Self {
        Self::search(graph.blocks.len(), Graph::ENTRY, BlockId::index, |block| graph[block].successors.iter().copied())
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.position[block.index()] != u32::MAX
    }

    pub fn loop_headed_by(&self, header: BlockId) -> Option<&Loop> {
        self.loop_around(header.index()).filter(|each| each.blocks[0] == header)
    }

    /// Whether a loop of a reducible graph holds the block. It holds none that is newer than the schedule.
    pub fn holds(&self, each: &Loop, block: BlockId) -> bool {
        let start = self.position[each.blocks[0].index()];
        self.position.get(block.index()).is_some_and(|place| (place.wrapping_sub(start) as usize) < each.blocks.len())
    }

    /// Whether the edge leads out of a loop.
    pub fn is_exit(&self, from: BlockId, to: BlockId) -> bool {
        self.is_reducible && self.loop_around(from.index()).is_some_and(|each| !self.holds(each, to))
    }

    /// Whether the edge closes a cycle.
    pub fn is_back_edge(&self, from: BlockId, to: BlockId) -> bool {
        self.position[from.index()] >= self.position[to.index()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn search(edges: &[&[usize]]) -> Schedule<usize> {
        Schedule::search(edges.len(), 0, |block| block, |block| edges[block].iter().copied())
    }

    #[test]
    fn nested_loops_come_inner_first() {
        let schedule = search(&[&[1], &[2, 5], &[3, 4], &[2], &[1], &[], &[0]]);
        assert!(schedule.is_reducible);
        assert_eq!(schedule.order, [0, 1, 2, 3, 4, 5]);
        assert_eq!(
            schedule.loops.iter().map(|each| &each.blocks[..]).collect::<Vec<_>>(),
            [&[2, 3][..], &[1, 2, 3, 4]]
        );
    }

    #[test]
    fn a_way_out_comes_after_the_whole_loop() {
        let schedule = search(&[&[1], &[4, 2], &[5, 3], &[1], &[], &[4]]);
        assert_eq!(schedule.order, [0, 1, 2, 3, 5, 4]);
        assert_eq!(schedule.loop_around(3).map(|each| &each.blocks[..]), Some(&[1, 2, 3][..]));
        assert!(schedule.loop_around(5).is_none());
    }

    #[test]
    fn a_cycle_with_two_entries_is_no_loop() {
        let schedule = search(&[&[1, 2], &[2], &[1]]);
        assert!(!schedule.is_reducible);
        assert!(schedule.loops.is_empty());
    }
}
