//! The mark bitmap: a bit for each word of the heap, and so a `u64` for each block.

use ibrik_platform::Region;

use super::tables::{BLOCK_SIZE, MARKS};
use crate::object::OBJECT_ALIGNMENT;

#[inline(always)]
pub(super) fn word_in_block(address: usize) -> usize {
    address % BLOCK_SIZE / OBJECT_ALIGNMENT
}

#[inline(always)]
pub(super) fn is_marked(address: usize) -> bool {
    MARKS.get(address) >> word_in_block(address) & 1 != 0
}

/// Marks one word, and tells whether it was unmarked.
#[inline(always)]
pub(super) fn try_mark(address: usize) -> bool {
    let (bits, bit) = (MARKS.get(address), 1 << word_in_block(address));
    if bits & bit != 0 {
        return false;
    }
    MARKS.set(address, bits | bit);
    true
}

/// Marks every word of a range that is not empty.
#[inline(always)]
pub(super) fn mark_range(range: Region) {
    let last = range.end - OBJECT_ALIGNMENT;
    let (head, tail) = (u64::MAX << word_in_block(range.start), u64::MAX >> (63 - word_in_block(last)));
    if range.start ^ last < BLOCK_SIZE {
        MARKS.set(last, MARKS.get(last) | head & tail);
    } else {
        MARKS.set(range.start, MARKS.get(range.start) | head);
        MARKS.set(last, MARKS.get(last) | tail);
        MARKS.fill(Region { start: range.start + 1, end: last / BLOCK_SIZE * BLOCK_SIZE }, u64::MAX);
    }
}

/// The number of marked words before `address` in its block.
#[inline(always)]
pub(super) fn marked_before(address: usize) -> u32 {
    (MARKS.get(address) & !(u64::MAX << word_in_block(address))).count_ones()
}

/// The first marked word from `start` on, or `end`.
#[inline(always)]
pub(super) fn next_marked(start: usize, end: usize) -> usize {
    find(start, end, 0)
}

/// The first unmarked word from `start` on, or `end`.
#[inline(always)]
pub(super) fn next_unmarked(start: usize, end: usize) -> usize {
    find(start, end, u64::MAX)
}

#[inline(always)]
fn find(mut address: usize, end: usize, invert: u64) -> usize {
    while address < end {
        let bits = (MARKS.get(address) ^ invert) >> word_in_block(address);
        if bits != 0 {
            return end.min(address + bits.trailing_zeros() as usize * OBJECT_ALIGNMENT);
        }
        address = (address / BLOCK_SIZE + 1) * BLOCK_SIZE;
    }
    end
}
