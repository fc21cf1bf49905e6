//! A thread of the virtual machine: its state, its safepoint polls and its ways of giving up the CPU.
//!
//! Whatever can reach a safepoint takes a `&Thread`. The type is not `Sync`, so a closure that must be `Send` cannot
//! reach one; that is how raw views of the heap and the native state are kept apart from collections.

mod census;
mod cpu_clock;
mod freeze;
mod gate;
mod java;
pub mod monitor;
mod parts;
pub mod publication;
mod registry;
mod snapshot;
mod spin;
mod stack;
mod stalls;
mod waker;
mod walk;

use alloc::collections::BTreeMap;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::cell::{Cell, RefCell, UnsafeCell};
use core::sync::atomic::{AtomicUsize, Ordering};
use core::time::Duration;

use ibrik_heap::{AllocationBuffer, Request};

pub use gate::Unfinished;
pub use java::Status;
pub use parts::PART_LENGTH;
pub use registry::Threads;
pub use snapshot::{Snapshot, TOO_MANY_FRAMES};
use stack::{GrowthError, Stack};
pub use stalls::Stalls;
pub use waker::Waker;
pub use walk::Activation;

pub use self::spin::Mutex;

use crate::compiled::{loans, stack_pointer};
use crate::interpreter::{Execution, Frame};
use crate::object::handle::{Root, RootPool};
use crate::{Class, Loader, Local, Object, Result, Thrown, vm};

/// Where compiled code and the stubs find a thread's fields.
pub mod offsets {
    use core::mem::offset_of;

    use ibrik_heap::AllocationBuffer;

    use super::Thread;

    pub const STACK_LIMIT: usize = offset_of!(Thread, stack_limit);
    pub const CPU: usize = offset_of!(Thread, cpu);
    pub const BUFFER_TOP: usize = offset_of!(Thread, buffer) + offset_of!(AllocationBuffer, top);
    pub const BUFFER_END: usize = offset_of!(Thread, buffer) + offset_of!(AllocationBuffer, end);
    pub const EXCEPTION: usize = offset_of!(Thread, exception);
    pub const LOCKS_TOP: usize = offset_of!(Thread, locks) + super::monitor::LockStack::TOP;
    pub const LOCKS_END: usize = offset_of!(Thread, locks) + super::monitor::LockStack::END;
    pub const JAVA_THREAD: usize = offset_of!(Thread, java_thread);
    pub const SERVICE_RESULT: usize = offset_of!(Thread, service_result);
    pub const STRESS_COUNTDOWN: usize = offset_of!(Thread, stress_countdown);
    pub const LOANS: usize = offset_of!(Thread, loans);
    pub const LEAVING_FRAME: usize = offset_of!(Thread, leaving_frame);
}

/// It has its cache lines to itself, since it changes with every allocation and call.
#[repr(C, align(64))]
pub struct Thread {
    /// The lowest stack pointer that passes a check, and also the poll word: the scheduler sets it to `usize::MAX`,
    /// so one comparison serves both. It carries no other data, so reading it is relaxed.
    stack_limit: AtomicUsize,
    /// The index of the CPU that runs the thread, which the scheduler keeps here for compiled code.
    cpu: AtomicUsize,
    /// The CPU's buffer, while this thread has the CPU.
    pub(crate) buffer: UnsafeCell<AllocationBuffer>,
    /// What is being thrown.
    pub(crate) exception: Root,
    locks: monitor::LockStack,
    java_thread: Root,
    /// What a service that preserves all registers gives back, and the frame that its stub returns from.
    pub(crate) service_result: Cell<u64>,
    pub(crate) leaving_frame: Cell<usize>,
    /// The guards that may still pass under `-XX:+DeoptimizeALot`.
    pub(crate) stress_countdown: Cell<i32>,
    /// The innermost frame. The interpreter's stack is free from its stack pointer up.
    pub(crate) top_frame: Cell<*mut Frame>,
    /// The innermost call of the interpreter.
    pub(crate) execution: Cell<*const Execution>,
    pub(crate) stack: Stack,
    pub(crate) locals: RootPool,
    /// The frames whose callee returns to the interpreter instead, each with the address that it had.
    pub(crate) redirected: RefCell<BTreeMap<usize, usize>>,
    /// The classes whose supertypes the thread is loading, and those that it is initialising.
    pub(crate) defining: RefCell<Vec<(&'static Loader, &'static [u8])>>,
    pub(crate) initializing: RefCell<Vec<&'static Class>>,
    blocked_on: Root,
    stalls: stalls::StallRecord,
    cpu_clock: cpu_clock::CpuClock,
    scoped_value_cache: Root,
    waker: ::spin::Once<Arc<Waker>>,
    hash_state: Cell<u32>,
    /// Set while the thread builds an `OutOfMemoryError` or `StackOverflowError`, which must not recurse.
    pub(crate) failing: Cell<bool>,
    pub(crate) is_compiler: Cell<bool>,
    is_at_gate: Cell<bool>,
    pub(crate) loans: loans::Area,
}

impl Thread {
    fn new(stack: Stack) -> Self {
        Self {
            stack_limit: AtomicUsize::new(stack.machine_limit()),
            cpu: AtomicUsize::new(0),
            buffer: UnsafeCell::new(AllocationBuffer::EMPTY),
            exception: Root::default(),
            locks: monitor::LockStack::new(),
            java_thread: Root::default(),
            service_result: Cell::new(0),
            leaving_frame: Cell::new(0),
            stress_countdown: Cell::new(0),
            top_frame: Cell::new(core::ptr::null_mut()),
            execution: Cell::new(core::ptr::null()),
            stack,
            locals: RootPool::new(),
            redirected: RefCell::default(),
            defining: RefCell::default(),
            initializing: RefCell::default(),
            blocked_on: Root::default(),
            stalls: stalls::StallRecord::default(),
            cpu_clock: cpu_clock::CpuClock::default(),
            scoped_value_cache: Root::default(),
            waker: ::spin::Once::new(),
            hash_state: Cell::new(1),
            failing: Cell::new(false),
            is_compiler: Cell::new(false),
            is_at_gate: Cell::new(false),
            loans: loans::Area::new(),
        }
    }

    /// # Safety
    /// `word` is a poll word that the scheduler has been given, and its thread is the caller or is interrupted.
    pub(crate) unsafe fn of_poll_word(word: &AtomicUsize) -> &Self {
        // SAFETY: the virtual machine gives the scheduler no word but this field.
        unsafe { &*word.as_ptr().byte_sub(offsets::STACK_LIMIT).cast() }
    }

    pub fn waker(&self) -> &Arc<Waker> {
        self.waker.get().expect("a thread has its waker before it runs")
    }

    /// Starts throwing `exception`.
    pub fn throw(&self, exception: &Object) -> Thrown {
        publication::order_stores();
        self.exception.set(Object::word(Some(exception)));
        Thrown(())
    }

    /// Ends a throw, and gives what was thrown.
    pub fn catch(&self, _: Thrown) -> Local {
        let exception = self.read(&self.exception).expect("a throw has an exception");
        self.exception.set(0);
        exception
    }

    fn read(&self, root: &Root) -> Option<Local> {
        root.object().map(|object| object.to_local(self))
    }

    pub fn scoped_value_cache(&self) -> Option<Local> {
        self.read(&self.scoped_value_cache)
    }

    pub fn set_scoped_value_cache(&self, cache: Option<&Object>) {
        self.scoped_value_cache.set(Object::word(cache));
    }

    /// The next number of this thread's xorshift generator, for identity hashes.
    pub(crate) fn next_hash(&self) -> u32 {
        let mut state = self.hash_state.get();
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
        self.hash_state.set(state);
        state
    }

    #[inline(always)]
    pub(crate) fn is_asked_to_yield(&self) -> bool {
        self.stack_limit.load(Ordering::Relaxed) == usize::MAX
    }

    /// A safepoint: lets other threads run, or stops for a pause, if the scheduler has asked for it.
    #[inline]
    pub fn poll(&self) {
        if self.is_asked_to_yield() {
            self.answer_poll();
        }
    }

    /// The word is restored first, so that a request that arrives meanwhile is not lost. That takes a full
    /// fence before the scheduler looks for one, since another CPU may be making it.
    #[cold]
    pub(crate) fn answer_poll(&self) {
        self.stack_limit.store(self.stack.machine_limit(), Ordering::Relaxed);
        core::sync::atomic::fence(Ordering::SeqCst);
        self.resting(|| vm().platform.scheduler().yield_if_asked());
    }

    /// Makes sure of headroom on the machine's stack. Rust code calls it before it recurses. It is a safepoint.
    #[inline]
    pub fn check_stack(&self) -> Result<()> {
        if self.needs_stack_check() { self.check_stack_slowly(stack_pointer()) } else { Ok(()) }
    }

    /// As [`Thread::check_stack`], for Rust code that needs `bytes` more than the usual headroom.
    pub fn reserve_stack(&self, bytes: usize) -> Result<()> {
        let pointer = stack_pointer() - bytes;
        self.stack.promise(pointer);
        self.check_stack_slowly(pointer)
    }

    #[inline(always)]
    pub(crate) fn needs_stack_check(&self) -> bool {
        stack_pointer() < self.stack_limit.load(Ordering::Relaxed)
    }

    #[cold]
    pub(crate) fn check_stack_slowly(&self, pointer: usize) -> Result<()> {
        let grown =
            if pointer < self.stack.machine_limit() { self.grow(|stack| stack.grow_machine(pointer)) } else { Ok(()) };
        grown.inspect(|()| self.answer_poll())
    }

    /// Makes the interpreter's stack reach `end`. It is a safepoint.
    #[inline(always)]
    pub(crate) fn reserve_interpreter_stack(&self, end: *const u64) -> Result<()> {
        let end = end as usize;
        if end > self.stack.interpreter_limit() { self.grow(|stack| stack.grow_interpreter(end)) } else { Ok(()) }
    }

    /// As [`Thread::reserve_interpreter_stack`], for frames that already exist in compiled form and so cannot overflow.
    pub(crate) fn force_interpreter_stack(&self, end: *const u64) {
        let end = end as usize;
        if end > self.stack.interpreter_limit() && self.stack.force_interpreter(end).is_err() {
            vm().abort("a thread's stack is too small for the frames that leave compiled code; raise -Xss");
        }
    }

    #[cold]
    fn grow(&self, grow: impl Fn(&Stack) -> core::result::Result<(), GrowthError>) -> Result<()> {
        let mut outcome = grow(&self.stack);
        if matches!(outcome, Err(GrowthError::OutOfMemory)) {
            self.collect(Request::FullShrinking, "Stack Growth");
            outcome = grow(&self.stack);
        }
        outcome.map_err(|_| self.stack_overflow())
    }

    /// Runs something that may give up the CPU, such as a read from the console. Collections may happen meanwhile.
    pub fn blocking<T>(&self, action: impl FnOnce() -> T) -> T {
        vm().buffers.swap(self);
        self.cpu_clock.pause();
        let result = action();
        self.cpu_clock.resume();
        vm().buffers.swap(self);
        self.pass_gate();
        result
    }

    /// Runs long work in the native state, where the timer may pre-empt it and it counts as stopped. `work` touches
    /// no object and takes no lock of the virtual machine.
    pub fn native<T>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.blocking(|| {
            let scheduler = vm().platform.scheduler();
            scheduler.set_preemptible(true);
            let result = work();
            scheduler.set_preemptible(false);
            result
        })
    }

    /// Blocks until woken or until the uptime reaches `deadline`. It may also return for no reason.
    pub fn block(&self, deadline: Option<Duration>) {
        self.resting(|| vm().platform.scheduler().park(deadline));
    }

    /// Gives up the CPU in a way that needs no headroom. There may be more such threads than memory for theirs.
    fn resting(&self, switch: impl FnOnce()) {
        let was_trimmed = self.blocking(|| {
            self.stack.rest(stack_pointer());
            switch();
            self.stack.wake()
        });
        if was_trimmed {
            self.make_up_for_headroom();
        }
    }

    /// Follows the return of a stack's headroom: adopts its new limit, and takes that of others if there is too much.
    #[cold]
    fn make_up_for_headroom(&self) {
        let limit = |old| (old != usize::MAX).then(|| self.stack.machine_limit());
        let _ = self.stack_limit.fetch_update(Ordering::Relaxed, Ordering::Relaxed, limit);
        vm().threads.limit_headroom();
    }

    /// Blocks until `done` holds or the uptime reaches `deadline`, and says which. Whoever makes `done` true wakes
    /// the thread.
    pub fn block_until(&self, deadline: Option<Duration>, mut done: impl FnMut() -> bool) -> bool {
        loop {
            if done() {
                return true;
            }
            if deadline.is_some_and(|deadline| vm().platform.uptime() >= deadline) {
                return false;
            }
            self.block(deadline);
        }
    }

    pub fn yield_now(&self) {
        self.resting(|| vm().platform.scheduler().yield_now());
    }

    /// Offers every root of this thread, which is stopped.
    pub(crate) fn visit_roots(&self, visit: &mut impl FnMut(*mut u64)) {
        for root in [&self.exception, &self.java_thread, &self.blocked_on, &self.scoped_value_cache] {
            visit(root.as_pointer());
        }
        self.locals.visit(visit);
        self.locks.visit(visit);
        self.visit_frame_roots(visit);
    }
}

/// Threads that wait for one condition of the virtual machine's own.
#[derive(Default)]
pub struct WaitQueue(Mutex<Vec<Arc<Waker>>>);

impl WaitQueue {
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    /// Blocks until `done` holds or the uptime reaches `deadline`, and says which. Whoever makes `done` true calls
    /// [`WaitQueue::wake_all`] afterwards.
    pub fn wait_until(&self, thread: &Thread, deadline: Option<Duration>, done: impl FnMut() -> bool) -> bool {
        self.0.lock().push(thread.waker().clone());
        let outcome = thread.block_until(deadline, done);
        let mut waiters = self.0.lock();
        let index = waiters.iter().position(|waiter| Arc::ptr_eq(waiter, thread.waker()));
        waiters.swap_remove(index.expect("only a waiter removes itself"));
        outcome
    }

    pub fn wake_all(&self) {
        self.0.lock().iter().for_each(|waiter| waiter.wake());
    }
}
