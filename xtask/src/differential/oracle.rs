//! Runs a batch of programs on HotSpot and on Ibrik, and says which disagree. It knows nothing of how they were made.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::board::Board;
use crate::machine::MemorySize;
use crate::setup::Jdk;
use crate::test::Program;
use crate::{folders, process};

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

    fn command(&self, subject: &Subject, names: &[String]) -> Result<Command> {
        let program = Program { arguments: names.to_vec(), cpus: subject.cpus, ..self.program.clone() };
        let options = [&subject.options[..], &["-XX:+PrintCompilation".to_owned()]].concat();
        program.on_ibrik(subject.jdk, subject.board, &options)
    }

    /// A program that crashes or hangs disagrees, and those after it get a new machine.
    pub fn judge(&self, subject: &Subject) -> Result<Verdict> {
        let (names, mut verdict, mut next) = (&self.program.arguments, Verdict::default(), 0);
        while next < names.len() {
            let slowness = if subject.board.qemu.is_some() { 10 } else { 1 };
            let limit = (Duration::from_secs(30) + Duration::from_millis(500) * (names.len() - next) as u32) * slowness;
            let output = process::capture(&mut self.command(subject, &names[next..])?, b"", limit)?;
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
