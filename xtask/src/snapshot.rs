//! Makes snapshots, by running a machine until it saves itself.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::machine::{Machine, Saving};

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
