//! The network stack in the kernel: one lock, and two threads for what the program's own threads do not do.
//!
//! Those send as they write, and look at the card whenever they would otherwise wait. One kernel thread answers the
//! card's interrupts, and another runs the timers. None of this exists before the program's first use of the network.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use core::time::Duration;

use ibrik_network::{Budget, Instant, Link, NEVER, SECOND, Settings, Stack};
use ibrik_platform::files::{Errno, MAX_DESCRIPTORS, Path};
use ibrik_platform::network::{self as interface, SETTINGS_PATH};
use ibrik_platform::{Files, Region, ThreadId};

use crate::lock::Lock;
use crate::memory::layout::NETWORK_STACKS;
use crate::memory::{self, Claimant, pool};
use crate::{cpu, entropy, machine, report, scheduler};

/// Buffers may take an eighth of memory. Sockets, at about 1 KB each, may take as much.
const MEMORY_SHARE: usize = 8;
const SOCKET_SIZE: usize = 1024;
/// Below this much free memory, buffers and sockets stop growing.
const LOW_MEMORY: usize = 256 * 1024;
/// At the exit, peers get this long to acknowledge something more, and this long for everything.
const EXIT_PATIENCE: u64 = SECOND;
const EXIT_LIMIT: u64 = 10 * SECOND;

/// Starts a card's driver.
pub type Driver = Box<dyn FnOnce() -> Box<dyn Link> + Send>;

struct Running {
    stack: Stack,
    timer_thread: ThreadId,
    /// When that thread wakes by itself.
    timer_due: Instant,
    has_card_thread: bool,
}

static DRIVER: Lock<Option<Driver>> = Lock::new(None);
#[unsafe(link_section = ".data.saved")]
static RUNNING: Lock<Option<Box<Running>>> = Lock::new(None);

/// Names the machine's card. Its driver starts with the stack.
pub fn attach(driver: Driver) {
    *DRIVER.lock() = Some(driver);
}

pub fn now() -> Instant {
    machine::uptime() / 1000
}

/// The limits that suit this machine's memory, and a secret.
fn provisions() -> (Budget, [u8; 16]) {
    let (bytes, mut seed) = (pool::total() / MEMORY_SHARE, [0; 16]);
    let sockets = (bytes / SOCKET_SIZE).min(2 * MAX_DESCRIPTORS);
    entropy::fill(&mut seed);
    (Budget { bytes, sockets, is_memory_short: || pool::usage().available < LOW_MEMORY }, seed)
}

pub fn new_stack() -> Stack {
    let (budget, seed) = provisions();
    let mut stack = Stack::new(budget, seed);
    stack.begin(now());
    stack
}

/// Works on the stack, unless it has not started, and then wakes whom that concerns.
#[inline]
fn round<T>(work: impl FnOnce(&mut Running) -> T) -> Option<T> {
    let mut guard = RUNNING.lock();
    let running = guard.as_mut()?;
    running.stack.begin(now());
    let result = work(running);
    let outcome = running.stack.finish();
    let timer_thread = (outcome.deadline < running.timer_due).then_some(running.timer_thread);
    running.timer_due = running.timer_due.min(outcome.deadline);
    drop(guard);
    outcome.woken.iter().copied().chain(timer_thread).for_each(scheduler::unpark);
    Some(result)
}

fn run_timers() {
    loop {
        let due = round(|running| {
            running.stack.tick();
            let outcome = running.stack.finish();
            outcome.woken.into_iter().for_each(scheduler::unpark);
            running.timer_due = outcome.deadline;
            outcome.deadline
        });
        match due.unwrap_or(NEVER) {
            NEVER => scheduler::park(None),
            due if due <= now() => scheduler::yield_now(),
            due => scheduler::park(Some(Duration::from_micros(due))),
        }
    }
}

fn answer_interrupts() {
    loop {
        scheduler::wait_for_device(|| round(|running| running.stack.interrupt()).filter(|&has_more| has_more));
        scheduler::yield_now();
    }
}

/// # Safety
/// No other thread ever has the stack.
unsafe fn spawn(stack: Region, body: fn()) -> ThreadId {
    memory::commit(stack, Claimant::Kernel).unwrap_or_else(|_| report::out_of_memory());
    // SAFETY: the stack is committed for good; the rest is the caller's promise.
    unsafe { scheduler::spawn(stack.end, Box::new(body), Box::new(|| ())) }
}

fn read_settings(files: &dyn Files) -> Settings {
    let refuse = |error: &dyn core::fmt::Display| -> ! { report::refuse(format_args!("{SETTINGS_PATH}: {error}")) };
    let text = match files.read_to_end(Path::new(SETTINGS_PATH)) {
        Err(Errno::ENOENT | Errno::ENOTDIR) => Vec::new(),
        text => text.unwrap_or_else(|error| refuse(&error)),
    };
    String::from_utf8_lossy(&text).parse().unwrap_or_else(|error| refuse(&error))
}

impl Running {
    /// Starts this boot's card, if there is one.
    fn plug_in(&mut self, settings: &Settings) {
        let driver = DRIVER.lock().take();
        if driver.is_some() && !core::mem::replace(&mut self.has_card_thread, true) {
            // SAFETY: there is one `Running`, and its flag was clear.
            unsafe { spawn(NETWORK_STACKS[1], answer_interrupts) };
        }
        self.stack.attach(driver.map(|start| start()), settings);
    }
}

#[cold]
fn start(files: &dyn Files) {
    let settings = read_settings(files);
    RUNNING.lock().get_or_insert_with(|| {
        // SAFETY: `RUNNING` is filled once.
        let timer_thread = unsafe { spawn(NETWORK_STACKS[0], run_timers) };
        let mut running = Box::new(Running { stack: new_stack(), timer_thread, timer_due: 0, has_card_thread: false });
        running.plug_in(&settings);
        running
    });
}

/// Resets the connections to other machines and drops the card, since a snapshot can hold neither.
#[cfg(target_os = "none")]
pub fn leave() {
    round(|running| running.stack.reset_connections());
    round(|running| running.stack.attach(None, &Settings::default()));
}

/// Gives a restored stack this machine's card, limits and secret.
#[cfg(target_os = "none")]
pub fn rejoin(files: &dyn Files) {
    if RUNNING.lock().is_some() {
        let (settings, (budget, seed)) = (read_settings(files), provisions());
        round(|running| {
            running.stack.renew(budget, seed);
            running.plug_in(&settings);
        });
    }
}

/// [`interface::Network::with`]. The first call finds the settings among `files`.
#[inline]
pub fn with(files: &dyn Files, work: &mut dyn FnMut(&mut dyn interface::Stack)) {
    while round(|running| work(&mut running.stack)).is_none() {
        start(files);
    }
}

/// Closes all sockets and sees what was written to them delivered, as Linux does after a process has ended. The stack
/// stays locked, so the machine must stop next.
pub fn drain() {
    let mut guard = RUNNING.lock();
    let Some(Running { stack, .. }) = guard.as_deref_mut() else { return };
    stack.close_all();
    let (start, mut left) = (now(), u64::MAX);
    let mut limit = start + EXIT_PATIENCE;
    while left > 0 && now() < limit {
        stack.begin(now());
        stack.tick();
        drop(stack.finish());
        let before = core::mem::replace(&mut left, stack.undelivered());
        if left < before {
            limit = (now() + EXIT_PATIENCE).min(start + EXIT_LIMIT);
        }
        cpu::relax();
    }
    core::mem::forget(guard);
}
