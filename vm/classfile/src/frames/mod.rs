//! What every local and stack slot holds before each instruction: the one analysis behind the collector's maps of
//! interpreter frames and the compiler's frame states.
//!
//! A long or double has its kind in the lower-numbered of its two slots. A local is live if some path, handlers
//! included, reads it before writing it; any instruction in a handler's range counts as able to throw. That holds for
//! `this` too, so a synchronized method must keep its monitor's object elsewhere.

pub(crate) mod blocks;
mod locals;
mod stack;

use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use blocks::Blocks;
pub use blocks::MAX_HANDLER_EDGES;
pub use locals::LiveLocals;
use locals::Liveness;
use stack::Stacks;

use crate::bytecode::Body;
use crate::{ConstantPool, Error, Kind, MethodDescriptor};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SlotKind {
    Int,
    Long,
    Float,
    Double,
    Reference,
    /// The second half of a long or double, or a value that is never read again.
    Unusable,
}

impl SlotKind {
    pub fn kind(self) -> Option<Kind> {
        Some(match self {
            Self::Int => Kind::Int,
            Self::Long => Kind::Long,
            Self::Float => Kind::Float,
            Self::Double => Kind::Double,
            Self::Reference => Kind::Reference,
            Self::Unusable => return None,
        })
    }
}

impl From<Kind> for SlotKind {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Int => Self::Int,
            Kind::Long => Self::Long,
            Kind::Float => Self::Float,
            Kind::Double => Self::Double,
            Kind::Reference => Self::Reference,
        }
    }
}

/// The slots before an instruction executes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// All `max_locals` of them.
    pub locals: Vec<SlotKind>,
    /// From the bottom up; the length is the stack's depth.
    pub stack: Vec<SlotKind>,
}

/// The result of the analysis. An `index` is an instruction's, and a `block` is a position in [`Self::blocks`].
#[derive(Clone, Debug)]
pub struct Frames {
    blocks: Blocks,
    stacks: Stacks,
    liveness: Liveness,
    max_locals: u16,
}

/// Analyses a method. Success means that no reachable instruction misuses a slot's kind, exceeds `max_stack` or
/// `max_locals`, reads an unwritten local or falls off the end.
pub fn analyze(body: &Body, pool: &ConstantPool, descriptor: &[u8], is_static: bool) -> Result<Frames, Error> {
    let descriptor = MethodDescriptor::parse(descriptor)?;
    let blocks = Blocks::new(body)?;
    let stacks = Stacks::new(body, &blocks, pool, descriptor.result.basic_type.kind())?;
    let receiver = (!is_static).then_some(Kind::Reference);
    let parameters = receiver.into_iter().chain(descriptor.parameters().filter_map(|each| each.basic_type.kind()));
    let liveness = Liveness::new(body, &blocks, parameters)?;
    Ok(Frames { blocks, stacks, liveness, max_locals: body.max_locals })
}

/// About what decoding and analysing take for each instruction, whatever the method's shape.
pub(crate) const BYTES_PER_INSTRUCTION: usize = 40;

/// About the most bytes that decoding and analysing a method take, unless it is plain that they are few. It fails if the
/// method has too many edges to handlers.
pub(crate) fn large_footprint(body: &Body) -> Result<Option<usize>, Error> {
    const FEW: usize = 1 << 20;
    let count = body.instructions.len();
    // A list that grows has up to three times its size for a moment.
    let footprint = |blocks: usize, handler_edges: usize, variables: usize| {
        BYTES_PER_INSTRUCTION * count + blocks * (48 + variables.div_ceil(8)) + 3 * size_of::<u32>() * handler_edges
    };
    if footprint(count, count * body.handlers.len(), count) <= FEW {
        return Ok(None);
    }
    let (bounds, handler_edges) = blocks::bounds(body)?;
    Ok(Some(footprint(bounds.len(), handler_edges, locals::variables(body).len())))
}

impl Frames {
    /// Where each block starts, in increasing order, unreachable ones included. Blocks start at branch targets, after
    /// branches, at handlers and at both ends of their ranges.
    pub fn blocks(&self) -> &[u32] {
        self.blocks.starts()
    }

    pub fn block_of(&self, index: u32) -> usize {
        self.blocks.containing(index)
    }

    pub fn block_range(&self, block: usize) -> Range<u32> {
        self.blocks.range(block)
    }

    /// The blocks that may follow `block` without an exception, each once.
    pub fn successors(&self, block: usize) -> &[u32] {
        self.blocks.successors(block)
    }

    /// The blocks of the handlers that cover `block`, each once.
    pub fn handler_blocks(&self, block: usize) -> &[u32] {
        self.blocks.handlers(block)
    }

    /// The reachable blocks in depth-first postorder, over normal and exceptional edges.
    pub fn postorder(&self) -> &[u32] {
        &self.blocks.postorder
    }

    pub fn is_reachable(&self, index: u32) -> bool {
        self.stack_depth(index).is_some()
    }

    /// The number of stack slots before an instruction, in constant time, or `None` if it is unreachable.
    #[inline]
    pub fn stack_depth(&self, index: u32) -> Option<u16> {
        self.stacks.depth(index)
    }

    /// The stack slots before an instruction, from the top down.
    pub fn stack_from_top(&self, index: u32) -> impl Iterator<Item = SlotKind> {
        self.stacks.slots(index)
    }

    /// The live locals before an instruction. To visit many instructions, keep the result and [`LiveLocals::seek`].
    pub fn live_locals(&self, index: u32) -> LiveLocals<'_> {
        LiveLocals::new(&self.liveness, &self.blocks, index)
    }

    /// All slots before an instruction, or `None` if it is unreachable.
    pub fn frame_at(&self, index: u32) -> Option<Frame> {
        let mut stack = Vec::with_capacity(self.stack_depth(index)?.into());
        stack.extend(self.stack_from_top(index));
        stack.reverse();
        let mut locals = vec![SlotKind::Unusable; self.max_locals.into()];
        self.live_locals(index).iter().for_each(|(slot, kind)| locals[usize::from(slot)] = kind.into());
        Some(Frame { locals, stack })
    }
}
