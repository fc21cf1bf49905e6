//! The records on disk. Numbers are little-endian, and offsets count from the start of the volume.

use zerocopy::little_endian::{I64, U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

pub const MAGIC: [u8; 8] = *b"IbrikVol";
pub const VERSION: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    File = 1,
    Folder = 2,
    SymbolicLink = 3,
}

/// The command follows it: strings that each end with a zero byte. They are the working directory, the arguments,
/// and then the key and the value of each environment variable.
#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Header {
    pub magic: [u8; 8],
    pub version: U32,
    pub entry_count: U32,
    /// Whole pages, without the checksums.
    pub volume_size: U64,
    pub table_offset: U64,
    /// Zero when the volume has no command.
    pub command_size: U32,
    pub argument_count: U32,
    /// Covers the fields above and the command.
    pub checksum: U32,
}

/// One row of the table. The first is the root folder.
#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Record {
    /// Where the bytes of a file or a link's target begin. For a folder, the row of its first entry, after its own.
    pub offset: U64,
    /// In bytes, or for a folder in rows.
    pub size: U64,
    pub modified_seconds: I64,
    pub modified_nanoseconds: U32,
    pub name_offset: U32,
    pub name_size: u8,
    pub kind: u8,
    pub permissions: U16,
    /// Covers the fields above and the name.
    pub checksum: U32,
}

/// The checksum of a record whose last field holds it, and of the bytes that belong to the record.
pub fn checksum(record: &(impl IntoBytes + Immutable), attached: &[u8]) -> u32 {
    let bytes = record.as_bytes();
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&bytes[..bytes.len() - size_of::<U32>()]);
    hasher.update(attached);
    hasher.finalize()
}

pub fn is_valid_name(name: &[u8]) -> bool {
    !matches!(name, b"" | b"." | b"..")
        && name.len() <= ibrik_platform::files::NAME_MAX
        && !name.iter().any(|&byte| byte == b'/' || byte == 0)
}
