//! Pauses of the collector, their log, and the threads that do its work between them.

use core::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering};
use core::time::Duration;

use ibrik_heap::{CollectionKind, Progress, Report, Request};
use ibrik_platform::diagnosis::Word;

use super::roots::AllRoots;
use crate::thread::WaitQueue;
use crate::{Thread, extensions, vm};

/// Under `-XX:StressGC`, one collection in so many marks the whole heap, and one in so many is full.
const STRESS_MARKING_INTERVAL: u64 = 16;
const STRESS_FULL_INTERVAL: u64 = 64;
/// There is one background thread for so many CPUs.
const CPUS_PER_THREAD: usize = 4;
const BACKGROUND_STACK: usize = 1 << 20;
/// The most steps of background work that delay one allocation.
const MOST_HELP: usize = 8;

/// The counters guard no data, so they are relaxed.
#[derive(Default)]
pub struct Collections {
    count: AtomicU64,
    stress_allocations: AtomicU32,
    thread_count: AtomicUsize,
    has_work: WaitQueue,
}

impl Collections {
    pub fn count(&self) -> u64 {
        self.count.load(Ordering::Relaxed)
    }

    /// Without memory for the threads, those that allocate do the work.
    fn wake_background_threads(&'static self) {
        let wanted = vm().platform.scheduler().cpu_count().div_ceil(CPUS_PER_THREAD);
        for _ in self.thread_count.fetch_max(wanted, Ordering::Relaxed)..wanted {
            let _ = vm().threads.spawn(BACKGROUND_STACK, |thread| self.serve(thread));
        }
        self.has_work.wake_all();
    }

    fn serve(&self, thread: &Thread) {
        loop {
            self.has_work.wait_until(thread, None, || vm().heap.has_work());
            while thread.advance_collector(true) {}
        }
    }
}

impl Thread {
    /// Stops the world and collects. `cause` is for the log.
    pub fn collect(&self, request: Request, cause: &str) {
        pause(cause, |roots| Some(collect(request, 0, roots)));
    }

    /// Makes room for an allocation that has failed since the last safepoint, and tells whether to try again.
    pub(super) fn collect_for(&self, size: usize) -> bool {
        let count = vm().collections.count();
        // Of the threads that fail together, one collects.
        let is_first = || vm().collections.count() == count;
        let report = pause("Allocation Failure", |roots| is_first().then(|| collect(Request::Young, size, roots)));
        report.is_none_or(|report| !report.exhausted)
    }

    pub(super) fn stress_collector(&self, interval: u32) {
        let collections = &vm().collections;
        if collections.stress_allocations.fetch_add(1, Ordering::Relaxed) % interval == interval - 1 {
            let request = match collections.count() + 1 {
                number if number.is_multiple_of(STRESS_FULL_INTERVAL) => Request::Full,
                number if number.is_multiple_of(STRESS_MARKING_INTERVAL) => Request::Marking,
                _ => Request::Young,
            };
            self.collect(request, "Stress");
        }
    }

    /// Sees to it that the collector's background work keeps up with allocation. It is a safepoint.
    #[inline]
    pub(super) fn support_collector(&self) {
        if vm().heap.has_work() {
            vm().collections.wake_background_threads();
            (0..MOST_HELP).all(|_| vm().heap.needs_help() && self.advance_collector(false));
        }
    }

    /// Does a step of the background work, and tells whether there may be more. It is a safepoint.
    fn advance_collector(&self, may_wait: bool) -> bool {
        self.poll();
        let progress = vm().heap.work::<AllRoots>();
        if progress == Progress::NeedsPause {
            if may_wait {
                self.prepare_unloading();
            }
            pause("End of Marking", |roots| vm().heap.pause(roots));
        }
        progress != Progress::Done
    }
}

/// The world is stopped.
fn collect(request: Request, bytes_wanted: usize, roots: &mut AllRoots) -> Report {
    let vm = vm();
    vm.buffers.all().iter().for_each(|buffer| vm.heap.retire(&mut buffer.0.lock()));
    // SAFETY: the world is stopped.
    vm.threads.for_each(|thread| vm.heap.retire(unsafe { &mut *thread.buffer.get() }));
    vm.code.free_unused();
    vm.heap.collect(request, bytes_wanted, roots)
}

/// Runs `action` in a stopped world, and makes known the collection that it reports.
fn pause(cause: &str, action: impl FnOnce(&mut AllRoots) -> Option<Report>) -> Option<Report> {
    let vm = vm();
    let (number, report, time) = vm.threads.while_stopped(|| {
        let start = vm.platform.uptime();
        // The compiler holds classes that it has found in profiles, and nothing else may.
        let unloads = vm.is_compiler_idle();
        let report = action(&mut AllRoots { unloads })?;
        let time = vm.platform.uptime() - start;
        vm.collections.count.fetch_add(1, Ordering::Relaxed);
        extensions::installed().inspect(|extensions| extensions.note_collection(&report));
        Some((vm.statistics.note_collection(&report, time), report, time))
    })?;
    if vm.heap.has_pending() {
        vm.pending_references.wake_all();
    }
    if vm.heap.has_work() {
        vm.collections.wake_background_threads();
    }
    log(number, &report, cause, time);
    Some(report)
}

fn log(number: u64, report: &Report, cause: &str, time: Duration) {
    let kind = match report.kind {
        CollectionKind::Young => "Young",
        CollectionKind::ConcurrentStart => "Young (Concurrent Start)",
        CollectionKind::Mixed => "Young (Mixed)",
        CollectionKind::FailedEvacuation => "Young (Evacuation Failure)",
        CollectionKind::Remark => "Remark",
        CollectionKind::Full => "Full",
    };
    let [before, after, committed] = [report.before, report.after, report.committed].map(|bytes| bytes >> 10);
    let [before, after, microseconds] = [before as u64, after as u64, time.as_micros() as u64];
    let words = [Word::Text(kind), Word::Number(before), Word::Number(after), Word::Number(microseconds)];
    vm().platform.diagnosis().note("Pause {} {}K->{}K in {} us", &words);
    if !vm().statistics.logs_collections.load(Ordering::Relaxed) {
        return;
    }
    let time = time.as_secs_f64() * 1e3;
    vm().log("gc", format_args!("GC({number}) Pause {kind} ({cause}) {before}K->{after}K({committed}K) {time:.3}ms"));
}
