//! How a worker copies or retains a condemned object, and the buffers that it copies into.
//!
//! CPUs compete for an object by replacing its header: with the copy's address, or with the highest age if it is
//! retained. The losers use nothing but that word, so the accesses are relaxed.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{AcqRel, Relaxed};

use ibrik_platform::Region;

use super::{RETAINED_CAPACITY, Worker};
use crate::cards::CLEAN;
use crate::g1::evacuation::Generation;
use crate::g1::evacuation::queue::Task;
use crate::g1::region::{LARGEST_SMALL_OBJECT, REGION_SIZE, RegionId, Traits};
use crate::moving::{CACHE_LINE, FORWARDED, HEADER_AGE_MASK, HEADER_AGE_SHIFT, move_words, prefetch};
use crate::object::{OBJECT_ALIGNMENT, ObjectRef};
use crate::shape::Shape;
use crate::slot::Slot;
use crate::tables::{BLOCK_SIZE, CARDS};

/// Buffers double from the smallest size, so that a pause which copies little wastes little.
pub(super) const SMALLEST_BUFFER: usize = 2 << 10;
const LARGEST_BUFFER: usize = 64 << 10;

/// Where an object is after the pause. A forwarded header is one of these.
#[derive(Clone, Copy)]
pub(super) struct Location(u64);

impl Location {
    const YOUNG: u64 = 2;

    #[inline(always)]
    fn new(address: usize, is_young: bool) -> Self {
        Self(address as u64 | FORWARDED | if is_young { Self::YOUNG } else { 0 })
    }

    #[inline(always)]
    pub fn object(self) -> ObjectRef {
        // SAFETY: it is made from an object's address.
        unsafe { ObjectRef::from_address_unchecked(self.0 as usize & !(OBJECT_ALIGNMENT - 1)) }
    }

    #[inline(always)]
    pub fn is_young(self) -> bool {
        self.0 & Self::YOUNG != 0
    }
}

/// Holds copies from `start` to `top`, of which those from `scanned` on still point at condemned objects.
#[derive(Clone, Copy, Default)]
pub(super) struct Buffer {
    start: usize,
    pub scanned: usize,
    pub top: usize,
    end: usize,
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

impl<S: Slot> Worker<'_, '_, S> {
    /// Gives the place of a condemned object, and copies it if nobody has.
    #[inline(always)]
    pub(super) fn evacuate(&mut self, object: ObjectRef) -> Location {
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
    pub(super) fn evacuate_apart(&mut self, object: ObjectRef) -> Location {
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

/// Where an object now is, unless it is condemned and nobody has reached it.
#[inline(always)]
pub(super) fn survivor(object: ObjectRef) -> Option<ObjectRef> {
    if !Traits::at(object.address()).contains(Traits::CONDEMNED) {
        return Some(object);
    }
    match header(object).load(Relaxed) {
        header if header & FORWARDED != 0 => Some(Location(header).object()),
        header => (header & HEADER_AGE_MASK == HEADER_AGE_MASK).then_some(object),
    }
}
