//! The source of Rust's standard library, from which `core` and `alloc` are built for bare metal.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::{install_from_conda_forge, may_install};
use crate::process::{self, find_program};
use crate::{folders, progress};

/// Returns the `library` folder that matches the compiler.
pub fn rust_source() -> Result<PathBuf> {
    let rustc = |argument| process::read_tool(Command::new("rustc").arg(argument).current_dir(folders::checkout()));
    let sysroot = PathBuf::from(rustc("--print=sysroot")?.trim_end());
    if let Some(library) = library_under(&sysroot) {
        return Ok(library);
    }
    let banner = rustc("--version")?;
    let version = banner.split_whitespace().nth(1).context("`rustc --version` names no version")?;
    let name = format!("rust-src-{version}");
    if let Some(library) = library_under(&folders::cache()?.join(&name)) {
        return Ok(library);
    }
    if may_install() && find_program("rustup").is_some() {
        progress!("Installing rust-src with rustup");
        match add_component(&sysroot) {
            Ok(library) => return Ok(library),
            Err(error) => progress!("{error}; trying conda-forge"),
        }
    }
    let prefix = install_from_conda_forge(&name, &["--no-deps", &format!("rust-src={version}")])
        .context("Rust's library source is missing; install it with `rustup component add rust-src`")?;
    library_under(&prefix).with_context(|| format!("{} is incomplete; delete it and try again", prefix.display()))
}

fn add_component(sysroot: &Path) -> Result<PathBuf> {
    process::run_tool(Command::new("rustup").args(["component", "add", "rust-src"]).current_dir(folders::checkout()))?;
    library_under(sysroot).with_context(|| format!("rustup does not manage the compiler in {}", sysroot.display()))
}

fn library_under(prefix: &Path) -> Option<PathBuf> {
    Some(prefix.join("lib/rustlib/src/rust/library")).filter(|library| library.join("Cargo.lock").is_file())
}
