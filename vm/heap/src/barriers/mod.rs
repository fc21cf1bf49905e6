//! Heap accesses, each written once over a [`Machine`] and expanded for the collector that was chosen at boot.
//!
//! An access names a base and an offset. A reference is a full word to the caller, whatever the slot holds. A
//! primitive has its own [`Scalar`] type, which the caller extends; its base may be null and its offset an address.

pub(crate) mod card_table;
mod decorators;
mod immediate;
mod machine;
mod runtime;

pub use decorators::Decorators;
pub use immediate::Immediate;
pub use machine::{Machine, MemoryOrder, Operation, Scalar};

use crate::object::{COMPRESSION_SHIFT, ReferenceWidth};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Backend {
    CardTable,
}

/// The barriers of one heap. It is as cheap to copy as an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BarrierSet {
    backend: Backend,
    width: ReferenceWidth,
}

impl BarrierSet {
    /// The barriers of the generational collector. The runtime takes its set from [`crate::Heap::barriers`].
    pub const fn card_table(width: ReferenceWidth) -> Self {
        Self { backend: Backend::CardTable, width }
    }

    #[inline(always)]
    pub const fn reference_width(self) -> ReferenceWidth {
        self.width
    }

    #[inline(always)]
    pub fn load_reference<M: Machine>(
        self,
        machine: &mut M,
        decorators: Decorators,
        base: M::Value,
        offset: M::Value,
    ) -> M::Value {
        if self.compresses(decorators) {
            let bits = machine.load(Scalar::I32, decorators.order(), (base, offset));
            decompress(machine, bits)
        } else {
            machine.load(Scalar::I64, decorators.order(), (base, offset))
        }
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
        if self.compresses(decorators) {
            let bits = compress(machine, value);
            machine.store(Scalar::I32, decorators.order(), (base, offset), bits);
        } else {
            machine.store(Scalar::I64, decorators.order(), (base, offset), value);
        }
        self.after_store(machine, decorators, base, offset);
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
        let old = if self.compresses(decorators) {
            let (expected, value) = (compress(machine, expected), compress(machine, value));
            let bits = machine.compare_exchange(Scalar::I32, decorators.order(), (base, offset), expected, value);
            decompress(machine, bits)
        } else {
            machine.compare_exchange(Scalar::I64, decorators.order(), (base, offset), expected, value)
        };
        self.after_store(machine, decorators, base, offset);
        old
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
        let old = if self.compresses(decorators) {
            let value = compress(machine, value);
            let bits = machine.exchange(Scalar::I32, decorators.order(), (base, offset), value);
            decompress(machine, bits)
        } else {
            machine.exchange(Scalar::I64, decorators.order(), (base, offset), value)
        };
        self.after_store(machine, decorators, base, offset);
        old
    }

    #[inline(always)]
    pub fn load_primitive<M: Machine>(
        self,
        machine: &mut M,
        decorators: Decorators,
        scalar: Scalar,
        base: M::Value,
        offset: M::Value,
    ) -> M::Value {
        let value = machine.load(scalar, decorators.order(), (base, offset));
        mask_boolean(machine, decorators, value, Operation::NotEqual, 0)
    }

    #[inline(always)]
    pub fn store_primitive<M: Machine>(
        self,
        machine: &mut M,
        decorators: Decorators,
        scalar: Scalar,
        base: M::Value,
        offset: M::Value,
        value: M::Value,
    ) {
        let value = mask_boolean(machine, decorators, value, Operation::And, 1);
        machine.store(scalar, decorators.order(), (base, offset), value);
    }

    /// Gives the integer that the place held; the exchange happened if that is `expected`.
    #[inline(always)]
    pub fn compare_exchange_primitive<M: Machine>(
        self,
        machine: &mut M,
        decorators: Decorators,
        scalar: Scalar,
        base: M::Value,
        offset: M::Value,
        (expected, value): (M::Value, M::Value),
    ) -> M::Value {
        machine.compare_exchange(scalar, decorators.order(), (base, offset), expected, value)
    }

    #[inline(always)]
    pub fn exchange_primitive<M: Machine>(
        self,
        machine: &mut M,
        decorators: Decorators,
        scalar: Scalar,
        base: M::Value,
        offset: M::Value,
        value: M::Value,
    ) -> M::Value {
        machine.exchange(scalar, decorators.order(), (base, offset), value)
    }

    /// Adds to an integer atomically, and gives its old value.
    #[inline(always)]
    pub fn fetch_add_primitive<M: Machine>(
        self,
        machine: &mut M,
        decorators: Decorators,
        scalar: Scalar,
        base: M::Value,
        offset: M::Value,
        value: M::Value,
    ) -> M::Value {
        machine.fetch_add(scalar, decorators.order(), (base, offset), value)
    }

    #[inline(always)]
    fn compresses(self, decorators: Decorators) -> bool {
        self.width == ReferenceWidth::Compressed && !decorators.contains(Decorators::IN_NATIVE)
    }

    #[inline(always)]
    fn after_store<M: Machine>(self, machine: &mut M, decorators: Decorators, base: M::Value, offset: M::Value) {
        match self.backend {
            Backend::CardTable => card_table::after_store(machine, decorators, base, offset),
        }
    }
}

#[inline(always)]
fn compress<M: Machine>(machine: &mut M, reference: M::Value) -> M::Value {
    let shift = machine.constant(COMPRESSION_SHIFT.into());
    let word = machine.binary(Operation::ShiftRight, reference, shift);
    machine.narrow(word, Scalar::I32)
}

#[inline(always)]
fn decompress<M: Machine>(machine: &mut M, bits: M::Value) -> M::Value {
    let word = machine.widen(bits, Scalar::I32);
    let shift = machine.constant(COMPRESSION_SHIFT.into());
    machine.binary(Operation::ShiftLeft, word, shift)
}

#[inline(always)]
fn mask_boolean<M: Machine>(
    machine: &mut M,
    decorators: Decorators,
    byte: M::Value,
    operation: Operation,
    operand: u64,
) -> M::Value {
    if !decorators.contains(Decorators::MASK_BOOLEAN) {
        return byte;
    }
    let word = machine.widen(byte, Scalar::I8);
    let operand = machine.constant(operand);
    let masked = machine.binary(operation, word, operand);
    machine.narrow(masked, Scalar::I8)
}
