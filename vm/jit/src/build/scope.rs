//! One method while it is parsed: its bytecode, its profile, and the interpreter's frame as values of the graph.

use alloc::vec;
use alloc::vec::Vec;

use ibrik_classfile::Kind;
use ibrik_classfile::bytecode::{Body, Instruction};
use ibrik_classfile::frames::Frames;
use ibrik_runtime::compiled::{Resume, Slot};
use ibrik_runtime::interpreter::{Routine, TypeProfile};
use ibrik_runtime::{Class, Method, Thread};

use super::Builder;
use super::control::{Arms, Path};
use super::loops::Header;
use crate::ir::{BlockId, NodeId, Schedule, State, StateId};

/// A branch or site must have run so often before its profile rules anything out.
pub const SIGNIFICANT: u32 = 16;
/// Analysing a method with more instructions takes long enough to need the native state.
const LARGE: usize = 1000;

/// A long or double is in the first of its two slots. Other slots that hold nothing of use are `None`.
#[derive(Clone, Default)]
pub struct Frame {
    pub locals: Vec<Option<NodeId>>,
    pub stack: Vec<Option<NodeId>>,
}

impl Frame {
    pub fn slot(&mut self, slot: Slot) -> &mut Option<NodeId> {
        match slot {
            Slot::Local(number) => &mut self.locals[usize::from(number)],
            Slot::Stack(depth) => &mut self.stack[usize::from(depth)],
            Slot::Monitor => unreachable!("the scope holds the monitor"),
        }
    }
}

/// How far a block of bytecode has come.
pub enum Progress {
    /// With the paths that lead to it so far.
    Waiting(Vec<(Path, Frame)>),
    /// It is parsed, and later paths may still join it here, with an input for each phi.
    Open(Vec<Header>),
    Closed,
}

pub struct Scope {
    pub method: &'static Method,
    pub routine: &'static Routine,
    pub body: Body,
    pub frames: Frames,
    /// Of the blocks of bytecode.
    pub schedule: Schedule<usize>,
    pub progress: Vec<Progress>,
    /// The positions in the schedule of the blocks that paths wait at.
    pub ready: alloc::collections::BTreeSet<u32>,
    speculates: bool,
    throwers: Vec<u32>,
    catchers: Vec<u32>,
    /// The frequency of what ran once in the profile.
    pub unit_frequency: f32,
    /// The block of the graph in which the method starts.
    pub entry: BlockId,
    pub caller: Option<StateId>,
    /// The running instruction. Its operands stay on the stack until it is done.
    pub index: u32,
    pub frame: Frame,
    pub monitor: Option<NodeId>,
    pub returns: Arms,
    pub throws: Arms,
}

impl Scope {
    /// `start` is the instruction to start at, if not the first.
    pub fn new(thread: &Thread, method: &'static Method, start: Option<u32>, speculates: bool) -> Option<Self> {
        let routine = method.try_prepare()?;
        let body = method.decode().ok()?;
        let analyze = || method.analyze(&body).ok();
        let frames = if body.instructions.len() > LARGE { thread.native(analyze) } else { analyze() }?;
        let (throwers, catchers) = routine.exception_profile();
        let has_caught = |block: &&u32| catchers.binary_search(&frames.blocks()[**block as usize]).is_ok();
        let successors = |block| {
            frames
                .successors(block)
                .iter()
                .chain(frames.handler_blocks(block).iter().filter(has_caught))
                .map(|&next| next as usize)
        };
        let index = start.unwrap_or(0);
        let schedule = Schedule::search(frames.blocks().len(), frames.block_of(index), |block| block, successors);
        Some(Self {
            method,
            routine,
            progress: frames.blocks().iter().map(|_| Progress::Waiting(Vec::new())).collect(),
            ready: Default::default(),
            frame: Frame { locals: vec![None; body.max_locals.into()], stack: Vec::new() },
            body,
            frames,
            schedule,
            speculates,
            throwers,
            catchers,
            unit_frequency: 1.0 / routine.call_count().max(1) as f32,
            entry: crate::ir::Graph::ENTRY,
            caller: None,
            index,
            monitor: None,
            returns: Arms::new(),
            throws: Arms::new(),
        })
    }

    pub fn class(&self) -> &'static Class {
        self.method.class()
    }

    pub fn instruction(&self) -> Instruction {
        self.body.instructions[self.index as usize]
    }

    pub fn instructions_of(&self, block: usize) -> &[Instruction] {
        let range = self.frames.block_range(block);
        &self.body.instructions[range.start as usize..range.end as usize]
    }

    /// Whether an exception has ever come from the running instruction.
    pub fn has_thrown(&self) -> bool {
        self.throwers.binary_search(&self.index).is_ok()
    }

    pub fn has_caught(&self, handler: u32) -> bool {
        self.catchers.binary_search(&handler).is_ok()
    }

    /// Whether what has not happened in so many runs may be left to the interpreter.
    pub fn trusts(&self, runs: u32) -> bool {
        self.speculates && runs >= SIGNIFICANT
    }

    pub fn type_profile(&self) -> TypeProfile {
        self.routine.type_profile(self.index)
    }

    /// The value that starts so many slots below the top, counted from 1.
    pub fn peek(&self, depth: usize) -> NodeId {
        self.frame.stack[self.frame.stack.len() - depth].expect("the code is sound")
    }

    pub fn pop(&mut self, slots: usize) {
        self.frame.stack.truncate(self.frame.stack.len() - slots);
    }

    pub fn push(&mut self, value: NodeId, kind: Kind) {
        self.frame.stack.extend([Some(value), None].into_iter().take(kind.slots().into()));
    }

    /// The slots of use before the instruction at `index`, with a stack of `depth` slots.
    pub fn live_slots(&self, index: u32, depth: usize) -> impl Iterator<Item = Slot> {
        let locals: Vec<_> = self.frames.live_locals(index).iter().map(|(number, _)| Slot::Local(number)).collect();
        locals.into_iter().chain((0..depth as u16).map(Slot::Stack))
    }

    /// The locals that a loop stores to, if the block of bytecode is its header.
    pub fn stored_in_loop(&self, block: usize) -> Option<Vec<bool>> {
        let each = self.schedule.loop_around(block).filter(|each| each.blocks[0] == block)?;
        let mut stored = vec![false; self.frame.locals.len()];
        for instruction in each.blocks.iter().flat_map(|&block| self.instructions_of(block)) {
            if let Instruction::Store(_, slot) | Instruction::Increment(slot, _) = *instruction {
                stored[usize::from(slot)] = true;
            }
        }
        Some(stored)
    }
}

impl Builder<'_> {
    /// Whether an exception from the running instruction meets a handler or a lock in the code being compiled.
    pub(super) fn is_covered(&self) -> bool {
        let scope = &self.scope;
        scope.monitor.is_some()
            || scope.routine.is_covered(scope.index)
            || scope.caller.is_some_and(|caller| self.graph[caller].is_covered)
    }

    /// The interpreter's frames at the running instruction, less the top `popped` slots of the stack.
    pub(super) fn state(&mut self, resume: Resume, popped: usize) -> StateId {
        let is_covered = self.is_covered();
        let scope = &mut self.scope;
        let depth = scope.frame.stack.len() - popped;
        let slots: Vec<_> = scope.live_slots(scope.index, depth).collect();
        let values = slots.into_iter().filter_map(|slot| Some((slot, (*scope.frame.slot(slot))?)));
        let values = values.chain(scope.monitor.map(|monitor| (Slot::Monitor, monitor))).collect();
        let (method, index, caller) = (scope.method, scope.index, scope.caller);
        self.graph.add_state(State { method, index, resume, stack_depth: depth as u16, caller, is_covered, values })
    }
}
