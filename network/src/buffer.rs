//! Byte queues made of chunks from one bounded pool. An empty queue holds no chunk, so an idle socket costs none.

use alloc::boxed::Box;
use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::ops::Range;

const CHUNK_SIZE: usize = 2048;
/// Freed chunks that are kept, so that a steady stream does not map and unmap pages.
const MOST_SPARES: usize = 256;
/// This much is given even when memory is short: the kernel's reserve covers it, and a full heap stops no server.
const GUARANTEED: usize = 512 * 1024;
/// What each queue may hold under pressure. The half of the budget that is left then serves many sockets.
pub const RATION: usize = 4 * CHUNK_SIZE;

type Chunk = Box<[u8; CHUNK_SIZE]>;

/// What the network may take.
#[derive(Clone, Copy)]
pub struct Budget {
    /// For all buffers together.
    pub bytes: usize,
    /// Including connections that have no descriptor yet, or no longer.
    pub sockets: usize,
    /// Whether the machine has no memory to spare just now.
    pub is_memory_short: fn() -> bool,
}

pub struct Pool {
    pub budget: Budget,
    used: usize,
    spares: Vec<Chunk>,
}

impl Pool {
    pub fn new(budget: Budget) -> Self {
        Self { budget, used: 0, spares: Vec::new() }
    }

    pub fn used(&self) -> usize {
        self.used
    }

    fn is_beyond(&self, bytes: usize, guaranteed: usize) -> bool {
        self.used >= bytes || self.used >= guaranteed && (self.budget.is_memory_short)()
    }

    /// The most that a queue with this limit should hold now.
    pub fn allowance(&self, limit: usize) -> usize {
        if self.is_beyond(self.budget.bytes / 2, GUARANTEED / 2) { limit.min(RATION) } else { limit }
    }

    fn take(&mut self) -> Option<Chunk> {
        if self.is_beyond(self.budget.bytes, GUARANTEED) {
            return None;
        }
        self.used += CHUNK_SIZE;
        Some(self.spares.pop().unwrap_or_else(|| Box::new([0; CHUNK_SIZE])))
    }

    fn give(&mut self, chunk: Chunk) {
        self.used -= CHUNK_SIZE;
        if self.spares.len() < MOST_SPARES {
            self.spares.push(chunk);
        }
    }
}

/// A queue of bytes. Bytes may be placed beyond its end before those in between have come.
#[derive(Default)]
pub struct Buffer {
    chunks: VecDeque<Option<Chunk>>,
    /// Where the queue starts in the first chunk.
    start: usize,
    length: usize,
    /// Where the furthest placed byte ends, counted like `length`.
    extent: usize,
}

/// Divides a range among chunks: each piece's chunk, its place there, and its place in the range.
fn pieces(start: usize, length: usize) -> impl Iterator<Item = (usize, Range<usize>, Range<usize>)> {
    let mut done = 0;
    core::iter::from_fn(move || {
        let (index, offset) = ((start + done) / CHUNK_SIZE, (start + done) % CHUNK_SIZE);
        let count = (length - done).min(CHUNK_SIZE - offset);
        done += count;
        (count > 0).then(|| (index, offset..offset + count, done - count..done))
    })
}

impl Buffer {
    pub fn len(&self) -> usize {
        self.length
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// Places bytes `gap` bytes beyond the end, and gives how many the pool had room for.
    pub fn place(&mut self, gap: usize, bytes: &[u8], pool: &mut Pool) -> usize {
        let mut placed = 0;
        for (index, target, source) in pieces(self.start + self.length + gap, bytes.len()) {
            if self.chunks.get(index).is_none_or(Option::is_none) {
                let Some(chunk) = pool.take() else { break };
                if index >= self.chunks.len() {
                    self.chunks.resize(index + 1, None);
                }
                self.chunks[index] = Some(chunk);
            }
            placed = source.end;
            self.extent = self.extent.max(self.length + gap + placed);
            self.chunks[index].as_mut().expect("it has just been filled")[target].copy_from_slice(&bytes[source]);
        }
        placed
    }

    /// Adds bytes that have been placed to the queue.
    pub fn admit(&mut self, count: usize) {
        self.length += count;
    }

    /// Appends as much as the pool has room for.
    pub fn push(&mut self, bytes: &[u8], pool: &mut Pool) -> usize {
        let count = self.place(0, bytes, pool);
        self.admit(count);
        count
    }

    /// Appends as much as keeps the queue within `limit`, or within its ration under pressure.
    pub fn push_within(&mut self, limit: usize, bytes: &[u8], pool: &mut Pool) -> usize {
        let room = pool.allowance(limit).saturating_sub(self.length);
        self.push(&bytes[..bytes.len().min(room)], pool)
    }

    /// Fills `target` with the bytes from `offset` on.
    pub fn copy(&self, offset: usize, target: &mut [u8]) {
        for (index, source, place) in pieces(self.start + offset, target.len()) {
            target[place].copy_from_slice(&self.chunks[index].as_ref().expect("admitted bytes have a chunk")[source]);
        }
    }

    pub fn discard(&mut self, count: usize, pool: &mut Pool) {
        (self.start, self.length, self.extent) = (self.start + count, self.length - count, self.extent - count);
        if self.extent == 0 {
            return self.clear(pool);
        }
        while self.start >= CHUNK_SIZE {
            self.chunks.pop_front().flatten().into_iter().for_each(|chunk| pool.give(chunk));
            self.start -= CHUNK_SIZE;
        }
    }

    pub fn pop(&mut self, target: &mut [u8], pool: &mut Pool) -> usize {
        let count = target.len().min(self.length);
        self.copy(0, &mut target[..count]);
        self.discard(count, pool);
        count
    }

    /// Takes back the last `count` bytes.
    pub fn retract(&mut self, count: usize, pool: &mut Pool) {
        self.length -= count;
        self.extent = self.length;
        self.discard(0, pool);
    }

    pub fn clear(&mut self, pool: &mut Pool) {
        while let Some(chunk) = self.chunks.pop_front() {
            chunk.into_iter().for_each(|chunk| pool.give(chunk));
        }
        self.chunks.shrink_to(RATION / CHUNK_SIZE);
        (self.start, self.length, self.extent) = (0, 0, 0);
    }
}
