//! `differential`: random Java programs, on which Ibrik's interpreter, its compiler and HotSpot must agree.

mod generator;
mod oracle;
mod shrink;
mod source;

use std::fs;
use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use self::oracle::{Batch, Subject};
use self::source::Source;
use crate::board::Board;
use crate::kernel::Kernel;
use crate::setup::Jdk;
use crate::{folders, progress};

/// Batches start at multiples of this, so that ranges which overlap share what is cached.
const BATCH: u64 = 250;
/// Programs are short, so they are compiled early: each phase outlasts several such thresholds.
const THRESHOLD: &str = "-XX:CompileThreshold=40";

#[derive(clap::Args)]
pub struct Options {
    /// One seed, or a range such as 0..1000
    #[arg(value_parser = parse_seeds)]
    seeds: Range<u64>,
    #[arg(long, default_value = "hosted", value_parser = Board::named)]
    board: &'static Board,
    #[arg(long, value_name = "N", default_value = "1")]
    cpus: std::num::NonZeroU32,
    /// Leave out the run under -Xint
    #[arg(long)]
    no_interpreter: bool,
    /// Cut the first program that disagrees down to the lines that matter
    #[arg(long)]
    shrink: bool,
    /// Print the programs instead of running them
    #[arg(long)]
    print: bool,
    /// Use the kernel as it was last built
    #[arg(long)]
    no_build: bool,
    /// Further options for Ibrik, such as -XX:+UseG1GC
    #[arg(last = true, value_name = "VM_OPTIONS")]
    options: Vec<String>,
}

pub fn parse_seeds(text: &str) -> Result<Range<u64>> {
    let number =
        |text: &str| text.parse::<u32>().map(u64::from).context("give a seed such as 7, or a range such as 0..1000");
    let seeds = match text.split_once("..") {
        Some((start, end)) => number(start)?..number(end)?,
        None => number(text)?..number(text)? + 1,
    };
    ensure!(!seeds.is_empty(), "the range is empty: its end is not included");
    Ok(seeds)
}

pub fn differential(options: &Options) -> Result<ExitCode> {
    if options.print {
        let texts = options.seeds.clone().map(|seed| generator::program(seed).text(&class_name(seed)));
        texts
            .take_while(|text| std::io::Write::write_all(&mut std::io::stdout(), text.as_bytes()).is_ok())
            .for_each(drop);
        return Ok(ExitCode::SUCCESS);
    }
    Kernel::java(options.board).provide(options.no_build)?;
    println!("{}", options.compare(&Jdk::find()?, |news| progress!("{news}"))?);
    Ok(ExitCode::SUCCESS)
}

/// The short run of the test suite.
pub fn check(jdk: &Jdk, board: &'static Board, seeds: Range<u64>) -> Result<()> {
    let cpus = std::num::NonZeroU32::MIN;
    let options = Options {
        seeds,
        board,
        cpus,
        no_interpreter: false,
        shrink: false,
        print: false,
        no_build: true,
        options: Vec::new(),
    };
    let mut report = String::new();
    options.compare(jdk, |news| report += &format!("{news}\n")).map(drop).context(report)
}

fn class_name(seed: u64) -> String {
    format!("Seed{seed}")
}

fn batch_of(jdk: &Jdk, first: u64, sources: &[Source]) -> Result<Batch> {
    Batch::new(jdk, (first..).map(class_name).zip(sources).map(|(name, source)| (name.clone(), source.text(&name))))
}

/// Writes a program into a folder that outlasts the run, with the class that runs it.
fn keep(source: &Source, seed: u64, folder: &str) -> Result<PathBuf> {
    let (folder, runner) = (folders::built(folder)?, oracle::runner_source());
    fs::copy(&runner, folder.join(runner.file_name().unwrap_or_default()))?;
    let path = folder.join(class_name(seed)).with_extension("java");
    fs::write(&path, source.text(&class_name(seed)))?;
    Ok(path)
}

impl Options {
    /// Gives a summary if all programs agree.
    fn compare(&self, jdk: &Jdk, mut tell: impl FnMut(String)) -> Result<String> {
        let (mut failed, mut compiled, mut compilations, mut deoptimisations) = (Vec::new(), 0, 0, 0);
        let mut start = self.seeds.start;
        while start < self.seeds.end {
            let seeds = start..(start + 1).next_multiple_of(BATCH).min(self.seeds.end);
            let sources: Vec<_> = seeds.clone().map(generator::program).collect();
            let batch = batch_of(jdk, start, &sources)?;
            for (tier, option) in [("compiled", THRESHOLD), ("interpreted", "-Xint")]
                .into_iter()
                .take(2 - usize::from(self.no_interpreter))
            {
                let options = [&[option.to_owned()], &self.options[..]].concat();
                let subject = Subject { jdk, board: self.board, cpus: self.cpus.get(), options };
                let verdict = batch.judge(&subject)?;
                compiled += verdict.compiled_programs;
                compilations += verdict.compilations;
                deoptimisations += verdict.deoptimisations;
                for (position, difference) in verdict.disagreements {
                    let (seed, source) = (start + position as u64, &sources[position]);
                    let path = keep(source, seed, "differential")?;
                    tell(format!(
                        "seed {seed}, {tier}: {difference}\n    source: {}\n    repeat: {}",
                        path.display(),
                        self.repeat_line(seed)
                    ));
                    if self.shrink && failed.is_empty() {
                        tell(format!(
                            "    shrunk: {}",
                            keep(&smallest(source, &subject)?, seed, "differential/shrunk")?.display()
                        ));
                    }
                    failed.push(seed);
                }
            }
            tell(format!("seeds {seeds:?} have run"));
            start = seeds.end;
        }
        let count = self.seeds.end - self.seeds.start;
        failed.sort_unstable();
        failed.dedup();
        ensure!(failed.is_empty(), "{} of {count} programs disagree: {failed:?}", failed.len());
        ensure!(compiled as u64 == count, "all agree, but only {compiled} of {count} programs had a method compiled");
        Ok(format!(
            "{count} programs agree, after {compilations} compilations and {deoptimisations} deoptimisations of their methods"
        ))
    }

    fn repeat_line(&self, seed: u64) -> String {
        let options = self.options.iter().map(|option| format!(" {option}")).collect::<String>();
        let dashes = if options.is_empty() { "" } else { " --" };
        format!(
            "cargo xtask differential {seed} --board {} --cpus {} --shrink{dashes}{options}",
            self.board.name, self.cpus
        )
    }
}

fn smallest(source: &Source, subject: &Subject) -> Result<Source> {
    shrink::shrink(source.clone(), |candidates| {
        let mut fail = vec![false; candidates.len()];
        if !candidates.is_empty() {
            let verdict = batch_of(subject.jdk, 0, candidates)?.judge(subject)?;
            verdict.disagreements.iter().for_each(|&(position, _)| fail[position] = true);
        }
        Ok(fail)
    })
}
