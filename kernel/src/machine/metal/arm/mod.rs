//! Start-up on aarch64: directly, on a machine that the board describes, or after UEFI firmware and the loader.

mod button;
mod discovery;
pub(super) mod uart;

use alloc::vec::Vec;
use core::time::Duration;

pub use button::Pin;
pub(super) use discovery::find_in_tree;
use ibrik_image::Handover;
use ibrik_platform::Region;
pub use uart::set_uart;

use super::mapped_space::MappedSpace;
use super::pci::{self, Setup};
use super::spare_devices::{self, Bus, Space};
use super::{Device, map_device};
pub use crate::arch::{Conduit, set_conduit};
use crate::{Program, arch, report};

/// A GICv4 has this much for each CPU, and a GICv3 half.
const MOST_REDISTRIBUTOR_SIZE: usize = 0x4_0000;
const DISTRIBUTOR_SIZE: usize = 0x1_0000;

/// What a machine has. Addresses are physical.
#[derive(Default)]
pub struct Description {
    /// Their affinity fields.
    pub cpus: Vec<u64>,
    pub distributor: usize,
    pub redistributors: Option<Region>,
    /// The configuration space of PCI bus 0, and of those after it.
    pub pci: Option<usize>,
    /// The slots of virtio-mmio, each with its shared peripheral line.
    pub virtio_slots: Vec<(Region, u32)>,
    pub power_button: Option<Pin>,
}

/// Brings up all but the memory, and runs `program`.
///
/// # Safety
/// It is called once, after [`super::init`], and the description is true.
pub unsafe fn boot(machine: Description, wall_clock: Duration, program: Program) -> ! {
    // SAFETY: the caller's promise.
    unsafe { crate::start(bring_up(machine, wall_clock, None), program) }
}

/// Boots after the loader, and runs `program`.
///
/// # Safety
/// It is called once, with the argument of `board_main`.
pub unsafe fn boot_after_firmware(handover: usize, program: Program) -> ! {
    // SAFETY: the caller's promise, and the firmware knows its machine.
    unsafe {
        let handover = super::take_over(handover, 0);
        let machine = discovery::describe(&handover);
        let wall_clock = Duration::from_secs(handover.date.seconds_since_1970());
        crate::start(bring_up(machine, wall_clock, Some(&handover)), program)
    }
}

/// # Safety
/// As for [`boot`], and `firmware` is the loader's record.
unsafe fn bring_up(machine: Description, wall_clock: Duration, firmware: Option<&Handover>) -> Vec<&'static [u8]> {
    let Description { cpus, distributor, redistributors, pci, virtio_slots, power_button } = machine;
    let Some(Region { start, end }) = redistributors else {
        report::refuse("the machine has no GICv3 interrupt controller; give QEMU -M virt,gic-version=3")
    };
    // The frames that have no CPU must not be touched.
    let count = cpus.len().min((end - start) / (MOST_REDISTRIBUTOR_SIZE / 2));
    let redistributors = map_device(Region { start, end: end.min(start + count * MOST_REDISTRIBUTOR_SIZE) });
    // SAFETY: the caller's promise.
    let devices = unsafe {
        arch::init_interrupts(map_device(Region::new(distributor, DISTRIBUTOR_SIZE)), redistributors, count);
        power_button.into_iter().for_each(|pin| button::listen_to_pin(pin));
        let slots = virtio_slots.into_iter().filter_map(|(registers, line)| Device::probe_mmio(registers, line));
        if let Some(start) = pci {
            spare_devices::offer_bus(Bus { space: Space::Mapped(start), window: Region::new(0, 0), line: |_| None });
        }
        let on_pci = pci.map(|start| pci::devices(MappedSpace(start), Setup::Firmware { line_of_hint: |_| 0 }));
        // Nothing but AML tells which lines they use.
        if on_pci.as_ref().is_some_and(|devices| !devices.is_empty()) {
            arch::enable_every_device_interrupt();
        }
        slots.chain(on_pci.into_iter().flatten()).collect()
    };
    super::start_clock(arch::counter_rate(), arch::counter_rate(), wall_clock);
    // SAFETY: the record is the loader's.
    let tables = firmware.and_then(|firmware| unsafe { super::acpi::tables(firmware.acpi_root) });
    tables.into_iter().for_each(button::listen_after_firmware);
    // SAFETY: as above.
    let volumes = unsafe { super::attach(devices, firmware) };
    if arch::has_conduit() {
        super::start_cpus(cpus.into_iter());
    }
    volumes
}

pub(super) fn power_off() -> ! {
    uart::drain();
    arch::power_off()
}
