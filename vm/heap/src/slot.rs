//! The two encodings of a reference in an object, as types, so that a collector's loops test no flag.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};

use crate::barriers::{Immediate, encoding};
use crate::object::{COMPRESSION_SHIFT, ObjectRef};

/// The address of a reference field or element. A collector reads and writes through one, with no barrier.
/// Each access is whole but unordered, so marking may read while the program stores.
pub trait Slot: Copy {
    const SIZE: usize;

    /// # Safety
    /// A reference of this width lies at `address` for as long as the slot is used.
    unsafe fn at(address: usize) -> Self;

    fn address(self) -> usize;

    fn load(self) -> Option<ObjectRef>;

    fn store(self, value: Option<ObjectRef>);

    /// # Safety
    /// As for [`Slot::at`].
    #[inline(always)]
    unsafe fn field(object: ObjectRef, offset: u32) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::at(object.address() + offset as usize) }
    }
}

#[inline(always)]
fn scramble(word: u64, bits: u32) -> u64 {
    // SAFETY: it only computes.
    encoding::scramble(&mut unsafe { Immediate::new() }, word, bits)
}

macro_rules! slot {
    ($name:ident, $bits:ty, $atomic:ty, $shift:expr) => {
        #[derive(Clone, Copy)]
        pub struct $name(*mut $bits);

        impl Slot for $name {
            const SIZE: usize = size_of::<$bits>();

            #[inline(always)]
            unsafe fn at(address: usize) -> Self {
                Self(address as *mut $bits)
            }

            #[inline(always)]
            fn address(self) -> usize {
                self.0 as usize
            }

            #[inline(always)]
            fn load(self) -> Option<ObjectRef> {
                // SAFETY: the promise made to `at`.
                unsafe {
                    let word = scramble(<$atomic>::from_ptr(self.0).load(Relaxed).into(), <$bits>::BITS);
                    ObjectRef::from_address((word as usize) << $shift)
                }
            }

            #[inline(always)]
            fn store(self, value: Option<ObjectRef>) {
                let word = scramble((ObjectRef::address_or_null(value) >> $shift) as u64, <$bits>::BITS);
                // SAFETY: the promise made to `at`.
                unsafe { <$atomic>::from_ptr(self.0) }.store(word as $bits, Relaxed)
            }
        }
    };
}

slot!(CompressedSlot, u32, AtomicU32, COMPRESSION_SHIFT);
slot!(FullSlot, u64, AtomicU64, 0);
