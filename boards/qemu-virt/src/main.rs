//! The `qemu-virt` board: aarch64, with memory-mapped virtio devices.
//!
//! QEMU keeps the addresses of this machine's devices fixed, so only the size of RAM comes from the device tree.
#![no_std]
#![no_main]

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
const GIC_REDISTRIBUTOR: Region = Region::new(0x080a_0000, 0x2_0000);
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
    let devices = unsafe {
        let tree = Fdt::from_ptr(physical_to_virtual(DEVICE_TREE) as *const u8).expect("QEMU passes a device tree");
        let ram = tree.memory().regions().next().expect("the machine has RAM");
        let ram = Region::new(ram.starting_address as usize, ram.size.unwrap_or(0));
        metal::init(write_early, core::iter::once(ram));
        map_device(UART);
        metal::init_interrupts(map_device(GIC_DISTRIBUTOR), map_device(GIC_REDISTRIBUTOR));
        let seconds = Rtc::new(map_device(REAL_TIME_CLOCK) as *mut u32).get_unix_timestamp();
        metal::start_clock(metal::counter_rate(), metal::counter_rate(), Duration::from_secs(seconds.into()));
        (0..VIRTIO_SLOT_COUNT).filter_map(|slot| {
            let registers = Region::new(VIRTIO_START + slot as usize * VIRTIO_SLOT_SIZE, VIRTIO_SLOT_SIZE);
            Device::probe_mmio(registers, VIRTIO_FIRST_INTERRUPT + slot)
        })
    };
    ibrik_kernel::start(metal::attach(devices.collect()), PROGRAM)
}
