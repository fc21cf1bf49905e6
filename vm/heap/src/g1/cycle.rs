//! What pauses do for a concurrent cycle: start and end its marking, and choose the old regions to evacuate.

use alloc::vec::Vec;
use core::sync::atomic::Ordering::Relaxed;

use ibrik_platform::Region;

use super::G1;
use super::background::Phase;
use super::region::{GROUP_COUNT, REGION_SIZE, RegionId, Traits};
use crate::barriers::g1 as barrier;
use crate::collector::Collector;
use crate::heap::{CollectionKind, Report};
use crate::object::ObjectRef;
use crate::roots::Roots;
use crate::slot::Slot;

/// A fuller region is evacuated only while less than half of the heap would be free.
const CHEAP_TO_EVACUATE: usize = REGION_SIZE / 2;
/// A fuller region never is.
const WORTH_EVACUATING: usize = REGION_SIZE / 100 * 85;

/// The figures of the running cycle, in regions.
#[derive(Default)]
pub(super) struct Cycle {
    /// The old regions that wait for a mixed pause, the emptiest last.
    pub candidates: Vec<RegionId>,
    /// The old regions at the start of the phase, and how many more there may be by its end.
    old_at_start: usize,
    allowed_growth: usize,
    /// What the old regions have grown by in earlier phases.
    growth: usize,
    live: usize,
}

impl G1 {
    pub(super) fn enter(&mut self, phase: Phase) {
        self.background.enter(phase, self.regions.span());
        self.cycle.old_at_start = self.old();
        self.cycle.allowed_growth = (self.room() * 3 / 5).max(1);
    }

    fn growth(&self) -> usize {
        self.old().saturating_sub(self.cycle.old_at_start)
    }

    /// Asks as much of the background work as the program has used of the room, so that it ends in time.
    pub(super) fn pace(&self) {
        if matches!(self.background.phase(), Phase::Marking | Phase::Rebuilding) {
            let growth = self.growth() + self.policy.expected_promotion(self.young.len());
            // The first quarter is free, which gives the background threads time to start.
            let share = (growth as f64 / self.cycle.allowed_growth as f64 - 0.25) / 0.75;
            self.background.set_due((share * (self.cycle.old_at_start * REGION_SIZE) as f64) as usize);
        }
    }

    /// Moves on from a phase whose work is done.
    pub(super) fn review_phase(&mut self) {
        match self.background.phase() {
            Phase::Rebuilding if self.background.has_swept() => {
                self.policy.note_runway(self.cycle.growth + self.growth());
                self.enter(Phase::Mixed);
            }
            Phase::Mixed if self.cycle.candidates.is_empty() => self.end_cycle(),
            Phase::Clearing if self.background.has_swept() => self.enter(Phase::Idle),
            _ => (),
        }
    }

    fn end_cycle(&mut self) {
        self.cycle.candidates.drain(..).for_each(|region| region.set_traits(Traits::OLD));
        self.policy.plan_marking(self.regions.capacity(), self.old(), self.cycle.live);
        self.enter(Phase::Clearing);
    }

    /// Cuts short what is left of the last cycle.
    pub(super) fn prepare_marking(&mut self) {
        if matches!(self.background.phase(), Phase::Rebuilding | Phase::Mixed) {
            self.end_cycle();
        }
        while self.background.clear_a_region() {}
    }

    /// Nothing is young.
    pub(super) fn start_marking<S: Slot>(&mut self, roots: &mut impl Roots, pending: Option<ObjectRef>) {
        self.regions.all().for_each(|region| region.record().marked.store(0, Relaxed));
        self.background.marking.start::<S, _>(self.policy.reserve.memory_is_short(), roots, pending);
        barrier::set_marking(true);
        self.enter(Phase::Marking);
    }

    /// Serves the background work: it is refinement's fence, and ends a marking that has run out of objects.
    pub(crate) fn pause<S: Slot, R: Roots>(
        &mut self,
        roots: &mut R,
        pending: &mut Option<ObjectRef>,
    ) -> Option<Report> {
        let was_fence = self.background.refine(|refinement| refinement.pass_fence()) == Some(true);
        if was_fence || self.background.phase() != Phase::Marking {
            return None;
        }
        let before = self.used();
        barrier::flush_logs();
        if !self.background.marking.try_to_end::<S, R>(roots, pending) {
            return None;
        }
        barrier::set_marking(false);
        self.cycle.growth = self.growth();
        self.free_dead_regions();
        self.choose_candidates();
        if self.cycle.candidates.is_empty() {
            self.policy.note_runway(self.cycle.growth);
            self.end_cycle();
        } else {
            self.enter(Phase::Rebuilding);
        }
        let (after, committed) = (self.used(), self.committed());
        Some(Report { kind: CollectionKind::Remark, before, after, committed, exhausted: false })
    }

    fn free_dead_regions(&mut self) {
        let old: Vec<_> = self.regions.all().filter(|region| region.is_old()).collect();
        let mut live = 0;
        // A large object's first region speaks for the others, so it goes last.
        for &region in old.iter().rev() {
            let marked = region.head().record().marked.load(Relaxed);
            if marked == 0 {
                region.clear_tables();
                self.regions.give_back(region);
            } else if region.head() == region {
                region.record().used.store(marked, Relaxed);
                live += if region.large_object().is_some() { marked.next_multiple_of(REGION_SIZE) } else { marked };
            }
        }
        self.promotion_room = Region::new(0, 0);
        self.count_settled_bytes();
        // What was promoted meanwhile only counts as alive.
        self.cycle.live = live.div_ceil(REGION_SIZE).saturating_sub(self.cycle.growth);
        self.policy.reserve.review(self.capacity(), self.cycle.live * REGION_SIZE);
    }

    fn choose_candidates(&mut self) {
        let used = |region: &RegionId| region.record().used.load(Relaxed);
        let mut chosen: Vec<_> = self.regions.all().filter(|it| it.is_old() && it.large_object().is_none()).collect();
        chosen.sort_unstable_by_key(used);
        let (free, mut gain) = (self.regions.free() * REGION_SIZE, 0);
        let count = chosen.iter().map(used).take_while(|&used| {
            let is_wanted =
                used <= if free + gain < self.capacity() / 2 { WORTH_EVACUATING } else { CHEAP_TO_EVACUATE };
            gain += if is_wanted { REGION_SIZE - used } else { 0 };
            is_wanted
        });
        let count = count.count();
        // Rebuilding reads all old regions, which a small gain does not repay.
        let is_worth_it = gain >= (self.old() * REGION_SIZE / 20).min(free / 4).max(REGION_SIZE);
        chosen.truncate(if is_worth_it { count } else { 0 });
        for (index, region) in chosen.iter().enumerate() {
            region.set_traits(Traits::OLD | Traits::from_bits_retain(1 << (index * GROUP_COUNT / count)));
        }
        chosen.reverse();
        self.cycle.candidates = chosen;
    }

    /// Takes the candidates for a pause that has so many young bytes, and gives their live bytes too.
    pub(super) fn take_candidates(&mut self, young: usize) -> (Vec<RegionId>, usize) {
        let (mut taken, mut live) = (Vec::new(), 0);
        if self.background.phase() == Phase::Mixed {
            let affordable = self.policy.affordable_old(young);
            // Buffers leave gaps, and the young survivors come first.
            let room = (self.regions.free() * REGION_SIZE / 8 * 7).saturating_sub(young);
            while let Some(region) = self.cycle.candidates.pop_if(|region| {
                let sum = live + region.record().used.load(Relaxed);
                sum <= room && (sum <= affordable || taken.is_empty())
            }) {
                live += region.record().used.load(Relaxed);
                taken.push(region);
            }
        }
        (taken, live)
    }
}
