//! Makes a long counted loop run in strips, and poll only between them.

use ibrik_classfile::Kind;
use ibrik_classfile::bytecode::BinaryOperation;

use super::counter::Counter;
use super::{LoopView, is_repeatable};
use crate::ir::{Graph, Op};

/// Starting a strip costs as much as this many polls.
pub const MIN_TURNS: f32 = 6.0;
/// About so many nodes run between two polls, which takes some tens of microseconds.
const WORK: usize = 1 << 19;
/// A poll is a negligible part of a turn with more nodes.
const MAX_NODES: usize = 400;

/// How many turns may pass without a poll, if each takes a short time. It is a power of two, to suit vectors.
pub fn turns_between_polls(graph: &Graph, view: &LoopView) -> Option<i64> {
    view.poll(graph).filter(|_| view.is_innermost())?;
    let is_quick =
        |op: Op| is_repeatable(op) || matches!(op, Op::Load(_) | Op::Store(_) | Op::Switch(_) | Op::KeepAlive);
    let size = view.nodes(graph).count();
    let is_simple = size <= MAX_NODES && view.nodes(graph).all(|node| is_quick(graph[node].op));
    is_simple.then(|| (WORK / size.next_power_of_two().max(16)) as i64)
}

/// The counter is steady. The turn in which a strip ends starts again in the next.
pub fn divide(graph: &mut Graph, view: &LoopView, mut counter: Counter, turns: i64) {
    let (header, kind) = (view.header(), graph.kind(counter.value));
    let is_at_top = counter.block == header && graph[header].nodes.iter().all(|&node| is_repeatable(graph[node].op));
    // A long step could overflow when it is multiplied.
    let length = counter.step.times(turns).filter(|length| match length.terms[..] {
        [] => true,
        [(step, factor)] => graph.kind(step) == Kind::Int && factor.abs() == turns,
        _ => false,
    });
    let Some(length) = length.filter(|_| is_at_top) else { return };
    let outer = view.add_outer_header(graph);

    // The end of a strip leads to the true test, and from there to the poll.
    let (exit, poll) = (graph[header].successors[1 - counter.way], graph[header].nodes.remove(0));
    let (between, again) = (graph.add_block_like(outer, 1.0), graph.add_block_like(outer, 0.001));
    graph[header].successors[1 - counter.way] = between;
    graph[between].predecessors.push(header);
    graph[exit].predecessors.clear();
    graph.push(between, Op::Goto, None, &[]);
    graph.end_with_branch(between, counter.test, [counter.value, counter.limit], [again, exit]);
    graph[again].is_cold = true;
    graph.end_with_jump(again, outer);
    graph.insert_before_exit(again, poll);
    for (copy, phi) in graph[outer].phis.clone().into_iter().zip(graph[header].phis.clone()) {
        graph[copy].inputs.push(phi);
    }

    let first = view.first_value(graph, counter.value);
    let [first, limit] = [first, counter.limit].map(|value| graph.convert(outer, value, Kind::Long));
    let length = length.emit(graph, outer, Kind::Long);
    let end = graph.binary(outer, BinaryOperation::Add, first, length);
    // Where the loop does not turn at all, nothing has been required of the step.
    let narrow_end = graph.convert(outer, end, kind);
    let nearer = graph.select(outer, counter.short_of(), [end, limit, narrow_end, counter.limit]);
    let is_sure = kind == Kind::Int && counter.step.as_constant().is_some();
    counter.limit =
        if is_sure { nearer } else { graph.select(outer, counter.test, [first, limit, nearer, counter.limit]) };
    counter.update_branch(graph);
}
