//! A read-only virtio-blk disk, which is polled.
//!
//! The driver keeps a request on the stack, so it runs only on the boot stack or the exception stack.

use alloc::boxed::Box;
use alloc::vec::Vec;

use virtio_drivers::device::blk::{SECTOR_SIZE, VirtIOBlk};
use virtio_drivers::transport::Transport as _;

use super::data_disk::DataDisk;
use super::{Device, Hal, Transport, require};
use crate::{arch, data, report};

pub(super) const NAME: &str = "virtio-blk";
/// The device's feature bit, from section 5.2 of the virtio 1.2 specification.
const READ_ONLY: u64 = 1 << 5;

/// Attaches the disk that can be written, if there is one, as the data disk. It gives the others.
pub fn attach_disks(mut devices: Vec<Device>) -> Vec<Disk> {
    let mut writable = devices.extract_if(.., |device| device.transport.read_device_features() & READ_ONLY == 0);
    if let Some(device) = writable.next() {
        if writable.next().is_some() {
            report::refuse("the machine has more than one disk that can be written; attach volumes read-only");
        }
        arch::enable_device_interrupt(device.interrupt);
        data::attach(Box::new(DataDisk::new(device.transport)));
    }
    drop(writable);
    devices.into_iter().map(|device| Disk::new(device.transport)).collect()
}

pub struct Disk {
    driver: VirtIOBlk<Hal, Transport>,
    serial_number: Option<u32>,
}

impl Disk {
    fn new(transport: Transport) -> Self {
        let mut driver = require(VirtIOBlk::new(transport), NAME);
        driver.disable_interrupts();
        let mut id = [0; 20];
        let length = driver.device_id(&mut id).unwrap_or(0);
        Self { driver, serial_number: str::from_utf8(&id[..length]).ok().and_then(|id| id.parse().ok()) }
    }

    pub fn serial_number(&self) -> Option<u32> {
        self.serial_number
    }

    pub fn size(&self) -> usize {
        (self.driver.capacity() as usize).saturating_mul(SECTOR_SIZE)
    }

    /// Reads whole sectors. What lies past the end of the disk is zero.
    pub fn read(&mut self, offset: usize, bytes: &mut [u8]) {
        let (present, past_end) = bytes.split_at_mut(self.size().saturating_sub(offset).min(bytes.len()));
        if !present.is_empty() {
            require(self.driver.read_blocks(offset / SECTOR_SIZE, present), NAME);
        }
        past_end.fill(0);
    }
}
