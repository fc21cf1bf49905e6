//! What a connection does with a segment that arrives, and with news that one of its own did not.

use ibrik_platform::files::Errno;
use smoltcp::wire::{TCP_HEADER_LEN, TcpControl, TcpRepr};

use super::congestion::Congestion;
use super::connection::{Connection, Context, LINGER_TIME, State};
use super::receiver::{Receiver, WINDOW_SCALE};
use super::segment::Segment;
use crate::ip::{Problem, Trouble};
use crate::{MILLISECOND, NEVER};

/// What a peer takes that names no size.
const DEFAULT_SEGMENT_SIZE: u16 = 536;
/// It leaves room for data beside the largest options.
const SMALLEST_SEGMENT: u16 = 64;
/// Two ends that disagree must not keep each other busy.
const REMINDER_INTERVAL: u64 = 50 * MILLISECOND;

impl Connection {
    /// Takes the peer's SYN, which the next output answers.
    pub(super) fn answer(&mut self, syn: &Segment) {
        let fields = &syn.fields;
        self.state = State::SynReceived;
        self.receiver = Receiver::new(fields.seq_number);
        self.receiver.scale = fields.window_scale.map_or(0, |_| WINDOW_SCALE);
        (self.window_scale, self.is_selective) = (fields.window_scale, fields.sack_permitted);
        let size = fields.max_seg_size.unwrap_or(DEFAULT_SEGMENT_SIZE).max(SMALLEST_SEGMENT);
        self.sender.segment_size = self.sender.segment_size.min(size.into());
        self.sender.congestion = Congestion::new(self.sender.segment_size);
    }

    /// Tells whether the segment was for this connection, and not the start of a new one between the same ends.
    pub(super) fn receive(&mut self, segment: &Segment, context: &mut Context) -> bool {
        let fields = &segment.fields;
        let distance = self.receiver.distance(fields.seq_number);
        match (self.state, fields.control, fields.ack_number) {
            (State::Closed, ..) => return false,
            (State::SynSent, ..) => self.receive_while_connecting(segment, context),
            (_, TcpControl::Rst, _) => self.receive_reset(distance, context),
            (State::TimeWait, TcpControl::Syn, None) if distance >= 0 => {
                self.end(None, context);
                return false;
            }
            (State::SynReceived, TcpControl::Syn, None) if distance == -1 => self.sender.presume_all_lost(),
            // Both ends have connected at once.
            (State::SynReceived, TcpControl::Syn, Some(_)) if distance == -1 => {
                self.receive_in_window(segment, 0, context)
            }
            (_, TcpControl::Syn, _) => self.remind(context),
            (_, _, None) => {}
            _ if distance > self.receiver.promised() as i64 => self.remind(context),
            _ if distance >= 0 || distance + fields.segment_len() as i64 > 0 => {
                self.receive_in_window(segment, distance, context);
            }
            _ if fields.segment_len() > 0 => self.send_acknowledgement(context),
            _ => self.remind(context),
        }
        true
    }

    /// Tells the peer where the connection stands.
    fn remind(&mut self, context: &mut Context) {
        if self.remind_after <= context.now {
            self.remind_after = context.now + REMINDER_INTERVAL;
            self.send_acknowledgement(context);
        }
    }

    fn receive_while_connecting(&mut self, segment: &Segment, context: &mut Context) {
        let acknowledges_syn =
            segment.fields.ack_number.map(|number| self.sender.next == 1 && self.sender.distance(number.0) == 1);
        match (segment.fields.control, acknowledges_syn) {
            (_, Some(false)) => segment.refuse(context.ip, context.now),
            (TcpControl::Rst, Some(true)) => self.end(Some(Errno::ECONNREFUSED), context),
            (TcpControl::Syn, Some(true)) => {
                self.answer(segment);
                self.receive_in_window(segment, 0, context);
                self.send_acknowledgement(context);
            }
            (TcpControl::Syn, None) => {
                self.answer(segment);
                self.sender.presume_all_lost();
            }
            _ => {}
        }
    }

    /// Only a reset that the peer alone could have numbered counts. One that is merely near is challenged.
    fn receive_reset(&mut self, distance: i64, context: &mut Context) {
        let receiver = &self.receiver;
        let as_last_told = receiver.acknowledged as i64 - receiver.next as i64;
        if distance == 0 || distance == as_last_told || distance == -1 && receiver.is_finished() {
            let error = match self.state {
                State::TimeWait => None,
                State::SynReceived => Some(Errno::ECONNREFUSED),
                _ if receiver.is_finished() && !self.sender.is_shut => Some(Errno::EPIPE),
                _ => Some(Errno::ECONNRESET),
            };
            self.end(error, context);
        } else if (0..=receiver.promised() as i64).contains(&distance) {
            self.remind(context);
        }
    }

    fn receive_in_window(&mut self, segment: &Segment, distance: i64, context: &mut Context) {
        let (fields, now) = (&segment.fields, context.now);
        let count = fields.ack_number.map_or(0, |number| self.sender.distance(number.0));
        if self.state == State::SynReceived {
            if count != 1 || self.sender.next != 1 {
                return segment.refuse(context.ip, now);
            }
            self.state = State::Open;
        } else if count > self.sender.outstanding() as i64 || -count > self.sender.largest_window as i64 {
            return self.remind(context);
        }
        self.heard_at = now;
        if let Ok(count) = count.try_into() {
            self.receive_acknowledgement(fields, count, distance, context);
        }
        let has_fin = fields.control == TcpControl::Fin;
        if fields.control != TcpControl::Syn && (has_fin || !fields.payload.is_empty()) {
            if self.is_orphan && distance + fields.payload.len() as i64 > 0 && !fields.payload.is_empty() {
                return self.reset(None, context);
            }
            if segment.urgent != 0 {
                self.receiver.mark_urgent(distance + i64::from(segment.urgent));
            }
            if self.receiver.accept(distance, fields.payload, has_fin, self.sender.segment_size, context.pool, now) {
                self.send_acknowledgement(context);
            }
        }
        if self.state == State::Open && self.sender.is_finished() && self.receiver.is_finished() {
            if self.owes_acknowledgement(now) {
                self.send_acknowledgement(context);
            }
            // The loopback holds no stray segments to wait for.
            if self.closed_first && !self.is_local {
                (self.state, self.expires_at) = (State::TimeWait, now + LINGER_TIME);
            } else {
                self.end(None, context);
            }
        }
    }

    fn receive_acknowledgement(&mut self, fields: &TcpRepr, count: u64, distance: i64, context: &mut Context) {
        let scale = if fields.control == TcpControl::Syn { 0 } else { self.window_scale.unwrap_or(0) };
        let window = u64::from(fields.window_len) << scale;
        let window_end = self.sender.unacknowledged + count + window;
        let is_bare = fields.segment_len() == 0 && window_end == self.sender.window_end && window > 0;
        let position = self.receiver.next.saturating_add_signed(distance);
        if count > 0 || position > self.window_told_at || window_end > self.sender.window_end {
            (self.sender.window_end, self.window_told_at) = (window_end, position);
            self.sender.largest_window = self.sender.largest_window.max(window);
        }
        self.sender.acknowledge(count, fields.sack_ranges, is_bare, context.pool, context.now);
        // A peer with a closed window is alive, though it takes nothing.
        if count > 0 || window == 0 || self.sender.outstanding() == 0 {
            self.silences = 0;
        }
        if count > 0 {
            self.hungry_until = NEVER;
            if self.is_orphan {
                self.expires_at = context.now + LINGER_TIME;
            }
        }
    }

    /// The report must quote a position that is in flight, which a stranger cannot guess.
    pub(super) fn hear_of(&mut self, trouble: &Trouble, context: &mut Context) {
        if !(0..self.sender.outstanding() as i64).contains(&self.sender.distance(trouble.sequence)) {
            return;
        }
        match trouble.problem {
            Problem::Unreachable(error) if self.is_handshaking() => self.end(Some(error), context),
            Problem::TooBig { largest_payload } => {
                let size = (largest_payload - TCP_HEADER_LEN) as u64;
                if size < self.sender.segment_size {
                    self.sender.segment_size = size;
                    self.sender.presume_all_lost();
                }
            }
            // Routes come back, so an open connection keeps trying.
            Problem::Unreachable(_) => {}
        }
    }
}
