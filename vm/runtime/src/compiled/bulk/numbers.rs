//! The inner loops of `BigInteger`.

use ibrik_algorithms::big::{self, LONGEST};

use super::{Bulk, fitting, range};
use crate::thread::PART_LENGTH;
use crate::{Method, Object, Thread};

pub(super) fn find(method: &Method, class: &[u8], name: &[u8]) -> Option<Bulk> {
    match (class, name) {
        (b"java/math/BigInteger", b"implMultiplyToLen") => fitting!(method, multiply),
        (b"java/math/BigInteger", b"implSquareToLen") => fitting!(method, square),
        (b"java/math/BigInteger", b"implMontgomeryMultiply") => fitting!(method, montgomery_multiply),
        (b"java/math/BigInteger", b"implMontgomerySquare") => fitting!(method, montgomery_square),
        (b"java/math/BigInteger", b"implMulAdd") => fitting!(method, add_multiple),
        (b"java/math/BigInteger", b"shiftLeftImplWorker") => fitting!(method, shift::<true>),
        (b"java/math/BigInteger", b"shiftRightImplWorker") => fitting!(method, shift::<false>),
        (b"java/math/MutableBigInteger", b"mulsub") => fitting!(method, subtract_multiple),
        _ => None,
    }
}

/// The first ints of an array, if they are at least one and at most so many.
#[inline(always)]
fn number(ints: &[u32], length: i32, longest: usize) -> Option<&[u32]> {
    ints.get(range(0, length)).filter(|number| (1..=longest).contains(&number.len()))
}

#[inline(always)]
fn multiply(
    thread: &Thread,
    first: &[u32],
    length: i32,
    second: &[u32],
    other: i32,
    product: &mut [u32],
) -> Option<()> {
    let (long, short) =
        if length < other { ((second, other), (first, length)) } else { ((first, length), (second, other)) };
    let (long, short) = (number(long.0, long.1, usize::MAX)?, number(short.0, short.1, LONGEST)?);
    big::multiply(long, short, product.get_mut(..long.len() + short.len())?, || !thread.is_asked_to_yield())
}

fn square(_: &Thread, ints: &[u32], length: i32, square: &mut [u32], _: i32) -> Option<()> {
    let number = number(ints, length, LONGEST)?;
    square.get_mut(..2 * number.len()).map(|square| big::square(number, square))
}

fn montgomery(
    first: &[u32],
    second: Option<&[u32]>,
    modulus: &[u32],
    length: i32,
    inverse: i64,
    result: &mut [u32],
) -> Option<()> {
    let modulus = number(modulus, length, LONGEST).filter(|modulus| modulus.len().is_multiple_of(2))?;
    let length = modulus.len();
    let second = second.map_or(Some(None), |second| second.get(..length).map(Some))?;
    big::montgomery(first.get(..length)?, second, modulus, inverse as u64, result.get_mut(..length)?);
    Some(())
}

fn montgomery_multiply(
    _: &Thread,
    first: &[u32],
    second: &[u32],
    modulus: &[u32],
    length: i32,
    inverse: i64,
    result: &mut [u32],
) -> Option<()> {
    montgomery(first, Some(second), modulus, length, inverse, result)
}

fn montgomery_square(
    _: &Thread,
    ints: &[u32],
    modulus: &[u32],
    length: i32,
    inverse: i64,
    result: &mut [u32],
) -> Option<()> {
    montgomery(ints, None, modulus, length, inverse, result)
}

/// `offset` counts from the end of `total`.
#[inline(always)]
fn add_multiple(_: &Thread, total: &mut [u32], ints: &[u32], offset: i32, length: i32, factor: i32) -> Option<i32> {
    let (number, end) = (number(ints, length, PART_LENGTH)?, total.len().checked_sub(offset as usize)?);
    Some(big::add_multiple::<false>(&mut total[end.checked_sub(number.len())?..end], number, factor as u32) as i32)
}

/// `before` is the index in `total` before the first that changes.
#[inline(always)]
fn subtract_multiple(
    _: &Thread,
    _: &Object,
    total: &mut [u32],
    ints: &[u32],
    factor: i32,
    length: i32,
    before: i32,
) -> Option<i32> {
    let (number, total) = (number(ints, length, PART_LENGTH)?, total.get_mut(range(before.wrapping_add(1), length))?);
    Some(big::add_multiple::<true>(total, number, factor as u32) as i32)
}

fn shift<const IS_LEFT: bool>(
    thread: &Thread,
    shifted: &mut [u32],
    ints: &[u32],
    to: i32,
    distance: i32,
    count: i32,
) -> Option<()> {
    let (ints, shifted) = (ints.get(..=count as u32 as usize)?, shifted.get_mut(range(to, count))?);
    let distance @ 1..32 = (if IS_LEFT { distance } else { 32i32.wrapping_sub(distance) }) as u32 else { return None };
    let done = thread.in_parts_unless_asked(shifted.len(), |part| {
        big::shift(&ints[part.start..], distance, &mut shifted[part.clone()]);
        part.len()
    });
    done.map(drop)
}
