//! `differential`: random Java programs and damaged class files, on which Ibrik and HotSpot must agree.

pub mod class_files;
mod generator;
mod oracle;
pub mod programs;
mod shrink;
mod source;

use std::io::{self, Write};
use std::num::NonZeroU32;
use std::ops::Range;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

pub use self::oracle::Subject;
use crate::board::Board;
use crate::kernel::Kernel;
use crate::progress;
use crate::report;
use crate::setup::Jdk;

#[derive(clap::Args)]
pub struct Options {
    /// One seed, or a range such as 0..1000
    #[arg(value_parser = parse_seeds)]
    seeds: Range<u64>,
    #[arg(long, default_value = "hosted", value_parser = Board::named)]
    board: &'static Board,
    #[arg(long, value_name = "N", default_value = "1")]
    cpus: NonZeroU32,
    #[command(flatten)]
    programs: programs::Options,
    /// Print the programs instead of running them
    #[arg(long)]
    print: bool,
    /// Instead of programs, compare the verdicts on class files with one bit changed
    #[arg(long, conflicts_with_all = ["no_interpreter", "shrink", "print"])]
    class_files: bool,
    /// Use the kernel as it was last built
    #[arg(long)]
    no_build: bool,
    /// Further options for Ibrik, such as -XX:+UseG1GC
    #[arg(last = true, value_name = "VM_OPTIONS")]
    options: Vec<String>,
}

fn parse_seeds(text: &str) -> Result<Range<u64>> {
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
    let seeds = options.seeds.clone();
    if options.print {
        // A reader may stop early.
        let _ = seeds.map(programs::text).try_for_each(|text| io::stdout().write_all(text.as_bytes()));
        return Ok(ExitCode::SUCCESS);
    }
    Kernel::java(options.board).provide(options.no_build)?;
    let (jdk, tell) = (&Jdk::find()?, |news| progress!("{news}"));
    let subject = Subject { jdk, board: options.board, cpus: options.cpus.get(), options: options.options.clone() };
    let summary = match options.class_files {
        true => class_files::compare(&subject, seeds, tell)?,
        false => programs::compare(&subject, seeds, &options.programs, tell)?,
    };
    report!("{summary}");
    Ok(ExitCode::SUCCESS)
}

/// Batches start at multiples of `size`, so that ranges which overlap share what is cached.
fn batches(seeds: Range<u64>, size: u64) -> impl Iterator<Item = Range<u64>> {
    let batch = move |index: u64| (index * size).max(seeds.start)..((index + 1) * size).min(seeds.end);
    (seeds.start / size..seeds.end.div_ceil(size)).map(batch)
}
