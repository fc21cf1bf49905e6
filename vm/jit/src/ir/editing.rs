//! What passes share to change a finished graph: new arithmetic, new blocks, and copies of states.

use alloc::vec;
use alloc::vec::Vec;

use hashbrown::HashMap;
use ibrik_classfile::bytecode::BinaryOperation;
use ibrik_classfile::{BasicType, Kind};
use ibrik_runtime::arithmetic;

use super::{BlockId, Graph, Inputs, Interval, NodeId, Op, Schedule, StateId, Test};

impl Graph {
    /// Adds a node to a block that has no exit yet.
    pub fn push(&mut self, block: BlockId, op: Op, kind: Option<Kind>, inputs: &[NodeId]) -> NodeId {
        let node = self.create(block, op, kind, inputs, None);
        self[block].nodes.push(node);
        node
    }

    /// The result of an operation, if constants decide it or leave an input as it is.
    pub fn fold(&mut self, op: Op, kind: Kind, inputs: &[NodeId]) -> Option<NodeId> {
        use BinaryOperation::*;
        let bits = |position: usize| self.bits(inputs[position]);
        let keeps_all = |graph: &Self, mask: i64| {
            mask >= 0
                && mask & mask.wrapping_add(1) == 0
                && Interval::new(0, mask).contains(Interval::of(graph, inputs[0]))
        };
        let folded = match op {
            Op::Binary(Add | Subtract | Or | Xor | ShiftLeft | ShiftRight | UnsignedShiftRight)
                if self.integer(inputs[1]) == Some(0) =>
            {
                return Some(inputs[0]);
            }
            Op::Binary(Add | Or | Xor) if self.integer(inputs[0]) == Some(0) => return Some(inputs[1]),
            Op::Binary(Multiply) if self.integer(inputs[1]) == Some(1) => return Some(inputs[0]),
            Op::Binary(And) if self.integer(inputs[1]).is_some_and(|mask| keeps_all(self, mask)) => {
                return Some(inputs[0]);
            }
            Op::Binary(operation) => arithmetic::binary(operation, kind, bits(0)?, bits(1)?)?,
            Op::Negate => arithmetic::negate(kind, bits(0)?),
            Op::Convert(to) if to == self.kind(inputs[0]).into() => return Some(inputs[0]),
            Op::Convert(to)
                if kind == self.kind(inputs[0]) && Interval::of_type(to).contains(Interval::of(self, inputs[0])) =>
            {
                return Some(inputs[0]);
            }
            Op::Convert(to) => arithmetic::convert(self.kind(inputs[0]), to, bits(0)?),
            Op::Select(test) => {
                return Some(inputs[if test.holds(self.kind(inputs[0]), bits(0)?, bits(1)?) { 2 } else { 3 }]);
            }
            Op::ArrayLength if matches!(self[inputs[0]].op, Op::NewArray(_)) => return Some(self[inputs[0]].inputs[1]),
            Op::ClassOf => match self[inputs[0]].op {
                Op::NewArray(_) => return Some(self[inputs[0]].inputs[0]),
                Op::New(class) => class.address().into(),
                _ => return None,
            },
            _ => return None,
        };
        Some(self.constant(kind, folded))
    }

    /// If a test compares a selection of constants with a constant, the test of the selection that means the same.
    pub fn test_behind(&self, test: Test, left: NodeId, right: NodeId) -> Option<(Test, NodeId, NodeId)> {
        let (Op::Select(inner), inputs) = (self[left].op, &self[left].inputs) else { return None };
        let outcome = |arm: usize| Some(test.holds(self.kind(left), self.bits(inputs[arm])?, self.bits(right)?));
        let (then, otherwise) = (outcome(2)?, outcome(3)?);
        (then != otherwise).then(|| (inner.negated_unless(then), inputs[0], inputs[1]))
    }

    /// Gives the result of an operation at the end of a finished block.
    pub fn compute(&mut self, block: BlockId, op: Op, kind: Kind, inputs: &[NodeId]) -> NodeId {
        self.fold(op, kind, inputs).unwrap_or_else(|| {
            let node = self.create(block, op, Some(kind), inputs, None);
            self.insert_before_exit(block, node);
            node
        })
    }

    pub fn binary(&mut self, block: BlockId, operation: BinaryOperation, left: NodeId, right: NodeId) -> NodeId {
        self.compute(block, Op::Binary(operation), self.kind(left), &[left, right])
    }

    pub fn binary_with(&mut self, block: BlockId, operation: BinaryOperation, left: NodeId, right: i64) -> NodeId {
        let right = self.constant(if operation.is_shift() { Kind::Int } else { self.kind(left) }, right as u64);
        self.binary(block, operation, left, right)
    }

    pub fn convert(&mut self, block: BlockId, value: NodeId, to: Kind) -> NodeId {
        self.compute(block, Op::Convert(BasicType::from(to)), to, &[value])
    }

    /// `inputs` are those of [`Op::Select`].
    pub fn select(&mut self, block: BlockId, test: Test, inputs: [NodeId; 4]) -> NodeId {
        self.compute(block, Op::Select(test), self.kind(inputs[2]), &inputs)
    }

    /// If the node adds a constant to an integer, the two.
    pub fn as_sum(&self, node: NodeId) -> Option<(NodeId, i64)> {
        match (self[node].op, &self[node].inputs[..]) {
            (Op::Binary(BinaryOperation::Add), &[base, constant]) => Some((base, self.integer(constant)?)),
            _ => None,
        }
    }

    /// An empty block that runs in this share of the runs of `model`.
    pub fn add_block_like(&mut self, model: BlockId, share: f32) -> BlockId {
        let block = self.add_block();
        (self[block].frequency, self[block].is_cold) = (self[model].frequency * share, self[model].is_cold);
        block
    }

    pub fn end_with_jump(&mut self, from: BlockId, to: BlockId) {
        self.push(from, Op::Goto, None, &[]);
        self.add_edge(from, to);
    }

    /// Makes a block end in a branch, in place of the exit that it has and whose edges are gone.
    pub fn end_with_branch(&mut self, block: BlockId, test: Test, operands: [NodeId; 2], successors: [BlockId; 2]) {
        let exit = self.exit(block);
        (self[exit].op, self[exit].inputs) = (Op::Branch(test), operands[..].into());
        successors.into_iter().for_each(|next| self.add_edge(block, next));
    }

    pub fn remove_edge(&mut self, from: BlockId, to: BlockId) {
        self[from].successors.retain(|next| *next != to);
        let way = self[to].predecessors.iter().position(|&each| each == from).expect("there is such an edge");
        self[to].predecessors.remove(way);
        for phi in self[to].phis.clone() {
            self[phi].inputs.remove(way);
        }
    }

    /// Lets the edges that leave `old` leave `new` instead. The phis that they lead to keep their inputs.
    pub fn move_edges(&mut self, old: BlockId, new: BlockId) {
        self[new].successors = core::mem::take(&mut self[old].successors);
        for next in self[new].successors.clone() {
            self[next].predecessors.iter_mut().filter(|from| **from == old).for_each(|from| *from = new);
        }
    }

    /// Moves the nodes of a block from this position on, with its edges, to a new block. The old one is left with a
    /// jump that leads nowhere yet.
    pub fn split(&mut self, block: BlockId, position: usize) -> BlockId {
        let rest = self.add_block_like(block, 1.0);
        let nodes = self[block].nodes.split_off(position);
        nodes.iter().for_each(|&node| self[node].block = rest);
        self[rest].nodes = nodes;
        self.move_edges(block, rest);
        self.push(block, Op::Goto, None, &[]);
        rest
    }

    /// Splits off a block's exit.
    pub fn split_exit(&mut self, block: BlockId) -> BlockId {
        self.split(block, self[block].nodes.len() - 1)
    }

    /// Replaces a block's exit by the nodes of `next`, which has no phis and is reached in no other way.
    pub fn absorb(&mut self, block: BlockId, next: BlockId) {
        let nodes = core::mem::take(&mut self[next].nodes);
        nodes.iter().for_each(|&node| self[node].block = block);
        self[block].nodes.pop();
        self[block].nodes.extend(nodes);
        self[next].predecessors.clear();
        self.move_edges(next, block);
    }

    /// By node: how many inputs and states name it.
    pub fn use_counts(&self, schedule: &Schedule) -> Vec<u32> {
        let (mut uses, mut is_state_seen) = (vec![0; self.nodes.len()], vec![false; self.states.len()]);
        for &node in schedule.order.iter().flat_map(|&block| self[block].phis.iter().chain(&self[block].nodes)) {
            let states = self
                .state_chain(self[node].state)
                .take_while(|state| !core::mem::replace(&mut is_state_seen[state.index()], true));
            let values = states.flat_map(|state| self.real_values(self[state].values.iter().map(|&(_, value)| value)));
            self[node].inputs.iter().copied().chain(values).for_each(|value| uses[value.index()] += 1);
        }
        uses
    }
}

/// Other nodes for some.
#[derive(Default)]
pub struct Substitution {
    values: HashMap<NodeId, NodeId>,
    copies: StateCopies,
}

impl Substitution {
    /// Gives the phis of a block these values.
    pub fn of_phis(graph: &Graph, block: BlockId, value: impl Fn(usize, NodeId) -> NodeId) -> Self {
        let values = graph[block].phis.iter().enumerate().map(|(position, &phi)| (phi, value(position, phi)));
        Self { values: values.collect(), copies: StateCopies::default() }
    }

    pub fn insert(&mut self, old: NodeId, new: NodeId) {
        self.values.insert(old, new);
    }

    pub fn get(&self, node: NodeId) -> NodeId {
        self.values.get(&node).copied().unwrap_or(node)
    }

    pub fn state(&mut self, graph: &mut Graph, state: StateId) -> StateId {
        self.copies.state(graph, state, &|value| self.values.get(&value).copied())
    }
}

/// What states, and the virtual objects in them, have become with other values. Only those that differ are copied.
#[derive(Default)]
pub struct StateCopies {
    states: HashMap<StateId, StateId>,
    objects: HashMap<NodeId, NodeId>,
}

impl StateCopies {
    /// It must follow a change of the node that takes a value's place.
    pub fn clear(&mut self) {
        self.states.clear();
        self.objects.clear();
    }

    /// `other` gives the node that takes a value's place, if any does.
    pub fn state(&mut self, graph: &mut Graph, id: StateId, other: &impl Fn(NodeId) -> Option<NodeId>) -> StateId {
        if let Some(&known) = self.states.get(&id) {
            return known;
        }
        let mut copy = graph[id].clone();
        copy.caller = copy.caller.map(|caller| self.state(graph, caller, other));
        copy.values.iter_mut().for_each(|(_, value)| *value = self.value(graph, *value, other));
        let is_same = copy.caller == graph[id].caller && copy.values == graph[id].values;
        let new = if is_same { id } else { graph.add_state(copy) };
        self.states.insert(id, new);
        new
    }

    fn value(&mut self, graph: &mut Graph, value: NodeId, other: &impl Fn(NodeId) -> Option<NodeId>) -> NodeId {
        let Op::Virtual(shape) = graph[value].op else { return other(value).unwrap_or(value) };
        if let Some(&known) = self.objects.get(&value) {
            return known;
        }
        let fields: Inputs =
            graph[value].inputs.clone().into_iter().map(|field| self.value(graph, field, other)).collect();
        let new = if fields == graph[value].inputs { value } else { graph.virtual_object(shape, &fields) };
        self.objects.insert(value, new);
        new
    }
}
