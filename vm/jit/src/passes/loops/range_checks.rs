//! Replaces the checks on a loop's counters by checks of their first and last values before the loop, and takes the
//! poll out of its turns.

use ibrik_classfile::Kind;
use ibrik_classfile::bytecode::{BinaryOperation, Condition};

use super::counter::{Counter, step_of};
use super::linear::Linear;
use super::predicates::{Course, Predicates};
use super::{LoopView, Trust, strips};
use crate::ir::{Graph, NodeId, Op, Order, Test};

/// The checks before the loop must cost less than those that they replace.
const MIN_TURNS: f32 = 3.5;
/// A loop has been short if it may turn so many times more often without a poll than it has on average.
const SHORT: f32 = 32.0;
/// So many checks of one loop are looked at, since each is compared with those before.
const MAX_CHECKS: usize = 200;

pub fn predicate(graph: &mut Graph, view: &LoopView) {
    let Some(mut counter) = Counter::find(graph, view) else { return };
    let (turns, body) = (view.turns(graph), counter.body(graph));
    let may_guard = view.trust >= Trust::Counters && turns >= MIN_TURNS && !graph[view.header()].is_cold;
    let takes_risks = view.trust == Trust::Profile && !branches_on_counter(graph, view);
    // A search may be short although its limit is far.
    let exit = graph[counter.block].successors[1 - counter.way];
    let ends_by_counter = graph[exit].frequency >= 0.5 * graph[view.preheader(graph)].frequency;
    let (unpolled, mut budget) = (strips::turns_between_polls(graph, view), MAX_CHECKS);

    let mut predicates = Predicates::new(graph, view, &counter);
    // Steadiness is worth a guard only to a loop that gains from it.
    let has_checks = view
        .nodes(predicates.graph)
        .any(|node| matches!(predicates.graph[node].op, Op::Guard { test, .. } if test.order == Order::Unsigned));
    if !predicates.attempt(may_guard && (has_checks || unpolled.is_some()), Predicates::require_steady) {
        return;
    }
    for &block in view.blocks().iter().filter(|&&block| view.dominance.dominates(body, block)) {
        let graph = &*predicates.graph;
        let may_guard = may_guard && view.is_usual(graph, block) && (takes_risks || view.always_runs(graph, block));
        let mut nodes = core::mem::take(&mut predicates.graph[block].nodes);
        nodes.retain(|&node| match predicates.graph[node].op {
            Op::Guard { test, .. } if budget > 0 => {
                budget -= 1;
                !predicates.attempt(may_guard, |predicates| require_always(predicates, test, node))
            }
            _ => true,
        });
        predicates.graph[block].nodes = nodes;
    }
    let is_short = unpolled.is_some_and(|most| {
        let has_been = may_guard && view.trust == Trust::Profile && ends_by_counter && turns * SHORT <= most as f32;
        predicates.attempt(has_been, |predicates| predicates.require_turns_within(most))
    });
    predicates.finish();

    if counter.test.condition == Condition::NotEqual {
        counter.test = counter.short_of();
        counter.update_branch(graph);
    }
    match unpolled {
        Some(_) if is_short => drop(graph[view.header()].nodes.remove(0)),
        Some(most) if turns >= strips::MIN_TURNS => strips::divide(graph, view, counter, most),
        _ => (),
    }
}

/// Whether a counter decides what a turn does, as it does to keep the first or the last within an array.
fn branches_on_counter(graph: &Graph, view: &LoopView) -> bool {
    view.blocks().iter().any(|&block| {
        let exit = &graph[graph.exit(block)];
        matches!(exit.op, Op::Branch(_))
            && graph[block].successors.iter().all(|&next| view.contains(next))
            && exit.inputs.iter().all(|&input| step_of(graph, view, input).is_some())
    })
}

/// Requires that a guard holds in every turn.
fn require_always(predicates: &mut Predicates, test: Test, guard: NodeId) -> Option<()> {
    let (left, right) = (predicates.graph[guard].inputs[0], predicates.graph[guard].inputs[1]);
    let (test, low, high) = match test.condition {
        Condition::Less | Condition::LessOrEqual => (test, left, right),
        Condition::Greater | Condition::GreaterOrEqual => (test.swapped(), right, left),
        Condition::Equal => return require_aligned(predicates, left, right),
        Condition::NotEqual => return None,
    };
    let (kind, margin) = (predicates.graph.kind(low), i64::from(test.condition == Condition::Less));
    // The counter's own slope is known only by its sign, so it must be compared with something fixed.
    let has_fixed_side = [low, high].iter().any(|&side| predicates.view.is_invariant(predicates.graph, side));
    let course = |predicates: &mut Predicates, node| {
        if has_fixed_side { predicates.outer_course(node) } else { predicates.course(node) }
    };
    let mut high = course(predicates, high)?;
    predicates.require_fit(&high, kind)?;
    let low = match (test.order, as_quotient(predicates.graph, low).filter(|_| test == Test::BELOW)) {
        (_, Some((dividend, divisor))) => {
            high = Course::from(Linear::default()).plus_multiple(&high, divisor)?;
            let low = course(predicates, dividend)?;
            predicates.require_fit(&low, kind)?;
            low
        }
        _ => course(predicates, low)?,
    };
    match test.order {
        Order::Unsigned => predicates.require_at_least(&low, 0)?,
        _ => predicates.require_fit(&low, kind)?,
    }
    predicates.require_at_least(&high.plus_multiple(&low, -1)?, margin)
}

/// If the node is an int shifted right by a constant, that int and what it is divided by unless it is negative.
fn as_quotient(graph: &Graph, node: NodeId) -> Option<(NodeId, i64)> {
    let is_shift =
        matches!(graph[node].op, Op::Binary(BinaryOperation::ShiftRight | BinaryOperation::UnsignedShiftRight));
    let amount = (is_shift && graph.kind(node) == Kind::Int).then(|| graph.integer(graph[node].inputs[1]))??;
    (0..16).contains(&amount).then(|| (graph[node].inputs[0], 1 << amount))
}

/// Low bits that are zero in the first turn stay so, if each turn adds a multiple of the next bit.
fn require_aligned(predicates: &mut Predicates, masked: NodeId, zero: NodeId) -> Option<()> {
    let graph = &*predicates.graph;
    let is_masked = graph.integer(zero) == Some(0) && graph[masked].op == Op::Binary(BinaryOperation::And);
    let (value, mask) = is_masked.then(|| (graph[masked].inputs[0], graph[masked].inputs[1]))?;
    let mask = graph.integer(mask).filter(|mask| (1..1 << 16).contains(mask) && mask & (mask + 1) == 0)?;
    let course = predicates.course(value).filter(|course| course.slope.is_some_and(|slope| slope & mask == 0))?;
    let first = course.first().emit(predicates.graph, predicates.block, Kind::Long);
    let low_bits = predicates.graph.binary_with(predicates.block, BinaryOperation::And, first, mask);
    predicates.require_zero(low_bits);
    Some(())
}
