//! The virtio devices on PCI bus 0.

use alloc::vec::Vec;

use virtio_drivers::transport::DeviceType;
use virtio_drivers::transport::pci::bus::{BarInfo, Command, ConfigurationAccess, DeviceFunction, PciRoot};
use virtio_drivers::transport::pci::{PciTransport, virtio_device_type};
use x86_64::instructions::port::Port;

use crate::machine::metal::virtio::{Device, Hal};
use crate::report;

/// Configuration space through the two I/O ports that every PC has.
struct Ports;

impl Ports {
    fn select(function: DeviceFunction, register: u8) -> Port<u32> {
        let address = u32::from_be_bytes([0x80, function.bus, function.device << 3 | function.function, register]);
        // SAFETY: only the boot CPU uses the ports, one access at a time.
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
        // SAFETY: only this module configures devices, and it keeps their registers away from RAM.
        unsafe { Self::select(function, register).write(value) }
    }

    unsafe fn unsafe_clone(&self) -> Self {
        Self
    }
}

/// Enables the virtio devices. Registers that the firmware has not placed go at `window`, a physical address below
/// 4 GiB, and upwards. `interrupt_of_slot` tells how the board wires each slot's first interrupt pin.
///
/// # Safety
/// It is called once, and nothing else lies in the window.
pub unsafe fn devices(mut window: u32, interrupt_of_slot: fn(u8) -> u32) -> Vec<Device> {
    let mut root = PciRoot::new(Ports);
    let mut devices = Vec::new();
    for (function, information) in root.enumerate_bus(0) {
        let Some(kind) = virtio_device_type(&information) else { continue };
        for (index, bar) in (0..).zip(root.bars(function).unwrap_or_default()) {
            if let Some(BarInfo::Memory { address: 0, size: size @ 1.., .. }) = bar {
                window = window.next_multiple_of(size as u32);
                root.set_bar_32(function, index, window);
                window += size as u32;
            }
        }
        // Lines are shared, so a device that is polled must not hold its line up. Drivers silence volumes themselves.
        let silence = if kind == DeviceType::EntropySource { Command::INTERRUPT_DISABLE } else { Command::empty() };
        root.set_command(function, Command::MEMORY_SPACE | Command::BUS_MASTER | silence);
        let transport = PciTransport::new::<Hal, _>(&mut root, function)
            .unwrap_or_else(|error| report::refuse(format_args!("cannot use the PCI device {function}: {error}")));
        devices.push(Device { transport: transport.into(), interrupt: interrupt_of_slot(function.device) });
    }
    devices
}
