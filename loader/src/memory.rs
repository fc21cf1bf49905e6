//! The firmware's memory. What the loader has allocated as data and not freed stays out of the kernel's pool.

use core::ptr::NonNull;

use ibrik_image::{Handover, Span};
use uefi::boot::{self, AllocateType, MemoryAttribute, MemoryDescriptor, MemoryType, PAGE_SIZE};
use uefi::mem::memory_map::{MemoryMap, MemoryMapMut};

use crate::{Failure, Result};

/// What the operating system may use once the boot services are gone. The kernel itself is loader code.
const FREE_AFTERWARDS: [MemoryType; 4] =
    [MemoryType::CONVENTIONAL, MemoryType::BOOT_SERVICES_CODE, MemoryType::BOOT_SERVICES_DATA, MemoryType::LOADER_CODE];

/// Whole pages, with whatever they held.
pub fn take(place: AllocateType, kind: MemoryType, size: usize) -> Option<&'static mut [u8]> {
    let count = size.div_ceil(PAGE_SIZE);
    let start = boot::allocate_pages(place, kind, count).ok()?;
    // SAFETY: the pages are ours, and memory that the firmware has used holds some value.
    Some(unsafe { core::slice::from_raw_parts_mut(start.as_ptr(), count * PAGE_SIZE) })
}

pub fn allocate(size: usize, purpose: &'static str) -> Result<&'static mut [u8]> {
    take(AllocateType::AnyPages, MemoryType::LOADER_DATA, size).ok_or(Failure::Memory(size.div_ceil(1 << 20), purpose))
}

/// # Safety
/// The pages come from [`take`] or [`allocate`].
pub unsafe fn free(pages: &'static mut [u8]) {
    let count = pages.len() / PAGE_SIZE;
    // SAFETY: the caller's promise, and this was the one reference. A failure only loses the pages.
    let _ = unsafe { boot::free_pages(NonNull::from(pages).cast(), count) };
}

pub fn span(entry: &MemoryDescriptor) -> Span {
    let start = entry.phys_start as usize;
    Span { start, end: start + entry.page_count as usize * PAGE_SIZE }
}

pub fn becomes_ram(entry: &&MemoryDescriptor) -> bool {
    FREE_AFTERWARDS.contains(&entry.ty) && entry.att.contains(MemoryAttribute::WRITE_BACK)
}

/// Ends the boot services, and records the memory that this leaves.
///
/// # Safety
/// No boot service and no protocol is used afterwards.
pub unsafe fn leave_firmware(handover: &mut Handover) {
    // SAFETY: the caller's promise.
    let mut map = unsafe { boot::exit_boot_services(None) };
    map.sort();
    map.entries().filter(becomes_ram).for_each(|entry| handover.add_ram(span(entry)));
}
