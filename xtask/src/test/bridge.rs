//! Native extensions: the programs of `tests/bridge`, on kernels that have its probe and the example.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result, anyhow, ensure};

use super::command_line::expect_message;
use super::program::{repeat_line, verify};
use super::{Case, Program, Setting};
use crate::board::{BOARDS, Board, HOSTED};
use crate::content::extension::Extension;
use crate::kernel::{self, Kernel};
use crate::machine::MemorySize;
use crate::setup::Jdk;
use crate::{folders, process, sdk};

const EXAMPLE: &str = "examples/collections";
const PROBE: &str = "tests/bridge/probe";
const PASSED: &[u8] = b"passed\n";
const VERIFY: &str = "-XX:+VerifyAfterGC";
const EDU: [&str; 2] = ["--device", "edu"];

const ARCHITECTURES: &[&str] = &["qemu-virt", "qemu-microvm"];
const USUAL: &[&str] = &["hosted", "qemu-virt", "qemu-microvm"];

type Check = fn(&Bench) -> Result<()>;

/// Each runs under both collectors, with the boards that do so without `--full`.
const OF_COLLECTORS: [(&str, Check, &[&str]); 5] = [
    ("scenarios", |bench| bench.run("Scenarios", &[VERIFY], &[]), USUAL),
    ("model", |bench| bench.run("Model", &[], &["1", bench.scaled("100000", "4000")]), USUAL),
    ("model-stress", model_under_stress, &["hosted"]),
    ("cycles", cycles, &["hosted"]),
    ("wide-scenarios", |bench| bench.run("Scenarios", &[VERIFY, "-XX:-UseCompressedOops", "-Xcomp"], &[]), &[]),
];

/// These need QEMU.
const OF_MACHINES: [(&str, Check, &[&str]); 3] =
    [("device", device, &[]), ("booted-jdk", booted_jdk, &[]), ("device-in-image", device_in_image, ARCHITECTURES)];

pub(super) fn cases(no_build: bool) -> Vec<Case> {
    let mut cases = Vec::new();
    for board in &BOARDS {
        let kernel = Arc::new(LazyLock::new(move || Probed::provide(board, no_build)));
        let mut add = |(name, check, default_boards): (&str, Check, &[&str]), collector: &'static str, suffix: &str| {
            let (name, kernel) = (format!("bridge/{name}/{}{suffix}", board.name), kernel.clone());
            let case = Case::new(name, Some(Kernel::java(board)), move |setting| {
                let probed = (**kernel).as_ref().map_err(|error| anyhow!("{error:#}"))?;
                check(&Bench { setting, probed, collector, no_build })
            });
            cases.push(Case { is_default: default_boards.contains(&board.name), ..case });
        };
        for check in OF_COLLECTORS {
            add(check, "-XX:+UseSerialGC", "/serial");
            add(check, "-XX:+UseG1GC", "/g1");
        }
        OF_MACHINES.into_iter().filter(|_| board.qemu.is_some()).for_each(|check| add(check, "-XX:+UseG1GC", ""));
    }
    cases.push(Case::new("bridge/manual".to_owned(), Some(Kernel::java(HOSTED)), manual).slow());
    cases
}

/// A board whose kernel has been built with the example and the probe.
pub struct Probed {
    board: &'static Board,
    /// The options of `run` that choose that kernel.
    options: Vec<String>,
}

impl Probed {
    pub fn provide(board: &'static Board, no_build: bool) -> Result<Self> {
        let crates = [EXAMPLE, PROBE].map(|name| folders::checkout().join(name));
        let extensions = crates.iter().map(Extension::open).collect::<Result<Vec<_>>>()?;
        Kernel::java(board).provide_with(&extensions, no_build)?;
        Ok(Self { board, options: crates.map(|folder| format!("--extension={}", folder.display())).into() })
    }

    /// A main class of `tests/bridge`. Its class path lacks the API's jar, which the command supplies.
    pub fn program(jdk: &Jdk, main: &str, arguments: &[&str]) -> Result<Program> {
        let sources = ["tests/bridge".to_owned(), format!("{EXAMPLE}/java/collections")]
            .map(|folder| folders::java_sources(&folders::checkout().join(folder)));
        Ok(Program {
            javac_options: vec!["-cp".to_owned(), folders::text(&sdk::jar(jdk)?)?.to_owned()],
            arguments: arguments.iter().map(ToString::to_string).collect(),
            cpus: 2,
            ..Program::new(sources.into_iter().collect::<Result<Vec<_>>>()?.concat(), main)
        })
    }

    /// `machine` has further options of `run`.
    pub fn command(&self, jdk: &Jdk, program: &Program, machine: &[&str]) -> Result<Command> {
        let machine = Vec::from_iter(self.options.iter().map(String::as_str).chain(machine.iter().copied()));
        program.on_machine(jdk, self.board, &machine, &[])
    }
}

struct Bench<'a> {
    setting: &'a Setting<'a>,
    probed: &'a Probed,
    collector: &'static str,
    no_build: bool,
}

impl Bench<'_> {
    fn scaled<T>(&self, hosted: T, emulated: T) -> T {
        if self.probed.board.qemu.is_none() { hosted } else { emulated }
    }

    fn program(&self, main: &str, options: &[&str], arguments: &[&str]) -> Result<Program> {
        let own = [&self.collector].into_iter().chain(options).map(ToString::to_string);
        let options = own.chain(self.setting.vm_options.iter().cloned()).collect();
        Ok(Program { options, ..Probed::program(self.setting.jdk, main, arguments)? })
    }

    fn expect_pass(&self, mut command: Command) -> Result<()> {
        let output = process::capture(&mut command, b"", self.setting.limit)?;
        verify(&output, 0, PASSED).with_context(|| repeat_line(&command))
    }

    fn run_on(&self, program: &Program, machine: &[&str]) -> Result<()> {
        self.expect_pass(self.probed.command(self.setting.jdk, program, machine)?)
    }

    fn run(&self, main: &str, options: &[&str], arguments: &[&str]) -> Result<()> {
        self.run_on(&self.program(main, options, arguments)?, &[])
    }
}

fn model_under_stress(bench: &Bench) -> Result<()> {
    bench.run("Model", &["-XX:StressGC=500", VERIFY], &["2", bench.scaled("20000", "2000")])
}

fn cycles(bench: &Bench) -> Result<()> {
    bench
        .run_on(&Program { memory: MemorySize::from_mebibytes(64), ..bench.program("Cycles", &[], &["1000000"])? }, &[])
}

fn device(bench: &Bench) -> Result<()> {
    let program = bench.program("Edu", &[], &[])?;
    bench.run_on(&program, &EDU)?;
    let mut without = bench.probed.command(bench.setting.jdk, &program, &[])?;
    expect_message(&mut without, bench.setting, 1, "it is not true that the machine has the device")
}

fn booted_jdk(bench: &Bench) -> Result<()> {
    bench.run_on(&Program { is_restored: true, ..bench.program("Scenarios", &[], &[])? }, &[])
}

/// A saved program cannot start cold, so each boot is a restore.
fn device_in_image(bench: &Bench) -> Result<()> {
    let (Bench { setting, probed: Probed { board, options }, .. }, folder) = (bench, folders::scratch()?);
    kernel::loader(board.architecture().context("it is no QEMU board")?, bench.no_build)?;
    let command = |words: &str| {
        let mut command = process::ourselves();
        command.env("IBRIK_JDK", setting.jdk.home()).current_dir(&folder).args(words.split(' '));
        command.args(["--board", board.name, "--cpus", "2"]).args(EDU);
        command
    };
    let mut image = command("image --no-build --modules java.base --checkpoint call -o image");
    image.args(options).arg("--").args(bench.program("Edu", &[], &["saved"])?.java_line(setting.jdk)?);
    expect_message(&mut image, setting, 0, "kernel")?;
    bench.expect_pass(command("boot image"))?;
    let has_firmware = board.qemu.as_ref().is_some_and(|qemu| qemu.firmware.is_some());
    if has_firmware { bench.expect_pass(command("boot image --uefi")) } else { Ok(()) }
}

/// Writes the crate of `docs/extensions.md` into `folder`. It gives the program, and what that prints.
pub(super) fn write_manual_example(folder: &Path) -> Result<(PathBuf, String)> {
    let page = fs::read_to_string(folders::checkout().join("docs/extensions.md"))?;
    let block = |language: &str| {
        let text = page.split_once(&format!("```{language}\n")).and_then(|(_, rest)| rest.split_once("```"));
        text.map(|(text, _)| text).with_context(|| format!("the page has no block of {language}"))
    };
    process::read_tool(Command::new("cargo").args(["new", "--quiet", "--lib", "--vcs=none"]).arg(folder))?;
    let manifest = fs::read_to_string(folder.join("Cargo.toml"))?.replace("[dependencies]\n", block("toml")?);
    for (name, text) in [("Cargo.toml", &*manifest), ("src/lib.rs", block("rust")?), ("Shelf.java", block("java")?)] {
        fs::write(folder.join(name), text)?;
    }
    Ok((folder.join("Shelf.java"), block("text")?.to_owned()))
}

/// Builds the manual's extension, and then with mistakes that only Cargo or the kernel can find.
fn manual(setting: &Setting) -> Result<()> {
    let scratch = folders::scratch()?;
    let folder = scratch.path().join("shelf");
    let (program, expected) = write_manual_example(&folder)?;
    let run = || {
        let mut run = process::ourselves();
        run.env("IBRIK_JDK", setting.jdk.home()).args(["run", "--board", HOSTED.name, "--extension"]);
        run.arg(&folder).arg("--").arg(&program);
        run
    };
    verify(&process::capture(&mut run(), b"", setting.limit)?, 0, expected.as_bytes())?;
    let source = fs::read_to_string(folder.join("src/lib.rs"))?;
    for (text, message) in [
        ("#![no_std]".to_owned(), "ibrik_bridge::extension!"),
        (source.replace("(II)I", "(JJ)J"), "needs a Rust function"),
    ] {
        ensure!(text != source, "the page has changed");
        fs::write(folder.join("src/lib.rs"), text)?;
        expect_message(&mut run(), setting, 1, message)?;
    }
    Ok(())
}
