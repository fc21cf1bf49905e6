//! The file system's blocks: a write-back cache for metadata, and a stream that joins adjacent writes into one.
//!
//! Only blocks that the last checkpoint does not use are ever written here, so their order does not matter.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ops::Range;

use zerocopy::little_endian::U64;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use crate::space::Space;
use crate::{AnyDevice, BLOCK, BLOCK_SIZE, Error, Result};

pub type Block = [u8; BLOCK_SIZE];

const LONGEST_WRITE: usize = 256 << 10;

/// RedoxFS's `BlockPtr` to a single block: its place and its checksum.
#[derive(Clone, Copy, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
pub struct Pointer {
    address: U64,
    checksum: U64,
}

impl Pointer {
    pub const NULL: Self = Self { address: U64::ZERO, checksum: U64::ZERO };

    pub fn new(index: u64, block: &Block) -> Self {
        Self { address: (index << 8).into(), checksum: seahash::hash(block).into() }
    }

    pub fn index(self) -> u64 {
        self.address.get() >> 8
    }

    pub fn is_null(self) -> bool {
        self.index() == 0
    }

    pub fn check(self, block: &Block) -> Result<()> {
        if self.checksum == seahash::hash(block) { Ok(()) } else { Err(Error::Damaged("a block has a wrong checksum")) }
    }
}

struct Cached {
    block: Box<Block>,
    is_dirty: bool,
    last_use: u64,
}

pub struct Blocks {
    pub device: AnyDevice,
    pub space: Space,
    cache: BTreeMap<u64, Cached>,
    capacity: usize,
    clock: u64,
    /// Adjacent blocks that the device has yet to get, from `stream_start` on.
    stream: Vec<u8>,
    stream_start: u64,
    /// Blocks that are set aside for the data that comes next.
    run: Range<u64>,
}

/// Where a block lies on the device: after the label.
pub fn offset_of(index: u64) -> u64 {
    (1 + index) * BLOCK
}

impl Blocks {
    pub fn new(device: AnyDevice, cache_size: usize) -> Self {
        let (space, cache, capacity) = (Space::default(), BTreeMap::new(), cache_size / BLOCK_SIZE);
        Self { device, space, cache, capacity, clock: 0, stream: Vec::new(), stream_start: 0, run: 0..0 }
    }

    /// Reads adjacent blocks past the cache.
    pub fn read_data(&mut self, index: u64, buffer: &mut [u8]) -> Result<()> {
        let streamed = self.stream_start..self.stream_start + (self.stream.len() / BLOCK_SIZE) as u64;
        if index < streamed.end && streamed.start < index + (buffer.len() / BLOCK_SIZE) as u64 {
            self.drain()?;
        }
        self.device.read(offset_of(index), buffer)
    }

    /// Writes a block of a file, next to the one before if it can. About `expected` are to come, with this one.
    pub fn write_data(&mut self, block: &Block, expected: u64) -> Result<Pointer> {
        if self.run.is_empty() {
            self.run = self.space.take(expected.max(1))?;
        }
        let index = self.run.next().expect("a run is not empty");
        self.send(index, block).map(|()| Pointer::new(index, block))
    }

    /// Gives back what [`Blocks::write_data`] has set aside and not needed.
    pub fn end_data(&mut self) -> Result<()> {
        self.space.give(core::mem::take(&mut self.run))
    }

    /// A block of metadata, which the caller checks.
    pub fn cached(&mut self, index: u64) -> Result<&Block> {
        if !self.cache.contains_key(&index) {
            let mut block = [0; BLOCK_SIZE];
            self.read_data(index, &mut block)?;
            self.keep(index, &block, false)?;
        }
        let cached = self.cache.get_mut(&index).expect("the block has just been read");
        self.clock += 1;
        cached.last_use = self.clock;
        Ok(&cached.block)
    }

    /// The block of metadata that `pointer` vouches for.
    pub fn follow(&mut self, pointer: Pointer) -> Result<&Block> {
        self.cached(pointer.index()).and_then(|block| pointer.check(block).map(|()| block))
    }

    pub fn write_cached(&mut self, index: u64, block: &Block) -> Result<()> {
        self.keep(index, block, true)
    }

    fn keep(&mut self, index: u64, block: &Block, is_dirty: bool) -> Result<()> {
        if self.cache.len() >= self.capacity {
            self.write_dirty()?;
            let mut uses = Vec::from_iter(self.cache.values().map(|cached| cached.last_use));
            let median = *uses.select_nth_unstable(self.cache.len() / 2).1;
            self.cache.retain(|_, cached| cached.last_use > median);
        }
        self.clock += 1;
        self.cache.insert(index, Cached { block: Box::new(*block), is_dirty, last_use: self.clock });
        Ok(())
    }

    /// Drops a block that is out of use from the cache, even if it has not been written.
    pub fn forget(&mut self, index: u64) {
        self.cache.remove(&index);
    }

    /// Frees a block for the checkpoint after this one.
    pub fn release(&mut self, index: u64) {
        self.forget(index);
        self.space.release(index);
    }

    /// Makes every block durable.
    pub fn flush(&mut self) -> Result<()> {
        self.write_dirty()?;
        self.drain()?;
        self.stream = Vec::new();
        self.device.flush()
    }

    fn write_dirty(&mut self) -> Result<()> {
        let mut cache = core::mem::take(&mut self.cache);
        let outcome = cache.iter_mut().filter(|(_, cached)| cached.is_dirty).try_for_each(|(&index, cached)| {
            cached.is_dirty = false;
            self.send(index, &cached.block)
        });
        self.cache = cache;
        outcome
    }

    fn send(&mut self, index: u64, block: &Block) -> Result<()> {
        if index != self.stream_start + (self.stream.len() / BLOCK_SIZE) as u64 || self.stream.len() == LONGEST_WRITE {
            self.drain()?;
            self.stream_start = index;
        }
        self.stream.extend_from_slice(block);
        Ok(())
    }

    fn drain(&mut self) -> Result<()> {
        if !self.stream.is_empty() {
            self.device.write(offset_of(self.stream_start), &self.stream)?;
            self.stream.clear();
        }
        Ok(())
    }
}
