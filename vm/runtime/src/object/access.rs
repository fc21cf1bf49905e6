//! Reading and writing a Java value in memory, now, through the collector's barriers.

use ibrik_classfile::BasicType;
use ibrik_heap::{BarrierSet, Decorators, Immediate, Scalar};

/// How a primitive lies in memory; `None` for a reference, whose form is the barrier set's affair.
#[inline(always)]
pub const fn scalar(basic_type: BasicType) -> Option<Scalar> {
    Some(match basic_type {
        BasicType::Boolean | BasicType::Byte => Scalar::I8,
        BasicType::Char | BasicType::Short => Scalar::I16,
        BasicType::Int => Scalar::I32,
        BasicType::Long => Scalar::I64,
        BasicType::Float => Scalar::F32,
        BasicType::Double => Scalar::F64,
        BasicType::Reference | BasicType::Void => return None,
    })
}

/// Gives the value at `base + offset` as a slot.
///
/// # Safety
/// `base` is the address of an object, or 0 for a primitive outside the heap, and a value of the type lies there.
#[inline(always)]
pub unsafe fn load(barriers: BarrierSet, basic_type: BasicType, decorators: Decorators, base: u64, offset: u64) -> u64 {
    // SAFETY: the caller's promise.
    let machine = &mut unsafe { Immediate::new() };
    let Some(scalar) = scalar(basic_type) else { return barriers.load_reference(machine, decorators, base, offset) };
    let bits = barriers.load_primitive(machine, decorators, scalar, base, offset);
    match basic_type {
        BasicType::Byte => bits as i8 as u64,
        BasicType::Short => bits as i16 as u64,
        _ => bits,
    }
}

/// # Safety
/// As for [`load`], and `slot` holds a value that may be stored there.
#[inline(always)]
pub unsafe fn store(
    barriers: BarrierSet,
    basic_type: BasicType,
    decorators: Decorators,
    (base, offset): (u64, u64),
    slot: u64,
) {
    // SAFETY: the caller's promise.
    let machine = &mut unsafe { Immediate::new() };
    let slot = if matches!(basic_type, BasicType::Boolean) { slot & 1 } else { slot };
    match scalar(basic_type) {
        Some(scalar) => barriers.store_primitive(machine, decorators, scalar, base, offset, slot),
        None => barriers.store_reference(machine, decorators, base, offset, slot),
    }
}
