//! Searching and comparing text, whose units are bytes or chars.
//!
//! All of it is one loop over words of eight bytes, which is quick for short text and becomes vector code for long.

use bytemuck::{Pod, must_cast_slice};

use crate::{Endless, Patience, widest};

const WORD: usize = size_of::<u64>();
/// So many bytes of a long text are tested at once.
const BLOCK: usize = 128;
/// So many bytes are looked at before that.
const NEAR: usize = 96;

/// A byte or a char.
pub trait Unit: Pod + Eq + Into<u64> {
    /// A word of ones of this type.
    const ONES: u64 = u64::MAX / (u64::MAX >> (64 - 8 * size_of::<Self>()));
    const SIGNS: u64 = Self::ONES << (8 * size_of::<Self>() - 1);
}

impl Unit for u8 {}
impl Unit for u16 {}

/// The lowest bit that is set lies in the first unit that is zero, if there is one.
#[inline(always)]
fn zeros<T: Unit>(word: u64) -> u64 {
    word.wrapping_sub(T::ONES) & !word & T::SIGNS
}

/// Less than a word, with zeros after it.
#[inline(always)]
pub(crate) fn partial_word(bytes: &[u8]) -> u64 {
    if let (Some(&first), Some(&last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        return u64::from(u32::from_le_bytes(first)) | u64::from(u32::from_le_bytes(last)) << (8 * (bytes.len() - 4));
    }
    let at = |index: usize| bytes.get(index).map_or(0, |&byte| u64::from(byte) << (8 * index));
    at(0) | at(1) | at(2)
}

/// The first of `length` bytes at each address in which `marks`, given a word of each, sets a bit; or else `length`.
///
/// # Safety
/// Both have so many bytes.
#[inline(always)]
unsafe fn by_words(texts: [*const u8; 2], length: usize, marks: impl Fn(u64, u64) -> u64) -> usize {
    let position = |start: usize, marks: u64| start + marks.trailing_zeros() as usize / 8;
    let Some(last) = length.checked_sub(WORD) else {
        // SAFETY: the caller's promise.
        let word = |text| partial_word(unsafe { core::slice::from_raw_parts(text, length) });
        return position(0, marks(word(texts[0]), word(texts[1]))).min(length);
    };
    // SAFETY: no start is beyond that of the last word.
    let word = |text: *const u8, start: usize| unsafe { text.add(start).cast::<u64>().read_unaligned() };
    let mut start = 0;
    loop {
        let found = marks(word(texts[0], start), word(texts[1], start));
        if found != 0 || start == last {
            return position(start, found);
        }
        start = last.min(start + WORD);
    }
}

#[inline(never)]
fn by_blocks(patience: impl Patience, first: &[u8], second: &[u8], marks: impl Fn(u64, u64) -> u64) -> Option<usize> {
    patience.in_parts(first.len(), |part| {
        let (first, second) = (&first[part.clone()], &second[part]);
        let passed = widest(
            #[inline(always)]
            || {
                let mut passed = 0;
                for (first, second) in first.as_chunks::<BLOCK>().0.iter().zip(second.as_chunks::<BLOCK>().0) {
                    let word = |block: &[u8; BLOCK], index: usize| u64::from_le_bytes(block.as_chunks().0[index]);
                    if (0..BLOCK / WORD).fold(0, |all, at| all | marks(word(first, at), word(second, at))) != 0 {
                        break;
                    }
                    passed += BLOCK;
                }
                passed
            },
        );
        // SAFETY: both parts have the same length.
        passed + unsafe { by_words([first, second].map(|text| text[passed..].as_ptr()), first.len() - passed, &marks) }
    })
}

/// The first unit in which `marks`, given a word of each text, sets a bit; or else the shorter length.
#[inline(always)]
fn first_marked<T: Pod>(
    patience: impl Patience,
    first: &[T],
    second: &[T],
    marks: impl Fn(u64, u64) -> u64 + Copy,
) -> Option<usize> {
    let (first, second): (&[u8], &[u8]) = (must_cast_slice(first), must_cast_slice(second));
    let length = first.len().min(second.len());
    // Most searches of a long text end soon.
    // SAFETY: both are so long.
    let mut passed = unsafe { by_words([first.as_ptr(), second.as_ptr()], length.min(NEAR), marks) };
    if passed == NEAR {
        core::hint::cold_path();
        passed += by_blocks(patience, &first[NEAR..length], &second[NEAR..length], marks)?;
    }
    Some(passed / size_of::<T>())
}

/// The length of the start that is the same in both.
#[inline(always)]
pub fn common_prefix<T: Unit>(patience: impl Patience, first: &[T], second: &[T]) -> Option<usize> {
    first_marked(patience, first, second, |first, second| first ^ second)
}

/// How many units come before the first that is `wanted`.
#[inline(always)]
pub fn count_others<T: Unit>(patience: impl Patience, text: &[T], wanted: T) -> Option<usize> {
    let wanted = wanted.into() * T::ONES;
    first_marked(patience, text, text, move |word, _| zeros::<T>(word ^ wanted))
}

/// How many units at the start are at most `LAST`, which is one less than a power of two.
#[inline(always)]
pub fn count_up_to<T: Unit, const LAST: u64>(patience: impl Patience, text: &[T]) -> Option<usize> {
    first_marked(patience, text, text, |word, _| word & !(LAST * T::ONES))
}

/// How many bytes at the start are from 1 to 127.
#[inline(always)]
pub fn count_positive(patience: impl Patience, text: &[u8]) -> Option<usize> {
    first_marked(patience, text, text, |word, _| (word | word.wrapping_sub(u8::ONES)) & u8::SIGNS)
}

/// Where `pattern` first occurs in `text`, unless it is empty. At worst, that takes the product of their lengths.
#[inline(always)]
pub fn find<T: Unit>(text: &[T], pattern: &[T]) -> Option<usize> {
    let (first, last) = ((*pattern.first()?).into() * T::ONES, (*pattern.last()?).into() * T::ONES);
    let (ends, mut start) = (text.get(pattern.len() - 1..)?, 0);
    let marks = move |one, other| zeros::<T>(one ^ first | other ^ last);
    loop {
        start += first_marked(Endless, text.get(start..)?, ends.get(start..)?, marks)?;
        if start == ends.len() {
            return None;
        }
        if common_prefix(Endless, text.get(start..)?, pattern)? == pattern.len() {
            return Some(start);
        }
        start += 1;
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn check<T: Unit + Ord + From<u8>>(text: &[T], cut: usize, length: usize) {
        let count = |test: &dyn Fn(T) -> bool| text.iter().take_while(|&&unit| test(unit)).count();
        for wanted in [0, 1, 0x80].map(T::from) {
            assert_eq!(count_others(Endless, text, wanted).unwrap(), count(&|unit| unit != wanted));
        }
        assert_eq!(count_up_to::<T, 0x7f>(Endless, text).unwrap(), count(&|unit| unit <= 0x7f.into()));
        let rest = &text[cut % (text.len() + 1)..];
        assert_eq!(
            common_prefix(Endless, text, rest).unwrap(),
            text.iter().zip(rest).take_while(|(one, other)| one == other).count()
        );
        let pattern = &rest[..length.min(rest.len())];
        for text in [text, &text[..text.len() / 2]].into_iter().filter(|_| !pattern.is_empty()) {
            assert_eq!(find(text, pattern), text.windows(pattern.len()).position(|window| window == pattern));
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(500))]

        #[test]
        fn each_search_agrees_with_a_plain_loop(
            text in vec(prop_oneof![200 => Just(2u16), 1 => 0..2u16, 1 => 0x7f..0x81u16, 1 => 0xff..0x102u16], 0..400),
            shorter in 0..8u32,
            cut: usize,
            length in 1..20usize,
        ) {
            let text = &text[..text.len() >> shorter];
            let bytes = text.iter().map(|&unit| unit as u8).collect::<proptest::std_facade::Vec<_>>();
            check(text, cut, length);
            check(&bytes, cut, length);
            prop_assert_eq!(count_positive(Endless, &bytes).unwrap(), bytes.iter().take_while(|&&byte| byte as i8 > 0).count());
        }
    }
}
