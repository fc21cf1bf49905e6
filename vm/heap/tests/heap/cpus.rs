//! A machine whose only Java thread is the test's, and whose other CPUs are host threads that a pause borrows.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Duration;

use ibrik_heap::Host;
use ibrik_platform::{Scheduler, ThreadId};

use crate::pool::Pool;

struct Cpus;

const COUNT: usize = 3;

/// Its clock ticks when it is read, so that no decision depends on the speed of the host.
pub fn host(pool: &'static Pool) -> Host {
    static TICKS: AtomicU64 = AtomicU64::new(0);
    Host { memory: pool, scheduler: &Cpus, uptime: || Duration::from_millis(TICKS.fetch_add(1, Relaxed)) }
}

impl Scheduler for Cpus {
    fn in_parallel(&self, work: &(dyn Fn(usize) + Sync)) {
        std::thread::scope(|scope| (0..COUNT).for_each(|cpu| _ = scope.spawn(move || work(cpu))));
    }

    fn relax(&self) {
        std::thread::yield_now();
    }

    fn cpu_count(&self) -> usize {
        COUNT
    }

    fn current_cpu(&self) -> usize {
        0
    }

    unsafe fn spawn(&self, _: usize, _: Box<dyn FnOnce() + Send>, _: Box<dyn FnOnce() + Send>) -> ThreadId {
        unreachable!("the heap has no threads")
    }

    fn current(&self) -> ThreadId {
        unreachable!("the heap has no threads")
    }

    fn park(&self, _: Option<Duration>) {
        unreachable!("the heap has no threads")
    }

    fn unpark(&self, _: ThreadId) {
        unreachable!("the heap has no threads")
    }

    fn yield_now(&self) {
        unreachable!("the heap has no threads")
    }

    unsafe fn set_cpu_word(&self, _: *const AtomicUsize) {
        unreachable!("the heap has no threads")
    }

    unsafe fn set_poll_word(&self, _: *const AtomicUsize) {
        unreachable!("the heap has no threads")
    }

    fn yield_if_asked(&self) {
        unreachable!("the heap has no threads")
    }

    fn set_preemptible(&self, _: bool) {
        unreachable!("the heap has no threads")
    }

    fn stop_the_world(&self, _: &mut dyn FnMut()) {
        unreachable!("the heap has no threads")
    }
}
