//! The bytes that a call works on, whether they are in an array or outside the heap.

use core::ops::Range;

use ibrik_runtime::{Object, Result, Thread};

use crate::java_io::address::Address;

pub enum Bytes<'a> {
    Array(&'a Object, Range<usize>),
    Memory(Address<'a>, usize),
}

impl<'a> Bytes<'a> {
    pub fn array(thread: &Thread, array: &'a Object, offset: i32, length: i32) -> Result<Self> {
        let range = array.checked_range(offset, length);
        Ok(Self::Array(array, range.ok_or_else(|| thread.index_out_of_bounds(offset, array.length()))?))
    }

    pub fn memory(address: Address<'a>, length: i32) -> Self {
        Self::Memory(address, length as usize)
    }

    pub fn length(&self) -> usize {
        match self {
            Self::Array(_, range) => range.len(),
            Self::Memory(_, length) => *length,
        }
    }

    /// Where the byte at `offset` is until the next safepoint. It is no slice, as input and output may overlap.
    pub fn pointer(&self, offset: usize) -> *mut u8 {
        match self {
            Self::Array(array, range) => {
                array.with_elements_mut(|bytes: &mut [u8]| bytes.as_mut_ptr().wrapping_add(range.start + offset))
            }
            Self::Memory(_, 0) => core::ptr::dangling_mut(),
            Self::Memory(address, _) => address.pointer().wrapping_add(offset),
        }
    }

    /// Folds a checksum over the bytes, and lets other threads run between slices.
    pub fn fold(&self, thread: &Thread, mut sum: u32, update: fn(u32, &[u8]) -> u32) -> u32 {
        const SLICE: usize = 1 << 20;
        for offset in (0..self.length()).step_by(SLICE) {
            thread.poll();
            let length = SLICE.min(self.length() - offset);
            // SAFETY: the slice lies within the bytes, and `update` cannot reach a safepoint.
            sum = update(sum, unsafe { core::slice::from_raw_parts(self.pointer(offset), length) });
        }
        sum
    }
}
