//! Sockets, pipes and selectors, as the class library's natives see them.
//!
//! Each call behaves like its Linux namesake on a non-blocking descriptor, and fails with the same number. None blocks:
//! a caller that gets `EAGAIN` names itself to [`Readiness::poll`], parks, and tries again.
//!
//! Addresses are canonical: an IPv4 address is never written as an IPv6 one, and none carries a scope.

use alloc::vec::Vec;
use core::net::{IpAddr, SocketAddr};
use core::time::Duration;

use crate::ThreadId;
use crate::files::{Descriptor, MAX_DESCRIPTORS, Result};

/// The network's descriptors follow those of files, so neither side takes the other's lock.
pub const FIRST_DESCRIPTOR: i32 = MAX_DESCRIPTORS as i32;

/// The ports that a socket gets when it names none.
pub const EPHEMERAL_PORTS: core::ops::RangeInclusive<u16> = 32768..=60999;

/// The file that gives the network card a static address, gateways and name servers.
pub const SETTINGS_PATH: &str = "/etc/network.conf";

/// Whether a descriptor's number is one of the network's.
pub const fn owns(descriptor: Descriptor) -> bool {
    descriptor.0 >= FIRST_DESCRIPTOR
}

bitflags::bitflags! {
    /// The bits of `poll` and `epoll`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Events: u32 {
        const READ = 0x01;
        const WRITE = 0x04;
        const ERROR = 0x08;
        const HANG_UP = 0x10;
        const INVALID = 0x20;
        const ONE_SHOT = 1 << 30;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Tcp,
    Udp,
}

/// Each holds a number. Flags are 0 or 1, sizes are in bytes and times in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SocketOption {
    /// Only stored: it tells the caller whether to wait.
    Blocking,
    ReuseAddress,
    ReusePort,
    Broadcast,
    /// Negative if it is off.
    Linger,
    SendBuffer,
    ReceiveBuffer,
    NoDelay,
    QuickAcknowledge,
    KeepAlive,
    KeepAliveIdle,
    KeepAliveInterval,
    KeepAliveProbes,
    UrgentInline,
    TrafficClass,
    DontFragment,
    MulticastHops,
    MulticastLoop,
    /// An interface's index, or 0 to leave the choice to the stack.
    MulticastInterface,
}

/// What [`Readiness::watch`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watch {
    Add(Events),
    Change(Events),
    Remove,
}

/// What [`Sockets::set_membership`] does, for one multicast group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Membership {
    /// Takes what one source sends, or without one what any does.
    Join(Option<IpAddr>),
    Leave(Option<IpAddr>),
    Block(IpAddr),
    Unblock(IpAddr),
}

/// An address, and how many of its leading bits name its network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prefix {
    pub address: IpAddr,
    pub length: u8,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interface {
    pub name: &'static str,
    pub index: i32,
    /// `None` for the loopback.
    pub hardware_address: Option<[u8; 6]>,
    pub largest_packet: usize,
    pub addresses: Vec<Prefix>,
}

pub const LOOPBACK_INDEX: i32 = 1;
pub const CARD_INDEX: i32 = 2;

/// Descriptors, and the bytes that pass through them.
pub trait Streams {
    /// The end for reading, and the end for writing.
    fn pipe(&mut self) -> Result<[Descriptor; 2]>;

    /// `eventfd`: any write makes it readable, and a read of 8 bytes ends that.
    fn signal(&mut self) -> Result<Descriptor>;

    /// Closes what lies behind a descriptor, wakes whoever waits for it and keeps the number taken. Every call but
    /// [`Streams::close`] then gives `EINTR`.
    fn retire(&mut self, descriptor: Descriptor) -> Result<()>;

    fn close(&mut self, descriptor: Descriptor) -> Result<()>;

    /// Returns 0 at the end of the stream.
    fn read(&mut self, descriptor: Descriptor, buffer: &mut [u8]) -> Result<usize>;

    /// The writes of one [`Network::with`] leave together.
    fn write(&mut self, descriptor: Descriptor, bytes: &[u8]) -> Result<usize>;

    /// `FIONREAD`.
    fn available(&mut self, descriptor: Descriptor) -> Result<usize>;

    fn option(&mut self, descriptor: Descriptor, option: SocketOption) -> Result<i32>;

    fn set_option(&mut self, descriptor: Descriptor, option: SocketOption, value: i32) -> Result<()>;
}

/// TCP and UDP.
pub trait Sockets {
    /// An IPv6 socket speaks IPv4 too.
    fn socket(&mut self, protocol: Protocol, is_ipv6: bool) -> Result<Descriptor>;

    fn bind(&mut self, socket: Descriptor, address: SocketAddr) -> Result<()>;

    fn listen(&mut self, socket: Descriptor, backlog: usize) -> Result<()>;

    fn accept(&mut self, socket: Descriptor) -> Result<(Descriptor, SocketAddr)>;

    /// TCP gives `EINPROGRESS`, and becomes writable when [`Sockets::take_error`] knows the outcome.
    fn connect(&mut self, socket: Descriptor, peer: SocketAddr) -> Result<()>;

    /// Lets a UDP socket talk to any peer again. It keeps its port.
    fn disconnect(&mut self, socket: Descriptor) -> Result<()>;

    fn shut_down(&mut self, socket: Descriptor, reading: bool, writing: bool) -> Result<()>;

    /// Sends one byte of TCP's urgent data.
    fn send_urgent(&mut self, socket: Descriptor, byte: u8) -> Result<()>;

    /// What does not fit is lost.
    fn receive_from(&mut self, socket: Descriptor, buffer: &mut [u8]) -> Result<(usize, SocketAddr)>;

    fn send_to(&mut self, socket: Descriptor, bytes: &[u8], peer: SocketAddr) -> Result<()>;

    fn set_membership(&mut self, socket: Descriptor, group: IpAddr, interface: i32, change: Membership) -> Result<()>;

    fn local_address(&mut self, socket: Descriptor) -> Result<SocketAddr>;

    fn peer_address(&mut self, socket: Descriptor) -> Result<SocketAddr>;

    fn is_ipv6(&mut self, socket: Descriptor) -> Result<bool>;

    /// `SO_ERROR`.
    fn take_error(&mut self, socket: Descriptor) -> Result<()>;

    /// `SIOCOUTQ`: how many written bytes the peer has yet to acknowledge.
    fn unacknowledged(&mut self, socket: Descriptor) -> Result<usize>;
}

/// Waiting. Both [`Readiness::poll`] and [`Readiness::select`] look at the network card themselves.
pub trait Readiness {
    /// Which of `interest` hold, with any error or hang-up. If none does and `will_park` is set, `thread` is unparked
    /// when one may. A later call by that thread withdraws the request.
    fn poll(&mut self, descriptor: Descriptor, interest: Events, thread: ThreadId, will_park: bool) -> Events;

    /// `epoll_create`. A selector is readable when it may have something to report.
    fn selector(&mut self) -> Result<Descriptor>;

    /// `epoll_ctl`.
    fn watch(&mut self, selector: Descriptor, descriptor: Descriptor, change: Watch) -> Result<()>;

    /// `epoll_wait`, level-triggered: reports at most `most` descriptors, and gives their number.
    fn select(
        &mut self,
        selector: Descriptor,
        most: usize,
        report: &mut dyn FnMut(Descriptor, Events),
    ) -> Result<usize>;
}

/// How the machine is attached.
pub trait Interfaces {
    /// While DHCP may still bring the first address, gives the uptime until which it is worth waiting. `thread` is
    /// unparked if the address comes sooner.
    fn await_address(&mut self, thread: ThreadId) -> Option<Duration>;

    fn interfaces(&mut self) -> Vec<Interface>;

    fn name_servers(&mut self) -> Vec<IpAddr>;

    /// Whether there is a route.
    fn can_reach(&mut self, address: IpAddr) -> bool;
}

pub trait Stack: Streams + Sockets + Readiness + Interfaces {}

impl<T: Streams + Sockets + Readiness + Interfaces> Stack for T {}

/// The network. It costs nothing until its first use.
pub trait Network: Sync {
    /// Calls `work` once, under the stack's lock, and then sends what it has written. `work` must not block.
    fn with(&self, work: &mut dyn FnMut(&mut dyn Stack));
}
