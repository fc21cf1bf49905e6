//! RedoxFS keeps the nodes and the directories. This module is the only one that calls it.
//!
//! The library cannot flush, commits after every call, and takes time in proportion to the disk's size to list its free
//! blocks. So it sees a header that never reaches the disk, and a few free blocks at a time. What it takes and frees is
//! read from its allocation log after each call, and [`Library::commit`] writes the real header.

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use redoxfs::{
    ALLOC_LIST_ENTRIES, AllocEntry, AllocList, BlockAddr, BlockData, BlockLevel, BlockMeta, BlockPtr, BlockRaw,
    BlockTrait, DirList, FileSystem, HEADER_RING, Header, Node, Transaction, TreeData, TreeList, TreePtr,
};
use syscall::error::{EIO, ENOENT};
use zerocopy::FromBytes;

use crate::blocks::{Block, Blocks, Pointer, offset_of};
use crate::contents;
use crate::label::Label;
use crate::{BLOCK, BLOCK_SIZE, Error, Inode, Result};

/// More blocks than one call takes.
pub const GRANT: u64 = 40;
/// A block of the header ring that reads as an empty allocation log.
const EMPTY_LOG: u64 = 2;
/// The library splits a full block of names by their count, and drops those that then do not fit. With names of at
/// least this length, both halves always fit.
const PADDED_NAME_LENGTH: usize = 16;

type List = TreeList<BlockRaw>;

/// The disk as the library sees it.
struct View {
    blocks: Blocks,
    /// Why the last request failed.
    failure: Option<Error>,
}

impl View {
    fn report(&mut self, outcome: Result<()>) -> syscall::Result<usize> {
        self.failure = outcome.err();
        outcome.map(|()| BLOCK_SIZE).map_err(|_| syscall::Error::new(EIO))
    }
}

impl redoxfs::Disk for View {
    unsafe fn read_at(&mut self, index: u64, buffer: &mut [u8]) -> syscall::Result<usize> {
        let mut outcome = Ok(());
        match index {
            _ if buffer.len() != BLOCK_SIZE => outcome = Err(Error::Damaged("a block has a wrong size")),
            0 => buffer.copy_from_slice(&blank_header()),
            1..HEADER_RING => buffer.fill(0),
            _ => outcome = self.blocks.cached(index).map(|block| buffer.copy_from_slice(block)),
        }
        self.report(outcome)
    }

    unsafe fn write_at(&mut self, index: u64, block: &[u8]) -> syscall::Result<usize> {
        let outcome = if index < HEADER_RING { Ok(()) } else { self.blocks.write_cached(index, as_block(block)) };
        self.report(outcome)
    }

    fn size(&mut self) -> syscall::Result<u64> {
        Ok(self.blocks.device.size())
    }
}

fn as_block(bytes: &[u8]) -> &Block {
    bytes.try_into().expect("metadata comes in single blocks")
}

fn address(index: u64) -> BlockAddr {
    // SAFETY: an address is a plain number.
    unsafe { BlockAddr::new(index, BlockMeta::default()) }
}

fn empty<T: BlockTrait>() -> T {
    T::empty(BlockLevel::default()).expect("every kind of metadata has single blocks")
}

/// Gives a header its generation, and with that its checksum.
fn seal(mut header: Header, generation: u64) -> Header {
    header.generation = (generation - 1).into();
    header.update(None);
    header
}

fn blank_header() -> Header {
    seal(Header { signature: *redoxfs::SIGNATURE, version: redoxfs::VERSION.into(), ..Header::default() }, HEADER_RING)
}

fn padded(name: &[u8]) -> String {
    let name = str::from_utf8(name).expect("names are checked");
    format!("{name}{}", "/".repeat(PADDED_NAME_LENGTH.saturating_sub(name.len())))
}

pub struct Library {
    file_system: FileSystem<View>,
    /// Counts the commits.
    generation: u64,
    /// The blocks that hold the last commit's list of free blocks.
    free_list: Vec<u64>,
    /// The blocks that the library has taken since then.
    fresh: BTreeSet<u64>,
    empty_log: BlockPtr<AllocList>,
}

impl Library {
    fn new(blocks: Blocks) -> Self {
        let file_system = FileSystem::open(View { blocks, failure: None }, None, Some(0), false);
        Self {
            file_system: file_system.expect("a blank header opens without the disk"),
            generation: 0,
            free_list: Vec::new(),
            fresh: BTreeSet::new(),
            empty_log: BlockData::new(address(EMPTY_LOG), empty::<AllocList>()).create_ptr(),
        }
    }

    /// A file system without a node.
    pub fn create(blocks: Blocks, label: &Label) -> Result<Self> {
        let mut library = Self::new(blocks);
        let header = &mut library.file_system.header;
        header.size = (label.file_system_blocks.get() * BLOCK).into();
        header.uuid = zerocopy::transmute!(label.identity);
        library.blocks().space.give(HEADER_RING..label.file_system_blocks.get())?;
        Ok(library)
    }

    /// Opens the last commit.
    pub fn open(blocks: Blocks) -> Result<Self> {
        let mut library = Self::new(blocks);
        let mut headers = [Header::default(); 2];
        for (slot, header) in (0..).zip(&mut headers) {
            library.blocks().read_data(slot, header)?;
        }
        let commits = headers.map(|header| header.valid().then(|| header.generation() / HEADER_RING));
        let newest = usize::from(commits[1] > commits[0]);
        library.generation = commits[newest].ok_or(Error::Damaged("both copies of its header are unreadable"))?;
        library.file_system.header = headers[newest];

        let mut next = headers[newest].alloc;
        while !next.is_null() {
            library.free_list.push(next.addr().index());
            let list = library.inspect(|transaction| transaction.read_block(next))?;
            for entry in list.data().entries.iter().filter(|entry| !entry.is_null()) {
                library.blocks().space.give(entry.index()..entry.index() + entry.count() as u64)?;
            }
            next = list.data().prev;
        }
        // A copy that lags must not be there to fall back on once the blocks of its commit are used again. And a header
        // that a killed machine has left in the host's cache must be durable before they are.
        if commits[0] != commits[1] {
            library.blocks().device.flush()?;
            library.write_header(1 - newest as u64)?;
        }
        Ok(library)
    }

    pub fn blocks(&mut self) -> &mut Blocks {
        &mut self.file_system.disk.blocks
    }

    pub fn generation(&self) -> u64 {
        self.generation
    }

    /// Runs library code that changes nothing.
    fn inspect<T>(&mut self, work: impl FnOnce(&mut Transaction<View>) -> syscall::Result<T>) -> Result<T> {
        // At some generations the library would rewrite its log.
        self.file_system.header.generation = 1.into();
        self.file_system.tx(work).map_err(|error| match error.errno {
            EIO => self.file_system.disk.failure.take().unwrap_or(Error::Damaged("a block has a wrong checksum")),
            _ => Error::Damaged("its directories contradict each other"),
        })
    }

    fn change<T>(&mut self, work: impl FnOnce(&mut Transaction<View>) -> syscall::Result<T>) -> Result<T> {
        if self.allocator().free() < GRANT {
            let wanted = 2 * GRANT - self.allocator().free();
            let mut granted = 0;
            while granted < wanted {
                let run = self.blocks().space.take(wanted - granted)?;
                granted += run.end - run.start;
                run.for_each(|index| self.allocator().deallocate(address(index)));
            }
        }
        self.file_system.header.alloc = self.empty_log;
        let value = self.inspect(work)?;
        let log = self.file_system.header.alloc.addr().index();
        if log != EMPTY_LOG {
            let mut list = empty::<AllocList>();
            list.copy_from_slice(self.blocks().cached(log)?);
            assert!(list.prev.is_null(), "one call's log fits in a block");
            list.entries.iter().take_while(|entry| !entry.is_null()).for_each(|&entry| self.note(entry));
            self.allocator().deallocate(address(log));
            self.note(AllocEntry::deallocate(address(log)));
        }
        Ok(value)
    }

    /// Follows up on a block that the library has taken or freed. It may use a freed one again only if it is fresh.
    fn note(&mut self, entry: AllocEntry) {
        let index = entry.index();
        if entry.count() < 0 {
            self.fresh.insert(index);
        } else if self.fresh.remove(&index) {
            self.blocks().forget(index);
        } else {
            self.allocator().allocate_exact(address(index)).expect("the library holds what it has freed");
            if index != EMPTY_LOG {
                self.blocks().release(index);
            }
        }
    }

    fn allocator(&mut self) -> &mut redoxfs::Allocator {
        // SAFETY: it hands out only blocks that this module has put there, which are free.
        unsafe { self.file_system.allocator_mut() }
    }

    /// Makes all that has changed durable, in one step.
    pub fn commit(&mut self) -> Result<()> {
        let unused = core::mem::take(self.allocator());
        for (level, starts) in unused.levels().iter().enumerate() {
            starts.iter().try_for_each(|&start| self.blocks().space.give(start..start + (1 << level)))?;
        }
        self.fresh.clear();
        self.file_system.header.alloc = self.write_free_list()?;
        self.blocks().flush()?;
        self.generation += 1;
        self.write_header(0)?;
        self.blocks().device.flush()?;
        // This copy serves if the first is damaged, or torn by the next commit, whose first flush covers it.
        self.write_header(1)
    }

    fn write_header(&mut self, slot: u64) -> Result<()> {
        let header = seal(self.file_system.header, self.generation * HEADER_RING + slot);
        self.blocks().device.write(offset_of(slot), &header)
    }

    fn write_free_list(&mut self) -> Result<BlockPtr<AllocList>> {
        let blocks = &mut self.file_system.disk.blocks;
        self.free_list.drain(..).for_each(|index| blocks.release(index));
        for _ in 0..=blocks.space.most_runs() / ALLOC_LIST_ENTRIES {
            self.free_list.push(blocks.space.take(1)?.start);
        }
        blocks.space.recycle()?;
        let runs = Vec::from_iter(blocks.space.runs().map(|(start, length)| AllocEntry::new(start, length as i64)));
        let mut runs = runs.chunks(ALLOC_LIST_ENTRIES);
        self.free_list.iter().try_fold(BlockPtr::default(), |prev, &index| {
            let (mut list, entries) = (AllocList { prev, ..empty() }, runs.next().unwrap_or_default());
            list.entries[..entries.len()].copy_from_slice(entries);
            blocks.write_cached(index, as_block(&list))?;
            Ok(BlockData::new(address(index), list).create_ptr())
        })
    }

    pub fn node(&mut self, inode: Inode) -> Result<Node> {
        self.inspect(|transaction| transaction.read_tree(TreePtr::new(inode))).map(TreeData::into_data)
    }

    pub fn replace_node(&mut self, inode: Inode, node: Node) -> Result<()> {
        self.change(|transaction| transaction.sync_tree(TreeData::new(inode, node)))
    }

    /// Adds a node under a number from [`Library::free_inodes`].
    pub fn add_node(&mut self, inode: Inode, node: Node) -> Result<()> {
        self.change(|transaction| {
            let node = transaction.sync_block(&mut Uncounted::default(), BlockData::new(BlockAddr::default(), node))?;
            let (root, _) = insert(transaction, cast(transaction.header.tree), &inode.to_be_bytes(), cast(node))?;
            transaction.header.tree = cast(root);
            Ok(())
        })
    }

    /// Offers `take` the numbers that no node has, from the lowest on, until it returns false.
    pub fn free_inodes(&mut self, take: &mut dyn FnMut(Inode) -> bool) -> Result<()> {
        self.inspect(|transaction| offer(transaction, cast(transaction.header.tree), 0, 3, take).map(drop))
    }

    pub fn find(&mut self, directory: Inode, name: &[u8]) -> Result<Option<(Inode, Node)>> {
        self.inspect(|transaction| match transaction.find_node(TreePtr::new(directory), &padded(name)) {
            Ok(node) => Ok(Some((node.id(), node.into_data()))),
            Err(error) if error.errno == ENOENT => Ok(None),
            Err(error) => Err(error),
        })
    }

    pub fn link(&mut self, directory: Inode, name: &[u8], inode: Inode) -> Result<()> {
        self.change(|transaction| transaction.link_node(TreePtr::new(directory), &padded(name), TreePtr::new(inode)))
    }

    /// Removes a name, and with the last one the node, which then has no contents.
    pub fn unlink(&mut self, directory: Inode, name: &[u8], mode: u16) -> Result<()> {
        self.change(|transaction| transaction.remove_node(TreePtr::new(directory), &padded(name), mode).map(drop))
    }

    /// Visits a directory's names. The library's own listing would hold 256 bytes for each.
    pub fn list(&mut self, directory: Inode, visit: &mut dyn FnMut(&[u8], Inode)) -> Result<()> {
        let node = self.node(directory)?;
        match node.level_data().map(|levels| levels.level0[0]) {
            Some(marker) if marker.is_marker() => {
                let depth = marker.addr().level().blocks::<u32>().ilog2();
                self.list_below(contents::roots(&node)[1], depth, visit)
            }
            _ => Ok(()),
        }
    }

    fn list_below(&mut self, pointer: Pointer, depth: u32, visit: &mut dyn FnMut(&[u8], Inode)) -> Result<()> {
        let block = *self.blocks().follow(pointer)?;
        if depth > 0 {
            // Each entry is the highest hash below it, and a pointer.
            let children =
                block.as_chunks::<20>().0.iter().filter_map(|entry| Pointer::read_from_bytes(&entry[4..]).ok());
            return children
                .filter(|child| !child.is_null())
                .try_for_each(|child| self.list_below(child, depth - 1, visit));
        }
        let mut names = empty::<DirList>();
        names.copy_from_slice(&block);
        names.for_each_entry(|&inode, name| {
            visit(name.split(|&byte| byte == b'/').next().unwrap_or_default(), Inode::from_le_bytes(inode));
        });
        Ok(())
    }
}

/// The library charges each block to a node. This one stands in for blocks that belong to none.
type Uncounted = TreeData<Node>;

fn cast<T, U>(pointer: BlockPtr<T>) -> BlockPtr<U> {
    // SAFETY: the type only says how to read the block, and every level of the node tree has the same layout.
    unsafe { pointer.cast() }
}

fn read_list(transaction: &mut Transaction<View>, list: BlockPtr<List>) -> syscall::Result<BlockData<List>> {
    if list.is_null() { Ok(BlockData::new(BlockAddr::default(), empty())) } else { transaction.read_block(list) }
}

/// Puts `node` at the end of `path`, and gives the list's new place and whether it is full.
fn insert(
    transaction: &mut Transaction<View>,
    list: BlockPtr<List>,
    path: &[u8],
    node: BlockPtr<List>,
) -> syscall::Result<(BlockPtr<List>, bool)> {
    let Some((&slot, rest)) = path.split_first() else { return Ok((node, true)) };
    let (mut list, slot) = (read_list(transaction, list)?, usize::from(slot));
    let (child, is_full) = insert(transaction, cast(list.data().ptrs[slot]), rest, node)?;
    list.data_mut().ptrs[slot] = cast(child);
    list.data_mut().set_branch_full(slot, is_full);
    let is_full = list.data().tree_list_is_full();
    Ok((transaction.sync_block(&mut Uncounted::default(), list)?, is_full))
}

/// Tells whether `take` wants more.
fn offer(
    transaction: &mut Transaction<View>,
    list: BlockPtr<List>,
    prefix: Inode,
    depth: u32,
    take: &mut dyn FnMut(Inode) -> bool,
) -> syscall::Result<bool> {
    let list = read_list(transaction, list)?;
    for (slot, &child) in list.data().ptrs.iter().enumerate().filter(|&(slot, _)| !list.data().branch_is_full(slot)) {
        let number = prefix << 8 | slot as Inode;
        let wants_more = if depth > 0 {
            offer(transaction, cast(child), number, depth - 1, take)?
        } else {
            number == 0 || take(number)
        };
        if !wants_more {
            return Ok(false);
        }
    }
    Ok(true)
}
