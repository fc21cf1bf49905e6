//! UDP sockets, and the multicast groups that they join.

use alloc::vec::Vec;
use core::net::{IpAddr, Ipv6Addr, SocketAddr};

use ibrik_platform::files::{Errno, Result};
use ibrik_platform::network::{CARD_INDEX, LOOPBACK_INDEX, Membership, Protocol, SocketOption};
use smallvec::SmallVec;
use smoltcp::wire::{IpProtocol, UDP_HEADER_LEN, UdpPacket};

use crate::buffer::Buffer;
use crate::ip::{Header, Packet, Problem, Trouble};
use crate::socket::{Body, Socket, SocketId};
use crate::stack::Stack;
use crate::tcp::Ends;

/// In the queue, a datagram follows its length, and its sender's port and address.
const RECORD_SIZE: usize = 2 + 2 + 16;
const MOST_FILTERS: usize = 256;

#[derive(Default)]
pub struct Datagrams {
    /// Present while the socket is connected.
    pub ends: Option<Ends>,
    queue: Buffer,
    filters: Vec<Filter>,
}

/// One thing that a socket has said about a multicast group on an interface.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Filter {
    group: IpAddr,
    interface: i32,
    source: Option<IpAddr>,
    blocks: bool,
}

impl Datagrams {
    fn next_record(&self) -> Option<(usize, SocketAddr)> {
        let mut record = [0; RECORD_SIZE];
        (!self.queue.is_empty()).then(|| {
            self.queue.copy(0, &mut record);
            let [length_high, length_low, port_high, port_low, address @ ..] = record;
            let sender =
                SocketAddr::new(Ipv6Addr::from(address).to_canonical(), u16::from_be_bytes([port_high, port_low]));
            (u16::from_be_bytes([length_high, length_low]).into(), sender)
        })
    }

    pub fn next_length(&self) -> Option<usize> {
        self.next_record().map(|(length, _)| length)
    }

    fn hears(&self, group: IpAddr, interface: i32, sender: IpAddr) -> bool {
        let has = |source, blocks| self.filters.contains(&Filter { group, interface, source, blocks });
        has(Some(sender), false) || has(None, false) && !has(Some(sender), true)
    }
}

fn datagrams(socket: &mut Socket) -> Result<&mut Datagrams> {
    if let Body::Datagrams(datagrams) = &mut socket.body { Ok(datagrams) } else { Err(Errno::EINVAL) }
}

/// Writes a datagram into a buffer of exactly its size.
pub fn emit(buffer: &mut [u8], ends: Ends, payload: &[u8]) {
    let mut packet = UdpPacket::new_unchecked(buffer);
    packet.set_src_port(ends.local.port());
    packet.set_dst_port(ends.remote.port());
    packet.set_len((UDP_HEADER_LEN + payload.len()) as u16);
    packet.payload_mut().copy_from_slice(payload);
    packet.fill_checksum(&ends.local.ip().into(), &ends.remote.ip().into());
}

/// The ends of a sound datagram, as its receiver sees them, and its payload.
pub fn parse<'a>(packet: &Packet<'a>) -> Option<(Ends, &'a [u8])> {
    let Header { source, destination, .. } = packet.header;
    let udp = UdpPacket::new_checked(packet.payload).ok()?;
    // Only IPv4 may leave the checksum out.
    let is_sound =
        (udp.checksum() != 0 || source.is_ipv4()) && udp.verify_checksum(&source.into(), &destination.into());
    let (local, remote) = (SocketAddr::new(destination, udp.dst_port()), SocketAddr::new(source, udp.src_port()));
    is_sound.then(|| (Ends { local, remote }, udp.payload()))
}

impl Stack {
    fn ends_towards(&mut self, id: SocketId, remote: SocketAddr) -> Result<Ends> {
        let options = self.sockets[id].options;
        if self.ip.is_broadcast(remote.ip()) && !options.is_on(SocketOption::Broadcast) {
            return Err(Errno::EACCES);
        }
        let bound = self.ensure_bound(id)?;
        let is_looped = remote.ip().is_multicast() && options.get(SocketOption::MulticastInterface) == LOOPBACK_INDEX;
        let source = match is_looped {
            true => crate::ip::loopback_like(remote.ip()),
            false => self.ip.source_for(remote.ip(), Some(bound.ip()))?,
        };
        Ok(Ends { local: SocketAddr::new(source, bound.port()), remote })
    }

    pub(crate) fn associate(&mut self, id: SocketId, peer: SocketAddr) -> Result<()> {
        let ends = self.ends_towards(id, peer)?;
        datagrams(&mut self.sockets[id])?.ends = Some(ends);
        Ok(())
    }

    /// A datagram that finds the card and its queue full is lost, as it may be anywhere on its way.
    pub(crate) fn send_datagram(&mut self, id: SocketId, payload: &[u8], peer: SocketAddr) -> Result<()> {
        datagrams(&mut self.sockets[id])?;
        self.sockets[id].take_error()?;
        if peer.port() == 0 {
            return Err(Errno::EINVAL);
        }
        let ends = self.ends_towards(id, peer)?;
        let options = self.sockets[id].options;
        let mut header = Header::new(ends.local.ip(), peer.ip(), IpProtocol::Udp);
        header.traffic_class = options.get(SocketOption::TrafficClass) as u8;
        let length = UDP_HEADER_LEN + payload.len();
        let may_fragment = !options.is_on(SocketOption::DontFragment);
        if length > if may_fragment { header.largest_fragmented() } else { self.ip.largest_payload(&header) } {
            return Err(Errno::EMSGSIZE);
        }
        let is_multicast = peer.ip().is_multicast();
        if is_multicast {
            header.hop_limit = options.get(SocketOption::MulticastHops) as u8;
        }
        let loops = !is_multicast || options.is_on(SocketOption::MulticastLoop);
        self.ip.send_datagram(self.now, &header, length, loops, |buffer| emit(buffer, ends, payload));
        Ok(())
    }

    pub(crate) fn take_datagram(&mut self, id: SocketId, target: &mut [u8]) -> Result<(usize, SocketAddr)> {
        let socket = &mut self.sockets[id];
        socket.take_error()?;
        let datagrams = datagrams(socket)?;
        let (length, sender) = datagrams.next_record().ok_or(Errno::EAGAIN)?;
        let count = length.min(target.len());
        datagrams.queue.copy(RECORD_SIZE, &mut target[..count]);
        datagrams.queue.discard(RECORD_SIZE + length, &mut self.pool);
        Ok((count, sender))
    }

    pub(crate) fn receive_datagram(&mut self, packet: &Packet) {
        let Some((ends, payload)) = parse(packet) else { return };
        let (destination, sender) = (ends.local.ip(), ends.remote.ip());
        let interface = if sender.is_loopback() { LOOPBACK_INDEX } else { CARD_INDEX };
        let candidates = self.bound_to(Protocol::Udp, ends.local).filter(|&id| {
            let Body::Datagrams(datagrams) = &self.sockets[id].body else { return false };
            datagrams.ends.is_none_or(|own| own.remote == ends.remote)
                && (!destination.is_multicast() || datagrams.hears(destination, interface, sender))
        });
        let is_connected = |socket: &Socket| matches!(&socket.body, Body::Datagrams(own) if own.ends.is_some()).into();
        let is_for_all = self.ip.is_group(destination);
        let receivers: SmallVec<[SocketId; 2]> = match is_for_all {
            true => candidates.collect(),
            false => self.choose(candidates, ends.remote, is_connected).into_iter().collect(),
        };
        if receivers.is_empty() && !is_for_all {
            if self.ip.is_local(sender) {
                let ends = Ends { local: ends.remote, remote: ends.local };
                let problem = Problem::Unreachable(Errno::ECONNREFUSED);
                self.datagram_failed(&Trouble { protocol: IpProtocol::Udp, ends, sequence: 0, problem });
            } else if let Some(card) = &mut self.ip.card {
                card.refuse(self.now, packet);
            }
        }
        for id in receivers {
            self.queue_datagram(id, ends.remote, payload);
        }
    }

    fn queue_datagram(&mut self, id: SocketId, sender: SocketAddr, payload: &[u8]) {
        let socket = &mut self.sockets[id];
        let limit = self.pool.allowance(socket.options.size(SocketOption::ReceiveBuffer));
        let Ok(Datagrams { queue, .. }) = datagrams(socket) else { return };
        if queue.len() >= limit {
            return;
        }
        let address = match sender.ip() {
            IpAddr::V4(address) => address.to_ipv6_mapped(),
            IpAddr::V6(address) => address,
        };
        let parts =
            [&(payload.len() as u16).to_be_bytes()[..], &sender.port().to_be_bytes(), &address.octets(), payload];
        let count: usize = parts.iter().map(|part| queue.push(part, &mut self.pool)).sum();
        if count < RECORD_SIZE + payload.len() {
            queue.retract(count, &mut self.pool);
        }
        self.notify(id);
    }

    /// Only a connected socket hears of it.
    pub(crate) fn datagram_failed(&mut self, trouble: &Trouble) {
        let Problem::Unreachable(error) = trouble.problem else { return };
        let is_sender = |id: &SocketId| matches!(&self.sockets[*id].body, Body::Datagrams(datagrams) if datagrams.ends == Some(trouble.ends));
        let sender = self.bound_to(Protocol::Udp, trouble.ends.local).find(is_sender);
        if let Some(id) = sender {
            self.sockets[id].error = Some(error);
            self.notify(id);
        }
    }

    pub(crate) fn change_membership(
        &mut self,
        id: SocketId,
        group: IpAddr,
        interface: i32,
        change: Membership,
    ) -> Result<()> {
        let interface = match (interface, self.ip.card.is_some()) {
            (0 | CARD_INDEX, true) => CARD_INDEX,
            (LOOPBACK_INDEX, _) => LOOPBACK_INDEX,
            _ => return Err(Errno::ENODEV),
        };
        if !group.is_multicast() {
            return Err(Errno::EINVAL);
        }
        let (source, blocks, is_added) = match change {
            Membership::Join(source) => (source, false, true),
            Membership::Leave(source) => (source, false, false),
            Membership::Block(source) => (Some(source), true, true),
            Membership::Unblock(source) => (Some(source), true, false),
        };
        let filter = Filter { group, interface, source, blocks };
        let filters = &mut datagrams(&mut self.sockets[id])?.filters;
        match (is_added, filters.contains(&filter)) {
            (true, true) => return Err(Errno::EADDRINUSE),
            (false, false) => return Err(Errno::EADDRNOTAVAIL),
            (true, false) if filters.len() == MOST_FILTERS => return Err(Errno::ENOBUFS),
            (true, false) => filters.push(filter),
            // Leaving a group forgets the sources that were blocked in it.
            (false, true) => filters.retain(|&other| {
                other != filter && !(other.blocks && Filter { source: None, blocks: false, ..other } == filter)
            }),
        }
        self.count_member(filter, is_added);
        Ok(())
    }

    fn count_member(&mut self, filter: Filter, is_added: bool) {
        if let (Some(card), CARD_INDEX, false) = (&mut self.ip.card, filter.interface, filter.blocks) {
            card.count_member(self.now, filter.group, is_added);
        }
    }

    pub(crate) fn drop_datagrams(&mut self, datagrams: &mut Datagrams) {
        datagrams.queue.clear(&mut self.pool);
        datagrams.filters.drain(..).for_each(|filter| self.count_member(filter, false));
    }
}
