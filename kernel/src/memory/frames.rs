//! Which physical frames are free.
//!
//! Memory is seen as blocks of one large page, each with a bit for each frame. Small requests use up broken blocks
//! before they break a whole one, which keeps large pages plentiful.

use ibrik_platform::{LARGE_PAGE_SIZE, PAGE_SIZE, Region};

use super::pieces;

const WORDS_PER_BLOCK: usize = LARGE_PAGE_SIZE / PAGE_SIZE / 64;
const BYTES_PER_WORD: usize = 64 * PAGE_SIZE;

/// Adjacent frames. The addresses are physical.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frames(pub Region);

struct BlockSet<'a>(&'a mut [u64]);

impl BlockSet<'_> {
    fn first(&self) -> Option<usize> {
        let word = self.0.iter().position(|&word| word != 0)?;
        Some(word * 64 + self.0[word].trailing_zeros() as usize)
    }

    fn set(&mut self, block: usize, member: bool) {
        let word = &mut self.0[block / 64];
        *word = *word & !(1 << (block % 64)) | u64::from(member) << (block % 64);
    }
}

pub struct FrameMap<'a> {
    /// One bit for each frame from address zero, set while it is free.
    blocks: &'a mut [[u64; WORDS_PER_BLOCK]],
    whole: BlockSet<'a>,
    broken: BlockSet<'a>,
    free_size: usize,
}

impl<'a> FrameMap<'a> {
    /// The words of storage that it needs for the addresses below `end`.
    pub fn storage_words(end: usize) -> usize {
        end.div_ceil(64 * LARGE_PAGE_SIZE) * (64 * WORDS_PER_BLOCK + 2)
    }

    /// A map in which no frame is free yet.
    pub fn new(storage: &'a mut [u64]) -> Self {
        storage.fill(0);
        let set_words = storage.len() / (64 * WORDS_PER_BLOCK + 2);
        let (whole, rest) = storage.split_at_mut(set_words);
        let (broken, rest) = rest.split_at_mut(set_words);
        Self { blocks: rest.as_chunks_mut().0, whole: BlockSet(whole), broken: BlockSet(broken), free_size: 0 }
    }

    pub fn free_size(&self) -> usize {
        self.free_size
    }

    /// Takes at least one frame, and at most `size` bytes.
    pub fn take_up_to(&mut self, size: usize) -> Option<Frames> {
        let block = self.broken.first().or_else(|| self.whole.first())?;
        let (index, word) = self.blocks[block].iter().enumerate().find(|(_, word)| **word != 0)?;
        let first = word.trailing_zeros() as usize;
        let start = block * LARGE_PAGE_SIZE + index * BYTES_PER_WORD + first * PAGE_SIZE;
        Some(self.take(Region::new(start, size.min((word >> first).trailing_ones() as usize * PAGE_SIZE))))
    }

    pub fn take_large(&mut self) -> Option<Frames> {
        Some(self.take(Region::new(self.whole.first()? * LARGE_PAGE_SIZE, LARGE_PAGE_SIZE)))
    }

    fn take(&mut self, frames: Region) -> Frames {
        self.mark(frames, false);
        self.free_size -= frames.size();
        Frames(frames)
    }

    pub fn give(&mut self, Frames(frames): Frames) {
        self.mark(frames, true);
        self.free_size += frames.size();
    }

    fn mark(&mut self, frames: Region, free: bool) {
        for in_block in pieces(frames, LARGE_PAGE_SIZE) {
            let block = in_block.start / LARGE_PAGE_SIZE;
            let words = &mut self.blocks[block];
            for in_word in pieces(in_block, BYTES_PER_WORD) {
                let word = &mut words[in_word.start % LARGE_PAGE_SIZE / BYTES_PER_WORD];
                let mask = super::page_mask(in_word);
                assert_eq!(*word & mask, if free { 0 } else { mask }, "the frames {frames:x?} are freed twice");
                *word ^= mask;
            }
            let whole = words.iter().all(|&word| word == u64::MAX);
            self.broken.set(block, !whole && words.iter().any(|&word| word != 0));
            self.whole.set(block, whole);
        }
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec;
    use alloc::vec::Vec;

    use super::*;

    #[test]
    fn small_requests_spare_large_pages_which_come_back_whole() {
        let memory = Region { start: LARGE_PAGE_SIZE + 3 * PAGE_SIZE, end: 100 * LARGE_PAGE_SIZE + PAGE_SIZE };
        let mut storage = vec![7; FrameMap::storage_words(memory.end)];
        let mut map = FrameMap::new(&mut storage);
        map.give(Frames(memory));

        let mut taken: Vec<_> = (0..510).map(|_| map.take_up_to(PAGE_SIZE).unwrap()).collect();
        taken.extend((0..48).map(|_| map.take_large().unwrap()));
        assert_eq!(map.free_size(), 50 * LARGE_PAGE_SIZE);
        taken.extend((1..).map_while(|round| map.take_up_to((round % 70 + 1) * PAGE_SIZE)));
        assert_eq!((map.free_size(), map.take_large()), (0, None));

        taken.sort_by_key(|frames| frames.0.start);
        assert!(taken.windows(2).all(|pair| pair[0].0.end == pair[1].0.start));
        taken.into_iter().for_each(|frames| map.give(frames));
        assert_eq!(map.free_size(), memory.size());
        assert_eq!(core::iter::from_fn(|| map.take_large()).count(), 98);
    }
}
