//! Hardware as a machine.
//!
//! The architecture's entry code turns on paging and calls the board's `board_main`, with what the loader passed. The
//! board then calls [`init`], starts the clock and its interrupt controller, finds its devices, calls [`attach`] and
//! [`start_cpus`], and ends in [`crate::start`]. On x86_64, [`pc`] does all of that but finding the devices.

mod clock;
mod console;
mod cpus;
mod log;
mod memory;
mod page_tables;
#[cfg(target_arch = "x86_64")]
pub mod pc;
pub(crate) mod snapshot;
mod virtio;
mod volumes;

use alloc::vec::Vec;
use core::panic::PanicInfo;

pub use clock::{Rate, start_clock};
pub use cpus::start_cpus;
#[cfg(target_arch = "x86_64")]
pub(crate) use cpus::synchronize_others;
pub(crate) use cpus::{catch_up, other_cpu_main};
use ibrik_platform::Region;
pub(crate) use memory::allocate_contiguous;
pub use memory::{map_device, physical_to_virtual};
pub(crate) use page_tables::Access;
pub use virtio::Device;
use virtio_drivers::transport::{DeviceType, Transport};

#[cfg(target_arch = "aarch64")]
pub use crate::arch::{counter_rate, init_interrupts};
use crate::{Allocator, arch, cpu, heap, report};

pub(crate) mod interface {
    pub use super::clock::{set_timer, uptime, wall_clock};
    pub use super::console::{await_warmup, exit, input_available, try_read, write, write_failure};
    pub use super::cpus::{catch_up, nap, sleep_while_zero, wake_cpu};
    pub use super::memory::{is_committed, is_mapped, map, most_table_bytes, unmap, write_code};
    pub use super::virtio::entropy::seed;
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
/// `write_early` takes the failure reports that come before the console exists.
///
/// # Safety
/// It is called once. `ram` gives physical memory, of which all that lies above the image is unused.
pub unsafe fn init(write_early: fn(&[u8]), ram: impl Iterator<Item = Region> + Clone) {
    static mut EXCEPTION_STACK: [u8; cpus::EXCEPTION_STACK_SIZE] = [0; _];
    let stack = &raw mut EXCEPTION_STACK;
    arch::set_cpu_index(0);
    console::set_early_output(write_early);
    // SAFETY: the caller's promise, which also makes this the only use of the stack.
    unsafe {
        arch::init_exceptions(&mut *stack);
        memory::init(ram);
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

/// Starts the drivers and unmasks interrupts. It gives the volumes, in the order of their disks' serial numbers.
pub fn attach(mut devices: Vec<Device>) -> Vec<&'static [u8]> {
    let mut take = |kind, option| {
        let index = devices.iter().position(|device| device.transport.device_type() == kind);
        devices.remove(index.unwrap_or_else(|| report::refuse(format_args!("the machine needs a {option} device"))))
    };
    let console = take(DeviceType::Console, "virtio-serial");
    arch::enable_device_interrupt(console.interrupt);
    console::attach(virtio::SerialPort::new(console.transport));
    virtio::entropy::attach(take(DeviceType::EntropySource, "virtio-rng").transport);
    let cards = devices.extract_if(.., |device| device.transport.device_type() == DeviceType::Network);
    cards.take(1).for_each(virtio::attach_card);
    devices.retain(|device| device.transport.device_type() == DeviceType::Block);
    let volumes = volumes::attach(virtio::attach_disks(devices));
    defmt::info!("{=u64} bytes of memory, {=usize} volumes", crate::memory::pool::total() as u64, volumes.len());
    arch::unmask_interrupts();
    volumes
}
