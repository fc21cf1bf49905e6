//! Numbers with twice a double's precision, in which the tables are computed when compiling.

/// The sum of a double and of a much smaller one.
#[derive(Clone, Copy, Debug)]
pub struct Wide(pub f64, pub f64);

/// Keeps the leading `bits` bits.
#[inline(always)]
pub const fn head(value: f64, bits: u32) -> f64 {
    f64::from_bits(value.to_bits() & u64::MAX << (53 - bits))
}

impl Wide {
    pub const LN_2: Self = Self::of(2.0).ln();
    pub const PI: Self = Self(core::f64::consts::PI, 1.224_646_799_147_353_2e-16);

    pub const fn of(value: f64) -> Self {
        Self(value, 0.0)
    }

    /// The exact sum, if the first is zero or has no lower exponent than the second.
    #[inline(always)]
    pub const fn ordered_sum(first: f64, second: f64) -> Self {
        let sum = first + second;
        Self(sum, first - sum + second)
    }

    #[inline(always)]
    pub const fn sum(first: f64, second: f64) -> Self {
        let sum = first + second;
        let part = sum - first;
        Self(sum, (first - (sum - part)) + (second - part))
    }

    /// The same number with only so many bits in its first part.
    #[inline(always)]
    pub const fn shortened(self, bits: u32) -> Self {
        let head = head(self.0, bits);
        Self(head, self.0 - head + self.1)
    }

    pub const fn plus(self, other: Self) -> Self {
        let sum = Self::sum(self.0, other.0);
        Self::sum(sum.0, sum.1 + self.1 + other.1)
    }

    pub const fn times(self, other: Self) -> Self {
        let (first, second) = (Self::of(self.0).shortened(26), Self::of(other.0).shortened(26));
        let product = self.0 * other.0;
        let error = first.0 * second.0 - product + first.0 * second.1 + first.1 * second.0 + first.1 * second.1;
        Self::sum(product, error + self.0 * other.1 + self.1 * other.0)
    }

    pub const fn over(self, divisor: Self) -> Self {
        let quotient = self.0 / divisor.0;
        Self::sum(quotient, self.plus(divisor.times(Self::of(-quotient))).0 / divisor.0)
    }

    /// The sum of the terms of the exponential series whose powers leave this remainder by `period`, with signs that
    /// alternate if that is 2. So it gives the exponential, the cosine or the sine of a small number.
    pub const fn series(self, period: u32, remainder: u32) -> Self {
        let (mut sum, mut term, mut power) = (Self::of(0.0), Self::of(1.0), 0);
        while power < 32 {
            if power % period == remainder {
                sum = sum.plus(if period == 2 && power & 2 != 0 { Self(-term.0, -term.1) } else { term });
            }
            power += 1;
            term = term.times(self).over(Self::of(power as f64));
        }
        sum
    }

    /// For a number from a half to 2.
    pub const fn ln(self) -> Self {
        let ratio = self.plus(Self::of(-1.0)).over(self.plus(Self::of(1.0)));
        let (mut sum, mut term, mut power) = (Self::of(0.0), ratio.plus(ratio), 1.0);
        while term.0.abs() > 1e-32 {
            sum = sum.plus(term.over(Self::of(power)));
            (term, power) = (term.times(ratio).times(ratio), power + 2.0);
        }
        sum
    }
}
