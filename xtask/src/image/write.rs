//! Lays an image out in a file.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result, ensure};
use fatfs::{FileSystem, FormatVolumeOptions, FsOptions};
use gptman::{GPT, GPTPartitionEntry};
use ibrik_image::{Architecture, MANIFEST_OFFSET, MOST_VOLUMES, Manifest, PART_ALIGNMENT, Part, SECTOR_SIZE};

/// Partitions start at multiples of this, as other tools expect, and so does the image's end.
const MEBIBYTE: u64 = 1 << 20;
const EFI_PARTITION_OFFSET: u64 = MEBIBYTE;
/// The copy of the partition table at the end of the disk.
const BACKUP_TABLE_SIZE: u64 = 33 * SECTOR_SIZE;

const EFI_PARTITION_TYPE: u128 = 0xc12a7328_f81f_11d2_ba4b_00a0c93ec93b;
const SYSTEM_PARTITION_TYPE: u128 = 0x1b71c0de_5a3e_4c19_9d42_7f60b8e1a501;
const DATA_PARTITION_TYPE: u128 = 0x1b71c0de_5a3e_4c19_9d42_7f60b8e1a502;

pub struct Contents<'a> {
    pub architecture: Architecture,
    pub loader: &'a [u8],
    pub kernel: &'a [u8],
    pub volumes: &'a [File],
    /// A data disk, whose holes stay holes.
    pub data: Option<File>,
    pub reboots_on_failure: bool,
}

/// Fills an empty file.
pub fn write(mut file: &File, contents: &Contents) -> Result<()> {
    ensure!(contents.volumes.len() <= MOST_VOLUMES, "an image holds at most {MOST_VOLUMES} volumes");
    let mut manifest = Manifest::new(contents.architecture, random_guid()?);
    manifest.reboots_on_failure = contents.reboots_on_failure.into();

    let efi_partition = efi_partition(contents.architecture, contents.loader).context("cannot add the loader")?;
    file.write_all_at(&efi_partition, EFI_PARTITION_OFFSET)?;
    let position = memchr::memmem::find(&efi_partition, contents.loader).expect("a new file system is not fragmented");
    manifest.loader = copy(file, EFI_PARTITION_OFFSET + position as u64, contents.loader)?;

    manifest.kernel = copy(file, MANIFEST_OFFSET + PART_ALIGNMENT, contents.kernel)?;
    let mut end = manifest.kernel.end().next_multiple_of(PART_ALIGNMENT);
    for mut volume in contents.volumes {
        volume.rewind()?;
        let part = copy(file, end, volume)?;
        manifest.add_volume(part);
        end = part.end().next_multiple_of(PART_ALIGNMENT);
    }
    let mut partitions = vec![
        ("EFI system", EFI_PARTITION_TYPE, EFI_PARTITION_OFFSET..MANIFEST_OFFSET),
        ("Ibrik system", SYSTEM_PARTITION_TYPE, MANIFEST_OFFSET..end),
    ];
    if let Some(data) = &contents.data {
        let (offset, size) = (end.next_multiple_of(MEBIBYTE), data.metadata()?.len());
        copy_sparse(file, offset, data)?;
        manifest.set_data(offset, size);
        end = offset + size;
        partitions.push(("Ibrik data", DATA_PARTITION_TYPE, offset..end));
    }
    manifest.size = (end + BACKUP_TABLE_SIZE).next_multiple_of(MEBIBYTE);
    file.set_len(manifest.size)?;
    file.write_all_at(&manifest.to_sector(), MANIFEST_OFFSET)?;

    let mut table = GPT::new_from(&mut file, SECTOR_SIZE, manifest.identity)?;
    for (number, (name, kind, bytes)) in (1..).zip(partitions) {
        table[number] = GPTPartitionEntry {
            partition_type_guid: stored_guid(kind),
            unique_partition_guid: random_guid()?,
            starting_lba: bytes.start / SECTOR_SIZE,
            ending_lba: bytes.end / SECTOR_SIZE - 1,
            attribute_bits: 0,
            partition_name: name.into(),
        };
    }
    table.write_into(&mut file)?;
    Ok(GPT::write_protective_mbr_into(&mut file, SECTOR_SIZE)?)
}

/// A FAT file system with the loader where firmware looks on a disk that it has not seen before.
fn efi_partition(architecture: Architecture, loader: &[u8]) -> io::Result<Vec<u8>> {
    let name = match architecture {
        Architecture::X86_64 => "BOOTX64.EFI",
        Architecture::Aarch64 => "BOOTAA64.EFI",
    };
    let mut bytes = Cursor::new(vec![0; (MANIFEST_OFFSET - EFI_PARTITION_OFFSET) as usize]);
    fatfs::format_volume(&mut bytes, FormatVolumeOptions::new().volume_label(*b"IBRIK      "))?;
    bytes.rewind()?;
    let files = FileSystem::new(&mut bytes, FsOptions::new())?;
    files.root_dir().create_dir("EFI")?.create_dir("BOOT")?.create_file(name)?.write_all(loader)?;
    files.unmount()?;
    Ok(bytes.into_inner())
}

fn copy(file: &File, offset: u64, mut source: impl Read) -> io::Result<Part> {
    let (mut checksum, mut buffer, mut size) = (crc32fast::Hasher::new(), vec![0; MEBIBYTE as usize], 0);
    while let count @ 1.. = source.read(&mut buffer)? {
        checksum.update(&buffer[..count]);
        file.write_all_at(&buffer[..count], offset + size)?;
        size += count as u64;
    }
    Ok(Part { offset, size, checksum: checksum.finalize().into() })
}

fn copy_sparse(mut file: &File, offset: u64, source: &File) -> io::Result<()> {
    let seek = |from, what| {
        // SAFETY: the descriptor is open, and the call takes no pointer.
        let position = unsafe { libc::lseek(std::os::fd::AsRawFd::as_raw_fd(source), from as i64, what) };
        u64::try_from(position).map_err(|_| io::Error::last_os_error())
    };
    let mut end = 0;
    loop {
        let start = match seek(end, libc::SEEK_DATA) {
            Err(error) if error.raw_os_error() == Some(libc::ENXIO) => return Ok(()),
            other => other?,
        };
        end = seek(start, libc::SEEK_HOLE)?;
        seek(start, libc::SEEK_SET)?;
        file.seek(SeekFrom::Start(offset + start))?;
        io::copy(&mut source.take(end - start), &mut file)?;
    }
}

/// The first three fields are little-endian.
fn stored_guid(guid: u128) -> [u8; 16] {
    let mut bytes = guid.to_be_bytes();
    [0..4, 4..6, 6..8].into_iter().for_each(|field| bytes[field].reverse());
    bytes
}

fn random_guid() -> io::Result<[u8; 16]> {
    const VERSION_AND_VARIANT: u128 = 0xf000_c000 << 48;
    const RANDOM: u128 = 0x4000_8000 << 48;
    let mut bytes = [0; 16];
    File::open("/dev/urandom")?.read_exact(&mut bytes)?;
    Ok(stored_guid(u128::from_ne_bytes(bytes) & !VERSION_AND_VARIANT | RANDOM))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::Image;

    #[test]
    fn an_image_reads_back_and_damage_is_named() {
        let [volume, data] = [(); 2].map(|()| tempfile::tempfile().unwrap());
        volume.write_all_at(b"volume", 0).unwrap();
        data.set_len(4 * MEBIBYTE).unwrap();
        data.write_all_at(b"data", 3 * MEBIBYTE).unwrap();
        let output = tempfile::NamedTempFile::new().unwrap();
        let (architecture, volumes, mut file) = (Architecture::Aarch64, &[volume], output.as_file());
        write(
            file,
            &Contents {
                architecture,
                loader: b"loader",
                kernel: b"kernel",
                volumes,
                data: Some(data),
                reboots_on_failure: false,
            },
        )
        .unwrap();

        let image = Image::open(output.path()).unwrap();
        image.verify().unwrap();
        assert_eq!(image.architecture().name, "aarch64");
        let (table, mut word) = (GPT::read_from(&mut file, SECTOR_SIZE).unwrap(), [0; 4]);
        file.read_exact_at(&mut word, table[3].starting_lba * SECTOR_SIZE + 3 * MEBIBYTE).unwrap();
        assert_eq!(&word, b"data");
        for (name, part) in image.parts().into_iter().rev() {
            file.write_all_at(b"!", part.offset).unwrap();
            let error = Image::open(output.path()).and_then(|image| image.verify()).unwrap_err();
            assert!(format!("{error:#}").contains(&format!("its {name} is damaged")), "{error:#}");
        }
    }
}
