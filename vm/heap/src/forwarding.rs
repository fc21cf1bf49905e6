//! Where a full collection moves an object: to its block's destination, plus the marked words before it in the block.
//!
//! That needs no header, so one pass both updates references and moves objects.

use crate::iterate::Visitor;
use crate::object::{OBJECT_ALIGNMENT, ObjectRef};
use crate::roots::Roots;
use crate::slot::Slot;
use crate::tables::{MARKS, SCRATCH};

#[derive(Clone, Copy)]
pub(crate) struct Forwarding {
    /// Nothing below this address is dead, so nothing there moves.
    pub settled_end: usize,
}

impl Forwarding {
    pub fn update_roots(self, roots: &mut impl Roots, pending: &mut Option<ObjectRef>) {
        let mut update = |root: &mut Option<ObjectRef>| *root = self.moved(*root).or(*root);
        roots.visit_strong(&mut update);
        roots.sweep_weak(&mut update);
        update(pending);
    }

    /// The new address of a live object that moves.
    #[inline(always)]
    pub fn moved(self, reference: Option<ObjectRef>) -> Option<ObjectRef> {
        let address = ObjectRef::address_or_null(reference);
        (address >= self.settled_end).then(|| {
            let word = SCRATCH.get(address) + MARKS.marked_before(address);
            // SAFETY: the object is there once the collection ends.
            unsafe { ObjectRef::from_address_unchecked(word as usize * OBJECT_ALIGNMENT) }
        })
    }
}

impl<S: Slot> Visitor<S> for Forwarding {
    #[inline(always)]
    fn visit(&mut self, slot: S) {
        if let Some(moved) = self.moved(slot.load()) {
            slot.store(Some(moved));
        }
    }
}
