//! What the virtual machine needs from the machine: one trait, [`Platform`], and a fixed address map.
//!
//! The kernel implements the trait. Nothing under `vm/` knows a device or a board.
#![no_std]

extern crate alloc;

pub mod address_space;
mod checkpoint;
pub mod devices;
pub mod diagnosis;
pub mod files;
pub mod network;

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use core::sync::atomic::AtomicUsize;
use core::time::Duration;

pub use address_space::{LARGE_PAGE_SIZE, PAGE_SIZE, Region};
pub use checkpoint::{CheckpointError, CheckpointKind, Restored};
pub use diagnosis::Diagnosis;
pub use files::Files;
pub use network::Network;

/// The frame pool cannot cover a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("out of memory")]
pub struct OutOfMemory;

/// The state of the frame pool, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryUse {
    /// All that the pool manages.
    pub total: usize,
    /// What [`Memory::commit`] can still give: free frames and evictable file pages, less the reserve.
    pub available: usize,
    /// What Rust's allocator can still take when nothing is available.
    pub reserve: usize,
}

/// A kernel thread. An id is never given to a second thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ThreadId(pub u64);

/// What the image asks the virtual machine to run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Command {
    /// A `java` command line without the program name; its paths are the guest's.
    pub arguments: Vec<String>,
    pub environment: Vec<(String, String)>,
    pub working_directory: String,
}

/// Where an image holds the JDK's `lib/` and `conf/`.
pub const JAVA_HOME: &str = "/jdk";

/// Where a machine's data disk is mounted.
pub const DATA_DIRECTORY: &str = "/data";

/// Runs a wait for the thread with this poll word.
pub type SurroundWait = fn(&AtomicUsize, &mut dyn FnMut());

/// The one pool of physical frames, seen through the regions of [`address_space`].
pub trait Memory: Sync {
    /// Backs a page-aligned, uncommitted part of a region with zeroed memory: all of it or none. It is writable, except
    /// in [`address_space::CODE`].
    ///
    /// It leaves a reserve in the pool, which only Rust's allocator and file faults may use.
    fn commit(&self, region: Region) -> Result<(), OutOfMemory>;

    /// As [`Memory::commit`], for what a thread needs to go on at all. It draws on the reserve, and ends the run with a
    /// message if that is gone too.
    fn commit_urgently(&self, region: Region);

    /// Returns the frames behind any committed, page-aligned range to the pool.
    ///
    /// # Safety
    /// Nothing may use the range until it is committed again.
    unsafe fn uncommit(&self, region: Region);

    /// Allocates memory for the program's own use, 16-byte aligned and uninitialised. Unlike Rust's allocator it
    /// leaves the reserve alone.
    fn allocate(&self, size: usize) -> Result<usize, OutOfMemory>;

    /// As [`Memory::allocate`], for a page that goes when memory is short. No block that stays keeps it from the pool then.
    fn allocate_cache_page(&self) -> Result<usize, OutOfMemory>;

    /// Frees a block from [`Memory::allocate`].
    ///
    /// # Safety
    /// `address` and `size` are those of one allocation, which nothing uses afterwards.
    unsafe fn free(&self, address: usize, size: usize);

    /// Writes machine code at `address` in [`address_space::CODE`] through a non-executable alias, and makes it visible
    /// to instruction fetch.
    ///
    /// # Safety
    /// The bytes that are overwritten are committed, and no CPU is running them.
    unsafe fn write_code(&self, address: usize, code: &[u8]);

    /// From now on keeps `size` bytes for Rust's allocator besides the reserve. They do not count as available.
    fn withhold(&self, size: usize);

    fn usage(&self) -> MemoryUse;
}

/// Threads. One is switched out only when it blocks or yields, unless it is pre-emptible.
pub trait Scheduler: Sync {
    /// Starts `body` on the stack below `stack_top`. `exited` runs on another stack once that one is out of use, and
    /// must not block.
    ///
    /// # Safety
    /// `stack_top` is 16-byte aligned, and the memory below it stays committed as far down as the thread reaches,
    /// plus [`INTERRUPT_STACK_USE`], until `exited` runs.
    unsafe fn spawn(
        &self,
        stack_top: usize,
        body: Box<dyn FnOnce() + Send>,
        exited: Box<dyn FnOnce() + Send>,
    ) -> ThreadId;

    fn current(&self) -> ThreadId;

    /// Blocks until this thread has a permit, which it takes, or until [`Platform::uptime`] reaches `deadline`.
    fn park(&self, deadline: Option<Duration>);

    /// Gives a thread its permit. It never switches threads, and does nothing if the thread has ended.
    fn unpark(&self, thread: ThreadId);

    /// Lets every other runnable thread go first.
    fn yield_now(&self);

    /// Names this thread's poll word. To ask for the CPU, because a time slice is over or a sleeper is due, the timer
    /// stores `usize::MAX` there; the thread then restores the word and calls [`Scheduler::yield_if_asked`].
    ///
    /// # Safety
    /// `word` is null or stays valid until it is replaced or the thread ends.
    unsafe fn set_poll_word(&self, word: *const AtomicUsize);

    /// Names a word in which this thread can read [`Scheduler::current_cpu`] from now on, without a call.
    ///
    /// # Safety
    /// As for [`Scheduler::set_poll_word`].
    unsafe fn set_cpu_word(&self, word: *const AtomicUsize);

    /// Switches threads if the timer has asked for it.
    fn yield_if_asked(&self);

    /// While this is on, the timer may switch this thread out at any instruction outside a kernel lock.
    fn set_preemptible(&self, preemptible: bool);

    /// Runs `pause` while every other thread is blocked, has yielded or is pre-emptible; none of them resumes
    /// non-pre-emptible work until it returns. Running threads are asked through their poll words.
    ///
    /// A thread that waits here for another's pause counts as stopped. Calls may nest. Every CPU passes a full memory
    /// barrier on the way, so an empty pause is the heavy side of an asymmetric fence.
    fn stop_the_world(&self, pause: &mut dyn FnMut());

    /// Within a pause, runs `work` on every CPU at once, the caller's too, and returns when all are done.
    ///
    /// `work` gets its CPU's index and at least 64 KB of stack. It may allocate, commit memory and take spin locks, but
    /// never blocks.
    fn in_parallel(&self, work: &(dyn Fn(usize) + Sync));

    /// One turn of a spin wait for another CPU. Where CPUs share the host's cores, it lets the others run.
    fn relax(&self);

    fn cpu_count(&self) -> usize;

    /// The CPU that runs this thread, below [`Scheduler::cpu_count`]. It holds until the thread is switched out.
    fn current_cpu(&self) -> usize;
}

/// The most that an interrupt or a file fault adds to the stack of the thread that it meets.
pub const INTERRUPT_STACK_USE: usize = 16 * 1024;

/// The most stack that starting a thread, or [`Scheduler::park`], needs with an interrupt on top.
pub const RESTING_STACK_USE: usize = 5 * 1024;

/// The machine.
pub trait Platform: Sync {
    fn memory(&self) -> &dyn Memory;

    fn scheduler(&self) -> &dyn Scheduler;

    /// The file system. Descriptors 0, 1 and 2 are the console.
    fn files(&self) -> &dyn Files;

    /// Has a thread with a poll word go through `surround` whenever it waits for the disk. It is called once.
    fn surround_disk_waits(&self, surround: SurroundWait);

    fn network(&self) -> &dyn Network;

    fn devices(&self) -> &dyn devices::Devices;

    fn diagnosis(&self) -> &dyn Diagnosis;

    fn command(&self) -> &Command;

    /// Monotonic time since boot.
    fn uptime(&self) -> Duration;

    /// Time since 1970-01-01 UTC.
    fn wall_clock(&self) -> Duration;

    /// Fills `bytes` from a cryptographic generator that the hardware seeds.
    fn fill_random(&self, bytes: &mut [u8]);

    /// Within a pause, saves the machine and ends it. It returns in each machine that is restored, still within the
    /// pause and before any other thread has run. The uptime goes on from where it was; memory and CPUs may differ.
    fn checkpoint(&self, kind: CheckpointKind) -> Result<Restored, CheckpointError>;

    /// Tells the host that is making a snapshot that the program listens, and blocks until it has warmed it up.
    fn await_warmup(&self);

    /// Blocks until a signal comes from outside, and gives Linux's number for it; the power button is `SIGTERM`. Only one
    /// thread calls it. Until then, a signal to stop ends the run.
    fn next_signal(&self) -> i32;

    /// Flushes the console and powers off with the program's exit status. The disk is left as by a crash.
    fn exit(&self, status: i32) -> !;

    /// Waits until the disk has all that was written, and exits. If the disk has failed, the status is not 0.
    fn shut_down(&self, status: i32) -> ! {
        let is_saved = self.files().sync_all().is_ok();
        self.exit(if is_saved || status != 0 { status } else { 1 })
    }
}
