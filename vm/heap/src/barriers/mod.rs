//! Heap accesses, each written once over a [`Machine`] and expanded for the collector that was chosen at boot.
//!
//! An access names a base and an offset. A reference is a full word to the caller, whatever the slot holds. A
//! primitive has its own [`Scalar`] type, which the caller extends; its base may be null and its offset an address.

pub(crate) mod card_table;
mod copies;
mod decorators;
pub(crate) mod encoding;
pub(crate) mod g1;
mod immediate;
mod log;
mod machine;
mod references;
mod runtime;
mod stubs;
#[cfg(all(test, target_os = "linux"))]
mod tests;

pub use decorators::Decorators;
pub use immediate::Immediate;
pub use machine::{Barrier, Leaf, Likelihood, Machine, MemoryOrder, Operation, Scalar, Symbol};
pub use stubs::Stub;

use crate::object::ReferenceWidth;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Backend {
    CardTable,
    G1,
}

/// The barriers of one heap. It is as cheap to copy as an integer. The runtime takes its set from
/// [`crate::Heap::barriers`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BarrierSet {
    backend: Backend,
    width: ReferenceWidth,
    #[cfg(feature = "omitted-barriers")]
    omitted: Option<Barrier>,
}

impl BarrierSet {
    const fn new(backend: Backend, width: ReferenceWidth) -> Self {
        Self {
            backend,
            width,
            #[cfg(feature = "omitted-barriers")]
            omitted: None,
        }
    }

    /// The barriers of the serial collector.
    pub const fn card_table(width: ReferenceWidth) -> Self {
        Self::new(Backend::CardTable, width)
    }

    /// The barriers of the concurrent collector.
    pub const fn g1(width: ReferenceWidth) -> Self {
        Self::new(Backend::G1, width)
    }

    /// The same set with one barrier missing, so that a test can show that it notices.
    #[cfg(feature = "omitted-barriers")]
    pub const fn without(self, barrier: Barrier) -> Self {
        Self { omitted: Some(barrier), ..self }
    }

    #[cfg(feature = "omitted-barriers")]
    fn has(self, barrier: Barrier) -> bool {
        self.omitted != Some(barrier)
    }

    #[cfg(not(feature = "omitted-barriers"))]
    #[inline(always)]
    fn has(self, _: Barrier) -> bool {
        true
    }

    #[inline(always)]
    fn has_g1(self, barrier: Barrier) -> bool {
        self.backend == Backend::G1 && self.has(barrier)
    }

    #[inline(always)]
    pub const fn reference_width(self) -> ReferenceWidth {
        self.width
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
    let masked = machine.with_constant(operation, word, operand);
    machine.narrow(masked, Scalar::I8)
}
