//! Hardware as a machine.
//!
//! The architecture's entry code turns on paging and calls the board's `board_main`, with what the loader passed. The
//! board goes on in `pc` or `arm`, which bring up memory, interrupts, devices, the clock and the other CPUs, and end in
//! [`crate::start`].

mod acpi;
#[cfg(target_arch = "aarch64")]
pub mod arm;
mod clock;
mod console;
mod cpus;
mod log;
mod mapped_space;
mod memory;
mod page_tables;
#[cfg(target_arch = "x86_64")]
pub mod pc;
mod pci;
mod seeds;
mod signals;
pub(crate) mod snapshot;
pub mod spare_devices;
mod storage;
mod terminal;
mod virtio;
mod volumes;

use alloc::vec::Vec;
use core::panic::PanicInfo;

#[cfg(target_arch = "aarch64")]
use arm as board;
pub(crate) use clock::Rate;
use clock::start_clock;
use cpus::start_cpus;
#[cfg(target_arch = "x86_64")]
pub(crate) use cpus::synchronize_others;
pub(crate) use cpus::{catch_up, other_cpu_main};
use ibrik_image::Handover;
use ibrik_platform::Region;
pub(crate) use memory::{IMAGE_OFFSET, allocate_contiguous, virtual_to_physical};
pub use memory::{map_device, physical_to_virtual};
pub(crate) use page_tables::Access;
#[cfg(target_arch = "x86_64")]
use pc as board;
pub use pci::Setup as PciSetup;
pub(crate) use pci::acknowledge_devices;
use terminal::Terminal;
pub use virtio::Device;
use virtio_drivers::transport::{DeviceType, Transport};

use crate::{Allocator, arch, cpu, heap, report};

pub(crate) mod interface {
    pub use super::clock::{set_timer, uptime, wall_clock};
    pub use super::console::{await_warmup, exit, input_available, try_read, write, write_failure, write_profile};
    pub use super::cpus::{catch_up, nap, sleep_while_zero, wake_cpu};
    pub use super::memory::{is_mapped, map, most_table_bytes, unmap, write_code};
    pub use super::seeds::seed;
    pub use super::signals::take_signals;
    pub use super::volumes::{evict_file_pages, file_cache_size};
    pub use crate::arch::interrupt_cpu;
}

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

#[panic_handler]
fn panic(panic: &PanicInfo) -> ! {
    if heap::has_failed() && panic.location().is_some_and(|location| location.file().ends_with("alloc/src/alloc.rs")) {
        report::out_of_memory();
    }
    report::panic(panic)
}

/// Installs the exception handlers, the frame pool and the kernel's page tables. Allocation works afterwards.
///
/// # Safety
/// It is called once. `ram` gives physical memory, of which all from `first_free` upwards is unused, but for the image.
pub unsafe fn init(ram: impl Iterator<Item = Region> + Clone, first_free: usize) {
    static mut EXCEPTION_STACK: [u8; cpus::EXCEPTION_STACK_SIZE] = [0; _];
    let stack = &raw mut EXCEPTION_STACK;
    // SAFETY: the caller's promise, which also makes this the only use of the stack.
    unsafe {
        arch::set_cpu_index(0);
        arch::init_exceptions(&mut *stack);
        memory::init(ram, first_free);
    }
}

/// Does [`init`] with the loader's record, and gives the record.
///
/// # Safety
/// As for [`init`], and `handover` is what the loader has passed.
unsafe fn take_over(handover: usize, first_free: usize) -> Handover {
    // SAFETY: the caller's promise. The record lies where the pool will be, so it is copied first.
    unsafe {
        let handover = (physical_to_virtual(handover) as *const Handover).read();
        init(handover.ram().iter().map(|span| Region { start: span.start, end: span.end }), first_free);
        handover
    }
}

/// Serves a fault on a page that was not mapped, with interrupts masked. It tells whether the access may be repeated.
pub(crate) fn serve_absent_page(address: usize, is_read: bool) -> bool {
    cpu::without_events(|| {
        (is_read && volumes::serve_file_fault(address))
            || snapshot::serve_fault(address)
            || memory::is_mapped_again(address)
    })
}

/// Starts the drivers and unmasks interrupts. It gives the volumes, in order.
///
/// # Safety
/// `firmware` is the loader's record, if there is one.
unsafe fn attach(mut devices: Vec<Device>, firmware: Option<&Handover>) -> Vec<&'static [u8]> {
    let mut take = |kind| {
        let index = devices.iter().position(|device| device.transport.device_type() == kind)?;
        Some(devices.remove(index))
    };
    // Under firmware, a virtio-serial device may well be there for somebody else's agent.
    match take(DeviceType::Console).and_then(|device| virtio::SerialPort::new(device, firmware.is_some())) {
        Some(port) => {
            console::attach_port(port);
            signals::listen_to_serial_port(firmware.is_some());
        }
        None => console::attach_terminal(Terminal::new(firmware.is_some())),
    }
    seeds::attach(
        take(DeviceType::EntropySource).map(|device| device.transport),
        firmware.map(|firmware| firmware.seed),
    );
    take(DeviceType::Network).into_iter().for_each(virtio::attach_card);
    // SAFETY: the caller's promise.
    let volumes =
        volumes::attach(unsafe { storage::attach(core::iter::from_fn(|| take(DeviceType::Block)), firmware) });
    defmt::info!("{=u64} bytes of memory, {=usize} volumes", crate::memory::pool::total() as u64, volumes.len());
    arch::unmask_interrupts();
    volumes
}
