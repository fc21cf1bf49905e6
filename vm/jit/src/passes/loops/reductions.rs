//! Recognises the integers that a loop only accumulates, so that each lane can take a share of the turns.

use hashbrown::HashMap;
use ibrik_classfile::Kind;
use ibrik_classfile::bytecode::BinaryOperation::{Add, And, Or, Subtract, Xor};
use ibrik_classfile::bytecode::Condition;
use ibrik_runtime::intrinsics::Math;

use super::LoopView;
use super::linear::as_multiple;
use crate::ir::vectors::Fold;
use crate::ir::{Graph, NodeId, Op, Order};

/// If the node selects the lesser or the greater of two integers, which.
pub fn as_extreme(graph: &Graph, node: NodeId) -> Option<Math> {
    let (Op::Select(test), &[left, right, then, otherwise]) = (graph[node].op, &graph[node].inputs[..]) else {
        return None;
    };
    let prefers_less = match test.condition {
        _ if test.order != Order::Signed || !matches!(graph.kind(node), Kind::Int | Kind::Long) => return None,
        Condition::Less | Condition::LessOrEqual => true,
        Condition::Greater | Condition::GreaterOrEqual => false,
        Condition::Equal | Condition::NotEqual => return None,
    };
    let keeps_order = (then, otherwise) == (left, right);
    (keeps_order || (then, otherwise) == (right, left)).then_some(if prefers_less == keeps_order {
        Math::Minimum
    } else {
        Math::Maximum
    })
}

/// How a value depends on a phi: not at all, as the phi itself, or by a fold.
#[derive(Clone, Copy, PartialEq)]
enum Share {
    Nothing,
    Whole,
    By(Fold),
}

impl Share {
    fn factor(self) -> Option<i64> {
        match self {
            Self::Nothing => Some(0),
            Self::Whole => Some(1),
            Self::By(Fold::Sum(factor)) => Some(factor),
            Self::By(_) => None,
        }
    }

    /// For the result of `fold` on this and on something else.
    fn folded(self, other: Self, fold: Fold) -> Option<Self> {
        let only = if other == Self::Nothing { self } else { (self == Self::Nothing).then_some(other)? };
        (only == Self::Whole || only == Self::By(fold)).then_some(Self::By(fold))
    }
}

/// How the loop accumulates in a phi, if nothing else that it does depends on the phi.
pub fn fold_of(graph: &Graph, view: &LoopView, phi: NodeId) -> Option<Fold> {
    matches!(graph.kind(phi), Kind::Int | Kind::Long).then_some(())?;
    let mut shares = HashMap::<NodeId, Share>::from_iter([(phi, Share::Whole)]);
    for node in view.nodes(graph) {
        let inputs = &graph[node].inputs;
        if !inputs.iter().any(|input| shares.contains_key(input)) {
            continue;
        }
        let share = |position: usize| shares.get(&inputs[position]).copied().unwrap_or(Share::Nothing);
        let sum = |factor: i64| Share::By(Fold::Sum(factor));
        let own = match (graph[node].op, as_multiple(graph, node), as_extreme(graph, node)) {
            (_, Some((_, factor)), _) => sum(share(0).factor()?.wrapping_mul(factor)),
            (_, _, Some(extreme)) => share(0).folded(share(1), Fold::Extreme(extreme))?,
            (Op::Binary(Add), ..) => sum(share(0).factor()?.wrapping_add(share(1).factor()?)),
            (Op::Binary(Subtract), ..) => sum(share(0).factor()?.wrapping_sub(share(1).factor()?)),
            (Op::Binary(operation @ (And | Or | Xor)), ..) => share(0).folded(share(1), Fold::Bitwise(operation))?,
            (Op::Select(_), ..) if share(0) == Share::Nothing && share(1) == Share::Nothing => {
                match (share(2), share(3)) {
                    (one, other) if one == other => one,
                    (Share::Whole, by @ Share::By(fold)) | (by @ Share::By(fold), Share::Whole) => {
                        fold.factor().is_none().then_some(by)?
                    }
                    _ => return None,
                }
            }
            _ => return None,
        };
        shares.insert(node, own);
    }
    let mut others = graph[view.header()].phis.iter().filter(|&&other| other != phi);
    let is_private = !others.any(|&other| shares.contains_key(&graph[other].inputs[1]));
    match shares.get(&graph[phi].inputs[1]) {
        Some(&Share::By(fold)) if is_private => Some(fold),
        _ => None,
    }
}
