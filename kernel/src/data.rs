//! The data disk's place in the kernel: its thread, its waits, and its cache's share of memory.

use alloc::boxed::Box;
use core::time::Duration;

use ibrik_disk::{AnyDevice, Device};
use ibrik_platform::{Memory, MemoryUse, OutOfMemory, PAGE_SIZE, Region, SurroundWait, ThreadId};
use spin::Once;

use crate::fs::{FileSystem, Server, Threads, refuse_disk};
use crate::lock::Lock;
use crate::memory::layout::DISK_STACK;
use crate::memory::{self, Claimant};
use crate::platform::Kernel;
use crate::{machine, report, scheduler};

/// What a request for memory may need beside its own size: page tables, or one of the allocator's heaps.
const SLACK: usize = 512 << 10;

static DEVICE: Lock<Option<AnyDevice>> = Lock::new(None);
#[unsafe(link_section = ".data.saved")]
pub static SURROUND_WAIT: Once<SurroundWait> = Once::new();

/// Names the machine's data disk, before the kernel starts.
pub fn attach(device: AnyDevice) {
    *DEVICE.lock() = Some(device);
}

/// It is asked before the disk's thread runs.
pub fn is_attached() -> bool {
    DEVICE.lock().is_some()
}

/// The device of whichever boot is running, so that a snapshot holds no driver. Only the disk's thread has one.
struct Attached;

impl Attached {
    /// The driver blocks, so it leaves the lock meanwhile.
    fn with<T>(work: impl FnOnce(&mut dyn Device) -> T) -> T {
        let mut device = DEVICE.lock().take().expect("a disk is attached");
        let result = work(&mut device);
        attach(device);
        result
    }
}

impl Device for Attached {
    fn size(&self) -> u64 {
        Self::with(|device| device.size())
    }

    fn read(&mut self, offset: u64, buffer: &mut [u8]) -> ibrik_disk::Result<()> {
        Self::with(|device| device.read(offset, buffer))
    }

    fn write(&mut self, offset: u64, bytes: &[u8]) -> ibrik_disk::Result<()> {
        Self::with(|device| device.write(offset, bytes))
    }

    fn flush(&mut self) -> ibrik_disk::Result<()> {
        Self::with(|device| device.flush())
    }
}

/// Mounts the data disk if there is one, or ends the run with a message.
///
/// # Safety
/// It is called once.
pub unsafe fn mount(files: &'static FileSystem) {
    static MOUNTED: Once = Once::new();
    if !is_attached() {
        return;
    }
    memory::commit(DISK_STACK, Claimant::Program).unwrap_or_else(|_| report::out_of_memory());
    let first = scheduler::current();
    let serve = Box::new(move || {
        let server = Server::mount(files, Box::new(Attached), &Kernel).unwrap_or_else(|error| refuse_disk(error));
        MOUNTED.call_once(|| ());
        scheduler::unpark(first);
        server.run(|| Box::new(Attached))
    });
    // SAFETY: the stack is committed for good, and only this one call hands it out.
    unsafe { scheduler::spawn(DISK_STACK.end, serve, Box::new(|| ())) };
    while !MOUNTED.is_completed() {
        scheduler::park(None);
    }
}

impl Threads for Kernel {
    fn current(&self) -> ThreadId {
        scheduler::current()
    }

    fn uptime(&self) -> Duration {
        Duration::from_nanos(machine::uptime())
    }

    fn park(&self, deadline: Option<Duration>) {
        scheduler::park(deadline);
    }

    fn unpark(&self, thread: ThreadId) {
        scheduler::unpark(thread);
    }

    fn preemptibly(&self, work: &mut dyn FnMut()) {
        scheduler::set_preemptible(true);
        work();
        scheduler::set_preemptible(false);
    }

    fn away(&self, wait: &mut dyn FnMut()) {
        // SAFETY: whoever named the word keeps it valid until this thread replaces it or ends.
        match (SURROUND_WAIT.get(), unsafe { scheduler::poll_word().as_ref() }) {
            (Some(surround), Some(word)) => surround(word, wait),
            _ => wait(),
        }
    }
}

/// The pool as the program sees it: the disk's cache counts as available, and makes way.
pub struct ProgramMemory(pub &'static FileSystem);

impl ProgramMemory {
    fn make_room(&self, size: usize) {
        // A request that cannot be met should not cost the cache.
        if self.0.spare_memory() > 0 && size <= self.usage().available {
            self.0.make_room(size + size / 256 + SLACK);
        }
    }
}

impl Memory for ProgramMemory {
    fn commit(&self, region: Region) -> Result<(), OutOfMemory> {
        self.make_room(region.size());
        Kernel.commit(region)
    }

    fn commit_urgently(&self, region: Region) {
        self.make_room(region.size());
        Kernel.commit_urgently(region);
    }

    unsafe fn uncommit(&self, region: Region) {
        // SAFETY: the caller's promise.
        unsafe { Kernel.uncommit(region) }
    }

    fn allocate(&self, size: usize) -> Result<usize, OutOfMemory> {
        self.make_room(size);
        Kernel.allocate(size)
    }

    fn allocate_cache_page(&self) -> Result<usize, OutOfMemory> {
        self.make_room(PAGE_SIZE);
        Kernel.allocate_cache_page()
    }

    unsafe fn free(&self, address: usize, size: usize) {
        // SAFETY: the caller's promise.
        unsafe { Kernel.free(address, size) }
    }

    unsafe fn write_code(&self, address: usize, code: &[u8]) {
        // SAFETY: the caller's promise.
        unsafe { Kernel.write_code(address, code) }
    }

    fn withhold(&self, size: usize) {
        Kernel.withhold(size);
        // Rust's allocator cannot evict the cache.
        self.make_room(0);
    }

    fn usage(&self) -> MemoryUse {
        let usage = Kernel.usage();
        MemoryUse { available: usage.available + self.0.spare_memory(), ..usage }
    }
}
