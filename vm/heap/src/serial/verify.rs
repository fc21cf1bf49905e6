//! Checks the heap after a collection, when no space has gaps, and panics at the first fault.
//!
//! It borrows the mark bitmap to note where objects start.

use ibrik_platform::Region;
use ibrik_platform::address_space::METADATA;

use super::bitmap;
use super::cards::{self, CLEAN};
use super::spaces::{Name, Spaces, YOUNG_START};
use super::tables::{BLOCK_SIZE, CARDS, MARKS, SCRATCH};
use crate::heap::Roots;
use crate::iterate::{Plain, Visitor, iterate};
use crate::object::{HEADER_SIZE, OBJECT_ALIGNMENT, ObjectRef};
use crate::slot::Slot;

pub(super) fn verify<S: Slot>(spaces: &Spaces, roots: &mut impl Roots, pending: Option<ObjectRef>) {
    let regions = spaces.objects();
    assert!(spaces[Name::Old].free().size() >= spaces[Name::From].used(), "no room to promote the survivors");
    for region in regions {
        for block in (region.start..region.end).step_by(BLOCK_SIZE) {
            assert!(MARKS.get(block) == 0 && SCRATCH.get(block) == 0, "stale marks for block {block:#x}");
        }
        walk(region, check_layout);
    }

    let mut checker = Checker { regions, holder: None };
    let mut check_root = |root: &mut Option<ObjectRef>| assert!(checker.is_valid(*root), "a root holds no {root:?}");
    roots.visit_strong(&mut check_root);
    roots.sweep_weak(&mut check_root);
    check_root(&mut { pending });
    for region in regions {
        walk(region, |object| {
            checker.holder = Some(object);
            iterate::<S, _>(object, Plain, &mut checker)
        });
    }
    regions.into_iter().for_each(|region| MARKS.fill(region, 0));
}

/// Calls `step`, which gives an object's size, for each object of `region`.
pub(super) fn walk(region: Region, mut step: impl FnMut(ObjectRef) -> usize) {
    let mut address = region.start;
    while address < region.end {
        // SAFETY: the space has no gaps; if it is corrupt, the first walk stops at the header.
        address += step(unsafe { ObjectRef::from_address_unchecked(address) });
    }
    assert!(address == region.end, "the last object ends at {address:#x}, beyond its space");
}

fn check_layout(object: ObjectRef) -> usize {
    let shape = object.shape_address();
    assert!(METADATA.contains(shape) && shape.is_multiple_of(8), "{object:?} has the shape address {shape:#x}");
    let extent = Region::new(object.address(), object.size());
    assert!(extent.size() >= HEADER_SIZE.max(object.shape().instance_size()), "{object:?} is too small");
    if extent.start < YOUNG_START {
        for block in (extent.start.next_multiple_of(BLOCK_SIZE)..extent.end).step_by(BLOCK_SIZE) {
            assert!(cards::first_object(block) == object, "the start table misses {object:?}");
        }
    }
    bitmap::try_mark(extent.start);
    extent.size()
}

struct Checker {
    regions: [Region; 3],
    holder: Option<ObjectRef>,
}

impl Checker {
    fn is_valid(&self, reference: Option<ObjectRef>) -> bool {
        reference.map(ObjectRef::address).is_none_or(|address| {
            address.is_multiple_of(OBJECT_ALIGNMENT)
                && self.regions.iter().any(|region| region.contains(address))
                && bitmap::is_marked(address)
        })
    }
}

impl<S: Slot> Visitor<S> for Checker {
    fn visit(&mut self, slot: S) {
        let (address, value, holder) = (slot.address(), slot.load(), self.holder);
        assert!(self.is_valid(value), "slot {address:#x} of {holder:?} holds no {value:?}");
        if address < YOUNG_START && ObjectRef::address_or_null(value) >= YOUNG_START {
            assert!(
                CARDS.get(address) != CLEAN,
                "slot {address:#x} of {holder:?} holds a young object on a clean card"
            );
        }
    }
}
