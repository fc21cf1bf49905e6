//! Takes over a snapshot. Its memory is claimed from the pool at once, and each chunk is read when it is first touched.
//!
//! An interrupt cannot fault on its way onto a stack. So a stack is read whole, and before its thread runs.

use core::ops::Range;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;

use ibrik_platform::address_space::CODE;
use ibrik_platform::{PAGE_SIZE, Region};
use ibrik_volume::Checksum;
use spin::Once;
use zerocopy::{FromBytes, IntoBytes};

use super::{CHUNK_PAGES, Chunk, Header, MAGIC, build_id, saved_statics};
use crate::lock::Lock;
use crate::machine::metal::{Access, clock, memory, volumes};
use crate::memory::layout::{SNAPSHOT_INDEX, holds_stacks};
use crate::memory::{Claimant, pool};
use crate::{arch, report};

/// With less memory than this left for the program, a cold boot serves better, since it loads only what it needs.
const LEAST_ROOM: usize = 6 << 20;

struct Restored {
    /// Where the stored pages start, among the volumes.
    pages: usize,
    chunks: &'static [Chunk],
    /// For each chunk, whether it has yet to be read.
    is_pending: Lock<&'static mut [bool]>,
}

static RESTORED: Once<Restored> = Once::new();
/// It only spares a search, so it is relaxed.
static PENDING: AtomicUsize = AtomicUsize::new(0);

pub fn is_snapshot(volume: &[u8]) -> bool {
    volume.starts_with(&MAGIC)
}

fn refuse_damaged() -> ! {
    report::refuse("the snapshot is damaged; build the image again")
}

/// Replaces the saved statics and continues the clock. Gives the wall-clock time that has passed, or nothing if this
/// machine had better boot cold.
///
/// # Safety
/// Nothing has used the saved statics or regions in this boot.
pub unsafe fn restore(volume: &'static [u8], has_disk: bool) -> Option<Duration> {
    let (header, rest) = Header::ref_from_prefix(volume).unwrap_or_else(|_| refuse_damaged());
    if header.kernel != build_id() {
        report::refuse("the snapshot is damaged, or was made by another kernel; build the image again");
    }
    let count = header.chunk_count as usize;
    let (chunks, rest) = <[Chunk]>::ref_from_prefix_with_elems(rest, count).unwrap_or_else(|_| refuse_damaged());
    let statics = rest.get(..saved_statics().size()).unwrap_or_else(|| refuse_damaged());
    let front_size = header.front_size().next_multiple_of(PAGE_SIZE);
    let stored_size: usize = chunks.iter().map(|chunk| chunk.stored.count_ones() as usize * PAGE_SIZE).sum();
    if header.checksum != header.checksum(chunks.iter().copied(), statics) || volume.len() < front_size + stored_size {
        refuse_damaged();
    }

    // A fault cannot read a volume through its mapping, so the index gets memory of its own.
    let index = Region::new(SNAPSHOT_INDEX.start, (header.index_size() + count).next_multiple_of(PAGE_SIZE));
    let size: usize = chunks.iter().map(Chunk::committed_size).sum();
    let had_disk = header.setting.has_disk != 0;
    if header.setting.is_optional != 0 && (had_disk != has_disk || size + LEAST_ROOM > pool::usage().available) {
        return None;
    }
    match (had_disk, has_disk) {
        (true, false) => report::refuse("the program was saved with a disk at /data, and this machine has none"),
        (false, true) => report::refuse("the program was saved without a disk at /data; build the image with one"),
        _ => (),
    }
    if crate::memory::commit(index, Claimant::Program).and_then(|()| pool::claim(size, Claimant::Program)).is_err() {
        let needed = size.div_ceil(1 << 20);
        report::refuse(format_args!("the saved program alone needs {needed} MB: give the machine more with --memory"));
    }
    // SAFETY: the index has room for both slices, and zeros are valid in them. The rest is the caller's promise.
    let (copy, is_pending) = unsafe {
        (saved_statics().start as *mut u8).copy_from_nonoverlapping(statics.as_ptr(), statics.len());
        let copy = core::slice::from_raw_parts_mut(index.start as *mut Chunk, count);
        (copy, core::slice::from_raw_parts_mut((index.start + header.index_size()) as *mut bool, count))
    };
    copy.as_mut_bytes().copy_from_slice(chunks.as_bytes());
    is_pending.fill(true);
    PENDING.store(count, Relaxed);
    let pages = volume.as_ptr() as usize + front_size;
    RESTORED.call_once(|| Restored { pages, chunks: copy, is_pending: Lock::new(is_pending) });
    clock::continue_from(header.uptime);
    Some(clock::wall_clock().saturating_sub(Duration::from_nanos(header.wall_clock)))
}

impl Restored {
    fn overlapping(&self, region: Region) -> Range<usize> {
        let first = self.chunks.partition_point(|chunk| chunk.extent().end <= region.start);
        first..first + self.chunks[first..].partition_point(|chunk| chunk.address < region.end)
    }

    fn load(&self, chunk: &Chunk) {
        let is_code = CODE.contains(chunk.address);
        let stored_size = chunk.stored.count_ones() as usize * PAGE_SIZE;
        // The stored pages get the first frames, so that one request can fill them.
        let pages = chunk.pages(chunk.stored).chain(chunk.pages(chunk.committed & !chunk.stored));
        let mut checksum = Checksum::default();
        let fill = |offset: usize, bytes: &mut [u8]| {
            let (stored, zero) = bytes.split_at_mut(stored_size.saturating_sub(offset).min(bytes.len()));
            volumes::read(self.pages + chunk.position * PAGE_SIZE + offset, stored);
            checksum.add(stored);
            zero.fill(0);
            if offset + bytes.len() == chunk.committed_size() && checksum.value() != chunk.checksum {
                refuse_damaged();
            }
            if is_code {
                arch::synchronize_code(Region::new(bytes.as_ptr() as usize, bytes.len()));
            }
        };
        memory::map_filled::<CHUNK_PAGES>(pages, if is_code { Access::Execute } else { Access::ReadWrite }, fill);
        PENDING.fetch_sub(1, Relaxed);
    }
}

/// Reads the chunk at `address`, which is not mapped, and tells whether the snapshot has one there.
pub fn serve_fault(address: usize) -> bool {
    let Some(restored) = RESTORED.get() else { return false };
    let mut wanted = restored.overlapping(Region::new(address, 1));
    if wanted.is_empty() {
        return false;
    }
    if holds_stacks(address) {
        let touches = |upper: &usize| restored.chunks[upper - 1].extent().end == restored.chunks[*upper].address;
        wanted.start -= (1..wanted.end).rev().take_while(touches).count();
        wanted.end += (wanted.end..restored.chunks.len()).take_while(touches).count();
    }
    let mut is_pending = restored.is_pending.lock();
    let pending = wanted.filter(|&index| core::mem::take(&mut is_pending[index]));
    pending.for_each(|index| restored.load(&restored.chunks[index]));
    drop(is_pending);
    // Another CPU may have read the chunk, or the page may never have been committed.

    memory::is_mapped(address)
}

/// Leaves no chunk pending that overlaps `region`, so that the page tables tell what is committed there. If the region
/// `is_freed`, the chunks that lie within it are dropped, and their size is given.
#[inline]
pub fn settle(region: Region, is_freed: bool) -> usize {
    let Some(restored) = RESTORED.get().filter(|_| PENDING.load(Relaxed) != 0) else { return 0 };
    let mut dropped = 0;
    for index in restored.overlapping(region) {
        let chunk = &restored.chunks[index];
        let pages = chunk.pages(chunk.committed);
        let mut is_pending = restored.is_pending.lock();
        if is_pending[index] && is_freed && pages.clone().all(|page| region.contains(page)) {
            is_pending[index] = false;
            PENDING.fetch_sub(1, Relaxed);
            dropped += chunk.committed_size();
        } else if is_pending[index] {
            drop(is_pending);
            // SAFETY: the page is committed. The fault reads its chunk.
            let touch = |page| _ = unsafe { (page as *const u8).read_volatile() };
            pages.filter(|&page| region.contains(page)).take(1).for_each(touch);
        }
    }
    dropped
}

/// Reads all that is left, for a machine that is about to be saved again.
pub fn load_pending() {
    settle(Region::new(0, usize::MAX), false);
}
