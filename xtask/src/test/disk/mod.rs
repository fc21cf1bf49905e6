//! Programs on a data disk, on every board.

mod command;
mod kills;
mod signals;

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{ChildStdout, Command};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::command_line::expect_message;
use super::program::{repeat_line, verify};
use super::self_test::{child_of, living_parent, start_waiting};
use super::{Case, Program, Setting};
use crate::board::{BOARDS, Board};
use crate::kernel::Kernel;
use crate::machine::MemorySize;
use crate::process::{self, Process};
use crate::{folders, setup};

/// Whatever passes the name on must treat it as text.
const FILE_NAME: &str = "nbd:données, 1=2.img";

type Check = fn(&Bench) -> Result<()>;

/// With the boards that run each without `--full`.
const CHECKS: [(&str, Check, &[&str]); 11] = [
    ("files", files, &["hosted"]),
    ("limits", limits, &["hosted"]),
    ("database", database, &["hosted"]),
    ("unsynced", unsynced, &["hosted"]),
    ("refusals", command::refusals, &["hosted", "qemu-q35"]),
    (
        "kills",
        |bench| kills::survive(bench, if bench.board.qemu.is_some() { 2 } else { 8 }),
        &["hosted", "qemu-virt", "qemu-microvm"],
    ),
    ("ctrl-c", signals::ctrl_c, &["hosted", "qemu-virt"]),
    ("terminated", signals::terminated, &["hosted", "qemu-microvm"]),
    ("power-button", signals::power_button, &["hosted", "qemu-virt", "qemu-microvm", "qemu-q35"]),
    ("insisting", signals::insisting, &["hosted"]),
    ("200-kills", |bench| kills::survive(bench, 200), &[]),
];

pub(super) fn cases() -> Vec<Case> {
    let case = |board: &'static Board, (name, check, default_boards): (&str, Check, &[&str])| {
        let case = Case::new(format!("disk/{name}/{}", board.name), Some(Kernel::java(board)), move |setting| {
            let folder = folders::scratch()?;
            check(&Bench::new(setting, board, folder.path())?)
        });
        Case { is_default: default_boards.contains(&board.name), ..case.slow() }
    };
    let on_boards = BOARDS.iter().flat_map(|board| CHECKS.map(|check| case(board, check)));
    on_boards.chain([Case::new("disk/command".to_owned(), None, command::copies)]).collect()
}

/// A board with a new disk.
struct Bench<'a> {
    setting: &'a Setting<'a>,
    board: &'static Board,
    folder: &'a Path,
}

/// One of the programs in `tests/disk`.
fn program(name: &str) -> Program {
    Program::new(vec![folders::checkout().join(format!("tests/disk/{name}.java"))], name)
}

impl<'a> Bench<'a> {
    fn new(setting: &'a Setting, board: &'static Board, folder: &'a Path) -> Result<Self> {
        let bench = Self { setting, board, folder };
        crate::disk::create(&bench.disk(), 96 << 20).map(|()| bench)
    }

    fn disk(&self) -> PathBuf {
        self.folder.join(FILE_NAME)
    }

    /// `machine` has further options of `run`.
    fn command(&self, program: &Program, machine: &[&str]) -> Result<Command> {
        let machine = [&["--disk", FILE_NAME], machine].concat();
        let mut command = program.in_test(self.setting, self.board, &machine, &[])?;
        command.current_dir(self.folder);
        Ok(command)
    }

    fn expect(&self, program: &Program, machine: &[&str], stdout: &[u8]) -> Result<()> {
        let mut command = self.command(program, machine)?;
        verify(&process::capture(&mut command, b"", self.setting.limit)?, 0, stdout)
            .with_context(|| repeat_line(&command))
    }

    fn start(&self, command: &mut Command) -> Result<(Process, BufReader<ChildStdout>)> {
        let mut process = start_waiting(command)?;
        let output = BufReader::new(process.0.stdout.take().expect("standard output is piped"));
        Ok((process, output))
    }

    /// Starts `Patience`, and returns when it has written its files.
    fn start_waiting(&self, machine: &[&str], arguments: &[&str]) -> Result<Process> {
        let patience =
            Program { arguments: arguments.iter().map(|&it| it.to_owned()).collect(), ..program("Patience") };
        let (process, mut output) =
            self.start(&mut self.command(&patience, &[machine, &["--timeout", &self.limit()]].concat())?)?;
        ensure!(output.read_line(&mut String::new())? > 0, "the program printed nothing");
        Ok(process)
    }

    fn limit(&self) -> String {
        self.setting.limit.as_secs_f64().to_string()
    }

    fn expect_refusal(&self, program: &Program, message: &str) -> Result<()> {
        expect_message(&mut self.command(program, &[])?, self.setting, 1, message)
    }
}

/// Waits until a `run` has started its machine, and gives that process.
fn machine_of(command: &Process) -> Result<i32> {
    let id = command.0.id().cast_signed();
    loop {
        ensure!(living_parent(id).is_some(), "the machine has ended by itself");
        match child_of(id) {
            Some(machine) => return Ok(machine),
            None => thread::sleep(Duration::from_millis(1)),
        }
    }
}

/// The Java tests of files give HotSpot's output on the disk too.
fn files(bench: &Bench) -> Result<()> {
    ["FileSystem", "Channels", "Streams"].into_iter().try_for_each(|name| {
        let mut test = Program { cpus: 2, ..super::java::program(name)? };
        let expected = test.expected(bench.setting.jdk)?;
        test.options.push("-Djava.io.tmpdir=/data".to_owned());
        let mut command = bench.command(&test, &[])?;
        let output = process::capture(&mut command, test.input.as_bytes(), bench.setting.limit)?;
        verify(&output, 0, &expected.stdout).with_context(|| repeat_line(&command))
    })
}

fn limits(bench: &Bench) -> Result<()> {
    let limits = Program { memory: MemorySize::from_mebibytes(64), ..program("Limits") };
    bench.expect(&limits, &[], b"written\n")?;
    bench.expect(&limits, &[], b"read\n")?;
    bench.expect(&Program { cpus: 2, ..limits }, &[], b"read\n")
}

fn database(bench: &Bench) -> Result<()> {
    let database = Program { libraries: setup::jars(["h2"], "libh2-java")?, ..program("Database") };
    (1..=3)
        .try_for_each(|boot| bench.expect(&database, &[], format!("{} {}\n", boot * 1000, boot * 500_500).as_bytes()))
}

/// What is never synced reaches the disk while the program sleeps.
fn unsynced(bench: &Bench) -> Result<()> {
    let (_machine, deadline) = (bench.start_waiting(&[], &[])?, Instant::now() + bench.setting.limit);
    let copy = bench.folder.join("copy");
    // The disk is locked, and a copy that meets a checkpoint may be torn.
    let has_both = || -> Result<bool> {
        process::run_tool(Command::new("cp").arg(bench.disk()).arg(&copy))?;
        let mut disk = crate::disk::Reader::open(&copy)?;
        Ok(disk.read("written")? == b"written" && disk.read("stored")? == b"stored")
    };
    while !has_both().unwrap_or(false) {
        ensure!(Instant::now() < deadline, "the files have not reached the disk");
        thread::sleep(Duration::from_millis(500));
    }
    Ok(())
}
