//! Putting fragmented packets together, a few at a time.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::net::IpAddr;
use core::ops::Range;

use super::Packet;
use super::packet::Fragment;
use crate::{Instant, SECOND};

/// A further packet displaces the oldest.
const MOST_PACKETS: usize = 4;
const MOST_PIECES: usize = 128;
const LIFETIME: u64 = 30 * SECOND;

struct Partial {
    key: (IpAddr, IpAddr, u8, u32),
    expires_at: Instant,
    bytes: Vec<u8>,
    pieces: Vec<Range<usize>>,
    length: Option<usize>,
}

#[derive(Default)]
pub struct Reassembly(VecDeque<Partial>);

impl Reassembly {
    /// Gives the whole payload once this piece completes it. Pieces that overlap spoil their packet (RFC 5722).
    pub fn add(&mut self, now: Instant, packet: &Packet, fragment: Fragment) -> Option<Vec<u8>> {
        let header = &packet.header;
        let key = (header.source, header.destination, header.protocol.into(), fragment.identity);
        let piece = fragment.offset..fragment.offset + packet.payload.len();
        self.0.retain(|partial| partial.expires_at > now);
        let known = self.0.iter().position(|partial| partial.key == key).and_then(|index| self.0.remove(index));
        let mut partial = known.unwrap_or(Partial {
            key,
            expires_at: now + LIFETIME,
            bytes: Vec::new(),
            pieces: Vec::new(),
            length: None,
        });
        if !partial.pieces.contains(&piece) {
            let overlaps = partial.pieces.iter().any(|other| other.start < piece.end && piece.start < other.end);
            if overlaps || piece.end > header.largest_fragmented() || partial.pieces.len() == MOST_PIECES {
                return None;
            }
            partial.bytes.resize(partial.bytes.len().max(piece.end), 0);
            partial.bytes[piece.clone()].copy_from_slice(packet.payload);
            partial.length = partial.length.or(fragment.is_last.then_some(piece.end));
            partial.pieces.push(piece);
        }
        let received = partial.pieces.iter().map(Range::len).sum();
        if partial.length == Some(received) && partial.bytes.len() == received {
            return Some(partial.bytes);
        }
        if self.0.len() == MOST_PACKETS {
            self.0.pop_front();
        }
        self.0.push_back(partial);
        None
    }
}
