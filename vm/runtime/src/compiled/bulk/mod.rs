//! Rust functions that stand for the class library's loops over primitive arrays, in the interpreter and in compiled code.
//!
//! Each takes the thread and the arguments of its method, and reaches no safepoint. It may refuse, having changed nothing
//! that a second run would notice, and then the method itself runs. It does so if that would throw, if the processor
//! lacks the instructions, or if the thread is asked for a safepoint in the middle of a long array.

mod arrays;
mod crypto;
mod numbers;
mod operands;
mod text;

use core::ops::Range;

use ibrik_algorithms::Patience;

pub use self::text::chars_to_bytes;
use crate::{Method, Thread};

/// Any other result is an int.
pub const REFUSED: i64 = i64::MIN;

/// One of these functions. Where the method gives a reference, that is its last reference parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bulk {
    /// Of an `extern "C"` function that takes the thread and a word for each argument, and gives a long.
    pub address: usize,
    /// Whether it changes elements, and whether also a field.
    pub writes: bool,
    pub writes_fields: bool,
}

/// The first of these functions whose parameters fit the method's.
macro_rules! fitting {
    ($method:expr, $($function:expr),+) => {
        None$(.or_else(|| super::operands::Function::standing_for($function, $method)))+
    };
}
use fitting;

impl Bulk {
    /// The function for a method of the boot loader's.
    pub(crate) fn of(method: &Method) -> Option<Self> {
        let (class, name) = (method.class().name(), method.name());
        [text::find, arrays::find, numbers::find, crypto::find].into_iter().find_map(|find| find(method, class, name))
    }

    /// For a function whose parameters do not show that it writes.
    fn writing(self) -> Self {
        Self { writes: true, ..self }
    }
}

#[inline(always)]
fn range(start: i32, length: i32) -> Range<usize> {
    let start = start as u32 as usize;
    start..start + length as u32 as usize
}

#[inline(always)]
fn between(start: i32, end: i32) -> Range<usize> {
    start as u32 as usize..end as u32 as usize
}

impl Patience for &Thread {
    #[inline(always)]
    fn in_parts(self, length: usize, work: impl FnMut(Range<usize>) -> usize) -> Option<usize> {
        self.in_parts_unless_asked(length, work)
    }
}

/// Gives `work` all the elements in parts, unless the thread is asked for a safepoint between two.
#[inline(always)]
fn fold<T, Sum: Copy>(
    thread: &Thread,
    elements: &[T],
    mut sum: Sum,
    work: impl Fn(Sum, &[T]) -> Option<Sum>,
) -> Option<Sum> {
    let scale = size_of::<T>().div_ceil(size_of::<u64>());
    for (number, part) in elements.chunks(crate::thread::PART_LENGTH / scale).enumerate() {
        if number > 0 && thread.is_asked_to_yield() {
            return None;
        }
        sum = work(sum, part)?;
    }
    Some(sum)
}
