//! The work that any CPU may take in an evacuation, and the agreement that there is none left.
//!
//! The lock publishes the objects that a task names. The counters only say when to look or to stop, so they are
//! relaxed: whoever adds a task takes it back unless another does.

use alloc::vec::Vec;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use ibrik_platform::{Region, Scheduler};
use spin::Mutex;

use crate::g1::region::{REGION_SIZE, RegionId};

/// An array's cards are where most of the work can lie, so a region is handed out in parts.
const PARTS: usize = 4;

pub(super) enum Task {
    /// Scan copies that follow each other.
    Copies(Region),
    /// Scan a part of a large object.
    Slice(Region),
    /// Scan the retained objects of a region that found no room on a stack.
    Spilled(RegionId),
}

pub(super) struct Queue {
    scheduler: &'static dyn Scheduler,
    tasks: Mutex<Vec<Task>>,
    length: AtomicUsize,
    /// What each old region held before the pause.
    sources: Vec<Region>,
    next_part: AtomicUsize,
    busy: AtomicUsize,
    waiting: AtomicUsize,
}

impl Queue {
    pub fn new(sources: Vec<Region>, scheduler: &'static dyn Scheduler) -> Self {
        let [length, next_part, busy, waiting] = Default::default();
        Self { scheduler, tasks: Mutex::default(), length, sources, next_part, busy, waiting }
    }

    pub fn push(&self, task: Task) {
        let mut tasks = self.tasks.lock();
        tasks.push(task);
        self.length.store(tasks.len(), Relaxed);
    }

    pub fn pop(&self) -> Option<Task> {
        if self.length.load(Relaxed) == 0 {
            return None;
        }
        let mut tasks = self.tasks.lock();
        tasks.pop().inspect(|_| self.length.store(tasks.len(), Relaxed))
    }

    /// A part of an old region whose cards nobody has scanned. It may be empty.
    pub fn next_source(&self) -> Option<Region> {
        let index = self.next_part.fetch_add(1, Relaxed);
        let source = self.sources.get(index / PARTS)?;
        let start = source.start + index % PARTS * (REGION_SIZE / PARTS);
        Some(Region { start, end: source.end.clamp(start, start + REGION_SIZE / PARTS) })
    }

    /// Whether a CPU waits for a task.
    #[inline(always)]
    pub fn is_hungry(&self) -> bool {
        self.waiting.load(Relaxed) > self.length.load(Relaxed)
    }

    pub fn join(&self) {
        self.busy.fetch_add(1, Relaxed);
    }

    pub fn leave(&self) {
        self.busy.fetch_sub(1, Relaxed);
    }

    /// For a CPU that has left: waits for a task, and tells whether one has come before all others have left too.
    pub fn wait(&self) -> bool {
        self.waiting.fetch_add(1, Relaxed);
        while self.length.load(Relaxed) == 0 && self.busy.load(Relaxed) > 0 {
            self.scheduler.relax();
        }
        self.waiting.fetch_sub(1, Relaxed);
        self.length.load(Relaxed) > 0 || self.busy.load(Relaxed) > 0
    }
}
