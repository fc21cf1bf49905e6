//! A Java program that runs on both HotSpot and Ibrik, with HotSpot as the judge of what is right.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use similar::TextDiff;

use super::Setting;
use crate::board::Board;
use crate::kernel::Variant;
use crate::machine::MemorySize;
use crate::process::{self, Output};
use crate::setup::Jdk;
use crate::{folders, sdk};

/// The main classes of `tests/bench` that use one thread.
pub const KERNEL_SUITES: [&str; 5] = ["Kernels", "MoreKernels", "LoopKernels", "ValueKernels", "CompoundValues"];
const HOTSPOT_LIMIT: Duration = Duration::from_secs(300);
/// Without it, HotSpot's stack traces depend on when its compiler finishes.
const STEADY_TRACES: &str = "-XX:-OmitStackTraceInFastThrow";

#[derive(Clone)]
pub struct Program {
    pub sources: Vec<PathBuf>,
    /// Jars that it needs.
    pub libraries: Vec<String>,
    pub javac_options: Vec<String>,
    /// Options that both virtual machines take.
    pub options: Vec<String>,
    pub main: String,
    pub arguments: Vec<String>,
    pub input: String,
    /// Ibrik's whole memory, and HotSpot's heap.
    pub memory: MemorySize,
    /// Which kernel runs it.
    pub variant: Variant,
    /// Ibrik's CPUs.
    pub cpus: u32,
    /// Whether it goes on from the snapshot of a booted JDK.
    pub is_restored: bool,
}

/// What HotSpot gave.
pub struct Expected {
    pub status: i32,
    pub stdout: Vec<u8>,
}

/// `run` on a kernel that is built already.
pub fn run_command(jdk: &Jdk, board: &Board) -> Command {
    let mut command = process::ourselves();
    command.env("IBRIK_JDK", jdk.home()).args(["run", "--no-build", "--cold", "--board", board.name]);
    command
}

impl Program {
    pub fn new(sources: Vec<PathBuf>, main: &str) -> Self {
        Self {
            sources,
            libraries: Vec::new(),
            javac_options: Vec::new(),
            options: Vec::new(),
            main: main.to_owned(),
            arguments: Vec::new(),
            input: String::new(),
            memory: MemorySize::from_mebibytes(256),
            variant: Variant::Java,
            cpus: 1,
            is_restored: false,
        }
    }

    /// A main class of `tests/bench`, run just long enough to give its checksums.
    pub fn kernels(suite: &str) -> Result<Self> {
        let sources = folders::java_sources(&folders::checkout().join("tests/bench"))?;
        Ok(Self { arguments: vec!["0".to_owned()], ..Self::new(sources, suite) })
    }

    /// The class path in it is named after the sources' content.
    pub fn java_line(&self, jdk: &Jdk) -> Result<Vec<String>> {
        let mut libraries = self.libraries.clone();
        if self.sources.iter().any(|source| fs::read_to_string(source).is_ok_and(|text| text.contains("ibrik.value"))) {
            libraries.push(folders::text(&sdk::jar(jdk)?)?.to_owned());
        }
        let classes = jdk.compile(&self.sources, &libraries, &self.javac_options)?;
        let class_path = [&[folders::text(&classes)?.to_owned()], &libraries[..]].concat().join(":");
        Ok([&self.options[..], &["-cp".to_owned(), class_path, self.main.clone()], &self.arguments].concat())
    }

    pub fn on_hotspot(&self, jdk: &Jdk, options: &[&str]) -> Result<Command> {
        let mut command = jdk.tool("java");
        command.args(["-XX:+UseSerialGC", &format!("-Xmx{}", self.memory)]).args(options).args(self.java_line(jdk)?);
        Ok(command)
    }

    pub fn on_ibrik(&self, jdk: &Jdk, board: &Board, options: &[String]) -> Result<Command> {
        self.on_machine(jdk, board, &[], options)
    }

    /// `machine` has further options of `run`.
    pub fn on_machine(&self, jdk: &Jdk, board: &Board, machine: &[&str], options: &[String]) -> Result<Command> {
        let mut command = run_command(jdk, board);
        command.args(machine);
        command.args(self.variant.name().map(|name| format!("--{name}")));
        command.args(self.is_restored.then_some("--restored"));
        command.args(["--memory", &self.memory.to_string(), "--cpus", &self.cpus.to_string(), "--"]);
        command.args(options).args(self.java_line(jdk)?);
        Ok(command)
    }

    pub(super) fn in_test(
        &self,
        setting: &Setting,
        board: &Board,
        machine: &[&str],
        options: &[String],
    ) -> Result<Command> {
        self.on_machine(setting.jdk, board, machine, &[options, setting.vm_options].concat())
    }

    /// Runs it on HotSpot, unless that JDK has run the same program before.
    pub fn expected(&self, jdk: &Jdk) -> Result<Expected> {
        let mut command = self.on_hotspot(jdk, &[STEADY_TRACES])?;
        let mut key = jdk.key();
        key.add(process::shell_line(&command));
        key.add(&self.input);
        let record = |folder: &Path| {
            let working_folder = folders::scratch()?;
            let output = process::capture(command.current_dir(&working_folder), self.input.as_bytes(), HOTSPOT_LIMIT)?;
            let Some(status) = output.status else { bail!("on HotSpot: {}", output.summary()) };
            // Two programs that print nothing agree, whatever went wrong.
            ensure!(!output.stdout.is_empty(), "on HotSpot it printed nothing: {}", output.summary());
            fs::create_dir(folder)?;
            fs::write(folder.join("stdout"), output.stdout)?;
            Ok(fs::write(folder.join("status"), status.to_string())?)
        };
        let folder = folders::cached(folders::built("expected")?.join(key.name()), record)?;
        let status = fs::read_to_string(folder.join("status"))?.parse()?;
        Ok(Expected { status, stdout: fs::read(folder.join("stdout"))? })
    }

    /// Checks that a program that judges itself ends with `status` on Ibrik, and prints something.
    pub(super) fn run_alone(&self, setting: &Setting, board: &Board, options: &[String], status: i32) -> Result<()> {
        let mut command = self.in_test(setting, board, &[], options)?;
        let output = process::capture(&mut command, self.input.as_bytes(), setting.limit)?;
        ensure!(
            output.status == Some(status) && !output.stdout.is_empty(),
            "{}: expected status {status} and some output\n{}\n{}",
            repeat_line(&command),
            process::excerpt(&String::from_utf8_lossy(&output.stdout)),
            output.summary()
        );
        Ok(())
    }

    /// Checks that Ibrik ends with `status`, as HotSpot does, and that the `essence` of their output is the same.
    pub(super) fn compare(
        &self,
        setting: &Setting,
        board: &Board,
        options: &[String],
        status: i32,
        essence: fn(&[u8]) -> Vec<u8>,
    ) -> Result<()> {
        let expected = self.expected(setting.jdk)?;
        let mut command = self.in_test(setting, board, &[], options)?;
        ensure!(
            expected.status == status,
            "on HotSpot it ends with status {}, not {status}: {}",
            expected.status,
            process::shell_line(&self.on_hotspot(setting.jdk, &[])?)
        );
        let mut output = process::capture(&mut command, self.input.as_bytes(), setting.limit)?;
        output.stdout = essence(&output.stdout);
        verify(&output, status, &essence(&expected.stdout)).with_context(|| repeat_line(&command))
    }
}

/// How to run a test's command again by hand.
pub fn repeat_line(command: &Command) -> String {
    let mut line = Command::new("cargo");
    line.arg("xtask").args(command.get_args().filter(|argument| *argument != "--no-build"));
    format!("`{}`", process::shell_line(&line))
}

/// Fails with the difference unless the status and standard output are these.
pub fn verify(output: &Output, status: i32, stdout: &[u8]) -> Result<()> {
    if output.status == Some(status) && output.stdout == stdout {
        return Ok(());
    }
    let mut report = format!("expected status {status}\n");
    if output.stdout != stdout {
        let (expected, actual) = (String::from_utf8_lossy(stdout), String::from_utf8_lossy(&output.stdout));
        let diff = TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(&*expected, &*actual);
        let diff = process::excerpt(&diff.unified_diff().context_radius(2).header("expected", "actual").to_string());
        report += &format!("{} bytes of output were expected and {} came\n{diff}\n", stdout.len(), output.stdout.len());
    }
    bail!(report + &output.summary())
}
