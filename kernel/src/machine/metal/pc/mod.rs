//! Start-up on x86_64: directly, by the PVH protocol, or after UEFI firmware and the loader.

mod button;
mod calibration;
mod configuration;
mod power;
mod processors;
mod real_time_clock;
pub(super) mod uart;

use alloc::vec::Vec;
use core::ffi::CStr;
use core::time::Duration;

use acpi::fadt::Fadt;
use acpi::madt::{Madt, MadtEntry};
use calibration::{Calibration, Reference};
pub(super) use configuration::Ports;
use ibrik_image::Handover;
use ibrik_platform::Region;
pub(super) use power::power_off;

use super::acpi::{Tables, tables};
use super::pci::{self, Setup};
use super::spare_devices::{self, Bus, Space, Wiring};
use super::{Device, map_device, physical_to_virtual};
use crate::{Program, arch, report};

/// Where the two controllers are after a reset.
const LOCAL_APIC: usize = 0xfee0_0000;
const IO_APIC: usize = 0xfec0_0000;
/// What lies below belongs to the BIOS, to the PVH loader's structures and to CPUs that start.
const FIRST_FREE: usize = 1 << 20;

/// `hvm_start_info`, version 1, of the PVH boot protocol. Its addresses are physical.
#[repr(C)]
struct StartInformation {
    _magic_version_flags_and_modules: [u64; 3],
    command_line: usize,
    acpi_root: usize,
    memory_map: usize,
    memory_map_length: u32,
}

#[repr(C)]
struct MemoryMapEntry {
    start: usize,
    size: usize,
    kind: u32,
}

const RAM: u32 = 1;

/// Boots by the PVH protocol, and runs `program`. `find_devices` gets the kernel's command line.
///
/// # Safety
/// It is called once, with the first argument of `board_main`.
pub unsafe fn boot(start_information: usize, find_devices: fn(&str) -> Vec<Device>, program: Program) -> ! {
    // SAFETY: the loader passes these structures in low memory, which stays mapped and is never given to the pool.
    let (command_line, acpi_root) = unsafe {
        let information = &*(physical_to_virtual(start_information) as *const StartInformation);
        let entries = physical_to_virtual(information.memory_map) as *const MemoryMapEntry;
        let entries = core::slice::from_raw_parts(entries, information.memory_map_length as usize);
        let ram = entries.iter().filter(|entry| entry.kind == RAM).map(|entry| Region::new(entry.start, entry.size));
        super::init(ram, FIRST_FREE);
        let line = (information.command_line != 0).then(|| physical_to_virtual(information.command_line));
        (line.map(|line| CStr::from_ptr(line as _)), information.acpi_root)
    };
    // SAFETY: nothing has moved them.
    unsafe { init_interrupts(LOCAL_APIC, IO_APIC) };

    // The time that the devices take is the interval over which the clocks are compared.
    let calibration = Calibration::start(Reference::IntervalTimer);
    let devices = find_devices(command_line.and_then(|line| line.to_str().ok()).unwrap_or(""));
    // SAFETY: there is no record to trust.
    let volumes = unsafe { super::attach(devices, None) };
    let wall_clock = real_time_clock::read();
    let (counter, timer) = calibration.finish();
    super::start_clock(counter, timer, wall_clock);
    // SAFETY: the address is the PVH loader's.
    let tables = unsafe { tables(acpi_root) };
    tables.iter().for_each(button::listen);
    super::start_cpus(processors::apic_ids(tables.as_ref()).into_iter());
    // SAFETY: the caller's promise.
    unsafe { crate::start(volumes, program) }
}

/// Boots after the loader, and runs `program`.
///
/// # Safety
/// It is called once, with the second argument of `board_main`.
pub unsafe fn boot_after_firmware(handover: usize, program: Program) -> ! {
    power::forget_emulator();
    // SAFETY: the caller's promise.
    let handover = unsafe { super::take_over(handover, FIRST_FREE) };
    // SAFETY: the record is the loader's.
    let tables =
        unsafe { tables(handover.acpi_root) }.unwrap_or_else(|| report::refuse("the firmware has no ACPI tables"));
    power::learn(&tables);
    let (local_apic, io_apic) = controllers(&tables).unwrap_or_else(|| report::refuse("the machine has no I/O APIC"));
    // SAFETY: the firmware has found the controllers, and placed the devices' registers.
    let volumes = unsafe {
        init_interrupts(local_apic, io_apic);
        let line = |wiring: Wiring| hinted_line(wiring.hint);
        spare_devices::offer_bus(Bus { space: Space::Ports, window: Region::new(0, 0), line });
        super::attach(pci_devices(Setup::Firmware { line_of_hint }), Some(&handover))
    };
    let timer = tables.find_table::<Fadt>().ok().and_then(|fixed| power::port(fixed.pm_timer_block().ok()??));
    let (counter, timer) = Calibration::start(timer.map_or(Reference::IntervalTimer, Reference::PowerTimer)).finish();
    super::start_clock(counter, timer, Duration::from_secs(handover.date.seconds_since_1970()));
    button::listen(&tables);
    if can_start_cpus(&handover) {
        super::start_cpus(processors::apic_ids(Some(&tables)).into_iter());
    }
    // SAFETY: the caller's promise.
    unsafe { crate::start(volumes, program) }
}

/// The virtio devices on PCI.
///
/// # Safety
/// It is called once, and nothing else lies where `setup` puts registers.
pub unsafe fn pci_devices(setup: Setup) -> Vec<Device> {
    // SAFETY: the caller's promise.
    unsafe { pci::devices(Ports, setup) }
}

/// # Safety
/// The arguments are the controllers' physical addresses, and this is called once.
unsafe fn init_interrupts(local_apic: usize, io_apic: usize) {
    // SAFETY: the caller's promise.
    unsafe { arch::init_interrupts(map_device(Region::new(local_apic, 0x400)), map_device(Region::new(io_apic, 0x20))) }
}

/// The local APIC, and the I/O APIC that has the first lines.
fn controllers(tables: &Tables) -> Option<(usize, usize)> {
    let table = tables.find_table::<Madt>().ok()?;
    let io_apic = table.get().entries().find_map(|entry| match entry {
        MadtEntry::IoApic(entry) if entry.global_system_interrupt_base == 0 => Some(entry.io_apic_address),
        _ => None,
    })?;
    Some((table.get().local_apic_address as usize, io_apic as usize))
}

/// Firmware routes each device to a line of the old interrupt controller, which the I/O APIC has too.
fn hinted_line(hint: u8) -> Option<u32> {
    (3..24).contains(&hint).then_some(hint.into())
}

fn line_of_hint(hint: u8) -> u32 {
    hinted_line(hint).unwrap_or_else(|| report::refuse("the firmware has given a virtio device no interrupt line"))
}

fn can_start_cpus(handover: &Handover) -> bool {
    let is_free =
        handover.ram().iter().any(|ram| ram.start <= arch::TRAMPOLINE.start && arch::TRAMPOLINE.end <= ram.end);
    if !is_free {
        super::console::write_failure(
            b"ibrik: the firmware keeps the memory that other CPUs start in; using one CPU\n",
        );
    }
    is_free
}
