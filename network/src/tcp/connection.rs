//! One connection: its state, what the program does to it, and its timers.

use ibrik_platform::files::{Errno, Result};
use ibrik_platform::network::Events;
use ibrik_platform::network::SocketOption::*;
use smoltcp::wire::{TCP_HEADER_LEN, TcpSeqNumber};

use super::receiver::Receiver;
use super::sender::Sender;
use super::{Bookkeeping, Ends};
use crate::buffer::Pool;
use crate::ip::Ip;
use crate::options::Options;
use crate::readiness::when;
use crate::{Instant, MILLISECOND, NEVER, SECOND};

/// How long TIME-WAIT lasts, and how long a connection that the program has closed may go without progress.
pub const LINGER_TIME: u64 = 60 * SECOND;
/// Time-outs in a row that end a connection: after two minutes, one, and fifteen, as on Linux.
const MOST_SYN_RETRIES: u8 = 6;
const MOST_ANSWER_RETRIES: u8 = 5;
const MOST_RETRIES: u8 = 15;
/// How soon a write that found no memory is worth trying again.
const HUNGER_DELAY: u64 = 20 * MILLISECOND;
/// Segments on the loopback stay small enough for several to fit in a window.
const LARGEST_SEGMENT: usize = 32 * 1024;

/// The closing states of the standard follow from the two halves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    SynSent,
    SynReceived,
    Open,
    TimeWait,
    Closed,
}

/// What a connection is lent to do its work.
pub struct Context<'a> {
    pub now: Instant,
    pub options: &'a Options,
    pub error: &'a mut Option<Errno>,
    pub ip: &'a mut Ip,
    pub pool: &'a mut Pool,
}

pub struct Connection {
    pub ends: Ends,
    pub(super) books: Bookkeeping,
    pub(super) state: State,
    pub(super) sender: Sender,
    pub(super) receiver: Receiver,
    pub(super) is_local: bool,
    /// Whether no descriptor leads to it, or ever will.
    pub(super) is_orphan: bool,
    is_read_shut: bool,
    /// Whether our FIN came before the peer's, which makes TIME-WAIT ours.
    pub(super) closed_first: bool,
    /// The peer's scale, if it has one.
    pub(super) window_scale: Option<u8>,
    pub(super) is_selective: bool,
    /// Where in its stream the peer last told its window.
    pub(super) window_told_at: u64,
    /// Time-outs or keep-alive probes since the peer last showed life.
    pub(super) silences: u8,
    pub(super) heard_at: Instant,
    /// Segments that deserve no answer but a reminder get none before this.
    pub(super) remind_after: Instant,
    pub(super) expires_at: Instant,
    /// After a write that found no memory, it is not writable until an acknowledgement or this time.
    pub(super) hungry_until: Instant,
}

impl Connection {
    pub(super) fn new(ends: Ends, initial: u32, ip: &Ip, now: Instant) -> Self {
        Self {
            ends,
            books: Bookkeeping::NEW,
            state: State::SynSent,
            sender: Sender::new(initial, Self::largest_segment(ends, ip).into()),
            receiver: Receiver::new(TcpSeqNumber(0)),
            is_local: ip.is_local(ends.remote.ip()),
            is_orphan: false,
            is_read_shut: false,
            closed_first: false,
            window_scale: None,
            is_selective: false,
            window_told_at: 0,
            silences: 0,
            heard_at: now,
            remind_after: 0,
            expires_at: NEVER,
            hungry_until: NEVER,
        }
    }

    pub(super) fn largest_segment(ends: Ends, ip: &Ip) -> u16 {
        (ip.largest_payload(&ends.header()) - TCP_HEADER_LEN).min(LARGEST_SEGMENT) as u16
    }

    pub(super) fn is_handshaking(&self) -> bool {
        matches!(self.state, State::SynSent | State::SynReceived)
    }

    fn is_over(&self) -> bool {
        matches!(self.state, State::TimeWait | State::Closed)
    }

    pub fn readable(&self, options: &Options) -> usize {
        self.receiver.readable(options.is_on(UrgentInline))
    }

    pub fn unacknowledged(&self) -> usize {
        self.sender.buffer.len()
    }

    pub fn undelivered(&self) -> u64 {
        let sender = &self.sender;
        if self.state == State::Open { sender.end + u64::from(sender.is_shut) - sender.unacknowledged } else { 0 }
    }

    pub fn events(&self, options: &Options) -> Events {
        if self.is_handshaking() {
            return Events::empty();
        } else if self.is_over() {
            return Events::READ | Events::WRITE | Events::HANG_UP;
        }
        let is_at_end = self.is_read_shut || self.receiver.is_finished();
        // A writer is woken for a third of the buffer, and not for each acknowledgement.
        let has_room = self.sender.buffer.len() <= options.size(SendBuffer) * 2 / 3 && self.hungry_until == NEVER;
        when(is_at_end || self.readable(options) > 0, Events::READ)
            | when(has_room || self.sender.is_shut, Events::WRITE)
            | when(is_at_end && self.sender.is_shut, Events::HANG_UP)
    }

    pub(super) fn read(&mut self, target: &mut [u8], context: &mut Context) -> Result<usize> {
        let count = self.receiver.read(target, context.options.is_on(UrgentInline), context.pool);
        if count > 0 {
            self.receiver.consider_update(context.options.size(ReceiveBuffer), self.sender.segment_size, context.pool);
            Ok(count)
        } else if target.is_empty() || self.receiver.is_finished() {
            Ok(0)
        } else if let Some(error) = context.error.take() {
            Err(error)
        } else if self.is_over() || self.is_read_shut {
            Ok(0)
        } else {
            Err(Errno::EAGAIN)
        }
    }

    pub(super) fn write(&mut self, bytes: &[u8], context: &mut Context) -> Result<usize> {
        if let Some(error) = context.error.take() {
            return Err(error);
        } else if self.is_over() || self.sender.is_shut {
            return Err(Errno::EPIPE);
        } else if self.is_handshaking() {
            return Err(Errno::EAGAIN);
        }
        let limit = context.options.size(SendBuffer);
        let count = self.sender.buffer.push_within(limit, bytes, context.pool);
        self.sender.end += count as u64;
        self.receiver.answered(context.now);
        if count < bytes.len() && self.sender.buffer.len() < limit {
            // With data in the buffer an acknowledgement will come, so a stalled peer costs no timer.
            self.hungry_until = context.now + if self.sender.buffer.is_empty() { HUNGER_DELAY } else { LINGER_TIME };
        }
        if count == 0 && !bytes.is_empty() { Err(Errno::EAGAIN) } else { Ok(count) }
    }

    pub fn mark_urgent(&mut self) {
        self.sender.urgent_end = self.sender.end;
    }

    pub fn set_quick_acknowledgements(&mut self, are_quick: bool) {
        self.receiver.expects_answer = !are_quick;
        if are_quick {
            self.hasten_acknowledgement();
        }
    }

    pub(super) fn owes_acknowledgement(&self, now: Instant) -> bool {
        self.receiver.acknowledge_at <= now
    }

    /// Tells whether one was being delayed.
    pub(super) fn hasten_acknowledgement(&mut self) -> bool {
        let is_delayed = self.receiver.acknowledge_at != NEVER;
        if is_delayed {
            self.receiver.acknowledge_at = 0;
        }
        is_delayed
    }

    pub fn shut_down(&mut self, reading: bool, writing: bool) {
        self.is_read_shut |= reading;
        if writing && !self.sender.is_shut {
            (self.sender.is_shut, self.closed_first) = (true, !self.receiver.is_finished());
        }
    }

    /// Leaving data unread resets the connection, so that the peer does not take it as received.
    pub(super) fn close(&mut self, is_abrupt: bool, context: &mut Context) {
        self.is_orphan = true;
        if self.state == State::Open && !is_abrupt && self.receiver.buffer.is_empty() {
            self.shut_down(true, true);
            self.expires_at = context.now + LINGER_TIME;
        } else if self.state != State::TimeWait {
            self.reset(None, context);
        }
        self.receiver.buffer.clear(context.pool);
    }

    /// Ends the connection, and tells the peer.
    pub(super) fn reset(&mut self, error: Option<Errno>, context: &mut Context) {
        if matches!(self.state, State::SynReceived | State::Open) {
            self.send_reset(context);
        }
        self.end(error, context);
    }

    /// Ends the connection in silence. What has arrived can still be read.
    pub(super) fn end(&mut self, error: Option<Errno>, context: &mut Context) {
        self.state = State::Closed;
        *context.error = error.or(*context.error);
        self.sender.buffer.clear(context.pool);
        if self.is_orphan {
            self.receiver.buffer.clear(context.pool);
        }
    }

    fn keep_alive_at(&self, options: &Options) -> Instant {
        match options.is_on(KeepAlive) && self.state == State::Open && self.sender.resend_at == NEVER {
            true => {
                self.heard_at + options.time(KeepAliveIdle) + u64::from(self.silences) * options.time(KeepAliveInterval)
            }
            false => NEVER,
        }
    }

    pub(super) fn deadline(&self, options: &Options) -> Instant {
        if self.is_over() {
            return if self.state == State::TimeWait { self.expires_at } else { NEVER };
        }
        let timers = [self.sender.resend_at, self.receiver.acknowledge_at, self.expires_at, self.hungry_until];
        timers.into_iter().fold(self.keep_alive_at(options), Instant::min)
    }

    pub(super) fn run_timers(&mut self, context: &mut Context) {
        let now = context.now;
        if self.expires_at <= now {
            // A peer that has all our data loses nothing, and is not told.
            return if self.sender.is_finished() { self.end(None, context) } else { self.reset(None, context) };
        } else if self.is_over() {
            return;
        }
        if self.hungry_until <= now {
            self.hungry_until = NEVER;
        }
        if self.receiver.acknowledge_at <= now {
            self.receiver.expects_answer = false;
        }
        let most_silences = if self.sender.resend_at <= now && self.sender.time_out(now) {
            match self.state {
                State::SynSent => MOST_SYN_RETRIES,
                State::SynReceived => MOST_ANSWER_RETRIES,
                _ => MOST_RETRIES,
            }
        } else if self.keep_alive_at(context.options) <= now {
            context.options.get(KeepAliveProbes) as u8
        } else {
            return;
        };
        self.silences += 1;
        if self.silences > most_silences {
            self.end(Some(Errno::ETIMEDOUT), context);
        } else if self.state == State::Open && self.sender.outstanding() == 0 {
            self.send_probe(context);
        }
    }
}
