//! The interpreter's work on values and flat containers, kept out of its loop.
//!
//! Each function takes the stack pointer of a frame that is saved, with the instruction's operands below it. Their
//! slots are roots, so they serve as handles.

use ibrik_heap::ObjectRef;

use super::op::{Code, Op};
use crate::object::value_types;
use crate::thread::publication::published;
use crate::{Field, Object, Result, Thread, Value};

/// # Safety
/// The slot so far below `sp` holds a reference.
unsafe fn object<'a>(thread: &Thread, sp: *mut u64, depth: usize) -> Result<&'a Object> {
    // SAFETY: the caller's promise.
    unsafe { Object::at(sp.sub(depth)) }.ok_or_else(|| thread.null_pointer())
}

/// # Safety
/// The operands are those of `aaload`, and the index is within the array.
#[inline(never)]
pub unsafe fn load_element(thread: &Thread, sp: *mut u64) -> Result<u64> {
    // SAFETY: the caller's promise.
    let element = unsafe { object(thread, sp, 2)?.load_element(thread, *sp.sub(1) as u32 as usize) }?;
    Ok(published(Object::word(element.as_deref())))
}

/// # Safety
/// The operands are those of `aastore`, and the index is within the array.
#[inline(never)]
pub unsafe fn store_element(thread: &Thread, sp: *mut u64) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe { object(thread, sp, 3)?.store_element(thread, *sp.sub(2) as u32 as usize, Object::at(sp.sub(1))) }
}

/// # Safety
/// The operands are two different references. The frame need not be saved.
#[inline(never)]
pub unsafe fn are_substitutable(sp: *mut u64) -> bool {
    // SAFETY: the caller's promise.
    let [first, second] = [2, 1].map(|depth| unsafe { ObjectRef::from_address(*sp.sub(depth) as usize) });
    first.zip(second).is_some_and(|(first, second)| value_types::are_substitutable(first, second))
}

/// Runs `GetValue`, `PutValue` or `WithField`, and gives the new stack pointer.
///
/// # Safety
/// The operands are the instruction's.
#[inline(never)]
pub unsafe fn access_field(thread: &Thread, op: Op, sp: *mut u64) -> Result<*mut u64> {
    // SAFETY: the caller's promise.
    unsafe {
        let field = op.payload::<Field>();
        let content = if op.code() == Code::GetValue { 0 } else { field.basic_type().slots().into() };
        let depth = content + usize::from(!field.is_static());
        let holder = if field.is_static() { field.class().mirror() } else { object(thread, sp, depth)? };
        let result = match op.code() {
            Code::GetValue => field.get_object(thread, holder)?,
            Code::PutValue => return field.set_object(thread, holder, Object::at(sp.sub(1))).map(|()| sp.sub(depth)),
            _ => {
                let content = Value::from_slot(thread, field.basic_type(), *sp.sub(content));
                Some(thread.with_field(holder, field, content.as_argument())?)
            }
        };
        *sp.sub(depth) = published(Object::word(result.as_deref()));
        Ok(sp.sub(depth).add(1))
    }
}
