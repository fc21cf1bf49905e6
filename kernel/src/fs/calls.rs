//! The [`Files`] trait: each call takes the lock once, and serves devices after it has let go.
//!
//! The program runs as root, so permissions are kept and reported but refuse nothing.

use alloc::vec::Vec;

use ibrik_platform::files::{
    Access, Descriptor, Errno, MapMode, OpenFlags, Path, Result, SeekFrom, Space, Status, Target, Timestamp,
};
use ibrik_platform::{Files, PAGE_SIZE};

use super::FileSystem;
use super::descriptors::Transfer;
use super::names::CREATION_PERMISSIONS;
use super::resolve::check_length;
use super::tree::{Body, Device, Layers, Node};

impl FileSystem {
    fn read_from(&self, file: Descriptor, buffer: &mut [u8], offset: Option<u64>) -> Result<usize> {
        let transfer = self.state.lock().read(file, buffer, offset)?;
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
        let transfer = self.state.lock().write(file, bytes, offset)?;
        match transfer {
            Transfer::Done(count) => return Ok(count),
            Transfer::Device(Device::Console(stream)) => self.services.write_console(stream, bytes),
            Transfer::Device(Device::Null | Device::Zero | Device::Random) => {}
        }
        Ok(bytes.len())
    }

    fn change_attributes(&self, target: Target<'_>, change: impl FnOnce(&mut Node) -> Result<()>) -> Result<()> {
        let mut state = self.state.lock();
        let (id, now) = (state.find(target)?, state.now());
        let node = state.tree.node(id);
        change(node)?;
        node.changed = now;
        Ok(())
    }
}

impl Files for FileSystem {
    fn open(&self, path: Path<'_>, flags: OpenFlags, permissions: u32) -> Result<Descriptor> {
        self.state.lock().open(path, flags, permissions)
    }

    fn close(&self, file: Descriptor) -> Result<()> {
        self.state.lock().close(file)
    }

    fn duplicate(&self, file: Descriptor) -> Result<Descriptor> {
        self.state.lock().duplicate(file, None)
    }

    fn duplicate_to(&self, file: Descriptor, target: Descriptor) -> Result<()> {
        self.state.lock().duplicate(file, Some(target)).map(drop)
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

    fn seek(&self, file: Descriptor, position: SeekFrom) -> Result<u64> {
        self.state.lock().seek(file, position)
    }

    fn available(&self, file: Descriptor) -> Result<u64> {
        let remaining = self.state.lock().remaining(file)?;
        Ok(remaining.unwrap_or_else(|| self.services.console_available() as u64))
    }

    fn truncate(&self, file: Descriptor, size: u64) -> Result<()> {
        self.state.lock().truncate(file, size)
    }

    /// Files in memory have nowhere else to go, as on Linux's tmpfs.
    fn sync(&self, file: Descriptor) -> Result<()> {
        self.flags(file).map(drop)
    }

    fn status(&self, target: Target<'_>) -> Result<Status> {
        let mut state = self.state.lock();
        state.find(target).map(|id| state.tree.status(id))
    }

    fn access(&self, path: Path<'_>, access: Access) -> Result<()> {
        let mut state = self.state.lock();
        let id = state.find(Target::Follow(path))?;
        let node = state.tree.node(id);
        let is_executable = node.is_directory() || node.permissions & 0o111 != 0;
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
        self.state.lock().create(path, Body::directory(Layers::new()), permissions & CREATION_PERMISSIONS)
    }

    fn remove_directory(&self, path: Path<'_>) -> Result<()> {
        self.state.lock().remove_directory(path)
    }

    fn unlink(&self, path: Path<'_>) -> Result<()> {
        self.state.lock().unlink(path)
    }

    fn rename(&self, from: Path<'_>, to: Path<'_>) -> Result<()> {
        self.state.lock().rename(from, to)
    }

    fn link(&self, existing: Path<'_>, new: Path<'_>) -> Result<()> {
        self.state.lock().link(existing, new)
    }

    fn symbolic_link(&self, target: &[u8], link: Path<'_>) -> Result<()> {
        check_length(target)?;
        self.state.lock().create(link, Body::Link(target.into()), 0o777)
    }

    fn read_link(&self, path: Path<'_>) -> Result<Vec<u8>> {
        let mut state = self.state.lock();
        let id = state.find(Target::NoFollow(path))?;
        if let Body::Link(target) = &state.tree.node(id).body { Ok(target.to_vec()) } else { Err(Errno::EINVAL) }
    }

    fn real_path(&self, path: Path<'_>) -> Result<Vec<u8>> {
        self.state.lock().real_path(path)
    }

    fn list(&self, directory: Descriptor) -> Result<Vec<Vec<u8>>> {
        let mut state = self.state.lock();
        let id = state.find(Target::Open(directory))?;
        let directory = match state.tree.directory(id) {
            Err(Errno::ENOENT) => return Ok(Vec::new()),
            other => other?,
        };
        let mut names = Vec::new();
        for name in directory.names() {
            let (name, mut copy) = (name?, Vec::new());
            names.try_reserve(1).and_then(|()| copy.try_reserve_exact(name.len())).map_err(|_| Errno::ENOMEM)?;
            copy.extend_from_slice(name);
            names.push(copy);
        }
        names.sort_unstable();
        names.dedup();
        Ok(names)
    }

    fn space(&self, path: Path<'_>) -> Result<Space> {
        self.state.lock().find(Target::Follow(path))?;
        let usage = self.services.memory().usage();
        let blocks = |bytes: usize| (bytes / PAGE_SIZE) as u64;
        Ok(Space {
            block_size: PAGE_SIZE as u64,
            total_blocks: blocks(usage.total),
            free_blocks: blocks(usage.available),
        })
    }

    fn working_directory(&self) -> Result<Vec<u8>> {
        self.real_path(Path::new("."))
    }

    fn map(&self, file: Descriptor, offset: u64, length: usize, mode: MapMode) -> Result<usize> {
        self.state.lock().map(file, offset, length, mode)
    }

    unsafe fn unmap(&self, address: usize, length: usize) -> Result<()> {
        // SAFETY: the caller makes the same promise.
        unsafe { self.state.lock().unmap(address, length) }
    }
}
