//! The thread dump of the console, in the form that tools for `jstack` read. It runs no Java code and makes no object,
//! so it works when the heap is full or every thread is stuck.

use core::fmt::{self, Display, Write};

use ibrik_runtime::diagnosis::{SourceLine, thread_name};
use ibrik_runtime::known::{self, KnownField, Reference};
use ibrik_runtime::thread::{Snapshot, Status};
use ibrik_runtime::{Object, Thread, vm};

use super::threads::Dump;

const MOST_FRAMES: usize = 1024;

static HOLDER: KnownField<Reference> = KnownField::new(&known::THREAD, "holder");
static DAEMON: KnownField<bool> = KnownField::new(&known::THREAD_HOLDER, "daemon");
static PRIORITY: KnownField<i32> = KnownField::new(&known::THREAD_HOLDER, "priority");

/// For each status: its summary, its state, and what the thread does with the object that it awaits.
const STATES: [(Status, [&str; 3]); 7] = [
    (Status::Runnable, ["runnable", "RUNNABLE", "waiting to lock"]),
    (Status::Sleeping, ["waiting on condition", "TIMED_WAITING (sleeping)", ""]),
    (Status::Waiting, ["in Object.wait()", "WAITING (on object monitor)", "waiting on"]),
    (Status::TimedWaiting, ["in Object.wait()", "TIMED_WAITING (on object monitor)", "waiting on"]),
    (Status::Parked, ["waiting on condition", "WAITING (parking)", "parking to wait for"]),
    (Status::TimedParked, ["waiting on condition", "TIMED_WAITING (parking)", "parking to wait for"]),
    (Status::Blocked, ["waiting for monitor entry", "BLOCKED (on object monitor)", "waiting to lock"]),
];

/// A lock is known by its identity hash, which unlike its address stays the same from one dump to the next.
struct Lock<'a>(&'a Thread, &'a Object);

impl Display for Lock<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "<{:#018x}> (a {})", self.1.identity_hash(self.0), self.1.class())
    }
}

/// All is of one moment, though only one thread's frames are in memory at a time.
pub fn write_thread_dump(thread: &Thread, out: &mut dyn Write) -> fmt::Result {
    thread.while_others_are_frozen(|| {
        let Ok(snapshots) = thread.snapshots(0) else { return writeln!(out, "There is no memory to list the threads") };
        let all = Dump::of(thread, snapshots);
        writeln!(out, "Full thread dump Ibrik, after {:.3}s:\n", vm().statistics.run_time().as_secs_f64())?;
        all.threads.iter().try_for_each(|(&id, snapshot)| write_thread(thread, &all, id, snapshot, out))?;
        let cycles = all.deadlocks(true);
        for cycle in &cycles {
            writeln!(out, "Found one Java-level deadlock:\n{:=<29}", "")?;
            for snapshot in cycle {
                let (Some(lock), Some(owner)) = all.lock_and_owner(snapshot) else { continue };
                let [waiter, owner] = [&snapshot.java_thread, &owner].map(|each| thread_name(thread, each));
                writeln!(
                    out,
                    "\"{waiter}\":\n  waiting to lock {},\n  which is held by \"{owner}\"",
                    Lock(thread, &lock)
                )?;
            }
            writeln!(out)?;
        }
        writeln!(out, "Found {} deadlock{}.\n", cycles.len(), if cycles.len() == 1 { "" } else { "s" })
    })
}

fn write_thread(thread: &Thread, all: &Dump, id: i64, snapshot: &Snapshot, out: &mut dyn Write) -> fmt::Result {
    let (_, [summary, state, awaiting]) =
        STATES.into_iter().find(|row| row.0 as i32 == snapshot.status).unwrap_or(STATES[0]);
    write!(out, "\"{}\" #{id}", thread_name(thread, &snapshot.java_thread))?;
    if let Some(holder) = HOLDER.get(thread, &snapshot.java_thread) {
        write!(out, "{} prio={}", if DAEMON.get(&holder) { " daemon" } else { "" }, PRIORITY.get(&holder))?;
    }
    writeln!(out, " tid={id:#018x} nid={id} {summary}\n   java.lang.Thread.State: {state}")?;
    let with_frames = thread.snapshot(&snapshot.java_thread, MOST_FRAMES + 1).unwrap_or_default();
    let mut frames = with_frames.iter().flat_map(|it| &it.activations);
    frames.next().map_or(Ok(()), |&frame| writeln!(out, "\tat {}", SourceLine(frame)))?;
    if let (Some(lock), owner) = all.lock_and_owner(snapshot) {
        write!(out, "\t- {awaiting} {}", Lock(thread, &lock))?;
        owner.map_or(Ok(()), |owner| write!(out, " held by \"{}\"", thread_name(thread, &owner)))?;
        writeln!(out)?;
    }
    frames.by_ref().take(MOST_FRAMES - 1).try_for_each(|&frame| writeln!(out, "\tat {}", SourceLine(frame)))?;
    if frames.next().is_some() {
        writeln!(out, "\t...")?;
    }
    snapshot.monitors.iter().try_for_each(|monitor| writeln!(out, "\t- locked {}", Lock(thread, monitor)))?;
    writeln!(out)
}
