//! Keeps in registers, for a hot innermost loop, the constants that take more than one instruction to make.

use alloc::vec::Vec;

use ibrik_classfile::Kind;

use super::LoopView;
use crate::ir::{Graph, NodeId, Op};

const MIN_TURNS: f32 = 3.0;
const MAX_OBJECTS: usize = 3;
const MAX_FLOATS: usize = 6;

pub fn keep_constants(graph: &mut Graph, view: &LoopView) {
    if view.turns(graph) < MIN_TURNS || view.nodes(graph).any(|node| graph[node].op.is_call()) {
        return;
    }
    let nodes: Vec<NodeId> = view.nodes(graph).filter(|&node| view.is_usual(graph, graph[node].block)).collect();
    // Each constant with its copy: objects, and floating-point numbers.
    let mut kept: [Vec<(NodeId, NodeId)>; 2] = Default::default();
    for node in nodes {
        for (position, input) in graph[node].inputs.clone().into_iter().enumerate() {
            let (kept, most) = match (graph[input].op, graph.kind(input), graph[node].op) {
                (Op::Object(_), _, Op::Load(_) | Op::Store(_)) if position == 0 => (&mut kept[0], MAX_OBJECTS),
                (Op::Constant(1..), Kind::Float | Kind::Double, _) => (&mut kept[1], MAX_FLOATS),
                _ => continue,
            };
            if kept.len() < most && kept.iter().all(|each| each.0 != input) {
                kept.push((input, graph.compute(view.preheader(graph), Op::Copy, graph.kind(input), &[input])));
            }
            graph[node].inputs[position] = kept.iter().find(|each| each.0 == input).map_or(input, |each| each.1);
        }
    }
}
