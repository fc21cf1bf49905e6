//! `disk get`. A file appears on the host only once all of it has been read and has passed its checksums.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, PermissionsExt, symlink};
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use ibrik_disk::{BLOCK_SIZE, Store};
use ibrik_platform::files::{FileKind, Status};

use super::{PIECE_SIZE, entries, find, inode};
use crate::progress;

pub fn get(disk: &mut Store, path: &Path, host: &Path, force: bool) -> Result<()> {
    let status = find(disk, path)?;
    if host == Path::new("-") {
        ensure!(status.kind == FileKind::Regular, "{} is not a regular file", path.display());
        let mut output = io::stdout().lock();
        return read(disk, &status, |_, bytes| output.write_all(bytes)).and_then(|()| Ok(output.flush()?));
    }
    let target = if host.is_dir() { host.join(path.file_name().unwrap_or("data".as_ref())) } else { host.to_owned() };
    // One damaged file is no reason to leave the others behind.
    let (mut pending, mut failures) = (vec![(target, status)], 0);
    while let Some((target, status)) = pending.pop() {
        match copy(disk, &status, &target, force).with_context(|| format!("cannot get {}", target.display())) {
            Ok(inside) => pending.extend(inside.into_iter().map(|(name, status)| (target.join(name), status))),
            Err(error) if pending.is_empty() && failures == 0 => return Err(error),
            Err(error) => {
                progress!("{error:#}");
                failures += 1;
            }
        }
    }
    ensure!(failures == 0, "{failures} could not be copied");
    Ok(())
}

pub fn read(disk: &mut Store, file: &Status, mut take: impl FnMut(u64, &[u8]) -> io::Result<()>) -> Result<()> {
    let mut buffer = vec![0; file.size.min(PIECE_SIZE as u64).next_multiple_of(BLOCK_SIZE as u64) as usize];
    for offset in (0..file.size).step_by(PIECE_SIZE) {
        disk.read(inode(file), offset, &mut buffer)?;
        take(offset, &buffer[..(file.size - offset).min(PIECE_SIZE as u64) as usize])?;
    }
    Ok(())
}

/// Copies one node, and gives what a folder holds. It follows no link on the host.
fn copy(disk: &mut Store, status: &Status, target: &Path, force: bool) -> Result<Vec<(std::path::PathBuf, Status)>> {
    let existing = fs::symlink_metadata(target).ok();
    match (status.kind, &existing) {
        (FileKind::Directory, Some(existing)) if existing.is_dir() => return entries(disk, status),
        (FileKind::Directory, _) => {
            return fs::create_dir(target).map_err(Into::into).and_then(|()| entries(disk, status));
        }
        (_, Some(existing)) if existing.is_dir() => bail!("a folder has that name"),
        (_, Some(_)) if !force => bail!("it exists; add --force to replace it"),
        _ => {}
    }
    let (draft, folder) = (tempfile::Builder::new(), std::path::absolute(target)?.with_file_name(""));
    if status.kind == FileKind::SymbolicLink {
        let link = disk.read_link(status)?;
        draft.make_in(folder, |path| symlink(OsStr::from_bytes(&link), path))?.persist(target)?;
    } else {
        let draft = draft.tempfile_in(folder)?;
        fill(disk, status, draft.as_file())?;
        draft.persist(target)?;
    }
    Ok(Vec::new())
}

fn fill(disk: &mut Store, status: &Status, file: &File) -> Result<()> {
    let zeros = vec![0; status.size.min(PIECE_SIZE as u64) as usize];
    read(
        disk,
        status,
        |offset, bytes| if bytes == &zeros[..bytes.len()] { Ok(()) } else { file.write_all_at(bytes, offset) },
    )?;
    file.set_len(status.size)?;
    // A guest's file must not become one that runs with the rights of whoever copied it.
    file.set_permissions(Permissions::from_mode(status.permissions & 0o777))?;
    let seconds = Duration::from_secs(status.modified.seconds.unsigned_abs());
    let epoch = SystemTime::UNIX_EPOCH;
    let time = if status.modified.seconds < 0 { epoch.checked_sub(seconds) } else { epoch.checked_add(seconds) };
    let time = time.and_then(|time| time.checked_add(Duration::from_nanos(status.modified.nanoseconds.into())));
    Ok(time.map_or(Ok(()), |time| file.set_modified(time))?)
}
