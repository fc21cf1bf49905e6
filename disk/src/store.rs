//! An open disk: the last checkpoint, seen through the changes that were synced since.

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::vec::Vec;

use ibrik_platform::files::{FileKind, Status, Timestamp};
use redoxfs::Node;

use crate::blocks::Blocks;
use crate::changes::{Edit, Patch, Renaming, blank_status, timestamp};
use crate::label::{LEAST_SIZE, Label};
use crate::library::{GRANT, Library};
use crate::log::Log;
use crate::{AnyDevice, BLOCK_SIZE, Changes, Error, Inode, ROOT, Result, contents};

/// A directory without a name. It names the nodes that have no other, by their numbers.
const ORPHANS: Inode = 2;

pub struct Store {
    library: Library,
    log: Log,
    total_blocks: u64,
    /// What the log holds.
    pending: Changes,
    /// Numbers that the caller may give to nodes, or has given to some that no checkpoint holds yet.
    lent: BTreeSet<Inode>,
    orphans: BTreeSet<Inode>,
    /// After a write has failed, memory and disk may differ, so every call fails until the disk is opened again.
    failure: Option<Error>,
}

impl Store {
    fn new(library: Library, label: Label) -> Self {
        let (log, total_blocks) = (Log::new(label, library.generation()), label.file_system_blocks.get());
        let (pending, lent, orphans) = Default::default();
        Self { library, log, total_blocks, pending, lent, orphans, failure: None }
    }

    /// Makes an empty disk of a device that holds zeros and at least [`LEAST_SIZE`] bytes. `identity` is random.
    pub fn format(device: AnyDevice, identity: [u64; 2], now: Timestamp) -> Result<Self> {
        assert!(device.size() >= LEAST_SIZE, "the device is too small");
        let label = Label::new(device.size(), identity);
        let mut store = Self::new(Library::create(Blocks::new(device, 1 << 20), &label)?, label);
        store.log.erase(&mut store.library.blocks().device)?;
        for inode in [ROOT, ORPHANS] {
            let mode = Node::MODE_DIR | 0o755;
            let mut node = Node::new(mode, 0, 0, 0, 0);
            let status = blank_status(inode, mode.into()).expect("it is a directory's mode");
            set_attributes(&mut node, &Status { accessed: now, modified: now, changed: now, created: now, ..status });
            node.set_links(1);
            store.library.add_node(inode, node)?;
        }
        store.apply(&Changes::default())?;
        label.write(store.device())?;
        store.device().flush().map(|()| store)
    }

    /// Opens a disk, and finishes what a crash has left. Its metadata gets a cache of `cache_size` bytes.
    pub fn open(mut device: AnyDevice, cache_size: usize) -> Result<Self> {
        let label = Label::read(&mut device)?;
        let mut store = Self::new(Library::open(Blocks::new(device, cache_size))?, label);
        store.library.list(ORPHANS, &mut |_, inode| _ = store.orphans.insert(inode))?;
        store.library.node(ROOT)?;
        while let Some(changes) = store.log.replay(&mut store.library.blocks().device)? {
            store.pending.merge(changes);
        }
        store.checkpoint(Changes::default())?;
        // In steps, each of which fits on a full disk.
        while !store.orphans.is_empty() {
            let mut changes = Changes::default();
            store.orphans.iter().take(16).for_each(|&inode| changes.delete(inode));
            store.checkpoint(changes)?;
        }
        Ok(store)
    }

    pub fn device(&mut self) -> &mut AnyDevice {
        &mut self.library.blocks().device
    }

    pub fn total_blocks(&self) -> u64 {
        self.total_blocks
    }

    /// How many blocks further changes may [need](Changes::blocks). Enough is held back that one call which needs no
    /// more space in the end can always go ahead when [nothing is pending](Store::pending).
    pub fn room(&mut self) -> u64 {
        // The longest list of free blocks, all levels above the nodes, and what the library holds.
        let reserve = self.total_blocks / 128 + 2 * GRANT + 2 * Changes::CALL_BLOCKS;
        self.library.blocks().space.free().saturating_sub(reserve + self.pending.blocks())
    }

    /// The changes that wait for a checkpoint.
    pub fn pending(&self) -> &Changes {
        &self.pending
    }

    fn edit(&self, inode: Inode) -> Result<Option<&Edit>> {
        self.failure.map_or(Ok(self.pending.edits.get(&inode)), Err)
    }

    /// The attributes of a node that exists.
    pub fn status(&mut self, inode: Inode) -> Result<Status> {
        match self.edit(inode)?.and_then(|edit| edit.status) {
            Some(status) => Ok(status),
            None => attributes(inode, &self.library.node(inode)?),
        }
    }

    pub fn find(&mut self, directory: Inode, name: &[u8]) -> Result<Option<Status>> {
        let edit = self.edit(directory)?;
        if let Some(&Renaming { new, .. }) = edit.and_then(|edit| edit.names.get(name)) {
            return new.map(|inode| self.status(inode)).transpose();
        }
        if edit.is_some_and(|edit| edit.is_new) || crate::check_name(name).is_err() {
            return Ok(None);
        }
        let Some((inode, node)) = self.library.find(directory, name)? else { return Ok(None) };
        self.edit(inode)?.and_then(|edit| edit.status).map_or_else(|| attributes(inode, &node), Ok).map(Some)
    }

    /// Visits a directory's names, in no order.
    pub fn list(&mut self, directory: Inode, visit: &mut dyn FnMut(&[u8], Inode)) -> Result<()> {
        self.edit(directory)?;
        let Some(edit) = self.pending.edits.get(&directory) else { return self.library.list(directory, visit) };
        edit.names.iter().for_each(|(name, renaming)| renaming.new.into_iter().for_each(|inode| visit(name, inode)));
        if edit.is_new {
            return Ok(());
        }
        self.library.list(directory, &mut |name, inode| {
            if !edit.names.contains_key(name) {
                visit(name, inode);
            }
        })
    }

    /// Fills whole blocks of a file or link from `offset`, which starts one. Bytes past the end are zero.
    pub fn read(&mut self, inode: Inode, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let range = offset..offset + buffer.len() as u64;
        if self.edit(inode)?.is_some_and(|edit| edit.is_new || edit.patch.covers(range)) {
            buffer.fill(0);
        } else {
            let node = self.library.node(inode)?;
            contents::read(self.library.blocks(), &node, offset, buffer)?;
        }
        self.pending.apply_to(inode, offset, buffer);
        Ok(())
    }

    /// Where a symbolic link leads.
    pub fn read_link(&mut self, link: &Status) -> Result<Vec<u8>> {
        let mut target = alloc::vec![0; BLOCK_SIZE];
        self.read(link.inode as Inode, 0, &mut target)?;
        target.truncate(link.size as usize);
        Ok(target)
    }

    /// Up to `count` numbers for new nodes, the lowest last. None is lent twice unless its node has been deleted.
    pub fn lend_inodes(&mut self, count: usize) -> Result<Vec<Inode>> {
        self.edit(ROOT)?;
        let mut inodes = Vec::new();
        self.library.free_inodes(&mut |inode| {
            inodes.extend(self.lent.insert(inode).then_some(inode));
            inodes.len() < count
        })?;
        inodes.reverse();
        Ok(inodes)
    }

    /// Makes changes durable in the quickest way.
    pub fn sync(&mut self, changes: Changes) -> Result<()> {
        self.guard(|store| {
            if changes.is_empty() || store.log.append(&mut store.library.blocks().device, &changes)? {
                store.pending.merge(changes);
                return Ok(());
            }
            store.checkpoint(changes)
        })
    }

    /// Makes changes durable, and frees the memory and the reserved blocks of all that are pending.
    pub fn checkpoint(&mut self, changes: Changes) -> Result<()> {
        self.guard(|store| {
            let mut all = core::mem::take(&mut store.pending);
            all.merge(changes);
            if all.is_empty() { Ok(()) } else { store.apply(&all) }
        })
    }

    fn guard(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let outcome = self.failure.map_or_else(|| work(self), Err);
        self.failure = outcome.err();
        outcome
    }

    fn apply(&mut self, changes: &Changes) -> Result<()> {
        for (&inode, edit) in &changes.edits {
            self.lent.remove(&inode);
            self.write_node(inode, edit)?;
        }
        // The library deletes a node with its last name. So names are added first, and a node that would still lose its
        // last one too early becomes an orphan for a while.
        let renamings = || changes.edits.iter().flat_map(|(&at, edit)| edit.names.iter().map(move |name| (at, name)));
        for (directory, (name, &Renaming { old, new })) in renamings() {
            if let (None, Some(new)) = (old, new) {
                self.library.link(directory, name, new)?;
            }
        }
        for (directory, (name, &Renaming { old, new })) in renamings() {
            let Some(old) = old else { continue };
            let node = self.library.node(old)?;
            let is_deleted = changes.edits.get(&old).is_some_and(|edit| edit.is_deleted);
            if node.links() == 1 && (!is_deleted || node.is_dir()) {
                self.adopt(old)?;
            }
            self.library.unlink(directory, name, node.mode())?;
            new.map_or(Ok(()), |new| self.library.link(directory, name, new))?;
        }
        for (&inode, edit) in &changes.edits {
            if edit.status.is_some_and(|status| status.links == 0) {
                self.adopt(inode)?;
            } else if self.orphans.remove(&inode) {
                let mode = self.library.node(inode)?.mode();
                self.library.unlink(ORPHANS, format!("{inode}").as_bytes(), mode)?;
            }
        }
        self.library.commit()?;
        self.log.restart(self.library.generation());
        Ok(())
    }

    fn adopt(&mut self, inode: Inode) -> Result<()> {
        if self.orphans.insert(inode) {
            self.library.link(ORPHANS, format!("{inode}").as_bytes(), inode)
        } else {
            Ok(())
        }
    }

    /// Writes a node's attributes and bytes; of a deleted one, only that it has no bytes.
    fn write_node(&mut self, inode: Inode, edit: &Edit) -> Result<()> {
        let Some(status) = &edit.status else {
            assert!(edit.is_deleted, "changes are described before they are stored");
            if !edit.is_new
                && let mut node = self.library.node(inode)?
                && !node.is_dir()
                && !node.has_inline_data()
            {
                contents::update(self.library.blocks(), &mut node, &Patch::EMPTYING, 0)?;
                self.library.replace_node(inode, node)?;
            }
            return Ok(());
        };
        let mut node =
            if edit.is_new { Node::new(status.mode() as u16, 0, 0, 0, 0) } else { self.library.node(inode)? };
        set_attributes(&mut node, status);
        if status.kind != FileKind::Directory {
            contents::update(self.library.blocks(), &mut node, &edit.patch, status.size)?;
        }
        if edit.is_new { self.library.add_node(inode, node) } else { self.library.replace_node(inode, node) }
    }
}

/// Sets all but the size and the link count. The time of creation, which RedoxFS lacks, takes the node's spare bytes.
fn set_attributes(node: &mut Node, status: &Status) {
    node.set_mode(status.mode() as u16);
    node.set_uid(status.user);
    node.set_gid(status.group);
    node.set_atime(status.accessed.seconds as u64, status.accessed.nanoseconds);
    node.set_mtime(status.modified.seconds as u64, status.modified.nanoseconds);
    (node.ctime, node.ctime_nsec) = ((status.changed.seconds as u64).into(), status.changed.nanoseconds.into());
    node.padding[..8].copy_from_slice(&status.created.seconds.to_le_bytes());
    node.padding[8..12].copy_from_slice(&status.created.nanoseconds.to_le_bytes());
    node.record_level = 0.into();
}

fn attributes(inode: Inode, node: &Node) -> Result<Status> {
    let status = blank_status(inode, node.mode().into()).ok_or(Error::Damaged("a node is of an unknown kind"))?;
    let spare = u128::from_le_bytes(*node.padding.first_chunk().expect("a node has 54 spare bytes"));
    let times = [node.atime(), node.mtime(), node.ctime(), (spare as u64, (spare >> 64) as u32)];
    let [accessed, modified, changed, created] = times.map(timestamp);
    let (links, user, group) = (node.links(), node.uid(), node.gid());
    let size = if node.is_dir() { BLOCK_SIZE as u64 } else { node.size() };
    Ok(Status { links, user, group, size, accessed, modified, changed, created, ..status })
}
