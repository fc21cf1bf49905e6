//! The `qemu-q35` board: a PC with its virtio devices on PCI.
#![no_std]
#![no_main]

use ibrik_kernel::Program;
use ibrik_kernel::machine::metal::pc;

const PROGRAM: Program = cfg_select! {
    feature = "self-test" => ibrik_kernel::self_test::run,
    _ => ibrik_launcher::run,
};

/// Above the PCI Express configuration space, which ends the RAM below 4 GiB.
const PCI_WINDOW: u32 = 0xc000_0000;

/// The chipset wires the first pins of the slots, in turn, to the last four lines of the I/O APIC.
fn interrupt_of_slot(slot: u8) -> u32 {
    20 + u32::from(slot) % 4
}

#[unsafe(no_mangle)]
extern "C" fn board_main(start_information: usize) -> ! {
    // SAFETY: the entry code calls this once, with the loader's argument. Nothing lies in the window.
    unsafe { pc::boot(start_information, |_| pc::pci::devices(PCI_WINDOW, interrupt_of_slot), PROGRAM) }
}
