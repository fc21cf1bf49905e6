//! The virtio devices on PCI: on bus 0, and behind the bridges that firmware has set up.
//!
//! Which line a device interrupts on is written in AML. The kernel does without: every line leads to the same event, and
//! under firmware the handler acknowledges every device, so that none can hold a shared line up.

use alloc::vec;
use alloc::vec::Vec;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Release};

use ibrik_platform::Region;
use virtio_drivers::transport::DeviceType;
use virtio_drivers::transport::pci::bus::{
    BarInfo, Command, ConfigurationAccess, DeviceFunction, DeviceFunctionInfo, HeaderType, PciRoot,
};
use virtio_drivers::transport::pci::{PciTransport, virtio_device_type};

use super::map_device;
use super::virtio::{Device, Hal};
use crate::{arch, report};

// Registers of configuration space.
const BUS_NUMBERS: u8 = 0x18;
pub(super) const INTERRUPT_LINE: u8 = 0x3c;

/// The kinds that interrupt. The source of entropy is polled, and any other kind has no driver.
const INTERRUPTING: [DeviceType; 3] = [DeviceType::Block, DeviceType::Console, DeviceType::Network];

/// The addresses of the devices' interrupt status registers, and then zeros. A store releases the mapping.
static STATUS_REGISTERS: [AtomicUsize; 64] = [const { AtomicUsize::new(0) }; _];

/// Who places the devices' registers, and knows their lines.
pub enum Setup {
    /// The board does. Registers go in `window`, which has physical addresses below 4 GiB.
    Direct { window: Region, line_of_slot: fn(u8) -> u32 },
    /// The firmware has. The function gets what it has left in a device's register for the line.
    Firmware { line_of_hint: fn(u8) -> u32 },
}

/// Enables the virtio devices that have a driver.
///
/// # Safety
/// It is called once, and nothing else lies in the window.
pub unsafe fn devices(space: impl ConfigurationAccess, mut setup: Setup) -> Vec<Device> {
    // SAFETY: the two are used in turn, by this CPU.
    let mut root = PciRoot::new(unsafe { space.unsafe_clone() });
    let (mut devices, mut buses, mut vacant) = (Vec::new(), vec![0], STATUS_REGISTERS.iter());
    while let Some(bus) = buses.pop() {
        for (function, information) in root.enumerate_bus(bus) {
            let Some(kind) = driven_kind(&information) else {
                if let Setup::Firmware { .. } = setup {
                    let mut command = Command::INTERRUPT_DISABLE;
                    if information.header_type == HeaderType::PciPciBridge {
                        command = Command::MEMORY_SPACE | Command::BUS_MASTER;
                        buses.extend(bus_behind(&space, function, &information));
                    }
                    root.set_command(function, root.get_status_command(function).1 | command);
                }
                continue;
            };
            let silence = if INTERRUPTING.contains(&kind) { Command::empty() } else { Command::INTERRUPT_DISABLE };
            let interrupt = match &mut setup {
                Setup::Direct { window, line_of_slot } => {
                    place_registers(&mut root, function, window);
                    line_of_slot(function.device)
                }
                Setup::Firmware { line_of_hint } => line_of_hint(space.read_word(function, INTERRUPT_LINE) as u8),
            };
            root.set_command(function, Command::MEMORY_SPACE | Command::BUS_MASTER | silence);
            let transport = PciTransport::new::<Hal, _>(&mut root, function).unwrap_or_else(|error| {
                report::refuse(format_args!("cannot use the PCI device {function}, which must be virtio 1: {error}"))
            });
            if let Setup::Firmware { .. } = setup {
                let slot = vacant.next().unwrap_or_else(|| report::refuse("the machine has too many virtio devices"));
                slot.store(status_register(&mut root, &space, function).expect("the transport has found it"), Release);
                // A line that rose while it was masked would never rise again.
                arch::enable_device_interrupt(interrupt);
            }
            devices.push(Device { transport: transport.into(), interrupt });
        }
    }
    devices
}

/// The kind of a virtio device that the kernel has a driver for.
pub(super) fn driven_kind(information: &DeviceFunctionInfo) -> Option<DeviceType> {
    virtio_device_type(information).filter(|kind| INTERRUPTING.contains(kind) || *kind == DeviceType::EntropySource)
}

/// The bus that firmware has put behind a bridge.
pub(super) fn bus_behind(
    space: &impl ConfigurationAccess,
    function: DeviceFunction,
    information: &DeviceFunctionInfo,
) -> Option<u8> {
    let number = || (space.read_word(function, BUS_NUMBERS) >> 8) as u8;
    (information.header_type == HeaderType::PciPciBridge).then(number).filter(|&next| next > function.bus)
}

/// Takes room in `window` for the BARs that have no address. It gives each one's memory, unless the window is too small.
pub(super) fn place_registers(
    root: &mut PciRoot<impl ConfigurationAccess>,
    function: DeviceFunction,
    window: &mut Region,
) -> Option<Vec<Region>> {
    let bars = (0..).zip(root.bars(function).unwrap_or_default());
    bars.map(|(index, bar)| match bar {
        Some(BarInfo::Memory { address: 0, size: size @ 1.., .. }) => {
            let bank = Region::new(window.start.next_multiple_of(size as usize), size as usize);
            window.start = Some(bank.end).filter(|&end| end <= window.end)?;
            root.set_bar_32(function, index, bank.start as u32);
            Some(bank)
        }
        Some(BarInfo::Memory { address, size, .. }) => Some(Region::new(address as usize, size as usize)),
        _ => Some(Region::new(0, 0)),
    })
    .collect()
}

/// As in section 4.1.4 of the virtio 1.2 specification.
fn status_register<C: ConfigurationAccess>(
    root: &mut PciRoot<C>,
    space: &C,
    function: DeviceFunction,
) -> Option<usize> {
    const VENDOR_SPECIFIC: u8 = 9;
    const INTERRUPT_STATUS: u16 = 3;
    let mut capabilities = root.capabilities(function);
    let found = capabilities.find(|it| it.id == VENDOR_SPECIFIC && it.private_header >> 8 == INTERRUPT_STATUS)?;
    let [bar, offset] = [4, 8].map(|field| space.read_word(function, found.offset + field));
    let (start, _) = root.bar_info(function, bar as u8).ok()??.memory_address_size()?;
    Some(map_device(Region::new(start as usize + offset as usize, 1)))
}

/// Lowers the lines. After a round in which no device had raised its own, each line has been low, so that any later
/// interrupt is an edge.
pub fn acknowledge_devices() {
    let registers = || STATUS_REGISTERS.iter().map(|slot| slot.load(Acquire)).take_while(|&address| address != 0);
    // SAFETY: the register is mapped, and reading it does nothing but clear it.
    while registers().fold(0, |raised, address| raised | unsafe { (address as *const u8).read_volatile() }) != 0 {}
}
