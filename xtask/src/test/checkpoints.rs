//! Snapshots of the programs in `tests/checkpoint`. Most are restored twice, and what the two print is compared.

use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::command_line::expect_message;
use super::program::{repeat_line, verify};
use super::{Case, Program, Setting};
use crate::board::{BOARDS, Board};
use crate::kernel::Kernel;
use crate::machine::MemorySize;
use crate::{folders, process, sdk};

/// The programs take a second for a sign of a restore, and a guest's clock may start up to a second late.
const GAP: Duration = Duration::from_millis(2300);
const CALL: &[&str] = &["--checkpoint", "call"];

type Check = fn(&Bench) -> Result<()>;

/// With the boards that run each without `--full`.
const CHECKS: [(&str, Check, &[&str]); 12] = [
    ("booted-jdk", booted_jdk, &["qemu-microvm"]),
    ("generators", |bench| bench.compare(&bench.program("Generators")?), &["qemu-microvm"]),
    ("busy-threads", |bench| bench.compare(&bench.program("BusyThreads")?), &["qemu-virt"]),
    ("busy-cpus", |bench| bench.compare(&Program { cpus: 2, ..bench.program("BusyThreads")? }), &[]),
    ("surroundings", surroundings, &["qemu-virt"]),
    ("tls", tls, &[]),
    ("plain-cpu", plain_cpu, &[]),
    ("other-cpus", other_cpus, &["qemu-microvm"]),
    ("stages", stages, &["qemu-microvm"]),
    ("failures", failures, &[]),
    ("listen", |bench| serve(bench, &["--checkpoint", "listen"], "listen", "1 clients\n"), &[]),
    ("warmup", warmup, &["qemu-microvm"]),
];

pub(super) fn cases() -> Vec<Case> {
    let case = |board: &'static Board, (name, check, default_boards): (&str, Check, &[&str])| {
        let case = Case::new(format!("checkpoint/{name}/{}", board.name), Some(Kernel::java(board)), move |setting| {
            let folder = folders::scratch()?;
            check(&Bench { setting, board, snapshot: &folder.path().join("snapshot") })
        });
        Case { is_default: default_boards.contains(&board.name), ..case }
    };
    BOARDS
        .iter()
        .filter(|board| board.qemu.is_some())
        .flat_map(|board| CHECKS.map(|check| case(board, check)))
        .collect()
}

struct Bench<'a> {
    setting: &'a Setting<'a>,
    board: &'static Board,
    snapshot: &'a Path,
}

impl Bench<'_> {
    /// Its class path lacks the API's jar, which the command supplies.
    fn program(&self, main: &str) -> Result<Program> {
        let sources = folders::java_sources(&folders::checkout().join("tests/checkpoint"))?;
        let javac_options = vec!["-cp".to_owned(), folders::text(&sdk::jar(self.setting.jdk)?)?.to_owned()];
        Ok(Program { javac_options, memory: MemorySize::from_mebibytes(96), ..Program::new(sources, main) })
    }

    fn saving(&self, program: &Program, options: &[&str]) -> Result<Command> {
        let machine = [&["--save", folders::text(self.snapshot)?], options].concat();
        program.in_test(self.setting, self.board, &machine, &[])
    }

    /// Gives the standard output of a command that succeeds.
    fn run(&self, mut command: Command) -> Result<String> {
        let output = process::capture(&mut command, b"", self.setting.limit)?;
        verify(&output, 0, &output.stdout).with_context(|| repeat_line(&command))?;
        Ok(String::from_utf8(output.stdout)?)
    }

    fn save(&self, program: &Program, options: &[&str]) -> Result<String> {
        self.run(self.saving(program, options)?)
    }

    /// A saved program goes on only from the very volume that it ran from, whose command says `when` it was saved.
    fn restore(&self, program: &Program, when: &str) -> Result<String> {
        let (machine, java) = (["--restore", folders::text(self.snapshot)?], [format!("-XX:Checkpoint={when}")]);
        self.run(program.in_test(self.setting, self.board, &machine, &java)?)
    }

    /// Gives all that the console has sent, with the kernel's reports.
    fn restore_on(&self, program: &Program, options: &[String], cpu: &str) -> Result<String> {
        let machine = ["--print-command", "--restore", folders::text(self.snapshot)?];
        let line = self.run(program.in_test(self.setting, self.board, &machine, options)?)?;
        let line = format!("exec {} -cpu {cpu}", line.trim_end());
        let output = process::capture(Command::new("sh").args(["-c", &line]), b"", self.setting.limit)?;
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    fn is_pc(&self) -> bool {
        self.board.architecture().is_some_and(|architecture| architecture.emulator == "qemu-system-x86_64")
    }

    fn compare(&self, program: &Program) -> Result<()> {
        self.compare_with(program, program)
    }

    /// Saves the program at its call, and restores it on its own machine and on that of `other`.
    fn compare_with(&self, program: &Program, other: &Program) -> Result<()> {
        self.save(program, CALL)?;
        thread::sleep(GAP);
        compare(&self.restore(program, "call")?, &self.restore(other, "call")?)
    }
}

/// Checks two outputs whose lines have a rule, a name and a value: see `Report.java`.
fn compare(first: &str, second: &str) -> Result<()> {
    fn rows(output: &str) -> Vec<Vec<&str>> {
        output.lines().map(|line| line.splitn(3, '\t').collect()).collect()
    }
    let (ours, theirs) = (rows(first), rows(second));
    ensure!(!ours.is_empty() && ours.len() == theirs.len(), "the outputs do not match:\n{first}\n{second}");
    for row in &ours {
        let twin = theirs.iter().find(|twin| twin.get(..2) == row.get(..2));
        let holds = match row[0] {
            "differs" => twin.is_some_and(|twin| twin != row),
            "same" => twin == Some(row),
            // The name and the value are the two ends of one call's result.
            "whole" => twin.is_none_or(|twin| twin == row),
            _ => false,
        };
        ensure!(holds, "one machine printed {row:?}, and the other {twin:?}");
    }
    Ok(())
}

/// The snapshot is made for another program, and a cold start is a third witness.
fn booted_jdk(bench: &Bench) -> Result<()> {
    bench.save(&bench.program("Stages")?, &[])?;
    let program = Program { arguments: vec!["a b".to_owned()], ..bench.program("FreshJdk")? };
    let run = |start: &[&str]| {
        bench.run(program.in_test(bench.setting, bench.board, &[start, &["--env", "KEY=value"]].concat(), &[])?)
    };
    let restore = ["--restore", folders::text(bench.snapshot)?];
    let first = run(&restore)?;
    compare(&first, &run(&restore)?)?;
    compare(&first, &run(&[])?)
}

fn surroundings(bench: &Bench) -> Result<()> {
    let small = Program { options: opening("java.net"), ..bench.program("Surroundings")? };
    bench.compare_with(&small, &Program { cpus: 3, memory: MemorySize::from_mebibytes(512), ..small.clone() })
}

/// QEMU's plainest CPU has all of Armv8's base, but not of x86-64-v2.
fn plain_cpu(bench: &Bench) -> Result<()> {
    let program = bench.program("Stages")?;
    bench.save(&program, &[])?;
    let is_pc = bench.is_pc();
    let frames = bench.restore_on(&program, &[], if is_pc { "qemu64" } else { "cortex-a53" })?;
    ensure!(frames.contains("called") && frames.contains("this CPU lacks") == is_pc, "{frames}");
    Ok(())
}

/// These have fewer or more instructions for hashes, ciphers and bits than the CPU that saves the program.
fn other_cpus(bench: &Bench) -> Result<()> {
    let program = bench.program("Processors")?;
    bench.save(&program, CALL)?;
    for cpu in if bench.is_pc() { ["Nehalem", "Westmere"] } else { ["cortex-a53", "max,pauth=off"] } {
        let frames = bench.restore_on(&program, &["-XX:Checkpoint=call".to_owned()], cpu)?;
        ensure!(frames.contains("all agree"), "on {cpu}: {frames}");
    }
    Ok(())
}

fn tls(bench: &Bench) -> Result<()> {
    bench.compare(&Program { options: opening("sun.security.ssl"), ..bench.program("Sessions")? })
}

fn opening(package: &str) -> Vec<String> {
    vec![format!("--add-opens=java.base/{package}=ALL-UNNAMED")]
}

fn stages(bench: &Bench) -> Result<()> {
    let program = bench.program("Stages")?;
    let (before, after) = ("second before\nfirst before\n", "first after\nsecond after\n");
    for (when, early, late) in [("print:ready", "", "printed\n"), ("call", "printed\n", "")] {
        let options = ["--checkpoint", when];
        let outputs = (bench.save(&program, &options)?, bench.restore(&program, when)?);
        let expected = (format!("ready now\n{early}{before}"), format!("{after}{late}called\n"));
        ensure!(outputs == expected, "with {when}, expected {expected:?} and got {outputs:?}");
    }
    Ok(())
}

fn failures(bench: &Bench) -> Result<()> {
    let (stages, server) = (bench.program("Stages")?, bench.program("Server")?);
    let failing = Program { arguments: vec!["fail".to_owned()], ..stages.clone() };
    let cases: [(&Program, &[&str], &str); 4] = [
        (&stages, &["--checkpoint", "listen"], "the program ended with status 0 before its checkpoint"),
        (&failing, CALL, "a callback has failed\njava.lang.IllegalArgumentException"),
        (&server, &["--warmup", "exit 3"], "the warm-up command has failed with status 3"),
        (&server, &["--warmup", "true", "--checkpoint", "call"], "leave out --checkpoint"),
    ];
    cases.into_iter().try_for_each(|(program, when, message)| {
        expect_message(&mut bench.saving(program, when)?, bench.setting, 1, message)
    })
}

fn serve(bench: &Bench, options: &[&str], when: &str, expected: &str) -> Result<()> {
    let program = bench.program("Server")?;
    bench.save(&program, options)?;
    let output = bench.restore(&program, when)?;
    ensure!(output == expected, "expected {expected:?} and got {output:?}");
    Ok(())
}

fn warmup(bench: &Bench) -> Result<()> {
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
    let clients = format!("for turn in 1 2 3; do bash -c 'read </dev/tcp/127.0.0.1/{port}' || exit; done");
    serve(bench, &["--forward", &format!("{port}:8080"), "--warmup", &clients], "warmup", "4 clients\n")
}
