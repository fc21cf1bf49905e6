//! Partial escape analysis. An object that is only read, written, compared and locked becomes the values of its fields.
//! Frame states describe it as virtual, and a deoptimisation makes it after all. If it escapes only on rarer paths, it is
//! made at the start of those.

mod locks;
mod objects;
mod plan;
mod ranges;
mod replace;

use super::{dead_code, frequencies, phis};
use crate::ir::{Graph, Op, Schedule};

/// Each round frees the objects that only those of the round before held.
const ROUNDS: usize = 4;

pub fn replace_objects(graph: &mut Graph, schedule: &Schedule) {
    let allocates = graph.nodes.iter().any(|node| matches!(node.op, Op::New(_) | Op::NewArray(_) | Op::Box(_)));
    if allocates && schedule.is_reducible {
        frequencies::estimate(graph, schedule);
        replace_in_rounds(graph, schedule);
    }
    // A branch has had its state only so that objects could be made after it.
    graph.nodes.iter_mut().filter(|node| matches!(node.op, Op::Branch(_))).for_each(|node| node.state = None);
}

fn replace_in_rounds(graph: &mut Graph, schedule: &Schedule) {
    for _ in 0..ROUNDS {
        let Some(plan) = plan::make(graph, schedule) else { break };
        let has_freed_more = replace::carry_out(graph, schedule, &plan);
        dead_code::remove(graph, schedule);
        phis::simplify(graph);
        if !has_freed_more {
            break;
        }
    }
}
