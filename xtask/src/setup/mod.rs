//! Finds what a command needs on the host, and installs it where it may.

mod jdk;
mod openjdk_tests;
mod rust_source;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;

use anyhow::{Context, Result, bail};

pub use jdk::Jdk;
pub use openjdk_tests::openjdk_tests;
pub use rust_source::rust_source;

use crate::process::{self, find_program};
use crate::{folders, progress};

/// Set to anything, it forbids installing.
const NO_INSTALL: &str = "IBRIK_NO_INSTALL";

fn may_install() -> bool {
    std::env::var_os(NO_INSTALL).is_none()
}

/// Finds a program, installing the Debian package that holds it if need be.
pub fn program(name: &str, package: &str) -> Result<PathBuf> {
    install_if(|| find_program(name).is_none().then(|| format!("{name} is not on PATH")), &[package])?;
    find_program(name).with_context(|| format!("{name} has left PATH"))
}

/// Finds a file, installing the Debian package that holds it if need be.
pub fn file<'a>(path: &'a str, package: &str) -> Result<&'a str> {
    files(&[path], &[package]).map(|()| path)
}

/// Installs the Debian packages that hold these files, if one is missing.
pub fn files(paths: &[impl AsRef<Path>], packages: &[&str]) -> Result<()> {
    let missing = || paths.iter().map(AsRef::as_ref).find(|path| !path.exists());
    install_if(|| missing().map(|path| format!("{} does not exist", path.display())), packages)
}

/// The paths of jars that a Debian package holds, which is installed if need be.
pub fn jars<'a>(names: impl IntoIterator<Item = &'a str>, package: &str) -> Result<Vec<String>> {
    let paths = Vec::from_iter(names.into_iter().map(|name| format!("/usr/share/java/{name}.jar")));
    files(&paths, &[package]).map(|()| paths)
}

/// `lack` says what is missing, if anything is.
fn install_if(lack: impl Fn() -> Option<String>, packages: &[&str]) -> Result<()> {
    // No thread takes a package for installed while another is still unpacking it.
    static INSTALLING: Mutex<()> = Mutex::new(());
    let _alone = INSTALLING.lock();
    let Some(missing) = lack() else { return Ok(()) };
    install_packages(packages).context(missing)?;
    lack().map_or(Ok(()), |missing| bail!("{missing}, even after installing {}", packages.join(" ")))
}

/// `apt-get` with root's rights, if they can be had without a password.
fn apt_get() -> Option<Command> {
    find_program("apt-get").filter(|_| may_install())?;
    // SAFETY: the call takes no argument and cannot fail.
    let mut command = if unsafe { libc::geteuid() } == 0 {
        Command::new("env")
    } else {
        let sudo = Command::new("sudo").args(["-n", "true"]).stderr(Stdio::null()).status();
        sudo.ok().filter(|status| status.success())?;
        let mut command = Command::new("sudo");
        command.args(["-n", "env"]);
        command
    };
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-o", "DPkg::Lock::Timeout=300", "-q"]);
    Some(command)
}

/// Installs Debian packages, or fails with the command that does.
fn install_packages(packages: &[&str]) -> Result<()> {
    let names = packages.join(" ");
    let advice = format!("install it with: sudo apt-get install {names}");
    let apt_get = |arguments: &[&str]| -> Result<Command> {
        let mut command = apt_get().context(advice.clone())?;
        command.args(arguments);
        Ok(command)
    };
    let mut update = apt_get(&["update"])?;
    progress!("Installing {names} with apt-get");
    // One unreachable source fails the update, yet the others may have the packages.
    if let Err(error) = process::run_tool(&mut update) {
        progress!("{error}; trying the package lists at hand");
    }
    let install = |option| apt_get(&["install", "--no-install-recommends", option]);
    // Debian's QEMU, for one, displaces a `qemu-utils` from the backports. Its own version then takes that place.
    let plan = process::read_tool(install("--simulate")?.args(packages)).unwrap_or_default();
    let displaced = Vec::from_iter(plan.lines().filter_map(|line| line.strip_prefix("Remv ")?.split(' ').next()));
    process::run_tool(install("--yes")?.args(packages)).context(advice.clone())?;
    if !displaced.is_empty() && process::run_tool(install("--yes")?.arg("--no-remove").args(&displaced)).is_err() {
        progress!("warning: apt-get has removed {}, of which no version fits {names}", displaced.join(" "));
    }
    Ok(())
}

/// Installs a conda-forge package into the cache as `name`, or fails with the command that does.
fn install_from_conda_forge(name: &str, arguments: &[&str]) -> Result<PathBuf> {
    let prefix = folders::cache()?.join(name);
    let mut command = Command::new("micromamba");
    command
        .args(["create", "-y", "-p"])
        .arg(&prefix)
        .args(["--override-channels", "-c", "conda-forge"])
        .args(arguments);
    if !may_install() || find_program("micromamba").is_none() {
        bail!("or with: {}", process::shell_line(&command));
    }
    // A prefix holds its own path, so it cannot be made elsewhere and renamed.
    let _lock = folders::lock(&prefix, || progress!("Waiting for another install of {name}"))?;
    progress!("Installing {name} from conda-forge into {}", prefix.display());
    process::run_tool(&mut command)?;
    Ok(prefix)
}
