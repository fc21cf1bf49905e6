//! `bench`: the kernels of `tests/bench` on Ibrik and on HotSpot's two compilers, turn by turn.

mod chart;
mod commands;
mod jobs;
mod machines;
mod natives;
mod peer;
mod stalls;
mod start;

use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use self::chart::{Table, geometric_mean};
use crate::board::{Board, HOSTED};
use crate::kernel::{Kernel, cargo};
use crate::machine::{self, MemorySize};
use crate::setup::Jdk;
use crate::test::{KERNEL_SUITES, Measurement, Program, read_measurements};
use crate::{process, progress, report};

/// Its kernels are timed on one CPU and on several.
const PARALLEL_SUITE: &str = "ParallelKernels";
/// It is Rust, runs on the host, and has no peer on HotSpot.
const ITERATOR_SUITE: &str = "Iterator";
/// Beyond the time asked for: start-up and the least number of iterations, under emulation.
const GRACE: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
pub struct Options {
    /// Run only the kernels whose names contain one of these, or a whole suite: Kernels, MoreKernels, LoopKernels,
    /// ValueKernels, ParallelKernels, Iterator, Churn, NativeCalls, Commands or Jobs; or, beside Linux and HotSpot on qemu-microvm, Start, Servers, Disk or EmulatedJobs
    filter: Vec<String>,
    /// Where Ibrik runs
    #[arg(long, value_parser = Board::named, default_value = HOSTED.name)]
    board: &'static Board,
    /// How long each kernel runs on each virtual machine
    #[arg(long, value_parser = machine::parse_timeout, default_value = "2")]
    seconds: Duration,
    /// Ibrik's whole memory, and HotSpot's heap
    #[arg(long, value_name = "SIZE", default_value = "512M")]
    memory: MemorySize,
    /// How many CPUs Churn gets, and the parallel kernels, to compare with one
    #[arg(long, value_name = "N", default_value = "2", value_parser = clap::value_parser!(u32).range(2..))]
    cpus: u32,
    /// How long each of the Servers is under load before it is timed
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = clap::value_parser!(u32).range(1..))]
    warm_up: u32,
    /// Also draw the speeds of the kernels and jobs, as SVG
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Use the kernel as it was last built
    #[arg(long)]
    no_build: bool,
}

pub fn bench(options: &Options) -> Result<ExitCode> {
    let tables = measure(options)?;
    options.chart.iter().try_for_each(|path| chart::draw(&tables, path))?;
    Ok(ExitCode::SUCCESS)
}

/// Prints as it goes, and gives what a chart can show.
fn measure(options: &Options) -> Result<Vec<Table>> {
    let asks_for = |suite: &str| options.filter.iter().any(|name| name == suite);
    if asks_for(ITERATOR_SUITE) {
        process::run_tool(cargo("bench", None)?.args(["--quiet", "--package=ibrik-heap", "--bench=iterator"]))?;
    }
    let jdk = Jdk::find()?;
    if asks_for(stalls::SUITE) {
        Kernel::java(options.board).provide(options.no_build)?;
        stalls::print(options, &jdk)?;
    }
    if asks_for(natives::SUITE) {
        natives::print(options, &jdk)?;
    }
    if asks_for(commands::SUITE) {
        commands::print(&jdk)?;
    }
    for (_, suite) in machines::SUITES.into_iter().filter(|(name, _)| asks_for(name)) {
        suite(&machines::Machines::new(options, &jdk)?)?;
    }
    let mut tables = Vec::new();
    if asks_for(jobs::HOSTED_SUITE) {
        tables.push(jobs::hosted(options, &jdk)?);
    }
    if asks_for(jobs::EMULATED_SUITE) {
        tables.push(jobs::emulated(options, &jdk)?);
    }
    let mut others = Vec::from([
        ITERATOR_SUITE,
        stalls::SUITE,
        natives::SUITE,
        commands::SUITE,
        jobs::HOSTED_SUITE,
        jobs::EMULATED_SUITE,
    ]);
    others.extend(machines::SUITES.map(|(name, _)| name));
    if !options.filter.is_empty() && options.filter.iter().all(|name| others.contains(&&**name)) {
        return Ok(tables);
    }
    let (mut suites, mut names) = (Vec::new(), Vec::new());
    for suite in KERNEL_SUITES.into_iter().chain([PARALLEL_SUITE]) {
        let reference = Program::kernels(suite)?;
        let mut kernels = read_measurements(&reference.expected(&jdk)?.stdout)?;
        names.extend(kernels.iter().map(|kernel| kernel.name.clone()));
        let is_named = |name: &str| options.filter.iter().any(|part| name.contains(part) || part == suite);
        kernels.retain(|kernel| options.filter.is_empty() || is_named(&kernel.name));
        suites.extend((!kernels.is_empty()).then_some((reference, kernels)));
    }
    ensure!(!suites.is_empty(), "no kernel matches; the kernels are {}", names.join(", "));
    Kernel::java(options.board).provide(options.no_build)?;

    report!(
        "Best iteration on {} in {}. A ratio above 1 means that Ibrik is faster.",
        options.board.name,
        options.memory
    );
    let mut outcome = Ok(());
    for (reference, kernels) in &suites {
        outcome = outcome.and(match reference.main == PARALLEL_SUITE {
            true => print_scaling(options, &jdk, reference, kernels),
            false => print_table(options, &jdk, reference, kernels).map(|table| tables.push(table)),
        });
    }
    outcome.map(|()| tables)
}

impl Options {
    fn program(&self, suite: &Program, kernel: &Measurement) -> Program {
        let arguments = vec![self.seconds.as_secs_f64().to_string(), kernel.name.clone()];
        Program { arguments, memory: self.memory, ..suite.clone() }
    }

    fn time(&self, kernel: &Measurement, machine: &str, command: Result<Command>) -> Result<f64> {
        let limit = self.seconds.saturating_add(GRACE);
        milliseconds(command?, kernel.checksum, limit).with_context(|| format!("{} on {machine}", kernel.name))
    }
}

/// Times some of the parallel kernels. HotSpot is told of as many CPUs as Ibrik gets at most.
fn print_scaling(options: &Options, jdk: &Jdk, reference: &Program, kernels: &[Measurement]) -> Result<()> {
    let several = format!("{} CPUs ms", options.cpus);
    report!(
        "\n{:<15} {:>9} {several:>10} {:>10} {:>8} {:>8}",
        reference.main,
        "1 CPU ms",
        "C2 ms",
        "speed-up",
        "vs C2"
    );
    for kernel in kernels {
        let program = options.program(reference, kernel);
        let on =
            |cpus| options.time(kernel, "Ibrik", Program { cpus, ..program.clone() }.on_ibrik(jdk, options.board, &[]));
        let (one, several) = (on(1)?, on(options.cpus)?);
        let c2 = options.time(
            kernel,
            "C2",
            program.on_hotspot(jdk, &[&format!("-XX:ActiveProcessorCount={}", options.cpus)]),
        )?;
        report!(
            "{:<15} {one:>9.2} {several:>10.2} {c2:>10.2} {:>8.2} {:>8.2}",
            kernel.name,
            one / several,
            c2 / several
        );
    }
    Ok(())
}

/// Times some kernels of one suite.
fn print_table(options: &Options, jdk: &Jdk, reference: &Program, kernels: &[Measurement]) -> Result<Table> {
    report!(
        "\n{:<14} {:>10} {:>10} {:>10} {:>8} {:>8}",
        reference.main,
        "Ibrik ms",
        "C1 ms",
        "C2 ms",
        "vs C1",
        "vs C2"
    );
    let mut ratios = Vec::new();
    for kernel in kernels {
        let program = options.program(reference, kernel);
        let time = |name, command| options.time(kernel, name, command);
        let c1 = time("C1", program.on_hotspot(jdk, &["-XX:TieredStopAtLevel=1"]))?;
        let c2 = time("C2", program.on_hotspot(jdk, &[]))?;
        match time("Ibrik", program.on_ibrik(jdk, options.board, &[])) {
            Ok(ibrik) => {
                let (against_c1, against_c2) = (c1 / ibrik, c2 / ibrik);
                report!("{:<14} {ibrik:>10.2} {c1:>10.2} {c2:>10.2} {against_c1:>8.2} {against_c2:>8.2}", kernel.name);
                ratios.push([against_c1, against_c2]);
            }
            Err(error) => {
                report!("{:<14} {:>10} {c1:>10.2} {c2:>10.2}", kernel.name, "failed");
                progress!("{error:#}");
            }
        }
    }
    ensure!(ratios.len() == kernels.len(), "{} of {} kernels failed", kernels.len() - ratios.len(), kernels.len());
    let mean = |peer: usize| geometric_mean(ratios.iter().map(|row| row[peer]));
    report!("{:<47} {:>8.2} {:>8.2}", "geometric mean", mean(0), mean(1));
    let speeds = kernels.iter().zip(ratios).map(|(kernel, [_, against_c2])| (kernel.name.clone(), against_c2));
    Ok(Table { suite: reference.main.clone(), peer: "C2", speeds: speeds.collect() })
}

/// Runs one kernel and returns its best time, if its answer is right.
fn milliseconds(mut command: Command, checksum: i64, limit: Duration) -> Result<f64> {
    let output = process::capture(&mut command, b"", limit)?;
    ensure!(output.status == Some(0), "{}", output.summary());
    let [measurement] = &read_measurements(&output.stdout)?[..] else { bail!("it did not print one measurement") };
    ensure!(measurement.checksum == checksum, "the checksum is {}, not {checksum}", measurement.checksum);
    Ok(measurement.nanoseconds as f64 / 1e6)
}
