//! Where objects are live, and the parts of those ranges in which an object can be real while it is virtual elsewhere.

use alloc::collections::BTreeSet;
use alloc::vec;
use alloc::vec::Vec;

use hashbrown::HashSet;
use smallvec::SmallVec;

use super::objects::Objects;
use crate::ir::{BlockId, Graph, Schedule, StateId};

/// By object: the blocks that need it, if only for a deoptimisation.
pub struct Uses(Vec<Vec<BlockId>>);

type Positions = SmallVec<[u8; 8]>;

/// The objects in a state and in those of its callers. `known` is by state.
fn held_by(graph: &Graph, objects: &Objects, known: &mut [Option<Positions>], state: Option<StateId>) -> Positions {
    let Some(state) = state else { return Positions::new() };
    known[state.index()].clone().unwrap_or_else(|| {
        let mut held = held_by(graph, objects, known, graph[state].caller);
        let values = graph.real_values(graph[state].values.iter().map(|&(_, value)| value));
        held.extend(values.filter_map(|value| objects.position(value)).map(|position| position as u8));
        held.sort_unstable();
        held.dedup();
        known[state.index()].insert(held).clone()
    })
}

impl Uses {
    pub fn find(graph: &Graph, schedule: &Schedule, objects: &Objects) -> Self {
        let (mut uses, mut known) = (vec![Vec::new(); objects.all.len()], vec![None; graph.states.len()]);
        let mut note = |position: usize, block: BlockId| {
            if uses[position].last() != Some(&block) {
                uses[position].push(block);
            }
        };
        for &id in &schedule.order {
            let block = &graph[id];
            let phis = block.phis.iter().flat_map(|&phi| graph[phi].inputs.iter().zip(&block.predecessors));
            let inputs = block.nodes.iter().flat_map(|&node| &graph[node].inputs).map(|input| (input, &id));
            for (&value, &at) in phis.chain(inputs) {
                objects.position(value).into_iter().for_each(|position| note(position, at));
            }
            for &node in &block.nodes {
                let held = held_by(graph, objects, &mut known, graph[node].state);
                held.into_iter().for_each(|position| note(position.into(), id));
            }
        }
        Self(uses)
    }

    /// The range of the object at this position, which `home` defines.
    pub fn range(&self, graph: &Graph, position: usize, home: BlockId) -> Range {
        let (mut pending, mut live) = (self.0[position].clone(), HashSet::new());
        while let Some(block) = pending.pop() {
            if block != home && live.insert(block) {
                pending.extend(&graph[block].predecessors);
            }
        }
        Range { live, real: HashSet::new(), starts: Vec::new() }
    }
}

pub struct Range {
    /// The blocks at whose start the object is live.
    pub live: HashSet<BlockId>,
    /// Those in which it is real. No path leads from these to another that is live.
    pub real: HashSet<BlockId>,
    /// The only ways into those: each follows a branch that has a state.
    pub starts: Vec<BlockId>,
}

impl Range {
    /// Has the object be real in `block`, and in as few others as can be. It fails if that takes in its definition.
    pub fn make_real_in(&mut self, graph: &Graph, schedule: &Schedule, block: BlockId) -> Option<()> {
        if self.real.contains(&block) {
            return Some(());
        }
        // The positions of the real blocks that have a way in from outside. The earliest may become a start.
        let (mut open, mut added) = (BTreeSet::new(), vec![block]);
        loop {
            while let Some(block) = added.pop() {
                if !self.live.contains(&block) {
                    return None;
                }
                self.starts.retain(|&start| start != block);
                if self.real.insert(block) {
                    open.insert(schedule.position[block.index()]);
                    added.extend(graph[block].successors.iter().filter(|next| self.live.contains(*next)));
                }
            }
            let last = schedule.order[open.pop_last()? as usize];
            match graph[last].predecessors[..] {
                [from] if open.is_empty() && graph[graph.exit(from)].state.is_some() => {
                    self.starts.push(last);
                    return Some(());
                }
                ref all => added.extend(all.iter().filter(|from| !self.real.contains(*from))),
            }
        }
    }
}
