//! IP headers of both versions, read into one form and written from it.

use core::net::IpAddr;

use smoltcp::wire::{IPV4_HEADER_LEN, IPV6_HEADER_LEN, IpProtocol, Ipv4Packet, Ipv6Packet};

/// The size of IPv6's fragment header.
pub const FRAGMENT_HEADER_SIZE: usize = 8;

/// Its two addresses are of one family.
#[derive(Clone, Copy)]
pub struct Header {
    pub source: IpAddr,
    pub destination: IpAddr,
    pub protocol: IpProtocol,
    pub hop_limit: u8,
    pub traffic_class: u8,
}

#[derive(Clone, Copy)]
pub struct Packet<'a> {
    pub header: Header,
    pub payload: &'a [u8],
    /// Whether it came over the loopback.
    pub is_local: bool,
}

/// Where a piece lies in its packet.
#[derive(Clone, Copy)]
pub struct Fragment {
    pub identity: u32,
    pub offset: usize,
    pub is_last: bool,
}

impl Header {
    pub fn new(source: IpAddr, destination: IpAddr, protocol: IpProtocol) -> Self {
        Self { source, destination, protocol, hop_limit: 64, traffic_class: 0 }
    }

    pub fn size(&self) -> usize {
        if self.source.is_ipv4() { IPV4_HEADER_LEN } else { IPV6_HEADER_LEN }
    }

    pub fn size_for(&self, fragment: Option<Fragment>) -> usize {
        self.size() + if fragment.is_some() && self.source.is_ipv6() { FRAGMENT_HEADER_SIZE } else { 0 }
    }

    /// The largest payload that the length field allows.
    pub fn largest_fragmented(&self) -> usize {
        usize::from(u16::MAX) - if self.source.is_ipv4() { IPV4_HEADER_LEN } else { 0 }
    }

    /// Writes the header into a buffer of exactly the packet's size, and lends the rest.
    pub fn emit<'a>(&self, buffer: &'a mut [u8], fragment: Option<Fragment>) -> &'a mut [u8] {
        let length = buffer.len();
        match (self.source, self.destination) {
            (IpAddr::V4(source), IpAddr::V4(destination)) => {
                let mut packet = Ipv4Packet::new_unchecked(&mut *buffer);
                packet.set_version(4);
                packet.set_header_len(IPV4_HEADER_LEN as u8);
                packet.set_dscp(self.traffic_class >> 2);
                packet.set_ecn(0);
                packet.set_total_len(length as u16);
                packet.set_ident(fragment.map_or(0, |fragment| fragment.identity as u16));
                packet.clear_flags();
                packet.set_dont_frag(fragment.is_none());
                packet.set_more_frags(fragment.is_some_and(|fragment| !fragment.is_last));
                packet.set_frag_offset(fragment.map_or(0, |fragment| fragment.offset as u16));
                packet.set_hop_limit(self.hop_limit);
                packet.set_next_header(self.protocol);
                packet.set_src_addr(source);
                packet.set_dst_addr(destination);
                packet.fill_checksum();
            }
            (IpAddr::V6(source), IpAddr::V6(destination)) => {
                let mut packet = Ipv6Packet::new_unchecked(&mut *buffer);
                packet.set_version(6);
                packet.set_traffic_class(self.traffic_class & !3);
                packet.set_flow_label(0);
                packet.set_payload_len((length - IPV6_HEADER_LEN) as u16);
                packet.set_next_header(if fragment.is_some() { IpProtocol::Ipv6Frag } else { self.protocol });
                packet.set_hop_limit(self.hop_limit);
                packet.set_src_addr(source);
                packet.set_dst_addr(destination);
                if let Some(Fragment { identity, offset, is_last }) = fragment {
                    let [high, low] = (offset as u16 | u16::from(!is_last)).to_be_bytes();
                    let extension = [[self.protocol.into(), 0, high, low], identity.to_be_bytes()];
                    packet.payload_mut()[..FRAGMENT_HEADER_SIZE].copy_from_slice(extension.as_flattened());
                }
            }
            _ => unreachable!("a header has one family"),
        }
        &mut buffer[self.size_for(fragment)..]
    }
}

impl<'a> Packet<'a> {
    pub fn parse_ipv4(bytes: &'a [u8]) -> Option<(Self, Option<Fragment>)> {
        let packet =
            Ipv4Packet::new_checked(bytes).ok().filter(|packet| packet.version() == 4 && packet.verify_checksum())?;
        let header = Header {
            hop_limit: packet.hop_limit(),
            ..Header::new(packet.src_addr().into(), packet.dst_addr().into(), packet.next_header())
        };
        let (offset, is_last) = (packet.frag_offset().into(), !packet.more_frags());
        let fragment = (offset != 0 || !is_last).then(|| Fragment { identity: packet.ident().into(), offset, is_last });
        Some((Self { header, payload: packet.payload(), is_local: false }, fragment))
    }

    pub fn parse_ipv6(bytes: &'a [u8]) -> Option<(Self, Option<Fragment>)> {
        let packet = Ipv6Packet::new_checked(bytes).ok().filter(|packet| packet.version() == 6)?;
        // Such an address would pass for an IPv4 peer.
        if packet.src_addr().to_ipv4_mapped().is_some() {
            return None;
        }
        let (mut protocol, mut payload, mut fragment) = (packet.next_header(), packet.payload(), None);
        while let IpProtocol::HopByHop | IpProtocol::Ipv6Opts = protocol {
            let &[next, length] = payload.first_chunk()?;
            (protocol, payload) = (next.into(), payload.get(8 * (usize::from(length) + 1)..)?);
        }
        if protocol == IpProtocol::Ipv6Frag {
            let (&[next, _, high, low, identity @ ..], rest) = payload.split_first_chunk::<FRAGMENT_HEADER_SIZE>()?;
            let offset = u16::from_be_bytes([high, low & !7]).into();
            fragment = Some(Fragment { identity: u32::from_be_bytes(identity), offset, is_last: low & 1 == 0 });
            (protocol, payload) = (next.into(), rest);
        }
        let header = Header {
            hop_limit: packet.hop_limit(),
            ..Header::new(packet.src_addr().into(), packet.dst_addr().into(), protocol)
        };
        Some((Self { header, payload, is_local: false }, fragment))
    }
}
