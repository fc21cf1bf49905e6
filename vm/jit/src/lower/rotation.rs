//! Loops that test at their top get the test twice: once on the way in, and once after the body, where it branches back.
//!
//! The graph stays as it is. Its header is lowered twice, and each copy leads to the body and to the way out, which
//! merge the copies' values like those of any paths that meet.

use crate::ir::{BlockId, Graph, Loop, Op, Schedule};

const MAX_NODES: usize = 10;
const MIN_TURNS: f32 = 2.0;

#[derive(Clone, Copy)]
pub struct Rotation {
    pub header: BlockId,
    /// The successor of the header at which the code's loop starts.
    pub body: BlockId,
    /// The second copy of the header follows this block.
    pub last: BlockId,
}

impl Rotation {
    pub fn of(graph: &Graph, schedule: &Schedule, each: &Loop) -> Option<Self> {
        let (header, last) = (each.blocks[0], *each.blocks.last()?);
        let block = &graph[header];
        let mut staying = block.successors.iter().filter(|&&next| schedule.holds(each, next));
        let body = *staying.next().filter(|_| schedule.is_reducible && staying.next().is_none())?;
        let is_plain = |op: Op| !op.is_safepoint() || op == Op::Poll { checks_stack: false };
        let is_small_test = matches!(graph[graph.exit(header)].op, Op::Branch(_))
            && block.nodes.len() <= MAX_NODES
            && block.nodes.iter().all(|&node| is_plain(graph[node].op));
        let is_hot = !block.is_cold && block.frequency >= MIN_TURNS * graph[block.predecessors[0]].frequency;
        (is_small_test && is_hot).then_some(Self { header, body, last })
    }
}
