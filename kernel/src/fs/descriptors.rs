//! The descriptor table, and the calls on open files.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use ibrik_platform::files::{Descriptor, Errno, MAX_DESCRIPTORS, OpenFlags, Path, Result, SeekFrom};

use super::State;
use super::content::MAX_SIZE;
use super::tree::{Body, Device, NodeId};

/// What `open` makes and duplicates share. It holds its node.
pub struct OpenFile {
    pub node: NodeId,
    pub flags: OpenFlags,
    /// Atomic only so that it can be shared: the file system's lock orders every access.
    position: AtomicU64,
}

#[derive(Default)]
pub struct Descriptors {
    slots: Vec<Option<Arc<OpenFile>>>,
    /// Every slot below this one is in use.
    search_start: usize,
}

impl Descriptors {
    pub fn get(&self, file: Descriptor) -> Result<&Arc<OpenFile>> {
        self.slots.get(file.0 as usize).and_then(Option::as_ref).ok_or(Errno::EBADF)
    }

    /// An open file that allows `access`.
    fn get_for(&self, file: Descriptor, access: OpenFlags) -> Result<&OpenFile> {
        Some(&**self.get(file)?).filter(|open| open.flags.contains(access)).ok_or(Errno::EBADF)
    }

    fn lowest_free(&mut self) -> Result<Descriptor> {
        self.search_start += self.slots[self.search_start..].iter().take_while(|slot| slot.is_some()).count();
        let file = Descriptor(self.search_start as i32);
        self.make_slot(file).map_err(|_| Errno::EMFILE).map(|()| file)
    }

    fn make_slot(&mut self, file: Descriptor) -> Result<()> {
        let count = Some(file.0 as usize).filter(|&index| index < MAX_DESCRIPTORS).ok_or(Errno::EBADF)? + 1;
        if count > self.slots.len() {
            self.slots.try_reserve(count - self.slots.len()).map_err(|_| Errno::ENOMEM)?;
            self.slots.resize(count, None);
        }
        Ok(())
    }
}

/// The outcome of a read or a write. A device is served once the lock is released.
pub enum Transfer {
    Done(usize),
    Device(Device),
}

impl State {
    pub(super) fn open(&mut self, path: Path<'_>, flags: OpenFlags, permissions: u32) -> Result<Descriptor> {
        let file = self.descriptors.lowest_free()?;
        let node = self.open_node(path, flags, permissions)?;
        self.tree.node(node).holds += 1;
        self.replace(file, Some(Arc::new(OpenFile { node, flags, position: AtomicU64::new(0) })));
        Ok(file)
    }

    pub(super) fn close(&mut self, file: Descriptor) -> Result<()> {
        self.descriptors.get(file)?;
        self.replace(file, None);
        self.descriptors.search_start = self.descriptors.search_start.min(file.0 as usize);
        Ok(())
    }

    pub(super) fn duplicate(&mut self, file: Descriptor, target: Option<Descriptor>) -> Result<Descriptor> {
        let open = self.descriptors.get(file)?.clone();
        let target = target.map_or_else(|| self.descriptors.lowest_free(), Ok)?;
        self.descriptors.make_slot(target)?;
        self.replace(target, Some(open));
        Ok(target)
    }

    fn replace(&mut self, file: Descriptor, open: Option<Arc<OpenFile>>) {
        let old = core::mem::replace(&mut self.descriptors.slots[file.0 as usize], open);
        if let Some(last) = old.and_then(Arc::into_inner) {
            self.release(last.node);
        }
    }

    /// Reads at `offset`, or without one at the position, which then moves.
    pub(super) fn read(&mut self, file: Descriptor, buffer: &mut [u8], offset: Option<u64>) -> Result<Transfer> {
        let open = self.descriptors.get_for(file, OpenFlags::READ)?;
        match &self.tree.node(open.node).body {
            Body::File(_) => {}
            other => return transfer_elsewhere(other, offset),
        }
        let (id, start) = (open.node, offset.unwrap_or_else(|| open.position.load(Relaxed)));
        let count = self.read_file(id, buffer, start)?;
        if offset.is_none() {
            self.descriptors.get(file)?.position.store(start + count as u64, Relaxed);
        }
        Ok(Transfer::Done(count))
    }

    /// Writes at `offset`, or without one at the position, which then moves.
    pub(super) fn write(&mut self, file: Descriptor, bytes: &[u8], offset: Option<u64>) -> Result<Transfer> {
        let open = self.descriptors.get_for(file, OpenFlags::WRITE)?;
        let size = match &self.tree.node(open.node).body {
            Body::File(_) if bytes.is_empty() => return Ok(Transfer::Done(0)),
            Body::File(content) => content.size(),
            other => return transfer_elsewhere(other, offset),
        };
        let is_append = open.flags.contains(OpenFlags::APPEND);
        let start = if is_append { size } else { offset.unwrap_or_else(|| open.position.load(Relaxed)) };
        let count = self.write_file(open.node, bytes, start)?;
        if offset.is_none() {
            self.descriptors.get(file)?.position.store(start + count as u64, Relaxed);
        }
        Ok(Transfer::Done(count))
    }

    pub(super) fn seek(&mut self, file: Descriptor, to: SeekFrom) -> Result<u64> {
        let open = self.descriptors.get(file)?;
        let size = match &self.tree.node(open.node).body {
            Body::File(content) => content.size(),
            Body::Device(Device::Console(_)) => return Err(Errno::ESPIPE),
            _ => return Ok(0),
        };
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(distance) => open.position.load(Relaxed).checked_add_signed(distance),
            SeekFrom::End(distance) => size.checked_add_signed(distance),
        };
        let position = position.filter(|&position| position <= MAX_SIZE).ok_or(Errno::EINVAL)?;
        open.position.store(position, Relaxed);
        Ok(position)
    }

    /// What is left of a file; `None` for the console, which knows best.
    pub(super) fn remaining(&mut self, file: Descriptor) -> Result<Option<u64>> {
        let open = self.descriptors.get(file)?;
        Ok(match &self.tree.node(open.node).body {
            Body::File(content) => Some(content.size().saturating_sub(open.position.load(Relaxed))),
            Body::Device(Device::Console(_)) => None,
            _ => Some(0),
        })
    }

    pub(super) fn truncate(&mut self, file: Descriptor, size: u64) -> Result<()> {
        let open = self.descriptors.get(file)?;
        if !open.flags.contains(OpenFlags::WRITE) || size > MAX_SIZE {
            return Err(Errno::EINVAL);
        }
        self.resize(open.node, size)
    }
}

/// A read or a write of something other than a regular file.
fn transfer_elsewhere(body: &Body, offset: Option<u64>) -> Result<Transfer> {
    match body {
        Body::Device(Device::Console(_)) if offset.is_some() => Err(Errno::ESPIPE),
        Body::Device(device) => Ok(Transfer::Device(*device)),
        _ => Err(Errno::EISDIR),
    }
}
