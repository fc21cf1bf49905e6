//! What all Java threads are doing at one moment, for thread dumps and for finding deadlocks.

use alloc::vec::Vec;
use core::time::Duration;

use hashbrown::HashSet;
use ibrik_platform::OutOfMemory;

use super::{Activation, Stalls, Thread};
use crate::memory::Allowance;
use crate::{Local, Object, vm};

pub struct Snapshot {
    pub java_thread: Local,
    /// The bits of a [`super::Status`].
    pub status: i32,
    /// The object whose monitor the thread waits in, or waits to enter.
    pub blocked_on: Option<Local>,
    /// The objects whose monitors it owns, innermost first.
    pub monitors: Vec<Local>,
    /// Its waits to enter a monitor, and its other waits.
    pub stalls: [Stalls; 2],
    pub cpu_time: Duration,
    pub activations: Vec<Activation>,
    _classes: Vec<Local>,
}

/// The message of the error when threads or their frames are too many to describe.
pub const TOO_MANY_FRAMES: &str = "no memory for stack traces";
/// About what a thread's description takes, with its handles and its place in the caller's tables.
const BYTES_PER_THREAD: usize = 4 * size_of::<Snapshot>();

impl Thread {
    /// Describes every thread that Java knows, each with its innermost `depth` frames that are not hidden.
    pub fn snapshots(&self, depth: usize) -> Result<Vec<Snapshot>, OutOfMemory> {
        let (mut all, mut allowance, mut count) = (Vec::new(), Allowance::default(), 0);
        vm().threads.while_stopped(|| {
            vm().threads.for_each(|_| count += 1);
            let mut outcome = allowance.take(count * BYTES_PER_THREAD);
            vm().threads.for_each(|other| {
                outcome =
                    outcome.and_then(|()| self.snapshot_of(other, depth, &mut allowance).map(|it| all.extend(it)));
            });
            outcome
        })?;
        Ok(all)
    }

    /// The same for one Java thread, if it is alive.
    pub fn snapshot(&self, java_thread: &Object, depth: usize) -> Result<Option<Snapshot>, OutOfMemory> {
        let describe = |other: &Thread| self.snapshot_of(other, depth, &mut Allowance::default());
        vm().threads.while_stopped(|| Self::behind(java_thread, describe)).unwrap_or(Ok(None))
    }

    fn snapshot_of(
        &self,
        other: &Thread,
        depth: usize,
        allowance: &mut Allowance,
    ) -> Result<Option<Snapshot>, OutOfMemory> {
        let Some(java_thread) = self.read(&other.java_thread) else { return Ok(None) };
        let blocked_on = self.read(&other.blocked_on);
        allowance.take(4 * other.locks.size())?;
        let mut monitors = other.locks.objects(self);
        // A thread in `Object.wait` has given that monitor up, though its lock stack keeps the entry.
        monitors.retain(|monitor| !blocked_on.as_ref().is_some_and(|awaited| awaited.is(monitor)));
        let activations = other.some_activations(depth, allowance, |frame| !frame.method.is_hidden())?;
        let mut classes = HashSet::new();
        activations.iter().for_each(|frame| _ = classes.insert(frame.method.class()));
        Ok(Some(Snapshot {
            _classes: self.pin(classes),
            status: self.status_of(&java_thread),
            java_thread,
            blocked_on,
            monitors,
            stalls: other.stalls.totals(),
            cpu_time: if core::ptr::eq(self, other) { self.cpu_time() } else { other.cpu_clock.while_paused() },
            activations,
        }))
    }
}
