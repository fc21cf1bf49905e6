//! The net effect of any number of calls, and its form in the log.
//!
//! Bytes that are overwritten, and files that are deleted, cost nothing more than their last state.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ops::Range;

use ibrik_platform::files::{FileKind, Status, Timestamp};

use crate::blocks::Block;
use crate::{BLOCK, Inode};

/// A write joins the one before it up to this size.
const LONGEST_JOINED: usize = 32 << 10;

// The most blocks that a checkpoint writes for each kind of change, with every level of the trees above it.
const NODE_BLOCKS: u64 = 12;
const NAME_BLOCKS: u64 = 12;
const EXTENT_BLOCKS: u64 = 10;
/// About the memory that a node, a name or an extent takes here.
const OVERHEAD: [usize; 3] = [512, 96, 64];

/// What has happened to a file's bytes: a cut, and then writes.
pub struct Patch {
    /// The old bytes from here on are gone.
    kept: u64,
    /// By offset. None overlap or are empty.
    extents: BTreeMap<u64, Vec<u8>>,
}

impl Default for Patch {
    fn default() -> Self {
        Self { kept: u64::MAX, extents: BTreeMap::new() }
    }
}

impl Patch {
    pub const EMPTYING: Self = Self { kept: 0, extents: BTreeMap::new() };

    pub fn cuts_before(&self, offset: u64) -> bool {
        self.kept < offset
    }

    /// The extents that reach past `offset`.
    fn from(&self, offset: u64) -> impl Iterator<Item = (u64, &[u8])> {
        let first = self.extents.range(..=offset).next_back().map_or(offset, |(&start, _)| start);
        let extents = self.extents.range(first..).map(|(&start, bytes)| (start, &bytes[..]));
        extents.filter(move |(start, bytes)| start + bytes.len() as u64 > offset)
    }

    /// The first written byte from `offset` on.
    pub fn first_write(&self, offset: u64) -> Option<u64> {
        self.from(offset).next().map(|(start, _)| start.max(offset))
    }

    /// The block at `offset`, if one extent has all of it.
    pub fn whole_block(&self, offset: u64) -> Option<&Block> {
        let (start, bytes) = self.from(offset).next()?;
        bytes[offset.checked_sub(start)? as usize..].first_chunk()
    }

    pub fn covers(&self, range: Range<u64>) -> bool {
        let mut end = range.start;
        for (start, bytes) in self.from(range.start) {
            if start > end || end >= range.end {
                break;
            }
            end = start + bytes.len() as u64;
        }
        end >= range.end
    }

    pub fn block_count(&self) -> u64 {
        self.extents.values().map(|bytes| bytes.len() as u64).sum::<u64>().div_ceil(BLOCK)
    }

    /// Turns the old bytes at `offset` into the new ones.
    pub fn apply(&self, offset: u64, buffer: &mut [u8]) {
        let end = offset + buffer.len() as u64;
        buffer[(self.kept.clamp(offset, end) - offset) as usize..].fill(0);
        for (start, bytes) in self.from(offset).take_while(|&(start, _)| start < end) {
            let (from, to) = (start.max(offset), end.min(start + bytes.len() as u64));
            buffer[(from - offset) as usize..(to - offset) as usize]
                .copy_from_slice(&bytes[(from - start) as usize..(to - start) as usize]);
        }
    }

    fn cut(&mut self, size: u64) {
        self.kept = self.kept.min(size);
        self.extents.split_off(&size);
        if let Some(mut last) = self.extents.last_entry() {
            let length = size - last.key();
            last.get_mut().truncate(length.try_into().unwrap_or(usize::MAX));
        }
    }

    fn write(&mut self, mut offset: u64, mut bytes: &[u8], cost: &mut Cost) {
        while !bytes.is_empty() {
            let gap = self.extents.range(offset + 1..).next().map_or(u64::MAX, |(next, _)| next - offset);
            let mut count = gap.min(bytes.len() as u64) as usize;
            let before = self.extents.range_mut(..=offset).next_back();
            match before.map(|(start, extent)| ((offset - start) as usize, extent)) {
                Some((within, extent)) if within < extent.len() => {
                    count = count.min(extent.len() - within);
                    extent[within..within + count].copy_from_slice(&bytes[..count]);
                }
                Some((within, extent)) if within == extent.len() && within + count <= LONGEST_JOINED => {
                    let capacity = extent.capacity();
                    extent.extend_from_slice(&bytes[..count]);
                    cost.blocks += (offset + count as u64).div_ceil(BLOCK) - offset.div_ceil(BLOCK);
                    cost.bytes += extent.capacity() - capacity;
                }
                _ => {
                    self.extents.insert(offset, bytes[..count].to_vec());
                    cost.blocks += Changes::blocks_for(count);
                    cost.bytes += count + OVERHEAD[2];
                }
            }
            (offset, bytes) = (offset + count as u64, &bytes[count..]);
        }
    }
}

/// What a name led to, and what it leads to now. They differ.
#[derive(Clone, Copy)]
pub struct Renaming {
    pub old: Option<Inode>,
    pub new: Option<Inode>,
}

/// What has happened to one node.
#[derive(Default)]
pub struct Edit {
    pub is_new: bool,
    pub is_deleted: bool,
    /// Present in every edit that reaches the store, unless the node is deleted.
    pub status: Option<Status>,
    pub patch: Patch,
    pub names: BTreeMap<Box<[u8]>, Renaming>,
}

#[derive(Clone, Copy, Default)]
struct Cost {
    blocks: u64,
    bytes: usize,
}

/// The caller keeps the tree sound: names pass [`check_name`](crate::check_name), link counts match the names, and only
/// nodes without a name are deleted. A node that is left without one is deleted when the disk is next opened.
#[derive(Default)]
pub struct Changes {
    pub(crate) edits: BTreeMap<Inode, Edit>,
    cost: Cost,
}

impl Changes {
    /// The most blocks that a call which changes a few nodes and names adds to [`Changes::blocks`].
    pub const CALL_BLOCKS: u64 = 4 * NODE_BLOCKS + 2 * NAME_BLOCKS;

    /// What a write of `length` bytes adds at most, if it meets no earlier one.
    pub const fn blocks_for(length: usize) -> u64 {
        let blocks = length as u64 / BLOCK;
        blocks + blocks / 128 + EXTENT_BLOCKS
    }

    pub fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }

    /// The most free blocks that a checkpoint needs for these changes.
    pub fn blocks(&self) -> u64 {
        self.cost.blocks
    }

    /// About the memory that they take.
    pub fn bytes(&self) -> usize {
        self.cost.bytes
    }

    pub fn touches(&self, inode: Inode) -> bool {
        self.edits.contains_key(&inode)
    }

    pub fn creates(&self, inode: Inode) -> bool {
        self.edits.get(&inode).is_some_and(|edit| edit.is_new)
    }

    fn edit(&mut self, inode: Inode) -> (&mut Edit, &mut Cost) {
        let edit = self.edits.entry(inode).or_insert_with(|| {
            self.cost.blocks += NODE_BLOCKS;
            self.cost.bytes += OVERHEAD[0];
            Edit::default()
        });
        (edit, &mut self.cost)
    }

    /// Notes that a node's attributes have changed.
    pub fn touch(&mut self, inode: Inode) {
        self.edit(inode);
    }

    /// Makes a node, under a number from [`Store::lend_inodes`](crate::Store::lend_inodes).
    pub fn create(&mut self, inode: Inode) {
        self.edit(inode).0.is_new = true;
    }

    pub fn delete(&mut self, inode: Inode) {
        let (edit, _) = self.edit(inode);
        (edit.is_deleted, edit.status, edit.patch) = (true, None, Patch::EMPTYING);
    }

    pub fn write(&mut self, inode: Inode, offset: u64, bytes: &[u8]) {
        let (edit, cost) = self.edit(inode);
        edit.patch.write(offset, bytes, cost);
    }

    /// Drops the bytes from `size` on.
    pub fn cut(&mut self, inode: Inode, size: u64) {
        self.edit(inode).0.patch.cut(size);
    }

    /// Makes a name that led to `old` lead to `new`.
    pub fn rename(&mut self, directory: Inode, name: &[u8], old: Option<Inode>, new: Option<Inode>) {
        let (edit, cost) = self.edit(directory);
        let earlier = edit.names.remove(name);
        if earlier.is_none() {
            cost.blocks += NAME_BLOCKS;
            cost.bytes += name.len() + OVERHEAD[1];
        }
        let old = earlier.map_or(old, |earlier| earlier.old);
        if old != new {
            edit.names.insert(name.into(), Renaming { old, new });
        }
    }

    /// Records the attributes of each changed node. It is the last step before the changes go to the store.
    pub fn describe(&mut self, mut status: impl FnMut(Inode) -> Status) {
        for (&inode, edit) in self.edits.iter_mut().filter(|(_, edit)| !edit.is_deleted) {
            edit.status = Some(status(inode));
        }
    }

    /// Turns a file's bytes at `offset`, as they were before these changes, into what they are after them.
    pub fn apply_to(&self, inode: Inode, offset: u64, buffer: &mut [u8]) {
        self.edits.get(&inode).inspect(|edit| edit.patch.apply(offset, buffer));
    }

    /// Adds changes that came later.
    pub(crate) fn merge(&mut self, later: Self) {
        if self.is_empty() {
            *self = later;
            return;
        }
        for (inode, later) in later.edits {
            let (edit, cost) = self.edit(inode);
            edit.is_new |= later.is_new;
            (edit.is_deleted, edit.status) = (later.is_deleted, later.status);
            edit.patch.cut(later.patch.kept);
            later.patch.extents.into_iter().for_each(|(offset, bytes)| edit.patch.write(offset, &bytes, cost));
            later.names.into_iter().for_each(|(name, Renaming { old, new })| self.rename(inode, &name, old, new));
        }
    }

    /// Gives `put` the form that the log holds: 64-bit numbers, and byte strings that follow their length.
    pub(crate) fn encode(&self, mut put: impl FnMut(&[u64], &[u8])) {
        for (&inode, Edit { is_new, status, patch, names, .. }) in &self.edits {
            let mode = status.map_or(0, |status| status.mode());
            put(&[inode, u32::from(*is_new), mode].map(u64::from), &[]);
            if let Some(status) = status {
                put(&[status.links.into(), status.user.into(), status.group.into(), status.size], &[]);
                for time in [status.accessed, status.modified, status.changed, status.created] {
                    put(&[time.seconds as u64, time.nanoseconds.into()], &[]);
                }
            }
            put(&[patch.kept, patch.extents.len() as u64, names.len() as u64], &[]);
            patch.extents.iter().for_each(|(&offset, bytes)| put(&[offset, bytes.len() as u64], bytes));
            for (name, Renaming { old, new }) in names {
                put(&[old.unwrap_or(0).into(), new.unwrap_or(0).into(), name.len() as u64], name);
            }
        }
    }

    pub(crate) fn decode(mut input: &[u8]) -> Option<Self> {
        fn take<const COUNT: usize>(input: &mut &[u8]) -> Option<[u64; COUNT]> {
            let words = input.split_off(..8 * COUNT)?.as_chunks().0;
            Some(core::array::from_fn(|index| u64::from_le_bytes(words[index])))
        }
        let (mut changes, input) = (Self::default(), &mut input);
        while !input.is_empty() {
            let [inode, is_new, mode] = take(input)?.map(|number| number as u32);
            let (edit, _) = changes.edit(inode);
            (edit.is_new, edit.is_deleted) = (is_new != 0, mode == 0);
            if !edit.is_deleted {
                let [links, user, group] = take(input)?.map(|number| number as u32);
                let [size] = take(input)?;
                let mut time = || take(input).map(|[seconds, nanoseconds]| timestamp((seconds, nanoseconds as u32)));
                let (accessed, modified, changed, created) = (time()?, time()?, time()?, time()?);
                let status = blank_status(inode, mode)?;
                edit.status = Some(Status { links, user, group, size, accessed, modified, changed, created, ..status });
            }
            let [kept, extent_count, name_count] = take(input)?;
            changes.cut(inode, kept);
            for _ in 0..extent_count {
                let [offset, length] = take(input)?;
                changes.write(inode, offset, input.split_off(..length as usize)?);
            }
            for _ in 0..name_count {
                let [old, new, length] = take(input)?;
                let [old, new] = [old, new].map(|inode| Some(inode as Inode).filter(|&inode| inode != 0));
                changes.rename(inode, input.split_off(..length as usize)?, old, new);
            }
        }
        Some(changes)
    }
}

/// Times before 1970 are stored in two's complement.
pub fn timestamp((seconds, nanoseconds): (u64, u32)) -> Timestamp {
    Timestamp { seconds: seconds as i64, nanoseconds }
}

/// The attributes of an empty node with one name, if `mode` is that of a kind that a disk holds.
pub fn blank_status(inode: Inode, mode: u32) -> Option<Status> {
    let kinds = [FileKind::Regular, FileKind::Directory, FileKind::SymbolicLink];
    let kind = kinds.into_iter().find(|&kind| kind as u32 == mode & !0o7777)?;
    let [accessed, modified, changed, created] = [Timestamp::default(); 4];
    let (permissions, device, inode, links, user, group, size) = (mode & 0o7777, 0, inode.into(), 1, 0, 0, 0);
    Some(Status { kind, permissions, device, inode, links, user, group, size, accessed, modified, changed, created })
}
