//! One kernel for every x86_64 machine, so that one image boots on them all.
//!
//! Booted directly, it is on `qemu-microvm` if the command line names memory-mapped virtio devices, and else on
//! `qemu-q35`, with its devices on PCI. After the loader, the firmware tells what there is.
#![no_std]
#![no_main]

extern crate alloc;

use alloc::vec::Vec;

use ibrik_kernel::Program;
use ibrik_kernel::machine::metal::spare_devices::{self, Bus, Space, Wiring};
use ibrik_kernel::machine::metal::{Device, PciSetup, pc};
use ibrik_platform::Region;

const PROGRAM: Program = cfg_select! {
    feature = "self-test" => ibrik_kernel::self_test::run,
    _ => ibrik_launcher::run,
};

/// The device of a word such as `virtio_mmio.device=512@0xfeb00e00:12`.
fn device(word: &str) -> Option<Device> {
    let (size, rest) = word.strip_prefix("virtio_mmio.device=")?.split_once("@0x")?;
    let (address, interrupt) = rest.split_once(':')?;
    let registers = Region::new(usize::from_str_radix(address, 16).ok()?, size.parse().ok()?);
    // SAFETY: QEMU names each slot once.
    unsafe { Device::probe_mmio(registers, interrupt.parse().ok()?) }
}

/// Above q35's PCI Express configuration space, which ends the RAM below 4 GiB.
const PCI_WINDOW: Region = Region::new(0xc000_0000, 0x100_0000);
/// The rest of what both machines leave for PCI.
const SPARE_WINDOW: Region = Region { start: PCI_WINDOW.end, end: MICROVM_SPACE };
/// Where microvm has its configuration space, if it has PCI.
const MICROVM_SPACE: usize = 0xe000_0000;

/// q35 wires the first pins of the slots, in turn, to the last four lines of the I/O APIC.
fn line_of_slot(slot: u8) -> u32 {
    20 + u32::from(slot) % 4
}

/// From slot 25 on, but for slot 30, q35 wires the pins to four lines that no other slot has.
fn line_on_q35(Wiring { slot, pin, .. }: Wiring) -> Option<u32> {
    Some(match slot {
        ..25 => 20 + (slot + pin) % 4,
        30 => 20 + pin,
        _ => 16 + pin,
    })
}

fn line_on_microvm(Wiring { slot, pin, .. }: Wiring) -> Option<u32> {
    Some(12 + (slot + pin) % 4)
}

fn devices(command_line: &str) -> Vec<Device> {
    let named: Vec<_> = command_line.split(' ').filter_map(device).collect();
    let bus = match named.is_empty() {
        true => Bus { space: Space::Ports, window: SPARE_WINDOW, line: line_on_q35 },
        false => Bus { space: Space::Mapped(MICROVM_SPACE), window: SPARE_WINDOW, line: line_on_microvm },
    };
    // SAFETY: these are the machine's addresses.
    unsafe { spare_devices::offer_bus(bus) };
    if !named.is_empty() {
        return named;
    }
    // SAFETY: this is called once, and nothing lies in the window.
    unsafe { pc::pci_devices(PciSetup::Direct { window: PCI_WINDOW, line_of_slot }) }
}

#[unsafe(no_mangle)]
extern "C" fn board_main(start_information: usize, handover: usize) -> ! {
    // SAFETY: the entry code calls this once, with what the one loader or the other has passed.
    unsafe {
        if handover == 0 {
            pc::boot(start_information, devices, PROGRAM)
        } else {
            pc::boot_after_firmware(handover, PROGRAM)
        }
    }
}
