//! The `qemu-virt` board: aarch64, with memory-mapped virtio devices.
//!
//! QEMU keeps the addresses of this machine's devices fixed, so only the CPUs and the size of RAM come from the device tree.
#![no_std]
#![no_main]

extern crate alloc;

use alloc::vec::Vec;
use core::ptr::NonNull;
use core::time::Duration;

use arm_pl011_uart::{Uart, UniqueMmioPointer};
use arm_pl031::Rtc;
use fdt::Fdt;
use ibrik_kernel::Program;
use ibrik_kernel::machine::metal::{self, Device, map_device, physical_to_virtual};
use ibrik_platform::Region;

const PROGRAM: Program = cfg_select! {
    feature = "self-test" => ibrik_kernel::self_test::run,
    _ => ibrik_launcher::run,
};

const GIC_DISTRIBUTOR: Region = Region::new(0x0800_0000, 0x1_0000);
/// There is one for each CPU, as far as the UART.
const GIC_REDISTRIBUTORS: Region = Region { start: 0x080a_0000, end: UART.start };
const GIC_REDISTRIBUTOR_SIZE: usize = 0x2_0000;
const UART: Region = Region::new(0x0900_0000, 0x1000);
const REAL_TIME_CLOCK: Region = Region::new(0x0901_0000, 0x1000);
const VIRTIO_START: usize = 0x0a00_0000;
const VIRTIO_SLOT_SIZE: usize = 0x200;
const VIRTIO_SLOT_COUNT: u32 = 32;
const VIRTIO_FIRST_INTERRUPT: u32 = 16;
const DEVICE_TREE: usize = 0x4000_0000;

fn write_early(bytes: &[u8]) {
    // SAFETY: the UART is mapped, and only a failure report drives it.
    let mut uart =
        Uart::new(unsafe { UniqueMmioPointer::new(NonNull::new_unchecked(physical_to_virtual(UART.start) as _)) });
    for &byte in bytes {
        while uart.is_tx_fifo_full() {}
        uart.write_word(byte);
    }
}

#[unsafe(no_mangle)]
extern "C" fn board_main() -> ! {
    // SAFETY: the entry code calls this once. The addresses are this machine's, and the device tree lies below the
    // image, where the pool never reaches.
    let (devices, cpus) = unsafe {
        let tree = Fdt::from_ptr(physical_to_virtual(DEVICE_TREE) as *const u8).expect("QEMU passes a device tree");
        let ram = tree.memory().regions().next().expect("the machine has RAM");
        let ram = Region::new(ram.starting_address as usize, ram.size.unwrap_or(0));
        metal::init(write_early, core::iter::once(ram));
        map_device(UART);
        let cpus: Vec<_> = tree.cpus().map(|cpu| cpu.ids().first() as u64).collect();
        let count = cpus.len().min(GIC_REDISTRIBUTORS.size() / GIC_REDISTRIBUTOR_SIZE);
        let redistributors = map_device(Region::new(GIC_REDISTRIBUTORS.start, count * GIC_REDISTRIBUTOR_SIZE));
        metal::init_interrupts(map_device(GIC_DISTRIBUTOR), redistributors, count);
        let seconds = Rtc::new(map_device(REAL_TIME_CLOCK) as *mut u32).get_unix_timestamp();
        metal::start_clock(metal::counter_rate(), metal::counter_rate(), Duration::from_secs(seconds.into()));
        let devices = (0..VIRTIO_SLOT_COUNT).filter_map(|slot| {
            let registers = Region::new(VIRTIO_START + slot as usize * VIRTIO_SLOT_SIZE, VIRTIO_SLOT_SIZE);
            Device::probe_mmio(registers, VIRTIO_FIRST_INTERRUPT + slot)
        });
        (devices, cpus)
    };
    let volumes = metal::attach(devices.collect());
    metal::start_cpus(cpus.into_iter());
    ibrik_kernel::start(volumes, PROGRAM)
}
