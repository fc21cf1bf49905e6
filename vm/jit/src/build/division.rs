//! Signed division by a constant, as a multiplication, after Granlund and Montgomery's method.

use ibrik_classfile::bytecode::BinaryOperation::{self, Add, And, Multiply, ShiftRight, Subtract, UnsignedShiftRight};
use ibrik_classfile::{BasicType, Kind};
use ibrik_runtime::intrinsics::Math;

use super::Builder;
use crate::ir::{NodeId, Op};

/// For a `width`-bit dividend and a divisor of at least 2: the factor, which has `width` bits without a sign, and how
/// far the product is shifted right. The result is one too low for a negative dividend.
fn reciprocal(width: u32, divisor: u64) -> (u64, u32) {
    let shift = width - 1 + divisor.next_power_of_two().ilog2();
    (((1u128 << shift) / u128::from(divisor) + 1) as u64, shift)
}

fn width_of(kind: Kind) -> u32 {
    if kind == Kind::Int { 32 } else { 64 }
}

impl Builder<'_> {
    /// -1 for a negative number, and else 0.
    fn sign(&mut self, number: NodeId) -> NodeId {
        match self.graph.kind(number) {
            Kind::Int if self.range(number).0 >= 0 => self.int(0),
            kind => self.binary_with(ShiftRight, number, (width_of(kind) - 1).into()),
        }
    }

    /// What makes a shift by `bits` round toward zero: so many ones for a negative dividend.
    fn bias(&mut self, dividend: NodeId, bits: u32) -> NodeId {
        let sign = self.sign(dividend);
        let ones = if bits == 1 && self.graph.bits(sign).is_none() { dividend } else { sign };
        self.binary_with(UnsignedShiftRight, ones, (width_of(self.graph.kind(dividend)) - bits).into())
    }

    /// `divisor` is not 0.
    pub(super) fn remainder_by_constant(&mut self, dividend: NodeId, divisor: i64) -> NodeId {
        let magnitude = divisor.unsigned_abs();
        if magnitude > 1 && magnitude.is_power_of_two() {
            let bias = self.bias(dividend, magnitude.ilog2());
            let biased = self.binary(Add, dividend, bias);
            let low = self.binary_with(And, biased, (magnitude - 1) as i64);
            return self.binary(Subtract, low, bias);
        }
        let quotient = self.divide_by_constant(dividend, divisor);
        let product = self.binary_with(Multiply, quotient, divisor);
        self.binary(Subtract, dividend, product)
    }

    /// The dividend and the mask of a remainder by a power of two. It is zero just when the masked dividend is.
    pub(super) fn as_remainder_by_power(&self, node: NodeId) -> Option<(NodeId, NodeId)> {
        let operands = |node: NodeId, operation: BinaryOperation| {
            let node = &self.graph[node];
            (node.op == Op::Binary(operation)).then(|| (node.inputs[0], node.inputs[1]))
        };
        let (low, bias) = operands(node, Subtract)?;
        let ((biased, mask), (_, shift)) = (operands(low, And)?, operands(bias, UnsignedShiftRight)?);
        let (first, second) = operands(biased, Add)?;
        let dividend = if second == bias { first } else { (first == bias).then_some(second)? };
        let (width, shift) = (width_of(self.graph.kind(node)), u32::try_from(self.graph.bits(shift)?).ok()?);
        ((1..width).contains(&shift) && self.graph.bits(mask)? == (1 << (width - shift)) - 1)
            .then_some((dividend, mask))
    }

    /// `divisor` is not 0.
    pub(super) fn divide_by_constant(&mut self, dividend: NodeId, divisor: i64) -> NodeId {
        let kind = self.graph.kind(dividend);
        let magnitude = divisor.unsigned_abs();
        let quotient = if magnitude == 1 {
            dividend
        } else if magnitude.is_power_of_two() {
            let bias = self.bias(dividend, magnitude.ilog2());
            let biased = self.binary(Add, dividend, bias);
            self.binary_with(ShiftRight, biased, magnitude.ilog2().into())
        } else {
            let (factor, shift) = reciprocal(width_of(kind), magnitude);
            let rounded_down = if kind == Kind::Int {
                let wide = self.convert(dividend, BasicType::Long);
                let product = self.binary_with(Multiply, wide, factor as i64);
                let shifted = self.binary_with(ShiftRight, product, shift.into());
                self.convert(shifted, BasicType::Int)
            } else {
                // The factor's top bit is set, so as a long it is 2^64 too low, which adding the dividend makes good.
                let factor = self.graph.constant(kind, factor);
                let high = self.compute(Op::Math(Math::MultiplyHigh), kind, &[dividend, factor]);
                let high = self.binary(Add, high, dividend);
                self.binary_with(ShiftRight, high, (shift - 64).into())
            };
            let sign = self.sign(dividend);
            self.binary(Subtract, rounded_down, sign)
        };
        if divisor < 0 { self.compute(Op::Negate, kind, &[quotient]) } else { quotient }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::reciprocal;

    fn divide(width: u32, dividend: i64, divisor: i64) -> i64 {
        let (factor, shift) = reciprocal(width, divisor as u64);
        assert_eq!(factor >> (width - 1), 1);
        ((i128::from(dividend) * i128::from(factor)) >> shift) as i64 + i64::from(dividend < 0)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::with_cases(2000) })]

        #[test]
        fn a_reciprocal_divides_exactly(dividend: i64, divisor in 3..i64::MAX, smaller in 0..62u32) {
            let divisor = (divisor >> smaller).max(3);
            prop_assume!(divisor.count_ones() > 1);
            for dividend in [dividend, i64::MIN, i64::MAX, divisor, -divisor, 1 - divisor, i64::MAX / divisor * divisor - 1] {
                prop_assert_eq!(divide(64, dividend, divisor), dividend / divisor);
                if divisor <= i32::MAX.into() {
                    for dividend in [dividend as i32, i32::MIN, i32::MAX].map(i64::from) {
                        prop_assert_eq!(divide(32, dividend, divisor), dividend / divisor);
                    }
                }
            }
        }
    }
}
