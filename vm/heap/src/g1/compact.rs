//! The full collection: marks the whole heap on one CPU, and slides the small objects down through their regions.

use alloc::vec::Vec;
use core::sync::atomic::Ordering::Relaxed;

use ibrik_platform::Region;

use super::region::{REGION_SIZE, RegionId, Traits};
use super::regions::Regions;
use crate::cards::CLEAN;
use crate::forwarding::Forwarding;
use crate::iterate::{Plain, iterate};
use crate::marker;
use crate::moving::{move_words, prefetch};
use crate::object::{OBJECT_ALIGNMENT, ObjectRef};
use crate::roots::Roots;
use crate::slot::Slot;
use crate::tables::{BLOCK_SIZE, CARDS, MARKS, SCRATCH, SECOND_MARKS};

/// Leaves every object old, with its start in the second bitmap. Gives the rest of the last region that it has filled.
pub(super) fn collect<S: Slot>(
    regions: &mut Regions,
    clears_soft: bool,
    roots: &mut impl Roots,
    pending: &mut Option<ObjectRef>,
) -> Region {
    let all: Vec<_> = regions.all().collect();
    for region in &all {
        clear_marks(region.extent());
        SECOND_MARKS.fill(region.extent(), 0);
        region.record().used.store(0, Relaxed);
        region.record().remembered.store(0, Relaxed);
    }
    marker::mark::<S, _>(clears_soft, roots, pending);

    let small: Vec<_> = all.iter().filter(|region| region.large_object().is_none()).map(|it| it.usable()).collect();
    let mut ends = Vec::new();
    let rest = plan(&small, &mut ends);
    let large = all.iter().filter(|&&region| region.head() == region).filter_map(|region| region.large_object());
    let large = large.filter(|object| MARKS.is_marked(object.address()));
    large.clone().for_each(|object| SCRATCH.set(object.address(), (object.address() / OBJECT_ALIGNMENT) as u32));

    let mut forwarding = Forwarding { settled_end: 1 };
    forwarding.update_roots(roots, pending);
    small.iter().for_each(|&region| slide::<S>(forwarding, region));
    for object in large {
        let size = iterate::<S, _>(object, Plain, &mut forwarding);
        RegionId::containing(object.address()).record().used.store(size, Relaxed);
        ends.push(object.address() + size);
    }
    ends.into_iter().for_each(|end| regions.crop(end));

    for &region in all.iter().rev() {
        clear_marks(region.extent());
        if region.head().record().used.load(Relaxed) == 0 {
            regions.give_back(region);
        } else {
            region.set_traits(Traits::OLD);
            CARDS.fill(region.extent(), CLEAN);
        }
    }
    rest
}

fn clear_marks(range: Region) {
    MARKS.fill(range, 0);
    SCRATCH.fill(range, 0);
}

/// Gives each block a destination, such that the objects which start in it lie in one region. It notes where the objects
/// will end in each region but the last, and gives what is left of that.
fn plan(regions: &[Region], ends: &mut Vec<usize>) -> Region {
    let mut destinations = regions.iter();
    let mut room = Region::new(0, 0);
    for region in regions {
        let mut address = MARKS.next_marked(region.start, region.end);
        while address < region.end {
            let (first, mut size) = (address, 0);
            while address / BLOCK_SIZE == first / BLOCK_SIZE {
                prefetch(address + 1024);
                // SAFETY: the first marked word after the end of an object starts another.
                let one = unsafe { ObjectRef::from_address_unchecked(address) }.size();
                size += one;
                address = MARKS.next_marked(address + one, region.end);
            }
            while size > room.size() {
                ends.extend(Some(room.start).filter(|end| !end.is_multiple_of(REGION_SIZE)));
                room = *destinations.next().expect("objects fit in their own region");
            }
            SCRATCH.set(first, (room.start / OBJECT_ALIGNMENT) as u32 - MARKS.marked_before(first));
            room.start += size;
        }
    }
    Region { start: room.start.next_multiple_of(BLOCK_SIZE), end: room.end }
}

#[inline(never)]
fn slide<S: Slot>(mut forwarding: Forwarding, region: Region) {
    let mut address = MARKS.next_marked(region.start, region.end);
    while address < region.end {
        prefetch(address + 1024);
        // SAFETY: as in `plan`; objects only move down, so this one has not been overwritten.
        let object = unsafe { ObjectRef::from_address_unchecked(address) };
        let size = iterate::<S, _>(object, Plain, &mut forwarding);
        let destination = ObjectRef::address_or_null(forwarding.moved(Some(object)));
        if destination != address {
            // SAFETY: the plan has left room there.
            unsafe { move_words(address, destination, size) };
        }
        SECOND_MARKS.try_mark(destination);
        let used = &RegionId::containing(destination).record().used;
        used.store(used.load(Relaxed) + size, Relaxed);
        address = MARKS.next_marked(address + size, region.end);
    }
}
