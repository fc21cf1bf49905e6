//! How much a pause may take on, and when a marking starts. It only computes.
//!
//! A pause is modelled as the time for the roots plus a time for each byte of *work*: a byte that is copied, or four
//! that are scanned on cards. Sizes are in regions unless they say otherwise.

use core::time::Duration;

use super::evacuation::Outcome;
use super::region::REGION_SIZE;
use crate::sizing::{Appetite, Reserve, old_growth, tenuring_age};
use crate::tables::BLOCK_SIZE;

/// The part of the goal that a pause is planned for, since estimates err.
const AIM: f64 = 0.75;
const SCANNED_PER_COPIED: usize = 4;
/// Eden is sized as if at least so much survived, so that a pause in which all does takes a few times the goal at most.
const LEAST_SURVIVAL: f64 = 0.25;
/// Less work says little about its cost.
const TELLING_WORK: usize = 512 << 10;
/// Pauses are no shorter for an eden below this, only more frequent.
const SMALLEST_USEFUL_EDEN: usize = 2;

/// A figure that follows its samples, faster upwards.
#[derive(Clone, Copy)]
struct Estimate(f64);

impl Estimate {
    fn add(&mut self, sample: f64) {
        self.0 += (sample - self.0) * if sample > self.0 { 0.6 } else { 0.3 };
    }
}

pub(super) struct Policy {
    pub appetite: Appetite,
    pub reserve: Reserve,
    initial_size: usize,
    /// In seconds.
    goal: f64,
    root_time: Estimate,
    time_per_work: Estimate,
    work_per_young_byte: Estimate,
    work_per_old_byte: Estimate,
    promoted_per_young_byte: Estimate,
    pub tenuring_age: u32,
    pub eden_limit: usize,
    last_pause_end: Duration,
    /// A marking is due when the old regions exceed this.
    old_limit: usize,
    /// The regions that the program fills with old objects between the start of a marking and the first mixed pause.
    runway: Estimate,
}

/// What a pause has taken on, and when.
pub(super) struct Pause {
    /// The bytes in young regions, without large objects, and the live bytes in old ones.
    pub young: usize,
    pub old: usize,
    pub eden_was_full: bool,
    pub start: Duration,
    pub end: Duration,
}

impl Policy {
    pub fn new(capacity: usize, initial_size: usize, goal: Duration) -> Self {
        let mut policy = Self {
            appetite: Appetite::new(capacity * REGION_SIZE, initial_size, largest_eden(capacity)),
            reserve: Reserve::new(REGION_SIZE),
            initial_size,
            goal: goal.as_secs_f64(),
            root_time: Estimate(0.0),
            time_per_work: Estimate(1.5e-9),
            work_per_young_byte: Estimate(1.0),
            work_per_old_byte: Estimate(1.5),
            promoted_per_young_byte: Estimate(0.5),
            tenuring_age: 1,
            eden_limit: 0,
            last_pause_end: Duration::ZERO,
            old_limit: 0,
            runway: Estimate(capacity as f64 / 4.0),
        };
        policy.plan_marking(capacity, 0, 0);
        policy
    }

    /// Forgets what it has learned of another machine.
    pub fn restart(&mut self, capacity: usize, live: usize) {
        *self = Self::new(capacity, self.initial_size, Duration::from_secs_f64(self.goal));
        self.plan_marking(capacity, live, live);
    }

    /// The work that fits in a pause. When the roots alone take long, short pauses would only be more of them.
    fn affordable_work(&self) -> f64 {
        let roots = self.root_time.0;
        (AIM * self.goal - roots).max(self.goal / 4.0).max(roots) / self.time_per_work.0
    }

    /// The dirty cards that are not worth refining.
    pub fn tolerated_cards(&self) -> usize {
        self.affordable_work() as usize / 4 * SCANNED_PER_COPIED / BLOCK_SIZE
    }

    /// The live bytes of old regions that fit in a pause beside so many young bytes.
    pub fn affordable_old(&self, young: usize) -> usize {
        let rest = self.affordable_work() - young as f64 * self.work_per_young_byte.0;
        (rest.max(self.affordable_work() / 4.0) / self.work_per_old_byte.0) as usize
    }

    /// What so many young regions will add to the old ones.
    pub fn expected_promotion(&self, young: usize) -> usize {
        (young as f64 * self.promoted_per_young_byte.0) as usize
    }

    /// The regions that the next pause may well fill.
    pub fn expected_copies(&self, is_mixed: bool) -> usize {
        let old = if is_mixed { self.affordable_work() / REGION_SIZE as f64 } else { 0.0 };
        (1.5 * self.eden_limit as f64 * self.work_per_young_byte.0.min(1.0) + old) as usize
    }

    /// Eden takes a third of the room at most, so that its survivors and those of some old regions fit.
    pub fn fit_eden(&mut self, room: usize, survivor_bytes: usize, is_mixed: bool) {
        let work = self.affordable_work() / if is_mixed { 2.0 } else { 1.0 };
        let young = work / self.work_per_young_byte.0.max(LEAST_SURVIVAL);
        let affordable = ((young as usize).saturating_sub(survivor_bytes) / REGION_SIZE).max(SMALLEST_USEFUL_EDEN);
        self.eden_limit = self.appetite.eden.div_ceil(REGION_SIZE).min(affordable).min(room.div_ceil(3));
    }

    pub fn after_evacuation(&mut self, capacity: usize, pause: Pause, outcome: &Outcome) {
        let time = pause.end - pause.start;
        let interval = pause.start.saturating_sub(core::mem::replace(&mut self.last_pause_end, pause.end));
        let promoted = outcome.promoted.saturating_sub(pause.old);
        let young_work = outcome.kept_young + promoted + outcome.dirty / SCANNED_PER_COPIED;
        let old_work = outcome.promoted - promoted + outcome.remembered / SCANNED_PER_COPIED;
        self.root_time.add(outcome.root_time.as_secs_f64());
        if young_work + old_work >= TELLING_WORK && !outcome.has_failed {
            let sample = time.saturating_sub(outcome.root_time).as_secs_f64() / (young_work + old_work) as f64;
            self.time_per_work.add(sample.max(1e-11));
        }
        if pause.old >= REGION_SIZE {
            self.work_per_old_byte.add((old_work as f64 / pause.old as f64).max(0.5));
        }
        self.tenuring_age = tenuring_age(self.eden_limit * REGION_SIZE, outcome.kept_young, promoted);
        // A collection that was asked for before eden filled says nothing about its size.
        if pause.eden_was_full {
            let young = pause.young.max(REGION_SIZE) as f64;
            self.work_per_young_byte.add(young_work as f64 / young);
            self.promoted_per_young_byte.add(promoted as f64 / young);
            // Growth goes step by step from the size that was tried, so that the estimates keep up.
            self.appetite.limit_to(self.eden_limit * REGION_SIZE);
            self.appetite.review(time.as_nanos() as usize, interval.as_nanos() as usize, largest_eden(capacity));
        }
    }

    pub fn note_runway(&mut self, regions: usize) {
        self.runway.add(regions as f64);
    }

    /// Sets the start of the next marking, when `live` of the `old` regions were found alive.
    pub fn plan_marking(&mut self, capacity: usize, old: usize, live: usize) {
        let growth = old_growth(live * REGION_SIZE, self.appetite.eden, self.initial_size) / REGION_SIZE;
        let eden = self.appetite.eden.div_ceil(REGION_SIZE);
        let latest = capacity.saturating_sub((1.25 * self.runway.0) as usize + 2 * eden + capacity / 16);
        // Marking again at once would find little that is new.
        self.old_limit = (live + growth).min(latest).max(old + capacity.saturating_sub(old) / 16);
    }

    pub fn is_marking_due(&self, old: usize) -> bool {
        old > self.old_limit
    }

    /// The regions that the program is about to fill again, which are not worth returning to the pool.
    pub fn working_size(&self, old: usize) -> usize {
        old.max(self.old_limit) / 2 * 3 + 3 * self.appetite.eden.div_ceil(REGION_SIZE)
    }
}

/// In bytes.
fn largest_eden(capacity: usize) -> usize {
    (capacity / 4).max(1) * REGION_SIZE
}
