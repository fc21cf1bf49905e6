//! Concurrent marking of the old objects that were alive when it began.
//!
//! The pause that starts it promotes everything, so the snapshot is all old. Whatever is young or promoted later counts
//! as alive, and the barrier reports the references that the program overwrites. Old objects do not move meanwhile.
//!
//! An object is marked when it leaves the stack, once its header and its mark have been prefetched. When the stack is
//! full, objects are marked at once and their blocks flagged in the scratch table, to be scanned later. The counters
//! only steer or are read in a pause, so they are relaxed.

use alloc::vec::Vec;
use core::marker::PhantomData;
use core::ops::DerefMut;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicUsize};

use ibrik_platform::Region;
use spin::Mutex;

use super::region::{Bitmaps, RegionId, Traits};
use crate::barriers::card_table::DIRTY;
use crate::barriers::g1::Sink;
use crate::bitmap::{Bitmap, objects_at};
use crate::iterate::{Backwards, Bounded, ReferenceMode, Visitor, iterate};
use crate::moving::prefetch;
use crate::object::{COMPRESSION_SHIFT, ObjectRef};
use crate::references::{self, Discovery, Reference, Tracer};
use crate::roots::{MarkingStage, Roots};
use crate::shape::{DomainId, Strength};
use crate::slot::Slot;
use crate::tables::{BLOCK_SIZE, CARDS, SCRATCH};

const SHARED_CAPACITY: usize = 32 << 10;
const LOCAL_CAPACITY: usize = 512;
/// A larger array is scanned this many bytes at a time, so that its elements do not flood the stack.
const SLICE_SIZE: usize = 1024;
/// How many objects wait between being prefetched and being marked.
const PREFETCH_DEPTH: usize = 16;
/// The entries that one step takes off the stack.
const STEP_LENGTH: usize = 4096;
/// If more steps than this turn up in the pause that is to end the marking, the program goes on first.
const LONGEST_REMARK: usize = 16;

/// An object's compressed address. Above that is 0 if it may be unmarked, or else 1 plus the slice to go on with.
#[derive(Clone, Copy)]
struct Entry(u64);

impl Entry {
    #[inline(always)]
    fn unmarked(object: ObjectRef) -> Self {
        Self(object.address() as u64 >> COMPRESSION_SHIFT)
    }

    fn marked(object: ObjectRef, slice: usize) -> Self {
        Self(Self::unmarked(object).0 | (slice as u64 + 1) << u32::BITS)
    }

    #[inline(always)]
    fn object(self) -> ObjectRef {
        // SAFETY: an entry is made from an old object.
        unsafe { ObjectRef::from_address_unchecked((self.0 as u32 as usize) << COMPRESSION_SHIFT) }
    }

    #[inline(always)]
    fn slice(self) -> Option<usize> {
        ((self.0 >> u32::BITS) as usize).checked_sub(1)
    }
}

#[derive(Default)]
struct Unscanned {
    stack: Vec<Entry>,
    /// The regions with flagged blocks.
    spilled: Vec<RegionId>,
}

pub(super) struct Marking {
    is_flipped: AtomicBool,
    unscanned: Mutex<Unscanned>,
    discovery: Mutex<Discovery>,
    /// The threads that are in a step.
    markers: AtomicUsize,
}

impl Marking {
    pub fn new() -> Self {
        let discovery = Mutex::new(Discovery::new(false));
        Self { is_flipped: false.into(), unscanned: Mutex::default(), discovery, markers: 0.into() }
    }

    pub fn bitmaps(&self) -> Bitmaps {
        Bitmaps::new(self.is_flipped.load(Relaxed))
    }

    /// Takes the snapshot of the roots. Nothing is young, and no object is marked.
    pub fn start<S: Slot, R: Roots>(&self, clears_soft: bool, roots: &mut R, pending: Option<ObjectRef>) {
        *self.discovery.lock() = Discovery::new(clears_soft);
        let mut marker = Marker::<S, R>::new(self);
        roots.visit_for_marking(MarkingStage::Start, &mut |object| marker.reach_if_unmarked(object));
        marker.reach(pending);
    }

    /// Gives the bytes that it has marked, or nothing if no work is left.
    pub fn step<S: Slot, R: Roots>(&self) -> Option<usize> {
        let others = self.markers.fetch_add(1, Relaxed);
        let mut marker = Marker::<S, R>::new(self);
        let had_work = marker.refill();
        marker.trace(STEP_LENGTH);
        let marked = marker.marked;
        drop(marker);
        self.markers.fetch_sub(1, Relaxed);
        (had_work || others > 0).then_some(marked)
    }

    /// Ends the marking if little is left, and says so. What is marked then becomes all that there is.
    pub fn try_to_end<S: Slot, R: Roots>(&self, roots: &mut R, pending: &mut Option<ObjectRef>) -> bool {
        let mut marker = Marker::<S, R>::new(self);
        roots.visit_for_marking(MarkingStage::End, &mut |object| marker.reach_if_unmarked(object));
        if !marker.trace(LONGEST_REMARK * STEP_LENGTH) {
            return false;
        }
        references::process(&mut marker, roots.arbiter(), pending);
        roots.end_marking(&|object| marker.survivor(object).is_some());
        roots.sweep_weak(&mut |root| *root = root.and_then(|object| marker.survivor(object)));
        *self.unscanned.lock() = Unscanned::default();
        self.is_flipped.fetch_xor(true, Relaxed);
        true
    }

    /// Forgets a marking, if one runs, for the sake of a full collection. That clears the tables.
    pub fn abandon<S: Slot>(&self) {
        self.discovery.lock().abandon::<S>();
        let spilled = core::mem::take(&mut *self.unscanned.lock()).spilled;
        spilled.into_iter().for_each(|region| region.record().has_spilled.store(false, Relaxed));
        self.is_flipped.store(false, Relaxed);
    }

    fn share(&self, entries: impl Iterator<Item = Entry>) {
        let (marks, unscanned) = (self.bitmaps().marks, &mut *self.unscanned.lock());
        for entry in entries {
            let address = entry.object().address();
            if unscanned.stack.len() < SHARED_CAPACITY || entry.slice().is_some() {
                unscanned.stack.push(entry);
            } else if marks.race_to_mark(address) {
                let region = RegionId::containing(address);
                region.record().marked.fetch_add(entry.object().size(), Relaxed);
                SCRATCH.set(address, 1);
                if !region.record().has_spilled.swap(true, Relaxed) {
                    unscanned.spilled.push(region);
                }
            }
        }
    }
}

impl Sink for Marking {
    fn overwritten(&self, objects: &[ObjectRef]) {
        let marks = self.bitmaps().marks;
        self.share(objects.iter().copied().filter(|&object| is_in_doubt(marks, object)).map(Entry::unmarked));
    }
}

#[inline(always)]
fn is_in_doubt(marks: Bitmap, object: ObjectRef) -> bool {
    Traits::at(object.address()).contains(Traits::OLD) && !marks.is_marked(object.address())
}

/// One thread's part in a marking. When dropped, it leaves its work to the others.
struct Marker<'a, S, R> {
    marking: &'a Marking,
    marks: Bitmap,
    depth: usize,
    stack: [Entry; LOCAL_CAPACITY],
    /// Neighbouring objects often share a domain and a region.
    last_domain: Option<DomainId>,
    last_region: RegionId,
    /// The bytes that are marked in that region and not yet in its record.
    unrecorded: usize,
    marked: usize,
    types: PhantomData<(S, R)>,
}

impl<S, R> Marker<'_, S, R> {
    fn record_marked(&mut self) {
        self.last_region.record().marked.fetch_add(core::mem::take(&mut self.unrecorded), Relaxed);
    }
}

impl<S, R> Drop for Marker<'_, S, R> {
    fn drop(&mut self) {
        self.record_marked();
        self.marking.share(self.stack[..self.depth].iter().copied());
    }
}

impl<'a, S: Slot, R: Roots> Marker<'a, S, R> {
    #[inline(always)]
    fn new(marking: &'a Marking) -> Self {
        Self {
            marking,
            marks: marking.bitmaps().marks,
            depth: 0,
            stack: [Entry(0); LOCAL_CAPACITY],
            last_domain: None,
            last_region: RegionId(0),
            unrecorded: 0,
            marked: 0,
            types: PhantomData,
        }
    }

    #[inline(always)]
    fn reach(&mut self, reference: Option<ObjectRef>) {
        if let Some(object) = reference.filter(|_| Traits::of(reference).contains(Traits::OLD)) {
            self.push(Entry::unmarked(object));
        }
    }

    fn reach_if_unmarked(&mut self, reference: Option<ObjectRef>) {
        self.reach(reference.filter(|&object| is_in_doubt(self.marks, object)));
    }

    #[inline(always)]
    fn push(&mut self, entry: Entry) {
        if self.depth == LOCAL_CAPACITY {
            self.share_older_half();
        }
        self.stack[self.depth] = entry;
        self.depth += 1;
    }

    #[cold]
    fn share_older_half(&mut self) {
        self.depth /= 2;
        self.marking.share(self.stack[..self.depth].iter().copied());
        self.stack.copy_within(self.depth.., 0);
    }

    /// Fills the empty stack from the shared one, and tells whether there was anything.
    #[inline(never)]
    fn refill(&mut self) -> bool {
        let Unscanned { stack, spilled } = &mut *self.marking.unscanned.lock();
        while stack.is_empty()
            && let Some(region) = spilled.pop()
        {
            region.record().has_spilled.store(false, Relaxed);
            let extent = region.extent();
            for block in (extent.start..extent.end).step_by(BLOCK_SIZE).filter(|&block| SCRATCH.get(block) != 0) {
                SCRATCH.set(block, 0);
                let objects = objects_at(block, self.marks.shared(block).load(Relaxed));
                stack.extend(objects.map(|object| Entry::marked(object, 0)));
            }
        }
        self.depth = stack.len().div_ceil(2).min(LOCAL_CAPACITY / 4);
        let kept = stack.len() - self.depth;
        self.stack[..self.depth].copy_from_slice(&stack[kept..]);
        stack.truncate(kept);
        self.depth > 0
    }

    /// Takes about so many entries, and tells whether it has run out of them.
    #[inline(never)]
    fn trace(&mut self, length: usize) -> bool {
        let mut queue = [Entry(0); PREFETCH_DEPTH];
        let (mut head, mut tail) = (0, 0);
        let mut spent = 0;
        loop {
            while tail - head < PREFETCH_DEPTH && self.depth > 0 && spent < length {
                self.depth -= 1;
                let entry = self.stack[self.depth];
                prefetch(entry.object().address());
                prefetch(self.marks.entry(entry.object().address()) as usize);
                queue[tail % PREFETCH_DEPTH] = entry;
                tail += 1;
                spent += if entry.slice().is_some() { 16 } else { 1 };
            }
            if head < tail {
                self.scan(queue[head % PREFETCH_DEPTH]);
                head += 1;
            } else if spent >= length || !self.refill() {
                return spent < length;
            }
        }
    }

    #[inline(always)]
    fn scan(&mut self, entry: Entry) {
        let object = entry.object();
        if entry.slice().is_none() && !self.marks.race_to_mark(object.address()) {
            return;
        }
        let size = object.size();
        if entry.slice().is_none() {
            let region = RegionId::containing(object.address());
            if region != self.last_region {
                self.record_marked();
                self.last_region = region;
            }
            self.unrecorded += size;
            self.marked += size;
        }
        if size > SLICE_SIZE && object.shape().is_array() && object.shape().has_references() {
            self.scan_slice(object, entry.slice().unwrap_or(0));
        } else {
            iterate(object, Backwards, self);
        }
    }

    #[inline(never)]
    fn scan_slice(&mut self, array: ObjectRef, slice: usize) {
        if (slice + 1) * SLICE_SIZE < array.size() {
            self.push(Entry::marked(array, slice + 1));
        }
        iterate(array, Bounded(Region::new(array.address() + slice * SLICE_SIZE, SLICE_SIZE)), self);
    }

    #[inline(never)]
    fn reach_domain(&mut self, domain: DomainId) {
        self.last_domain = Some(domain);
        R::reach_domain(domain, &mut |object| self.reach(object));
    }
}

impl<S: Slot, R: Roots> Visitor<S> for Marker<'_, S, R> {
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

impl<S: Slot, R: Roots> Tracer<S> for Marker<'_, S, R> {
    fn discovery(&mut self) -> impl DerefMut<Target = Discovery> {
        self.marking.discovery.lock()
    }

    fn survivor(&self, object: ObjectRef) -> Option<ObjectRef> {
        (!is_in_doubt(self.marks, object)).then_some(object)
    }

    fn keep_alive(&mut self, slot: S) {
        self.reach(slot.load());
        self.trace(usize::MAX);
    }

    fn hold(&mut self, object: ObjectRef) {
        self.reach(Some(object));
        self.trace(usize::MAX);
    }

    fn store(&mut self, slot: S, value: Option<ObjectRef>) {
        slot.store(value);
        if Traits::of(value).contains(Traits::CONDEMNED) {
            CARDS.set(slot.address(), DIRTY);
        }
    }
}
