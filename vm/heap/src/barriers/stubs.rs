//! The slow paths of barriers. Each is written over a [`Machine`] like the rest, and exists once, out of line.

use super::{Backend, BarrierSet, Machine, MemoryOrder, log, references};
use crate::object::ReferenceWidth;

/// A routine that takes one word. A compiler generates each when it starts, such that it keeps every register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stub {
    /// Takes a full log, and empties it. It stands alone so that the others need not save registers for a call of Rust.
    HandOverLog,
    /// Takes a reference, and logs it unless it is null.
    LogReference,
    /// Takes the address of a slot, and does the same with what that holds.
    LogSlot(ReferenceWidth),
}

impl Stub {
    #[inline(always)]
    pub fn expand<M: Machine>(self, machine: &mut M, argument: M::Value) -> Option<()> {
        match self {
            Self::HandOverLog => {
                machine.call_leaf(log::HAND_OVER, argument);
                Some(())
            }
            Self::LogReference => log::append(machine, argument),
            Self::LogSlot(width) => {
                let place = (argument, machine.constant(0));
                let old = references::Format::Heap(width).load(machine, MemoryOrder::Plain, place);
                log::append(machine, old)
            }
        }
    }
}

impl BarrierSet {
    /// The stubs that this set's barriers call, each after those that it calls itself.
    pub fn stubs(self) -> impl Iterator<Item = Stub> {
        let all = [Stub::HandOverLog, Stub::LogReference, Stub::LogSlot(self.width)];
        all.into_iter().filter(move |_| self.backend == Backend::G1)
    }
}
