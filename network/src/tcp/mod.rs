//! TCP (RFC 9293), with window scaling, selective acknowledgements, CUBIC, and the defences of RFC 5961.
//!
//! This file ties connections to the stack: it finds them, sends for them, runs their timers and frees them.

mod congestion;
mod connection;
mod input;
mod listener;
mod output;
mod ranges;
mod receiver;
mod segment;
mod sender;

use alloc::boxed::Box;
use core::net::SocketAddr;

pub use connection::Connection;
use connection::{Context, State};
use ibrik_platform::files::{Errno, Result};
use ibrik_platform::network::{Protocol, SocketOption};
pub use listener::Listener;
use segment::Segment;
use smoltcp::wire::{IpProtocol, TcpControl};

use crate::NEVER;
use crate::ip::{Header, Packet, Trouble};
use crate::socket::{Body, Socket, SocketId};
use crate::stack::{Stack, TICK};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ends {
    pub local: SocketAddr,
    pub remote: SocketAddr,
}

impl Ends {
    fn header(self) -> Header {
        Header::new(self.local.ip(), self.remote.ip(), IpProtocol::Tcp)
    }
}

/// What the stack notes about a connection, which the protocol does not look at.
struct Bookkeeping {
    is_in_table: bool,
    is_changed: bool,
    is_stalled: bool,
    /// Whether it counts in `Stack::lingering`.
    is_lingering: bool,
    /// Its entry among the timers. That may be too early, as it is moved only to be earlier.
    timer: crate::Instant,
    /// Until the handshake is over, the listener that it came to.
    listener: Option<SocketId>,
}

impl Bookkeeping {
    const NEW: Self = Self {
        is_in_table: true,
        is_changed: false,
        is_stalled: false,
        is_lingering: false,
        timer: NEVER,
        listener: None,
    };
}

impl Stack {
    #[inline]
    fn connection(&mut self, id: SocketId) -> Option<(&mut Connection, Context<'_>)> {
        let Socket { body: Body::Connection(connection), options, error, .. } = self.sockets.get_mut(id)? else {
            return None;
        };
        Some((connection, Context { now: self.now, options, error, ip: &mut self.ip, pool: &mut self.pool }))
    }

    /// Has a connection settled at the end of the round.
    pub(crate) fn mark_changed(&mut self, id: SocketId) {
        if let Some((connection, _)) = self.connection(id)
            && !core::mem::replace(&mut connection.books.is_changed, true)
        {
            self.changed.push_back(id);
        }
    }

    pub(crate) fn change_connection(&mut self, id: SocketId, change: impl FnOnce(&mut Connection)) -> Result<()> {
        change(self.connection(id).ok_or(Errno::ENOTCONN)?.0);
        self.mark_changed(id);
        Ok(())
    }

    fn work_on<T>(&mut self, id: SocketId, work: impl FnOnce(&mut Connection, &mut Context) -> T) -> Option<T> {
        self.mark_changed(id);
        self.connection(id).map(|(connection, mut context)| work(connection, &mut context))
    }

    /// The first sequence number follows RFC 6528: it rises with time for the same ends, and cannot be guessed.
    fn new_connection(&mut self, id: SocketId, ends: Ends) {
        let initial = self.random.hash(ends).wrapping_add(self.now / 4) as u32;
        let connection = Connection::new(ends, initial, &self.ip, self.now);
        self.sockets[id].body = Body::Connection(Box::new(connection));
        self.connections.insert(ends, id);
        self.mark_changed(id);
    }

    pub(crate) fn start_connecting(&mut self, id: SocketId, remote: SocketAddr) -> Result<()> {
        if self.ip.is_group(remote.ip()) {
            return Err(Errno::ENETUNREACH);
        } else if remote.port() == 0 {
            return Err(Errno::ECONNREFUSED);
        }
        let bound = self.sockets[id].bound_address();
        let source = self.ip.source_for(remote.ip(), Some(bound.ip()))?;
        let ends = |port| Ends { local: SocketAddr::new(source, port), remote };
        let is_free = |stack: &Self, port| !stack.connections.contains_key(&ends(port));
        let port = match bound.port() {
            0 => self.free_port(Protocol::Tcp, |stack, port| is_free(stack, port) && ends(port).local != remote),
            port => Some(port).filter(|&port| is_free(self, port)),
        };
        self.new_connection(id, ends(port.ok_or(Errno::EADDRNOTAVAIL)?));
        Ok(())
    }

    pub(crate) fn read_stream(&mut self, id: SocketId, target: &mut [u8]) -> Result<usize> {
        self.polling.read();
        let (connection, mut context) = self.connection(id).ok_or(Errno::ENOTCONN)?;
        let outcome = connection.read(target, &mut context);
        if connection.owes_acknowledgement(context.now) {
            self.mark_changed(id);
        }
        outcome
    }

    /// The peer may be holding data back until it has the acknowledgement that is being delayed.
    pub(crate) fn reader_waits(&mut self, id: SocketId) {
        if self.connection(id).is_some_and(|(connection, _)| connection.hasten_acknowledgement()) {
            self.mark_changed(id);
        }
    }

    pub(crate) fn write_stream(&mut self, id: SocketId, bytes: &[u8]) -> Result<usize> {
        self.polling.written(bytes.len(), self.now);
        self.work_on(id, |connection, context| connection.write(bytes, context)).unwrap_or(Err(Errno::EPIPE))
    }

    pub(crate) fn close_connection(&mut self, id: SocketId) {
        self.work_on(id, |connection, context| {
            connection.close(context.options.get(SocketOption::Linger) == 0, context)
        });
    }

    /// Resets a connection that the program has never seen.
    pub(crate) fn abort(&mut self, id: SocketId) {
        self.work_on(id, |connection, context| connection.close(true, context));
    }

    /// Resets every connection but those on the loopback interface, whose two ends stay together.
    pub fn reset_connections(&mut self) {
        let remote = self.connections.iter().filter(|(ends, _)| !ends.remote.ip().is_loopback());
        for id in alloc::vec::Vec::from_iter(remote.map(|(_, &id)| id)) {
            self.work_on(id, |connection, context| connection.reset(Some(Errno::ECONNRESET), context));
            self.follow_state(id);
        }
    }

    pub(crate) fn timer_fired(&mut self, id: SocketId) {
        self.work_on(id, |connection, context| {
            connection.books.timer = NEVER;
            connection.run_timers(context);
        });
    }

    pub(crate) fn receive_segment(&mut self, packet: &Packet) {
        let Some(segment) = Segment::parse(packet).filter(|_| !self.ip.is_group(packet.header.destination)) else {
            return;
        };
        if let Some(&id) = self.connections.get(&segment.ends) {
            let was_taken = self.work_on(id, |connection, context| connection.receive(&segment, context));
            self.follow_state(id);
            if was_taken == Some(true) {
                return;
            }
        }
        let is_listener = |id: &SocketId| matches!(self.sockets[*id].body, Body::Listener(_));
        let listeners = self.bound_to(Protocol::Tcp, segment.ends.local).filter(is_listener);
        match (self.choose(listeners, segment.ends.remote, |_| 0), segment.fields.control, segment.fields.ack_number) {
            (Some(listener), TcpControl::Syn, None) => self.offer(listener, &segment),
            (Some(_), _, None) => {}
            _ => segment.refuse(&mut self.ip, self.now),
        }
    }

    pub(crate) fn segment_failed(&mut self, trouble: &Trouble) {
        if let Some(&id) = self.connections.get(&trouble.ends) {
            self.work_on(id, |connection, context| connection.hear_of(trouble, context));
        }
    }

    /// Brings the table and the listener's queues up to date with a connection's state.
    fn follow_state(&mut self, id: SocketId) {
        let is_crowded = self.lingering >= self.pool.budget.sockets / 8;
        let Some((connection, mut context)) = self.connection(id) else { return };
        if connection.state == State::Open && connection.books.listener.is_none() {
            return;
        }
        // TIME-WAIT is a precaution, which must not crowd out new connections.
        if connection.state == State::TimeWait && !connection.books.is_lingering && is_crowded {
            connection.end(None, &mut context);
        }
        let (state, ends, books) = (connection.state, connection.ends, &mut connection.books);
        let listener = books.listener.take_if(|_| state != State::SynReceived);
        let leaves_table = state == State::Closed && core::mem::take(&mut books.is_in_table);
        let was_lingering = core::mem::replace(&mut books.is_lingering, state == State::TimeWait);
        connection.is_orphan |= listener.is_some() && state == State::Closed;
        self.lingering = self.lingering + usize::from(state == State::TimeWait) - usize::from(was_lingering);
        if leaves_table {
            self.connections.remove(&ends);
        }
        if let Some(listener) = listener {
            self.handshake_ended(listener, id, state != State::Closed);
        }
    }

    pub(crate) fn settle_connection(&mut self, id: SocketId) {
        let Some((connection, mut context)) = self.connection(id) else { return };
        connection.books.is_changed = false;
        if connection.send(&mut context).is_err() {
            if connection.is_local {
                self.mark_changed(id);
            } else if !core::mem::replace(&mut connection.books.is_stalled, true) {
                self.stalled.push_back(id);
            }
        }
        self.follow_state(id);
        let Some((connection, context)) = self.connection(id) else { return };
        let (timer, deadline) = (connection.books.timer, connection.deadline(context.options));
        if connection.state == State::Closed && connection.is_orphan {
            self.timers.remove(&(timer, id));
            self.sockets.remove(id);
            return;
        }
        if let Some(deadline) = deadline.checked_next_multiple_of(TICK).filter(|&deadline| deadline < timer) {
            connection.books.timer = deadline;
            self.timers.remove(&(timer, id));
            self.timers.insert((deadline, id));
        }
        self.notify(id);
    }

    /// Gives the card's free room to the connections that wait for it, in turn.
    pub(crate) fn resume_stalled(&mut self) {
        while !self.stalled.is_empty() && self.ip.card.as_mut().is_some_and(|card| card.has_room()) {
            let Some(id) = self.stalled.pop_front() else { break };
            if let Some((connection, _)) = self.connection(id) {
                connection.books.is_stalled = false;
                self.settle_connection(id);
            }
        }
    }
}
