//! The devices that the kernel has no driver for, and lends to extensions.

use core::fmt;

use crate::Region;

/// What finds a device in any boot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceName {
    /// `index` counts the devices that match, from 0.
    Pci { vendor: u16, device: u16, index: usize },
    /// A node of the device tree.
    Compatible { name: &'static str, index: usize },
    /// Physical addresses, and the interrupt controller's number for the line.
    Address { registers: Region, line: Option<u32> },
}

impl fmt::Display for DeviceName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Pci { vendor, device, index } => write!(formatter, "PCI device {vendor:04x}:{device:04x} #{index}"),
            Self::Compatible { name, index } => write!(formatter, "device {name} #{index}"),
            Self::Address { registers, .. } => write!(formatter, "a device at {:#x}", registers.start),
        }
    }
}

pub trait Devices: Sync {
    /// Where a bank of a device's registers is mapped until the next restore; it is empty if the device has no such
    /// bank. The first call in a boot finds the device, and enables it and its interrupt.
    fn registers(&self, name: DeviceName, bank: usize) -> Option<Region>;

    /// Has this thread unparked at the next interrupt of any device, or at a restore. It gives the number of those so far.
    fn listen(&self) -> u64;

    /// Follows the acknowledgement of an interrupt, which may have hidden those of other devices on its line.
    fn pass_on_interrupt(&self);
}
