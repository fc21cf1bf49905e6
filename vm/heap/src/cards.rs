//! Finding the cards that are not clean.

use core::sync::atomic::{AtomicU64, Ordering};

use ibrik_platform::Region;

use crate::tables::{BLOCK_SIZE, CARDS};

pub(crate) const CLEAN: u8 = 0xff;

/// The first block in `range`, which starts on one, whose card is not clean.
#[inline]
pub(crate) fn next_dirty(range: Region) -> Option<usize> {
    const WORD_SPAN: usize = size_of::<u64>() * BLOCK_SIZE;
    const LINE_SPAN: usize = 8 * WORD_SPAN;
    if range.start >= range.end {
        return None;
    }
    // SAFETY: cards are committed in whole pages, so the aligned word or line around one can be read.
    let word = |address| unsafe { AtomicU64::from_ptr(CARDS.entry(address).cast()) }.load(Ordering::Relaxed);
    let mut address = range.start / WORD_SPAN * WORD_SPAN;
    let mut dirty = !word(address) & (u64::MAX << ((range.start - address) / BLOCK_SIZE * 8));
    while dirty == 0 {
        address += WORD_SPAN;
        if address.is_multiple_of(LINE_SPAN) {
            while address < range.end
                && (0..8).fold(u64::MAX, |all, index| all & word(address + index * WORD_SPAN)) == u64::MAX
            {
                address += LINE_SPAN;
            }
        }
        if address >= range.end {
            return None;
        }
        dirty = !word(address);
    }
    Some(address + dirty.trailing_zeros() as usize / 8 * BLOCK_SIZE).filter(|&card| card < range.end)
}

/// The blocks of `part` whose cards are not clean.
pub(crate) fn marked_cards(mut part: Region) -> impl Iterator<Item = usize> {
    core::iter::from_fn(move || next_dirty(part).inspect(|block| part.start = block + BLOCK_SIZE))
}
