//! One region of the heap, and what every CPU may know of it without a lock.
//!
//! All accesses are relaxed. A region becomes old, or stops being so, only in a pause. One that becomes young beside
//! the marker is no more its business than a free one, and refinement reads only what a pause has ordered.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicUsize};

use ibrik_platform::address_space::HEAP;
use ibrik_platform::{PAGE_SIZE, Region};

use crate::barriers::g1::REGION_SHIFT;
use crate::bitmap::Bitmap;
use crate::object::ObjectRef;
use crate::tables::{MARKS, REGION_RECORDS, REGION_TRAITS, SCRATCH, SECOND_MARKS};

pub(super) const REGION_SIZE: usize = 1 << REGION_SHIFT;
/// A larger object has regions to itself, and never moves.
pub(super) const LARGEST_SMALL_OBJECT: usize = REGION_SIZE / 2;

bitflags::bitflags! {
    /// What a reference into a region means to the collector. Null and free regions have no traits.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct Traits: u32 {
        /// The coming pause evacuates it. Every young region is condemned.
        const CONDEMNED = 1 << 31;
        const OLD = 1 << 30;
        /// The running pause copies young objects into it.
        const SURVIVOR = 1 << 29;
        /// One of these is set in a candidate for evacuation: references to it are remembered under that bit.
        const GROUPS = (1 << GROUP_COUNT) - 1;
    }
}

pub(super) const GROUP_COUNT: usize = 29;

impl Traits {
    /// Of any address up to the end of the regions, 0 included.
    #[inline(always)]
    pub fn at(address: usize) -> Self {
        Self::from_bits_retain(Self::entry(address).load(Relaxed))
    }

    #[inline(always)]
    pub fn of(reference: Option<ObjectRef>) -> Self {
        Self::at(ObjectRef::address_or_null(reference))
    }

    #[inline(always)]
    fn entry(address: usize) -> &'static AtomicU32 {
        // SAFETY: the table is committed with the collector.
        unsafe { &*(REGION_TRAITS as *const AtomicU32).add(address >> REGION_SHIFT) }
    }
}

pub(super) struct Record {
    /// The address of the large object that lies here, or 0.
    large_object: AtomicUsize,
    /// The bytes in objects that are not known to be dead. A large object counts in its first region.
    pub used: AtomicUsize,
    /// The bytes that the running marking has found alive.
    pub marked: AtomicUsize,
    /// The bytes at its end that have no memory.
    pub cropped: AtomicUsize,
    /// All the groups that its blocks are remembered for.
    pub remembered: AtomicU32,
    /// The collections that its large object has survived.
    pub age: AtomicU8,
    /// It is condemned, but some object stays.
    pub is_retained: AtomicBool,
    /// It is queued, because it has objects that wait to be scanned and are on no stack.
    pub has_spilled: AtomicBool,
}

/// Counts from the start of the heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RegionId(pub usize);

impl RegionId {
    /// The memory of the two tables, for so many regions.
    pub fn tables(count: usize) -> [Region; 2] {
        let traits = ((HEAP.start >> REGION_SHIFT) + count) * size_of::<AtomicU32>();
        [(REGION_TRAITS, traits), (REGION_RECORDS, count * size_of::<Record>())]
            .map(|(start, size)| Region::new(start, size.next_multiple_of(PAGE_SIZE)))
    }

    #[inline(always)]
    pub fn containing(address: usize) -> Self {
        Self((address - HEAP.start) >> REGION_SHIFT)
    }

    /// The regions that a range touches.
    pub fn over(range: Region) -> impl Iterator<Item = Self> {
        (Self::containing(range.start).0..=Self::containing(range.end - 1).0).map(Self)
    }

    #[inline(always)]
    pub fn extent(self) -> Region {
        Region::new(HEAP.start + (self.0 << REGION_SHIFT), REGION_SIZE)
    }

    /// The part that has memory.
    pub fn usable(self) -> Region {
        Region::new(self.extent().start, REGION_SIZE - self.record().cropped.load(Relaxed))
    }

    #[inline(always)]
    pub fn record(self) -> &'static Record {
        // SAFETY: the table is committed with the collector, and all zeros is a record.
        unsafe { &*(REGION_RECORDS as *const Record).add(self.0) }
    }

    pub fn traits(self) -> Traits {
        Traits::at(self.extent().start)
    }

    pub fn set_traits(self, traits: Traits) {
        Traits::entry(self.extent().start).store(traits.bits(), Relaxed);
    }

    pub fn is_old(self) -> bool {
        self.traits().contains(Traits::OLD)
    }

    /// The large object that lies here in part or whole.
    #[inline(always)]
    pub fn large_object(self) -> Option<ObjectRef> {
        // SAFETY: such an object never moves, and its regions are freed with it.
        unsafe { ObjectRef::from_address(self.record().large_object.load(Relaxed)) }
    }

    pub fn set_large_object(self, address: usize) {
        self.record().large_object.store(address, Relaxed);
    }

    /// The region whose record speaks for this one: the first of a large object, or else itself.
    pub fn head(self) -> Self {
        self.large_object().map_or(self, |object| Self::containing(object.address()))
    }

    /// Clears what the side tables say of its objects, which a free region must not have.
    pub fn clear_tables(self) {
        let extent = self.extent();
        let marked = if self.large_object().is_some() { Region::new(extent.start, 1) } else { extent };
        MARKS.fill(marked, 0);
        SECOND_MARKS.fill(marked, 0);
        self.forget_remembered();
    }

    pub fn forget_remembered(self) {
        if self.record().remembered.swap(0, Relaxed) != 0 {
            SCRATCH.fill(self.extent(), 0);
        }
    }
}

/// The two bitmaps, which change places when a marking ends. Both have a bit for an object's first word.
#[derive(Clone, Copy)]
pub(super) struct Bitmaps {
    /// The small objects outside eden that are not known to be dead. What lies between them is never read.
    pub starts: Bitmap,
    /// The objects that the running marking has found alive.
    pub marks: Bitmap,
}

impl Bitmaps {
    pub fn new(is_flipped: bool) -> Self {
        if is_flipped {
            Self { starts: MARKS, marks: SECOND_MARKS }
        } else {
            Self { starts: SECOND_MARKS, marks: MARKS }
        }
    }
}
