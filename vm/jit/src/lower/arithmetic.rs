//! Arithmetic and tests, with Java's meaning where the processor's differs.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Type, Value, types};
use ibrik_classfile::bytecode::{BinaryOperation, Condition};
use ibrik_classfile::{BasicType, Kind};
use ibrik_runtime::arithmetic;
use ibrik_runtime::intrinsics::Math;

use super::{Lowering, type_of};
use crate::ir::{NodeId, Op, Order, Test};

impl Lowering<'_> {
    pub(super) fn test(&mut self, test: Test, left: NodeId, right: NodeId) -> Value {
        let (left, right) = (self.value(left), self.value(right));
        self.compare(test, left, right)
    }

    fn compare(&mut self, test: Test, left: Value, right: Value) -> Value {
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
            Order::Signed => self.code.ins().icmp(signed, left, right),
            Order::Unsigned => self.code.ins().icmp(signed.unsigned(), left, right),
            Order::Float(holds_for_nan) => {
                self.code.ins().fcmp(if holds_for_nan { unordered } else { ordered }, left, right)
            }
        }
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
                if kind == Kind::Long && self.graph.bits(inputs[1]) == Some(u32::MAX.into()) =>
            {
                let low = self.code.ins().ireduce(types::I32, first);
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
            Op::Math(function) => self.math(function, node, first, is_float),
            op => unreachable!("{op:?} is not arithmetic"),
        }
    }

    fn integer_binary(&mut self, operation: BinaryOperation, result: Type, left: Value, right: Value) -> Value {
        let code = self.code.ins();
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
                let (one, negated) = (self.code.ins().iconst(result, 1), self.code.ins().ineg(left));
                let (left, right) = (
                    self.code.ins().select(is_minus_one, negated, left),
                    self.code.ins().select(is_minus_one, one, right),
                );
                self.code.ins().sdiv(left, right)
            }
        }
    }

    fn float_binary(&mut self, operation: BinaryOperation, result: Type, left: Value, right: Value) -> Value {
        match operation {
            BinaryOperation::Add => self.code.ins().fadd(left, right),
            BinaryOperation::Subtract => self.code.ins().fsub(left, right),
            BinaryOperation::Multiply => self.code.ins().fmul(left, right),
            BinaryOperation::Divide => self.code.ins().fdiv(left, right),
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

    fn convert(&mut self, value: Value, from: Type, to: BasicType) -> Value {
        let result = type_of(to.kind().expect("it is a primitive"));
        match (from.is_float(), to) {
            (_, BasicType::Boolean) => self.code.ins().band_imm_u(value, 1),
            (_, BasicType::Byte | BasicType::Char | BasicType::Short) => {
                let narrow = self.code.ins().ireduce(if to == BasicType::Byte { types::I8 } else { types::I16 }, value);
                self.extend(narrow, to)
            }
            (false, BasicType::Int) => self.code.ins().ireduce(result, value),
            (false, BasicType::Long) => self.code.ins().sextend(result, value),
            (false, _) => self.code.ins().fcvt_from_sint(result, value),
            (true, BasicType::Float) => self.code.ins().fdemote(result, value),
            (true, BasicType::Double) => self.code.ins().fpromote(result, value),
            (true, _) => self.code.ins().fcvt_to_sint_sat(result, value),
        }
    }

    /// Makes an int of a smaller integer, and leaves any other value as it is.
    pub(super) fn extend(&mut self, value: Value, basic_type: BasicType) -> Value {
        match basic_type {
            BasicType::Byte | BasicType::Short => self.code.ins().sextend(types::I32, value),
            BasicType::Boolean | BasicType::Char => self.code.ins().uextend(types::I32, value),
            _ => value,
        }
    }

    fn math(&mut self, function: Math, node: NodeId, first: Value, is_float: bool) -> Value {
        let (graph, result) = (self.graph, type_of(self.graph.kind(node)));
        let [second, third] =
            [1, 2].map(|position| graph[node].inputs.get(position).map_or(first, |&input| self.value(input)));
        let code = self.code.ins();
        let value = match function {
            Math::Call(function) => {
                let arguments = &[first, second][..graph[node].inputs.len()];
                self.call_leaf(function as *const (), arguments, Some(result)).expect("it has a result")
            }
            // It may have been moved before the check of its divisor.
            Math::UnsignedDivide | Math::UnsignedRemainder => {
                let one = code.iconst(result, 1);
                let divisor = self.code.ins().umax(second, one);
                let code = self.code.ins();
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
        if self.code.func.dfg.value_type(value) == result { value } else { self.code.ins().ireduce(result, value) }
    }
}
