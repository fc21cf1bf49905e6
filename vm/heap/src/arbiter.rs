//! The say that native code has in a collection.
//!
//! Native code may hold an object in a way that no trace shows, and cannot be asked within a pause. So a collection
//! keeps the objects in doubt, with all that they reach, and clears or notifies no reference to any of that.

use alloc::vec::Vec;

use crate::object::ObjectRef;

/// What a collection must not free yet.
#[derive(Default)]
pub struct Doubt {
    /// Their owner has them among the weak roots.
    pub objects: Vec<ObjectRef>,
    /// Whether to keep the referents of all soft, weak and phantom references as well.
    pub delays_references: bool,
    /// The same for the objects whose finalizers are due.
    pub delays_finalization: bool,
}

/// It is called within the pause, between the trace from the strong roots and the processing of references.
pub trait Arbiter {
    fn review(&self, is_reached: &dyn Fn(ObjectRef) -> bool) -> Doubt;

    /// Follows a review that has found a doubt. It gets the references whose referents are only kept for that, and
    /// learns whether any finalizer is due or delayed. The references may be added to the weak roots.
    fn postpone(&self, references: &mut dyn Iterator<Item = ObjectRef>, has_finalizers: bool);
}
