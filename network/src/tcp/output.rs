//! The segments that a connection sends.

use core::ops::Range;

use ibrik_platform::network::SocketOption::{NoDelay, ReceiveBuffer, TrafficClass};
use smoltcp::wire::{TCP_HEADER_LEN, TcpControl};

use super::connection::{Connection, Context, State};
use super::receiver::WINDOW_SCALE;
use super::segment::Outgoing;
use crate::ip::Full;

impl Connection {
    /// A segment at `position` that also says what has arrived, and how much more may.
    fn outgoing(&self, control: TcpControl, position: u64, context: &Context) -> Outgoing {
        let (receiver, mut segment) =
            (&self.receiver, Outgoing::new(self.ends, control, self.sender.sequence(position)));
        segment.header.traffic_class = context.options.get(TrafficClass) as u8;
        segment.fields.ack_number = (self.state != State::SynSent).then(|| receiver.sequence(receiver.next));
        let (limit, scale) = (context.options.size(ReceiveBuffer), self.scale_of(control));
        segment.fields.window_len = receiver.window_field(limit, scale, self.sender.segment_size, context.pool);
        if self.is_selective && receiver.has_gaps() {
            segment.fields.sack_ranges = receiver.blocks();
        }
        segment
    }

    fn scale_of(&self, control: TcpControl) -> u8 {
        if control == TcpControl::Syn { 0 } else { self.receiver.scale }
    }

    fn note_sent(&mut self, segment: &Outgoing) {
        self.receiver.advertised(u64::from(segment.fields.window_len) << self.scale_of(segment.fields.control));
    }

    fn send_bare(&mut self, segment: &Outgoing, context: &mut Context) {
        segment.send_bare(context.ip, context.now);
        self.note_sent(segment);
    }

    /// A peer takes no segment from beyond its window, which a FIN may lie just outside.
    fn acceptable_position(&self) -> u64 {
        self.sender.next.min(self.sender.window_end.max(self.sender.unacknowledged).max(1))
    }

    pub(super) fn send_acknowledgement(&mut self, context: &mut Context) {
        self.send_bare(&self.outgoing(TcpControl::None, self.acceptable_position(), context), context);
    }

    pub(super) fn send_reset(&mut self, context: &mut Context) {
        self.send_bare(&self.outgoing(TcpControl::Rst, self.acceptable_position(), context), context);
    }

    /// Repeats an old position, which makes the peer tell its window and show that it lives.
    pub(super) fn send_probe(&mut self, context: &mut Context) {
        self.send_bare(&self.outgoing(TcpControl::None, self.sender.unacknowledged - 1, context), context);
    }

    /// Sends all that may go now.
    pub(super) fn send(&mut self, context: &mut Context) -> Result<(), Full> {
        if self.is_handshaking() {
            self.send_syn(context);
        }
        if self.state != State::Open {
            return Ok(());
        }
        let outcome = self.send_data(context);
        self.sender.watch_closed_window(context.now);
        if self.owes_acknowledgement(context.now) {
            self.send_acknowledgement(context);
        }
        outcome
    }

    fn send_syn(&mut self, context: &mut Context) {
        if self.sender.next == 0 || self.sender.has_losses() {
            let is_first = self.state == State::SynSent;
            let mut syn = self.outgoing(TcpControl::Syn, 0, context);
            syn.fields.max_seg_size = Some(Self::largest_segment(self.ends, context.ip));
            syn.fields.window_scale = (is_first || self.window_scale.is_some()).then_some(WINDOW_SCALE);
            syn.fields.sack_permitted = is_first || self.is_selective;
            self.send_bare(&syn, context);
            self.sender.sent(0..1, 1, context.now);
        }
    }

    fn send_data(&mut self, context: &mut Context) -> Result<(), Full> {
        // The loopback has no packets to spare.
        let coalesces = !self.is_local && !context.options.is_on(NoDelay);
        let mut size = self.sender.segment_size;
        if self.receiver.has_gaps() {
            size -= (self.outgoing(TcpControl::None, 0, context).fields.header_len() - TCP_HEADER_LEN) as u64;
        }
        while let Some(positions) = self.sender.next_segment(size, coalesces) {
            self.send_positions(&positions, context)?;
            self.sender.sent(positions, size, context.now);
        }
        Ok(())
    }

    fn send_positions(&mut self, positions: &Range<u64>, context: &mut Context) -> Result<(), Full> {
        let sender = &self.sender;
        let control = match positions.end.cmp(&sender.end) {
            core::cmp::Ordering::Less => TcpControl::None,
            core::cmp::Ordering::Equal => TcpControl::Psh,
            core::cmp::Ordering::Greater => TcpControl::Fin,
        };
        let mut segment = self.outgoing(control, positions.start, context);
        segment.urgent = sender.urgent_end.saturating_sub(positions.start).try_into().unwrap_or(0);
        let (offset, length) =
            (positions.start - sender.unacknowledged, positions.end.min(sender.end) - positions.start);
        segment.send(context.ip, context.now, length as usize, |data| sender.buffer.copy(offset as usize, data))?;
        self.note_sent(&segment);
        Ok(())
    }
}
