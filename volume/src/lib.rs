//! The read-only disk format that carries an image's files and its command.
//!
//! A volume is a header, the command, a table of entries, their names, the files' bytes, and checksums of it all.
//! The entries of one
//! folder are adjacent and sorted, so a look-up reads a few of them and opening a volume reads none.
#![no_std]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

mod checksums;
pub mod format;
mod reader;
#[cfg(feature = "std")]
mod writer;

pub use checksums::{CLUSTER_SIZE, Checksum};
pub use format::Kind;
pub use reader::{Entry, Error, Volume};
#[cfg(feature = "std")]
pub use writer::{Builder, WriteError};
