//! Makes snapshots, by running a machine until it saves itself, and keeps those of booted JDKs.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use ibrik_options::Options;
use ibrik_platform::Command;
use ibrik_volume::Builder;

use crate::content::{self, Content};
use crate::folders::{self, Key};
use crate::machine::{Machine, Saving};
use crate::setup::Jdk;
use crate::{checkpoint, disk, progress};

const MOST_KEPT: usize = 24;
const SCRATCH_DISK_SIZE: u64 = 64 << 20;

/// A program, and the JDK that is to run it.
pub struct Java<'a> {
    pub jdk: &'a Jdk,
    pub content: &'a Content,
    pub program: &'a Builder,
}

/// When a booted JDK is worth the seconds that it takes to make.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Demand {
    Always,
    /// For a command line without options, or whose options have come before.
    IfLikelyToRecur,
}

/// Writes to `path` what a machine saves. One that has it as its last volume goes on from there.
pub fn make(machine: &Machine, kernel: &Path, volumes: &[PathBuf], warmup: Option<&str>, path: &Path) -> Result<()> {
    ensure!(machine.board.qemu.is_some(), "{} has no snapshots; choose a QEMU board", machine.board.name);
    let file = File::create(path).with_context(|| format!("cannot create {}", path.display()))?;
    let status =
        machine.run(kernel, volumes, Some(Saving { file: file.try_clone()?, warmup: warmup.map(Into::into) }))?;
    ensure!(file.metadata()?.len() > 0, "the program ended with status {status} before its checkpoint");
    ensure!(status == 0, "the machine stopped with status {status} while it was being saved");
    Ok(())
}

/// The snapshot of a JDK that has booted with the program's options, or else why the program starts cold.
pub fn booted_jdk(
    machine: &Machine,
    kernel: &Path,
    java: &Java,
    has_disk: bool,
    demand: Demand,
) -> Result<Result<PathBuf, &'static str>> {
    let Command { arguments, working_directory, .. } = java.program.command().cloned().unwrap_or_default();
    let options = match content::parse_java_line(&arguments)?.for_booted_jdk() {
        _ if machine.board.qemu.is_none() => return Ok(Err("hosted has no snapshots")),
        _ if java.content.adds_to_jdk() => return Ok(Err("--file changes the JDK")),
        Err(reason) => return Ok(Err(reason)),
        Ok(options) => options,
    };
    let (jdk_volume, mut builder) = (java.content.jdk_volume(java.jdk)?, machine.for_booted_jdk());
    let mut key = Key::default();
    key.add_identity(kernel)?;
    checkpoint::rehearsal_sources()?.iter().try_for_each(|source| key.add_content(source))?;
    key.add(format!("{jdk_volume:?} {} {has_disk} {working_directory:?} {:?}", builder.cpus, options.to_arguments()));
    let folder = folders::built("snapshots")?;
    let path = folder.join(key.name());

    // The lock's file stays, and so also tells that these options have come before.
    let has_come_before = path.with_added_extension("lock").exists();
    if demand == Demand::IfLikelyToRecur && options != Options::default() && !has_come_before {
        drop(folders::lock(&path, || ())?);
        return Ok(Err("its options are new"));
    }
    let path = folders::cached(path, |partial| {
        progress!("Saving a booted JDK, from which later starts go on");
        forget_oldest(&folder)?;
        let scratch = folders::scratch()?;
        let volumes = [jdk_volume, scratch.path().join("rehearsal")];
        checkpoint::rehearsal_volume(java.jdk, &options, &working_directory)?.write(File::create(&volumes[1])?)?;
        builder.disk = has_disk.then(|| scratch.path().join("disk"));
        builder.disk.iter().try_for_each(|path| disk::create(path, SCRATCH_DISK_SIZE))?;
        // Options that suit the program, such as a tiny heap, may not suit the rehearsal. An empty file says so.
        make(&builder, kernel, &volumes, None, partial).or_else(|error| {
            progress!("These options allow no snapshot: {error:#}");
            Ok(fs::write(partial, [])?)
        })
    })?;
    let file = File::open(&path)?;
    file.set_modified(SystemTime::now())?;
    Ok(if file.metadata()?.len() > 0 { Ok(path) } else { Err("the JDK's rehearsal has failed with its options") })
}

/// Makes room for one more snapshot. A machine that has one open keeps it.
fn forget_oldest(folder: &Path) -> Result<()> {
    let mut snapshots = folders::entries(folder)?;
    snapshots.retain(|path| path.extension().is_none());
    snapshots.sort_by_cached_key(|path| fs::metadata(path).and_then(|metadata| metadata.modified()).ok());
    for path in snapshots.iter().rev().skip(MOST_KEPT - 1) {
        // Another command may be doing the same.
        let _ = fs::remove_file(path);
    }
    Ok(())
}
