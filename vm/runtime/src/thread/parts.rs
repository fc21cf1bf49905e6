//! Long operations on arrays and memory go in parts, so that a pause waits for one part at most.

use core::ops::Range;

use super::Thread;
use crate::Result;

/// The elements or bytes in one part.
pub const PART_LENGTH: usize = 1 << 17;

impl Thread {
    /// Gives `work` each part of `0..length`, the last first if it goes `backwards`, with a safepoint between two.
    #[inline]
    pub fn in_parts(
        &self,
        length: usize,
        backwards: bool,
        mut work: impl FnMut(Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let count = length.div_ceil(PART_LENGTH);
        (0..count).try_for_each(|step| {
            if step > 0 {
                self.poll();
            }
            let start = PART_LENGTH * if backwards { count - 1 - step } else { step };
            work(start..length.min(start + PART_LENGTH))
        })
    }

    /// The same for work that cannot reach a safepoint: it is given up if the thread is asked for one. `work` says how
    /// many elements of a part it has passed, and the result is the first that it has not.
    #[inline(always)]
    pub(crate) fn in_parts_unless_asked(
        &self,
        length: usize,
        mut work: impl FnMut(Range<usize>) -> usize,
    ) -> Option<usize> {
        let mut start = 0;
        loop {
            let end = length.min(start + PART_LENGTH);
            start += work(start..end);
            if start < end || end == length {
                return Some(start);
            }
            if self.is_asked_to_yield() {
                return None;
            }
        }
    }
}
