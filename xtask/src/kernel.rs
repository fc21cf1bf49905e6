//! Builds kernels and loaders with Cargo.

use std::io::{self, BufRead, BufReader, IsTerminal, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::board::{Architecture, BOARDS, Board};
use crate::content::extension::{Extension, Linkage};
use crate::process::{Process, find_program};
use crate::{folders, installation, progress, setup};

/// Turns a board's crate into one that tests the kernel and holds no virtual machine.
pub const SELF_TEST_FLAGS: [&str; 2] = ["--no-default-features", "--features=self-test"];

pub const LOADER_PACKAGE: &str = "ibrik-loader";

/// Whether kernels are built to log more than usual.
pub fn is_logging() -> bool {
    env::var_os("DEFMT_LOG").is_some()
}

/// Bare-metal builds set variables that build scripts watch. In the host's folder they would make its builds stale.
fn target_folder(target: Option<&str>) -> Result<PathBuf> {
    Ok(if target.is_some() { folders::target()?.join("metal") } else { folders::target()? })
}

/// A Cargo command in the checkout, for bare metal or else for the host.
pub fn cargo(subcommand: &str, architecture: Option<&Architecture>) -> Result<Command> {
    cargo_for(subcommand, architecture.map(|architecture| architecture.target))
}

/// The same for any target that has no operating system.
pub fn cargo_for(subcommand: &str, target: Option<&str>) -> Result<Command> {
    cargo_in(None, subcommand, target)
}

/// The same with the checkout's settings, for the workspace of another manifest.
pub fn cargo_in(manifest: Option<&Path>, subcommand: &str, target: Option<&str>) -> Result<Command> {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.current_dir(folders::checkout()).env("CARGO_TARGET_DIR", target_folder(target)?).arg(subcommand);
    if installation::is_installed() {
        // They are meant for the user's own projects, and would replace the kernel's flags.
        for variable in ["RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS", "CARGO_BUILD_RUSTFLAGS", "CARGO_BUILD_TARGET"] {
            command.env_remove(variable);
        }
        command.args(manifest.is_none().then_some("--locked"));
    }
    if let Some(manifest) = manifest {
        command.arg("--manifest-path").arg(manifest);
    }
    if let Some(target) = target {
        command.env("RUSTC_BOOTSTRAP", "1").env("__CARGO_TESTS_ONLY_SRC_ROOT", setup::rust_source()?);
        command.args(["-Zbuild-std=core,alloc", "-Zbuild-std-features=compiler-builtins-mem", "-Zjson-target-spec"]);
        command.args(["--target", target]);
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

    /// The executable: up to date, or with `no_build` as it was last built.
    pub fn provide(self, no_build: bool) -> Result<PathBuf> {
        self.provide_with(&[], no_build)
    }

    /// The same, linked with some extensions.
    pub fn provide_with(self, extensions: &[Extension], no_build: bool) -> Result<PathBuf> {
        let linkage = (!extensions.is_empty()).then(|| Linkage::new(extensions)).transpose()?;
        ensure!(
            linkage.is_none() || self.variant != Variant::SelfTest,
            "--self-test runs no Java, and so no extension"
        );
        let name = self.name() + &linkage.as_ref().map(|linkage| format!("-{}", linkage.name())).unwrap_or_default();
        let (package, target) =
            (&self.board.package(), self.board.architecture().map(|architecture| architecture.target));
        Build { package, target, flags: self.variant.cargo_flags(), extension: "", linkage }.provide(&name, no_build)
    }
}

/// The UEFI application that starts an image: up to date, or with `no_build` as it was last built.
pub fn loader(architecture: &Architecture, no_build: bool) -> Result<PathBuf> {
    let build = Build {
        package: LOADER_PACKAGE,
        target: Some(architecture.loader_target),
        flags: &[],
        extension: "efi",
        linkage: None,
    };
    build.provide(&format!("{LOADER_PACKAGE}-{}.efi", architecture.name), no_build)
}

/// The kernels that run Java and the loaders, each once.
pub fn for_every_board(no_build: bool) -> Result<Vec<PathBuf>> {
    let mut boards = Vec::from_iter(&BOARDS);
    boards.dedup_by_key(|board| board.package());
    let kernels = boards.iter().map(|board| Kernel::java(board).provide(no_build));
    let loaders = boards.iter().filter_map(|board| Some(loader(board.architecture()?, no_build)));
    kernels.chain(loaders).collect()
}

struct Build<'a> {
    package: &'a str,
    target: Option<&'a str>,
    flags: &'a [&'a str],
    extension: &'a str,
    linkage: Option<Linkage>,
}

impl Build<'_> {
    /// All builds of a package leave Cargo at one path, so each gets a lasting `name` here.
    fn provide(self, name: &str, no_build: bool) -> Result<PathBuf> {
        let mut path = folders::built("kernels")?.join(name);
        // An installed command's sources never change, so it asks Cargo only for what it lacks, and about extensions.
        if installation::is_installed() {
            if is_logging() {
                path.add_extension("logging");
            } else if self.linkage.is_none()
                && let Some(ready) = installation::prebuilt(name).or_else(|| path.is_file().then(|| path.clone()))
            {
                return Ok(ready);
            }
            let has_cargo = env::var_os("CARGO").is_some() || find_program("cargo").is_some();
            ensure!(
                has_cargo,
                "{name} has to be built, which takes Rust {}; cargo is not on PATH",
                env!("CARGO_PKG_RUST_VERSION")
            );
            if !no_build && !path.exists() {
                progress!("Building {name}; this is needed once, and takes some minutes");
            }
        }
        if no_build {
            ensure!(path.is_file(), "{name} has not been built; run once without --no-build");
        } else {
            self.run(&path).with_context(|| format!("cannot build {name}"))?;
        }
        Ok(path)
    }

    fn run(self, destination: &Path) -> Result<()> {
        let Self { package, target, flags, extension, linkage } = self;
        let manifest = linkage.as_ref().map(Linkage::workspace).transpose()?;
        let mut command = cargo_in(manifest.as_deref(), "build", target)?;
        command.args(["--release", "--package", package]).args(flags);
        let mut output = target_folder(target)?;
        output.extend(target.and_then(|target| Path::new(target).file_stem()));
        output.extend(["release", package]);
        output.set_extension(extension);

        let waiting = || progress!("Waiting for another build of {package}");
        let _lock = folders::lock(&destination.with_file_name(package), waiting)?;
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
    let mut needs_std = false;
    for line in BufReader::new(process.0.stderr.take().expect("standard error is piped")).lines() {
        let line = line?;
        needs_std |= line.contains("can't find crate for `std`");
        if !(line.contains("Finished") && line.contains("target(s) in")) {
            let _ = writeln!(io::stderr(), "{line}");
        }
    }
    let has_succeeded = process.0.wait()?.success();
    ensure!(
        has_succeeded || !needs_std,
        "a crate uses std, which a kernel lacks; try default-features = false on dependencies"
    );
    ensure!(has_succeeded, "Cargo failed");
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
