//! Small blocks, by size class.
//!
//! Each CPU keeps a short stack of free blocks for each class, so most calls are a push or a pop with no lock and no
//! atomic instruction. Behind the stacks, every slab counts its own blocks and goes back to the pool when all are free.

use core::cell::Cell;

use ibrik_platform::OutOfMemory;

use super::list::{List, Node};
use super::spans;
use crate::cpu::{CriticalSection, PerCpu, per_cpu};
use crate::lock::Lock;
use crate::memory::Claimant;

pub const LARGEST: usize = 2048;
const SLAB_SIZE: usize = spans::SLOT_SIZES[0];
const GRAIN: usize = 16;
const CLASS_COUNT: usize = 24;

/// Steps of 16 bytes to 128, then four to each doubling. A size that is a multiple of a power of two therefore falls
/// in a class that is one too, which is all that alignment needs.
const CLASS_SIZES: [usize; CLASS_COUNT] = {
    let mut sizes = [GRAIN; CLASS_COUNT];
    let mut class = 1;
    while class < CLASS_COUNT {
        let previous = sizes[class - 1];
        sizes[class] = previous + if previous < 128 { GRAIN } else { 1 << (previous.ilog2() - 2) };
        class += 1;
    }
    assert!(sizes[CLASS_COUNT - 1] == LARGEST);
    sizes
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Class(u8);

impl Class {
    /// The class of a size up to [`LARGEST`].
    #[inline(always)]
    pub fn of(size: usize) -> Self {
        static BY_GRAINS: [Class; LARGEST / GRAIN + 1] = {
            let mut classes = [Class(0); LARGEST / GRAIN + 1];
            let mut grains = 1;
            while grains < classes.len() {
                let Class(previous) = classes[grains - 1];
                classes[grains] = Class(previous + (grains * GRAIN > CLASS_SIZES[previous as usize]) as u8);
                grains += 1;
            }
            classes
        };
        BY_GRAINS[size.div_ceil(GRAIN)]
    }

    #[inline(always)]
    fn index(self) -> usize {
        // SAFETY: every class is made from an index of `CLASS_SIZES`.
        unsafe { core::hint::assert_unchecked(usize::from(self.0) < CLASS_COUNT) };
        usize::from(self.0)
    }

    fn size(self) -> usize {
        CLASS_SIZES[self.index()]
    }

    /// How many blocks move between a CPU and the slabs at a time.
    fn batch(self) -> usize {
        (8192 / self.size()).min(32)
    }
}

/// Free blocks, linked through their first words.
struct Stack(Cell<usize>);

impl Stack {
    const fn new() -> Self {
        Self(Cell::new(0))
    }

    /// # Safety
    /// The block is unused until it is popped.
    #[inline(always)]
    unsafe fn push(&self, block: usize) {
        // SAFETY: the caller's promise; every block can hold a word.
        unsafe { (block as *mut usize).write(self.0.replace(block)) };
    }

    #[inline(always)]
    fn pop(&self) -> Option<usize> {
        let block = self.0.get();
        // SAFETY: `push` wrote the link, and nothing has used the block since.
        (block != 0).then(|| self.0.replace(unsafe { (block as *const usize).read() }))
    }
}

/// The header of a slab. Blocks are carved from the slab's end downwards, which keeps them aligned.
struct Slab {
    free: Stack,
    uncarved: usize,
    in_use: usize,
}

impl Slab {
    fn is_full(&self) -> bool {
        self.free.0.get() == 0 && self.uncarved == 0
    }
}

/// For each class, the slabs that have room.
#[unsafe(link_section = ".data.saved")]
static OPEN_SLABS: [Lock<List<Slab>>; CLASS_COUNT] = [const { Lock::new(List::new()) }; CLASS_COUNT];

struct Cache {
    blocks: Stack,
    /// How many more blocks it takes before some go back to their slabs.
    room: Cell<usize>,
}

// SAFETY: only its own CPU touches a cache, inside a critical section.
unsafe impl Sync for Cache {}

#[unsafe(link_section = ".data.saved")]
static CACHES: PerCpu<[Cache; CLASS_COUNT]> =
    per_cpu!([const { Cache { blocks: Stack::new(), room: Cell::new(0) } }; CLASS_COUNT]);

#[inline(always)]
fn cache(class: Class, _section: &CriticalSection) -> &Cache {
    &CACHES.local()[class.index()]
}

#[inline(always)]
pub fn allocate(class: Class, claimant: Claimant) -> Result<usize, OutOfMemory> {
    let section = CriticalSection::enter();
    let cache = cache(class, &section);
    let block = match cache.blocks.pop() {
        Some(block) => block,
        None => refill(cache, class, claimant)?,
    };
    cache.room.set(cache.room.get() + 1);
    Ok(block)
}

/// # Safety
/// `block` comes from [`allocate`] with this class, and nothing uses it afterwards.
#[inline(always)]
pub unsafe fn free(block: usize, class: Class) {
    let section = CriticalSection::enter();
    let cache = cache(class, &section);
    if cache.room.get() == 0 {
        drain(cache, class, class.batch());
    }
    cache.room.set(cache.room.get() - 1);
    // SAFETY: the caller's promise.
    unsafe { cache.blocks.push(block) };
}

/// Moves a batch of blocks into an empty cache, and pops one.
#[inline(never)]
fn refill(cache: &Cache, class: Class, claimant: Claimant) -> Result<usize, OutOfMemory> {
    let mut open = OPEN_SLABS[class.index()].lock();
    let mut node = match open.first() {
        Some(node) => node,
        None => {
            drop(open);
            let address = spans::allocate(SLAB_SIZE, claimant)?;
            let uncarved = (SLAB_SIZE - size_of::<Node<Slab>>()) / class.size();
            open = OPEN_SLABS[class.index()].lock();
            // SAFETY: the span is new, and stays committed while it has blocks in use or is in the list.
            unsafe {
                let node = Node::place(address, Slab { free: Stack::new(), uncarved, in_use: 0 });
                open.push(node);
                node
            }
        }
    };
    let end = node.as_ptr() as usize + SLAB_SIZE;
    // SAFETY: the class's lock guards its slabs.
    let slab = unsafe { &mut node.as_mut().value };
    let mut moved = 0;
    while moved < class.batch() && !slab.is_full() {
        // With no free block, all that were carved are in use.
        let block = slab.free.pop().unwrap_or_else(|| {
            slab.uncarved -= 1;
            end - (slab.in_use + 1) * class.size()
        });
        slab.in_use += 1;
        moved += 1;
        // SAFETY: the block has just left its slab.
        unsafe { cache.blocks.push(block) };
    }
    if slab.is_full() {
        // SAFETY: the slab came from this list.
        unsafe { open.remove(node) };
    }
    cache.room.set(2 * class.batch() - moved);
    cache.blocks.pop().ok_or(OutOfMemory)
}

/// Moves up to `count` blocks from a cache back to their slabs.
#[inline(never)]
fn drain(cache: &Cache, class: Class, count: usize) {
    let mut open = OPEN_SLABS[class.index()].lock();
    for block in core::iter::from_fn(|| cache.blocks.pop()).take(count) {
        let address = block - block % SLAB_SIZE;
        // SAFETY: a slab is aligned to its size and begins with its header, which the class's lock guards. It is in
        // the list exactly when it is not full, and is freed only when no block of it is in use.
        unsafe {
            let mut node = Node::<Slab>::at(address);
            if node.as_ref().value.is_full() {
                open.push(node);
            }
            let slab = &mut node.as_mut().value;
            slab.free.push(block);
            slab.in_use -= 1;
            if slab.in_use == 0 {
                open.remove(node);
                spans::free(address, SLAB_SIZE);
            }
        }
    }
    cache.room.set(class.batch());
}

/// Empties this CPU's caches, whose few blocks may be all that keeps their slabs.
pub fn empty_caches() {
    for class in (0..CLASS_COUNT as u8).map(Class) {
        drain(cache(class, &CriticalSection::enter()), class, usize::MAX);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_is_the_smallest_that_fits_and_keeps_alignment() {
        for size in 1..=LARGEST {
            let class_size = Class::of(size).size();
            assert_eq!(Some(class_size), CLASS_SIZES.into_iter().find(|&candidate| candidate >= size));
            assert!(class_size.trailing_zeros() >= size.trailing_zeros());
        }
    }
}
