//! Memory from Linux. Each region is one mapping, reserved at the start, so a commit is only an entry in a bitmap.

use core::ffi::{c_int, c_void};
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use ibrik_platform::address_space::{CODE, HEAP, HEAP_TABLES, METADATA, STACKS};
use ibrik_platform::{PAGE_SIZE, Region};
use libc::{MAP_PRIVATE, MAP_SHARED, PROT_EXEC, PROT_READ, PROT_WRITE};

use super::require;
use crate::arch;
use crate::memory::layout::{KERNEL_HEAP, KERNEL_STACKS, WRITTEN_FILES};
use crate::memory::{page_mask, pieces};

const DATA: [Region; 7] = [METADATA, HEAP, HEAP_TABLES, KERNEL_STACKS, KERNEL_HEAP, STACKS, WRITTEN_FILES];
const END: usize = WRITTEN_FILES.end;

/// The writable view of [`CODE`].
const CODE_ALIAS: Region = Region::new(CODE.end + CODE.size(), CODE.size());

/// One bit for each page: whether it is committed. The bits only count pages, so they are `Relaxed`.
const BITMAP: Region = Region::new(CODE_ALIAS.end + CODE.size(), END / PAGE_SIZE / 8);
const BYTES_PER_WORD: usize = 64 * PAGE_SIZE;

/// The allocator's commits up to this size are about to be used, and one call is cheaper than a fault for each page.
const MOST_POPULATED: usize = 64 * 1024;

/// # Safety
/// The advice leaves the memory's contents alone, or nothing uses them.
unsafe fn advise(region: Region, advice: c_int) {
    // SAFETY: the caller's promise.
    unsafe { libc::madvise(region.start as *mut c_void, region.size(), advice) };
}

pub fn reserve_address_space() {
    const ACTION: &str = "reserve address space (it needs `ulimit -v unlimited`, and vm.overcommit_memory below 2)";
    let reserve = |region: Region, sharing: c_int| {
        let flags = sharing | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED_NOREPLACE;
        // SAFETY: the mapping replaces nothing, and the advice changes no contents.
        unsafe {
            let address = libc::mmap(region.start as _, region.size(), PROT_READ | PROT_WRITE, flags, -1, 0);
            require(address as isize, ACTION);
            advise(region, libc::MADV_DONTDUMP);
            advise(region, if region == HEAP { libc::MADV_HUGEPAGE } else { libc::MADV_NOHUGEPAGE });
        }
    };
    DATA.into_iter().chain([BITMAP]).for_each(|region| reserve(region, MAP_PRIVATE));
    // Shared anonymous memory, unlike a memfd, is what `perf` looks up in a JIT's symbol map.
    reserve(CODE, MAP_SHARED);
    // SAFETY: an old size of zero makes a second view of the same pages, at addresses that nothing else uses.
    unsafe {
        let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
        require(libc::mremap(CODE.start as _, 0, CODE.size(), flags, CODE_ALIAS.start) as isize, ACTION);
        require(libc::mprotect(CODE.start as _, CODE.size(), PROT_READ | PROT_EXEC), "make memory executable");
    }
}

/// The bitmap's words for a region, each with the mask of the region's pages.
fn bits(region: Region) -> impl Iterator<Item = (&'static AtomicU64, u64)> {
    assert!(region.end <= END);
    pieces(region, BYTES_PER_WORD).map(|piece| {
        // SAFETY: the bitmap is mapped for every address below `END`.
        let word = unsafe { &*(BITMAP.start as *const AtomicU64).add(piece.start / BYTES_PER_WORD) };
        (word, page_mask(piece))
    })
}

/// Linux's page tables are not ours to count.
pub fn most_table_bytes(_region: Region) -> usize {
    0
}

/// Backs the pages of `region` that have no memory, and gives the number of bytes that this took.
pub fn map(region: Region) -> usize {
    let is_inside = |outer: Region| outer.start <= region.start && region.end <= outer.end;
    assert!(is_inside(CODE) || DATA.into_iter().any(is_inside), "{region:x?} is in no region");
    if is_inside(KERNEL_HEAP) && region.size() <= MOST_POPULATED {
        // SAFETY: it changes no contents.
        unsafe { advise(region, libc::MADV_POPULATE_WRITE) };
    }
    bits(region).map(|(word, mask)| (!word.fetch_or(mask, Relaxed) & mask).count_ones() as usize * PAGE_SIZE).sum()
}

/// Gives the number of bytes that it frees.
///
/// # Safety
/// Nothing uses the range.
pub unsafe fn unmap(region: Region) -> usize {
    // SAFETY: the caller's promise.
    unsafe {
        if CODE.contains(region.start) {
            advise(Region::new(region.start - CODE.start + CODE_ALIAS.start, region.size()), libc::MADV_REMOVE);
        } else {
            advise(region, libc::MADV_DONTNEED);
        }
    }
    bits(region).map(|(word, mask)| (word.fetch_and(!mask, Relaxed) & mask).count_ones() as usize * PAGE_SIZE).sum()
}

pub fn is_mapped(address: usize) -> bool {
    address < END
        && bits(Region::new(address - address % PAGE_SIZE, PAGE_SIZE))
            .all(|(word, mask)| word.load(Relaxed) & mask != 0)
}

/// # Safety
/// The range is committed code that no CPU runs.
pub unsafe fn write_code(address: usize, code: &[u8]) {
    let alias = (address - CODE.start + CODE_ALIAS.start) as *mut u8;
    // SAFETY: the alias is writable, and the caller owns these bytes.
    unsafe { alias.copy_from_nonoverlapping(code.as_ptr(), code.len()) };
    arch::synchronize_code(Region::new(address, code.len()));
    super::cpus::synchronize_cores();
}

/// Volumes are in Linux's page cache, which Linux evicts.
pub fn file_cache_size() -> usize {
    0
}

pub fn evict_file_pages() -> usize {
    0
}
