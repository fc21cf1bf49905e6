//! Medium blocks, from `linked_list_allocator` heaps.
//!
//! An arena is small, so its list of holes is short and it can go back to the pool when it is empty. Arenas are
//! binned by the largest request that they have not refused since their last free, so a search never tries one twice.

use core::alloc::Layout;
use core::ptr::NonNull;

use ibrik_platform::OutOfMemory;
use linked_list_allocator::Heap;

use super::list::{List, Node};
use super::{slabs, spans};
use crate::lock::Lock;
use crate::memory::Claimant;

pub const LARGEST: usize = 48 * 1024;
const ARENA_SIZE: usize = spans::SLOT_SIZES[1];

/// Bin zero holds the arenas that have refused even the smallest requests.
const fn bin_of(size: usize) -> usize {
    ((size - 1).ilog2() - slabs::LARGEST.ilog2()) as usize + 1
}

const TOP_BIN: usize = bin_of(LARGEST);

/// An arena holds blocks of one tenure, since a single lasting one would keep an evicted cache's memory from the pool.
#[derive(Clone, Copy)]
pub enum Tenure {
    Lasting,
    Cached,
}

struct Arena {
    heap: Heap,
    tenure: Tenure,
    bin: usize,
}

struct Bins([List<Arena>; TOP_BIN + 1]);

#[unsafe(link_section = ".data.saved")]
static BINS: Lock<[Bins; 2]> = Lock::new([const { Bins([const { List::new() }; TOP_BIN + 1]) }; 2]);

impl Bins {
    fn allocate(&mut self, layout: Layout) -> Option<usize> {
        let least = bin_of(layout.pad_to_align().size());
        while let Some(mut node) = self.0[least..].iter().find_map(List::first) {
            // SAFETY: the arena is in a bin, and the lock on the bins guards it.
            unsafe {
                match node.as_mut().value.heap.allocate_first_fit(layout) {
                    Ok(block) => return Some(block.as_ptr() as usize),
                    Err(()) => self.rebin(node, least - 1),
                }
            }
        }
        None
    }

    /// # Safety
    /// The arena is in a bin.
    unsafe fn rebin(&mut self, mut node: NonNull<Node<Arena>>, bin: usize) {
        // SAFETY: an arena is in the bin that it names.
        unsafe {
            self.0[core::mem::replace(&mut node.as_mut().value.bin, bin)].remove(node);
            self.0[bin].push(node);
        }
    }
}

/// Serves a layout whose padded size is above [`slabs::LARGEST`] and at most [`LARGEST`].
pub fn allocate(layout: Layout, claimant: Claimant, tenure: Tenure) -> Result<usize, OutOfMemory> {
    if let Some(block) = BINS.lock()[tenure as usize].allocate(layout) {
        return Ok(block);
    }
    let address = spans::allocate(ARENA_SIZE, claimant)?;
    let header = size_of::<Node<Arena>>();
    let bins = &mut BINS.lock()[tenure as usize];
    // SAFETY: the span is new, and stays committed until the arena leaves the bins.
    unsafe {
        let heap = Heap::new((address + header) as *mut u8, ARENA_SIZE - header);
        bins.0[TOP_BIN].push(Node::place(address, Arena { heap, tenure, bin: TOP_BIN }));
    }
    bins.allocate(layout).ok_or(OutOfMemory)
}

/// # Safety
/// `block` comes from [`allocate`] with this layout, and nothing uses it afterwards.
pub unsafe fn free(block: usize, layout: Layout) {
    let address = block - block % ARENA_SIZE;
    let mut all = BINS.lock();
    // SAFETY: an arena is aligned to its size and begins with its header; it is in a bin while it has a block in use.
    unsafe {
        let mut node = Node::<Arena>::at(address);
        let arena = &mut node.as_mut().value;
        let bins = &mut all[arena.tenure as usize];
        arena.heap.deallocate(NonNull::new_unchecked(block as *mut u8), layout);
        if arena.heap.used() > 0 {
            return bins.rebin(node, TOP_BIN);
        }
        bins.0[arena.bin].remove(node);
        drop(all);
        spans::free(address, ARENA_SIZE);
    }
}
