//! Simplifies again what other passes have changed. A replaced object's fields turn out to be constants, or values that
//! have been tested already, and a boolean that has become a selection can be looked through.

use alloc::vec;
use alloc::vec::Vec;

use hashbrown::HashMap;
use ibrik_classfile::Kind;

use super::phis;
use crate::ir::{BlockId, Dominance, Graph, Inputs, Interval, NodeId, Op, Order, Schedule, Substitution, Test};

/// Says whether it removed any edge.
pub fn fold(graph: &mut Graph, schedule: &Schedule) -> bool {
    if !schedule.is_reducible {
        return false;
    }
    let (dominance, replacements) = (Dominance::of(graph, schedule), vec![None; graph.nodes.len()]);
    let (functions, tests) = Default::default();
    let mut pass = Pass { graph, dominance, replacements, functions, tests, has_cut: false };
    for &block in &schedule.order {
        let is_header = schedule.loop_headed_by(block).is_some();
        if !is_header {
            pass.guard_before_meeting(block);
        }
        let mut forward = pass.graph[block].predecessors.iter().filter(|&&from| !schedule.is_back_edge(from, block));
        if block == Graph::ENTRY || forward.next().is_some() {
            pass.block(block, is_header);
        } else {
            pass.graph[block].successors.clone().into_iter().for_each(|next| pass.cut(block, next));
            pass.graph[block].phis.clear();
            pass.graph[block].nodes.clear();
        }
    }
    let Pass { graph, replacements, has_cut, .. } = pass;
    if replacements.iter().any(Option::is_some) {
        graph.replace(&replacements);
    }
    if has_cut {
        phis::simplify(graph);
    }
    has_cut
}

struct Pass<'a> {
    graph: &'a mut Graph,
    /// It stays true as edges go.
    dominance: Dominance,
    replacements: Vec<Option<NodeId>>,
    /// The latest node for each function of its inputs.
    functions: HashMap<(Op, Inputs), NodeId>,
    /// By its operands: the latest test that holds from some block on.
    tests: HashMap<[NodeId; 2], (BlockId, Test)>,
    has_cut: bool,
}

impl Pass<'_> {
    fn cut(&mut self, from: BlockId, to: BlockId) {
        self.graph.remove_edge(from, to);
        self.has_cut = true;
    }

    fn resolve(&mut self, node: NodeId) {
        self.graph[node].inputs.iter_mut().for_each(|input| *input = Graph::resolve(&self.replacements, *input));
    }

    /// If a block starts by guarding a phi, the ways that bring it a wrong constant deoptimise at once.
    fn guard_before_meeting(&mut self, block: BlockId) {
        let guard = self.graph[block].nodes[0];
        let Op::Guard { test, is_hoisted: false } = self.graph[guard].op else { return };
        self.resolve(guard);
        let (phi, right) = (self.graph[guard].inputs[0], self.graph[guard].inputs[1]);
        let Some(right) = self.graph.bits(right).filter(|_| self.graph[block].phis.contains(&phi)) else { return };
        self.resolve(phi);
        for way in (0..self.graph[phi].inputs.len()).rev() {
            let graph = &mut *self.graph;
            if graph.bits(graph[phi].inputs[way]).is_some_and(|left| !test.holds(graph.kind(phi), left, right)) {
                let (from, mut substitution) = (
                    graph[block].predecessors[way],
                    Substitution::of_phis(graph, block, |_, each| graph[each].inputs[way]),
                );
                let (exit, state) =
                    (graph.exit(from), graph[guard].state.map(|state| substitution.state(graph, state)));
                (graph[exit].op, graph[exit].state) = (Op::Deoptimize, state);
                self.cut(from, block);
            }
        }
    }

    fn block(&mut self, block: BlockId, is_header: bool) {
        if !is_header {
            let mut phis = core::mem::take(&mut self.graph[block].phis);
            phis.retain(|&phi| {
                self.resolve(phi);
                let inputs = &self.graph[phi].inputs;
                self.replacements[phi.index()] =
                    Some(inputs[0]).filter(|first| inputs.iter().all(|input| input == first));
                self.replacements[phi.index()].is_none()
            });
            self.graph[block].phis = phis;
        }
        if let [from] = self.graph[block].predecessors[..]
            && let exit = &self.graph[self.graph.exit(from)]
            && let Op::Branch(test) = exit.op
        {
            let test = test.negated_unless(self.graph[from].successors[0] == block);
            self.tests.insert([exit.inputs[0], exit.inputs[1]], (block, test));
        }
        let mut nodes = core::mem::take(&mut self.graph[block].nodes);
        nodes.retain(|&node| self.keeps(block, node));
        self.graph[block].nodes = nodes;
    }

    fn keeps(&mut self, block: BlockId, node: NodeId) -> bool {
        self.resolve(node);
        let decided = self.decide(block, node);
        let (op, inputs) = (self.graph[node].op, self.graph[node].inputs.clone());
        let simpler = match (op, decided) {
            (Op::Guard { .. }, Some(true)) => return false,
            (Op::Guard { test, .. }, _) => {
                self.tests.insert([inputs[0], inputs[1]], (block, test));
                None
            }
            (Op::Branch(_), Some(holds)) => {
                self.cut(block, self.graph[block].successors[usize::from(holds)]);
                let next = self.graph[block].successors[0];
                (self.graph[node].op, self.graph[node].inputs, self.graph[next].probability) =
                    (Op::Goto, Inputs::new(), 1.0);
                None
            }
            (Op::Select(_), Some(holds)) => Some(inputs[if holds { 2 } else { 3 }]),
            _ if op.is_function() => self.graph.fold(op, self.graph.kind(node), &inputs).or_else(|| {
                let earlier = self.functions.entry((op, inputs)).or_insert(node);
                if !self.dominance.dominates(self.graph[*earlier].block, block) {
                    *earlier = node;
                }
                Some(*earlier).filter(|&earlier| earlier != node)
            }),
            _ => None,
        };
        self.replacements[node.index()] = simpler;
        simpler.is_none()
    }

    /// Gives a node with a test the most direct one, and says whether that is known to hold.
    fn decide(&mut self, block: BlockId, node: NodeId) -> Option<bool> {
        let graph = &mut *self.graph;
        let (Op::Guard { test, .. } | Op::Branch(test) | Op::Select(test)) = graph[node].op else { return None };
        let (left, right) = (graph[node].inputs[0], graph[node].inputs[1]);
        let (test, left, right) = graph.test_behind(test, left, right).unwrap_or((test, left, right));
        graph[node].inputs[..2].copy_from_slice(&[left, right]);
        if let Op::Guard { test: own, .. } | Op::Branch(own) | Op::Select(own) = &mut graph[node].op {
            *own = test;
        }
        if let Some((one, other)) = graph.bits(left).zip(graph.bits(right)) {
            return Some(test.holds(graph.kind(left), one, other));
        }
        let is_made = matches!(graph[left].op, Op::New(_) | Op::NewArray(_) | Op::Object(_));
        let possible = match graph.kind(left) {
            _ if matches!(test.order, Order::Float(_)) => return None,
            _ if left == right => Test::EQUAL.outcomes(),
            Kind::Reference if is_made && graph.bits(right).is_some() => Test::NOT_EQUAL.outcomes(),
            Kind::Reference => Test::ANY_OUTCOME,
            _ => Interval::within(graph, left, 1).outcomes(test.order, Interval::within(graph, right, 1)),
        };
        let known = self.tests.get(&[left, right]).filter(|known| self.dominance.dominates(known.0, block));
        test.given(possible, known.map(|known| known.1))
    }
}
