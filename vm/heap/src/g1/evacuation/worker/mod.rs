//! One CPU's part in an evacuation. Its copies are its work queue, and it shares those that it has not scanned.

mod cards;
mod copying;

use core::marker::PhantomData;
use core::ops::DerefMut;
use core::sync::atomic::Ordering::{AcqRel, Relaxed};

use ibrik_platform::Region;

use self::copying::{Buffer, SMALLEST_BUFFER, survivor};
use super::Evacuation;
use super::queue::Task;
use crate::bitmap::{Bitmap, objects_at};
use crate::g1::region::Traits;
use crate::g1::remembered::{POINTS_AT_YOUNG, remember};
use crate::iterate::{Plain, ReferenceMode, Visitor, iterate};
use crate::moving::HEADER_AGE_SHIFT;
use crate::object::{OBJECT_ALIGNMENT, ObjectRef};
use crate::references::{self, Discovery, Reference, Tracer};
use crate::shape::Strength;
use crate::slot::Slot;
use crate::tables::{BLOCK_SIZE, CARDS};

/// Fewer unscanned bytes than this are not worth sharing.
const WORTH_SHARING: usize = 1024;
const SLICE_SIZE: usize = 32 << 10;
const RETAINED_CAPACITY: usize = 128;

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
        survivor(object)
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
