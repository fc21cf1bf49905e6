//! A data disk: RedoxFS, behind a log that makes a sync one write and one flush.
//!
//! Callers gather [`Changes`] in memory and hand them to the [`Store`], whole. A *sync* appends them to the log. A
//! *checkpoint* applies all that has gathered to the copy-on-write file system, and empties the log. After a crash the
//! disk holds the last checkpoint and the syncs that followed it, so each set of changes is there entirely or not at all.
#![no_std]

extern crate alloc;

mod blocks;
mod changes;
mod contents;
mod label;
mod library;
mod log;
mod space;
mod store;
mod volatile;

use alloc::boxed::Box;

pub use changes::{Changes, blank_status};
use ibrik_platform::files::Errno;
pub use label::{LEAST_SIZE, VERSION, check_label, has_label};
pub use store::Store;
pub use volatile::VolatileCache;

/// The unit of allocation, of checksums, and of every request to a [`Device`].
pub const BLOCK_SIZE: usize = 4096;
const BLOCK: u64 = BLOCK_SIZE as u64;

/// The longest name, in bytes.
pub const NAME_MAX: usize = redoxfs::DIR_ENTRY_MAX_LENGTH;
pub const MAX_FILE_SIZE: u64 = 1 << 47;

/// A file, directory or symbolic link. The number of a deleted one is used again.
pub type Inode = u32;
pub const ROOT: Inode = 1;

pub type Result<T> = core::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("it is not an Ibrik data disk")]
    Unknown,
    #[error("it has format version {0}, and this Ibrik knows only version {VERSION}")]
    Version(u32),
    #[error("it is damaged: {0}")]
    Damaged(&'static str),
    #[error("it is full")]
    Full,
    #[error("its device has failed: {0}")]
    Device(Errno),
}

/// Storage that may lose, reorder or tear any write until the next flush. Offsets and lengths are whole blocks.
pub trait Device {
    fn size(&self) -> u64;

    fn read(&mut self, offset: u64, buffer: &mut [u8]) -> Result<()>;

    /// Later reads see the bytes. A failure may be reported only by the next flush.
    fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<()>;

    /// Returns when all earlier writes would survive a loss of power.
    fn flush(&mut self) -> Result<()>;
}

/// A store has one of these, so that it is compiled once, and here, where it is optimised in every profile.
pub type AnyDevice = Box<dyn Device + Send>;

impl<D: Device + ?Sized> Device for Box<D> {
    fn size(&self) -> u64 {
        D::size(self)
    }

    fn read(&mut self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        D::read(self, offset, buffer)
    }

    fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        D::write(self, offset, bytes)
    }

    fn flush(&mut self) -> Result<()> {
        D::flush(self)
    }
}

/// Whether a directory can hold this name.
pub fn check_name(name: &[u8]) -> core::result::Result<(), Errno> {
    match str::from_utf8(name) {
        _ if name.len() > NAME_MAX => Err(Errno::ENAMETOOLONG),
        Ok("" | "." | "..") | Err(_) => Err(Errno::EINVAL),
        Ok(name) if name.contains(['/', '\0']) => Err(Errno::EINVAL),
        Ok(_) => Ok(()),
    }
}
