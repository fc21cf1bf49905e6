//! The nodes, and the directories that name them.
//!
//! A directory records only the names that the program has used or changed, and asks the volumes for the others.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use ibrik_platform::PAGE_SIZE;
use ibrik_platform::files::{Errno, FileKind, Result, Status, Timestamp};
use ibrik_volume::{Entry, Kind, Volume};

use super::ConsoleStream;
use super::content::Content;

/// The inode number. It is never given to a second node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeId(u64);

impl NodeId {
    pub const ROOT: Self = Self(1);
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
    /// `None` hides a name that a layer holds.
    entries: BTreeMap<Box<[u8]>, Option<NodeId>>,
    layers: Layers,
}

pub enum Body {
    File(Content),
    Directory(Directory),
    Link(Box<[u8]>),
    Device(Device),
}

impl Body {
    pub fn directory(layers: Layers) -> Self {
        Self::Directory(Directory { parent: NodeId::ROOT, name: Box::default(), entries: BTreeMap::new(), layers })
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
    pub fn names(&self) -> impl Iterator<Item = Result<&[u8]>> {
        let own = self.entries.iter().filter(|(_, node)| node.is_some()).map(|(name, _)| Ok(&**name));
        let below = self.layers.iter().flat_map(|(volume, folder)| volume.children(folder));
        let below = below.map(|entry| Ok(entry.map_err(damaged)?.name));
        own.chain(below.filter(|name| !name.is_ok_and(|name| self.entries.contains_key(name))))
    }
}

impl Tree {
    pub fn new(roots: Layers, now: Timestamp) -> Self {
        let mut tree = Self { nodes: BTreeMap::new(), next_id: NodeId::ROOT };
        let root = tree.add(Body::directory(roots), 0o755, now);
        tree.node(root).links = 1;
        tree
    }

    /// Makes a node without a name.
    pub fn add(&mut self, body: Body, permissions: u32, time: Timestamp) -> NodeId {
        let id = self.next_id;
        self.next_id.0 += 1;
        let [accessed, modified, changed, created] = [time; 4];
        let node =
            Node { body, links: 0, holds: 0, permissions, user: 0, group: 0, accessed, modified, changed, created };
        self.nodes.insert(id, node);
        id
    }

    /// Takes a node out if it has no name and nothing holds it.
    pub fn take_if_unused(&mut self, id: NodeId) -> Option<Node> {
        let node = self.node(id);
        if node.links == 0 && node.holds == 0 { self.nodes.remove(&id) } else { None }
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

    pub fn child(&mut self, parent: NodeId, name: &[u8]) -> Result<Option<NodeId>> {
        let directory = self.directory(parent)?;
        if let Some(&known) = directory.entries.get(name) {
            return Ok(known);
        }
        let Some((entry, layers)) = directory.in_layers(name)? else { return Ok(None) };
        let body = match entry.kind {
            Kind::File => Body::File(Content::new(entry.data)),
            Kind::Folder => Body::directory(layers),
            Kind::SymbolicLink => Body::Link(entry.data.into()),
        };
        let id = self.add(body, entry.permissions, entry.modified);
        self.attach(parent, name, id)?;
        Ok(Some(id))
    }

    /// Gives a node a name that is free.
    pub fn attach(&mut self, parent: NodeId, name: &[u8], id: NodeId) -> Result<()> {
        self.directory(parent)?.entries.insert(name.into(), Some(id));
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
        if matches!(directory.in_layers(name), Ok(None)) {
            directory.entries.remove(name);
        } else {
            directory.entries.insert(name.into(), None);
        }
        self.node(id).links -= 1;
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
            device: 1,
            inode: id.0,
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
