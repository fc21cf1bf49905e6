//! Loop headers: their phis, and the edges that come back to them.
//!
//! Whether a variable goes round a loop as the leaves of a value shows only at the back edge. So the header guesses,
//! and after a wrong guess the graph is built again with what was learnt.

use alloc::vec::Vec;

use hashbrown::HashMap;
use ibrik_runtime::compiled::{Resume, Slot};
use ibrik_runtime::{Class, Method};

use super::scope::Progress;
use super::{Builder, Flow};
use crate::ir::{BlockId, Inputs, NodeId, Op, Test};

/// What earlier attempts have learnt of the variables of loops.
#[derive(Default)]
pub struct Guesses {
    /// By method, block of bytecode and slot: the value type whose leaves to carry, if any.
    learnt: HashMap<(&'static Method, usize, Slot), Option<&'static Class>>,
    attempts: u32,
    was_wrong: bool,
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
        self.graph[header].entry_state = Some(self.state(Resume::Execute, 0));
        self.jump(from, header);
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
        self.scope.progress[block] = Progress::Open(header, variables);
        Ok(())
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

    /// Ends the current path at the header of the running instruction's block.
    pub(super) fn close_loop(&mut self, block: usize, header: BlockId, variables: &[(Slot, NodeId)]) {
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
        let state = self.state(Resume::Execute, 0);
        self.append(Op::Poll { checks_stack: false }, None, &[], Some(state));
        self.jump(self.path.block, header);
    }
}
