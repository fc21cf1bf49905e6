//! Works out how often each block runs from the probabilities of the branches, and which blocks are cold.

use alloc::vec;

use crate::ir::{BlockId, Graph, Schedule};

/// A block is cold if it runs this rarely for each turn of its loop, or for each call if it is in none.
const COLD: f32 = 0.005;
/// A loop that has never been left is taken to turn so often.
const MOST_TURNS: f32 = 10_000.0;

pub fn estimate(graph: &mut Graph, schedule: &Schedule) {
    // By header: how often its loop turns each time that it is entered. Inner loops are measured first.
    let mut turns = vec![1.0; graph.blocks.len()];
    let mut enclosing = vec![Graph::ENTRY; graph.blocks.len()];
    for each in &schedule.loops {
        let header = each.blocks[0];
        propagate(graph, schedule, &each.blocks, &turns);
        let latches = graph[header]
            .predecessors
            .iter()
            .filter(|&&from| schedule.is_reachable(from) && schedule.is_back_edge(from, header));
        let again: f32 = latches.map(|&latch| graph[latch].frequency).sum();
        turns[header.index()] = 1.0 / (1.0 - again).max(1.0 / MOST_TURNS);
        each.blocks[1..].iter().for_each(|block| {
            let header_of_block = &mut enclosing[block.index()];
            *header_of_block = if *header_of_block == Graph::ENTRY { header } else { *header_of_block };
        });
    }
    propagate(graph, schedule, &schedule.order, &turns);
    for &block in &schedule.order[1..] {
        let around = &graph[enclosing[block.index()]];
        let is_rare = graph[block].frequency < COLD * around.frequency;
        // A rare path that leads into a long loop may still be where the time goes.
        let is_unimportant = around.is_cold && graph[block].frequency < 1.0;
        graph[block].is_cold = is_rare || is_unimportant || graph[graph.exit(block)].op == crate::ir::Op::Deoptimize;
    }
}

/// Gives `blocks` their frequencies for one run of the first.
fn propagate(graph: &mut Graph, schedule: &Schedule, blocks: &[BlockId], turns: &[f32]) {
    graph[blocks[0]].frequency = 1.0;
    for &block in &blocks[1..] {
        let forward = graph[block].predecessors.iter().filter(|&&from| !schedule.is_back_edge(from, block));
        let arriving: f32 = forward.map(|&from| graph[from].frequency).sum();
        graph[block].frequency = (arriving * graph[block].probability * turns[block.index()]).min(1e30);
    }
}
