//! Loops with few turns, all known: each turn is parsed in its own right, with its counter as a constant.

use alloc::vec::Vec;

use ibrik_classfile::bytecode::{Condition, Instruction};

use crate::build::Builder;
use crate::build::scope::{Progress, SIGNIFICANT};

const MAX_TURNS: usize = 16;
/// The instructions of all turns together.
const MAX_WEIGHT: usize = 400;
/// A call may be inlined, so it weighs as much as this many instructions.
const CALL_WEIGHT: usize = 50;
/// An inner loop may be unrolled too, so it makes the body so many times heavier.
const NEST_FACTOR: usize = 3;
/// The rest of a loop stays one once the graph is so large.
const MAX_NODES: usize = 1500;

impl Builder<'_> {
    /// Whether the next turn of the loop that `header` starts is parsed as straight code. If so, the header
    /// waits for a path again, and the only edge back brings the parser here for the turn after.
    pub(super) fn unrolls_turn(&mut self, header: usize) -> bool {
        let Some(each) = self.scope.schedule.loop_around(header) else { return false };
        // An earlier turn may have been parsed.
        each.blocks[1..].iter().for_each(|&block| self.scope.progress[block] = Progress::Waiting(Vec::new()));
        let unrolls = self.graph.nodes.len() < MAX_NODES
            && self.turns_left(&each.blocks).is_some_and(|turns| turns * self.weight(&each.blocks) <= MAX_WEIGHT);
        if unrolls {
            self.scope.progress[header] = Progress::Waiting(Vec::new());
        }
        unrolls
    }

    fn weight(&self, blocks: &[usize]) -> usize {
        let weigh = |instruction: &Instruction| match instruction {
            Instruction::InvokeVirtual(_)
            | Instruction::InvokeSpecial(_)
            | Instruction::InvokeStatic(_)
            | Instruction::InvokeInterface(_)
            | Instruction::InvokeDynamic(_) => CALL_WEIGHT,
            _ => 1,
        };
        let is_nested =
            |&block: &usize| self.scope.schedule.loop_around(block).is_some_and(|inner| inner.blocks[0] != blocks[0]);
        let weight: usize = blocks.iter().flat_map(|&block| self.scope.instructions_of(block)).map(weigh).sum();
        weight * if blocks.iter().any(is_nested) { NEST_FACTOR } else { 1 }
    }

    /// For a hot loop that starts by comparing a counter with a constant, and steps that counter only at its end.
    fn turns_left(&self, blocks: &[usize]) -> Option<usize> {
        let (scope, header, last) = (&self.scope, blocks[0], blocks[blocks.len() - 1]);
        let local = |slot: u16| scope.frame.locals[usize::from(slot)];
        let &[Instruction::Load(_, counter), ref rest @ ..] = self.scope.instructions_of(header) else { return None };
        let first = self.graph.integer(local(counter)?)?;
        let (limit_slot, limit, condition, exit): (_, _, Condition, _) = match *rest {
            [Instruction::If(condition, exit)] => (None, 0, condition, exit),
            [Instruction::Int(limit), Instruction::IfCompare(condition, exit)] => (None, limit, condition, exit),
            [Instruction::Load(_, slot), Instruction::IfCompare(condition, exit)] => {
                (Some(slot), self.graph.integer(local(slot)?)? as i32, condition, exit)
            }
            _ => return None,
        };
        let &[.., Instruction::Increment(stepped, step), Instruction::Goto(_)] = self.scope.instructions_of(last)
        else {
            return None;
        };
        let changes = blocks.iter().flat_map(|&block| self.scope.instructions_of(block)).filter(|each| {
            matches!(**each, Instruction::Store(_, slot) | Instruction::Increment(slot, _)
                if slot == counter || Some(slot) == limit_slot)
        });
        let leads_back = |&block: &usize| {
            scope
                .frames
                .successors(block)
                .iter()
                .chain(scope.frames.handler_blocks(block))
                .any(|&to| to as usize == header)
        };
        let profile = scope.routine.branch_profile(scope.frames.block_range(header).end - 1);
        let is_hot = profile.not_taken >= SIGNIFICANT && profile.not_taken as f32 * scope.unit_frequency >= 1.0;
        let is_regular = stepped == counter
            && changes.count() == 1
            && !blocks[..blocks.len() - 1].iter().any(leads_back)
            && !blocks.contains(&scope.frames.block_of(exit));
        let ends = |&turn: &usize| condition.holds((first as i32).wrapping_add(turn as i32 * i32::from(step)), limit);
        (0..=MAX_TURNS).find(ends).filter(|_| is_hot && is_regular)
    }
}
