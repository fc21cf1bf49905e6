//! PCI's configuration space in memory, with a page for each function.

use ibrik_platform::Region;
use virtio_drivers::transport::pci::bus::{Cam, ConfigurationAccess, DeviceFunction};

use super::map_device;

/// The physical address of bus 0. The whole space takes 256 MB, so only what is used gets mapped.
pub struct MappedSpace(pub usize);

impl MappedSpace {
    fn register(&self, function: DeviceFunction, register: u8) -> *mut u32 {
        map_device(Region::new(self.0 + Cam::Ecam.cam_offset(function, register) as usize, 4)) as _
    }
}

impl ConfigurationAccess for MappedSpace {
    fn read_word(&self, function: DeviceFunction, register: u8) -> u32 {
        // SAFETY: reading configuration space changes nothing.
        unsafe { self.register(function, register).read_volatile() }
    }

    fn write_word(&mut self, function: DeviceFunction, register: u8, value: u32) {
        // SAFETY: only the `pci` module configures devices, and it keeps their registers away from RAM.
        unsafe { self.register(function, register).write_volatile(value) }
    }

    unsafe fn unsafe_clone(&self) -> Self {
        Self(self.0)
    }
}
