//! `Signal`. The launcher delivers those that come from outside, and the program may raise any itself.

use core::sync::atomic::{AtomicI64, Ordering};

use ibrik_runtime::known::{KnownClass, KnownMethod};
use ibrik_runtime::native::Native;
use ibrik_runtime::{Object, Result, Thread, natives};

static CLASS: KnownClass = KnownClass::new("jdk/internal/misc/Signal");
static DISPATCH: KnownMethod = KnownMethod::new(&CLASS, "dispatch", "(I)V");

/// As Linux numbers them, from 1.
const NAMES: [&str; 31] = [
    "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE", "ALRM", "TERM",
    "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO",
    "PWR", "SYS",
];
const RESERVED: [&str; 6] = ["QUIT", "ILL", "FPE", "KILL", "SEGV", "STOP"];

const REFUSED: i64 = -1;
const IGNORED: i64 = 1;
const JAVA_HANDLER: i64 = 2;

/// Java's code for the handler of each signal. It guards no data, so it is relaxed.
static HANDLERS: [AtomicI64; NAMES.len()] = [const { AtomicI64::new(0) }; NAMES.len()];

pub static SIGNAL: &[Native] =
    natives!["findSignal0(Ljava/lang/String;)I" => find, "handle0(IJ)J" => handle, "raise0(I)V" => raise];

fn find(thread: &Thread, name: &Object) -> i32 {
    let name = name.to_text(thread);
    NAMES.iter().position(|&known| known == name).map_or(-1, |position| position as i32 + 1)
}

fn handler_of(number: i32) -> Option<&'static AtomicI64> {
    let position = (number as usize).wrapping_sub(1);
    HANDLERS.get(position).filter(|_| !RESERVED.contains(&NAMES[position]))
}

fn handle(_: &Thread, number: i32, handler: i64) -> i64 {
    handler_of(number).map_or(REFUSED, |slot| slot.swap(handler, Ordering::Relaxed))
}

/// What the program wants done about a signal.
pub enum Action {
    Default,
    Ignore,
    Dispatch,
}

pub fn action(number: i32) -> Action {
    match handler_of(number).map(|slot| slot.load(Ordering::Relaxed)) {
        Some(IGNORED) => Action::Ignore,
        Some(JAVA_HANDLER) => Action::Dispatch,
        _ => Action::Default,
    }
}

/// Starts the signal's handler on a thread of its own. A signal that has just lost its handler is ignored.
pub fn raise(thread: &Thread, number: i32) -> Result<()> {
    if let Action::Dispatch = action(number) { DISPATCH.call(thread, &[number.into()]).map(drop) } else { Ok(()) }
}
