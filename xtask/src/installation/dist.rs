//! `dist`: an archive of a command that carries its kernels and loaders, and so needs no Rust.

use std::env::consts::{ARCH, OS};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use walkdir::WalkDir;

use super::selection::PREBUILT_VARIABLE;
use crate::archive::Archive;
use crate::{folders, kernel, process, progress};

/// What goes beside the command.
const MANUAL: [&str; 3] = ["README.md", "docs", "examples"];

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// Use the kernels and the loaders as they were last built
    #[arg(long)]
    no_build: bool,
    /// Leave the command unoptimised, which builds sooner
    #[arg(long)]
    debug: bool,
}

pub fn dist(options: &Options) -> Result<ExitCode> {
    ensure!(!kernel::is_logging(), "DEFMT_LOG would make every kernel of the archive log; unset it");
    let folder = folders::built("dist")?;
    let _lock = folders::lock(&folder, || progress!("Waiting for another dist"))?;
    let (prebuilt, target) = (folder.join("prebuilt"), folders::target()?.join("dist"));
    gather(&prebuilt, options.no_build)?;

    let mut cargo = kernel::cargo("build", None)?;
    cargo.env("CARGO_TARGET_DIR", &target).env(PREBUILT_VARIABLE, &prebuilt);
    cargo.args(["--locked", "--package", env!("CARGO_PKG_NAME")]).args((!options.debug).then_some("--release"));
    process::run_tool(&mut cargo)?;
    let command = target.join(if options.debug { "debug" } else { "release" }).join("ibrik");

    let name = format!("ibrik-{}-{ARCH}-{OS}", env!("CARGO_PKG_VERSION"));
    let path = folder.join(format!("{name}.tar.gz"));
    let partial = path.with_added_extension("partial");
    pack(Path::new(&name), &command, &partial)
        .and_then(|()| Ok(fs::rename(&partial, &path)?))
        .with_context(|| format!("cannot write {}", path.display()))?;
    writeln!(io::stdout(), "{}", path.display())?;
    Ok(ExitCode::SUCCESS)
}

/// Leaves exactly the kernels and loaders in `folder`. One that has not changed keeps its time, which Cargo watches.
fn gather(folder: &Path, no_build: bool) -> Result<()> {
    let built = kernel::for_every_board(no_build)?;
    fs::create_dir_all(folder)?;
    let mut stale = folders::entries(folder)?;
    for path in built {
        let (copy, bytes) = (folder.join(path.file_name().expect("it is a file")), fs::read(&path)?);
        stale.retain(|old| *old != copy);
        if !fs::read(&copy).is_ok_and(|old| old == bytes) {
            fs::write(copy, bytes)?;
        }
    }
    Ok(stale.into_iter().try_for_each(fs::remove_file)?)
}

fn pack(top: &Path, command: &Path, output: &Path) -> Result<()> {
    let mut archive = Archive::new(GzEncoder::new(File::create(output)?, Compression::default()), 0);
    archive.add_folder(top)?;
    archive.add_file(top.join("ibrik"), 0o755, &File::open(command)?)?;
    for entry in MANUAL.iter().flat_map(|name| WalkDir::new(folders::checkout().join(name)).sort_by_file_name()) {
        let path = entry?.into_path();
        let name = top.join(path.strip_prefix(folders::checkout())?);
        if path.is_dir() { archive.add_folder(name)? } else { archive.add_file(name, 0o644, &File::open(&path)?)? }
    }
    Ok(archive.finish()?.finish()?.sync_all()?)
}
