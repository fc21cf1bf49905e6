//! The bytes of a file, in RedoxFS's layout with records of one block: in the node while they fit, and otherwise in
//! trees of pointers whose roots the node holds. Blocks of zeros are holes, and all bytes past the size are zero.
//!
//! The library's own code for this leaks the last record of a file, shows old bytes after a file shrinks and grows, and
//! rewrites every level for each record. Here a checkpoint passes once over what has changed.

use alloc::vec;
use core::ops::Range;

use redoxfs::{Node, NodeFlags, NodeLevelData};
use zerocopy::{FromBytes, IntoBytes};

use crate::blocks::{Block, Blocks, Pointer};
use crate::changes::Patch;
use crate::{BLOCK, BLOCK_SIZE, Error, Result};

const INLINE_SIZE: usize = size_of::<NodeLevelData>();
/// How many roots have each depth.
const ROOT_COUNTS: [usize; 5] = [128, 64, 32, 16, 8];
const FAN_OUT: usize = BLOCK_SIZE / size_of::<Pointer>();

/// The part of a file below one pointer.
#[derive(Clone, Copy)]
struct Span {
    /// In bytes.
    start: u64,
    depth: u32,
}

impl Span {
    fn size(self) -> u64 {
        BLOCK * (FAN_OUT as u64).pow(self.depth)
    }

    fn bytes(self) -> Range<u64> {
        self.start..self.start + self.size()
    }

    fn children(self) -> impl Iterator<Item = Self> {
        let first = Self { depth: self.depth - 1, ..self };
        (0..FAN_OUT as u64).map(move |index| Self { start: first.start + index * first.size(), ..first })
    }

    fn roots() -> impl Iterator<Item = Self> {
        let depths = (0..).zip(ROOT_COUNTS).flat_map(|(depth, count)| core::iter::repeat_n(depth, count));
        depths.scan(0, |start, depth| {
            let span = Self { start: *start, depth };
            *start += span.size();
            Some(span)
        })
    }
}

fn area(node: &Node) -> &[u8] {
    &node[BLOCK_SIZE - INLINE_SIZE..]
}

fn area_mut(node: &mut Node) -> &mut [u8] {
    &mut node[BLOCK_SIZE - INLINE_SIZE..]
}

pub fn roots(node: &Node) -> &[Pointer] {
    <[Pointer]>::ref_from_bytes(area(node)).expect("the area holds whole pointers")
}

fn children(blocks: &mut Blocks, list: Pointer) -> Result<[Pointer; FAN_OUT]> {
    if list.is_null() { Ok([Pointer::NULL; FAN_OUT]) } else { Ok(zerocopy::transmute!(*blocks.follow(list)?)) }
}

/// Fills whole blocks from `offset`, which starts one.
pub fn read(blocks: &mut Blocks, node: &Node, offset: u64, buffer: &mut [u8]) -> Result<()> {
    let (buffer, mut done) = (buffer.as_chunks_mut::<BLOCK_SIZE>().0, 0);
    let mut pointers = vec![Pointer::NULL; buffer.len()];
    if !node.has_inline_data() {
        gather(blocks, roots(node), &mut Span::roots(), offset, &mut pointers)?;
    }
    for run in pointers.chunk_by(|this, next| !this.is_null() && next.index() == this.index() + 1) {
        let part = &mut buffer[done..done + run.len()];
        done += run.len();
        if run[0].is_null() {
            part[0].fill(0);
        } else {
            blocks.read_data(run[0].index(), part.as_flattened_mut())?;
            run.iter().zip(part).try_for_each(|(pointer, block)| pointer.check(block))?;
        }
    }
    if let ([first, ..], 0, true) = (buffer, offset, node.has_inline_data()) {
        first[..INLINE_SIZE].copy_from_slice(area(node));
    }
    Ok(())
}

/// Finds the pointers of the blocks from `offset` on.
fn gather(
    blocks: &mut Blocks,
    pointers: &[Pointer],
    spans: &mut dyn Iterator<Item = Span>,
    offset: u64,
    found: &mut [Pointer],
) -> Result<()> {
    let end = offset + found.len() as u64 * BLOCK;
    for (&pointer, span) in pointers.iter().zip(spans).take_while(|(_, span)| span.start < end) {
        if pointer.is_null() || span.bytes().end <= offset {
            continue;
        }
        if span.depth == 0 {
            found[((span.start - offset) / BLOCK) as usize] = pointer;
        } else {
            let children = children(blocks, pointer)?;
            gather(blocks, &children, &mut span.children(), offset, found)?;
        }
    }
    Ok(())
}

/// Applies a patch, after which the file has `size` bytes.
pub fn update(blocks: &mut Blocks, node: &mut Node, patch: &Patch, size: u64) -> Result<()> {
    let mut update = Update { blocks, patch, expected: patch.block_count(), count: node.blocks(), was_inline: None };
    if node.has_inline_data() && size > INLINE_SIZE as u64 {
        update.was_inline = Some(area(node).to_vec());
        area_mut(node).fill(0);
        node.set_flags(NodeFlags::empty());
    }
    if !node.has_inline_data() {
        let roots = <[Pointer]>::mut_from_bytes(area_mut(node)).expect("the area holds whole pointers");
        if patch.cuts_before(1) && size <= INLINE_SIZE as u64 {
            Update { patch: &Patch::EMPTYING, ..update }.finish(roots).map(|count| node.set_blocks(count))?;
            node.set_flags(NodeFlags::INLINE_DATA);
        } else {
            update.finish(roots).map(|count| node.set_blocks(count))?;
        }
    }
    if node.has_inline_data() {
        patch.apply(0, area_mut(node));
    }
    node.set_size(size);
    Ok(())
}

struct Update<'a> {
    blocks: &'a mut Blocks,
    patch: &'a Patch,
    /// About how many blocks of data are still to be written.
    expected: u64,
    /// How many blocks the file takes.
    count: u64,
    /// The bytes that move from the node to the first block.
    was_inline: Option<vec::Vec<u8>>,
}

impl Update<'_> {
    fn finish(mut self, roots: &mut [Pointer]) -> Result<u64> {
        self.visit(roots, &mut Span::roots())?;
        self.blocks.end_data().map(|()| self.count)
    }

    fn visit(&mut self, pointers: &mut [Pointer], spans: &mut dyn Iterator<Item = Span>) -> Result<()> {
        let mut next_write = Some(0);
        for (pointer, span) in pointers.iter_mut().zip(spans) {
            if next_write.is_some_and(|next| next < span.bytes().end) {
                next_write = self.patch.first_write(span.start);
            }
            let is_written = next_write.is_some_and(|next| next < span.bytes().end) || self.was_inline.is_some();
            let is_cut = !pointer.is_null() && self.patch.cuts_before(span.bytes().end);
            if !is_written && !is_cut {
                continue;
            }
            let old = if self.patch.cuts_before(span.start + 1) { Pointer::NULL } else { *pointer };
            if old != *pointer {
                self.release(*pointer, span.depth)?;
                *pointer = old;
            }
            if old.is_null() && !is_written {
                continue;
            }
            match if span.depth == 0 { self.rewrite_data(old, span) } else { self.rewrite_list(old, span) } {
                // What is damaged stays so, and reads of it fail. The rest of the disk goes on working.
                Err(Error::Damaged(_)) => {}
                new => {
                    *pointer = new?;
                    self.count += u64::from(!pointer.is_null());
                    self.release(old, 0)?;
                }
            }
        }
        Ok(())
    }

    fn rewrite_data(&mut self, old: Pointer, span: Span) -> Result<Pointer> {
        let mut merged: Block;
        let was_inline = self.was_inline.take();
        let block = match self.patch.whole_block(span.start) {
            Some(block) => block,
            None => {
                merged = [0; BLOCK_SIZE];
                if let Some(bytes) = was_inline {
                    merged[..INLINE_SIZE].copy_from_slice(&bytes);
                } else if !old.is_null() && !self.patch.covers(span.bytes()) {
                    self.blocks.read_data(old.index(), &mut merged)?;
                    old.check(&merged)?;
                }
                self.patch.apply(span.start, &mut merged);
                &merged
            }
        };
        let expected = self.expected;
        self.expected = expected.saturating_sub(1);
        if block == &[0; BLOCK_SIZE] { Ok(Pointer::NULL) } else { self.blocks.write_data(block, expected) }
    }

    fn rewrite_list(&mut self, old: Pointer, span: Span) -> Result<Pointer> {
        let mut list = children(self.blocks, old)?;
        self.visit(&mut list, &mut span.children())?;
        if list.iter().all(|pointer| pointer.is_null()) {
            return Ok(Pointer::NULL);
        }
        let (index, block) = (self.blocks.space.take(1)?.start, list.as_bytes().try_into().expect("a list is a block"));
        self.blocks.write_cached(index, block).map(|()| Pointer::new(index, block))
    }

    /// Frees a block, and `depth` levels below it. What hangs from a damaged list is lost to the disk.
    fn release(&mut self, pointer: Pointer, depth: u32) -> Result<()> {
        if pointer.is_null() {
            return Ok(());
        }
        if depth > 0 {
            match children(self.blocks, pointer) {
                Err(Error::Damaged(_)) => {}
                list => list?.into_iter().try_for_each(|child| self.release(child, depth - 1))?,
            }
        }
        self.count -= 1;
        self.blocks.release(pointer.index());
        Ok(())
    }
}
