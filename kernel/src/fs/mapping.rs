//! Mappings of files.
//!
//! A read-only mapping of an unchanged file is the volume's own memory, and a private one is a copy. Any other lies in
//! the file's window: a range of addresses that holds each mapped page at its offset. So all mappings of a file, and
//! reads and writes too, share one copy, even when the file grows between them.

use alloc::collections::BTreeMap;

use ibrik_platform::files::{Descriptor, Errno, MapMode, OpenFlags, Result};
use ibrik_platform::{PAGE_SIZE, Region};

use super::State;
use super::tree::NodeId;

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
}

impl State {
    pub(super) fn map(&mut self, file: Descriptor, offset: u64, length: usize, mode: MapMode) -> Result<usize> {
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
            return Ok(bytes[offset as usize..].as_ptr() as usize);
        }
        if mode == MapMode::Private {
            let address = memory.allocate(length).map_err(|_| Errno::ENOMEM)?;
            // SAFETY: the block has `length` bytes.
            unsafe { content.copy_out(address as *mut u8, offset, length) };
            return Ok(address);
        }
        if end > self.windows.size() as u64 {
            return Err(Errno::ENOMEM);
        }
        let window = content.window().map_or_else(|| self.claim_window(id), Ok)?;
        let content = self.tree.content(id).ok_or(Errno::ENODEV)?;
        content.move_into(memory, window, offset..end)?;
        content.mappings += 1;
        self.tree.node(id).holds += 1;
        Ok(window.start + offset as usize)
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
    /// As for [`Files::unmap`](ibrik_platform::Files::unmap).
    pub(super) unsafe fn unmap(&mut self, address: usize, length: usize) -> Result<()> {
        if self.windows.region.contains(address) {
            let (_, &id) = self.windows.owners.range(..=address).next_back().ok_or(Errno::EINVAL)?;
            let content = self.tree.content(id).filter(|content| content.mappings > 0).ok_or(Errno::EINVAL)?;
            content.mappings -= 1;
            if content.mappings == 0 {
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
