//! One kernel for every x86_64 machine, so that one image boots on them all.
//!
//! Booted directly, it is on `qemu-microvm` if the command line names memory-mapped virtio devices, and else on
//! `qemu-q35`, with its devices on PCI. After the loader, the firmware tells what there is.
#![no_std]
#![no_main]

extern crate alloc;

use alloc::vec::Vec;

use ibrik_kernel::Program;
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
const PCI_WINDOW: u32 = 0xc000_0000;

/// q35 wires the first pins of the slots, in turn, to the last four lines of the I/O APIC.
fn line_of_slot(slot: u8) -> u32 {
    20 + u32::from(slot) % 4
}

fn devices(command_line: &str) -> Vec<Device> {
    let named: Vec<_> = command_line.split(' ').filter_map(device).collect();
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
