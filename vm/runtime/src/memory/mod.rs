//! The runtime's side of the heap: allocation with collections behind it, the roots, and memory outside the heap.

mod allowance;
mod area;
mod collection;
mod earmark;
pub(crate) mod metadata;
mod ranges;
mod roots;

use alloc::vec::Vec;
use core::cell::UnsafeCell;
use core::time::Duration;

use ibrik_heap::{AllocationBuffer, Heap, Request};
use ibrik_platform::OutOfMemory;

pub use self::allowance::Allowance;
pub(crate) use self::area::Area;
pub use self::collection::Collections;
pub use self::earmark::Earmark;
pub(crate) use self::ranges::FreeRanges;
use crate::thread::Mutex;
use crate::{Result, Thread, Vm, vm};

/// The allocation buffer of each CPU, while no thread has it.
pub(crate) struct Buffers(UnsafeCell<Vec<ParkedBuffer>>);

// SAFETY: the list changes only in a pause, and nobody borrows it across a safepoint.
unsafe impl Sync for Buffers {}

#[derive(Default)]
#[repr(align(64))]
struct ParkedBuffer(Mutex<AllocationBuffer>);

impl Buffers {
    pub fn new(cpus: usize) -> Self {
        Self(UnsafeCell::new((0..cpus).map(|_| ParkedBuffer::default()).collect()))
    }

    #[inline(always)]
    fn all(&self) -> &[ParkedBuffer] {
        // SAFETY: see `Sync`.
        unsafe { &*self.0.get() }
    }

    /// # Safety
    /// The world is stopped.
    pub unsafe fn extend_to(&self, cpus: usize) {
        // SAFETY: the caller's promise.
        let buffers = unsafe { &mut *self.0.get() };
        buffers.resize_with(cpus.max(buffers.len()), ParkedBuffer::default);
    }

    /// Hands the buffer from the CPU to a thread that starts to run, or back.
    pub fn swap(&self, thread: &Thread) {
        let mut parked = self.all()[vm().platform.scheduler().current_cpu()].0.lock();
        // SAFETY: only the thread itself uses its buffer while it runs.
        core::mem::swap(&mut *parked, unsafe { &mut *thread.buffer.get() });
    }
}

/// What the heap must be able to grow by for a program to go on.
const ELBOW_ROOM: usize = 2 << 20;
/// How often an allocation in an exhausted heap waits for memory that others hold for a while.
const MOST_WAITS: u8 = 8;
/// A program that is out of memory keeps compiled code that takes up to this part of the pool.
const CODE_SHARE: usize = 16;
/// A compiler that has collected in vain asks for no collection for this many times as long as that took.
const COMPILER_QUIET_FACTOR: u32 = 20;

static COMPILER_QUIET_UNTIL: Mutex<Duration> = Mutex::new(Duration::ZERO);

impl Vm {
    /// Checks that the pool can give `bytes` for something that a program may ask for without end, such as threads or
    /// classes. Whichever side has taken most of the pool leaves the other room to handle the `OutOfMemoryError`.
    pub fn can_spare(&self, bytes: usize) -> core::result::Result<(), OutOfMemory> {
        let pool = self.platform.memory().usage();
        let margin = Heap::margin(pool.total);
        let for_heap = margin + ELBOW_ROOM.min(pool.total / 16) + self.heap.uncommitted_reserve();
        let is_plenty = pool.available.saturating_sub(for_heap) > bytes;
        let may_use_margin =
            || self.heap.committed() > pool.total / 2 && pool.available.saturating_sub(margin / 4) > bytes;
        if is_plenty || may_use_margin() { Ok(()) } else { Err(OutOfMemory) }
    }
}

impl Thread {
    /// Gives zeroed memory for an object, whose header must be written before the next safepoint.
    #[inline(always)]
    pub(crate) fn allocate_bytes(&self, size: usize) -> Result<usize> {
        self.bump(size).map_or_else(|| self.allocate_slowly(size), Ok)
    }

    #[inline(always)]
    pub(crate) fn bump(&self, size: usize) -> Option<usize> {
        // SAFETY: only the thread itself uses its buffer while it runs.
        unsafe { &mut *self.buffer.get() }.bump(size)
    }

    #[inline(never)]
    fn allocate_slowly(&self, size: usize) -> Result<usize> {
        let vm = vm();
        if let Some(interval) = vm.options.stress_gc {
            self.stress_collector(interval);
        }
        self.support_collector();
        let mut waits = 0..MOST_WAITS;
        loop {
            let address = match vm.options.stress_gc {
                Some(_) => vm.heap.allocate_unbuffered(size),
                // SAFETY: only the thread itself uses its buffer while it runs.
                None => vm.heap.allocate(unsafe { &mut *self.buffer.get() }, size),
            };
            if let Some(address) = address {
                return Ok(address);
            }
            let was_compiling = !self.is_compiler.get() && !vm.is_compiler_idle();
            // The compiler gives its memory back when it is done, counted objects after their verdict, and code on demand.
            let await_others = || {
                self.wait_for_compiler();
                let pool_is_the_limit = vm.heap.used().saturating_add(size) < vm.heap.max_size();
                self.await_verdict() || was_compiling || pool_is_the_limit && self.shed_code()
            };
            if self.failing.get() || !(self.collect_for(size) || waits.next().is_some() && await_others()) {
                return Err(self.out_of_memory("Java heap space"));
            }
        }
    }

    /// Runs something that takes memory from the pool. If the pool is short, the heap gives back what it can and
    /// `action` runs again; after that, the result is an `OutOfMemoryError` with `message`.
    pub fn with_memory<T>(
        &self,
        message: &str,
        mut action: impl FnMut() -> core::result::Result<T, OutOfMemory>,
    ) -> Result<T> {
        if let Ok(result) = action() {
            return Ok(result);
        }
        let start = vm().platform.uptime();
        if self.is_compiler.get() && start < *COMPILER_QUIET_UNTIL.lock() {
            return Err(self.out_of_memory(message));
        }
        self.wait_for_compiler();
        vm().threads.trim_stacks();
        self.collect(Request::FullShrinking, "Memory Pool");
        self.await_verdict();
        // What dead objects own outside the heap is freed by cleaners, on their own thread.
        for milliseconds in [0, 1, 4, 16, 64] {
            self.block_until(Some(vm().platform.uptime() + Duration::from_millis(milliseconds)), || false);
            if let Ok(result) = action() {
                return Ok(result);
            }
        }
        if self.shed_code()
            && let Ok(result) = action()
        {
            return Ok(result);
        }
        if self.is_compiler.get() {
            *COMPILER_QUIET_UNTIL.lock() = start + (vm().platform.uptime() - start) * COMPILER_QUIET_FACTOR;
        }
        Err(self.out_of_memory(message))
    }

    /// Drops the compiled code that no frame runs if it takes much of the pool, and says whether it has. It is a safepoint.
    fn shed_code(&self) -> bool {
        let tolerated = vm().platform.memory().usage().total / CODE_SHARE;
        !self.is_compiler.get() && vm().code.shed_beyond(tolerated)
    }

    /// Makes sure that Rust's allocator can take about `bytes`: see [`Vm::can_spare`].
    pub fn reserve_memory(&self, bytes: usize, message: &str) -> Result<()> {
        self.with_memory(message, || vm().can_spare(bytes))
    }

    /// Takes the references that collections have notified, chained through `discovered`.
    pub fn take_pending_references(&self) -> Option<crate::Local> {
        vm().heap.take_pending().map(|head| crate::Local::new(self, head))
    }
}
