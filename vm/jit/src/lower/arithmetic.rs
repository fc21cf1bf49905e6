//! Arithmetic and tests, with Java's meaning where the processor's differs.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Type, Value, types};
use ibrik_classfile::bytecode::{BinaryOperation, Condition};
use ibrik_classfile::{BasicType, Kind};
use ibrik_runtime::arithmetic;
use ibrik_runtime::intrinsics::Math;
use smallvec::SmallVec;

use super::emitter::Emitter;
use super::{Lowering, type_of};
use crate::ir::{NodeId, Op, Order, Test};

/// The narrow type whose bits are just those of a mask.
fn masked_part(mask: i64) -> Option<Type> {
    [types::I8, types::I16, types::I32].into_iter().find(|part| mask == (1 << part.bits()) - 1)
}

impl Lowering<'_> {
    pub(super) fn test(&mut self, test: Test, left: NodeId, right: NodeId) -> Value {
        let (left, right) = (self.value(left), self.value(right));
        self.compare(test, left, right)
    }

    pub(super) fn arithmetic(&mut self, node: NodeId) -> Value {
        let (inputs, result) = (&self.graph[node].inputs, type_of(self.graph.kind(node)));
        if let Op::Select(test) = self.graph[node].op {
            let [left, right, then, otherwise] = self.inputs(node);
            let holds = self.compare(test, left, right);
            return match [2, 3].map(|arm| self.graph.integer(inputs[arm])) {
                [Some(1), Some(0)] => self.code.ins().uextend(result, holds),
                _ => self.code.ins().select(holds, then, otherwise),
            };
        }
        let (kind, [first]) = (self.graph.kind(inputs[0]), self.inputs(node));
        let is_float = matches!(kind, Kind::Float | Kind::Double);
        match self.graph[node].op {
            Op::Binary(BinaryOperation::And)
                if let Some(part) = self.graph.integer(inputs[1]).and_then(masked_part) =>
            {
                let low = self.code.ins().ireduce(part, first);
                self.code.ins().uextend(result, low)
            }
            Op::Binary(operation) => {
                let second = self.value(inputs[1]);
                if is_float {
                    self.float_binary(operation, result, first, second)
                } else {
                    self.integer_binary(operation, result, first, second)
                }
            }
            Op::Negate if is_float => self.code.ins().fneg(first),
            Op::Negate => self.code.ins().ineg(first),
            Op::Convert(to) => self.convert(first, type_of(kind), to),
            Op::ThreeWay(unordered) => {
                let second = self.value(inputs[1]);
                let [greater, less] = [(Condition::Greater, 1), (Condition::Less, -1)].map(|(condition, outcome)| {
                    let order = if is_float { Order::Float(unordered == outcome) } else { Order::Signed };
                    let holds = self.compare(Test { condition, order }, first, second);
                    self.code.ins().uextend(result, holds)
                });
                self.code.ins().isub(greater, less)
            }
            Op::Math(function) => {
                let operands: SmallVec<[Value; 3]> =
                    [first].into_iter().chain(inputs[1..].iter().map(|&input| self.value(input))).collect();
                self.math(function, result, &operands)
            }
            op => unreachable!("{op:?} is not arithmetic"),
        }
    }
}

/// These take vectors too.
impl Emitter<'_> {
    pub fn compare(&mut self, test: Test, left: Value, right: Value) -> Value {
        use FloatCC as F;
        let (signed, ordered, unordered) = match test.condition {
            Condition::Equal => (IntCC::Equal, F::Equal, F::UnorderedOrEqual),
            Condition::NotEqual => (IntCC::NotEqual, F::OrderedNotEqual, F::NotEqual),
            Condition::Less => (IntCC::SignedLessThan, F::LessThan, F::UnorderedOrLessThan),
            Condition::GreaterOrEqual => {
                (IntCC::SignedGreaterThanOrEqual, F::GreaterThanOrEqual, F::UnorderedOrGreaterThanOrEqual)
            }
            Condition::Greater => (IntCC::SignedGreaterThan, F::GreaterThan, F::UnorderedOrGreaterThan),
            Condition::LessOrEqual => (IntCC::SignedLessThanOrEqual, F::LessThanOrEqual, F::UnorderedOrLessThanOrEqual),
        };
        match test.order {
            Order::Signed => self.ins().icmp(signed, left, right),
            Order::Unsigned => self.ins().icmp(signed.unsigned(), left, right),
            Order::Float(holds_for_nan) => {
                self.ins().fcmp(if holds_for_nan { unordered } else { ordered }, left, right)
            }
        }
    }

    pub fn integer_binary(&mut self, operation: BinaryOperation, result: Type, left: Value, right: Value) -> Value {
        let code = self.ins();
        match operation {
            BinaryOperation::Add => code.iadd(left, right),
            BinaryOperation::Subtract => code.isub(left, right),
            BinaryOperation::Multiply => code.imul(left, right),
            BinaryOperation::Remainder => code.srem(left, right),
            BinaryOperation::ShiftLeft => code.ishl(left, right),
            BinaryOperation::ShiftRight => code.sshr(left, right),
            BinaryOperation::UnsignedShiftRight => code.ushr(left, right),
            BinaryOperation::And => code.band(left, right),
            BinaryOperation::Or => code.bor(left, right),
            BinaryOperation::Xor => code.bxor(left, right),
            // The least number divided by -1 would trap, so that divisor negates instead.
            BinaryOperation::Divide => {
                let is_minus_one = code.icmp_imm_s(IntCC::Equal, right, -1);
                let (one, negated) = (self.ins().iconst(result, 1), self.ins().ineg(left));
                let (left, right) =
                    (self.ins().select(is_minus_one, negated, left), self.ins().select(is_minus_one, one, right));
                self.ins().sdiv(left, right)
            }
        }
    }

    pub fn float_binary(&mut self, operation: BinaryOperation, result: Type, left: Value, right: Value) -> Value {
        match operation {
            BinaryOperation::Add => self.ins().fadd(left, right),
            BinaryOperation::Subtract => self.ins().fsub(left, right),
            BinaryOperation::Multiply => self.ins().fmul(left, right),
            BinaryOperation::Divide => self.ins().fdiv(left, right),
            _ => {
                let function = if result == types::F32 {
                    arithmetic::float_remainder as *const ()
                } else {
                    arithmetic::double_remainder as *const ()
                };
                self.call_leaf(function, &[left, right], Some(result)).expect("it has a result")
            }
        }
    }

    pub fn convert(&mut self, value: Value, from: Type, to: BasicType) -> Value {
        let result = type_of(to.kind().expect("it is a primitive"));
        match (from.is_float(), to) {
            (_, BasicType::Boolean) => self.ins().band_imm_u(value, 1),
            (_, BasicType::Byte | BasicType::Char | BasicType::Short) => {
                let narrow = self.ins().ireduce(if to == BasicType::Byte { types::I8 } else { types::I16 }, value);
                self.extend(narrow, to)
            }
            (false, BasicType::Int) => self.ins().ireduce(result, value),
            (false, BasicType::Long) => self.ins().sextend(result, value),
            (false, _) => self.ins().fcvt_from_sint(result, value),
            (true, BasicType::Float) => self.ins().fdemote(result, value),
            (true, BasicType::Double) => self.ins().fpromote(result, value),
            (true, _) => self.ins().fcvt_to_sint_sat(result, value),
        }
    }

    /// Makes an int of a smaller integer, and leaves any other value as it is.
    pub fn extend(&mut self, value: Value, basic_type: BasicType) -> Value {
        match basic_type {
            BasicType::Byte | BasicType::Short => self.ins().sextend(types::I32, value),
            BasicType::Boolean | BasicType::Char => self.ins().uextend(types::I32, value),
            _ => value,
        }
    }

    pub fn math(&mut self, function: Math, result: Type, operands: &[Value]) -> Value {
        let [first, second, third] = [0, 1, 2].map(|position| operands[position.min(operands.len() - 1)]);
        let is_float = result.lane_type().is_float();
        let code = self.ins();
        let value = match function {
            Math::Call(function) => {
                self.call_leaf(function as *const (), operands, Some(result)).expect("it has a result")
            }
            // It may have been moved before the check of its divisor.
            Math::UnsignedDivide | Math::UnsignedRemainder => {
                let one = code.iconst(result, 1);
                let divisor = self.ins().umax(second, one);
                let code = self.ins();
                if function == Math::UnsignedDivide { code.udiv(first, divisor) } else { code.urem(first, divisor) }
            }
            Math::CopySign => code.fcopysign(first, second),
            Math::ReverseBits => code.bitrev(first),
            Math::SquareRoot => code.sqrt(first),
            Math::Absolute if is_float => code.fabs(first),
            Math::Absolute => code.iabs(first),
            Math::Minimum => code.fmin(first, second),
            Math::Maximum => code.fmax(first, second),
            Math::Floor => code.floor(first),
            Math::Ceiling => code.ceil(first),
            Math::Nearest => code.nearest(first),
            Math::FusedMultiplyAdd => code.fma(first, second, third),
            Math::MultiplyHigh => code.smulhi(first, second),
            Math::UnsignedMultiplyHigh => code.umulhi(first, second),
            Math::LeadingZeros => code.clz(first),
            Math::TrailingZeros => code.ctz(first),
            Math::BitCount => code.popcnt(first),
            Math::ReverseBytes => code.bswap(first),
            Math::RotateLeft => code.rotl(first, second),
            Math::RotateRight => code.rotr(first, second),
            Math::Reinterpret => code.bitcast(result, MemFlagsData::new(), first),
        };
        // The bits of a long are counted in an int.
        if self.func.dfg.value_type(value) == result { value } else { self.ins().ireduce(result, value) }
    }
}
