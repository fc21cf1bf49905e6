//! `System.arraycopy`.

use alloc::string::String;

use ibrik_classfile::BasicType;
use ibrik_heap::{Decorators, Kind, ObjectRef, array_base_offset};

use crate::{Class, Object, Result, Thread, errors, vm};

/// The two positions and the length, if both ranges lie within their arrays.
#[inline(always)]
fn checked(source: ObjectRef, from: i32, destination: ObjectRef, to: i32, length: i32) -> Option<[usize; 3]> {
    let [from, to, length] = [from, to, length].map(|number| number as u32 as usize);
    (from + length <= source.array_length() && to + length <= destination.array_length()).then_some([from, to, length])
}

/// Most copies are short. One of at most 32 bytes is two loads and then two stores, which may overlap.
///
/// # Safety
/// As for [`core::ptr::copy`].
#[inline(always)]
pub(crate) unsafe fn move_bytes(from: *const u8, to: *mut u8, size: usize) {
    #[inline(always)]
    unsafe fn ends<T>(from: *const u8, to: *mut u8, size: usize) {
        let last = size - size_of::<T>();
        // SAFETY: `size` is at least that of `T`, so both parts lie within the ranges.
        unsafe {
            let (head, tail) = (from.cast::<T>().read_unaligned(), from.add(last).cast::<T>().read_unaligned());
            to.cast::<T>().write_unaligned(head);
            to.add(last).cast::<T>().write_unaligned(tail);
        }
    }
    // SAFETY: the caller's promise.
    unsafe {
        if size >= 8 {
            match size {
                ..=16 => ends::<u64>(from, to, size),
                17..=32 => ends::<[u64; 2]>(from, to, size),
                _ => to.copy_from(from, size),
            }
        } else if size >= 4 {
            ends::<u32>(from, to, size);
        } else if size >= 2 {
            ends::<u16>(from, to, size);
        } else if size == 1 {
            *to = *from;
        }
    }
}

/// Copies if both ranges are in bounds, and says whether it did.
///
/// # Safety
/// Both are arrays of one primitive type, whose elements take `1 << shift` bytes.
#[inline(always)]
pub(crate) unsafe fn try_primitives(
    source: ObjectRef,
    from: i32,
    destination: ObjectRef,
    to: i32,
    length: i32,
    shift: u32,
) -> bool {
    let Some([from, to, length]) = checked(source, from, destination, to, length) else { return false };
    let address =
        |array: ObjectRef, index: usize| (array.address() + array_base_offset(shift) + (index << shift)) as *mut u8;
    // SAFETY: both ranges lie within their arrays.
    unsafe { move_bytes(address(source, from), address(destination, to), length << shift) };
    true
}

/// Copies unless that throws or allocates, and says whether it did. It reaches no safepoint. If an element does not fit
/// the destination, those before it are copied, and trying again changes nothing. The decorators are the
/// destination's.
#[inline(always)]
pub(crate) fn try_copy(
    decorators: Decorators,
    source: ObjectRef,
    from: i32,
    destination: ObjectRef,
    to: i32,
    length: i32,
) -> bool {
    if source.shape_address() != destination.shape_address() || !matches!(source.shape().kind(), Kind::ReferenceArray) {
        return try_others(decorators, source, from, destination, to, length);
    }
    let Some([from, to, length]) = checked(source, from, destination, to, length) else { return false };
    // SAFETY: both ranges lie within arrays of one class.
    unsafe { vm().heap.barriers().copy_elements(decorators, (source, from), (destination, to), length) };
    true
}

/// The same for all but two arrays of references of one class, which is what collections copy.
#[inline(never)]
fn try_others(
    decorators: Decorators,
    source: ObjectRef,
    from: i32,
    destination: ObjectRef,
    to: i32,
    length: i32,
) -> bool {
    let (class, target) = (Class::of(source), Class::of(destination));
    let (Some(found), Some(wanted)) = (class.component(), target.component()) else { return false };
    let shape = class.shape();
    if found.is_primitive() || wanted.is_primitive() {
        // SAFETY: the arrays have one class, and it is a primitive array's.
        return class == target
            && unsafe { try_primitives(source, from, destination, to, length, shape.element_shift()) };
    }
    let Some([from, to, length]) = checked(source, from, destination, to, length) else { return false };
    let is_flat = class.is_flat_array() || target.is_flat_array();
    if is_flat && class != target {
        return false;
    }
    if is_flat && found.leaves().iter().all(|leaf| leaf.basic_type != BasicType::Reference) {
        let address = |array: ObjectRef, index| (array.address() + shape.element_offset(index)) as *mut u8;
        let size = shape.element_offset(length) - shape.array_base_offset();
        // SAFETY: both ranges lie within arrays of one type that holds no references.
        unsafe { move_bytes(address(source, from), address(destination, to), size) };
        return true;
    }
    let (barriers, from, to) = (vm().heap.barriers(), (source, from), (destination, to));
    if found.is_subtype_of(wanted) {
        // SAFETY: both ranges lie within their arrays, and the destination accepts every element as it lies.
        unsafe { barriers.copy_elements(decorators, from, to, length) };
        return true;
    }
    let accepts = |element| Class::of(element).is_subtype_of(wanted);
    // SAFETY: these are reference arrays of different classes, so they do not overlap, and both ranges lie within.
    length == unsafe { barriers.copy_references_checked(decorators, from, to, length, accepts) }
}

/// `System.arraycopy`.
pub fn copy(thread: &Thread, source: &Object, from: i32, destination: &Object, to: i32, length: i32) -> Result<()> {
    if try_copy(Decorators::PLAIN, source.raw(), from, destination.raw(), to, length) {
        return Ok(());
    }
    let mismatch =
        |reason: core::fmt::Arguments| Err(thread.raise(&errors::ARRAY_STORE, format_args!("arraycopy: {reason}")));
    let (Some(found), Some(wanted)) = (source.class().component(), destination.class().component()) else {
        let (role, object) = if source.class().is_array() { ("destination", destination) } else { ("source", source) };
        return mismatch(format_args!("{role} type {} is not an array", object.class()));
    };
    let kind =
        |component: &Class| if component.is_primitive() { component.java_name() } else { String::from("object array") };
    if found.basic_type() != wanted.basic_type() {
        return mismatch(format_args!("type mismatch: can not copy {}[] into {}[]", kind(found), kind(wanted)));
    }
    let outside =
        |reason: core::fmt::Arguments| Err(thread.raise(&errors::ARRAY_INDEX, format_args!("arraycopy: {reason}")));
    let sides = [("source", source, from), ("destination", destination, to)];
    if let Some((role, array, index)) = sides.into_iter().find(|&(_, _, index)| index < 0) {
        return outside(format_args!("{role} index {index} out of bounds for {}[{}]", kind(found), array.length()));
    }
    if length < 0 {
        return outside(format_args!("length {length} is negative"));
    }
    if let Some((role, array, index)) = sides.into_iter().find(|side| side.1.checked_range(side.2, length).is_none()) {
        let last = index as u32 + length as u32;
        return outside(format_args!("last {role} index {last} out of bounds for {}[{}]", kind(found), array.length()));
    }
    let (from, to, length) = (from as usize, to as usize, length as usize);
    if source.class().is_flat_array() || destination.class().is_flat_array() {
        return (0..length).try_for_each(|index| {
            destination.store_element(thread, to + index, source.load_element(thread, from + index)?.as_deref())
        });
    }
    // The elements before the first that does not fit have been copied.
    if wanted.is_subtype_of(found) {
        let problem = "element type mismatch: can not cast one of the elements of";
        mismatch(format_args!("{problem} {found}[] to the type of the destination array, {wanted}"))
    } else {
        mismatch(format_args!("type mismatch: can not copy {found}[] into {wanted}[]"))
    }
}
