//! The ways in which a run ends badly: a user's mistake gets one message, and our own bug a report.
//!
//! Nothing here allocates, or waits for a lock that the failing code may hold.

use core::fmt::{self, Display, Write};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use ibrik_protocol::FAILURE_STATUS;

use crate::cpu::{self, CriticalSection};
use crate::{arch, machine, scheduler};

const MOST_FRAMES: usize = 48;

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
    const NOBODY: usize = usize::MAX;
    /// It guards no data.
    static ENDER: AtomicUsize = AtomicUsize::new(NOBODY);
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

fn end(status: i32, report: fmt::Arguments) -> ! {
    // A report that itself fails is cut short.
    if begin_ending(status) {
        let _ = writeln!(Stderr, "ibrik: {report}");
    }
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
    end(1, format_args!("{message}"))
}

#[cold]
pub fn out_of_memory() -> ! {
    refuse("the machine is out of memory: give it more with --memory")
}

/// Reports a panic, and ends the run.
#[inline(never)]
pub fn panic(panic: impl Display) -> ! {
    let backtrace = Backtrace { program_counter: None, frame_pointer: arch::frame_pointer() };
    end(FAILURE_STATUS, format_args!("kernel panic {Place}: {panic}\n{backtrace}"))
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
    let backtrace = Backtrace { program_counter: Some(program_counter), frame_pointer };

    end(FAILURE_STATUS, format_args!("kernel fault {Place}: {what}, pc {program_counter:#x}{registers}\n{backtrace}"))
}

impl Display for Registers<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (index, (name, value)) in self.names.split(' ').zip(self.values).enumerate() {
            write!(out, "{}{name:>6} {value:016x}", if index % 4 == 0 { "\n" } else { "" })?;
        }
        Ok(())
    }
}

/// On both architectures a frame pointer leads to the caller's frame pointer and, above it, the return address.
struct Backtrace {
    program_counter: Option<usize>,
    frame_pointer: usize,
}

impl Display for Backtrace {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let read = |frame: usize| {
            let readable = frame.is_multiple_of(8) && machine::is_mapped(frame) && machine::is_mapped(frame + 8);
            // SAFETY: both words are mapped and aligned.
            readable.then(|| unsafe { (frame as *const [usize; 2]).read_volatile() })
        };
        // One byte before a return address is inside the call, which is the line that a reader wants.
        let calls = core::iter::successors(read(self.frame_pointer), |&[caller, _]| read(caller))
            .filter_map(|[_, return_address]| return_address.checked_sub(1));
        write!(out, "backtrace (`addr2line -Cfpe KERNEL ADDRESS...` names them):\n ")?;
        self.program_counter.into_iter().chain(calls).take(MOST_FRAMES).try_for_each(|pc| write!(out, " {pc:#x}"))
    }
}
