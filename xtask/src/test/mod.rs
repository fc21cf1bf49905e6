//! `test`: gathers the cases, builds the kernels that they need, and runs them side by side.

mod apps;
mod bridge;
mod checkpoints;
mod command_line;
mod compiler;
mod diagnosis;
mod disk;
mod exhaustion;
mod generated;
mod image;
mod installation;
mod java;
mod jtreg;
mod launcher;
mod modes;
mod network;
mod ordering;
mod program;
mod saved_images;
mod self_test;
mod unit;
mod value_tools;

use std::fmt;
use std::process::ExitCode;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};

pub use apps::{Measurement, read_measurements, scalable_programs};
pub use bridge::Probed;
pub use network::free_port;
pub use program::{KERNEL_SUITES, Program};

use crate::board::Board;
use crate::kernel::Kernel;
use crate::setup::{self, Jdk};
use crate::{machine, progress, report};

#[derive(clap::Args)]
pub struct Options {
    /// Run only the tests whose names contain all of these, in any case
    filter: Vec<String>,
    /// Add OpenJDK's regression tests, all the real programs, and every Java test in every mode on the QEMU boards
    #[arg(long)]
    full: bool,
    /// Run only the tests of this board
    #[arg(long, value_parser = Board::named)]
    board: Option<&'static Board>,
    /// Use the kernels as they were last built
    #[arg(long)]
    no_build: bool,
    /// Print the names of the tests instead of running them
    #[arg(long)]
    list: bool,
    /// How many tests run at a time
    #[arg(long, value_name = "N", default_value = "2")]
    jobs: std::num::NonZeroUsize,
    /// Give each test this long instead of its usual limit
    #[arg(long, value_name = "SECONDS", value_parser = machine::parse_timeout)]
    timeout: Option<Duration>,
    /// Further options for the programs of the tests, such as -Xcomp
    #[arg(last = true, value_name = "VM_OPTIONS")]
    vm_options: Vec<String>,
}

/// What a running test is given.
struct Setting<'a> {
    jdk: &'a Jdk,
    limit: Duration,
    /// What Ibrik gets besides the test's own options.
    vm_options: &'a [String],
}

/// The error of a test that fails for a cause on record. It counts as skipped.
#[derive(Debug)]
struct KnownFailure(String);

impl fmt::Display for KnownFailure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

type Check = Box<dyn Fn(&Setting) -> Result<()> + Send + Sync>;

struct Case {
    name: String,
    /// What must be built first.
    kernel: Option<Kernel>,
    limit: Duration,
    /// Whether a run without `--full` has it.
    is_default: bool,
    check: Check,
}

impl Case {
    fn new(
        name: String,
        kernel: Option<Kernel>,
        check: impl Fn(&Setting) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        let is_emulated = kernel.is_some_and(|kernel| kernel.board.qemu.is_some());
        let limit = Duration::from_secs(if is_emulated { 300 } else { 90 });
        Self { name, kernel, limit, is_default: true, check: Box::new(check) }
    }

    /// Gives it several times the usual limit.
    fn slow(self) -> Self {
        Self { limit: self.limit * 4, ..self }
    }
}

impl Options {
    fn matches(&self, name: &str) -> bool {
        self.filter.iter().all(|part| name.to_lowercase().contains(&part.to_lowercase()))
    }
}

pub fn test(options: &Options) -> Result<ExitCode> {
    let cases = select(options)?;
    if options.list {
        cases.iter().for_each(|case| report!("{}", case.name));
        return Ok(ExitCode::SUCCESS);
    }
    let jdk = Jdk::find()?;
    let unusable = prepare_kernels(&cases, options.no_build);

    let (queue, failed) = (Mutex::new(cases.iter()), Mutex::new(Vec::new()));
    let skipped = AtomicUsize::new(0);
    let next = || queue.lock().expect("no holder panics").next();
    let work = || {
        while let Some(case) = next() {
            let (start, limit) = (Instant::now(), options.timeout.unwrap_or(case.limit));
            let outcome = match case.kernel.filter(|kernel| unusable.contains(kernel)) {
                Some(kernel) => Err(anyhow!("{} is not available", kernel.name())),
                None => (case.check)(&Setting { jdk: &jdk, limit, vm_options: &options.vm_options }),
            };
            let title = format!("{} ({:.1} s)", case.name, start.elapsed().as_secs_f64());
            match outcome {
                Ok(()) => report!("ok      {title}"),
                Err(cause) if cause.is::<KnownFailure>() => {
                    report!("skipped {title}: {cause}");
                    skipped.fetch_add(1, Ordering::Relaxed);
                }
                Err(error) => {
                    report!("FAILED  {title}\n    {}", format!("{error:#}").replace('\n', "\n    "));
                    failed.lock().expect("no holder panics").push(case.name.as_str());
                }
            }
        }
    };
    thread::scope(|scope| (0..options.jobs.get().min(cases.len())).for_each(|_| drop(scope.spawn(work))));

    let failed = failed.into_inner().expect("no holder panics");
    if !failed.is_empty() {
        report!("\nFailed:\n    {}", failed.join("\n    "));
    }
    let skipped = skipped.into_inner();
    let ending = if skipped == 0 { String::new() } else { format!(", {skipped} skipped") };
    report!("\n{} passed, {} failed{ending}", cases.len() - failed.len() - skipped, failed.len());
    Ok(if failed.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn select(options: &Options) -> Result<Vec<Case>> {
    // The long ones come early, so that no worker idles at the end.
    let groups = [
        unit::cases(options)?,
        self_test::cases(),
        image::cases(options.no_build),
        command_line::cases(),
        value_tools::cases(),
        disk::cases(),
        exhaustion::cases(),
        checkpoints::cases(),
        bridge::cases(options.no_build),
        diagnosis::cases(options.no_build),
        network::cases(),
        installation::cases(),
        generated::cases(),
        apps::cases()?,
        java::cases(options.board)?,
        jtreg::cases()?,
    ];
    let is_on_board = |case: &Case| options.board.is_none() || case.kernel.map(|kernel| kernel.board) == options.board;
    let mut cases: Vec<Case> = groups.into_iter().flatten().collect();
    cases.retain(|case| is_on_board(case) && options.matches(&case.name));
    // A filter that names only tests of the full run asks for them.
    if !options.full && cases.iter().any(|case| case.is_default) {
        cases.retain(|case| case.is_default);
    }
    ensure!(!cases.is_empty(), "no test matches; `test --full --list` prints all their names");
    Ok(cases)
}

/// Returns the kernels that cannot be built or run. Their tests fail, and the others go on.
fn prepare_kernels(cases: &[Case], no_build: bool) -> Vec<Kernel> {
    let mut kernels: Vec<Kernel> = cases.iter().filter_map(|case| case.kernel).collect();
    kernels.sort_by_key(|kernel| kernel.name());
    kernels.dedup();
    let prepare = |kernel: &Kernel| {
        if let Some(architecture) = kernel.board.architecture() {
            setup::program(architecture.emulator, architecture.emulator_package)?;
        }
        kernel.provide(no_build)
    };
    kernels.retain(|kernel| prepare(kernel).inspect_err(|error| progress!("{error:#}")).is_err());
    kernels
}
