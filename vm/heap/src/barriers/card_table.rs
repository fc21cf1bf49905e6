//! The card table's barrier: after a reference is stored, the byte that stands for the slot's 512 bytes is dirtied.
//!
//! Marks are always precise, so a collection scans dirty cards and nothing around them. They need no ordering: only a
//! stopped world reads them.

use ibrik_platform::address_space::{HEAP_TABLES, Region};

use super::{Decorators, Machine, MemoryOrder, Operation, Scalar};

pub(crate) const CARD_SHIFT: u32 = 9;
/// The card of an address lies at `CARD_BASE + (address >> CARD_SHIFT)`.
pub(crate) const CARD_BASE: usize = HEAP_TABLES.start;
/// Zero, which aarch64 stores without loading a constant.
pub(crate) const DIRTY: u8 = 0;

const NEEDS_NO_MARK: Decorators =
    Decorators::RAW.union(Decorators::IN_NATIVE).union(Decorators::IS_NULL).union(Decorators::FRESH_OBJECT);

#[inline(always)]
pub(super) fn after_store<M: Machine>(machine: &mut M, decorators: Decorators, base: M::Value, offset: M::Value) {
    if decorators.intersects(NEEDS_NO_MARK) {
        return;
    }
    let slot = machine.binary(Operation::Add, base, offset);
    let shift = machine.constant(CARD_SHIFT.into());
    let index = machine.binary(Operation::ShiftRight, slot, shift);
    let table = machine.constant(CARD_BASE as u64);
    let dirty = machine.constant(DIRTY.into());
    let dirty = machine.narrow(dirty, Scalar::I8);
    machine.store(Scalar::I8, MemoryOrder::Plain, (table, index), dirty);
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
