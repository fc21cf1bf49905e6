//! A disk's file on the host, and the lock that keeps two users apart.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result, bail};
use ibrik_disk::{BLOCK_SIZE, Device, Error};
use ibrik_platform::files::Errno;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// What a crash has left is put right in memory only.
    Read,
    Write,
}

pub struct DiskFile {
    file: File,
    size: u64,
    /// The blocks that were written, if the file must not change.
    unsaved: Option<BTreeMap<u64, Vec<u8>>>,
}

impl DiskFile {
    pub fn open(path: &Path, access: Access) -> Result<Self> {
        let file = match File::options().read(true).write(access == Access::Write).open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                bail!("the disk {0} does not exist; make it with: ibrik disk create {0} --size 1G", path.display())
            }
            other => other.with_context(|| format!("cannot open the disk {}", path.display()))?,
        };
        Self::new(file, access).with_context(|| format!("cannot use the disk {}", path.display()))
    }

    pub fn new(mut file: File, access: Access) -> Result<Self> {
        if file.metadata()?.is_dir() {
            bail!("it is a folder");
        }
        // QEMU's locks are shared ones, on single bytes. So even a reader asks whether it could have the whole file.
        let is_read = access == Access::Read;
        if is_read && lock(&file, libc::F_OFD_GETLK, libc::F_WRLCK)? != Some(libc::F_UNLCK)
            || lock(&file, libc::F_OFD_SETLK, if is_read { libc::F_RDLCK } else { libc::F_WRLCK })?.is_none()
        {
            bail!("it is in use by a machine or another command");
        }
        // Unlike the metadata, this also gives a block device's size.
        let size = file.seek(SeekFrom::End(0))?;
        Ok(Self { file, size, unsaved: is_read.then(BTreeMap::new) })
    }
}

/// Takes or tests a lock on the whole file, and gives the kind that Linux answers with. `None` means that it is taken.
fn lock(file: &File, command: i32, kind: i32) -> Result<Option<i32>> {
    // SAFETY: zero is valid for every field, and means the whole file.
    let mut whole = libc::flock { l_type: kind as _, ..unsafe { std::mem::zeroed() } };
    // SAFETY: the descriptor is open, and the call uses only the structure that it is given.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, &mut whole) } {
        0 => Ok(Some(whole.l_type.into())),
        _ if io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock => Ok(None),
        _ => Err(io::Error::last_os_error()).context("cannot lock it"),
    }
}

fn failed(error: io::Error) -> Error {
    Error::Device(error.raw_os_error().map_or(Errno::EIO, Errno))
}

impl Device for DiskFile {
    fn size(&self) -> u64 {
        self.size
    }

    fn read(&mut self, offset: u64, buffer: &mut [u8]) -> ibrik_disk::Result<()> {
        self.file.read_exact_at(buffer, offset).map_err(failed)?;
        let end = offset + buffer.len() as u64;
        for (at, block) in self.unsaved.iter().flat_map(|unsaved| unsaved.range(offset..end)) {
            buffer[(at - offset) as usize..][..BLOCK_SIZE].copy_from_slice(block);
        }
        Ok(())
    }

    fn write(&mut self, offset: u64, bytes: &[u8]) -> ibrik_disk::Result<()> {
        let Some(unsaved) = &mut self.unsaved else { return self.file.write_all_at(bytes, offset).map_err(failed) };
        unsaved.extend((offset..).step_by(BLOCK_SIZE).zip(bytes.chunks(BLOCK_SIZE).map(Vec::from)));
        Ok(())
    }

    fn flush(&mut self) -> ibrik_disk::Result<()> {
        if self.unsaved.is_some() { Ok(()) } else { self.file.sync_data().map_err(failed) }
    }
}
