//! The receiving half of a connection: reassembly, the window, and when to acknowledge.
//!
//! Positions count from the peer's SYN, which is 0, and never wrap.

use smoltcp::wire::TcpSeqNumber;

use super::ranges::Ranges;
use crate::buffer::{Buffer, Pool};
use crate::{Instant, MILLISECOND, NEVER};

/// It allows the largest buffer.
pub const WINDOW_SCALE: u8 = 7;
const ACKNOWLEDGEMENT_DELAY: u64 = 40 * MILLISECOND;

pub struct Receiver {
    initial: u32,
    pub buffer: Buffer,
    /// The position of the buffer's first byte.
    start: u64,
    /// The first position that has not arrived.
    pub next: u64,
    out_of_order: Ranges,
    /// Where the last segment that came out of order starts.
    newest: u64,
    fin: Option<u64>,
    urgent: Option<u64>,
    pub scale: u8,
    /// The furthest that the peer has been allowed to send.
    window_end: u64,
    /// What the peer has last been told of `next`.
    pub acknowledged: u64,
    pub acknowledge_at: Instant,
    /// Whether answers follow requests soon enough to carry their acknowledgement.
    pub expects_answer: bool,
    last_data_at: Instant,
}

impl Receiver {
    pub fn new(initial: TcpSeqNumber) -> Self {
        Self {
            initial: initial.0 as u32,
            buffer: Buffer::default(),
            start: 1,
            next: 1,
            out_of_order: Ranges::default(),
            newest: 0,
            fin: None,
            urgent: None,
            scale: 0,
            window_end: 1,
            acknowledged: 1,
            acknowledge_at: NEVER,
            expects_answer: true,
            last_data_at: 0,
        }
    }

    pub fn sequence(&self, position: u64) -> TcpSeqNumber {
        TcpSeqNumber(self.initial.wrapping_add(position as u32) as i32)
    }

    /// How far a sequence number lies beyond the one that is expected.
    pub fn distance(&self, sequence: TcpSeqNumber) -> i64 {
        sequence.0.wrapping_sub(self.sequence(self.next).0).into()
    }

    /// Whether the whole stream has arrived.
    pub fn is_finished(&self) -> bool {
        self.fin.is_some_and(|fin| self.next > fin)
    }

    pub fn promised(&self) -> u64 {
        self.window_end.saturating_sub(self.next)
    }

    /// The window that the buffer allows now. A sliver counts as none, so that segments stay large.
    fn possible(&self, limit: usize, segment_size: u64, pool: &Pool) -> u64 {
        let limit = pool.allowance(limit);
        let free = limit.saturating_sub(self.buffer.len()) as u64;
        if free < segment_size.min(limit as u64 / 2) { 0 } else { free.min(u64::from(u16::MAX) << self.scale) }
    }

    /// The window field of a segment that is about to be sent, in units of `1 << scale`.
    pub fn window_field(&self, limit: usize, scale: u8, segment_size: u64, pool: &Pool) -> u16 {
        (self.possible(limit, segment_size, pool).max(self.promised()) >> scale).try_into().unwrap_or(u16::MAX)
    }

    /// A segment with this window has been sent.
    pub fn advertised(&mut self, window: u64) {
        self.window_end = self.window_end.max(self.next + window);
        (self.acknowledged, self.acknowledge_at) = (self.next, NEVER);
    }

    /// Tells the peer at once if a read has at least doubled its window.
    pub fn consider_update(&mut self, limit: usize, segment_size: u64, pool: &Pool) {
        if self.possible(limit, segment_size, pool) > 2 * self.promised() && !self.is_finished() {
            self.acknowledge_at = 0;
        }
    }

    /// The program is sending.
    pub fn answered(&mut self, now: Instant) {
        self.expects_answer |= now < self.last_data_at + ACKNOWLEDGEMENT_DELAY;
    }

    /// The blocks of a selective acknowledgement, the newest first (RFC 2018).
    pub fn blocks(&self) -> [Option<(u32, u32)>; 3] {
        let with_newest = |wanted| self.out_of_order.iter().filter(move |range| range.contains(&self.newest) == wanted);
        let mut ranges = with_newest(true).chain(with_newest(false).rev());
        [(); 3].map(|()| {
            ranges.next().map(|range| (self.sequence(range.start).0 as u32, self.sequence(range.end).0 as u32))
        })
    }

    pub fn has_gaps(&self) -> bool {
        !self.out_of_order.is_empty()
    }

    /// Notes that the byte before `distance` is urgent.
    pub fn mark_urgent(&mut self, distance: i64) {
        if distance > 0 {
            self.urgent = self.urgent.max(Some(self.next + distance as u64 - 1));
        }
    }

    /// Takes in the data that starts `distance` from what is expected. It tells whether the peer should hear at
    /// once, by a segment of its own, what has become of it.
    pub fn accept(
        &mut self,
        distance: i64,
        data: &[u8],
        has_fin: bool,
        segment_size: u64,
        pool: &mut Pool,
        now: Instant,
    ) -> bool {
        if self.is_finished() {
            return true;
        }
        let (gap, had_gaps) = (distance.max(0) as u64, self.has_gaps());
        let fresh = &data[data.len().min((-distance).max(0) as usize)..];
        let room = self.window_end.min(self.fin.unwrap_or(u64::MAX)).saturating_sub(self.next + gap);
        let placed = self.buffer.place(gap as usize, &fresh[..fresh.len().min(room as usize)], pool);
        let range = self.next + gap..self.next + gap + placed as u64;
        let is_last = self.out_of_order.iter().all(|other| other.end <= range.end);
        if has_fin && placed == fresh.len() && is_last {
            self.fin.get_or_insert(range.end);
        }
        if gap > 0 {
            self.newest = range.start;
            self.out_of_order.insert(range);
            return true;
        }
        let next = self.out_of_order.advance(range.end);
        self.buffer.admit((next - self.next) as usize);
        self.next = next + u64::from(self.fin == Some(next));
        self.last_data_at = now;

        let unacknowledged = self.next - self.acknowledged;
        let may_wait = self.expects_answer && unacknowledged <= segment_size && !self.is_finished();
        let is_cramped = self.promised() < segment_size;
        self.acknowledge_at =
            self.acknowledge_at.min(if may_wait && !is_cramped { now + ACKNOWLEDGEMENT_DELAY } else { 0 });
        had_gaps || placed < data.len() || unacknowledged >= 4 * segment_size
    }

    /// Where in the buffer the urgent byte lies that reading leaves out.
    fn skipped(&self, is_inline: bool) -> Option<usize> {
        let offset = self.urgent.filter(|_| !is_inline)?.checked_sub(self.start)?;
        Some(offset as usize).filter(|&offset| offset < self.buffer.len())
    }

    pub fn readable(&self, is_inline: bool) -> usize {
        self.buffer.len() - usize::from(self.skipped(is_inline).is_some())
    }

    pub fn read(&mut self, target: &mut [u8], is_inline: bool, pool: &mut Pool) -> usize {
        if self.skipped(is_inline) == Some(0) {
            self.buffer.discard(1, pool);
            self.start += 1;
        }
        let most = self.skipped(is_inline).unwrap_or(usize::MAX).min(target.len());
        let count = self.buffer.pop(&mut target[..most], pool);
        self.start += count as u64;
        count
    }
}
