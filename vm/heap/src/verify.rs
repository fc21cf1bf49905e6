//! The checks of `-XX:+VerifyAfterGC` that hold for every collector. Each panics at the first fault.

use ibrik_platform::address_space::METADATA;

use crate::collector::Collector;
use crate::iterate::{Plain, Visitor, iterate};
use crate::object::{HEADER_SIZE, OBJECT_ALIGNMENT, ObjectRef};
use crate::roots::Roots;
use crate::slot::Slot;

pub(crate) trait Inspect: Collector {
    /// Whether an object starts at an aligned address, which may lie anywhere.
    fn is_object(&self, address: usize) -> bool;

    /// Whether a collection that moves the object at `target` would find the slot at `slot`.
    fn is_remembered(&self, slot: usize, target: usize) -> bool;
}

pub(crate) fn check_header(object: ObjectRef) {
    let shape = object.shape_address();
    assert!(METADATA.contains(shape) && shape.is_multiple_of(8), "{object:?} has the shape address {shape:#x}");
    assert!(object.size() >= HEADER_SIZE.max(object.shape().instance_size()), "{object:?} is too small");
}

pub(crate) fn check_references<S: Slot>(heap: &impl Inspect, roots: &mut impl Roots, pending: Option<ObjectRef>) {
    let mut check_root = |root: &mut Option<ObjectRef>| assert!(is_valid(heap, *root), "a root holds no {root:?}");
    roots.visit_strong(&mut check_root);
    roots.sweep_weak(&mut check_root);
    check_root(&mut { pending });
    heap.visit_objects(&mut |holder| _ = iterate::<S, _>(holder, Plain, &mut Checker { heap, holder }));
}

fn is_valid(heap: &impl Inspect, reference: Option<ObjectRef>) -> bool {
    reference
        .map(ObjectRef::address)
        .is_none_or(|address| address.is_multiple_of(OBJECT_ALIGNMENT) && heap.is_object(address))
}

struct Checker<'a, H> {
    heap: &'a H,
    holder: ObjectRef,
}

impl<S: Slot, H: Inspect> Visitor<S> for Checker<'_, H> {
    fn visit(&mut self, slot: S) {
        let (address, holder) = (slot.address(), self.holder);
        let Some(value) = slot.load() else { return };
        assert!(is_valid(self.heap, Some(value)), "slot {address:#x} of {holder:?} holds no {value:?}");
        assert!(
            self.heap.is_remembered(address, value.address()),
            "slot {address:#x} of {holder:?} holds {value:?} on a clean card"
        );
    }
}
