//! Physical memory behind virtual addresses.
//!
//! The image is mapped where it is linked, wherever it lies, and all RAM in [`PHYSICAL`], which is also the alias that
//! code is written through. The lock is held for little work at a time, and never by code that reads a volume.

use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};

use ibrik_platform::address_space::CODE;
use ibrik_platform::{LARGE_PAGE_SIZE, PAGE_SIZE, Region};
use spin::Once;

pub use super::page_tables::most_table_bytes;
use super::page_tables::{Access, IS_SPLITTING, PageTables, Table};
use super::{cpus, snapshot};
use crate::lock::Lock;
use crate::memory::frames::{FrameMap, Frames};
use crate::memory::layout::PHYSICAL;
use crate::memory::{pieces, pool};
use crate::{arch, report};

static TABLES: Once<Lock<PageTables>> = Once::new();
static ROOT: Once<Table> = Once::new();
/// What the image's physical addresses exceed its virtual ones by, wrapping. The entry code sets it.
pub static IMAGE_OFFSET: AtomicUsize = AtomicUsize::new(0);

/// The end of [`PHYSICAL`] shows, one after another, the registers and tables that lie beyond its reach.
const FAR_START: usize = PHYSICAL.size() - (1 << 30);

unsafe extern "C" {
    // From the linker script; each is page-aligned.
    static __text_start: u8;
    static __constants_start: u8;
    static __data_start: u8;
    static __image_end: u8;
}

/// Where a physical address appears, if it is RAM or has been through [`map_device`].
pub const fn physical_to_virtual(address: usize) -> usize {
    PHYSICAL.start + address
}

/// The physical address of something in [`PHYSICAL`] or in the image.
pub fn virtual_to_physical(address: usize) -> usize {
    if PHYSICAL.contains(address) {
        return address - PHYSICAL.start;
    }
    assert!(address < &raw const __image_end as usize, "{address:#x} may not be contiguous in physical memory");
    address.wrapping_add(IMAGE_OFFSET.load(Relaxed))
}

/// # Safety
/// Nothing else uses the frames.
pub unsafe fn zero(frames: Frames) {
    // SAFETY: the caller's promise.
    unsafe { bytes_of(frames) }.fill(0);
}

/// # Safety
/// As for [`super::init`].
pub unsafe fn init(ram: impl Iterator<Item = Region> + Clone, lowest: usize) {
    let [text, constants, data, image_end] =
        [&raw const __text_start, &raw const __constants_start, &raw const __data_start, &raw const __image_end]
            .map(|symbol| symbol as usize);
    let ram = ram.map(|ram| Region { start: ram.start, end: ram.end.min(FAR_START) / PAGE_SIZE * PAGE_SIZE });

    let words = FrameMap::storage_words(ram.clone().map(|ram| ram.end).max().unwrap_or(0));
    let image_start = virtual_to_physical(text);
    let storage = image_start + (image_end - text);
    let first_free = (storage + words * 8).next_multiple_of(PAGE_SIZE);
    if !ram.clone().any(|ram| ram.contains(storage) && ram.contains(first_free)) {
        report::out_of_memory();
    }
    // SAFETY: this is unused RAM, which the entry code has mapped along with the image.
    let mut frames =
        FrameMap::new(unsafe { core::slice::from_raw_parts_mut(physical_to_virtual(storage) as _, words) });
    let beside_image = |ram: Region| {
        let start = ram.start.max(lowest).next_multiple_of(PAGE_SIZE);
        [Region { start, end: ram.end.min(image_start) }, Region { start: start.max(first_free), ..ram }]
    };
    let mut free = ram.clone().flat_map(beside_image).filter(|free| free.start < free.end).map(Frames);
    // The first tables must come from the RAM that the entry code has mapped, which is where the image is.
    frames.give(free.clone().find(|free| free.0.start == first_free).unwrap_or_else(|| report::out_of_memory()));

    let mut tables = PageTables::new(frames);
    let image =
        [(text, constants, Access::Execute), (constants, data, Access::ReadOnly), (data, image_end, Access::ReadWrite)];
    for (start, end, access) in image {
        tables.map(start, Frames(Region::new(virtual_to_physical(start), end - start)), access);
    }
    for ram in ram {
        for page in (ram.start - ram.start % LARGE_PAGE_SIZE..ram.end).step_by(LARGE_PAGE_SIZE) {
            tables.map(physical_to_virtual(page), Frames(Region::new(page, LARGE_PAGE_SIZE)), Access::ReadWrite);
        }
    }
    // SAFETY: only the image and RAM are in use, and both stay where they were.
    unsafe { tables.activate() };
    free.by_ref().filter(|free| free.0.start != first_free).for_each(|free| tables.frames.give(free));
    pool::init(tables.frames.free_size());
    ROOT.call_once(|| tables.root);
    TABLES.call_once(|| Lock::new(tables));
}

/// Runs `work` under the lock, and also gives the number of bytes by which it has changed the free frames.
fn with_tables<T>(work: impl FnOnce(&mut PageTables) -> T) -> (T, usize) {
    let mut tables = TABLES.get().expect("memory is initialised").lock();
    let free_before = tables.frames.free_size();
    (work(&mut tables), free_before.abs_diff(tables.frames.free_size()))
}

fn claim(size: usize) {
    pool::claim_leaving(size, 0).unwrap_or_else(|_| report::out_of_memory());
}

/// Runs `work`, which takes at most `most` bytes of frames, and settles the accounts. It may use the reserve.
fn with_claim<T>(most: usize, work: impl FnOnce(&mut PageTables) -> T) -> T {
    claim(most);
    let (result, taken) = with_tables(work);
    pool::release(most - taken);
    result
}

fn take_claimed(tables: &mut PageTables, most: usize) -> Frames {
    tables.frames.take_up_to(most).expect("a claim covers the frames")
}

/// The physical address of the root of the page tables.
pub fn root_table() -> usize {
    ROOT.get().expect("memory is initialised").physical()
}

/// It takes no lock, so its answer about a page that is not in use can be wrong while another CPU frees tables.
pub fn is_mapped(address: usize) -> bool {
    address >> 48 == 0 && ROOT.get().is_some_and(|root| root.translate(address).is_some())
}

pub fn next_mapped(region: Region) -> Option<usize> {
    with_tables(|tables| tables.root.next_mapped(region)).0
}

pub fn is_committed(address: usize) -> bool {
    snapshot::settle(Region::new(address, 1), false);
    with_tables(|_| is_mapped(address)).0
}

/// Whether a fault has come only from another CPU's work on the tables, which is over now.
pub fn is_mapped_again(address: usize) -> bool {
    while IS_SPLITTING.load(SeqCst) {
        crate::cpu::relax();
    }
    is_mapped(address)
}

/// Backs the pages of `region` that have no memory, out of a claim, and gives the number of bytes that this took.
pub fn map(region: Region) -> usize {
    const MOST_AT_ONCE: usize = 64 * 1024;
    snapshot::settle(region, false);
    let access = if CODE.contains(region.start) { Access::Execute } else { Access::ReadWrite };
    let map_small = |piece| with_tables(|tables| map_small_pages(tables, piece, access)).1;
    pieces(region, LARGE_PAGE_SIZE)
        .map(|piece| map_large_page(piece, access).unwrap_or_else(|| pieces(piece, MOST_AT_ONCE).map(map_small).sum()))
        .sum()
}

fn map_large_page(region: Region, access: Access) -> Option<usize> {
    if region.size() != LARGE_PAGE_SIZE {
        return None;
    }
    let frames = with_tables(|tables| tables.frames.take_large()).0?;
    // SAFETY: the frames have just left the frame map.
    unsafe { zero(frames) };
    let (mapped, table_bytes) = with_tables(|tables| {
        let vacant = tables.root.is_large_page_vacant(region.start);
        if vacant {
            tables.map(region.start, frames, access)
        } else {
            tables.frames.give(frames)
        }
        vacant
    });
    mapped.then_some(LARGE_PAGE_SIZE + table_bytes)
}

fn map_small_pages(tables: &mut PageTables, mut region: Region, access: Access) {
    while !region.is_empty() {
        let mapped = (region.start..region.end).step_by(PAGE_SIZE).find(|&page| is_mapped(page));
        region.start += match mapped.unwrap_or(region.end) - region.start {
            0 => PAGE_SIZE,
            vacant => {
                let frames = take_claimed(tables, vacant);
                // SAFETY: the frames have just left the frame map.
                unsafe { zero(frames) };
                tables.map(region.start, frames, access);
                frames.0.size()
            }
        };
    }
}

/// Maps up to `MOST` vacant `pages` under one table, out of a claim and all at once. First `fill` has each run of their
/// frames, with the run's offset among them. Other CPUs may use the tables while it fills.
pub fn map_filled<const MOST: usize>(
    pages: impl Iterator<Item = usize> + Clone,
    access: Access,
    mut fill: impl FnMut(usize, &mut [u8]),
) {
    let size = pages.clone().count() * PAGE_SIZE;
    let (mut runs, mut filled) = ([None; MOST], 0);
    while filled < size {
        let frames = with_tables(|tables| take_claimed(tables, size - filled)).0;
        // SAFETY: the frames are ours alone until they are mapped.
        fill(filled, unsafe { bytes_of(frames) });
        runs[filled / PAGE_SIZE] = Some(frames);
        filled += frames.0.size();
    }
    let frames = runs.into_iter().flatten().flat_map(|Frames(run)| pieces(run, PAGE_SIZE).map(Frames));
    with_claim(most_table_bytes(Region::new(0, PAGE_SIZE)), |tables| {
        pages.zip(frames).for_each(|(page, frame)| tables.map(page, frame, access));
    });
}

/// # Safety
/// Nothing else uses the frames while the slice lives.
unsafe fn bytes_of(Frames(frames): Frames) -> &'static mut [u8] {
    // SAFETY: all frames are mapped; the rest is the caller's promise.
    unsafe { core::slice::from_raw_parts_mut(physical_to_virtual(frames.start) as *mut u8, frames.size()) }
}

/// Gives the number of bytes that it frees.
///
/// # Safety
/// Nothing uses the range.
pub unsafe fn unmap(region: Region) -> usize {
    let unmap = |piece| with_tables(|tables| tables.unmap(piece)).1;
    snapshot::settle(region, true) + pieces(region, 8 * LARGE_PAGE_SIZE).map(unmap).sum::<usize>()
}

/// # Safety
/// The range is committed code that no CPU runs.
pub unsafe fn write_code(address: usize, code: &[u8]) {
    let region = Region::new(address, code.len());
    snapshot::settle(region, false);
    for piece in pieces(region, PAGE_SIZE) {
        let physical = with_tables(|tables| tables.root.translate(piece.start)).0.expect("the code is committed");
        // SAFETY: the caller owns these bytes.
        let alias = unsafe { bytes_of(Frames(Region::new(physical, piece.size()))) };
        alias.copy_from_slice(&code[piece.start - address..][..piece.size()]);
    }
    arch::synchronize_code(region);
    cpus::synchronize_others();
}

/// Maps a device's registers, given their physical addresses, and gives the virtual address of the first.
pub fn map_device(registers: Region) -> usize {
    map_physical(registers, Access::Device)
}

/// Maps what the firmware or the loader has left in memory that is not the pool's.
///
/// # Safety
/// Reading the range has no effect, and nothing writes there.
pub unsafe fn map_firmware(bytes: Region) -> &'static [u8] {
    // SAFETY: it is mapped now; the rest is the caller's promise.
    unsafe { core::slice::from_raw_parts(map_physical(bytes, Access::ReadOnly) as *const u8, bytes.size()) }
}

fn map_physical(region: Region, access: Access) -> usize {
    /// It guards no data.
    static NEXT_FAR: AtomicUsize = AtomicUsize::new(FAR_START);
    let frames = Region { start: region.start - region.start % PAGE_SIZE, end: region.end.next_multiple_of(PAGE_SIZE) };
    let place = if frames.end <= FAR_START { frames.start } else { NEXT_FAR.fetch_add(frames.size(), Relaxed) };
    if place + frames.size() > PHYSICAL.size() {
        report::refuse("the machine's devices have more registers than the kernel can map");
    }
    for offset in (0..frames.size()).step_by(PAGE_SIZE) {
        let page = Region::new(physical_to_virtual(place + offset), PAGE_SIZE);
        let frame = Frames(Region::new(frames.start + offset, PAGE_SIZE));
        if !is_mapped(page.start) {
            with_claim(most_table_bytes(page), |tables| tables.map(page.start, frame, access));
        }
    }
    physical_to_virtual(place + region.start % PAGE_SIZE)
}

/// Takes a few zeroed frames that are contiguous, for a driver to share with its device.
pub fn allocate_contiguous(size: usize) -> &'static mut [u8] {
    fn take(frames: &mut FrameMap, size: usize) -> Option<Frames> {
        let run = frames.take_up_to(size)?;
        if run.0.size() == size {
            return Some(run);
        }
        let longer = take(frames, size);
        frames.give(run);
        longer
    }
    let frames = with_claim(size, |tables| take(&mut tables.frames, size)).unwrap_or_else(|| report::out_of_memory());
    // SAFETY: the frames have just left the frame map.
    unsafe {
        zero(frames);
        bytes_of(frames)
    }
}

/// # Safety
/// The frames come from [`allocate_contiguous`], and nothing uses them afterwards.
pub unsafe fn free_contiguous(frames: Frames) {
    pool::release(with_tables(|tables| tables.frames.give(frames)).1);
}
