//! The ways in which a run ends badly: a user's mistake gets one message, and our own bug a report.
//!
//! A message, and the start of a report, need no memory and no lock that the failing code may hold. The rest of a report
//! is cut short if it fails or waits.

use core::fmt::{self, Display, Write};
use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU64, AtomicUsize};

use ibrik_platform::INTERRUPT_STACK_USE;
use ibrik_platform::address_space::CODE;
use ibrik_platform::diagnosis::Trace;
use ibrik_protocol::FAILURE_STATUS;

use crate::cpu::{self, CriticalSection};
use crate::diagnosis::{self, Position, log};
use crate::{arch, machine, scheduler};

const MOST_FRAMES: usize = 48;
const REPORT_NANOSECONDS: u64 = 3_000_000_000;
const NOBODY: usize = usize::MAX;

/// The CPU that ends the run. It guards no data.
static ENDER: AtomicUsize = AtomicUsize::new(NOBODY);
/// The failure's frames, and the uptime from which its report waits for no lock. Only that CPU acts on them.
static ADDRESSES: [AtomicUsize; MOST_FRAMES] = [const { AtomicUsize::new(0) }; _];
static DEADLINE: AtomicU64 = AtomicU64::new(0);

struct Stderr;

impl Write for Stderr {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        machine::write_failure(text.as_bytes());
        Ok(())
    }
}

/// Makes this CPU the one that ends the run, and tells whether it was not that already.
fn begin_ending(status: i32) -> bool {
    /// How long a CPU leaves the ending to another, which may need a lock that this one holds.
    const PATIENCE_NANOSECONDS: u64 = 10_000_000_000;
    core::mem::forget(CriticalSection::enter());
    let Err(ender) = ENDER.compare_exchange(NOBODY, cpu::index(), Relaxed, Relaxed) else { return true };
    if ender != cpu::index() {
        let deadline = machine::uptime() + PATIENCE_NANOSECONDS;
        while machine::uptime() < deadline {
            cpu::relax();
        }
        machine::exit(status)
    }
    false
}

/// Ends the run with the program's status, unless another CPU is already ending it.
pub fn exit(status: i32) -> ! {
    begin_ending(status);
    machine::exit(status)
}

/// Where the failure is.
struct Place;

impl Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "in thread {:#x} on CPU {}", scheduler::current().0, cpu::index())
    }
}

/// Ends the run over something that the user can put right.
pub fn refuse(message: impl Display) -> ! {
    if begin_ending(1) {
        let _ = writeln!(Stderr, "ibrik: {message}");
    } else if DEADLINE.load(Relaxed) != 0 {
        cut_short();
    }
    machine::exit(1)
}

#[cold]
pub fn out_of_memory() -> ! {
    refuse("the machine is out of memory: give it more with --memory")
}

/// Reports a panic, and ends the run.
#[inline(never)]
pub fn panic(panic: impl Display) -> ! {
    let position = Position { program_counter: None, frame_pointer: arch::frame_pointer() };
    begin_report(format_args!("kernel panic {Place}: {panic}"), position);
    finish_report(position)
}

/// The registers at a CPU exception.
pub struct Registers<'a> {
    pub program_counter: usize,
    pub frame_pointer: usize,
    /// Separated by spaces, in the order of `values`.
    pub names: &'a str,
    pub values: &'a [usize],
}

/// Reports a CPU exception, and ends the run.
pub fn fault(what: fmt::Arguments, registers: &Registers) -> ! {
    let Registers { program_counter, frame_pointer, .. } = *registers;
    let position = Position { program_counter: Some(program_counter), frame_pointer };
    begin_report(format_args!("kernel fault {Place}: {what}, pc {program_counter:#x}{registers}"), position);
    below_page_faults(program_counter, frame_pointer)
}

/// Names lie in files, and on x86_64 the fault that fetches one starts again at the top of the exception's stack.
#[inline(never)]
fn below_page_faults(program_counter: usize, frame_pointer: usize) -> ! {
    const GAP: usize = if cfg!(all(target_os = "none", target_arch = "x86_64")) { INTERRUPT_STACK_USE } else { 0 };
    #[inline(never)]
    extern "C" fn go_on(program_counter: usize, frame_pointer: usize, gap: &MaybeUninit<[u8; GAP]>) -> ! {
        core::hint::black_box(gap);
        finish_report(Position { program_counter: Some(program_counter), frame_pointer })
    }
    let gap = MaybeUninit::uninit();
    go_on(program_counter, frame_pointer, &gap)
}

impl Display for Registers<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (index, (name, value)) in self.names.split(' ').zip(self.values).enumerate() {
            write!(out, "{}{name:>6} {value:016x}", if index % 4 == 0 { "\n" } else { "" })?;
        }
        Ok(())
    }
}

/// Prints what needs nothing but the stack. A second failure ends the first one's report.
fn begin_report(heading: fmt::Arguments, position: Position) {
    if !begin_ending(FAILURE_STATUS) {
        cut_short();
    }
    ADDRESSES.iter().zip(position.calls()).for_each(|(slot, call)| slot.store(call.address, Relaxed));
    let _ = writeln!(Stderr, "ibrik: {heading}");
}

/// Prints the rest, which may need a lock that the failing code holds, or memory that it has spoiled.
fn finish_report(position: Position) -> ! {
    DEADLINE.store(machine::uptime() + REPORT_NANOSECONDS, Relaxed);
    let _ = log::write(&mut Stderr).and_then(|()| write_frames(position));
    machine::exit(FAILURE_STATUS)
}

fn addresses() -> impl Iterator<Item = usize> {
    ADDRESSES.iter().map(|address| address.load(Relaxed)).take_while(|&address| address != 0)
}

fn write_frames(position: Position) -> fmt::Result {
    writeln!(Stderr, "Rust frames:")?;
    for address in addresses() {
        match diagnosis::function_at(address) {
            Some(function) => {
                writeln!(Stderr, "  {address:#x} {}+{:#x}", function.name, address - function.start as usize)
            }
            None => writeln!(Stderr, "  {address:#x}{}", if CODE.contains(address) { " (compiled Java)" } else { "" }),
        }?;
    }
    // SAFETY: the thread that has failed never goes on.
    let (poll_word, calls) = (unsafe { scheduler::interrupted_poll_word() }, &mut position.calls());
    let trace = Trace { poll_word, calls, is_readable: machine::is_mapped };
    diagnosis::EXPLAINER.get().map_or(Ok(()), |explain| explain(trace, &mut Stderr))
}

/// Every spin wait calls it, so that a report gives up on a lock that will never be free.
#[inline]
pub fn check_patience(now: u64) {
    if (1..now).contains(&DEADLINE.load(Relaxed)) && ENDER.load(Relaxed) == cpu::index() {
        cut_short();
    }
}

#[cold]
fn cut_short() -> ! {
    if DEADLINE.swap(0, Relaxed) != 0 {
        let _ = write!(Stderr, "\nThe report cannot go on. `addr2line -Cfpe KERNEL ADDRESS...` names its frames:\n ")
            .and_then(|()| addresses().try_for_each(|address| write!(Stderr, " {address:#x}")))
            .and_then(|()| writeln!(Stderr));
    }
    machine::exit(FAILURE_STATUS)
}
