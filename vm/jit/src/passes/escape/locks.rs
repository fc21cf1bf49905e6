//! Whether an object's locks nest so that every point of the code knows how often it is held.

use alloc::vec;

use super::objects::Object;
use crate::ir::{Graph, Op, Schedule};

pub fn are_balanced(graph: &Graph, schedule: &Schedule, object: &Object) -> bool {
    let (home, mut changes) = (graph[object.node].block, object.locks.iter().peekable());
    let mut depths = vec![None; graph.blocks.len()];
    depths[home.index()] = Some(0);
    for &block in &schedule.order[schedule.position[home.index()] as usize..] {
        let Some(mut depth) = depths[block.index()] else { continue };
        while let Some((_, change)) = changes.next_if(|change| change.0 == block) {
            depth += change;
            if depth < 0 {
                return false;
            }
        }
        let agrees = graph[block].successors.iter().all(|next| *depths[next.index()].get_or_insert(depth) == depth);
        if !agrees || depth > 0 && graph[graph.exit(block)].op == Op::Return {
            return false;
        }
    }
    true
}
