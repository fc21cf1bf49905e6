//! Linux's clocks, and for each CPU a one-shot timer that sends it a signal.

use core::ptr::null_mut;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicPtr, AtomicU64};
use core::time::Duration;

use super::{require, signals};

use crate::cpu::{PerCpu, per_cpu};

/// Written once, before any thread starts.
static BOOT_TIME: AtomicU64 = AtomicU64::new(0);
/// Each is its own CPU's alone.
static TIMERS: PerCpu<AtomicPtr<libc::c_void>> = per_cpu!(AtomicPtr::new(null_mut()));

const SECOND: u64 = 1_000_000_000;

fn read(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it fills the structure that it is given.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * SECOND + time.tv_nsec as u64
}

pub fn init() {
    BOOT_TIME.store(read(libc::CLOCK_MONOTONIC), Relaxed);
}

/// Makes the timer of this CPU, which is the Linux thread `thread`.
pub fn create_timer(thread: libc::pid_t) {
    // SAFETY: zero is a valid `sigevent`, and the call fills in the timer's id.
    unsafe {
        let mut event: libc::sigevent = core::mem::zeroed();
        (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, signals::TIMER);
        event.sigev_notify_thread_id = thread;
        require(libc::timer_create(libc::CLOCK_MONOTONIC, &mut event, TIMERS.local().as_ptr()), "create a timer");
    }
}

/// Nanoseconds since boot.
pub fn uptime() -> u64 {
    read(libc::CLOCK_MONOTONIC) - BOOT_TIME.load(Relaxed)
}

pub fn wall_clock() -> Duration {
    Duration::from_nanos(read(libc::CLOCK_REALTIME))
}

/// The monotonic clock's reading at an uptime.
fn monotonic(uptime: u64) -> libc::timespec {
    let time = uptime.saturating_add(BOOT_TIME.load(Relaxed));
    libc::timespec { tv_sec: (time / SECOND) as _, tv_nsec: (time % SECOND) as _ }
}

/// Sleeps until `deadline` or an interrupt.
pub fn nap(deadline: u64) {
    // SAFETY: it only reads the time that it is given.
    unsafe { libc::clock_nanosleep(libc::CLOCK_MONOTONIC, libc::TIMER_ABSTIME, &monotonic(deadline), null_mut()) };
}

/// Interrupts this CPU once, when [`uptime`] reaches `deadline`.
pub fn set_timer(deadline: u64) {
    let setting =
        libc::itimerspec { it_interval: libc::timespec { tv_sec: 0, tv_nsec: 0 }, it_value: monotonic(deadline) };
    // SAFETY: the timer exists, and the call only reads the setting.
    require(
        unsafe { libc::timer_settime(TIMERS.local().load(Relaxed), libc::TIMER_ABSTIME, &setting, null_mut()) },
        "set a timer",
    );
}
