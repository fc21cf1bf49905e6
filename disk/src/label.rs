//! The first block of a disk, which is written once and says where the rest lies.
//!
//! The file system follows it, and the log takes the end of the disk.

use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::{BLOCK, BLOCK_SIZE, Device, Error, Result};

pub const VERSION: u32 = 1;
/// The size of the smallest disk, in bytes.
pub const LEAST_SIZE: u64 = 4 << 20;

const MAGIC: [u8; 12] = *b"Ibrik data\n\0";
const MOST_LOG_BLOCKS: u64 = 2048;

/// Every later version keeps the first two fields.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Label {
    magic: [u8; 12],
    version: U32,
    /// Random, so that nothing from another disk, or from an earlier life of this one, passes for part of the log.
    pub identity: [U64; 2],
    pub file_system_blocks: U64,
    pub log_blocks: U64,
    checksum: U64,
}

impl Label {
    pub fn new(size: u64, identity: [u64; 2]) -> Self {
        let log_blocks = (size / BLOCK / 16).min(MOST_LOG_BLOCKS);
        let mut label = Self {
            magic: MAGIC,
            version: VERSION.into(),
            identity: identity.map(U64::new),
            file_system_blocks: (size / BLOCK - 1 - log_blocks).into(),
            log_blocks: log_blocks.into(),
            checksum: U64::ZERO,
        };
        label.checksum = label.digest();
        label
    }

    fn digest(self) -> U64 {
        seahash::hash(Self { checksum: U64::ZERO, ..self }.as_bytes()).into()
    }

    /// The byte at which the log starts.
    pub fn log_start(&self) -> u64 {
        (1 + self.file_system_blocks.get()) * BLOCK
    }

    pub fn read(device: &mut impl Device) -> Result<Self> {
        let mut block = [0; BLOCK_SIZE];
        if device.size() >= BLOCK {
            device.read(0, &mut block)?;
        }
        let (label, _) = Self::read_from_prefix(&block).expect("a label fits in a block");
        match label {
            _ if label.magic != MAGIC => Err(Error::Unknown),
            _ if label.version != VERSION => Err(Error::Version(label.version.get())),
            _ if label.checksum != label.digest() => Err(Error::Damaged("its label has a wrong checksum")),
            _ if label.log_start() + label.log_blocks.get() * BLOCK > device.size() => {
                Err(Error::Damaged("its end is cut off"))
            }
            _ => Ok(label),
        }
    }

    pub fn write(&self, device: &mut impl Device) -> Result<()> {
        let mut block = [0; BLOCK_SIZE];
        self.write_to_prefix(&mut block).expect("a label fits in a block");
        device.write(0, &block)
    }
}

/// Whether the first bytes of a device are those of a data disk, of any version.
pub fn has_label(start: &[u8]) -> bool {
    start.starts_with(&MAGIC)
}

/// Tells quickly, and without writing, whether a device holds a disk of this version.
pub fn check_label(device: &mut impl Device) -> Result<()> {
    Label::read(device).map(drop)
}
