//! The passes over a finished graph, in their order.

mod dead_code;
mod entry_check;
mod escape;
mod frequencies;
mod hoist;
mod phis;
mod publication;
mod range_checks;
mod threading;

use ibrik_runtime::compiled::Request;
use ibrik_runtime::thread::publication::reorders_stores;

use crate::ir::{BlockId, Graph, Loop, NodeId, Schedule, StateId};

/// Each round frees the objects that only those of the round before held.
const ESCAPE_ROUNDS: usize = 3;

pub fn optimize(graph: &mut Graph, request: &Request) -> Schedule {
    phis::simplify(graph);
    let schedule = Schedule::of(graph);
    for _ in 0..ESCAPE_ROUNDS {
        if !escape::replace_objects(graph, &schedule) {
            break;
        }
        dead_code::remove(graph, &schedule);
        phis::simplify(graph);
    }
    frequencies::estimate(graph, &schedule);
    let mut members = alloc::vec![false; graph.blocks.len()];
    let mut for_each_loop = |graph: &mut Graph, pass: &dyn Fn(&mut Graph, &LoopView)| {
        for each in &schedule.loops {
            each.blocks.iter().for_each(|block| members[block.index()] = true);
            if let Some(view) = LoopView::new(graph, each, &members, request) {
                pass(graph, &view);
            }
            each.blocks.iter().for_each(|block| members[block.index()] = false);
        }
    };
    for_each_loop(graph, &hoist::hoist_invariants);
    // An access that has lost its range check must not move any more.
    for_each_loop(graph, &range_checks::predicate);
    graph.blocks.iter_mut().for_each(|block| block.entry_state = None);
    entry_check::remove_if_leaf(graph, &schedule);
    dead_code::remove(graph, &schedule);
    let schedule = if threading::thread_branches(graph, &schedule) { Schedule::of(graph) } else { schedule };
    if reorders_stores() {
        publication::place_fences(graph, &schedule);
    }
    schedule
}

/// A loop with one way in.
struct LoopView<'a> {
    blocks: &'a [BlockId],
    members: &'a [bool],
    preheader: BlockId,
    /// The state for guards that move to the preheader, if any may.
    entry_state: Option<StateId>,
}

impl<'a> LoopView<'a> {
    /// A block that runs in fewer of the loop's turns gives nothing to the preheader.
    const USUAL: f32 = 0.3;

    fn new(graph: &Graph, each: &'a Loop, members: &'a [bool], request: &Request) -> Option<Self> {
        let header = &graph[each.blocks[0]];
        let (&preheader, latches) = header.predecessors.split_first()?;
        let has_one_way_in = !members[preheader.index()] && latches.iter().all(|latch| members[latch.index()]);
        has_one_way_in.then(|| Self {
            blocks: &each.blocks,
            members,
            preheader,
            entry_state: header.entry_state.filter(|_| request.hoists),
        })
    }

    fn header(&self) -> BlockId {
        self.blocks[0]
    }

    fn contains(&self, block: BlockId) -> bool {
        self.members[block.index()]
    }

    fn is_invariant(&self, graph: &Graph, node: NodeId) -> bool {
        graph[node].op.is_constant() || !self.contains(graph[node].block)
    }

    fn is_usual(&self, graph: &Graph, block: BlockId) -> bool {
        !graph[block].is_cold && graph[block].frequency >= Self::USUAL * graph[self.header()].frequency
    }

    /// How often the loop turns for each time that it is entered.
    fn turns(&self, graph: &Graph) -> f32 {
        graph[self.header()].frequency / graph[self.preheader].frequency.max(f32::MIN_POSITIVE)
    }
}
