//! Time, from the CPUs' counters and one reading of the real-time clock.

use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use core::sync::atomic::{AtomicBool, AtomicU64};
use core::time::Duration;

use spin::Once;

use crate::arch;

/// How fast something ticks. Both ratios are kept as 32.32 fixed point, so a conversion is one multiplication.
#[derive(Clone, Copy)]
pub struct Rate {
    nanoseconds_per_tick: u64,
    ticks_per_nanosecond: u64,
}

impl Rate {
    pub fn new(ticks: u64, nanoseconds: u64) -> Self {
        let ratio = |above: u64, below: u64| ((u128::from(above) << 32) / u128::from(below)) as u64;
        Self { nanoseconds_per_tick: ratio(nanoseconds, ticks), ticks_per_nanosecond: ratio(ticks, nanoseconds) }
    }

    fn nanoseconds(self, ticks: u64) -> u64 {
        ((u128::from(ticks) * u128::from(self.nanoseconds_per_tick)) >> 32) as u64
    }

    fn ticks(self, nanoseconds: u64) -> u64 {
        ((u128::from(nanoseconds) * u128::from(self.ticks_per_nanosecond)) >> 32) as u64
    }
}

struct Clock {
    counter: Rate,
    timer: Rate,
    count_at_boot: u64,
    wall_clock_at_boot: Duration,
}

static CLOCK: Once<Clock> = Once::new();

/// Starts the clock, given the rates of the CPU's counter and timer, and the time since 1970.
pub fn start_clock(counter: Rate, timer: Rate, wall_clock: Duration) {
    CLOCK.call_once(|| Clock { counter, timer, count_at_boot: arch::counter(), wall_clock_at_boot: wall_clock });
}

/// The uptime at which the clock started. It is set before any thread runs, so it is relaxed.
static HEAD_START: AtomicU64 = AtomicU64::new(0);

/// Makes the uptime go on from that of a saved machine.
pub fn continue_from(saved: u64) {
    HEAD_START.store(saved, Relaxed);
}

/// The highest count that any CPU has read. It is kept only while CPUs start, unless their counters disagree.
static HIGHEST_COUNT: AtomicU64 = AtomicU64::new(0);
/// It is written only while CPUs start.
static COUNTERS_DISAGREE: AtomicBool = AtomicBool::new(false);

/// CPUs call it at the same time, to find out whether one's counter lags behind another's.
pub fn compare_counters() {
    let highest = HIGHEST_COUNT.load(Acquire);
    let count = arch::counter();
    if count < highest {
        COUNTERS_DISAGREE.store(true, Relaxed);
    }
    HIGHEST_COUNT.fetch_max(count, AcqRel);
}

/// Nanoseconds since the clock started. It never goes backwards, even from one CPU to another.
pub fn uptime() -> u64 {
    let Some(clock) = CLOCK.get() else { return 0 };
    let mut count = arch::counter();
    if COUNTERS_DISAGREE.load(Relaxed) {
        // All CPUs agree on the order of one word's changes.
        count = count.max(HIGHEST_COUNT.fetch_max(count, Relaxed));
    }
    clock.counter.nanoseconds(count.wrapping_sub(clock.count_at_boot)) + HEAD_START.load(Relaxed)
}

fn clock() -> &'static Clock {
    CLOCK.get().expect("the board has started the clock")
}

pub fn wall_clock() -> Duration {
    clock().wall_clock_at_boot + Duration::from_nanos(uptime() - HEAD_START.load(Relaxed))
}

/// Interrupts this CPU once, when [`uptime`] reaches `deadline` or sooner: the hardware counts 31 bits at most.
pub fn set_timer(deadline: u64) {
    const LONGEST: u64 = 60_000_000_000;
    let ticks = clock().timer.ticks(deadline.saturating_sub(uptime()).min(LONGEST)) + 1;
    arch::set_timer(ticks.min(i32::MAX as u64) as u32);
}
