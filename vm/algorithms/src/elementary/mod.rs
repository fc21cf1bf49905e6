//! The functions of `java.lang.Math` that need not give `StrictMath`'s result.
//!
//! Each looks up a nearby point in a table and adds a short Taylor series. That is within 0.6 of a unit in the last
//! place. Only plain operations are used, so every processor gives the same bits. Rare arguments are left to `libm`.

mod wide;

use self::wide::{Wide, head};

/// Adding it rounds to an integer, which the low bits then hold.
const ROUNDER: f64 = (3u64 << 51) as f64;
/// Within this distance of zero, an exponential is a normal number with room to spare.
const LARGEST_EXPONENT: f64 = 700.0;
const STEPS: usize = 128;

macro_rules! table {
    (|$index:ident| $entry:expr) => {{
        const fn entry($index: usize) -> [f64; 3] {
            $entry
        }
        let (mut table, mut index) = ([[0.0; 3]; STEPS], 0);
        while index < STEPS {
            table[index] = entry(index);
            index += 1;
        }
        table
    }};
}

/// Two to each step of the way from 0 to 1, and its relative error.
static POWERS: [[f64; 3]; STEPS] = table!(|index| {
    let power = Wide::LN_2.times(Wide::of(index as f64 / STEPS as f64)).series(1, 0);
    [power.0, power.1 / power.0, 0.0]
});

/// The bits of the first point of `LOGARITHMS`. The points are the doubles with 8 bits from there to twice that.
const FIRST_POINT: u64 = 0.707_031_25_f64.to_bits();
const POINT_SHIFT: u32 = 52 - STEPS.ilog2();

/// For each point, nearly its inverse, with so few bits that a product with it less one is exact; and the negated
/// logarithm of that in two parts, the first of which is short enough to be added to multiples of `LN_2` exactly.
static LOGARITHMS: [[f64; 3]; STEPS] = table!(|index| {
    let point = f64::from_bits(FIRST_POINT + ((index as u64) << POINT_SHIFT));
    let grid = if point < 1.0 { 128.0 } else { 256.0 };
    let inverse = (grid / point + ROUNDER - ROUNDER) / grid;
    let logarithm = Wide::of(inverse).ln();
    let head = logarithm.0 + 1536.0 - 1536.0;
    [inverse, -head, head - logarithm.0 - logarithm.1]
});

/// The sine at each step of a full turn: rounded, and in two parts of which the first is short.
static SINES: [[f64; 3]; STEPS] = table!(|index| {
    let half = index % (STEPS / 2);
    let steps = if half > STEPS / 4 { STEPS / 2 - half } else { half } as f64;
    let angle = Wide::PI.times(Wide::of(if index < STEPS / 2 { steps } else { -steps } * 2.0 / STEPS as f64));
    let sine = if steps as usize == STEPS / 4 { Wide::of(angle.0.signum()) } else { angle.series(2, 1) };
    [sine.0, sine.shortened(26).0, sine.shortened(26).1]
});

/// The nearest integer, as a double and as bits.
#[inline(always)]
fn nearest(value: f64) -> (f64, usize) {
    let shifted = value + ROUNDER;
    (shifted - ROUNDER, shifted.to_bits() as usize)
}

#[inline(always)]
fn exponential(exponent: Wide) -> f64 {
    const STEP: Wide = Wide::LN_2.over(Wide::of(STEPS as f64)).shortened(35);
    let (steps, bits) = nearest(exponent.0 * (STEPS as f64 / core::f64::consts::LN_2));
    let rest = (exponent.0 - steps * STEP.0) + (exponent.1 - steps * STEP.1);
    let ([power, error, _], square) = (POWERS[bits % STEPS], rest * rest);
    let scale = f64::from_bits(power.to_bits().wrapping_add(((bits / STEPS) as u64) << 52));
    let curve = square * (0.5 + rest * (1.0 / 6.0)) + square * square * (1.0 / 24.0 + rest * (1.0 / 120.0));
    scale + scale * (error + rest + curve)
}

pub extern "C" fn exp(value: f64) -> f64 {
    if value.abs() < LARGEST_EXPONENT { exponential(Wide(value, -0.0)) } else { libm::exp(value) }
}

/// The logarithm of a positive normal number, in parts that are not normalised: to about 60 bits, or to 66.
#[inline(always)]
fn logarithm<const IS_PRECISE: bool>(value: f64) -> Wide {
    const LN_2: Wide = Wide::LN_2.shortened(42);
    let distance = value.to_bits().wrapping_sub(FIRST_POINT - (1 << (POINT_SHIFT - 1)));
    let (exponent, [inverse, high, low]) =
        (distance as i64 >> 52, LOGARITHMS[(distance >> POINT_SHIFT) as usize % STEPS]);
    let scaled = Wide::of(f64::from_bits(value.to_bits().wrapping_sub((exponent as u64) << 52))).shortened(40);
    let rest = (scaled.0 * inverse - 1.0) + scaled.1 * inverse;
    let sum = Wide::ordered_sum(exponent as f64 * LN_2.0 + high, rest);
    let (low, square) = (exponent as f64 * LN_2.1 + low + sum.1, rest * rest);
    let pair = |power: f64| 1.0 / power - rest * (1.0 / (power + 1.0));
    if !IS_PRECISE {
        let curve = square * rest * (pair(3.0) + square * pair(5.0) + square * square * pair(7.0));
        return Wide(sum.0, low - 0.5 * square + curve);
    }
    let curve = square * rest * (pair(3.0) + square * pair(5.0) + square * square * (pair(7.0) + square * pair(9.0)));
    let short = head(rest, 26);
    let bent = Wide::ordered_sum(sum.0, -0.5 * short * short);
    Wide::ordered_sum(bent.0, low + bent.1 - 0.5 * (rest - short) * (rest + short) + curve)
}

#[inline(always)]
fn is_positive_normal(value: f64) -> bool {
    value.to_bits().wrapping_sub(f64::MIN_POSITIVE.to_bits()) <= f64::MAX.to_bits() - f64::MIN_POSITIVE.to_bits()
}

/// To about 78 bits.
#[inline(always)]
fn product(first: Wide, second: Wide) -> Wide {
    let (short, other) = (first.shortened(26), second.shortened(26));
    Wide(short.0 * other.0, short.0 * other.1 + short.1 * second.0)
}

pub extern "C" fn log(value: f64) -> f64 {
    if !is_positive_normal(value) {
        return libm::log(value);
    }
    let Wide(high, low) = logarithm::<false>(value);
    high + low
}

pub extern "C" fn log10(value: f64) -> f64 {
    const FACTOR: Wide = Wide::of(1.0).over(Wide::of(1.25).ln().plus(Wide::LN_2.times(Wide::of(3.0))));
    if !is_positive_normal(value) {
        return libm::log10(value);
    }
    let Wide(high, low) = logarithm::<false>(value);
    let Wide(high, low) = product(Wide::ordered_sum(high, low), FACTOR);
    high + low
}

pub extern "C" fn pow(base: f64, exponent: f64) -> f64 {
    if exponent == 2.0 {
        return base * base;
    }
    if is_positive_normal(base) {
        if exponent == 0.5 {
            return libm::sqrt(base);
        }
        let scaled = product(logarithm::<true>(base), Wide(exponent, -0.0));
        if scaled.0.abs() < LARGEST_EXPONENT {
            return exponential(scaled);
        }
    }
    rare_pow(base, exponent)
}

#[cold]
fn rare_pow(base: f64, exponent: f64) -> f64 {
    match exponent % 2.0 {
        // In C it is 1.
        _ if base.abs() == 1.0 && !exponent.is_finite() => f64::NAN,
        0.0 if base < 0.0 => pow(-base, exponent),
        1.0 | -1.0 if base < 0.0 => -pow(-base, exponent),
        _ => libm::pow(base, exponent),
    }
}

/// The sine of an angle plus so many steps, unless it is large or close to a step.
#[inline(always)]
fn sine(angle: f64, ahead: usize) -> Option<f64> {
    const STEP: Wide = Wide::PI.over(Wide::of(STEPS as f64 / 2.0));
    const FIRST: f64 = head(STEP.0, 28);
    const LATER: Wide = Wide::sum(STEP.0 - FIRST, STEP.1).shortened(28);
    let (steps, bits) = nearest(angle * (1.0 / STEP.0));
    let Wide(rest, low) = Wide::sum(angle - steps * FIRST, -steps * LATER.0);
    if !(angle.abs() < 1e6 && rest.abs() > 1e-6) {
        return None;
    }
    let ([sine, sine_high, sine_low], [cosine, cosine_high, cosine_low]) =
        (SINES[(bits + ahead) % STEPS], SINES[(bits + ahead + STEPS / 4) % STEPS]);
    let (low, short) = (low - steps * LATER.1, head(rest, 26));
    let (whole, line) = (rest + low, Wide::ordered_sum(sine_high, cosine_high * short));
    let square = whole * whole;
    let odd = whole * square * (-1.0 / 6.0 + square * (1.0 / 120.0 - square * (1.0 / 5040.0)));
    let even = square * (-0.5 + square * (1.0 / 24.0) + square * square * (-1.0 / 720.0 + square * (1.0 / 40320.0)));
    let small = line.1 + sine_low + cosine_low * whole + cosine_high * (rest - short + low);
    Some(line.0 + (small + cosine * odd + sine * even))
}

pub extern "C" fn sin(angle: f64) -> f64 {
    sine(angle, 0).unwrap_or_else(|| libm::sin(angle))
}

pub extern "C" fn cos(angle: f64) -> f64 {
    sine(angle, STEPS / 4).unwrap_or_else(|| libm::cos(angle))
}

pub extern "C" fn tan(angle: f64) -> f64 {
    libm::tan(angle)
}

#[cfg(test)]
mod tests;
