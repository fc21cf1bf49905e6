//! Both ways of installing, each from a copy of the checkout that is gone before the command first runs.

use std::ffi::OsStr;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::bridge::write_manual_example;
use super::command_line::expect_message;
use super::program::verify;
use super::{Case, Setting};
use crate::board::BOARDS;
use crate::process::{self, find_program};
use crate::{folders, installation, kernel, setup};

/// Each builds from clean.
const LIMIT: Duration = Duration::from_secs(3600);

pub(super) fn cases() -> Vec<Case> {
    let case = |name: &str, check: fn(&Setting) -> Result<()>| Case {
        is_default: false,
        limit: LIMIT,
        ..Case::new(format!("installation/{name}"), None, check)
    };
    vec![case("cargo-install", cargo_install), case("dist", dist)]
}

/// A user's files.
struct Home<'a> {
    setting: &'a Setting<'a>,
    folder: TempDir,
}

impl<'a> Home<'a> {
    /// It starts with a copy of the checkout as it is, committed or not.
    fn new(setting: &'a Setting) -> Result<Self> {
        let home = Self { setting, folder: folders::scratch()? };
        for name in installation::sources(folders::checkout())? {
            let copy = home.at("checkout").join(&name);
            fs::create_dir_all(copy.parent().expect("it lies in the copy"))?;
            fs::copy(folders::checkout().join(name), copy)?;
        }
        home.succeed(
            Command::new("cp")
                .arg("-R")
                .args(["README.md", "docs"].map(|name| folders::checkout().join(name)))
                .arg("checkout"),
        )?;
        fs::create_dir(home.at("empty"))?;
        Ok(home)
    }

    fn at(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Gives the standard output.
    fn succeed(&self, command: &mut Command) -> Result<String> {
        if command.get_current_dir().is_none() {
            command.current_dir(&self.folder);
        }
        let output = process::capture(command, b"", self.setting.limit)?;
        ensure!(output.status == Some(0), "{}: {}", process::shell_line(command), output.summary());
        Ok(String::from_utf8(output.stdout)?)
    }

    fn ibrik(&self, path: &OsStr, words: &str) -> Command {
        let mut command = Command::new(self.at("bin/ibrik"));
        command.env_remove("CARGO").env("PATH", path).env("IBRIK_JDK", self.setting.jdk.home());
        command
            .env("XDG_CACHE_HOME", self.at("caché, mine"))
            .current_dir(self.at("empty"))
            .args(words.split_whitespace());
        command
    }

    /// A `PATH` with QEMU, and without Rust.
    fn path_without_rust(&self) -> Result<PathBuf> {
        fs::create_dir(self.at("tools"))?;
        for architecture in BOARDS.iter().filter_map(|board| board.architecture()) {
            let link = self.at("tools").join(architecture.emulator);
            if !link.exists() {
                symlink(setup::program(architecture.emulator, architecture.emulator_package)?, link)?;
            }
        }
        Ok(self.at("tools"))
    }

    fn expect_greeting(&self, mut command: Command) -> Result<()> {
        let output = process::capture(&mut command, b"", self.setting.limit)?;
        verify(&output, 7, b"from a jar\n").with_context(|| process::shell_line(&command))
    }

    /// Leaves `app.jar` in the empty folder, and tries all that needs no kernel but the hosted one.
    fn try_command(&self, path: &OsStr) -> Result<()> {
        const PROGRAM: &str = r#"class App { void main() { IO.println("from a jar"); System.exit(7); } }"#;
        fs::write(self.at("App.java"), PROGRAM)?;
        self.succeed(self.setting.jdk.javac().arg("App.java"))?;
        self.succeed(self.setting.jdk.tool("jar").args(["cfe", "empty/app.jar", "App", "App.class"]))?;

        self.expect_greeting(self.ibrik(path, "run --board hosted -- -jar app.jar"))?;
        self.expect_greeting(self.ibrik(path, "run --board hosted -- ../App.java"))?;
        ensure!(self.succeed(&mut self.ibrik(path, "run --board hosted"))?.contains("Hello"), "the example is silent");
        ensure!(self.succeed(&mut self.ibrik(path, "layout"))?.contains("[header"), "`layout` shows no object");
        ensure!(Path::new(self.succeed(&mut self.ibrik(path, "sdk"))?.trim_end()).is_file(), "`sdk` names no jar");
        for task in ["test", "bench", "lint", "dist"] {
            expect_message(&mut self.ibrik(path, task), self.setting, 1, "needs a checkout")?;
        }
        ensure!(folders::entries(&self.at("empty"))?.len() == 1, "the command has left files in the working directory");
        Ok(())
    }
}

fn cargo_install(setting: &Setting) -> Result<()> {
    let home = Home::new(setting)?;
    let git = setup::program("git", "git")?;
    for line in ["init", "add .", "-c user.name=Test -c user.email=test@example.com commit -m Test"] {
        let mut git = Command::new(&git);
        home.succeed(git.env("GIT_CONFIG_GLOBAL", "/dev/null").args(["-C", "checkout"]).args(line.split(' ')))?;
    }
    // The user's settings and downloads, with a cache of repositories that can be deleted.
    let cargo_home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    fs::create_dir(home.at("cargo"))?;
    for entry in
        folders::entries(&cargo_home.context("Cargo has no home")?)?.iter().filter(|path| !path.ends_with("git"))
    {
        symlink(entry, home.at("cargo").join(entry.file_name().expect("it is an entry")))?;
    }
    let mut cargo = Command::new(find_program("cargo").context("cargo is not on PATH")?);
    cargo.env("CARGO_HOME", home.at("cargo")).env_remove("IBRIK_IN_CHECKOUT");
    cargo.args(["install", "--debug", "--locked", "--root", ".", "--target-dir"]).arg(home.at("build"));
    home.succeed(cargo.arg("--git").arg(format!("file://{}", folders::text(&home.at("checkout"))?)).arg("ibrik"))?;
    ["checkout", "cargo/git", "build"].into_iter().try_for_each(|name| fs::remove_dir_all(home.at(name)))?;

    let without_rust = home.path_without_rust()?;
    expect_message(&mut home.ibrik(without_rust.as_ref(), "run --board hosted"), setting, 1, "takes Rust")?;
    let path = env::var_os("PATH").unwrap_or_default();
    home.try_command(&path)?;
    let (program, expected) = write_manual_example(&home.at("shelf"))?;
    let output = home.succeed(home.ibrik(&path, "run --board hosted --extension ../shelf --").arg(program))?;
    ensure!(output == expected, "with an extension, it has printed {output:?}");
    home.expect_greeting(home.ibrik(without_rust.as_ref(), "run --board hosted -- -jar app.jar"))
}

fn dist(setting: &Setting) -> Result<()> {
    let home = Home::new(setting)?;
    // The copy borrows the checkout's kernels, which are made from the same sources.
    let kernels = home.at("checkout/target/ibrik/kernels");
    fs::create_dir_all(&kernels)?;
    for path in kernel::for_every_board(false)? {
        fs::copy(&path, kernels.join(path.file_name().expect("it is a file")))?;
    }
    let mut cargo = kernel::cargo("xtask", None)?;
    cargo.current_dir(home.at("checkout")).env_remove("CARGO_TARGET_DIR");
    let archive = home.succeed(cargo.args(["dist", "--no-build"]))?;
    fs::create_dir(home.at("bin"))?;
    home.succeed(Command::new("tar").args(["-C", "bin", "--strip-components=1", "-xzf", archive.trim_end()]))?;
    fs::remove_dir_all(home.at("checkout"))?;
    ensure!(home.at("bin/docs/deployment.md").is_file(), "the archive has no manual");

    let path = home.path_without_rust()?.into_os_string();
    home.try_command(&path)?;
    for board in BOARDS.iter().filter(|board| board.qemu.is_some()) {
        home.succeed(
            &mut home
                .ibrik(&path, &format!("image --board {} --modules java.base -o app.img -- -jar app.jar", board.name)),
        )?;
        home.expect_greeting(home.ibrik(&path, &format!("boot app.img --board {}", board.name)))?;
    }
    Ok(())
}
