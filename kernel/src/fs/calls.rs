//! The [`Files`] trait: each call does its work under the lock, and waits for devices after it has let go.
//!
//! The program runs as root, so permissions are kept and reported but refuse nothing.

use alloc::vec::Vec;

use ibrik_platform::files::{
    Access, Descriptor, Errno, FileKind, MapMode, OpenFlags, Path, Result, SeekFrom, Space, Status, Target, Timestamp,
};
use ibrik_platform::{Files, PAGE_SIZE};

use super::descriptors::Transfer;
use super::disk::{Request, Use};
use super::names::CREATION_PERMISSIONS;
use super::resolve::check_length;
use super::tree::{Body, Device, Layers, Node, NodeId};
use super::{FileSystem, State};

/// The node of a descriptor during one call. While that waits, another thread may close the descriptor and open another
/// file under its number, which must not get the rest of the call.
struct Pin(Descriptor, Option<NodeId>);

impl Pin {
    fn check(&mut self, state: &State) -> Result<()> {
        let node = state.descriptors.get(self.0)?.node;
        if *self.1.get_or_insert(node) == node { Ok(()) } else { Err(Errno::EBADF) }
    }
}

impl FileSystem {
    /// Reads until the buffer is full or the file ends. An error counts only if nothing has been read.
    fn read_from(&self, file: Descriptor, buffer: &mut [u8], offset: Option<u64>) -> Result<usize> {
        let (mut done, mut pin) = (0, Pin(file, None));
        let transfer = loop {
            let (rest, offset) = (&mut buffer[done..], offset.map(|offset| offset + done as u64));
            match self.call(|state| pin.check(state).and_then(|()| state.read(file, rest, offset))) {
                Ok(Transfer::Done(count @ 1..)) if count < rest.len() => done += count,
                Ok(Transfer::Done(count)) => break Transfer::Done(done + count),
                Err(_) if done > 0 => break Transfer::Done(done),
                other => break other?,
            }
        };
        match transfer {
            Transfer::Done(count) => return Ok(count),
            Transfer::Device(Device::Console(_)) if !buffer.is_empty() => {
                return Ok(self.services.read_console(buffer));
            }
            Transfer::Device(Device::Console(_) | Device::Null) => return Ok(0),
            Transfer::Device(Device::Zero) => buffer.fill(0),
            Transfer::Device(Device::Random) => self.services.fill_random(buffer),
        }
        Ok(buffer.len())
    }

    fn write_to(&self, file: Descriptor, bytes: &[u8], offset: Option<u64>) -> Result<usize> {
        let (mut done, mut is_synchronous, mut pin) = (0, false, Pin(file, None));
        let transfer = loop {
            let (rest, offset) = (&bytes[done..], offset.map(|offset| offset + done as u64));
            let write = |state: &mut State| {
                pin.check(state)?;
                is_synchronous = state.is_synchronous(file);
                state.write(file, rest, offset)
            };
            match self.call(write) {
                Ok(Transfer::Done(count)) if count < rest.len() => done += count,
                Ok(Transfer::Done(count)) => break Transfer::Done(done + count),
                Err(_) if done > 0 => break Transfer::Done(done),
                other => break other?,
            }
        };
        if is_synchronous {
            self.ask(Request::Sync)?;
        }
        Ok(self.finish_write(transfer, bytes))
    }

    fn finish_write(&self, transfer: Transfer, bytes: &[u8]) -> usize {
        match transfer {
            Transfer::Done(count) => return count,
            Transfer::Device(Device::Console(stream)) => self.services.write_console(stream, bytes),
            Transfer::Device(Device::Null | Device::Zero | Device::Random) => {}
        }
        bytes.len()
    }

    fn change_attributes(&self, target: Target<'_>, change: impl Fn(&mut Node) -> Result<()>) -> Result<()> {
        self.call(|state| {
            let (id, now) = (state.find(target)?, state.now());
            state.admit(id, 0, Use::Stays)?;
            change(state.tree.node(id))?;
            state.tree.edit(id).changed = now;
            Ok(())
        })
    }
}

impl State {
    /// Whether each write to a descriptor has to reach the disk before it returns.
    fn is_synchronous(&mut self, file: Descriptor) -> bool {
        self.descriptors.get(file).is_ok_and(|open| open.flags.contains(OpenFlags::SYNC) && open.node.is_stored())
    }

    fn list(&mut self, directory: Descriptor) -> Result<Vec<Vec<u8>>> {
        let id = self.find(Target::Open(directory))?;
        let all = match self.tree.names(id) {
            Err(Errno::ENOENT) => return Ok(Vec::new()),
            other => other?,
        };
        let mut names = Vec::new();
        for name in all {
            let (name, mut copy) = (name?, Vec::new());
            names.try_reserve(1).and_then(|()| copy.try_reserve_exact(name.len())).map_err(|_| Errno::ENOMEM)?;
            copy.extend_from_slice(name);
            names.push(copy);
        }
        Ok(names)
    }
}

impl Files for FileSystem {
    fn open(&self, path: Path<'_>, flags: OpenFlags, permissions: u32) -> Result<Descriptor> {
        self.call(|state| state.open(path, flags, permissions))
    }

    fn close(&self, file: Descriptor) -> Result<()> {
        self.call(|state| state.close(file))
    }

    fn duplicate(&self, file: Descriptor) -> Result<Descriptor> {
        self.call(|state| state.duplicate(file, None))
    }

    fn duplicate_to(&self, file: Descriptor, target: Descriptor) -> Result<()> {
        self.call(|state| state.duplicate(file, Some(target)).map(drop))
    }

    fn flags(&self, file: Descriptor) -> Result<OpenFlags> {
        Ok(self.state.lock().descriptors.get(file)?.flags)
    }

    fn read(&self, file: Descriptor, buffer: &mut [u8]) -> Result<usize> {
        self.read_from(file, buffer, None)
    }

    fn write(&self, file: Descriptor, bytes: &[u8]) -> Result<usize> {
        self.write_to(file, bytes, None)
    }

    fn read_at(&self, file: Descriptor, buffer: &mut [u8], offset: u64) -> Result<usize> {
        self.read_from(file, buffer, Some(offset))
    }

    fn write_at(&self, file: Descriptor, bytes: &[u8], offset: u64) -> Result<usize> {
        self.write_to(file, bytes, Some(offset))
    }

    fn try_read(&self, file: Descriptor, buffer: &mut [u8]) -> Result<usize> {
        match self.try_call(|state| state.read(file, buffer, None))? {
            Transfer::Done(count) => Ok(count),
            Transfer::Device(_) => Err(Errno::EAGAIN),
        }
    }

    fn try_write(&self, file: Descriptor, bytes: &[u8]) -> Result<usize> {
        let write = |state: &mut State| {
            if state.is_synchronous(file) { Err(Errno::EAGAIN) } else { state.write(file, bytes, None) }
        };
        self.try_call(write).map(|transfer| self.finish_write(transfer, bytes))
    }

    fn seek(&self, file: Descriptor, position: SeekFrom) -> Result<u64> {
        self.state.lock().seek(file, position)
    }

    fn available(&self, file: Descriptor) -> Result<u64> {
        let remaining = self.state.lock().remaining(file)?;
        Ok(remaining.unwrap_or_else(|| self.services.console_available() as u64))
    }

    fn truncate(&self, file: Descriptor, size: u64) -> Result<()> {
        let mut pin = Pin(file, None);
        self.call(|state| pin.check(state).and_then(|()| state.truncate(file, size)))
    }

    /// Files in memory have nowhere else to go, as on Linux's tmpfs.
    fn sync(&self, file: Descriptor) -> Result<()> {
        let find = |state: &mut State| state.find(Target::Open(file)).map(|id| (id, state.is_watched(id, 0..u64::MAX)));
        let (id, is_watched) = self.call(find)?;
        if is_watched {
            self.ask(Request::Collect(id, 0..u64::MAX))?;
        }
        if id.is_stored() { self.ask(Request::Sync) } else { Ok(()) }
    }

    fn sync_mapping(&self, address: usize, length: usize) -> Result<()> {
        if self.collect_stores(address, length)? { self.ask(Request::Sync) } else { Ok(()) }
    }

    fn sync_all(&self) -> Result<()> {
        self.ask(Request::Flush)
    }

    fn status(&self, target: Target<'_>) -> Result<Status> {
        self.call(|state| state.find(target).map(|id| state.tree.status(id)))
    }

    fn access(&self, path: Path<'_>, access: Access) -> Result<()> {
        let status = self.status(Target::Follow(path))?;
        let is_executable = status.kind == FileKind::Directory || status.permissions & 0o111 != 0;
        if access.contains(Access::EXECUTE) && !is_executable { Err(Errno::EACCES) } else { Ok(()) }
    }

    fn set_permissions(&self, target: Target<'_>, permissions: u32) -> Result<()> {
        self.change_attributes(target, |node| {
            if let Body::Link(_) = node.body {
                return Err(Errno::ENOTSUP);
            }
            node.permissions = permissions & 0o7777;
            Ok(())
        })
    }

    fn set_owner(&self, target: Target<'_>, user: Option<u32>, group: Option<u32>) -> Result<()> {
        self.change_attributes(target, |node| {
            (node.user, node.group) = (user.unwrap_or(node.user), group.unwrap_or(node.group));
            Ok(())
        })
    }

    fn set_times(&self, target: Target<'_>, accessed: Option<Timestamp>, modified: Option<Timestamp>) -> Result<()> {
        self.change_attributes(target, |node| {
            (node.accessed, node.modified) = (accessed.unwrap_or(node.accessed), modified.unwrap_or(node.modified));
            Ok(())
        })
    }

    fn create_directory(&self, path: Path<'_>, permissions: u32) -> Result<()> {
        self.call(|state| state.create(path, Body::directory(Layers::new()), permissions & CREATION_PERMISSIONS))
    }

    fn remove_directory(&self, path: Path<'_>) -> Result<()> {
        self.call(|state| state.remove_directory(path))
    }

    fn unlink(&self, path: Path<'_>) -> Result<()> {
        self.call(|state| state.unlink(path))
    }

    fn rename(&self, from: Path<'_>, to: Path<'_>) -> Result<()> {
        self.call(|state| state.rename(from, to))
    }

    fn link(&self, existing: Path<'_>, new: Path<'_>) -> Result<()> {
        self.call(|state| state.link(existing, new))
    }

    fn symbolic_link(&self, target: &[u8], link: Path<'_>) -> Result<()> {
        check_length(target)?;
        self.call(|state| state.create(link, Body::Link(target.into()), 0o777))
    }

    fn read_link(&self, path: Path<'_>) -> Result<Vec<u8>> {
        self.call(|state| {
            let id = state.find(Target::NoFollow(path))?;
            if let Body::Link(target) = &state.tree.node(id).body { Ok(target.to_vec()) } else { Err(Errno::EINVAL) }
        })
    }

    fn real_path(&self, path: Path<'_>) -> Result<Vec<u8>> {
        self.call(|state| state.real_path(path))
    }

    fn list(&self, directory: Descriptor) -> Result<Vec<Vec<u8>>> {
        let mut names = self.call(|state| state.list(directory))?;
        names.sort_unstable();
        names.dedup();
        Ok(names)
    }

    fn space(&self, path: Path<'_>) -> Result<Space> {
        if self.call(|state| state.find(Target::Follow(path)))?.is_stored() {
            // Only a checkpoint tells what the changes really take and free. A failed disk still has a size.
            let _ = self.ask(Request::Checkpoint);
            return Ok(self.state.lock().disk_space());
        }
        let usage = self.services.memory().usage();
        let blocks = |bytes: usize| (bytes / PAGE_SIZE) as u64;
        Ok(Space {
            block_size: PAGE_SIZE as u64,
            total_blocks: blocks(usage.total),
            free_blocks: blocks((usage.available + self.spare_memory()).saturating_sub(self.state.lock().margin())),
        })
    }

    fn working_directory(&self) -> Result<Vec<u8>> {
        self.real_path(Path::new("."))
    }

    fn map(&self, file: Descriptor, offset: u64, length: usize, mode: MapMode) -> Result<usize> {
        self.map_file(file, offset, length, mode)
    }

    unsafe fn unmap(&self, address: usize, length: usize) -> Result<()> {
        // SAFETY: the caller makes the same promise.
        unsafe { self.unmap_file(address, length) }
    }
}
