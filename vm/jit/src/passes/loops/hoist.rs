//! Moves out of a loop what is the same in every turn: arithmetic, guards, and loads that the loop cannot change.
//!
//! A guard that moves may fail although the loop would never have reached it; that loop is then trusted
//! less. A load relies on the tests before it, so once a test stays behind, nothing moves that uses its operands.

use alloc::vec::Vec;

use hashbrown::{HashMap, HashSet};

use super::{LoopView, Trust};
use crate::ir::{Access, Effect, Graph, NodeId, Op};

/// A loop must turn so often before anything is worth a register for all of it.
const MIN_TURNS: f32 = 1.5;

/// What moves and is the same as something that has moved gets an entry in `replacements`.
pub fn hoist_invariants(graph: &mut Graph, view: &LoopView, replacements: &mut Vec<Option<NodeId>>) {
    if view.turns(graph) < MIN_TURNS {
        return;
    }
    let mut effects: Vec<Effect> = Vec::new();
    for effect in view.nodes(graph).map(|node| graph[node].op.effect()) {
        if !effects.contains(&Effect::Anything) && !effects.contains(&effect) {
            effects.push(effect);
        }
    }
    let (mut tested, mut moved) = (HashSet::new(), HashMap::new());
    // The functions that are the same in every turn but have not moved. A test of one is a test of its inputs.
    let mut stayed = HashSet::new();
    let entry_state = (view.trust > Trust::Nothing).then(|| view.entry_state(graph));
    for &block in view.blocks() {
        let is_usual = view.is_usual(graph, block);
        let may_guard = view.trust == Trust::Profile || view.trust > Trust::Nothing && view.always_runs(graph, block);
        let mut nodes = core::mem::take(&mut graph[block].nodes);
        nodes.retain(|&node| {
            graph[node].inputs.iter_mut().for_each(|input| *input = Graph::resolve(replacements, *input));
            let (op, inputs) = (graph[node].op, &graph[node].inputs);
            let is_invariant = |&input: &NodeId| view.is_invariant(graph, input);
            if !inputs.iter().all(|input| is_invariant(input) || stayed.contains(input)) {
                return true;
            }
            let is_independent = || !inputs.iter().any(|&input| is_tested(graph, input, &tested));
            let moves = is_usual
                && inputs.iter().all(is_invariant)
                && match op {
                    Op::Guard { .. } => may_guard,
                    Op::Load(access) => {
                        access.is_plain()
                            && access != Access::STRING_CHAR
                            && is_independent()
                            && (access.place.is_immutable()
                                || !effects.iter().any(|effect| effect.may_change(access.place)))
                    }
                    _ => op.is_total() || op.is_function() && is_independent(),
                };
            if moves {
                if let Op::Guard { test, .. } = op {
                    (graph[node].op, graph[node].state) = (Op::Guard { test, is_hoisted: true }, entry_state);
                }
                let same = *moved.entry((graph[node].op, graph[node].inputs.clone())).or_insert(node);
                if same == node {
                    graph.insert_before_exit(view.preheader(graph), node);
                } else {
                    replacements.resize(graph.nodes.len(), None);
                    replacements[node.index()] = Some(same);
                }
            } else if matches!(op, Op::Guard { .. } | Op::Branch(_) | Op::Switch(_)) {
                note_tested(graph, node, &mut tested);
            } else if op.is_function() {
                stayed.insert(node);
            }
            !moves
        });
        graph[block].nodes = nodes;
    }
}

/// A test of a new array's class or length has the operands of the allocation, and not the array, as its own.
fn is_tested(graph: &Graph, node: NodeId, tested: &HashSet<NodeId>) -> bool {
    tested.contains(&node)
        || matches!(graph[node].op, Op::NewArray(_)) && graph[node].inputs.iter().any(|input| tested.contains(input))
}

/// Adds the values that a test is about: its operands, and what those are functions of. It is about a constant only if
/// it has no other operand, as when an earlier pass has found a value to be always null.
fn note_tested(graph: &Graph, test: NodeId, tested: &mut HashSet<NodeId>) {
    let mut pending: Vec<NodeId> = graph[test].inputs.to_vec();
    if pending.iter().all(|&node| graph.bits(node).is_some()) {
        tested.extend(&pending);
    }
    while let Some(node) = pending.pop() {
        if graph.bits(node).is_none() && tested.insert(node) && graph[node].op.is_function() {
            pending.extend(&graph[node].inputs);
        }
    }
}
