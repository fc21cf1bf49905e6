//! Listening sockets, with a queue of connections in their handshake and one of those that wait to be accepted.

use alloc::boxed::Box;
use alloc::collections::VecDeque;
use core::net::SocketAddr;

use ibrik_platform::files::{Descriptor, Errno, Result};
use ibrik_platform::network::SocketOption;

use super::segment::Segment;
use crate::socket::{Body, Socket, SocketId};
use crate::stack::Stack;

/// Linux's `somaxconn`.
const LARGEST_BACKLOG: usize = 4096;
/// This many handshakes may be under way even with a small backlog.
const LEAST_HANDSHAKES: usize = 256;

#[derive(Default)]
pub struct Listener {
    backlog: usize,
    handshaking: VecDeque<SocketId>,
    ready: VecDeque<SocketId>,
}

impl Listener {
    pub fn can_accept(&self) -> bool {
        !self.ready.is_empty()
    }

    pub fn into_children(self) -> impl Iterator<Item = SocketId> {
        self.handshaking.into_iter().chain(self.ready)
    }
}

impl Stack {
    fn listener(&mut self, id: SocketId) -> Option<&mut Listener> {
        if let Body::Listener(listener) = &mut self.sockets.get_mut(id)?.body { Some(listener) } else { None }
    }

    pub(crate) fn start_listening(&mut self, id: SocketId, backlog: usize) -> Result<()> {
        if let Body::Fresh = self.sockets[id].body {
            let address = self.ensure_bound(id)?;
            self.check_conflicts(id, address)?;
            self.sockets[id].body = Body::Listener(Box::default());
        }
        self.listener(id).ok_or(Errno::EINVAL)?.backlog = backlog.min(LARGEST_BACKLOG);
        Ok(())
    }

    /// Answers a SYN. With a full backlog it is dropped, and the peer tries again.
    pub(super) fn offer(&mut self, id: SocketId, syn: &Segment) {
        let has_room = self.has_room_for(1);
        let Some(listener) = self.listener(id).filter(|listener| listener.ready.len() <= listener.backlog) else {
            return;
        };
        // A flood of SYNs displaces the oldest handshakes, so a real one needs only to be quick.
        if !has_room || listener.handshaking.len() >= listener.backlog.max(LEAST_HANDSHAKES) {
            let Some(oldest) = listener.handshaking.pop_front() else { return };
            self.work_on(oldest, |connection, context| connection.end(None, context));
        }
        let Socket { mut options, is_ipv6, .. } = self.sockets[id];
        options.set(SocketOption::Blocking, 1).expect("a flag takes any value");
        let child = self.sockets.insert(Socket { options, is_ipv6, ..Socket::new(Body::Fresh) });
        self.new_connection(child, syn.ends);
        self.work_on(child, |connection, _| {
            connection.books.listener = Some(id);
            connection.answer(syn);
        });
        self.listener(id).expect("it has just been used").handshaking.push_back(child);
    }

    pub(super) fn handshake_ended(&mut self, id: SocketId, child: SocketId, has_succeeded: bool) {
        let Some(listener) = self.listener(id) else { return };
        if let Some(index) = listener.handshaking.iter().position(|&other| other == child) {
            listener.handshaking.remove(index);
        }
        if has_succeeded {
            listener.ready.push_back(child);
            self.notify(id);
        }
    }

    pub(crate) fn accept_child(&mut self, id: SocketId) -> Result<(Descriptor, SocketAddr)> {
        self.check_descriptors(1)?;
        let child = self.listener(id).ok_or(Errno::EINVAL)?.ready.pop_front().ok_or(Errno::EAGAIN)?;
        let peer = self.connection(child).expect("a queued connection lives until it is closed").0.ends.remote;
        Ok((self.give_descriptor(child), peer))
    }
}
