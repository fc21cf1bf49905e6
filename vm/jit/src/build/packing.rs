//! The leaves of a small value as one word, so that on several CPUs one access reads or writes all of them.

use ibrik_classfile::bytecode::BinaryOperation;
use ibrik_classfile::{BasicType, Kind};
use ibrik_runtime::class::Leaf;
use ibrik_runtime::intrinsics::Math;

use super::Builder;
use crate::ir::{Inputs, NodeId, Op};

impl Builder<'_> {
    /// The bits of a primitive, of which only those of its size mean anything.
    pub(super) fn bits_as_long(&mut self, value: NodeId) -> NodeId {
        let bits = match self.graph.kind(value) {
            Kind::Float => self.compute(Op::Math(Math::Reinterpret), Kind::Int, &[value]),
            Kind::Double => self.compute(Op::Math(Math::Reinterpret), Kind::Long, &[value]),
            _ => value,
        };
        self.convert(bits, BasicType::Long)
    }

    /// `word` is the type that covers the leaves, which are primitives of at most four bytes.
    pub(super) fn pack(&mut self, leaves: &[Leaf], contents: &[NodeId], word: BasicType) -> NodeId {
        let mut packed = self.graph.constant(Kind::Long, 0);
        for (leaf, &content) in leaves.iter().zip(contents) {
            let size = leaf.basic_type.primitive_size().expect("the leaf is a primitive");
            let (bits, shift) = (self.bits_as_long(content), self.int(8 * leaf.offset as i32));
            let bits = self.binary_with(BinaryOperation::And, bits, (1 << (8 * size)) - 1);
            let placed = self.binary(BinaryOperation::ShiftLeft, bits, shift);
            packed = self.binary(BinaryOperation::Or, packed, placed);
        }
        if word == BasicType::Long { packed } else { self.convert(packed, BasicType::Int) }
    }

    pub(super) fn unpack(&mut self, leaves: &[Leaf], packed: NodeId) -> Inputs {
        let unpack = |leaf: &Leaf| {
            let shift = self.int(8 * leaf.offset as i32);
            let shifted = self.binary(BinaryOperation::UnsignedShiftRight, packed, shift);
            let bits = self.convert(shifted, BasicType::Int);
            match leaf.basic_type {
                BasicType::Float => self.compute(Op::Math(Math::Reinterpret), Kind::Float, &[bits]),
                narrow => self.convert(bits, narrow),
            }
        };
        leaves.iter().map(unpack).collect()
    }
}
