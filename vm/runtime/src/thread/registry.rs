//! All threads: starting them, finding them, and waiting for the last that keeps the program alive.

use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::ptr::NonNull;
use core::sync::atomic::{AtomicUsize, Ordering};

use hashbrown::HashSet;
use ibrik_platform::OutOfMemory;

use super::gate::Gate;
use super::spin::Sharded;
use super::stack::{HEADROOM, Stacks};
use super::{Mutex, Stack, Thread, WaitQueue, Waker};
use crate::{Local, vm};

/// Stacks may hold one part in so many of memory as headroom before those of resting threads lose theirs.
const HEADROOM_SHARE: usize = 16;

/// The address of a thread that has not ended. Java keeps it in `Thread.eetop`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ThreadAddress(pub NonNull<Thread>);

// SAFETY: other threads go through it only to the waker and to a resting stack, or while the world is stopped.
unsafe impl Send for ThreadAddress {}

#[derive(Default)]
pub struct Threads {
    live: Sharded<HashSet<ThreadAddress>>,
    /// Started threads that are no daemons. The wait queue's lock orders it.
    pub(super) essential: AtomicUsize,
    /// Java threads that have been started and have not run yet. It only steers, so it is relaxed.
    pub(super) unstarted: AtomicUsize,
    pub(super) ended: WaitQueue,
    pub(super) stacks: Stacks,
    pub(crate) gate: Gate,
    /// The number of stacks with headroom that the last trimming left. It only steers, so it is relaxed.
    left_roomy: AtomicUsize,
}

impl Threads {
    /// Starts a thread that Java does not know yet, and whose stacks may each grow to `stack_size`.
    pub fn spawn(
        &self,
        stack_size: usize,
        body: impl FnOnce(&Thread) + Send + 'static,
    ) -> Result<Arc<Waker>, OutOfMemory> {
        self.spawn_with(stack_size, |_| (), body)
    }

    /// `prepare` sees the thread before it runs.
    pub(super) fn spawn_with(
        &self,
        stack_size: usize,
        prepare: impl FnOnce(&Thread),
        body: impl FnOnce(&Thread) + Send + 'static,
    ) -> Result<Arc<Waker>, OutOfMemory> {
        let thread: &Thread = Box::leak(Box::new(Thread::new(Stack::new(stack_size)?)));
        let address = ThreadAddress(NonNull::from(thread));
        let scheduler = vm().platform.scheduler();
        let run = Box::new(move || address.run(body));
        let exited = Box::new(move || address.free());
        // The new thread takes this lock first, and so does whoever learns of it from `prepare`. Both find its waker.
        let mut live = self.list_for(address).lock();
        prepare(thread);
        live.insert(address);
        // SAFETY: the stack is committed with headroom, grows before it is used, and is freed by `exited`.
        let id = unsafe { scheduler.spawn(thread.stack.middle(), run, exited) };
        let waker = Arc::new(Waker::new(id));
        thread.hash_state.set((id.0 as u32).wrapping_mul(0x9e37_79b9) | 1);
        Ok(thread.waker.call_once(|| waker).clone())
    }

    fn list_for(&self, address: ThreadAddress) -> &Mutex<HashSet<ThreadAddress>> {
        self.live.of(address.0.addr().get())
    }

    /// Runs `pause` while all other threads are stopped. It is a safepoint: other pauses, collections among them, may
    /// come first, so `pause` must find for itself whatever they could outdate.
    pub fn while_stopped<T>(&self, pause: impl FnOnce() -> T) -> T {
        let (mut pause, mut result) = (Some(pause), None);
        loop {
            let mut unless_frozen =
                || result = pause.take_if(|_| !self.gate.freeze.holds_caller()).map(|pause| pause());
            vm().platform.scheduler().stop_the_world(&mut unless_frozen);
            match result {
                Some(result) => return result,
                None => self.gate.freeze.wait_for_thaw(),
            }
        }
    }

    /// Looks at the thread whose address a Java thread holds, if it has not ended.
    pub(super) fn find<T>(&self, address: i64, look: impl FnOnce(&Thread) -> T) -> Option<T> {
        let address = ThreadAddress(NonNull::new(address as *mut Thread)?);
        // SAFETY: a thread leaves the set, under this lock, before it is freed.
        self.list_for(address).lock().get(&address).map(|found| look(unsafe { found.0.as_ref() }))
    }

    /// Visits every thread. Unless the world is stopped, `visit` keeps to what threads share.
    pub(crate) fn for_each(&self, mut visit: impl FnMut(&Thread)) {
        for list in self.live.all() {
            // SAFETY: as in `find`.
            list.lock().iter().for_each(|address| visit(unsafe { address.0.as_ref() }));
        }
    }

    /// Takes the headroom away from every resting thread, and frees the stacks that ended ones have left.
    pub(crate) fn trim_stacks(&self) {
        self.stacks.release_spares();
        self.for_each(|thread| thread.stack.trim());
        self.left_roomy.store(self.stacks.roomy.load(Ordering::Relaxed), Ordering::Relaxed);
    }

    /// Trims once the headroom that was added since the last time is a notable part of memory, or of what is left.
    pub(super) fn limit_headroom(&self) {
        let added = self.stacks.roomy.load(Ordering::Relaxed).saturating_sub(self.left_roomy.load(Ordering::Relaxed));
        let pool = vm().platform.memory().usage();
        if added * HEADROOM > (pool.total / HEADROOM_SHARE).min(pool.available + pool.total / 256) {
            self.trim_stacks();
        }
    }

    /// The `java.lang.Thread` of every thread that has one.
    pub fn java_threads(&self, thread: &Thread) -> Vec<Local> {
        let mut all = Vec::new();
        self.for_each(|other| all.extend(thread.java_thread_of(other)));
        all
    }

    /// Blocks until only daemons are left.
    pub fn wait_for_essential(&self, thread: &Thread) {
        self.ended.wait_until(thread, None, || self.essential.load(Ordering::Relaxed) == 0);
    }
}

impl ThreadAddress {
    fn run(self, body: impl FnOnce(&Thread)) {
        let vm = vm();
        drop(vm.threads.list_for(self).lock());
        // SAFETY: the thread is freed only after this has returned.
        let thread = unsafe { self.0.as_ref() };
        thread.stack.wake();
        // SAFETY: as above.
        unsafe {
            vm.platform.scheduler().set_poll_word(&thread.stack_limit);
            vm.platform.scheduler().set_cpu_word(&thread.cpu);
        }
        vm.buffers.swap(thread);
        let mut bottom = crate::interpreter::Frame::bottom(thread.stack.middle() as *mut u64);
        thread.top_frame.set(&raw mut bottom);
        thread.cpu_clock.resume();
        thread.make_up_for_headroom();
        thread.rest_until_thaw();
        body(thread);
        vm.buffers.swap(thread);
        // A thread that has waited for a pause may have changed CPUs with its buffer, and so got another back.
        // SAFETY: only the thread itself uses its buffer while it runs.
        vm.heap.retire(unsafe { &mut *thread.buffer.get() });
        vm.threads.list_for(self).lock().remove(&self);
    }

    fn free(self) {
        // SAFETY: it came from a box, and the thread has ended and left the set.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}
