//! A graph as text, for `-XX:+PrintIR`.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::{BlockId, Graph, NodeId, Op, Schedule};

impl Graph {
    fn operand(&self, node: NodeId) -> String {
        match (self[node].op, self.integer(node)) {
            (_, Some(value)) => format!("{value}"),
            (Op::Constant(bits), _) => format!("{bits:#x}"),
            (Op::Object(position), _) => format!("object{position}"),
            _ => format!("v{}", node.index()),
        }
    }

    pub fn listing(&self, schedule: &Schedule) -> String {
        let blocks = |blocks: &[BlockId]| blocks.iter().map(|block| format!(" b{}", block.index())).collect::<String>();
        let mut text = String::new();
        for &id in &schedule.order {
            let block = &self[id];
            let (from, to, cold) =
                (blocks(&block.predecessors), blocks(&block.successors), if block.is_cold { " cold" } else { "" });
            text += &format!("b{} (from{from}; to{to}; {:.2}{cold}):\n", id.index(), block.frequency);
            for &id in block.phis.iter().chain(&block.nodes) {
                let node = &self[id];
                let result = node.kind.map(|kind| format!("v{}: {kind:?} = ", id.index())).unwrap_or_default();
                let inputs: Vec<_> = node.inputs.iter().map(|&input| self.operand(input)).collect();
                let state = node
                    .state
                    .map(|state| format!("  @ {:?} {}", self[state].method, self[state].index))
                    .unwrap_or_default();
                text += &format!("    {result}{:?} {}{state}\n", node.op, inputs.join(", "));
            }
        }
        text
    }
}
