//! The passes over loops, in their order, and what they know of one loop. They need a reducible graph.

mod constants;
mod counter;
mod hoist;
mod linear;
mod predicates;
mod range_checks;
mod reductions;
mod strips;
mod unroll;
mod vectorize;

use alloc::vec::Vec;

use ibrik_runtime::compiled::Request;

use self::counter::Counter;
use crate::ir::{BlockId, Dominance, Graph, Inputs, Loop, NodeId, Op, Schedule, State, StateId, Substitution};

/// What may be required before a loop, on pain of deoptimisation. Each failure there takes it down a level.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Trust {
    Nothing,
    /// The checks that are the same in every turn.
    Invariants,
    /// Also those on counters, for all the turns that the counter allows.
    Counters,
    /// Also the checks that some turns skip, and that a loop which has been short stays so.
    Profile,
}

/// How the method's earlier code has fared.
pub struct History {
    speculates: bool,
    failed_loops: Vec<(u32, u32)>,
}

impl History {
    /// Each further failure takes all the method's loops down a level, which bounds its compilations.
    const TOLERATED_FAILURES: usize = 3;

    pub fn of(request: &Request) -> Self {
        Self { speculates: request.speculates, failed_loops: request.failed_loops() }
    }

    /// For the loop that starts in this state.
    fn trust(&self, start: &State) -> Trust {
        let own = self.failed_loops.iter().filter(|&&failed| failed == (start.method.address(), start.index)).count();
        let levels = [Trust::Profile, Trust::Counters, Trust::Invariants];
        let level = levels.get(own.max(self.failed_loops.len().saturating_sub(Self::TOLERATED_FAILURES)));
        level.copied().filter(|_| self.speculates).unwrap_or(Trust::Nothing)
    }
}

/// Takes out of each turn what is the same in all, the checks on counters, and the poll.
pub fn move_out(graph: &mut Graph, schedule: &mut Schedule, history: &History) {
    let mut replacements = Vec::new();
    for_each_loop(graph, schedule, Some(history), |graph, view| {
        // The arrays that a loop stores into may themselves have to move first.
        for may_compare in [false, true] {
            if !hoist::hoist_invariants(graph, view, may_compare, &mut replacements) {
                break;
            }
        }
    });
    if !replacements.is_empty() {
        graph.replace(&replacements);
    }
    // Nothing is hoisted after this: an access that has lost its range check must stay where it is.
    for_each_loop(graph, schedule, Some(history), counter::expose_exit);
    for_each_loop(graph, schedule, Some(history), range_checks::predicate);
}

/// Lets the innermost loops do several turns at a time.
pub fn widen(graph: &mut Graph, schedule: &mut Schedule, has_vectors: bool) {
    for_each_loop(graph, schedule, None, |graph, view| {
        move_poll_to_end(graph, view);
        if !view.is_innermost() || graph[view.header()].is_cold {
            return;
        }
        // Only a loop whose counter is known to reach its limit soon has lost its poll.
        let is_bounded = view.nodes(graph).all(|node| !graph[node].op.is_safepoint());
        let counter = is_bounded.then(|| Counter::find(graph, view)).flatten();
        if !counter.as_ref().is_some_and(|counter| has_vectors && vectorize::vectorize(graph, view, counter)) {
            constants::keep_constants(graph, view);
            counter.inspect(|counter| unroll::unroll(graph, view, counter));
        }
    });
}

/// A loop that is left in its first turn then has no poll to pay for.
fn move_poll_to_end(graph: &mut Graph, view: &LoopView) {
    if let (Some(poll), &[latch]) = (view.poll(graph), view.latches(graph)) {
        let mut next_turn = Substitution::of_phis(graph, view.header(), |_, phi| graph[phi].inputs[1]);
        graph[poll].state = graph[poll].state.map(|state| next_turn.state(graph, state));
        graph[view.header()].nodes.remove(0);
        graph.insert_before_exit(latch, poll);
    }
}

/// Runs a pass on each loop with one way in, inner ones first, and renews the schedule if it has added blocks.
fn for_each_loop(
    graph: &mut Graph,
    schedule: &mut Schedule,
    history: Option<&History>,
    mut pass: impl FnMut(&mut Graph, &LoopView),
) {
    let (dominance, count) = (Dominance::of(graph, schedule), graph.blocks.len());
    for each in &schedule.loops {
        let mut view = LoopView { each, schedule, dominance: &dominance, trust: Trust::Nothing };
        if !view.contains(view.preheader(graph)) && view.latches(graph).iter().all(|&latch| view.contains(latch)) {
            let start = view.poll(graph).and_then(|poll| graph[poll].state);
            view.trust = history.zip(start).map_or(Trust::Nothing, |(history, start)| history.trust(&graph[start]));
            pass(graph, &view);
        }
    }
    if graph.blocks.len() != count {
        *schedule = Schedule::of(graph);
    }
}

/// A loop with one way in, which is the first of its header.
struct LoopView<'a> {
    each: &'a Loop,
    schedule: &'a Schedule,
    dominance: &'a Dominance,
    trust: Trust,
}

impl<'a> LoopView<'a> {
    /// A block that runs in fewer of the loop's turns gives nothing to the preheader.
    const USUAL: f32 = 0.3;

    fn blocks(&self) -> &'a [BlockId] {
        &self.each.blocks
    }

    fn header(&self) -> BlockId {
        self.blocks()[0]
    }

    fn preheader(&self, graph: &Graph) -> BlockId {
        graph[self.header()].predecessors[0]
    }

    fn latches<'g>(&self, graph: &'g Graph) -> &'g [BlockId] {
        &graph[self.header()].predecessors[1..]
    }

    /// All but the phis.
    fn nodes(&self, graph: &Graph) -> impl Iterator<Item = NodeId> + Clone {
        self.blocks().iter().flat_map(|&block| &graph[block].nodes).copied()
    }

    fn contains(&self, block: BlockId) -> bool {
        self.schedule.holds(self.each, block)
    }

    fn is_innermost(&self) -> bool {
        self.blocks()[1..].iter().all(|&block| self.schedule.loop_headed_by(block).is_none())
    }

    fn is_invariant(&self, graph: &Graph, node: NodeId) -> bool {
        graph[node].op.is_constant() || !self.contains(graph[node].block)
    }

    /// Whether the node is a phi of the header.
    fn carries(&self, graph: &Graph, node: NodeId) -> bool {
        graph[node].op == Op::Phi && graph[node].block == self.header()
    }

    fn is_usual(&self, graph: &Graph, block: BlockId) -> bool {
        !graph[block].is_cold && graph[block].frequency >= Self::USUAL * graph[self.header()].frequency
    }

    /// Whether every whole turn runs the block.
    fn always_runs(&self, graph: &Graph, block: BlockId) -> bool {
        self.latches(graph).iter().all(|&latch| self.dominance.dominates(block, latch))
    }

    /// How often the loop turns for each time that it is entered.
    fn turns(&self, graph: &Graph) -> f32 {
        graph[self.header()].frequency / graph[self.preheader(graph)].frequency.max(f32::MIN_POSITIVE)
    }

    /// The poll that starts each turn.
    fn poll(&self, graph: &Graph) -> Option<NodeId> {
        graph[self.header()].nodes.first().copied().filter(|&node| graph[node].op == Op::Poll { checks_stack: false })
    }

    /// The state for guards in the preheader.
    fn entry_state(&self, graph: &mut Graph) -> StateId {
        let state = self.poll(graph).and_then(|poll| graph[poll].state).expect("a loop that is trusted has a poll");
        Substitution::of_phis(graph, self.header(), |_, phi| graph[phi].inputs[0]).state(graph, state)
    }

    /// Computes in the preheader what a [linear](linear::Linear) value is in the first turn.
    fn first_value(&self, graph: &mut Graph, node: NodeId) -> NodeId {
        if self.is_invariant(graph, node) {
            return node;
        }
        if self.carries(graph, node) {
            return graph[node].inputs[0];
        }
        let inputs: Inputs =
            graph[node].inputs.clone().into_iter().map(|input| self.first_value(graph, input)).collect();
        graph.compute(self.preheader(graph), graph[node].op, graph.kind(node), &inputs)
    }

    /// Makes a block on the way in, with a phi for each of the header's that is the latter's new first value. It
    /// ends in the jump to the header.
    fn add_outer_header(&self, graph: &mut Graph) -> BlockId {
        let preheader = self.preheader(graph);
        let outer = graph.split_exit(preheader);
        graph.add_edge(preheader, outer);
        for phi in graph[self.header()].phis.clone() {
            let copy = graph.add_phi(outer, &[graph[phi].inputs[0]]);
            graph[phi].inputs[0] = copy;
        }
        outer
    }
}

/// Whether the node can run a second time, if the turn that it is in starts again.
fn is_repeatable(op: Op) -> bool {
    op.is_function()
        || matches!(op, Op::Guard { .. } | Op::Poll { .. } | Op::Branch(_) | Op::Goto)
        || matches!(op, Op::Load(access) if access.is_plain())
}
