//! The first half of a full collection: marks every word of every live object, in a fixed amount of memory.
//!
//! An object that has been reached has its first word marked, and one that has been scanned has all of them marked.
//! When the stack is full, a reached object's block joins a list that is threaded through the scratch table, and the
//! block is searched for unscanned objects later. So each object is scanned once, whatever the shape of the graph.

use core::marker::PhantomData;
use core::ops::DerefMut;

use ibrik_platform::Region;

use crate::bitmap;
use crate::iterate::{Backwards, Bounded, ReferenceMode, Visitor, iterate};
use crate::moving::prefetch;
use crate::object::{HEADER_SIZE, OBJECT_ALIGNMENT, ObjectRef};
use crate::references::{self, Discovery, Reference, Tracer};
use crate::roots::{MarkingStage, Roots};
use crate::shape::{DomainId, Strength};
use crate::slot::Slot;
use crate::tables::{BLOCK_SIZE, MARK_STACK, MARKS, SCRATCH};

const STACK_CAPACITY: usize = MARK_STACK.size() / size_of::<usize>();
/// A larger array is scanned this many bytes at a time, so that its elements do not flood the stack.
const SLICE_SIZE: usize = 1024;
/// Tags a stack entry as the address at which to go on with the array in the entry below.
const SLICE: usize = 1;
/// How many objects wait between being prefetched and being scanned.
const PREFETCH_DEPTH: usize = 8;

/// An entry of the overflow list holds the next block's number above the index of its own first overflowed word.
const WORD_INDEX_BITS: u32 = (BLOCK_SIZE / OBJECT_ALIGNMENT).ilog2();
const WORD_INDEX_MASK: u32 = (1 << WORD_INDEX_BITS) - 1;
/// The number of no block, yet not zero, which means that a block is not on the list.
const LIST_END: u32 = 1;

/// Marks what is alive, processes references and clears the dead weak roots.
pub(crate) fn mark<S: Slot, R: Roots>(clears_soft: bool, roots: &mut R, pending: &mut Option<ObjectRef>) {
    let discovery = Discovery::new(clears_soft);
    let mut marker = Marker::<S, R> { depth: 0, overflow: LIST_END, discovery, last_domain: None, types: PhantomData };
    roots.visit_for_marking(MarkingStage::Whole, &mut |object| marker.reach(object));
    marker.reach(*pending);
    marker.drain();
    references::process(&mut marker, roots.arbiter(), pending);
    roots.end_marking(&|object| marker.survivor(object).is_some());
    roots.sweep_weak(&mut |root| *root = root.and_then(|object| marker.survivor(object)));
}

struct Marker<S, R> {
    depth: usize,
    /// The first block of the overflow list.
    overflow: u32,
    discovery: Discovery,
    /// Neighbouring objects often share it.
    last_domain: Option<DomainId>,
    types: PhantomData<(S, R)>,
}

impl<S: Slot, R: Roots> Marker<S, R> {
    #[inline(always)]
    fn reach(&mut self, reference: Option<ObjectRef>) {
        let Some(object) = reference else { return };
        if MARKS.try_mark(object.address()) {
            if self.depth < STACK_CAPACITY {
                self.push(object.address());
            } else {
                self.overflow = add_to_overflow(self.overflow, object.address());
            }
        }
    }

    #[inline(never)]
    fn reach_domain(&mut self, domain: DomainId) {
        self.last_domain = Some(domain);
        R::reach_domain(domain, &mut |object| self.reach(object));
    }

    #[inline(always)]
    fn push(&mut self, entry: usize) {
        debug_assert!(self.depth < STACK_CAPACITY);
        // SAFETY: the stack is committed with the heap, and callers check for room.
        unsafe { (MARK_STACK.start as *mut usize).add(self.depth).write(entry) };
        self.depth += 1;
    }

    #[inline(always)]
    fn pop(&mut self) -> Option<usize> {
        self.depth = self.depth.checked_sub(1)?;
        // SAFETY: `push` wrote the entry.
        Some(unsafe { (MARK_STACK.start as *const usize).add(self.depth).read() })
    }

    fn drain(&mut self) {
        self.drain_stack();
        while self.overflow != LIST_END {
            let block = Region::new(self.overflow as usize * BLOCK_SIZE, BLOCK_SIZE);
            let entry = SCRATCH.get(block.start);
            SCRATCH.set(block.start, 0);
            self.overflow = entry >> WORD_INDEX_BITS;
            let mut address = block.start + (entry & WORD_INDEX_MASK) as usize * OBJECT_ALIGNMENT;
            while address < block.end {
                // SAFETY: the first marked word after the end of an object starts another.
                let size = unsafe { ObjectRef::from_address_unchecked(address) }.size();
                if size > HEADER_SIZE && !MARKS.is_marked(address + HEADER_SIZE) {
                    self.push(address);
                    self.drain_stack();
                }
                address = MARKS.next_marked(address + size, block.end);
            }
        }
    }

    /// Objects pass from the stack through a short queue, which gives their headers time to arrive in the cache.
    #[inline(never)]
    fn drain_stack(&mut self) {
        let mut queue = [0; PREFETCH_DEPTH];
        let (mut head, mut tail) = (0, 0);
        loop {
            while tail - head < PREFETCH_DEPTH {
                let Some(entry) = self.pop() else { break };
                if entry & SLICE != 0 {
                    let array = self.pop().expect("a slice lies on its array");
                    self.scan_slice(array, entry ^ SLICE);
                    continue;
                }
                prefetch(entry);
                queue[tail % PREFETCH_DEPTH] = entry;
                tail += 1;
            }
            if head == tail {
                return;
            }
            self.scan(queue[head % PREFETCH_DEPTH]);
            head += 1;
        }
    }

    #[inline(always)]
    fn scan(&mut self, address: usize) {
        // SAFETY: only objects are reached.
        let object = unsafe { ObjectRef::from_address_unchecked(address) };
        let size = object.size();
        MARKS.mark_range(Region::new(address, size));
        if size > SLICE_SIZE && object.shape().is_array() && object.shape().has_references() {
            self.scan_slice(address, address);
        } else {
            iterate(object, Backwards, self);
        }
    }

    #[inline(never)]
    fn scan_slice(&mut self, array: usize, start: usize) {
        // SAFETY: `scan` found an array there.
        let object = unsafe { ObjectRef::from_address_unchecked(array) };
        let mut slice = Region { start, end: array + object.size() };
        if slice.size() > SLICE_SIZE && self.depth + 2 <= STACK_CAPACITY {
            slice.end = start + SLICE_SIZE;
            self.push(array);
            self.push(slice.end | SLICE);
        }
        iterate(object, Bounded(slice), self);
    }
}

/// Notes an unscanned object on the overflow list that starts with `first`, and gives the list's new start.
#[cold]
fn add_to_overflow(first: u32, address: usize) -> u32 {
    let word = bitmap::word_in_block(address) as u32;
    match SCRATCH.get(address) {
        0 => {
            SCRATCH.set(address, first << WORD_INDEX_BITS | word);
            (address / BLOCK_SIZE) as u32
        }
        entry => {
            SCRATCH.set(address, entry.min(entry & !WORD_INDEX_MASK | word));
            first
        }
    }
}

impl<S: Slot, R: Roots> Visitor<S> for Marker<S, R> {
    #[inline(always)]
    fn visit_domain(&mut self, domain: Option<DomainId>) {
        if let Some(domain) = domain.filter(|_| domain != self.last_domain) {
            self.reach_domain(domain);
        }
    }

    #[inline(always)]
    fn visit(&mut self, slot: S) {
        self.reach(slot.load());
    }

    #[inline(always)]
    fn reference_mode(&mut self, reference: Reference<S>, strength: Strength) -> ReferenceMode {
        references::discover(self, reference, strength)
    }
}

impl<S: Slot, R: Roots> Tracer<S> for Marker<S, R> {
    fn discovery(&mut self) -> impl DerefMut<Target = Discovery> {
        &mut self.discovery
    }

    #[inline]
    fn survivor(&self, object: ObjectRef) -> Option<ObjectRef> {
        MARKS.is_marked(object.address()).then_some(object)
    }

    fn keep_alive(&mut self, slot: S) {
        self.reach(slot.load());
        self.drain();
    }

    fn hold(&mut self, object: ObjectRef) {
        self.reach(Some(object));
        self.drain();
    }

    fn store(&mut self, slot: S, value: Option<ObjectRef>) {
        slot.store(value);
    }
}
