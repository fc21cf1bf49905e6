//! A writable virtio-blk disk, whose user sleeps until it interrupts.
//!
//! `virtio-drivers` would spin during a flush, so this drives the queue itself. Requests go through one contiguous
//! buffer. Writes only queue up there: the driver waits when the buffer is full, and before it reads or flushes.

use alloc::vec::Vec;
use core::ops::Range;

use ibrik_disk::{Device, Error, Result};
use ibrik_platform::PAGE_SIZE;
use ibrik_platform::files::Errno;
use virtio_drivers::device::blk::SECTOR_SIZE;
use virtio_drivers::queue::VirtQueue;
use virtio_drivers::transport::Transport as _;

use super::disk::NAME;
use super::{Hal, Transport, memory, require};
use crate::scheduler;

/// The longest run of frames below a large page.
const BUFFER_SIZE: usize = 256 << 10;
const QUEUE_SIZE: usize = 128;
/// Each takes up to three descriptors.
const MOST_REQUESTS: usize = QUEUE_SIZE / 3;
/// A request's header of 16 bytes, and its status.
const CONTROL_SIZE: usize = 32;

// From section 5.2 of the virtio 1.2 specification.
const READ: u32 = 0;
const WRITE: u32 = 1;
const FLUSH: u32 = 4;
const OK: u8 = 0;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug)]
    struct Features: u64 {

        /// Without it the device has no write cache.
        const FLUSH = 1 << 9;
        const VERSION_1 = 1 << 32;
    }
}

struct Request {
    token: u16,
    kind: u32,
    /// On the disk.
    offset: u64,
    /// In the buffer.
    data: Range<usize>,
}

pub struct DataDisk {
    transport: Transport,
    queue: VirtQueue<Hal, QUEUE_SIZE>,
    size: u64,
    has_cache: bool,
    controls: &'static mut [[u8; CONTROL_SIZE]],
    buffer: &'static mut [u8],
    /// Those since the last wait, each with the control block of the same index.
    requests: Vec<Request>,
    /// A write or a flush has failed.
    has_failed: bool,
}

/// Lends a request's parts to `use_parts`: those that the device reads, and those that it writes.
fn with_parts<T>(
    kind: u32,
    control: &mut [u8; CONTROL_SIZE],
    data: &mut [u8],
    use_parts: impl for<'a> FnOnce(&'a [&'a [u8]], &'a mut [&'a mut [u8]]) -> T,
) -> T {
    let (header, status) = control[..17].split_at_mut(16);
    match kind {
        READ => use_parts(&[header], &mut [data, status]),
        WRITE => use_parts(&[header, data], &mut [status]),
        _ => use_parts(&[header], &mut [status]),
    }
}

impl DataDisk {
    pub fn new(mut transport: Transport) -> Self {
        let features = transport.begin_init(Features::all());
        let half = |offset| u64::from(require(transport.read_config_space::<u32>(offset), NAME));
        let size = (half(0) | half(4) << 32).saturating_mul(SECTOR_SIZE as u64);
        let queue = require(VirtQueue::new(&mut transport, 0, false, false), NAME);
        transport.finish_init();
        let [controls, buffer] = [PAGE_SIZE, BUFFER_SIZE].map(memory::allocate_contiguous);
        let (controls, has_cache) = (controls.as_chunks_mut().0, features.contains(Features::FLUSH));
        Self { transport, queue, size, has_cache, controls, buffer, requests: Vec::new(), has_failed: false }
    }

    /// Starts a request whose data has `length` bytes, of which `fill` provides those of a write.
    fn start(&mut self, kind: u32, offset: u64, length: usize, fill: impl FnOnce(&mut [u8])) {
        // The device may reorder requests, so only writes of different blocks may be under way together.
        let overlaps =
            |other: &Request| other.offset < offset + length as u64 && offset < other.offset + other.data.len() as u64;
        let used = self.requests.last().map_or(0, |last| last.data.end);
        let is_full = used + length > BUFFER_SIZE || self.requests.len() == MOST_REQUESTS;
        let start = if kind != WRITE || is_full || self.requests.iter().any(overlaps) {
            self.wait();
            0
        } else {
            used
        };
        let (control, data) = (&mut self.controls[self.requests.len()], start..start + length);
        control[..4].copy_from_slice(&kind.to_le_bytes());
        control[8..16].copy_from_slice(&(offset / SECTOR_SIZE as u64).to_le_bytes());
        control[16] = !OK;
        fill(&mut self.buffer[data.clone()]);
        // SAFETY: neither the control block nor this part of the buffer is touched until `wait` has popped the token.
        let token = with_parts(kind, control, &mut self.buffer[data.clone()], |inputs, outputs| unsafe {
            self.queue.add(inputs, outputs)
        });
        self.requests.push(Request { token: require(token, NAME), kind, offset, data });
        if self.queue.should_notify() {
            self.transport.notify(0);
        }
    }

    /// Waits for every request.
    fn wait(&mut self) {
        let mut open = Vec::from_iter(self.requests.drain(..).zip(0..));
        while !open.is_empty() {
            let token = self.queue.peek_used().unwrap_or_else(|| {
                scheduler::wait_for_device(|| {
                    // The line is edge-triggered: lowering it before looking means that a later answer raises it anew.
                    self.transport.ack_interrupt();
                    self.queue.peek_used()
                })
            });
            let position = open.iter().position(|(request, _)| request.token == token);
            let (request, index) = open.swap_remove(require(position.ok_or(virtio_drivers::Error::WrongToken), NAME));
            let control = &mut self.controls[index];
            // SAFETY: these are the parts that were added with this token.
            let popped = with_parts(request.kind, control, &mut self.buffer[request.data], |inputs, outputs| unsafe {
                self.queue.pop_used(token, inputs, outputs)
            });
            self.has_failed |= popped.is_err() || control[16] != OK;
        }
    }

    fn finish(&mut self) -> Result<()> {
        self.wait();
        if self.has_failed { Err(Error::Device(Errno::EIO)) } else { Ok(()) }
    }
}

impl Device for DataDisk {
    fn size(&self) -> u64 {
        self.size
    }

    fn read(&mut self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.finish()?;
        for (offset, part) in (offset..).step_by(BUFFER_SIZE).zip(buffer.chunks_mut(BUFFER_SIZE)) {
            self.start(READ, offset, part.len(), |_| ());
            // Unlike a lost write, a bad sector spoils nothing else.
            self.finish().inspect_err(|_| self.has_failed = false)?;
            part.copy_from_slice(&self.buffer[..part.len()]);
        }
        Ok(())
    }

    fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        for (offset, part) in (offset..).step_by(BUFFER_SIZE).zip(bytes.chunks(BUFFER_SIZE)) {
            self.start(WRITE, offset, part.len(), |data| data.copy_from_slice(part));
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        if self.has_cache {
            self.start(FLUSH, 0, 0, |_| ());
        }
        self.finish()
    }
}
