//! The tree as the disk's cache: loading nodes and names, handing over changes, and forgetting what is not in use.
//!
//! What the tree holds is always at least as new as the disk, so loading only fills gaps.

use alloc::boxed::Box;
use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use ibrik_disk::{Changes, Inode};
use ibrik_platform::files::{FileKind, Result, Status};

use super::{Body, Layers, Node, NodeId, Tree};
use crate::fs::content::Content;
use crate::fs::disk::{MISS, Request};

const FIRST_STORED: NodeId = NodeId::stored(0);

fn id_of(status: &Status) -> NodeId {
    NodeId::stored(status.inode as Inode)
}

impl Tree {
    pub fn miss<T>(&mut self, request: Request) -> Result<T> {
        self.miss = Some(request);
        Err(MISS)
    }

    pub fn take_miss(&mut self) -> Request {
        self.miss.take().expect("a call that misses leaves its request")
    }

    pub fn holds(&self, id: NodeId) -> bool {
        self.nodes.contains_key(&id)
    }

    pub fn take_changes(&mut self) -> Changes {
        let mut changes = core::mem::take(&mut self.changes);
        changes.describe(|inode| self.status(NodeId::stored(inode)));
        changes
    }

    /// Puts the disk's root under a name in the root, where it hides whatever had that name, and stays for good.
    pub fn mount(&mut self, name: &[u8], root: &Status) -> NodeId {
        self.load(NodeId::ROOT, name, root, Vec::new()).holds += 1;
        self.directory(NodeId::ROOT).expect("the root stays").entries.insert(name.into(), Some(id_of(root)));
        id_of(root)
    }

    fn load(&mut self, parent: NodeId, name: &[u8], status: &Status, target: Vec<u8>) -> &mut Node {
        let mut body = match status.kind {
            FileKind::Directory => Body::directory(Layers::new()),
            FileKind::SymbolicLink => Body::Link(target.into()),
            _ => Body::File(Content::stored(status.size)),
        };
        if let Body::Directory(directory) = &mut body {
            (directory.parent, directory.name, directory.is_partial) = (parent, name.into(), true);
        }
        self.add(id_of(status), body, status.permissions, status.created);
        self.refresh(status)
    }

    /// Takes in the status of a node that is loaded.
    pub fn refresh(&mut self, status: &Status) -> &mut Node {
        let node = self.node(id_of(status));
        (node.links, node.user, node.group, node.permissions) =
            (status.links, status.user, status.group, status.permissions);
        (node.accessed, node.modified, node.changed) = (status.accessed, status.modified, status.changed);
        node
    }

    /// If any stored node but the root is open or mapped: the path of one, unless its name is gone from the cache.
    pub fn held_stored_path(&mut self) -> Option<Option<Vec<u8>>> {
        let stored = || self.nodes.range(FIRST_STORED..);
        let (&held, _) = stored().find(|&(&id, node)| node.holds > 0 && id != NodeId::stored(ibrik_disk::ROOT))?;
        let place = stored().find_map(|(&id, node)| {
            let Body::Directory(directory) = &node.body else { return None };
            directory.entries.iter().find(|(_, child)| **child == Some(held)).map(|(name, _)| (id, name.clone()))
        });
        Some(place.and_then(|(parent, name)| self.path(parent, Some(&name)).ok()))
    }

    /// Takes in what the disk has under a name: a node, with its target if it is a link.
    pub fn install_name(&mut self, parent: NodeId, name: &[u8], found: Option<(Status, Vec<u8>)>, now: u64) {
        let Some(Node { body: Body::Directory(directory), loaded, .. }) = self.nodes.get_mut(&parent) else { return };
        *loaded = now;
        let id = found.as_ref().map(|(status, _)| id_of(status));
        if directory.is_partial {
            directory.entries.entry(name.into()).or_insert(id);
            self.stored_count += 1;
        }
        if let (Some(id), Some((status, target))) = (id, found)
            && directory.entries.get(name) == Some(&Some(id))
            && !self.holds(id)
        {
            self.load(parent, name, &status, target).loaded = now;
        }
    }

    pub fn install_listing(&mut self, parent: NodeId, names: Vec<(Box<[u8]>, Inode)>, now: u64) {
        let Some(Node { body: Body::Directory(directory), loaded, .. }) = self.nodes.get_mut(&parent) else { return };
        *loaded = now;
        if core::mem::take(&mut directory.is_partial) {
            self.stored_count += names.len();
            for (name, inode) in names {
                directory.entries.entry(name).or_insert(Some(NodeId::stored(inode)));
            }
            directory.entries.retain(|_, id| id.is_some());
        }
    }

    /// The first stored file from `start` on that has pages to evict.
    pub fn first_with_blocks(&self, start: NodeId) -> Option<NodeId> {
        let mut nodes = self.nodes.range(start.max(FIRST_STORED)..);
        nodes
            .find(|(_, node)| matches!(&node.body, Body::File(content) if content.block_count() > 0))
            .map(|(&id, _)| id)
    }

    pub fn stored_count(&self) -> usize {
        self.stored_count
    }

    /// About how many nodes are not the disk's.
    pub fn unstored_count(&self) -> usize {
        self.nodes.len().saturating_sub(self.stored_count)
    }

    /// Forgets the names, and gives the nodes, that the disk can supply again and that were loaded before `kept_from`.
    /// A directory stays while one below it does, since paths lead upwards through it.
    pub fn sweep(&mut self, kept_from: u64) -> Vec<NodeId> {
        let (mut unused, mut parents) = (Vec::new(), BTreeSet::new());
        for (&id, node) in self.nodes.range_mut(FIRST_STORED..) {
            let is_spare = node.loaded < kept_from && id.inode().is_some_and(|inode| !self.changes.touches(inode));
            if let Body::Directory(directory) = &mut node.body {
                parents.insert(directory.parent);
                if is_spare {
                    (directory.entries, directory.is_partial) = (Default::default(), true);
                }
            }
            if is_spare && node.holds == 0 {
                unused.push(id);
            }
        }
        unused.retain(|id| !parents.contains(id));
        self.stored_count = 0;
        unused
    }
}
