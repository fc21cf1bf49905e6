//! How often a thread has waited, and for how long. The clock is read only while the program asks for the times.

use core::cell::Cell;
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;

use super::Status;
use crate::vm;

#[derive(Clone, Copy, Default)]
pub struct Stalls {
    pub count: u64,
    pub time: Duration,
}

/// Only its thread changes it, or another that knows the thread to be blocked.
#[derive(Default)]
pub(super) struct StallRecord {
    /// Waits to enter a monitor, and all other waits.
    kinds: [Cell<Stalls>; 2],
    /// The kind of the wait that is being timed, and the uptime at its start.
    current: Cell<Option<(usize, Duration)>>,
}

impl StallRecord {
    pub fn note(&self, status: Status) {
        if let Some((kind, _)) = self.current.get() {
            self.kinds[kind].set(self.totals()[kind]);
            self.current.set(None);
        }
        let kind = match status {
            Status::Terminated | Status::Runnable => return,
            Status::Blocked => 0,
            _ => 1,
        };
        self.kinds[kind].update(|stalls| Stalls { count: stalls.count + 1, ..stalls });
        if vm().statistics.times_stalls.load(Relaxed) {
            self.current.set(Some((kind, vm().platform.uptime())));
        }
    }

    /// Those to enter a monitor, and the others. A wait that goes on counts up to now.
    pub fn totals(&self) -> [Stalls; 2] {
        let mut totals = self.kinds.each_ref().map(Cell::get);
        if let Some((kind, start)) = self.current.get() {
            totals[kind].time += vm().platform.uptime() - start;
        }
        totals
    }
}

impl super::Threads {
    /// The world is stopped.
    pub(crate) fn forget_stalls(&self) {
        self.for_each(|thread| thread.stalls.kinds.iter().for_each(|kind| kind.set(Stalls::default())));
    }

    pub fn reset_stall_times(&self) {
        self.while_stopped(|| {
            self.for_each(|thread| {
                let record = &thread.stalls;
                record.current.update(|current| current.map(|(kind, _)| (kind, vm().platform.uptime())));
                record.kinds.iter().for_each(|kind| kind.update(|stalls| Stalls { time: Duration::ZERO, ..stalls }));
            })
        });
    }
}
