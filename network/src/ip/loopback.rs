//! Packets from this machine to itself. They need no IP header, and wait only until the round ends.

use alloc::vec::Vec;
use core::mem;
use core::ops::Range;

use super::{Header, Packet};

/// A sender of bulk data stops here, and goes on once the batch is delivered.
const BATCH_SIZE: usize = 32 * 1024;

#[derive(Default)]
pub struct Batch {
    packets: Vec<(Header, Range<usize>)>,
    /// It only grows, so that it is not zeroed for each packet.
    bytes: Vec<u8>,
}

impl Batch {
    fn size(&self) -> usize {
        self.packets.last().map_or(0, |(_, range)| range.end)
    }

    pub fn packets(&self) -> impl Iterator<Item = Packet<'_>> {
        let packet = |(header, range): &(Header, Range<usize>)| Packet {
            header: *header,
            payload: &self.bytes[range.clone()],
            is_local: true,
        };
        self.packets.iter().map(packet)
    }

    pub fn clear(&mut self) {
        self.packets.clear();
    }
}

/// One batch fills while the other is delivered.
#[derive(Default)]
pub struct Loopback {
    filling: Batch,
    spare: Batch,
}

impl Loopback {
    pub fn has_room(&self) -> bool {
        self.filling.size() < BATCH_SIZE
    }

    /// Queues a packet, and lends its bytes to be written.
    pub fn push(&mut self, header: &Header, length: usize) -> &mut [u8] {
        let batch = &mut self.filling;
        let range = batch.size()..batch.size() + length;
        batch.bytes.resize(batch.bytes.len().max(range.end), 0);
        batch.packets.push((*header, range.clone()));
        &mut batch.bytes[range]
    }

    pub fn take(&mut self) -> Option<Batch> {
        (!self.filling.packets.is_empty()).then(|| mem::replace(&mut self.filling, mem::take(&mut self.spare)))
    }

    pub fn recycle(&mut self, batch: Batch) {
        self.spare = batch;
    }
}
