//! The values that move by the same step in each turn of a loop, and the test of one that ends it.

use ibrik_classfile::Kind;
use ibrik_classfile::bytecode::Condition;

use super::LoopView;
use super::linear::Linear;
use crate::ir::{BlockId, Graph, NodeId, Op, Order, Test};

/// Larger constant steps are not worth the care for overflow.
const LARGEST_STEP: u64 = 1 << 24;

/// What each turn adds to an int or long, up to overflow, if that is invariant.
pub fn step_of(graph: &Graph, view: &LoopView, node: NodeId) -> Option<Linear> {
    if !matches!(graph.kind(node), Kind::Int | Kind::Long) {
        return None;
    }
    let mut step = Linear::default();
    for &(phi, factor) in Linear::of(graph, view, node)?.terms.iter().filter(|term| !view.is_invariant(graph, term.0)) {
        let later = &graph[phi].inputs[1..];
        let mut steps = later.iter().map(|&next| Linear::of(graph, view, next)?.minus(&Linear::term(graph, phi)));
        let own = steps
            .next()?
            .filter(|own| own.is_invariant(graph, view) && steps.all(|other| other.as_ref() == Some(own)))?;
        step = step.plus_multiple(&own, factor)?;
    }
    (step.constant.unsigned_abs() <= LARGEST_STEP).then_some(step)
}

/// An int or long that moves by one step in each turn, and that lets the loop go on only up to a limit.
pub struct Counter {
    pub value: NodeId,
    pub step: Linear,
    pub limit: NodeId,
    /// It holds between the value and the limit where the loop goes on. It is `!=` only with a step of one.
    pub test: Test,
    /// The block that ends in the test, and the position of its successor in the loop.
    pub block: BlockId,
    pub way: usize,
}

impl Counter {
    pub fn find(graph: &Graph, view: &LoopView) -> Option<Self> {
        view.blocks().iter().find_map(|&block| {
            let exit = graph.exit(block);
            let Op::Branch(test) = graph[exit].op else { return None };
            let stays = [0, 1].map(|way| view.contains(graph[block].successors[way]));
            let is_own = view.schedule.loop_around(block.index()).is_some_and(|each| each.blocks[0] == view.header());
            if stays[0] == stays[1] || !is_own || !view.always_runs(graph, block) {
                return None;
            }
            Self::tested_by(graph, view, exit, test.negated_unless(stays[0]), usize::from(stays[1]))
        })
    }

    fn tested_by(graph: &Graph, view: &LoopView, node: NodeId, test: Test, way: usize) -> Option<Self> {
        let (left, right) = (graph[node].inputs[0], graph[node].inputs[1]);
        let (test, value, limit) =
            if view.is_invariant(graph, right) { (test, left, right) } else { (test.swapped(), right, left) };
        if test.order != Order::Signed || test.condition == Condition::Equal || !view.is_invariant(graph, limit) {
            return None;
        }
        let counter = Self { value, step: step_of(graph, view, value)?, limit, test, block: graph[node].block, way };
        let may_approach = match (counter.step.as_constant(), test.condition) {
            (step, Condition::NotEqual) => step.is_some_and(|step| step.abs() == 1),
            (step, _) => step.is_none_or(|step| step.signum() == counter.direction()),
        };
        may_approach.then_some(counter)
    }

    /// 1 if it rises, and -1 if it falls.
    pub fn direction(&self) -> i64 {
        match self.test.condition {
            Condition::Less | Condition::LessOrEqual => 1,
            Condition::NotEqual => self.step.constant,
            _ => -1,
        }
    }

    /// The difference between the farthest value that passes the test and the limit.
    pub fn slack(&self) -> i64 {
        if self.test.condition.holds(0, 0) { 0 } else { -self.direction() }
    }

    /// The test for a value that has not reached another.
    pub fn short_of(&self) -> Test {
        Test::signed(if self.direction() > 0 { Condition::Less } else { Condition::Greater })
    }

    /// The first block that runs only if the test has held.
    pub fn body(&self, graph: &Graph) -> BlockId {
        graph[self.block].successors[self.way]
    }

    /// Writes the test and the limit back to the branch.
    pub fn update_branch(&self, graph: &mut Graph) {
        let exit = graph.exit(self.block);
        graph[exit].op = Op::Branch(self.test.negated_unless(self.way == 0));
        graph[exit].inputs = [self.value, self.limit][..].into();
    }
}

/// A loop that has never ended has a guard in place of its test. This makes a branch of it again.
pub fn expose_exit(graph: &mut Graph, view: &LoopView) {
    let header = view.header();
    if view.blocks().iter().flat_map(|&block| &graph[block].successors).any(|&next| !view.contains(next)) {
        return;
    }
    let found = graph[header].nodes.iter().enumerate().find_map(|(position, &node)| match graph[node].op {
        Op::Guard { test, is_hoisted: false } => {
            Some((position, node, Counter::tested_by(graph, view, node, test, 0)?))
        }
        _ => None,
    });
    let Some((position, guard, counter)) = found else { return };
    let (body, exit) = (graph.split(header, position + 1), graph.add_block_like(header, 0.0));
    graph[header].nodes.remove(position);
    let leave = graph.push(exit, Op::Deoptimize, None, &[]);
    (graph[leave].state, graph[exit].is_cold) = (graph[guard].state, true);
    graph.end_with_branch(header, counter.test, [counter.value, counter.limit], [body, exit]);
}
