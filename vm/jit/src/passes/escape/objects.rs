//! The objects that might do without memory, and what the graph does with each.

use alloc::vec;
use alloc::vec::Vec;

use ibrik_classfile::BasicType;
use ibrik_heap::Decorators;
use ibrik_runtime::Class;
use ibrik_runtime::compiled::Form;
use smallvec::SmallVec;

use crate::ir::{Access, BlockId, Graph, NodeId, Op, Place, Schedule};

/// Each is followed through every block that it dominates, so a huge method has only its first replaced.
const MAX_OBJECTS: usize = 200;
const MAX_LENGTH: u64 = 16;
/// What an access may say that means nothing for an object of one thread.
const IRRELEVANT: Decorators = Decorators::VOLATILE
    .union(Decorators::ACQUIRE)
    .union(Decorators::RELEASE)
    .union(Decorators::OPAQUE)
    .union(Decorators::NOT_NULL)
    .union(Decorators::IS_NULL);

/// What an allocation makes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Mould {
    pub class: &'static Class,
    pub form: Form,
}

impl Mould {
    fn of(graph: &Graph, node: NodeId) -> Option<Self> {
        let inputs = &graph[node].inputs;
        match graph[node].op {
            Op::New(class) => Some(Self { class, form: Form::Instance }),
            Op::NewArray(_) => {
                let class = graph.class_constant(inputs[0])?;
                let length = graph.bits(inputs[1]).filter(|&length| length <= MAX_LENGTH && !class.is_flat_array())?;
                Some(Self { class, form: Form::Array(length as u32) })
            }
            Op::Box(boxing) => {
                let Op::Object(cache) = graph[inputs[1]].op else { return None };
                Some(Self { class: boxing.field.class(), form: Form::Box { cache, lowest: boxing.lowest } })
            }
            _ => None,
        }
    }

    pub fn is_box(self) -> bool {
        matches!(self.form, Form::Box { .. })
    }

    /// The part that a load or store names, if it is one of such an object. Code that never runs may name any other.
    pub fn part(self, graph: &Graph, node: NodeId) -> Option<Part> {
        let (Op::Load(access) | Op::Store(access)) = graph[node].op else { return None };
        let access =
            Some(Access { decorators: access.decorators - IRRELEVANT, ..access }).filter(|it| it.is_plain())?;
        match (access.place, self.form) {
            (Place::Field(field, offset), _) if !field.is_static() && self.class.is_subtype_of(field.class()) => {
                Some(Part { access, index: None, offset })
            }
            (Place::Element(element), Form::Array(length)) => {
                let own = match self.class.component()?.basic_type() {
                    BasicType::Boolean => BasicType::Byte,
                    other => other,
                };
                let index = graph[node].inputs[1];
                let position = graph.bits(index).filter(|&position| position < length.into())?;
                let offset = self.class.shape().element_offset(position as usize) as u32;
                (element == own && access.basic_type == own).then_some(Part { access, index: Some(index), offset })
            }
            _ => None,
        }
    }
}

/// A field or an element.
#[derive(Clone, Copy)]
pub struct Part {
    pub access: Access,
    pub index: Option<NodeId>,
    pub offset: u32,
}

impl Part {
    pub fn key(&self) -> (u32, BasicType) {
        (self.offset, self.access.basic_type)
    }
}

/// An allocation, or a phi of objects of one mould.
pub struct Object {
    pub node: NodeId,
    pub mould: Mould,
    /// An allocation with that mould.
    pub model: NodeId,
    /// Those that are read or written, some more than once.
    pub parts: SmallVec<[Part; 4]>,
    /// The blocks where it must be real.
    pub escapes: SmallVec<[BlockId; 2]>,
    /// The phis that are objects too and take it, each with the block that it comes from.
    pub merges: SmallVec<[(NodeId, BlockId); 1]>,
    /// In their order: where it is locked, with 1, and unlocked, with -1.
    pub locks: Vec<(BlockId, i32)>,
}

pub struct Objects {
    pub all: Vec<Object>,
    /// By node.
    positions: Vec<Option<u8>>,
}

impl Objects {
    pub fn find(graph: &Graph, schedule: &Schedule) -> Self {
        let mut this = Self { all: Vec::new(), positions: vec![None; graph.nodes.len()] };
        for &block in &schedule.order {
            for &phi in &graph[block].phis {
                if let Some(first) = this.get(graph[phi].inputs[0]) {
                    this.add(phi, first.mould, first.model);
                }
            }
            for &node in &graph[block].nodes {
                Mould::of(graph, node).into_iter().for_each(|mould| this.add(node, mould, node));
            }
        }
        if !this.all.is_empty() {
            this.drop_mixed_phis(graph);
            schedule.order.iter().for_each(|&block| this.note_uses(graph, block));
        }
        this
    }

    pub fn position(&self, node: NodeId) -> Option<usize> {
        self.positions[node.index()].map(usize::from)
    }

    fn get(&self, node: NodeId) -> Option<&Object> {
        self.position(node).map(|position| &self.all[position])
    }

    fn add(&mut self, node: NodeId, mould: Mould, model: NodeId) {
        if self.all.len() < MAX_OBJECTS {
            self.positions[node.index()] = Some(self.all.len() as u8);
            let (parts, escapes, merges, locks) = Default::default();
            self.all.push(Object { node, mould, model, parts, escapes, merges, locks });
        }
    }

    fn drop_mixed_phis(&mut self, graph: &Graph) {
        let is_mixed = |this: &Self, object: &Object| {
            let is_alike = |&input: &NodeId| this.get(input).is_some_and(|other| other.mould == object.mould);
            graph[object.node].op == Op::Phi && !graph[object.node].inputs.iter().all(is_alike)
        };
        while let Some(position) = self.all.iter().position(|object| is_mixed(self, object)) {
            self.positions[self.all.remove(position).node.index()] = None;
            (0..).zip(&self.all).for_each(|(position, object)| self.positions[object.node.index()] = Some(position));
        }
    }

    fn note_uses(&mut self, graph: &Graph, block: BlockId) {
        for &phi in &graph[block].phis {
            for (&input, &from) in graph[phi].inputs.iter().zip(&graph[block].predecessors) {
                match (self.position(input), self.position(phi)) {
                    (Some(position), Some(_)) => self.all[position].merges.push((phi, from)),
                    (Some(position), None) => self.all[position].escapes.push(from),
                    (None, _) => (),
                }
            }
        }
        for &node in &graph[block].nodes {
            let (op, inputs) = (graph[node].op, &graph[node].inputs);
            for (operand, &input) in inputs.iter().enumerate() {
                let Some(position) = self.position(input) else { continue };
                // Two boxes are the same if they are cached, which takes one of them to tell.
                let meets_box = input != inputs[0] && self.get(inputs[0]).is_some_and(|first| first.mould.is_box());
                let object = &mut self.all[position];
                // Others may hold a box that comes from the cache.
                let is_private = !object.mould.is_box();
                match (op, operand, object.mould.part(graph, node)) {
                    (Op::Load(_), 0, Some(part)) => object.parts.push(part),
                    (Op::Store(_), 0, Some(part)) if is_private => object.parts.push(part),
                    (Op::MonitorEnter, ..) if is_private => object.locks.push((block, 1)),
                    (Op::MonitorExit, ..) if is_private => object.locks.push((block, -1)),
                    (Op::Guard { .. } | Op::Branch(_) | Op::Select(_), 0 | 1, _) if is_private || !meets_box => (),
                    (Op::ArrayLength, ..) if object.mould.class.is_array() => (),
                    (Op::Freeze | Op::ClassOf, ..) => (),
                    _ => object.escapes.push(block),
                }
            }
        }
    }
}
