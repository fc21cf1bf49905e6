//! Removes the phis that only ever have one value.

use alloc::vec;
use alloc::vec::Vec;

use crate::ir::{Graph, NodeId};

pub fn simplify(graph: &mut Graph) {
    let mut replacements: Vec<Option<NodeId>> = vec![None; graph.nodes.len()];
    let mut rounds = 0;
    loop {
        let mut has_changed = false;
        for block in &mut graph.blocks {
            block.phis.retain(|&phi| {
                let mut values = graph.nodes[phi.index()]
                    .inputs
                    .iter()
                    .map(|&input| Graph::resolve(&replacements, input))
                    .filter(|&value| value != phi);
                let only = values.next().filter(|&first| values.all(|other| other == first));
                replacements[phi.index()] = only;
                has_changed |= only.is_some();
                only.is_none()
            });
        }
        if !has_changed {
            break;
        }
        rounds += 1;
    }
    if rounds > 0 {
        graph.replace(&replacements);
    }
}
