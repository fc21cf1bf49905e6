//! The sending half of a connection: what is in flight, what is lost, and what may go next.
//!
//! Positions count from the SYN, which is 0, and never wrap. The FIN has the position after the last byte.

use core::ops::Range;

use smoltcp::wire::TcpSeqNumber;

use super::congestion::{Congestion, RoundTrip};
use super::ranges::Ranges;
use crate::buffer::{Buffer, Pool};
use crate::{Instant, NEVER};

/// This many segments must overtake one for it to count as lost.
const REORDERING: u64 = 3;

pub struct Sender {
    initial: u32,
    /// It starts at the first unacknowledged byte.
    pub buffer: Buffer,
    pub unacknowledged: u64,
    /// The first position that has never been sent.
    pub next: u64,
    /// After the last byte that the program has written.
    pub end: u64,
    pub is_shut: bool,
    /// After the last urgent byte.
    pub urgent_end: u64,
    pub segment_size: u64,

    pub window_end: u64,
    pub largest_window: u64,
    /// After the last segment that was not full, for Minshall's form of Nagle's rule.
    small_end: u64,

    pub congestion: Congestion,
    pub round_trip: RoundTrip,
    /// A position whose acknowledgement is being timed, and when it was sent.
    timed: Option<(u64, Instant)>,

    selected: Ranges,
    /// Acknowledgements that repeat the last one, each of which a segment has caused by arriving.
    repeats: u64,
    /// What is not in `selected` here is lost, and has not been sent again.
    lost: Range<u64>,
    /// Recovery from a loss lasts until this is acknowledged.
    recovery_end: u64,
    /// Whether the next lost segment goes even if the congestion window is full.
    must_resend: bool,
    /// Whether the recovery began with a time-out, after which the window grows again at once.
    has_timed_out: bool,

    /// The timer for resending, or for probing a closed window.
    pub resend_at: Instant,
    /// Whether that is the short wait for a lost tail (RFC 8985).
    is_probing: bool,
    /// How often in a row it has run out.
    pub doublings: u8,
}

impl Sender {
    pub fn new(initial: u32, segment_size: u64) -> Self {
        Self {
            initial,
            buffer: Buffer::default(),
            unacknowledged: 0,
            next: 0,
            end: 1,
            is_shut: false,
            urgent_end: 0,
            segment_size,
            window_end: 0,
            largest_window: 0,
            small_end: 0,
            congestion: Congestion::new(segment_size),
            round_trip: RoundTrip::default(),
            timed: None,
            selected: Ranges::default(),
            repeats: 0,
            lost: 0..0,
            recovery_end: 0,
            must_resend: false,
            has_timed_out: false,
            resend_at: NEVER,
            is_probing: false,
            doublings: 0,
        }
    }

    pub fn sequence(&self, position: u64) -> TcpSeqNumber {
        TcpSeqNumber(self.initial.wrapping_add(position as u32) as i32)
    }

    /// How far a sequence number lies beyond the first unacknowledged one.
    pub fn distance(&self, sequence: i32) -> i64 {
        sequence.wrapping_sub(self.sequence(self.unacknowledged).0).into()
    }

    pub fn outstanding(&self) -> u64 {
        self.next - self.unacknowledged
    }

    /// Whether the peer has acknowledged the FIN.
    pub fn is_finished(&self) -> bool {
        self.unacknowledged > self.end
    }

    pub fn has_losses(&self) -> bool {
        !self.lost.is_empty()
    }

    fn is_recovering(&self) -> bool {
        self.unacknowledged < self.recovery_end
    }

    /// What is thought to be on its way (RFC 6675).
    fn in_flight(&self) -> u64 {
        let arrived = match self.selected.is_empty() {
            true => self.repeats * self.segment_size,
            false => self.selected.count_within(self.unacknowledged..self.next),
        };
        let lost = self.lost.end.saturating_sub(self.lost.start) - self.selected.count_within(self.lost.clone());
        self.outstanding().saturating_sub(arrived + lost)
    }

    /// The positions of the next segment, if one may go. `size` is the most data that it can take.
    pub fn next_segment(&self, size: u64, coalesces: bool) -> Option<Range<u64>> {
        let with_fin = |start: u64, length: u64| {
            let end = (start + length).min(self.end);
            start..end + u64::from(self.is_shut && end == self.end)
        };
        let in_flight = self.in_flight();
        let fits = |length: u64| in_flight == 0 || in_flight + length <= self.congestion.window;
        if let Some(gap) = self.selected.first_gap(self.lost.clone()) {
            let segment = with_fin(gap.start, size.min(gap.end - gap.start));
            let segment = segment.start..segment.end.min(self.next);
            return (self.must_resend || fits(segment.end - segment.start)).then_some(segment);
        }
        let length = self.end.min(self.window_end).saturating_sub(self.next).min(size);
        let segment = with_fin(self.next, length);
        let is_worth_sending = if length == size || segment.end > self.end || segment.end == self.urgent_end {
            true
        } else if segment.end < self.end {
            // Filling a sliver of window would keep the segments small for good.
            self.outstanding() == 0 || length >= self.largest_window / 2
        } else {
            !coalesces || self.small_end <= self.unacknowledged
        };
        (!segment.is_empty() && is_worth_sending && fits(length)).then_some(segment)
    }

    pub fn sent(&mut self, segment: Range<u64>, size: u64, now: Instant) {
        if segment.start < self.next {
            // An acknowledgement could now be for either copy.
            (self.lost.start, self.must_resend, self.timed) = (segment.end, false, None);
        } else {
            let was_small = self.outstanding() <= self.segment_size;
            self.next = segment.end;
            self.timed.get_or_insert((segment.end, now));
            if segment.end - segment.start < size {
                self.small_end = segment.end;
            }
            if segment.start == self.unacknowledged {
                // Any time-outs so far have only probed a closed window, and say nothing of the path.
                self.doublings = 0;
                self.restart_timer(now);
            } else if was_small && self.outstanding() > self.segment_size {
                self.restart_timer(now);
            }
        }
    }

    fn restart_timer(&mut self, now: Instant) {
        // A peer may delay the acknowledgement of a lone segment, but not of two, or of one that fills a gap.
        self.is_probing = self.doublings == 0 && (self.outstanding() > self.segment_size || self.is_recovering());
        self.resend_at = match self.outstanding() {
            0 => NEVER,
            _ if self.is_probing => now + self.round_trip.probe_delay(),
            _ => now + self.round_trip.timeout(self.doublings),
        };
    }

    /// Runs the timer while data waits and no acknowledgement is due that could open the window.
    pub fn watch_closed_window(&mut self, now: Instant) {
        if self.next < self.end && self.resend_at == NEVER {
            self.resend_at = now + self.round_trip.timeout(self.doublings);
        }
    }

    /// The timer has run out. It tells whether that was the full time-out.
    pub fn time_out(&mut self, now: Instant) -> bool {
        let was_probing = core::mem::take(&mut self.is_probing);
        if was_probing {
            self.start_recovery();
            self.lost.start = self.unacknowledged;
            self.presume_first_lost();
        } else {
            if self.outstanding() > 0 && self.unacknowledged > 0 {
                self.start_recovery();
                (self.congestion.window, self.has_timed_out) = (self.segment_size, true);
            }
            self.doublings = self.doublings.saturating_add(1);
            self.presume_all_lost();
        }
        self.resend_at = now + self.round_trip.timeout(self.doublings);
        !was_probing
    }

    pub fn presume_all_lost(&mut self) {
        // The peer is allowed to drop what it has only selectively acknowledged.
        self.selected.clear();
        (self.lost, self.recovery_end, self.repeats) = (self.unacknowledged..self.next, self.next, 0);
    }

    fn start_recovery(&mut self) {
        if !self.is_recovering() {
            self.congestion.lost(self.segment_size);
            (self.recovery_end, self.has_timed_out) = (self.next, false);
            self.lost = self.unacknowledged..self.unacknowledged;
        }
    }

    fn presume_first_lost(&mut self) {
        if self.lost.start == self.unacknowledged {
            self.lost.end = self.lost.end.max(self.unacknowledged + self.segment_size).min(self.next);
            self.must_resend = true;
        }
    }

    /// Takes in an acknowledgement of `count` more positions. `is_bare` says that its segment had no other purpose.
    pub fn acknowledge(
        &mut self,
        count: u64,
        blocks: [Option<(u32, u32)>; 3],
        is_bare: bool,
        pool: &mut Pool,
        now: Instant,
    ) {
        if count > 0 {
            self.advance(count, pool, now);
        }
        let mut has_blocks = false;
        for (start, end) in blocks.into_iter().flatten() {
            let (start, end) = (self.distance(start as i32), self.distance(end as i32));
            has_blocks = true;
            if 0 < start && start < end && end as u64 <= self.outstanding() {
                self.selected.insert(self.unacknowledged + start as u64..self.unacknowledged + end as u64);
            }
        }
        if count == 0 && is_bare && !has_blocks && self.outstanding() > 0 {
            self.repeats += 1;
        }
        let furthest = self.selected.iter().next_back().cloned();
        let overtaken = self.selected.count_within(self.unacknowledged..self.next).div_ceil(self.segment_size);
        if !self.is_recovering() && self.repeats.max(overtaken) >= REORDERING {
            self.start_recovery();
            self.presume_first_lost();
        }
        if let (true, Some(furthest)) = (self.is_recovering(), furthest) {
            self.lost.end = self.lost.end.max(furthest.start);
        }
    }

    fn advance(&mut self, count: u64, pool: &mut Pool, now: Instant) {
        let (outstanding, may_grow) = (self.outstanding(), !self.is_recovering() || self.has_timed_out);
        self.unacknowledged += count;
        let left = self.end.saturating_sub(self.unacknowledged) as usize;
        self.buffer.discard(self.buffer.len() - left, pool);
        self.selected.advance(self.unacknowledged);
        self.lost.start = self.lost.start.max(self.unacknowledged);
        if let Some((_, sent_at)) = self.timed.take_if(|(position, _)| *position <= self.unacknowledged) {
            self.round_trip.sample(now - sent_at);
        }
        if may_grow {
            self.congestion.acknowledged(count, outstanding, self.segment_size, now);
        }
        if self.is_recovering() {
            // It covers only a part of what was sent before the loss, so the next segment is lost too (RFC 6582).
            self.repeats = self.repeats.saturating_sub((count / self.segment_size).saturating_sub(1));
            self.presume_first_lost();
        } else {
            (self.repeats, self.must_resend) = (0, false);
        }
        self.doublings = 0;
        self.restart_timer(now);
    }
}
