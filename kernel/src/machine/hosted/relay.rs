//! `--forward` without privileges: a card whose cable ends at a second stack, which plays the host.
//!
//! For each connection to a forwarded port that stack opens one to the guest, and bytes are copied between the two.
//! It listens on nothing and routes nowhere, so the guest reaches nothing through it. Its addresses are QEMU's.

use alloc::boxed::Box;
use alloc::format;
use alloc::vec::Vec;
use core::ffi::c_int;
use core::net::{Ipv4Addr, SocketAddr};
use core::ptr::null_mut;

use hashbrown::HashMap;
use ibrik_network::{Frames, Instant, Link, Plug, Stack, hardware_address};
use ibrik_platform::files::{Descriptor, Errno, Result};
use ibrik_platform::network::{Events, Protocol, Readiness, SocketOption, Sockets, Streams, Watch};

use super::require;
use super::watcher::Line;
use crate::network;

const HOST: Ipv4Addr = Ipv4Addr::new(10, 0, 2, 2);
const GUEST: Ipv4Addr = Ipv4Addr::new(10, 0, 2, 15);
/// The most that is copied in one step, and that the relay's stack holds for each direction of a connection.
const BUFFER_SIZE: usize = 32 * 1024;
const MOST_EVENTS: usize = 64;

/// A listening socket of Linux's, and the guest's port that it leads to.
pub struct Forward(c_int, u16);

impl Forward {
    /// Listens on a port of 127.0.0.1, or ends the run with a message.
    pub fn listen(host_port: u16, guest_port: u16) -> Self {
        let require = |result| require(result, format_args!("forward port {host_port}"));
        let address = libc::sockaddr_in {
            sin_family: libc::AF_INET as _,
            sin_port: host_port.to_be(),
            sin_addr: libc::in_addr { s_addr: Ipv4Addr::LOCALHOST.to_bits().to_be() },
            sin_zero: [0; 8],
        };
        // SAFETY: the calls only read the address.
        unsafe {
            let listener = require(libc::socket(libc::AF_INET, libc::SOCK_STREAM | libc::SOCK_NONBLOCK, 0));
            set_option(listener, libc::SOL_SOCKET, libc::SO_REUSEADDR, 1);
            set_option(listener, libc::IPPROTO_TCP, libc::TCP_NODELAY, 1);
            require(libc::bind(listener, (&raw const address).cast(), size_of_val(&address) as _));
            require(libc::listen(listener, libc::SOMAXCONN));
            Self(listener, guest_port)
        }
    }
}

fn set_option<T>(socket: c_int, level: c_int, name: c_int, value: T) {
    // SAFETY: it only reads the value.
    unsafe { libc::setsockopt(socket, level, name, (&raw const value).cast(), size_of::<T>() as _) };
}

fn outcome(result: isize) -> Result<usize> {
    result.try_into().map_err(|_| Errno(super::Errno::last().0))
}

/// One direction of a connection.
#[derive(Default)]
struct Flow {
    /// What has been read and could not be written yet.
    pending: Vec<u8>,
    is_ended: bool,
}

impl Flow {
    /// Copies until one side would block. It tells whether the stream has just ended.
    fn copy(
        &mut self,
        buffer: &mut [u8],
        mut read: impl FnMut(&mut [u8]) -> Result<usize>,
        mut write: impl FnMut(&[u8]) -> Result<usize>,
    ) -> Result<bool> {
        while !self.is_ended {
            let pending = core::mem::take(&mut self.pending);
            let bytes = match pending.is_empty().then(|| read(buffer)) {
                None => &pending[..],
                Some(Err(Errno::EAGAIN)) => break,
                Some(count) => &buffer[..count?],
            };
            if bytes.is_empty() {
                self.is_ended = true;
                return Ok(true);
            }
            let count = write(bytes).or_else(|error| if error == Errno::EAGAIN { Ok(0) } else { Err(error) })?;
            if count < bytes.len() {
                self.pending = bytes[count..].into();
                break;
            }
        }
        Ok(false)
    }
}

struct Connection {
    /// Linux's socket.
    host: c_int,
    to_guest: Flow,
    to_host: Flow,
}

struct Relay {
    /// The guest's end of the cable.
    plug: Plug,
    stack: Stack,
    deadline: Instant,
    selector: Descriptor,
    /// Holds Linux's sockets. An event's data is the index of a forward, or the descriptor of a connection.
    epoll: c_int,
    line: Line,
    forwards: Vec<Forward>,
    connections: HashMap<Descriptor, Connection>,
    buffer: Vec<u8>,
}

/// Makes the relay the card. Until it starts, connections wait in Linux's backlog.
pub fn attach_relay(forwards: Vec<Forward>) {
    network::attach(Box::new(move || {
        let (to_guest, to_host) = (Frames::default(), Frames::default());
        let mut stack = network::new_stack();
        let settings = format!("address {HOST}/24").parse().expect("it is well-formed");
        stack.attach(Some(Box::new(Plug::new(hardware_address(2), to_host.clone(), to_guest.clone()))), &settings);
        // SAFETY: the call takes no pointer.
        let epoll = require(unsafe { libc::epoll_create1(0) }, "forward ports");
        let relay = Relay {
            plug: Plug::new(hardware_address(15), to_guest, to_host),
            selector: stack.selector().expect("a new stack has room"),
            stack,
            deadline: 0,
            epoll,
            line: Line::new(epoll),
            forwards,
            connections: HashMap::new(),
            buffer: alloc::vec![0; BUFFER_SIZE],
        };
        relay.forwards.iter().zip(0..).for_each(|(forward, index)| relay.watch(forward.0, index));
        Box::new(relay)
    }));
}

impl Relay {
    fn watch(&self, socket: c_int, data: i32) {
        let events = (libc::EPOLLIN | libc::EPOLLOUT | libc::EPOLLET) as u32;
        // SAFETY: it only reads the event.
        unsafe {
            libc::epoll_ctl(
                self.epoll,
                libc::EPOLL_CTL_ADD,
                socket,
                &mut libc::epoll_event { events, u64: data as u64 },
            )
        };
    }

    fn accept(&mut self, listener: c_int, port: u16) {
        // SAFETY: it is given nothing to fill.
        while let host @ 0.. = unsafe { libc::accept4(listener, null_mut(), null_mut(), libc::SOCK_NONBLOCK) } {
            let Ok(socket) = self.stack.socket(Protocol::Tcp, false) else {
                // SAFETY: nothing else has the socket.
                unsafe { libc::close(host) };
                continue;
            };
            self.connections.insert(socket, Connection { host, to_guest: Flow::default(), to_host: Flow::default() });
            self.watch(host, socket.0);
            let size = 2 * BUFFER_SIZE as i32;
            let options =
                [(SocketOption::NoDelay, 1), (SocketOption::SendBuffer, size), (SocketOption::ReceiveBuffer, size)];
            let started =
                (options.into_iter().try_for_each(|(option, value)| self.stack.set_option(socket, option, value)))
                    .and_then(|()| self.stack.watch(self.selector, socket, Watch::Add(Events::READ)))
                    .and_then(|()| self.stack.connect(socket, SocketAddr::new(GUEST.into(), port)));
            if started != Err(Errno::EINPROGRESS) {
                self.close(socket, true);
            }
        }
    }

    fn close(&mut self, socket: Descriptor, has_failed: bool) {
        let Some(Connection { host, .. }) = self.connections.remove(&socket) else { return };
        if has_failed {
            set_option(host, libc::SOL_SOCKET, libc::SO_LINGER, libc::linger { l_onoff: 1, l_linger: 0 });
            _ = self.stack.set_option(socket, SocketOption::Linger, 0);
        }
        _ = self.stack.close(socket);
        // SAFETY: nothing else has the socket.
        unsafe { libc::close(host) };
    }

    /// Copies what can be copied, and tells whether both streams have ended.
    fn copy(&mut self, socket: Descriptor, is_host_ready: bool) -> Result<bool> {
        let Self { connections, stack, buffer, .. } = self;
        let Some(&mut Connection { host, ref mut to_guest, ref mut to_host }) = connections.get_mut(&socket) else {
            return Ok(false);
        };
        // SAFETY: it fills the buffer that it is given.
        let read = |buffer: &mut [u8]| outcome(unsafe { libc::read(host, buffer.as_mut_ptr().cast(), buffer.len()) });
        // SAFETY: it only reads the bytes.
        let write = |bytes: &[u8]| outcome(unsafe { libc::write(host, bytes.as_ptr().cast(), bytes.len()) });
        if (is_host_ready || !to_guest.pending.is_empty())
            && to_guest.copy(buffer, read, |bytes| stack.write(socket, bytes))?
        {
            stack.shut_down(socket, false, true)?;
        }
        if to_host.copy(buffer, |buffer| stack.read(socket, buffer), write)? {
            // SAFETY: the call takes no pointer.
            unsafe { libc::shutdown(host, libc::SHUT_WR) };
        }
        let mut interest = Events::empty();
        interest.set(Events::READ, to_host.pending.is_empty() && !to_host.is_ended);
        interest.set(Events::WRITE, !to_guest.pending.is_empty());
        stack.watch(self.selector, socket, Watch::Change(interest))?;
        Ok(to_guest.is_ended && to_host.is_ended)
    }

    fn serve(&mut self, socket: Descriptor, is_host_ready: bool) {
        match self.copy(socket, is_host_ready) {
            Ok(false) => {}
            outcome => self.close(socket, outcome.is_err()),
        }
    }

    fn serve_host(&mut self) {
        let mut events = [libc::epoll_event { events: 0, u64: 0 }; MOST_EVENTS];
        // SAFETY: it fills the events that it is given.
        let count = unsafe { libc::epoll_wait(self.epoll, events.as_mut_ptr(), MOST_EVENTS as c_int, 0) };
        for event in &events[..count.max(0) as usize] {
            match self.forwards.get(event.u64 as usize) {
                Some(&Forward(listener, port)) => self.accept(listener, port),
                None => self.serve(Descriptor(event.u64 as i32), true),
            }
        }
    }

    /// One round of the relay's stack.
    fn run(&mut self, now: Instant, asks_host: bool) {
        self.stack.begin(now);
        if asks_host {
            self.serve_host();
        }
        self.stack.tick();
        while self.stack.interrupt() {}
        let mut ready = Vec::new();
        _ = self.stack.select(self.selector, usize::MAX, &mut |socket, _| ready.push(socket));
        ready.into_iter().for_each(|socket| self.serve(socket, false));
        self.deadline = self.stack.finish().deadline;
    }
}

impl Link for Relay {
    fn hardware_address(&self) -> [u8; 6] {
        self.plug.hardware_address()
    }

    fn assigned_address(&self) -> Option<(Ipv4Addr, u8)> {
        Some((GUEST, 24))
    }

    fn receive(&mut self, now: Instant, take: &mut dyn FnMut(&[u8])) -> bool {
        self.plug.receive(now, take) || {
            self.run(now, true);
            self.plug.receive(now, take)
        }
    }

    /// The far end takes frames at once, so the cable is never full.
    fn reserve(&mut self) -> Option<&mut [u8]> {
        if self.plug.reserve().is_none() {
            self.run(network::now(), false);
        }
        self.plug.reserve()
    }

    fn commit(&mut self, length: usize) {
        self.plug.commit(length);
    }

    fn flush(&mut self, now: Instant) {
        if !self.plug.outgoing.lock().is_empty() {
            self.run(now, false);
        }
        self.line.rearm();
    }

    fn set_interrupts(&mut self, are_on: bool) {
        self.line.is_on = are_on;
    }

    fn acknowledge_interrupt(&mut self) {
        self.line.acknowledge();
    }

    fn deadline(&self) -> Instant {
        if self.line.is_on && !self.plug.incoming.lock().is_empty() { 0 } else { self.deadline }
    }
}
