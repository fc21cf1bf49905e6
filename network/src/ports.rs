//! Which sockets are bound to which ports. Connections are found by both their ends, and need no entry here.

use core::net::{IpAddr, SocketAddr};

use ibrik_platform::files::{Errno, Result};
use ibrik_platform::network::{EPHEMERAL_PORTS, Protocol, SocketOption};
use smallvec::SmallVec;

use crate::Map;
use crate::socket::{Body, Socket, SocketId};
use crate::stack::Stack;

pub type Ports = Map<(bool, u16), SmallVec<[SocketId; 2]>>;

fn key(protocol: Protocol, port: u16) -> (bool, u16) {
    (protocol == Protocol::Udp, port)
}

fn protocol(socket: &Socket) -> Protocol {
    if let Body::Datagrams(_) = socket.body { Protocol::Udp } else { Protocol::Tcp }
}

/// Whether a socket that is bound to `bound` hears what is sent to `address`.
fn covers(bound: IpAddr, address: IpAddr) -> bool {
    bound == address || bound.is_unspecified() && (bound.is_ipv6() || address.is_ipv4())
}

impl Stack {
    /// The sockets whose binding covers `address`.
    pub(crate) fn bound_to(&self, protocol: Protocol, address: SocketAddr) -> impl Iterator<Item = SocketId> + Clone {
        let ids = self.ports.get(&key(protocol, address.port())).into_iter().flatten().copied();
        ids.filter(move |&id| covers(self.sockets[id].bound_address().ip(), address.ip()))
    }

    /// Picks among sockets that could take a packet: the best by `rank`, and by the peer among equals.
    pub(crate) fn choose(
        &self,
        candidates: impl Iterator<Item = SocketId> + Clone,
        peer: SocketAddr,
        rank: impl Fn(&Socket) -> u8,
    ) -> Option<SocketId> {
        let rank = |id: SocketId| (rank(&self.sockets[id]), !self.sockets[id].bound_address().ip().is_unspecified());
        let best = candidates.clone().map(rank).max()?;
        let mut equals = candidates.filter(|&id| rank(id) == best);
        let count = equals.clone().count();
        equals.nth(if count == 1 { 0 } else { self.random.hash(peer) as usize % count })
    }

    /// Fails if another socket keeps this one from `address`.
    pub(crate) fn check_conflicts(&self, id: SocketId, address: SocketAddr) -> Result<()> {
        let socket = &self.sockets[id];
        let conflicts = |other: &Socket| {
            let both = |option| socket.options.is_on(option) && other.options.is_on(option);
            let (ours, theirs) = (address.ip(), other.bound_address().ip());
            let is_shared = both(SocketOption::ReusePort)
                || both(SocketOption::ReuseAddress) && !matches!(other.body, Body::Listener(_));
            (covers(ours, theirs) || covers(theirs, ours)) && !is_shared
        };
        let mut others = self.ports.get(&key(protocol(socket), address.port())).into_iter().flatten();
        if others.any(|&other| other != id && conflicts(&self.sockets[other])) {
            Err(Errno::EADDRINUSE)
        } else {
            Ok(())
        }
    }

    /// A port that no socket is bound to and that suits the caller, searched from a random start.
    pub(crate) fn free_port(&mut self, protocol: Protocol, suits: impl Fn(&Self, u16) -> bool) -> Option<u16> {
        let (first, count) = (u64::from(*EPHEMERAL_PORTS.start()), EPHEMERAL_PORTS.len() as u64);
        let start = self.random.next() % count;
        let mut ports = (start..start + count).map(|index| (first + index % count) as u16);
        ports.find(|&port| !self.ports.contains_key(&key(protocol, port)) && suits(self, port))
    }

    pub(crate) fn bind_socket(&mut self, id: SocketId, mut address: SocketAddr) -> Result<()> {
        let protocol = protocol(&self.sockets[id]);
        if address.port() == 0 {
            address.set_port(self.free_port(protocol, |_, _| true).ok_or(Errno::EADDRINUSE)?);
        }
        self.check_conflicts(id, address)?;
        self.ports.entry(key(protocol, address.port())).or_default().push(id);
        self.sockets[id].binding = Some(address);
        Ok(())
    }

    /// Gives a socket's binding, after binding it to a free port if it has none.
    pub(crate) fn ensure_bound(&mut self, id: SocketId) -> Result<SocketAddr> {
        if self.sockets[id].binding.is_none() {
            self.bind_socket(id, self.sockets[id].bound_address())?;
        }
        Ok(self.sockets[id].bound_address())
    }

    pub(crate) fn unbind(&mut self, id: SocketId) {
        let Some(address) = self.sockets[id].binding.take() else { return };
        let key = key(protocol(&self.sockets[id]), address.port());
        let ids = self.ports.get_mut(&key).expect("a binding has its entry");
        ids.retain(|other| *other != id);
        if ids.is_empty() {
            self.ports.remove(&key);
        }
    }
}
