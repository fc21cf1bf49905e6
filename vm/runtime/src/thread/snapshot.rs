//! What all Java threads are doing at one moment, for thread dumps and for finding deadlocks.

use alloc::vec::Vec;
use core::time::Duration;

use super::{Activation, Stalls, Thread};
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

impl Thread {
    /// Describes every thread that Java knows, with its frames if they are wanted.
    pub fn snapshots(&self, with_frames: bool) -> Vec<Snapshot> {
        let mut all = Vec::new();
        vm().threads.while_stopped(|| vm().threads.for_each(|other| all.extend(self.snapshot_of(other, with_frames))));
        all
    }

    /// Describes one Java thread with its frames, if it is alive.
    pub fn snapshot(&self, java_thread: &Object) -> Option<Snapshot> {
        vm().threads.while_stopped(|| Self::behind(java_thread, |other| self.snapshot_of(other, true)))?
    }

    fn snapshot_of(&self, other: &Thread, with_frames: bool) -> Option<Snapshot> {
        let java_thread = self.read(&other.java_thread)?;
        let blocked_on = self.read(&other.blocked_on);
        let mut monitors = other.locks.objects(self);
        // A thread in `Object.wait` has given that monitor up, though its lock stack keeps the entry.
        monitors.retain(|monitor| !blocked_on.as_ref().is_some_and(|awaited| awaited.is(monitor)));
        let activations = if with_frames { other.activations() } else { Vec::new() };
        Some(Snapshot {
            _classes: self.pin(activations.iter().map(|frame| frame.method.class())),
            status: self.status_of(&java_thread),
            java_thread,
            blocked_on,
            monitors,
            stalls: other.stalls.totals(),
            cpu_time: if core::ptr::eq(self, other) { self.cpu_time() } else { other.cpu_clock.while_paused() },
            activations,
        })
    }
}
