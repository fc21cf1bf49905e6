//! Checks the spaces after a collection, when they have no gaps. It borrows the marks to note where objects start.

use ibrik_platform::Region;

use super::spaces::{Name, YOUNG_START};
use super::{Serial, cards};
use crate::cards::CLEAN;
use crate::object::ObjectRef;
use crate::roots::Roots;
use crate::slot::Slot;
use crate::tables::{BLOCK_SIZE, CARDS, MARKS, SCRATCH};
use crate::verify::{Inspect, check_header, check_references};

pub(super) fn verify<S: Slot>(serial: &Serial, roots: &mut impl Roots, pending: Option<ObjectRef>) {
    let spaces = &serial.spaces;
    assert!(spaces[Name::Old].free().size() >= spaces[Name::From].used(), "no room to promote the survivors");
    for region in spaces.objects() {
        for block in (region.start..region.end).step_by(BLOCK_SIZE) {
            assert!(MARKS.get(block) == 0 && SCRATCH.get(block) == 0, "stale marks for block {block:#x}");
        }
        walk(region, &mut note_object);
    }
    check_references::<S>(serial, roots, pending);
    spaces.objects().into_iter().for_each(|region| MARKS.fill(region, 0));
}

pub(super) fn walk(region: Region, visit: &mut dyn FnMut(ObjectRef)) {
    let mut address = region.start;
    while address < region.end {
        // SAFETY: the space has no gaps; if it is corrupt, the first walk stops at the header.
        let object = unsafe { ObjectRef::from_address_unchecked(address) };
        visit(object);
        address += object.size();
    }
    assert!(address == region.end, "the last object ends at {address:#x}, beyond its space");
}

fn note_object(object: ObjectRef) {
    check_header(object);
    let extent = Region::new(object.address(), object.size());
    if extent.start < YOUNG_START {
        for block in (extent.start.next_multiple_of(BLOCK_SIZE)..extent.end).step_by(BLOCK_SIZE) {
            assert!(cards::first_object(block) == object, "the start table misses {object:?}");
        }
    }
    MARKS.try_mark(extent.start);
}

impl Inspect for Serial {
    fn is_object(&self, address: usize) -> bool {
        self.spaces.objects().iter().any(|region| region.contains(address)) && MARKS.is_marked(address)
    }

    fn is_remembered(&self, slot: usize, target: usize) -> bool {
        slot >= YOUNG_START || target < YOUNG_START || CARDS.get(slot) != CLEAN
    }
}
