//! A read-only virtio-blk disk, which is polled.
//!
//! The driver keeps a request on the stack, so it runs only on the boot stack or the exception stack.

use virtio_drivers::device::blk::{SECTOR_SIZE, VirtIOBlk};

use super::{Hal, Transport, require};

const NAME: &str = "virtio-blk";

pub struct Disk {
    driver: VirtIOBlk<Hal, Transport>,
    serial_number: Option<u32>,
}

impl Disk {
    pub fn new(transport: Transport) -> Self {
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
