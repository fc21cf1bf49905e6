//! Tells what each disk is for, and so finds the volumes and `/data`.
//!
//! A disk holds a data disk, an image, or one volume, whose place its serial number gives. Any other is left alone.

use alloc::boxed::Box;
use alloc::vec::Vec;

use ibrik_image::{Error, Handover, MANIFEST_OFFSET, Manifest, Part, SECTOR_SIZE};
use ibrik_platform::Region;

use super::memory;
use super::virtio::{DataDisk, Device, Disk};
use crate::{data, report};

/// The bytes of a volume. A page fault may read them: that touches no heap, and takes only the lock of the disk, whose
/// holders touch no heap and no volume either.
#[derive(Clone, Copy)]
pub enum Medium {
    Disk {
        disk: Disk,
        start: usize,
        size: usize,
    },
    /// The loader has read them.
    Memory(&'static [u8]),
}

impl Medium {
    pub fn size(&self) -> usize {
        match self {
            Self::Disk { size, .. } => *size,
            Self::Memory(bytes) => bytes.len(),
        }
    }

    /// Reads whole sectors into physically contiguous memory. What lies past the end is zero.
    pub fn read(&self, offset: usize, bytes: &mut [u8]) {
        let (present, past_end) = bytes.split_at_mut(self.size().saturating_sub(offset).min(bytes.len()));
        match self {
            _ if present.is_empty() => {}
            Self::Disk { disk, start, .. } => disk.read(start + offset, present),
            Self::Memory(all) => present.copy_from_slice(&all[offset..][..present.len()]),
        }
        past_end.fill(0);
    }
}

fn sector(disk: Disk, offset: u64) -> [u8; SECTOR_SIZE as usize] {
    let mut sector = [0; _];
    Medium::Disk { disk, start: 0, size: disk.size() }.read(offset as usize, &mut sector);
    sector
}

/// Attaches the data disk, if there is one, and gives the volumes in order. It runs on the boot stack.
///
/// # Safety
/// `firmware` is the loader's record, if there is one.
pub unsafe fn attach(devices: impl Iterator<Item = Device>, firmware: Option<&Handover>) -> Vec<Medium> {
    let (mut volumes, mut image, mut data) = (Vec::new(), None, None);
    for disk in devices.map(Disk::new) {
        if disk.is_writable() && ibrik_disk::has_label(&sector(disk, 0)) {
            if data.replace((disk, 0, disk.size() as u64)).is_some() {
                report::refuse("the machine has more than one data disk");
            }
        } else if let Some(place) = (firmware.is_none() && !disk.is_writable()).then(|| disk.serial_number()).flatten()
        {
            volumes.push((place, Medium::Disk { disk, start: 0, size: disk.size() }));
        } else if image.is_none() {
            match (Manifest::parse(&sector(disk, MANIFEST_OFFSET), disk.size() as u64), firmware) {
                (Ok(manifest), None) => image = Some((manifest, Some(disk))),
                (Ok(manifest), Some(firmware)) if manifest == firmware.manifest => image = Some((manifest, Some(disk))),
                (Err(Error::Unknown), _) | (_, Some(_)) => {}
                (Err(error), None) => report::refuse(format_args!("cannot boot from the disk: {error}")),
            }
        }
    }
    // The disk that the loader has read may have a copy among the others, whose data is not this machine's.
    let loaded = firmware.filter(|firmware| firmware.volumes != 0);
    let image = loaded.map(|firmware| (firmware.manifest, None)).or(image);
    if image.is_none() && (firmware.is_some() || volumes.is_empty()) {
        report::refuse("no virtio disk that the kernel can reach holds the image");
    }
    if image.is_some_and(|(manifest, _)| manifest.reboots_on_failure != 0) {
        super::console::reboot_on_failure();
    }
    // A data disk takes the place of the image's partition.
    if let Some((disk, start, size)) = data.or_else(|| image.and_then(|(manifest, disk)| own_data(&manifest, disk))) {
        data::attach(Box::new(DataDisk::new(disk, start, size)));
    }
    volumes.sort_by_key(|&(place, _)| place);
    let Some((manifest, disk)) = image else { return volumes.into_iter().map(|(_, source)| source).collect() };
    let source = |part: &Part| {
        let size = part.size.next_multiple_of(SECTOR_SIZE) as usize;
        if let Some(disk) = disk {
            return Medium::Disk { disk, start: part.offset as usize, size };
        }
        let start =
            loaded.map_or(0, |firmware| firmware.volumes) + (part.offset - manifest.volumes()[0].offset) as usize;
        // SAFETY: the loader has read the volumes there, into memory that is not the pool's.
        Medium::Memory(unsafe { memory::map_firmware(Region::new(start, size)) })
    };
    manifest.volumes().iter().map(source).collect()
}

fn own_data(manifest: &Manifest, disk: Option<Disk>) -> Option<(Disk, u64, u64)> {
    let Part { offset, size, .. } = manifest.data()?;
    match disk {
        Some(disk) if disk.is_writable() => Some((disk, offset, size)),
        Some(_) => report::refuse("/data is a partition of the image, but the image's disk is read-only"),
        None => report::refuse(
            "/data is a partition of the image, and Ibrik has no driver for the image's disk: attach the image or a data \
             disk by virtio, or build the image without --data",
        ),
    }
}
