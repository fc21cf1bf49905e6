//! The dead objects that wait for their destructors. A Java thread runs those, so they may block and call Java.

use alloc::collections::VecDeque;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU64, AtomicUsize};
use core::time::Duration;

use ibrik_runtime::thread::{Mutex, WaitQueue};
use ibrik_runtime::{Result, Thread, vm};

use crate::node::Node;
use crate::{address, pressure, table};

static QUEUE: Mutex<VecDeque<Arc<Node>>> = Mutex::new(VecDeque::new());
static HAS_WORK: WaitQueue = WaitQueue::new();
static HAS_PROGRESSED: WaitQueue = WaitQueue::new();
/// The address of the thread that runs them, which only that thread can find equal to its own.
static DESTROYER: AtomicUsize = AtomicUsize::new(0);
/// Counts of objects. The first two guard no data; the last releases what the destructors have done.
static BORN: AtomicU64 = AtomicU64::new(0);
static QUEUED: AtomicU64 = AtomicU64::new(0);
static DESTROYED: AtomicU64 = AtomicU64::new(0);
/// Waiters hear of progress after so many destructors, and when none is left.
const STRIDE: u64 = 1024;

pub fn note_birth() {
    BORN.fetch_add(1, Relaxed);
}

/// The counted objects that have not been destroyed.
pub fn outstanding() -> u64 {
    let destroyed = DESTROYED.load(Acquire);
    BORN.load(Relaxed).saturating_sub(destroyed)
}

pub fn add(mut dead: Vec<Arc<Node>>) {
    dead.retain(|node| node.body.is_some());
    if !dead.is_empty() {
        QUEUED.fetch_add(dead.len() as u64, Relaxed);
        match &mut *QUEUE.lock() {
            queue if queue.is_empty() => *queue = dead.into(),
            queue => queue.extend(dead),
        }
        HAS_WORK.wake_all();
    }
}

/// Runs destructors until one throws.
pub fn serve(thread: &Thread) -> Result<()> {
    DESTROYER.store(address(thread), Relaxed);
    loop {
        HAS_WORK.wait_until(thread, None, || !QUEUE.lock().is_empty());
        while let Some((node, is_last)) = next() {
            let outcome = destroy(thread, &node);
            drop(node);
            if is_last {
                table::lock().free_orphans();
                pressure::tighten();
            }
            if DESTROYED.fetch_add(1, Release).is_multiple_of(STRIDE) || is_last {
                HAS_PROGRESSED.wake_all();
            }
            outcome?;
            thread.poll();
        }
    }
}

fn next() -> Option<(Arc<Node>, bool)> {
    let mut queue = QUEUE.lock();
    let node = queue.pop_front()?;
    if queue.is_empty() {
        queue.shrink_to_fit();
    }
    Some((node, queue.is_empty()))
}

fn destroy(thread: &Thread, node: &Node) -> Result<()> {
    let Some(body) = &node.body else { return Ok(()) };
    let mut interior = core::mem::take(&mut *body.lock(thread)?);
    // The destructor may pass its references on.
    interior.unseal();
    pressure::resize(interior.size, 0);
    interior.value.map_or(Ok(()), |mut value| value.clear(thread))
}

/// Waits for the destructors of all that has died. With `patience`, it gives up when none has ended for that long,
/// since one may be waiting for something that the caller holds.
pub fn await_all(thread: &Thread, patience: Option<Duration>) {
    if DESTROYER.load(Relaxed) == address(thread) {
        return;
    }
    let (wanted, mut seen) = (QUEUED.load(Relaxed), None);
    while seen.replace(DESTROYED.load(Acquire)) != seen {
        let deadline = patience.map(|patience| vm().platform.uptime() + patience);
        if HAS_PROGRESSED.wait_until(thread, deadline, || DESTROYED.load(Acquire) >= wanted) {
            return;
        }
    }
}
