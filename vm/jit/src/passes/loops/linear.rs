//! Sums of multiples of values.

use ibrik_classfile::Kind;
use ibrik_classfile::bytecode::BinaryOperation::{Add, Multiply, ShiftLeft, Subtract};
use smallvec::SmallVec;

use super::LoopView;
use crate::ir::{BlockId, Graph, NodeId, Op};

/// So many nodes are taken apart for one sum.
const EXPANDED: u32 = 16;

/// Its arithmetic is exact, and gives `None` where that would overflow a long.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Linear {
    /// Ints or longs in the order of their numbers, each with a factor that is not 0.
    pub terms: SmallVec<[(NodeId, i64); 3]>,
    pub constant: i64,
}

impl From<i64> for Linear {
    fn from(constant: i64) -> Self {
        Self { terms: SmallVec::new(), constant }
    }
}

/// If the node multiplies something by a constant, the two.
pub fn as_multiple(graph: &Graph, node: NodeId) -> Option<(NodeId, i64)> {
    let (inputs, width) = (&graph[node].inputs, if graph[node].kind? == Kind::Int { 32 } else { 64 });
    let factor = match graph[node].op {
        Op::Negate => -1,
        Op::Binary(Multiply) => graph.integer(inputs[1])?,
        Op::Binary(ShiftLeft) => 1 << (graph.integer(inputs[1])? & (width - 1)),
        _ => return None,
    };
    Some((inputs[0], factor))
}

impl Linear {
    pub fn term(graph: &Graph, node: NodeId) -> Self {
        graph.integer(node).map_or_else(|| Self { terms: [(node, 1)][..].into(), constant: 0 }, Self::from)
    }

    /// An int or long of a loop, up to overflow, in terms of the header's phis and of what is invariant.
    pub fn of(graph: &Graph, view: &LoopView, node: NodeId) -> Option<Self> {
        Self::expand(graph, view, node, &|term| view.carries(graph, term), &mut { EXPANDED })
    }

    /// Likewise, in terms of anything that the loop does not compute by adding and scaling.
    pub fn of_any(graph: &Graph, view: &LoopView, node: NodeId) -> Option<Self> {
        Self::expand(graph, view, node, &|_| true, &mut { EXPANDED })
    }

    fn expand(
        graph: &Graph,
        view: &LoopView,
        node: NodeId,
        is_term: &dyn Fn(NodeId) -> bool,
        budget: &mut u32,
    ) -> Option<Self> {
        if view.is_invariant(graph, node) {
            return Some(Self::term(graph, node));
        }
        *budget = budget.checked_sub(1)?;
        let mut expand = |node: NodeId| Self::expand(graph, view, node, is_term, budget);
        let inputs = &graph[node].inputs;
        match (graph[node].op, as_multiple(graph, node)) {
            (_, Some((base, factor))) => expand(base)?.times(factor),
            (Op::Binary(Add), _) => expand(inputs[0])?.plus(&expand(inputs[1])?),
            (Op::Binary(Subtract), _) => expand(inputs[0])?.minus(&expand(inputs[1])?),
            _ => is_term(node).then(|| Self::term(graph, node)),
        }
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn is_invariant(&self, graph: &Graph, view: &LoopView) -> bool {
        self.terms.iter().all(|term| view.is_invariant(graph, term.0))
    }

    pub fn plus_multiple(&self, other: &Self, times: i64) -> Option<Self> {
        let mut sum = self.offset(other.constant.checked_mul(times)?)?;
        for &(node, factor) in &other.terms {
            let factor = factor.checked_mul(times)?;
            match sum.terms.binary_search_by_key(&node, |term| term.0) {
                Ok(place) => sum.terms[place].1 = sum.terms[place].1.checked_add(factor)?,
                Err(place) => sum.terms.insert(place, (node, factor)),
            }
        }
        sum.terms.retain(|term| term.1 != 0);
        Some(sum)
    }

    pub fn plus(&self, other: &Self) -> Option<Self> {
        self.plus_multiple(other, 1)
    }

    pub fn minus(&self, other: &Self) -> Option<Self> {
        self.plus_multiple(other, -1)
    }

    pub fn times(&self, factor: i64) -> Option<Self> {
        Self::default().plus_multiple(self, factor)
    }

    pub fn offset(&self, constant: i64) -> Option<Self> {
        Some(Self { terms: self.terms.clone(), constant: self.constant.checked_add(constant)? })
    }

    /// Computes it at the end of a block, as an int or a long.
    pub fn emit(&self, graph: &mut Graph, block: BlockId, kind: Kind) -> NodeId {
        let mut sum = graph.constant(kind, 0);
        let (added, subtracted) =
            (self.terms.iter().filter(|term| term.1 > 0), self.terms.iter().filter(|term| term.1 < 0));
        for &(node, factor) in added.chain(subtracted) {
            let (value, magnitude) = (graph.convert(block, node, kind), factor.unsigned_abs());
            let multiple = match magnitude.is_power_of_two() && magnitude.ilog2() < 32 {
                true => graph.binary_with(block, ShiftLeft, value, magnitude.ilog2().into()),
                false => graph.binary_with(block, Multiply, value, magnitude as i64),
            };
            sum = graph.binary(block, if factor > 0 { Add } else { Subtract }, sum, multiple);
        }
        graph.binary_with(block, Add, sum, self.constant)
    }
}
