//! Signed division by a constant, as a multiplication, after Granlund and Montgomery's method.

use ibrik_classfile::bytecode::BinaryOperation::{Add, Multiply, ShiftRight, Subtract, UnsignedShiftRight};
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

impl Builder<'_> {
    /// `divisor` is not 0.
    pub(super) fn divide_by_constant(&mut self, dividend: NodeId, divisor: i64) -> NodeId {
        let kind = self.graph.kind(dividend);
        let (width, magnitude) = (if kind == Kind::Int { 32 } else { 64 }, divisor.unsigned_abs());
        let is_natural = kind == Kind::Int && self.range(dividend).0 >= 0;
        let sign = if is_natural { self.int(0) } else { self.binary_with(ShiftRight, dividend, (width - 1).into()) };
        let quotient = if magnitude == 1 {
            dividend
        } else if magnitude.is_power_of_two() {
            let bias = self.binary_with(UnsignedShiftRight, sign, (width - magnitude.ilog2()).into());
            let biased = self.binary(Add, dividend, bias);
            self.binary_with(ShiftRight, biased, magnitude.ilog2().into())
        } else {
            let (factor, shift) = reciprocal(width, magnitude);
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
