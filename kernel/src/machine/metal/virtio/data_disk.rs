//! The writable part of a virtio-blk disk, whose user sleeps until it interrupts.
//!
//! Requests go through one contiguous buffer. Writes only queue up there: the driver waits when the buffer is full, and
//! before it reads or flushes.

use alloc::vec::Vec;
use core::ops::Range;

use ibrik_disk::{Device, Error, Result};
use ibrik_platform::files::Errno;

use super::disk::{Disk, Kind, SLOT_COUNT};
use super::memory;
use crate::scheduler;

/// The longest run of frames below a large page.
const BUFFER_SIZE: usize = 256 << 10;

struct Request {
    offset: u64,
    /// In the buffer.
    data: Range<usize>,
}

pub struct DataDisk {
    disk: Disk,
    start: u64,
    size: u64,
    buffer: &'static mut [u8],
    /// Those since the last wait, each in the disk's slot of the same index.
    requests: Vec<Request>,
    /// A write or a flush has failed.
    has_failed: bool,
}

impl DataDisk {
    /// It takes `size` bytes of the disk from `start`. A disk has one such part.
    pub fn new(disk: Disk, start: u64, size: u64) -> Self {
        disk.enable_interrupts();
        let buffer = memory::allocate_contiguous(BUFFER_SIZE);
        Self { disk, start, size, buffer, requests: Vec::new(), has_failed: false }
    }

    /// Starts a request whose data has `length` bytes, of which `fill` provides those of a write.
    fn start(&mut self, kind: Kind, offset: u64, length: usize, fill: impl FnOnce(&mut [u8])) -> Result<()> {
        // A damaged file system must not reach the partitions beside it.
        if offset.saturating_add(length as u64) > self.size {
            return Err(Error::Device(Errno::EIO));
        }
        // The device may reorder requests, so only writes of different blocks may be under way together.
        let overlaps =
            |other: &Request| other.offset < offset + length as u64 && offset < other.offset + other.data.len() as u64;
        let used = self.requests.last().map_or(0, |last| last.data.end);
        let is_full = used + length > BUFFER_SIZE || self.requests.len() == SLOT_COUNT;
        let start = if kind != Kind::Write || is_full || self.requests.iter().any(overlaps) {
            self.wait();
            0
        } else {
            used
        };
        let data = &mut self.buffer[start..start + length];
        fill(data);
        let position = if kind == Kind::Flush { 0 } else { self.start + offset };
        // SAFETY: neither the slot nor this part of the buffer is used again until `wait` has returned.
        unsafe { self.disk.start(self.requests.len(), kind, position, data.into()) };
        self.requests.push(Request { offset, data: start..start + length });
        Ok(())
    }

    /// Waits for every request.
    fn wait(&mut self) {
        if !self.requests.is_empty() {
            let (disk, count) = (self.disk, self.requests.len());
            self.has_failed |= !scheduler::wait_for_device(|| disk.outcome(count));
            self.requests.clear();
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
            self.start(Kind::Read, offset, part.len(), |_| ())?;
            // Unlike a lost write, a bad sector spoils nothing else.
            self.finish().inspect_err(|_| self.has_failed = false)?;
            part.copy_from_slice(&self.buffer[..part.len()]);
        }
        Ok(())
    }

    fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        for (offset, part) in (offset..).step_by(BUFFER_SIZE).zip(bytes.chunks(BUFFER_SIZE)) {
            self.start(Kind::Write, offset, part.len(), |data| data.copy_from_slice(part))?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        if self.disk.has_cache() {
            self.start(Kind::Flush, 0, 0, |_| ())?;
        }
        self.finish()
    }
}
