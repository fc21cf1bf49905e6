//! The live locals and their kinds, found by a backward pass.
//!
//! A *variable* is a slot together with a kind that the method reads from it. The instruction that reads a live local
//! tells its kind, so the set of live variables is the whole answer, at one bit each. Code is consistent if no store
//! lands on another live variable and only parameters are live on entry.
//!
//! Sets are kept for block starts. Within a block each instruction changes at most one bit, which is recorded.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::blocks::Blocks;
use crate::bytecode::{Body, Instruction};
use crate::{Error, Kind};

type Variable = (u16, Kind);
type Set = SmallVec<[u64; 2]>;

/// Code of 64 KB cannot name this many variables.
const NO_VARIABLE: u16 = u16::MAX;

fn contains(set: &[u64], variable: usize) -> bool {
    set[variable / 64] >> (variable % 64) & 1 != 0
}

fn toggle(set: &mut [u64], variable: usize) {
    set[variable / 64] ^= 1 << (variable % 64);
}

fn add_all(set: &mut [u64], other: &[u64]) {
    set.iter_mut().zip(other).for_each(|(word, other)| *word |= other);
}

fn members(set: &[u64]) -> impl Iterator<Item = usize> {
    set.iter().enumerate().flat_map(|(position, &word)| {
        let remainders = core::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
        remainders.take_while(|&rest| rest != 0).map(move |rest| position * 64 + rest.trailing_zeros() as usize)
    })
}

fn variable_read(instruction: Instruction) -> Option<Variable> {
    match instruction {
        Instruction::Load(kind, slot) => Some((slot, kind)),
        Instruction::Increment(slot, _) => Some((slot, Kind::Int)),
        _ => None,
    }
}

fn slots((slot, kind): Variable) -> Range<u32> {
    slot.into()..u32::from(slot) + u32::from(kind.slots())
}

/// In increasing order.
pub(super) fn variables(body: &Body) -> Vec<Variable> {
    let mut variables = Vec::with_capacity(body.instructions.len());
    variables.extend(body.instructions.iter().filter_map(|&instruction| variable_read(instruction)));
    variables.sort_unstable();
    variables.dedup();
    variables.shrink_to_fit();
    variables
}

#[derive(Clone, Debug)]
pub(super) struct Liveness {
    /// In increasing order.
    variables: Vec<Variable>,
    /// The length of one set.
    words: usize,
    /// One set for each block.
    on_entry: Vec<u64>,
    /// The variable that is live before each instruction and not after it, or the other way round.
    toggles: Vec<u16>,
}

impl Liveness {
    pub fn new(body: &Body, blocks: &Blocks, parameters: impl Iterator<Item = Kind>) -> Result<Self, Error> {
        let variables = variables(body);
        let words = variables.len().div_ceil(64);
        let on_entry = vec![0; words * blocks.starts().len()];
        let mut liveness = Self { variables, words, on_entry, toggles: vec![NO_VARIABLE; body.instructions.len()] };
        liveness.solve(body, blocks)?;
        liveness.check_entry(body, parameters)?;
        Ok(liveness)
    }

    fn on_entry(&self, block: usize) -> &[u64] {
        &self.on_entry[block * self.words..][..self.words]
    }

    /// Sweeps over the blocks whose successors have changed until there are none. Postorder settles code without loops
    /// at once; every other sweep runs the opposite way, which carries a variable along a whole chain of back edges.
    fn solve(&mut self, body: &Body, blocks: &Blocks) -> Result<(), Error> {
        // For each block, the times at which it was last visited and at which its set last grew.
        let mut times = vec![(0u64, 0u64); blocks.starts().len()];
        let (mut now, order) = (0, &blocks.postorder);
        let (mut live, mut for_handlers): (Set, Set) = (smallvec![0; self.words], smallvec![0; self.words]);
        for backwards in [false, true].into_iter().cycle() {
            let sweep_start = now;
            for step in 0..order.len() {
                let block = order[if backwards { order.len() - 1 - step } else { step }] as usize;
                let (successors, handlers) = (blocks.successors(block), blocks.handlers(block));
                if successors.iter().chain(handlers).all(|&next| times[next as usize].1 < times[block].0)
                    && times[block].0 != 0
                {
                    continue;
                }
                now += 1;
                times[block].0 = now;
                for (set, edges) in [(&mut live, successors), (&mut for_handlers, handlers)] {
                    set.fill(0);
                    edges.iter().for_each(|&next| add_all(set, self.on_entry(next as usize)));
                }
                self.transfer(body, blocks.range(block), &mut live, &for_handlers)?;
                if *live != *self.on_entry(block) {
                    self.on_entry[block * self.words..][..self.words].copy_from_slice(&live);
                    times[block].1 = now;
                }
            }
            if now == sweep_start {
                break;
            }
        }
        Ok(())
    }

    /// Turns `live` from the set after a block into the set before it.
    fn transfer(
        &mut self,
        body: &Body,
        range: Range<u32>,
        live: &mut [u64],
        for_handlers: &[u64],
    ) -> Result<(), Error> {
        for index in range.clone().rev() {
            let instruction = body.instructions[index as usize];
            let access = match instruction {
                Instruction::Store(kind, slot) => Some(((slot, kind), false)),
                _ => variable_read(instruction).map(|variable| (variable, true)),
            };
            if let Some((variable, is_read)) = access {
                if slots(variable).end > body.max_locals.into() {
                    return Err(body.error(index, "Illegal local variable number"));
                }
                if !is_read && self.overwrites_another(variable, live) {
                    return Err(body.error(index, "Bad local variable type"));
                }
                let number = self.variables.binary_search(&variable).ok();
                let changed = number.filter(|&it| contains(live, it) != (is_read || contains(for_handlers, it)));
                changed.into_iter().for_each(|number| toggle(live, number));
                self.toggles[index as usize] = changed.map_or(NO_VARIABLE, |number| number as u16);
            }
            // Handlers see the locals as they are before an instruction, so not what the last one stores.
            if index + 1 == range.end {
                add_all(live, for_handlers);
            }
        }
        Ok(())
    }

    fn overwrites_another(&self, stored: Variable, live: &[u64]) -> bool {
        let written = slots(stored);
        let first = self.variables.partition_point(|&(slot, _)| u32::from(slot) + 1 < written.start);
        let near = (first..).zip(&self.variables[first..]).take_while(|&(_, &other)| slots(other).start < written.end);
        near.into_iter()
            .any(|(number, &other)| other != stored && slots(other).end > written.start && contains(live, number))
    }

    fn check_entry(&self, body: &Body, parameters: impl Iterator<Item = Kind>) -> Result<(), Error> {
        let mut live = members(self.on_entry(0)).map(|number| self.variables[number]).peekable();
        let mut slot = 0u16;
        for kind in parameters {
            live.next_if_eq(&(slot, kind));
            let next = slot.checked_add(kind.slots()).filter(|&next| next <= body.max_locals);
            slot = next.ok_or_else(|| body.error(0, "Arguments can't fit into locals"))?;
        }
        if live.next().is_some() { Err(body.error(0, "A local is read before it is written")) } else { Ok(()) }
    }
}

/// The live locals before one instruction. Unreachable code has none.
#[derive(Clone, Debug)]
pub struct LiveLocals<'a> {
    liveness: &'a Liveness,
    blocks: &'a Blocks,
    /// From the current instruction to the end of its block.
    ahead: Range<u32>,
    live: Set,
}

impl<'a> LiveLocals<'a> {
    pub(super) fn new(liveness: &'a Liveness, blocks: &'a Blocks, index: u32) -> Self {
        let mut locals = Self { liveness, blocks, ahead: 0..0, live: smallvec![0; liveness.words] };
        locals.seek(index);
        locals
    }

    /// Moves to the instruction at `index`. Moving forwards within a block costs only the distance moved.
    pub fn seek(&mut self, index: u32) {
        if !self.ahead.contains(&index) {
            let block = self.blocks.containing(index);
            self.ahead = self.blocks.range(block);
            self.live.copy_from_slice(self.liveness.on_entry(block));
        }
        for &variable in &self.liveness.toggles[self.ahead.start as usize..index as usize] {
            if variable != NO_VARIABLE {
                toggle(&mut self.live, variable.into());
            }
        }
        self.ahead.start = index;
    }

    /// Each live local's first slot and kind, in increasing order.
    pub fn iter(&self) -> impl Iterator<Item = (u16, Kind)> {
        members(&self.live).map(|number| self.liveness.variables[number])
    }

    /// The kind of the live local that starts at `slot`.
    pub fn get(&self, slot: u16) -> Option<Kind> {
        let variables = &self.liveness.variables;
        let first = variables.partition_point(|&(other, _)| other < slot);
        let mut candidates = (first..variables.len()).take_while(|&number| variables[number].0 == slot);
        candidates.find(|&number| contains(&self.live, number)).map(|number| variables[number].1)
    }
}
