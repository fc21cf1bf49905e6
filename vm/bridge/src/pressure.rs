//! Native memory as a reason to collect, since a small head can keep a large object.
//!
//! Each limit grows with what has survived, so the collections take time in proportion to what is allocated. The
//! figures only steer, so they are relaxed.

use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;

use ibrik_heap::Request;
use ibrik_runtime::{Result, Thread, vm};

use crate::{destruction, table, verdict};

const CAUSE: &str = "Native Memory";
/// The least growth between two collections: a part of the pool, within these bounds.
const POOL_SHARE: usize = 32;
const LEAST_STEP: usize = 256 << 10;
const MOST_STEP: usize = 16 << 20;
/// What the lists of a collection and its verdict may take for each node, with their spare capacity.
const VERDICT_BYTES: usize = 64;
/// How long a destructor may hold up a thread that allocates.
const PATIENCE: Duration = Duration::from_millis(100);

static BYTES: AtomicUsize = AtomicUsize::new(0);
/// The next collection is due here.
static LIMIT: AtomicUsize = AtomicUsize::new(LEAST_STEP);
/// The least that there has been since the last full collection.
static SETTLED: AtomicUsize = AtomicUsize::new(0);

#[inline]
pub fn bytes() -> usize {
    BYTES.load(Relaxed)
}

#[inline]
pub fn resize(old: usize, new: usize) {
    if old != new {
        BYTES.fetch_add(new.wrapping_sub(old), Relaxed);
    }
}

/// Comes before whatever may take native memory. It is a safepoint.
#[inline]
pub fn make_room(thread: &Thread) -> Result<()> {
    verdict::start(thread)?;
    if bytes() > LIMIT.load(Relaxed) { relieve(thread) } else { Ok(()) }
}

#[cold]
fn relieve(thread: &Thread) -> Result<()> {
    let is_due = || bytes() > LIMIT.load(Relaxed);
    // What earlier collections have found may be enough, and other threads may be here for the same reason.
    settle(thread);
    if !is_due() {
        return Ok(());
    }
    let collect = |request| {
        thread.collect(request, CAUSE);
        settle(thread);
    };
    collect(Request::Young);

    let step = step();
    let settled = SETTLED.fetch_min(bytes(), Relaxed).min(bytes());
    let (growth, allowed) = (bytes().saturating_sub(settled), step.max(settled).max(vm().heap.used() / 2));
    let is_short = || vm().can_spare(headroom() + step).is_err();
    if growth > 2 * allowed || is_short() {
        collect(if is_short() { Request::FullShrinking } else { Request::Full });
        SETTLED.store(bytes(), Relaxed);
    } else if growth > allowed {
        collect(Request::Marking);
    }
    let outcome = thread.reserve_memory(headroom(), "no memory for native objects");
    // After a failure, only what takes no more memory may go on.
    LIMIT.store(if outcome.is_ok() { next_limit() } else { bytes() }, Relaxed);
    outcome
}

/// Follows deaths and collections. The room that the limit has counted on may have gone to the Java heap.
pub fn tighten() {
    LIMIT.fetch_min(next_limit(), Relaxed);
}

fn next_limit() -> usize {
    let room = vm().platform.memory().usage().available.saturating_sub(headroom()) / 4;
    bytes().saturating_add(step().max(bytes() / 2).min(room).max(LEAST_STEP))
}

fn step() -> usize {
    (vm().platform.memory().usage().total / POOL_SHARE).clamp(LEAST_STEP, MOST_STEP)
}

/// What it takes if all objects die at once.
fn headroom() -> usize {
    table::lock().population() * VERDICT_BYTES
}

fn settle(thread: &Thread) {
    verdict::demand(thread);
    destruction::await_all(thread, Some(PATIENCE));
}
