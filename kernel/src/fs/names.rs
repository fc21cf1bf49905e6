//! The calls that add and remove names. Each makes all its checks, in Linux's order, before it changes anything.

use ibrik_platform::files::{Errno, OpenFlags, Path, Result, Target, Timestamp};

use super::State;
use super::content::Content;
use super::disk::Use;
use super::resolve::{Intent, Last, Place};
use super::tree::{Body, Node, NodeId};

/// Names and nodes come from Rust's allocator, which must not fail, so they are refused while the pool has less.
const HEADROOM: usize = 64 << 10;

/// The bits that a new file or directory may have: all, less the mask 022.
pub const CREATION_PERMISSIONS: u32 = 0o7755;

impl State {
    pub(super) fn now(&self) -> Timestamp {
        self.services.wall_clock().into()
    }

    /// Finds or makes the node that `open` is after.
    pub(super) fn open_node(&mut self, path: Path<'_>, flags: OpenFlags, permissions: u32) -> Result<NodeId> {
        if flags.contains(OpenFlags::CREATE | OpenFlags::DIRECTORY) {
            return Err(Errno::EINVAL);
        }
        let create = flags.contains(OpenFlags::CREATE);
        let exclusive = create && flags.contains(OpenFlags::EXCLUSIVE);
        let follow = !exclusive && !flags.contains(OpenFlags::NO_FOLLOW);
        let place = self.resolve(path, if create { Intent::NewFile { follow } } else { Intent::Node { follow } })?;
        if exclusive || create && place.node.is_none() {
            let content = if place.directory.is_stored() { Content::stored(0) } else { Content::new(&[]) };
            return self.create_at(&place, Body::File(content), permissions & CREATION_PERMISSIONS);
        }
        let id = self.existing(&place)?;
        let changes = flags.intersects(OpenFlags::WRITE | OpenFlags::TRUNCATE | OpenFlags::CREATE);
        match self.tree.node(id).body {
            Body::Directory(_) if changes => Err(Errno::EISDIR),
            Body::Directory(_) => Ok(id),
            _ if flags.contains(OpenFlags::DIRECTORY) => Err(Errno::ENOTDIR),
            Body::Link(_) => Err(Errno::ELOOP),
            Body::File(_) if flags.contains(OpenFlags::TRUNCATE) => self.resize(id, 0).map(|()| id),
            Body::File(_) | Body::Device(_) => Ok(id),
        }
    }

    pub(super) fn create(&mut self, path: Path<'_>, body: Body, permissions: u32) -> Result<()> {
        let place = self.resolve(path, Intent::Name)?;
        self.create_at(&place, body, permissions).map(drop)
    }

    fn create_at(&mut self, place: &Place, body: Body, permissions: u32) -> Result<NodeId> {
        let name = self.free_name(place, matches!(body, Body::Directory(_)))?;
        let (id, now) = (self.new_id(place.directory)?, self.now());
        if let (Some(inode), Body::Link(target)) = (id.inode(), &body) {
            self.tree.changes.write(inode, 0, target);
        }
        self.tree.add(id, body, permissions, now);
        self.add_name(place.directory, name, id).map(|()| id)
    }

    fn free_name<'a>(&mut self, place: &'a Place, for_directory: bool) -> Result<&'a [u8]> {
        match (&place.last, place.node) {
            (Last::Name(_), None) if place.final_slash && !for_directory => Err(Errno::ENOENT),
            (Last::Name(name), None) => self.admit_name(place.directory, name).map(|()| &name[..]),
            _ => Err(Errno::EEXIST),
        }
    }

    fn admit_name(&mut self, directory: NodeId, name: &[u8]) -> Result<()> {
        if directory.is_stored() {
            return ibrik_disk::check_name(name).and_then(|()| self.admit(directory, 0, Use::Grows));
        }
        if self.room_for(HEADROOM) < HEADROOM { Err(Errno::ENOSPC) } else { Ok(()) }
    }

    /// Lets a call take a node's name away, unless the disk is mounted there.
    fn admit_removal(&mut self, directory: NodeId, id: NodeId) -> Result<()> {
        if id.is_stored() == directory.is_stored() { self.admit(id, 0, Use::Stays) } else { Err(Errno::EBUSY) }
    }

    pub(super) fn link(&mut self, existing: Path<'_>, new: Path<'_>) -> Result<()> {
        let id = self.find(Target::NoFollow(existing))?;
        let place = self.resolve(new, Intent::Name)?;
        let name = self.free_name(&place, false)?;
        if id.is_stored() != place.directory.is_stored() {
            return Err(Errno::EXDEV);
        }
        if self.tree.node(id).is_directory() {
            return Err(Errno::EPERM);
        }
        self.add_name(place.directory, name, id)
    }

    pub(super) fn unlink(&mut self, path: Path<'_>) -> Result<()> {
        let place = self.resolve(path, Intent::Name)?;
        let id = self.existing(&place)?;
        match &place.last {
            Last::Name(name) if !self.tree.node(id).is_directory() => {
                self.admit_removal(place.directory, id)?;
                self.remove_name(place.directory, name, id)
            }
            _ => Err(Errno::EISDIR),
        }
    }

    pub(super) fn remove_directory(&mut self, path: Path<'_>) -> Result<()> {
        let place = self.resolve(path, Intent::Name)?;
        let name = match &place.last {
            Last::Name(name) => name,
            Last::Root => return Err(Errno::EBUSY),
            Last::Current => return Err(Errno::EINVAL),
            Last::Parent => return Err(Errno::ENOTEMPTY),
        };
        let id = self.existing(&place)?;
        self.admit_removal(place.directory, id)?;
        self.check_empty(id)?;
        self.remove_name(place.directory, name, id)
    }

    pub(super) fn rename(&mut self, from: Path<'_>, to: Path<'_>) -> Result<()> {
        let (from, to) = (self.resolve(from, Intent::Name)?, self.resolve(to, Intent::Name)?);
        if from.directory.is_stored() != to.directory.is_stored() {
            return Err(Errno::EXDEV);
        }
        let (Last::Name(old_name), Last::Name(new_name)) = (&from.last, &to.last) else { return Err(Errno::EBUSY) };
        let id = self.existing(&from)?;
        let is_directory = self.tree.node(id).is_directory();
        if to.final_slash && !is_directory {
            return Err(Errno::ENOTDIR);
        }
        if self.tree.is_within(to.directory, id)? {
            return Err(Errno::EINVAL);
        }
        match to.node {
            Some(replaced) if replaced == id => return Ok(()),
            Some(replaced) if self.tree.is_within(from.directory, replaced)? => return Err(Errno::ENOTEMPTY),
            Some(replaced) if is_directory => self.check_empty(replaced)?,
            Some(replaced) if self.tree.node(replaced).is_directory() => return Err(Errno::EISDIR),
            _ => {}
        }
        self.admit_removal(from.directory, id)?;
        if let Some(replaced) = to.node {
            self.admit_removal(to.directory, replaced)?;
            self.remove_name(to.directory, new_name, replaced)?;
        } else if id.is_stored() {
            self.admit_name(to.directory, new_name)?;
        }
        self.add_name(to.directory, new_name, id)?;
        self.remove_name(from.directory, old_name, id)
    }

    fn check_empty(&mut self, directory: NodeId) -> Result<()> {
        self.tree.names(directory)?.next().transpose()?.map_or(Ok(()), |_| Err(Errno::ENOTEMPTY))
    }

    fn add_name(&mut self, directory: NodeId, name: &[u8], id: NodeId) -> Result<()> {
        self.tree.attach(directory, name, id)?;
        self.note_name_change(directory, id);
        Ok(())
    }

    fn remove_name(&mut self, directory: NodeId, name: &[u8], id: NodeId) -> Result<()> {
        self.tree.detach(directory, name, id)?;
        self.note_name_change(directory, id);
        self.free_if_unused(id);
        Ok(())
    }

    fn note_name_change(&mut self, directory: NodeId, id: NodeId) {
        let now = self.now();
        self.tree.edit(directory).touch(now);
        self.tree.edit(id).changed = now;
    }

    /// Undoes one increment of [`Node::holds`](super::tree::Node::holds).
    pub(super) fn release(&mut self, id: NodeId) {
        self.tree.node(id).holds -= 1;
        self.free_if_unused(id);
    }

    fn free_if_unused(&mut self, id: NodeId) {
        if let Node { links: 0, holds: 0, .. } = self.tree.node(id) {
            id.inode().inspect(|&inode| self.tree.changes.delete(inode));
            self.drop_node(id);
        }
    }

    /// Frees the memory of a node that nothing holds.
    pub(super) fn drop_node(&mut self, id: NodeId) {
        self.drop_pages(id);
        self.tree.remove(id);
    }

    /// Frees the pages and the window of a node that has no mapping.
    pub(super) fn drop_pages(&mut self, id: NodeId) {
        if let Some(window) = self.with_content(id, Content::free).flatten() {
            self.windows.give_back(window);
        }
    }
}
