//! `fuzz`: runs the targets of the package `ibrik-fuzz` under libFuzzer, which coverage guides.

use std::num::NonZeroU32;
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::kernel::cargo;
use crate::setup::{self, Jdk};
use crate::{folders, process, progress};

const TARGETS: [&str; 4] = ["class-file", "module-image", "image", "options"];
const FLAGS: [&str; 7] = [
    "-Cpasses=sancov-module",
    "-Cllvm-args=-sanitizer-coverage-level=3",
    "-Cllvm-args=-sanitizer-coverage-inline-8bit-counters",
    "-Cllvm-args=-sanitizer-coverage-pc-table",
    "-Cllvm-args=-sanitizer-coverage-trace-compares",
    "-Cdebug-assertions",
    "-Cdebuginfo=line-tables-only",
];
/// An input that takes more time or memory than this is a fault too.
const LIMITS: [&str; 3] = ["-timeout=60", "-rss_limit_mb=1024", "-max_len=16384"];

#[derive(clap::Args)]
pub struct Options {
    /// The parsers to try, one after the other
    #[arg(value_parser = TARGETS, default_values = TARGETS)]
    targets: Vec<String>,
    /// How long each runs
    #[arg(long, default_value = "60")]
    seconds: NonZeroU32,
}

pub fn fuzz(options: &Options) -> Result<ExitCode> {
    let jdk = Jdk::find()?;
    setup::program("c++", "g++")?;
    for target in &options.targets {
        progress!("Fuzzing: {target}");
        let folder = folders::built(&format!("fuzz/{target}"))?;
        folders::built(&format!("fuzz/{target}/corpus"))?;
        let mut command = cargo("run", None)?;
        // Naming the target keeps the flags from build scripts, which have no libFuzzer to link.
        command.args(["--quiet", "--release", "--target=host-tuple", "--features=guided", "--manifest-path"]);
        command.arg(folders::checkout().join("fuzz/Cargo.toml")).current_dir(&folder);
        command.env("CARGO_TARGET_DIR", folders::target()?.join("fuzz")).env("RUSTFLAGS", FLAGS.join(" "));
        command.env("IBRIK_JDK", jdk.home()).env("IBRIK_FUZZ_TARGET", target);
        command.args(["--", "corpus", &format!("-max_total_time={}", options.seconds)]).args(LIMITS);
        process::run_tool(&mut command)
            .with_context(|| format!("{target} failed; an input at fault is kept in {}", folder.display()))?;
    }
    Ok(ExitCode::SUCCESS)
}
