//! The barriers of the concurrent collector.
//!
//! *Before* a store, while marking is on, the reference that the slot held is logged, so that marking finds all that
//! was reachable when it began. A load from a weak slot logs what it has loaded, for the same reason.
//!
//! *After* a store that links two regions, the slot's card is dirtied if it is clean. There is no fence: the collector
//! stops the world between cleaning a card and reading the slots under it.

pub(crate) use super::log::{Sink, flush_logs, install, set_marking};

use super::card_table::{self, NEEDS_NO_MARK};
use super::{Barrier, Decorators, Likelihood, Machine, MemoryOrder, Operation, Scalar, Stub, log};
use crate::object::SHAPE_OFFSET;
use crate::shape::Shape;

pub(crate) const REGION_SHIFT: u32 = 20;
/// The bit that only a clean card has.
const CLEAN_BIT: u64 = 1;

/// Roots are scanned when marking begins, and a new object is no part of the snapshot.
pub(super) const NEEDS_NO_LOG: Decorators = Decorators::RAW
    .union(Decorators::IN_NATIVE)
    .union(Decorators::NO_KEEP_ALIVE)
    .union(Decorators::DESTINATION_UNINITIALIZED)
    .union(Decorators::FRESH_OBJECT);

/// `log_slot` is the stub for the slot's width.
#[inline(always)]
pub(super) fn before_store<M: Machine>(
    machine: &mut M,
    decorators: Decorators,
    (base, offset): (M::Value, M::Value),
    log_slot: Stub,
) {
    if decorators.intersects(NEEDS_NO_LOG) {
        return;
    }
    machine.barrier(Barrier::Pre, |machine| {
        log::only_if_marking(machine)?;
        let slot = machine.binary(Operation::Add, base, offset);
        machine.call_stub(log_slot, slot);
        Some(())
    });
}

/// The pre-barrier of an atomic update, which has the old reference at hand. Logging it afterwards is as good, since
/// marking ends only in a pause; and it keeps the result alive if the slot is weak.
#[inline(always)]
pub(super) fn after_replacing<M: Machine>(machine: &mut M, decorators: Decorators, old: M::Value) {
    if !decorators.intersects(NEEDS_NO_LOG) {
        log_if_marking(machine, Barrier::Pre, old);
    }
}

#[inline(always)]
pub(super) fn after_load<M: Machine>(
    machine: &mut M,
    decorators: Decorators,
    (base, offset): (M::Value, M::Value),
    loaded: M::Value,
) {
    if decorators.intersects(Decorators::RAW | Decorators::NO_KEEP_ALIVE) {
        return;
    }
    if decorators.intersects(Decorators::ON_WEAK | Decorators::ON_PHANTOM) {
        log_if_marking(machine, Barrier::KeepAlive, loaded);
    } else if decorators.contains(Decorators::ON_UNKNOWN) {
        machine.barrier(Barrier::KeepAlive, |machine| {
            log::only_if_marking(machine)?;
            let shape = machine.field(Scalar::I32, base, SHAPE_OFFSET);
            let referent = machine.field(Scalar::I16, shape, Shape::REFERENT_OFFSET);
            let is_referent = machine.binary(Operation::Equal, offset, referent);
            machine.only_if(is_referent, Likelihood::Usual)?;
            machine.call_stub(Stub::LogReference, loaded);
            Some(())
        });
    }
}

#[inline(always)]
pub(super) fn log_if_marking<M: Machine>(machine: &mut M, barrier: Barrier, reference: M::Value) {
    machine.barrier(barrier, |machine| {
        log::only_if_marking(machine)?;
        machine.call_stub(Stub::LogReference, reference);
        Some(())
    });
}

#[inline(always)]
pub(super) fn after_store<M: Machine>(
    machine: &mut M,
    decorators: Decorators,
    (base, offset): (M::Value, M::Value),
    value: M::Value,
) {
    if decorators.intersects(NEEDS_NO_MARK) {
        return;
    }
    machine.barrier(Barrier::Post, |machine| {
        let slot = machine.sum((base, offset));
        let difference = machine.binary(Operation::Xor, slot, value);
        let crosses_regions = machine.with_constant(Operation::And, difference, u64::MAX << REGION_SHIFT);
        machine.only_if(crosses_regions, Likelihood::Usual)?;
        if !decorators.contains(Decorators::NOT_NULL) {
            machine.only_if(value, Likelihood::Usual)?;
        }
        let card = card_table::card_of(machine, slot);
        let state = machine.load(Scalar::I8, MemoryOrder::Plain, card);
        let state = machine.widen(state, Scalar::I8);
        let is_clean = machine.with_constant(Operation::And, state, CLEAN_BIT);
        machine.only_if(is_clean, Likelihood::Rare)?;
        card_table::dirty(machine, card);
        Some(())
    });
}
