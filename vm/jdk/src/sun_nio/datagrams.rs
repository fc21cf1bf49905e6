//! Sending and receiving datagrams. Java reads and writes their addresses as Linux's `sockaddr_in` and `sockaddr_in6`.

use alloc::vec::Vec;
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use ibrik_platform::files::{self, Descriptor, Errno};
use ibrik_platform::network::Events;
use ibrik_runtime::known::KnownClass;
use ibrik_runtime::native::Native;
use ibrik_runtime::{Object, Result, Thread, natives};

use super::sockets::constants;
use super::streams::status;
use crate::java_io::address::Address;
use crate::java_io::descriptor::of;
use crate::java_net::addresses::scope_of;
use crate::java_net::stack::{self, OrSocketException};

static PORT_UNREACHABLE: KnownClass = KnownClass::new("java/net/PortUnreachableException");

const FAMILY_4: u16 = 2;
const FAMILY_6: u16 = 10;
const SIZE_4: i32 = 16;
const SIZE_6: i32 = 28;
const PORT: usize = 2;
const ADDRESS_4: usize = 4;
const ADDRESS_6: usize = 8;
const SCOPE: usize = 24;

/// More than any datagram holds.
const TOO_LARGE: usize = 1 << 16;

pub const SOCKET_ADDRESS: &[Native] = constants![
    "AFINET()I" = i32::from(FAMILY_4),
    "AFINET6()I" = i32::from(FAMILY_6),
    "sizeofSockAddr4()I" = SIZE_4,
    "sizeofSockAddr6()I" = SIZE_6,
    "sizeofFamily()I" = 2i32,
    "offsetFamily()I" = 0i32,
    "offsetSin4Port()I" = PORT as i32,
    "offsetSin4Addr()I" = ADDRESS_4 as i32,
    "offsetSin6Port()I" = PORT as i32,
    "offsetSin6FlowInfo()I" = 4i32,
    "offsetSin6Addr()I" = ADDRESS_6 as i32,
    "offsetSin6ScopeId()I" = SCOPE as i32,
];

pub const CHANNEL: &[Native] = natives![
    "disconnect0(Ljava/io/FileDescriptor;Z)V" => |thread: &Thread, holder: &Object, _: bool| {
        let socket = of(holder);
        stack::with(|stack| stack.disconnect(socket)).or_socket_exception(thread)
    },
    "receive0(Ljava/io/FileDescriptor;JIJZ)I" => receive,
    "send0(Ljava/io/FileDescriptor;JIJI)I" =>
        |thread: &Thread, holder: &Object, bytes: Address, length: i32, peer: Address, size: i32| {
            let (socket, bytes, peer) = (of(holder), bytes.bytes(length), read_address(peer.bytes(size)));
            let outcome = stack::with_address(thread, |stack| stack.send_to(socket, bytes, peer));
            datagram_status(thread, outcome.map(|()| bytes.len()))
        },
];

/// For connected sockets.
pub const DISPATCHER: &[Native] = natives![
    "read0(Ljava/io/FileDescriptor;JI)I" => |thread: &Thread, holder: &Object, buffer: Address, length: i32| {
        datagram_status(thread, read(thread, of(holder), buffer.buffer(length)))
    },
    "readv0(Ljava/io/FileDescriptor;JI)J" => read_vectors,
    "write0(Ljava/io/FileDescriptor;JI)I" => |thread: &Thread, holder: &Object, bytes: Address, length: i32| {
        write(thread, of(holder), bytes.bytes(length))
    },
    "writev0(Ljava/io/FileDescriptor;JI)J" => |thread: &Thread, holder: &Object, vectors: Address, count: i32| {
        let bytes = vectors.vectors(count).flat_map(|(bytes, length)| bytes.bytes(length));
        write(thread, of(holder), &bytes.take(TOO_LARGE).copied().collect::<Vec<u8>>()).map(i64::from)
    },
];

fn read_address(bytes: &[u8]) -> SocketAddr {
    fn field<const SIZE: usize>(bytes: &[u8], offset: usize) -> [u8; SIZE] {
        core::array::from_fn(|index| bytes[offset + index])
    }
    let address = match u16::from_ne_bytes(field(bytes, 0)) {
        FAMILY_4 => Ipv4Addr::from_octets(field(bytes, ADDRESS_4)).into(),
        _ => Ipv6Addr::from_octets(field(bytes, ADDRESS_6)).to_canonical(),
    };
    SocketAddr::new(address, u16::from_be_bytes(field(bytes, PORT)))
}

fn write_address(address: SocketAddr, bytes: &mut [u8]) {
    bytes.fill(0);
    let mut put = |offset: usize, field: &[u8]| bytes[offset..][..field.len()].copy_from_slice(field);
    put(0, &if address.is_ipv4() { FAMILY_4 } else { FAMILY_6 }.to_ne_bytes());
    put(PORT, &address.port().to_be_bytes());
    match address.ip() {
        IpAddr::V4(address) => put(ADDRESS_4, &address.octets()),
        IpAddr::V6(address) => {
            put(ADDRESS_6, &address.octets());
            put(SCOPE, &scope_of(address).unwrap_or(0).to_ne_bytes());
        }
    }
}

fn datagram_status(thread: &Thread, outcome: files::Result<usize>) -> Result<i32> {
    match outcome {
        Err(Errno::ECONNREFUSED) => Err(thread.raise_optional(&PORT_UNREACHABLE, None)),
        outcome => status(outcome).or_socket_exception(thread),
    }
}

fn read(thread: &Thread, socket: Descriptor, buffer: &mut [u8]) -> files::Result<usize> {
    stack::attempt(thread, socket, Events::READ, |stack| stack.read(socket, buffer))
}

fn write(thread: &Thread, socket: Descriptor, bytes: &[u8]) -> Result<i32> {
    datagram_status(thread, stack::with(|stack| stack.write(socket, bytes)))
}

fn read_vectors(thread: &Thread, holder: &Object, vectors: Address, count: i32) -> Result<i64> {
    let room: usize = vectors.vectors(count).map(|(_, length)| length as usize).sum();
    let mut datagram = alloc::vec![0; room.min(TOO_LARGE)];
    let outcome = read(thread, of(holder), &mut datagram);
    let places = vectors.vectors(count).flat_map(|(buffer, length)| buffer.buffer(length));
    places.zip(&datagram[..outcome.unwrap_or(0)]).for_each(|(place, &byte)| *place = byte);
    datagram_status(thread, outcome).map(i64::from)
}

fn receive(
    thread: &Thread,
    holder: &Object,
    buffer: Address,
    length: i32,
    sender: Address,
    is_connected: bool,
) -> Result<i32> {
    let socket = of(holder);
    let outcome =
        stack::attempt(thread, socket, Events::READ, |stack| match stack.receive_from(socket, buffer.buffer(length)) {
            // The error is from when the socket was connected.
            Err(Errno::ECONNREFUSED) if !is_connected => Err(Errno::EAGAIN),
            outcome => outcome,
        });
    let outcome = outcome.inspect(|&(_, address)| write_address(address, sender.buffer(SIZE_6)));
    datagram_status(thread, outcome.map(|(count, _)| count))
}
