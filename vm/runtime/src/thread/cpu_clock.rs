//! How long a thread has had a CPU. Clocks run only once the program has asked for them, so others pay nothing.

use core::cell::Cell;
use core::time::Duration;

use spin::Once;

use super::Thread;
use crate::vm;

/// The uptime at which all clocks have started.
static START: Once<Duration> = Once::new();

#[derive(Default)]
pub(super) struct CpuClock {
    /// Up to when the thread last left a CPU.
    total: Cell<Duration>,
    /// The uptime at which the thread last took a CPU, if the clocks ran then.
    running_since: Cell<Duration>,
}

impl CpuClock {
    #[inline]
    pub fn resume(&self) {
        if START.is_completed() {
            self.running_since.set(vm().platform.uptime());
        }
    }

    #[inline]
    pub fn pause(&self) {
        self.total.set(self.while_running());
    }

    #[inline]
    pub fn while_running(&self) -> Duration {
        let lap = |&start: &Duration| vm().platform.uptime() - self.running_since.get().max(start);
        self.total.get() + START.get().map_or(Duration::ZERO, lap)
    }

    pub fn while_paused(&self) -> Duration {
        self.total.get()
    }
}

impl Thread {
    pub fn start_cpu_clocks() {
        START.call_once(|| vm().platform.uptime());
    }

    /// The time that this thread has run since [`Thread::start_cpu_clocks`], except in the native state.
    pub fn cpu_time(&self) -> Duration {
        self.cpu_clock.while_running()
    }
}
