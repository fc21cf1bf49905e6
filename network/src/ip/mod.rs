//! IPv4 and IPv6, over the loopback and at most one card.
//!
//! All that belongs to the card (its addresses, neighbours, lease and queues) is in [`Card`], apart from the sockets.

mod addresses;
mod card;
mod control;
mod dhcp;
mod fragments;
mod groups;
mod loopback;
mod neighbours;
mod packet;

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr};

pub use card::Card;
pub use control::{Problem, Trouble};
use ibrik_platform::files::{Errno, Result};
use ibrik_platform::network::{Interface, LOOPBACK_INDEX, Prefix};
use loopback::Loopback;
pub use packet::{Header, Packet};

use crate::Instant;

/// What IP hands to TCP and UDP.
pub enum Arrival<'a> {
    Packet(Packet<'a>),
    Trouble(Trouble),
}

/// The interface has no room for a packet now.
pub struct Full;

#[derive(Default)]
pub struct Ip {
    pub loopback: Loopback,
    pub card: Option<Box<Card>>,
    /// Those of the settings, which go before those of a lease.
    pub name_servers: Vec<IpAddr>,
}

/// The loopback's address in the family of another.
pub fn loopback_like(address: IpAddr) -> IpAddr {
    if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() }
}

impl Ip {
    /// Whether an address is one of this machine's.
    pub fn is_local(&self, address: IpAddr) -> bool {
        address.is_loopback() || self.card.as_ref().is_some_and(|card| card.addresses.has(address))
    }

    pub fn is_broadcast(&self, address: IpAddr) -> bool {
        address == Ipv4Addr::BROADCAST || self.card.as_ref().is_some_and(|card| card.addresses.is_broadcast(address))
    }

    /// Whether an address names several machines.
    pub fn is_group(&self, address: IpAddr) -> bool {
        address.is_multicast() || self.is_broadcast(address)
    }

    /// The address from which a socket that is bound to `bound` sends to `destination`.
    pub fn source_for(&self, destination: IpAddr, bound: Option<IpAddr>) -> Result<IpAddr> {
        let is_local = self.is_local(destination);
        let chosen = match destination {
            _ if destination.is_loopback() => loopback_like(destination),
            _ if is_local => destination,
            _ => {
                self.card.as_ref().and_then(|card| card.addresses.source_for(destination)).ok_or(Errno::ENETUNREACH)?
            }
        };
        match bound.filter(|&bound| !bound.is_unspecified() && !self.is_group(bound)) {
            None => Ok(chosen),
            Some(bound) if bound.is_ipv4() != destination.is_ipv4() => Err(Errno::ENETUNREACH),
            Some(bound) if bound.is_loopback() && !is_local => Err(Errno::EINVAL),
            Some(bound) => Ok(bound),
        }
    }

    /// The most that one packet with this header carries.
    pub fn largest_payload(&self, header: &Header) -> usize {
        if self.is_local(header.destination) {
            header.largest_fragmented()
        } else {
            card::LARGEST_PACKET - header.size()
        }
    }

    /// Sends a packet of `length` bytes. `fill` writes them, and is told whether they need a checksum.
    pub fn send(&mut self, now: Instant, header: &Header, length: usize, fill: impl FnOnce(&mut [u8], bool)) {
        if self.is_local(header.destination) {
            fill(self.loopback.push(header, length), false);
        } else if let Some(card) = &mut self.card {
            card.send(now, header, length, |buffer| fill(buffer, true));
        }
    }

    /// As [`Ip::send`], for a sender that keeps the data and can try again.
    pub fn send_if_room(
        &mut self,
        now: Instant,
        header: &Header,
        length: usize,
        fill: impl FnOnce(&mut [u8], bool),
    ) -> core::result::Result<(), Full> {
        let has_room = match self.is_local(header.destination) {
            true => self.loopback.has_room(),
            false => self.card.as_mut().is_none_or(|card| card.has_room()),
        };
        has_room.then(|| self.send(now, header, length, fill)).ok_or(Full)
    }

    /// Sends a packet of any size, to one machine or to a group. `loops` says whether this one counts in the group.
    pub fn send_datagram(
        &mut self,
        now: Instant,
        header: &Header,
        length: usize,
        loops: bool,
        fill: impl Fn(&mut [u8]),
    ) {
        let stays = self.is_local(header.destination) || header.source.is_loopback();
        if stays || loops && self.is_group(header.destination) {
            fill(self.loopback.push(header, length));
        }
        if let (Some(card), false, 1..) = (&mut self.card, stays, header.hop_limit) {
            card.send_in_fragments(now, header, length, fill);
        }
    }

    pub fn interfaces(&self) -> Vec<Interface> {
        let addresses = vec![
            Prefix { address: Ipv6Addr::LOCALHOST.into(), length: 128 },
            Prefix { address: Ipv4Addr::LOCALHOST.into(), length: 8 },
        ];
        let loopback =
            Interface { name: "lo", index: LOOPBACK_INDEX, hardware_address: None, largest_packet: 65536, addresses };
        self.card.iter().map(|card| card.interface()).chain([loopback]).collect()
    }
}
