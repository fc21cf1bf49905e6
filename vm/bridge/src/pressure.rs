//! Native memory as a reason to collect, since a small head can keep a large object.
//!
//! Each limit grows with what has survived, so the collections take time in proportion to what is allocated. The
//! figures only steer, so they are relaxed.

use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;

use ibrik_heap::Request;
use ibrik_runtime::{Result, Thread, vm};

use crate::{destruction, verdict};

const CAUSE: &str = "Native Memory";
/// The least growth between two collections: a part of the pool, within these bounds.
const POOL_SHARE: usize = 32;
const LEAST_STEP: usize = 256 << 10;
const MOST_STEP: usize = 16 << 20;
/// How long a destructor may hold up a thread that allocates.
const PATIENCE: Duration = Duration::from_millis(100);

static BYTES: AtomicUsize = AtomicUsize::new(0);
/// The next collection is due here.
static LIMIT: AtomicUsize = AtomicUsize::new(LEAST_STEP);
/// The least that there has been since the last full collection.
static SETTLED: AtomicUsize = AtomicUsize::new(0);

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

    let pool = vm().platform.memory().usage();
    let step = (pool.total / POOL_SHARE).clamp(LEAST_STEP, MOST_STEP);
    let settled = SETTLED.fetch_min(bytes(), Relaxed).min(bytes());
    let (growth, allowed) = (bytes().saturating_sub(settled), step.max(settled).max(vm().heap.used() / 2));
    let is_short = || vm().can_spare(bytes() / 8 + step).is_err();
    if growth > 2 * allowed || is_short() {
        collect(if is_short() { Request::FullShrinking } else { Request::Full });
        SETTLED.store(bytes(), Relaxed);
    } else if growth > allowed {
        collect(Request::Marking);
    }
    // The verdict on all these objects needs memory of its own.
    let outcome = thread.reserve_memory(bytes() / 16, "no memory for native objects");
    let room = vm().platform.memory().usage().available / 4;
    LIMIT.store(bytes().saturating_add(step.max(bytes() / 2).min(room).max(LEAST_STEP)), Relaxed);
    outcome
}

fn settle(thread: &Thread) {
    verdict::demand(thread);
    destruction::await_all(thread, Some(PATIENCE));
}
