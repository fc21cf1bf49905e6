//! Places the fences that make new objects safe to publish, where the processor reorders stores.
//!
//! An allocation, and the end of a constructor with final fields, each leave a debt: a fence before anything that can
//! show a reference to another thread. It is paid as late as possible, so that one fence serves an object's header, its
//! fields and the other objects that were made with it. Deoptimisation pays for the frames that it takes over.

use alloc::vec;
use alloc::vec::Vec;

use ibrik_classfile::Kind;
use ibrik_heap::Decorators;
use smallvec::SmallVec;

use crate::ir::{BlockId, Graph, NodeId, Op, Schedule};

/// A path that makes up less of the runs of the block that it joins pays its debt first, and spares the others.
const MINOR_SHARE: f32 = 0.4;

#[derive(Clone, Default, PartialEq)]
struct Debt {
    is_owed: bool,
    /// The objects made since the last fence. No other thread can reach them, so a store into one publishes nothing.
    private: SmallVec<[NodeId; 4]>,
}

impl Debt {
    fn meet(&mut self, other: &Self) {
        self.is_owed |= other.is_owed;
        self.private.retain(|object| other.private.contains(object));
    }

    fn may_publish(&self, graph: &Graph, node: NodeId) -> bool {
        let (op, inputs) = (graph[node].op, &graph[node].inputs);
        let is_object = |&value: &NodeId| graph.kind(value) == Kind::Reference && graph.bits(value).is_none();
        match op {
            Op::Store(_) | Op::Update(..) => inputs.last().is_some_and(is_object) && !self.private.contains(&inputs[0]),
            Op::TryArrayCopy(None) => !self.private.contains(&inputs[2]),
            _ => op.is_call() || op == Op::Return,
        }
    }

    /// Goes through a block, and gives the positions of the nodes that need a fence before them.
    fn follow(&mut self, graph: &Graph, block: BlockId) -> SmallVec<[usize; 2]> {
        let mut fences = SmallVec::new();
        let is_minor = |&next: &BlockId| graph[block].frequency < MINOR_SHARE * graph[next].frequency;
        for (position, &node) in graph[block].nodes.iter().enumerate() {
            let op = graph[node].op;
            if self.is_owed
                && (self.may_publish(graph, node) || op == Op::Goto && graph[block].successors.iter().any(is_minor))
            {
                fences.push(position);
                *self = Self::default();
            }
            match op {
                Op::New(_) | Op::NewArray(_) => {
                    self.is_owed = true;
                    self.private.push(node);
                }
                Op::Freeze | Op::Box(_) => self.is_owed = true,
                Op::Fence(decorators) if decorators.intersects(Decorators::RELEASE | Decorators::VOLATILE) => {
                    *self = Self::default();
                }
                _ => (),
            }
        }
        fences
    }
}

pub fn place_fences(graph: &mut Graph, schedule: &Schedule) {
    let mut at_start: Vec<Option<Debt>> = vec![None; graph.blocks.len()];
    at_start[Graph::ENTRY.index()] = Some(Debt::default());
    // What a block starts with only ever gets worse, so this ends.
    let mut is_settled = false;
    while !core::mem::replace(&mut is_settled, true) {
        for &block in &schedule.order {
            let mut debt = at_start[block.index()].clone().expect("a predecessor comes first");
            debt.follow(graph, block);
            for &next in &graph[block].successors {
                let before = at_start[next.index()].clone();
                at_start[next.index()].get_or_insert_with(|| debt.clone()).meet(&debt);
                is_settled &= !schedule.is_back_edge(block, next) || at_start[next.index()] == before;
            }
        }
    }
    for &block in &schedule.order {
        let fences = at_start[block.index()].take().unwrap_or_default().follow(graph, block);
        for position in fences.into_iter().rev() {
            let fence = graph.create(block, Op::Fence(Decorators::RELEASE), None, &[], None);
            graph[block].nodes.insert(position, fence);
        }
        graph.blocks[block.index()].nodes.retain(|node| graph.nodes[node.index()].op != Op::Freeze);
    }
}
