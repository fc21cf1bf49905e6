//! Multicast groups. For IPv4 Java names an interface by its address, and for IPv6 by its index.

use core::net::{IpAddr, Ipv4Addr};

use ibrik_platform::files::{Descriptor, Errno};
use ibrik_platform::network::{Membership, SocketOption};
use ibrik_runtime::{Object, Result, Thread};

use super::socket_options;
use crate::java_io::descriptor::of;
use crate::java_net::addresses::from_bytes;
use crate::java_net::stack::{self, OrSocketException};

fn ipv4(bits: i32) -> IpAddr {
    Ipv4Addr::from_bits(bits as u32).into()
}

/// The interface with an IPv4 address. The wildcard leaves the choice to the stack.
fn index_of(thread: &Thread, address: i32) -> Result<i32> {
    let interfaces = stack::with(|stack| stack.interfaces());
    let found = interfaces.iter().find(|it| it.addresses.iter().any(|prefix| prefix.address == ipv4(address)));
    let index = found.map(|interface| interface.index).or((address == 0).then_some(0));
    index.ok_or(Errno::EADDRNOTAVAIL).or_socket_exception(thread)
}

pub fn interface(thread: &Thread, holder: &Object) -> Result<i32> {
    socket_options::read(thread, of(holder), SocketOption::MulticastInterface)
}

pub fn set_interface(thread: &Thread, holder: &Object, index: i32) -> Result<()> {
    socket_options::write(thread, of(holder), SocketOption::MulticastInterface, index)
}

pub fn interface_4(thread: &Thread, holder: &Object) -> Result<i32> {
    let (index, interfaces) = (interface(thread, holder)?, stack::with(|stack| stack.interfaces()));
    let mut prefixes = interfaces.iter().filter(|it| it.index == index).flat_map(|it| &it.addresses);
    let bits = prefixes
        .find_map(|prefix| if let IpAddr::V4(address) = prefix.address { Some(address.to_bits()) } else { None });
    Ok(bits.unwrap_or(0) as i32)
}

pub fn set_interface_4(thread: &Thread, holder: &Object, address: i32) -> Result<()> {
    set_interface(thread, holder, index_of(thread, address)?)
}

fn change(
    thread: &Thread,
    socket: Descriptor,
    group: IpAddr,
    index: i32,
    (blocks, adds): (bool, bool),
    source: Option<IpAddr>,
) -> Result<i32> {
    let change = match (source.filter(|_| blocks), adds) {
        (Some(source), true) => Membership::Block(source),
        (Some(source), false) => Membership::Unblock(source),
        (None, true) => Membership::Join(source),
        (None, false) => Membership::Leave(source),
    };
    stack::with(|stack| stack.set_membership(socket, group, index, change)).map(|()| 0).or_socket_exception(thread)
}

pub fn change_4<const BLOCKS: bool>(
    thread: &Thread,
    adds: bool,
    holder: &Object,
    group: i32,
    interface: i32,
    source: i32,
) -> Result<i32> {
    change(
        thread,
        of(holder),
        ipv4(group),
        index_of(thread, interface)?,
        (BLOCKS, adds),
        (source != 0).then(|| ipv4(source)),
    )
}

pub fn change_6<const BLOCKS: bool>(
    thread: &Thread,
    adds: bool,
    holder: &Object,
    group: &Object,
    index: i32,
    source: Option<&Object>,
) -> Result<i32> {
    change(thread, of(holder), from_bytes(group), index, (BLOCKS, adds), source.map(from_bytes))
}
