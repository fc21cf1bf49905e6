//! Removes the nodes whose results nothing needs, not even a deoptimisation.

use alloc::vec;
use alloc::vec::Vec;

use crate::ir::{Graph, NodeId, Schedule};

pub fn remove(graph: &mut Graph, schedule: &Schedule) {
    let (mut is_needed, mut is_state_seen) = (vec![false; graph.nodes.len()], vec![false; graph.states.len()]);
    let all = schedule.order.iter().flat_map(|&block| &graph[block].nodes);
    let mut pending: Vec<NodeId> = all.copied().filter(|&node| !graph[node].op.is_removable()).collect();
    while let Some(node) = pending.pop() {
        if !core::mem::replace(&mut is_needed[node.index()], true) {
            pending.extend(&graph[node].inputs);
            for state in graph
                .state_chain(graph[node].state)
                .take_while(|state| !core::mem::replace(&mut is_state_seen[state.index()], true))
            {
                pending.extend(graph[state].values.iter().map(|&(_, value)| value));
            }
        }
    }
    for block in &mut graph.blocks {
        block.phis.retain(|node| is_needed[node.index()]);
        block.nodes.retain(|node| is_needed[node.index()]);
    }
}
