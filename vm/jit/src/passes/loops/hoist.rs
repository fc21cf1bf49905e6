//! Moves out of a loop what is the same in every turn: arithmetic, guards, and loads that the loop cannot change.
//!
//! A guard that moves may fail although the loop would never have reached it; that loop is then trusted
//! less. A load relies on the tests before it, so once a test stays behind, nothing moves that uses its operands.

use alloc::vec::Vec;

use hashbrown::{HashMap, HashSet};

use super::{LoopView, Trust};
use crate::ir::{Access, Effect, Graph, Inputs, NodeId, Op, Place, Test};

/// A loop must turn so often before anything is worth a register for all of it.
const MIN_TURNS: f32 = 1.5;
/// And so often before it is worth the risk that two arrays are the same.
const MIN_TURNS_TO_COMPARE: f32 = 10.0;
const MAX_COMPARISONS: usize = 3;

/// What moves and is the same as something that has moved gets an entry in `replacements`. With `may_compare`, an
/// element moves even if the loop stores into arrays of its type, under guards that those are other arrays. Says
/// whether that may be worth a second run.
pub fn hoist_invariants(
    graph: &mut Graph,
    view: &LoopView,
    may_compare: bool,
    replacements: &mut Vec<Option<NodeId>>,
) -> bool {
    if view.turns(graph) < MIN_TURNS {
        return false;
    }
    let trusts_arrays = view.trust == Trust::Profile && view.turns(graph) >= MIN_TURNS_TO_COMPARE;
    let stores: Vec<NodeId> =
        view.nodes(graph).filter(|&node| trusts_arrays && matches!(graph[node].op, Op::Store(_))).collect();
    let mut would_compare = false;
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
            let mut rivals = Inputs::new();
            let moves = is_usual
                && inputs.iter().all(is_invariant)
                && match op {
                    Op::Guard { .. } => may_guard,
                    Op::Load(access) => {
                        let mut is_spared = |effect: &Effect| {
                            let is_comparable = trusts_arrays && matches!(effect, Effect::Writes(Place::Element(_)));
                            would_compare |= is_comparable;
                            is_comparable
                                && may_compare
                                && other_arrays(graph, view, &stores, node).map(|found| rivals = found).is_some()
                        };
                        access.is_plain()
                            && access != Access::STRING_CHAR
                            && is_independent()
                            && (access.place.is_immutable()
                                || effects.iter().all(|effect| !effect.may_change(access.place) || is_spared(effect)))
                    }
                    _ => op.is_total() || op.is_function() && is_independent(),
                };
            if moves {
                for rival in rivals {
                    let (op, arrays) =
                        (Op::Guard { test: Test::NOT_EQUAL, is_hoisted: true }, [graph[node].inputs[0], rival]);
                    let guard = graph.create(block, op, None, &arrays, entry_state);
                    graph.insert_before_exit(view.preheader(graph), guard);
                }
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
    would_compare
}

/// The arrays of a load's type that `stores` go into, if they are few and invariant, and none is known to be its own.
fn other_arrays(graph: &Graph, view: &LoopView, stores: &[NodeId], load: NodeId) -> Option<Inputs> {
    let Op::Load(access) = graph[load].op else { return None };
    let rivals = stores.iter().filter(|&&store| graph[store].op.effect() == Effect::Writes(access.place));
    let mut arrays: Inputs = rivals.map(|&store| graph[store].inputs[0]).collect();
    arrays.sort_unstable();
    arrays.dedup();
    let may_differ = |&array: &NodeId| view.is_invariant(graph, array) && array != graph[load].inputs[0];
    (arrays.len() <= MAX_COMPARISONS && arrays.iter().all(may_differ)).then_some(arrays)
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
