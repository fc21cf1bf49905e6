//! Replaces the range checks on a loop's counter by checks of its first and last value before the loop.

use alloc::vec::Vec;

use ibrik_classfile::bytecode::{BinaryOperation, Condition};
use ibrik_classfile::{BasicType, Kind};

use super::LoopView;
use crate::ir::{Graph, NodeId, Op, Order, Test};

/// The checks before the loop must cost less than those that they replace.
const MIN_TURNS: f32 = 4.0;

/// An int that moves by one step in each turn, and that the header lets into the body only up to a limit.
struct Counter {
    phi: NodeId,
    first: NodeId,
    step: NodeId,
    limit: NodeId,
    /// It holds between the counter and the limit in the body.
    test: Test,
}

impl Counter {
    fn find(graph: &Graph, view: &LoopView) -> Option<Self> {
        let (header, exit) = (view.header(), &graph[graph.exit(view.header())]);
        let Op::Branch(test @ Test { order: Order::Signed, .. }) = exit.op else { return None };
        let stays = [0, 1].map(|way| view.contains(graph[header].successors[way]));
        let test = (stays[0] != stays[1]).then(|| test.negated_unless(stays[0]))?;
        let (test, phi, limit) = match graph[header].phis.contains(&exit.inputs[0]) {
            true => (test, exit.inputs[0], exit.inputs[1]),
            false => (test.swapped(), exit.inputs[1], exit.inputs[0]),
        };
        let (&first, later) = graph[phi]
            .inputs
            .split_first()
            .filter(|_| graph[header].phis.contains(&phi) && graph.kind(phi) == Kind::Int)?;
        let step = offset_from(graph, view, phi, later[0])??;
        let is_steady = later.iter().all(|&next| offset_from(graph, view, phi, next) == Some(Some(step)));
        let has_direction = !matches!(test.condition, Condition::Equal | Condition::NotEqual);
        let counter = Self { phi, first, step, limit, test };
        let may_approach = graph.integer(step).is_none_or(|step| (step > 0) == counter.rises());
        (is_steady && has_direction && may_approach && view.is_invariant(graph, limit)).then_some(counter)
    }

    fn rises(&self) -> bool {
        matches!(self.test.condition, Condition::Less | Condition::LessOrEqual)
    }

    /// The difference between the limit and the farthest value in the body.
    fn slack(&self) -> i64 {
        match self.test.condition {
            Condition::Less => -1,
            Condition::Greater => 1,
            _ => 0,
        }
    }
}

/// If `value` is `phi` plus something invariant, that; `Some(None)` if it is `phi` itself.
fn offset_from(graph: &Graph, view: &LoopView, phi: NodeId, value: NodeId) -> Option<Option<NodeId>> {
    match (graph[value].op, &graph[value].inputs[..]) {
        _ if value == phi => Some(None),
        (Op::Binary(BinaryOperation::Add), &[base, offset] | &[offset, base])
            if base == phi && view.is_invariant(graph, offset) =>
        {
            Some(Some(offset))
        }
        _ => None,
    }
}

/// Adds to the preheader. It computes in longs, where sums of ints cannot overflow.
struct Preheader<'a> {
    graph: &'a mut Graph,
    view: &'a LoopView<'a>,
    counter: &'a Counter,
    made: Vec<NodeId>,
}

impl Preheader<'_> {
    fn add(&mut self, op: Op, kind: Option<Kind>, inputs: &[NodeId]) -> NodeId {
        if let Some(&same) =
            self.made.iter().find(|&&node| self.graph[node].op == op && self.graph[node].inputs[..] == *inputs)
        {
            return same;
        }
        let node =
            self.graph.create(self.view.preheader, op, kind, inputs, self.view.entry_state.filter(|_| kind.is_none()));
        self.graph.insert_before_exit(self.view.preheader, node);
        self.made.push(node);
        node
    }

    fn sum(&mut self, ints: impl IntoIterator<Item = NodeId>, mut constant: i64) -> NodeId {
        let mut terms = Vec::new();
        for int in ints {
            match self.graph.integer(int) {
                Some(value) => constant += value,
                None => terms.push(self.add(Op::Convert(BasicType::Long), Some(Kind::Long), &[int])),
            }
        }
        if constant != 0 || terms.is_empty() {
            terms.push(self.graph.constant(Kind::Long, constant as u64));
        }
        terms
            .into_iter()
            .reduce(|left, right| self.add(Op::Binary(BinaryOperation::Add), Some(Kind::Long), &[left, right]))
            .expect("there is a term")
    }

    /// Requires `low <= high`, if the loop's body runs at all.
    fn require_ordered(&mut self, low: NodeId, high: NodeId) {
        if self.graph.integer(low).zip(self.graph.integer(high)).is_some_and(|(low, high)| low <= high) {
            return;
        }
        let Counter { first, limit, test, .. } = *self.counter;
        let high = self.add(Op::Select(test), Some(Kind::Long), &[first, limit, high, low]);
        self.add(Op::Guard { test: Test::AT_LEAST, is_hoisted: true }, None, &[high, low]);
    }

    /// Requires that the counter moves toward its limit and does not overflow on the way.
    fn require_steady(&mut self) {
        let (counter, zero) = (self.counter, self.sum([], 0));
        if self.graph.integer(counter.step) == Some(-counter.slack()) {
            return;
        }
        let (step, beyond) = (self.sum([counter.step], 0), self.sum([counter.limit, counter.step], counter.slack()));
        let edge = self.sum([], if counter.rises() { i32::MAX } else { i32::MIN }.into());
        for (near, far) in [(zero, step), (beyond, edge)] {
            if counter.rises() { self.require_ordered(near, far) } else { self.require_ordered(far, near) }
        }
    }

    fn require_within(&mut self, offset: Option<NodeId>, length: NodeId) {
        let (counter, zero) = (self.counter, self.sum([], 0));
        let ends = [(counter.first, 0), (counter.limit, counter.slack())];
        let [low, high] = if counter.rises() { ends } else { [ends[1], ends[0]] };
        let lowest = self.sum([low.0].into_iter().chain(offset), low.1);
        self.require_ordered(zero, lowest);
        if (high, offset) != ((length, -1), None) {
            let (end, length) = (self.sum([high.0].into_iter().chain(offset), high.1 + 1), self.sum([length], 0));
            self.require_ordered(end, length);
        }
    }
}

pub fn predicate(graph: &mut Graph, view: &LoopView) {
    let Some(counter) =
        Counter::find(graph, view).filter(|_| view.entry_state.is_some() && view.turns(graph) >= MIN_TURNS)
    else {
        return;
    };
    let mut preheader = Preheader { graph, view, counter: &counter, made: Vec::new() };
    for &block in &view.blocks[1..] {
        if !view.is_usual(preheader.graph, block) {
            continue;
        }
        let mut nodes = core::mem::take(&mut preheader.graph[block].nodes);
        nodes.retain(|&node| {
            let (graph, inputs) = (&*preheader.graph, &preheader.graph[node].inputs);
            let is_check =
                matches!(graph[node].op, Op::Guard { test: Test::BELOW, .. }) && view.is_invariant(graph, inputs[1]);
            let Some(offset) = is_check.then(|| offset_from(graph, view, counter.phi, inputs[0])).flatten() else {
                return true;
            };
            let length = inputs[1];
            preheader.require_steady();
            preheader.require_within(offset, length);
            false
        });
        preheader.graph[block].nodes = nodes;
    }
}
