//! The test bed.

use std::net::SocketAddr;

use ibrik_network::{Budget, Frames, Instant, NEVER, Plug, Stack, hardware_address};
use ibrik_platform::ThreadId;
use ibrik_platform::files::{Descriptor, Errno};
use ibrik_platform::network::{Events, Protocol, Readiness, Sockets, Streams};

pub const BUDGET: Budget = Budget { bytes: 8 << 20, sockets: 20_000, is_memory_short: || false };
pub const SERVER: &str = "10.1.0.2:80";
pub const SERVER_6: &str = "[fd00::2]:80";
/// How long a frame is on its way.
const LATENCY: u64 = 100;

type Filter = Box<dyn FnMut(&mut Vec<u8>) -> bool>;

/// A stack, the frames that are on their way to it, and those that it has sent.
pub fn machine(number: u8, settings: &str, budget: Budget) -> (Stack, Frames, Frames) {
    let (incoming, outgoing) = (Frames::default(), Frames::default());
    let plug = Plug::new(hardware_address(number.into()), incoming.clone(), outgoing.clone());
    let mut stack = Stack::new(budget, [number; 16]);
    stack.attach(Some(Box::new(plug)), &settings.parse().unwrap());
    (stack, incoming, outgoing)
}

pub struct Cable {
    pub client: Stack,
    pub server: Stack,
    pub now: Instant,
    /// What the client and the server are about to receive.
    pub incoming: [Frames; 2],
    /// What is on its way to each.
    pub outgoing: [Frames; 2],
    /// Sees each frame, and tells whether it passes.
    pub filter: Filter,
    pub frames: usize,
}

pub fn address(text: &str) -> SocketAddr {
    text.parse().unwrap()
}

pub fn ready(stack: &mut Stack, descriptor: Descriptor, interest: Events) -> Events {
    stack.poll(descriptor, interest, ThreadId(1), false)
}

impl Cable {
    pub fn new() -> Self {
        Self::with("", BUDGET)
    }

    /// The client has no static address.
    pub fn leasing() -> Self {
        Self::between("", "", BUDGET)
    }

    /// The arguments apply to the server.
    pub fn with(settings: &str, budget: Budget) -> Self {
        Self::between("address 10.1.0.1/24\naddress fd00::1/64", settings, budget)
    }

    fn between(client: &str, settings: &str, budget: Budget) -> Self {
        let (client, to_client, from_client) = machine(1, client, BUDGET);
        let (server, to_server, from_server) =
            machine(2, &format!("address 10.1.0.2/24\naddress fd00::2/64\n{settings}"), budget);
        let (incoming, outgoing) = ([to_client, to_server], [from_server, from_client]);
        Self { client, server, now: 0, incoming, outgoing, filter: Box::new(|_| true), frames: 0 }
    }

    /// Carries the frames that have been sent; without any, waits for a timer, up to `limit`. Gives the next timer.
    pub fn step(&mut self, limit: Instant) -> Instant {
        let deadline = self.client.finish().deadline.min(self.server.finish().deadline);
        let mut is_busy = false;
        for (outgoing, incoming) in self.outgoing.iter().zip(&self.incoming) {
            let mut incoming = incoming.lock();
            for mut frame in outgoing.lock().drain(..) {
                (self.frames, is_busy) = (self.frames + 1, true);
                incoming.extend((self.filter)(&mut frame).then_some(frame));
            }
            is_busy |= !incoming.is_empty();
        }
        self.now = if is_busy { self.now + LATENCY } else { deadline.min(limit).max(self.now + 1) };
        assert_ne!(self.now, NEVER, "nothing is left to happen");
        for stack in [&mut self.client, &mut self.server] {
            stack.begin(self.now);
            while stack.interrupt() {}
            stack.tick();
        }
        deadline
    }

    pub fn wait(&mut self, time: u64) {
        let end = self.now + time;
        while self.now < end {
            self.step(end);
        }
    }

    pub fn listen(&mut self, backlog: usize) -> Descriptor {
        let listener = self.server.socket(Protocol::Tcp, true).unwrap();
        self.server.bind(listener, address("[::]:80")).unwrap();
        self.server.listen(listener, backlog).unwrap();
        listener
    }

    pub fn start_connecting(&mut self, peer: &str) -> Descriptor {
        let socket = self.client.socket(Protocol::Tcp, true).unwrap();
        assert_eq!(self.client.connect(socket, address(peer)), Err(Errno::EINPROGRESS));
        socket
    }

    /// The client's end and the server's.
    pub fn connect(&mut self, listener: Descriptor, peer: &str) -> (Descriptor, Descriptor) {
        let socket = self.start_connecting(peer);
        loop {
            match self.server.accept(listener) {
                Ok((accepted, _)) => return (socket, accepted),
                Err(error) => assert_eq!(error, Errno::EAGAIN),
            }
            self.step(NEVER);
        }
    }

    /// Sends `size` bytes each way at once, ends both streams, and checks what arrives.
    pub fn exchange(&mut self, ends: (Descriptor, Descriptor), size: usize) {
        let data: Vec<u8> = (0..size).map(|index| (index ^ index >> 8 ^ index >> 16) as u8).collect();
        let (mut written, mut read, mut is_done) = ([0; 2], [0; 2], [false; 2]);
        let mut buffer = vec![0; 100_000];
        while is_done != [true; 2] {
            let mut has_moved = false;
            for (side, (stack, socket)) in
                [(&mut self.client, ends.0), (&mut self.server, ends.1)].into_iter().enumerate()
            {
                if written[side] < size && !ready(stack, socket, Events::WRITE).is_empty() {
                    written[side] += stack.write(socket, &data[written[side]..]).unwrap_or(0);
                    stack.shut_down(socket, false, written[side] == size).unwrap();
                }
                match stack.read(socket, &mut buffer) {
                    Ok(0) => has_moved |= !std::mem::replace(&mut is_done[side], true),
                    Ok(count) => {
                        assert!(buffer[..count] == data[read[side]..][..count], "damage after {}", read[side]);
                        (read[side], has_moved) = (read[side] + count, true);
                    }
                    Err(error) => assert_eq!(error, Errno::EAGAIN),
                }
            }
            self.step(if has_moved { self.now } else { NEVER });
        }
        assert_eq!(read, [size; 2]);
    }
}
