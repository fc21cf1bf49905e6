//! Inlines the subroutines of old class files.
//!
//! Each `jsr` gets its own copy of the instructions that can be reached from its target, through handlers too, and
//! that no caller on the way there already owns. So a jump or an exception that leaves a subroutine lands in the
//! caller's copy, and only what is private to the subroutine is repeated.

use alloc::vec;
use alloc::vec::Vec;

use super::{Body, Handler, Instruction, Kind};
use crate::Error;

/// The most instructions, handlers and switch cases, taken together, that inlining may produce.
pub const MAX_INLINED_SIZE: usize = 1 << 18;
/// How deep subroutine calls may nest.
pub const MAX_SUBROUTINE_DEPTH: usize = 64;
/// How much the output grows between two questions about its size.
const GROWTH_STEP: usize = 1 << 12;
/// Bounds the time spent on matching instructions with handlers.
const MAX_HANDLER_TESTS: usize = 1 << 28;

/// What a placeholder instruction stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Linkage {
    Call,
    Return { slot: u16 },
}

/// The position of an instruction that no active copy owns.
const UNOWNED: u32 = u32::MAX;

/// A subroutine call that is being inlined. Both numbers are original indices.
struct Call {
    site: u32,
    entry: u32,
}

struct Inliner<'a, E> {
    source: &'a Body,
    linkages: &'a [(u32, Linkage)],
    output: Body,
    /// For each original instruction, its index in the copy that owns it.
    positions: Vec<u32>,
    calls: Vec<Call>,
    size: usize,
    handler_tests: usize,
    admit: &'a mut dyn FnMut(usize) -> Result<(), E>,
    /// The size up to which it need not ask again.
    admitted: usize,
}

/// A few bytes can grow to megabytes, so `admit` is told the size now and then, and may end the work.
pub(crate) fn inline<E: From<Error>>(
    source: &Body,
    linkages: &[(u32, Linkage)],
    admit: &mut dyn FnMut(usize) -> Result<(), E>,
) -> Result<Body, E> {
    let output = Body { max_stack: source.max_stack, max_locals: source.max_locals, ..Body::default() };
    let positions = vec![UNOWNED; source.instructions.len()];
    let mut inliner = Inliner {
        source,
        linkages,
        output,
        positions,
        calls: Vec::new(),
        size: 0,
        handler_tests: 0,
        admit,
        admitted: GROWTH_STEP,
    };
    inliner.copy(0)?;
    Ok(inliner.output)
}

impl<E: From<Error>> Inliner<'_, E> {
    fn linkage(&self, index: u32) -> Option<Linkage> {
        self.linkages.binary_search_by_key(&index, |&(at, _)| at).ok().map(|found| self.linkages[found].1)
    }

    fn position(&self, index: u32) -> Result<u32, Error> {
        let position = self.positions.get(index as usize).copied();
        position.ok_or_else(|| self.source.error(index - 1, "Falling off the end of the code"))
    }

    /// Takes the unowned instructions that `entry` reaches, passing over calls, and lists them in order.
    fn claim(&mut self, entry: u32) -> Result<Vec<u32>, Error> {
        let source = self.source;
        let (mut owned, mut pending) = (Vec::new(), vec![entry]);
        while let Some(index) = pending.pop() {
            match self.positions.get_mut(index as usize) {
                Some(position @ &mut UNOWNED) => *position = 0,
                _ => continue,
            }
            owned.push(index);
            self.handler_tests += source.handlers.len();
            if self.handler_tests > MAX_HANDLER_TESTS {
                return Err(source.error(index, "Subroutines too large to inline"));
            }
            let covering = source.handlers.iter().filter(|handler| handler.covers(index));
            pending.extend(covering.map(|handler| handler.target).filter(|&to| self.positions[to as usize] == UNOWNED));
            if self.linkage(index) == Some(Linkage::Call) {
                pending.push(index + 1);
            } else {
                pending.extend(source.targets(index));
                pending.extend(source.instructions[index as usize].falls_through().then_some(index + 1));
            }
        }
        owned.sort_unstable();
        Ok(owned)
    }

    /// Emits a copy of the code at `entry`, then of the subroutines that it calls, and returns where it is entered.
    fn copy(&mut self, entry: u32) -> Result<u32, E> {
        let source = self.source;
        let owned = self.claim(entry)?;
        // Falling into a caller's code takes a jump.
        let leaves = |at: usize| {
            source.instructions[owned[at] as usize].falls_through() && owned.get(at + 1) != Some(&(owned[at] + 1))
        };
        let mut end = self.output.instructions.len() as u32;
        for (at, &index) in owned.iter().enumerate() {
            self.positions[index as usize] = end;
            end += 1 + u32::from(leaves(at) || self.linkage(index) == Some(Linkage::Call));
        }
        for (at, &index) in owned.iter().enumerate() {
            self.copy_instruction(index)?;
            if leaves(at) {
                self.emit(Instruction::Goto(self.position(index + 1)?), index)?;
            }
        }
        self.copy_handlers(&owned, end);
        for &site in &owned {
            if let (Some(Linkage::Call), Some(entry)) =
                (self.linkage(site), source.instructions[site as usize].target())
            {
                self.inline_call(Call { site, entry })?;
            }
        }
        let start = self.positions[entry as usize];
        owned.iter().for_each(|&index| self.positions[index as usize] = UNOWNED);
        Ok(start)
    }

    fn inline_call(&mut self, call: Call) -> Result<(), E> {
        let Call { site, entry } = call;
        if self.calls.iter().any(|active| active.entry == entry) {
            return Err(self.source.error(site, "Recursive call to jsr entry").into());
        }
        if self.calls.len() == MAX_SUBROUTINE_DEPTH {
            return Err(self.source.error(site, "Subroutines nested too deeply").into());
        }
        self.calls.push(call);
        let start = self.copy(entry)?;
        self.calls.pop();
        self.output.instructions[self.positions[site as usize] as usize + 1] = Instruction::Goto(start);
        Ok(())
    }

    fn copy_instruction(&mut self, index: u32) -> Result<(), E> {
        let mut instruction = self.source.instructions[index as usize];
        match (self.linkage(index), &mut instruction) {
            // The jump is completed when the subroutine has been copied.
            (Some(Linkage::Call), _) => self.emit(Instruction::Null, index)?,
            (Some(Linkage::Return { slot }), _) => {
                // A `ret` may return from several subroutines at once: the local tells from which.
                let store = Instruction::Store(Kind::Reference, slot);
                let call = self.calls.iter().rfind(|call| self.source.instructions[call.entry as usize] == store);
                let call =
                    call.or(self.calls.last()).ok_or(self.source.error(index, "Illegal return from subroutine"))?;
                instruction = Instruction::Goto(self.position(call.site + 1)?);
            }
            (None, Instruction::Switch(number)) => {
                let mut switch = self.source.switches[*number as usize].clone();
                switch.targets_mut().for_each(|target| *target = self.positions[*target as usize]);
                self.size += switch.targets.len();
                *number = self.output.switches.len() as u32;
                self.output.switches.push(switch);
            }
            (None, other) => {
                other.target_mut().into_iter().for_each(|target| *target = self.positions[*target as usize])
            }
        }
        self.emit(instruction, index)
    }

    /// Copies keep the original order, so each handler covers one range of a copy, which ends at `copy_end`.
    fn copy_handlers(&mut self, owned: &[u32], copy_end: u32) {
        let position = |index| {
            let next = owned.get(owned.partition_point(|&each| each < index));
            next.map_or(copy_end, |&next| self.positions[next as usize])
        };
        for handler in self.source.handlers.iter().filter(|_| !owned.is_empty()) {
            let (start, end) = (position(handler.start), position(handler.end));
            if start < end {
                let target = self.positions[handler.target as usize];
                self.output.handlers.push(Handler { start, end, target, ..*handler });
                self.size += 1;
            }
        }
    }

    fn emit(&mut self, instruction: Instruction, origin: u32) -> Result<(), E> {
        self.size += 1;
        if self.size > MAX_INLINED_SIZE {
            return Err(self.source.error(origin, "Subroutines too large to inline").into());
        }
        if self.size > self.admitted {
            (self.admit)(self.size)?;
            self.admitted = self.size + GROWTH_STEP;
        }
        self.output.instructions.push(instruction);
        self.output.bcis.push(self.source.bcis[origin as usize]);
        Ok(())
    }
}
