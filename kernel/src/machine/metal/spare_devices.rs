//! Finds and enables a device that the kernel does not drive, when an extension first asks for it in a boot.
//!
//! Start-up only notes where to look, so a program without extensions pays nothing. All of it is made anew in each boot.

use alloc::vec;
use alloc::vec::Vec;

use ibrik_platform::Region;
use ibrik_platform::devices::DeviceName;
use virtio_drivers::transport::pci::bus::{Command, ConfigurationAccess, DeviceFunction, PciRoot};

use super::mapped_space::MappedSpace;
use super::{map_device, pci};
use crate::arch;
use crate::lock::Lock;

/// How PCI's configuration space is reached.
#[derive(Clone, Copy)]
pub enum Space {
    #[cfg(target_arch = "x86_64")]
    Ports,
    /// At this physical address.
    Mapped(usize),
}

/// What a PCI function's interrupt depends on.
#[derive(Clone, Copy)]
pub struct Wiring {
    pub slot: u32,
    /// From 0, for INTA.
    pub pin: u32,
    /// What firmware has left in the register for the line.
    pub hint: u8,
}

#[derive(Clone, Copy)]
pub struct Bus {
    pub space: Space,
    /// Physical addresses for the registers that no firmware has placed.
    pub window: Region,
    /// Gives a function's line, or `None` if it could be any.
    pub line: fn(Wiring) -> Option<u32>,
}

type Banks = Vec<Region>;

struct Spares {
    bus: Option<Bus>,
    #[cfg(target_arch = "aarch64")]
    tree: Option<fdt::Fdt<'static>>,
    /// What has been asked for, found or not.
    known: Vec<(DeviceName, Option<Banks>)>,
}

static SPARES: Lock<Spares> = Lock::new(Spares {
    bus: None,
    #[cfg(target_arch = "aarch64")]
    tree: None,
    known: Vec::new(),
});

/// # Safety
/// The machine has that bus or nothing at its addresses, and the kernel's drivers leave the window alone.
pub unsafe fn offer_bus(bus: Bus) {
    SPARES.lock().bus = Some(bus);
}

#[cfg(target_arch = "aarch64")]
pub fn offer_tree(tree: fdt::Fdt<'static>) {
    SPARES.lock().tree = Some(tree);
}

pub(crate) fn registers(name: DeviceName, bank: usize) -> Option<Region> {
    let mut spares = SPARES.lock();
    let position = spares.known.iter().position(|(known, _)| *known == name).unwrap_or_else(|| {
        let map = |bank: Region| Region::new(if bank.size() == 0 { 0 } else { map_device(bank) }, bank.size());
        let banks = spares.enable(name).map(|banks| banks.into_iter().map(map).collect());
        spares.known.push((name, banks));
        spares.known.len() - 1
    });
    Some(spares.known[position].1.as_ref()?.get(bank).copied().unwrap_or(Region::new(0, 0)))
}

impl Spares {
    /// Gives physical addresses.
    fn enable(&mut self, name: DeviceName) -> Option<Banks> {
        let (banks, line) = match name {
            DeviceName::Address { registers, line } => (vec![registers], line),
            #[cfg(target_arch = "aarch64")]
            DeviceName::Compatible { name, index } => super::arm::find_in_tree(self.tree.as_ref()?, name, index)?,
            #[cfg(not(target_arch = "aarch64"))]
            DeviceName::Compatible { .. } => return None,
            DeviceName::Pci { vendor, device, index } => {
                let bus = self.bus.as_mut()?;
                match bus.space {
                    #[cfg(target_arch = "x86_64")]
                    Space::Ports => bus.enable(super::pc::Ports, (vendor, device), index)?,
                    Space::Mapped(start) => bus.enable(MappedSpace(start), (vendor, device), index)?,
                }
            }
        };
        line.into_iter().for_each(arch::enable_device_interrupt);
        Some(banks)
    }
}

impl Bus {
    fn enable(
        &mut self,
        space: impl ConfigurationAccess,
        ids: (u16, u16),
        index: usize,
    ) -> Option<(Banks, Option<u32>)> {
        // SAFETY: the two are used in turn, under the lock, and the kernel's drivers are done with the space.
        let mut root = PciRoot::new(unsafe { space.unsafe_clone() });
        let function = matching(&root, &space, ids).into_iter().nth(index)?;
        let banks = pci::place_registers(&mut root, function, &mut self.window)?;
        root.set_command(function, Command::MEMORY_SPACE);
        let [hint, pin, ..] = space.read_word(function, pci::INTERRUPT_LINE).to_le_bytes();
        let Some(pin) = pin.checked_sub(1) else { return Some((banks, None)) };
        let line = (self.line)(Wiring { slot: function.device.into(), pin: pin.into(), hint });
        #[cfg(target_arch = "aarch64")]
        if line.is_none() {
            arch::enable_every_device_interrupt();
        }
        Some((banks, line))
    }
}

fn matching<C: ConfigurationAccess>(root: &PciRoot<C>, space: &C, ids: (u16, u16)) -> Vec<DeviceFunction> {
    let (mut found, mut buses) = (Vec::new(), vec![0]);
    while let Some(bus) = buses.pop() {
        for (function, information) in root.enumerate_bus(bus) {
            buses.extend(pci::bus_behind(space, function, &information));
            if (information.vendor_id, information.device_id) == ids && pci::driven_kind(&information).is_none() {
                found.push(function);
            }
        }
    }
    found
}
