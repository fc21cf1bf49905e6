//! The card table's barrier: after a reference is stored, the byte that stands for the slot's 512 bytes is dirtied.
//!
//! Marks are always precise, so a collection scans dirty cards and nothing around them. They need no ordering: the
//! world stops before anyone reads the slots under them.

use ibrik_platform::address_space::{HEAP_TABLES, Region};

use super::{Barrier, Decorators, Machine, MemoryOrder, Operation, Scalar};

pub(crate) const CARD_SHIFT: u32 = 9;
/// The card of an address lies at `CARD_BASE + (address >> CARD_SHIFT)`.
pub(crate) const CARD_BASE: usize = HEAP_TABLES.start;
/// Zero, which aarch64 stores without loading a constant.
pub(crate) const DIRTY: u8 = 0;

pub(super) const NEEDS_NO_MARK: Decorators = Decorators::RAW
    .union(Decorators::IN_NATIVE)
    .union(Decorators::IS_NULL)
    .union(Decorators::FRESH_OBJECT)
    .union(Decorators::CARDS_DIRTY);

#[inline(always)]
pub(super) fn after_store<M: Machine>(machine: &mut M, decorators: Decorators, (base, offset): (M::Value, M::Value)) {
    if decorators.intersects(NEEDS_NO_MARK) {
        return;
    }
    machine.barrier(Barrier::Post, |machine| {
        let slot = machine.binary(Operation::Add, base, offset);
        let card = card_of(machine, slot);
        dirty(machine, card);
        Some(())
    });
}

/// The place of a slot's card.
#[inline(always)]
pub(super) fn card_of<M: Machine>(machine: &mut M, slot: M::Value) -> (M::Value, M::Value) {
    let index = machine.with_constant(Operation::ShiftRight, slot, CARD_SHIFT.into());
    (machine.constant(CARD_BASE as u64), index)
}

#[inline(always)]
pub(super) fn dirty<M: Machine>(machine: &mut M, card: (M::Value, M::Value)) {
    let dirty = machine.constant(DIRTY.into());
    let dirty = machine.narrow(dirty, Scalar::I8);
    machine.store(Scalar::I8, MemoryOrder::Plain, card, dirty);
}

/// Dirties every card that `slots` touches.
///
/// # Safety
/// `slots` is a committed part of the heap.
#[inline]
pub(crate) unsafe fn dirty_range(slots: Region) {
    if slots.is_empty() {
        return;
    }
    let (first, last) = (slots.start >> CARD_SHIFT, (slots.end - 1) >> CARD_SHIFT);
    // SAFETY: cards are committed with the heap that they cover.
    unsafe {
        let cards = (CARD_BASE + first) as *mut u8;
        cards.write(DIRTY);
        if last > first {
            cards.add(1).write_bytes(DIRTY, last - first);
        }
    }
}
