//! Conditions on all the turns of a counted loop, as guards before it.
//!
//! A value that is linear in the number of the turn is at its extremes in the first turn and the last. Those two are
//! worked out in longs that cannot overflow. If both fit the value's type, the loop's own arithmetic, which is the same
//! up to overflow, is exact in every turn.

use alloc::vec::Vec;

use hashbrown::HashMap;
use ibrik_classfile::Kind;
use ibrik_classfile::bytecode::BinaryOperation::{Add, Divide, Multiply, ShiftRight, Subtract};
use ibrik_classfile::bytecode::Condition;

use super::LoopView;
use super::counter::{Counter, step_of};
use super::linear::{Linear, as_multiple};
use crate::ir::{BlockId, Graph, Interval, NodeId, Op, Test};

/// A long of the program is required to lie in this, which leaves room to add and scale it.
const MODEST: Interval = Interval::signed(48);
/// So many levels of a value's inputs are followed.
const DEPTH: u32 = 7;

/// A value in the first turn and in the last.
pub struct Course {
    ends: [Linear; 2],
    /// What each turn adds, if that is a constant.
    pub slope: Option<i64>,
}

impl Course {
    pub fn first(&self) -> &Linear {
        &self.ends[0]
    }

    pub fn plus_multiple(&self, other: &Self, times: i64) -> Option<Self> {
        let end = |which: usize| self.ends[which].plus_multiple(&other.ends[which], times);
        let slope = self.slope.zip(other.slope).and_then(|(own, other)| own.checked_add(other.checked_mul(times)?));
        Some(Self { ends: [end(0)?, end(1)?], slope })
    }
}

impl From<Linear> for Course {
    fn from(value: Linear) -> Self {
        Self { ends: [value.clone(), value], slope: Some(0) }
    }
}

/// The terms that a sum adds, and those that it subtracts.
fn sides(sum: &Linear) -> [Linear; 2] {
    [1, -1].map(|sign| {
        let terms = sum.terms.iter().filter(|term| term.1.signum() == sign);
        Linear { terms: terms.map(|term| (term.0, term.1.wrapping_mul(sign))).collect(), constant: 0 }
    })
}

pub struct Predicates<'a> {
    pub graph: &'a mut Graph,
    pub view: &'a LoopView<'a>,
    counter: &'a Counter,
    /// It will run before the loop, if the first turn passes the counter's test.
    pub block: BlockId,
    first: NodeId,
    /// Sums that must not be negative.
    needs: Vec<Linear>,
    /// The longs that must be modest.
    longs: Vec<NodeId>,
    /// Values that must be zero.
    zeros: Vec<NodeId>,
    /// The intervals of the products and quotients that have been made.
    made: HashMap<NodeId, Interval>,
    /// The number of the last turn, counted from 0.
    last_turn: Option<Linear>,
}

impl<'a> Predicates<'a> {
    pub fn new(graph: &'a mut Graph, view: &'a LoopView<'a>, counter: &'a Counter) -> Self {
        let (first, block) = (view.first_value(graph, counter.value), graph.add_block_like(view.preheader(graph), 1.0));
        graph.push(block, Op::Goto, None, &[]);
        let (needs, longs, zeros) = Default::default();
        Self { graph, view, counter, block, first, needs, longs, zeros, made: HashMap::new(), last_turn: None }
    }

    /// Keeps what `requirement` adds only if it succeeds, and without `may_guard` only if that is nothing.
    pub fn attempt(&mut self, may_guard: bool, requirement: impl FnOnce(&mut Self) -> Option<()>) -> bool {
        let sizes = |this: &Self| (this.needs.len(), this.longs.len(), this.zeros.len());
        let before = sizes(self);
        let succeeds = requirement(self).is_some() && (may_guard || sizes(self) == before);
        if !succeeds {
            self.needs.truncate(before.0);
            self.longs.truncate(before.1);
            self.zeros.truncate(before.2);
            self.last_turn = None;
        }
        succeeds
    }

    /// The exact value of something invariant.
    fn exact(&mut self, node: NodeId) -> Option<Linear> {
        let (graph, kind) = (&*self.graph, self.graph.kind(node));
        if let Some((base, constant)) = graph.as_sum(node)
            && Interval::of(graph, base)
                .plus(Interval::new(constant, constant))
                .is_some_and(|sum| Interval::of_kind(kind).contains(sum))
        {
            return self.exact(base)?.offset(constant);
        }
        if kind == Kind::Long
            && matches!(graph[node].op, Op::Convert(_))
            && graph.kind(graph[node].inputs[0]) == Kind::Int
        {
            return self.exact(graph[node].inputs[0]);
        }
        if !MODEST.contains(Interval::of(graph, node)) && !self.longs.contains(&node) {
            graph.bits(node).is_none().then(|| self.longs.push(node))?;
        }
        Some(Linear::term(self.graph, node))
    }

    fn exact_sum(&mut self, sum: &Linear) -> Option<Linear> {
        sum.terms.iter().try_fold(sum.constant.into(), |total: Linear, &(node, factor)| {
            total.plus_multiple(&self.exact(node)?, factor)
        })
    }

    fn bounds(&self, sum: &Linear) -> Option<Interval> {
        sum.terms.iter().try_fold(Interval::new(sum.constant, sum.constant), |total, &(node, factor)| {
            let own = self.made.get(&node).copied().unwrap_or_else(|| MODEST.meet(Interval::of(self.graph, node)));
            total.plus(own.times(Interval::new(factor, factor))?)
        })
    }

    /// Requires that a sum is not negative. Gives `None` if it always is, or may overflow.
    pub fn require(&mut self, sum: Linear) -> Option<()> {
        let bounds = self.bounds(&sum).filter(|bounds| bounds.most >= 0)?;
        // The guard compares what is added with what is subtracted, so neither may overflow.
        let [added, subtracted] = sides(&sum);
        self.bounds(&added).and(self.bounds(&subtracted)).and(self.bounds(&subtracted.minus(&sum.constant.into())?))?;
        let implies = |need: &Linear| need.terms == sum.terms && need.constant <= sum.constant;
        if bounds.least < 0 && !self.needs.iter().any(implies) {
            self.needs.push(sum);
        }
        Some(())
    }

    pub fn require_zero(&mut self, value: NodeId) {
        self.zeros.push(value);
    }

    /// Requires that a value is never below `least`.
    pub fn require_at_least(&mut self, course: &Course, least: i64) -> Option<()> {
        let lowest = match course.slope {
            Some(0..) => &course.ends[..1],
            Some(_) => &course.ends[1..],
            None => &course.ends[..],
        };
        lowest.iter().try_for_each(|end| self.require(end.offset(least.checked_neg()?)?))
    }

    /// Requires that a value of this kind does not overflow.
    pub fn require_fit(&mut self, course: &Course, kind: Kind) -> Option<()> {
        if kind == Kind::Long {
            return course.ends.iter().try_for_each(|end| self.bounds(end).map(drop));
        }
        self.require_at_least(course, i32::MIN.into())?;
        self.require_at_least(&Course::from(Linear::from(i64::from(i32::MAX))).plus_multiple(course, -1)?, 0)
    }

    /// The farthest value that passes the counter's test.
    fn farthest(&mut self) -> Option<Linear> {
        self.exact(self.counter.limit)?.offset(self.counter.slack())
    }

    /// How far the counter moves in a turn, and at most in all turns but the last.
    fn distances(&mut self) -> Option<[Linear; 2]> {
        let (step, span) = (self.exact_sum(&self.counter.step)?, self.farthest()?.minus(&self.exact(self.first)?)?);
        Some([step.times(self.counter.direction())?, span.times(self.counter.direction())?])
    }

    /// Requires that the counter moves toward its limit, and passes it without overflow. All else relies on this.
    pub fn require_steady(&mut self) -> Option<()> {
        let (counter, [stride, span]) = (self.counter, self.distances()?);
        if counter.test.condition == Condition::NotEqual {
            self.require(span)?;
        }
        self.require(stride.offset(-1)?)?;
        let beyond = self.farthest()?.plus_multiple(&stride, counter.direction())?;
        let course = Course { ends: [self.exact(self.first)?, beyond], slope: Some(counter.direction()) };
        self.require_fit(&course, self.graph.kind(counter.value))
    }

    pub fn require_turns_within(&mut self, turns: i64) -> Option<()> {
        let [stride, span] = self.distances()?;
        self.require(stride.times(turns)?.minus(&span)?)
    }

    fn make(&mut self, node: NodeId, bounds: Interval) -> Linear {
        self.made.insert(node, bounds);
        Linear::term(self.graph, node)
    }

    fn product(&mut self, left: &Linear, right: &Linear) -> Option<Linear> {
        if let Some((constant, other)) = left.as_constant().zip(Some(right)).or(right.as_constant().zip(Some(left))) {
            return other.times(constant);
        }
        let bounds = self.bounds(left)?.times(self.bounds(right)?)?;
        let [left, right] = [left, right].map(|factor| factor.emit(self.graph, self.block, Kind::Long));
        let product = self.graph.binary(self.block, Multiply, left, right);
        Some(self.make(product, bounds))
    }

    fn last_turn(&mut self) -> Option<Linear> {
        if self.last_turn.is_none() {
            let [stride, span] = self.distances()?;
            self.last_turn = Some(if stride.as_constant() == Some(1) { span } else { self.quotient(&span, &stride)? });
        }
        self.last_turn.clone()
    }

    /// Where the guards hold, neither is negative.
    fn quotient(&mut self, dividend: &Linear, divisor: &Linear) -> Option<Linear> {
        let most = self.bounds(dividend)?.most.max(0) / divisor.as_constant().unwrap_or(1);
        let (graph, block) = (&mut *self.graph, self.block);
        let dividend = dividend.emit(graph, block, Kind::Long);
        let quotient = match divisor.as_constant() {
            Some(divisor) if divisor.count_ones() == 1 => {
                graph.binary_with(block, ShiftRight, dividend, divisor.ilog2().into())
            }
            _ => {
                // It comes before the guards, so it must not divide by zero.
                let (divisor, one) = (divisor.emit(graph, block, Kind::Long), graph.constant(Kind::Long, 1));
                let divisor = graph.select(block, Test::AT_LEAST, [divisor, one, divisor, one]);
                graph.binary(block, Divide, dividend, divisor)
            }
        };
        Some(self.make(quotient, Interval::new(0, most)))
    }

    /// The course of an int or long through the turns that pass the counter's test, up to overflow.
    pub fn course(&mut self, node: NodeId) -> Option<Course> {
        self.course_within(node, DEPTH)
    }

    /// Likewise, but the counter itself is taken to come as near to its limit as it may, which spares a division.
    pub fn outer_course(&mut self, node: NodeId) -> Option<Course> {
        if node != self.counter.value {
            return self.course(node);
        }
        Some(Course { ends: [self.exact(self.first)?, self.farthest()?], slope: Some(self.counter.direction()) })
    }

    fn course_within(&mut self, node: NodeId, depth: u32) -> Option<Course> {
        let (kind, view) = (self.graph.kind(node), self.view);
        if !matches!(kind, Kind::Int | Kind::Long) {
            return None;
        }
        if view.is_invariant(self.graph, node) {
            return self.exact(node).map(Course::from);
        }
        let (depth, inputs) = (depth.checked_sub(1)?, self.graph[node].inputs.clone());
        if let Some((base, factor)) = as_multiple(self.graph, node) {
            return Course::from(Linear::default()).plus_multiple(&self.course_within(base, depth)?, factor);
        }
        match self.graph[node].op {
            Op::Phi => {
                let step = self.exact_sum(&step_of(self.graph, view, node)?)?;
                let (first, last_turn) = (self.exact(inputs[0])?, self.last_turn()?);
                let last = first.plus(&self.product(&step, &last_turn)?)?;
                Some(Course { ends: [first, last], slope: step.as_constant() })
            }
            Op::Binary(operation @ (Add | Subtract)) => {
                let (left, right) = (self.course_within(inputs[0], depth)?, self.course_within(inputs[1], depth)?);
                left.plus_multiple(&right, if operation == Add { 1 } else { -1 })
            }
            Op::Binary(Multiply) => {
                let fixed = inputs.iter().position(|&input| view.is_invariant(self.graph, input))?;
                let (factor, moving) = (self.exact(inputs[fixed])?, self.course_within(inputs[1 - fixed], depth)?);
                // Each factor is taken as the program has it, so that the product of two ints fits in a long.
                self.require_fit(&moving, kind)?;
                let mut end = |which: usize| {
                    let bounds = self.bounds(&moving.ends[which])?.meet(Interval::of_kind(kind));
                    let value = moving.ends[which].emit(self.graph, self.block, Kind::Long);
                    let value = self.graph.create(self.block, Op::Copy, Some(Kind::Long), &[value], None);
                    self.graph.insert_before_exit(self.block, value);
                    let value = self.make(value, bounds);
                    self.product(&value, &factor)
                };
                Some(Course { ends: [end(0)?, end(1)?], slope: None })
            }
            Op::Convert(to) if to == kind.into() => {
                let course = self.course_within(inputs[0], depth)?;
                (kind == Kind::Int || self.require_fit(&course, Kind::Int).is_some()).then_some(course)
            }
            _ => None,
        }
    }

    fn guards(&mut self) -> Vec<(Test, [NodeId; 2])> {
        let (graph, block, mut guards) = (&mut *self.graph, self.block, Vec::new());
        for &long in &self.longs {
            let raised = graph.binary_with(block, Add, long, -MODEST.least);
            guards.push((Test::BELOW, [raised, graph.constant(Kind::Long, -MODEST.least as u64 * 2)]));
        }
        for (position, need) in self.needs.iter().enumerate() {
            // One that is implied by an earlier one was never added.
            if self.needs[position + 1..].iter().any(|later| later.terms == need.terms) {
                continue;
            }
            let (mut sides, mut test) = (sides(need), Test::AT_LEAST);
            match need.constant {
                constant if sides[0].terms.is_empty() => sides[0].constant = constant,
                -1 => test = Test::signed(Condition::Greater),
                constant => sides[1].constant = -constant,
            }
            let is_int = |side: &Linear| match side.terms[..] {
                [] => i32::try_from(side.constant).is_ok(),
                [(node, 1)] => side.constant == 0 && graph.kind(node) == Kind::Int,
                _ => false,
            };
            let kind = if sides.iter().all(is_int) { Kind::Int } else { Kind::Long };
            guards.push((test, sides.map(|side| side.emit(graph, block, kind))));
        }
        guards.extend(self.zeros.iter().map(|&value| (Test::EQUAL, [value, graph.constant(graph.kind(value), 0)])));
        guards
    }

    /// Puts the guards before the loop.
    pub fn finish(mut self) {
        let guards = self.guards();
        let Self { graph, view, counter, block, first, .. } = self;
        if guards.is_empty() {
            return;
        }
        let (state, preheader) = (view.entry_state(graph), view.preheader(graph));
        for (test, operands) in guards {
            let guard = graph.create(block, Op::Guard { test, is_hoisted: true }, None, &operands, Some(state));
            graph.insert_before_exit(block, guard);
        }
        let join = graph.split_exit(preheader);
        graph.add_edge(block, join);
        if graph
            .bits(first)
            .zip(graph.bits(counter.limit))
            .is_some_and(|(one, other)| counter.test.holds(graph.kind(first), one, other))
        {
            return graph.add_edge(preheader, block);
        }
        let skip = graph.add_block_like(preheader, 0.1);
        graph.end_with_jump(skip, join);
        graph.end_with_branch(preheader, counter.test, [first, counter.limit], [block, skip]);
    }
}
