//! What lies behind a descriptor.

use alloc::boxed::Box;
use alloc::collections::VecDeque;
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use ibrik_platform::ThreadId;
use ibrik_platform::files::{Descriptor, Errno};
use ibrik_platform::network::Events;
use smallvec::SmallVec;

use crate::buffer::Buffer;
use crate::options::Options;
use crate::readiness::{Registration, Ticket};
use crate::tcp::{Connection, Listener};
use crate::udp::Datagrams;

slotmap::new_key_type! {
    /// It names no other socket once its own is gone, so queues may keep stale ones.
    pub struct SocketId;
}

pub enum Body {
    /// A TCP socket that neither listens nor connects yet.
    Fresh,
    Listener(Box<Listener>),
    Connection(Box<Connection>),
    Datagrams(Box<Datagrams>),
    PipeReader {
        buffer: Box<Buffer>,
        writer: SocketId,
    },
    PipeWriter {
        reader: SocketId,
    },
    Signal {
        is_raised: bool,
    },
    /// Holds the sockets that may be ready.
    Selector(VecDeque<(SocketId, Ticket)>),
}

pub struct Socket {
    pub body: Body,
    pub descriptor: Option<Descriptor>,
    pub options: Options,
    pub is_ipv6: bool,
    /// Its entry in the table of ports. The IPv6 wildcard covers IPv4 too.
    pub binding: Option<SocketAddr>,
    /// Reported once.
    pub error: Option<Errno>,
    pub waiters: SmallVec<[(ThreadId, Events); 1]>,
    pub registrations: SmallVec<[Registration; 1]>,
}

impl Socket {
    pub fn new(body: Body) -> Self {
        Self {
            body,
            descriptor: None,
            options: Options::default(),
            is_ipv6: false,
            binding: None,
            error: None,
            waiters: SmallVec::new(),
            registrations: SmallVec::new(),
        }
    }

    /// Its binding, or the wildcard with port 0.
    pub fn bound_address(&self) -> SocketAddr {
        let wildcard: IpAddr = if self.is_ipv6 { Ipv6Addr::UNSPECIFIED.into() } else { Ipv4Addr::UNSPECIFIED.into() };
        self.binding.unwrap_or(SocketAddr::new(wildcard, 0))
    }

    pub fn take_error(&mut self) -> Result<(), Errno> {
        self.error.take().map_or(Ok(()), Err)
    }
}
