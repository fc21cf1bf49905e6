//! A frame pool made of `mmap`, which insists on the contract of `Memory` and faults on any use of uncommitted pages.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use ibrik_platform::address_space::{HEAP, HEAP_TABLES};
use ibrik_platform::{Memory, MemoryUse, OutOfMemory, PAGE_SIZE, Region};

pub struct Pool {
    total: usize,
    used: AtomicUsize,
    /// When not zero, every commit whose number is a multiple of this fails, as if another thread had been quicker.
    pub failure_period: AtomicUsize,
    commits: AtomicUsize,
}

/// Maps fresh zeroed pages, where there must be none.
pub fn map(region: Region) {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED_NOREPLACE;
    // SAFETY: the flags forbid replacing a mapping.
    let address =
        unsafe { libc::mmap(region.start as _, region.size(), libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
    assert_eq!(address as usize, region.start, "{region:x?} is committed already");
}

impl Pool {
    /// An empty pool. The address space has room for one heap, so tests take turns through the guard.
    pub fn exclusive(total: usize) -> (&'static Self, MutexGuard<'static, ()>) {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        for region in [HEAP, HEAP_TABLES] {
            // SAFETY: only the heap of an earlier test lay there.
            unsafe { libc::munmap(region.start as _, region.size()) };
        }
        let pool = Self { total, used: 0.into(), failure_period: 0.into(), commits: 0.into() };
        (Box::leak(Box::new(pool)), turn)
    }

    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    /// Draws on the pool as another user would.
    pub fn take(&self, size: usize) -> Result<(), OutOfMemory> {
        let drawn = self.used.fetch_update(Relaxed, Relaxed, |used| Some(used + size).filter(|&sum| sum <= self.total));
        drawn.map(drop).map_err(|_| OutOfMemory)
    }

    pub fn give_back(&self, size: usize) {
        self.used.fetch_sub(size, Relaxed);
    }
}

impl Memory for Pool {
    fn commit(&self, region: Region) -> Result<(), OutOfMemory> {
        assert!(region.start.is_multiple_of(PAGE_SIZE) && region.end.is_multiple_of(PAGE_SIZE));
        assert!(HEAP.start <= region.start && region.end <= HEAP_TABLES.end);
        if (self.commits.fetch_add(1, Relaxed) + 1).is_multiple_of(self.failure_period.load(Relaxed)) {
            return Err(OutOfMemory);
        }
        self.take(region.size()).map(|()| map(region))
    }

    fn commit_urgently(&self, region: Region) {
        self.commit(region).unwrap();
    }

    unsafe fn uncommit(&self, region: Region) {
        // SAFETY: the caller's promise. `msync` fails unless the whole range is mapped.
        unsafe {
            assert_eq!(
                libc::msync(region.start as _, region.size(), libc::MS_ASYNC),
                0,
                "{region:x?} is not committed"
            );
            libc::munmap(region.start as _, region.size());
        }
        self.give_back(region.size());
    }

    fn allocate(&self, _size: usize) -> Result<usize, OutOfMemory> {
        unreachable!("the heap only commits")
    }

    fn allocate_cache_page(&self) -> Result<usize, OutOfMemory> {
        unreachable!("the heap only commits")
    }

    unsafe fn free(&self, _address: usize, _size: usize) {
        unreachable!("the heap only commits")
    }

    unsafe fn write_code(&self, _address: usize, _code: &[u8]) {
        unreachable!("the heap only commits")
    }

    fn withhold(&self, _size: usize) {
        unreachable!("the heap only commits")
    }

    fn usage(&self) -> MemoryUse {
        MemoryUse { total: self.total, available: self.total - self.used(), reserve: 0 }
    }
}
