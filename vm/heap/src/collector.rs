//! What every collector offers, and the steps that a collection takes until an allocation fits.

use ibrik_platform::Region;

use crate::heap::{CollectionKind, Report, Request};
use crate::object::ObjectRef;
use crate::roots::Roots;
use crate::sizing::{MIB, Reserve};
use crate::slot::Slot;

/// Newly allocated memory, which its owner zeroes once it has let go of the heap's lock.
pub(crate) struct Chunk {
    pub region: Region,
    /// From here up it is zero already.
    pub stale_end: usize,
}

impl Chunk {
    pub fn stale(region: Region) -> Self {
        Self { region, stale_end: region.end }
    }

    /// Takes the first `size` bytes.
    pub fn split_off(&mut self, size: usize) -> Self {
        let region = Region::new(self.region.start, size);
        self.region.start = region.end;
        Self { region, stale_end: self.stale_end.clamp(region.start, region.end) }
    }

    pub fn zeroed(self) -> Region {
        // SAFETY: the chunk is committed, and belongs to the caller alone.
        unsafe { (self.region.start as *mut u8).write_bytes(0, self.stale_end - self.region.start) };
        self.region
    }
}

/// Sizes are in bytes. `wanted` is the size of the allocation that has failed, or 0.
pub(crate) trait Collector {
    /// What objects and buffers take.
    fn used(&self) -> usize;

    /// That, and the gaps which allocation cannot use.
    fn occupied(&self) -> usize;

    fn committed(&self) -> usize;

    /// What the heap may commit: its maximum, or less if others have drawn on the pool.
    fn capacity(&self) -> usize;

    fn max_size(&self) -> usize;

    fn reserve(&mut self) -> &mut Reserve;

    /// Follows a full collection. It also zeroes the free memory that it cannot return.
    fn release_free_memory(&mut self);

    fn adapt_to_machine(&mut self, max_size: Option<usize>);

    /// Allocates one object.
    fn allocate(&mut self, size: usize) -> Option<Chunk>;

    /// Allocates between `least` and `most` bytes of eden.
    fn allocate_buffer(&mut self, least: usize, most: usize) -> Option<Chunk>;

    /// Tries less than a full collection. Gives nothing if that cannot serve the request, or leaves no room.
    fn collect_partly<S: Slot>(
        &mut self,
        request: Request,
        wanted: usize,
        roots: &mut impl Roots,
        pending: &mut Option<ObjectRef>,
    ) -> Option<CollectionKind>;

    /// Tells whether there is room afterwards.
    fn collect_fully<S: Slot>(
        &mut self,
        request: Request,
        clears_soft: bool,
        wanted: usize,
        roots: &mut impl Roots,
        pending: &mut Option<ObjectRef>,
    ) -> bool;

    /// Sizes the emptied eden, and tells whether there is room.
    fn fit(&mut self, wanted: usize) -> bool;

    /// Offers every object that was there at the end of the latest collection.
    fn visit_objects(&self, visit: &mut dyn FnMut(ObjectRef));

    /// Panics at the first fault in the heap.
    fn verify<S: Slot>(&self, roots: &mut impl Roots, pending: Option<ObjectRef>);
}

pub(crate) fn collect<S: Slot>(
    collector: &mut impl Collector,
    request: Request,
    wanted: usize,
    roots: &mut impl Roots,
    pending: &mut Option<ObjectRef>,
) -> Report {
    let before = collector.used();
    // Whatever cannot fit is as hopeless as any other such size, and this one cannot overflow.
    let wanted = wanted.min(collector.max_size() + MIB);
    let mut exhausted = false;
    collector.reserve().lend(request == Request::Borrowing);
    let kind = collector.collect_partly::<S>(request, wanted, roots, pending).unwrap_or_else(|| {
        let clears_soft = request >= Request::FullClearingSoftReferences || collector.reserve().memory_is_short();
        let fits = collector.collect_fully::<S>(request, clears_soft, wanted, roots, pending)
            || (!clears_soft && collector.collect_fully::<S>(request, true, wanted, roots, pending));
        let (capacity, live) = (collector.capacity(), collector.occupied());
        exhausted = wanted > 0 && (!fits || collector.reserve().is_futile(capacity, live));
        if exhausted {
            collector.reserve().release();
            collector.fit(0);
        }
        CollectionKind::Full
    });
    Report { kind, before, after: collector.used(), committed: collector.committed(), exhausted }
}
