//! Virtual memory on top of the frame pool. The machine maps pages; the accounts are the same on every board.

#[cfg(any(test, target_os = "none"))]
pub mod frames;
pub mod layout;
pub mod pool;

use ibrik_platform::address_space::CODE;
use ibrik_platform::{OutOfMemory, PAGE_SIZE, Region};
pub use pool::Claimant;

use crate::machine;

/// Backs a page-aligned range with zeroed memory, all of it or none. Pages that are committed stay as they are.
pub fn commit(region: Region, claimant: Claimant) -> Result<(), OutOfMemory> {
    assert_page_aligned(region);
    if region.is_empty() {
        return Ok(());
    }
    let claim = region.size() + machine::most_table_bytes(region);
    pool::claim(claim, claimant)?;
    pool::release(claim - machine::map(region));
    Ok(())
}

/// Returns to the pool whatever is committed in a page-aligned range.
///
/// # Safety
/// Nothing uses the range until it is committed again.
pub unsafe fn uncommit(region: Region) {
    assert_page_aligned(region);
    if !region.is_empty() {
        // SAFETY: the caller's promise.
        pool::release(unsafe { machine::unmap(region) });
    }
}

/// # Safety
/// The bytes that are overwritten are committed, and no CPU runs them.
pub unsafe fn write_code(address: usize, code: &[u8]) {
    assert!(CODE.contains(address) && code.len() <= CODE.end - address, "{address:#x} is outside the code region");
    // SAFETY: the caller's promise.
    unsafe { machine::write_code(address, code) };
}

fn assert_page_aligned(region: Region) {
    assert!((region.start | region.end).is_multiple_of(PAGE_SIZE), "{region:x?} is not page-aligned");
}

/// Divides `region` at the multiples of `step`.
pub fn pieces(region: Region, step: usize) -> impl Iterator<Item = Region> {
    let mut start = region.start;
    core::iter::from_fn(move || {
        let piece = Region { start, end: (start + 1).next_multiple_of(step).min(region.end) };
        start = piece.end;
        (!piece.is_empty()).then_some(piece)
    })
}

/// The bits of a range's pages, in a bitmap word that covers the 64 aligned pages around them.
pub fn page_mask(pages: Region) -> u64 {
    u64::MAX >> (64 - pages.size() / PAGE_SIZE) << (pages.start / PAGE_SIZE % 64)
}
