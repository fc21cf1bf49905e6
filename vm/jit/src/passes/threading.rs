//! Jump threading. An inlined method that returns a boolean leaves a block that only tests a phi of constants; each
//! predecessor with a constant goes straight to where the test leads.

use alloc::vec::Vec;

use crate::ir::{BlockId, Graph, Op, Schedule};

/// Says whether it changed anything.
pub fn thread_branches(graph: &mut Graph, schedule: &Schedule) -> bool {
    let uses = graph.use_counts(schedule);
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
        graph[between].probability = core::mem::replace(&mut graph[target].probability, 1.0);
        graph[between].predecessors.push(block);
        graph[block].successors[way] = between;
        graph[target].predecessors.clear();
        graph.end_with_jump(between, target);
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

/// Joins each block to its predecessor, if nothing else leads to the one or from the other. Says whether it did.
pub fn join_blocks(graph: &mut Graph, schedule: &Schedule) -> bool {
    let mut has_changed = false;
    for &block in &schedule.order {
        while let [next] = graph[block].successors[..]
            && graph[graph.exit(block)].op == Op::Goto
            && graph[next].predecessors.len() == 1
            && graph[next].phis.is_empty()
        {
            graph.absorb(block, next);
            has_changed = true;
        }
    }
    has_changed
}
