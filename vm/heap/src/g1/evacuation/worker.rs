//! One CPU's part in an evacuation. Its copies are its work queue, and it shares those that it has not scanned.
//!
//! CPUs compete for an object by replacing its header: with the copy's address, or with the highest age if it is
//! retained. The losers use nothing but that word, so the accesses are relaxed.

use core::marker::PhantomData;
use core::ops::DerefMut;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{AcqRel, Relaxed};

use ibrik_platform::Region;

use super::queue::Task;
use super::{Evacuation, Generation};
use crate::bitmap::{Bitmap, objects_at};
use crate::cards::CLEAN;
use crate::g1::refinement::marked_cards;
use crate::g1::region::{LARGEST_SMALL_OBJECT, REGION_SIZE, RegionId, Traits};
use crate::g1::remembered::{Blocks, POINTS_AT_YOUNG, is_remembered, remember};
use crate::iterate::{Plain, ReferenceMode, Visitor, iterate};
use crate::moving::{CACHE_LINE, FORWARDED, HEADER_AGE_MASK, HEADER_AGE_SHIFT, move_words, prefetch, prefetch_around};
use crate::object::{OBJECT_ALIGNMENT, ObjectRef};
use crate::references::{self, Discovery, Reference, Tracer};
use crate::shape::{Shape, Strength};
use crate::slot::Slot;
use crate::tables::{BLOCK_SIZE, CARDS};

/// Buffers double from the smallest size, so that a pause which copies little wastes little.
const SMALLEST_BUFFER: usize = 2 << 10;
const LARGEST_BUFFER: usize = 64 << 10;
/// Fewer unscanned bytes than this are not worth sharing.
const WORTH_SHARING: usize = 1024;
const SLICE_SIZE: usize = 32 << 10;
const RETAINED_CAPACITY: usize = 128;
/// So many slots are gathered from cards, and their targets prefetched, before any is followed.
const GATHERED: usize = 16;
const SLOTS_IN_BLOCK: usize = BLOCK_SIZE / size_of::<u32>();

/// Where an object is after the pause. A forwarded header is one of these.
#[derive(Clone, Copy)]
struct Location(u64);

impl Location {
    const YOUNG: u64 = 2;

    #[inline(always)]
    fn new(address: usize, is_young: bool) -> Self {
        Self(address as u64 | FORWARDED | if is_young { Self::YOUNG } else { 0 })
    }

    #[inline(always)]
    fn object(self) -> ObjectRef {
        // SAFETY: it is made from an object's address.
        unsafe { ObjectRef::from_address_unchecked(self.0 as usize & !(OBJECT_ALIGNMENT - 1)) }
    }

    #[inline(always)]
    fn is_young(self) -> bool {
        self.0 & Self::YOUNG != 0
    }
}

/// Holds copies from `start` to `top`, of which those from `scanned` on still point at condemned objects.
#[derive(Clone, Copy, Default)]
struct Buffer {
    start: usize,
    scanned: usize,
    top: usize,
    end: usize,
}

pub(super) struct Worker<'a, 'b, S> {
    evacuation: &'a Evacuation<'b>,
    starts: Bitmap,
    is_alone: bool,
    /// In the age's place in a header.
    tenuring_age: u64,
    /// By generation.
    buffers: [Buffer; 2],
    buffer_size: usize,
    is_out_of_room: bool,
    retained: [Option<ObjectRef>; RETAINED_CAPACITY],
    retained_count: usize,
    /// The bytes that it may still copy or scan.
    allowance: usize,
    slot: PhantomData<S>,
}

impl<S> Drop for Worker<'_, '_, S> {
    fn drop(&mut self) {
        self.share_all();
    }
}

impl<S> Worker<'_, '_, S> {
    /// Leaves what it has not scanned to others.
    pub fn share_all(&mut self) {
        self.retire(Generation::Old);
        self.retire(Generation::Young);
        let count = core::mem::take(&mut self.retained_count);
        self.retained[..count].iter().flatten().for_each(|&object| self.spill(object));
    }

    fn retire(&mut self, generation: Generation) {
        let Buffer { start, scanned, top, end } = core::mem::take(&mut self.buffers[generation as usize]);
        let evacuation = self.evacuation;
        if top < end {
            evacuation.destinations.lock().give_back(generation, Region { start: top, end });
        }
        if start == top {
            return;
        }
        let record = RegionId::containing(start).record();
        record.used.fetch_add(top - start, Relaxed);
        evacuation.copied[generation as usize].fetch_add(top - start, Relaxed);
        self.allowance = self.allowance.saturating_sub(top - start);
        if evacuation.plan.is_marking {
            record.marked.fetch_add(top - start, Relaxed);
            let marks = evacuation.plan.bitmaps.marks;
            (start..top).step_by(BLOCK_SIZE).for_each(|block| marks.set(block, self.starts.get(block)));
        }
        if scanned < top {
            evacuation.queue.push(Task::Copies(Region { start: scanned, end: top }));
        }
    }

    /// Notes a retained object that waits to be scanned. No marking uses the marks of a condemned region.
    fn spill(&self, object: ObjectRef) {
        let region = RegionId::containing(object.address());
        self.evacuation.plan.bitmaps.marks.race_to_mark(object.address());
        // Whoever resets the flag afterwards sees the mark.
        if !region.record().has_spilled.swap(true, AcqRel) {
            self.evacuation.queue.push(Task::Spilled(region));
        }
    }
}

impl<'a, 'b, S: Slot> Worker<'a, 'b, S> {
    pub fn new(evacuation: &'a Evacuation<'b>, is_alone: bool) -> Self {
        Self {
            evacuation,
            starts: evacuation.plan.bitmaps.starts,
            is_alone,
            tenuring_age: u64::from(evacuation.plan.tenuring_age) << HEADER_AGE_SHIFT,
            buffers: Default::default(),
            buffer_size: SMALLEST_BUFFER,
            is_out_of_room: false,
            retained: [None; RETAINED_CAPACITY],
            retained_count: 0,
            allowance: 0,
            slot: PhantomData,
        }
    }

    #[inline(always)]
    pub fn visit_root(&mut self, root: &mut Option<ObjectRef>) {
        if let Some(object) = root.filter(|_| Traits::of(*root).contains(Traits::CONDEMNED)) {
            *root = Some(self.evacuate_apart(object).object());
        }
    }

    /// Works until nothing is left for any CPU, and says so, or until it has been through about `allowance` bytes.
    pub fn run(&mut self, allowance: usize) -> bool {
        let queue = &self.evacuation.queue;
        self.allowance = allowance;
        loop {
            queue.join();
            while self.drain() {
                if let Some(task) = queue.pop() {
                    self.perform(task);
                } else if let Some(source) = queue.next_source() {
                    self.scan_cards(source);
                } else {
                    break;
                }
            }
            queue.leave();
            if self.allowance == 0 || !queue.wait() {
                return self.allowance > 0;
            }
        }
    }

    /// Scans its own copies and retained objects, and tells whether it may go on.
    #[inline(always)]
    fn drain(&mut self) -> bool {
        while self.allowance > 0 {
            if let Some(buffer) = self.buffers.iter_mut().find(|buffer| buffer.scanned < buffer.top) {
                let start = core::mem::replace(&mut buffer.scanned, buffer.top);
                let end = buffer.top;
                self.scan_objects(Region { start, end });
            } else if self.retained_count > 0 {
                self.retained_count -= 1;
                self.retained[self.retained_count].inspect(|&object| self.scan_one(object));
            } else {
                return true;
            }
        }
        false
    }

    fn perform(&mut self, task: Task) {
        match task {
            Task::Copies(copies) => self.scan_objects(copies),
            Task::Slice(mut slice) => {
                if slice.size() > SLICE_SIZE {
                    let rest = Region { start: slice.start + SLICE_SIZE, end: slice.end };
                    self.evacuation.queue.push(Task::Slice(rest));
                    slice.end = rest.start;
                }
                self.scan_blocks(slice.start, (slice.start..slice.end).step_by(BLOCK_SIZE));
            }
            Task::Spilled(region) => {
                let (marks, extent) = (self.evacuation.plan.bitmaps.marks, region.extent());
                region.record().has_spilled.swap(false, AcqRel);
                for block in (extent.start..extent.end).step_by(BLOCK_SIZE) {
                    if marks.shared(block).load(Relaxed) != 0 {
                        for object in objects_at(block, marks.shared(block).swap(0, Relaxed)) {
                            self.scan_one(object);
                            self.drain();
                        }
                    }
                }
            }
        }
    }

    fn scan_one(&mut self, object: ObjectRef) {
        self.allowance = self.allowance.saturating_sub(object.size());
        self.scan_objects(Region::new(object.address(), OBJECT_ALIGNMENT));
    }

    /// Scans the objects that start in a range without gaps.
    #[inline(never)]
    fn scan_objects(&mut self, mut objects: Region) {
        if objects.size() >= WORTH_SHARING && self.evacuation.queue.is_hungry() {
            objects.end = self.share_half(objects);
        }
        while objects.start < objects.end {
            // SAFETY: the objects follow each other.
            objects.start += iterate(unsafe { ObjectRef::from_address_unchecked(objects.start) }, Plain, self);
        }
    }

    /// Gives the end of the half that it keeps.
    #[cold]
    fn share_half(&self, objects: Region) -> usize {
        let mut middle = objects.start;
        while middle < objects.start + objects.size() / 2 {
            // SAFETY: the objects follow each other.
            middle += unsafe { ObjectRef::from_address_unchecked(middle) }.size();
        }
        if middle < objects.end {
            self.evacuation.queue.push(Task::Copies(Region { start: middle, end: objects.end }));
        }
        middle
    }

    /// Scans what the cards and the remembered sets name in a part of an old region.
    fn scan_cards(&mut self, source: Region) {
        if source.is_empty() {
            return;
        }
        let (evacuation, mut remembered, mut scanned) = (self.evacuation, 0, 0);
        if RegionId::containing(source.start).record().remembered.load(Relaxed) & evacuation.groups.bits() != 0 {
            for block in (source.start..source.end).step_by(BLOCK_SIZE) {
                if is_remembered(block, evacuation.groups) && CARDS.shared(block).load(Relaxed) == CLEAN {
                    CARDS.shared(block).store(POINTS_AT_YOUNG, Relaxed);
                    remembered += BLOCK_SIZE;
                }
            }
        }
        let mut blocks = marked_cards(source).inspect(|_| scanned += BLOCK_SIZE).peekable();
        if blocks.peek().is_some() {
            self.scan_blocks(source.start, blocks);
            evacuation.dirty.fetch_add(scanned - remembered, Relaxed);
            evacuation.remembered.fetch_add(remembered, Relaxed);
        }
        // Even clean cards take time to pass over.
        self.allowance = self.allowance.saturating_sub(source.size() / 4096);
    }

    /// Scans ascending blocks of the region or large object around `address`, and leaves their cards exact.
    #[inline(never)]
    fn scan_blocks(&mut self, address: usize, blocks: impl Iterator<Item = usize>) {
        let mut objects = Blocks::new(RegionId::containing(address), self.starts);
        let mut slots = [0; GATHERED + SLOTS_IN_BLOCK];
        let mut count = 0;
        for block in blocks {
            CARDS.shared(block).store(CLEAN, Relaxed);
            let mut gatherer = Gatherer { next: slots[count..].as_mut_ptr(), targets: Traits::empty() };
            objects.visit::<S>(block, &mut gatherer);
            remember(block, gatherer.targets);
            let known =
                core::mem::replace(&mut count, (gatherer.next.addr() - slots.as_ptr().addr()) / size_of::<usize>());
            for &slot in &slots[known..count] {
                // SAFETY: the gatherer was given the slot.
                prefetch_around(ObjectRef::address_or_null(unsafe { S::at(slot) }.load()));
            }
            if count >= GATHERED {
                self.follow(&slots[..core::mem::take(&mut count)]);
            }
            self.allowance = self.allowance.saturating_sub(BLOCK_SIZE / 4);
        }
        self.follow(&slots[..count]);
    }

    /// Each target is traced to the end before the next, which keeps together what was allocated together.
    #[inline(never)]
    fn follow(&mut self, slots: &[usize]) {
        for &slot in slots {
            // SAFETY: the gatherer was given the slot.
            self.visit(unsafe { S::at(slot) });
            self.drain();
        }
    }

    /// Gives the place of a condemned object, and copies it if nobody has.
    #[inline(always)]
    fn evacuate(&mut self, object: ObjectRef) -> Location {
        let header = header(object).load(Relaxed);
        if header & FORWARDED != 0 {
            return Location(header);
        }
        // SAFETY: a header that is not forwarded starts with the shape's address.
        let size = object.size_as(unsafe { &*(header as u32 as usize as *const Shape) });
        let is_young = header & HEADER_AGE_MASK < self.tenuring_age;
        let Buffer { top: copy, end, .. } = self.buffers[usize::from(is_young)];
        if size > end - copy || header & HEADER_AGE_MASK == HEADER_AGE_MASK {
            return self.evacuate_slowly(object, header, size);
        }
        let location = Location::new(copy, is_young);
        if !self.claim(object, header, location.0) {
            return self.evacuate_apart(object);
        }
        self.buffers[usize::from(is_young)].top = copy + size;
        self.starts.try_mark(copy);
        // SAFETY: the buffer has room, and this CPU has won the object.
        unsafe {
            prefetch(copy + 8 * CACHE_LINE);
            move_words(object.address(), copy, size);
            (copy as *mut u64).write(header + (u64::from(is_young) << HEADER_AGE_SHIFT));
        }
        location
    }

    #[inline(never)]
    fn evacuate_apart(&mut self, object: ObjectRef) -> Location {
        self.evacuate(object)
    }

    #[inline(always)]
    fn claim(&self, object: ObjectRef, old: u64, new: u64) -> bool {
        if self.is_alone {
            header(object).store(new, Relaxed);
            return true;
        }
        header(object).compare_exchange(old, new, Relaxed, Relaxed).is_ok()
    }

    #[cold]
    fn evacuate_slowly(&mut self, object: ObjectRef, header: u64, size: usize) -> Location {
        if header & HEADER_AGE_MASK == HEADER_AGE_MASK {
            return Location::new(object.address(), self.evacuation.stays_young(object));
        }
        if size > LARGEST_SMALL_OBJECT || self.is_out_of_room {
            if self.claim(object, header, header | HEADER_AGE_MASK) {
                self.retain(object, size);
            }
            return self.evacuate_apart(object);
        }
        let generation = if header & HEADER_AGE_MASK < self.tenuring_age { Generation::Young } else { Generation::Old };
        let current = self.buffers[generation as usize];
        let keeps_buffer = current.end - current.top >= SMALLEST_BUFFER;
        if !keeps_buffer {
            self.retire(generation);
            self.buffer_size = (2 * self.buffer_size).min(LARGEST_BUFFER);
        }
        let most = if keeps_buffer { size } else { size.max(self.buffer_size) };
        let Some(Region { start, end }) = self.evacuation.destinations.lock().take(generation, size, most) else {
            self.tenuring_age = 0;
            self.is_out_of_room = generation == Generation::Old;
            return self.evacuate_apart(object);
        };
        self.buffers[generation as usize] = Buffer { start, scanned: start, top: start, end };
        let location = self.evacuate_apart(object);
        if keeps_buffer {
            self.retire(generation);
            self.buffers[generation as usize] = current;
        }
        location
    }

    fn retain(&mut self, object: ObjectRef, size: usize) {
        RegionId::containing(object.address()).record().is_retained.store(true, Relaxed);
        self.starts.race_to_mark(object.address());
        if size > LARGEST_SMALL_OBJECT {
            if !self.evacuation.stays_young(object) {
                CARDS.fill(Region::new(object.address(), size.next_multiple_of(REGION_SIZE)), CLEAN);
            }
            if object.shape().has_references() {
                self.evacuation.queue.push(Task::Slice(Region::new(object.address(), size)));
            }
        } else if self.retained_count < RETAINED_CAPACITY {
            self.retained[self.retained_count] = Some(object);
            self.retained_count += 1;
        } else {
            self.spill(object);
        }
    }
}

#[inline(always)]
fn header(object: ObjectRef) -> &'static AtomicU64 {
    // SAFETY: every object has an aligned header, and a pause uses it only as a whole.
    unsafe { AtomicU64::from_ptr(object.address() as *mut u64) }
}

/// Lists the slots of one block that point at condemned objects, without a branch, which could not be predicted.
struct Gatherer {
    next: *mut usize,
    targets: Traits,
}

impl<S: Slot> Visitor<S> for Gatherer {
    #[inline(always)]
    fn visit(&mut self, slot: S) {
        let traits = Traits::of(slot.load());
        self.targets |= traits;
        // SAFETY: the list has room for every slot of a block.
        unsafe {
            self.next.write(slot.address());
            self.next = self.next.add(usize::from(traits.contains(Traits::CONDEMNED)));
        }
    }
}

/// It keeps the tables for a young holder too, which does no harm and saves telling the two apart.
impl<S: Slot> Visitor<S> for Worker<'_, '_, S> {
    #[inline(always)]
    fn visit(&mut self, slot: S) {
        let Some(object) = slot.load() else { return };
        let traits = Traits::at(object.address());
        if traits.contains(Traits::CONDEMNED) {
            let location = self.evacuate(object);
            slot.store(Some(location.object()));
            if location.is_young() {
                CARDS.shared(slot.address()).store(POINTS_AT_YOUNG, Relaxed);
            }
        } else {
            remember(slot.address(), traits);
        }
    }

    #[inline(always)]
    fn reference_mode(&mut self, reference: Reference<S>, strength: Strength) -> ReferenceMode {
        references::discover(self, reference, strength)
    }
}

impl<S: Slot> Tracer<S> for Worker<'_, '_, S> {
    fn discovery(&mut self) -> impl DerefMut<Target = Discovery> {
        self.evacuation.discovery.lock()
    }

    #[inline]
    fn survivor(&self, object: ObjectRef) -> Option<ObjectRef> {
        if !Traits::at(object.address()).contains(Traits::CONDEMNED) {
            return Some(object);
        }
        match header(object).load(Relaxed) {
            header if header & FORWARDED != 0 => Some(Location(header).object()),
            header => (header & HEADER_AGE_MASK == HEADER_AGE_MASK).then_some(object),
        }
    }

    fn keep_alive(&mut self, slot: S) {
        self.allowance = usize::MAX;
        self.follow(&[slot.address()]);
        self.run(usize::MAX);
    }

    fn hold(&mut self, object: ObjectRef) {
        self.allowance = usize::MAX;
        self.visit_root(&mut Some(object));
        self.run(usize::MAX);
    }

    fn store(&mut self, slot: S, value: Option<ObjectRef>) {
        slot.store(value);
        let traits = Traits::of(value);
        remember(slot.address(), traits);
        if traits.intersects(Traits::SURVIVOR | Traits::CONDEMNED) {
            CARDS.set(slot.address(), POINTS_AT_YOUNG);
        }
    }
}
