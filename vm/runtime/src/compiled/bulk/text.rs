//! Strings and their encodings. The bytes of a string hold Latin-1, or UTF-16 in the machine's order.

use core::convert::identity;

use ibrik_algorithms::base64::{self, Alphabet};
use ibrik_algorithms::elements::convert;
use ibrik_algorithms::search::{self, Unit};

use super::operands::Function;
use super::{Bulk, between, fitting, range};
use crate::{Method, Object, Thread};

/// A longer pattern could make one part of a search take too long.
const LONGEST_PATTERN: usize = 256;

pub(super) fn find(method: &Method, class: &[u8], name: &[u8]) -> Option<Bulk> {
    match (class, name) {
        (b"java/lang/StringLatin1", b"equals") => fitting!(method, super::arrays::equal::<u8>),
        (b"java/lang/StringLatin1", b"compareTo") => fitting!(method, compare::<u8>),
        (b"java/lang/StringLatin1", b"indexOfChar") => fitting!(method, index_of::<u8>),
        (b"java/lang/StringLatin1", b"indexOf") => fitting!(method, index_of_text::<u8>),
        (b"java/lang/StringLatin1", b"inflate") => fitting!(method, widen::<u16>, widen::<u8>),
        (b"java/lang/StringUTF16", b"compareValues") => fitting!(method, compare::<u16>),
        (b"java/lang/StringUTF16", b"indexOfChar") => fitting!(method, index_of::<u16>),
        (b"java/lang/StringUTF16", b"indexOfUnsafe") => fitting!(method, index_of_text::<u16>),
        (b"java/lang/StringUTF16", b"indexOfLatin1Unsafe") => fitting!(method, index_of_latin1),
        (b"java/lang/StringUTF16", b"getChars") => fitting!(method, get_chars),
        (b"java/lang/StringUTF16", b"putChars") => fitting!(method, put_chars),
        (b"java/lang/StringUTF16", b"compress")
        | (b"java/lang/StringCoding" | b"sun/nio/cs/ISO_8859_1$Encoder", b"implEncodeISOArray") => {
            fitting!(method, narrow::<u16, 0xff>, narrow::<u8, 0xff>)
        }
        (b"java/lang/StringCoding", b"implEncodeAsciiArray") => fitting!(method, narrow::<u16, 0x7f>),
        (b"java/lang/StringCoding", b"countPositives") => fitting!(method, count_ascii::<true>),
        (b"java/lang/StringCoding", b"countNonZeroAsciiLatin1") => fitting!(method, count_ascii::<false>),
        (b"java/util/Base64$Encoder", b"encodeBlock") => fitting!(method, encode_base64),
        (b"java/util/Base64$Decoder", b"decodeBlock") => fitting!(method, decode_base64),
        _ => None,
    }
}

/// Sees an array as bytes or chars.
#[inline(always)]
pub(super) fn units<From: Unit, To: Unit>(array: &[From]) -> &[To] {
    // SAFETY: the elements of every array are aligned for chars, and any bits are a unit.
    unsafe { core::slice::from_raw_parts(array.as_ptr().cast(), size_of_val(array) / size_of::<To>()) }
}

#[inline(always)]
fn chars_mut<T: Unit>(array: &mut [T]) -> &mut [u16] {
    // SAFETY: as in `units`.
    unsafe { core::slice::from_raw_parts_mut(array.as_mut_ptr().cast(), size_of_val(array) / size_of::<u16>()) }
}

#[inline(always)]
fn compare<T: Unit>(thread: &Thread, first: &[u8], second: &[u8], length: i32, other_length: i32) -> Option<i32> {
    let (first, second): (&[T], &[T]) =
        (units(first).get(range(0, length))?, units(second).get(range(0, other_length))?);
    let index = search::common_prefix(thread, first, second)?;
    let at = |text: &[T]| text.get(index).map(|&unit| unit.into() as i32);
    Some(at(first).zip(at(second)).map_or(length - other_length, |(first, second)| first - second))
}

/// The result of a search that has passed so many of the places from `from` on.
#[inline(always)]
fn found(from: i32, passed: usize, places: usize) -> i32 {
    if passed == places { -1 } else { from + passed as i32 }
}

#[inline(always)]
fn index_of<T: Unit + TryFrom<i32>>(thread: &Thread, text: &[u8], wanted: i32, from: i32, end: i32) -> Option<i32> {
    let Ok(wanted) = T::try_from(wanted) else { return Some(-1) };
    let text = units(text).get(between(from.min(end), end))?;
    Some(found(from, search::count_others(thread, text, wanted)?, text.len()))
}

#[inline(always)]
fn index_of_pattern<T: Unit>(thread: &Thread, text: &[T], pattern: &[T], from: i32) -> Option<i32> {
    let more = pattern.len().checked_sub(1).filter(|&more| more < LONGEST_PATTERN)?;
    let text = text.get(from as usize..)?;
    if let [only] = *pattern {
        return Some(found(from, search::count_others(thread, text, only)?, text.len()));
    }
    let places = text.len().saturating_sub(more);
    let passed = thread.in_parts_unless_asked(
        places,
        #[inline(always)]
        |part| text.get(part.start..part.end + more).and_then(|text| search::find(text, pattern)).unwrap_or(part.len()),
    );
    Some(found(from, passed?, places))
}

#[inline(always)]
fn index_of_text<T: Unit>(
    thread: &Thread,
    text: &[u8],
    end: i32,
    pattern: &[u8],
    length: i32,
    from: i32,
) -> Option<i32> {
    index_of_pattern::<T>(thread, units(text).get(range(0, end))?, units(pattern).get(range(0, length))?, from)
}

#[inline(always)]
fn index_of_latin1(thread: &Thread, text: &[u8], end: i32, pattern: &[u8], length: i32, from: i32) -> Option<i32> {
    let mut buffer = [0; LONGEST_PATTERN / 4];
    let wide = buffer.get_mut(range(0, length))?;
    convert(thread, pattern, wide, u16::from)?;
    index_of_pattern(thread, units(text).get(range(0, end))?, wide, from)
}

#[inline(always)]
fn count_ascii<const WITH_ZERO: bool>(thread: &Thread, bytes: &[u8], start: i32, length: i32) -> Option<i32> {
    let bytes = bytes.get(range(start, length))?;
    Some(if WITH_ZERO { search::count_up_to::<_, 0x7f>(thread, bytes) } else { search::count_positive(thread, bytes) }?
        as i32)
}

#[inline(always)]
fn widen<T: Unit>(thread: &Thread, bytes: &[u8], from: i32, chars: &mut [T], to: i32, length: i32) -> Option<()> {
    convert(thread, bytes.get(range(from, length))?, chars_mut(chars).get_mut(range(to, length))?, u16::from)
}

#[inline(always)]
fn get_chars(thread: &Thread, text: &[u8], from: i32, end: i32, chars: &mut [u16], to: i32) -> Option<()> {
    convert(thread, units(text).get(between(from, end))?, chars.get_mut(range(to, end.wrapping_sub(from)))?, identity)
}

#[inline(always)]
fn put_chars(thread: &Thread, text: &mut [u8], to: i32, chars: &[u16], from: i32, end: i32) -> Option<()> {
    convert(
        thread,
        chars.get(between(from, end))?,
        chars_mut(text).get_mut(range(to, end.wrapping_sub(from)))?,
        identity,
    )
}

/// It takes a string's bytes, the index there, an array of chars, and the start and the end in that.
pub fn chars_to_bytes() -> Bulk {
    put_chars.bulk()
}

/// Copies the chars before the first above `LAST`, and counts them.
#[inline(always)]
fn narrow<T: Unit, const LAST: u64>(
    thread: &Thread,
    chars: &[T],
    from: i32,
    bytes: &mut [u8],
    to: i32,
    length: i32,
) -> Option<i32> {
    let (chars, bytes): (&[u16], _) = (units(chars).get(range(from, length))?, bytes.get_mut(range(to, length))?);
    let count = search::count_up_to::<_, LAST>(thread, chars)?;
    convert(thread, chars, bytes.get_mut(..count)?, |wide| wide as u8).map(|()| count as i32)
}

#[inline(always)]
fn alphabet(is_url: i32) -> &'static Alphabet {
    if is_url == 0 { &base64::STANDARD } else { &base64::URL }
}

#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
fn encode_base64(
    thread: &Thread,
    _: &Object,
    bytes: &[u8],
    from: i32,
    end: i32,
    letters: &mut [u8],
    to: i32,
    is_url: i32,
) -> Option<()> {
    let (groups, []) = bytes.get(between(from, end))?.as_chunks() else { return None };
    let letters = letters.get_mut(to as usize..)?.as_chunks_mut().0.get_mut(..groups.len())?;
    let encode = |part: core::ops::Range<usize>| {
        alphabet(is_url).encode(&groups[part.clone()], &mut letters[part.clone()]);
        part.len()
    };
    thread.in_parts_unless_asked(groups.len(), encode).map(drop)
}

/// The caller decodes a group itself and then calls again, so one part is enough.
#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
fn decode_base64(
    _: &Thread,
    _: &Object,
    letters: &[u8],
    from: i32,
    end: i32,
    bytes: &mut [u8],
    to: i32,
    is_url: i32,
    _: i32,
) -> Option<i32> {
    let groups = letters.get(between(from, end))?.as_chunks().0;
    let part = &groups[..groups.len().min(crate::thread::PART_LENGTH)];
    Some(3 * alphabet(is_url).decode(part, bytes.get_mut(to as usize..)?.as_chunks_mut().0) as i32)
}
