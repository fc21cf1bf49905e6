//! ICMP for both versions: echoes, and reports of packets that did not arrive.

use alloc::vec;
use core::net::{IpAddr, SocketAddr};

use ibrik_platform::files::Errno;
use smoltcp::wire::{
    ETHERNET_HEADER_LEN, IPV4_HEADER_LEN, IPV6_HEADER_LEN, IpProtocol, Ipv4Packet, Ipv6Packet, checksum,
};

use super::{Arrival, Card, Header, Packet};
use crate::tcp::Ends;
use crate::{Instant, MILLISECOND};

// Message types, from RFC 792, RFC 2710, RFC 4443 and RFC 4861.
const ECHO_REPLY_4: u8 = 0;
const UNREACHABLE_4: u8 = 3;
const ECHO_4: u8 = 8;
const UNREACHABLE_6: u8 = 1;
const TOO_BIG_6: u8 = 2;
const ECHO_6: u8 = 128;
const ECHO_REPLY_6: u8 = 129;
const LISTENER_QUERY_6: u8 = 130;
const DISCOVERY_6: core::ops::RangeInclusive<u8> = 133..=136;
// Why something is unreachable.
const NO_ROUTE: u8 = 0;
const NO_PORT_4: u8 = 3;
const NEEDS_FRAGMENTING_4: u8 = 4;
const NO_PORT_6: u8 = 4;

const HEADER_SIZE: usize = 8;
/// How much of a refused packet's payload goes back.
const QUOTED_SIZE: usize = 128;
const COMPLAINT_INTERVAL: u64 = MILLISECOND;
/// No report makes packets smaller than this.
const SMALLEST_PATH_4: usize = 552;
const SMALLEST_PATH_6: usize = 1280;

#[derive(Clone, Copy)]
pub enum Problem {
    Unreachable(Errno),
    TooBig { largest_payload: usize },
}

/// What has befallen a TCP or UDP packet of ours.
pub struct Trouble {
    pub protocol: IpProtocol,
    pub ends: Ends,
    /// TCP's sequence number.
    pub sequence: i32,
    pub problem: Problem,
}

impl Trouble {
    /// `quoted` is the start of the packet.
    fn about(quoted: &[u8], problem: Problem) -> Option<Self> {
        let (source, destination, protocol, rest): (IpAddr, IpAddr, _, _) = if quoted.first()? >> 4 == 4 {
            let packet = Ipv4Packet::new_unchecked(quoted.get(..IPV4_HEADER_LEN)?);
            let rest = quoted.get(packet.header_len().into()..).filter(|_| packet.frag_offset() == 0)?;
            (packet.src_addr().into(), packet.dst_addr().into(), packet.next_header(), rest)
        } else {
            let packet = Ipv6Packet::new_unchecked(quoted.get(..IPV6_HEADER_LEN)?);
            (packet.src_addr().into(), packet.dst_addr().into(), packet.next_header(), &quoted[IPV6_HEADER_LEN..])
        };
        let &[a, b, c, d, sequence @ ..] = rest.first_chunk::<8>()?;
        let local = SocketAddr::new(source, u16::from_be_bytes([a, b]));
        let ends = Ends { local, remote: SocketAddr::new(destination, u16::from_be_bytes([c, d])) };
        // Nothing beyond the card knows what happens on the loopback.
        let is_plausible = matches!(protocol, IpProtocol::Tcp | IpProtocol::Udp) && !destination.is_loopback();
        is_plausible.then_some(Self { protocol, ends, sequence: i32::from_be_bytes(sequence), problem })
    }
}

impl Arrival<'_> {
    /// The news that a frame's neighbour does not answer.
    pub fn undeliverable(frame: &[u8]) -> Option<Self> {
        Trouble::about(&frame[ETHERNET_HEADER_LEN..], Problem::Unreachable(Errno::EHOSTUNREACH)).map(Self::Trouble)
    }
}

/// The ones' complement sum of an ICMP or IGMP message. Only IPv6 includes the addresses.
pub fn sum(header: &Header, message: &[u8]) -> u16 {
    let addresses = match (header.source, header.destination) {
        (IpAddr::V6(source), IpAddr::V6(destination)) => {
            checksum::pseudo_header_v6(&source, &destination, IpProtocol::Icmpv6, message.len() as u32)
        }
        _ => 0,
    };
    checksum::combine(&[addresses, checksum::data(message)])
}

pub fn fill_checksum(header: &Header, message: &mut [u8]) {
    message[2..4].fill(0);
    let checksum = !sum(header, message);
    message[2..4].copy_from_slice(&checksum.to_be_bytes());
}

impl Card {
    pub(super) fn send_control(&mut self, now: Instant, header: &Header, message: &mut [u8]) {
        fill_checksum(header, message);
        self.send_in_fragments(now, header, message.len(), |buffer| buffer.copy_from_slice(message));
    }

    /// Tells the sender of a datagram that nothing listens on its port.
    pub fn refuse(&mut self, now: Instant, packet: &Packet) {
        if now < self.complain_after {
            return;
        }
        self.complain_after = now + COMPLAINT_INTERVAL;
        let (theirs, quoted) = (&packet.header, &packet.payload[..packet.payload.len().min(QUOTED_SIZE)]);
        let (protocol, kind) = match theirs.source {
            IpAddr::V4(_) => (IpProtocol::Icmp, [UNREACHABLE_4, NO_PORT_4]),
            IpAddr::V6(_) => (IpProtocol::Icmpv6, [UNREACHABLE_6, NO_PORT_6]),
        };
        let mut message = vec![0; HEADER_SIZE + theirs.size() + quoted.len()];
        message[..2].copy_from_slice(&kind);
        theirs.emit(&mut message[HEADER_SIZE..], None).copy_from_slice(quoted);
        self.send_control(now, &Header::new(theirs.destination, theirs.source, protocol), &mut message);
    }

    pub(super) fn receive_control(&mut self, now: Instant, packet: &Packet) -> Option<Trouble> {
        let Packet { header, payload, .. } = packet;
        let (&[kind, code, _, _, rest @ ..], quoted) = payload.split_first_chunk::<HEADER_SIZE>()?;
        if sum(header, payload) != u16::MAX {
            return None;
        }
        let (rest, is_for_us) = (u32::from_be_bytes(rest) as usize, self.addresses.has(header.destination));
        let problem = match (header.source.is_ipv6(), kind, code) {
            (false, UNREACHABLE_4, NEEDS_FRAGMENTING_4) => {
                Problem::TooBig { largest_payload: (rest & 0xffff).max(SMALLEST_PATH_4) - IPV4_HEADER_LEN }
            }
            (true, TOO_BIG_6, _) => Problem::TooBig { largest_payload: rest.max(SMALLEST_PATH_6) - IPV6_HEADER_LEN },
            (false, UNREACHABLE_4, NO_PORT_4) | (true, UNREACHABLE_6, NO_PORT_6) => {
                Problem::Unreachable(Errno::ECONNREFUSED)
            }
            (false, UNREACHABLE_4, NO_ROUTE) | (true, UNREACHABLE_6, NO_ROUTE) => {
                Problem::Unreachable(Errno::ENETUNREACH)
            }
            (false, UNREACHABLE_4, _) | (true, UNREACHABLE_6, _) => Problem::Unreachable(Errno::EHOSTUNREACH),
            (false, ECHO_4, _) | (true, ECHO_6, _) if is_for_us && !header.source.is_unspecified() => {
                let mut reply = payload.to_vec();
                reply[0] = if kind == ECHO_4 { ECHO_REPLY_4 } else { ECHO_REPLY_6 };
                self.send_control(now, &Header::new(header.destination, header.source, header.protocol), &mut reply);
                return None;
            }
            (true, LISTENER_QUERY_6, _) => return self.report_groups(now, true).and(None),
            (true, ..) if DISCOVERY_6.contains(&kind) => return self.receive_discovery(now, packet).and(None),
            _ => return None,
        };
        Trouble::about(quoted, problem).filter(|_| is_for_us)
    }
}
