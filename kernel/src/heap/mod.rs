//! Rust's allocator: [`slabs`] for small blocks, [`arenas`] for medium ones and [`spans`] for large ones.
//!
//! All three give memory back to the pool, and no address that they return depends on a physical one. Callers state
//! a block's size when they free it, so blocks have no headers.

mod arenas;
#[cfg(target_os = "none")]
mod boot;
mod list;
mod slabs;
mod spans;

use core::alloc::{GlobalAlloc, Layout};
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

#[cfg(target_os = "none")]
pub use boot::end_boot;
use ibrik_platform::OutOfMemory;
pub use slabs::empty_caches;
pub use spans::retained_size;

use self::arenas::Tenure;
use crate::cpu::{self, Events};
use crate::lock::Lock;
use crate::memory::Claimant;
use crate::memory::layout::KERNEL_HEAP;

/// It guards no data.
static HAS_FAILED: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy)]
enum Tier {
    Small(slabs::Class),
    Medium,
    Large(usize),
}

impl Tier {
    #[inline(always)]
    fn of(layout: Layout) -> Self {
        match layout.pad_to_align().size() {
            size @ ..=slabs::LARGEST => Self::Small(slabs::Class::of(size)),
            ..=arenas::LARGEST => Self::Medium,
            size => Self::Large(size),
        }
    }
}

#[inline(always)]
pub fn allocate(layout: Layout, claimant: Claimant) -> Result<usize, OutOfMemory> {
    match Tier::of(layout) {
        Tier::Small(class) => slabs::allocate(class, claimant),
        Tier::Medium => arenas::allocate(layout, claimant, Tenure::Lasting),
        Tier::Large(size) => spans::allocate(size, claimant),
    }
}

/// As [`allocate`], but a medium block lies among others of caches.
pub fn allocate_for_cache(layout: Layout) -> Result<usize, OutOfMemory> {
    match Tier::of(layout) {
        Tier::Medium => arenas::allocate(layout, Claimant::Program, Tenure::Cached),
        _ => allocate(layout, Claimant::Program),
    }
}

/// # Safety
/// `block` comes from [`allocate`] with this layout, and nothing uses it afterwards.
#[inline(always)]
pub unsafe fn free(block: usize, layout: Layout) {
    // SAFETY: the same layout leads to the tier that made the block.
    unsafe {
        match Tier::of(layout) {
            Tier::Small(class) => slabs::free(block, class),
            Tier::Medium => arenas::free(block, layout),
            Tier::Large(size) => spans::free(block, size),
        }
    }
}

/// Returns to the pool all that is kept only for speed. The other CPUs empty their caches a moment later.
pub fn trim() {
    /// A span on its way to the pool is in no account, so a CPU that needs memory waits for one that trims.
    static TRIMMER: Lock<()> = Lock::new(());
    let _trimmer = TRIMMER.lock();
    cpu::others().for_each(|cpu| cpu::send(cpu, Events::LOW_MEMORY));
    empty_caches();
    spans::trim();
}

/// Whether Rust's allocator has ever returned null, which tells a lack of memory from a bug when `alloc` gives up.
pub fn has_failed() -> bool {
    HAS_FAILED.load(Relaxed)
}

#[inline(always)]
fn is_from_boot(block: *mut u8) -> bool {
    cfg!(target_os = "none") && (block as usize) < KERNEL_HEAP.start
}

#[cold]
fn fail(_: OutOfMemory) -> *mut u8 {
    HAS_FAILED.store(true, Relaxed);
    core::ptr::null_mut()
}

/// The type of a board's `#[global_allocator]`.
pub struct Allocator;

// SAFETY: each tier returns blocks of the layout's size and alignment that overlap no other live block.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        #[cfg(target_os = "none")]
        if boot::is_booting() {
            return boot::allocate(layout) as *mut u8;
        }
        allocate(layout, Claimant::Kernel).map_or_else(fail, |block| block as *mut u8)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if !is_from_boot(block) {
            // SAFETY: the caller's promise.
            unsafe { free(block as usize, layout) };
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: the caller promises that `block` has `layout`, and that the new size makes a valid layout.
        unsafe {
            let new_layout = Layout::from_size_align_unchecked(new_size, layout.align());
            match (Tier::of(layout), Tier::of(new_layout)) {
                (Tier::Small(old), Tier::Small(new)) if old == new && !is_from_boot(block) => block,
                (Tier::Large(old), Tier::Large(new))
                    if !is_from_boot(block) && spans::can_hold(block as usize, new) =>
                {
                    spans::resize(block as usize, old, new, Claimant::Kernel).map_or_else(fail, |()| block)
                }
                _ => {
                    let moved = self.alloc(new_layout);
                    if !moved.is_null() {
                        moved.copy_from_nonoverlapping(block, layout.size().min(new_size));
                        self.dealloc(block, layout);
                    }
                    moved
                }
            }
        }
    }
}
