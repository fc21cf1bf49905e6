//! The passes over a finished graph, in their order.

mod dead_code;
mod entry_check;
mod escape;
mod folding;
mod frequencies;
mod loops;
mod phis;
mod publication;
mod selects;
mod threading;

use ibrik_runtime::thread::publication::reorders_stores;

pub use self::loops::History;
use crate::ir::{Graph, Schedule};

pub fn optimize(graph: &mut Graph, history: &History, has_vectors: bool) -> Schedule {
    phis::simplify(graph);
    let mut schedule = Schedule::of(graph);
    escape::replace_objects(graph, &schedule);
    reshape(graph, &mut schedule, folding::fold);
    dead_code::remove(graph, &schedule);
    reshape(graph, &mut schedule, threading::thread_branches);
    reshape(graph, &mut schedule, threading::join_blocks);
    frequencies::estimate(graph, &schedule);
    let has_loops = schedule.is_reducible && !schedule.loops.is_empty();
    if has_loops {
        loops::move_out(graph, &mut schedule, history);
        dead_code::remove(graph, &schedule);
    }
    if reshape(graph, &mut schedule, selects::convert_branches) {
        reshape(graph, &mut schedule, folding::fold);
        dead_code::remove(graph, &schedule);
        reshape(graph, &mut schedule, threading::join_blocks);
    }
    if has_loops {
        loops::widen(graph, &mut schedule, has_vectors);
        dead_code::remove(graph, &schedule);
    }
    entry_check::remove_if_leaf(graph, &schedule);
    if reorders_stores() {
        publication::place_fences(graph, &schedule);
    }
    schedule
}

/// Runs a pass that says whether it has changed the edges, and then renews the schedule.
fn reshape(graph: &mut Graph, schedule: &mut Schedule, pass: fn(&mut Graph, &Schedule) -> bool) -> bool {
    let has_changed = pass(graph, schedule);
    if has_changed {
        *schedule = Schedule::of(graph);
    }
    has_changed
}
