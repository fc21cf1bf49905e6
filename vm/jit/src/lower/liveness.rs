//! Which values are live at the start of each block and after each safepoint, and for how long each is.

use alloc::vec;
use alloc::vec::Vec;

use hashbrown::HashMap;

use crate::ir::{BlockId, Graph, NodeId, Schedule};

#[derive(Clone, Copy, Debug)]
pub struct Live {
    pub node: NodeId,
    /// Whether an instruction will use it. If not, only a deoptimisation may.
    pub is_used: bool,
}

pub struct Liveness {
    /// By block, without its phis.
    pub at_start: Vec<Vec<Live>>,
    /// By safepoint, without its result.
    pub after: HashMap<NodeId, Vec<Live>>,
    /// By node: the first and last point, in the order of the schedule, at which it is live.
    pub spans: Vec<(u32, u32)>,
}

/// A set of values that can be listed and emptied in time proportional to its size.
struct LiveSet {
    members: Vec<Live>,
    /// By node: its position among the members, if it is one.
    positions: Vec<u32>,
}

impl LiveSet {
    fn position(&self, node: NodeId) -> Option<usize> {
        let position = self.positions[node.index()] as usize;
        (self.members.get(position)?.node == node).then_some(position)
    }

    fn insert(&mut self, graph: &Graph, node: NodeId, is_used: bool) {
        match self.position(node) {
            Some(position) => self.members[position].is_used |= is_used,
            None if graph[node].op.is_constant() => (),
            None => {
                self.positions[node.index()] = self.members.len() as u32;
                self.members.push(Live { node, is_used });
            }
        }
    }

    fn remove(&mut self, node: NodeId) {
        if let Some(position) = self.position(node) {
            self.members.swap_remove(position);
            if let Some(moved) = self.members.get(position) {
                self.positions[moved.node.index()] = position as u32;
            }
        }
    }
}

/// The values that the phis of `to` take on the way from `from`.
pub fn phi_inputs(graph: &Graph, from: BlockId, to: BlockId) -> impl Iterator<Item = NodeId> {
    let block = &graph[to];
    let way = (!block.phis.is_empty()).then(|| block.predecessors.iter().position(|&each| each == from)).flatten();
    block.phis.iter().filter_map(move |&phi| Some(graph[phi].inputs[way?]))
}

impl Liveness {
    pub fn of(graph: &Graph, schedule: &Schedule) -> Self {
        let (nodes, blocks) = (graph.nodes.len(), graph.blocks.len());
        let mut this =
            Self { at_start: vec![Vec::new(); blocks], after: HashMap::new(), spans: vec![(u32::MAX, 0); nodes] };
        let mut set = LiveSet { members: Vec::new(), positions: vec![0; nodes] };
        // Sets only grow, so a block's has changed if its size or its number of used values has.
        let measure = |live: &[Live]| live.len() + live.iter().filter(|each| each.is_used).count();
        let mut is_stale = vec![true; blocks];
        while let Some(last) = schedule.order.iter().rposition(|block| is_stale[block.index()]) {
            for &block in schedule.order[..=last].iter().rev() {
                if core::mem::replace(&mut is_stale[block.index()], false) {
                    this.scan(graph, block, &mut set);
                    if measure(&set.members) != measure(&this.at_start[block.index()]) {
                        this.at_start[block.index()].clone_from(&set.members);
                        graph[block].predecessors.iter().for_each(|from| is_stale[from.index()] = true);
                    }
                }
            }
        }
        this.measure_spans(graph, schedule);
        this
    }

    /// Leaves in `set` what is live at the block's start.
    fn scan(&mut self, graph: &Graph, block: BlockId, set: &mut LiveSet) {
        set.members.clear();
        for &next in &graph[block].successors {
            self.at_start[next.index()].iter().for_each(|live| set.insert(graph, live.node, live.is_used));
            phi_inputs(graph, block, next).for_each(|input| set.insert(graph, input, true));
        }
        for &node in graph[block].nodes.iter().rev() {
            set.remove(node);
            if graph[node].op.is_safepoint() {
                self.after.entry(node).or_default().clone_from(&set.members);
            }
            graph[node].inputs.iter().for_each(|&input| set.insert(graph, input, true));
            graph.state_values(graph[node].state).for_each(|value| set.insert(graph, value, false));
        }
        graph[block].phis.iter().for_each(|&phi| set.remove(phi));
    }

    fn measure_spans(&mut self, graph: &Graph, schedule: &Schedule) {
        let mut point = 0;
        let mut touch = |node: NodeId, point: u32| {
            let span = &mut self.spans[node.index()];
            *span = (span.0.min(point), span.1.max(point));
        };
        for &block in &schedule.order {
            self.at_start[block.index()]
                .iter()
                .map(|live| live.node)
                .chain(graph[block].phis.iter().copied())
                .for_each(|node| touch(node, point));
            for &node in &graph[block].nodes {
                point += 1;
                graph[node]
                    .inputs
                    .iter()
                    .copied()
                    .chain(graph.state_values(graph[node].state))
                    .chain([node])
                    .for_each(|each| touch(each, point));
            }
            for &next in &graph[block].successors {
                self.at_start[next.index()]
                    .iter()
                    .map(|live| live.node)
                    .chain(phi_inputs(graph, block, next))
                    .for_each(|node| touch(node, point));
            }
            point += 1;
        }
    }
}
