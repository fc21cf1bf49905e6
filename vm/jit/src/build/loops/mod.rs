//! Loop headers: their phis, and the edges that come back to them.
//!
//! Whether a variable goes round a loop as the leaves of a value shows only at the back edge. So the header guesses,
//! and after a wrong guess the graph is built again with what was learnt.
//!
//! A loop's poll is the first node of its header, so its state describes the start of any turn.

mod unrolling;

use alloc::vec::Vec;

use hashbrown::HashMap;
use ibrik_classfile::bytecode::Instruction;
use ibrik_runtime::compiled::{Resume, Slot};
use ibrik_runtime::{Class, Method};

use super::scope::Progress;
use super::{Builder, Flow};
use crate::ir::{BlockId, Inputs, NodeId, Op, StateId, Test};

/// What earlier attempts have learnt of the variables of loops.
#[derive(Default)]
pub struct Guesses {
    /// By method, block of bytecode and slot: the value type whose leaves to carry, if any.
    learnt: HashMap<(&'static Method, usize, Slot), Option<&'static Class>>,
    attempts: u32,
    was_wrong: bool,
}

/// A header, and the value there of each slot that its loop may change.
#[derive(Clone)]
pub struct Header {
    block: BlockId,
    variables: Vec<(Slot, NodeId)>,
    /// The state at its start, until it has a poll. If cycles have several entries, each edge back polls instead.
    start: Option<StateId>,
    polls_on_edges: bool,
}

impl Guesses {
    /// The last attempt carries no leaves, and so cannot be wrong.
    const ATTEMPTS: u32 = 4;

    /// Ends an attempt, and says whether another is needed.
    pub fn need_another_attempt(&mut self) -> bool {
        self.attempts += 1;
        core::mem::take(&mut self.was_wrong)
    }

    fn is_last_attempt(&self) -> bool {
        self.attempts + 1 >= Self::ATTEMPTS
    }
}

impl Builder<'_> {
    /// Makes the header for a block of bytecode. `stored` are the locals that the loop changes, if that is known.
    pub(super) fn open_loop(&mut self, block: usize, slots: &[Slot], stored: Option<&[bool]>) -> Flow {
        if stored.is_some() && self.unrolls_turn(block) {
            return Ok(());
        }
        // Where a running frame enters an inner loop, the loops around it come back to the same instruction.
        let is_entered = self.scope.caller.is_none() && self.request.loop_header == Some(self.scope.index);
        let mut headers = Vec::new();
        for _ in 0..1 + usize::from(is_entered && stored.is_some()) {
            headers.push(self.open_header(block, slots, stored)?);
        }
        self.scope.progress[block] = Progress::Open(headers);
        Ok(())
    }

    /// For a frame that enters at a loop: a local that the method only ever sets to one int has that value.
    pub(super) fn restore_constants(&mut self) {
        let scope = &self.scope;
        let parameters: usize = scope.routine.parameters().iter().map(|kind| usize::from(kind.slots())).sum();
        let mut only = HashMap::<usize, Option<i32>>::new();
        for block in 0..scope.frames.blocks().len() {
            let mut pushed = None;
            for instruction in scope.instructions_of(block) {
                match *instruction {
                    Instruction::Store(_, slot) => {
                        only.entry(slot.into())
                            .and_modify(|value| *value = value.filter(|_| *value == pushed))
                            .or_insert(pushed);
                    }
                    Instruction::Increment(slot, _) => drop(only.insert(slot.into(), None)),
                    _ => (),
                }
                pushed = if let Instruction::Int(value) = *instruction { Some(value) } else { None };
            }
        }
        for slot in parameters..self.scope.frame.locals.len() {
            if let (Some(_), Some(&Some(value))) = (self.scope.frame.locals[slot], only.get(&slot)) {
                self.scope.frame.locals[slot] = Some(self.int(value));
            }
        }
    }

    fn open_header(&mut self, block: usize, slots: &[Slot], stored: Option<&[bool]>) -> Flow<Header> {
        let may_change = |slot: &Slot| !matches!((slot, stored), (&Slot::Local(number), Some(stored)) if !stored[usize::from(number)]);
        let mut variables = Vec::new();
        for &slot in slots.iter().filter(|slot| may_change(slot)) {
            if let Some(value) = *self.scope.frame.slot(slot) {
                let value = self.carry_in(block, slot, value)?;
                *self.scope.frame.slot(slot) = Some(value);
                variables.push((slot, value));
            }
        }

        let from = self.path.block;
        let header = self.new_block(if stored.is_some() { from } else { self.scope.entry });
        self.graph.end_with_jump(from, header);
        (self.path.block, self.path.guard_state) = (header, None);
        match stored {
            Some(_) => self.path.memory.forget_mutable(),
            None => self.path.memory = Default::default(),
        }
        for (slot, value) in &mut variables {
            *value = match self.virtual_class(*value) {
                Some(class) => {
                    let leaves: Inputs = self.graph[*value]
                        .inputs
                        .clone()
                        .into_iter()
                        .map(|leaf| self.graph.add_phi(header, &[leaf]))
                        .collect();
                    self.compose(class, &leaves)
                }
                None => self.graph.add_phi(header, &[*value]),
            };
            *self.scope.frame.slot(*slot) = Some(*value);
        }
        let start = stored.map(|_| self.state(Resume::Execute, 0));
        Ok(Header { block: header, variables, start, polls_on_edges: stored.is_none() })
    }

    /// A variable's first value, virtual if the loop is to carry its leaves.
    fn carry_in(&mut self, block: usize, slot: Slot, value: NodeId) -> Flow<NodeId> {
        let guess =
            self.guesses.learnt.get(&(self.scope.method, block, slot)).copied().unwrap_or(self.virtual_class(value));
        let is_plausible = |class: &&Class| {
            let may_be = self.graph.bits(value).is_none()
                && self.type_of(value).class.is_none_or(|known| class.is_subtype_of(known));
            self.known_value_class(value) == Some(class) || may_be && self.request.speculates
        };
        let Some(class) = guess.filter(|_| !self.guesses.is_last_attempt()).filter(is_plausible) else {
            return Ok(self.buffer(value));
        };
        let null = self.null();
        self.guard(Test::NOT_EQUAL, value, null)?;
        let (own, wanted) = (self.class_of(value), self.foreign_class(class));
        self.guard(Test::EQUAL, own, wanted)?;
        let leaves = self.decompose(class, value);
        Ok(self.compose(class, &leaves))
    }

    /// Ends the current path at the header of an open block of bytecode.
    pub(super) fn close_loop(&mut self, block: usize) {
        let target = self.scope.frames.blocks()[block];
        let running = core::mem::replace(&mut self.scope.index, target);
        let Progress::Open(headers) = &mut self.scope.progress[block] else { unreachable!("the block is open") };
        let which = if running < target { 0 } else { headers.len() - 1 };
        let header = headers[which].clone();
        headers[which].start = None;
        self.carry_back(block, &header.variables);

        let poll = Op::Poll { checks_stack: false };
        if header.polls_on_edges {
            let state = self.state(Resume::Execute, 0);
            self.append(poll, None, &[], Some(state));
        } else if header.start.is_some() {
            let poll = self.graph.create(header.block, poll, None, &[], header.start);
            self.graph[header.block].nodes.insert(0, poll);
        }
        self.graph.end_with_jump(self.path.block, header.block);
        self.scope.index = running;
    }

    fn carry_back(&mut self, block: usize, variables: &[(Slot, NodeId)]) {
        for &(slot, variable) in variables {
            let (value, key) =
                (self.scope.frame.slot(slot).expect("the slot is live"), (self.scope.method, block, slot));
            let Some(class) = self.virtual_class(variable) else {
                if let Some(class) = self.virtual_class(value).filter(|_| !self.guesses.is_last_attempt()) {
                    self.guesses.was_wrong |= self.guesses.learnt.try_insert(key, Some(class)).is_ok();
                }
                let value = self.buffer(value);
                self.graph[variable].inputs.push(value);
                continue;
            };
            let fits = self.known_value_class(value) == Some(class);
            if !fits {
                self.guesses.learnt.insert(key, None);
                self.guesses.was_wrong = true;
            }
            for (phi, leaf) in self.graph[variable]
                .inputs
                .clone()
                .into_iter()
                .zip(self.decompose(class, if fits { value } else { variable }))
            {
                self.graph[phi].inputs.push(leaf);
            }
        }
    }
}
