//! The pause that copies the live objects out of the young regions, and out of some old ones.
//!
//! One CPU starts alone, and calls the others only if the work turns out to be worth waking them. An object that is
//! large, or for which there is no room, is *retained*: it stays, and its region with it.

mod queue;
mod worker;

use alloc::vec::Vec;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;

use ibrik_platform::Region;
use spin::Mutex;

use self::queue::Queue;
use self::worker::Worker;
use super::region::{Bitmaps, RegionId, Traits};
use super::regions::Regions;
use crate::barriers::card_table::DIRTY;
use crate::heap::Host;
use crate::object::{ObjectRef, mark};
use crate::references::{self, Discovery, Tracer};
use crate::roots::Roots;
use crate::slot::Slot;
use crate::tables::{BLOCK_SIZE, CARDS};

/// The bytes that the first CPU copies or scans before it calls the others.
const WORK_ALONE: usize = 256 << 10;
/// A large array of primitives stays young for at most so many collections.
const LARGE_TENURING_AGE: u32 = 2;

pub(super) struct Plan {
    pub young: Vec<RegionId>,
    pub old: Vec<RegionId>,
    /// An object that has survived this many collections is promoted; at most 6.
    pub tenuring_age: u32,
    /// Once this many regions are full of young survivors, the rest is promoted.
    pub survivor_limit: usize,
    pub bitmaps: Bitmaps,
    /// Whether a marking runs, which must take what is promoted for alive.
    pub is_marking: bool,
}

/// Sizes are in bytes.
pub(super) struct Outcome {
    /// The regions that are young now.
    pub young: Vec<RegionId>,
    pub kept_young: usize,
    pub promoted: usize,
    /// The blocks that were scanned for their cards, and those for a remembered set alone.
    pub dirty: usize,
    pub remembered: usize,
    /// The time spent on what does not depend on the size of the condemned regions.
    pub root_time: Duration,
    pub has_failed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Generation {
    Old,
    Young,
}

/// Where copies go. Every buffer starts on a block, so that no two CPUs share a word of a bitmap.
struct Destinations<'a> {
    regions: &'a mut Regions,
    /// The rest of the region that is being filled, by generation.
    room: [Region; 2],
    survivors: Vec<RegionId>,
    survivor_limit: usize,
}

impl Destinations<'_> {
    fn take(&mut self, generation: Generation, least: usize, most: usize) -> Option<Region> {
        let room = &mut self.room[generation as usize];
        if room.size() < least {
            let is_young = generation == Generation::Young;
            if is_young && self.survivors.len() >= self.survivor_limit {
                return None;
            }
            let run = self.regions.provide_one(0)?;
            *room = self.regions.take(run, if is_young { Traits::SURVIVOR } else { Traits::OLD }).region;
            self.survivors.extend(is_young.then(|| RegionId::containing(room.start)));
        }
        let buffer = Region::new(room.start, most.next_multiple_of(BLOCK_SIZE).min(room.size()));
        room.start = buffer.end;
        Some(buffer)
    }

    fn give_back(&mut self, generation: Generation, rest: Region) {
        let room = &mut self.room[generation as usize];
        if rest.end == room.start && RegionId::containing(rest.end - 1) == RegionId::containing(room.end - 1) {
            room.start = rest.start.next_multiple_of(BLOCK_SIZE);
        }
    }
}

/// What the CPUs share. The counters are read after they have finished, so they are relaxed.
struct Evacuation<'a> {
    plan: &'a Plan,
    /// The groups of the old regions that are condemned.
    groups: Traits,
    destinations: Mutex<Destinations<'a>>,
    queue: Queue,
    discovery: Mutex<Discovery>,
    /// By generation.
    copied: [AtomicUsize; 2],
    dirty: AtomicUsize,
    remembered: AtomicUsize,
}

impl Evacuation<'_> {
    /// Whether an object that is retained stays young.
    fn stays_young(&self, object: ObjectRef) -> bool {
        let region = RegionId::containing(object.address());
        region.large_object().is_some()
            && !object.shape().has_references()
            && u32::from(region.record().age.load(Relaxed)) < self.plan.tenuring_age.min(LARGE_TENURING_AGE)
    }
}

/// `promotion_room` is the rest of the old region that the last pause has filled.
pub(super) fn evacuate<S: Slot>(
    host: Host,
    plan: &Plan,
    regions: &mut Regions,
    promotion_room: &mut Region,
    roots: &mut impl Roots,
    pending: &mut Option<ObjectRef>,
) -> Outcome {
    let groups = plan.old.iter().fold(Traits::empty(), |all, region| all | region.traits()) & Traits::GROUPS;
    for region in plan.young.iter().chain(&plan.old) {
        // Eden's tables are clear already, and it counts its bytes elsewhere.
        if region.record().used.load(Relaxed) != 0 {
            region.clear_tables();
        }
        region.set_traits(Traits::CONDEMNED);
    }
    let sources = regions.all().filter(|region| region.is_old()).map(|region| match region.extent() {
        extent if region.usable().end == promotion_room.end => Region { end: promotion_room.start, ..extent },
        extent => extent,
    });
    let queue = Queue::new(sources.collect(), host.scheduler);
    let room = [*promotion_room, Region::new(0, 0)];
    let evacuation = Evacuation {
        plan,
        groups,
        destinations: Mutex::new(Destinations {
            regions,
            room,
            survivors: Vec::new(),
            survivor_limit: plan.survivor_limit,
        }),
        queue,
        discovery: Mutex::new(Discovery::new(false)),
        copied: Default::default(),
        dirty: 0.into(),
        remembered: 0.into(),
    };
    let root_time = trace::<S>(host, &evacuation, roots, pending);

    let (mut young, has_failed) = (Vec::new(), settle(&evacuation));
    let Destinations { regions, room, survivors, .. } = evacuation.destinations.into_inner();
    *promotion_room = room[Generation::Old as usize];
    for &region in plan.young.iter().chain(&plan.old) {
        match region.traits() {
            traits if traits == Traits::CONDEMNED => regions.give_back(region),
            traits if traits == Traits::SURVIVOR => young.push(region),
            _ => (),
        }
    }
    young.extend(survivors);
    young.iter().for_each(|region| region.set_traits(Traits::CONDEMNED));
    let [promoted, kept_young] = evacuation.copied.map(AtomicUsize::into_inner);
    let [dirty, remembered] = [evacuation.dirty, evacuation.remembered].map(AtomicUsize::into_inner);
    Outcome { young, kept_young, promoted, dirty, remembered, root_time, has_failed }
}

/// Copies all that is reachable, and gives the time that the roots took.
fn trace<S: Slot>(
    host: Host,
    evacuation: &Evacuation,
    roots: &mut impl Roots,
    pending: &mut Option<ObjectRef>,
) -> Duration {
    let start = (host.uptime)();
    let mut first = Worker::<S>::new(evacuation, true);
    roots.visit_strong(&mut |root| first.visit_root(root));
    first.visit_root(pending);
    let strong_time = (host.uptime)() - start;
    if !first.run(if host.scheduler.cpu_count() == 1 { usize::MAX } else { WORK_ALONE }) {
        first.share_all();
        host.scheduler.in_parallel(&|_| _ = Worker::<S>::new(evacuation, false).run(usize::MAX));
    }
    references::process(&mut first, roots.arbiter(), pending);
    let start = (host.uptime)();
    roots.sweep_weak(&mut |root| *root = root.and_then(|object| first.survivor(object)));
    strong_time + ((host.uptime)() - start)
}

/// Gives the regions with retained objects their next generation, and tells whether a small object is among those.
fn settle(evacuation: &Evacuation) -> bool {
    let Plan { young, old, bitmaps, is_marking, .. } = evacuation.plan;
    let mut has_failed = false;
    for &region in young.iter().chain(old).filter(|region| region.record().is_retained.swap(false, Relaxed)) {
        let (extent, record) = (region.extent(), region.record());
        let mut size = 0;
        for object in bitmaps.starts.objects(region.large_object().map_or(extent, |_| Region::new(extent.start, 1))) {
            object.mark_word().fetch_and(!mark::AGE_MASK, Relaxed);
            size += object.size();
            if *is_marking {
                bitmaps.marks.try_mark(object.address());
            }
        }
        record.used.store(size, Relaxed);
        record.marked.store(size, Relaxed);
        if let Some(object) = region.large_object() {
            let traits = if evacuation.stays_young(object) { Traits::SURVIVOR } else { Traits::OLD };
            RegionId::over(Region::new(extent.start, size)).for_each(|part| part.set_traits(traits));
            record.age.fetch_add(1, Relaxed);
        } else {
            has_failed = true;
            region.set_traits(Traits::OLD);
            CARDS.fill(extent, DIRTY);
        }
    }
    has_failed
}
