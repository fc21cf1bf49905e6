//! Four levels of page tables, the same on both architectures but for the bits of an entry.
//!
//! Tables come from the frame map and go back to it when they are empty. Entries are atomic because the hardware and
//! failure reports read them without the lock: a `Release` store publishes the zeroed or filled frame behind one.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU64};

use ibrik_platform::{LARGE_PAGE_SIZE, PAGE_SIZE, Region};

use super::memory::{physical_to_virtual, zero};
use crate::arch::paging;
use crate::memory::frames::{FrameMap, Frames};
use crate::memory::pieces;

const ENTRY_COUNT: usize = 512;

/// Whether a large page is unmapped for a moment, to become small ones. It is set before the entry is cleared, and
/// cleared after the new one is in place.
pub static IS_SPLITTING: AtomicBool = AtomicBool::new(false);

/// What a mapping allows. Nothing is both writable and executable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    ReadOnly,
    ReadWrite,
    Execute,
    Device,
}

/// A table, with the number of bytes that one of its entries covers.
#[derive(Clone, Copy)]
pub struct Table {
    physical: usize,
    entry_size: usize,
}

impl Table {
    fn root(physical: usize) -> Self {
        Self { physical, entry_size: PAGE_SIZE * ENTRY_COUNT.pow(3) }
    }

    pub fn physical(self) -> usize {
        self.physical
    }

    fn entries(self) -> &'static [AtomicU64; ENTRY_COUNT] {
        // SAFETY: a table is one frame, and all frames are always mapped.
        unsafe { &*(physical_to_virtual(self.physical) as *const _) }
    }

    fn entry(self, address: usize) -> &'static AtomicU64 {
        &self.entries()[(address >> self.entry_size.trailing_zeros()) % ENTRY_COUNT]
    }

    /// The table that a present entry leads to, unless it maps a page.
    fn child(self, entry: u64) -> Option<Self> {
        (self.entry_size > PAGE_SIZE && !paging::is_large_page(entry))
            .then(|| Self { physical: paging::address(entry), entry_size: self.entry_size / ENTRY_COUNT })
    }

    /// The deepest table on the way to `address`, with its entry: a page, or zero.
    fn walk(mut self, address: usize) -> (Self, u64) {
        loop {
            let entry = self.entry(address).load(Acquire);
            match self.child(entry) {
                Some(child) if entry != 0 => self = child,
                _ => return (self, entry),
            }
        }
    }

    pub fn translate(self, address: usize) -> Option<usize> {
        let (table, entry) = self.walk(address);
        (entry != 0).then(|| paging::address(entry) + address % table.entry_size)
    }

    /// The lowest mapped address in a range.
    pub fn next_mapped(self, mut rest: Region) -> Option<usize> {
        while rest.start < rest.end {
            match self.walk(rest.start) {
                (table, 0) => rest.start = (rest.start + 1).next_multiple_of(table.entry_size),
                _ => return Some(rest.start),
            }
        }
        None
    }

    /// Whether a large page could go at `address`.
    pub fn is_large_page_vacant(self, address: usize) -> bool {
        let (table, entry) = self.walk(address);
        entry == 0 && table.entry_size >= LARGE_PAGE_SIZE
    }
}

pub struct PageTables {
    pub root: Table,
    pub frames: FrameMap<'static>,
}

fn new_table(frames: &mut FrameMap) -> usize {
    let frame = frames.take_up_to(PAGE_SIZE).unwrap_or_else(|| crate::report::out_of_memory());
    // SAFETY: the frame has just left the frame map.
    unsafe { zero(frame) };
    frame.0.start
}

impl PageTables {
    pub fn new(mut frames: FrameMap<'static>) -> Self {
        Self { root: Table::root(new_table(&mut frames)), frames }
    }

    /// # Safety
    /// The tables map all that the CPU is using, at the same addresses as before.
    pub unsafe fn activate(&self) {
        // SAFETY: the caller's promise.
        unsafe { paging::activate(self.root.physical) };
    }

    /// Maps `frames` at `address`, where nothing is mapped, with large pages where both are aligned for them.
    pub fn map(&mut self, address: usize, Frames(frames): Frames, access: Access) {
        for piece in pieces(Region::new(address, frames.size()), LARGE_PAGE_SIZE) {
            let physical = frames.start + (piece.start - address);
            let large = piece.size() == LARGE_PAGE_SIZE && physical.is_multiple_of(LARGE_PAGE_SIZE);
            let page_size = if large { LARGE_PAGE_SIZE } else { PAGE_SIZE };
            let table = self.table_for(piece.start, page_size);
            for offset in (0..piece.size()).step_by(page_size) {
                table.entry(piece.start + offset).store(paging::page(physical + offset, access, large), Release);
            }
        }
        paging::publish();
    }

    fn table_for(&mut self, address: usize, page_size: usize) -> Table {
        let mut table = self.root;
        while table.entry_size > page_size {
            let entry = table.entry(address);
            if entry.load(Relaxed) == 0 {
                entry.store(paging::table(new_table(&mut self.frames)), Release);
            }
            table = table.child(entry.load(Relaxed)).expect("nothing is mapped there");
        }
        table
    }

    /// Frees the frames behind a range, and the tables that this leaves empty.
    pub fn unmap(&mut self, region: Region) {
        let free_before = self.frames.free_size();
        if !region.start.is_multiple_of(LARGE_PAGE_SIZE) {
            self.split_and_unmap(region.start);
        }
        if !region.end.is_multiple_of(LARGE_PAGE_SIZE) {
            self.split_and_unmap(region.end - PAGE_SIZE);
        }
        self.unmap_in(self.root, region);
        if self.frames.free_size() != free_before {
            paging::invalidate(region);
        }
    }

    /// Turns a large page around `page` into small ones. The frame of `page` becomes their table, so it cannot fail.
    fn split_and_unmap(&mut self, page: usize) {
        let (parent, large) = self.root.walk(page);
        if large == 0 || parent.entry_size != LARGE_PAGE_SIZE {
            return;
        }
        let table = Table { physical: paging::address(large) + page % LARGE_PAGE_SIZE, entry_size: PAGE_SIZE };
        for (index, entry) in table.entries().iter().enumerate() {
            entry.store(paging::first_small_page(large) + (index * PAGE_SIZE) as u64, Relaxed);
        }
        table.entry(page).store(0, Relaxed);
        // Two sizes of page for one address must never be in the TLB together.
        IS_SPLITTING.store(true, SeqCst);
        parent.entry(page).store(0, SeqCst);
        paging::invalidate(Region::new(page - page % LARGE_PAGE_SIZE, LARGE_PAGE_SIZE));
        parent.entry(page).store(paging::table(table.physical), Release);
        paging::publish();
        IS_SPLITTING.store(false, SeqCst);
    }

    fn unmap_in(&mut self, table: Table, region: Region) {
        for piece in pieces(region, table.entry_size) {
            let slot = table.entry(piece.start);
            let entry = slot.load(Relaxed);
            let size = match table.child(entry) {
                _ if entry == 0 => continue,
                None => table.entry_size,
                Some(child) => {
                    self.unmap_in(child, piece);
                    if child.entries().iter().any(|entry| entry.load(Relaxed) != 0) {
                        continue;
                    }
                    PAGE_SIZE
                }
            };
            slot.store(0, Relaxed);
            self.frames.give(Frames(Region::new(paging::address(entry), size)));
        }
    }
}

/// The most that the tables for a new mapping can take.
pub fn most_table_bytes(region: Region) -> usize {
    let tables = |covered: usize| (region.end - 1) / covered - region.start / covered + 1;
    (1..=3).map(|level| tables(PAGE_SIZE * ENTRY_COUNT.pow(level)) * PAGE_SIZE).sum()
}
