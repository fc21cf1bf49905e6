//! The Ethernet interface: frames in and out, and the timers of all that keeps it attached.

use alloc::boxed::Box;
use alloc::collections::VecDeque;
use alloc::vec;
use alloc::vec::Vec;
use core::net::{IpAddr, Ipv6Addr};

use ibrik_platform::network::{CARD_INDEX, Interface, Prefix};
use smoltcp::wire::{ETHERNET_HEADER_LEN, EthernetAddress, EthernetFrame, EthernetProtocol, IpProtocol};

use super::addresses::Addresses;
use super::dhcp::Dhcp;
use super::fragments::Reassembly;
use super::neighbours::Neighbours;
use super::packet::{FRAGMENT_HEADER_SIZE, Fragment};
use super::{Arrival, Header, Packet};
use crate::random::Random;
use crate::{Instant, LARGEST_FRAME, Link, NEVER, Settings};

pub const LARGEST_PACKET: usize = LARGEST_FRAME - ETHERNET_HEADER_LEN;
/// Frames beyond this many are lost while the link is full.
const MOST_QUEUED: usize = 256;
const LINK_LOCAL_NETWORK: Ipv6Addr = Ipv6Addr::new(0xfe80, 0, 0, 0, 0, 0, 0, 0);

pub struct Card {
    /// Absent while it lends a received frame.
    link: Option<Box<dyn Link>>,
    /// Frames that the link could not take. They go before any other.
    queue: VecDeque<Vec<u8>>,
    pub(super) hardware_address: EthernetAddress,
    pub(super) addresses: Addresses,
    pub(super) neighbours: Neighbours,
    pub(super) dhcp: Option<Dhcp>,
    /// The multicast groups that sockets have joined, and how often.
    pub(super) groups: Vec<(IpAddr, usize)>,

    reassembly: Reassembly,
    pub(super) random: Random,
    /// No error message is sent before this.
    pub(super) complain_after: Instant,
    /// When [`Card::tick`] is next due.
    deadline: Instant,
}

impl Card {
    pub fn new(link: Box<dyn Link>, settings: &Settings, mut random: Random, now: Instant) -> Self {
        let assigned = link.assigned_address().map(|(address, length)| Prefix { address: address.into(), length });
        let prefixes = || settings.addresses.iter().copied().chain(assigned);
        let mut card = Self {
            hardware_address: EthernetAddress(link.hardware_address()),
            link: Some(link),
            queue: VecDeque::new(),
            addresses: Addresses::default(),
            neighbours: Neighbours::new(&mut random),
            dhcp: None,
            groups: Vec::new(),

            reassembly: Reassembly::default(),
            random,
            complain_after: 0,
            deadline: now,
        };
        card.addresses.add(card.address_in(LINK_LOCAL_NETWORK), NEVER);
        prefixes().for_each(|prefix| card.addresses.add(prefix, NEVER));
        settings.gateways.iter().for_each(|&gateway| card.addresses.add_gateway(gateway, NEVER));
        card.dhcp = (!card.addresses.has_ipv4()).then(|| Dhcp::new(now, card.random.next() as u32));
        prefixes().for_each(|prefix| card.announce(prefix.address));
        card.solicit_routers(now);
        card.tick(now);
        card
    }

    /// This card's address in a /64 network: the modified EUI-64 of RFC 4291.
    pub(super) fn address_in(&self, network: Ipv6Addr) -> Prefix {
        let ([a, b, c, d, e, f], mut octets) = (self.hardware_address.0, network.octets());
        octets[8..].copy_from_slice(&[a ^ 2, b, c, 0xff, 0xfe, d, e, f]);
        Prefix { address: Ipv6Addr::from(octets).into(), length: 64 }
    }

    pub(super) fn link_local_address(&self) -> IpAddr {
        self.address_in(LINK_LOCAL_NETWORK).address
    }

    pub fn interface(&self) -> Interface {
        let (hardware_address, addresses) = (Some(self.hardware_address.0), self.addresses.prefixes().collect());
        Interface { name: "eth0", index: CARD_INDEX, hardware_address, largest_packet: LARGEST_PACKET, addresses }
    }

    pub fn leased_name_servers(&self) -> &[IpAddr] {
        self.dhcp.as_ref().map_or(&[], |dhcp| &dhcp.name_servers)
    }

    pub fn address_expected_by(&self, now: Instant) -> Option<Instant> {
        self.dhcp.as_ref().map(|dhcp| dhcp.patience_ends).filter(|&end| now < end)
    }

    pub fn link(&mut self) -> &mut dyn Link {
        self.link.as_deref_mut().expect("only frames are handled while the link is lent")
    }

    pub fn take_link(&mut self) -> Box<dyn Link> {
        self.link.take().expect("it is lent once at a time")
    }

    pub fn return_link(&mut self, link: Box<dyn Link>) {
        let link = self.link.insert(link);
        while self.queue.pop_front_if(|frame| link.send(frame)).is_some() {}
    }

    /// Has [`Card::tick`] called by then.
    pub(super) fn tick_by(&mut self, deadline: Instant) {
        self.deadline = self.deadline.min(deadline);
    }

    /// When the next tick is due.
    pub fn deadline(&mut self) -> Instant {
        self.deadline.min(self.link().deadline())
    }

    /// Runs the timers. It gives the frames whose neighbour has not answered.
    pub fn tick(&mut self, now: Instant) -> Vec<Vec<u8>> {
        if now < self.deadline {
            return Vec::new();
        }
        self.deadline = self.addresses.expire(now);
        self.run_dhcp(now);
        self.ask_again(now)
    }

    fn reserve(&mut self) -> Option<&mut [u8]> {
        self.link.as_mut().filter(|_| self.queue.is_empty())?.reserve()
    }

    pub fn has_room(&mut self) -> bool {
        self.reserve().is_some()
    }

    /// Sends a frame with `length` bytes after its header, which `fill` writes.
    pub(super) fn send_frame(
        &mut self,
        destination: Result<EthernetAddress, IpAddr>,
        protocol: EthernetProtocol,
        length: usize,
        fill: impl FnOnce(&mut [u8]),
    ) {
        let (source, length) = (self.hardware_address, ETHERNET_HEADER_LEN + length);
        let mut own = Vec::new();
        let lent = if destination.is_ok() { self.reserve() } else { None };
        let mut frame = EthernetFrame::new_unchecked(match lent {
            Some(buffer) => &mut buffer[..length],
            None => {
                own = vec![0; length];
                &mut own
            }
        });
        frame.set_src_addr(source);
        frame.set_dst_addr(destination.unwrap_or_default());
        frame.set_ethertype(protocol);
        fill(frame.payload_mut());
        match destination {
            Ok(_) if own.is_empty() => self.link().commit(length),
            Ok(_) => self.send_owned(own),
            Err(neighbour) => self.neighbours.hold(neighbour, own),
        }
    }

    pub(super) fn send_owned(&mut self, frame: Vec<u8>) {
        let is_sent = self.queue.is_empty() && self.link.as_mut().is_some_and(|link| link.send(&frame));
        if !is_sent && self.queue.len() < MOST_QUEUED {
            self.queue.push_back(frame);
        }
    }

    fn send_piece(
        &mut self,
        now: Instant,
        header: &Header,
        piece: Option<Fragment>,
        length: usize,
        fill: impl FnOnce(&mut [u8]),
    ) {
        let destination = match header.destination {
            IpAddr::V4(group) if group.is_multicast() => {
                let [_, a, b, c] = group.octets();
                Ok(EthernetAddress([0x01, 0x00, 0x5e, a & 0x7f, b, c]))
            }
            IpAddr::V6(group) if group.is_multicast() => {
                let [.., a, b, c, d] = group.octets();
                Ok(EthernetAddress([0x33, 0x33, a, b, c, d]))
            }
            address if self.addresses.is_broadcast(address) => Ok(EthernetAddress::BROADCAST),
            address => {
                let Some(neighbour) = self.addresses.next_hop(address) else { return };
                self.resolve(now, neighbour).ok_or(neighbour)
            }
        };
        let protocol = if header.source.is_ipv4() { EthernetProtocol::Ipv4 } else { EthernetProtocol::Ipv6 };
        self.send_frame(destination, protocol, header.size_for(piece) + length, |packet| {
            fill(header.emit(packet, piece))
        });
    }

    /// Sends a packet that fits in a frame. Without a route it is lost.
    pub(super) fn send(&mut self, now: Instant, header: &Header, length: usize, fill: impl FnOnce(&mut [u8])) {
        self.send_piece(now, header, None, length, fill);
    }

    pub(super) fn send_in_fragments(
        &mut self,
        now: Instant,
        header: &Header,
        length: usize,
        fill: impl FnOnce(&mut [u8]),
    ) {
        let identity = self.random.next() as u32;
        if header.size() + length <= LARGEST_PACKET {
            // With an identity, IPv4 routers may divide it further.
            let whole = header.source.is_ipv4().then_some(Fragment { identity, offset: 0, is_last: true });
            return self.send_piece(now, header, whole, length, fill);
        }
        let mut payload = vec![0; length];
        fill(&mut payload);
        let size = (LARGEST_PACKET - header.size() - FRAGMENT_HEADER_SIZE) / 8 * 8;
        for (offset, piece) in (0..).step_by(size).zip(payload.chunks(size)) {
            let fragment = Fragment { identity, offset, is_last: offset + piece.len() == length };
            self.send_piece(now, header, Some(fragment), piece.len(), |buffer| buffer.copy_from_slice(piece));
        }
    }

    /// Handles a frame, and gives what is in it for TCP or UDP. Whatever is malformed or for another is dropped.
    pub fn receive<'a>(&mut self, now: Instant, frame: &'a [u8], reassembled: &'a mut Vec<u8>) -> Option<Arrival<'a>> {
        let frame = EthernetFrame::new_checked(frame).ok()?;
        if frame.dst_addr() != self.hardware_address && frame.dst_addr().is_unicast() {
            return None;
        }
        let (mut packet, fragment) = match frame.ethertype() {
            EthernetProtocol::Ipv4 => Packet::parse_ipv4(frame.payload())?,
            EthernetProtocol::Ipv6 => Packet::parse_ipv6(frame.payload())?,
            EthernetProtocol::Arp => return self.receive_arp(now, frame.payload()).and(None),
            _ => return None,
        };
        let Header { source, destination, protocol, .. } = packet.header;
        // A stranger must not pass for this machine, nor have a group answered.
        let addresses = &self.addresses;
        if source.is_loopback() || source.is_multicast() || addresses.is_broadcast(source) || addresses.has(source) {
            return None;
        }
        if protocol == IpProtocol::Udp && fragment.is_none() && self.receive_dhcp(now, &packet) {
            return None;
        }
        if !(self.addresses.has(destination) || destination.is_multicast() || self.addresses.is_broadcast(destination))
        {
            return None;
        }
        if let Some(fragment) = fragment {
            *reassembled = self.reassembly.add(now, &packet, fragment)?;
            packet.payload = reassembled;
        }
        match (protocol, source) {
            (IpProtocol::Tcp | IpProtocol::Udp, _) if !source.is_unspecified() => Some(Arrival::Packet(packet)),
            (IpProtocol::Icmp, IpAddr::V4(_)) | (IpProtocol::Icmpv6, IpAddr::V6(_)) => {
                self.receive_control(now, &packet).map(Arrival::Trouble)
            }
            (IpProtocol::Igmp, IpAddr::V4(_)) => self.receive_igmp(now, packet.payload).and(None),
            _ => None,
        }
    }
}
