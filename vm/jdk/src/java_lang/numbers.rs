//! The bits of floating-point numbers, and the functions that the class library computes slowly in software.

use ibrik_algorithms::elementary;
use ibrik_runtime::native::Native;
use ibrik_runtime::{Thread, natives};

pub static FLOAT: &[Native] = natives![
    "floatToRawIntBits(F)I" => |_: &Thread, value: f32| value.to_bits() as i32,
    "intBitsToFloat(I)F" => |_: &Thread, bits: i32| f32::from_bits(bits as u32),
];

pub static DOUBLE: &[Native] = natives![
    "doubleToRawLongBits(D)J" => |_: &Thread, value: f64| value.to_bits() as i64,
    "longBitsToDouble(J)D" => |_: &Thread, bits: i64| f64::from_bits(bits as u64),
];

/// The first three are exactly rounded, so they serve `StrictMath` too.
pub static MATH: &[Native] = natives![
    "sqrt(D)D" => |_: &Thread, value: f64| libm::sqrt(value),
    "fma(DDD)D" => |_: &Thread, left: f64, right: f64, addend: f64| libm::fma(left, right, addend),
    "fma(FFF)F" => |_: &Thread, left: f32, right: f32, addend: f32| libm::fmaf(left, right, addend),
    "sin(D)D" => |_: &Thread, value: f64| elementary::sin(value),
    "cos(D)D" => |_: &Thread, value: f64| elementary::cos(value),
    "tan(D)D" => |_: &Thread, value: f64| elementary::tan(value),
    "exp(D)D" => |_: &Thread, value: f64| elementary::exp(value),
    "log(D)D" => |_: &Thread, value: f64| elementary::log(value),
    "log10(D)D" => |_: &Thread, value: f64| elementary::log10(value),
    "pow(DD)D" => |_: &Thread, base: f64, exponent: f64| elementary::pow(base, exponent),
];
