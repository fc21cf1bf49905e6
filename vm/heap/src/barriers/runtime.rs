//! Accesses for the runtime alone: typed forms that act now.

use super::{Barrier, BarrierSet, Decorators, Immediate, g1};
use crate::object::{ObjectRef, array_base_offset};

impl BarrierSet {
    /// [`BarrierSet::load_reference`], now.
    ///
    /// # Safety
    /// `object` has a reference slot at `offset`.
    #[inline(always)]
    pub unsafe fn read_reference(self, decorators: Decorators, object: ObjectRef, offset: usize) -> Option<ObjectRef> {
        // SAFETY: the caller's promise; a slot holds null or an object.
        unsafe {
            let word = self.load_reference(&mut Immediate::new(), decorators, object.address() as u64, offset as u64);
            ObjectRef::from_address(word as usize)
        }
    }

    /// [`BarrierSet::store_reference`], now.
    ///
    /// # Safety
    /// `object` has a reference slot at `offset`.
    #[inline(always)]
    pub unsafe fn write_reference(
        self,
        decorators: Decorators,
        object: ObjectRef,
        offset: usize,
        value: Option<ObjectRef>,
    ) {
        // SAFETY: the caller's promise.
        let mut machine = unsafe { Immediate::new() };
        let value = ObjectRef::address_or_null(value) as u64;
        self.store_reference(&mut machine, decorators, object.address() as u64, offset as u64, value);
    }

    /// Follows every use of an object that was found through a weak root, such as the table of interned strings.
    #[inline]
    pub fn keep_alive(self, object: ObjectRef) {
        if self.has_g1(Barrier::KeepAlive) {
            // SAFETY: the barrier touches only its own data.
            g1::log_if_marking(&mut unsafe { Immediate::new() }, Barrier::KeepAlive, object.address() as u64);
        }
    }

    /// The offset of an element of a reference array.
    #[inline(always)]
    pub const fn element_offset(self, index: usize) -> usize {
        array_base_offset(self.width.shift()) + (index << self.width.shift())
    }
}
