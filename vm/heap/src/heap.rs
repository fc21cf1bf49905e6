//! The heap as the runtime sees it: allocation, collection and figures.

use core::sync::atomic::{AtomicUsize, Ordering};
use core::time::Duration;

use ibrik_platform::{Memory, OutOfMemory, Scheduler};
use spin::Mutex;

use crate::barriers::BarrierSet;
use crate::collector::{self, Collector};
use crate::g1::{Background, G1};
use crate::object::{OBJECT_ALIGNMENT, ObjectRef, ReferenceWidth};
use crate::roots::Roots;
use crate::serial::Serial;
use crate::slot::{CompressedSlot, FullSlot};
use crate::tables::MARK_STACK;

/// A buffer is zeroed when it is handed out, and is small enough to stay in the first-level cache while it fills.
const BUFFER_SIZE: usize = 32 << 10;
/// A buffer with this much left is kept, and the object that does not fit in it is allocated on its own.
const WORTH_KEEPING: usize = BUFFER_SIZE / 32;

/// What the heap needs from the machine.
#[derive(Clone, Copy)]
pub struct Host {
    pub memory: &'static dyn Memory,
    pub scheduler: &'static dyn Scheduler,
    /// A monotonic clock, which only collections read.
    pub uptime: fn() -> Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    Serial,
    G1 { pause_goal: Duration },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Config {
    pub algorithm: Algorithm,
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
        Self { algorithm: Algorithm::Serial, compressed: true, max_size: None, initial_size: 0, verify_after_gc: false }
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
    /// Finds all that is dead, though perhaps only some time after the pause.
    Marking,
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
    /// A young collection that starts a concurrent marking.
    ConcurrentStart,
    /// A young collection that also empties some old regions.
    Mixed,
    /// A young or mixed collection that has left objects where they were, for lack of room.
    FailedEvacuation,
    /// The end of a concurrent marking.
    Remark,
    Full,
}

/// What is left of the work that a collector does beside the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Done,
    More,
    /// It goes on after [`Heap::pause`].
    NeedsPause,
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

enum Chosen {
    Serial(Serial),
    G1(G1),
}

/// Evaluates an expression for whichever collector the heap has.
macro_rules! with_collector {
    ($heap:expr, |$collector:ident| $body:expr) => {
        match &mut *$heap.collector.lock() {
            Chosen::Serial($collector) => $body,
            Chosen::G1($collector) => $body,
        }
    };
}

/// Evaluates an expression with a name for the heap's type of slot.
macro_rules! with_slot {
    ($heap:expr, |$slot:ident| $body:expr) => {
        match $heap.barriers.reference_width() {
            ReferenceWidth::Compressed => {
                type $slot = CompressedSlot;
                $body
            }
            ReferenceWidth::Full => {
                type $slot = FullSlot;
                $body
            }
        }
    };
}

/// The Java heap. There is one in an address space.
pub struct Heap {
    barriers: BarrierSet,
    collector: Mutex<Chosen>,
    background: Option<&'static Background>,
    verifies: bool,
    /// The head of the pending list. Only a stopped world adds to it, which orders the accesses, so all are relaxed.
    pending: AtomicUsize,
}

impl Heap {
    /// Fails if the pool cannot give the smallest heap.
    pub fn new(host: Host, config: Config) -> Result<Self, OutOfMemory> {
        let width = if config.compressed { ReferenceWidth::Compressed } else { ReferenceWidth::Full };
        host.memory.commit(MARK_STACK)?;
        let chosen = match config.algorithm {
            Algorithm::Serial => Serial::new(host.memory, &config).map(Chosen::Serial),
            Algorithm::G1 { pause_goal } => G1::new(host, &config, pause_goal).map(Chosen::G1),
        };
        // SAFETY: nothing has used the stack.
        let chosen = chosen.inspect_err(|_| unsafe { host.memory.uncommit(MARK_STACK) })?;
        let (barriers, background) = match &chosen {
            Chosen::Serial(_) => (BarrierSet::card_table(width), None),
            Chosen::G1(g1) => (BarrierSet::g1(width), Some(g1.background())),
        };
        let (collector, verifies) = (Mutex::new(chosen), config.verify_after_gc);
        Ok(Self { barriers, collector, background, verifies, pending: AtomicUsize::new(0) })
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
        let chunk = with_collector!(self, |chosen| chosen.allocate_buffer(size, BUFFER_SIZE))?;
        let region = chunk.zeroed();
        *buffer = AllocationBuffer { top: region.start + size, end: region.end };
        Some(region.start)
    }

    /// Like [`Heap::allocate`], without a buffer. If buffers stay empty, the runtime sees every allocation.
    pub fn allocate_unbuffered(&self, size: usize) -> Option<usize> {
        debug_assert!(size > 0 && size.is_multiple_of(OBJECT_ALIGNMENT));
        let chunk = with_collector!(self, |chosen| chosen.allocate(size))?;
        Some(chunk.zeroed().start)
    }

    /// Empties a buffer. Every buffer must be retired before a collection.
    pub fn retire(&self, buffer: &mut AllocationBuffer) {
        *buffer = AllocationBuffer::EMPTY;
    }

    /// Collects, and makes room for an allocation of `bytes_wanted`, which may be 0. The world must be stopped, with
    /// every buffer retired and every reference in `roots`.
    pub fn collect(&self, request: Request, bytes_wanted: usize, roots: &mut impl Roots) -> Report {
        self.in_pause(|pending| {
            with_collector!(self, |chosen| with_slot!(self, |S| {
                let report = collector::collect::<S>(chosen, request, bytes_wanted, roots, pending);
                if self.verifies {
                    chosen.verify::<S>(roots, *pending);
                }
                report
            }))
        })
    }

    /// Returns to the pool even what the next allocations will need, so that a snapshot holds no garbage.
    pub fn release_free_memory(&self) {
        with_collector!(self, |chosen| chosen.release_free_memory())
    }

    /// Sizes the heap for a machine with other memory and CPUs. The world has been stopped since a full collection.
    pub fn adapt_to_machine(&self, max_size: Option<usize>) {
        with_collector!(self, |chosen| chosen.adapt_to_machine(max_size))
    }

    /// Whether [`Heap::work`] has something to do. Only collections and allocations make it so.
    pub fn has_work(&self) -> bool {
        self.background.is_some_and(Background::has_work)
    }

    /// Whether that work lags so far behind allocation that the threads that allocate should share it.
    #[inline]
    pub fn needs_help(&self) -> bool {
        self.background.is_some_and(Background::is_behind)
    }

    /// Does a fraction of a millisecond's work beside the program. Any number of threads may, between safepoints.
    pub fn work<R: Roots>(&self) -> Progress {
        self.background.map_or(Progress::Done, |background| with_slot!(self, |S| background.step::<S, R>()))
    }

    /// Does what [`Heap::work`] needs a stopped world for, and reports it if it has freed memory. Buffers stay valid.
    pub fn pause(&self, roots: &mut impl Roots) -> Option<Report> {
        let Chosen::G1(g1) = &mut *self.collector.lock() else { return None };
        self.in_pause(|pending| {
            with_slot!(self, |S| {
                let report = g1.pause::<S, _>(roots, pending)?;
                if self.verifies {
                    g1.verify::<S>(roots, *pending);
                }
                Some(report)
            })
        })
    }

    fn in_pause<T>(&self, action: impl FnOnce(&mut Option<ObjectRef>) -> T) -> T {
        let mut pending = self.take_pending();
        let result = action(&mut pending);
        self.pending.store(ObjectRef::address_or_null(pending), Ordering::Relaxed);
        result
    }

    /// Offers every object, dead or alive. The world has been stopped since a collection, and `visit` does not call
    /// the heap. An object that it keeps must pass through the keep-alive barrier.
    pub fn visit_objects(&self, visit: &mut dyn FnMut(ObjectRef)) {
        with_collector!(self, |chosen| chosen.visit_objects(visit))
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
        with_collector!(self, |chosen| chosen.used())
    }

    /// The bytes that the heap holds for objects: `Runtime.totalMemory`.
    pub fn committed(&self) -> usize {
        with_collector!(self, |chosen| chosen.committed())
    }

    /// What the heap must still get from the pool before the program can count on any room.
    pub fn uncommitted_reserve(&self) -> usize {
        with_collector!(self, |chosen| (chosen.occupied() + 3 * chosen.reserve().portion())
            .saturating_sub(chosen.committed()))
    }

    /// The most that [`Heap::committed`] can reach: `Runtime.maxMemory`.
    pub fn max_size(&self) -> usize {
        with_collector!(self, |chosen| chosen.max_size())
    }
}
