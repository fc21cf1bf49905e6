//! `sun.nio.ch.Net`: making, binding and connecting sockets.

use core::net::SocketAddr;

use ibrik_platform::files::{self, Descriptor, Errno, OpenFlags, Path};
use ibrik_platform::network::{Events, Protocol, SocketOption};
use ibrik_runtime::native::Native;
use ibrik_runtime::{Object, Result, Thread, natives};

use super::streams::{UNAVAILABLE, status};
use crate::java_io::descriptor::{self, of};
use crate::java_io::failure::OrThrow;
use crate::java_io::files;
use crate::java_net::addresses;
use crate::java_net::stack::{self, OrSocketException, SOCKET_EXCEPTION, socket_exception};

// The values of `Net.SHUT_RD` and `Net.SHUT_WR`. The third shuts both down.
const READING_ONLY: i32 = 0;
const WRITING_ONLY: i32 = 1;

/// Rows of natives without parameters that give a constant, and then ordinary rows.
macro_rules! constants {
    ($($signature:literal = $value:expr,)* $(; $($plain:tt)*)?) => {
        ibrik_runtime::natives![$($signature => |_: &Thread| $value,)* $($($plain)*)?]
    };
}
pub(super) use constants;

pub const NET: &[Native] = constants![
    "initIDs()V" = (),
    "isReusePortAvailable0()Z" = true,
    "isExclusiveBindAvailable()I" = -1i32,
    "shouldShutdownWriteBeforeClose0()Z" = false,
    "shouldSetBothIPv4AndIPv6Options0()Z" = true,
    "canIPv6SocketJoinIPv4Group0()Z" = true,
    "canJoin6WithIPv4Group0()Z" = false,
    "canUseIPv6OptionsWithIPv4LocalAddress0()Z" = true,
    "pollinValue()S" = Events::READ.bits() as i16,
    "polloutValue()S" = Events::WRITE.bits() as i16,
    "pollconnValue()S" = Events::WRITE.bits() as i16,
    "pollerrValue()S" = Events::ERROR.bits() as i16,
    "pollhupValue()S" = Events::HANG_UP.bits() as i16,
    "pollnvalValue()S" = Events::INVALID.bits() as i16,
    ;
    "isIPv6Available0()Z" => addresses::has_ipv6,
    "socket0(ZZZZ)I" => socket,
    "bind0(Ljava/io/FileDescriptor;ZZLjava/net/InetAddress;I)V" =>
        |thread: &Thread, holder: &Object, _: bool, _: bool, address: &Object, port: i32| {
            let (socket, address) = (of(holder), SocketAddr::new(addresses::from_java(thread, address)?, port as u16));
            stack::with_address(thread, |stack| stack.bind(socket, address)).or_socket_exception(thread)
        },
    "listen(Ljava/io/FileDescriptor;I)V" => |thread: &Thread, holder: &Object, backlog: i32| {
        let socket = of(holder);
        stack::with(|stack| stack.listen(socket, backlog as usize)).or_socket_exception(thread)
    },
    "connect0(ZLjava/io/FileDescriptor;Ljava/net/InetAddress;I)I" => connect,
    "pollConnect(Ljava/io/FileDescriptor;J)Z" => |thread: &Thread, holder: &Object, timeout: i64| {
        match finish_connecting(thread, of(holder), timeout) {
            Err(Errno::EAGAIN | Errno::EINTR) => Ok(false),
            outcome => outcome.map(|()| true).or_socket_exception(thread),
        }
    },
    "accept(Ljava/io/FileDescriptor;Ljava/io/FileDescriptor;[Ljava/net/InetSocketAddress;)I" => accept,
    "shutdown(Ljava/io/FileDescriptor;I)V" => |thread: &Thread, holder: &Object, how: i32| {
        let socket = of(holder);
        match stack::with(|stack| stack.shut_down(socket, how != WRITING_ONLY, how != READING_ONLY)) {
            Err(Errno::ENOTCONN | Errno::EINTR) => Ok(()),
            outcome => outcome.or_socket_exception(thread),
        }
    },
    "localPort(Ljava/io/FileDescriptor;)I" => |thread: &Thread, holder: &Object| {
        address(thread, of(holder), true).map(|address| i32::from(address.port()))
    },
    "remotePort(Ljava/io/FileDescriptor;)I" => |thread: &Thread, holder: &Object| {
        address(thread, of(holder), false).map(|address| i32::from(address.port()))
    },
    "localInetAddress(Ljava/io/FileDescriptor;)Ljava/net/InetAddress;" => |thread: &Thread, holder: &Object| {
        addresses::to_java(thread, None, address(thread, of(holder), true)?.ip())
    },
    "remoteInetAddress(Ljava/io/FileDescriptor;)Ljava/net/InetAddress;" => |thread: &Thread, holder: &Object| {
        addresses::to_java(thread, None, address(thread, of(holder), false)?.ip())
    },
    "poll(Ljava/io/FileDescriptor;IJ)I" => |thread: &Thread, holder: &Object, interest: i32, timeout: i64| {
        let interest = Events::from_bits_truncate(interest as u32);
        stack::wait(thread, of(holder), interest, stack::deadline_after(timeout)).bits() as i32
    },
    "available(Ljava/io/FileDescriptor;)I" => |thread: &Thread, holder: &Object| {
        let socket = of(holder);
        stack::with(|stack| stack.available(socket)).map(|count| count as i32).or_socket_exception(thread)
    },
    "sendOOB(Ljava/io/FileDescriptor;B)I" => |thread: &Thread, holder: &Object, byte: i8| {
        let socket = of(holder);
        let outcome = stack::attempt(thread, socket, Events::WRITE, |stack| stack.send_urgent(socket, byte as u8));
        status(outcome.map(|()| 1)).or_io_exception(thread)
    },
    // Reading leaves urgent data out, unless it is wanted inline.
    "discardOOB(Ljava/io/FileDescriptor;)Z" => |_: &Thread, _: &Object| false,
    "getIntOption0(Ljava/io/FileDescriptor;ZII)I" => super::socket_options::get,
    "setIntOption0(Ljava/io/FileDescriptor;ZIIIZ)V" => super::socket_options::set,
    "setInterface4(Ljava/io/FileDescriptor;I)V" => super::multicast::set_interface_4,
    "getInterface4(Ljava/io/FileDescriptor;)I" => super::multicast::interface_4,
    "setInterface6(Ljava/io/FileDescriptor;I)V" => super::multicast::set_interface,
    "getInterface6(Ljava/io/FileDescriptor;)I" => super::multicast::interface,
    "joinOrDrop4(ZLjava/io/FileDescriptor;III)I" => super::multicast::change_4::<false>,
    "blockOrUnblock4(ZLjava/io/FileDescriptor;III)I" => super::multicast::change_4::<true>,
    "joinOrDrop6(ZLjava/io/FileDescriptor;[BI[B)I" => super::multicast::change_6::<false>,
    "blockOrUnblock6(ZLjava/io/FileDescriptor;[BI[B)I" => super::multicast::change_6::<true>,
];

pub const ASYNCHRONOUS_CHANNEL: &[Native] = natives![
    "checkConnect(I)V" => |thread: &Thread, socket: i32| {
        stack::with(|stack| stack.take_error(Descriptor(socket))).or_socket_exception(thread)
    },
];

pub const UNIX_DOMAIN: &[Native] = constants![
    "init()Z" = true,
    ;
    "socket0()I" => |thread: &Thread| {
        Err::<i32, _>(thread.raise(&SOCKET_EXCEPTION, format_args!("{}: Ibrik has no Unix domain sockets", Errno::EAFNOSUPPORT)))
    },
];

/// Standard input is never a socket, so `System.inheritedChannel` is null.
pub const INHERITED_CHANNEL: &[Native] = constants![
    "initIDs()V" = (),
    ;
    "dup(I)I" => |thread: &Thread, file: i32| {
        files().duplicate(Descriptor(file)).map(|file| file.0).or_io_exception(thread)
    },
    "close0(I)V" => |thread: &Thread, file: i32| descriptor::close(thread, Descriptor(file)),
    // Java opens only /dev/null with it, for both reading and writing.
    "open0(Ljava/lang/String;I)I" => |thread: &Thread, path: &Object, _: i32| {
        let file = files().open(Path::new(&path.to_text(thread)), OpenFlags::READ | OpenFlags::WRITE, 0);
        file.map(|file| file.0).or_io_exception(thread)
    },
    "soType0(I)I" => |_: &Thread, _: i32| -1i32,
];

fn socket(thread: &Thread, is_ipv6: bool, is_stream: bool, reuses: bool, _: bool) -> Result<i32> {
    let socket = stack::with(|stack| {
        let socket = stack.socket(if is_stream { Protocol::Tcp } else { Protocol::Udp }, is_ipv6)?;
        stack.set_option(socket, SocketOption::ReuseAddress, reuses.into()).map(|()| socket.0)
    });
    socket.or_socket_exception(thread)
}

fn address(thread: &Thread, socket: Descriptor, is_local: bool) -> Result<SocketAddr> {
    stack::with(|stack| if is_local { stack.local_address(socket) } else { stack.peer_address(socket) })
        .or_socket_exception(thread)
}

/// `EAGAIN` means that the time-out has come first.
fn finish_connecting(thread: &Thread, socket: Descriptor, timeout: i64) -> files::Result<()> {
    let events = stack::wait(thread, socket, Events::WRITE, stack::deadline_after(timeout));
    if events.is_empty() {
        return Err(Errno::EAGAIN);
    }
    stack::with(|stack| stack.take_error(socket))?;
    if events.contains(Events::HANG_UP) { Err(Errno::ENOTCONN) } else { Ok(()) }
}

fn connect(thread: &Thread, _: bool, holder: &Object, address: &Object, port: i32) -> Result<i32> {
    let (socket, peer) = (of(holder), SocketAddr::new(addresses::from_java(thread, address)?, port as u16));
    let outcome = match stack::with_address(thread, |stack| stack.connect(socket, peer)) {
        Err(Errno::EINPROGRESS) if !stack::with(|stack| stack::is_blocking(stack, socket)) => return Ok(UNAVAILABLE),
        Err(Errno::EINPROGRESS) => finish_connecting(thread, socket, -1),
        outcome => outcome,
    };
    status(outcome.map(|()| 1)).map_err(|errno| socket_exception(thread, errno))
}

fn accept(thread: &Thread, holder: &Object, new_holder: &Object, peers: &Object) -> Result<i32> {
    let listener = of(holder);
    let (socket, peer) = match stack::attempt(thread, listener, Events::READ, |stack| stack.accept(listener)) {
        Ok(accepted) => accepted,
        Err(errno) => return status(Err(errno)).or_io_exception(thread),
    };
    let peer = addresses::with_port_to_java(thread, peer).inspect_err(|_| _ = stack::close(thread, socket))?;
    descriptor::set(new_holder, socket);
    peers.set_element(0, Some(&peer));
    Ok(1)
}
