//! The one sector that says what an image holds, and where. Numbers are little-endian, as both architectures are.

use bytemuck::{Pod, Zeroable};

use crate::SECTOR_SIZE;

pub const VERSION: u32 = 1;
/// From the start of the disk.
pub const MANIFEST_OFFSET: u64 = 2 << 20;
/// The kernel, the volumes and the data start at multiples of this, and the bytes up to the next one are theirs.
pub const PART_ALIGNMENT: u64 = 64 << 10;
pub const MOST_VOLUMES: usize = 8;

const MAGIC: [u8; 12] = *b"Ibrik image\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("it is not an Ibrik image")]
    Unknown,
    #[error("it has image format {0}, and this Ibrik knows only format {VERSION}")]
    Version(u32),
    #[error("its {0} is damaged; copy or build the image again")]
    Damaged(&'static str),
    #[error("its end is cut off; copy or build the image again")]
    CutShort,
}

/// The values are ELF's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    X86_64 = 62,
    Aarch64 = 183,
}

/// A run of the disk's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Part {
    pub offset: u64,
    pub size: u64,
    /// CRC-32. The data, which changes, has none.
    pub checksum: u64,
}

impl Part {
    pub fn end(self) -> u64 {
        self.offset + self.size
    }

    pub fn matches(self, bytes: &[u8]) -> bool {
        bytes.len() as u64 == self.size && u64::from(crc32fast::hash(bytes)) == self.checksum
    }
}

/// Every later version keeps the first two fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Manifest {
    magic: [u8; 12],
    version: u32,
    architecture: u32,
    volume_count: u32,
    /// The GUID of the disk, which is new for each build.
    pub identity: [u8; 16],
    /// Of the whole image.
    pub size: u64,
    /// The file within the EFI system partition.
    pub loader: Part,
    /// An ELF executable.
    pub kernel: Part,
    data: Part,
    volumes: [Part; MOST_VOLUMES],
    /// Whether the machine starts again after a failure: 0 or 1.
    pub reboots_on_failure: u32,
    unused: [u8; 192],
    checksum: u32,
}

const _: () = assert!(size_of::<Manifest>() as u64 == SECTOR_SIZE);

impl Manifest {
    /// One with no parts yet.
    pub fn new(architecture: Architecture, identity: [u8; 16]) -> Self {
        Self { magic: MAGIC, version: VERSION, architecture: architecture as u32, identity, ..Self::zeroed() }
    }

    /// There is room for [`MOST_VOLUMES`].
    pub fn add_volume(&mut self, volume: Part) {
        self.volumes[self.volume_count as usize] = volume;
        self.volume_count += 1;
    }

    pub fn set_data(&mut self, offset: u64, size: u64) {
        self.data = Part { offset, size, checksum: 0 };
    }

    pub fn to_sector(mut self) -> [u8; SECTOR_SIZE as usize] {
        self.checksum = self.digest();
        bytemuck::cast(self)
    }

    fn digest(self) -> u32 {
        crc32fast::hash(bytemuck::bytes_of(&Self { checksum: 0, ..self }))
    }

    /// Checks the sector at [`MANIFEST_OFFSET`] of a disk with `disk_size` bytes. Afterwards all parts lie on the disk.
    pub fn parse(sector: &[u8; SECTOR_SIZE as usize], disk_size: u64) -> Result<Self, Error> {
        let manifest: Self = bytemuck::pod_read_unaligned(sector);
        match manifest {
            _ if manifest.magic != MAGIC => Err(Error::Unknown),
            _ if manifest.version != VERSION => Err(Error::Version(manifest.version)),
            _ if manifest.checksum != manifest.digest() || !manifest.is_sound() => Err(Error::Damaged("manifest")),
            _ if manifest.size > disk_size => Err(Error::CutShort),
            _ => Ok(manifest),
        }
    }

    /// The parts are aligned and follow each other, so that writing the data spoils no other.
    fn is_sound(&self) -> bool {
        let Some(volumes) = self.volumes.get(..self.volume_count as usize) else { return false };
        let follow = |end: u64, part: &Part| {
            part.offset
                .checked_add(part.size)
                .filter(|_| part.offset >= end && part.offset.is_multiple_of(PART_ALIGNMENT))
        };
        let end =
            [self.kernel].iter().chain(volumes).chain(&self.data()).try_fold(MANIFEST_OFFSET + SECTOR_SIZE, follow);
        [Architecture::X86_64 as u32, Architecture::Aarch64 as u32].contains(&self.architecture)
            && self.loader.offset.saturating_add(self.loader.size) <= MANIFEST_OFFSET
            && self.loader.offset.is_multiple_of(SECTOR_SIZE)
            && self.size.is_multiple_of(PART_ALIGNMENT)
            && end.is_some_and(|end| end <= self.size)
    }

    pub fn architecture(&self) -> Architecture {
        if self.architecture == Architecture::X86_64 as u32 { Architecture::X86_64 } else { Architecture::Aarch64 }
    }

    /// In order: the JDK's, the program's, and a snapshot.
    pub fn volumes(&self) -> &[Part] {
        &self.volumes[..self.volume_count as usize]
    }

    /// The partition for `/data`.
    pub fn data(&self) -> Option<Part> {
        Some(self.data).filter(|data| data.size > 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: u64 = 8 << 20;

    fn example() -> Manifest {
        let part = |mebibytes: u64| Part { offset: mebibytes << 20, size: 1000, checksum: 7 };
        let mut manifest = Manifest::new(Architecture::Aarch64, [9; 16]);
        (manifest.size, manifest.loader, manifest.kernel) = (SIZE, part(1), part(3));
        manifest.add_volume(part(4));
        manifest.set_data(5 << 20, 2 << 20);
        manifest
    }

    #[test]
    fn reads_what_it_writes_and_notices_every_changed_bit() {
        let sector = example().to_sector();
        let read = Manifest::parse(&sector, SIZE).unwrap();
        assert_eq!((read.architecture(), read.volumes()), (Architecture::Aarch64, example().volumes()));
        assert_eq!(Manifest::parse(&sector, SIZE - 1), Err(Error::CutShort));
        for bit in 0..sector.len() * 8 {
            let mut changed = sector;
            changed[bit / 8] ^= 1 << (bit % 8);
            let error = Manifest::parse(&changed, SIZE).unwrap_err();
            match bit / 8 {
                ..12 => assert_eq!(error, Error::Unknown),
                12..16 => assert!(matches!(error, Error::Version(_))),
                _ => assert_eq!(error, Error::Damaged("manifest")),
            }
        }
    }

    #[test]
    fn refuses_parts_that_overlap_or_leave_the_image() {
        let changes: [fn(&mut Manifest); 6] = [
            |manifest| manifest.set_data(4 << 20, 1 << 20),
            |manifest| manifest.set_data(7 << 20, 2 << 20),
            |manifest| manifest.kernel.size = u64::MAX,
            |manifest| manifest.kernel.offset += 1,
            |manifest| manifest.volume_count = 9,
            |manifest| manifest.architecture = 3,
        ];
        for change in changes {
            let mut manifest = example();
            change(&mut manifest);
            assert_eq!(Manifest::parse(&manifest.to_sector(), SIZE), Err(Error::Damaged("manifest")));
        }
    }
}
