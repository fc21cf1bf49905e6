//! What is allocated before the kernel starts. It lies apart, since a snapshot replaces the rest, and is never freed.

use core::alloc::Layout;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use ibrik_platform::{PAGE_SIZE, Region};

use crate::lock::Lock;
use crate::machine;

/// It is cleared before any thread starts, and other CPUs allocate nothing until then.
static IS_BOOTING: AtomicBool = AtomicBool::new(true);
static ROOM: Lock<Region> = Lock::new(Region::new(0, 0));

#[inline(always)]
pub fn is_booting() -> bool {
    IS_BOOTING.load(Relaxed)
}

pub fn end_boot() {
    IS_BOOTING.store(false, Relaxed);
}

#[cold]
pub fn allocate(layout: Layout) -> usize {
    let mut room = ROOM.lock();
    if room.start.next_multiple_of(layout.align()) + layout.size() > room.end {
        let pages = machine::metal::allocate_contiguous(layout.size().next_multiple_of(PAGE_SIZE));
        *room = Region::new(pages.as_ptr() as usize, pages.len());
    }
    let block = room.start.next_multiple_of(layout.align());
    room.start = block + layout.size();
    block
}
