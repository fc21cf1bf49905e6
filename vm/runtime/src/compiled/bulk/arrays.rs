//! Arrays of any primitive type, and memory outside the heap: comparing, copying, filling, hashing, summing and sorting.

use core::slice;

use bytemuck::{Pod, cast_slice_mut, must_cast_slice};
use ibrik_algorithms::{checksums, elements, search, sort};

use super::operands::elements;
use super::text::units;
use super::{Bulk, between, fitting, fold, range};
use crate::object::copy::move_bytes;
use crate::thread::PART_LENGTH;
use crate::{Method, Object, Thread};

pub(super) fn find(method: &Method, class: &[u8], name: &[u8]) -> Option<Bulk> {
    match (class, name) {
        (b"java/util/Arrays", b"equals") => fitting!(method, equal::<u8>, equal::<u16>, equal::<u32>, equal::<u64>),
        (b"java/util/Arrays", b"fill") => fitting!(
            method,
            fill::<u8, i32>,
            fill::<u16, i32>,
            fill::<u32, i32>,
            fill::<u64, i64>,
            fill_range::<u8, i32>,
            fill_range::<u16, i32>,
            fill_range::<u32, i32>,
            fill_range::<u64, i64>
        ),
        (b"java/util/DualPivotQuicksort", b"sort") => {
            fitting!(method, sort_range::<i32>, sort_range::<i64>, sort_range::<f32>, sort_range::<f64>)
        }
        (b"java/lang/reflect/Array", b"getLength") => fitting!(method, length),
        (b"jdk/internal/util/ArraysSupport", b"vectorizedMismatch") => fitting!(method, mismatch),
        (b"jdk/internal/util/ArraysSupport", b"vectorizedHashCode") => fitting!(method, hash),
        (b"jdk/internal/misc/Unsafe", b"copyMemory0") => fitting!(method, copy_memory).map(Bulk::writing),
        (b"jdk/internal/misc/Unsafe", b"setMemory0") => fitting!(method, set_memory).map(Bulk::writing),
        (b"java/util/zip/CRC32", b"updateBytes0" | b"updateByteBuffer0") => fitting!(method, crc32, crc32_of_memory),
        (b"java/util/zip/CRC32C", b"updateBytes" | b"updateDirectByteBuffer") => {
            fitting!(method, crc32c_of_array, crc32c_of_memory)
        }
        _ => None,
    }
}

#[inline(always)]
fn length(_: &Thread, array: &Object) -> Option<i32> {
    array.class().is_array().then(|| array.length() as i32)
}

#[inline(always)]
pub(super) fn equal<T: Pod>(thread: &Thread, first: &[T], second: &[T]) -> Option<i32> {
    let is_equal = first.len() == second.len()
        && search::common_prefix::<u8>(thread, must_cast_slice(first), must_cast_slice(second))? == size_of_val(first);
    Some(is_equal.into())
}

/// A place of `Unsafe`, for which the class library answers.
#[inline(always)]
fn pointer(base: Option<&Object>, offset: i64) -> *mut u8 {
    Object::word(base).wrapping_add_signed(offset) as *mut u8
}

/// Gives the first element that differs, or -1.
#[inline(always)]
fn mismatch(
    thread: &Thread,
    first: Option<&Object>,
    from: i64,
    second: Option<&Object>,
    to: i64,
    length: i32,
    shift: i32,
) -> Option<i32> {
    let Ok(count @ 1..) = usize::try_from(length) else { return (length == 0).then_some(-1) };
    let bytes = |base, offset| {
        // SAFETY: see `pointer`.
        unsafe { slice::from_raw_parts(pointer(base, offset), count << shift) }
    };
    let same = search::common_prefix(thread, bytes(first, from), bytes(second, to))? >> shift;
    Some(if same == count { -1 } else { same as i32 })
}

#[inline(always)]
fn one_part(size: i64) -> Option<usize> {
    Some(size as usize).filter(|&size| size <= PART_LENGTH)
}

#[inline(always)]
fn copy_memory(
    _: &Thread,
    _: &Object,
    source: Option<&Object>,
    from: i64,
    target: Option<&Object>,
    to: i64,
    size: i64,
) -> Option<()> {
    // SAFETY: see `pointer`.
    one_part(size).map(|size| unsafe { move_bytes(pointer(source, from), pointer(target, to), size) })
}

#[inline(always)]
fn set_memory(_: &Thread, _: &Object, base: Option<&Object>, offset: i64, size: i64, value: i32) -> Option<()> {
    // SAFETY: see `pointer`.
    one_part(size).map(|size| unsafe { pointer(base, offset).write_bytes(value as u8, size) })
}

#[inline(always)]
fn fill<T: Pod, Value: Into<i64>>(thread: &Thread, array: &mut [T], value: Value) -> Option<()> {
    elements::fill(thread, array, bytemuck::pod_read_unaligned(&value.into().to_le_bytes()[..size_of::<T>()]))
}

#[inline(always)]
fn fill_range<T: Pod, Value: Into<i64>>(
    thread: &Thread,
    array: &mut [T],
    from: i32,
    end: i32,
    value: Value,
) -> Option<()> {
    fill(thread, array.get_mut(between(from, end))?, value)
}

/// `code` is a type of `newarray`, where boolean stands for unsigned bytes. Chars may be those of a string.
#[inline(always)]
fn hash(thread: &Thread, array: &Object, start: i32, length: i32, initial: i32, code: i32) -> Option<i32> {
    let (range, array) = (range(start, length), array.raw());
    // SAFETY: the class library passes only arrays of integers, and each arm has the size of the elements.
    unsafe {
        match (code, array.shape().element_shift()) {
            (4, 0) => elements::hash(thread, (&*elements::<u8>(array)).get(range)?, initial),
            (5, 0) => elements::hash(thread, units::<u8, u16>(&*elements(array)).get(range)?, initial),
            (5, 1) => elements::hash(thread, (&*elements::<u16>(array)).get(range)?, initial),
            (8, 0) => elements::hash(thread, (&*elements::<i8>(array)).get(range)?, initial),
            (9, 1) => elements::hash(thread, (&*elements::<i16>(array)).get(range)?, initial),
            (10, 2) => elements::hash(thread, (&*elements::<i32>(array)).get(range)?, initial),
            _ => None,
        }
    }
}

fn crc32(thread: &Thread, sum: i32, bytes: &[u8], start: i32, length: i32) -> Option<i32> {
    fold(thread, bytes.get(range(start, length))?, sum, |sum, part| Some(checksums::crc32(sum as u32, part) as i32))
}

fn crc32_of_memory(thread: &Thread, sum: i32, address: i64, start: i32, length: i32) -> Option<i32> {
    // SAFETY: the class library passes a buffer that is not empty, and a range of it.
    crc32(thread, sum, unsafe { slice::from_raw_parts(address as *const u8, range(start, length).end) }, start, length)
}

fn crc32c_of_array(thread: &Thread, register: i32, bytes: &[u8], start: i32, end: i32) -> Option<i32> {
    let update = |register, part: &[u8]| checksums::crc32c(register, part);
    fold(thread, bytes.get(between(start, end))?, register as u32, update).map(|register| register as i32)
}

fn crc32c_of_memory(thread: &Thread, register: i32, address: i64, start: i32, end: i32) -> Option<i32> {
    // SAFETY: the class library passes a buffer that is not empty, and its limit.
    crc32c_of_array(thread, register, unsafe { slice::from_raw_parts(address as *const u8, end as usize) }, start, end)
}

trait Sorted: Pod {
    fn sort(elements: &mut [Self]) -> Option<()>;
}

macro_rules! sorted {
    ($($type:ty as $bits:ty, $key:expr;)+) => {$(
        impl Sorted for $type {
            fn sort(elements: &mut [Self]) -> Option<()> {
                sort::sort::<$bits>(cast_slice_mut(elements), $key)
            }
        }
    )+};
}
// The class library has set every NaN aside. The bits of the other negative numbers run backwards.
sorted! {
    i32 as i32, |bits| bits;
    i64 as i64, |bits| bits;
    f32 as i32, |bits| bits ^ (bits >> 31 & i32::MAX);
    f64 as i64, |bits| bits ^ (bits >> 63 & i64::MAX);
}

/// The class library divides a longer range, and comes back with its parts.
fn sort_range<T: Sorted>(_: &Thread, _: Option<&Object>, array: &mut [T], _: i32, from: i32, end: i32) -> Option<()> {
    T::sort(array.get_mut(between(from, end)).filter(|range| range.len() <= PART_LENGTH)?)
}
