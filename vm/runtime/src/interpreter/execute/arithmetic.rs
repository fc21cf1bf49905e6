//! Arithmetic, conversions and three-way comparisons.

use ibrik_classfile::bytecode::BinaryOperation as Operation;
use ibrik_classfile::{BasicType, Kind};

use super::State;
use crate::arithmetic;
use crate::interpreter::op::Code;

instructions! { |it|
    IntAdd => it.binary(Operation::Add, Kind::Int),
    IntSubtract => it.binary(Operation::Subtract, Kind::Int),
    IntMultiply => it.binary(Operation::Multiply, Kind::Int),
    IntDivide => it.binary(Operation::Divide, Kind::Int),
    IntRemainder => it.binary(Operation::Remainder, Kind::Int),
    IntShiftLeft => it.binary(Operation::ShiftLeft, Kind::Int),
    IntShiftRight => it.binary(Operation::ShiftRight, Kind::Int),
    IntUnsignedShiftRight => it.binary(Operation::UnsignedShiftRight, Kind::Int),
    IntAnd => it.binary(Operation::And, Kind::Int),
    IntOr => it.binary(Operation::Or, Kind::Int),
    IntXor => it.binary(Operation::Xor, Kind::Int),
    LongAdd => it.binary(Operation::Add, Kind::Long),
    LongSubtract => it.binary(Operation::Subtract, Kind::Long),
    LongMultiply => it.binary(Operation::Multiply, Kind::Long),
    LongDivide => it.binary(Operation::Divide, Kind::Long),
    LongRemainder => it.binary(Operation::Remainder, Kind::Long),
    LongShiftLeft => it.binary(Operation::ShiftLeft, Kind::Long),
    LongShiftRight => it.binary(Operation::ShiftRight, Kind::Long),
    LongUnsignedShiftRight => it.binary(Operation::UnsignedShiftRight, Kind::Long),
    LongAnd => it.binary(Operation::And, Kind::Long),
    LongOr => it.binary(Operation::Or, Kind::Long),
    LongXor => it.binary(Operation::Xor, Kind::Long),
    FloatAdd => it.binary(Operation::Add, Kind::Float),
    FloatSubtract => it.binary(Operation::Subtract, Kind::Float),
    FloatMultiply => it.binary(Operation::Multiply, Kind::Float),
    FloatDivide => it.binary(Operation::Divide, Kind::Float),
    FloatRemainder => it.binary(Operation::Remainder, Kind::Float),
    DoubleAdd => it.binary(Operation::Add, Kind::Double),
    DoubleSubtract => it.binary(Operation::Subtract, Kind::Double),
    DoubleMultiply => it.binary(Operation::Multiply, Kind::Double),
    DoubleDivide => it.binary(Operation::Divide, Kind::Double),
    DoubleRemainder => it.binary(Operation::Remainder, Kind::Double),
    Negate => {
        let kind = it.op.x_as::<Kind>();
        let slots = kind.slots().into();
        it.replace(slots, slots, arithmetic::negate(kind, it.top(slots)))
    },
    IntToLong => it.convert(Kind::Int, BasicType::Long),
    LongToInt => it.convert(Kind::Long, BasicType::Int),
    IntToByte => it.convert(Kind::Int, BasicType::Byte),
    IntToChar => it.convert(Kind::Int, BasicType::Char),
    Convert => it.convert(it.op.x_as(), BasicType::from_letter(it.op.b() as u8).unwrap_unchecked()),
    LongCompare => it.compare(Kind::Long),
    FloatCompare => it.compare(Kind::Float),
    DoubleCompare => it.compare(Kind::Double),
}

impl State<'_> {
    #[inline(always)]
    unsafe fn binary(self, operation: Operation, kind: Kind) -> u64 {
        let slots = kind.slots().into();
        let right = if operation.is_shift() { 1 } else { slots };
        // SAFETY: the type's promise.
        unsafe {
            match arithmetic::binary(operation, kind, self.top(slots + right), self.top(right)) {
                Some(result) => self.replace(slots + right, slots, result),
                None => self.throw(|thread| thread.division_by_zero()),
            }
        }
    }

    #[inline(always)]
    unsafe fn convert(self, from: Kind, to: BasicType) -> u64 {
        let slots = from.slots().into();
        // SAFETY: the type's promise.
        unsafe { self.replace(slots, to.slots().into(), arithmetic::convert(from, to, self.top(slots))) }
    }

    #[inline(always)]
    unsafe fn compare(self, kind: Kind) -> u64 {
        let (slots, unordered) = (kind.slots().into(), self.op.b() as i8);
        // SAFETY: the type's promise.
        unsafe {
            self.replace(
                2 * slots,
                1,
                arithmetic::compare(kind, unordered, self.top(2 * slots), self.top(slots)) as u64,
            )
        }
    }
}
