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
    /// Whether constants pass the test on the way in.
    pub is_entered: bool,
}

impl Rotation {
    pub fn of(graph: &Graph, schedule: &Schedule, each: &Loop) -> Option<Self> {
        let (header, last) = (each.blocks[0], *each.blocks.last()?);
        let block = &graph[header];
        let mut staying = block.successors.iter().filter(|&&next| schedule.holds(each, next));
        let body = *staying.next().filter(|_| schedule.is_reducible && staying.next().is_none())?;
        let is_plain = |op: Op| !op.is_safepoint() || op == Op::Poll { checks_stack: false };
        let is_small_test = block.nodes.len() <= MAX_NODES && block.nodes.iter().all(|&node| is_plain(graph[node].op));
        let is_hot = !block.is_cold && block.frequency >= MIN_TURNS * graph[block.predecessors[0]].frequency;
        let exit = &graph[graph.exit(header)];
        let first = |position: usize| {
            let node = exit.inputs[position];
            graph.bits(if block.phis.contains(&node) { graph[node].inputs[0] } else { node })
        };
        let Op::Branch(test) = exit.op else { return None };
        let test = test.negated_unless(block.successors[0] == body);
        let has_one_way_in = block.predecessors[1..].iter().all(|&from| schedule.holds(each, from));
        let is_entered =
            first(0).zip(first(1)).is_some_and(|(left, right)| test.holds(graph.kind(exit.inputs[0]), left, right));
        (is_small_test && is_hot && has_one_way_in).then_some(Self { header, body, last, is_entered })
    }
}
