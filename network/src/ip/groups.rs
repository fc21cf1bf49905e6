//! Telling routers and switches which multicast groups the card wants: IGMPv2 (RFC 2236) and MLDv1 (RFC 2710).
//!
//! The card itself filters nothing, and a group is left by no longer reporting it.

use alloc::vec::Vec;
use core::net::{IpAddr, Ipv4Addr};

use smoltcp::wire::IpProtocol;

use super::control::fill_checksum;
use super::{Card, Header};
use crate::Instant;

const IGMP_QUERY: u8 = 0x11;
const IGMP_REPORT: u8 = 0x16;
const LISTENER_REPORT: u8 = 131;
/// A hop-by-hop header before ICMPv6: the router alert for MLD, and two bytes of padding.
const ROUTER_ALERT: [u8; 8] = [58, 0, 5, 2, 0, 0, 1, 0];

impl Card {
    pub fn count_member(&mut self, now: Instant, group: IpAddr, is_added: bool) {
        match self.groups.iter_mut().find(|entry| entry.0 == group) {
            Some((_, count)) => *count = if is_added { *count + 1 } else { *count - 1 },
            None if is_added => {
                self.groups.push((group, 1));
                self.report(now, group);
            }
            None => {}
        }
        self.groups.retain(|entry| entry.1 > 0);
    }

    fn report(&mut self, now: Instant, group: IpAddr) {
        let (source, protocol, extension, mut message) = match group {
            IpAddr::V4(address) => {
                let source = self.addresses.source_for(group).unwrap_or(Ipv4Addr::UNSPECIFIED.into());
                (source, IpProtocol::Igmp, &[][..], [[IGMP_REPORT, 0, 0, 0], address.octets()].concat())
            }
            IpAddr::V6(address) => {
                let message = [&[LISTENER_REPORT, 0, 0, 0, 0, 0, 0, 0][..], &address.octets()].concat();
                (self.link_local_address(), IpProtocol::HopByHop, &ROUTER_ALERT[..], message)
            }
        };
        let header = Header { hop_limit: 1, ..Header::new(source, group, protocol) };
        fill_checksum(&header, &mut message);
        let payload = [extension, &message].concat();
        self.send(now, &header, payload.len(), |buffer| buffer.copy_from_slice(&payload));
    }

    /// Answers a query with every group of its family.
    pub(super) fn report_groups(&mut self, now: Instant, is_ipv6: bool) -> Option<()> {
        let groups: Vec<IpAddr> =
            self.groups.iter().map(|entry| entry.0).filter(|group| group.is_ipv6() == is_ipv6).collect();
        groups.into_iter().map(|group| self.report(now, group)).last()
    }

    pub(super) fn receive_igmp(&mut self, now: Instant, message: &[u8]) -> Option<()> {
        message.first().filter(|&&kind| kind == IGMP_QUERY).and_then(|_| self.report_groups(now, false))
    }
}
