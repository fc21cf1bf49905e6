//! The `qemu-microvm` board: a PC whose virtio devices are memory-mapped, and named on the kernel's command line.
#![no_std]
#![no_main]

use ibrik_kernel::Program;
use ibrik_kernel::machine::metal::{Device, pc};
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

#[unsafe(no_mangle)]
extern "C" fn board_main(start_information: usize) -> ! {
    // SAFETY: the entry code calls this once, with the loader's argument.
    unsafe { pc::boot(start_information, |line| line.split(' ').filter_map(device).collect(), PROGRAM) }
}
