//! Turns a branch that only chooses between cheap values into selections, which no processor can mispredict and which
//! vectors can do.

use crate::ir::{BlockId, Graph, Inputs, NodeId, Op, Schedule};

/// A branch whose rarer way has a smaller share is predicted well.
const UNPREDICTABLE: f32 = 0.12;
/// The nodes of both ways, and the selections.
const MAX_NODES: usize = 6;
/// A loop with so few blocks, and no checks, is better off with no branch at all, since vectors may then do it.
const FEW_BLOCKS: usize = 8;
/// The block where the ways meet is joined at once if it is so small, since it may lie on one way of another branch.
const SMALL: usize = 8;

/// Says whether it changed anything.
pub fn convert_branches(graph: &mut Graph, schedule: &Schedule) -> bool {
    let mut has_changed = false;
    for &block in schedule.order.iter().rev() {
        if let Some(diamond) = Diamond::at(graph, schedule, block).filter(|diamond| diamond.pays(graph, schedule)) {
            diamond.convert(graph);
            has_changed = true;
        }
    }
    has_changed
}

/// A branch whose ways meet after one block each.
#[derive(Clone, Copy)]
struct Diamond {
    top: BlockId,
    ways: [BlockId; 2],
    bottom: BlockId,
    /// Of each way among the predecessors of the bottom.
    positions: [usize; 2],
}

fn is_cheap(op: Op) -> bool {
    op.is_total() && !matches!(op, Op::Math(_))
}

impl Diamond {
    fn at(graph: &Graph, schedule: &Schedule, top: BlockId) -> Option<Self> {
        let Op::Branch(_) = graph[*graph[top].nodes.last()?].op else { return None };
        let ways = [0, 1].map(|way| graph[top].successors[way]);
        let [&[bottom], &[other]] = ways.map(|way| &graph[way].successors[..]) else { return None };
        let is_plain = |&way: &BlockId| graph[graph.exit(way)].op == Op::Goto && graph[way].phis.is_empty();
        (bottom == other && ways.iter().all(is_plain) && schedule.loop_headed_by(bottom).is_none()).then_some(())?;
        let position = |way: BlockId| graph[bottom].predecessors.iter().position(|&from| from == way);
        Some(Self { top, ways, bottom, positions: [position(ways[0])?, position(ways[1])?] })
    }

    fn work<'a>(&self, graph: &'a Graph) -> impl Iterator<Item = NodeId> + Clone + use<'a> {
        self.ways.into_iter().flat_map(|way| &graph[way].nodes[..graph[way].nodes.len() - 1]).copied()
    }

    fn values(&self, graph: &Graph, phi: NodeId) -> [NodeId; 2] {
        self.positions.map(|position| graph[phi].inputs[position])
    }

    fn pays(&self, graph: &Graph, schedule: &Schedule) -> bool {
        let (work, tested) = (self.work(graph), &graph[graph.exit(self.top)].inputs);
        let phis = graph[self.bottom].phis.iter();
        let mut choices = phis.map(|&phi| self.values(graph, phi)).filter(|values| values[0] != values[1]);
        let is_small = work.clone().count() + choices.clone().count() <= MAX_NODES
            && work.clone().all(|node| is_cheap(graph[node].op));
        let [one, other] = self.ways.map(|way| graph[way].frequency);
        // The least or the greatest so far seldom changes, but only without the branch can vectors find it.
        let is_in_loop = schedule.loop_around(self.top.index()).is_some();
        let is_free = |values: [NodeId; 2]| {
            values.iter().all(|&value| graph.integer(value).is_some() || is_in_loop && tested.contains(&value))
        };
        let may_vectorize = || {
            let is_plain =
                |&node: &NodeId| !matches!(graph[node].op, Op::Guard { .. }) && !graph[node].op.is_safepoint();
            let blocks = schedule
                .loop_around(self.top.index())
                .map(|each| &each.blocks)
                .filter(|blocks| blocks.len() <= FEW_BLOCKS);
            blocks.is_some_and(|blocks| {
                let ends =
                    |&&block: &&BlockId| graph[block].successors.iter().any(|&next| schedule.is_exit(block, next));
                blocks.iter().filter(ends).count() == 1
                    && blocks.iter().flat_map(|&block| &graph[block].nodes).all(is_plain)
            })
        };
        is_small
            && (may_vectorize()
                || one.min(other) >= UNPREDICTABLE * (one + other)
                || work.count() == 0 && choices.all(is_free))
    }

    fn convert(self, graph: &mut Graph) {
        let (Self { top, ways, bottom, positions }, exit) = (self, graph.exit(self.top));
        let (Op::Branch(test), tested) = (graph[exit].op, graph[exit].inputs.clone()) else { unreachable!() };
        self.work(graph).collect::<Inputs>().into_iter().for_each(|node| graph.insert_before_exit(top, node));
        (graph[exit].op, graph[exit].inputs) = (Op::Goto, Inputs::new());
        ways.into_iter().for_each(|way| graph[way] = Default::default());
        graph[top].successors = [bottom][..].into();
        graph[bottom].predecessors[positions[0]] = top;
        graph[bottom].predecessors.remove(positions[1]);

        let is_alone = graph[bottom].predecessors.len() == 1;
        for phi in graph[bottom].phis.clone() {
            let [then, otherwise] = self.values(graph, phi);
            let inputs = [tested[0], tested[1], then, otherwise];
            if is_alone {
                (graph[phi].op, graph[phi].inputs) = (Op::Select(test), inputs.into());
                graph.insert_before_exit(top, phi);
            } else {
                graph[phi].inputs[positions[0]] =
                    if then == otherwise { then } else { graph.select(top, test, inputs) };
                graph[phi].inputs.remove(positions[1]);
            }
        }
        if is_alone {
            graph[bottom].phis.clear();
            if graph[bottom].nodes.len() <= SMALL {
                graph.absorb(top, bottom);
            }
        }
    }
}
