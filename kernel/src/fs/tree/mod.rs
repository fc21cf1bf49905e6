//! The nodes, and the directories that name them.
//!
//! A directory records only the names that the program has used or changed, and asks the volumes or the disk for
//! the others.

mod stored;

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use ibrik_disk::{Changes, Inode};
use ibrik_platform::PAGE_SIZE;
use ibrik_platform::files::{Errno, FileKind, Result, Status, Timestamp};
use ibrik_volume::{Entry, Kind, Volume};

use super::ConsoleStream;
use super::content::Content;
use super::disk::Request;

/// The inode number. One in memory is never given to a second node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeId(u64);

impl NodeId {
    pub const ROOT: Self = Self(1);
    const STORED: u64 = 1 << 63;

    pub const fn stored(inode: Inode) -> Self {
        Self(Self::STORED | inode as u64)
    }

    /// Whether the node is on the disk.
    pub fn is_stored(self) -> bool {
        self.0 >= Self::STORED
    }

    pub fn inode(self) -> Option<Inode> {
        self.is_stored().then_some(self.0 as Inode)
    }

    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// Folders of volumes that show through a directory, the uppermost first.
pub type Layers = Vec<(Volume<'static>, Entry<'static>)>;

#[derive(Clone, Copy)]
pub enum Device {
    Null,
    Zero,
    Random,
    /// Reads the console's input, and writes to one of its streams.
    Console(ConsoleStream),
}

pub struct Directory {
    /// The root is its own parent. That of a removed directory may be gone.
    pub parent: NodeId,
    name: Box<[u8]>,
    /// `None` hides a name that a layer or the disk may hold. A stored node that is named here may not be loaded.
    entries: BTreeMap<Box<[u8]>, Option<NodeId>>,
    layers: Layers,
    /// Whether the disk may hold more names.
    is_partial: bool,
}

pub enum Body {
    File(Content),
    Directory(Directory),
    Link(Box<[u8]>),
    Device(Device),
}

impl Body {
    pub fn directory(layers: Layers) -> Self {
        let (name, entries) = Default::default();
        Self::Directory(Directory { parent: NodeId::ROOT, name, entries, layers, is_partial: false })
    }
}

pub struct Node {
    pub body: Body,
    /// How many names it has. Directories count only their name in their parent, as on Btrfs.
    pub links: u32,
    /// The open files and mappings that keep it alive without a name.
    pub holds: usize,
    pub permissions: u32,
    pub user: u32,
    pub group: u32,
    pub accessed: Timestamp,
    pub modified: Timestamp,
    pub changed: Timestamp,
    created: Timestamp,
    /// The request at which the disk last gave the node, or names in it.
    loaded: u64,
}

impl Node {
    pub fn is_directory(&self) -> bool {
        matches!(self.body, Body::Directory(_))
    }

    pub fn touch(&mut self, now: Timestamp) {
        (self.modified, self.changed) = (now, now);
    }
}

pub struct Tree {
    /// Not a table that doubles: it grows in small steps, which the allocator's reserve can always cover.
    nodes: BTreeMap<NodeId, Node>,
    next_id: NodeId,
    /// What has happened to stored nodes, and the disk's thread has yet to take.
    pub changes: Changes,
    /// What the last call that missed is waiting for.
    miss: Option<Request>,
    /// How many stored nodes and names have been added since the last sweep.
    stored_count: usize,
}

fn damaged(_: ibrik_volume::Error) -> Errno {
    Errno::EIO
}

impl Directory {
    /// What the layers show under a name, and for a folder all the folders that merge into it.
    fn in_layers(&self, name: &[u8]) -> Result<Option<(Entry<'static>, Layers)>> {
        let mut merged = Layers::new();
        for (volume, folder) in &self.layers {
            match volume.child(folder, name).map_err(damaged)? {
                Some(entry) if entry.kind == Kind::Folder => merged.push((*volume, entry)),
                Some(entry) if merged.is_empty() => return Ok(Some((entry, merged))),
                Some(_) => break,
                None => {}
            }
        }
        Ok(merged.first().map(|(_, entry)| entry.clone()).map(|entry| (entry, merged)))
    }

    /// Every name, in no order, and once for each layer that holds it.
    fn names(&self) -> impl Iterator<Item = Result<&[u8]>> {
        let own = self.entries.iter().filter(|(_, node)| node.is_some()).map(|(name, _)| Ok(&**name));
        let below = self.layers.iter().flat_map(|(volume, folder)| volume.children(folder));
        let below = below.map(|entry| Ok(entry.map_err(damaged)?.name));
        own.chain(below.filter(|name| !name.is_ok_and(|name| self.entries.contains_key(name))))
    }
}

impl Tree {
    pub fn new(roots: Layers, now: Timestamp) -> Self {
        let (nodes, changes) = Default::default();
        let mut tree = Self { nodes, next_id: NodeId::ROOT.next(), changes, miss: None, stored_count: 0 };
        tree.add(NodeId::ROOT, Body::directory(roots), 0o755, now).links = 1;
        tree
    }

    /// The number for a new node in memory.
    pub fn next_id(&mut self) -> NodeId {
        let id = self.next_id;
        self.next_id = id.next();
        id
    }

    /// Makes a node without a name.
    pub fn add(&mut self, id: NodeId, body: Body, permissions: u32, time: Timestamp) -> &mut Node {
        let [accessed, modified, changed, created] = [time; 4];
        let (links, holds, user, group, loaded) = Default::default();
        let node = Node { body, links, holds, permissions, user, group, accessed, modified, changed, created, loaded };
        self.stored_count += usize::from(id.is_stored());
        self.nodes.entry(id).insert_entry(node).into_mut()
    }

    pub fn remove(&mut self, id: NodeId) {
        self.nodes.remove(&id);
    }

    /// A node whose attributes are about to change.
    pub fn edit(&mut self, id: NodeId) -> &mut Node {
        id.inode().inspect(|&inode| self.changes.touch(inode));
        self.node(id)
    }

    pub fn node(&mut self, id: NodeId) -> &mut Node {
        self.nodes.get_mut(&id).expect("a node lives while it has a name or a holder")
    }

    pub fn content(&mut self, id: NodeId) -> Option<&mut Content> {
        if let Body::File(content) = &mut self.node(id).body { Some(content) } else { None }
    }

    /// A directory that has not been removed.
    pub fn directory(&mut self, id: NodeId) -> Result<&mut Directory> {
        match self.node(id) {
            Node { body: Body::Directory(_), links: 0, .. } => Err(Errno::ENOENT),
            Node { body: Body::Directory(directory), .. } => Ok(directory),
            _ => Err(Errno::ENOTDIR),
        }
    }

    /// Every name in a directory, in no order, and once for each layer that holds it.
    pub fn names(&mut self, id: NodeId) -> Result<impl Iterator<Item = Result<&[u8]>>> {
        if self.directory(id)?.is_partial {
            return self.miss(Request::List(id));
        }
        Ok(self.directory(id)?.names())
    }

    pub fn child(&mut self, parent: NodeId, name: &[u8]) -> Result<Option<NodeId>> {
        let directory = self.directory(parent)?;
        match (directory.entries.get(name).copied(), directory.is_partial) {
            (Some(known), _) if known.is_none_or(|id| !id.is_stored() || self.holds(id)) => return Ok(known),
            (Some(_), _) | (None, true) => return self.miss(Request::Find(parent, name.into())),
            (None, false) => {}
        }
        let Some((entry, layers)) = self.directory(parent)?.in_layers(name)? else { return Ok(None) };
        let body = match entry.kind {
            Kind::File => Body::File(Content::new(entry.data)),
            Kind::Folder => Body::directory(layers),
            Kind::SymbolicLink => Body::Link(entry.data.into()),
        };
        let id = self.next_id();
        self.add(id, body, entry.permissions, entry.modified);
        self.attach(parent, name, id)?;
        Ok(Some(id))
    }

    /// Gives a node a name that is free.
    pub fn attach(&mut self, parent: NodeId, name: &[u8], id: NodeId) -> Result<()> {
        self.directory(parent)?.entries.insert(name.into(), Some(id));
        if let Some(directory) = parent.inode() {
            self.changes.rename(directory, name, None, id.inode());
            self.stored_count += 1;
        }
        let node = self.node(id);
        node.links += 1;
        if let Body::Directory(directory) = &mut node.body {
            (directory.parent, directory.name) = (parent, name.into());
        }
        Ok(())
    }

    /// Takes away a name that [`Tree::child`] has found to be that of `id`.
    pub fn detach(&mut self, parent: NodeId, name: &[u8], id: NodeId) -> Result<()> {
        let directory = self.directory(parent)?;
        if !directory.is_partial && matches!(directory.in_layers(name), Ok(None)) {
            directory.entries.remove(name);
        } else {
            directory.entries.insert(name.into(), None);
        }
        parent.inode().inspect(|&directory| self.changes.rename(directory, name, id.inode(), None));
        self.node(id).links -= 1;
        Ok(())
    }

    /// Lays a directory, and those below it, over other folders. It forgets the files that nothing holds, so that they
    /// are looked up anew.
    pub fn replace_layers(&mut self, id: NodeId, layers: Layers) -> Result<()> {
        let directory = self.directory(id)?;
        directory.layers = layers;
        let known: Vec<_> = directory.entries.iter().map(|(name, &child)| (name.clone(), child)).collect();
        for (name, child) in known {
            match child.map(|child| (child, self.node(child))) {
                Some((child, Node { body: Body::Directory(_), .. })) => {
                    let below = self.directory(id)?.in_layers(&name)?.map(|(_, layers)| layers);
                    self.replace_layers(child, below.unwrap_or_default())?;
                }
                Some((child, Node { body: Body::File(_) | Body::Link(_), holds: 0, .. })) => {
                    self.nodes.remove(&child);
                    self.directory(id)?.entries.remove(&name);
                }
                Some(_) => (),
                None => drop(self.directory(id)?.entries.remove(&name)),
            }
        }
        Ok(())
    }

    /// Whether `directory` is `ancestor` or lies below it.
    pub fn is_within(&mut self, mut directory: NodeId, ancestor: NodeId) -> Result<bool> {
        while directory != ancestor && directory != NodeId::ROOT {
            directory = self.directory(directory)?.parent;
        }
        Ok(directory == ancestor)
    }

    /// The absolute path of a directory, or of a name in it.
    pub fn path(&mut self, mut id: NodeId, name: Option<&[u8]>) -> Result<Vec<u8>> {
        let mut names = Vec::from_iter(name.map(Box::from));
        while id != NodeId::ROOT {
            let directory = self.directory(id)?;
            names.push(directory.name.clone());
            id = directory.parent;
        }
        names.reverse();
        Ok([b"/", &*names.join(&b'/')].concat())
    }

    pub fn status(&mut self, id: NodeId) -> Status {
        let &mut Node { ref body, links, permissions, user, group, accessed, modified, changed, created, .. } =
            self.node(id);
        let (kind, size) = match body {
            Body::File(content) => (FileKind::Regular, content.size()),
            Body::Directory(_) => (FileKind::Directory, PAGE_SIZE as u64),
            Body::Link(target) => (FileKind::SymbolicLink, target.len() as u64),
            Body::Device(_) => (FileKind::CharacterDevice, 0),
        };
        Status {
            kind,
            permissions,
            device: 1 + u64::from(id.is_stored()),
            inode: id.0 & !NodeId::STORED,
            links,
            user,
            group,
            size,
            accessed,
            modified,
            changed,
            created,
        }
    }
}
