//! Real programs from start to end, warm-up included: emulated beside the peer, and on one of the host's cores.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::chart::{Table, geometric_mean};
use super::machines::{self, Machines};
use super::peer::{self, Boot, Peer};
use super::{GRACE, Options, start};
use crate::board::HOSTED;
use crate::kernel::Kernel;
use crate::setup::{self, Jdk};
use crate::test::{Program, scalable_programs};
use crate::{folders, process, report};

pub const EMULATED_SUITE: &str = "EmulatedJobs";
pub const HOSTED_SUITE: &str = "Jobs";
const HOSTED_RUNS: usize = 3;
/// An image has every module too.
const MODULES: &str = "java.se,jdk.compiler,jdk.httpserver,jdk.unsupported,jdk.zipfs";

/// The default image of each program at scale 1, once, from QEMU's start to its exit.
pub fn emulated(options: &Options, jdk: &Jdk) -> Result<Table> {
    let machines = Machines::new(options, jdk)?;
    tabulate(options, jdk, EMULATED_SUITE, "Linux and HotSpot", 1, |program, expected| {
        let arguments = Vec::from_iter(program.arguments.iter().map(String::as_str));
        let bare = Program { arguments: Vec::new(), ..program.clone() };
        let (peer, scratch) =
            (Peer::new(jdk, &bare, MODULES, &|java| peer::run_to_end(java, &arguments))?, folders::scratch()?);
        let boot = Boot { arguments: &program.arguments, is_furnished: true, ..Boot::default() };
        let ours = start::boot_command(&machines, program, &[], &[], scratch.path())?;
        let time = |mut command: Command| {
            let (time, output) = machines::finish(&mut command, false)?;
            ensure!(output.contains(expected), "{} has printed:\n{output}", process::shell_line(&command));
            Ok(time)
        };
        Ok([time(ours)?, time(peer.command(program.memory, &boot, scratch.path())?)?])
    })
}

/// Each program at scale 10. HotSpot sees one CPU, as Ibrik has.
pub fn hosted(options: &Options, jdk: &Jdk) -> Result<Table> {
    Kernel::java(HOSTED).provide(options.no_build)?;
    // SAFETY: the call takes no pointer.
    let core = unsafe { libc::sched_getcpu() }.to_string();
    tabulate(options, jdk, HOSTED_SUITE, "HotSpot", 10, |program, expected| {
        let ours = machines::printed_command(&mut program.on_machine(jdk, HOSTED, &["--print-command"], &[])?)?;
        let (sides, scratch) = ([ours, program.on_hotspot(jdk, &[])?], folders::scratch()?);
        let mut times = [Vec::new(), Vec::new()];
        for side in (0..2 * HOSTED_RUNS).map(|turn| turn % 2) {
            let mut command = Command::new(setup::program("taskset", "util-linux")?);
            command.args(["--cpu-list", &core]).arg(sides[side].get_program()).args(sides[side].get_args());
            let start = Instant::now();
            let output = process::capture(command.current_dir(&scratch), b"", GRACE)?;
            times[side].push(start.elapsed());
            ensure!(output.status == Some(0) && output.stdout == expected.as_bytes(), "{}", output.summary());
        }
        Ok(times.map(|mut times| *times.select_nth_unstable(HOSTED_RUNS / 2).1))
    })
}

/// `time` gets a program and its right output, and gives Ibrik's time and the peer's.
fn tabulate(
    options: &Options,
    jdk: &Jdk,
    suite: &str,
    peer: &'static str,
    scale: u32,
    time: impl Fn(&Program, &str) -> Result<[Duration; 2]>,
) -> Result<Table> {
    report!(
        "\n{:<24} {:>10} {:>20} {:>14}",
        format!("{suite} at scale {scale}"),
        "Ibrik s",
        format!("{peer} s"),
        "Ibrik's speed"
    );
    let mut speeds = Vec::new();
    for (name, program) in scalable_programs()? {
        let program = Program { arguments: vec![scale.to_string()], memory: options.memory, ..program };
        let expected = String::from_utf8(program.expected(jdk)?.stdout)?;
        let [ours, theirs] = time(&program, &expected).with_context(|| name.clone())?.map(|time| time.as_secs_f64());
        report!("{name:<24} {ours:>10.2} {theirs:>20.2} {:>14.2}", theirs / ours);
        speeds.push((name, theirs / ours));
    }
    report!("{:<56} {:>14.2}", "geometric mean", geometric_mean(speeds.iter().map(|row| row.1)));
    Ok(Table { suite: suite.to_owned(), peer, speeds })
}
