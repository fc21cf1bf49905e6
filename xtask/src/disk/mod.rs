//! `disk`: makes a data disk, and reads or fills it from the host.

mod file;
mod get;
mod put;

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use ibrik_disk::{BLOCK_SIZE, Inode, LEAST_SIZE, ROOT, Store};
use ibrik_platform::DATA_DIRECTORY;
use ibrik_platform::files::{FileKind, Status, Timestamp};

use crate::machine::parse_bytes;
use crate::progress;
pub use file::{Access, DiskFile};

const CACHE_SIZE: usize = 32 << 20;
/// Bytes move between host and disk in pieces of this size.
const PIECE_SIZE: usize = 1 << 20;

#[derive(clap::Subcommand)]
pub enum Task {
    /// Make an empty disk in a new file, which takes space on the host only as it fills
    Create {
        file: PathBuf,
        #[arg(long, default_value = "1G", value_parser = parse_size)]
        size: u64,
    },
    /// List a folder of the disk
    Ls {
        file: PathBuf,
        #[arg(default_value = DATA_DIRECTORY)]
        path: PathBuf,
    },
    /// Copy a file or folder from the disk to the host
    Get {
        file: PathBuf,
        path: PathBuf,
        /// Where it goes: a new name, an existing folder, or - for standard output
        #[arg(default_value = ".")]
        host_path: PathBuf,
        /// Replace files that exist
        #[arg(long)]
        force: bool,
    },
    /// Copy a file or folder from the host to the disk
    Put {
        file: PathBuf,
        host_path: PathBuf,
        /// Where it goes: a new name, or a folder that exists or ends in /
        #[arg(default_value = DATA_DIRECTORY)]
        path: PathBuf,
        /// Replace files that exist
        #[arg(long)]
        force: bool,
    },
}

pub fn parse_size(text: &str) -> Result<u64> {
    let size = parse_bytes(text)?;
    ensure!(size >= LEAST_SIZE, "a disk has at least {}M, and a number without a unit counts bytes", LEAST_SIZE >> 20);
    Ok(size.next_multiple_of(BLOCK_SIZE as u64))
}

pub fn disk(task: &Task) -> Result<ExitCode> {
    match task {
        Task::Create { file, size } => create(file, *size)?,
        Task::Ls { file, path } => list(&mut open(file, Access::Read)?, path)?,
        Task::Get { file, path, host_path, force } => {
            get::get(&mut open(file, Access::Read)?, path, host_path, *force)?
        }
        Task::Put { file, host_path, path, force } => put::put(open(file, Access::Write)?, host_path, path, *force)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Fails unless a machine could attach the disk now. The machine takes the lock itself.
pub fn check(path: &Path) -> Result<()> {
    ibrik_disk::check_label(&mut DiskFile::open(path, Access::Write)?).with_context(|| refusal(path))
}

fn refusal(path: &Path) -> String {
    format!("cannot use the disk {}, which is left as it was", path.display())
}

fn open(path: &Path, access: Access) -> Result<Store> {
    Store::open(Box::new(DiskFile::open(path, access)?), CACHE_SIZE).with_context(|| refusal(path))
}

fn now() -> Timestamp {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().into()
}

pub fn create(path: &Path, size: u64) -> Result<()> {
    let file = match File::create_new(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            bail!("{} exists, and is never overwritten; remove it or choose another name", path.display())
        }
        other => other.with_context(|| format!("cannot create {}", path.display()))?,
    };
    let format = || -> Result<()> {
        file.set_len(size)?;
        let mut random = [[0; 8]; 2];
        File::open("/dev/urandom")?.read_exact(random.as_flattened_mut())?;
        Store::format(Box::new(DiskFile::new(file, Access::Write)?), random.map(u64::from_le_bytes), now())?;
        Ok(File::open(std::path::absolute(path)?.with_file_name(""))?.sync_all()?)
    };
    format().inspect_err(|_| drop(fs::remove_file(path))).with_context(|| format!("cannot create {}", path.display()))
}

/// The names on the way from the disk's root, for a path that may start with the mount point.
fn names(path: &Path) -> Result<Vec<&[u8]>> {
    let components = path.strip_prefix(DATA_DIRECTORY).unwrap_or(path).components();
    let names = components.filter(|component| !matches!(component, Component::RootDir | Component::CurDir));
    let names = Vec::from_iter(names.map(|name| name.as_os_str().as_bytes()));
    ensure!(!names.contains(&&b".."[..]), "a path on the disk cannot have `..` in it: {}", path.display());
    Ok(names)
}

fn inode(status: &Status) -> Inode {
    status.inode as Inode
}

/// What a path names, without following links.
fn find(disk: &mut Store, path: &Path) -> Result<Status> {
    names(path)?.into_iter().try_fold(disk.status(ROOT)?, |folder, name| {
        let found = if folder.kind == FileKind::Directory { disk.find(inode(&folder), name)? } else { None };
        found.with_context(|| format!("the disk has no {}", path.display()))
    })
}

/// A folder's entries, by name.
fn entries(disk: &mut Store, folder: &Status) -> Result<Vec<(PathBuf, Status)>> {
    let mut names = Vec::new();
    disk.list(inode(folder), &mut |name, inode| names.push((name.to_vec(), inode)))?;
    names.sort_unstable();
    let entry = |(name, inode): (Vec<u8>, _)| {
        ensure!(
            ibrik_disk::check_name(&name).is_ok(),
            "the disk is damaged: it holds the name {}",
            name.escape_ascii()
        );
        Ok((OsStr::from_bytes(&name).into(), disk.status(inode)?))
    };
    names.into_iter().map(entry).collect()
}

/// A disk whose files tests read.
pub struct Reader(Store);

impl Reader {
    pub fn open(path: &Path) -> Result<Self> {
        open(path, Access::Read).map(Self)
    }

    pub fn read(&mut self, path: &str) -> Result<Vec<u8>> {
        let (file, mut all) = (find(&mut self.0, path.as_ref())?, Vec::new());
        get::read(&mut self.0, &file, |_, bytes| all.write_all(bytes)).map(|()| all)
    }

    pub fn list(&mut self, path: &str) -> Result<Vec<PathBuf>> {
        let folder = find(&mut self.0, path.as_ref())?;
        Ok(entries(&mut self.0, &folder)?.into_iter().map(|(name, _)| name).collect())
    }
}

fn list(disk: &mut Store, path: &Path) -> Result<()> {
    let status = find(disk, path)?;
    let entries =
        if status.kind == FileKind::Directory { entries(disk, &status)? } else { vec![(path.into(), status)] };
    let mut text = String::new();
    for (name, status) in entries {
        let suffix = match status.kind {
            FileKind::Directory => "/".to_owned(),
            FileKind::SymbolicLink => format!(" -> {}", String::from_utf8_lossy(&disk.read_link(&status)?)),
            _ => String::new(),
        };
        let time =
            jiff::Timestamp::from_second(status.modified.seconds).map_or("?".to_owned(), |time| time.to_string());
        let line = format!("{:04o} {:>13} {time} {}{suffix}", status.permissions, status.size, name.display());
        // A name must not be able to forge a line, or to drive the terminal.
        text.extend(line.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() }));
        text.push('\n');
    }
    // A reader that has gone is no error.
    let _ = io::stdout().write_all(text.as_bytes());
    let mebibytes = |blocks: u64| (blocks * BLOCK_SIZE as u64) >> 20;
    progress!("{}M of {}M free", mebibytes(disk.room()), mebibytes(disk.total_blocks()));
    Ok(())
}
