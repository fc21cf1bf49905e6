//! The meaning of Java's arithmetic on slots. The interpreter runs these functions and the compiler folds with them.

use ibrik_classfile::bytecode::BinaryOperation;
use ibrik_classfile::{BasicType, Kind};

use crate::Primitive;

macro_rules! integer {
    ($signed:ty, $unsigned:ty, $operation:expr, $left:expr, $right:expr) => {{
        let (left, right) = (<$signed>::from_slot($left), <$signed>::from_slot($right));
        match $operation {
            BinaryOperation::Add => left.wrapping_add(right),
            BinaryOperation::Subtract => left.wrapping_sub(right),
            BinaryOperation::Multiply => left.wrapping_mul(right),
            BinaryOperation::Divide => (right != 0).then(|| left.wrapping_div(right))?,
            BinaryOperation::Remainder => (right != 0).then(|| left.wrapping_rem(right))?,
            BinaryOperation::ShiftLeft => left.wrapping_shl(right as u32),
            BinaryOperation::ShiftRight => left.wrapping_shr(right as u32),
            BinaryOperation::UnsignedShiftRight => (left as $unsigned).wrapping_shr(right as u32) as $signed,
            BinaryOperation::And => left & right,
            BinaryOperation::Or => left | right,
            BinaryOperation::Xor => left ^ right,
        }
        .into_slot()
    }};
}

macro_rules! floating {
    ($float:ty, $remainder:path, $operation:expr, $left:expr, $right:expr) => {{
        let (left, right) = (<$float>::from_slot($left), <$float>::from_slot($right));
        match $operation {
            BinaryOperation::Add => left + right,
            BinaryOperation::Subtract => left - right,
            BinaryOperation::Multiply => left * right,
            BinaryOperation::Divide => left / right,
            _ => $remainder(left, right),
        }
        .into_slot()
    }};
}

/// Gives `None` for an integer division by zero.
#[inline(always)]
pub fn binary(operation: BinaryOperation, kind: Kind, left: u64, right: u64) -> Option<u64> {
    Some(match kind {
        Kind::Int => integer!(i32, u32, operation, left, right),
        Kind::Long | Kind::Reference => integer!(i64, u64, operation, left, right),
        Kind::Float => floating!(f32, float_remainder, operation, left, right),
        Kind::Double => floating!(f64, double_remainder, operation, left, right),
    })
}

pub extern "C" fn float_remainder(left: f32, right: f32) -> f32 {
    libm::fmodf(left, right)
}

pub extern "C" fn double_remainder(left: f64, right: f64) -> f64 {
    libm::fmod(left, right)
}

#[inline(always)]
pub fn negate(kind: Kind, value: u64) -> u64 {
    match kind {
        Kind::Int => i32::from_slot(value).wrapping_neg().into_slot(),
        Kind::Long | Kind::Reference => value.wrapping_neg(),
        Kind::Float => (-f32::from_slot(value)).into_slot(),
        Kind::Double => (-f64::from_slot(value)).into_slot(),
    }
}

/// Rust's casts truncate, round and saturate as Java's conversions do.
#[inline(always)]
pub fn convert(from: Kind, to: BasicType, value: u64) -> u64 {
    macro_rules! cast {
        ($value:expr) => {
            match to {
                BasicType::Boolean => ($value as i32 & 1).into_slot(),
                BasicType::Byte => i32::from($value as i32 as i8).into_slot(),
                BasicType::Char => i32::from($value as i32 as u16).into_slot(),
                BasicType::Short => i32::from($value as i32 as i16).into_slot(),
                BasicType::Int => ($value as i32).into_slot(),
                BasicType::Long => ($value as i64).into_slot(),
                BasicType::Float => ($value as f32).into_slot(),
                BasicType::Double => ($value as f64).into_slot(),
                BasicType::Reference | BasicType::Void => value,
            }
        };
    }
    match from {
        Kind::Int => cast!(i32::from_slot(value)),
        Kind::Long | Kind::Reference => cast!(i64::from_slot(value)),
        Kind::Float => cast!(f32::from_slot(value)),
        Kind::Double => cast!(f64::from_slot(value)),
    }
}

/// Gives -1, 0 or 1, and `unordered` if either is NaN.
#[inline(always)]
pub fn compare(kind: Kind, unordered: i8, left: u64, right: u64) -> i32 {
    let order = match kind {
        Kind::Int => i32::from_slot(left).partial_cmp(&i32::from_slot(right)),
        Kind::Long | Kind::Reference => i64::from_slot(left).partial_cmp(&i64::from_slot(right)),
        Kind::Float => f32::from_slot(left).partial_cmp(&f32::from_slot(right)),
        Kind::Double => f64::from_slot(left).partial_cmp(&f64::from_slot(right)),
    };
    order.map_or(unordered.into(), |order| order as i32)
}
