//! Port 1 of a virtio-serial device.
//!
//! `virtio-drivers` drives only port 0, the console port, whose output QEMU drops when the reader is slow. Any other
//! port holds output back instead, and a buffer returns only when the host has all of it.

use ibrik_image::CONSOLE_PORT_NAME;
use ibrik_platform::PAGE_SIZE;
use virtio_drivers::queue::VirtQueue;
use virtio_drivers::transport::{DeviceStatus, Transport as _};

use super::{Device, Hal, Transport, memory, require};
use crate::arch;

const NAME: &str = "virtio-serial";
const PORT: u8 = 1;
const BUFFER_SIZE: usize = 5 * PAGE_SIZE;

// Queues and control events, from section 5.3 of the virtio 1.2 specification.
const CONTROL_RECEIVE_QUEUE: u16 = 2;
const CONTROL_TRANSMIT_QUEUE: u16 = 3;
const RECEIVE_QUEUE: u16 = 4;
const TRANSMIT_QUEUE: u16 = 5;
const DEVICE_READY: u8 = 0;
const DEVICE_ADD: u8 = 1;
const PORT_READY: u8 = 3;
const PORT_OPEN: u8 = 6;
const PORT_NAME: u8 = 7;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug)]
    struct Features: u64 {
        const MULTIPORT = 1 << 1;
        const VERSION_1 = 1 << 32;
    }
}

type Queue = VirtQueue<Hal, 2>;

/// The messages that the device sends about its ports while it starts. There is room for those of a few.
struct Announcements {
    queue: VirtQueue<Hal, 8>,
    /// The device's for good.
    buffers: *const [[u8; 64]; 8],
}

impl Announcements {
    fn new(transport: &mut Transport) -> Self {
        let mut queue = require(VirtQueue::new(transport, CONTROL_RECEIVE_QUEUE, false, false), NAME);
        queue.set_dev_notify(false);
        let buffers = memory::allocate_contiguous(PAGE_SIZE).as_chunks_mut().0.first_chunk_mut().expect("they fit");
        for buffer in &mut *buffers {
            // SAFETY: the buffer is never freed or written.
            require(unsafe { queue.add(&[], &mut [buffer]) }, NAME);
        }
        Self { queue, buffers }
    }

    /// Whether our port has had this event. The device announces before it returns the request that makes it do so.
    fn has(&self, event: u8, text: &str) -> bool {
        let matches = |message: &[u8; 64]| {
            message.starts_with(&[PORT, 0, 0, 0, event, 0])
                && message[8..].split(|&byte| byte == 0).next() == Some(text.as_bytes())
        };
        // SAFETY: the buffers are mapped, and any bytes are valid.
        self.queue.can_pop() && unsafe { self.buffers.read_volatile() }.iter().any(matches)
    }
}

pub struct SerialPort {
    transport: Transport,
    /// The device keeps their addresses.
    _control: (Queue, Option<VirtQueue<Hal, 8>>),
    transmit: Queue,
    output: &'static mut [u8],
    output_length: usize,
    receive: Queue,
    input: &'static mut [u8],
    /// Present while the device has the input buffer.
    input_token: Option<u16>,
}

impl SerialPort {
    /// Gives `None` if the device has no such port, or if the port `needs_name` and does not have ours.
    pub fn new(Device { mut transport, interrupt }: Device, needs_name: bool) -> Option<Self> {
        if !transport.begin_init(Features::all()).contains(Features::MULTIPORT) {
            return None;
        }
        let announcements = needs_name.then(|| Announcements::new(&mut transport));
        let [mut control, receive, mut transmit] = [CONTROL_TRANSMIT_QUEUE, RECEIVE_QUEUE, TRANSMIT_QUEUE]
            .map(|index| require(Queue::new(&mut transport, index, false, false), NAME));
        control.set_dev_notify(false);
        transmit.set_dev_notify(false);
        transport.finish_init();
        arch::enable_device_interrupt(interrupt);
        let steps = [
            (DEVICE_READY, Some((DEVICE_ADD, ""))),
            (PORT_READY, Some((PORT_NAME, CONSOLE_PORT_NAME))),
            (PORT_OPEN, None),
        ];
        for (event, answer) in steps {
            // The port in 32 bits, the event in 16, and the value 1 in 16.
            let message = [PORT, 0, 0, 0, event, 0, 1, 0];
            require(control.add_notify_wait_pop(&[&message], &mut [], &mut transport), NAME);
            if announcements.as_ref().zip(answer).is_some_and(|(heard, (event, text))| !heard.has(event, text)) {
                transport.set_status(DeviceStatus::empty());
                return None;
            }
        }
        let [output, input] = [BUFFER_SIZE; 2].map(memory::allocate_contiguous);
        let _control = (control, announcements.map(|announcements| announcements.queue));
        Some(Self { transport, _control, transmit, output, output_length: 0, receive, input, input_token: None })
    }

    pub fn write(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let (now, later) = bytes.split_at(bytes.len().min(BUFFER_SIZE - self.output_length));
            self.output[self.output_length..][..now.len()].copy_from_slice(now);
            self.output_length += now.len();
            if self.output_length == BUFFER_SIZE {
                self.flush();
            }
            bytes = later;
        }
    }

    /// Returns when the host has all that was written.
    pub fn flush(&mut self) {
        let bytes = &self.output[..core::mem::take(&mut self.output_length)];
        if !bytes.is_empty() {
            require(self.transmit.add_notify_wait_pop(&[bytes], &mut [], &mut self.transport), NAME);
        }
    }

    /// Gives up the bytes received before, and gives the length of new ones. After `None`, an interrupt follows
    /// when there are some.
    pub fn receive(&mut self) -> Option<usize> {
        // The line is edge-triggered: lowering it before looking means that later input raises it anew.
        self.transport.ack_interrupt();
        let token = *self.input_token.get_or_insert_with(|| {
            // SAFETY: the buffer is not touched again until the token is popped.
            let token = require(unsafe { self.receive.add(&[], &mut [self.input]) }, NAME);
            self.transport.notify(RECEIVE_QUEUE);
            token
        });
        self.receive.can_pop().then(|| {
            self.input_token = None;
            // SAFETY: it is the buffer that was added with this token.
            (require(unsafe { self.receive.pop_used(token, &[], &mut [self.input]) }, NAME) as usize).min(BUFFER_SIZE)
        })
    }

    /// The buffer that [`SerialPort::receive`] has filled.
    pub fn received(&self) -> &[u8] {
        if self.input_token.is_none() { self.input } else { &[] }
    }
}
