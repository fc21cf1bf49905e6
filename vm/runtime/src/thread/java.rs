//! A thread's tie to its `java.lang.Thread`: start, end, status, interrupts, sleeping and parking.

use alloc::sync::Arc;

use core::sync::atomic::{AtomicU64, Ordering};
use core::time::Duration;

use super::{Thread, Waker, monitor};
use crate::known::{self, KnownField, KnownMethod, Reference};
use crate::{Local, Object, Result, errors, vm};

static ADDRESS: KnownField<i64> = KnownField::new(&known::THREAD, "eetop");
static INTERRUPTED: KnownField<bool> = KnownField::new(&known::THREAD, "interrupted");
static HOLDER: KnownField<Reference> = KnownField::new(&known::THREAD, "holder");
static STATUS: KnownField<i32> = KnownField::new(&known::THREAD_HOLDER, "threadStatus");
static DAEMON: KnownField<bool> = KnownField::new(&known::THREAD_HOLDER, "daemon");
static STACK_SIZE: KnownField<i64> = KnownField::new(&known::THREAD_HOLDER, "stackSize");
static RUN: KnownMethod = KnownMethod::new(&known::THREAD, "run", "()V");
static EXIT: KnownMethod = KnownMethod::new(&known::THREAD, "exit", "()V");
static UNCAUGHT: KnownMethod =
    KnownMethod::new(&known::THREAD, "dispatchUncaughtException", "(Ljava/lang/Throwable;)V");

const DEFAULT_STACK_SIZE: usize = 1 << 20;
const SMALLEST_STACK_SIZE: usize = 128 << 10;
/// A thread that starts more lets them run, so that a burst of short threads gets by with a few stacks.
const MOST_UNSTARTED: usize = 16;

/// The values of `threadStatus`, which are the thread state bits of JVM TI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Terminated = 0x2,
    Runnable = 0x5,
    Sleeping = 0xe1,
    Waiting = 0x191,
    TimedWaiting = 0x1a1,
    Parked = 0x291,
    TimedParked = 0x2a1,
    Blocked = 0x401,
}

impl Thread {
    /// How far each stack of a Java thread may grow, if it asks for `requested` bytes or leaves the choice to `-Xss`.
    /// It is twice the figure, so that a program recurses at least as deep as it does on other virtual machines.
    pub fn java_stack_size(requested: Option<usize>) -> usize {
        let size = requested.or(vm().options.stack_size).filter(|&size| size > 0).unwrap_or(DEFAULT_STACK_SIZE);
        size.max(SMALLEST_STACK_SIZE).saturating_mul(2)
    }

    /// `Thread.currentThread`.
    pub fn java_thread(&self) -> Option<Local> {
        self.read(&self.java_thread)
    }

    /// Other threads read the root while this one runs. Release and acquire publish the object.
    fn java_thread_word(&self) -> &AtomicU64 {
        // SAFETY: the root is an aligned word, which outside a pause changes only through this.
        unsafe { AtomicU64::from_ptr(self.java_thread.as_pointer()) }
    }

    /// The `java.lang.Thread` of a thread that may be running.
    pub(super) fn java_thread_of(&self, other: &Thread) -> Option<Local> {
        // SAFETY: the root holds an object or null, and no pause comes between.
        unsafe { Local::from_word(self, other.java_thread_word().load(Ordering::Acquire)) }
    }

    /// Makes `java_thread` stand for this thread. Its constructor may run afterwards.
    pub fn attach(&self, java_thread: &Object) {
        self.java_thread_word().store(Object::word(Some(java_thread)), Ordering::Release);
        ADDRESS.set(java_thread, core::ptr::from_ref(self) as i64);
        vm().statistics.note_thread_start();
    }

    pub fn set_status(&self, status: Status) {
        self.set_status_of(self, status);
    }

    pub(super) fn status_of(&self, java_thread: &Object) -> i32 {
        HOLDER.get(self, java_thread).map_or(Status::Runnable as i32, |holder| STATUS.get(&holder))
    }

    pub(super) fn set_status_of(&self, other: &Thread, status: Status) {
        other.stalls.note(status);
        if let Some(holder) = other.java_thread.object().and_then(|thread| HOLDER.get(self, thread)) {
            STATUS.set(&holder, status as i32);
        }
    }

    pub(super) fn with_status<T>(&self, status: Status, wait: impl FnOnce() -> T) -> T {
        self.set_status(status);
        let result = wait();
        self.set_status(Status::Runnable);
        result
    }

    /// `Thread.start`.
    pub fn start(&self, java_thread: &Object) -> Result<()> {
        let holder = HOLDER.get(self, java_thread).expect("a thread that starts has a holder");
        let size = Self::java_stack_size(usize::try_from(STACK_SIZE.get(&holder)).ok().filter(|&size| size > 0));
        let essential = usize::from(!DAEMON.get(&holder));
        let threads = &vm().threads;
        let prepare = |thread: &Thread| {
            thread.attach(java_thread);
            STATUS.set(&holder, Status::Runnable as i32);
            threads.essential.fetch_add(essential, Ordering::Relaxed);
            threads.unstarted.fetch_add(1, Ordering::Relaxed);
        };
        let body = move |thread: &Thread| {
            threads.unstarted.fetch_sub(1, Ordering::Relaxed);
            let java_thread = thread.java_thread().expect("it was attached");
            let outcome = RUN.call(thread, &[(&java_thread).into()]);
            thread.finish(outcome.map(drop));
            threads.essential.fetch_sub(essential, Ordering::Relaxed);
            threads.ended.wake_all();
        };
        let what = "unable to create native thread: possibly out of memory or process/resource limits reached";
        self.with_memory(what, || vm().can_spare(0).and_then(|()| threads.spawn_with(size, prepare, body)))?;
        if threads.unstarted.load(Ordering::Relaxed) >= MOST_UNSTARTED {
            self.yield_now();
        }
        Ok(())
    }

    /// Ends the Java thread, whose work had `outcome`: reports an uncaught exception and wakes those who join it.
    /// Afterwards this thread may attach another.
    pub fn finish(&self, outcome: Result<()>) {
        let uncaught = outcome.err().map(|thrown| self.catch(thrown));
        let Some(java_thread) = self.java_thread() else { return };
        if let Some(exception) = uncaught
            && let Err(thrown) = UNCAUGHT.call(self, &[(&java_thread).into(), (&exception).into()])
        {
            let name = self.catch(thrown).class().java_name();
            vm().print_error(format_args!("\nException: {name} thrown from the UncaughtExceptionHandler\n"));
        }
        if let Err(thrown) = EXIT.call(self, &[(&java_thread).into()]) {
            self.catch(thrown);
        }
        monitor::enter(self, &java_thread);
        self.set_status(Status::Terminated);
        ADDRESS.set(&java_thread, 0);
        vm().statistics.note_thread_end();
        monitor::wake_waiters(self, &java_thread, usize::MAX);
        monitor::exit_all(self);
        self.java_thread_word().store(0, Ordering::Release);
    }

    /// Looks at the thread behind a Java thread that is alive. Its address alone may have passed to another.
    pub(super) fn behind<T>(java_thread: &Object, look: impl FnOnce(&Thread) -> T) -> Option<T> {
        let is_its =
            |thread: &Thread| thread.java_thread_word().load(Ordering::Acquire) == Object::word(Some(java_thread));
        vm().threads.find(ADDRESS.get(java_thread), |thread| is_its(thread).then(|| look(thread)))?
    }

    /// The waker of a Java thread that is alive.
    pub fn waker_of(java_thread: &Object) -> Option<Arc<Waker>> {
        Self::behind(java_thread, |thread| thread.waker().clone())
    }

    pub fn is_interrupted(&self) -> bool {
        self.java_thread.object().is_some_and(|thread| INTERRUPTED.get(thread))
    }

    /// Restores the status that an `InterruptedException` has cleared.
    pub fn set_interrupted(&self) {
        if let Some(thread) = self.java_thread.object() {
            INTERRUPTED.set(thread, true);
        }
    }

    /// Throws `InterruptedException` if the thread is interrupted, and clears that status.
    pub(super) fn check_interrupt(&self, message: Option<&str>) -> Result<()> {
        match self.java_thread.object() {
            Some(thread) if INTERRUPTED.get(thread) => {
                INTERRUPTED.set(thread, false);
                Err(self.raise_optional(&errors::INTERRUPTED, message))
            }
            _ => Ok(()),
        }
    }

    /// `Thread.sleep`.
    pub fn sleep(&self, duration: Duration) -> Result<()> {
        if duration.is_zero() {
            self.yield_now();
        } else {
            let deadline = vm().platform.uptime().checked_add(duration);
            self.with_status(Status::Sleeping, || self.block_until(deadline, || self.is_interrupted()));
        }
        self.check_interrupt(Some("sleep interrupted"))
    }

    /// `LockSupport.park`, until the uptime reaches `deadline`.
    pub fn park(&self, deadline: Option<Duration>) {
        self.waker().take_permit(|is_given| {
            let status = if deadline.is_some() { Status::TimedParked } else { Status::Parked };
            if !self.is_interrupted() {
                self.with_status(status, || self.block_until(deadline, || is_given() || self.is_interrupted()));
            }
        });
    }
}
