//! The platform's calls: each finds the socket and passes on to its kind. Pipes and signals end here.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::mem;
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use core::time::Duration;

use ibrik_platform::ThreadId;
use ibrik_platform::files::{Descriptor, Errno, Result};
use ibrik_platform::network::{
    FIRST_DESCRIPTOR, Interface, Interfaces, Membership, Protocol, SocketOption, Sockets, Streams,
};
use slotmap::Key;

use crate::socket::{Body, Socket, SocketId};
use crate::stack::Stack;

pub const PIPE_SIZE: usize = 64 * 1024;
/// A signal is read and written as a counter of this size.
const SIGNAL_SIZE: usize = 8;

impl Stack {
    /// Finds a TCP or UDP socket.
    fn find_socket(&self, descriptor: Descriptor) -> Result<SocketId> {
        let id = self.find(descriptor)?;
        match self.sockets[id].body {
            Body::Fresh | Body::Listener(_) | Body::Connection(_) | Body::Datagrams(_) => Ok(id),
            _ => Err(Errno::ENOTSOCK),
        }
    }

    /// Where a packet for `peer` goes: as on Linux, the wildcard means this machine.
    fn destination(&self, id: SocketId, peer: SocketAddr) -> Result<SocketAddr> {
        let socket = &self.sockets[id];
        let bound = socket.bound_address().ip();
        let address = match peer.ip() {
            address if address.is_ipv6() && !socket.is_ipv6 => return Err(Errno::EAFNOSUPPORT),
            address if !address.is_unspecified() => address,
            _ if !bound.is_unspecified() => bound,
            IpAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
        };
        Ok(SocketAddr::new(address, peer.port()))
    }

    fn write_pipe(&mut self, reader: SocketId, bytes: &[u8]) -> Result<usize> {
        let Some(Socket { body: Body::PipeReader { buffer, .. }, .. }) = self.sockets.get_mut(reader) else {
            return Err(Errno::EPIPE);
        };
        let is_full = buffer.len() >= self.pool.allowance(PIPE_SIZE);
        let count = buffer.push_within(PIPE_SIZE, bytes, &mut self.pool);
        self.notify(reader);
        match count {
            0 if !bytes.is_empty() => Err(if is_full { Errno::EAGAIN } else { Errno::ENOBUFS }),
            _ => Ok(count),
        }
    }

    fn read_now(&mut self, id: SocketId, target: &mut [u8]) -> Result<usize> {
        match &mut self.sockets[id].body {
            Body::Connection(_) => self.read_stream(id, target),
            Body::Datagrams(_) => self.take_datagram(id, target).map(|(count, _)| count),
            Body::PipeReader { buffer, writer } => {
                let (count, writer) = (buffer.pop(target, &mut self.pool), *writer);
                self.notify(writer);
                let must_wait = count == 0 && !target.is_empty() && self.sockets.contains_key(writer);
                if must_wait { Err(Errno::EAGAIN) } else { Ok(count) }
            }
            Body::Signal { is_raised } => {
                let target = target.get_mut(..SIGNAL_SIZE).ok_or(Errno::EINVAL)?;
                target.copy_from_slice(&1u64.to_ne_bytes());
                if mem::take(is_raised) { Ok(SIGNAL_SIZE) } else { Err(Errno::EAGAIN) }
            }
            Body::Fresh | Body::Listener(_) => Err(Errno::ENOTCONN),
            Body::PipeWriter { .. } | Body::Selector(_) => Err(Errno::EBADF),
        }
    }
}

impl Streams for Stack {
    fn pipe(&mut self) -> Result<[Descriptor; 2]> {
        self.check_room(2)?;
        let (reader, read_end) = self.open(Socket::new(Body::Fresh));
        let (writer, write_end) = self.open(Socket::new(Body::PipeWriter { reader }));
        self.sockets[reader].body = Body::PipeReader { buffer: Box::default(), writer };
        Ok([read_end, write_end])
    }

    fn signal(&mut self) -> Result<Descriptor> {
        self.check_room(1)?;
        Ok(self.open(Socket::new(Body::Signal { is_raised: false })).1)
    }

    fn retire(&mut self, descriptor: Descriptor) -> Result<()> {
        match self.find(descriptor) {
            Ok(id) => self.release(id),
            Err(Errno::EINTR) => {}
            Err(error) => return Err(error),
        }
        self.descriptors[(descriptor.0 - FIRST_DESCRIPTOR) as usize] = SocketId::null();
        Ok(())
    }

    fn close(&mut self, descriptor: Descriptor) -> Result<()> {
        self.retire(descriptor)?;
        self.descriptors.remove((descriptor.0 - FIRST_DESCRIPTOR) as usize);
        Ok(())
    }

    fn read(&mut self, descriptor: Descriptor, buffer: &mut [u8]) -> Result<usize> {
        self.read_now(self.find(descriptor)?, buffer)
    }

    fn write(&mut self, descriptor: Descriptor, bytes: &[u8]) -> Result<usize> {
        let id = self.find(descriptor)?;
        match &mut self.sockets[id].body {
            Body::Connection(_) => self.write_stream(id, bytes),
            Body::Datagrams(datagrams) => {
                let peer = datagrams.ends.ok_or(Errno::EDESTADDRREQ)?.remote;
                self.send_datagram(id, bytes, peer).map(|()| bytes.len())
            }
            &mut Body::PipeWriter { reader } => self.write_pipe(reader, bytes),
            Body::Signal { is_raised } => {
                *is_raised = true;
                self.notify(id);
                Ok(bytes.len())
            }
            Body::Fresh | Body::Listener(_) => Err(Errno::EPIPE),
            Body::PipeReader { .. } | Body::Selector(_) => Err(Errno::EBADF),
        }
    }

    fn available(&mut self, descriptor: Descriptor) -> Result<usize> {
        let socket = &self.sockets[self.find(descriptor)?];
        Ok(match &socket.body {
            Body::Connection(connection) => connection.readable(&socket.options),
            Body::Datagrams(datagrams) => datagrams.next_length().unwrap_or(0),
            Body::PipeReader { buffer, .. } => buffer.len(),
            _ => 0,
        })
    }

    fn option(&mut self, descriptor: Descriptor, option: SocketOption) -> Result<i32> {
        Ok(self.sockets[self.find(descriptor)?].options.get(option))
    }

    fn set_option(&mut self, descriptor: Descriptor, option: SocketOption, value: i32) -> Result<()> {
        let id = self.find(descriptor)?;
        self.sockets[id].options.set(option, value)?;
        if let (Body::Connection(connection), false) = (&mut self.sockets[id].body, option == SocketOption::Blocking) {
            if option == SocketOption::QuickAcknowledge {
                connection.set_quick_acknowledgements(value != 0);
            }
            self.mark_changed(id);
        }
        Ok(())
    }
}

impl Sockets for Stack {
    fn socket(&mut self, protocol: Protocol, is_ipv6: bool) -> Result<Descriptor> {
        self.check_room(1)?;
        let body = if protocol == Protocol::Tcp { Body::Fresh } else { Body::Datagrams(Box::default()) };
        Ok(self.open(Socket { is_ipv6, ..Socket::new(body) }).1)
    }

    fn bind(&mut self, socket: Descriptor, mut address: SocketAddr) -> Result<()> {
        let id = self.find_socket(socket)?;
        let socket = &self.sockets[id];
        let is_udp = matches!(socket.body, Body::Datagrams(_));
        if socket.binding.is_some() || !is_udp && !matches!(socket.body, Body::Fresh) {
            return Err(Errno::EINVAL);
        } else if address.is_ipv6() && !socket.is_ipv6 {
            return Err(Errno::EAFNOSUPPORT);
        } else if address.ip().is_unspecified() {
            address.set_ip(socket.bound_address().ip());
        } else if !(self.ip.is_local(address.ip()) || is_udp && self.ip.is_group(address.ip())) {
            return Err(Errno::EADDRNOTAVAIL);
        }
        self.bind_socket(id, address)
    }

    fn listen(&mut self, socket: Descriptor, backlog: usize) -> Result<()> {
        self.start_listening(self.find_socket(socket)?, backlog)
    }

    fn accept(&mut self, socket: Descriptor) -> Result<(Descriptor, SocketAddr)> {
        self.accept_child(self.find_socket(socket)?)
    }

    fn connect(&mut self, socket: Descriptor, peer: SocketAddr) -> Result<()> {
        let id = self.find_socket(socket)?;
        let peer = self.destination(id, peer)?;
        match self.sockets[id].body {
            Body::Fresh => self.start_connecting(id, peer).and(Err(Errno::EINPROGRESS)),
            Body::Datagrams(_) => self.associate(id, peer),
            _ => Err(Errno::EISCONN),
        }
    }

    fn disconnect(&mut self, socket: Descriptor) -> Result<()> {
        let id = self.find_socket(socket)?;
        let Body::Datagrams(datagrams) = &mut self.sockets[id].body else { return Err(Errno::EINVAL) };
        datagrams.ends = None;
        Ok(())
    }

    fn shut_down(&mut self, socket: Descriptor, reading: bool, writing: bool) -> Result<()> {
        let id = self.find_socket(socket)?;
        self.change_connection(id, |connection| connection.shut_down(reading, writing))
    }

    fn send_urgent(&mut self, socket: Descriptor, byte: u8) -> Result<()> {
        self.write(socket, &[byte])?;
        self.change_connection(self.find_socket(socket)?, |connection| connection.mark_urgent())
    }

    fn receive_from(&mut self, socket: Descriptor, buffer: &mut [u8]) -> Result<(usize, SocketAddr)> {
        self.take_datagram(self.find_socket(socket)?, buffer)
    }

    fn send_to(&mut self, socket: Descriptor, bytes: &[u8], peer: SocketAddr) -> Result<()> {
        let id = self.find_socket(socket)?;
        self.send_datagram(id, bytes, self.destination(id, peer)?)
    }

    fn set_membership(&mut self, socket: Descriptor, group: IpAddr, interface: i32, change: Membership) -> Result<()> {
        self.change_membership(self.find_socket(socket)?, group, interface, change)
    }

    fn local_address(&mut self, socket: Descriptor) -> Result<SocketAddr> {
        let socket = &self.sockets[self.find_socket(socket)?];
        Ok(match &socket.body {
            Body::Connection(connection) => connection.ends.local,
            Body::Datagrams(datagrams) => datagrams.ends.map_or(socket.bound_address(), |ends| ends.local),
            _ => socket.bound_address(),
        })
    }

    fn peer_address(&mut self, socket: Descriptor) -> Result<SocketAddr> {
        match &self.sockets[self.find_socket(socket)?].body {
            Body::Connection(connection) => Ok(connection.ends.remote),
            Body::Datagrams(datagrams) => datagrams.ends.map(|ends| ends.remote).ok_or(Errno::ENOTCONN),
            _ => Err(Errno::ENOTCONN),
        }
    }

    fn is_ipv6(&mut self, socket: Descriptor) -> Result<bool> {
        Ok(self.sockets[self.find_socket(socket)?].is_ipv6)
    }

    fn take_error(&mut self, socket: Descriptor) -> Result<()> {
        let id = self.find_socket(socket)?;
        self.sockets[id].take_error()
    }

    fn unacknowledged(&mut self, socket: Descriptor) -> Result<usize> {
        let body = &self.sockets[self.find_socket(socket)?].body;
        Ok(if let Body::Connection(connection) = body { connection.unacknowledged() } else { 0 })
    }
}

impl Interfaces for Stack {
    fn await_address(&mut self, thread: ThreadId) -> Option<Duration> {
        let deadline = self.ip.card.as_ref()?.address_expected_by(self.now)?;
        if !self.awaiting_address.contains(&thread) {
            self.awaiting_address.push(thread);
        }
        self.stop_polling();
        Some(Duration::from_micros(deadline))
    }

    fn interfaces(&mut self) -> Vec<Interface> {
        self.ip.interfaces()
    }

    fn name_servers(&mut self) -> Vec<IpAddr> {
        let card = self.ip.card.as_ref().filter(|_| self.ip.name_servers.is_empty());
        card.map_or(&self.ip.name_servers[..], |card| card.leased_name_servers()).into()
    }

    fn can_reach(&mut self, address: IpAddr) -> bool {
        self.ip.source_for(address, None).is_ok()
    }
}
