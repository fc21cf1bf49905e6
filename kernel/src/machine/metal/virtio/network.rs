//! virtio-net: one pair of queues, with a buffer for each descriptor that the stack reads and writes in place.
//!
//! The driver of `virtio-drivers` notifies the device of every frame, and cannot leave it to the end of a batch.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::sync::atomic::{Ordering, fence};

use ibrik_network::{Instant, LARGEST_FRAME, Link};
use ibrik_platform::PAGE_SIZE;
use virtio_drivers::queue::VirtQueue;
use virtio_drivers::transport::Transport as _;

use super::{Device, Hal, Transport, memory, notify, require};
use crate::{arch, entropy, network};

const NAME: &str = "virtio-net";
// From section 5.1 of the virtio 1.2 specification. Without offloads, the header of a frame to send is all zeros.
const RECEIVE_QUEUE: u16 = 0;
const TRANSMIT_QUEUE: u16 = 1;
const HEADER_SIZE: usize = 12;

const QUEUE_SIZE: usize = 128;
const BUFFER_SIZE: usize = PAGE_SIZE / 2;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug)]
    struct Features: u64 {
        const HARDWARE_ADDRESS = 1 << 5;
        const VERSION_1 = 1 << 32;
    }
}

type Buffer = &'static mut [u8];

struct Ring {
    index: u16,
    queue: VirtQueue<Hal, QUEUE_SIZE>,
    /// By token: the buffers that the device has, and how much of each.
    lent: Vec<Option<(Buffer, usize)>>,
    is_untold: bool,
}

impl Ring {
    fn new(transport: &mut Transport, index: u16) -> Self {
        let mut queue = require(VirtQueue::new(transport, index, false, false), NAME);
        queue.set_dev_notify(false);
        Self { index, queue, lent: (0..QUEUE_SIZE).map(|_| None).collect(), is_untold: false }
    }

    fn lend(&mut self, buffer: Buffer, length: usize) {
        // SAFETY: the buffer is out of reach in `lent` until its token is popped.
        let token = unsafe {
            match self.index {
                RECEIVE_QUEUE => self.queue.add(&[], &mut [&mut buffer[..length]]),
                _ => self.queue.add(&[&buffer[..length]], &mut []),
            }
        };
        self.lent[usize::from(require(token, NAME))] = Some((buffer, length));
        self.is_untold = true;
    }

    /// Gives a buffer that the device is done with, and how much it has written there.
    fn take_back(&mut self) -> Option<(Buffer, usize)> {
        let token = self.queue.peek_used()?;
        let lent = self.lent.get_mut(usize::from(token)).and_then(Option::take);
        let (buffer, length) = require(lent.ok_or(virtio_drivers::Error::WrongToken), NAME);
        // SAFETY: it is the buffer that was added with this token.
        let written = unsafe {
            match self.index {
                RECEIVE_QUEUE => self.queue.pop_used(token, &[], &mut [&mut buffer[..length]]),
                _ => self.queue.pop_used(token, &[&buffer[..length]], &mut []),
            }
        };
        Some((buffer, length.min(require(written, NAME) as usize)))
    }

    fn tell(&mut self, transport: &mut Transport) {
        if core::mem::take(&mut self.is_untold) {
            notify(transport, self.index, &self.queue);
        }
    }

    fn set_interrupts(&mut self, are_on: bool) {
        self.queue.set_dev_notify(are_on);
        // The device fills the ring and then looks at the flag, so the caller's look at the ring must follow this.
        fence(Ordering::SeqCst);
    }
}

fn buffers() -> impl Iterator<Item = Buffer> {
    let pages = core::iter::repeat_with(|| memory::allocate_contiguous(PAGE_SIZE));
    pages.flat_map(|page| page.chunks_exact_mut(BUFFER_SIZE)).take(QUEUE_SIZE)
}

struct Card {
    transport: Transport,
    hardware_address: [u8; 6],
    receive: Ring,
    transmit: Ring,
    /// The last is used first, since it is still in the cache.
    free: Vec<Buffer>,
    awaits_room: bool,
}

/// The device is left alone until the program uses the network.
pub fn attach_card(Device { mut transport, interrupt }: Device) {
    network::attach(Box::new(move || {
        let mut number = [0; 4];
        entropy::fill(&mut number);
        let hardware_address = match transport.begin_init(Features::all()).contains(Features::HARDWARE_ADDRESS) {
            true => core::array::from_fn(|offset| require(transport.read_config_space::<u8>(offset), NAME)),
            false => ibrik_network::hardware_address(u32::from_ne_bytes(number)),
        };
        let [mut receive, transmit] = [RECEIVE_QUEUE, TRANSMIT_QUEUE].map(|index| Ring::new(&mut transport, index));
        buffers().for_each(|buffer| receive.lend(buffer, BUFFER_SIZE));
        arch::enable_device_interrupt(interrupt);
        transport.finish_init();
        Box::new(Card { transport, hardware_address, receive, transmit, free: buffers().collect(), awaits_room: false })
    }));
}

impl Card {
    fn reclaim(&mut self) {
        while let Some((buffer, _)) = self.transmit.take_back() {
            self.free.push(buffer);
        }
    }
}

impl Link for Card {
    fn hardware_address(&self) -> [u8; 6] {
        self.hardware_address
    }

    fn receive(&mut self, _: Instant, take: &mut dyn FnMut(&[u8])) -> bool {
        let Some((buffer, length)) = self.receive.take_back() else { return false };
        take(buffer.get(HEADER_SIZE..length).unwrap_or_default());
        self.receive.lend(buffer, BUFFER_SIZE);
        true
    }

    fn reserve(&mut self) -> Option<&mut [u8]> {
        self.reclaim();
        if self.free.is_empty() {
            self.awaits_room = true;
            self.transmit.set_interrupts(true);
            self.reclaim();
        }
        self.free.last_mut().map(|buffer| &mut buffer[HEADER_SIZE..][..LARGEST_FRAME])
    }

    fn commit(&mut self, length: usize) {
        self.transmit.lend(self.free.pop().expect("it has just been reserved"), HEADER_SIZE + length);
    }

    fn flush(&mut self, _: Instant) {
        self.transmit.tell(&mut self.transport);
        self.receive.tell(&mut self.transport);
    }

    fn set_interrupts(&mut self, are_on: bool) {
        self.receive.set_interrupts(are_on);
    }

    /// The line is edge-triggered: lowering it before looking means that a later frame raises it anew.
    fn acknowledge_interrupt(&mut self) {
        self.transport.ack_interrupt();
        if core::mem::take(&mut self.awaits_room) {
            self.transmit.set_interrupts(false);
        }
    }
}
