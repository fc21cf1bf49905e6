//! The kernel's own checks on each board, and how a machine ends when things go wrong. None of this needs Java.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use ibrik_protocol::FAILURE_STATUS;

use super::command_line::expect_message;
use super::program::{repeat_line, run_command};
use super::{Case, Setting};
use crate::board::{BOARDS, Board};
use crate::folders;
use crate::kernel::{Kernel, Variant};
use crate::machine::TIMEOUT_STATUS;
use crate::process::{self, Process};

type Check = fn(Command, &Setting) -> Result<()>;

const CHECKS: [(&str, Check); 14] = [
    ("checks-on-1-cpu", |run, setting| checks(run, setting, 1)),
    ("checks-on-2-cpus", |run, setting| checks(run, setting, 2)),
    ("checks-on-4-cpus", |run, setting| checks(run, setting, 4)),
    ("idle-cpus-sleep", idle_cpus_sleep),
    ("panic-elsewhere", |mut run, setting| {
        expect_message(run.args(["--cpus", "3", "--", "panic-elsewhere"]), setting, FAILURE_STATUS, "asked to panic")
    }),
    ("fault", |mut run, setting| {
        expect_message(run.args(["--", "fault"]), setting, FAILURE_STATUS, "self_test::run+0x")
    }),
    ("panic", |mut run, setting| {
        expect_message(run.args(["--", "panic"]), setting, FAILURE_STATUS, "self_test::run+0x")
    }),
    ("panic-with-lock", |mut run, setting| {
        expect_message(run.args(["--", "panic-with-lock"]), setting, FAILURE_STATUS, "The report cannot go on")
    }),
    ("exhaust", |mut run, setting| expect_message(run.args(["--", "exhaust"]), setting, 1, "--memory")),
    ("time-out", time_out),
    ("ctrl-c", |run, setting| stop(run, setting, Victim::Group, libc::SIGINT, 128 + libc::SIGINT)),
    ("terminated", |run, setting| stop(run, setting, Victim::Command, libc::SIGTERM, 128 + libc::SIGTERM)),
    ("killed", |run, setting| stop(run, setting, Victim::Command, libc::SIGKILL, 128 + libc::SIGKILL)),
    ("machine-killed", |run, setting| stop(run, setting, Victim::Machine, libc::SIGKILL, FAILURE_STATUS)),
];

pub(super) fn cases() -> Vec<Case> {
    let case = |board: &'static Board, (name, check): (&str, Check)| {
        Case::new(
            format!("kernel/{}/{name}", board.name),
            Some(Kernel { board, variant: Variant::SelfTest }),
            move |setting| {
                let mut run = run_command(setting.jdk, board);
                run.args(["--self-test", "--memory", "64M"]);
                check(run, setting)
            },
        )
    };
    let snapshots = BOARDS.iter().filter(|board| board.qemu.is_some()).map(|board| {
        let kernel = Some(Kernel { board, variant: Variant::SelfTest });
        Case::new(format!("kernel/{}/snapshot", board.name), kernel, |setting| snapshot(board, setting))
    });
    BOARDS.iter().flat_map(|board| CHECKS.map(|check| case(board, check))).chain(snapshots).collect()
}

/// The kernel reads the files under `/self-test` and echoes its input.
fn checks(mut run: Command, setting: &Setting, cpus: usize) -> Result<()> {
    // Every byte value, and more than any pipe or frame holds.
    let input: Vec<u8> = (0..300_000u32).map(|index| (index ^ (index >> 8)) as u8).collect();
    run.args(["--cpus", &cpus.to_string()]);
    run.arg("--file").arg(format!("{}:/self-test", folders::text(&folders::checkout().join("tests"))?));
    let output = process::capture(&mut run, &input, setting.limit)?;
    let start = process::excerpt(&String::from_utf8_lossy(&output.stdout[..output.stdout.len().min(1000)]));
    ensure!(output.status == Some(0), "{}\n{start}\n{}", repeat_line(&run), output.summary());
    ensure!(output.stdout.starts_with(b"ok "), "no check reported:\n{start}");
    ensure!(output.stdout.ends_with(format!("passed on {cpus} CPUs\n").as_bytes()), "some CPUs have not started");
    ensure!(output.stdout.windows(input.len()).any(|window| window == input), "the input came back changed");
    Ok(())
}

/// One snapshot goes on in other machines, each with the right time and its own secrets, unless it is damaged.
fn snapshot(board: &Board, setting: &Setting) -> Result<()> {
    let folder = folders::scratch()?;
    let (file, content) = (folder.path().join("saved, é"), folder.path().join("content"));
    fs::write(&content, vec![7; 1 << 20])?;
    let machine = |action: &str, memory: &str, cpus: &str| {
        let mut run = run_command(setting.jdk, board);
        run.args(["--self-test", "--memory", memory, "--cpus", cpus, action]).arg(&file);
        run.arg("--file").arg(format!("{}:/self-test/", content.display())).args(["--", "checkpoint"]);
        run
    };
    let saved = process::capture(&mut machine("--save", "64M", "2"), b"", setting.limit)?;
    ensure!(saved.status == Some(0), "{}", saved.summary());

    let mut secrets = Vec::new();
    for (memory, cpus) in [("32M", "1"), ("96M", "3")] {
        let start = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
        let output = process::capture(&mut machine("--restore", memory, cpus), b"input", setting.limit)?;
        let text = String::from_utf8_lossy(&output.stdout).into_owned();
        ensure!(text.ends_with(&format!("passed on {cpus} CPUs\n")), "{text}\n{}", output.summary());
        let line = text.lines().next().and_then(|line| line.strip_prefix("ok restored ")?.split_once(' '));
        let (seconds, secret) = line.context("it has not been restored")?;
        let times = start - 2..=SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
        ensure!(times.contains(&seconds.parse()?), "its clock says {seconds}, outside {times:?}");
        secrets.push(secret.to_owned());
    }
    ensure!(secrets[0] != secrets[1], "two boots have the same random bytes");

    expect_message(&mut machine("--restore", "16M", "1"), setting, 1, "--memory")?;
    let whole = fs::read(&file)?;
    for place in [40, whole.len() / 2] {
        let mut damaged = whole.clone();
        damaged[place] ^= 1;
        fs::write(&file, damaged)?;
        expect_message(&mut machine("--restore", "64M", "1"), setting, 1, "damaged")?;
    }
    Ok(())
}

/// Starts a kernel that waits for the end of its input, which does not come while the process is held.
pub(super) fn start_waiting(run: &mut Command) -> Result<Process> {
    let restore_interrupt = || {
        // SAFETY: the default action is no handler of ours.
        unsafe { libc::signal(libc::SIGINT, libc::SIG_DFL) };
        Ok(())
    };
    // SAFETY: the closure makes one system call. Shells start background jobs with SIGINT ignored, which it undoes.
    unsafe { run.pre_exec(restore_interrupt) };
    Process::spawn(run.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()))
}

pub(super) fn expect_status(process: &mut Process, setting: &Setting, expected: i32) -> Result<()> {
    let status = process::shell_status(process.wait(Some(setting.limit))?.context("it ran out of time")?);
    ensure!(status == expected, "the exit status is {status}, not {expected}");
    Ok(())
}

fn time_out(mut run: Command, setting: &Setting) -> Result<()> {
    expect_status(&mut start_waiting(run.args(["--timeout", "0.5"]))?, setting, TIMEOUT_STATUS)
}

/// Gives the rest of the output, and the id of the machine's process.
fn await_first_line(command: &mut Process) -> Result<(impl BufRead + use<>, i32)> {
    let mut output = BufReader::new(command.0.stdout.take().expect("standard output is piped"));
    ensure!(output.read_line(&mut String::new())? > 0, "the kernel printed nothing");
    Ok((output, child_of(command.0.id().cast_signed()).context("the command has no child")?))
}

fn idle_cpus_sleep(mut run: Command, setting: &Setting) -> Result<()> {
    run.args(["--timeout", &setting.limit.as_secs_f64().to_string(), "--cpus", "4", "--", "rest"]);
    let mut command = start_waiting(&mut run)?;
    let (_output, machine) = await_first_line(&mut command)?;
    // The time in user mode and in Linux, in hundredths of a second.
    let time_used = || -> Result<u64> {
        let fields = process_status(machine).context("the machine has ended")?;
        Ok(fields[11].parse::<u64>()? + fields[12].parse::<u64>()?)
    };
    let before = time_used()?;
    thread::sleep(Duration::from_millis(500));
    let used = time_used()? - before;
    ensure!(used <= 3, "four idle CPUs used {used}0 ms of the host's time in 500 ms");
    drop(command.0.stdin.take());
    expect_status(&mut command, setting, 0)
}

enum Victim {
    /// The command and its machine, as a terminal signals them.
    Group,
    Command,
    Machine,
}

/// Signals a running machine or its command, and checks that both end.
fn stop(mut run: Command, setting: &Setting, victim: Victim, signal: i32, status: i32) -> Result<()> {
    let mut command = start_waiting(run.args(["--timeout", &setting.limit.as_secs_f64().to_string()]))?;
    let (_output, machine) = await_first_line(&mut command)?;
    let id = command.0.id().cast_signed();
    let target = match victim {
        Victim::Group => -id,
        Victim::Command => id,
        Victim::Machine => machine,
    };
    // SAFETY: the call takes no pointer.
    ensure!(unsafe { libc::kill(target, signal) } == 0, "cannot send the signal");
    expect_status(&mut command, setting, status)?;
    let deadline = Instant::now() + Duration::from_secs(10);
    while living_parent(machine).is_some() {
        ensure!(Instant::now() < deadline, "the machine, process {machine}, is still running");
        thread::sleep(Duration::from_millis(5));
    }
    Ok(())
}

pub(super) fn child_of(parent: i32) -> Option<i32> {
    let mut ids = fs::read_dir("/proc").ok()?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    ids.find(|&id| living_parent(id) == Some(parent))
}

/// What Linux tells of a process, from its state onwards.
fn process_status(id: i32) -> Option<Vec<String>> {
    let stat = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    Some(stat.rsplit_once(") ")?.1.split(' ').map(str::to_owned).collect())
}

/// The parent of a process, unless the process has ended.
pub(super) fn living_parent(id: i32) -> Option<i32> {
    process_status(id).filter(|fields| !matches!(&*fields[0], "Z" | "X"))?[1].parse().ok()
}
