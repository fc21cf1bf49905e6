//! The work that goes on beside the program: the phases of a cycle, and refinement.
//!
//! It is done in steps that reach no safepoint, so a pause never meets half a step. Only a pause changes the phase, and
//! the counters only steer, so all accesses are relaxed.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};

use ibrik_platform::Region;
use spin::Mutex;

use super::marking::Marking;
use super::refinement::Refinement;
use super::remembered;
use super::sweep::Sweep;
use crate::heap::Progress;
use crate::roots::Roots;
use crate::slot::Slot;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Idle,
    Marking,
    /// The remembered sets of the candidates are being built.
    Rebuilding,
    /// Pauses evacuate candidates.
    Mixed,
    /// The marks and the remembered sets are being cleared.
    Clearing,
}

pub(crate) struct Background {
    pub(super) marking: Marking,
    phase: AtomicU8,
    sweep: Sweep,
    /// The bytes that this phase has been through, and those that it should have by now.
    done: AtomicUsize,
    due: AtomicUsize,
    refinement: Mutex<Refinement>,
    is_refining: AtomicBool,
}

impl Background {
    pub(super) fn new() -> Self {
        Self {
            marking: Marking::new(),
            phase: AtomicU8::new(Phase::Idle as u8),
            sweep: Sweep::default(),
            done: 0.into(),
            due: 0.into(),
            refinement: Mutex::default(),
            is_refining: false.into(),
        }
    }

    pub(super) fn phase(&self) -> Phase {
        use Phase::*;
        [Idle, Marking, Rebuilding, Mixed, Clearing][usize::from(self.phase.load(Relaxed))]
    }

    /// The world is stopped.
    pub(super) fn enter(&self, phase: Phase, span: Region) {
        let sweeps = matches!(phase, Phase::Rebuilding | Phase::Clearing);
        self.phase.store(phase as u8, Relaxed);
        self.sweep.restart(if sweeps { span } else { Region::new(0, 0) });
        self.done.store(0, Relaxed);
        self.due.store(0, Relaxed);
    }

    /// In a pause, whether rebuilding or clearing has ended.
    pub(super) fn has_swept(&self) -> bool {
        self.sweep.is_done()
    }

    pub(super) fn set_due(&self, bytes: usize) {
        self.due.store(bytes, Relaxed);
    }

    pub(crate) fn has_work(&self) -> bool {
        self.has_cycle_work() || self.is_refining.load(Relaxed)
    }

    fn has_cycle_work(&self) -> bool {
        self.phase() == Phase::Marking || !self.sweep.is_done()
    }

    #[inline]
    pub(crate) fn is_behind(&self) -> bool {
        self.done.load(Relaxed) < self.due.load(Relaxed) && self.has_cycle_work()
    }

    /// Gives nothing if another thread is refining, which never happens in a pause.
    pub(super) fn refine<T>(&self, action: impl FnOnce(&mut Refinement) -> T) -> Option<T> {
        let mut refinement = self.refinement.try_lock()?;
        let result = action(&mut refinement);
        self.is_refining.store(refinement.is_on(), Relaxed);
        Some(result)
    }

    pub(crate) fn step<S: Slot, R: Roots>(&self) -> Progress {
        let starts = self.marking.bitmaps().starts;
        if self.is_refining.load(Relaxed) && !self.is_behind() {
            return self.refine(|refinement| refinement.step::<S>(starts)).unwrap_or(Progress::More);
        }
        let done = match self.phase() {
            Phase::Idle | Phase::Mixed => None,
            Phase::Marking => match self.marking.step::<S, R>() {
                None => return Progress::NeedsPause,
                marked => marked,
            },
            Phase::Rebuilding => {
                self.sweep.take().inspect(|&part| remembered::rebuild::<S>(part, starts)).map(Region::size)
            }
            Phase::Clearing => self.clear_a_region().then_some(0),
        };
        done.map(|bytes| self.done.fetch_add(bytes, Relaxed)).map_or(Progress::Done, |_| Progress::More)
    }

    /// Tells whether one was left.
    pub(super) fn clear_a_region(&self) -> bool {
        let Some(region) = self.sweep.take_region() else { return false };
        self.marking.bitmaps().marks.fill(region.extent(), 0);
        region.forget_remembered();
        true
    }
}
