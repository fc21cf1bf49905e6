//! The garbage-first collector: regions, parallel evacuation toward a pause goal, and concurrent marking.
//!
//! This module composes the parts: where an allocation goes, which collection runs, and what is given back after it.

mod background;
mod compact;
mod cycle;
mod evacuation;
mod marking;
mod policy;
mod refinement;
mod region;
mod regions;
mod remembered;
mod sweep;
mod verify;

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;

use ibrik_platform::{OutOfMemory, Region};

pub(crate) use self::background::Background;
use self::background::Phase;
use self::cycle::Cycle;
use self::evacuation::Plan;
use self::policy::{Pause, Policy};
use self::refinement::Refinement;
use self::region::{Bitmaps, LARGEST_SMALL_OBJECT, REGION_SIZE, RegionId, Traits};
use self::regions::Regions;
use crate::barriers::g1 as barrier;
use crate::collector::{Chunk, Collector};
use crate::heap::{CollectionKind, Config, Host, Request};
use crate::object::ObjectRef;
use crate::roots::Roots;
use crate::sizing::Reserve;
use crate::slot::Slot;
use crate::tables::BLOCK_SIZE;

/// Returning memory takes time, so a pause returns at most so many regions.
const MOST_TRIMMED: usize = 16;

pub(crate) struct G1 {
    host: Host,
    background: &'static Background,
    regions: Regions,
    policy: Policy,
    cycle: Cycle,
    young: Vec<RegionId>,
    /// How many of those the last collection has left.
    survivors: usize,
    /// The rest of the region that allocation is filling.
    eden: Chunk,
    /// The rest of the old region that pauses are filling.
    promotion_room: Region,
    /// The bytes of small objects and buffers in eden, and of all other objects.
    eden_bytes: usize,
    settled_bytes: usize,
    /// The bytes of small objects that the last collection has left young.
    survivor_bytes: usize,
}

const NO_EDEN: Chunk = Chunk { region: Region::new(0, 0), stale_end: 0 };

impl G1 {
    pub fn new(host: Host, config: &Config, pause_goal: Duration) -> Result<Self, OutOfMemory> {
        let regions = Regions::new(host.memory, config.max_size)?;
        let background: &Background = Box::leak(Box::new(Background::new()));
        barrier::install(host.scheduler, &background.marking);
        let mut g1 = Self {
            host,
            background,
            policy: Policy::new(regions.capacity(), config.initial_size, pause_goal),
            regions,
            cycle: Cycle::default(),
            young: Vec::new(),
            survivors: 0,
            eden: NO_EDEN,
            promotion_room: Region::new(0, 0),
            eden_bytes: 0,
            settled_bytes: 0,
            survivor_bytes: 0,
        };
        g1.policy.fit_eden(g1.room(), 0, false);
        Ok(g1)
    }

    pub fn background(&self) -> &'static Background {
        self.background
    }

    fn bitmaps(&self) -> Bitmaps {
        self.background.marking.bitmaps()
    }

    fn old(&self) -> usize {
        self.regions.taken() - self.young.len()
    }

    fn eden_regions(&self) -> usize {
        self.young.len() - self.survivors
    }

    /// The free regions that the program may fill.
    fn room(&self) -> usize {
        self.regions.free().saturating_sub(self.policy.reserve.withheld() / REGION_SIZE)
    }

    fn count_settled_bytes(&mut self) {
        self.settled_bytes = self.regions.all().map(|region| region.record().used.load(Relaxed)).sum();
    }

    /// Finds memory for an allocation that needs regions of its own, if the policy allows it.
    fn provide(&mut self, size: usize, spared: usize) -> Option<core::ops::Range<usize>> {
        let count = size.div_ceil(REGION_SIZE).max(1);
        if count > self.room() || self.eden_regions() >= self.policy.eden_limit {
            return None;
        }
        if count == 1 { self.regions.provide_one(spared) } else { self.regions.provide_run(count) }
    }

    fn take_young(&mut self, size: usize) -> Option<Chunk> {
        // The first touch of memory can be slow under a hypervisor. So eden takes new regions, and the program meets that
        // cost a little at a time, while the next pause finds used ones to copy into.
        let spared = self.policy.expected_copies(!self.cycle.candidates.is_empty());
        let run = self.provide(size, spared)?;
        self.young.extend(run.clone().map(RegionId));
        let chunk = self.regions.take(run, Traits::CONDEMNED);
        self.pace();
        // Cards are refined whenever what is left of eden has halved, so that few are left when it is full.
        let (left, tolerated) =
            (self.policy.eden_limit.saturating_sub(self.eden_regions()), self.policy.tolerated_cards());
        let is_time = (1..=3).any(|shift| left == self.policy.eden_limit >> shift);
        if is_time && self.old() * (REGION_SIZE / BLOCK_SIZE) > 4 * tolerated {
            self.background.refine(|refinement| refinement.start(self.regions.span(), tolerated));
        }
        Some(chunk)
    }

    /// A large object starts young like any other, so that a young collection frees it if it dies young.
    fn allocate_large(&mut self, size: usize) -> Option<Chunk> {
        let mut chunk = self.take_young(size)?;
        let start = chunk.region.start;
        RegionId::over(chunk.region).for_each(|region| region.set_large_object(start));
        RegionId::containing(start).record().used.store(size, Relaxed);
        self.settled_bytes += size;
        Some(chunk.split_off(size))
    }

    /// Makes every young region part of a collection.
    fn close_eden(&mut self) -> Vec<RegionId> {
        self.background.refine(Refinement::cancel);
        // The logs name young objects, which are about to move.
        barrier::flush_logs();
        (self.eden, self.eden_bytes, self.survivors, self.survivor_bytes) = (NO_EDEN, 0, 0, 0);
        core::mem::take(&mut self.young)
    }
}

impl Collector for G1 {
    fn used(&self) -> usize {
        self.settled_bytes + self.eden_bytes
    }

    fn occupied(&self) -> usize {
        self.regions.taken_size() - self.eden.region.size()
    }

    fn committed(&self) -> usize {
        self.regions.committed_size()
    }

    fn capacity(&self) -> usize {
        self.regions.taken_size() + self.regions.free() * REGION_SIZE
    }

    fn max_size(&self) -> usize {
        self.regions.max_size()
    }

    fn reserve(&mut self) -> &mut Reserve {
        &mut self.policy.reserve
    }

    fn release_free_memory(&mut self) {
        self.regions.trim(0, usize::MAX);
        Chunk::stale(self.promotion_room).zeroed();
    }

    fn adapt_to_machine(&mut self, max_size: Option<usize>) {
        // If the pool refuses the tables, it cannot give more regions either, which the capacity shows.
        let _ = self.regions.set_max_size(max_size);
        self.regions.review_capacity();
        barrier::install(self.host.scheduler, &self.background.marking);
        self.policy.restart(self.regions.capacity(), self.old());
        self.policy.fit_eden(self.room(), 0, false);
    }

    fn allocate(&mut self, size: usize) -> Option<Chunk> {
        if size > LARGEST_SMALL_OBJECT { self.allocate_large(size) } else { self.allocate_buffer(size, size) }
    }

    fn allocate_buffer(&mut self, least: usize, most: usize) -> Option<Chunk> {
        if self.eden.region.size() < least {
            self.eden = self.take_young(least)?;
        }
        let chunk = self.eden.split_off(most.min(self.eden.region.size()));
        self.eden_bytes += chunk.region.size();
        Some(chunk)
    }

    fn collect_partly<S: Slot>(
        &mut self,
        request: Request,
        wanted: usize,
        roots: &mut impl Roots,
        pending: &mut Option<ObjectRef>,
    ) -> Option<CollectionKind> {
        if request > Request::Marking {
            return None;
        }
        let start = (self.host.uptime)();
        self.review_phase();
        let starts_marking = match self.background.phase() {
            Phase::Marking => false,
            _ if request == Request::Marking => true,
            Phase::Rebuilding | Phase::Mixed => false,
            Phase::Idle | Phase::Clearing => {
                let coming = self.policy.expected_promotion(self.young.len()) + wanted / REGION_SIZE;
                self.old() > 0 && self.policy.is_marking_due(self.old() + coming)
            }
        };
        if starts_marking {
            self.prepare_marking();
        }
        let young_bytes = self.eden_bytes + self.survivor_bytes;
        let eden_was_full = self.eden_regions() >= self.policy.eden_limit;
        let (old, old_bytes) = self.take_candidates(young_bytes);
        let plan = Plan {
            young: self.close_eden(),
            old,
            tenuring_age: if starts_marking { 0 } else { self.policy.tenuring_age },
            // Survivors must not take the last room from promotion.
            survivor_limit: self.policy.eden_limit.div_ceil(4).min(self.regions.free() / 4),
            bitmaps: self.bitmaps(),
            is_marking: self.background.phase() == Phase::Marking,
        };
        self.regions.review_capacity();
        let mut outcome =
            evacuation::evacuate::<S>(self.host, &plan, &mut self.regions, &mut self.promotion_room, roots, pending);
        self.young = core::mem::take(&mut outcome.young);
        (self.survivors, self.survivor_bytes) = (self.young.len(), outcome.kept_young);
        self.count_settled_bytes();
        let pause = Pause { young: young_bytes, old: old_bytes, eden_was_full, start, end: (self.host.uptime)() };
        self.policy.after_evacuation(self.regions.capacity(), pause, &outcome);
        if starts_marking {
            self.start_marking::<S>(roots, *pending);
        }
        self.review_phase();
        self.pace();
        self.regions.trim(self.policy.working_size(self.old()) + wanted.div_ceil(REGION_SIZE), MOST_TRIMMED);
        self.fit(wanted).then_some(match () {
            () if outcome.has_failed => CollectionKind::FailedEvacuation,
            () if starts_marking => CollectionKind::ConcurrentStart,
            () if plan.old.is_empty() => CollectionKind::Young,
            () => CollectionKind::Mixed,
        })
    }

    fn collect_fully<S: Slot>(
        &mut self,
        request: Request,
        clears_soft: bool,
        wanted: usize,
        roots: &mut impl Roots,
        pending: &mut Option<ObjectRef>,
    ) -> bool {
        self.close_eden();
        barrier::set_marking(false);
        self.background.marking.abandon::<S>();
        self.cycle = Cycle::default();
        self.promotion_room = compact::collect::<S>(&mut self.regions, clears_soft, roots, pending);
        self.count_settled_bytes();
        self.regions.review_capacity();
        self.enter(Phase::Idle);

        let live = self.old();
        self.policy.appetite.limit_to(16 * self.used());
        self.policy.reserve.review(self.capacity(), self.occupied());
        if request == Request::FullShrinking {
            self.policy.appetite.start_small();
        }
        self.policy.plan_marking(self.regions.capacity(), live, live);
        let kept = match request {
            // A collection of the heap's own making keeps what the program is about to fill again.
            Request::Young | Request::Marking => self.policy.working_size(live),
            // Whoever takes the rest of the pool, the program can go on allocating.
            Request::FullShrinking => live + 3,
            _ => live + 3 + (self.policy.appetite.eden / REGION_SIZE).min(4 * live),
        };
        self.regions.trim(kept + wanted.div_ceil(REGION_SIZE), usize::MAX);
        self.fit(wanted)
    }

    fn fit(&mut self, wanted: usize) -> bool {
        let is_mixed = !self.cycle.candidates.is_empty();
        self.policy.fit_eden(self.room(), self.survivor_bytes, is_mixed);
        self.provide(wanted, 0).is_some()
    }

    fn visit_objects(&self, visit: &mut dyn FnMut(ObjectRef)) {
        for region in self.regions.all().filter(|region| region.record().used.load(Relaxed) != 0) {
            match region.large_object() {
                Some(object) => visit(object),
                None => self.bitmaps().starts.objects(region.extent()).for_each(&mut *visit),
            }
        }
    }

    fn verify<S: Slot>(&self, roots: &mut impl Roots, pending: Option<ObjectRef>) {
        verify::verify::<S>(self, roots, pending);
    }
}
