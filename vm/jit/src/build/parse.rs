//! Walks a method's blocks of bytecode, each once and after the paths that lead to it, and ties the paths together.

use alloc::vec::Vec;

use hashbrown::HashMap;
use ibrik_classfile::bytecode::{BinaryOperation, Instruction};
use ibrik_classfile::{BasicType, Kind};
use ibrik_heap::Decorators;
use ibrik_runtime::compiled::{Resume, Slot, frame_offsets};
use smallvec::SmallVec;

use super::control::Path;
use super::facts::Type;
use super::scope::{Frame, Progress};
use super::{Builder, Ended, Flow};
use crate::ir::{Access, NodeId, Op, Place, Test};

impl Builder<'_> {
    pub(super) fn parse_root(&mut self) {
        if self.request.loop_header.is_some() {
            self.take_over_frame();
        } else {
            let method = self.scope.method;
            let declared = method.signature().parameters().map(|parameter| Type::declared(method.class(), parameter));
            let types = (!method.is_static()).then(|| Type::receiver(method)).into_iter().chain(declared);
            let parameters = (0..).zip(self.scope.routine.parameters()).zip(types).map(|((number, &kind), known)| {
                let parameter = self.append(Op::Parameter(number), Some(kind), &[], None);
                self.define_type(parameter, known)
            });
            let parameters: Vec<_> = parameters.collect();
            self.enter(&parameters);
        }
        let state = self.state(Resume::Execute, 0);
        self.append(Op::Poll { checks_stack: true }, None, &[], Some(state));
        if self.request.loop_header.is_some() || self.receive_parameters().is_ok() {
            self.parse_blocks();
        }
    }

    /// Puts the arguments in the locals, and locks if the method is synchronized.
    pub(super) fn enter(&mut self, arguments: &[NodeId]) {
        let mut slot = 0;
        for &argument in arguments {
            self.scope.frame.locals[slot] = Some(argument);
            slot += usize::from(self.graph.kind(argument).slots());
        }
        let method = self.scope.method;
        if method.is_synchronized() {
            let object = if method.is_static() { self.object(method.class().mirror()) } else { arguments[0] };
            self.scope.monitor = Some(object);
            let state = self.state(Resume::Execute, 0);
            self.append(Op::MonitorEnter, None, &[object], Some(state));
        }
    }

    /// Loads the live slots of the interpreted frame whose address is the only parameter.
    fn take_over_frame(&mut self) {
        let address = self.append(Op::Parameter(0), Some(Kind::Long), &[], None);
        let slots = self.scope.frames.frame_at(self.scope.index).expect("the interpreter has come here");
        let is_synchronized = self.scope.method.is_synchronized();
        let mut load = |offset: isize, kind: Kind| {
            let place = [self.null(), self.binary_with(BinaryOperation::Add, address, offset as i64)];
            self.load(Access { place: Place::Raw, basic_type: kind.into(), decorators: Decorators::IN_NATIVE }, &place)
        };
        let mut load_all = |kinds: &[ibrik_classfile::frames::SlotKind], first: isize| -> Vec<_> {
            (0..).zip(kinds).map(|(number, slot)| slot.kind().map(|kind| load(first + 8 * number, kind))).collect()
        };
        let locals = load_all(&slots.locals, -8 * slots.locals.len() as isize);
        let frame = Frame { locals, stack: load_all(&slots.stack, frame_offsets::STACK as isize) };
        let monitor = is_synchronized.then(|| load(frame_offsets::MONITOR as isize, Kind::Reference));
        (self.scope.frame, self.scope.monitor) = (frame, monitor);
        self.restore_constants();
    }

    /// Parses the scope's method from its running instruction on the current path.
    pub(super) fn parse_blocks(&mut self) {
        self.scope.entry = self.path.block;
        self.go_to(self.scope.index);
        while let Some(position) = self.scope.ready.pop_first() {
            self.thread.poll();
            let block = self.scope.schedule.order[position as usize];
            if self.start_block(block).is_ok() {
                let Ended = self.parse_block(block);
            }
        }
    }

    fn parse_block(&mut self, block: usize) -> Ended {
        let range = self.scope.frames.block_range(block);
        for index in range.clone() {
            self.scope.index = index;
            if let Err(ended) = self.instruction(self.scope.instruction()) {
                return ended;
            }
            self.thread.poll();
        }
        self.go_to(range.end)
    }

    /// Ends the current path at the instruction `target`, which starts a block.
    pub(super) fn go_to(&mut self, target: u32) -> Ended {
        let block = self.scope.frames.block_of(target);
        match &mut self.scope.progress[block] {
            Progress::Waiting(paths) => {
                paths.push((self.path.clone(), self.scope.frame.clone()));
                self.scope.ready.insert(self.scope.schedule.position[block]);
            }
            Progress::Open(_) => self.close_loop(block),
            Progress::Closed => unreachable!("only a loop leads back, and its header stays open"),
        }
        Ended
    }

    fn start_block(&mut self, block: usize) -> Flow {
        let Progress::Waiting(mut paths) = core::mem::replace(&mut self.scope.progress[block], Progress::Closed) else {
            unreachable!("a block is ready only while it waits")
        };
        self.scope.index = self.scope.frames.blocks()[block];
        let stored = self.scope.stored_in_loop(block);
        let is_header = stored.is_some() || !self.scope.schedule.is_reducible;
        if paths.len() == 1 && !is_header {
            (self.path, self.scope.frame) = paths.swap_remove(0);
            return Ok(());
        }

        let depth = paths[0].1.stack.len();
        let slots: Vec<_> = self.scope.live_slots(self.scope.index, depth).collect();
        for &slot in &slots {
            self.reconcile_slot(&mut paths, slot);
        }
        self.meet(&paths.iter().map(|(path, _)| path).collect::<SmallVec<[_; 4]>>());
        self.scope.frame =
            Frame { locals: alloc::vec![None; paths[0].1.locals.len()], stack: alloc::vec![None; depth] };
        for &slot in &slots {
            let values: Option<SmallVec<[_; 4]>> = paths.iter_mut().map(|(_, frame)| *frame.slot(slot)).collect();
            *self.scope.frame.slot(slot) = values.map(|values| self.meet_values(&values));
        }
        // Where cycles have several entries, any block may be reached again, from anywhere and with any values.
        let stored = stored.filter(|_| self.scope.schedule.is_reducible);
        if is_header { self.open_loop(block, &slots, stored.as_deref()) } else { Ok(()) }
    }

    fn reconcile_slot(&mut self, paths: &mut [(Path, Frame)], slot: Slot) {
        if paths.iter_mut().any(|(_, frame)| frame.slot(slot).is_some_and(|value| self.virtual_class(value).is_some()))
        {
            let frames: Vec<_> = paths.iter().map(|(_, frame)| frame.clone()).collect();
            let mut arms: Vec<_> =
                paths.iter_mut().filter_map(|(path, frame)| Some((path, frame.slot(slot).as_mut()?))).collect();
            self.reconcile(&mut arms, |this, way, value| {
                this.scope.frame = frames[way].clone();
                this.buffer(value)
            });
        }
    }

    /// Sends `path`, if there is one, to the instruction `target`.
    fn send(&mut self, path: Option<Path>, target: u32) {
        if self.resume(path).is_ok() {
            self.go_to(target);
        }
    }

    /// A conditional branch, whose operands are the top `popped` slots.
    pub(super) fn branch(&mut self, test: Test, (left, right): (NodeId, NodeId), popped: usize, target: u32) -> Flow {
        let (profile, next) = (self.scope.routine.branch_profile(self.scope.index), self.scope.index + 1);
        let runs = profile.taken.saturating_add(profile.not_taken);
        let normal = self.normalize(test, left, right);
        let decided = self.decide(normal.0, normal.1, normal.2);
        let expected =
            (self.scope.trusts(runs) && profile.taken.min(profile.not_taken) == 0).then_some(profile.taken != 0);
        if let Some(is_taken) = decided.or(expected) {
            self.guard(test.negated_unless(is_taken), left, right)?;
            self.scope.pop(popped);
            return Err(self.go_to(if is_taken { target } else { next }));
        }
        let (state, probability) = (self.state(Resume::Execute, 0), (profile.taken as f32 + 0.5) / (runs as f32 + 1.0));
        self.scope.pop(popped);
        let [taken, not_taken] = self.split_at(Some(state), (test, left, right), probability);
        self.send(taken, target);
        self.send(not_taken, next);
        Err(Ended)
    }

    /// The conditional branch after the running instruction, if it tests that one's result for zero and nothing
    /// else leads to it: where it goes for non-zero and for zero, each with how often.
    pub(super) fn following_test(&self) -> Option<[(u32, u32); 2]> {
        let index = self.scope.index + 1;
        let Instruction::If(condition, target) = *self.scope.body.instructions.get(index as usize)? else {
            return None;
        };
        let profile = self.scope.routine.branch_profile(index);
        let ways = [1, 0].map(|value| {
            if condition.holds(value, 0) { (target, profile.taken) } else { (index + 1, profile.not_taken) }
        });
        (self.scope.frames.block_of(index) == self.scope.frames.block_of(index - 1)).then_some(ways)
    }

    pub(super) fn switch(&mut self, position: u32) -> Flow {
        let (key, switch) = (self.scope.peek(1), self.scope.body.switches[position as usize].clone());
        if let Some(key) = self.graph.integer(key) {
            self.scope.pop(1);
            return Err(self.go_to(switch.target(key as i32)));
        }
        let counts = self.scope.routine.switch_profile(position);
        let runs = counts.iter().fold(0u32, |sum, &count| sum.saturating_add(count));
        let mut totals = HashMap::<u32, u32>::new();
        for (&target, &count) in switch.targets.iter().chain([&switch.default]).zip(&counts) {
            let total = totals.entry(target).or_default();
            *total = total.saturating_add(count);
        }
        // Targets that were never taken share one successor, which deoptimises. The default's is the last.
        let prunes = self.scope.trusts(runs);
        let destination = |target: u32| Some(target).filter(|target| !prunes || totals[target] > 0);
        let default = destination(switch.default);
        let mut destinations: Vec<_> =
            switch.targets.iter().map(|&target| destination(target)).filter(|&each| each != default).collect();
        destinations.sort_unstable();
        destinations.dedup();
        let case = |(key, target)| Some((key, destinations.binary_search(&destination(target)).ok()? as u32));
        self.graph.switches.push(switch.cases().filter_map(case).collect());
        destinations.push(default);

        let state = destinations.contains(&None).then(|| self.guard_state());
        self.scope.pop(1);
        self.end(Op::Switch(self.graph.switches.len() as u32 - 1), &[key], None);
        let count = |destination: Option<u32>| destination.map_or(0, |target| totals[&target]);
        let total = runs as f32 + destinations.len() as f32;
        let paths: Vec<_> =
            destinations.iter().map(|&each| self.successor((count(each) as f32 + 1.0) / total)).collect();
        for (destination, path) in destinations.into_iter().zip(paths) {
            match (destination, state) {
                (Some(target), _) => self.send(Some(path), target),
                (None, state) => {
                    self.path = path;
                    self.deoptimize_to(state.expect("it was made for this"));
                }
            }
        }
        Err(Ended)
    }

    pub(super) fn leave(&mut self, kind: Option<Kind>) -> Ended {
        let method = self.scope.method;
        let result = kind.map(|kind| self.scope.peek(kind.slots().into()));
        let result = result
            .map(|value| self.convert(value, if method.narrows_result() { method.result() } else { BasicType::Void }));
        if self.scope.caller.is_none() {
            let result = self.hand_back(result);
            if method.needs_freeze() {
                self.append(Op::Freeze, None, &[], None);
            }
            return self.end(Op::Return, result.as_slice(), None);
        }
        self.unlock_method();
        self.scope.returns.push((self.path.clone(), result));
        Ended
    }

    pub(super) fn unlock_method(&mut self) {
        if let Some(object) = self.scope.monitor {
            self.append(Op::MonitorExit, None, &[object], None);
        }
    }
}
