//! Basic blocks and the edges between them.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use crate::Error;
use crate::bytecode::Body;

/// The most pairs of a block and a handler that covers it that a method may have.
pub const MAX_HANDLER_EDGES: usize = 1 << 22;

#[derive(Clone, Debug)]
pub(crate) struct Blocks {
    /// Each block's first instruction, and last the number of instructions.
    bounds: Vec<u32>,
    /// Block `n` has its successors in `edges` from entry `2n` to `2n + 1`, and its handlers from there to `2n + 2`.
    edge_bounds: Vec<u32>,
    edges: Vec<u32>,
    pub postorder: Vec<u32>,
}

/// The bounds of the blocks, and the number of edges to handlers. It fails if there are too many of those.
pub(super) fn bounds(body: &Body) -> Result<(Vec<u32>, usize), Error> {
    let mut bounds = vec![0, body.instructions.len() as u32];
    for (index, instruction) in (0..).zip(&body.instructions) {
        if !instruction.falls_through() || instruction.target().is_some() {
            bounds.push(index + 1);
            bounds.extend(body.targets(index));
        }
    }
    bounds.extend(body.handlers.iter().flat_map(|handler| [handler.start, handler.end, handler.target]));
    bounds.sort_unstable();
    bounds.dedup();
    bounds.shrink_to_fit();
    let (blocks_before, mut handler_edges) = (|index| bounds.partition_point(|&start| start < index), 0);
    for handler in &body.handlers {
        handler_edges += blocks_before(handler.end) - blocks_before(handler.start);
        if handler_edges > MAX_HANDLER_EDGES {
            return Err(body.error(handler.start, "Too many overlapping exception handlers"));
        }
    }
    Ok((bounds, handler_edges))
}

impl Blocks {
    pub fn new(body: &Body) -> Result<Self, Error> {
        if body.instructions.is_empty() {
            return Err(body.error(0, "Falling off the end of the code"));
        }
        let mut blocks =
            Self { bounds: bounds(body)?.0, edge_bounds: Vec::new(), edges: Vec::new(), postorder: Vec::new() };
        blocks.connect(body);
        blocks.order();
        Ok(blocks)
    }

    fn connect(&mut self, body: &Body) {
        let count = self.starts().len();
        let mut waiting: Vec<_> = body.handlers.iter().collect();
        waiting.sort_unstable_by_key(|handler| core::cmp::Reverse(handler.start));
        // The end and the block of each handler that covers the current block.
        let mut covering: Vec<(u32, u32)> = Vec::new();
        let (mut edges, mut edge_bounds) = (Vec::with_capacity(2 * count - 2), Vec::with_capacity(2 * count + 1));
        edge_bounds.push(0);
        // For each block, the last list that it was put in.
        let mut listed_in = vec![0; count];
        let mut add_list = |list: &mut dyn Iterator<Item = u32>| {
            let number = edge_bounds.len();
            edges.extend(list.filter(|&block| core::mem::replace(&mut listed_in[block as usize], number) != number));
            edge_bounds.push(edges.len() as u32);
        };
        for block in 0..count {
            let Range { start, end } = self.range(block);
            let next = (body.instructions[end as usize - 1].falls_through() && block + 1 < count).then_some(block + 1);
            let targets = body.targets(end - 1).map(|target| self.containing(target));
            add_list(&mut next.into_iter().chain(targets).map(|block| block as u32));

            covering.retain(|&(handler_end, _)| handler_end > start);
            while let Some(handler) = waiting.pop_if(|handler| handler.start == start) {
                covering.push((handler.end, self.containing(handler.target) as u32));
            }
            add_list(&mut covering.iter().map(|&(_, block)| block));
        }
        (self.edges, self.edge_bounds) = (edges, edge_bounds);
    }

    fn order(&mut self) {
        let mut seen = vec![false; self.starts().len()];
        let mut postorder = Vec::with_capacity(seen.len());
        seen[0] = true;
        let mut path = vec![(0, self.edges(0..2).iter())];
        while let Some((block, edges)) = path.last_mut() {
            if let Some(&next) = edges.rfind(|&&next| !seen[next as usize]) {
                let first = 2 * next as usize;
                seen[next as usize] = true;
                path.push((next, self.edges(first..first + 2).iter()));
            } else {
                postorder.push(*block);
                path.pop();
            }
        }
        self.postorder = postorder;
    }

    pub fn starts(&self) -> &[u32] {
        &self.bounds[..self.bounds.len() - 1]
    }

    pub fn containing(&self, index: u32) -> usize {
        self.starts().partition_point(|&start| start <= index) - 1
    }

    pub fn range(&self, block: usize) -> Range<u32> {
        self.bounds[block]..self.bounds[block + 1]
    }

    fn edges(&self, lists: Range<usize>) -> &[u32] {
        &self.edges[self.edge_bounds[lists.start] as usize..self.edge_bounds[lists.end] as usize]
    }

    pub fn successors(&self, block: usize) -> &[u32] {
        self.edges(2 * block..2 * block + 1)
    }

    pub fn handlers(&self, block: usize) -> &[u32] {
        self.edges(2 * block + 1..2 * block + 2)
    }
}
