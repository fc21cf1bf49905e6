//! The changes that were synced since the last checkpoint, a frame for each sync.
//!
//! A frame starts on a block of its own, so writing it endangers no earlier one. It is flushed before the next is
//! written, so a crash can spoil only the last. Frames carry the checkpoint's generation: the next one voids them all.

use alloc::vec;
use alloc::vec::Vec;

use zerocopy::little_endian::U64;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::label::Label;
use crate::{BLOCK, BLOCK_SIZE, Changes, Device, Error, Result};

/// Anything larger is cheaper as a checkpoint, which writes the bytes only once.
const LONGEST_FRAME: u64 = 256 << 10;

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Heading {
    generation: U64,
    length: U64,
    checksum: U64,
}

const HEADING_SIZE: usize = size_of::<Heading>();

pub struct Log {
    label: Label,
    generation: u64,
    /// Where the next frame goes, in bytes from the log's start.
    position: u64,
}

impl Log {
    /// The log that follows a checkpoint.
    pub fn new(label: Label, generation: u64) -> Self {
        Self { label, generation, position: 0 }
    }

    pub fn restart(&mut self, generation: u64) {
        *self = Self::new(self.label, generation);
    }

    fn size(&self) -> u64 {
        self.label.log_blocks.get() * BLOCK
    }

    /// Writes the whole log once, so that a host with sparse files allocates nothing during a sync.
    pub fn erase(&self, device: &mut impl Device) -> Result<()> {
        (0..self.size())
            .step_by(BLOCK_SIZE)
            .try_for_each(|at| device.write(self.label.log_start() + at, &[0; BLOCK_SIZE]))
    }

    fn checksum(&self, position: u64, payload: &[u8]) -> U64 {
        let [first, second] = self.label.identity.map(U64::get);
        seahash::hash_seeded(payload, first, second, first ^ self.generation, second ^ position).into()
    }

    /// Makes changes durable, unless they do not fit.
    pub fn append(&mut self, device: &mut impl Device, changes: &Changes) -> Result<bool> {
        let room = LONGEST_FRAME.min(self.size() - self.position) as usize;
        let mut size = HEADING_SIZE;
        changes.encode(|numbers, bytes| size += size_of_val(numbers) + bytes.len());
        if size > room {
            return Ok(false);
        }
        let mut frame = Vec::with_capacity(size.next_multiple_of(BLOCK_SIZE));
        frame.resize(HEADING_SIZE, 0);
        changes.encode(|numbers, bytes| {
            numbers.iter().for_each(|number| frame.extend(number.to_le_bytes()));
            frame.extend_from_slice(bytes);
        });
        let (heading, payload) = frame.split_at_mut(HEADING_SIZE);
        let (generation, length) = (self.generation.into(), (payload.len() as u64).into());
        heading.copy_from_slice(
            Heading { generation, length, checksum: self.checksum(self.position, payload) }.as_bytes(),
        );
        frame.resize(frame.len().next_multiple_of(BLOCK_SIZE), 0);
        device.write(self.label.log_start() + self.position, &frame)?;
        device.flush()?;
        self.position += frame.len() as u64;
        Ok(true)
    }

    /// Reads the next frame after a start.
    pub fn replay(&mut self, device: &mut impl Device) -> Result<Option<Changes>> {
        let first = self.read(device, self.position, BLOCK)?;
        if let Some(payload) = self.payload(device, self.position, &first)? {
            self.position += (HEADING_SIZE + payload.len()).next_multiple_of(BLOCK_SIZE) as u64;
            return Changes::decode(&payload).map(Some).ok_or(Error::Damaged("its log makes no sense"));
        }
        // If a sound frame follows, this one was complete once.
        let start = self.position + BLOCK;
        let rest = self.read(device, start, LONGEST_FRAME)?;
        for (position, block) in (start..).step_by(BLOCK_SIZE).zip(rest.chunks(BLOCK_SIZE)) {
            if self.payload(device, position, block)?.is_some() {
                return Err(Error::Damaged("part of its log is unreadable"));
            }
        }
        Ok(None)
    }

    /// Up to `length` bytes, as far as the log goes.
    fn read(&self, device: &mut impl Device, position: u64, length: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length.min(self.size().saturating_sub(position)) as usize];
        if !bytes.is_empty() {
            device.read(self.label.log_start() + position, &mut bytes)?;
        }
        Ok(bytes)
    }

    /// The payload of the frame that starts with the block `first`, if there is a sound one.
    fn payload(&self, device: &mut impl Device, position: u64, first: &[u8]) -> Result<Option<Vec<u8>>> {
        let Ok((heading, _)) = Heading::read_from_prefix(first) else { return Ok(None) };
        if heading.generation != self.generation || heading.length > LONGEST_FRAME {
            return Ok(None);
        }
        let end = HEADING_SIZE + heading.length.get() as usize;
        let frame =
            [first, &self.read(device, position + BLOCK, (end as u64).next_multiple_of(BLOCK) - BLOCK)?].concat();
        let payload =
            frame.get(HEADING_SIZE..end).filter(|payload| self.checksum(position, payload) == heading.checksum);
        Ok(payload.map(Vec::from))
    }
}
