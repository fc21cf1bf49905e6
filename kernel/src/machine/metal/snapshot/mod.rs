//! Snapshots: a machine's memory, saved by one boot and paged in by later ones.
//!
//! A snapshot holds virtual addresses only: the committed pages of [`SAVED`](crate::memory::layout::SAVED), and the
//! *saved statics*. Those are all statics outside this crate, and those within it that are in the section `.data.saved`.
//! The others, and all that is allocated before the kernel starts, belong to one boot: page tables, frames, drivers and
//! clocks. So nothing that is saved may point at them.
//!
//! The file is a [`Header`], the index of [`Chunk`]s and the statics, padded to a page, and then the stored pages.

mod restore;
mod save;

use ibrik_platform::{PAGE_SIZE, Region};
pub use restore::{is_snapshot, load_pending, restore, serve_fault, settle};
pub use save::save;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

const MAGIC: [u8; 8] = *b"IbrikSnp";
const CHUNK_PAGES: usize = u16::BITS as usize;
/// The unit of loading and of checking.
const CHUNK_SIZE: usize = CHUNK_PAGES * PAGE_SIZE;

/// Only the kernel that wrote a snapshot reads it, so the format needs no version and no byte order.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
struct Header {
    magic: [u8; 8],
    kernel: [u8; 8],
    /// In nanoseconds.
    uptime: u64,
    wall_clock: u64,
    setting: Setting,
    chunk_count: u32,
    /// Covers the fields above, each chunk's entry and the statics.
    checksum: u32,
}

/// What decides whether a snapshot suits a machine. Each field is 0 or 1.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Setting {
    /// A cold boot gives the same result, only later.
    pub is_optional: u32,
    pub has_disk: u32,
}

/// The committed pages within an aligned range. Each mask has a bit for each page.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
struct Chunk {
    address: usize,
    /// How many stored pages come before its own.
    position: usize,
    checksum: u32,
    committed: u16,
    /// The others are zero.
    stored: u16,
}

unsafe extern "C" {
    // From the linker script.
    static mut __saved_start: u8;
    static mut __saved_end: u8;
    static __build_id: [u8; 8];
}

fn saved_statics() -> Region {
    Region { start: &raw const __saved_start as usize, end: &raw const __saved_end as usize }
}

fn build_id() -> [u8; 8] {
    // SAFETY: the linker has written it among the constants.
    unsafe { __build_id }
}

impl Header {
    fn index_size(&self) -> usize {
        self.chunk_count as usize * size_of::<Chunk>()
    }

    /// The size of all that comes before the pages, without the padding.
    fn front_size(&self) -> usize {
        size_of::<Self>() + self.index_size() + saved_statics().size()
    }

    fn checksum(&self, chunks: impl Iterator<Item = Chunk>, statics: &[u8]) -> u32 {
        let mut checksum = ibrik_volume::Checksum::default();
        checksum.add(&self.as_bytes()[..core::mem::offset_of!(Self, checksum)]);
        chunks.for_each(|chunk| checksum.add(chunk.as_bytes()));
        checksum.add(statics);
        checksum.value()
    }
}

impl Chunk {
    fn extent(&self) -> Region {
        Region::new(self.address, CHUNK_SIZE)
    }

    /// The addresses of the pages in a mask.
    fn pages(&self, mask: u16) -> impl Iterator<Item = usize> + Clone + use<> {
        let address = self.address;
        (0..CHUNK_PAGES).filter(move |page| mask >> page & 1 != 0).map(move |page| address + page * PAGE_SIZE)
    }

    fn committed_size(&self) -> usize {
        self.committed.count_ones() as usize * PAGE_SIZE
    }
}
