//! The bytes of a regular file: pages in memory, over the bytes of a volume, over zeros.
//!
//! A stored file's pages are a cache instead: one that is absent is on the disk, unless it lies past the end.
//!
//! Bytes past the size are zero in every page. A page is a block of its own, or lies at its offset in the file's
//! window, where mappings see it. Java may use a mapping at any time, so pages are reached by raw pointer only.

use alloc::collections::BTreeMap;
use core::ops::Range;
use core::{iter, ptr};

use ibrik_platform::files::{Errno, Result};
use ibrik_platform::{LARGE_PAGE_SIZE, Memory, OutOfMemory, PAGE_SIZE, Region};

pub const MAX_SIZE: u64 = i64::MAX as u64;
pub const PAGE: u64 = PAGE_SIZE as u64;

pub struct Content {
    size: u64,
    /// What is left of the volume's file; never longer than `size`.
    base: &'static [u8],
    /// The address of each page, by its offset in the file.
    pages: BTreeMap<u64, usize>,
    /// How many of the pages are blocks of their own.
    block_count: usize,
    /// Whether the pages are a cache of the disk's.
    is_stored: bool,
    window: Region,
    /// While there are any, pages in the window neither move nor go.
    pub mappings: usize,
}

const NO_WINDOW: Region = Region::new(0, 0);

/// Cuts `length` bytes at `offset` by page: the page's offset, the start within it, and the part of the whole.
fn pieces(offset: u64, length: usize) -> impl Iterator<Item = (u64, usize, Range<usize>)> {
    let mut done = 0;
    iter::from_fn(move || {
        let position = offset + done as u64;
        let within = (position % PAGE) as usize;
        let part = done..length.min(done + PAGE_SIZE - within);
        done = part.end;
        (!part.is_empty()).then_some((position - within as u64, within, part))
    })
}

impl Content {
    pub fn new(base: &'static [u8]) -> Self {
        Self {
            size: base.len() as u64,
            base,
            pages: BTreeMap::new(),
            block_count: 0,
            is_stored: false,
            window: NO_WINDOW,
            mappings: 0,
        }
    }

    /// A stored file, of which nothing is cached.
    pub fn stored(size: u64) -> Self {
        Self { size, is_stored: true, ..Self::new(&[]) }
    }

    pub fn block_count(&self) -> usize {
        self.block_count
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// The whole file, if it is still just a volume's bytes.
    pub fn unchanged(&self) -> Option<&'static [u8]> {
        (self.pages.is_empty() && self.size == self.base.len() as u64).then_some(self.base)
    }

    pub fn window(&self) -> Option<Region> {
        Some(self.window).filter(|window| !window.is_empty())
    }

    pub fn read(&self, buffer: &mut [u8], offset: u64) -> usize {
        let length = self.size.saturating_sub(offset).min(buffer.len() as u64) as usize;
        // SAFETY: the buffer has at least `length` bytes.
        unsafe { self.copy_out(buffer.as_mut_ptr(), offset, length) };
        length
    }

    /// Copies any range, with zeros past the end.
    ///
    /// # Safety
    /// `target` has room for `length` bytes.
    pub unsafe fn copy_out(&self, target: *mut u8, offset: u64, length: usize) {
        for (page, within, part) in pieces(offset, length) {
            let (source, available) = match self.pages.get(&page) {
                Some(address) => ((address + within) as *const u8, part.len()),
                None => {
                    let rest = self.base.get(page as usize + within..).unwrap_or_default();
                    (rest.as_ptr(), rest.len().min(part.len()))
                }
            };
            // SAFETY: the source is part of a live page or of the base, and `part` lies within `length`.
            unsafe {
                ptr::copy(source, target.add(part.start), available);
                target.add(part.start + available).write_bytes(0, part.len() - available);
            }
        }
    }

    pub fn write(&mut self, memory: &dyn Memory, bytes: &[u8], offset: u64) -> Result<usize> {
        if offset.saturating_add(bytes.len() as u64) > MAX_SIZE {
            return Err(Errno::EFBIG);
        }
        for (page, within, part) in pieces(offset, bytes.len()) {
            let address = match self.pages.get(&page) {
                Some(&address) => address,
                None => match self.move_to_block(memory, page, part.len() < PAGE_SIZE) {
                    Ok(address) => address,
                    Err(OutOfMemory) if part.start == 0 => return Err(Errno::ENOSPC),
                    Err(OutOfMemory) => return Ok(part.start),
                },
            };
            // SAFETY: the piece lies within the page, which is live.
            unsafe { ptr::copy(bytes[part.start..].as_ptr(), (address + within) as *mut u8, part.len()) };
            self.size = self.size.max(offset + part.end as u64);
        }
        Ok(bytes.len())
    }

    /// The first absent page that holds part of `range`.
    pub fn first_absent(&self, range: Range<u64>) -> Option<u64> {
        let first = range.start - range.start % PAGE;
        let present = self.pages.range(first..).zip((first..range.end).step_by(PAGE_SIZE));
        let page = first + PAGE * present.take_while(|&((&page, _), expected)| page == expected).count() as u64;
        (page < range.end && !range.is_empty()).then_some(page)
    }

    /// How many bytes just before `page` are present, up to `limit`.
    pub fn run_before(&self, page: u64, limit: usize) -> u64 {
        let before = self.pages.range(..page).rev().take(limit / PAGE_SIZE).zip(1..);
        PAGE * before.take_while(|&((&present, _), distance)| present + distance * PAGE == page).count() as u64
    }

    /// Updates the cache of a stored file. It adds the pages whose other bytes it knows, as far as memory goes.
    pub fn write_through(&mut self, memory: &dyn Memory, bytes: &[u8], offset: u64) {
        let old_size = self.size;
        for (page, within, part) in pieces(offset, bytes.len()) {
            if part.len() == PAGE_SIZE || page >= old_size || self.pages.contains_key(&page) {
                // Without memory the page stays absent.
                let _ = self.write(memory, &bytes[part], page + within as u64);
            }
        }
        self.size = old_size.max(offset + bytes.len() as u64);
    }

    /// Caches the absent ones of a stored file's whole pages, and tells whether memory sufficed for the first.
    pub fn install(&mut self, memory: &dyn Memory, bytes: &[u8], offset: u64) -> bool {
        for (page, bytes) in (offset..self.size).step_by(PAGE_SIZE).zip(bytes.as_chunks::<PAGE_SIZE>().0) {
            if !self.pages.contains_key(&page) {
                let Ok(address) = self.move_to_block(memory, page, false) else { return page > offset };
                // SAFETY: the block is new, and has a page's size.
                unsafe { (address as *mut [u8; PAGE_SIZE]).write(*bytes) };
            }
        }
        true
    }

    /// Frees up to `count` of a stored file's `pages` that no mapping shows. If there were any, it tells where they end.
    pub fn evict(&mut self, memory: &dyn Memory, pages: Range<u64>, count: usize) -> Option<u64> {
        let (window, is_mapped, mut end) = (self.window, self.mappings > 0, None);
        let unused = self.pages.extract_if(pages, |_, &mut address| !(is_mapped && window.contains(address)));
        let unused = unused.take(count).inspect(|(page, _)| end = Some(page + PAGE)).map(|(_, address)| address);
        // SAFETY: the pages have left the file, and no mapping shows them.
        self.block_count -= unsafe { free_pages(memory, window, unused) };
        end
    }

    /// Gives a page a new block. Unless it is to `keep` its bytes, the caller fills all of it.
    fn move_to_block(
        &mut self,
        memory: &dyn Memory,
        page: u64,
        keep: bool,
    ) -> core::result::Result<usize, OutOfMemory> {
        let address = if self.is_stored { memory.allocate_cache_page() } else { memory.allocate(PAGE_SIZE) }?;
        if keep {
            // SAFETY: the block has a page's size.
            unsafe { self.copy_out(address as *mut u8, page, PAGE_SIZE) };
        }
        self.pages.insert(page, address);
        self.block_count += 1;
        Ok(address)
    }

    pub fn resize(&mut self, memory: &dyn Memory, size: u64) {
        self.size = size;
        self.base = self.base.get(..size as usize).unwrap_or(self.base);
        let (window, is_mapped) = (self.window, self.mappings > 0);
        let is_unused = |&page: &u64, &mut address: &mut usize| {
            let kept = size.saturating_sub(page) as usize;
            if kept == 0 && !(is_mapped && window.contains(address)) {
                return true;
            }
            // SAFETY: the page is live, and less than a page is kept since the range starts at the one with the end.
            unsafe { ((address + kept) as *mut u8).write_bytes(0, PAGE_SIZE - kept) };
            false
        };
        let unused = self.pages.extract_if(size - size % PAGE.., is_unused).map(|(_, address)| address);
        // SAFETY: the pages have left the file, and no mapping shows them.
        self.block_count -= unsafe { free_pages(memory, window, unused) };
    }

    /// Frees every page of a file that has no mapping, and returns its window.
    pub fn free(&mut self, memory: &dyn Memory) -> Option<Region> {
        self.evict(memory, 0..u64::MAX, usize::MAX);
        Some(core::mem::replace(&mut self.window, NO_WINDOW)).filter(|window| !window.is_empty())
    }

    /// Moves the pages of `range` into `window`, which is the file's own or a free one that becomes so.
    pub fn move_into(&mut self, memory: &dyn Memory, window: Region, range: Range<u64>) -> Result<()> {
        self.window = window;
        // The file keeps the pages of a move that fails halfway, so one that cannot fit must not begin.
        let absent = (range.end - range.start).div_ceil(PAGE) as usize - self.pages.range(range.clone()).count();
        if absent > memory.usage().available / PAGE_SIZE {
            return Err(Errno::ENOMEM);
        }
        let mut start = range.start;
        while start < range.end {
            // Short runs keep few pages in two places at once.
            let run = (start..range.end.min(start + LARGE_PAGE_SIZE as u64)).step_by(PAGE_SIZE);
            let count = run.take_while(|page| !self.pages.get(page).is_some_and(|&at| window.contains(at))).count();
            let region = Region::new(window.start + start as usize, count * PAGE_SIZE);
            if count > 0 {
                memory.commit(region).map_err(|_| Errno::ENOMEM)?;
                // SAFETY: the region has just been committed.
                unsafe { self.copy_out(region.start as *mut u8, start, region.size()) };
                let moved = (start..).step_by(PAGE_SIZE).zip((region.start..region.end).step_by(PAGE_SIZE));
                let blocks = moved.filter_map(|(page, address)| self.pages.insert(page, address));
                // SAFETY: the blocks have been replaced, and mappings show only the window.
                self.block_count -= unsafe { free_pages(memory, window, blocks) };
            }
            start += count.max(1) as u64 * PAGE;
        }
        Ok(())
    }

    /// Moves every page out of the window of a file that has no mapping, and gives the window up.
    pub fn leave_window(&mut self, memory: &dyn Memory) -> Result<()> {
        let mut next = 0;
        while let Some((&page, &address)) = self.pages.range(next..).find(|&(_, &at)| self.window.contains(at)) {
            self.move_to_block(memory, page, true).map_err(|_| Errno::ENOMEM)?;
            // SAFETY: the page has been replaced, and there is no mapping.
            unsafe { free_pages(memory, self.window, iter::once(address)) };
            next = page + PAGE;
        }
        self.window = NO_WINDOW;
        Ok(())
    }
}

/// Tells how many of the pages were blocks.
///
/// # Safety
/// Each address is that of a page of the file with this window, and nothing uses it afterwards.
unsafe fn free_pages(memory: &dyn Memory, window: Region, addresses: impl Iterator<Item = usize>) -> usize {
    let (mut addresses, mut block_count) = (addresses.peekable(), 0);
    while let Some(start) = addresses.next() {
        if window.contains(start) {
            let mut end = start + PAGE_SIZE;
            while addresses.next_if(|&next| next == end && window.contains(next)).is_some() {
                end += PAGE_SIZE;
            }
            // SAFETY: the caller gives up these pages, which were committed.
            unsafe { memory.uncommit(Region { start, end }) };
        } else {
            // SAFETY: the caller gives up this page, which was allocated with this size.
            unsafe { memory.free(start, PAGE_SIZE) };
            block_count += 1;
        }
    }
    block_count
}
