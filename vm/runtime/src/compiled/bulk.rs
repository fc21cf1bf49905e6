//! The class library's loops over primitive arrays, in a form that Rust vectorises. Compiled code calls them directly.
//!
//! Each takes the thread and the arguments of the method that it stands for, and reaches no safepoint. One that meets a
//! null or a range out of bounds changes nothing and gives [`REFUSED`]; the method's own bytecode then runs. So does one
//! that is asked for a safepoint in the middle of a long array, for all of them may be repeated.

use core::ops::Range;
use core::slice;

use ibrik_heap::{ObjectRef, array_base_offset};

use crate::Thread;

/// It may also be a true result, which the bytecode then gives again.
pub const REFUSED: i32 = i32::MIN;

type Array = Option<ObjectRef>;

/// One of these functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bulk {
    pub address: usize,
    pub writes: bool,
}

impl Bulk {
    /// The function for a method of the boot loader's.
    pub(crate) fn of(class: &[u8], name: &[u8], descriptor: &[u8]) -> Option<Self> {
        let reader = |function: *const ()| Self { address: function as usize, writes: false };
        let writer = |function: *const ()| Self { address: function as usize, writes: true };
        Some(match (class, name, descriptor) {
            (b"java/lang/StringLatin1", b"equals", b"([B[B)Z") => reader(equal as _),
            (b"java/lang/StringLatin1", b"indexOfChar", b"([BIII)I") => reader(index_of as _),
            (b"java/lang/StringLatin1", b"inflate", b"([BI[CII)V") => writer(widen as _),
            (b"java/lang/StringUTF16", b"compress", b"([CI[BII)I") => writer(narrow::<0xff> as _),
            (b"java/lang/StringCoding", b"implEncodeAsciiArray", b"([CI[BII)I") => writer(narrow::<0x7f> as _),
            (b"java/lang/StringCoding", b"countPositives", b"([BII)I") => reader(count_ascii as _),
            (b"jdk/internal/util/ArraysSupport", b"vectorizedMismatch", _) => reader(mismatch as _),
            (b"jdk/internal/util/ArraysSupport", b"vectorizedHashCode", _) => reader(hash as _),
            (b"java/util/Arrays", b"fill", _) => writer(match descriptor {
                b"([BB)V" | b"([ZZ)V" => fill::<u8> as _,
                b"([CC)V" | b"([SS)V" => fill::<u16> as _,
                b"([II)V" => fill::<u32> as _,
                b"([JJ)V" => fill::<u64> as _,
                b"([BIIB)V" | b"([ZIIZ)V" => fill_range::<u8> as _,
                b"([CIIC)V" | b"([SIIS)V" => fill_range::<u16> as _,
                b"([IIII)V" => fill_range::<u32> as _,
                b"([JIIJ)V" => fill_range::<u64> as _,
                _ => return None,
            }),
            _ => return None,
        })
    }
}

/// # Safety
/// The array is null or has elements of `T`'s size. Nothing else touches them while the slice is in use.
#[inline(always)]
unsafe fn all<'a, T>(array: Array) -> Option<&'a mut [T]> {
    let start = array?.address() + array_base_offset(size_of::<T>().ilog2());
    // SAFETY: the caller's promise.
    Some(unsafe { slice::from_raw_parts_mut(start as *mut T, array?.array_length()) })
}

#[inline(always)]
fn part<T>(elements: Option<&mut [T]>, start: i32, length: i32) -> Option<&mut [T]> {
    elements?.get_mut(start as u32 as usize..)?.get_mut(..length as u32 as usize)
}

#[inline(always)]
fn counted(count: Option<usize>) -> i32 {
    count.map_or(REFUSED, |count| count as i32)
}

/// How many elements at the start pass a test.
#[inline(always)]
fn passing<T: Copy>(elements: &[T], test: impl Fn(T) -> bool) -> usize {
    const CHUNK: usize = 32;
    let passes = |chunk: &&[T; CHUNK]| chunk.iter().fold(true, |all, &element| all & test(element));
    let whole = elements.as_chunks().0.iter().take_while(passes).count() * CHUNK;
    whole + elements[whole..].iter().take_while(|&&element| test(element)).count()
}

/// The length of the start that is the same in both, in whole chunks of `SIZE` bytes from `start` on.
#[inline(always)]
fn same_chunks<const SIZE: usize>(first: &[u8], second: &[u8], start: usize) -> usize {
    let [first, second] = [first, second].map(|bytes| bytes[start..].as_chunks::<SIZE>().0);
    start + first.iter().zip(second).take_while(|(first, second)| first == second).count() * SIZE
}

/// # Safety
/// Both addresses have `length` bytes.
#[inline(always)]
unsafe fn common_prefix(thread: &Thread, addresses: [usize; 2], length: usize) -> Option<usize> {
    // SAFETY: the caller's promise.
    let [first, second] = addresses.map(|address| unsafe { slice::from_raw_parts(address as *const u8, length) });
    thread.in_parts_unless_asked(length, |part| {
        let (first, second) = (&first[part.clone()], &second[part]);
        same_chunks::<1>(first, second, same_chunks::<8>(first, second, same_chunks::<32>(first, second, 0)))
    })
}

unsafe extern "C" fn equal(thread: &Thread, first: Array, second: Array) -> i32 {
    let (Some(first), Some(second)) = (first, second) else { return REFUSED };
    let (length, addresses) =
        (first.array_length(), [first, second].map(|array| array.address() + array_base_offset(0)));
    if length != second.array_length() {
        return 0;
    }
    // SAFETY: both are byte arrays of that length.
    unsafe { common_prefix(thread, addresses, length) }.map_or(REFUSED, |same| (same == length).into())
}

/// The places are those of `Unsafe`. Gives the first element that differs, or -1.
unsafe extern "C" fn mismatch(
    thread: &Thread,
    first: Array,
    from: i64,
    second: Array,
    to: i64,
    length: i32,
    shift: i32,
) -> i32 {
    let Ok(length @ 1..) = usize::try_from(length) else { return REFUSED };
    let addresses =
        [(first, from), (second, to)].map(|(base, offset)| base.map_or(0, ObjectRef::address) + offset as usize);
    // SAFETY: the class library has checked both ranges.
    let same = unsafe { common_prefix(thread, addresses, length << shift) };
    same.map_or(REFUSED, |same| if same >> shift == length { -1 } else { (same >> shift) as i32 })
}

unsafe extern "C" fn index_of(thread: &Thread, bytes: Array, character: i32, from: i32, end: i32) -> i32 {
    // SAFETY: it is a byte array.
    let bytes = part(unsafe { all::<u8>(bytes) }, from, end.wrapping_sub(from));
    let (Some(bytes), Ok(byte)) = (bytes, u8::try_from(character)) else { return REFUSED };
    let search = |part: Range<usize>| memchr::memchr(byte, &bytes[part.clone()]).unwrap_or(part.len());
    let index = thread.in_parts_unless_asked(bytes.len(), search);
    index.map_or(REFUSED, |index| if index == bytes.len() { -1 } else { from + index as i32 })
}

unsafe extern "C" fn count_ascii(thread: &Thread, bytes: Array, start: i32, length: i32) -> i32 {
    // SAFETY: it is a byte array.
    let Some(bytes) = part(unsafe { all::<i8>(bytes) }, start, length) else { return REFUSED };
    counted(thread.in_parts_unless_asked(bytes.len(), |part| passing(&bytes[part], |byte| byte >= 0)))
}

unsafe extern "C" fn widen(thread: &Thread, bytes: Array, from: i32, chars: Array, to: i32, length: i32) -> i32 {
    // SAFETY: these are arrays of bytes and of chars.
    let parts = unsafe { (part(all::<u8>(bytes), from, length), part(all::<u16>(chars), to, length)) };
    let (Some(bytes), Some(chars)) = parts else { return REFUSED };
    counted(thread.in_parts_unless_asked(bytes.len(), |part| {
        chars[part.clone()].iter_mut().zip(&bytes[part.clone()]).for_each(|(wide, &byte)| *wide = byte.into());
        part.len()
    }))
}

/// Copies the chars before the first above `LAST`, and counts them.
unsafe extern "C" fn narrow<const LAST: u16>(
    thread: &Thread,
    chars: Array,
    from: i32,
    bytes: Array,
    to: i32,
    length: i32,
) -> i32 {
    // SAFETY: these are arrays of chars and of bytes.
    let parts = unsafe { (part(all::<u16>(chars), from, length), part(all::<u8>(bytes), to, length)) };
    let (Some(chars), Some(bytes)) = parts else { return REFUSED };
    counted(thread.in_parts_unless_asked(chars.len(), |part| {
        let (chars, bytes) = (&chars[part.clone()], &mut bytes[part]);
        let count = passing(chars, |wide| wide <= LAST);
        bytes.iter_mut().zip(&chars[..count]).for_each(|(byte, &wide)| *byte = wide as u8);
        count
    }))
}

unsafe extern "C" fn fill<T: Truncate>(thread: &Thread, array: Array, value: u64) -> i32 {
    // SAFETY: the array's elements have that size.
    unsafe { fill_range::<T>(thread, array, 0, array.map_or(0, ObjectRef::array_length) as i32, value) }
}

unsafe extern "C" fn fill_range<T: Truncate>(thread: &Thread, array: Array, from: i32, end: i32, value: u64) -> i32 {
    // SAFETY: the array's elements have that size.
    let Some(elements) = part(unsafe { all::<T>(array) }, from, end.wrapping_sub(from)) else { return REFUSED };
    counted(thread.in_parts_unless_asked(elements.len(), |part| {
        elements[part.clone()].fill(T::truncate(value));
        part.len()
    }))
}

/// The upper half of a register that passes an int means nothing.
trait Truncate: Copy {
    fn truncate(value: u64) -> Self;
}

macro_rules! truncate {
    ($($type:ty),*) => {$(
        impl Truncate for $type {
            fn truncate(value: u64) -> Self {
                value as Self
            }
        }
    )*};
}
truncate!(u8, u16, u32, u64);

/// Goes on with `hash = 31 * hash + element`, eight elements to each step of the chain of multiplications.
#[inline(always)]
fn polynomial<T: Copy + Into<i32>>(elements: &[T], initial: i32) -> i32 {
    let step = |hash: i32, &element: &T| hash.wrapping_mul(31).wrapping_add(element.into());
    let (chunks, rest) = elements.as_chunks::<8>();
    let stride =
        |hash: i32, chunk: &[T; 8]| hash.wrapping_mul(31_i32.wrapping_pow(8)).wrapping_add(chunk.iter().fold(0, step));
    rest.iter().fold(chunks.iter().fold(initial, stride), step)
}

#[inline(always)]
fn hash_range<T: Copy + Into<i32>>(
    thread: &Thread,
    elements: Option<&mut [T]>,
    start: i32,
    length: i32,
    mut hash: i32,
) -> i32 {
    let Some(elements) = part(elements, start, length) else { return REFUSED };
    let end = thread.in_parts_unless_asked(elements.len(), |part| {
        hash = polynomial(&elements[part.clone()], hash);
        part.len()
    });
    end.map_or(REFUSED, |_| hash)
}

/// `code` is a type of `newarray`, where boolean stands for unsigned bytes.
unsafe extern "C" fn hash(thread: &Thread, array: Array, start: i32, length: i32, initial: i32, code: i32) -> i32 {
    // SAFETY: each arm has the size of the array's elements.
    unsafe {
        match (code, array.map(|array| array.shape().element_shift())) {
            (4, Some(0)) => hash_range(thread, all::<u8>(array), start, length, initial),
            (5, Some(1)) => hash_range(thread, all::<u16>(array), start, length, initial),
            (8, Some(0)) => hash_range(thread, all::<i8>(array), start, length, initial),
            (9, Some(1)) => hash_range(thread, all::<i16>(array), start, length, initial),
            (10, Some(2)) => hash_range(thread, all::<i32>(array), start, length, initial),
            _ => REFUSED,
        }
    }
}
