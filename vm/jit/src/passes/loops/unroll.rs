//! Puts before a small counted loop a copy that does several turns for one test. The loop itself does the rest.
//!
//! A turn of the copy that would leave the loop has done nothing yet, so the loop itself runs it again. Thus the code
//! after the loop knows nothing of the copy.

use alloc::vec::Vec;

use hashbrown::HashMap;
use ibrik_classfile::bytecode::BinaryOperation::Add;

use super::counter::Counter;
use super::{LoopView, is_repeatable};
use crate::ir::{BlockId, Graph, Inputs, Interval, NodeId, Op, Substitution};

/// The nodes of all the turns in the copy.
const MAX_NODES: usize = 56;
const MAX_FACTOR: usize = 4;
/// The copy must turn so often itself, since it has an end of its own to predict.
const MIN_ROUNDS: f32 = 6.0;
/// Only a loop that makes up so many turns for each call of its method is worth the code.
const MIN_FREQUENCY: f32 = 16.0;

pub fn unroll(graph: &mut Graph, view: &LoopView, counter: &Counter) {
    let (header, turns) = (view.header(), view.turns(graph));
    let most = (MAX_NODES / view.nodes(graph).count()).min((turns / MIN_ROUNDS) as usize).min(MAX_FACTOR);
    let is_hot = most >= 2 && !graph[header].is_cold && graph[header].frequency >= MIN_FREQUENCY;
    let Some(step) = counter.step.as_constant().filter(|_| is_hot && can_copy(graph, view, counter)) else { return };
    let (factor, preheader) = (1 << most.ilog2(), view.preheader(graph));

    // The copy goes on while its last turn would pass the test. The bound must not overflow.
    let (kind, reach) = (graph.kind(counter.limit), step * (factor - 1) - counter.slack() - counter.direction());
    let any = Interval::of_kind(kind);
    let edge = graph.constant(kind, if step > 0 { any.least + reach } else { any.most + reach } as u64);
    let is_safe =
        Interval::of(graph, counter.limit).plus(Interval::new(-reach, -reach)).is_some_and(|bound| any.contains(bound));
    let limit = if is_safe {
        counter.limit
    } else {
        graph.select(preheader, counter.short_of(), [counter.limit, edge, edge, counter.limit])
    };
    let bound = graph.binary_with(preheader, Add, limit, -reach);

    let top = view.add_outer_header(graph);
    let phis: Vec<NodeId> = graph[top].phis.clone();
    let tested = view.first_value(graph, counter.value);
    let rest = graph.split_exit(top);
    let share = 1.0 / factor as f32;
    let (mut block, done) = (graph.add_block_like(header, share), graph.add_block_like(preheader, 1.0));
    graph[top].frequency = graph[block].frequency;
    graph.end_with_branch(top, counter.short_of(), [tested, bound], [block, done]);

    let mut copier = Copier { graph, view, counter, share, exits: [(done, phis.clone())].into() };
    let mut values = phis.clone();
    for _ in 0..factor {
        (block, values) = copier.copy_turn(block, &values);
    }
    let exits = copier.exits;
    graph.end_with_jump(block, top);
    phis.iter().zip(values).for_each(|(&phi, value)| graph[phi].inputs.push(value));
    exits.iter().for_each(|&(exit, _)| graph.end_with_jump(exit, rest));
    for (position, phi) in graph[header].phis.clone().into_iter().enumerate() {
        let inputs: Inputs = exits.iter().map(|exit| exit.1[position]).collect();
        graph[phi].inputs[0] = if let [only] = inputs[..] { only } else { graph.add_phi(rest, &inputs) };
    }
    view.blocks().iter().for_each(|&block| graph[block].frequency *= factor as f32 / turns / 2.0);
}

fn can_copy(graph: &Graph, view: &LoopView, counter: &Counter) -> bool {
    let leaves = |&block: &BlockId| graph[block].successors.iter().any(|&next| !view.contains(next));
    let before_last_exit = &view.blocks()[..=view.blocks().iter().rposition(leaves).expect("the counter ends it")];
    counter.block == view.header()
        && view.latches(graph).len() == 1
        && before_last_exit.iter().flat_map(|&block| &graph[block].nodes).all(|&node| is_repeatable(graph[node].op))
        && view.nodes(graph).all(|node| !matches!(graph[node].op, Op::Switch(_)))
}

struct Copier<'a> {
    graph: &'a mut Graph,
    view: &'a LoopView<'a>,
    counter: &'a Counter,
    /// Of a block's frequency, for each of its copies.
    share: f32,
    /// The open blocks that lead to the loop itself, each with the values for its phis.
    exits: Vec<(BlockId, Vec<NodeId>)>,
}

impl Copier<'_> {
    /// Continues an open block by a turn with these values for the phis. Gives the same two for the next.
    fn copy_turn(&mut self, start: BlockId, values: &[NodeId]) -> (BlockId, Vec<NodeId>) {
        let (view, header) = (self.view, self.view.header());
        let (body, latch) = (self.counter.body(self.graph), view.latches(self.graph)[0]);
        let mut substitution = Substitution::of_phis(self.graph, header, |position, _| values[position]);
        let mut copies = HashMap::<BlockId, BlockId>::new();
        for &block in view.blocks() {
            copies.insert(
                block,
                if block == header || block == body { start } else { self.graph.add_block_like(block, self.share) },
            );
        }
        for &block in view.blocks() {
            let copy = copies[&block];
            if copy != start {
                self.graph[copy].predecessors =
                    self.graph[block].predecessors.iter().map(|from| copies[from]).collect();
                for phi in self.graph[block].phis.clone() {
                    let inputs: Inputs = self.graph[phi].inputs.iter().map(|&input| substitution.get(input)).collect();
                    substitution.insert(phi, self.graph.add_phi(copy, &inputs));
                }
            }
            let goes_on = block == header || block == latch;
            for position in 0..self.graph[block].nodes.len() - usize::from(goes_on) {
                let node = self.graph[block].nodes[position];
                let new = self.copy_node(copy, node, &mut substitution);
                substitution.insert(node, new);
            }
            for next in self.graph[block].successors.clone().into_iter().filter(|_| !goes_on) {
                if let Some(&next) = copies.get(&next) {
                    self.graph[copy].successors.push(next);
                } else {
                    let exit = self.graph.add_block_like(next, self.share);
                    self.graph.add_edge(copy, exit);
                    self.exits.push((exit, values.to_vec()));
                }
            }
        }
        (
            copies[&latch],
            self.graph[header].phis.iter().map(|&phi| substitution.get(self.graph[phi].inputs[1])).collect(),
        )
    }

    /// Constants move to the end of a sum, so that the turns share the rest of it.
    fn copy_node(&mut self, block: BlockId, node: NodeId, substitution: &mut Substitution) -> NodeId {
        let graph = &mut *self.graph;
        let (op, kind) = (graph[node].op, graph[node].kind);
        let inputs: Inputs = graph[node].inputs.iter().map(|&input| substitution.get(input)).collect();
        let is_moving_sum =
            |graph: &Graph, input| graph.as_sum(input).is_some() && !graph[node].inputs.contains(&input);
        if let (Op::Binary(Add), Some(kind)) = (op, kind)
            && inputs.iter().any(|&input| is_moving_sum(graph, input))
        {
            let part =
                |input: NodeId| graph.as_sum(input).filter(|_| is_moving_sum(graph, input)).unwrap_or((input, 0));
            let [(left, one), (right, other)] = [part(inputs[0]), part(inputs[1])];
            let (base, constant) = match graph.integer(right) {
                Some(constant) => (left, constant),
                None => (graph.push(block, op, Some(kind), &[left, right]), other),
            };
            let inputs = [base, graph.constant(kind, one.wrapping_add(constant) as u64)];
            return graph.fold(op, kind, &inputs).unwrap_or_else(|| graph.push(block, op, Some(kind), &inputs));
        }
        let copy = graph.push(block, op, kind, &inputs);
        graph[copy].state = graph[node].state.map(|state| substitution.state(graph, state));
        copy
    }
}
