//! A program that tests the kernel from inside, through the same interface that the virtual machine uses.
//!
//! With no argument it runs every check and prints `ok NAME` for each; a failed check is a panic. An argument asks
//! for a rest, or for one of the ways to end badly, instead.

mod checkpoint;
mod cpus;
mod devices;
mod memory;
mod threads;

use alloc::string::String;
use alloc::{format, vec};
use core::hint::black_box;

use ibrik_platform::Platform;
use ibrik_platform::files::Descriptor;

use crate::report;

type Machine = &'static dyn Platform;
type Check = (&'static str, fn(Machine));

const CHECKS: &[Check] = &[
    ("byte-moves", memory::byte_moves),
    ("commit", memory::commit),
    ("sparse-commits", memory::sparse_commits),
    ("one-pool", memory::one_pool),
    ("withholding", memory::withholding),
    ("evicted-cache", memory::evicted_cache),
    ("allocator", memory::allocator),
    ("code", memory::code),
    ("many-threads", threads::many_threads),
    ("park", threads::park),
    ("poll-word", threads::poll_word),
    ("pre-emption", threads::preemption),
    ("punctuality", threads::punctuality),
    ("stop-the-world", threads::stop_the_world),
    ("migration", cpus::migration),
    ("wake-ups", cpus::wake_ups),
    ("pauses", cpus::pauses),
    ("parallel-work", cpus::parallel_work),
    ("page-tables", cpus::page_tables),
    ("new-code", cpus::new_code),
    ("one-clock", cpus::one_clock),
    ("clock", devices::clock),
    ("entropy", devices::entropy),
    ("written-files", devices::written_files),
    ("file-faults", devices::file_faults),
    ("echo", devices::echo),
];

pub fn run(machine: Machine) -> ! {
    match machine.command().arguments.first().map(String::as_str) {
        None => check_all(machine),
        Some("checkpoint") => {
            checkpoint::save_and_go_on(machine);
            check_all(machine)
        }
        Some("rest") => cpus::rest(machine),
        Some("fault") => {
            // SAFETY: page zero is never mapped, so the read traps and the run ends.
            let byte = unsafe { black_box(8 as *const u8).read_volatile() };
            panic!("page zero holds {byte}")
        }
        Some("overflow") => panic!("the stack held {} frames", recurse(0)),
        Some("panic") => panic!("the self-test was asked to panic"),
        Some("panic-with-lock") => {
            static LOCK: crate::lock::Lock<()> = crate::lock::Lock::new(());
            machine.diagnosis().explain_failures(|_, _| {
                drop(LOCK.lock());
                Ok(())
            });
            let _held = LOCK.lock();
            panic!("the report needs this lock")
        }
        Some("panic-elsewhere") => cpus::panic_elsewhere(machine),
        Some("exhaust") => loop {
            black_box(vec![1_u8; 1000].leak());
        },
        Some(other) => report::refuse(format_args!(
            "no self-test is named {other}: try checkpoint, rest, fault, overflow, panic, panic-with-lock, panic-elsewhere or exhaust"
        )),
    }
}

fn check_all(machine: Machine) -> ! {
    for (name, check) in CHECKS {
        check(machine);
        print(machine, format!("ok {name}\n").as_bytes());
    }
    print(machine, format!("passed on {} CPUs\n", machine.scheduler().cpu_count()).as_bytes());
    machine.exit(0)
}

fn recurse(depth: usize) -> usize {
    if black_box(depth) == usize::MAX { depth } else { black_box(recurse(depth + 1)) }
}

fn print(machine: Machine, bytes: &[u8]) {
    machine.files().write_all(Descriptor::OUTPUT, bytes).unwrap();
}
