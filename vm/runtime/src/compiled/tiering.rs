//! When to compile: the counts at which a method or loop is hot, and how they back off after deoptimisation.

use alloc::sync::Arc;
use alloc::vec::Vec;

use core::sync::atomic::Ordering;

use ibrik_classfile::Kind;
use ibrik_options::ExecutionMode;

use super::code::{Code, Scope, Slot};
use super::{Request, calls};
use crate::interpreter::{Frame, Routine};
use crate::{Result, Thread, vm};

const DEFAULT_THRESHOLD: u32 = 2_000;
/// So many turns of a loop count as one call.
const BACK_EDGES_PER_CALL: u32 = 8;
/// The interpreter asks about a loop once in so many turns.
const BACK_EDGE_INTERVAL: u32 = 128;
/// A method that has code for a loop is compiled whole after so many calls, which lets the loop know what precedes it.
const CALLS_INTO_LOOP: u32 = 8;
/// After so many failures, a method's code no longer assumes that what has not happened will not.
const FAILURES_BEFORE_CAUTION: u32 = 12;
/// After so many at one instruction, as when it can never be linked, the code stays even if it fails there again.
const MAX_FAILURES_AT_SITE: u8 = FAILURES_BEFORE_CAUTION as u8 + 4;

/// A routine's compiled code, and its history. The routine's limit of calls changes only under the same lock.
#[derive(Default)]
pub(crate) struct Tiering {
    installed: Vec<Arc<Code>>,
    /// The entries that are being compiled, and those that cannot be.
    requested: Vec<Option<u32>>,
    failures: u32,
    /// Where its code has failed, by the address of the inlined method and the instruction, and how often.
    failed_sites: Vec<((u32, u32), u8)>,
    /// Likewise the header of a loop, once for each failure of what was checked before it.
    failed_loops: Vec<(u32, u32)>,
    /// The parameters and results that have been null in compiled code, each by its slot before an instruction.
    nulls: Vec<(u32, Slot)>,
    /// The count of back edges from which the heat of its loops is measured.
    back_edge_base: u32,
}

fn threshold() -> u32 {
    let options = &vm().options;
    options.compile_threshold.unwrap_or(if options.execution_mode == ExecutionMode::Compiled {
        0
    } else {
        DEFAULT_THRESHOLD
    })
}

impl Tiering {
    pub fn first_call_limit() -> u32 {
        if vm().broker.is_some() { threshold() } else { u32::MAX }
    }

    fn code_for(&self, loop_header: Option<u32>) -> Option<&Arc<Code>> {
        self.installed.iter().find(|code| code.request.loop_header == loop_header)
    }

    /// Counts a failure at a site, and says whether compiling anew may still help.
    fn note_failure(&mut self, site: (u32, u32)) -> bool {
        let Some((_, count)) = self.failed_sites.iter_mut().find(|failed| failed.0 == site) else {
            self.failed_sites.push((site, 1));
            return true;
        };
        *count = count.saturating_add(1);
        *count <= MAX_FAILURES_AT_SITE
    }

    /// Makes a request, unless that entry has code or has been asked for.
    fn request(&mut self, routine: &'static Routine, loop_header: Option<u32>) -> Option<Request> {
        let is_watched = loop_header.is_none() && routine.is_watched.load(Ordering::Relaxed);
        if is_watched || self.requested.contains(&loop_header) || self.code_for(loop_header).is_some() {
            return None;
        }
        self.requested.push(loop_header);
        let speculates = self.failures < FAILURES_BEFORE_CAUTION;
        Some(Request { method: routine.method, loop_header, speculates })
    }
}

impl Routine {
    /// Counts a turn of a loop, and says whether it is time to call [`note_hot_loop`].
    #[inline(always)]
    pub(crate) fn count_back_edge(&self) -> bool {
        let count = self.back_edges.load(Ordering::Relaxed).wrapping_add(1);
        self.back_edges.store(count, Ordering::Relaxed);
        count.is_multiple_of(BACK_EDGE_INTERVAL)
    }

    /// The size of the method's compiled code, if it has any.
    pub fn compiled_size(&self) -> Option<usize> {
        self.rare.lock().as_ref()?.tiering.code_for(None).map(|code| code.region.size())
    }

    /// Whether compiled code has found null there, where it receives a parameter or a result.
    pub fn has_held_null(&self, index: u32, slot: Slot) -> bool {
        self.rare.lock().as_ref().is_some_and(|rare| rare.tiering.nulls.contains(&(index, slot)))
    }

    pub(super) fn record_null(&self, index: u32, slot: Slot) {
        if !self.has_held_null(index, slot) {
            self.with_rare(|rare| rare.tiering.nulls.push((index, slot)));
        }
    }

    /// Lets it run as long as a new routine before it is compiled. The profile stays.
    pub(crate) fn cool(&self) {
        if !matches!(self.call_limit.load(Ordering::Relaxed), 0 | u32::MAX) {
            self.interpret_for(threshold());
        }
        if let count @ 1.. = self.back_edges.load(Ordering::Relaxed) {
            self.with_rare(|rare| rare.tiering.back_edge_base = count);
        }
    }

    fn interpret_for(&self, calls: u32) {
        self.call_limit.store(self.call_count().saturating_add(calls), Ordering::Relaxed);
    }
}

impl Request {
    fn routine(&self) -> &'static Routine {
        self.method.routine().expect("a hot method is prepared")
    }

    /// How often its method's code has failed at an instruction of this method, which may have been inlined.
    pub fn failures_at(&self, method: &crate::Method, index: u32) -> u8 {
        let site = (method.address(), index);
        self.routine().with_rare(|rare| {
            rare.tiering.failed_sites.iter().find(|failed| failed.0 == site).map_or(0, |failed| failed.1)
        })
    }

    /// The loops before which its method's code has checked what turned out not to hold, each once for each failure.
    /// A loop is named by the address of its method and the instruction of its header.
    pub fn failed_loops(&self) -> Vec<(u32, u32)> {
        self.routine().with_rare(|rare| rare.tiering.failed_loops.clone())
    }

    /// How much its method has been interpreted, in calls.
    pub(super) fn heat(&self) -> u32 {
        let routine = self.routine();
        routine.call_count().saturating_add(routine.back_edges.load(Ordering::Relaxed) / BACK_EDGES_PER_CALL)
    }

    pub(super) fn publish(&self, code: &Arc<Code>) {
        let routine = self.routine();
        routine.with_rare(|rare| {
            rare.tiering.requested.retain(|&entry| entry != self.loop_header);
            rare.tiering.installed.push(code.clone());
            if self.loop_header.is_none() {
                self.method.entry.store(code.region.start, Ordering::Release);
                routine.call_limit.store(0, Ordering::Relaxed);
            }
        });
    }

    /// Lets the request be made again, once the method has run for a while more.
    pub(super) fn postpone(&self) {
        self.postpone_for(threshold());
    }

    /// Even under `-Xcomp` the next call does not ask again, since memory is not back so soon.
    pub(super) fn postpone_for_memory(&self) {
        self.postpone_for(threshold().max(DEFAULT_THRESHOLD));
    }

    fn postpone_for(&self, calls: u32) {
        let routine = self.routine();
        routine.with_rare(|rare| {
            rare.tiering.requested.retain(|&entry| entry != self.loop_header);
            rare.tiering.back_edge_base = routine.back_edges.load(Ordering::Relaxed);
            if self.loop_header.is_none() {
                routine.interpret_for(calls);
            }
        });
    }
}

impl Code {
    /// Takes the code out of its method, and says whether it was still there.
    pub(super) fn withdraw(&self) -> bool {
        let routine = self.request.routine();
        routine.with_rare(|rare| {
            if self.is_retired.swap(true, Ordering::Relaxed) {
                return false;
            }
            let tiering = &mut rare.tiering;
            tiering.installed.retain(|code| code.region != self.region);
            tiering.failures += 1;
            // The interpreter runs longer after each failure, so that one compilation makes up for several.
            let pause = (threshold() / 4).max(1).saturating_mul(1 << tiering.failures.min(10));
            let heat = threshold().saturating_mul(BACK_EDGES_PER_CALL);
            let turns_left = pause.saturating_mul(BACK_EDGES_PER_CALL).min(heat);
            tiering.back_edge_base = routine.back_edges.load(Ordering::Relaxed).wrapping_sub(heat - turns_left);
            if self.request.loop_header.is_none() {
                self.request.method.entry.store(calls::interpreter_entry(), Ordering::Release);
                routine.interpret_for(pause.min(threshold().max(1024).saturating_mul(8)));
            }
            true
        })
    }

    /// Retires code that has met what it was not compiled for.
    pub(super) fn fail(&self, cause: &str, scope: &Scope) {
        // Frames that are still in retired code fail too, and say nothing about the next.
        let is_news = |tiering: &mut Tiering| {
            !self.is_retired.load(Ordering::Relaxed) && tiering.note_failure((scope.method.address(), scope.index))
        };
        if self.request.routine().with_rare(|rare| is_news(&mut rare.tiering)) && vm().code.retire(self) {
            self.request.log(format_args!("deoptimised by {cause} in {:?} at {}", scope.method, scope.index));
        }
    }

    /// A guard before the loop that starts at `scope` has failed.
    pub(super) fn distrust_loop(&self, scope: &Scope) {
        self.request.routine().with_rare(|rare| {
            if !self.is_retired.load(Ordering::Relaxed)
                && rare.tiering.failed_loops.len() < FAILURES_BEFORE_CAUTION as usize
            {
                rare.tiering.failed_loops.push((scope.method.address(), scope.index));
            }
        });
    }
}

/// A method without compiled code has reached its limit of calls. It is a safepoint.
pub(crate) fn note_hot_call(thread: &Thread, routine: &'static Routine) {
    let is_hot = || routine.call_count() >= routine.call_limit.load(Ordering::Relaxed);
    let Some(broker) = vm().broker.as_ref().filter(|_| is_hot()) else { return };
    let request = routine.with_rare(|rare| {
        // Code that has come meanwhile needs its limit of zero, or the interpreter would never call it.
        if !is_hot() || rare.tiering.code_for(None).is_some() {
            return None;
        }
        routine.call_limit.store(u32::MAX, Ordering::Relaxed);
        rare.tiering.request(routine, None)
    });
    if let Some(request) = request {
        broker.submit(thread, request);
    }
}

pub(crate) enum LoopOutcome {
    /// The thread's top frame, which may be another one now, goes on in the interpreter.
    Interpret,
    /// Compiled code has finished the method, and its frame is gone.
    Returned(u64),
}

/// Polls at a loop's header, and goes on in compiled code if there is any or the loop deserves it.
///
/// # Safety
/// `frame` is the top one, is interpreted, and stands at the target of a backward branch.
#[inline(never)]
pub(crate) unsafe fn note_hot_loop(thread: &Thread, frame: *mut Frame) -> Result<LoopOutcome> {
    thread.poll();
    let Some(broker) = &vm().broker else { return Ok(LoopOutcome::Interpret) };
    // SAFETY: the caller's promise.
    let (routine, header, caller) = unsafe { ((*frame).routine(), Some((*frame).index()), (*frame).previous) };
    let request = routine.with_rare(|rare| {
        let (tiering, count) = (&mut rare.tiering, routine.back_edges.load(Ordering::Relaxed));
        let heat = threshold().saturating_mul(BACK_EDGES_PER_CALL);
        if tiering.code_for(header).is_some() {
            let returns_often = routine.call_count() > CALLS_INTO_LOOP << tiering.failures.min(10);
            return returns_often.then(|| tiering.request(routine, None)).flatten();
        }
        if count.wrapping_sub(tiering.back_edge_base) < heat {
            return None;
        }
        // If the method is called again and again, the next call may well come before this loop is hot once more.
        tiering.back_edge_base = count.wrapping_sub(heat / 2);
        let whole = (routine.call_count() > 1).then(|| tiering.request(routine, None)).flatten();
        whole.or_else(|| tiering.request(routine, header))
    });
    if let Some(request) = request {
        broker.submit(thread, request);
    }
    if thread.needs_stack_check() {
        return thread.check_stack().map(|()| LoopOutcome::Interpret);
    }
    let Some(entry) = routine.with_rare(|rare| Some(rare.tiering.code_for(header)?.region.start)) else {
        return Ok(LoopOutcome::Interpret);
    };
    thread.top_frame.set(caller);
    // SAFETY: the code is for this loop, and reads the frame before its first safepoint.
    let result = unsafe { calls::enter(thread, routine.method, entry, &[Kind::Long], &(frame as u64)) }?;
    Ok(if thread.top_frame.get() == caller { LoopOutcome::Returned(result) } else { LoopOutcome::Interpret })
}
