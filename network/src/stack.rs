//! The stack's state, and the rounds in which it works: packets in, deferred output, timers.
//!
//! A call only changes a connection and marks it. Its output follows when the round ends, so several writes share a
//! segment and a batch of segments shares an acknowledgement.

use alloc::boxed::Box;
use alloc::collections::{BTreeSet, VecDeque};
use alloc::vec::Vec;
use core::mem;

use ibrik_platform::ThreadId;
use ibrik_platform::files::{Descriptor, Errno, MAX_DESCRIPTORS, Result};
use ibrik_platform::network::FIRST_DESCRIPTOR;
use slab::Slab;
use slotmap::{Key, SlotMap};
use smallvec::SmallVec;
use smoltcp::wire::IpProtocol;

use crate::buffer::{Budget, Pool};
use crate::faults::Faulty;
use crate::ip::{Arrival, Card, Ip};
use crate::polling::Polling;
use crate::ports::Ports;
use crate::random::Random;
use crate::socket::{Body, Socket, SocketId};
use crate::tcp::Ends;
use crate::{Instant, Link, MILLISECOND, Map, NEVER, Settings};

/// Deadlines are rounded up to this, so that timers fire in batches.
pub const TICK: u64 = 4 * MILLISECOND;
/// The most frames, and the most timers, of one round. It bounds how long the owner holds its lock.
pub const BATCH: usize = 64;

pub struct Stack {
    pub(crate) now: Instant,
    pub(crate) ip: Ip,
    pub(crate) pool: Pool,
    pub(crate) random: Random,
    pub(crate) sockets: SlotMap<SocketId, Socket>,
    /// The null id stands for a retired descriptor.
    pub(crate) descriptors: Slab<SocketId>,
    pub(crate) ports: Ports,
    pub(crate) connections: Map<Ends, SocketId>,
    /// How many of them are in TIME-WAIT.
    pub(crate) lingering: usize,
    /// Connections that have changed in this round.
    pub(crate) changed: VecDeque<SocketId>,
    /// Connections that found the card full.
    pub(crate) stalled: VecDeque<SocketId>,
    pub(crate) timers: BTreeSet<(Instant, SocketId)>,
    pub(crate) woken: SmallVec<[ThreadId; 4]>,
    pub(crate) awaiting_address: Vec<ThreadId>,
    pub(crate) last_ticket: u32,
    pub(crate) polling: Polling,
}

/// What the owner must do after a round.
#[must_use]
pub struct Outcome {
    pub woken: SmallVec<[ThreadId; 4]>,
    /// When to call [`Stack::tick`].
    pub deadline: Instant,
}

impl Stack {
    /// A stack with only the loopback interface. `seed` is secret.
    pub fn new(budget: Budget, seed: [u8; 16]) -> Self {
        let mut random = Random::new(seed);
        Self {
            now: 0,
            ip: Ip::default(),
            pool: Pool::new(budget),
            sockets: SlotMap::with_key(),
            descriptors: Slab::new(),
            ports: random.map(),
            connections: random.map(),
            random,
            lingering: 0,
            changed: VecDeque::new(),
            stalled: VecDeque::new(),
            timers: BTreeSet::new(),
            woken: SmallVec::new(),
            awaiting_address: Vec::new(),
            last_ticket: 0,
            polling: Polling::default(),
        }
    }

    /// Plugs in a card or none, in place of any other. All that depends on the card is made anew, and sockets stay.
    pub fn attach(&mut self, link: Option<Box<dyn Link>>, settings: &Settings) {
        self.polling = Polling::default();
        self.ip.name_servers = settings.name_servers.clone();
        self.ip.card = link.map(|mut link| {
            if let Some(percent) = settings.loss {
                link = Box::new(Faulty::new(link, percent, &mut self.random));
            }
            link.set_interrupts(true);
            Box::new(Card::new(link, settings, self.random.fork(), self.now))
        });
    }

    /// Takes the limits and the secret of another machine.
    pub fn renew(&mut self, budget: Budget, seed: [u8; 16]) {
        (self.pool.budget, self.random) = (budget, Random::new(seed));
    }

    /// Starts a round.
    pub fn begin(&mut self, now: Instant) {
        self.now = self.now.max(now);
    }

    /// Ends a round.
    pub fn finish(&mut self) -> Outcome {
        self.settle();
        let mut deadline = self.timers.first().map_or(NEVER, |timer| timer.0);
        if let Some(card) = &mut self.ip.card {
            if self.polling.should_flush(self.now) {
                card.link().flush(self.now);
            }
            deadline = deadline.min(card.deadline()).min(self.polling.next_watch.unwrap_or(NEVER));
        }
        Outcome { woken: mem::take(&mut self.woken), deadline }
    }

    /// Runs the timers that are due.
    pub fn tick(&mut self) {
        self.watch_card();
        for _ in 0..BATCH {
            let Some(&(due, id)) = self.timers.first().filter(|timer| timer.0 <= self.now) else { break };
            self.timers.remove(&(due, id));
            self.timer_fired(id);
        }
        let undeliverable = self.ip.card.as_mut().map(|card| card.tick(self.now));
        for frame in undeliverable.into_iter().flatten() {
            Arrival::undeliverable(&frame).into_iter().for_each(|arrival| self.deliver(arrival));
        }
        if self.ip.card.as_ref().is_some_and(|card| card.address_expected_by(self.now).is_none()) {
            self.woken.extend(self.awaiting_address.drain(..));
        }
    }

    /// Closes every descriptor, as the end of a process does.
    pub fn close_all(&mut self) {
        for id in mem::take(&mut self.descriptors).drain().filter(|id| !id.is_null()) {
            self.release(id);
        }
    }

    /// How many bytes wait for a peer beyond the card to acknowledge them, counting each end of a stream as one.
    pub fn undelivered(&self) -> u64 {
        let remote = self.connections.iter().filter(|(ends, _)| !self.ip.is_local(ends.remote.ip()));
        let count = |(_, &id): (_, &SocketId)| match &self.sockets[id].body {
            Body::Connection(connection) => connection.undelivered(),
            _ => 0,
        };
        remote.map(count).sum()
    }

    /// How many sockets exist, and how many bytes their buffers take.
    pub fn usage(&self) -> (usize, usize) {
        (self.sockets.len(), self.pool.used())
    }

    /// Takes a batch of frames from the card and settles. It gives their number.
    pub(crate) fn receive(&mut self) -> usize {
        let mut count = 0;
        // Answers are queued while the link is lent out.
        if let Some(mut link) = self.ip.card.as_mut().map(|card| card.take_link()) {
            let now = self.now;
            let mut take = |frame: &[u8]| self.receive_frame(frame);
            while count < BATCH && link.receive(now, &mut take) {
                count += 1;
            }
            self.ip.card.as_mut().expect("no frame unplugs the card").return_link(link);
            self.resume_stalled();
        }
        self.settle();
        count
    }

    fn receive_frame(&mut self, frame: &[u8]) {
        let card = self.ip.card.as_mut().expect("the frame came from it");
        let mut reassembled = Vec::new();
        match card.receive(self.now, frame, &mut reassembled) {
            Some(arrival) => self.deliver(arrival),
            None if card.address_expected_by(self.now).is_none() => self.woken.extend(self.awaiting_address.drain(..)),
            None => {}
        }
    }

    fn deliver(&mut self, arrival: Arrival) {
        match arrival {
            Arrival::Packet(packet) if packet.header.protocol == IpProtocol::Tcp => self.receive_segment(&packet),
            Arrival::Packet(packet) => self.receive_datagram(&packet),
            Arrival::Trouble(trouble) if trouble.protocol == IpProtocol::Tcp => self.segment_failed(&trouble),
            Arrival::Trouble(trouble) => self.datagram_failed(&trouble),
        }
    }

    /// Lets each changed connection send and tell its waiters, and delivers what that puts on the loopback.
    pub(crate) fn settle(&mut self) {
        loop {
            if let Some(mut batch) = self.ip.loopback.take() {
                batch.packets().for_each(|packet| self.deliver(Arrival::Packet(packet)));
                batch.clear();
                self.ip.loopback.recycle(batch);
            } else if let Some(id) = self.changed.pop_front() {
                self.settle_connection(id);
            } else {
                return;
            }
        }
    }

    pub(crate) fn find(&self, descriptor: Descriptor) -> Result<SocketId> {
        let index = descriptor.0.wrapping_sub(FIRST_DESCRIPTOR) as usize;
        Some(*self.descriptors.get(index).ok_or(Errno::EBADF)?).filter(|id| !id.is_null()).ok_or(Errno::EINTR)
    }

    pub(crate) fn has_room_for(&self, sockets: usize) -> bool {
        /// The kernel's reserve covers this many.
        const GUARANTEED: usize = 256;
        let (count, budget) = (self.sockets.len() + sockets, self.pool.budget);
        count <= budget.sockets && (count <= GUARANTEED || !(budget.is_memory_short)())
    }

    pub(crate) fn check_descriptors(&self, count: usize) -> Result<()> {
        if self.descriptors.len() + count > MAX_DESCRIPTORS { Err(Errno::EMFILE) } else { Ok(()) }
    }

    /// Makes sure that `count` calls of [`Stack::open`] may follow.
    pub(crate) fn check_room(&self, count: usize) -> Result<()> {
        self.check_descriptors(count)?;
        if self.has_room_for(count) { Ok(()) } else { Err(Errno::ENOBUFS) }
    }

    pub(crate) fn open(&mut self, socket: Socket) -> (SocketId, Descriptor) {
        let id = self.sockets.insert(socket);
        (id, self.give_descriptor(id))
    }

    pub(crate) fn give_descriptor(&mut self, id: SocketId) -> Descriptor {
        *self.sockets[id].descriptor.insert(Descriptor(FIRST_DESCRIPTOR + self.descriptors.insert(id) as i32))
    }

    /// Takes a socket from the program. Only a connection lives on, to finish its stream.
    pub(crate) fn release(&mut self, id: SocketId) {
        self.unbind(id);
        let socket = &mut self.sockets[id];
        socket.descriptor = None;
        socket.registrations.clear();
        self.woken.extend(socket.waiters.drain(..).map(|(thread, _)| thread));
        if let Body::Connection(_) = socket.body {
            return self.close_connection(id);
        }
        match self.sockets.remove(id).expect("it has just been used").body {
            Body::Listener(listener) => listener.into_children().for_each(|child| self.abort(child)),
            Body::Datagrams(mut datagrams) => self.drop_datagrams(&mut datagrams),
            Body::PipeReader { mut buffer, writer } => {
                buffer.clear(&mut self.pool);
                self.notify(writer);
            }
            Body::PipeWriter { reader } => self.notify(reader),
            Body::Fresh | Body::Connection(_) | Body::Signal { .. } | Body::Selector(_) => {}
        }
    }
}
