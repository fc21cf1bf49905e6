//! The decoded form of a method's code, which the interpreter, the collector's maps and the compiler share.
//!
//! Positions are indices into [`Body::instructions`]. There is no `wide`, and subroutines are inlined: a `jsr` becomes
//! `Null; Goto` to a private copy of the subroutine, and a `ret` becomes a `Goto` back.

mod decode;
mod instruction;
mod subroutines;

use alloc::boxed::Box;
use alloc::vec::Vec;

pub use decode::decode;
pub(crate) use decode::decode_verbatim;
pub use instruction::{BinaryOperation, Condition, Instruction};
pub(crate) use subroutines::inline;
pub use subroutines::{MAX_INLINED_SIZE, MAX_SUBROUTINE_DEPTH};

use crate::Error;
pub use crate::Kind;

/// Decoded code. Every branch, switch and handler position in it is a valid index.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Body {
    pub instructions: Vec<Instruction>,
    /// Each instruction's byte offset in the class file's code. Inlined subroutines repeat offsets, out of order.
    pub bcis: Vec<u16>,
    /// In the order in which they are tried.
    pub handlers: Vec<Handler>,
    pub switches: Vec<Switch>,
    pub max_stack: u16,
    pub max_locals: u16,
}

impl Body {
    /// Every position that the instruction at `index` may jump to, apart from the next one and handlers.
    pub fn targets(&self, index: u32) -> impl Iterator<Item = u32> {
        let (first, cases) = match self.instructions[index as usize] {
            Instruction::Switch(switch) => {
                let switch = &self.switches[switch as usize];
                (Some(switch.default), &*switch.targets)
            }
            other => (other.target(), &[][..]),
        };
        first.into_iter().chain(cases.iter().copied())
    }

    pub(crate) fn error(&self, index: u32, reason: &'static str) -> Error {
        Error::Code { bci: self.bcis.get(index as usize).copied().unwrap_or(0), reason }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handler {
    pub start: u32,
    /// Exclusive, and greater than `start`.
    pub end: u32,
    pub target: u32,
    /// The pool index of a class, or 0 to catch everything.
    pub catch_type: u16,
}

impl Handler {
    #[inline]
    pub fn covers(&self, index: u32) -> bool {
        (self.start..self.end).contains(&index)
    }
}

/// A `tableswitch` or `lookupswitch`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Switch {
    pub keys: SwitchKeys,
    /// One for each key.
    pub targets: Box<[u32]>,
    pub default: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SwitchKeys {
    /// Consecutive keys.
    Dense { low: i32 },
    /// Keys in increasing order.
    Sparse(Box<[i32]>),
}

impl Switch {
    /// The position of `key` in `targets`, or `None` for the default.
    #[inline]
    pub fn case_of(&self, key: i32) -> Option<usize> {
        match &self.keys {
            SwitchKeys::Dense { low } => {
                Some(key.wrapping_sub(*low) as u32 as usize).filter(|&case| case < self.targets.len())
            }
            SwitchKeys::Sparse(keys) => keys.binary_search(&key).ok(),
        }
    }

    #[inline]
    pub fn target(&self, key: i32) -> u32 {
        self.case_of(key).map_or(self.default, |case| self.targets[case])
    }

    /// Each key, in increasing order, with its target.
    pub fn cases(&self) -> impl ExactSizeIterator<Item = (i32, u32)> {
        self.targets.iter().enumerate().map(|(case, &target)| match &self.keys {
            SwitchKeys::Dense { low } => (low + case as i32, target),
            SwitchKeys::Sparse(keys) => (keys[case], target),
        })
    }

    fn targets_mut(&mut self) -> impl Iterator<Item = &mut u32> {
        self.targets.iter_mut().chain([&mut self.default])
    }
}
