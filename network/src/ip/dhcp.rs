//! The DHCP client (RFC 2131): it leases the card's IPv4 address, router and name servers, and renews them.

use alloc::vec;
use alloc::vec::Vec;
use core::net::{IpAddr, Ipv4Addr};

use ibrik_platform::network::Prefix;
use smoltcp::wire::{
    DHCP_CLIENT_PORT, DHCP_SERVER_PORT, DhcpMessageType, DhcpPacket, DhcpRepr, IpProtocol, UDP_HEADER_LEN,
};

use super::{Card, Header, Packet};
use crate::tcp::Ends;
use crate::{Instant, MILLISECOND, SECOND, udp};

/// How long calls that need an address wait for the first lease.
const PATIENCE: u64 = 5 * SECOND;
const FIRST_INTERVAL: u64 = 250 * MILLISECOND;
const LONGEST_INTERVAL: u64 = 64 * SECOND;
const MOST_REQUESTS: u8 = 5;
const SHORTEST_LEASE: u64 = 10 * SECOND;
/// The subnet mask, the router and the name servers.
const WANTED_OPTIONS: &[u8] = &[1, 3, 6];
/// Relays may drop shorter messages (RFC 1542).
const SMALLEST_MESSAGE: usize = 300;

#[derive(Clone, Copy)]
enum Phase {
    Discovering,
    Requesting {
        address: Ipv4Addr,
        server: Ipv4Addr,
    },
    /// From `rebind_at` on, any server is asked to renew.
    Bound {
        address: Ipv4Addr,
        server: Ipv4Addr,
        rebind_at: Instant,
        expires_at: Instant,
    },
}

pub struct Dhcp {
    phase: Phase,
    transaction: u32,
    tries: u8,
    send_at: Instant,
    pub patience_ends: Instant,
    pub name_servers: Vec<IpAddr>,
}

impl Dhcp {
    pub fn new(now: Instant, transaction: u32) -> Self {
        let patience_ends = now + PATIENCE;
        Self { phase: Phase::Discovering, transaction, tries: 0, send_at: now, patience_ends, name_servers: Vec::new() }
    }

    fn enter(&mut self, phase: Phase, send_at: Instant) {
        (self.phase, self.tries, self.send_at) = (phase, 0, send_at);
    }
}

fn is_host(address: Ipv4Addr) -> bool {
    !(address.is_unspecified() || address.is_loopback() || address.is_multicast() || address.is_broadcast())
}

impl Card {
    /// Sends the message that is due, if any.
    pub(super) fn run_dhcp(&mut self, now: Instant) {
        let Some(dhcp) = &mut self.dhcp else { return };
        if dhcp.send_at > now {
            let send_at = dhcp.send_at;
            return self.tick_by(send_at);
        }
        match dhcp.phase {
            Phase::Requesting { .. } if dhcp.tries == MOST_REQUESTS => dhcp.enter(Phase::Discovering, now),
            Phase::Bound { expires_at, .. } if expires_at <= now => dhcp.enter(Phase::Discovering, now),
            _ => {}
        }
        dhcp.send_at = now + (FIRST_INTERVAL << dhcp.tries.min(16)).min(LONGEST_INTERVAL);
        dhcp.tries = dhcp.tries.saturating_add(1);
        let (none, all) = (Ipv4Addr::UNSPECIFIED, Ipv4Addr::BROADCAST);
        let (message_type, source, destination, offer) = match dhcp.phase {
            Phase::Discovering => (DhcpMessageType::Discover, none, all, None),
            Phase::Requesting { address, server } => (DhcpMessageType::Request, none, all, Some((address, server))),
            Phase::Bound { address, server, rebind_at, expires_at } => {
                dhcp.send_at = dhcp.send_at.min(expires_at);
                (DhcpMessageType::Request, address, if now < rebind_at { server } else { all }, None)
            }
        };
        let message = DhcpRepr {
            message_type,
            transaction_id: dhcp.transaction,
            secs: 0,
            client_hardware_address: self.hardware_address,
            client_ip: source,
            your_ip: none,
            server_ip: none,
            router: None,
            subnet_mask: None,
            relay_agent_ip: none,
            broadcast: false,
            requested_ip: offer.map(|(address, _)| address),
            client_identifier: Some(self.hardware_address),
            server_identifier: offer.map(|(_, server)| server),
            parameter_request_list: Some(WANTED_OPTIONS),
            dns_servers: None,
            max_size: None,
            lease_duration: None,
            renew_duration: None,
            rebind_duration: None,
            additional_options: &[],
        };
        let (send_at, mut bytes) = (dhcp.send_at, vec![0; message.buffer_len().max(SMALLEST_MESSAGE)]);
        message.emit(&mut DhcpPacket::new_unchecked(&mut bytes)).expect("the buffer has the message's size");
        let ends = Ends { local: (source, DHCP_CLIENT_PORT).into(), remote: (destination, DHCP_SERVER_PORT).into() };
        let header = Header::new(source.into(), destination.into(), IpProtocol::Udp);
        self.send(now, &header, UDP_HEADER_LEN + bytes.len(), |buffer| udp::emit(buffer, ends, &bytes));
        self.tick_by(send_at);
    }

    /// Tells whether a UDP packet was for this client. It may be addressed to the address that it offers.
    pub(super) fn receive_dhcp(&mut self, now: Instant, packet: &Packet) -> bool {
        let ports = [DHCP_SERVER_PORT.to_be_bytes(), DHCP_CLIENT_PORT.to_be_bytes()];
        let is_ours = self.dhcp.is_some() && packet.payload.starts_with(ports.as_flattened());
        if is_ours && let Some((_, bytes)) = udp::parse(packet) {
            self.take_dhcp_answer(now, bytes);
            self.run_dhcp(now);
        }
        is_ours
    }

    fn take_dhcp_answer(&mut self, now: Instant, bytes: &[u8]) -> Option<()> {
        let packet = DhcpPacket::new_checked(bytes).ok()?;
        let answer =
            DhcpRepr::parse(&packet).ok().filter(|answer| answer.client_hardware_address == self.hardware_address)?;
        let dhcp = self.dhcp.as_mut().filter(|dhcp| dhcp.transaction == answer.transaction_id)?;
        let (address, server) = (answer.your_ip, answer.server_identifier?);
        match (answer.message_type, dhcp.phase) {
            (DhcpMessageType::Offer, Phase::Discovering) if is_host(address) => {
                dhcp.enter(Phase::Requesting { address, server }, now);
            }
            (DhcpMessageType::Nak, Phase::Requesting { .. } | Phase::Bound { .. }) => {
                dhcp.enter(Phase::Discovering, now + SECOND);
                self.addresses.forget_lease();
            }
            (DhcpMessageType::Ack, Phase::Requesting { .. } | Phase::Bound { .. }) if is_host(address) => {
                let lease = (u64::from(answer.lease_duration?) * SECOND).max(SHORTEST_LEASE);
                let (length, expires_at) = (answer.subnet_mask?.to_bits().leading_ones() as u8, now + lease);
                dhcp.enter(
                    Phase::Bound { address, server, rebind_at: now + lease / 8 * 7, expires_at },
                    now + lease / 2,
                );
                dhcp.name_servers =
                    answer.dns_servers.into_iter().flatten().filter(|&it| is_host(it)).map(IpAddr::V4).collect();
                dhcp.patience_ends = 0;
                self.addresses.forget_lease();
                self.addresses.add(Prefix { address: address.into(), length }, expires_at);
                if let Some(router) = answer.router.filter(|&router| is_host(router)) {
                    self.addresses.add_gateway(router.into(), expires_at);
                }
                self.announce(address.into());
                self.tick_by(expires_at);
            }
            _ => {}
        }
        Some(())
    }
}
