//! Checks the regions after a pause. Eden's objects cannot be walked, so any address there passes for one.

use core::sync::atomic::Ordering::Relaxed;

use super::G1;
use super::background::Phase;
use super::region::{RegionId, Traits};
use super::remembered::is_remembered;
use crate::cards::CLEAN;
use crate::collector::Collector;
use crate::object::{ObjectRef, mark};
use crate::roots::Roots;
use crate::slot::Slot;
use crate::tables::CARDS;
use crate::verify::{Inspect, check_header, check_references};

pub(super) fn verify<S: Slot>(g1: &G1, roots: &mut impl Roots, pending: Option<ObjectRef>) {
    let mut end = 0;
    g1.visit_objects(&mut |object| {
        check_header(object);
        assert!(object.address() >= end, "{object:?} overlaps the one before it");
        end = object.address() + object.size();
        let [first, last] = [object.address(), end - 1].map(RegionId::containing);
        assert!(first == last.head(), "{object:?} goes beyond its region");
        assert!(object.mark_word().load(Relaxed) & mark::AGE_MASK != mark::AGE_MASK, "{object:?} is still retained");
    });
    check_references::<S>(g1, roots, pending);
}

impl Inspect for G1 {
    fn is_object(&self, address: usize) -> bool {
        if !self.regions.span().contains(address) || Traits::at(address).is_empty() {
            return false;
        }
        let region = RegionId::containing(address);
        match region.large_object() {
            Some(object) => object.address() == address,
            None => region.record().used.load(Relaxed) == 0 || self.bitmaps().starts.is_marked(address),
        }
    }

    fn is_remembered(&self, slot: usize, target: usize) -> bool {
        let (source, traits) = (RegionId::containing(slot), Traits::at(target));
        if !source.is_old() || source == RegionId::containing(target) || CARDS.get(slot) != CLEAN {
            return true;
        }
        let group = traits & Traits::GROUPS;
        let is_in_set = || is_remembered(slot, group) && source.record().remembered.load(Relaxed) & group.bits() != 0;
        traits.contains(Traits::OLD) && (group.is_empty() || self.background.phase() != Phase::Mixed || is_in_set())
    }
}
