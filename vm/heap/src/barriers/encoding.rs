//! The test-only form of a stored reference, under the feature `encoded-references`.
//!
//! A collector that moves objects while the program runs must see every load. With this feature no slot holds an address
//! that can be used as it is, so a program runs only if every access to a reference goes through the barrier set.

use super::{Machine, Operation};

/// Encodes the word of a slot that has `bits` bits, or decodes it: the low half flips the high half. Null stays zero,
/// as fresh memory has it. Without the feature, it is no code at all.
#[inline(always)]
pub(crate) fn scramble<M: Machine>(machine: &mut M, word: M::Value, bits: u32) -> M::Value {
    if !cfg!(feature = "encoded-references") {
        return word;
    }
    let low_half = machine.with_constant(Operation::And, word, (1 << (bits / 2)) - 1);
    let flips = machine.with_constant(Operation::ShiftLeft, low_half, (bits / 2).into());
    machine.binary(Operation::Xor, word, flips)
}
