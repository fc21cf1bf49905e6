//! Hardware addresses of neighbours, by ARP and by IPv6's neighbour discovery; and what IPv6 routers advertise.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use smoltcp::wire::{
    ArpOperation, ArpPacket, ArpRepr, EthernetAddress, EthernetFrame, EthernetProtocol, IPV6_LINK_LOCAL_ALL_NODES,
    IPV6_LINK_LOCAL_ALL_ROUTERS, Icmpv6Packet, IpProtocol, NdiscNeighborFlags, NdiscPrefixInfoFlags, NdiscRepr,
    RawHardwareAddress,
};

use super::{Card, Header, Packet};
use crate::random::Random;
use crate::{Instant, Map, SECOND};

const MOST_KNOWN: usize = 1024;
const MOST_QUESTIONS: usize = 64;
/// Enough for the fragments of the largest datagram.
const MOST_HELD: usize = 128;
/// After this long a neighbour is asked again, while its old address is still used.
const FRESH_TIME: u64 = 60 * SECOND;
const ASKING_INTERVAL: u64 = SECOND;
const MOST_TRIES: u8 = 3;
/// No router has passed on a packet that still has this hop limit.
const UNROUTED: u8 = 255;

struct Question {
    neighbour: IpAddr,
    tries: u8,
    due: Instant,
}

pub struct Neighbours {
    /// With the time at which each is to be asked again.
    known: Map<IpAddr, (EthernetAddress, Instant)>,
    questions: Vec<Question>,
    /// Frames that wait for an answer.
    held: VecDeque<(IpAddr, Vec<u8>)>,
}

impl Neighbours {
    pub fn new(random: &mut Random) -> Self {
        Self { known: random.map(), questions: Vec::new(), held: VecDeque::new() }
    }

    fn is_asking(&self, neighbour: IpAddr) -> bool {
        self.questions.iter().any(|question| question.neighbour == neighbour)
    }

    pub fn hold(&mut self, neighbour: IpAddr, frame: Vec<u8>) {
        if self.is_asking(neighbour) {
            if self.held.len() == MOST_HELD {
                self.held.pop_front();
            }
            self.held.push_back((neighbour, frame));
        }
    }

    /// Ends the question for a neighbour, and gives the frames that waited for it.
    fn release(&mut self, neighbour: IpAddr) -> Vec<Vec<u8>> {
        self.questions.retain(|question| question.neighbour != neighbour);
        let (released, held): (VecDeque<_>, _) = self.held.drain(..).partition(|held| held.0 == neighbour);
        self.held = held;
        released.into_iter().map(|held| held.1).collect()
    }
}

fn ethernet_address(raw: Option<RawHardwareAddress>) -> Option<EthernetAddress> {
    raw?.as_bytes().first_chunk().copied().map(EthernetAddress)
}

impl Card {
    /// Gives a neighbour's hardware address, and asks for it if it is unknown or old.
    pub(super) fn resolve(&mut self, now: Instant, neighbour: IpAddr) -> Option<EthernetAddress> {
        let known = self.neighbours.known.get(&neighbour).copied();
        let neighbours = &mut self.neighbours;
        if known.is_none_or(|(_, stale_at)| stale_at <= now)
            && !neighbours.is_asking(neighbour)
            && neighbours.questions.len() < MOST_QUESTIONS
        {
            neighbours.questions.push(Question { neighbour, tries: 1, due: now + ASKING_INTERVAL });
            self.ask(now, neighbour);
        }
        known.map(|(address, _)| address)
    }

    fn ask(&mut self, now: Instant, neighbour: IpAddr) {
        self.tick_by(now + ASKING_INTERVAL);
        match (self.addresses.source_for(neighbour), neighbour) {
            (Some(IpAddr::V4(source)), IpAddr::V4(target)) => self.send_arp(source, target, None),
            (Some(source), IpAddr::V6(target_addr)) => {
                let solicited =
                    Ipv6Addr::new(0xff02, 0, 0, 0, 0, 1, 0xff00, 0).to_bits() | target_addr.to_bits() & 0xff_ffff;
                let message = NdiscRepr::NeighborSolicit { target_addr, lladdr: Some(self.hardware_address.into()) };
                self.send_discovery(now, source, Ipv6Addr::from_bits(solicited).into(), message);
            }
            _ => {}
        }
    }

    /// Repeats the questions that are due. It gives the frames for neighbours that have had their last chance.
    pub(super) fn ask_again(&mut self, now: Instant) -> Vec<Vec<u8>> {
        let mut undeliverable = Vec::new();
        while let Some(question) = self.neighbours.questions.iter_mut().find(|question| question.due <= now) {
            let neighbour = question.neighbour;
            if question.tries == MOST_TRIES {
                self.neighbours.known.remove(&neighbour);
                undeliverable.extend(self.neighbours.release(neighbour));
            } else {
                (question.tries, question.due) = (question.tries + 1, now + ASKING_INTERVAL);
                self.ask(now, neighbour);
            }
        }
        self.tick_by(self.neighbours.questions.iter().map(|question| question.due).min().unwrap_or(crate::NEVER));
        undeliverable
    }

    /// A neighbour gets a new entry only if it is talking to us, or we are asking for it.
    fn learn(&mut self, now: Instant, neighbour: IpAddr, address: EthernetAddress, is_for_us: bool) {
        let neighbours = &mut self.neighbours;
        let is_known = neighbours.known.contains_key(&neighbour);
        if !address.is_unicast() || !(is_for_us || is_known || neighbours.is_asking(neighbour)) {
            return;
        }
        if !is_known && neighbours.known.len() == MOST_KNOWN {
            let oldest = neighbours.known.iter().min_by_key(|(_, entry)| entry.1).map(|(&oldest, _)| oldest);
            neighbours.known.retain(|&other, _| Some(other) != oldest);
        }
        neighbours.known.insert(neighbour, (address, now + FRESH_TIME));
        for mut frame in neighbours.release(neighbour) {
            EthernetFrame::new_unchecked(&mut frame).set_dst_addr(address);
            self.send_owned(frame);
        }
    }

    /// Sends a request, or with the asker's hardware address a reply.
    fn send_arp(&mut self, source: Ipv4Addr, target: Ipv4Addr, asker: Option<EthernetAddress>) {
        let message = ArpRepr::EthernetIpv4 {
            operation: if asker.is_some() { ArpOperation::Reply } else { ArpOperation::Request },
            source_hardware_addr: self.hardware_address,
            source_protocol_addr: source,
            target_hardware_addr: asker.unwrap_or_default(),
            target_protocol_addr: target,
        };
        let destination = Ok(asker.unwrap_or(EthernetAddress::BROADCAST));
        let fill = |buffer: &mut [u8]| message.emit(&mut ArpPacket::new_unchecked(buffer));
        self.send_frame(destination, EthernetProtocol::Arp, message.buffer_len(), fill);
    }

    /// Tells neighbours that an IPv4 address is now this card's (RFC 5227).
    pub(super) fn announce(&mut self, address: IpAddr) {
        if let IpAddr::V4(address) = address {
            self.send_arp(address, address, None);
        }
    }

    pub(super) fn receive_arp(&mut self, now: Instant, bytes: &[u8]) -> Option<()> {
        let ArpRepr::EthernetIpv4 {
            operation, source_hardware_addr, source_protocol_addr, target_protocol_addr, ..
        } = ArpRepr::parse(&ArpPacket::new_checked(bytes).ok()?).ok()?
        else {
            return None;
        };
        let is_for_us = self.addresses.has(target_protocol_addr.into());
        self.learn(now, source_protocol_addr.into(), source_hardware_addr, is_for_us);
        (is_for_us && operation == ArpOperation::Request && source_hardware_addr.is_unicast())
            .then(|| self.send_arp(target_protocol_addr, source_protocol_addr, Some(source_hardware_addr)))
    }

    fn send_discovery(&mut self, now: Instant, source: IpAddr, destination: IpAddr, message: NdiscRepr) {
        let header = Header { hop_limit: UNROUTED, ..Header::new(source, destination, IpProtocol::Icmpv6) };
        let mut bytes = alloc::vec![0; message.buffer_len()];
        message.emit(&mut Icmpv6Packet::new_unchecked(&mut bytes));
        self.send_control(now, &header, &mut bytes);
    }

    pub(super) fn solicit_routers(&mut self, now: Instant) {
        let message = NdiscRepr::RouterSolicit { lladdr: Some(self.hardware_address.into()) };
        self.send_discovery(now, self.link_local_address(), IPV6_LINK_LOCAL_ALL_ROUTERS.into(), message);
    }

    pub(super) fn receive_discovery(&mut self, now: Instant, packet: &Packet) -> Option<()> {
        let source = Some(packet.header.source).filter(|_| packet.header.hop_limit == UNROUTED)?;
        match NdiscRepr::parse(&Icmpv6Packet::new_checked(packet.payload).ok()?).ok()? {
            NdiscRepr::NeighborSolicit { target_addr, lladdr } if self.addresses.has(target_addr.into()) => {
                let mut flags = NdiscNeighborFlags::OVERRIDE;
                flags.set(NdiscNeighborFlags::SOLICITED, !source.is_unspecified());
                let asker = if source.is_unspecified() { IPV6_LINK_LOCAL_ALL_NODES.into() } else { source };
                ethernet_address(lladdr).into_iter().for_each(|address| self.learn(now, source, address, true));
                let lladdr = Some(self.hardware_address.into());
                self.send_discovery(
                    now,
                    target_addr.into(),
                    asker,
                    NdiscRepr::NeighborAdvert { flags, target_addr, lladdr },
                );
            }
            NdiscRepr::NeighborAdvert { target_addr, lladdr, .. } => {
                self.learn(now, target_addr.into(), ethernet_address(lladdr)?, false);
            }
            NdiscRepr::RouterAdvert { router_lifetime, lladdr, prefix_info, .. } => {
                matches!(source, IpAddr::V6(source) if source.is_unicast_link_local()).then_some(())?;
                ethernet_address(lladdr).into_iter().for_each(|address| self.learn(now, source, address, true));
                self.addresses.add_gateway(source, now + router_lifetime.total_micros());
                self.tick_by(now);
                let offer = prefix_info.filter(|offer| offer.flags.contains(NdiscPrefixInfoFlags::ADDRCONF))?;
                if offer.prefix_len == 64 && !offer.prefix.is_multicast() && offer.prefix.segments()[0] != 0 {
                    self.addresses.add(self.address_in(offer.prefix), now + offer.valid_lifetime.total_micros());
                }
            }
            _ => {}
        }
        Some(())
    }
}
