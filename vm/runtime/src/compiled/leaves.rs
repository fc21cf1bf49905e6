//! Functions that compiled code calls directly. None reaches a safepoint or throws.

use ibrik_heap::ObjectRef;

use crate::object::array;

/// `System.arraycopy`, unless that would throw or must check each element. Gives 1 if it copied, and otherwise 0.
///
/// # Safety
/// Both references are objects.
pub unsafe extern "C" fn try_array_copy(
    source: ObjectRef,
    from: i32,
    destination: ObjectRef,
    to: i32,
    length: i32,
) -> i32 {
    array::try_copy(source, from, destination, to, length).into()
}
