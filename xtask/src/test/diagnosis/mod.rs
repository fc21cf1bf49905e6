//! What an operator without a shell can learn from a machine. `tests/diagnosis/Patient.java` has the ailments.

mod images;
mod session;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use ibrik_protocol::FAILURE_STATUS;
use session::{Session, expect_in_order};

use super::image::Bench;
use super::network::free_port;
use super::program::run_command;
use super::{Case, Program};
use crate::board::{BOARDS, Board};
use crate::kernel::Kernel;
use crate::machine::MemorySize;
use crate::{disk, folders, process, setup};

type Check = fn(&Bench) -> Result<()>;

const EVERY_BOARD: &[&str] = &["hosted", "qemu-microvm", "qemu-virt"];

/// A name, whether it needs an image, the boards that run it without `--full`, and the check.
const CHECKS: [(&str, bool, &[&str], Check); 12] = [
    ("crash", false, EVERY_BOARD, crash),
    ("questions", false, EVERY_BOARD, |bench| questions(bench, 1)),
    ("questions-on-2-cpus", false, &["hosted"], |bench| questions(bench, 2)),
    ("full-heap", false, &["hosted"], full_heap),
    ("heap-dump", false, &["hosted"], |bench| heap_dump(bench, 1)),
    ("heap-dump-on-2-cpus", false, &["hosted"], |bench| heap_dump(bench, 2)),
    ("heap-dump-without-room", false, &["hosted"], heap_dump_without_room),
    ("profile", false, EVERY_BOARD, profile),
    ("debugger", false, &[], debugger),
    ("image", true, &["qemu-virt"], images::answers),
    ("image-reboots", true, &["qemu-microvm"], images::reboots),
    ("image-debugger", true, &[], images::debugger),
];

pub(super) fn cases(no_build: bool) -> Vec<Case> {
    let case = |board: &'static Board, (name, needs_image, default_boards, check): (&str, bool, &[&str], Check)| {
        let case = Case::new(format!("diagnosis/{}/{name}", board.name), Some(Kernel::java(board)), move |setting| {
            check(&Bench::new(setting, board, no_build)?)
        });
        (board.qemu.is_some() || !needs_image)
            .then(|| Case { is_default: default_boards.contains(&board.name), ..case })
    };
    BOARDS.iter().flat_map(|board| CHECKS.map(|check| case(board, check))).flatten().collect()
}

fn patient(arguments: &[&str]) -> Result<Program> {
    let folders = ["tests/diagnosis", "tests/java/hprof"].map(|folder| folders::checkout().join(folder));
    let sources = folders.iter().map(|folder| folders::java_sources(folder)).collect::<Result<Vec<_>>>()?;
    Ok(Program {
        options: vec!["--sun-misc-unsafe-memory-access=allow".to_owned()],
        arguments: arguments.iter().map(|&word| word.to_owned()).collect(),
        memory: MemorySize::from_mebibytes(64),
        ..Program::new(sources.concat(), "Patient")
    })
}

fn start(bench: &Bench, program: &Program, machine: &[&str], options: &[&str]) -> Result<Session> {
    let options = Vec::from_iter(options.iter().map(|&option| option.to_owned()));
    Session::start(program.in_test(bench.setting, bench.board, machine, &options)?, bench.setting)
}

const CRASH: [&str; 10] = [
    "ibrik: kernel fault",
    "Last log lines",
    "Pause Full",
    "Rust frames:",
    " ibrik_",
    "Java frames:",
    "at Patient.poke(Patient.java",
    "at Patient.crash(Patient.java:",
    "at Patient.main(Patient.java:",
    "in the thread \"main\"",
];

/// Once in the interpreter, and once in compiled code.
fn crash(bench: &Bench) -> Result<()> {
    expect_in_order(&start(bench, &patient(&["crash", "0"])?, &[], &[])?.finish(FAILURE_STATUS)?, &CRASH)?;
    let report =
        start(bench, &patient(&["crash", "1000"])?, &[], &["-XX:CompileThreshold=200"])?.finish(FAILURE_STATUS)?;
    expect_in_order(&report, &["(compiled Java)", "Java frames:", "at Patient.", ", compiled", "at Patient.main("])
}

const THREAD_DUMP: [&str; 14] = [
    "Full thread dump",
    "\"main\" #",
    "\"monitor holder\" #",
    "WAITING (parking)",
    "- parking to wait for <",
    "at Patient.lambda$",
    "- locked <",
    "\"lock holder\" #",
    "BLOCKED (on object monitor)",
    "(a Patient$Treasure) held by \"monitor holder\"",
    "\"spinner\" #",
    "which is held by \"lock holder\"",
    "Found 1 deadlock.",
    "Collections:",
];
const HISTOGRAM: [&str; 3] = ["#instances", "4321          69136  Patient$Treasure\n", "Collections:"];
const MEMORY_USE: [&str; 6] = ["Last log lines", "Pause Full", "Memory: ", "  heap ", "  stacks ", "Collections:"];

/// Asks each question of a patient that is `stuck`, which then must still read its input.
fn ask_all(session: &mut Session, mut ask: impl FnMut(&mut Session, usize) -> Result<()>) -> Result<()> {
    session.expect(&["stuck"])?;
    for (question, answer) in [&THREAD_DUMP[..], &HISTOGRAM, &MEMORY_USE].into_iter().enumerate() {
        ask(session, question)?;
        session.expect(answer)?;
    }
    session.send(b"well\n")?;
    session.expect(&["it is well"])
}

fn ask_by_signals(mut session: Session) -> Result<()> {
    ask_all(&mut session, |session, question| session.signal([libc::SIGQUIT, libc::SIGUSR2, libc::SIGUSR1][question]))?;
    session.finish(0).map(drop)
}

fn questions(bench: &Bench, cpus: u32) -> Result<()> {
    let program = Program { cpus, is_restored: cpus == 1, options: Vec::new(), ..patient(&["stuck"])? };
    ask_by_signals(start(bench, &program, &[], &[])?)
}

/// The answers need no room in the heap.
fn full_heap(bench: &Bench) -> Result<()> {
    let mut session = start(bench, &patient(&["full"])?, &[], &["-XX:+PrintClassHistogram"])?;
    session.expect(&["full"])?;
    session.signal(libc::SIGQUIT)?;
    session.expect(&["at Patient.main(", "Found 0 deadlocks.", "   1: ", "Patient$Link\n", "Collections:"])?;
    session.signal(libc::SIGUSR1)?;
    session.expect(&["an OutOfMemoryError is thrown"])
}

fn new_disk(bench: &Bench, mebibytes: u64) -> Result<String> {
    let path = bench.path().with_file_name("disk");
    disk::create(&path, mebibytes << 20)?;
    folders::text(&path).map(str::to_owned)
}

/// The heap has taken all memory, and other threads go on changing it. A second boot reads the dump.
fn heap_dump(bench: &Bench, cpus: u32) -> Result<()> {
    let (disk, program) =
        (new_disk(bench, 512)?, Program { cpus, memory: MemorySize::from_mebibytes(32), ..patient(&["leak"])? });
    let options = ["-XX:+HeapDumpOnOutOfMemoryError", "-XX:+ExitOnOutOfMemoryError"];
    let output = start(bench, &program, &["--disk", &disk], &options)?.finish(3)?;
    expect_in_order(&output, &["Dumping heap to /data/java_pid1.hprof", "Heap dump file created", "Terminating"])?;
    let reader = Program { memory: MemorySize::from_mebibytes(256), ..patient(&["read", "java_pid1.hprof"])? };
    expect_in_order(&start(bench, &reader, &["--disk", &disk], &[])?.finish(0)?, &["the dump is whole"])
}

fn heap_dump_without_room(bench: &Bench) -> Result<()> {
    let (disk, program, options) = (new_disk(bench, 16)?, patient(&["leak"])?, ["-XX:+HeapDumpOnOutOfMemoryError"]);
    for (machine, message) in [(&[][..], "with --disk or --data"), (&["--disk", &disk], "No space left on device")] {
        let output = start(bench, &program, machine, &options)?.finish(0)?;
        expect_in_order(&output, &["Unable to create /data/java_pid1.hprof", message, "survived"])?;
    }
    Ok(())
}

/// The share of the samples whose stacks have these frames, in this order.
fn share(stacks: &str, frames: &[&str]) -> f64 {
    let count = |frames: &[&str]| -> f64 {
        let lines = stacks.lines().filter(|line| expect_in_order(line, frames).is_ok());
        lines.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()).sum()
    };
    count(frames) / count(&[])
}

fn expect_profile(path: PathBuf) -> Result<()> {
    let stacks = fs::read_to_string(path)?;
    let has_both = share(&stacks, &["Patient.main", "Patient.work", "Patient.grind"]) > 0.0
        && share(&stacks, &["Patient.main", "Patient.work", "java.lang.System.gc", "ibrik_heap::"]) > 0.0;
    ensure!(has_both, "the profile lacks the program's work:\n{}", process::excerpt(&stacks));
    Ok(())
}

fn profile(bench: &Bench) -> Result<()> {
    let [text, graph] = ["stacks", "graph.svg"].map(|name| bench.path().with_file_name(name));
    let program = Program { is_restored: true, options: Vec::new(), ..patient(&["work"])? };
    start(bench, &program, &["--profile", folders::text(&text)?], &[])?.finish(0)?;
    expect_profile(text)?;
    start(bench, &Program { cpus: 2, is_restored: false, ..program }, &["--profile", folders::text(&graph)?], &[])?
        .finish(0)?;
    expect_in_order(&fs::read_to_string(graph)?, &["<svg", "<title>Patient.grind (", "</svg>"])
}

const STOPPED: [&str; 4] = ["Breakpoint 1, ", "#0 ", "ibrik_launcher::run", "ibrik_kernel::scheduler::thread_main"];

/// Runs the very command that a waiting machine has printed.
fn attach(mut machine: Command, bench: &Bench, java: &[&str]) -> Result<()> {
    machine.args(["--gdb", "--gdb-port", &free_port()?.to_string()]).args(java);
    let mut session = Session::start(machine, bench.setting)?;
    let words =
        shlex::split(&session.rest_of_line("QEMU is waiting for: ")?).context("the command has an open quote")?;
    let mut debugger = Command::new(setup::program(&words[0], &words[0])?);
    debugger.args(["-batch", "-nx"]).args(&words[1..]);
    debugger.args(
        ["hbreak ibrik_launcher::run", "continue", "backtrace", "delete", "detach"].iter().flat_map(|it| ["-ex", it]),
    );
    let output = process::capture(&mut debugger, b"", bench.setting.limit)?;
    expect_in_order(&String::from_utf8_lossy(&output.stdout), &STOPPED).with_context(|| output.summary())?;
    session.finish(0).map(drop)
}

fn debugger(bench: &Bench) -> Result<()> {
    let mut run = run_command(bench.setting.jdk, bench.board);
    if bench.board.qemu.is_some() {
        return attach(run, bench, &["--", "-version"]);
    }
    run.args(["--gdb", "--", "-version"]);
    let output =
        process::capture(&mut run, b"break ibrik_launcher::run\nrun\nbacktrace\nkill\nquit\n", bench.setting.limit)?;
    expect_in_order(&String::from_utf8_lossy(&output.stdout), &STOPPED)
}
