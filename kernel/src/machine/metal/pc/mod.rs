//! Start-up for the x86_64 boards, which differ only in how they find their devices.

mod calibration;
pub mod pci;
mod processors;
mod real_time_clock;

use alloc::vec::Vec;
use core::ffi::CStr;

use calibration::Calibration;
use ibrik_platform::Region;
use uart_16550::Uart16550;

use super::{Device, map_device, physical_to_virtual};
use crate::{Program, arch};

const SERIAL_PORT: u16 = 0x3f8;
const LOCAL_APIC: Region = Region::new(0xfee0_0000, 0x400);
const IO_APIC: Region = Region::new(0xfec0_0000, 0x20);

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

fn write_early(bytes: &[u8]) {
    // SAFETY: every PC has its first serial port there, and nothing else drives it.
    if let Ok(mut uart) = unsafe { Uart16550::new_port(SERIAL_PORT) } {
        uart.send_bytes_exact(bytes);
    }
}

/// Boots, and runs `program`. `find_devices` gets the kernel's command line.
///
/// # Safety
/// It is called once, with the argument of `board_main`.
pub unsafe fn boot(start_information: usize, find_devices: fn(&str) -> Vec<Device>, program: Program) -> ! {
    // SAFETY: the loader passes these structures in low memory, which stays mapped and is never given to the pool.
    let (command_line, acpi_root) = unsafe {
        let information = &*(physical_to_virtual(start_information) as *const StartInformation);
        let entries = physical_to_virtual(information.memory_map) as *const MemoryMapEntry;
        let entries = core::slice::from_raw_parts(entries, information.memory_map_length as usize);
        let ram = entries.iter().filter(|entry| entry.kind == RAM).map(|entry| Region::new(entry.start, entry.size));
        super::init(write_early, ram);
        let line = (information.command_line != 0).then(|| physical_to_virtual(information.command_line));
        (line.map(|line| CStr::from_ptr(line as _)), information.acpi_root)
    };
    // SAFETY: these are the controllers' addresses after a reset.
    unsafe { arch::init_interrupts(map_device(LOCAL_APIC), map_device(IO_APIC)) };

    // The time that the devices take is the interval over which the clocks are compared.
    let calibration = Calibration::start();
    let volumes = super::attach(find_devices(command_line.and_then(|line| line.to_str().ok()).unwrap_or("")));
    let wall_clock = real_time_clock::read();
    let (counter, timer) = calibration.finish();
    super::start_clock(counter, timer, wall_clock);
    super::start_cpus(processors::apic_ids(acpi_root).into_iter());
    crate::start(volumes, program)
}
