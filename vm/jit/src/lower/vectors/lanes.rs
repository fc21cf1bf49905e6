//! The operations on vectors. Values of a kind that is narrower than the loop's widest fill only the low lanes.

use alloc::vec::Vec;

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::{Endianness, InstBuilder, MemFlagsData, Type, Value, types};
use ibrik_classfile::bytecode::BinaryOperation::{Or, ShiftLeft, UnsignedShiftRight};
use ibrik_classfile::bytecode::Condition;
use ibrik_classfile::{BasicType, Kind};
use ibrik_runtime::intrinsics::Math;

use super::Vectors;
use crate::ir::vectors::{Element, Lanewise, Step, VECTOR_BITS};
use crate::ir::{Op, Order, Test};
use crate::lower::MEMORY;

/// Whole vectors of integers of this width.
fn integers(bits: u32) -> Type {
    Type::int(bits as u16).and_then(|lane| lane.by(VECTOR_BITS / bits)).expect("it is the width of a lane")
}

impl Vectors<'_, '_> {
    pub(super) fn vector_type(&self, kind: Kind) -> Type {
        match kind {
            Kind::Float => types::F32X4,
            Kind::Double => types::F64X2,
            _ => integers(self.plan.lane_bits(kind)),
        }
    }

    fn type_of(&self, value: Value) -> Type {
        self.code.func.dfg.value_type(value)
    }

    fn cast(&mut self, value: Value, to: Type) -> Value {
        let flags = MemFlagsData::new().with_endianness(Endianness::Little);
        if self.type_of(value) == to { value } else { self.code.ins().bitcast(to, flags, value) }
    }

    pub(super) fn splat(&mut self, vector: Type, scalar: Value) -> Value {
        let lane = vector.lane_type();
        let scalar = if self.type_of(scalar) == lane { scalar } else { self.code.ins().ireduce(lane, scalar) };
        self.code.ins().splat(vector, scalar)
    }

    /// Integers, by the number of the lane.
    pub(super) fn constant(&mut self, vector: Type, value: impl Fn(i64) -> i64) -> Value {
        let lane =
            |number: u32| value(number.into()).to_le_bytes().into_iter().take(vector.lane_type().bytes() as usize);
        let bytes: Vec<u8> = (0..vector.lane_count()).flat_map(lane).collect();
        let constant = self.code.func.dfg.constants.insert(bytes.into());
        self.code.ins().vconst(vector, constant)
    }

    /// Extends or cuts each integer to so many bits.
    fn resize(&mut self, mut value: Value, bits: u32, is_signed: bool) -> Value {
        while self.type_of(value).lane_bits() < bits {
            value = if is_signed { self.code.ins().swiden_low(value) } else { self.code.ins().uwiden_low(value) };
        }
        let (from, to) = (self.type_of(value).lane_bits() / 8, bits / 8);
        if from == to {
            return value;
        }
        let source = |byte: u32| ((byte / to * from + byte % to) % (VECTOR_BITS / 8)) as u8;
        let sources: Vec<u8> = (0..VECTOR_BITS / 8).map(source).collect();
        let (sources, bytes) = (self.code.func.dfg.immediates.push(sources.into()), self.cast(value, types::I8X16));
        let packed = self.code.ins().shuffle(bytes, bytes, sources);
        self.cast(packed, integers(bits))
    }

    /// The width of an element in memory, and that of all lanes.
    fn bits(&self, element: Element) -> (u32, u32) {
        let bits = self.plan.streams[element.stream].size * 8;
        (bits, bits * self.plan.lanes)
    }

    pub(super) fn load(&mut self, element: Element, kind: Kind, (address, offset): (Value, i32)) -> Value {
        let (vector, (bits, all)) = (self.vector_type(kind), self.bits(element));
        let part = match all {
            // Cranelift would merge a load of the right type into `cmpps`, which without AVX needs an aligned address.
            VECTOR_BITS => {
                let other = if vector == types::I8X16 { types::I16X8 } else { types::I8X16 };
                let whole = self.code.ins().load(other, MEMORY, address, offset);
                return self.cast(whole, vector);
            }
            16 => self.code.ins().uload16(types::I32, MEMORY, address, offset),
            _ => self.code.ins().load(integers(all).lane_type(), MEMORY, address, offset),
        };
        let part = self.code.ins().scalar_to_vector(integers(all.max(32)), part);
        let (part, is_signed) =
            (self.cast(part, integers(bits)), !matches!(element.basic_type, BasicType::Boolean | BasicType::Char));
        let wide = self.resize(part, vector.lane_bits(), is_signed);
        self.cast(wide, vector)
    }

    /// Gives the value back.
    pub(super) fn store(&mut self, element: Element, value: Value, (address, offset): (Value, i32)) -> Value {
        let ((bits, all), mut stored) = (self.bits(element), value);
        if all < VECTOR_BITS {
            let packed = self.resize(value, bits, false);
            let packed = self.cast(packed, integers(all));
            stored = self.code.ins().extractlane(packed, 0);
        }
        self.code.ins().store(MEMORY, stored, address, offset);
        value
    }

    pub(super) fn compute(&mut self, step: &Step, operands: &[Value]) -> Value {
        let (vector, first) = (self.vector_type(step.kind), operands[0]);
        match step.op {
            Lanewise::Shift(operation, amount) => self.arithmetic(Op::Binary(operation), &[first, self.inputs[amount]]),
            Lanewise::Rotate { leftward, amount } => {
                let (amount, opposite) = (self.inputs[amount], self.code.ins().ineg(self.inputs[amount]));
                let (left, right) = if leftward { (amount, opposite) } else { (opposite, amount) };
                let parts = [(ShiftLeft, left), (UnsignedShiftRight, right)]
                    .map(|(shift, amount)| self.arithmetic(Op::Binary(shift), &[first, amount]));
                self.arithmetic(Op::Binary(Or), &parts)
            }
            Lanewise::Test(test) => self.mask(test, first, operands[1]),
            Lanewise::Blend => {
                let mask = self.resize(first, vector.lane_bits(), true);
                let mask = self.cast(mask, vector);
                self.code.ins().bitselect(mask, operands[1], operands[2])
            }
            Lanewise::Scalar(Op::Convert(to)) => self.convert(first, to, vector),
            Lanewise::Scalar(Op::Math(Math::Reinterpret)) => self.cast(first, vector),
            Lanewise::Scalar(op) => self.arithmetic(op, operands),
            op => unreachable!("{op:?} computes nothing"),
        }
    }

    /// For vectors or scalars.
    pub(super) fn arithmetic(&mut self, op: Op, operands: &[Value]) -> Value {
        let (first, result) = (operands[0], self.type_of(operands[0]));
        let is_float = result.lane_type().is_float();
        match op {
            Op::Binary(operation) if is_float => self.code.float_binary(operation, result, first, operands[1]),
            Op::Binary(operation) => self.code.integer_binary(operation, result, first, operands[1]),
            Op::Negate if is_float => self.code.ins().fneg(first),
            Op::Negate => self.code.ins().ineg(first),
            Op::Math(Math::Minimum) if !is_float => self.code.ins().smin(first, operands[1]),
            Op::Math(Math::Maximum) if !is_float => self.code.ins().smax(first, operands[1]),
            Op::Math(function) => self.code.math(function, result, operands),
            _ => unreachable!("{op:?} is not arithmetic"),
        }
    }

    fn mask(&mut self, test: Test, left: Value, right: Value) -> Value {
        match (test.order, test.condition) {
            // Not every processor has the comparisons of vectors that hold for NaN.
            (Order::Float(true), _) => {
                let opposite = self.mask(test.negated(), left, right);
                self.code.ins().bnot(opposite)
            }
            (Order::Float(false), Condition::NotEqual) => {
                let sides = [(left, right), (right, left)]
                    .map(|(low, high)| self.code.ins().fcmp(FloatCC::LessThan, low, high));
                self.code.ins().bor(sides[0], sides[1])
            }
            _ => self.code.compare(test, left, right),
        }
    }

    fn convert(&mut self, value: Value, to: BasicType, vector: Type) -> Value {
        match (self.type_of(value), to) {
            (types::F32X4, BasicType::Double) => self.code.ins().fvpromote_low(value),
            (types::F32X4, _) => self.code.ins().fcvt_to_sint_sat(vector, value),
            (types::F64X2, _) => self.code.ins().fvdemote(value),
            (_, BasicType::Int | BasicType::Long) => self.resize(value, vector.lane_bits(), true),
            (_, BasicType::Float | BasicType::Double) => {
                let wide = self.resize(value, vector.lane_bits(), true);
                self.code.ins().fcvt_from_sint(vector, wide)
            }
            (_, BasicType::Boolean | BasicType::Char) => {
                let mask = self.constant(vector, |_| if to == BasicType::Char { u16::MAX.into() } else { 1 });
                self.code.ins().band(value, mask)
            }
            _ => {
                let spare = vector.lane_bits().saturating_sub(if to == BasicType::Byte { 8 } else { 16 });
                let spare = self.code.int(spare);
                let raised = self.code.ins().ishl(value, spare);
                self.code.ins().sshr(raised, spare)
            }
        }
    }
}
