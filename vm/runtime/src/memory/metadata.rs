//! Memory below 4 GiB for what headers, dispatch tables and instructions name with 32 bits: classes and methods.

use ibrik_platform::Region;
use ibrik_platform::address_space::METADATA;
use spin::Mutex;

use super::Area;
use crate::statistics::Usage;
use crate::{Result, Thread, vm};

const GRANULE: usize = 32 * 1024;
const ALIGNMENT: usize = 8;

pub(crate) struct Metadata(Mutex<Area>);

impl Metadata {
    pub fn new() -> Self {
        Self(Mutex::new(Area::new(METADATA, GRANULE)))
    }

    pub fn usage(&self) -> Usage {
        self.0.lock().usage()
    }
}

/// Uninitialised, 8-aligned memory, which is freed when this is dropped. What it holds is not dropped.
pub(crate) struct Block(Region);

impl Block {
    pub fn new(thread: &Thread, size: usize) -> Result<Self> {
        let size = size.max(1).next_multiple_of(ALIGNMENT);
        thread.with_memory("Metaspace", || vm().metadata.0.lock().take(size)).map(Self)
    }

    /// Moves values to a new block.
    ///
    /// # Safety
    /// The result's borrow is not used once the block is dropped.
    pub unsafe fn with<T>(thread: &Thread, values: alloc::vec::Vec<T>) -> Result<(Self, &'static mut [T])> {
        const { assert!(align_of::<T>() <= ALIGNMENT && !core::mem::needs_drop::<T>()) };
        let block = Self::new(thread, size_of_val(&values[..]))?;
        let first = block.0.start as *mut T;
        // SAFETY: the block is new, aligned and large enough, and the caller's promise covers the lifetime.
        unsafe {
            first.copy_from_nonoverlapping(values.as_ptr(), values.len());
            Ok((block, core::slice::from_raw_parts_mut(first, values.len())))
        }
    }

    pub fn region(&self) -> Region {
        self.0
    }

    pub fn address(&self) -> u32 {
        self.0.start as u32
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: the block owns that part.
        unsafe { vm().metadata.0.lock().give_back(self.0) };
    }
}

/// The 32 bits that name something in this memory.
#[inline(always)]
pub(crate) fn narrow<T>(item: &T) -> u32 {
    core::ptr::from_ref(item) as u32
}

/// # Safety
/// `address` is what [`narrow`] gave for a `T` that is still there.
#[inline(always)]
pub(crate) unsafe fn widen<T>(address: u32) -> &'static T {
    // SAFETY: the caller's promise.
    unsafe { &*(address as usize as *const T) }
}
