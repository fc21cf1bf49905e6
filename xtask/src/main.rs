//! The `ibrik` command, which a checkout runs as `cargo xtask`.

mod archive;
mod bench;
mod board;
mod boot;
mod checkpoint;
mod class_path;
mod content;
mod differential;
mod disk;
mod flash;
mod folders;
mod formats;
mod fuzz;
mod image;
mod installation;
mod kernel;
mod layout;
mod lint;
mod machine;
mod process;
mod run;
mod sdk;
mod setup;
mod snapshot;
mod spelling;
mod symbols;
mod test;
mod values;

use std::process::ExitCode;

use clap::Parser;

/// Tells the user what is going on. Standard output belongs to the program, and a closed stream is no error.
macro_rules! progress {
    ($($argument:tt)*) => {{
        let line = format!("ibrik: {}\n", format_args!($($argument)*));
        let _ = std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes());
    }};
}
use progress;

/// Prints a line of a table or a verdict. A reader that has gone, such as `head`, is no reason to panic.
macro_rules! report {
    ($($argument:tt)*) => {{
        let _ = std::io::Write::write_fmt(&mut std::io::stdout(), format_args!("{}\n", format_args!($($argument)*)));
    }};
}
use report;

/// A Java virtual machine that is its own operating system.
#[derive(Parser)]
#[command(name = "ibrik", version)]
enum Task {
    /// Build what is stale, boot, and run a Java program
    Run(run::Options),
    /// Write a program, the JDK and the kernel into one disk image
    Image(image::Options),
    /// Boot an image, directly or through UEFI firmware
    Boot(boot::Options),
    /// Write an image to a disk or a file, and read it back
    Flash(flash::Options),
    /// Make a data disk, and read or fill it from the host
    #[command(subcommand)]
    Disk(disk::Task),
    /// Show where the fields, holes and flattened values of classes lie
    Layout(layout::Options),
    /// Build ibrik-api.jar and print its path
    Sdk,
    /// Run the unit, kernel, command-line and Java tests
    Test(test::Options),
    /// Compare the interpreter, the compiler and HotSpot on random programs
    Differential(differential::Options),
    /// Feed the parsers damaged input, guided by coverage
    Fuzz(fuzz::Options),
    /// Time the benchmark kernels on Ibrik and on HotSpot's two compilers
    Bench(bench::Options),
    /// Check formatting and lints, for the host and for bare metal
    Lint,
    /// Make a release archive that needs no Rust, and print its path
    Dist(installation::Options),
}

impl Task {
    /// Finds what the task needs of Ibrik's own files.
    fn prepare(&self) -> anyhow::Result<()> {
        match self {
            Self::Test(_) => installation::require_checkout("test"),
            Self::Differential(_) => installation::require_checkout("differential"),
            Self::Fuzz(_) => installation::require_checkout("fuzz"),
            Self::Bench(_) => installation::require_checkout("bench"),
            Self::Lint => installation::require_checkout("lint"),
            Self::Dist(_) => installation::require_checkout("dist"),
            // They often run under sudo, and leave nothing in root's cache.
            Self::Flash(_) | Self::Disk(_) => Ok(()),
            _ => installation::unpack(),
        }
    }
}

fn main() -> ExitCode {
    let task = Task::parse();
    let outcome = task.prepare().and_then(|()| match task {
        Task::Run(options) => run::run(&options),
        Task::Image(options) => image::image(options),
        Task::Boot(options) => boot::boot(options),
        Task::Flash(options) => flash::flash(&options),
        Task::Disk(task) => disk::disk(&task),
        Task::Layout(options) => layout::layout(&options),
        Task::Sdk => sdk::sdk(),
        Task::Test(options) => test::test(&options),
        Task::Differential(options) => differential::differential(&options),
        Task::Fuzz(options) => fuzz::fuzz(&options),
        Task::Bench(options) => bench::bench(&options),
        Task::Lint => lint::lint(),
        Task::Dist(options) => installation::dist(&options),
    });
    outcome.unwrap_or_else(|error| {
        progress!("{error:#}");
        ExitCode::FAILURE
    })
}
