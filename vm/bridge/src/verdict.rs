//! The thread that judges what collections have doubted, and the ways of waiting for it.
//!
//! It runs no Java code and waits for no lock that extension code can hold: an object that is locked is in use, and so
//! alive. That is why anyone may wait for a verdict, whatever they hold.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use ibrik_heap::{CollectionKind, Report, Request};
use ibrik_runtime::thread::{Mutex, WaitQueue};
use ibrik_runtime::{Object, Result, Thread, vm};

use crate::mirror::Links;
use crate::node::{Interior, Node, State};
use crate::table::{self, Docket, Postponed};
use crate::{address, destruction, pressure};

const STACK_SIZE: usize = 1 << 20;
/// A verdict that frees less does not end the heap's exhaustion.
const RELIEF: usize = 256 << 10;

/// Whoever sets it starts the thread. It guards no data.
static IS_STARTED: AtomicBool = AtomicBool::new(false);
/// The thread's address, which only the thread itself can find equal to its own.
static JUDGE: AtomicUsize = AtomicUsize::new(0);
static HAS_DOCKET: WaitQueue = WaitQueue::new();
/// The verdicts that are over. A store releases what one has done.
static FINISHED: AtomicU64 = AtomicU64::new(0);
static HAS_FINISHED: WaitQueue = WaitQueue::new();
/// Whether any reference waits. A pause sets it, and a stale `true` only costs a look at the table.
static HAS_POSTPONED: AtomicBool = AtomicBool::new(false);
/// The bytes that verdicts have freed since the heap was last exhausted. Only pauses write it.
static FREED: AtomicUsize = AtomicUsize::new(0);
/// The addresses of the threads that postpone verdicts.
static POSTPONERS: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// Figures, which guard no data: the objects that were doubted and not explained, and the calls that have waited.
pub static RESURRECTIONS: AtomicU64 = AtomicU64::new(0);
pub static BLOCKED_GETS: AtomicU64 = AtomicU64::new(0);

pub fn finished() -> u64 {
    FINISHED.load(Acquire)
}

/// It comes before anything that a collection could doubt.
#[inline]
pub fn start(thread: &Thread) -> Result<()> {
    if IS_STARTED.load(Relaxed) {
        return Ok(());
    }
    thread.with_memory("no memory for the native bridge's thread", || match IS_STARTED.swap(true, Relaxed) {
        true => Ok(()),
        false => vm().threads.spawn(STACK_SIZE, serve).map(drop).inspect_err(|_| IS_STARTED.store(false, Relaxed)),
    })
}

/// The world is stopped.
pub fn note_collection(report: &Report) {
    let mut table = table::lock();
    let is_full = report.kind == CollectionKind::Full;
    let is_marked = is_full || report.kind == CollectionKind::Remark;
    if table.is_sequel {
        FREED.fetch_add(report.before.saturating_sub(report.after), Relaxed);
    } else {
        if report.exhausted {
            FREED.store(0, Relaxed);
        }
        if is_marked && table.is_in_use() {
            table.docket.get_or_insert_default().repairs = true;
        }
        let is_forced = table.forces_references || table.forces_finalization;
        if let Some(docket) = table.docket.as_mut().filter(|docket| docket.is_entangled || !docket.doubted.is_empty()) {
            // Who collects fully wants the memory now. After any other pause, the next one comes soon enough, but with
            // a forced flag it would only delay the same references again.
            docket.sequel = docket.sequel.max(match () {
                () if report.exhausted => Some(Request::FullClearingSoftReferences),
                () if is_full || is_forced && is_marked => Some(Request::Full),
                () => (is_forced && docket.is_entangled).then_some(Request::Young),
            });
            docket.is_urgent |= report.exhausted;
        }
    }
    if is_marked {
        table.trim();
    }
    HAS_POSTPONED.store(!(table.postponed.is_empty() && table.judged.is_empty()), Relaxed);
    let has_docket = table.docket.is_some();
    drop(table);
    pressure::tighten();
    if has_docket {
        HAS_DOCKET.wake_all();
    }
}

fn serve(thread: &Thread) {
    JUDGE.store(address(thread), Relaxed);
    loop {
        let mut taken = None;
        HAS_DOCKET.wait_until(thread, None, || {
            taken = take_docket();
            taken.is_some()
        });
        judge(thread, taken.expect("the wait is over"));
        let mut table = table::lock();
        table.judged = Postponed::default();
        HAS_POSTPONED.store(!table.postponed.is_empty(), Relaxed);
        FINISHED.store(table.verdicts, Release);
        drop(table);
        HAS_FINISHED.wake_all();
    }
}

fn take_docket() -> Option<Docket> {
    let mut table = table::lock();
    let docket = table.docket.take_if(|docket| docket.is_urgent || POSTPONERS.lock().is_empty())?;
    table.judged = core::mem::take(&mut table.postponed);
    table.verdicts += 1;
    Some(docket)
}

fn judge(thread: &Thread, docket: Docket) {
    let Docket { mut doubted, dead, is_entangled, repairs, sequel, .. } = docket;
    // No safepoint comes before all are taken on, so a collection finds none of them still merely doubted.
    let mut were_used = false;
    doubted.retain(|node| {
        node.tally.store(0, Relaxed);
        let is_taken = node.change(State::Doubted, State::Examined);
        were_used |= !is_taken && !node.is(State::Dead);
        is_taken
    });
    // The dead hold their counts until their destructors have run.
    for_each_unlocked(thread, doubted.iter().chain(&dead), |_, interior| {
        interior.is_sealed = true;
        interior.traverse(|target| _ = target.node().tally.fetch_add(1, Relaxed));
    });

    let unexplained = doubted.iter().filter(|node| !node.is_explained()).count();
    RESURRECTIONS.fetch_add(unexplained as u64, Relaxed);
    if unexplained == 0 && !were_used && !is_entangled {
        let mut table = table::lock();
        doubted.retain(|node| table.kill(node));
        drop(table);
        destruction::add(core::mem::take(&mut doubted));
    }
    destruction::add(dead);
    vouch(thread, &doubted);
    if repairs || unexplained > 0 {
        repair_changed(thread);
    }
    drop(doubted);
    if let Some(request) = sequel {
        vm().threads.while_stopped(|| {
            table::lock().is_sequel = true;
            thread.collect(request, "Native Verdict");
            table::lock().is_sequel = false;
        });
        let dead = table::lock().docket.as_mut().map(|docket| core::mem::take(&mut docket.dead));
        destruction::add(dead.unwrap_or_default());
    }
}

fn for_each_unlocked<'a>(
    thread: &Thread,
    nodes: impl Iterator<Item = &'a Arc<Node>>,
    mut visit: impl FnMut(&Node, &mut Interior),
) {
    for node in nodes {
        thread.poll();
        if let Some(mut interior) = node.body.as_ref().and_then(|body| body.try_lock(thread)) {
            visit(node, &mut interior);
        }
    }
}

/// Leaves the explained ones to the collector. The edges that explain them must be in the mirrors first.
fn vouch(thread: &Thread, doubted: &[Arc<Node>]) {
    for_each_unlocked(thread, doubted.iter(), |node, interior| repair(thread, node, interior));
    for node in doubted {
        node.change(State::Examined, if node.is_explained() { State::Vouched } else { State::Live });
    }
}

fn repair_changed(thread: &Thread) {
    let changed = table::lock().take_changed();
    for node in &changed {
        thread.poll();
        let mut interior = node.body.as_ref().and_then(|body| body.try_lock(thread));
        interior.iter_mut().for_each(|interior| repair(thread, node, interior));
        if interior.is_none_or(|interior| interior.may_have_changed) {
            table::lock().note_change(node);
        }
    }
}

/// Without memory for the mirror, the object's targets count as alive.
fn repair(thread: &Thread, node: &Node, interior: &mut Interior) {
    if interior.may_have_changed {
        match Links::of(thread, node).map_or(Ok(()), |links| links.rebuild(interior)) {
            Ok(()) => interior.may_have_changed = false,
            Err(thrown) => {
                thread.catch(thrown);
                interior.unseal();
            }
        }
    }
}

fn await_number(thread: &Thread, number: u64) {
    if finished() < number && JUDGE.load(Relaxed) != address(thread) {
        HAS_DOCKET.wake_all();
        HAS_FINISHED.wait_until(thread, None, || finished() >= number);
    }
}

/// Waits for the verdict on all collections so far, even if it is postponed.
pub fn demand(thread: &Thread) {
    let mut table = table::lock();
    table.docket.iter_mut().for_each(|docket| docket.is_urgent = true);
    let number = table.verdicts + u64::from(table.docket.is_some());
    drop(table);
    await_number(thread, number);
}

/// Tells whether verdicts have relieved the heap since it was last exhausted.
pub fn await_unless_postponed(thread: &Thread) -> bool {
    let is_urgent = table::lock().docket.as_ref().is_none_or(|docket| docket.is_urgent);
    if is_urgent || POSTPONERS.lock().is_empty() {
        demand(thread);
    }
    FREED.load(Relaxed) >= RELIEF
}

#[inline]
pub fn await_referent(thread: &Thread, reference: &Object) {
    if HAS_POSTPONED.load(Relaxed) {
        await_postponed(thread, reference);
    }
}

#[cold]
fn await_postponed(thread: &Thread, reference: &Object) {
    let mut table = table::lock();
    let is_next = table.postponed.contains(reference);
    if is_next || table.judged.contains(reference) {
        // It would wait for itself.
        let is_postponing = POSTPONERS.lock().contains(&address(thread));
        table.docket.iter_mut().for_each(|docket| docket.is_urgent |= is_next && is_postponing);
        let number = table.verdicts + u64::from(is_next);
        drop(table);
        BLOCKED_GETS.fetch_add(1, Relaxed);
        await_number(thread, number);
    }
}

/// Runs `action`, during which no verdict begins unless memory runs short or this thread needs it.
pub fn postponing<T>(thread: &Thread, action: impl FnOnce() -> T) -> T {
    POSTPONERS.lock().push(address(thread));
    let result = action();
    let mut postponers = POSTPONERS.lock();
    let position = postponers.iter().position(|&postponer| postponer == address(thread));
    postponers.swap_remove(position.expect("only a postponer removes itself"));
    drop(postponers);
    HAS_DOCKET.wake_all();
    result
}
