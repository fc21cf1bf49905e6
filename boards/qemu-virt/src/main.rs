//! The `qemu-virt` board, and every aarch64 machine with UEFI firmware.
//!
//! QEMU keeps the addresses of this machine's devices fixed, so a direct boot takes only the CPUs and the size of RAM from
//! the device tree. After the loader, the firmware tells what there is.
#![no_std]
#![no_main]

use core::time::Duration;

use arm_pl031::Rtc;
use fdt::Fdt;
use ibrik_kernel::Program;
use ibrik_kernel::machine::metal::arm::{self, Conduit, Description};
use ibrik_kernel::machine::metal::spare_devices::{self, Bus, Space, Wiring};
use ibrik_kernel::machine::metal::{self, map_device, physical_to_virtual};
use ibrik_platform::Region;

const PROGRAM: Program = cfg_select! {
    feature = "self-test" => ibrik_kernel::self_test::run,
    _ => ibrik_launcher::run,
};

const GIC_DISTRIBUTOR: usize = 0x0800_0000;
/// There is one for each CPU, as far as the UART.
const GIC_REDISTRIBUTORS: Region = Region { start: 0x080a_0000, end: UART.start };
const UART: Region = Region::new(0x0900_0000, 0x1000);
const UART_INTERRUPT: u32 = 1;
const REAL_TIME_CLOCK: Region = Region::new(0x0901_0000, 0x1000);
const POWER_BUTTON: arm::Pin = arm::Pin { controller: Region::new(0x0903_0000, 0x1000), line: 7, number: 3 };
const VIRTIO_START: usize = 0x0a00_0000;
const VIRTIO_SLOT_SIZE: usize = 0x200;
const VIRTIO_SLOT_COUNT: u32 = 32;
const VIRTIO_FIRST_INTERRUPT: u32 = 16;
const PCI: Bus = Bus {
    space: Space::Mapped(0x40_1000_0000),
    window: Region::new(0x1000_0000, 0x2eff_0000),
    line: |Wiring { slot, pin, .. }| Some(3 + (slot + pin) % 4),
};
/// At the start of RAM, below the image.
const DEVICE_TREE: Region = Region::new(0x4000_0000, 0x10_0000);

fn virtio_slot(slot: u32) -> (Region, u32) {
    (Region::new(VIRTIO_START + slot as usize * VIRTIO_SLOT_SIZE, VIRTIO_SLOT_SIZE), VIRTIO_FIRST_INTERRUPT + slot)
}

#[unsafe(no_mangle)]
extern "C" fn board_main(handover: usize) -> ! {
    // SAFETY: the entry code calls this once, with the loader's record or zero. The addresses are this machine's, and the
    // pool does not get the device tree.
    unsafe {
        if handover != 0 {
            arm::boot_after_firmware(handover, PROGRAM);
        }
        arm::set_uart(physical_to_virtual(UART.start), Some(UART_INTERRUPT));
        arm::set_conduit(Conduit::Hypervisor);
        let tree =
            Fdt::from_ptr(physical_to_virtual(DEVICE_TREE.start) as *const u8).expect("QEMU passes a device tree");
        let ram = tree.memory().regions().next().expect("the machine has RAM");
        metal::init(
            core::iter::once(Region::new(ram.starting_address as usize, ram.size.unwrap_or(0))),
            DEVICE_TREE.end,
        );
        map_device(UART);
        spare_devices::offer_bus(PCI);
        spare_devices::offer_tree(tree);
        let machine = Description {
            cpus: tree.cpus().map(|cpu| cpu.ids().first() as u64).collect(),
            distributor: GIC_DISTRIBUTOR,
            redistributors: Some(GIC_REDISTRIBUTORS),
            pci: None,
            virtio_slots: (0..VIRTIO_SLOT_COUNT).map(virtio_slot).collect(),
            power_button: Some(POWER_BUTTON),
        };
        let seconds = Rtc::new(map_device(REAL_TIME_CLOCK) as *mut u32).get_unix_timestamp();
        arm::boot(machine, Duration::from_secs(seconds.into()), PROGRAM)
    }
}
