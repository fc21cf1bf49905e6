//! PCI's configuration space, through the two I/O ports that every PC has.

use virtio_drivers::transport::pci::bus::{ConfigurationAccess, DeviceFunction};
use x86_64::instructions::port::Port;

pub struct Ports;

impl Ports {
    fn select(function: DeviceFunction, register: u8) -> Port<u32> {
        let address = u32::from_be_bytes([0x80, function.bus, function.device << 3 | function.function, register]);
        // SAFETY: one CPU at a time uses the ports: the first as it boots, and then whichever lends a device.
        unsafe { Port::new(0xcf8).write(address) };
        Port::new(0xcfc)
    }
}

impl ConfigurationAccess for Ports {
    fn read_word(&self, function: DeviceFunction, register: u8) -> u32 {
        // SAFETY: reading configuration space changes nothing.
        unsafe { Self::select(function, register).read() }
    }

    fn write_word(&mut self, function: DeviceFunction, register: u8, value: u32) {
        // SAFETY: only the `pci` module places devices, and it keeps their registers away from RAM.
        unsafe { Self::select(function, register).write(value) }
    }

    unsafe fn unsafe_clone(&self) -> Self {
        Self
    }
}
