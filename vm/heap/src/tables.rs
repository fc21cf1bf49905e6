//! Side tables: one entry for each 512-byte block of the heap, at an address that follows from the block's.

use core::marker::PhantomData;
use core::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

use ibrik_platform::address_space::HEAP_TABLES;
use ibrik_platform::{Memory, OutOfMemory, PAGE_SIZE, Region};

use crate::barriers::card_table::{CARD_BASE, CARD_SHIFT};

pub(crate) const BLOCK_SIZE: usize = 1 << CARD_SHIFT;

/// The room that each table has; the largest needs half of it.
const TABLE_SPAN: usize = 1 << 30;

pub(crate) const CARDS: Table<u8> = Table::at(CARD_BASE);
/// The compressed address of the object that covers the block's first byte, in Serial's old generation.
pub(crate) const STARTS: Table<u32> = Table::at(HEAP_TABLES.start + TABLE_SPAN);
/// A bit for each word. All zero when a full collection starts.
pub(crate) const MARKS: Table<u64> = Table::at(HEAP_TABLES.start + 2 * TABLE_SPAN);
/// A full collection keeps its overflow list here, and then the blocks' destinations. All zero when one starts.
pub(crate) const SCRATCH: Table<u32> = Table::at(HEAP_TABLES.start + 3 * TABLE_SPAN);
pub(crate) const MARK_STACK: Region = Region::new(HEAP_TABLES.start + 4 * TABLE_SPAN, 64 << 10);
/// G1's other bitmap.
pub(crate) const SECOND_MARKS: Table<u64> = Table::at(HEAP_TABLES.start + 5 * TABLE_SPAN);
/// Where G1's two tables with an entry for each region start.
pub(crate) const REGION_TRAITS: usize = HEAP_TABLES.start + 6 * TABLE_SPAN;
pub(crate) const REGION_RECORDS: usize = HEAP_TABLES.start + 7 * TABLE_SPAN;

/// Commits all of `parts`, or none.
pub(crate) fn commit_all(memory: &dyn Memory, parts: &[Region]) -> Result<(), OutOfMemory> {
    for (index, &part) in parts.iter().enumerate().filter(|(_, part)| !part.is_empty()) {
        // SAFETY: the earlier parts have just been committed, and nothing knows of them.
        memory.commit(part).inspect_err(|_| unsafe { uncommit_all(memory, &parts[..index]) })?;
    }
    Ok(())
}

/// # Safety
/// The parts are committed, and out of use.
pub(crate) unsafe fn uncommit_all(memory: &dyn Memory, parts: &[Region]) {
    // SAFETY: the caller's promise.
    parts.iter().filter(|part| !part.is_empty()).for_each(|&part| unsafe { memory.uncommit(part) });
}

/// A table's entries are committed together with the heap that they cover, and its methods take only such addresses.
#[derive(Clone, Copy)]
pub(crate) struct Table<T> {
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

macro_rules! shared {
    ($($entry:ty => $atomic:ty),*) => {$(
        impl Table<$entry> {
            /// The entry, for when other CPUs use it too.
            #[inline(always)]
            pub fn shared(self, address: usize) -> &'static $atomic {
                // SAFETY: the entry is committed and aligned.
                unsafe { <$atomic>::from_ptr(self.entry(address)) }
            }
        }
    )*};
}

shared!(u8 => AtomicU8, u32 => AtomicU32, u64 => AtomicU64);
