//! Functions that compiled code calls directly. None reaches a safepoint or throws.

use ibrik_heap::{Decorators, ObjectRef};

use crate::object::copy;

/// `System.arraycopy`, unless that would throw or allocate. Gives 1 if it copied, and otherwise 0.
///
/// # Safety
/// Both references are objects. With `IS_FRESH`, no safepoint has passed since the destination was allocated.
pub unsafe extern "C" fn try_array_copy<const IS_FRESH: bool>(
    source: ObjectRef,
    from: i32,
    destination: ObjectRef,
    to: i32,
    length: i32,
) -> i32 {
    let decorators = if IS_FRESH { Decorators::FRESH_OBJECT } else { Decorators::PLAIN };
    (is_one_part(length) && copy::try_copy(decorators, source, from, destination, to, length)).into()
}

/// The same for primitive elements of `1 << SHIFT` bytes.
///
/// # Safety
/// Both references are arrays of one such type.
pub unsafe extern "C" fn try_primitive_copy<const SHIFT: u32>(
    source: ObjectRef,
    from: i32,
    destination: ObjectRef,
    to: i32,
    length: i32,
) -> i32 {
    // SAFETY: the caller's promise.
    (is_one_part(length) && unsafe { copy::try_primitives(source, from, destination, to, length, SHIFT) }).into()
}

/// A longer copy would keep other threads waiting for a safepoint.
#[inline(always)]
fn is_one_part(length: i32) -> bool {
    (length as u32 as usize) < crate::thread::PART_LENGTH
}

/// Java's `==` for a value and any reference. Gives 1 or 0.
///
/// # Safety
/// The references are valid.
pub unsafe extern "C" fn are_substitutable(first: ObjectRef, second: Option<ObjectRef>) -> i32 {
    second.is_some_and(|second| crate::object::value_types::are_substitutable(first, second)).into()
}
