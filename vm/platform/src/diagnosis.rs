//! How the machine and the virtual machine together explain a failure, or where the time goes.

use core::fmt::{self, Write};
use core::sync::atomic::AtomicUsize;

/// What takes the place of a `{}` in a line of the log.
#[derive(Clone, Copy)]
pub enum Word {
    Text(&'static str),
    Number(u64),
}

/// A function on a machine's stack.
#[derive(Clone, Copy)]
pub struct Call {
    /// Of the running instruction, or one byte before a return address.
    pub address: usize,
    /// The frame pointer of what it is calling; 0 for the innermost.
    pub callee_frame: usize,
}

/// A CPU that was stopped at any instruction.
pub struct Trace<'a> {
    /// That of its thread.
    pub poll_word: Option<&'a AtomicUsize>,
    /// Innermost first.
    pub calls: &'a mut dyn Iterator<Item = Call>,
    /// Whether reading an address causes no fault. It takes no lock.
    pub is_readable: fn(usize) -> bool,
}

/// Adds to the report of a panic or a fault. If it fails or waits for a lock, the report is cut short.
pub type Explainer = fn(Trace, &mut dyn Write) -> fmt::Result;

/// Runs within an interrupt, with the CPU's index: it takes no lock, does not allocate and needs little stack.
pub type Sampler = fn(usize, Trace);

pub trait Diagnosis: Sync {
    /// Adds a line with up to four words to the log in memory. It is formatted only if somebody reads it.
    fn note(&self, text: &'static str, words: &[Word]);

    /// Writes the latest lines of that log.
    fn write_log(&self, out: &mut dyn Write) -> fmt::Result;

    /// The name of the kernel's function that has this address.
    fn function_at(&self, address: usize) -> Option<&'static str>;

    /// It is called once.
    fn explain_failures(&self, explainer: Explainer);

    /// From now on, calls `sampler` about 500 times a second on each CPU that has work.
    fn start_sampling(&self, sampler: Sampler);

    /// Sends part of a profile to the host that has asked for one.
    fn send_profile(&self, text: &str);
}
