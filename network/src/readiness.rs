//! Who is told when a socket becomes ready: parked threads, and selectors.
//!
//! A selector keeps a queue of the sockets that may be ready, which they join themselves. So selecting costs what is
//! ready, however many are watched.

use alloc::collections::VecDeque;

use ibrik_platform::ThreadId;
use ibrik_platform::files::{Descriptor, Errno, Result};
use ibrik_platform::network::{Events, Readiness, Watch};

use crate::calls::PIPE_SIZE;
use crate::socket::{Body, Socket, SocketId};
use crate::stack::Stack;

/// Reported whether they are asked for or not.
const ALWAYS: Events = Events::ERROR.union(Events::HANG_UP);

/// Tells a socket's live entry in a selector's queue from those that it has abandoned.
pub type Ticket = u32;

/// A socket's place in one selector.
pub struct Registration {
    selector: SocketId,
    /// Empty once a one-shot registration has fired.
    interest: Events,
    /// Present while the socket is in the selector's queue.
    ticket: Option<Ticket>,
}

pub fn when(condition: bool, events: Events) -> Events {
    if condition { events } else { Events::empty() }
}

impl Stack {
    fn events(&self, socket: &Socket) -> Events {
        when(socket.error.is_some(), Events::ERROR)
            | match &socket.body {
                Body::Fresh => Events::WRITE | Events::HANG_UP,
                Body::Listener(listener) => when(listener.can_accept(), Events::READ),
                Body::Connection(connection) => connection.events(&socket.options),
                Body::Datagrams(datagrams) => Events::WRITE | when(datagrams.next_length().is_some(), Events::READ),
                Body::PipeReader { buffer, writer } => {
                    when(!buffer.is_empty(), Events::READ) | when(!self.sockets.contains_key(*writer), Events::HANG_UP)
                }
                Body::PipeWriter { reader } => match self.sockets.get(*reader).map(|reader| &reader.body) {
                    Some(Body::PipeReader { buffer, .. }) => {
                        when(buffer.len() < self.pool.allowance(PIPE_SIZE), Events::WRITE)
                    }
                    _ => Events::WRITE | Events::ERROR,
                },
                Body::Signal { is_raised } => Events::WRITE | when(*is_raised, Events::READ),
                Body::Selector(queue) => when(!queue.is_empty(), Events::READ),
            }
    }

    /// Tells those who wait for what a socket is now ready for. The socket may be gone.
    pub(crate) fn notify(&mut self, id: SocketId) {
        let is_heard = |socket: &&Socket| !socket.waiters.is_empty() || !socket.registrations.is_empty();
        let Some(socket) = self.sockets.get(id).filter(is_heard) else { return };
        let events = self.events(socket);
        let socket = &mut self.sockets[id];
        socket.waiters.retain(|&mut (thread, interest)| {
            let is_ready = interest.intersects(events);
            self.woken.extend(is_ready.then_some(thread));
            !is_ready
        });
        for index in (0..socket.registrations.len()).rev() {
            let registration = &mut self.sockets[id].registrations[index];
            if registration.ticket.is_some() || !registration.interest.intersects(events) {
                continue;
            }
            self.last_ticket = self.last_ticket.wrapping_add(1);
            registration.ticket = Some(self.last_ticket);
            let selector = registration.selector;
            if let Some(Socket { body: Body::Selector(queue), .. }) = self.sockets.get_mut(selector) {
                queue.push_back((id, self.last_ticket));
                self.notify(selector);
            } else {
                self.sockets[id].registrations.swap_remove(index);
            }
        }
    }

    fn find_selector(&self, descriptor: Descriptor) -> Result<SocketId> {
        let id = self.find(descriptor)?;
        if let Body::Selector(_) = self.sockets[id].body { Ok(id) } else { Err(Errno::EINVAL) }
    }

    fn queue(&mut self, selector: SocketId) -> &mut VecDeque<(SocketId, Ticket)> {
        let Body::Selector(queue) = &mut self.sockets[selector].body else { unreachable!("it was found as one") };
        queue
    }
}

impl Readiness for Stack {
    fn poll(&mut self, descriptor: Descriptor, interest: Events, thread: ThreadId, will_park: bool) -> Events {
        let id = match self.find(descriptor) {
            Ok(id) => id,
            Err(Errno::EINTR) => return Events::HANG_UP,
            Err(_) => return Events::INVALID,
        };
        self.sockets[id].waiters.retain(|waiter| waiter.0 != thread);
        let interest = interest | ALWAYS;
        let ready = |stack: &Self| stack.events(&stack.sockets[id]) & interest;
        if ready(self).is_empty() {
            self.poll_card();
            if let (Body::Connection(_), true) = (&self.sockets[id].body, interest.contains(Events::READ)) {
                self.reader_waits(id);
            }
        }
        if will_park && ready(self).is_empty() {
            self.stop_polling();
        }
        let events = ready(self);
        if will_park && events.is_empty() {
            self.sockets[id].waiters.push((thread, interest));
        }
        events
    }

    fn selector(&mut self) -> Result<Descriptor> {
        self.check_room(1)?;
        Ok(self.open(Socket::new(Body::Selector(VecDeque::new()))).1)
    }

    fn watch(&mut self, selector: Descriptor, descriptor: Descriptor, change: Watch) -> Result<()> {
        let selector = self.find_selector(selector)?;
        // The class library changes the registration of a channel that another thread is closing, and expects no error.
        let id = match self.find(descriptor) {
            Err(Errno::EINTR) => return Ok(()),
            found => found?,
        };
        if id == selector {
            return Err(Errno::EINVAL);
        }
        let mut registrations = core::mem::take(&mut self.sockets[id].registrations);
        registrations.retain(|registration| self.sockets.contains_key(registration.selector));
        let index = registrations.iter().position(|registration| registration.selector == selector);
        let mut outcome = Ok(());
        match (change, index) {
            (Watch::Add(interest), None) => {
                registrations.push(Registration { selector, interest: interest | ALWAYS, ticket: None });
            }
            (Watch::Change(interest), Some(index)) => registrations[index].interest = interest | ALWAYS,
            (Watch::Remove, Some(index)) => _ = registrations.swap_remove(index),
            (Watch::Add(_), Some(_)) => outcome = Err(Errno::EEXIST),
            (_, None) => outcome = Err(Errno::ENOENT),
        }
        self.sockets[id].registrations = registrations;
        self.notify(id);
        outcome
    }

    fn select(
        &mut self,
        selector: Descriptor,
        most: usize,
        report: &mut dyn FnMut(Descriptor, Events),
    ) -> Result<usize> {
        let selector = self.find_selector(selector)?;
        self.poll_card();
        let mut count = 0;
        for _ in 0..self.queue(selector).len() {
            if count == most {
                break;
            }
            let (id, ticket) = self.queue(selector).pop_front().expect("entries are only added meanwhile");
            let Some(events) = self.sockets.get(id).map(|socket| self.events(socket)) else { continue };
            let Socket { registrations, descriptor: Some(descriptor), .. } = &mut self.sockets[id] else { continue };
            let is_entry = |entry: &&mut Registration| entry.selector == selector && entry.ticket == Some(ticket);
            let Some(registration) = registrations.iter_mut().find(is_entry) else { continue };
            let events = events & registration.interest;
            if events.is_empty() {
                registration.ticket = None;
                continue;
            }
            report(*descriptor, events);
            count += 1;
            if registration.interest.contains(Events::ONE_SHOT) {
                (registration.interest, registration.ticket) = (Events::empty(), None);
            } else {
                // It may still be ready next time, and goes behind those that have not had their turn.
                self.queue(selector).push_back((id, ticket));
            }
        }
        self.polling.selected(count);
        Ok(count)
    }
}
