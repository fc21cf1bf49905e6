//! The snapshot of a running program.

use core::time::Duration;

use ibrik_platform::{CheckpointKind, Restored};
use ibrik_runtime::thread::{Activation, Mutex};
use ibrik_runtime::{Global, Method, Object, Result, Thread, vm};

use super::figures::{self, Figures};
use super::generators::{self, Generators};
use super::secrets::{self, Secrets};
use super::timers::{self, Timers};
use super::{give_up, save};
use crate::failure;

/// How long threads get to finish what they are in, before those at the gate go on: one of them may own a lock that
/// the others need. It doubles each time.
const FIRST_WAIT: Duration = Duration::from_millis(50);
const ATTEMPTS: u32 = 10;
const GLANCE: Duration = Duration::from_millis(2);

/// Each `ibrik.Checkpoint` that has callbacks. Several loaders may define one.
static APIS: Mutex<alloc::vec::Vec<Global>> = Mutex::new(alloc::vec::Vec::new());

pub fn note_callbacks(mirror: &Object) {
    let mut apis = APIS.lock();
    if !apis.iter().any(|known| known.is(mirror)) {
        apis.push(mirror.to_global());
    }
}

fn run_callbacks(thread: &Thread, name: &str) -> Result<()> {
    let mirrors: alloc::vec::Vec<_> = APIS.lock().iter().map(|mirror| mirror.to_local(thread)).collect();
    let find = |mirror| ibrik_runtime::Class::from_mirror(mirror).declared_method(name.as_bytes(), b"()V");
    mirrors.iter().filter_map(|mirror| find(mirror)).try_for_each(|method| thread.call(method, &[]).map(drop))
}

/// Saves the machine and ends it. It returns in each one that is restored, after the program's callbacks.
pub fn take(thread: &Thread) {
    if let Err(thrown) = run_callbacks(thread, "runBefore") {
        failure::exit(thread, thrown, "Error: cannot take the checkpoint: a callback has failed");
    }
    let saved = generators::prepare(thread).and_then(|()| save_at_gate(thread));
    if let Err(thrown) = saved.and_then(|()| run_callbacks(thread, "runAfter")) {
        failure::exit(thread, thrown, "Error: cannot go on from the checkpoint");
    }
}

fn unfinished(frames: &[Activation]) -> Option<&'static Method> {
    let callees = [None].into_iter().chain(frames.iter().map(Some));
    let is_unfinished = |&(frame, callee): &(&Activation, _)| {
        generators::is_unfinished(frame) || secrets::is_unfinished(frame) || timers::is_unfinished(frame, callee)
    };
    frames.iter().zip(callees).filter(is_unfinished).last().map(|(frame, _)| frame.method)
}

fn save_at_gate(thread: &Thread) -> Result<()> {
    let mut obstacle = None;
    for attempt in 0..ATTEMPTS {
        thread.close_gate(unfinished);
        let deadline = vm().platform.uptime() + FIRST_WAIT * (1 << attempt);
        loop {
            obstacle = thread.find_in_other_stacks(unfinished);
            if obstacle.is_none() || vm().platform.uptime() > deadline {
                break;
            }
            thread.block(Some(vm().platform.uptime() + GLANCE));
        }
        if obstacle.is_none() && try_to_save(thread)? {
            return Ok(());
        }
        thread.open_gate();
        thread.block(Some(vm().platform.uptime() + GLANCE));
    }
    match obstacle {
        Some(method) => give_up(format_args!("a thread stays in {method:?}")),
        None => give_up("a thread keeps a lock that the JDK needs"),
    }
}

/// The gate is closed, and every other thread is outside what a restore changes.
fn try_to_save(thread: &Thread) -> Result<bool> {
    let instances = thread.find_instances(|class| secrets::concerns(class) || timers::concerns(class));
    let (secrets, timers) = (Secrets::gather(thread, &instances)?, Timers::gather(thread, &instances));
    figures::forget_addresses(thread)?;
    let (generators, figures) = (Generators::gather(thread), Figures::gather(thread));
    let restored = |Restored { gap }| {
        generators.reseed();
        secrets.reseed();
        timers.skip(gap);
        figures.refresh();
    };
    while !save(thread, CheckpointKind::Program, || thread.is_gate_closed(), restored) {
        if !thread.is_gate_closed() {
            return Ok(false);
        }
    }
    secrets.reseed_foreign(thread);
    timers.reorder(thread)?;
    thread.open_gate();
    timers.wake(thread).map(|()| true)
}
