//! Memory below 4 GiB for what headers, dispatch tables and instructions name with 32 bits: classes and methods.

use core::mem::MaybeUninit;

use ibrik_platform::address_space::METADATA;
use ibrik_platform::{OutOfMemory, Region};
use spin::Mutex;

use crate::statistics::Usage;
use crate::{Result, Thread, vm};

const COMMIT_STEP: usize = 64 * 1024;

/// What is committed and not yet handed out.
static FREE: Mutex<Region> = Mutex::new(Region::new(METADATA.start, 0));

/// Gives zeroed, 8-aligned memory.
pub(crate) fn allocate_bytes(thread: &Thread, size: usize) -> Result<usize> {
    let size = size.next_multiple_of(8);
    thread.with_memory("Metaspace", || {
        let mut free = FREE.lock();
        if free.size() < size {
            let addition = Region::new(free.end, (size - free.size()).next_multiple_of(COMMIT_STEP));
            if addition.end > METADATA.end {
                return Err(OutOfMemory);
            }
            vm().platform.memory().commit(addition)?;
            free.end = addition.end;
        }
        free.start += size;
        Ok(free.start - size)
    })
}

pub(crate) fn allocate<T>(thread: &Thread, value: T) -> Result<&'static T> {
    Ok(&allocate_all(thread, core::iter::once(value))?[0])
}

pub(crate) fn allocate_all<T>(thread: &Thread, values: impl ExactSizeIterator<Item = T>) -> Result<&'static mut [T]> {
    const { assert!(align_of::<T>() <= 8) };
    let length = values.len();
    let start = allocate_bytes(thread, length * size_of::<T>())? as *mut MaybeUninit<T>;
    // SAFETY: the memory is new, aligned, large enough and never freed.
    let slots = unsafe { core::slice::from_raw_parts_mut(start, length) };
    let written = slots.iter_mut().zip(values).map(|(slot, value)| slot.write(value)).count();
    // SAFETY: so many are written.
    Ok(unsafe { core::slice::from_raw_parts_mut(start.cast(), written) })
}

pub(crate) fn usage() -> Usage {
    let free = FREE.lock();
    Usage { used: free.start - METADATA.start, committed: free.end - METADATA.start }
}

/// The 32 bits that name something in this memory.
#[inline(always)]
pub(crate) fn narrow<T>(item: &T) -> u32 {
    core::ptr::from_ref(item) as u32
}

/// # Safety
/// `address` is what [`narrow`] gave for a `T`.
#[inline(always)]
pub(crate) unsafe fn widen<T>(address: u32) -> &'static T {
    // SAFETY: the caller's promise.
    unsafe { &*(address as usize as *const T) }
}
