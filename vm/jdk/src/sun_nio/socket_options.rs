//! Socket options, which Java names by Linux's numbers.

use ibrik_platform::files::{self, Descriptor, Errno};
use ibrik_platform::network::SocketOption::{self, *};
use ibrik_runtime::native::Native;
use ibrik_runtime::{Object, Result, Thread};

use super::sockets::constants;
use crate::java_io::descriptor::of;
use crate::java_net::stack::{self, OrSocketException};

const IP: i32 = 0;
const SOCKET: i32 = 1;
const TCP: i32 = 6;
const IPV6: i32 = 41;

fn named(level: i32, name: i32) -> files::Result<SocketOption> {
    Ok(match (level, name) {
        (SOCKET, 2) => ReuseAddress,
        (SOCKET, 6) => Broadcast,
        (SOCKET, 7) => SendBuffer,
        (SOCKET, 8) => ReceiveBuffer,
        (SOCKET, 9) => KeepAlive,
        (SOCKET, 10) => UrgentInline,
        (SOCKET, 13) => Linger,
        (SOCKET, 15) => ReusePort,
        (TCP, 1) => NoDelay,
        (IP, 1) | (IPV6, 67) => TrafficClass,
        (IP, 33) | (IPV6, 18) => MulticastHops,
        (IP, 34) | (IPV6, 19) => MulticastLoop,
        _ => return Err(Errno::ENOPROTOOPT),
    })
}

pub fn read(thread: &Thread, socket: Descriptor, option: SocketOption) -> Result<i32> {
    stack::with(|stack| stack.option(socket, option)).or_socket_exception(thread)
}

pub fn write(thread: &Thread, socket: Descriptor, option: SocketOption, value: i32) -> Result<()> {
    stack::with(|stack| stack.set_option(socket, option, value)).or_socket_exception(thread)
}

pub fn get(thread: &Thread, holder: &Object, _: bool, level: i32, name: i32) -> Result<i32> {
    read(thread, of(holder), named(level, name).or_socket_exception(thread)?)
}

pub fn set(thread: &Thread, holder: &Object, _: bool, level: i32, name: i32, value: i32, _: bool) -> Result<()> {
    write(thread, of(holder), named(level, name).or_socket_exception(thread)?, value)
}

fn get_number<const OPTION: usize>(thread: &Thread, socket: i32) -> Result<i32> {
    read(thread, Descriptor(socket), KEEP_ALIVE[OPTION])
}

fn set_number<const OPTION: usize>(thread: &Thread, socket: i32, value: i32) -> Result<()> {
    write(thread, Descriptor(socket), KEEP_ALIVE[OPTION], value)
}

const KEEP_ALIVE: [SocketOption; 3] = [KeepAliveIdle, KeepAliveInterval, KeepAliveProbes];

/// Those of `jdk.net.ExtendedSocketOptions`.
pub const EXTENDED: &[Native] = constants![
    "keepAliveOptionsSupported0()Z" = true,
    "quickAckSupported0()Z" = true,
    "incomingNapiIdSupported0()Z" = false,
    ;
    "getTcpKeepAliveTime0(I)I" => get_number::<0>,
    "setTcpKeepAliveTime0(II)V" => set_number::<0>,
    "getTcpKeepAliveIntvl0(I)I" => get_number::<1>,
    "setTcpKeepAliveIntvl0(II)V" => set_number::<1>,
    "getTcpKeepAliveProbes0(I)I" => get_number::<2>,
    "setTcpKeepAliveProbes0(II)V" => set_number::<2>,
    "getQuickAck0(I)Z" => |thread: &Thread, socket: i32| {
        read(thread, Descriptor(socket), QuickAcknowledge).map(|value| value != 0)
    },
    "setQuickAck0(IZ)V" => |thread: &Thread, socket: i32, is_on: bool| {
        write(thread, Descriptor(socket), QuickAcknowledge, is_on.into())
    },
    "getIpDontFragment0(IZ)Z" => |thread: &Thread, socket: i32, _: bool| {
        read(thread, Descriptor(socket), DontFragment).map(|value| value != 0)
    },
    "setIpDontFragment0(IZZ)V" => |thread: &Thread, socket: i32, is_on: bool, _: bool| {
        write(thread, Descriptor(socket), DontFragment, is_on.into())
    },
];
