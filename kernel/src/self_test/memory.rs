//! Checks of the frame pool, the page tables and the allocator.

use alloc::alloc::{alloc, dealloc, realloc};
use alloc::vec::Vec;
use core::alloc::Layout;
use core::hint::black_box;

use chacha20::ChaCha8Rng;
use chacha20::rand_core::{Rng, SeedableRng};
use ibrik_platform::address_space::{CODE, HEAP, STACKS};
use ibrik_platform::{LARGE_PAGE_SIZE, OutOfMemory, PAGE_SIZE, Region};

use super::Machine;
use crate::arch::samples;

const STEP: usize = 256 * 1024;

/// What the allocator may keep after a job: partly used slabs, and its bitmaps with their page tables.
const ALLOCATOR_SLACK: usize = 1 << 20;

fn available(machine: Machine) -> usize {
    machine.memory().usage().available
}

/// Checks that committed memory is zero, and leaves a mark in every page.
fn check_and_mark(region: Region) {
    for page in (region.start..region.end).step_by(PAGE_SIZE) {
        // SAFETY: the caller has committed the region, and nothing else uses it.
        let words = unsafe { &mut *(page as *mut [usize; PAGE_SIZE / 8]) };
        assert!(words.iter().all(|&word| word == 0), "the page at {page:#x} is not zero");
        (words[0], words[511]) = (page, page);
    }
}

fn check_marks(region: Region) {
    for page in (region.start..region.end).step_by(PAGE_SIZE) {
        // SAFETY: the caller has committed the region.
        assert_eq!(unsafe { (page as *const usize).read_volatile() }, page);
    }
}

pub fn uncommit(machine: Machine, region: Region) {
    // SAFETY: the checks hold no reference into what they give back.
    unsafe { machine.memory().uncommit(region) };
}

/// Commits the Java heap until the pool refuses.
pub fn fill_heap(machine: Machine) -> Region {
    let mut heap = Region::new(HEAP.start, 0);
    for step in [LARGE_PAGE_SIZE, STEP] {
        while machine.memory().commit(Region::new(heap.end, step)).is_ok() {
            heap.end += step;
        }
    }
    heap
}

/// Bare metal has its own `memmove` and `memset`: every short length, with every kind of overlap.
pub fn byte_moves(_: Machine) {
    const SOURCE: usize = 60;
    let numbered: [u8; 256] = core::array::from_fn(|index| index as u8);
    for length in 0..=135 {
        for target in [0, 27, 28, 29, 44, 52, 59, 60, 61, 68, 76, 91, 92, 93, 120] {
            let (mut moved, mut filled) = (numbered, numbered);
            moved.copy_within(SOURCE..SOURCE + black_box(length), black_box(target));
            filled[target..target + black_box(length)].fill(0xfe);
            for (index, actual) in black_box(moved).into_iter().zip(black_box(filled)).enumerate() {
                let inside = (target..target + length).contains(&index);
                let expected = if inside { (index + SOURCE - target, 0xfe) } else { (index, index) };
                assert_eq!(actual, (expected.0 as u8, expected.1 as u8), "{length} bytes at {target}");
            }
        }
    }
}

pub fn commit(machine: Machine) {
    let before = available(machine);
    let region = Region::new(HEAP.start + LARGE_PAGE_SIZE - 3 * PAGE_SIZE, 2 * LARGE_PAGE_SIZE + 7 * PAGE_SIZE);
    machine.memory().commit(region).unwrap();
    assert!((region.size()..region.size() + 8 * PAGE_SIZE).contains(&(before - available(machine))));
    check_and_mark(region);

    // A hole in the middle of a large page.
    let hole = Region::new(HEAP.start + LARGE_PAGE_SIZE + 5 * PAGE_SIZE, 9 * PAGE_SIZE);
    uncommit(machine, hole);
    machine.memory().commit(hole).unwrap();
    check_and_mark(hole);
    check_marks(region);
    uncommit(machine, region);
    assert_eq!(available(machine), before);

    assert_eq!(machine.memory().commit(HEAP), Err(OutOfMemory));
    assert_eq!(machine.memory().allocate(usize::MAX), Err(OutOfMemory));
    assert!(black_box(&mut Vec::<u8>::new()).try_reserve(machine.memory().usage().total).is_err());
    assert!(available(machine) >= before - ALLOCATOR_SLACK);
}

/// Page tables go back to the pool with their last page.
pub fn sparse_commits(machine: Machine) {
    let before = available(machine);
    let stacks = (1..=1000).map(|index| Region::new(STACKS.start + (index << 33) - PAGE_SIZE, PAGE_SIZE));
    for stack in stacks.clone() {
        machine.memory().commit(stack).unwrap();
        check_and_mark(stack);
    }
    for stack in stacks {
        check_marks(stack);
        uncommit(machine, stack);
    }
    assert_eq!(available(machine), before);
}

/// What the heap gives back, buffers of any size can have; and with the pool empty, Rust can still allocate.
pub fn one_pool(machine: Machine) {
    let before = available(machine);
    let heap = fill_heap(machine);
    assert!(heap.size() > before - before / 50 - STEP && heap.size() <= before + ALLOCATOR_SLACK);
    assert_eq!(machine.memory().allocate(2 * STEP), Err(OutOfMemory));
    black_box(alloc::vec![1_u8; 1 << 20]);
    uncommit(machine, heap);

    for size in [1000, 20_000, 1 << 20] {
        let mut blocks = Vec::with_capacity(before / size + 1024);
        blocks.extend(core::iter::from_fn(|| machine.memory().allocate(size).ok()));
        assert!(blocks.len() * size > heap.size() / 10 * 9, "only {} blocks of {size} bytes", blocks.len());
        // SAFETY: each block has this size, and is unused.
        blocks.into_iter().for_each(|block| unsafe { machine.memory().free(block, size) });
        assert!(available(machine) >= before - ALLOCATOR_SLACK);
    }
}

/// The heap leaves what is withheld, so Rust can allocate more than the reserve.
pub fn withholding(machine: Machine) {
    let (before, size) = (available(machine), 2 * machine.memory().usage().reserve);
    machine.memory().withhold(size);
    let heap = fill_heap(machine);
    black_box(alloc::vec![1_u8; size]);
    machine.memory().withhold(0);
    assert!(available(machine) >= size - ALLOCATOR_SLACK);
    uncommit(machine, heap);
    assert!(available(machine) >= before - ALLOCATOR_SLACK);
}

/// A cache's memory comes back, though blocks that stay were allocated between its pages.
pub fn evicted_cache(machine: Machine) {
    let (before, mut pages, mut lasting) = (available(machine), Vec::new(), Vec::new());
    for _ in 0..40 {
        pages.extend((0..50).map(|_| machine.memory().allocate_cache_page().expect("there is room")));
        lasting.push(black_box(alloc::vec![1_u8; PAGE_SIZE]));
    }
    // SAFETY: each block is a page, and is unused.
    pages.into_iter().for_each(|page| unsafe { machine.memory().free(page, PAGE_SIZE) });
    assert!(available(machine) >= before - ALLOCATOR_SLACK);
}

/// Blocks of every size and alignment keep their contents while others come, grow, shrink and go.
pub fn allocator(machine: Machine) {
    let before = available(machine);
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut below = |limit: usize| random.next_u32() as usize % limit;
    let mut blocks: [Option<(*mut u8, Layout)>; 256] = [None; 256];
    let marks = |size: usize| (0..size).step_by(251);
    for round in 0..20_000 + blocks.len() {
        let (draining, slot) = if round < 20_000 { (false, below(blocks.len())) } else { (true, round - 20_000) };
        let magnitude = below(20);
        let size = 1 + below(1 << magnitude);
        // SAFETY: each block is used within its layout, and only while it is in `blocks`.
        unsafe {
            let (block, layout, kept) = match blocks[slot].take() {
                None if draining => continue,
                None => {
                    let layout = Layout::from_size_align(size, 1 << below(14).saturating_sub(below(8))).unwrap();
                    (alloc(layout), layout, 0)
                }
                Some((block, layout)) if draining || below(2) == 0 => {
                    assert!(marks(layout.size()).all(|offset| *block.add(offset) == slot as u8));
                    dealloc(block, layout);
                    continue;
                }
                Some((block, layout)) => {
                    let resized = Layout::from_size_align(size, layout.align()).unwrap();
                    (realloc(block, layout, size), resized, layout.size().min(size))
                }
            };
            assert!(!block.is_null() && (block as usize).is_multiple_of(layout.align()));
            assert!(marks(kept).all(|offset| *block.add(offset) == slot as u8));
            marks(size).for_each(|offset| *block.add(offset) = slot as u8);
            blocks[slot] = Some((block, layout));
        }
    }
    assert!(available(machine) >= before - ALLOCATOR_SLACK);
}

pub fn code(machine: Machine) {
    let before = available(machine);
    machine.memory().commit(Region::new(CODE.start, 2 * PAGE_SIZE)).unwrap();
    // The second function crosses into a new page, and the third replaces the first.
    for (offset, value) in [(0, 42), (PAGE_SIZE - 4, 4711), (0, 7)] {
        let address = CODE.start + offset;
        // SAFETY: nothing else runs there, and the bytes are a whole function of this type.
        let function = unsafe {
            machine.memory().write_code(address, &samples::function_returning(value));
            core::mem::transmute::<usize, extern "C" fn() -> u32>(address)
        };
        assert_eq!(function(), u32::from(value));
    }
    assert!(available(machine) <= before - 2 * PAGE_SIZE);
    uncommit(machine, Region::new(CODE.start, 2 * PAGE_SIZE));
    assert_eq!(available(machine), before);
}
