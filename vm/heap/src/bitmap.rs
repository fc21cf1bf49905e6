//! Bitmaps: a bit for each word of the heap, and so a `u64` for each block.

use core::sync::atomic::Ordering::Relaxed;

use ibrik_platform::Region;

use crate::object::{OBJECT_ALIGNMENT, ObjectRef};
use crate::tables::{BLOCK_SIZE, Table};

pub(crate) type Bitmap = Table<u64>;

#[inline(always)]
pub(crate) fn word_in_block(address: usize) -> usize {
    address % BLOCK_SIZE / OBJECT_ALIGNMENT
}

/// The shared accesses are relaxed: a bit only decides who does a piece of work, and publishes nothing.
impl Bitmap {
    #[inline(always)]
    pub fn is_marked(self, address: usize) -> bool {
        self.shared(address).load(Relaxed) >> word_in_block(address) & 1 != 0
    }

    /// Marks one word of a block that no other CPU writes, and tells whether it was unmarked.
    #[inline(always)]
    pub fn try_mark(self, address: usize) -> bool {
        let (bits, bit) = (self.get(address), 1 << word_in_block(address));
        if bits & bit != 0 {
            return false;
        }
        self.set(address, bits | bit);
        true
    }

    /// Marks one word in competition with other CPUs, and tells whether this one has won.
    #[inline(always)]
    pub fn race_to_mark(self, address: usize) -> bool {
        let bit = 1 << word_in_block(address);
        !self.is_marked(address) && self.shared(address).fetch_or(bit, Relaxed) & bit == 0
    }

    /// Marks every word of a range that is not empty.
    #[inline(always)]
    pub fn mark_range(self, range: Region) {
        let last = range.end - OBJECT_ALIGNMENT;
        let (head, tail) = (u64::MAX << word_in_block(range.start), u64::MAX >> (63 - word_in_block(last)));
        if range.start ^ last < BLOCK_SIZE {
            self.set(last, self.get(last) | head & tail);
        } else {
            self.set(range.start, self.get(range.start) | head);
            self.set(last, self.get(last) | tail);
            self.fill(Region { start: range.start + 1, end: last / BLOCK_SIZE * BLOCK_SIZE }, u64::MAX);
        }
    }

    /// The number of marked words before `address` in its block.
    #[inline(always)]
    pub fn marked_before(self, address: usize) -> u32 {
        (self.get(address) & !(u64::MAX << word_in_block(address))).count_ones()
    }

    /// The first marked word from `start` on, or `end`.
    #[inline(always)]
    pub fn next_marked(self, start: usize, end: usize) -> usize {
        self.find(start, end, 0)
    }

    /// The first unmarked word from `start` on, or `end`.
    #[inline(always)]
    pub fn next_unmarked(self, start: usize, end: usize) -> usize {
        self.find(start, end, u64::MAX)
    }

    #[inline(always)]
    fn find(self, mut address: usize, end: usize, invert: u64) -> usize {
        while address < end {
            let bits = (self.get(address) ^ invert) >> word_in_block(address);
            if bits != 0 {
                return end.min(address + bits.trailing_zeros() as usize * OBJECT_ALIGNMENT);
            }
            address = (address / BLOCK_SIZE + 1) * BLOCK_SIZE;
        }
        end
    }

    /// The objects in some whole blocks, if this bitmap marks their first words.
    pub fn objects(self, blocks: Region) -> impl Iterator<Item = ObjectRef> {
        (blocks.start..blocks.end).step_by(BLOCK_SIZE).flat_map(move |block| objects_at(block, self.get(block)))
    }
}

/// The objects whose first words are the set bits of a block's entry.
#[inline(always)]
pub(crate) fn objects_at(block: usize, mut bits: u64) -> impl Iterator<Item = ObjectRef> {
    core::iter::from_fn(move || {
        let word = core::num::NonZero::new(bits)?.trailing_zeros() as usize;
        bits &= bits - 1;
        // SAFETY: the bit stands for an object.
        Some(unsafe { ObjectRef::from_address_unchecked(block + word * OBJECT_ALIGNMENT) })
    })
}
