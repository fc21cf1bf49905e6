//! virtio devices, on `virtio-drivers`.

mod data_disk;
mod disk;
pub mod entropy;
mod network;
mod serial;

use core::ptr::NonNull;
use core::sync::atomic::{Ordering, fence};

pub use data_disk::DataDisk;
pub use disk::Disk;
use ibrik_platform::{PAGE_SIZE, Region};
pub use network::attach_card;
pub use serial::SerialPort;
use virtio_drivers::queue::VirtQueue;
use virtio_drivers::transport::Transport as _;
use virtio_drivers::transport::mmio::MmioTransport;
use virtio_drivers::{BufferDirection, PhysAddr};

use super::memory;
use crate::memory::frames::Frames;
use crate::report;

pub type Transport = virtio_drivers::transport::SomeTransport<'static>;

/// A virtio device that a board has found.
pub struct Device {
    pub(super) transport: Transport,
    /// The interrupt controller's number for the device's line.
    pub(super) interrupt: u32,
}

impl Device {
    /// The device in a virtio-mmio slot, unless the slot is empty.
    ///
    /// # Safety
    /// `registers` are the physical addresses of such a slot, which is probed only once.
    pub unsafe fn probe_mmio(registers: Region, interrupt: u32) -> Option<Self> {
        let header = NonNull::new(memory::map_device(registers) as *mut _)?;
        // SAFETY: the caller's promise; the registers stay mapped.
        let transport = unsafe { MmioTransport::new(header, registers.size()) }.ok()?;
        Some(Self { transport: transport.into(), interrupt })
    }
}

/// Passes on a driver's result, unless the device has failed, which ends the run.
fn require<T>(result: virtio_drivers::Result<T>, device: &str) -> T {
    result.unwrap_or_else(|error| report::refuse(format_args!("the {device} device has failed: {error}")))
}

/// Tells the device of what has been added to its queue `index`, unless it is looking there anyway.
#[inline]
fn notify<const SIZE: usize>(transport: &mut Transport, index: u16, queue: &VirtQueue<Hal, SIZE>) {
    // The device asks for notifications and then looks at the ring, so here the order must be the opposite.
    fence(Ordering::SeqCst);
    if queue.should_notify() {
        transport.notify(index);
    }
}

/// Memory for the drivers. They share only what is contiguous: their own frames, and the stacks in the image.
pub struct Hal;

// SAFETY: allocations are zeroed, contiguous and exclusive, and devices see physical addresses coherently.
unsafe impl virtio_drivers::Hal for Hal {
    fn dma_alloc(pages: usize, _: BufferDirection) -> (PhysAddr, NonNull<u8>) {
        let bytes = memory::allocate_contiguous(pages * PAGE_SIZE);
        (memory::virtual_to_physical(bytes.as_ptr() as usize) as PhysAddr, NonNull::from(bytes).cast())
    }

    unsafe fn dma_dealloc(physical: PhysAddr, _: NonNull<u8>, pages: usize) -> i32 {
        // SAFETY: the caller promises that `dma_alloc` gave these frames.
        unsafe { memory::free_contiguous(Frames(Region::new(physical as usize, pages * PAGE_SIZE))) };
        0
    }

    unsafe fn mmio_phys_to_virt(physical: PhysAddr, size: usize) -> NonNull<u8> {
        NonNull::new(memory::map_device(Region::new(physical as usize, size)) as *mut u8).expect("it is mapped high")
    }

    unsafe fn share(buffer: NonNull<[u8]>, _: BufferDirection) -> PhysAddr {
        memory::virtual_to_physical(buffer.addr().get()) as PhysAddr
    }

    unsafe fn unshare(_: PhysAddr, _: NonNull<[u8]>, _: BufferDirection) {}
}
