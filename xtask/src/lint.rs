//! `lint`: every static check, with warnings as errors.

use std::process::{Command, ExitCode};

use anyhow::Result;

use crate::board::{AARCH64, BOARDS, X86_64};
use crate::content::source_file;
use crate::kernel::{LOADER_PACKAGE, SELF_TEST_FLAGS, cargo, cargo_for};
use crate::setup::{self, Jdk};
use crate::{folders, process, progress, sdk};

/// What the tests do on purpose, such as dividing by zero and falling through.
const JAVA_LINTS: &str = "-Xlint:all,-divzero,-fallthrough,-finally,-overrides,-serial,-try";
/// The Java side of the example extension, which tests use too.
const COLLECTIONS: &str = "examples/collections/java";

pub fn lint() -> Result<ExitCode> {
    let classes = folders::scratch()?;
    let mut checks = Vec::new();
    let mut format = cargo("fmt", None)?;
    format.args(["--all", "--check"]);
    checks.push(("rustfmt".to_owned(), format));

    let mut clippy = |name, target, flags: &[&str]| -> Result<()> {
        let mut command = cargo_for("clippy", target)?;
        command.args(flags).args(["--", "-D", "warnings"]);
        checks.push((format!("clippy, {name}"), command));
        Ok(())
    };
    clippy("host".to_owned(), None, &["--all-targets"])?;
    let mut boards =
        Vec::from_iter(BOARDS.iter().map(|board| (board.package(), board.architecture().map(|it| it.target))));
    boards.dedup();
    for (name, target) in boards {
        let package = ["--package", &name];
        if target.is_some() {
            clippy(name.clone(), target, &package)?;
        }
        clippy(format!("{name} self-test"), target, &[package, SELF_TEST_FLAGS].concat())?;
    }
    for architecture in [&AARCH64, &X86_64] {
        clippy(
            format!("{} loader", architecture.name),
            Some(architecture.loader_target),
            &["--package", LOADER_PACKAGE],
        )?;
    }

    let jdk = Jdk::find()?;
    for (folder, lints) in [
        (sdk::SOURCES[0], "-Xlint:all"),
        (sdk::SOURCES[1], "-Xlint:all"),
        (sdk::SOURCES[2], "-Xlint:all"),
        (crate::checkpoint::REHEARSAL_SOURCES, "-Xlint:all"),
        (COLLECTIONS, "-Xlint:all"),
        ("examples/hello", "-Xlint:all"),
        ("examples/values", "-Xlint:all"),
        (source_file::COMPILER_FOLDER, "-Xlint:all"),
        ("tests/bench", "-Xlint:all"),
        ("tests/bridge", "-Xlint:all"),
        ("tests/checkpoint", "-Xlint:all"),
        ("tests/command", "-Xlint:all"),
        ("tests/command/values", "-Xlint:all"),
        ("tests/differential", JAVA_LINTS),
        ("tests/disk", "-Xlint:all"),
        ("tests/image", "-Xlint:all"),
        ("tests/java", JAVA_LINTS),
        ("tests/peer", "-Xlint:all"),
        ("tests/jtreg", "-Xlint:all"),
    ] {
        let mut javac = jdk.javac();
        javac.args([lints, "-Werror", "-d"]).arg(classes.path()).arg("-cp").arg(sdk::jar(&jdk)?);
        let path = folders::checkout().join(folder);
        // Subfolders hold what several tests share.
        let shared = folders::entries(&path)?.into_iter().filter(|entry| entry.is_dir());
        javac
            .arg("--source-path")
            .arg(std::env::join_paths(shared.chain([path.clone(), folders::checkout().join(COLLECTIONS)]))?);
        javac.args(folders::java_sources(&path)?);
        checks.push((format!("javac, {folder}"), javac));
    }

    let mut shellcheck = Command::new(setup::program("shellcheck", "shellcheck")?);
    shellcheck.args([".ci/run", "tests/network/idle-cost"].map(|script| folders::checkout().join(script)));
    checks.push(("shellcheck".to_owned(), shellcheck));

    let mut failed = Vec::new();
    for (name, mut command) in checks {
        progress!("Checking: {name}");
        if process::run_tool(&mut command).is_err() {
            failed.push(name);
        }
    }
    anyhow::ensure!(failed.is_empty(), "these checks failed: {}", failed.join("; "));
    progress!("All checks passed");
    Ok(ExitCode::SUCCESS)
}
