//! What one path knows about the objects that it has allocated, so that stores into them can do without barriers.

use ibrik_heap::Decorators;
use smallvec::SmallVec;

use crate::ir::{Graph, NodeId, Op, Place};

/// So many objects are followed at a time; constructors seldom nest deeper.
const FOLLOWED: usize = 8;
/// The smallest reference.
const UNIT: u32 = 4;

#[derive(Clone, Default)]
pub struct Newborn {
    /// The object that was allocated last, if no safepoint has come since.
    pub fresh: Option<NodeId>,
    /// The instances since whose allocation there has been no safepoint but other allocations. The slow way of those
    /// dirties the cards of every instance in the frame.
    premarked: SmallVec<[NodeId; 2]>,
    /// The instances that only this frame can reach, each with a bit for every [`UNIT`] where no store has begun.
    private: SmallVec<[(NodeId, u64); 2]>,
}

fn bit(offset: u32) -> u64 {
    1u64.checked_shl(offset / UNIT).unwrap_or(0)
}

impl Newborn {
    /// What an access to this place of `base` may add to its decorators.
    pub fn decorators(&self, base: NodeId, place: Place) -> Decorators {
        let is_unwritten = |&(object, unwritten): &(NodeId, u64)| {
            object == base && matches!(place, Place::Field(_, offset) if unwritten & bit(offset) != 0)
        };
        let mut decorators = Decorators::PLAIN;
        decorators.set(Decorators::FRESH_OBJECT, self.fresh == Some(base));
        decorators.set(Decorators::CARDS_DIRTY, self.fresh != Some(base) && self.premarked.contains(&base));
        decorators.set(Decorators::DESTINATION_UNINITIALIZED, self.private.iter().any(is_unwritten));
        decorators
    }

    /// Follows the lowering of each node of a block's body.
    pub fn note(&mut self, graph: &Graph, node: NodeId) {
        let (op, inputs) = (graph[node].op, &graph[node].inputs);
        match op {
            Op::Store(access) if matches!(access.place, Place::Field(..)) => {
                self.share(inputs[1]);
                let stored_into = self.private.iter_mut().filter(|(object, _)| *object == inputs[0]);
                stored_into.for_each(|(_, unwritten)| *unwritten &= !bit(access.place.offset()));
            }
            Op::Load(_) | Op::ClassOf | Op::Guard { .. } | Op::KeepAlive => (),
            _ => inputs.iter().for_each(|&input| self.share(input)),
        }
        if let Op::New(_) | Op::NewArray(_) = op {
            self.fresh = Some(node);
        } else if op.is_safepoint() {
            self.premarked.clear();
        }
        if let Op::New(_) = op {
            if self.private.len() == FOLLOWED {
                self.private.remove(0);
            }
            self.private.push((node, u64::MAX));
            if self.premarked.len() == FOLLOWED {
                self.premarked.remove(0);
            }
            self.premarked.push(node);
        }
    }

    /// The value has another name from now on, or others can reach it.
    pub fn share(&mut self, value: NodeId) {
        self.private.retain(|(object, _)| *object != value);
    }

    /// Keeps what also holds on another way into the same block.
    pub fn meet(&mut self, other: &Self) {
        self.fresh = self.fresh.filter(|_| self.fresh == other.fresh);
        self.premarked.retain(|object| other.premarked.contains(object));
        self.private.retain(|(object, unwritten)| {
            let same = other.private.iter().find(|(candidate, _)| candidate == object);
            same.inspect(|(_, also_unwritten)| *unwritten &= also_unwritten).is_some()
        });
    }
}
