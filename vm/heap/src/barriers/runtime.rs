//! Accesses for the runtime alone: typed forms that act now, and the bulk operations.

use ibrik_platform::Region;

use super::{Barrier, BarrierSet, Decorators, Immediate, Stub, card_table, g1, log};
use crate::object::{HEADER_SIZE, ObjectRef, ReferenceWidth, array_base_offset};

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

    /// Copies elements between reference arrays as if through a temporary one.
    ///
    /// # Safety
    /// Both are reference arrays, and both ranges lie within them.
    #[inline]
    pub unsafe fn copy_references(
        self,
        source: ObjectRef,
        source_index: usize,
        destination: ObjectRef,
        destination_index: usize,
        length: usize,
    ) {
        let from = source.address() + self.element_offset(source_index);
        let to = destination.address() + self.element_offset(destination_index);
        let slots = Region::new(to, length << self.width.shift());
        // SAFETY: the caller's promise.
        unsafe {
            if self.has_g1(Barrier::Pre) && log::is_marking() {
                self.log_slots(slots);
            }
            match self.width {
                ReferenceWidth::Compressed => copy_whole_slots(from as *const u32, to as *mut u32, length),
                ReferenceWidth::Full => copy_whole_slots(from as *const u64, to as *mut u64, length),
            }
            if self.has(Barrier::Post) {
                card_table::dirty_range(slots);
            }
        }
    }

    /// # Safety
    /// The range holds only reference slots.
    #[cold]
    unsafe fn log_slots(self, slots: Region) {
        for slot in (slots.start..slots.end).step_by(self.width.bytes()) {
            // SAFETY: the caller's promise.
            Stub::LogSlot(self.width).expand(&mut unsafe { Immediate::new() }, slot as u64);
        }
    }

    /// Copies elements in ascending order until `accepts` refuses one, and gives the number copied. Null is always
    /// accepted.
    ///
    /// # Safety
    /// As for [`BarrierSet::copy_references`]; the ranges do not overlap, and `accepts` reaches no safepoint.
    #[inline]
    pub unsafe fn copy_references_checked(
        self,
        source: ObjectRef,
        source_index: usize,
        destination: ObjectRef,
        destination_index: usize,
        length: usize,
        mut accepts: impl FnMut(ObjectRef) -> bool,
    ) -> usize {
        for index in 0..length {
            let (from, to) =
                (self.element_offset(source_index + index), self.element_offset(destination_index + index));
            // SAFETY: the caller's promise.
            let element = unsafe { self.read_reference(Decorators::IS_ARRAY, source, from) };
            if element.is_some_and(|element| !accepts(element)) {
                return index;
            }
            // SAFETY: the caller's promise.
            unsafe { self.write_reference(Decorators::IS_ARRAY, destination, to, element) };
        }
        length
    }

    /// Makes a copy of `source`, with a fresh mark word, at `address`.
    ///
    /// # Safety
    /// `address` was allocated with the size of `source`, and no safepoint has passed since.
    #[inline]
    pub unsafe fn clone_object(self, source: ObjectRef, address: usize) -> ObjectRef {
        let words = (source.size() - HEADER_SIZE) / size_of::<u64>();
        // SAFETY: the caller's promise, which also makes the copy a fresh object that needs no barrier.
        unsafe {
            let (from, to) = (source.address() + HEADER_SIZE, address + HEADER_SIZE);
            copy_whole_slots(from as *const u64, to as *mut u64, words);
            ObjectRef::initialize(address, source.shape())
        }
    }
}

/// Like `memmove`, but it never splits a slot, which would show another CPU half of a reference.
///
/// # Safety
/// Both ranges are valid and aligned.
#[inline]
unsafe fn copy_whole_slots<T: Copy>(from: *const T, to: *mut T, count: usize) {
    const GROUP: usize = 8;
    let grouped = count - count % GROUP;
    // SAFETY: every index is below `count`.
    let group =
        |index| unsafe { to.add(index).cast::<[T; GROUP]>().write(from.add(index).cast::<[T; GROUP]>().read()) };
    // SAFETY: as above. Being volatile keeps the loop from turning into a call that copies bytes.
    let single = |index| unsafe { to.add(index).write_volatile(from.add(index).read_volatile()) };
    if to.addr().wrapping_sub(from.addr()) >= count * size_of::<T>() {
        (0..count / GROUP).for_each(|index| group(index * GROUP));
        (grouped..count).for_each(single);
    } else {
        (grouped..count).rev().for_each(single);
        (0..count / GROUP).rev().for_each(|index| group(index * GROUP));
    }
}
