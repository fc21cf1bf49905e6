//! Builds kernels with Cargo.

use std::io::{self, BufRead, BufReader, IsTerminal, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::board::{Architecture, Board};
use crate::process::Process;
use crate::{folders, progress, setup};

/// Turns a board's crate into one that tests the kernel and holds no virtual machine.
pub const SELF_TEST_FLAGS: [&str; 2] = ["--no-default-features", "--features=self-test"];

/// Bare-metal builds set variables that build scripts watch. In the host's folder they would make its builds stale.
fn target_folder(architecture: Option<&Architecture>) -> Result<PathBuf> {
    Ok(if architecture.is_some() { folders::target()?.join("metal") } else { folders::target()? })
}

/// A Cargo command in the checkout, for bare metal or else for the host.
pub fn cargo(subcommand: &str, architecture: Option<&Architecture>) -> Result<Command> {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.current_dir(folders::checkout()).env("CARGO_TARGET_DIR", target_folder(architecture)?).arg(subcommand);
    if let Some(architecture) = architecture {
        command.env("RUSTC_BOOTSTRAP", "1").env("__CARGO_TESTS_ONLY_SRC_ROOT", setup::rust_source()?);
        command.args(["-Zbuild-std=core,alloc", "-Zbuild-std-features=compiler-builtins-mem", "-Zjson-target-spec"]);
        command.args(["--target", architecture.target]);
    }
    Ok(command)
}

/// What a kernel is built to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variant {
    Java,
    /// Runs Java with every reference in the heap encoded, which only the barrier set undoes.
    EncodedReferences,
    SelfTest,
}

impl Variant {
    /// The option of `run` that chooses it, less its dashes.
    pub fn name(self) -> Option<&'static str> {
        match self {
            Self::Java => None,
            Self::EncodedReferences => Some("encoded-references"),
            Self::SelfTest => Some("self-test"),
        }
    }

    fn cargo_flags(self) -> &'static [&'static str] {
        match self {
            Self::Java => &[],
            Self::EncodedReferences => &["--package=ibrik-heap", "--features=encoded-references"],
            Self::SelfTest => &SELF_TEST_FLAGS,
        }
    }
}

/// One of the executables that a board's crate gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Kernel {
    pub board: &'static Board,
    pub variant: Variant,
}

impl Kernel {
    pub fn java(board: &'static Board) -> Self {
        Self { board, variant: Variant::Java }
    }

    pub fn name(self) -> String {
        self.board.package() + &self.variant.name().map(|name| format!("-{name}")).unwrap_or_default()
    }

    /// All kernels of a board leave Cargo at one path, so each gets a lasting name here.
    fn path(self) -> Result<PathBuf> {
        Ok(folders::built("kernels")?.join(self.name()))
    }

    /// The executable: up to date, or with `no_build` as it was last built.
    pub fn provide(self, no_build: bool) -> Result<PathBuf> {
        let path = self.path()?;
        if no_build {
            ensure!(path.is_file(), "{} has not been built; run once without --no-build", self.name());
        } else {
            self.build(&path).with_context(|| format!("cannot build {}", self.name()))?;
        }
        Ok(path)
    }

    fn build(self, destination: &Path) -> Result<()> {
        let (package, architecture) = (self.board.package(), self.board.architecture());
        let mut command = cargo("build", architecture)?;
        command.args(["--release", "--package", &package]).args(self.variant.cargo_flags());
        let mut output = target_folder(architecture)?;
        output.extend(architecture.and_then(|architecture| Path::new(architecture.target).file_stem()));
        output.extend(["release", &package]);

        let waiting = || progress!("Waiting for another build of {package}");
        let _lock = folders::lock(&destination.with_file_name(&package), waiting)?;
        run_quiet_if_fresh(&mut command)?;
        publish(&output, destination).with_context(|| format!("cannot keep {}", output.display()))
    }
}

/// Shows Cargo's progress but for its closing line, so that a build with nothing to do says nothing.
fn run_quiet_if_fresh(command: &mut Command) -> Result<()> {
    if io::stderr().is_terminal() && env::var_os("NO_COLOR").is_none() {
        command.arg("--color=always");
    }
    let mut process = Process::spawn(command.stdin(Stdio::null()).stdout(io::stderr()).stderr(Stdio::piped()))?;
    for line in BufReader::new(process.0.stderr.take().expect("standard error is piped")).lines() {
        let line = line?;
        if !(line.contains("Finished") && line.contains("target(s) in")) {
            let _ = writeln!(io::stderr(), "{line}");
        }
    }
    ensure!(process.0.wait()?.success(), "Cargo failed");
    Ok(())
}

/// Replaces `destination` in one step, which leaves machines that run the old file alone.
fn publish(output: &Path, destination: &Path) -> io::Result<()> {
    let inode = fs::metadata(output)?.ino();
    if fs::metadata(destination).is_ok_and(|old| old.ino() == inode) {
        return Ok(());
    }
    let partial = destination.with_added_extension("partial");
    let _ = fs::remove_file(&partial);
    fs::hard_link(output, &partial).or_else(|_| fs::copy(output, &partial).map(drop))?;
    fs::rename(partial, destination)
}
