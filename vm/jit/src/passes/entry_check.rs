//! Removes the stack check of a method that calls no other. Its frame fits in the headroom, and its loops poll.

use crate::ir::{Graph, Op, Schedule};

pub fn remove_if_leaf(graph: &mut Graph, schedule: &Schedule) {
    let mut nodes = schedule.order.iter().flat_map(|&block| &graph[block].nodes);
    if !nodes.any(|&node| matches!(graph[node].op, Op::Call { .. })) {
        let entry = &mut graph.blocks[Graph::ENTRY.index()];
        entry.nodes.retain(|node| graph.nodes[node.index()].op != Op::Poll { checks_stack: true });
    }
}
