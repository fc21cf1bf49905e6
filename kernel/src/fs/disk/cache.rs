//! The cached pages and nodes of the disk: reading and writing through them, and giving their memory back.

use alloc::sync::Arc;
use core::ops::Range;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use ibrik_disk::{Changes, MAX_FILE_SIZE};
use ibrik_platform::files::{Errno, Result};
use ibrik_platform::{Memory, PAGE_SIZE};

use super::{Request, Use};
use crate::fs::content::{Content, PAGE};
use crate::fs::tree::NodeId;
use crate::fs::{FileSystem, State};

/// The most that one request reads.
pub const LONGEST_READ: usize = 512 << 10;
/// A write up to this size is one step, which a crash or another thread's append cannot divide.
const LONGEST_WRITE: usize = 256 << 10;
/// The program cannot take this much of the cache, so reading goes on when it has taken all else.
const KEPT_SIZE: usize = 256 << 10;
/// The cache leaves one part in so many of memory free, for those who cannot ask for it.
const FREE_SHARE: usize = 8;
/// The machine has this much memory for each cached node or name.
const MEMORY_PER_NODE: usize = 4096;
const PAGES_EVICTED_TOGETHER: usize = 64;

pub struct Cache {
    /// The bytes in pages that no mapping shows. It changes under the lock, and others only steer by it.
    size: Arc<AtomicUsize>,
    /// Eviction goes round all files, and has come this far.
    hand: (NodeId, u64),
}

impl Cache {
    pub fn new(size: Arc<AtomicUsize>) -> Self {
        Self { size, hand: (NodeId::ROOT, 0) }
    }
}

impl State {
    /// Works on the bytes of a regular file, and keeps the account of the cache.
    pub(in crate::fs) fn with_content<T>(
        &mut self,
        id: NodeId,
        work: impl FnOnce(&mut Content, &dyn Memory) -> T,
    ) -> Option<T> {
        let content = self.tree.content(id)?;
        let before = content.block_count();
        let value = work(content, self.services.memory());
        if let Some(disk) = self.disk.as_ref().filter(|_| id.is_stored()) {
            let size = &disk.cache.size;
            size.store(size.load(Relaxed) + content.block_count() * PAGE_SIZE - before * PAGE_SIZE, Relaxed);
        } else {
            self.written_pages = (self.written_pages + content.block_count()).saturating_sub(before);
        }
        Some(value)
    }

    /// It grows with the files, since a heap that has taken most of the pool must leave room for a few.
    pub(in crate::fs) fn margin(&self) -> usize {
        const BYTES_PER_NODE: usize = 512;
        let taken = self.written_pages * PAGE_SIZE + self.tree.unstored_count() * BYTES_PER_NODE;
        self.services.margin().min(taken / 2)
    }

    /// How much files in memory may grow, once the cache has made way for `size` bytes.
    pub(in crate::fs) fn room_for(&mut self, size: usize) -> usize {
        let margin = self.margin();
        self.make_room(size.saturating_add(margin));
        self.services.memory().usage().available.saturating_sub(margin)
    }

    /// Reads from a regular file. Of a stored one it reads only as far as the cache goes.
    pub(in crate::fs) fn read_file(&mut self, id: NodeId, buffer: &mut [u8], offset: u64) -> Result<usize> {
        let length = if id.is_stored() { self.cached_length(id, offset, buffer.len())? } else { buffer.len() };
        Ok(self.tree.content(id).ok_or(Errno::EISDIR)?.read(&mut buffer[..length], offset))
    }

    /// How many of `length` bytes of a stored file are cached. It misses if the first is not.
    pub(in crate::fs) fn cached_length(&mut self, id: NodeId, offset: u64, length: usize) -> Result<usize> {
        let content = self.tree.content(id).ok_or(Errno::EISDIR)?;
        let wanted = offset..content.size().min(offset.saturating_add(length as u64));
        match content.first_absent(wanted.clone()) {
            None => Ok(length),
            Some(page) if page > offset => Ok((page - offset) as usize),
            Some(page) => {
                // A reader that comes from the pages before is likely to go on for as long again.
                let behind = content.run_before(page, LONGEST_READ);
                let end = wanted.end.max(page + 2 * behind).min(page + LONGEST_READ as u64).min(content.size());
                self.tree.miss(Request::Read(id, page..end.next_multiple_of(PAGE)))
            }
        }
    }

    /// Writes to a regular file. To a stored one it writes only so much at once.
    pub(in crate::fs) fn write_file(&mut self, id: NodeId, mut bytes: &[u8], offset: u64) -> Result<usize> {
        let count = if let Some(inode) = id.inode() {
            if offset.saturating_add(bytes.len() as u64) > MAX_FILE_SIZE {
                return Err(Errno::EFBIG);
            }
            bytes = &bytes[..bytes.len().min(LONGEST_WRITE)];
            while let Err(errno) = self.admit(id, Changes::blocks_for(bytes.len()), Use::Grows) {
                if errno != Errno::ENOSPC || bytes.len() <= PAGE_SIZE {
                    return Err(errno);
                }
                bytes = &bytes[..bytes.len() / 2];
            }
            self.tree.changes.write(inode, offset, bytes);
            self.disk().stores.distrust(id, offset..offset + bytes.len() as u64);
            self.make_room_to_cache(bytes.len());
            self.with_content(id, |content, memory| content.write_through(memory, bytes, offset));
            bytes.len()
        } else {
            let room = self.room_for(bytes.len() + PAGE_SIZE) as u64 / PAGE * PAGE;
            let content = self.tree.content(id).ok_or(Errno::EISDIR)?;
            // Only a write that may not fit looks for the pages that it has already.
            let end = offset.saturating_add(bytes.len() as u64);
            if room < bytes.len() as u64 + PAGE
                && let Some(page) = content.first_absent(offset..end)
            {
                let count =
                    (page + room).min(end).checked_sub(offset).filter(|&count| count > 0).ok_or(Errno::ENOSPC)?;
                bytes = &bytes[..count as usize];
            }
            self.with_content(id, |content, memory| content.write(memory, bytes, offset)).ok_or(Errno::EISDIR)??
        };
        let now = self.now();
        self.tree.edit(id).touch(now);
        Ok(count)
    }

    pub(in crate::fs) fn resize(&mut self, id: NodeId, size: u64) -> Result<()> {
        let old_size = self.tree.content(id).ok_or(Errno::EINVAL)?.size();
        if let Some(inode) = id.inode() {
            if size > MAX_FILE_SIZE {
                return Err(Errno::EFBIG);
            }
            self.admit(id, 0, if size > old_size { Use::Grows } else { Use::Stays })?;
            self.tree.changes.cut(inode, size.min(old_size));
            self.disk().stores.distrust(id, size.min(old_size)..u64::MAX);
        }
        self.with_content(id, |content, memory| content.resize(memory, size));
        let now = self.now();
        self.tree.edit(id).touch(now);
        Ok(())
    }

    /// Caches what the disk held at `offset` before the changes that it has yet to get.
    pub(super) fn install_pages(&mut self, id: NodeId, offset: u64, bytes: &mut [u8]) -> Result<()> {
        self.tree.changes.apply_to(id.inode().expect("the file is stored"), offset, bytes);
        self.make_room_to_cache(bytes.len());
        let mut installed = self.with_content(id, |content, memory| content.install(memory, bytes, offset));
        if installed == Some(false) && self.evict_pages(0) {
            installed = self.with_content(id, |content, memory| content.install(memory, bytes, offset));
        }
        if installed == Some(false) { Err(Errno::ENOMEM) } else { Ok(()) }
    }

    pub(super) fn make_room_to_cache(&mut self, size: usize) {
        let free = self.services.memory().usage().total / FREE_SHARE;
        self.make_room(size + free);
    }

    /// Evicts pages until `size` bytes of memory are available, if it can.
    pub(in crate::fs) fn make_room(&mut self, size: usize) {
        while self.disk.is_some() && self.services.memory().usage().available < size && self.evict_pages(KEPT_SIZE) {}
    }

    /// Evicts a few pages if more than `kept` bytes are cached, and tells whether it has.
    pub(in crate::fs) fn evict_pages(&mut self, kept: usize) -> bool {
        if self.disk().cache.size.load(Relaxed) <= kept {
            return false;
        }
        loop {
            let (from, offset) = self.disk().cache.hand;
            let Some(id) = self.tree.first_with_blocks(from) else {
                self.disk().cache.hand = (NodeId::ROOT, 0);
                continue;
            };
            let pages = if id == from { offset..u64::MAX } else { 0..u64::MAX };
            match self
                .with_content(id, |content, memory| content.evict(memory, pages, PAGES_EVICTED_TOGETHER))
                .flatten()
            {
                Some(next) => {
                    self.disk().cache.hand = (id, next);
                    return true;
                }
                None => self.disk().cache.hand = (id.next(), 0),
            }
        }
    }

    /// Forgets the nodes and names that nothing uses, once there are too many.
    pub(super) fn evict_nodes(&mut self) {
        if self.tree.stored_count() > self.services.memory().usage().total / MEMORY_PER_NODE {
            let oldest_call = self.disk().waiting.values().copied().min().unwrap_or(u64::MAX);
            self.tree.sweep(oldest_call).into_iter().for_each(|id| self.drop_node(id));
        }
    }

    /// Fills the part of a file's window that `pages` starts with, and moves past it.
    pub(in crate::fs) fn fill_window(&mut self, id: NodeId, pages: &mut Range<u64>, is_writable: bool) -> Result<()> {
        let wanted = (pages.end - pages.start).min(LONGEST_READ as u64) as usize;

        let part = pages.start..pages.start + self.cached_length(id, pages.start, wanted)? as u64;
        if is_writable {
            self.admit(id, Changes::blocks_for(wanted), Use::Grows)?;
        }
        let fill = |content: &mut Content, memory: &dyn Memory| {
            content.move_into(memory, content.window().expect("the file is mapped"), part.clone())
        };
        self.with_content(id, fill).expect("it is a regular file")?;
        pages.start = part.end;
        if is_writable {
            self.watch(id, part);
        }
        Ok(())
    }
}

impl FileSystem {
    /// The memory that [`FileSystem::make_room`] can free.
    pub fn spare_memory(&self) -> usize {
        self.cache_size.load(Relaxed).saturating_sub(KEPT_SIZE)
    }

    /// Shrinks the disk's cache until `size` bytes of memory are available, if it can.
    pub fn make_room(&self, size: usize) {
        if self.spare_memory() > 0 && self.services.memory().usage().available < size {
            self.state.lock().make_room(size);
        }
    }
}
