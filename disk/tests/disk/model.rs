//! A disk in memory whose power can be cut, and a plain tree that says what it should hold.

use std::collections::BTreeMap;
use std::sync::{Arc, RwLock};

use fastrand::Rng;
use ibrik_disk::{BLOCK_SIZE, Changes, Device, Error, Inode, ROOT, Result, Store, blank_status};
use ibrik_platform::files::{Errno, FileKind, Status, Timestamp};

pub const CACHE_SIZE: usize = 128 << 10;

#[derive(Clone)]
pub struct Platter {
    pub bytes: Arc<RwLock<Vec<u8>>>,
    /// How many more writes and flushes there is power for.
    pub power: usize,
}

impl Platter {
    pub fn holding(bytes: Vec<u8>) -> Self {
        Self { bytes: Arc::new(RwLock::new(bytes)), power: usize::MAX }
    }

    pub fn formatted(size: usize) -> Self {
        let platter = Self::holding(vec![0; size]);
        Store::format(Box::new(platter.clone()), [1, 2], Timestamp::default()).unwrap();
        platter
    }

    pub fn open(&self) -> Store {
        Store::open(Box::new(self.clone()), CACHE_SIZE).unwrap()
    }

    pub fn copy(&self) -> Self {
        Self::holding(self.bytes.read().unwrap().clone())
    }

    fn draw_power(&mut self) -> Result<()> {
        self.power = self.power.checked_sub(1).ok_or(Error::Device(Errno::EIO))?;
        Ok(())
    }
}

impl Device for Platter {
    fn size(&self) -> u64 {
        self.bytes.read().unwrap().len() as u64
    }

    fn read(&mut self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        buffer.copy_from_slice(&self.bytes.read().unwrap()[offset as usize..][..buffer.len()]);
        Ok(())
    }

    fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.draw_power().map(|()| self.bytes.write().unwrap()[offset as usize..][..bytes.len()].copy_from_slice(bytes))
    }

    fn flush(&mut self) -> Result<()> {
        self.draw_power()
    }
}

#[derive(Clone, PartialEq, Debug)]
pub struct Node {
    pub status: Status,
    /// The blocks that are not all zero, by their offset.
    pub blocks: BTreeMap<u64, Vec<u8>>,
    pub names: BTreeMap<Vec<u8>, Inode>,
}

pub type Nodes = BTreeMap<Inode, Node>;

/// Files have bytes only near these offsets, which lie where the depth of their trees changes.
const PLACES: [u64; 5] = [0, 126 << 12, (128 + 64 * 256 - 2) << 12, 1 << 35, 1 << 46];
const PLACE_SIZE: usize = 16 * BLOCK_SIZE;

/// Everything that has a name on a disk.
pub fn contents(store: &mut Store) -> Result<Nodes> {
    let (mut nodes, mut pending) = (Nodes::new(), vec![ROOT]);
    while let Some(inode) = pending.pop() {
        let mut node = Node { status: store.status(inode)?, blocks: BTreeMap::new(), names: BTreeMap::new() };
        if node.status.kind == FileKind::Directory {
            store.list(inode, &mut |name, child| assert!(node.names.insert(name.into(), child).is_none()))?;
            for (name, &child) in &node.names {
                assert_eq!(store.find(inode, name)?.map(|status| status.inode), Some(child.into()));
                pending.push(child);
            }
        } else {
            for place in PLACES.into_iter().filter(|&place| place < node.status.size) {
                let mut bytes = vec![1; PLACE_SIZE];
                store.read(inode, place, &mut bytes)?;
                let blocks = (place..).step_by(BLOCK_SIZE).zip(bytes.chunks(BLOCK_SIZE).map(Vec::from));
                node.blocks.extend(blocks.filter(|(_, block)| block[..] != [0; BLOCK_SIZE]));
            }
        }
        nodes.insert(inode, node);
    }
    Ok(nodes)
}

/// Makes each change to a tree and to the [`Changes`] for the disk alike.
pub struct Model {
    pub nodes: Nodes,
    changes: Changes,
    inodes: Vec<Inode>,
}

impl Model {
    pub fn of(store: &mut Store) -> Self {
        Self { nodes: contents(store).unwrap(), changes: Changes::default(), inodes: store.lend_inodes(6000).unwrap() }
    }

    /// What a new start finds, if all changes are durable.
    pub fn named(&self) -> Nodes {
        let mut nodes = self.nodes.clone();
        nodes.retain(|_, node| node.status.links > 0);
        nodes.values_mut().for_each(|node| node.blocks.retain(|_, block| block[..] != [0; BLOCK_SIZE]));
        nodes
    }

    pub fn take(&mut self) -> Changes {
        let mut changes = std::mem::take(&mut self.changes);
        changes.describe(|inode| self.nodes[&inode].status);
        changes
    }

    pub fn node(&mut self, inode: Inode) -> &mut Node {
        self.changes.touch(inode);
        self.nodes.get_mut(&inode).unwrap()
    }

    pub fn create(&mut self, directory: Inode, name: &[u8], kind: FileKind) -> Inode {
        let inode = self.inodes.pop().unwrap();
        let size = if kind == FileKind::Directory { BLOCK_SIZE as u64 } else { 0 };
        let status = Status { links: 0, size, ..blank_status(inode, kind as u32 | 0o640).unwrap() };
        self.nodes.insert(inode, Node { status, blocks: BTreeMap::new(), names: BTreeMap::new() });
        self.changes.create(inode);
        self.name(directory, name, Some(inode));
        inode
    }

    /// A node that loses its last name stays, as an open file does.
    pub fn name(&mut self, directory: Inode, name: &[u8], new: Option<Inode>) {
        let names = &mut self.node(directory).names;
        let old = if let Some(new) = new { names.insert(name.into(), new) } else { names.remove(name) };
        new.inspect(|&new| self.node(new).status.links += 1);
        old.inspect(|&old| self.node(old).status.links -= 1);
        self.changes.rename(directory, name, old, new);
    }

    pub fn close_all(&mut self) {
        self.nodes.extract_if(.., |_, node| node.status.links == 0).for_each(|(inode, _)| self.changes.delete(inode));
    }

    pub fn write(&mut self, inode: Inode, offset: u64, bytes: &[u8]) {
        self.changes.write(inode, offset, bytes);
        let (node, mut at, mut rest) = (self.node(inode), offset, bytes);
        while !rest.is_empty() {
            let within = at as usize % BLOCK_SIZE;
            let part = rest.split_off(..rest.len().min(BLOCK_SIZE - within)).unwrap();
            let block = node.blocks.entry(at - within as u64).or_insert_with(|| vec![0; BLOCK_SIZE]);
            block[within..][..part.len()].copy_from_slice(part);
            at += part.len() as u64;
            node.status.size = node.status.size.max(at);
        }
    }

    pub fn resize(&mut self, inode: Inode, size: u64) {
        self.changes.cut(inode, size);
        let node = self.node(inode);
        node.status.size = size;
        node.blocks.retain(|&at, _| at < size);
        if let Some((at, block)) = node.blocks.iter_mut().next_back() {
            block[((size - at) as usize).min(BLOCK_SIZE)..].fill(0);
        }
    }

    fn any(&self, random: &mut Rng, wanted: impl Fn(&Node) -> bool) -> Option<Inode> {
        random.choice(Vec::from_iter(self.nodes.iter().filter(|(_, node)| wanted(node)).map(|(&inode, _)| inode)))
    }

    pub fn change_at_random(&mut self, random: &mut Rng) {
        let is_directory = |node: &Node| node.status.kind == FileKind::Directory;
        let directory = self.any(random, |node| is_directory(node) && node.status.links > 0).unwrap();
        let name = ["a", "b", "c:", "é", &"long".repeat(63)][random.usize(..5)].as_bytes().to_vec();
        // A directory goes or moves only when it is empty, so the tree stays one.
        let present = self.nodes[&directory].names.get(&name).copied();
        let is_replaceable = present.is_none_or(|present| self.nodes[&present].names.is_empty());
        let offset = PLACES[random.usize(..12).saturating_sub(7)]
            + [random.u64(..4200), random.u64(..30_000)][random.usize(..2)];
        match (random.u8(..12), self.any(random, |node| !is_directory(node))) {
            (0..2, _) if is_replaceable && self.nodes.len() < 16 => {
                let kind = [FileKind::Regular, FileKind::Regular, FileKind::Directory][random.usize(..3)];
                self.create(directory, &name, kind);
            }
            (2, _) if is_replaceable => self.name(directory, &name, None),
            (3, _) if is_replaceable && present.is_some() => {
                let target = self.any(random, |node| is_directory(node) && node.status.links > 0).unwrap();
                let taken = self.nodes[&target].names.get(&b"a"[..]).copied();
                if Some(target) != present
                    && taken != present
                    && taken.is_none_or(|it| self.nodes[&it].names.is_empty())
                {
                    self.name(target, b"a", present);
                    self.name(directory, &name, None);
                }
            }
            (4, Some(file)) if is_replaceable && self.nodes[&file].status.links > 0 => {
                self.name(directory, &name, Some(file))
            }
            (5, _) => self.close_all(),
            (6, Some(file)) => self.resize(file, if random.bool() { offset } else { 0 }),
            (7, Some(file)) => {
                let mut time = || Timestamp { seconds: random.i64(..), nanoseconds: random.u32(..1_000_000_000) };
                let (accessed, modified, changed, created) = (time(), time(), time(), time());
                let status = &mut self.node(file).status;
                *status = Status { accessed, modified, changed, created, user: random.u32(..), group: 5, ..*status };
            }
            (8.., Some(file)) => {
                let mut bytes = vec![0; [random.usize(..100), random.usize(..30_000)][random.usize(..2)]];
                if random.u8(..5) > 0 {
                    random.fill(&mut bytes);
                }
                self.write(file, offset, &bytes);
            }
            _ => {}
        }
    }
}
