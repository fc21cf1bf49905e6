//! Copies of many slots at once: parts of arrays, flat values and whole objects. They act now, for every tier.
//!
//! The decorators are those of the stores into the destination.

use ibrik_platform::Region;

use super::card_table::{self, NEEDS_NO_MARK};
use super::g1::NEEDS_NO_LOG;
use super::{Barrier, BarrierSet, Decorators, Immediate, Scalar, Stub, log};
use crate::object::{HEADER_SIZE, ObjectRef, ReferenceWidth};
use crate::shape::{Kind, Shape};

impl BarrierSet {
    /// Copies elements between two arrays of references, or two flat arrays of one class whose values hold references,
    /// as if through a third.
    ///
    /// # Safety
    /// The arrays are such, each comes with an index, and both ranges lie within them.
    #[inline(always)]
    pub unsafe fn copy_elements(
        self,
        decorators: Decorators,
        (source, source_index): (ObjectRef, usize),
        (destination, destination_index): (ObjectRef, usize),
        length: usize,
    ) {
        let shape = destination.shape();
        let (first, stride) = (shape.array_base_offset(), shape.element_offset(1) - shape.array_base_offset());
        let from = source.address() + first + source_index * stride;
        let to = Region::new(destination.address() + first + destination_index * stride, length * stride);
        // SAFETY: the caller's promise. An element with a reference is a multiple of that reference's size.
        unsafe {
            if self.has_g1(Barrier::Pre) && !decorators.intersects(NEEDS_NO_LOG) && log::is_marking() {
                self.log_elements(shape, to, stride);
            }
            if self.width == ReferenceWidth::Full || stride.is_multiple_of(size_of::<u64>()) {
                copy_whole_slots(from as *const u64, to.start as *mut u64, to.size() / size_of::<u64>());
            } else {
                copy_whole_slots(from as *const u32, to.start as *mut u32, to.size() / size_of::<u32>());
            }
            if self.has(Barrier::Post) && !decorators.intersects(NEEDS_NO_MARK) {
                card_table::dirty_range(to);
            }
        }
    }

    /// # Safety
    /// The range is made of whole elements of an array with this shape.
    #[cold]
    unsafe fn log_elements(self, shape: &Shape, elements: Region, stride: usize) {
        // SAFETY: the caller's promise.
        let log = |slot: usize| _ = Stub::LogSlot(self.width).expand(&mut unsafe { Immediate::new() }, slot as u64);
        for element in (elements.start..elements.end).step_by(stride) {
            if matches!(shape.kind(), Kind::ReferenceArray) {
                log(element);
                continue;
            }
            for run in [shape.first_run].iter().chain(shape.later_runs) {
                (0..run.count as usize).for_each(|slot| log(element + run.offset as usize + slot * self.width.bytes()));
            }
        }
    }

    /// Copies between reference arrays in ascending order until `accepts` refuses an element, and gives the number
    /// copied. Null is always accepted.
    ///
    /// # Safety
    /// As for [`BarrierSet::copy_elements`]; the ranges do not overlap, and `accepts` reaches no safepoint.
    #[inline]
    pub unsafe fn copy_references_checked(
        self,
        decorators: Decorators,
        (source, source_index): (ObjectRef, usize),
        (destination, destination_index): (ObjectRef, usize),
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
            unsafe { self.write_reference(decorators | Decorators::IS_ARRAY, destination, to, element) };
        }
        length
    }

    /// Copies one flat value, part by part. A part is its offset and its type, which is `None` for a reference.
    ///
    /// # Safety
    /// Each object has a value with these parts at the offset that comes with it.
    #[inline]
    pub unsafe fn copy_value(
        self,
        decorators: Decorators,
        (source, from): (ObjectRef, usize),
        (destination, to): (ObjectRef, usize),
        parts: impl Iterator<Item = (usize, Option<Scalar>)>,
    ) {
        // SAFETY: the caller's promise.
        let machine = &mut unsafe { Immediate::new() };
        let (source, destination) = (source.address() as u64, destination.address() as u64);
        for (offset, scalar) in parts {
            let (from, to) = ((from + offset) as u64, (to + offset) as u64);
            if let Some(scalar) = scalar {
                let value = self.load_primitive(machine, Decorators::PLAIN, scalar, source, from);
                self.store_primitive(machine, decorators, scalar, destination, to, value);
            } else {
                let value = self.load_reference(machine, Decorators::PLAIN, source, from);
                self.store_reference(machine, decorators, destination, to, value);
            }
        }
    }

    /// Does the post-barrier of every store into the object until the next safepoint.
    pub fn dirty_cards(self, object: ObjectRef) {
        if self.has(Barrier::Post) {
            // SAFETY: an object lies in committed memory.
            unsafe { card_table::dirty_range(Region::new(object.address(), object.size())) };
        }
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
#[inline(always)]
unsafe fn copy_whole_slots<T: Copy>(from: *const T, to: *mut T, count: usize) {
    /// Reads the first and the last group, which may overlap, before it copies what lies between them.
    #[inline(always)]
    unsafe fn by_groups<T: Copy, const GROUP: usize>(from: *const T, to: *mut T, count: usize, between: usize) {
        // SAFETY: no group starts after the last.
        let read = |index| unsafe { from.add(index).cast::<[T; GROUP]>().read() };
        // SAFETY: as above.
        let write = |index, group| unsafe { to.add(index).cast::<[T; GROUP]>().write(group) };
        let (first, last, copy) = (read(0), read(count - GROUP), |number| write(number * GROUP, read(number * GROUP)));
        if to.addr().wrapping_sub(from.addr()) >= count * size_of::<T>() {
            (1..between + 1).for_each(copy);
        } else {
            (1..between + 1).rev().for_each(copy);
        }
        write(0, first);
        write(count - GROUP, last);
    }
    // SAFETY: the caller's promise, and each count is at least that of its group.
    unsafe {
        match count {
            0 => (),
            1 => to.write(from.read()),
            2..4 => by_groups::<T, 2>(from, to, count, 0),
            4..8 => by_groups::<T, 4>(from, to, count, 0),
            8.. => by_groups::<T, 8>(from, to, count, (count - 1).max(8) / 8 - 1),
        }
    }
}
