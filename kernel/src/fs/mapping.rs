//! Mappings of files.
//!
//! A read-only mapping of an unchanged file is the volume's own memory, and a private one is a copy. Any other lies in
//! the file's window: a range of addresses that holds each mapped page at its offset. So all mappings of a file, and
//! reads and writes too, share one copy, even when the file grows between them. A stored file's pages are
//! read when they are mapped.

use alloc::collections::BTreeMap;
use core::ops::Range;

use ibrik_platform::files::{Descriptor, Errno, MapMode, OpenFlags, Result};
use ibrik_platform::{Files, PAGE_SIZE, Region};

use super::disk::Request;
use super::tree::NodeId;
use super::{FileSystem, State};

pub const WINDOW_COUNT: usize = 1024;

/// A file keeps its window after its last mapping, until another file needs it.
pub struct Windows {
    region: Region,
    /// By the start of the window.
    owners: BTreeMap<usize, NodeId>,
}

impl Windows {
    pub fn new(region: Region) -> Self {
        Self { region, owners: BTreeMap::new() }
    }

    fn size(&self) -> usize {
        self.region.size() / WINDOW_COUNT / PAGE_SIZE * PAGE_SIZE
    }

    pub fn give_back(&mut self, window: Region) {
        self.owners.remove(&window.start);
    }

    /// The part of a file that some addresses show, if they are in its window.
    fn locate(&self, address: usize, length: usize) -> Option<(NodeId, Range<u64>)> {
        let (start, &id) = self.owners.range(..=address).next_back().filter(|_| self.region.contains(address))?;
        Some((id, (address - start) as u64..(address - start + length) as u64))
    }
}

impl FileSystem {
    pub(super) fn map_file(&self, file: Descriptor, offset: u64, length: usize, mode: MapMode) -> Result<usize> {
        let (id, address) = self.call(|state| state.map(file, offset, length, mode))?;
        let fill = || {
            if mode == MapMode::Private {
                // SAFETY: the block is new, has this length, and is nobody else's yet.
                let copy = unsafe {
                    (address as *mut u8).write_bytes(0, length);
                    core::slice::from_raw_parts_mut(address as *mut u8, length)
                };
                return self.read_at(file, copy, offset).map(drop);
            }
            let mut pages = offset..offset + length as u64;
            while !pages.is_empty() {
                self.call(|state| state.fill_window(id, &mut pages, mode == MapMode::Shared))?;
            }
            Ok(())
        };
        if id.is_stored()
            && let Err(errno) = fill()
        {
            // SAFETY: nobody has seen the mapping.
            return unsafe { self.unmap_file(address, length) }.and(Err(errno));
        }
        Ok(address)
    }

    /// Records the stores to part of a mapping, and tells whether it is of a stored file.
    pub(super) fn collect_stores(&self, address: usize, length: usize) -> Result<bool> {
        let state = self.state.lock();
        let Some((id, range)) = state.windows.locate(address, length) else { return Ok(false) };
        let is_watched = state.is_watched(id, range.clone());
        drop(state);
        if is_watched { self.ask(Request::Collect(id, range)) } else { Ok(()) }.map(|()| id.is_stored())
    }

    /// # Safety
    /// As for [`Files::unmap`].
    pub(super) unsafe fn unmap_file(&self, address: usize, length: usize) -> Result<()> {
        // The class library cannot take a failure here, and the disk has reported its own.
        let _ = self.collect_stores(address, length);
        // SAFETY: the caller makes the same promise.
        self.try_call(|state| unsafe { state.unmap(address, length) })
    }
}

impl State {
    /// Gives the file and the address. The caller fills the mapping of a stored file.
    fn map(&mut self, file: Descriptor, offset: u64, length: usize, mode: MapMode) -> Result<(NodeId, usize)> {
        let open = self.descriptors.get(file)?;
        let (id, is_writable) = (open.node, open.flags.contains(OpenFlags::WRITE));
        if length == 0 || !offset.is_multiple_of(PAGE_SIZE as u64) {
            return Err(Errno::EINVAL);
        }
        if !open.flags.contains(OpenFlags::READ) || mode == MapMode::Shared && !is_writable {
            return Err(Errno::EACCES);
        }
        let memory = self.services.memory();
        let content = self.tree.content(id).ok_or(Errno::ENODEV)?;
        let end = offset.checked_add(length as u64).filter(|&end| end <= content.size()).ok_or(Errno::ENXIO)?;
        if let Some(bytes) = content.unchanged().filter(|_| mode == MapMode::ReadOnly && !is_writable) {
            return Ok((id, bytes[offset as usize..].as_ptr() as usize));
        }
        self.make_room(length);
        let content = self.tree.content(id).ok_or(Errno::ENODEV)?;
        if mode == MapMode::Private {
            let address = memory.allocate(length).map_err(|_| Errno::ENOMEM)?;
            if !id.is_stored() {
                // SAFETY: the block has `length` bytes.
                unsafe { content.copy_out(address as *mut u8, offset, length) };
            }
            return Ok((id, address));
        }
        if end > self.windows.size() as u64 || length > memory.usage().total {
            return Err(Errno::ENOMEM);
        }
        let window = content.window().map_or_else(|| self.claim_window(id), Ok)?;
        let content = self.tree.content(id).ok_or(Errno::ENODEV)?;
        content.move_into(memory, window, offset..if id.is_stored() { offset } else { end })?;
        content.mappings += 1;
        self.tree.node(id).holds += 1;
        Ok((id, window.start + offset as usize))
    }

    fn claim_window(&mut self, id: NodeId) -> Result<Region> {
        let Self { windows, tree, services, .. } = self;
        let size = windows.size();
        let mut starts = (0..WINDOW_COUNT).map(|index| windows.region.start + index * size);
        let start = match starts.find(|start| !windows.owners.contains_key(start)) {
            Some(start) => start,
            None => windows
                .owners
                .iter()
                .find_map(|(&start, &owner)| {
                    let idle = tree.content(owner).filter(|content| content.mappings == 0)?;
                    Some(idle.leave_window(services.memory()).map(|()| start))
                })
                .ok_or(Errno::ENOMEM)??,
        };
        windows.owners.insert(start, id);
        Ok(Region::new(start, size))
    }

    /// # Safety
    /// As for [`Files::unmap`].
    unsafe fn unmap(&mut self, address: usize, length: usize) -> Result<()> {
        if self.windows.region.contains(address) {
            let (id, _) = self.windows.locate(address, length).ok_or(Errno::EINVAL)?;
            let content = self.tree.content(id).filter(|content| content.mappings > 0).ok_or(Errno::EINVAL)?;
            content.mappings -= 1;
            if content.mappings == 0 && id.is_stored() {
                self.stop_watching(id);
                self.drop_pages(id);
            } else if content.mappings == 0 {
                // Frees the pages that a truncation had to leave to the mappings.
                content.resize(self.services.memory(), content.size());
            }
            self.release(id);
        } else if !self.volumes.iter().any(|volume| volume.as_ptr_range().contains(&(address as *const u8))) {
            // SAFETY: only a private mapping lies elsewhere, and it is one allocation of this length.
            unsafe { self.services.memory().free(address, length) };
        }
        Ok(())
    }
}
