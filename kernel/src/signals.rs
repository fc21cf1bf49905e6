//! Requests from outside, such as Ctrl-C and the power button. They carry Linux's signal numbers.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use ibrik_platform::ThreadId;
use spin::Once;

use crate::{machine, report, scheduler};

/// One bit for each signal. It guards no data, and waking the listener orders it.
static PENDING: AtomicU32 = AtomicU32::new(0);
#[unsafe(link_section = ".data.saved")]
static LISTENER: Once<ThreadId> = Once::new();

/// Acts on [`Events::SIGNAL`](crate::cpu::Events::SIGNAL). While nobody listens, a signal ends the run.
pub fn serve() {
    let signals = machine::take_signals();
    if signals != 0 {
        let Some(&listener) = LISTENER.get() else { report::exit(128 + signals.trailing_zeros() as i32) };
        PENDING.fetch_or(signals, Relaxed);
        scheduler::unpark(listener);
    }
}

pub fn next() -> i32 {
    LISTENER.call_once(scheduler::current);
    loop {
        match PENDING.fetch_update(Relaxed, Relaxed, |signals| Some(signals & signals.checked_sub(1)?)) {
            Ok(signals) => return signals.trailing_zeros() as i32,
            Err(_) => scheduler::park(None),
        }
    }
}
