//! The disk that the loader came from, through the firmware's driver.

use core::ffi::c_void;

use ibrik_image::{MANIFEST_OFFSET, Manifest, SECTOR_SIZE};
use uefi::boot::{self, OpenProtocolAttributes, OpenProtocolParams, ScopedProtocol, SearchType};
use uefi::proto::device_path::DevicePath;
use uefi::proto::loaded_image::LoadedImage;
use uefi::proto::media::block::BlockIO;
use uefi::proto::{ProtocolPointer, unsafe_protocol};
use uefi::{Handle, Status};

use crate::{Failure, Result, cannot, memory};

/// Some firmware fails on long transfers.
const MOST_AT_ONCE: usize = 1 << 20;
/// The vendor and the device, of a transitional virtio-blk and of a modern one.
const VIRTIO_DISKS: [[u16; 2]; 2] = [[0x1af4, 0x1001], [0x1af4, 0x1042]];

/// `EFI_PCI_IO_PROTOCOL`, as far as the call that reads configuration space.
#[repr(C)]
#[unsafe_protocol("4cf5b200-68b8-4ca5-9eec-b23e3f50029a")]
struct PciFunction {
    _memory_and_ports: [usize; 6],
    read: unsafe extern "efiapi" fn(*const Self, log2_width: u32, offset: u32, count: usize, *mut c_void) -> Status,
}

/// Opens a protocol without taking it from the drivers that use it.
pub fn open<P: ProtocolPointer + ?Sized>(handle: Handle) -> uefi::Result<ScopedProtocol<P>> {
    let parameters = OpenProtocolParams { handle, agent: boot::image_handle(), controller: None };
    // SAFETY: nothing else runs that could remove the protocol.
    unsafe { boot::open_protocol(parameters, OpenProtocolAttributes::GetProtocol) }
}

pub struct Disk {
    handle: Handle,
    blocks: ScopedProtocol<BlockIO>,
}

impl Disk {
    /// It is the whole disk whose device path leads to the loader's partition.
    pub fn own() -> Result<Self> {
        let find = || -> uefi::Result<Self> {
            let partition = open::<LoadedImage>(boot::image_handle())?.device().ok_or(Status::NOT_FOUND)?;
            let partition = open::<DevicePath>(partition)?;
            let own = |&handle: &Handle| {
                let (blocks, path) = (open::<BlockIO>(handle).ok()?, open::<DevicePath>(handle).ok()?);
                let mut way = partition.node_iter();
                let leads_there = path.node_iter().all(|node| way.next() == Some(node));
                (leads_there && !blocks.media().is_logical_partition()).then_some(Self { handle, blocks })
            };
            let disks = boot::locate_handle_buffer(SearchType::from_proto::<BlockIO>())?;
            Ok(disks.iter().find_map(own).ok_or(Status::NOT_FOUND)?)
        };
        find().map_err(cannot("find the disk that the loader is on"))
    }

    pub fn manifest(&mut self) -> Result<Manifest> {
        let media = self.blocks.media();
        if u64::from(media.block_size()) != SECTOR_SIZE {
            return Err(Failure::SectorSize(media.block_size()));
        }
        let (size, page) = ((media.last_block() + 1) * SECTOR_SIZE, memory::allocate(1, "the manifest")?);
        self.read(MANIFEST_OFFSET, page)?;
        let manifest = Manifest::parse(page.first_chunk().expect("a page holds a sector"), size);
        // SAFETY: it was allocated above.
        unsafe { memory::free(page) };
        Ok(manifest?)
    }

    /// Reads whole pages.
    pub fn read(&mut self, offset: u64, pages: &mut [u8]) -> Result<()> {
        let media = self.blocks.media().media_id();
        let mut pieces = (offset..).step_by(MOST_AT_ONCE).zip(pages.chunks_mut(MOST_AT_ONCE));
        let read = pieces.try_for_each(|(offset, piece)| self.blocks.read_blocks(media, offset / SECTOR_SIZE, piece));
        read.map_err(cannot("read the disk"))
    }

    pub fn is_virtio(&self) -> bool {
        let identity = || {
            let path = open::<DevicePath>(self.handle).ok()?;
            let function = open::<PciFunction>(boot::locate_device_path::<PciFunction>(&mut &*path).ok()?).ok()?;
            let mut identity = [0_u16; 2];
            // SAFETY: it reads two words of 16 bits into as many.
            let status = unsafe { (function.read)(&*function, 1, 0, 2, identity.as_mut_ptr().cast()) };
            status.is_success().then_some(identity)
        };
        identity().is_some_and(|identity| VIRTIO_DISKS.contains(&identity))
    }
}
