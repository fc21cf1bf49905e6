//! A card that drops, reorders and repeats frames in both directions, to try programs and the stack on a bad network.

use alloc::boxed::Box;
use alloc::vec::Vec;

use crate::random::Random;
use crate::{Instant, LARGEST_FRAME, Link, MILLISECOND, NEVER};

/// The longest that a frame waits for another to overtake it.
const DELAY: u64 = 5 * MILLISECOND;

pub struct Faulty {
    card: Box<dyn Link>,
    incoming: Direction,
    outgoing: Direction,
    frame: [u8; LARGEST_FRAME],
    now: Instant,
}

struct Direction {
    random: Random,
    /// Of each fault, in a million frames.
    chance: u64,
    held: Option<(Instant, Vec<u8>)>,
}

impl Direction {
    fn pass(&mut self, now: Instant, frame: &[u8], deliver: &mut dyn FnMut(&[u8])) {
        match (self.random.next() % 1_000_000).checked_div(self.chance) {
            Some(0) => {}
            Some(1) if self.held.is_none() => self.held = Some((now + DELAY, frame.into())),
            fault => {
                (0..if fault == Some(2) { 2 } else { 1 }).for_each(|_| deliver(frame));
                self.release(NEVER, deliver);
            }
        }
    }

    fn release(&mut self, now: Instant, deliver: &mut dyn FnMut(&[u8])) -> bool {
        self.held.take_if(|(due, _)| *due <= now).map(|(_, frame)| deliver(&frame)).is_some()
    }

    fn deadline(&self) -> Instant {
        self.held.as_ref().map_or(NEVER, |held| held.0)
    }
}

impl Faulty {
    /// Drops `percent` of the frames, and reorders and repeats as many.
    pub fn new(card: Box<dyn Link>, percent: f32, random: &mut Random) -> Self {
        let [incoming, outgoing] =
            [(); 2].map(|()| Direction { random: random.fork(), chance: (percent * 10_000.0) as u64, held: None });
        Self { card, incoming, outgoing, frame: [0; LARGEST_FRAME], now: 0 }
    }
}

impl Link for Faulty {
    fn hardware_address(&self) -> [u8; 6] {
        self.card.hardware_address()
    }

    fn assigned_address(&self) -> Option<(core::net::Ipv4Addr, u8)> {
        self.card.assigned_address()
    }

    fn receive(&mut self, now: Instant, take: &mut dyn FnMut(&[u8])) -> bool {
        self.now = now;
        self.outgoing.release(now, &mut |frame| _ = self.card.send(frame));
        self.incoming.release(now, take) || self.card.receive(now, &mut |frame| self.incoming.pass(now, frame, take))
    }

    fn reserve(&mut self) -> Option<&mut [u8]> {
        self.card.reserve().map(|_| &mut self.frame[..])
    }

    fn commit(&mut self, length: usize) {
        self.outgoing.pass(self.now, &self.frame[..length], &mut |frame| _ = self.card.send(frame));
    }

    fn flush(&mut self, now: Instant) {
        self.now = now;
        self.card.flush(now);
    }

    fn set_interrupts(&mut self, are_on: bool) {
        self.card.set_interrupts(are_on);
    }

    fn acknowledge_interrupt(&mut self) {
        self.card.acknowledge_interrupt();
    }

    fn deadline(&self) -> Instant {
        self.card.deadline().min(self.incoming.deadline()).min(self.outgoing.deadline())
    }
}
