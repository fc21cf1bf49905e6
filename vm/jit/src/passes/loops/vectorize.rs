//! Lets vectors do most turns of a counted loop whose body is straight, has no checks left, and goes through primitive
//! arrays element by element. The loop itself does the turns that remain, or all if the arrays overlap too closely.

use alloc::vec::Vec;

use hashbrown::HashMap;
use ibrik_classfile::bytecode::BinaryOperation::{self, *};
use ibrik_classfile::{BasicType, Kind};
use ibrik_heap::Decorators;
use ibrik_runtime::intrinsics::Math;
use smallvec::SmallVec;

use super::LoopView;
use super::counter::{Counter, step_of};
use super::linear::{Linear, as_multiple};
use super::reductions::{as_extreme, fold_of};
use crate::ir::vectors::{Element, Input, Lanewise, Reduction, Step, Stream, VECTOR_BITS, VectorLoop};
use crate::ir::{Access, Graph, Interval, NodeId, Op, Order, Place};

/// Starting and ending take about as long as so many turns.
const MIN_TURNS: f32 = 12.0;
const MAX_NODES: usize = 100;
/// A round has several copies of the steps, if they are few and there will still be so many rounds.
const MAX_COPIES: usize = 4;
const MAX_COPIED_STEPS: usize = 32;
const MIN_ROUNDS: usize = 8;
const MAX_STREAMS: usize = 8;
const MAX_HAZARDS: usize = 12;
/// How deep the definition of a value is followed to see whether it fits a narrow lane.
const DEPTH: u32 = 7;

pub fn vectorize(graph: &mut Graph, view: &LoopView, counter: &Counter) -> bool {
    let is_straight = view.blocks().len() == 2 && counter.block == view.header();
    let is_hot = view.turns(graph).min(graph[view.header()].frequency) >= MIN_TURNS;
    let step = counter.step.as_constant().filter(|step| step.unsigned_abs().is_power_of_two());
    let Some(step) = step.filter(|_| is_straight && is_hot && view.nodes(graph).count() <= MAX_NODES) else {
        return false;
    };
    // Narrower ints make for more lanes.
    let planned = [8, 16, 32].into_iter().find_map(|int_bits| Plan::of(graph, view, int_bits));
    let Some((mut vector_loop, values)) = planned.filter(|plan| pays(&plan.0)) else { return false };
    let vectors = (view.turns(graph) / vector_loop.lanes as f32) as usize;
    if vectors == 0 {
        return false;
    }
    let copies = (MAX_COPIED_STEPS / vector_loop.steps.len()).min(vectors / MIN_ROUNDS).clamp(1, MAX_COPIES);
    vector_loop.copies = 1 << copies.ilog2();

    let (preheader, first) = (view.preheader(graph), view.first_value(graph, counter.value));
    let [from, to] = if step > 0 { [first, counter.limit] } else { [counter.limit, first] };
    let distance = graph.binary(preheader, Subtract, to, from);
    let distance = graph.binary_with(preheader, Add, distance, step.abs() - counter.slack().abs());
    let turns = graph.binary_with(preheader, UnsignedShiftRight, distance, step.abs().ilog2().into());
    let (turns, none) = (graph.convert(preheader, turns, Kind::Int), graph.constant(Kind::Int, 0));
    let mut inputs = alloc::vec![graph.select(preheader, counter.test, [first, counter.limit, turns, none])];
    inputs.extend(values.into_iter().map(|value| view.first_value(graph, value)));
    let phis = graph[view.header()].phis.clone();
    let steps: Vec<_> = phis.iter().map(|&phi| step_of(graph, view, phi)).collect();

    let (lanes, op) = (vector_loop.lanes * vector_loop.copies, Op::Vectorized(graph.vector_loops.len() as u32));
    graph.vector_loops.push(vector_loop);
    let done = graph.compute(preheader, op, Kind::Int, &inputs);
    let mut reductions = 0..;
    for (phi, step) in phis.into_iter().zip(steps) {
        let kind = graph.kind(phi);
        graph[phi].inputs[0] = match step {
            Some(step) => {
                let (done, step) = (graph.convert(preheader, done, kind), step.emit(graph, preheader, kind));
                let moved = graph.binary(preheader, Multiply, done, step);
                graph.binary(preheader, Add, graph[phi].inputs[0], moved)
            }
            None => graph.compute(preheader, Op::Reduced(reductions.next().expect("it has no end")), kind, &[done]),
        };
    }
    let share = lanes as f32 / 2.0 / view.turns(graph);
    view.blocks().iter().for_each(|&block| graph[block].frequency *= share);
    true
}

/// Whether a round of vectors takes fewer instructions than the turns that it stands for.
fn pays(vector_loop: &VectorLoop) -> bool {
    let costs = vector_loop.steps.iter().map(|step| match (step.op, step.kind) {
        (Lanewise::Invariant(_) | Lanewise::InvariantTest(..) | Lanewise::Accumulator(_), _) => (0, 0),
        (Lanewise::Scalar(Op::Binary(Multiply)), Kind::Long) => (8, 1),
        (Lanewise::Shift(ShiftRight, _), Kind::Long) => (4, 1),
        (Lanewise::Scalar(Op::Math(Math::Minimum | Math::Maximum | Math::Absolute)), Kind::Long) => (4, 2),
        (Lanewise::Blend, _) => (2, 1),
        _ => (1, 1),
    });
    let multiplies_longs =
        |each: &&Reduction| each.fold.factor().is_some() && vector_loop.steps[each.next].kind == Kind::Long;
    let (vector, scalar) = costs.fold((0, 0), |sums, cost| (sums.0 + cost.0, sums.1 + cost.1));
    vector + 8 * (vector_loop.reductions.iter().filter(multiplies_longs).count() as u32) < scalar * vector_loop.lanes
}

struct Plan<'a> {
    graph: &'a Graph,
    view: &'a LoopView<'a>,
    made: VectorLoop,
    /// The values whose first turn gives the inputs, after the number of turns.
    inputs: Vec<NodeId>,
    steps: HashMap<NodeId, usize>,
    /// By stream: its base, its index or offset, and the type of its array if that is known.
    streams: Vec<(NodeId, Linear, Place)>,
    direction: Option<i64>,
}

impl<'a> Plan<'a> {
    fn of(graph: &'a Graph, view: &'a LoopView<'a>, int_bits: u32) -> Option<(VectorLoop, Vec<NodeId>)> {
        let (made, steps) = (VectorLoop { int_bits, ..VectorLoop::default() }, HashMap::new());
        let mut plan = Self { graph, view, made, inputs: Vec::new(), steps, streams: Vec::new(), direction: None };
        let mut accumulated = Vec::new();
        for &phi in graph[view.header()].phis.iter().filter(|&&phi| step_of(graph, view, phi).is_none()) {
            accumulated.push((phi, fold_of(graph, view, phi).filter(|_| int_bits == 32)?));
            let step = plan.add(Lanewise::Accumulator(accumulated.len() - 1), graph.kind(phi), &[])?;
            plan.steps.insert(phi, step);
        }
        // Accesses keep their order. Arithmetic comes when it is needed, which indices are not.
        for node in view.nodes(graph) {
            match graph[node].op {
                Op::Load(access) | Op::Store(access) => plan.access(node, access)?,
                Op::Branch(_) | Op::Goto | Op::KeepAlive => (),
                op => op.is_function().then_some(())?,
            }
        }
        for (phi, fold) in accumulated {
            let (first, next) = (plan.input(phi), plan.step(graph[phi].inputs[1])?);
            plan.made.reductions.push(Reduction { fold, first, next });
        }
        let made = &mut plan.made;
        made.lanes = VECTOR_BITS / made.steps.iter().map(|step| made.lane_bits(step.kind)).max()?;
        made.descends = plan.direction == Some(-1);
        if made.descends && made.reductions.iter().any(|each| each.fold.factor().is_some()) {
            return None;
        }
        plan.find_hazards()?;
        Some((plan.made, plan.inputs))
    }

    fn input(&mut self, node: NodeId) -> Input {
        1 + self.inputs.iter().position(|&input| input == node).unwrap_or_else(|| {
            self.inputs.push(node);
            self.inputs.len() - 1
        })
    }

    fn add(&mut self, op: Lanewise, kind: Kind, operands: &[usize]) -> Option<usize> {
        (kind == Kind::Int || kind != Kind::Reference && self.made.int_bits == 32).then_some(())?;
        self.made.steps.push(Step { op, kind, operands: operands.into() });
        Some(self.made.steps.len() - 1)
    }

    fn with_operands(&mut self, op: Lanewise, kind: Kind, operands: &[NodeId]) -> Option<usize> {
        let operands: SmallVec<[usize; 3]> =
            operands.iter().map(|&operand| self.step(operand)).collect::<Option<_>>()?;
        self.add(op, kind, &operands)
    }

    /// What each turn adds to an index or offset. An int that is widened has been checked, so it does not overflow.
    fn slope(&self, node: NodeId, depth: u32) -> Option<i64> {
        let (graph, depth) = (self.graph, depth.checked_sub(1)?);
        let input = |position: usize| self.slope(graph[node].inputs[position], depth);
        match (graph[node].op, as_multiple(graph, node)) {
            _ if self.view.is_invariant(graph, node) => Some(0),
            (_, Some((_, factor))) => input(0)?.checked_mul(factor),
            (Op::Binary(Add), _) => input(0)?.checked_add(input(1)?),
            (Op::Binary(Subtract), _) => input(0)?.checked_sub(input(1)?),
            (Op::Convert(BasicType::Int | BasicType::Long), _) => input(0),
            (Op::Phi, _) => step_of(graph, self.view, node)?.as_constant(),
            _ => None,
        }
    }

    fn access(&mut self, node: NodeId, access: Access) -> Option<()> {
        let (graph, inputs) = (self.graph, &self.graph[node].inputs);
        let (size, kind) = (access.basic_type.primitive_size()?, access.basic_type.kind()?);
        let is_raw = access.place == Place::Raw;
        let is_plain = if is_raw { (access.decorators - Decorators::IS_ARRAY).is_empty() } else { access.is_plain() };
        let is_simple = is_plain && (is_raw || matches!(access.place, Place::Element(_)));
        (is_simple && self.view.is_invariant(graph, inputs[0]) && size * 8 <= self.made.lane_bits(kind))
            .then_some(())?;

        let (unit, is_store) = (if is_raw { i64::from(size) } else { 1 }, graph[node].kind.is_none());
        let slope = self.slope(inputs[1], DEPTH)?;
        let is_fixed = slope == 0 && !is_store;
        (is_fixed || slope.abs() == unit && *self.direction.get_or_insert(slope / unit) == slope / unit)
            .then_some(())?;
        let index = Linear::of_any(graph, self.view, inputs[1])?;
        let distance = |other: &Linear| i16::try_from(index.minus(other)?.as_constant()?).ok();
        let shared = self.streams.iter().zip(&self.made.streams).enumerate().find_map(|(position, (known, stream))| {
            Some((
                position,
                distance(&known.1).filter(|_| (known.0, known.2, stream.size) == (inputs[0], access.place, size))?,
            ))
        });
        let (stream, distance) = shared.unwrap_or((self.streams.len(), 0));
        if shared.is_none() {
            (stream < MAX_STREAMS).then_some(())?;
            let (base, start) = (self.input(inputs[0]), self.input(inputs[1]));
            self.made.streams.push(Stream { base, start, is_raw, size, is_fixed });
            self.streams.push((inputs[0], index, access.place));
        }
        let displacement = i32::from(distance) * if is_raw { 1 } else { size as i32 };
        let element = Element { stream, displacement, basic_type: access.basic_type };
        let step = match is_store {
            true => self.with_operands(Lanewise::Store(element), kind, &inputs[2..])?,
            false => self.add(Lanewise::Load(element), kind, &[])?,
        };
        self.steps.insert(node, step);
        Some(())
    }

    /// Whether a lane holds all of the value, as a number of this interval.
    fn fits(&self, node: NodeId, lane: fn(u32) -> Interval) -> bool {
        let bits = self.made.int_bits;
        bits == 32 || lane(bits).contains(Interval::within(self.graph, node, DEPTH))
    }

    fn step(&mut self, node: NodeId) -> Option<usize> {
        if let Some(&step) = self.steps.get(&node) {
            return Some(step);
        }
        let step = self.new_step(node)?;
        self.steps.insert(node, step);
        Some(step)
    }

    fn new_step(&mut self, node: NodeId) -> Option<usize> {
        let (graph, kind) = (self.graph, self.graph.kind(node));
        let (op, inputs, is_float) = (graph[node].op, &graph[node].inputs, matches!(kind, Kind::Float | Kind::Double));
        let from = inputs.first().and_then(|&input| graph[input].kind);
        let is_possible = match op {
            _ if self.view.is_invariant(graph, node) => {
                let input = self.input(node);
                return self.add(Lanewise::Invariant(input), kind, &[]);
            }
            Op::Phi => {
                let (step, input) = (step_of(graph, self.view, node)?.as_constant()?, self.input(node));
                return self.add(Lanewise::Series(input, step), kind, &[]);
            }
            Op::Select(_) => return self.select(node),
            Op::Binary(operation) if operation.is_shift() => return self.shift(node, operation),
            Op::Binary(Multiply) => self.made.int_bits > 8,
            Op::Binary(Divide) => is_float,
            Op::Binary(operation) => operation != Remainder,
            Op::Negate
            | Op::Math(Math::SquareRoot | Math::Floor | Math::Ceiling | Math::Nearest | Math::Reinterpret) => true,
            Op::Math(Math::FusedMultiplyAdd | Math::Minimum | Math::Maximum) => is_float,
            Op::Math(Math::Absolute) => self.fits(inputs[0], Interval::signed),
            Op::Math(Math::RotateLeft | Math::RotateRight) => return self.rotate(node),
            Op::Convert(to) => !matches!(
                (from?, to),
                (Kind::Long, BasicType::Float | BasicType::Double)
                    | (Kind::Float, BasicType::Long)
                    | (Kind::Double, BasicType::Int | BasicType::Long)
            ),
            _ => false,
        };
        is_possible.then(|| self.with_operands(Lanewise::Scalar(op), kind, inputs))?
    }

    fn shift(&mut self, node: NodeId, mut operation: BinaryOperation) -> Option<usize> {
        let (graph, bits) = (self.graph, self.made.int_bits);
        let (value, amount) = (graph[node].inputs[0], graph[node].inputs[1]);
        if bits < 32 {
            graph.integer(amount).filter(|amount| (0..bits.into()).contains(amount))?;
            operation = match operation {
                ShiftLeft => ShiftLeft,
                _ if self.fits(value, Interval::unsigned) => UnsignedShiftRight,
                _ => (operation == ShiftRight && self.fits(value, Interval::signed)).then_some(ShiftRight)?,
            };
        }
        let amount = self.view.is_invariant(graph, amount).then(|| self.input(amount))?;
        self.with_operands(Lanewise::Shift(operation, amount), graph.kind(node), &[value])
    }

    fn rotate(&mut self, node: NodeId) -> Option<usize> {
        let (graph, inputs) = (self.graph, &self.graph[node].inputs);
        let amount =
            (self.made.int_bits == 32 && self.view.is_invariant(graph, inputs[1])).then(|| self.input(inputs[1]))?;
        let leftward = graph[node].op == Op::Math(Math::RotateLeft);
        self.with_operands(Lanewise::Rotate { leftward, amount }, graph.kind(node), &inputs[..1])
    }

    fn select(&mut self, node: NodeId) -> Option<usize> {
        let (graph, kind, inputs) = (self.graph, self.graph.kind(node), &self.graph[node].inputs);
        let (Op::Select(test), operands) = (graph[node].op, &inputs[..2]) else { return None };
        let mask = if operands.iter().all(|&operand| self.view.is_invariant(graph, operand)) {
            let operands = [self.input(inputs[0]), self.input(inputs[1])];
            self.add(Lanewise::InvariantTest(test, operands), kind, &[])?
        } else {
            let fits = operands.iter().all(|&operand| self.fits(operand, Interval::signed));
            (fits && (test.order != Order::Unsigned || self.made.int_bits == 32)).then_some(())?;
            if let Some(extreme) = as_extreme(graph, node) {
                return self.with_operands(Lanewise::Scalar(Op::Math(extreme)), kind, operands);
            }
            self.with_operands(Lanewise::Test(test), graph.kind(inputs[0]), operands)?
        };
        let operands = [mask, self.step(inputs[2])?, self.step(inputs[3])?];
        self.add(Lanewise::Blend, kind, &operands)
    }

    /// Vectors do one access for all their lanes before the next. That shows only where a later access reaches, in an
    /// earlier turn of the same round, what an earlier access does in a later turn.
    fn find_hazards(&mut self) -> Option<()> {
        let made = &mut self.made;
        let accesses: Vec<_> = (made.steps.iter())
            .filter_map(|step| match step.op {
                Lanewise::Load(element) => Some((element, false)),
                Lanewise::Store(element) => Some((element, true)),
                _ => None,
            })
            .collect();
        for (position, &(later, is_store)) in accesses.iter().enumerate() {
            for &(earlier, _) in accesses[..position].iter().filter(|earlier| earlier.1 || is_store) {
                let places = [earlier, later].map(|element| self.streams[element.stream].2);
                let sizes = [earlier, later].map(|element| made.streams[element.stream].size);
                if places[0] != places[1] && !places.contains(&Place::Raw) {
                    continue;
                }
                let ahead = (later.displacement - earlier.displacement) * if made.descends { -1 } else { 1 };
                let is_near = (1..(made.lanes * sizes[0]) as i32).contains(&ahead);
                (sizes[0] == sizes[1] && !(earlier.stream == later.stream && is_near)).then_some(())?;
                if earlier.stream != later.stream && !made.hazards.contains(&[earlier, later]) {
                    made.hazards.push([earlier, later]);
                }
            }
        }
        (made.hazards.len() <= MAX_HAZARDS).then_some(())
    }
}
