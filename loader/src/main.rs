//! The loader: it checks the kernel on the disk that it was started from, puts it in memory, and leaves the firmware.
//!
//! The kernel drives virtio disks itself. From any other, the loader reads the volumes while the firmware's drivers last.
#![no_std]
#![no_main]

mod arch;
mod disk;
mod kernel;
mod memory;

use core::convert::Infallible;
use core::fmt::{Display, Write};
use core::time::Duration;

use disk::Disk;
use ibrik_image::{Date, Handover, PART_ALIGNMENT, Part};
use uefi::proto::rng::Rng;
use uefi::runtime::ResetType;
use uefi::table::cfg::ConfigTableEntry;
use uefi::{Guid, Status, boot, guid, runtime, system};

const DEVICE_TREE: Guid = guid!("b1b621d5-f19c-41a5-830b-d9152c69aae0");
/// How long a failure stays on the screen.
const READING_TIME: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("cannot boot from this disk: {0}")]
    Image(#[from] ibrik_image::Error),
    #[error("the firmware cannot {0}: {1}")]
    Firmware(&'static str, Status),
    #[error("the disk has sectors of {0} bytes, and an image needs sectors of 512")]
    SectorSize(u32),
    #[error("the machine has no {0} MB of free memory in one piece for {1}")]
    Memory(usize, &'static str),
    #[error("{0}")]
    Machine(&'static str),
}

type Result<T> = core::result::Result<T, Failure>;

/// Names what the firmware was asked to do.
fn cannot(action: &'static str) -> impl Fn(uefi::Error) -> Failure {
    move |error| Failure::Firmware(action, error.status())
}

#[uefi::entry]
fn main() -> Status {
    let Err(failure) = load();
    stop(failure)
}

#[panic_handler]
fn panic(panic: &core::panic::PanicInfo) -> ! {
    stop(format_args!("loader panic: {panic}"))
}

/// Going back to the firmware would start whatever else it finds, or leave the machine waiting in a menu.
fn stop(message: impl Display) -> ! {
    let _ = system::with_stdout(|screen| writeln!(screen, "ibrik: {message}"));
    boot::stall(READING_TIME);
    runtime::reset(ResetType::SHUTDOWN, Status::LOAD_ERROR, None)
}

fn load() -> Result<Infallible> {
    // A large image on a slow disk may take longer than the five minutes that the firmware allows.
    let _ = boot::set_watchdog_timer(0, 0x1_0000, None);
    arch::check()?;
    let mut disk = Disk::own()?;
    let manifest = disk.manifest()?;
    // SAFETY: `checked` gives what it has allocated.
    unsafe { memory::free(checked(&mut disk, manifest.loader, "loader")?) };
    let executable = checked(&mut disk, manifest.kernel, "kernel")?;
    let kernel = kernel::place(executable)?;
    // SAFETY: as above.
    unsafe { memory::free(executable) };

    let mut handover = Handover::new(manifest);
    if let ([first, ..], [.., last], false) = (manifest.volumes(), manifest.volumes(), disk.is_virtio()) {
        let size = (last.end().next_multiple_of(PART_ALIGNMENT) - first.offset) as usize;
        let volumes =
            memory::allocate(size, "the image's files: add memory, use a virtio disk, or build with --modules")?;
        disk.read(first.offset, volumes)?;
        handover.volumes = volumes.as_ptr() as usize;
    }
    drop(disk);
    handover.acpi_root = table(ConfigTableEntry::ACPI2_GUID).or(table(ConfigTableEntry::ACPI_GUID)).unwrap_or(0);
    // SAFETY: the firmware has named it as a device tree.
    handover.device_tree = table(DEVICE_TREE).map_or(Ok(0), |address| unsafe { keep_device_tree(address) })?;
    handover.seed = seed().unwrap_or_default();
    handover.date = date().unwrap_or(handover.date);
    // SAFETY: nothing of the firmware's is used afterwards.
    unsafe {
        memory::leave_firmware(&mut handover);
        kernel.start(handover)
    }
}

fn checked(disk: &mut Disk, part: Part, name: &'static str) -> Result<&'static mut [u8]> {
    let pages = memory::allocate(part.size as usize, "the kernel")?;
    disk.read(part.offset, pages)?;
    if part.matches(&pages[..part.size as usize]) { Ok(pages) } else { Err(ibrik_image::Error::Damaged(name).into()) }
}

fn table(guid: Guid) -> Option<usize> {
    system::with_config_table(|tables| Some(tables.iter().find(|table| table.guid == guid)?.address as usize))
}

/// The firmware's copy may lie in memory that becomes the kernel's.
///
/// # Safety
/// A device tree lies at `address`.
unsafe fn keep_device_tree(address: usize) -> Result<usize> {
    // SAFETY: the second word of a device tree is its size.
    let tree = unsafe {
        let size = u32::from_be((address as *const u32).add(1).read_unaligned());
        core::slice::from_raw_parts(address as *const u8, size as usize)
    };
    let copy = memory::allocate(tree.len(), "the device tree")?;
    copy[..tree.len()].copy_from_slice(tree);
    Ok(copy.as_ptr() as usize)
}

fn seed() -> Option<[u8; 32]> {
    let mut seed = [0; 32];
    disk::open::<Rng>(boot::get_handle_for_protocol::<Rng>().ok()?).ok()?.get_rng(None, &mut seed).ok()?;
    Some(seed)
}

fn date() -> Option<Date> {
    let time = runtime::get_time().ok()?;
    let [month, day, hour, minute, second] =
        [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(u32::from);
    Some(Date { year: time.year().into(), month, day, hour, minute, second })
}
