//! The figures that `java.lang.management` reports. They guard no data, so all their accesses are relaxed.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use core::time::Duration;

use ibrik_heap::{CollectionKind, Report};
use ibrik_options::Options;

use crate::vm;

/// How often something has happened, and how long it has taken in all.
#[derive(Default)]
pub struct Tally {
    count: AtomicU64,
    nanoseconds: AtomicU64,
}

impl Tally {
    pub(crate) fn add(&self, time: Duration) {
        self.count.fetch_add(1, Relaxed);
        self.nanoseconds.fetch_add(time.as_nanos() as u64, Relaxed);
    }

    fn clear(&self) {
        self.count.store(0, Relaxed);
        self.nanoseconds.store(0, Relaxed);
    }

    pub fn count(&self) -> u64 {
        self.count.load(Relaxed)
    }

    pub fn time(&self) -> Duration {
        Duration::from_nanos(self.nanoseconds.load(Relaxed))
    }
}

/// The bytes of one kind of memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub used: usize,
    pub committed: usize,
}

/// When a collection has run, by [`Statistics::run_time`], and the heap around it.
#[derive(Clone, Copy)]
pub struct Collection {
    pub start: Duration,
    pub end: Duration,
    pub before: Usage,
    pub after: Usage,
}

/// The collections of one kind.
#[derive(Default)]
pub struct Collections {
    pub tally: Tally,
    pub latest: spin::Mutex<Option<Collection>>,
}

#[derive(Default)]
pub struct Statistics {
    /// The uptime, in nanoseconds, at which a booted JDK was restored for this program.
    start: AtomicU64,
    /// Whether each collection and each new class is logged. The program may change what the options have set.
    pub logs_collections: AtomicBool,
    pub logs_classes: AtomicBool,
    /// Whether threads time their waits.
    pub times_stalls: AtomicBool,
    pub classes_defined: AtomicU64,
    pub classes_unloaded: AtomicU64,
    pub young_collections: Collections,
    pub full_collections: Collections,
    pub compilations: Tally,
    /// Of the threads that Java knows.
    pub threads_started: AtomicU64,
    pub threads_alive: AtomicUsize,
    pub threads_peak: AtomicUsize,
    /// The most that any collection has found in the heap.
    pub heap_peak: AtomicUsize,
    /// What the latest collection has left.
    pub heap_after_collection: spin::Mutex<Usage>,
}

impl Statistics {
    pub(crate) fn new(options: &Options) -> Self {
        Self { logs_collections: options.log_gc.into(), logs_classes: options.log_class_load.into(), ..Self::default() }
    }

    /// Forgets the past of a booted JDK, which is no part of the program's run. The world is stopped.
    pub(crate) fn note_start(&self) {
        self.start.store(vm().platform.uptime().as_nanos() as u64, Relaxed);
        for collections in [&self.young_collections, &self.full_collections] {
            collections.tally.clear();
            *collections.latest.lock() = None;
        }
        self.compilations.clear();
        self.classes_defined.fetch_sub(self.classes_unloaded.swap(0, Relaxed), Relaxed);
        let threads = self.threads_alive.load(Relaxed);
        self.threads_started.store(threads as u64, Relaxed);
        self.threads_peak.store(threads, Relaxed);
        self.heap_peak.store(0, Relaxed);
        *self.heap_after_collection.lock() = Usage::default();
        vm().threads.forget_stalls();
    }

    /// The time since the program was started.
    pub fn run_time(&self) -> Duration {
        vm().platform.uptime() - Duration::from_nanos(self.start.load(Relaxed))
    }

    /// Gives the collection's number in the program's run.
    pub(crate) fn note_collection(&self, report: &Report, pause: Duration) -> u64 {
        let number = self.young_collections.tally.count() + self.full_collections.tally.count();
        let collections = match report.kind {
            CollectionKind::Full => &self.full_collections,
            _ => &self.young_collections,
        };
        let [before, after] = [report.before, report.after].map(|used| Usage { used, committed: report.committed });
        let end = self.run_time();
        collections.tally.add(pause);
        *collections.latest.lock() = Some(Collection { start: end - pause, end, before, after });
        self.heap_peak.fetch_max(report.before, Relaxed);
        *self.heap_after_collection.lock() = after;
        number
    }

    pub(crate) fn note_thread_start(&self) {
        self.threads_started.fetch_add(1, Relaxed);
        self.threads_peak.fetch_max(self.threads_alive.fetch_add(1, Relaxed) + 1, Relaxed);
    }

    pub(crate) fn note_thread_end(&self) {
        self.threads_alive.fetch_sub(1, Relaxed);
    }

    /// The memory of classes and methods.
    pub fn metadata(&self) -> Usage {
        vm().metadata.usage()
    }

    /// The memory of compiled code.
    pub fn code(&self) -> Usage {
        vm().code.usage()
    }
}
