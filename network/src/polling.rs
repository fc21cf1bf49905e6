//! When the card interrupts, and when it is told of frames to send. Under a hypervisor each costs as much as a request.
//!
//! The card interrupts only while nobody polls it. Once a frame has given a thread work, interrupts stay off for as
//! long as threads keep looking at the card, and come on when one is about to park or a tick passes without a look.
//!
//! While a server works briskly through the sockets that a selector has reported, its answers gather and the card is
//! told of several at once. That happens only while interrupts are off, so the next tick bounds the wait.

use core::mem;

use crate::stack::{BATCH, Stack, TICK};
use crate::{Instant, LARGEST_FRAME};

/// Writes that are further apart than this many microseconds do not wait for each other.
const BRISK: u64 = 400;
/// Beyond this, the host would idle while the guest gathers.
const MOST_GATHERED: usize = 8;

#[derive(Default)]
pub struct Polling {
    /// While the card's interrupts are off: when to check that threads still poll it.
    pub next_watch: Option<Instant>,
    was_polled: bool,
    /// How many of the sockets that the last select has reported have not been read since.
    unread: usize,
    /// About how many frames the card has not been told of.
    gathered: usize,
    last_write: Instant,
    is_brisk: bool,
}

impl Polling {
    pub fn selected(&mut self, count: usize) {
        self.unread = count;
    }

    pub fn read(&mut self) {
        self.unread = self.unread.saturating_sub(1);
    }

    pub fn written(&mut self, size: usize, now: Instant) {
        self.gathered += size.div_ceil(LARGEST_FRAME);
        self.is_brisk = now - mem::replace(&mut self.last_write, now) < BRISK;
    }

    /// Whether the card is to be told of its frames at the end of this round.
    pub fn should_flush(&mut self, now: Instant) -> bool {
        let more_will_follow = self.unread > 0 && self.is_brisk && now - self.last_write < BRISK;
        let should_flush = !more_will_follow || self.next_watch.is_none() || self.gathered >= MOST_GATHERED;
        if should_flush {
            self.gathered = 0;
        }
        should_flush
    }
}

impl Stack {
    /// Serves the card's interrupt. If it gives `true`, more frames may wait for another call.
    pub fn interrupt(&mut self) -> bool {
        let Some(card) = &mut self.ip.card else { return false };
        card.link().acknowledge_interrupt();
        let count = self.receive();
        if count > 0 && !self.woken.is_empty() {
            self.switch_to_polling();
        }
        count == BATCH
    }

    /// A thread of the program looks at the card.
    pub(crate) fn poll_card(&mut self) {
        self.polling.was_polled = true;
        if self.receive() > 0 {
            self.switch_to_polling();
        }
    }

    /// A tick looks at the card, and turns interrupts on if nobody else has since the last.
    pub(crate) fn watch_card(&mut self) {
        self.polling.unread = 0;
        if self.receive() == BATCH {
            self.poll_again_at_once();
        } else if self.polling.next_watch.is_some_and(|due| due <= self.now) {
            if mem::take(&mut self.polling.was_polled) {
                self.polling.next_watch = Some((self.now + 1).next_multiple_of(TICK));
            } else {
                self.stop_polling();
            }
        }
    }

    /// A thread of the program is about to park.
    pub(crate) fn stop_polling(&mut self) {
        if let (Some(card), Some(_)) = (&mut self.ip.card, self.polling.next_watch.take()) {
            card.link().set_interrupts(true);
            // What has come before is not announced.
            if self.receive() == BATCH {
                self.poll_again_at_once();
            }
        }
    }

    fn switch_to_polling(&mut self) {
        if let (Some(card), None) = (&mut self.ip.card, self.polling.next_watch) {
            card.link().set_interrupts(false);
            self.polling.next_watch = Some((self.now + 1).next_multiple_of(TICK));
        }
    }

    fn poll_again_at_once(&mut self) {
        self.switch_to_polling();
        self.polling.next_watch = Some(self.now);
    }
}
