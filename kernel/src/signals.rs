//! Requests from outside, such as Ctrl-C and the power button. They carry Linux's signal numbers.

use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU32};

use ibrik_platform::ThreadId;
use ibrik_platform::diagnosis::Word;
use ibrik_protocol::SIGNALS;
use spin::Once;

use crate::diagnosis::log;
use crate::{machine, report, scheduler};

/// One bit for each signal. A signal sets it and reads [`IS_HEARD`], and the listener does the reverse: `SeqCst` makes
/// one see the other.
static PENDING: AtomicU32 = AtomicU32::new(0);
/// Whether the listener can be woken in this boot.
static IS_HEARD: AtomicBool = AtomicBool::new(false);
#[unsafe(link_section = ".data.saved")]
static LISTENER: Once<ThreadId> = Once::new();
/// It guards no data.
static WAS_ASKED_TO_STOP: AtomicBool = AtomicBool::new(false);

/// Acts on [`Events::SIGNAL`](crate::cpu::Events::SIGNAL). While nobody listens, a signal to stop ends the run.
pub fn serve() {
    let signals = machine::take_signals();
    if let Some(signal) = SIGNALS.into_iter().find(|signal| signals >> signal & 1 != 0) {
        WAS_ASKED_TO_STOP.store(true, Relaxed);
        if !LISTENER.is_completed() {
            report::exit(128 + i32::from(signal));
        }
    }
    post(signals);
}

/// Hands a set of signals to the listener, now or once there is one.
pub fn post(signals: u32) {
    if PENDING.fetch_or(signals, SeqCst) | signals != 0 && IS_HEARD.load(SeqCst) {
        LISTENER.get().copied().into_iter().for_each(scheduler::unpark);
    }
}

/// Follows a restore, during which the listener has slept.
#[cfg(target_os = "none")]
pub fn resume() {
    IS_HEARD.swap(true, SeqCst);
    post(0);
}

#[cfg(target_os = "none")]
pub fn was_asked_to_stop() -> bool {
    WAS_ASKED_TO_STOP.load(Relaxed)
}

pub fn next() -> i32 {
    LISTENER.call_once(scheduler::current);
    IS_HEARD.swap(true, SeqCst);
    loop {
        match PENDING.fetch_update(SeqCst, SeqCst, |signals| Some(signals & signals.checked_sub(1)?)) {
            Ok(signals) => {
                log::note("signal {} arrives", &[Word::Number(signals.trailing_zeros().into())]);
                return signals.trailing_zeros() as i32;
            }
            Err(_) => scheduler::park(None),
        }
    }
}
