//! The card's addresses and routers, and the routes that follow from them.

use alloc::vec::Vec;
use core::net::{IpAddr, Ipv4Addr};

use ibrik_platform::network::Prefix;

use crate::{Instant, NEVER};

/// Routers can offer no more addresses than this.
const MOST: usize = 16;

/// Each entry has the time at which it expires.
#[derive(Default)]
pub struct Addresses {
    own: Vec<(Prefix, Instant)>,
    gateways: Vec<(IpAddr, Instant)>,
}

fn contains(prefix: &Prefix, address: IpAddr) -> bool {
    let common = match (prefix.address, address) {
        (IpAddr::V4(one), IpAddr::V4(other)) => (one.to_bits() ^ other.to_bits()).leading_zeros(),
        (IpAddr::V6(one), IpAddr::V6(other)) => (one.to_bits() ^ other.to_bits()).leading_zeros(),
        _ => return false,
    };
    common >= prefix.length.into()
}

fn is_link_local(address: IpAddr) -> bool {
    matches!(address, IpAddr::V6(address) if address.is_unicast_link_local())
}

/// Replaces an entry's lifetime, unless it is static.
fn renew<T: PartialEq>(entries: &mut Vec<(T, Instant)>, value: T, expires_at: Instant) {
    match entries.iter().position(|entry| entry.0 == value) {
        Some(index) if entries[index].1 != NEVER => entries[index].1 = expires_at,
        None if entries.len() < MOST || expires_at == NEVER => entries.push((value, expires_at)),
        _ => {}
    }
}

impl Addresses {
    pub fn prefixes(&self) -> impl Iterator<Item = Prefix> {
        self.own.iter().map(|entry| entry.0)
    }

    pub fn add(&mut self, prefix: Prefix, expires_at: Instant) {
        renew(&mut self.own, prefix, expires_at);
    }

    pub fn add_gateway(&mut self, gateway: IpAddr, expires_at: Instant) {
        renew(&mut self.gateways, gateway, expires_at);
    }

    /// Drops what a lease has brought.
    pub fn forget_lease(&mut self) {
        self.own.retain(|entry| entry.0.address.is_ipv6() || entry.1 == NEVER);
        self.gateways.retain(|entry| entry.0.is_ipv6() || entry.1 == NEVER);
    }

    /// Drops what has expired, and gives the time at which the next will.
    pub fn expire(&mut self, now: Instant) -> Instant {
        self.own.retain(|entry| entry.1 > now);
        self.gateways.retain(|entry| entry.1 > now);
        self.own.iter().map(|entry| entry.1).chain(self.gateways.iter().map(|entry| entry.1)).min().unwrap_or(NEVER)
    }

    pub fn has(&self, address: IpAddr) -> bool {
        self.own.iter().any(|entry| entry.0.address == address)
    }

    pub fn has_ipv4(&self) -> bool {
        self.prefixes().any(|prefix| prefix.address.is_ipv4())
    }

    pub fn is_broadcast(&self, address: IpAddr) -> bool {
        let IpAddr::V4(bits) = address else { return false };
        let is_last =
            |prefix: Prefix| prefix.length < 31 && bits.to_bits().trailing_ones() >= 32 - u32::from(prefix.length);
        bits == Ipv4Addr::BROADCAST || self.prefixes().any(|prefix| is_last(prefix) && contains(&prefix, address))
    }

    /// The neighbour that takes a packet for one machine.
    pub fn next_hop(&self, destination: IpAddr) -> Option<IpAddr> {
        if self.prefixes().any(|prefix| contains(&prefix, destination)) {
            return Some(destination);
        }
        self.gateways.iter().map(|entry| entry.0).find(|gateway| gateway.is_ipv4() == destination.is_ipv4())
    }

    /// `None` if there is no route.
    pub fn source_for(&self, destination: IpAddr) -> Option<IpAddr> {
        let mut family = self.prefixes().filter(|prefix| prefix.address.is_ipv4() == destination.is_ipv4());
        let near = self.prefixes().find(|prefix| contains(prefix, destination));
        let prefix = near.or_else(|| match destination.is_multicast() || self.is_broadcast(destination) {
            true => family.next(),
            false => self.next_hop(destination).and_then(|_| family.find(|prefix| !is_link_local(prefix.address))),
        });
        prefix.map(|prefix| prefix.address)
    }
}
