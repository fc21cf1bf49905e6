//! Jump threading. An inlined method that returns a boolean leaves a block that only tests a phi of constants; each
//! predecessor with a constant goes straight to where the test leads.

use alloc::vec;
use alloc::vec::Vec;

use crate::ir::{BlockId, Graph, Op, Schedule};

/// Says whether it changed anything.
pub fn thread_branches(graph: &mut Graph, schedule: &Schedule) -> bool {
    let (mut uses, mut is_state_seen) = (vec![0u32; graph.nodes.len()], vec![false; graph.states.len()]);
    for &node in schedule.order.iter().flat_map(|&block| graph[block].phis.iter().chain(&graph[block].nodes)) {
        let states = graph
            .state_chain(graph[node].state)
            .take_while(|state| !core::mem::replace(&mut is_state_seen[state.index()], true));
        let values = states.flat_map(|state| graph.real_values(graph[state].values.iter().map(|&(_, value)| value)));
        graph[node].inputs.iter().copied().chain(values).for_each(|value| uses[value.index()] += 1);
    }
    let only_tests_phi = |&block: &BlockId| {
        matches!((&graph[block].phis[..], &graph[block].nodes[..]), ([phi], [_]) if uses[phi.index()] == 1)
            && !graph[block].predecessors.iter().any(|&from| schedule.is_back_edge(from, block))
    };
    let candidates: Vec<_> = schedule.order.iter().copied().filter(only_tests_phi).collect();
    candidates.into_iter().filter(|&block| thread_block(graph, block)).count() > 0
}

fn thread_block(graph: &mut Graph, block: BlockId) -> bool {
    let (phi, exit) = (graph[block].phis[0], graph.exit(block));
    let Op::Branch(test) = graph[exit].op else { return false };
    let Some(right) = graph.bits(graph[exit].inputs[1]).filter(|_| graph[exit].inputs[0] == phi) else { return false };
    if graph[phi].inputs.iter().all(|&input| graph.bits(input).is_none()) {
        return false;
    }
    // The branch's successors gain predecessors, so it reaches each through a new block.
    let targets = [0, 1].map(|way| {
        let target = graph[block].successors[way];
        let between = graph.add_block();
        graph[between].frequency = graph[target].frequency;
        let jump = graph.create(between, Op::Goto, None, &[], None);
        graph[between].nodes.push(jump);
        graph[between].is_cold = graph[target].is_cold;
        graph[between].predecessors.push(block);
        graph[block].successors[way] = between;
        graph[target].predecessors.clear();
        graph.add_edge(between, target);
        target
    });
    for position in (0..graph[phi].inputs.len()).rev() {
        if let Some(left) = graph.bits(graph[phi].inputs[position]) {
            graph[phi].inputs.remove(position);
            let from = graph[block].predecessors.remove(position);
            graph[from].successors.clear();
            graph.add_edge(from, targets[usize::from(!test.holds(graph.kind(phi), left, right))]);
        }
    }
    if graph[block].predecessors.is_empty() {
        for target in targets {
            graph[target].predecessors.remove(0);
        }
    }
    true
}
