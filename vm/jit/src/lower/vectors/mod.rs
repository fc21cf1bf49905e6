//! Loops of vectors. Each is one node of the graph and has no safepoint, so it can keep addresses within arrays.

mod lanes;

use alloc::vec::Vec;

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, Value, types};
use ibrik_classfile::bytecode::BinaryOperation::{Add, Xor};
use ibrik_heap::array_base_offset;

use super::emitter::Emitter;
use super::{Lowering, MEMORY, WORD, machine};
use crate::ir::vectors::{Element, Fold, Lanewise, Reduction, Step, Stream, VectorLoop};
use crate::ir::{NodeId, Op};

impl Lowering<'_> {
    /// Gives the number of turns that vectors have done, and keeps the results of the reductions.
    pub(super) fn vector_loop(&mut self, node: NodeId, plan: &VectorLoop) -> Value {
        let inputs: Vec<Value> = self.graph[node].inputs.iter().map(|&input| self.value(input)).collect();
        let results = Vectors { code: &mut self.code, plan, inputs: &inputs, starts: Vec::new() }.emit();
        self.reduced = results[1..].into();
        results[0]
    }
}

struct Vectors<'a, 'b> {
    code: &'a mut Emitter<'b>,
    plan: &'a VectorLoop,
    inputs: &'a [Value],
    /// By stream: the address of its first turn.
    starts: Vec<Value>,
}

impl Vectors<'_, '_> {
    /// Gives the number of turns, and then each reduction.
    fn emit(mut self) -> Vec<Value> {
        let (plan, inputs) = (self.plan, self.inputs);
        let (skip, end) = (self.code.following_block(), self.code.following_block());
        let turns = self.code.ins().band_imm_s(inputs[0], -i64::from(plan.lanes * plan.copies));
        let is_short = self.code.ins().icmp_imm_s(IntCC::Equal, turns, 0);
        self.code.leave_if(is_short, skip);
        self.starts = plan.streams.iter().map(|stream| self.start(stream)).collect();
        let wide_turns = self.code.ins().uextend(WORD, turns);
        for &hazard in &plan.hazards {
            let overlaps = self.overlaps(hazard, wide_turns);
            self.code.leave_if(overlaps, skip);
        }
        let results: Vec<Value> = [turns].into_iter().chain(self.rounds(wide_turns)).collect();
        self.code.jump(end, &results);

        self.code.goto_bottom(skip);
        let firsts = plan.reductions.iter().map(|reduction| inputs[reduction.first]);
        let unchanged: Vec<Value> = [self.code.int(0)].into_iter().chain(firsts).collect();
        self.code.jump(end, &unchanged);
        self.enter(end, &results)
    }

    /// Goes on in a block with parameters like these values, and gives them.
    fn enter(&mut self, block: ir::Block, models: &[Value]) -> Vec<Value> {
        self.code.goto_bottom(block);
        let graph = &mut self.code.func.dfg;
        models.iter().map(|&model| graph.append_block_param(block, graph.value_type(model))).collect()
    }

    fn start(&mut self, stream: &Stream) -> Value {
        let (base, mut offset, shift) = (self.inputs[stream.base], self.inputs[stream.start], stream.size.ilog2());
        if !stream.is_raw {
            let index = self.code.ins().uextend(WORD, offset);
            let scaled = self.code.ins().ishl_imm_u(index, i64::from(shift));
            offset = self.code.ins().iadd_imm_s(scaled, array_base_offset(shift) as i64);
        }
        self.code.ins().iadd(base, offset)
    }

    /// Whether two accesses of one size come so near that vectors would change their order.
    fn overlaps(&mut self, hazard: [Element; 2], turns: Value) -> Value {
        let [earlier, later] = hazard.map(|element| self.plan.streams[element.stream]);
        let size = i64::from(earlier.size);
        let [mut from, mut to] = hazard
            .map(|element| self.code.ins().iadd_imm_s(self.starts[element.stream], i64::from(element.displacement)));
        if earlier.is_fixed != self.plan.descends {
            (from, to) = (to, from);
        }
        let ahead = self.code.ins().isub(to, from);
        let (nearest, reach) = if earlier.is_fixed || later.is_fixed {
            // The fixed element is loaded only once, so no turn may store into it.
            let bytes = self.code.ins().imul_imm_s(turns, size);
            (1 - size, self.code.ins().iadd_imm_s(bytes, size - 1))
        } else {
            (1, self.code.word((self.plan.lanes * earlier.size - 1) as usize))
        };
        let beyond = self.code.ins().iadd_imm_s(ahead, -nearest);
        self.code.ins().icmp(IntCC::UnsignedLessThan, beyond, reach)
    }

    /// The loop itself. Gives the results of the reductions.
    fn rounds(&mut self, turns: Value) -> Vec<Value> {
        let plan = self.plan;
        let (lanes, direction) = (i64::from(plan.lanes), if plan.descends { -1 } else { 1 });
        let last = if plan.descends { self.code.ins().ineg(turns) } else { turns };
        let before: Vec<Option<Value>> = plan.steps.iter().map(|step| self.invariant(step)).collect();
        // The loop carries its place, each series, and for each copy of the body its own share of each reduction.
        let mut carried = alloc::vec![self.code.word(0)];
        carried.extend(plan.steps.iter().filter_map(|step| self.series(step)));
        let first_share = carried.len();
        let factors: Vec<Option<Value>> = plan.reductions.iter().map(|each| self.factor(each, plan.copies)).collect();
        for copy in 0..plan.copies {
            carried.extend(plan.reductions.iter().map(|each| self.first_share(each, copy + 1 == plan.copies)));
        }
        let top = self.code.following_block();
        self.code.jump(top, &carried);
        carried = self.enter(top, &carried);

        let address = |(stream, &start): (&Stream, &Value)| {
            let offset = self.code.ins().ishl_imm_u(carried[0], i64::from(stream.size.ilog2()));
            self.code.ins().iadd(start, offset)
        };
        let addresses: Vec<Value> = plan.streams.iter().zip(&self.starts).map(address).collect();
        for copy in 0..plan.copies as usize {
            let (series, shares) = carried[1..].split_at_mut(first_share - 1);
            let (mut series, shares) = (series.iter_mut(), &mut shares[copy * plan.reductions.len()..]);
            let lowest = if plan.descends { 1 - lanes * (copy as i64 + 1) } else { lanes * copy as i64 };
            let place = |element: Element| {
                let size = plan.streams[element.stream].size as i32;
                (addresses[element.stream], element.displacement + lowest as i32 * size)
            };
            let mut values: Vec<Value> = Vec::with_capacity(plan.steps.len());
            for (step, &before) in plan.steps.iter().zip(&before) {
                let operands: smallvec::SmallVec<[Value; 3]> = step.operands.iter().map(|&each| values[each]).collect();
                values.push(match (step.op, before) {
                    (Lanewise::Series(..), Some(stride)) => {
                        let carried = series.next().expect("each series is carried");
                        core::mem::replace(carried, self.code.ins().iadd(*carried, stride))
                    }
                    (_, Some(value)) => value,
                    (Lanewise::Accumulator(position), _) => shares[position],
                    (Lanewise::Load(element), _) => self.load(element, step.kind, place(element)),
                    (Lanewise::Store(element), _) => self.store(element, operands[0], place(element)),
                    _ => self.compute(step, &operands),
                });
            }
            for ((share, reduction), &factor) in shares.iter_mut().zip(&plan.reductions).zip(&factors) {
                let next = values[reduction.next];
                *share = if factor.is_some() { self.combine(reduction.fold, *share, factor, next) } else { next };
            }
        }
        carried[0] = self.code.ins().iadd_imm_s(carried[0], direction * lanes * i64::from(plan.copies));
        let (again, is_done) = (self.code.following_block(), self.code.ins().icmp(IntCC::Equal, carried[0], last));
        let after = self.code.following_block();
        self.code.ins().brif(is_done, after, &[], again, &[]);
        self.code.goto_bottom(again);
        self.code.jump(top, &carried);

        self.code.goto_bottom(after);
        let shares = |position: usize| carried[first_share + position..].iter().step_by(plan.reductions.len()).copied();
        plan.reductions.iter().enumerate().map(|(position, each)| self.result(each, shares(position))).collect()
    }

    /// What a step gives in every round. For a series, what each vector adds to it.
    fn invariant(&mut self, step: &Step) -> Option<Value> {
        let vector = self.vector_type(step.kind);
        Some(match step.op {
            Lanewise::Invariant(input) => self.splat(vector, self.inputs[input]),
            Lanewise::InvariantTest(test, [left, right]) => {
                let holds = self.code.compare(test, self.inputs[left], self.inputs[right]);
                let mask = self.code.ins().bmask(types::I32, holds);
                self.code.ins().splat(types::I32X4, mask)
            }
            Lanewise::Series(_, stride) => self.constant(vector, |_| stride.wrapping_mul(self.plan.lanes.into())),
            // With a factor, the steps give only what the turns add, which keeps the chain between rounds short.
            Lanewise::Accumulator(position) if self.plan.reductions[position].fold.factor().is_some() => {
                self.constant(vector, |_| 0)
            }
            Lanewise::Load(element) if self.plan.streams[element.stream].is_fixed => {
                let scalar = ibrik_runtime::object::access::scalar(element.basic_type).expect("it is primitive");
                let address = self.starts[element.stream];
                let value = self.code.ins().load(machine::scalar_type(scalar), MEMORY, address, element.displacement);
                let value = self.code.extend(value, element.basic_type);
                self.splat(vector, value)
            }
            _ => return None,
        })
    }

    /// The first vector of a series. The lanes are in the order of memory.
    fn series(&mut self, step: &Step) -> Option<Value> {
        let Lanewise::Series(input, stride) = step.op else { return None };
        let (vector, plan) = (self.vector_type(step.kind), self.plan);
        let turn = |lane: i64| if plan.descends { i64::from(plan.lanes) - 1 - lane } else { lane };
        let (first, offsets) =
            (self.splat(vector, self.inputs[input]), self.constant(vector, |lane| stride * turn(lane)));
        Some(self.code.ins().iadd(first, offsets))
    }

    /// What so many vectors multiply a reduction by, if anything.
    fn factor(&mut self, reduction: &Reduction, vectors: u32) -> Option<Value> {
        let power = reduction.fold.factor()?.wrapping_pow(self.plan.lanes * vectors);
        Some(self.constant(self.vector_type(self.plan.steps[reduction.next].kind), |_| power))
    }

    /// Where it would count twice, the value before the loop is only in the last lane of the last share.
    fn first_share(&mut self, reduction: &Reduction, is_last: bool) -> Value {
        let (vector, first) = (self.vector_type(self.plan.steps[reduction.next].kind), self.inputs[reduction.first]);
        if !matches!(reduction.fold, Fold::Sum(_) | Fold::Bitwise(Xor)) {
            return self.splat(vector, first);
        }
        let zeros = self.constant(vector, |_| 0);
        if is_last { self.code.ins().insertlane(zeros, first, self.plan.lanes as u8 - 1) } else { zeros }
    }

    /// Folds vectors or scalars.
    fn combine(&mut self, fold: Fold, earlier: Value, factor: Option<Value>, later: Value) -> Value {
        let earlier = factor.map_or(earlier, |factor| self.code.ins().imul(earlier, factor));
        let op = match fold {
            Fold::Sum(_) => Op::Binary(Add),
            Fold::Bitwise(operation) => Op::Binary(operation),
            Fold::Extreme(function) => Op::Math(function),
        };
        self.arithmetic(op, &[earlier, later])
    }

    fn result(&mut self, reduction: &Reduction, shares: impl Iterator<Item = Value>) -> Value {
        let (fold, factor) = (reduction.fold, self.factor(reduction, 1));
        let vector =
            shares.reduce(|earlier, later| self.combine(fold, earlier, factor, later)).expect("there is a copy");
        let scalar = self.code.func.dfg.value_type(vector).lane_type();
        let factor = fold
            .factor()
            .map(|factor| self.code.ins().iconst(scalar, factor & (u64::MAX >> (64 - scalar.bits())) as i64));
        let lanes: Vec<Value> =
            (0..self.plan.lanes as u8).map(|lane| self.code.ins().extractlane(vector, lane)).collect();
        lanes.into_iter().reduce(|earlier, later| self.combine(fold, earlier, factor, later)).expect("there is a lane")
    }
}
