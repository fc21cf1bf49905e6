//! The compiler's form of a method: a control-flow graph in static single assignment.
//!
//! Every node but a constant lies in one block, whose last node leads out of it. A block with several successors is
//! the only predecessor of each. Where compiled code can give up, a node has a [`State`]: the interpreter's frames at
//! that point, as values of the graph.

mod dominance;
mod editing;
mod interval;
mod listing;
mod op;
mod schedule;
pub mod vectors;

use alloc::vec::Vec;
use core::ops::{Index, IndexMut};

use hashbrown::HashMap;
use ibrik_classfile::{BasicType, Kind};
use ibrik_runtime::compiled::{Form, Resume, Slot};
use ibrik_runtime::{Class, Method};
use smallvec::SmallVec;

pub use dominance::Dominance;
pub use editing::{StateCopies, Substitution};
pub use interval::Interval;
pub use op::{Access, Boxing, Effect, Op, Order, Place, Test};
pub use schedule::{Loop, Schedule};

macro_rules! ids {
    ($($id:ident in $field:ident: $item:ty;)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $id(u32);

        impl $id {
            #[inline(always)]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Index<$id> for Graph {
            type Output = $item;

            #[inline(always)]
            fn index(&self, id: $id) -> &$item {
                &self.$field[id.index()]
            }
        }

        impl IndexMut<$id> for Graph {
            #[inline(always)]
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$field[id.index()]
            }
        }
    )*};
}

ids! {
    NodeId in nodes: Node;
    BlockId in blocks: Block;
    StateId in states: State;
}

pub type Inputs = SmallVec<[NodeId; 4]>;

#[derive(Debug)]
pub struct Node {
    pub op: Op,
    /// Of its result, if it has one.
    pub kind: Option<Kind>,
    pub inputs: Inputs,
    pub state: Option<StateId>,
    /// It means nothing for a constant.
    pub block: BlockId,
}

#[derive(Debug, Default)]
pub struct Block {
    pub phis: Vec<NodeId>,
    pub nodes: Vec<NodeId>,
    pub predecessors: SmallVec<[BlockId; 2]>,
    pub successors: SmallVec<[BlockId; 2]>,
    /// For the successor of a branch or switch, the share of the runs that it gets; otherwise 1.
    pub probability: f32,
    /// How often it runs for each run of the entry, by the profile.
    pub frequency: f32,
    /// Whether it is so rare that it belongs out of line.
    pub is_cold: bool,
}

/// One interpreted frame, and through `caller` those around it.
#[derive(Clone, Debug)]
pub struct State {
    pub method: &'static Method,
    pub index: u32,
    pub resume: Resume,
    pub stack_depth: u16,
    pub caller: Option<StateId>,
    /// Whether an exception here meets a handler or a lock, in this frame or one around it.
    pub is_covered: bool,
    pub values: Vec<(Slot, NodeId)>,
}

/// What a virtual object is, but for the values of its fields.
#[derive(Clone)]
pub struct Shape {
    pub class: &'static Class,
    pub form: Form,
    /// How often it is locked.
    pub locks: u32,
    /// The offset and type of each field or element that may not be zero.
    pub fields: Vec<(u32, BasicType)>,
}

/// Keys in rising order, each with the position of its successor.
pub type SwitchTable = Vec<(i32, u32)>;

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub blocks: Vec<Block>,
    pub states: Vec<State>,
    pub switches: Vec<SwitchTable>,
    pub shapes: Vec<Shape>,
    pub vector_loops: Vec<vectors::VectorLoop>,
    constants: HashMap<(Op, Kind), NodeId>,
}

impl Graph {
    pub const ENTRY: BlockId = BlockId(0);

    pub fn add_block(&mut self) -> BlockId {
        self.blocks.push(Block { probability: 1.0, ..Block::default() });
        BlockId(self.blocks.len() as u32 - 1)
    }

    pub fn add_state(&mut self, state: State) -> StateId {
        self.states.push(state);
        StateId(self.states.len() as u32 - 1)
    }

    /// Makes a node that is in no list yet.
    pub fn create(
        &mut self,
        block: BlockId,
        op: Op,
        kind: Option<Kind>,
        inputs: &[NodeId],
        state: Option<StateId>,
    ) -> NodeId {
        self.nodes.push(Node { op, kind, inputs: inputs.into(), state, block });
        NodeId(self.nodes.len() as u32 - 1)
    }

    pub fn add_phi(&mut self, block: BlockId, inputs: &[NodeId]) -> NodeId {
        let phi = self.create(block, Op::Phi, self[inputs[0]].kind, inputs, None);
        self[block].phis.push(phi);
        phi
    }

    pub fn add_edge(&mut self, from: BlockId, to: BlockId) {
        self[from].successors.push(to);
        self[to].predecessors.push(from);
    }

    /// Moves or adds a node to the end of a finished block, before its exit.
    pub fn insert_before_exit(&mut self, block: BlockId, node: NodeId) {
        self[node].block = block;
        let nodes = &mut self[block].nodes;
        nodes.insert(nodes.len() - 1, node);
    }

    /// The last node of a finished block.
    pub fn exit(&self, block: BlockId) -> NodeId {
        *self[block].nodes.last().expect("the block is finished")
    }

    pub fn constant_node(&mut self, op: Op, kind: Kind) -> NodeId {
        if let Some(&node) = self.constants.get(&(op, kind)) {
            return node;
        }
        let node = self.create(Self::ENTRY, op, Some(kind), &[], None);
        self.constants.insert((op, kind), node);
        node
    }

    /// `bits` is a slot.
    pub fn constant(&mut self, kind: Kind, bits: u64) -> NodeId {
        let bits = if matches!(kind, Kind::Int | Kind::Float) { u64::from(bits as u32) } else { bits };
        self.constant_node(Op::Constant(bits), kind)
    }

    pub fn kind(&self, node: NodeId) -> Kind {
        self[node].kind.expect("the node has a result")
    }

    pub fn bits(&self, node: NodeId) -> Option<u64> {
        if let Op::Constant(bits) = self[node].op { Some(bits) } else { None }
    }

    /// The value of an int or long constant, or 0 for null.
    pub fn integer(&self, node: NodeId) -> Option<i64> {
        match self[node].kind? {
            Kind::Int => self.bits(node).map(|bits| (bits as i32).into()),
            Kind::Long | Kind::Reference => self.bits(node).map(|bits| bits as i64),
            Kind::Float | Kind::Double => None,
        }
    }

    /// The class that a constant names, where a class is expected.
    pub fn class_constant(&self, node: NodeId) -> Option<&'static Class> {
        // SAFETY: the graph uses only a class's address as a class.
        unsafe { Class::at(self.bits(node)? as u32) }
    }

    /// A state and those of its callers.
    pub fn state_chain(&self, state: Option<StateId>) -> impl Iterator<Item = StateId> {
        core::iter::successors(state, |&state| self[state].caller)
    }

    /// The values, with the fields of each virtual object in its place.
    pub fn real_values(&self, mut values: impl Iterator<Item = NodeId>) -> impl Iterator<Item = NodeId> {
        let mut fields = SmallVec::<[NodeId; 8]>::new();
        core::iter::from_fn(move || {
            loop {
                let value = fields.pop().or_else(|| values.next())?;
                match self[value].op {
                    Op::Virtual(_) => fields.extend_from_slice(&self[value].inputs),
                    _ => return Some(value),
                }
            }
        })
    }

    /// The real values in a state and in those of its callers, some of them more than once.
    pub fn state_values(&self, state: Option<StateId>) -> impl Iterator<Item = NodeId> {
        self.real_values(self.state_chain(state).flat_map(|state| self[state].values.iter().map(|&(_, value)| value)))
    }

    pub fn zero(&mut self, basic_type: BasicType) -> NodeId {
        self.constant(basic_type.kind().expect("a field is not void"), 0)
    }

    pub fn add_shape(&mut self, shape: Shape) -> u32 {
        self.shapes.push(shape);
        self.shapes.len() as u32 - 1
    }

    pub fn virtual_object(&mut self, shape: u32, fields: &[NodeId]) -> NodeId {
        self.create(Self::ENTRY, Op::Virtual(shape), Some(Kind::Reference), fields, None)
    }

    /// The shape of a virtual object.
    pub fn shape(&self, node: NodeId) -> Option<&Shape> {
        if let Op::Virtual(shape) = self[node].op { Some(&self.shapes[shape as usize]) } else { None }
    }

    /// What a node becomes by `replacements`, which are by node.
    pub fn resolve(replacements: &[Option<NodeId>], node: NodeId) -> NodeId {
        core::iter::successors(Some(node), |node| *replacements.get(node.index())?).last().unwrap_or(node)
    }

    /// Replaces nodes wherever they are used.
    pub fn replace(&mut self, replacements: &[Option<NodeId>]) {
        let inputs = self.nodes.iter_mut().flat_map(|node| &mut node.inputs);
        let values = self.states.iter_mut().flat_map(|state| &mut state.values).map(|(_, value)| value);
        inputs.chain(values).for_each(|value| *value = Self::resolve(replacements, *value));
    }
}
