//! The functions of numbers that become a few instructions, or a constant.

use ibrik_classfile::bytecode::{BinaryOperation, Condition};
use ibrik_classfile::{BasicType, Kind};
use ibrik_runtime::intrinsics::Math;

use super::{Builder, Flow};
use crate::ir::{NodeId, Op, Test};

impl Builder<'_> {
    pub(super) fn math(&mut self, function: Math, arguments: &[NodeId], result: Kind) -> Option<NodeId> {
        let kind = self.graph.kind(arguments[0]);
        let choice = match function {
            Math::Minimum => Some(Condition::Less),
            Math::Maximum => Some(Condition::Greater),
            _ => None,
        };
        if let Some(condition) = choice.filter(|_| matches!(kind, Kind::Int | Kind::Long)) {
            return Some(self.select(
                (Test::signed(condition), arguments[0], arguments[1]),
                arguments[0],
                arguments[1],
            ));
        }
        if function == Math::Call(ibrik_runtime::intrinsics::power())
            && self.graph.bits(arguments[1]) == Some(2f64.to_bits())
        {
            return Some(self.binary(BinaryOperation::Multiply, arguments[0], arguments[0]));
        }
        self.target.has(function).then(|| self.compute(Op::Math(function), result, arguments))
    }

    /// The interpreter throws if it overflows.
    pub(super) fn multiply_exactly(&mut self, first: NodeId, second: NodeId) -> Flow<NodeId> {
        let low = self.binary(BinaryOperation::Multiply, first, second);
        let high = self.compute(Op::Math(Math::MultiplyHigh), Kind::Long, &[first, second]);
        let sign = self.binary_with(BinaryOperation::ShiftRight, low, 63);
        self.guard(Test::EQUAL, high, sign).map(|()| low)
    }

    /// The interpreter throws if the divisor is zero.
    pub(super) fn divide_unsigned(&mut self, function: Math, dividend: NodeId, divisor: NodeId) -> Flow<NodeId> {
        let kind = self.graph.kind(dividend);
        let zero = self.graph.constant(kind, 0);
        self.guard(Test::NOT_EQUAL, divisor, zero)?;
        Ok(match (function, self.graph.integer(divisor).filter(|divisor| divisor.count_ones() == 1)) {
            (Math::UnsignedDivide, Some(power)) => {
                self.binary_with(BinaryOperation::UnsignedShiftRight, dividend, power.trailing_zeros().into())
            }
            (_, Some(power)) => self.binary_with(BinaryOperation::And, dividend, power.wrapping_sub(1)),
            _ => self.compute(Op::Math(function), kind, &[dividend, divisor]),
        })
    }

    /// A function of two longs serves ints without their signs too.
    pub(super) fn widely(&mut self, function: usize, arguments: &[NodeId], result: BasicType) -> NodeId {
        let mask = if result == BasicType::Int { u32::MAX.into() } else { -1 };
        let wide = [0, 1].map(|position| {
            let long = self.convert(arguments[position], BasicType::Long);
            self.binary_with(BinaryOperation::And, long, mask)
        });
        let long = self.compute(Op::Math(Math::Call(function)), Kind::Long, &wide);
        self.convert(long, result)
    }
}

/// The result of a function of one constant, for those that are worth knowing early.
pub fn fold(function: Math, kind: Kind, bits: u64) -> Option<u64> {
    let unused = if matches!(kind, Kind::Int | Kind::Float) { 32 } else { 0 };
    let (low, high) = (bits << unused >> unused, bits << unused);
    Some(match function {
        Math::LeadingZeros => (low.leading_zeros() - unused).into(),
        Math::TrailingZeros => (high.trailing_zeros() - unused).into(),
        Math::BitCount => low.count_ones().into(),
        Math::ReverseBytes => high.swap_bytes(),
        Math::Reinterpret => low,
        _ => return None,
    })
}
