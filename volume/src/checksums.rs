//! Checksums over all of a volume's bytes, which whoever reads it from a disk checks a cluster at a time.
//!
//! They follow the volume: one little-endian `u32` for each cluster, the last of which may be short.

use ibrik_platform::PAGE_SIZE;
use xxhash_rust::xxh64::xxh64;

pub const CLUSTER_SIZE: usize = 64 << 10;

/// A checksum of whole pages, which need not lie together. It is XXH64, which an emulator runs far faster than a CRC.
#[derive(Clone, Copy, Default)]
pub struct Checksum(u64);

impl Checksum {
    pub fn add(&mut self, pages: &[u8]) {
        self.0 = pages.chunks(PAGE_SIZE).fold(self.0, |seed, page| xxh64(page, seed));
    }

    pub fn value(self) -> u32 {
        self.0 as u32
    }
}
