//! The accesses to one reference: what a slot holds, and the barriers around it.

use super::encoding::scramble;
use super::{Backend, Barrier, BarrierSet, Decorators, Machine, MemoryOrder, Operation, Scalar, Stub, card_table, g1};
use crate::object::{COMPRESSION_SHIFT, ReferenceWidth};

/// How a slot holds a reference.
#[derive(Clone, Copy)]
pub(super) enum Format {
    Heap(ReferenceWidth),
    Root,
}

impl Format {
    #[inline(always)]
    fn scalar(self) -> Scalar {
        if matches!(self, Self::Heap(ReferenceWidth::Compressed)) { Scalar::I32 } else { Scalar::I64 }
    }

    #[inline(always)]
    fn encode<M: Machine>(self, machine: &mut M, reference: M::Value) -> M::Value {
        match self {
            Self::Root => reference,
            Self::Heap(ReferenceWidth::Full) => scramble(machine, reference, u64::BITS),
            Self::Heap(ReferenceWidth::Compressed) => {
                let word = machine.with_constant(Operation::ShiftRight, reference, COMPRESSION_SHIFT.into());
                let word = scramble(machine, word, u32::BITS);
                machine.narrow(word, Scalar::I32)
            }
        }
    }

    #[inline(always)]
    fn decode<M: Machine>(self, machine: &mut M, bits: M::Value) -> M::Value {
        match self {
            Self::Root => bits,
            Self::Heap(ReferenceWidth::Full) => scramble(machine, bits, u64::BITS),
            Self::Heap(ReferenceWidth::Compressed) => {
                let word = machine.widen(bits, Scalar::I32);
                let word = scramble(machine, word, u32::BITS);
                machine.with_constant(Operation::ShiftLeft, word, COMPRESSION_SHIFT.into())
            }
        }
    }

    #[inline(always)]
    pub fn load<M: Machine>(self, machine: &mut M, order: MemoryOrder, place: (M::Value, M::Value)) -> M::Value {
        let bits = machine.load(self.scalar(), order, place);
        self.decode(machine, bits)
    }
}

impl BarrierSet {
    #[inline(always)]
    pub fn load_reference<M: Machine>(
        self,
        machine: &mut M,
        decorators: Decorators,
        base: M::Value,
        offset: M::Value,
    ) -> M::Value {
        let loaded = self.format(decorators).load(machine, decorators.order(), (base, offset));
        if self.has_g1(Barrier::KeepAlive) {
            g1::after_load(machine, decorators, (base, offset), loaded);
        }
        loaded
    }

    #[inline(always)]
    pub fn store_reference<M: Machine>(
        self,
        machine: &mut M,
        decorators: Decorators,
        base: M::Value,
        offset: M::Value,
        value: M::Value,
    ) {
        let (format, place) = (self.format(decorators), (base, offset));
        if self.has_g1(Barrier::Pre) {
            g1::before_store(machine, decorators, place, Stub::LogSlot(self.width));
        }
        let bits = format.encode(machine, value);
        machine.store(format.scalar(), decorators.order(), place, bits);
        self.after_store(machine, decorators, place, value);
    }

    /// Gives the reference that the slot held; the exchange happened if that is `expected`.
    #[inline(always)]
    pub fn compare_exchange_reference<M: Machine>(
        self,
        machine: &mut M,
        decorators: Decorators,
        base: M::Value,
        offset: M::Value,
        expected: M::Value,
        value: M::Value,
    ) -> M::Value {
        let (format, place) = (self.format(decorators), (base, offset));
        let (expected, new) = (format.encode(machine, expected), format.encode(machine, value));
        let old = machine.compare_exchange(format.scalar(), decorators.order(), place, expected, new);
        self.after_update(machine, decorators, place, old, value)
    }

    #[inline(always)]
    pub fn exchange_reference<M: Machine>(
        self,
        machine: &mut M,
        decorators: Decorators,
        base: M::Value,
        offset: M::Value,
        value: M::Value,
    ) -> M::Value {
        let (format, place) = (self.format(decorators), (base, offset));
        let new = format.encode(machine, value);
        let old = machine.exchange(format.scalar(), decorators.order(), place, new);
        self.after_update(machine, decorators, place, old, value)
    }

    #[inline(always)]
    fn format(self, decorators: Decorators) -> Format {
        if decorators.contains(Decorators::IN_NATIVE) { Format::Root } else { Format::Heap(self.width) }
    }

    /// Takes the bits that the slot held, and gives their reference.
    #[inline(always)]
    fn after_update<M: Machine>(
        self,
        machine: &mut M,
        decorators: Decorators,
        place: (M::Value, M::Value),
        old: M::Value,
        value: M::Value,
    ) -> M::Value {
        let old = self.format(decorators).decode(machine, old);
        if self.has_g1(Barrier::Pre) {
            g1::after_replacing(machine, decorators, old);
        }
        self.after_store(machine, decorators, place, value);
        old
    }

    #[inline(always)]
    fn after_store<M: Machine>(
        self,
        machine: &mut M,
        decorators: Decorators,
        place: (M::Value, M::Value),
        value: M::Value,
    ) {
        match self.backend {
            _ if !self.has(Barrier::Post) => (),
            Backend::CardTable => card_table::after_store(machine, decorators, place),
            Backend::G1 => g1::after_store(machine, decorators, place, value),
        }
    }
}
