//! `disk put`. A file gets its name only once all of it is on the disk, so a failure leaves any old one as it was.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use ibrik_disk::{Changes, Inode, NAME_MAX, ROOT, Store, blank_status};
use ibrik_platform::files::{FileKind, Status, Timestamp};

use super::{PIECE_SIZE, find, inode, names, now};
use crate::folders;

/// A checkpoint follows when the changes take this much memory.
const BATCH_SIZE: usize = 32 << 20;

struct Writer {
    disk: Store,
    changes: Changes,
    /// The present attributes of every node that has been made or changed.
    nodes: BTreeMap<Inode, Status>,
    inodes: Vec<Inode>,
    force: bool,
}

pub fn put(mut disk: Store, host: &Path, path: &Path, force: bool) -> Result<()> {
    let metadata = fs::metadata(host).with_context(|| format!("cannot read {}", host.display()))?;
    let is_folder = find(&mut disk, path).is_ok_and(|status| status.kind == FileKind::Directory);
    let mut names = names(path)?;
    if is_folder || path.as_os_str().as_bytes().ends_with(b"/") {
        // `.` has no name, so what it holds goes straight into the folder.
        names
            .extend(host.file_name().filter(|_| !host.as_os_str().as_bytes().ends_with(b"/.")).map(OsStrExt::as_bytes));
    }
    let name = if metadata.is_dir() { None } else { names.pop() };
    let mut writer = Writer { disk, changes: Changes::default(), nodes: BTreeMap::new(), inodes: Vec::new(), force };
    let outcome =
        names.into_iter().try_fold(ROOT, |parent, name| writer.folder(parent, name)).and_then(|folder| match name {
            Some(name) => writer.copy(host, &metadata, folder, name),
            None => writer.copy_all(host, folder),
        });
    writer.save().and(outcome)
}

impl Writer {
    fn node(&mut self, inode: Inode) -> Result<&mut Status> {
        self.changes.touch(inode);
        if !self.nodes.contains_key(&inode) {
            self.nodes.insert(inode, self.disk.status(inode)?);
        }
        self.nodes.get_mut(&inode).context("the node has just been read")
    }

    fn save(&mut self) -> Result<()> {
        let mut changes = std::mem::take(&mut self.changes);
        changes.describe(|inode| self.nodes[&inode]);
        Ok(self.disk.checkpoint(changes)?)
    }

    /// Makes sure that a few nodes and names and `length` bytes fit.
    fn admit(&mut self, length: usize) -> Result<()> {
        let needed = Changes::CALL_BLOCKS + Changes::blocks_for(length);
        if self.changes.bytes() > BATCH_SIZE || self.changes.blocks() + needed > self.disk.room() {
            self.save()?;
        }
        ensure!(needed <= self.disk.room(), "the disk is full");
        Ok(())
    }

    /// Each name is looked up once, before it is made.
    fn existing(&mut self, folder: Inode, name: &[u8]) -> Result<Option<Status>> {
        let unfit =
            |_| anyhow!("a name on a disk is UTF-8, of at most {NAME_MAX} bytes, unlike {}", name.escape_ascii());
        ibrik_disk::check_name(name).map_err(unfit)?;
        if self.changes.creates(folder) { Ok(None) } else { Ok(self.disk.find(folder, name)?) }
    }

    /// Makes a node without a name.
    fn create(&mut self, mode: u32, modified: Timestamp) -> Result<Inode> {
        self.admit(0)?;
        if self.inodes.is_empty() {
            self.inodes = self.disk.lend_inodes(1024)?;
        }
        let inode = self.inodes.pop().context("the disk is full")?;
        let blank = blank_status(inode, mode).context("only files, folders and symbolic links can be copied")?;
        self.nodes
            .insert(inode, Status { links: 0, accessed: now(), modified, changed: now(), created: now(), ..blank });
        self.changes.create(inode);
        Ok(inode)
    }

    fn name(&mut self, folder: Inode, name: &[u8], old: Option<Inode>, new: Inode) -> Result<()> {
        if let Some(old) = old {
            self.node(old)?.links -= 1;
            if self.node(old)?.links == 0 {
                self.changes.delete(old);
            }
        }
        self.node(new)?.links += 1;
        self.node(folder)?.modified = now();
        self.changes.rename(folder, name, old, Some(new));
        Ok(())
    }

    /// Finds or makes a folder.
    fn folder(&mut self, parent: Inode, name: &[u8]) -> Result<Inode> {
        match self.existing(parent, name)? {
            Some(status) if status.kind == FileKind::Directory => Ok(inode(&status)),
            Some(_) => bail!("{} on the disk is not a folder", String::from_utf8_lossy(name)),
            None => {
                let folder = self.create(FileKind::Directory as u32 | 0o755, now())?;
                self.name(parent, name, None, folder).map(|()| folder)
            }
        }
    }

    fn copy_all(&mut self, host: &Path, folder: Inode) -> Result<()> {
        for path in folders::entries(host)? {
            let (metadata, name) = (fs::symlink_metadata(&path)?, path.file_name().unwrap_or_default().as_bytes());
            if metadata.is_dir() {
                self.folder(folder, name).and_then(|inner| self.copy_all(&path, inner))?;
            } else {
                self.copy(&path, &metadata, folder, name)?;
            }
        }
        Ok(())
    }

    fn copy(&mut self, host: &Path, metadata: &Metadata, folder: Inode, name: &[u8]) -> Result<()> {
        let mut copy = || {
            let old = self.existing(folder, name)?;
            ensure!(old.is_none_or(|old| old.kind != FileKind::Directory), "the disk has a folder of that name");
            ensure!(old.is_none() || self.force, "the disk has it already; add --force to replace it");
            let modified = Timestamp { seconds: metadata.mtime(), nanoseconds: metadata.mtime_nsec() as u32 };
            let new = self.create(metadata.mode(), modified)?;
            let filled = if metadata.is_symlink() {
                fs::read_link(host).map_err(Into::into).and_then(|link| self.fill(new, link.as_os_str().as_bytes()))
            } else {
                File::open(host).map_err(Into::into).and_then(|file| self.fill(new, file))
            };
            filled.inspect_err(|_| self.changes.delete(new))?;
            self.name(folder, name, old.as_ref().map(inode), new)
        };
        copy().with_context(|| format!("cannot put {}", host.display()))
    }

    fn fill(&mut self, file: Inode, mut source: impl Read) -> Result<()> {
        let mut piece = Vec::new();
        while source.by_ref().take(PIECE_SIZE as u64).read_to_end(&mut piece)? > 0 {
            if piece.iter().any(|&byte| byte != 0) {
                self.admit(piece.len())?;
                let offset = self.node(file)?.size;
                self.changes.write(file, offset, &piece);
            }
            self.node(file)?.size += piece.len() as u64;
            piece.clear();
        }
        Ok(())
    }
}
