//! Runs a batch of programs on HotSpot and on Ibrik, and says which disagree. It knows nothing of how they were made.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::board::Board;
use crate::folders;
use crate::machine::MemorySize;
use crate::process::{self, Output, Process};
use crate::setup::Jdk;
use crate::test::Program;

/// The class that runs the programs named by its arguments.
const RUNNER: &str = "Generated";

pub fn runner_source() -> PathBuf {
    folders::checkout().join(format!("tests/differential/{RUNNER}.java"))
}

/// Programs that share one run of the compiler and of each virtual machine.
pub struct Batch {
    program: Program,
    /// HotSpot's answer for each name.
    expected: HashMap<String, String>,
    _sources: TempDir,
}

/// One way to run Ibrik.
pub struct Subject<'a> {
    pub jdk: &'a Jdk,
    pub board: &'a Board,
    pub cpus: u32,
    pub options: Vec<String>,
}

impl Subject<'_> {
    /// Runs a program for as long as it keeps printing lines of its own, so that a hang costs the same in any batch.
    pub(super) fn run(&self, program: &Program) -> Result<Output> {
        let patience = Duration::from_secs(if self.board.qemu.is_some() { 300 } else { 45 });
        let mut command =
            Program { cpus: self.cpus, ..program.clone() }.on_ibrik(self.jdk, self.board, &self.options)?;
        let errors = tempfile::NamedTempFile::new()?;
        let mut machine = Process::spawn(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(errors.reopen()?))?;
        let (sender, lines) = mpsc::channel();
        let pipe = BufReader::new(machine.0.stdout.take().expect("standard output is piped"));
        thread::spawn(move || pipe.split(b'\n').map_while(Result::ok).try_for_each(|line| sender.send(line)));
        let (mut stdout, mut deadline) = (Vec::new(), Instant::now() + patience);
        while let Some(line) =
            deadline.checked_duration_since(Instant::now()).and_then(|it| lines.recv_timeout(it).ok())
        {
            if !line.starts_with(b"[") {
                deadline = Instant::now() + patience;
            }
            stdout.extend(line.into_iter().chain([b'\n']));
        }
        let status = machine.wait(Some(deadline.saturating_duration_since(Instant::now())))?;
        Ok(Output { status: status.map(process::shell_status), stdout, stderr: fs::read(errors)? })
    }
}

#[derive(Default)]
pub struct Verdict {
    /// The position in the batch of each program that disagrees, and how it does.
    pub disagreements: Vec<(usize, String)>,
    /// How many programs had a method compiled.
    pub compiled_programs: usize,
    pub compilations: usize,
    pub deoptimisations: usize,
}

fn answers(stdout: &[u8]) -> HashMap<String, String> {
    let answer = |line: &str| line.split_once(" [").map(|(name, sums)| (name.to_owned(), format!("[{sums}")));
    String::from_utf8_lossy(stdout).lines().filter_map(answer).collect()
}

impl Batch {
    /// Takes each program's class name and text. The classes and HotSpot's answers are cached by content.
    pub fn new(jdk: &Jdk, programs: impl IntoIterator<Item = (String, String)>) -> Result<Self> {
        let folder = folders::scratch()?;
        let mut program = Program::new(vec![runner_source()], RUNNER);
        program.memory = MemorySize::from_mebibytes(512);
        program.javac_options = ["-nowarn", "-Xlint:none"].map(String::from).to_vec();
        // HotSpot's first compiler is the quicker for so short a run. Ibrik ignores the option.
        program.options = vec!["-XX:TieredStopAtLevel=1".to_owned()];
        for (name, text) in programs {
            let path = folder.path().join(format!("{name}.java"));
            fs::write(&path, text)?;
            program.sources.push(path);
            program.arguments.push(name);
        }
        let expected = answers(&program.expected(jdk)?.stdout);
        let missing = program.arguments.iter().find(|name| !expected.contains_key(*name));
        ensure!(missing.is_none(), "HotSpot did not finish {}", missing.map_or("", String::as_str));
        Ok(Self { program, expected, _sources: folder })
    }

    /// A program that crashes or hangs disagrees, and those after it get a new machine.
    pub fn judge(&self, subject: &Subject) -> Result<Verdict> {
        let (names, mut verdict, mut next) = (&self.program.arguments, Verdict::default(), 0);
        let options = [&subject.options[..], &["-XX:+PrintCompilation".to_owned()]].concat();
        let subject = Subject { options, ..*subject };
        while next < names.len() {
            let output = subject.run(&Program { arguments: names[next..].to_vec(), ..self.program.clone() })?;
            let actual = answers(&output.stdout);
            ensure!(output.status != Some(1) || !output.stdout.is_empty(), "Ibrik did not start: {}", output.summary());
            verdict.count_events(&String::from_utf8_lossy(&output.stdout), &names[next..]);
            for name in &names[next..] {
                let (position, expected) = (next, &self.expected[name]);
                next += 1;
                match actual.get(name) {
                    Some(actual) if actual == expected => {}
                    Some(actual) => verdict.disagreements.push((position, format!("{actual}, not {expected}"))),
                    None => {
                        verdict.disagreements.push((position, output.summary()));
                        break;
                    }
                }
            }
        }
        Ok(verdict)
    }
}

impl Verdict {
    /// Counts what `-XX:+PrintCompilation` says of the programs' own methods.
    fn count_events(&mut self, log: &str, names: &[String]) {
        let mut is_compiled: HashMap<&str, bool> = names.iter().map(|name| (name.as_str(), false)).collect();
        for (_, event) in log.lines().filter_map(|line| line.split_once("[jit] ")) {
            let Some(is_compiled) = event.split([':', '$']).next().and_then(|class| is_compiled.get_mut(class)) else {
                continue;
            };
            let is_compilation = event.contains(" compiled to ");
            *is_compiled |= is_compilation;
            self.compilations += usize::from(is_compilation);
            self.deoptimisations += usize::from(event.contains(" deoptimised ") || event.contains(" invalidated "));
        }
        self.compiled_programs += is_compiled.values().filter(|&&is_compiled| is_compiled).count();
    }
}
