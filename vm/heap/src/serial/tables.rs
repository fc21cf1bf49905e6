//! Side tables: one entry for each 512-byte block of the heap, at an address that follows from the block's.

use core::marker::PhantomData;

use ibrik_platform::address_space::HEAP_TABLES;
use ibrik_platform::{PAGE_SIZE, Region};

use crate::barriers::card_table::{CARD_BASE, CARD_SHIFT};

pub(super) const BLOCK_SIZE: usize = 1 << CARD_SHIFT;

/// The room that each table has; the largest needs half of it.
const TABLE_SPAN: usize = 1 << 30;

pub(super) const CARDS: Table<u8> = Table::at(CARD_BASE);
/// The compressed address of the object that covers the block's first byte. Only the old generation has this table.
pub(super) const STARTS: Table<u32> = Table::at(HEAP_TABLES.start + TABLE_SPAN);
/// A bit for each word. All zero outside a full collection.
pub(super) const MARKS: Table<u64> = Table::at(HEAP_TABLES.start + 2 * TABLE_SPAN);
/// Marking keeps its overflow list here, and compaction the blocks' destinations. All zero outside a full collection.
pub(super) const SCRATCH: Table<u32> = Table::at(HEAP_TABLES.start + 3 * TABLE_SPAN);
pub(super) const MARK_STACK: Region = Region::new(HEAP_TABLES.start + 4 * TABLE_SPAN, 64 << 10);

/// What all the tables take for one block.
pub(super) const BYTES_PER_BLOCK: usize = 1 + 4 + 8 + 4;

/// A table's entries are committed together with the heap that they cover, and its methods take only such addresses.
#[derive(Clone, Copy)]
pub(super) struct Table<T> {
    base: usize,
    entry: PhantomData<T>,
}

impl<T: Copy> Table<T> {
    const fn at(base: usize) -> Self {
        Self { base, entry: PhantomData }
    }

    #[inline(always)]
    pub fn entry(self, address: usize) -> *mut T {
        (self.base + (address >> CARD_SHIFT) * size_of::<T>()) as *mut T
    }

    #[inline(always)]
    pub fn get(self, address: usize) -> T {
        // SAFETY: the entry is committed, and the collector alone uses it at this time.
        unsafe { self.entry(address).read() }
    }

    #[inline(always)]
    pub fn set(self, address: usize, value: T) {
        // SAFETY: as in `get`.
        unsafe { self.entry(address).write(value) }
    }

    /// Sets the entry of every block that starts within `range`.
    #[inline]
    pub fn fill(self, range: Region, value: T) {
        let first = range.start.next_multiple_of(BLOCK_SIZE);
        let count = range.end.saturating_sub(first).div_ceil(BLOCK_SIZE);
        // SAFETY: as in `get`.
        unsafe { core::slice::from_raw_parts_mut(self.entry(first), count) }.fill(value);
    }

    /// The pages that a space needs in this table when its committed part grows over `range`.
    pub fn pages(self, range: Region) -> Region {
        let page = |address| (self.entry(address) as usize).next_multiple_of(PAGE_SIZE);
        Region { start: page(range.start), end: page(range.end) }
    }
}
