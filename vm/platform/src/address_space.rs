//! The virtual addresses that the virtual machine owns. They are the same on every board and in every boot.
//!
//! A board keeps its own image, its view of physical memory and its devices outside these regions.

pub const PAGE_SIZE: usize = 4096;
pub const LARGE_PAGE_SIZE: usize = 2 << 20;

const GIB: usize = 1 << 30;

/// A half-open range of virtual addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    pub start: usize,
    pub end: usize,
}

impl Region {
    pub const fn new(start: usize, size: usize) -> Self {
        Self { start, end: start + size }
    }

    pub const fn size(self) -> usize {
        self.end - self.start
    }

    pub const fn is_empty(self) -> bool {
        self.start == self.end
    }

    pub const fn contains(self, address: usize) -> bool {
        self.start <= address && address < self.end
    }
}

/// Classes and methods. It lies below 4 GiB, so that 32 bits of an object's header hold its class's address.
pub const METADATA: Region = Region::new(2 * GIB, 2 * GIB);

/// The Java heap. It lies below 32 GiB, so that a compressed reference is the address divided by eight.
pub const HEAP: Region = Region::new(4 * GIB, 28 * GIB);

/// The collector's side tables.
pub const HEAP_TABLES: Region = Region::new(32 * GIB, 32 * GIB);

/// Compiled code: executable and never writable.
pub const CODE: Region = Region::new(64 * GIB, GIB);

/// The stacks of Java threads.
pub const STACKS: Region = Region::new(4096 * GIB, 16384 * GIB);
