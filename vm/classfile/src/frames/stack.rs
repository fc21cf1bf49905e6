//! The operand stack before each instruction, found by a forward pass.
//!
//! All stacks of a method are paths in one small tree, in which equal stacks are the same node. So a stack of any
//! depth is one number, and comparing two at a join takes one step.

use alloc::vec;
use alloc::vec::Vec;

use smallvec::SmallVec;

use super::SlotKind;
use super::blocks::Blocks;
use crate::bytecode::{Body, Instruction};
use crate::{BasicType, ConstantPool, Error, FieldType, Kind, MethodDescriptor};

type NodeId = u32;
const EMPTY: NodeId = 0;
const UNREACHED: NodeId = NodeId::MAX;

#[derive(Clone, Copy, Debug)]
struct Node {
    below: NodeId,
    depth: u16,
    top: SlotKind,
}

#[derive(Clone, Debug)]
pub(super) struct Stacks {
    nodes: Vec<Node>,
    before: Vec<NodeId>,
}

impl Stacks {
    pub fn new(body: &Body, blocks: &Blocks, pool: &ConstantPool, result: Option<Kind>) -> Result<Self, Error> {
        let mut machine = Machine::new(body, pool, result);
        let mut before = vec![UNREACHED; body.instructions.len()];
        before[0] = EMPTY;
        let mut pending = vec![0];
        while let Some(block) = pending.pop() {
            let range = blocks.range(block);
            machine.current = before[range.start as usize];
            for index in range.clone() {
                (before[index as usize], machine.index) = (machine.current, index);
                machine.execute(body.instructions[index as usize])?;
            }
            if range.end as usize == before.len() && body.instructions[machine.index as usize].falls_through() {
                return Err(machine.error("Falling off the end of the code"));
            }
            let mut flow = |machine: &mut Machine, targets: &[u32]| {
                for &target in targets {
                    let known = &mut before[blocks.range(target as usize).start as usize];
                    let merged = machine.merged_with(*known)?;
                    if core::mem::replace(known, merged) != merged {
                        pending.push(target as usize);
                    }
                }
                Ok::<_, Error>(())
            };
            flow(&mut machine, blocks.successors(block))?;
            if !blocks.handlers(block).is_empty() {
                machine.current = EMPTY;
                machine.push(Kind::Reference)?;
                flow(&mut machine, blocks.handlers(block))?;
            }
        }
        machine.nodes.shrink_to_fit();
        Ok(Self { nodes: machine.nodes, before })
    }

    #[inline]
    fn node(&self, index: u32) -> Option<&Node> {
        self.nodes.get(*self.before.get(index as usize)? as usize)
    }

    #[inline]
    pub fn depth(&self, index: u32) -> Option<u16> {
        self.node(index).map(|node| node.depth)
    }

    /// From the top down.
    pub fn slots(&self, index: u32) -> impl Iterator<Item = SlotKind> {
        let path = core::iter::successors(self.node(index), |node| self.nodes.get(node.below as usize));
        path.take_while(|node| node.depth > 0).map(|node| node.top)
    }
}

/// Executes instructions on kinds.
struct Machine<'a> {
    body: &'a Body,
    pool: &'a ConstantPool<'a>,
    result: Option<Kind>,
    nodes: Vec<Node>,
    /// For each node and slot kind, the node with that slot pushed, or `EMPTY` if there is none yet.
    above: Vec<[NodeId; 6]>,
    current: NodeId,
    index: u32,
}

impl<'a> Machine<'a> {
    fn new(body: &'a Body, pool: &'a ConstantPool<'a>, result: Option<Kind>) -> Self {
        let (mut nodes, mut above) = (Vec::with_capacity(16), Vec::with_capacity(16));
        nodes.push(Node { below: EMPTY, depth: 0, top: SlotKind::Unusable });
        above.push([EMPTY; 6]);
        Self { body, pool, result, nodes, above, current: EMPTY, index: 0 }
    }

    fn error(&self, reason: &'static str) -> Error {
        self.body.error(self.index, reason)
    }

    fn push_slot(&mut self, top: SlotKind) -> Result<(), Error> {
        let below = self.current;
        if self.above[below as usize][top as usize] == EMPTY {
            let depth = self.nodes[below as usize].depth;
            if depth == self.body.max_stack {
                return Err(self.error("Operand stack overflow"));
            }
            self.above[below as usize][top as usize] = self.nodes.len() as NodeId;
            self.nodes.push(Node { below, depth: depth + 1, top });
            self.above.push([EMPTY; 6]);
        }
        self.current = self.above[below as usize][top as usize];
        Ok(())
    }

    fn pop_slot(&mut self) -> Result<SlotKind, Error> {
        if self.current == EMPTY {
            return Err(self.error("Operand stack underflow"));
        }
        let node = self.nodes[self.current as usize];
        self.current = node.below;
        Ok(node.top)
    }

    fn push(&mut self, kind: Kind) -> Result<(), Error> {
        self.push_slot(kind.into())?;
        if kind.slots() == 2 { self.push_slot(SlotKind::Unusable) } else { Ok(()) }
    }

    fn pop(&mut self, kind: Kind) -> Result<(), Error> {
        if kind.slots() == 2 {
            self.pop_slot()?;
        }
        if self.pop_slot()? == kind.into() { Ok(()) } else { Err(self.error("Bad type on operand stack")) }
    }

    /// The current stack, with the slots in which it differs from `other` made unusable.
    fn merged_with(&mut self, mut other: NodeId) -> Result<NodeId, Error> {
        let original = self.current;
        if other == UNREACHED || other == original {
            return Ok(original);
        }
        if self.nodes[other as usize].depth != self.nodes[original as usize].depth {
            return Err(self.error("Inconsistent stack height"));
        }
        let mut slots = Vec::new();
        while other != self.current {
            let node = self.nodes[other as usize];
            slots.push(if self.pop_slot()? == node.top { node.top } else { SlotKind::Unusable });
            other = node.below;
        }
        slots.into_iter().rev().try_for_each(|slot| self.push_slot(slot))?;
        Ok(core::mem::replace(&mut self.current, original))
    }

    /// Pops `operands`, given from the deepest up, and pushes `result`.
    #[inline]
    fn apply(&mut self, operands: &[Kind], result: Option<Kind>) -> Result<(), Error> {
        operands.iter().rev().try_for_each(|&kind| self.pop(kind))?;
        result.map_or(Ok(()), |kind| self.push(kind))
    }

    fn execute(&mut self, instruction: Instruction) -> Result<(), Error> {
        use Instruction as I;
        use Kind::*;
        match instruction {
            I::Nop | I::Increment(..) | I::Goto(_) => Ok(()),
            I::Null | I::New(_) | I::DefaultValue(_) => self.push(Reference),
            I::Int(_) => self.push(Int),
            I::Long(_) => self.push(Long),
            I::Float(_) => self.push(Float),
            I::Double(_) => self.push(Double),
            I::Ldc(index) => self.push(self.pool.loadable_kind(index)?),
            I::Load(kind, _) => self.push(kind),
            I::Store(kind, _) => self.pop(kind),
            I::ArrayLoad(element) => self.apply(&[Reference, Int], element.kind()),
            I::ArrayStore(element) => self.apply(&[Reference, Int, self.value_kind(element)?], None),
            I::Pop | I::Pop2 | I::Dup | I::DupX1 | I::DupX2 | I::Dup2 | I::Dup2X1 | I::Dup2X2 | I::Swap => {
                instruction.shuffle().map_or(Ok(()), |(count, order)| self.shuffle(count, order))
            }
            I::Binary(operation, kind) => {
                self.apply(&[kind, if operation.is_shift() { Int } else { kind }], Some(kind))
            }
            I::Negate(kind) => self.apply(&[kind], Some(kind)),
            I::Convert(from, to) => self.apply(&[from], to.kind()),
            I::Compare(kind, _) => self.apply(&[kind, kind], Some(Int)),
            I::If(..) | I::Switch(_) => self.pop(Int),
            I::IfCompare(..) => self.apply(&[Int, Int], None),
            I::IfSame(_) | I::IfNotSame(_) => self.apply(&[Reference, Reference], None),
            I::IfNull(_) | I::IfNotNull(_) | I::Throw | I::MonitorEnter | I::MonitorExit => self.pop(Reference),
            I::Return(kind) if kind == self.result => self.apply(kind.as_slice(), None),
            I::Return(_) => Err(self.error("Wrong return type in function")),
            I::GetStatic(index) => self.push(self.field_kind(index)?),
            I::PutStatic(index) => self.pop(self.field_kind(index)?),
            I::GetField(index) => self.apply(&[Reference], Some(self.field_kind(index)?)),
            I::PutField(index) => self.apply(&[Reference, self.field_kind(index)?], None),
            I::WithField(index) => self.apply(&[Reference, self.field_kind(index)?], Some(Reference)),
            I::InvokeVirtual(index) | I::InvokeSpecial(index) | I::InvokeInterface(index) => {
                self.invoke(Some(Reference), self.pool.member_ref(index)?.descriptor)
            }
            I::InvokeStatic(index) => self.invoke(None, self.pool.member_ref(index)?.descriptor),
            I::InvokeDynamic(index) => self.invoke(None, self.pool.dynamic(index)?.descriptor),
            I::NewArray(_) | I::NewReferenceArray(_) => self.apply(&[Int], Some(Reference)),
            I::NewMultiArray(_, dimensions) => self.apply(&[Int; 255][..dimensions.into()], Some(Reference)),
            I::ArrayLength | I::InstanceOf(_) => self.apply(&[Reference], Some(Int)),
            I::CheckCast(_) => self.apply(&[Reference], Some(Reference)),
        }
    }

    fn shuffle(&mut self, count: usize, order: &[usize]) -> Result<(), Error> {
        let mut slots = [SlotKind::Unusable; 4];
        for slot in slots[..count].iter_mut().rev() {
            *slot = self.pop_slot()?;
        }
        // The slots move in at most two groups, neither of which may start in the middle of a value.
        if [0, order.first().copied().unwrap_or(0)].iter().any(|&start| slots[start] == SlotKind::Unusable) {
            return Err(self.error("Bad type on operand stack"));
        }
        order.iter().try_for_each(|&from| self.push_slot(slots[from]))
    }

    fn invoke(&mut self, receiver: Option<Kind>, descriptor: &[u8]) -> Result<(), Error> {
        let descriptor = MethodDescriptor::parse(descriptor)?;
        let mut operands = SmallVec::<[Kind; 16]>::from_slice(receiver.as_slice());
        operands.extend(descriptor.parameters().filter_map(|parameter| parameter.basic_type.kind()));
        self.apply(&operands, descriptor.result.basic_type.kind())
    }

    fn value_kind(&self, basic_type: BasicType) -> Result<Kind, Error> {
        basic_type.kind().ok_or_else(|| self.error("Void used as a value"))
    }

    fn field_kind(&self, index: u16) -> Result<Kind, Error> {
        self.value_kind(FieldType::parse(self.pool.member_ref(index)?.descriptor)?.basic_type)
    }
}
