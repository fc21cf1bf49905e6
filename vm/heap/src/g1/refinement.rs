//! Refinement: reads dirty cards beside the program, so that a pause need not read those without young targets.
//!
//! The barrier has no fence, so a card may be seen before the store that dirtied it. Cards are therefore first claimed,
//! which makes the barrier dirty them again, and are read only after a pause has made every earlier store visible. That
//! orders everything, so the accesses are relaxed. A pause that evacuates takes a claimed card for a dirty one.

use core::sync::atomic::Ordering::Relaxed;

use ibrik_platform::Region;

use super::region::{RegionId, Traits};
use super::remembered::{Blocks, POINTS_AT_YOUNG};
use super::sweep::Sweep;
use crate::bitmap::Bitmap;
use crate::cards::{CLEAN, marked_cards};
use crate::heap::Progress;
use crate::slot::Slot;
use crate::tables::CARDS;

/// Its low bit is set, so the barrier takes it for clean.
const CLAIMED: u8 = 1;
/// A round that spares the pause under a quarter of the cards that it reads is followed by so many pauses without one.
const REST_AFTER_FAILURE: u32 = 8;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Off,
    Claiming,
    Fencing,
    Reading,
}

#[derive(Default)]
pub(super) struct Refinement {
    stage: Stage,
    sweep: Sweep,
    span: (usize, usize),
    /// So many dirty cards are left to the pause.
    tolerated: usize,
    claimed: usize,
    read: usize,
    cleaned: usize,
    resting: u32,
}

impl Refinement {
    pub fn is_on(&self) -> bool {
        self.stage != Stage::Off
    }

    pub fn start(&mut self, span: Region, tolerated: usize) {
        if !self.is_on() && self.resting == 0 {
            *self = Self { stage: Stage::Claiming, span: (span.start, span.end), tolerated, ..Self::default() };
            self.sweep.restart(span);
        }
    }

    /// Tells whether it was waiting for the pause that is now on.
    pub fn pass_fence(&mut self) -> bool {
        let was_waiting = self.stage == Stage::Fencing;
        if was_waiting {
            self.stage = Stage::Reading;
            self.sweep.restart(Region { start: self.span.0, end: self.span.1 });
        }
        was_waiting
    }

    /// Ends the round, because a collection takes all cards.
    pub fn cancel(&mut self) {
        self.resting = self.resting.saturating_sub(1);
        self.finish();
    }

    fn finish(&mut self) {
        if self.is_on() && self.cleaned < self.read / 4 {
            self.resting = REST_AFTER_FAILURE;
        }
        self.stage = Stage::Off;
    }

    pub fn step<S: Slot>(&mut self, starts: Bitmap) -> Progress {
        match (self.stage, self.sweep.take()) {
            (Stage::Off, _) => return Progress::Done,
            (Stage::Fencing, _) => return Progress::NeedsPause,
            (Stage::Claiming, Some(part)) => self.claim(part),
            (Stage::Claiming, None) if self.claimed > self.tolerated => self.stage = Stage::Fencing,
            (Stage::Reading, Some(part)) => self.read::<S>(part, starts),
            (_, None) => self.finish(),
        }
        Progress::More
    }

    fn claim(&mut self, part: Region) {
        for card in marked_cards(part).map(|block| CARDS.shared(block)) {
            if card.load(Relaxed) != POINTS_AT_YOUNG {
                card.store(CLAIMED, Relaxed);
                self.claimed += 1;
            }
        }
    }

    fn read<S: Slot>(&mut self, part: Region, starts: Bitmap) {
        let mut blocks = Blocks::new(RegionId::containing(part.start), starts);
        for block in marked_cards(part).filter(|&block| CARDS.shared(block).load(Relaxed) == CLAIMED) {
            let verdict =
                if blocks.summarize::<S>(block).contains(Traits::CONDEMNED) { POINTS_AT_YOUNG } else { CLEAN };
            let holds = CARDS.shared(block).compare_exchange(CLAIMED, verdict, Relaxed, Relaxed).is_ok();
            self.read += 1;
            self.cleaned += usize::from(holds && verdict == CLEAN);
        }
    }
}
