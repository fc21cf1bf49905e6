//! Compares the results of generated programs, and keeps those that disagree.

use std::fs;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::oracle::{self, Batch, Subject};
use super::source::Source;
use super::{generator, shrink};
use crate::folders;
use crate::setup::Jdk;

const BATCH: u64 = 250;
/// Programs are short, so they are compiled early: each phase outlasts several such thresholds.
const COMPILED: &str = "-XX:CompileThreshold=40";

#[derive(clap::Args, Default)]
#[group(skip)]
pub struct Options {
    /// Leave out the run under -Xint
    #[arg(long)]
    no_interpreter: bool,
    /// Cut the first program that disagrees down to the lines that matter
    #[arg(long)]
    shrink: bool,
}

fn class_name(seed: u64) -> String {
    format!("Seed{seed}")
}

pub fn text(seed: u64) -> String {
    generator::program(seed).text(&class_name(seed))
}

/// Gives a summary if all programs agree.
pub fn compare(
    subject: &Subject,
    seeds: Range<u64>,
    options: &Options,
    mut tell: impl FnMut(String),
) -> Result<String> {
    let (mut failed, mut compiled, mut compilations, mut deoptimisations) = (Vec::new(), 0, 0, 0);
    let tiers =
        [("compiled", COMPILED)].into_iter().chain((!options.no_interpreter).then_some(("interpreted", "-Xint")));
    for seeds in super::batches(seeds.clone(), BATCH) {
        let sources: Vec<_> = seeds.clone().map(generator::program).collect();
        let batch = batch_of(subject.jdk, seeds.start, &sources)?;
        for (tier, option) in tiers.clone() {
            let in_tier = Subject { options: [&[option.to_owned()], &subject.options[..]].concat(), ..*subject };
            let verdict = batch.judge(&in_tier)?;
            compiled += verdict.compiled_programs as u64;
            compilations += verdict.compilations;
            deoptimisations += verdict.deoptimisations;
            for (position, difference) in verdict.disagreements {
                let (seed, source) = (seeds.start + position as u64, &sources[position]);
                let (path, repeat) = (keep(source, seed, "differential")?, repeat_line(subject, seed));
                tell(format!(
                    "seed {seed}, {tier}: {difference}\n    source: {}\n    repeat: {repeat}",
                    path.display()
                ));
                if options.shrink && failed.is_empty() {
                    let path = keep(&smallest(source, &in_tier)?, seed, "differential/shrunk")?;
                    tell(format!("    shrunk: {}", path.display()));
                }
                failed.push(seed);
            }
        }
        tell(format!("seeds {seeds:?} have run"));
    }
    let count = seeds.end - seeds.start;
    failed.sort_unstable();
    failed.dedup();
    ensure!(failed.is_empty(), "{} of {count} programs disagree: {failed:?}", failed.len());
    ensure!(compiled == count, "all agree, but only {compiled} of {count} programs had a method compiled");
    Ok(format!("{count} programs agree, after {compilations} compilations and {deoptimisations} deoptimisations"))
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

fn repeat_line(Subject { board, cpus, options, .. }: &Subject, seed: u64) -> String {
    let options = if options.is_empty() { String::new() } else { format!(" -- {}", options.join(" ")) };
    format!("cargo xtask differential {seed} --board {} --cpus {cpus} --shrink{options}", board.name)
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
