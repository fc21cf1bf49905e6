//! The two encodings of a reference in an object, as types, so that a collector's loops test no flag.

use crate::object::{COMPRESSION_SHIFT, ObjectRef};

/// The address of a reference field or element. Only a stopped world reads and writes through one.
pub(crate) trait Slot: Copy {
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

macro_rules! slot {
    ($name:ident, $bits:ty, $shift:expr) => {
        #[derive(Clone, Copy)]
        pub(crate) struct $name(*mut $bits);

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
                unsafe { ObjectRef::from_address((self.0.read() as usize) << $shift) }
            }

            #[inline(always)]
            fn store(self, value: Option<ObjectRef>) {
                // SAFETY: the promise made to `at`.
                unsafe { self.0.write((ObjectRef::address_or_null(value) >> $shift) as $bits) }
            }
        }
    };
}

slot!(CompressedSlot, u32, COMPRESSION_SHIFT);
slot!(FullSlot, u64, 0);
