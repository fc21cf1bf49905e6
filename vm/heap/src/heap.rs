//! The heap as the runtime sees it: allocation, collection and figures.

use core::sync::atomic::{AtomicUsize, Ordering};

use ibrik_platform::{Memory, OutOfMemory};
use spin::Mutex;

use crate::barriers::BarrierSet;
use crate::object::{OBJECT_ALIGNMENT, ObjectRef, ReferenceWidth};
use crate::serial::Serial;
use crate::shape::DomainId;
use crate::slot::{CompressedSlot, FullSlot};

/// A buffer is zeroed when it is handed out, and is small enough to stay in the first-level cache while it fills.
const BUFFER_SIZE: usize = 32 << 10;
/// A buffer with this much left is kept, and the object that does not fit in it is allocated on its own.
const WORTH_KEEPING: usize = BUFFER_SIZE / 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Config {
    pub compressed: bool,
    /// The most that the heap may commit for objects; without it, what the pool can give.
    pub max_size: Option<usize>,
    /// The heap may grow to this size without a full collection; 0 leaves it to the collector.
    pub initial_size: usize,
    /// Checks the whole heap after each collection, and panics at the first fault.
    pub verify_after_gc: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self { compressed: true, max_size: None, initial_size: 0, verify_after_gc: false }
    }
}

/// Zeroed memory that one CPU allocates from: if `top + size <= end`, the object lies at `top`, which moves up.
#[derive(Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct AllocationBuffer {
    pub top: usize,
    pub end: usize,
}

impl AllocationBuffer {
    pub const EMPTY: Self = Self { top: 0, end: 0 };

    #[inline(always)]
    pub fn bump(&mut self, size: usize) -> Option<usize> {
        let address = self.top;
        (size <= self.end - address).then(|| {
            self.top = address + size;
            address
        })
    }
}

/// The least that a collection must do. It does more when that cannot make the room that is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Request {
    Young,
    Full,
    FullClearingSoftReferences,
    /// Clears soft references and also gives the pool all that the heap can spare, because something else needs memory.
    FullShrinking,
    /// The heap is exhausted, and the runtime needs a few objects that the program believes it has already.
    Borrowing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CollectionKind {
    Young,
    Full,
}

/// What a collection did. Sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Report {
    pub kind: CollectionKind,
    pub before: usize,
    pub after: usize,
    pub committed: usize,
    /// Soft references are cleared, and still the bytes wanted do not fit or the heap is too full to make progress:
    /// the allocation must throw `OutOfMemoryError`.
    pub exhausted: bool,
}

/// The references that lie outside the heap. Each method may be called several times in a collection, offers each
/// slot exactly once per call, and must not call the [`Heap`]. Until the collection ends, objects are not readable.
pub trait Roots {
    fn visit_strong(&mut self, visit: &mut impl FnMut(&mut Option<ObjectRef>));

    /// Gives the objects from which a full collection marks. It may leave out the roots of domains, and give one twice.
    fn start_marking(&mut self, reach: &mut impl FnMut(Option<ObjectRef>));

    /// Gives the objects in a domain's roots, unless this marking has had them.
    fn reach_domain(domain: DomainId, reach: &mut impl FnMut(Option<ObjectRef>));

    /// Drops the roots that marking was not given, or whose objects are dead all the same.
    fn end_marking(&mut self, is_alive: &impl Fn(ObjectRef) -> bool);

    /// Offers the slots that keep nothing alive. `visit` sets a dead one to `None`; it may then be dropped.
    fn sweep_weak(&mut self, visit: &mut impl FnMut(&mut Option<ObjectRef>));
}

/// The Java heap. There is one in an address space.
pub struct Heap {
    barriers: BarrierSet,
    collector: Mutex<Serial>,
    /// The head of the pending list. Only a stopped world adds to it, which orders the accesses, so all are relaxed.
    pending: AtomicUsize,
}

impl Heap {
    /// Fails if the pool cannot give the smallest heap.
    pub fn new(memory: &'static dyn Memory, config: Config) -> Result<Self, OutOfMemory> {
        let width = if config.compressed { ReferenceWidth::Compressed } else { ReferenceWidth::Full };
        let collector = Mutex::new(Serial::new(memory, &config)?);
        Ok(Self { barriers: BarrierSet::card_table(width), collector, pending: AtomicUsize::new(0) })
    }

    /// What the heap leaves in a pool of that size, so that a program whose heap is full can still load the classes
    /// and grow the stack that it needs to say so.
    pub fn margin(pool_size: usize) -> usize {
        (pool_size / 40).clamp(512 << 10, 16 << 20)
    }

    #[inline(always)]
    pub fn barriers(&self) -> BarrierSet {
        self.barriers
    }

    /// Gives `size` zeroed bytes, a multiple of 8, refilling the buffer if need be. It never collects: on `None`, call
    /// [`Heap::collect`] and retry, until the report says [`Report::exhausted`].
    ///
    /// The header must be written before the next safepoint. Until that safepoint, stores into the object may carry
    /// [`crate::Decorators::FRESH_OBJECT`], wherever the object lies and however large it is.
    #[inline(always)]
    pub fn allocate(&self, buffer: &mut AllocationBuffer, size: usize) -> Option<usize> {
        buffer.bump(size).or_else(|| self.allocate_slowly(buffer, size))
    }

    #[inline(never)]
    fn allocate_slowly(&self, buffer: &mut AllocationBuffer, size: usize) -> Option<usize> {
        if size > BUFFER_SIZE / 2 || buffer.end - buffer.top >= WORTH_KEEPING {
            return self.allocate_unbuffered(size);
        }
        let chunk = self.collector.lock().allocate_buffer(size, BUFFER_SIZE)?;
        let region = chunk.zeroed();
        *buffer = AllocationBuffer { top: region.start + size, end: region.end };
        Some(region.start)
    }

    /// Like [`Heap::allocate`], without a buffer. If buffers stay empty, the runtime sees every allocation.
    pub fn allocate_unbuffered(&self, size: usize) -> Option<usize> {
        debug_assert!(size > 0 && size.is_multiple_of(OBJECT_ALIGNMENT));
        let chunk = self.collector.lock().allocate(size)?;
        Some(chunk.zeroed().start)
    }

    /// Empties a buffer. Every buffer must be retired before a collection.
    pub fn retire(&self, buffer: &mut AllocationBuffer) {
        *buffer = AllocationBuffer::EMPTY;
    }

    /// Collects, and makes room for an allocation of `bytes_wanted`, which may be 0. The world must be stopped, with
    /// every buffer retired and every reference in `roots`.
    pub fn collect(&self, request: Request, bytes_wanted: usize, roots: &mut impl Roots) -> Report {
        let mut collector = self.collector.lock();
        let mut pending = self.take_pending();
        let report = match self.barriers.reference_width() {
            ReferenceWidth::Compressed => {
                collector.collect::<CompressedSlot>(request, bytes_wanted, roots, &mut pending)
            }
            ReferenceWidth::Full => collector.collect::<FullSlot>(request, bytes_wanted, roots, &mut pending),
        };
        self.pending.store(ObjectRef::address_or_null(pending), Ordering::Relaxed);
        report
    }

    /// Offers every object, dead or alive, and says so; but none if anything has been allocated since the latest
    /// collection, because buffers leave gaps. The world must be stopped, and `visit` must not call the heap.
    pub fn visit_objects(&self, visit: &mut impl FnMut(ObjectRef)) -> bool {
        self.collector.lock().visit_objects(visit)
    }

    /// Takes the references that collections have notified, chained through `discovered` and ended by null.
    pub fn take_pending(&self) -> Option<ObjectRef> {
        // SAFETY: collections keep the head up to date.
        unsafe { ObjectRef::from_address(self.pending.swap(0, Ordering::Relaxed)) }
    }

    pub fn has_pending(&self) -> bool {
        self.pending.load(Ordering::Relaxed) != 0
    }

    /// The bytes in objects, dead or alive, and in buffers.
    pub fn used(&self) -> usize {
        self.collector.lock().used()
    }

    /// The bytes that the heap holds for objects: `Runtime.totalMemory`.
    pub fn committed(&self) -> usize {
        self.collector.lock().committed()
    }

    /// The most that [`Heap::committed`] can reach: `Runtime.maxMemory`.
    pub fn max_size(&self) -> usize {
        self.collector.lock().max_size()
    }
}
