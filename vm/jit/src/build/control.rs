//! Control flow while the graph grows: paths that split and join, guards, and which blocks dominate which.

use alloc::vec;
use alloc::vec::Vec;

use ibrik_runtime::compiled::Resume;
use smallvec::SmallVec;

use super::memory::Memory;
use super::{Builder, Ended, Flow};
use crate::ir::{BlockId, Graph, Inputs, NodeId, Op, StateId, Test};

/// The probability of a path that exists only to be correct.
pub const RARE: f32 = 0.001;

/// The open end of a block, and what is known there.
#[derive(Clone)]
pub struct Path {
    pub block: BlockId,

    pub memory: Memory,
    /// A state since which nothing has happened that the program could see. Guards share it.
    pub guard_state: Option<StateId>,
}

impl Path {
    pub fn entry(block: BlockId) -> Self {
        Self { block, memory: Memory::default(), guard_state: None }
    }
}

/// A path, with the value that it has computed, if any.
pub type Arm = (Path, Option<NodeId>);
pub type Arms = SmallVec<[Arm; 2]>;

#[derive(Clone, Copy)]
struct Ancestry {
    parent: BlockId,
    /// A farther ancestor, chosen as in a skew-binary list, so that any ancestor is logarithmically many steps away.
    jump: BlockId,
    depth: u32,
}

/// The dominator tree. A block's place is final when it is made, since a later edge to it only closes a loop.
pub struct Dominators(Vec<Ancestry>);

impl Dominators {
    pub fn new() -> Self {
        Self(vec![Ancestry { parent: Graph::ENTRY, jump: Graph::ENTRY, depth: 0 }])
    }

    fn of(&self, block: BlockId) -> Ancestry {
        self.0[block.index()]
    }

    fn add(&mut self, parent: BlockId) {
        let near = self.of(parent);
        let far = self.of(near.jump);
        let jump = if near.depth - far.depth == far.depth - self.of(far.jump).depth { far.jump } else { parent };
        self.0.push(Ancestry { parent, jump, depth: near.depth + 1 });
    }

    fn ancestor(&self, mut block: BlockId, depth: u32) -> BlockId {
        while self.of(block).depth > depth {
            let Ancestry { parent, jump, .. } = self.of(block);
            block = if self.of(jump).depth >= depth { jump } else { parent };
        }
        block
    }

    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        self.ancestor(block, self.of(dominator).depth) == dominator
    }

    fn common(&self, first: BlockId, second: BlockId) -> BlockId {
        let (mut first, mut second) =
            (self.ancestor(first, self.of(second).depth), self.ancestor(second, self.of(first).depth));
        while first != second {
            let (one, other) = (self.of(first), self.of(second));
            (first, second) = if one.jump == other.jump { (one.parent, other.parent) } else { (one.jump, other.jump) };
        }
        first
    }
}

impl Builder<'_> {
    pub(super) fn new_block(&mut self, dominator: BlockId) -> BlockId {
        self.dominators.add(dominator);
        self.graph.add_block()
    }

    /// Ends the current path.
    pub(super) fn end(&mut self, op: Op, inputs: &[NodeId], state: Option<StateId>) -> Ended {
        self.append(op, None, inputs, state);
        Ended
    }

    /// A path for one successor of the current block, which has ended in a branch or a switch.
    pub(super) fn successor(&mut self, probability: f32) -> Path {
        let block = self.new_block(self.path.block);
        self.graph.add_edge(self.path.block, block);
        self.graph[block].probability = probability;
        Path { block, ..self.path.clone() }
    }

    /// Ends the current path in a test. Gives the path where it holds and the one where it does not, if each can be.
    pub(super) fn split(&mut self, test: Test, left: NodeId, right: NodeId, probability: f32) -> [Option<Path>; 2] {
        self.split_at(self.path.guard_state, (test, left, right), probability)
    }

    /// As [`Builder::split`], with a state in which objects can be made at the start of either path.
    pub(super) fn split_at(
        &mut self,
        state: Option<StateId>,
        (test, left, right): (Test, NodeId, NodeId),
        probability: f32,
    ) -> [Option<Path>; 2] {
        let (test, left, right) = self.normalize(test, left, right);
        if let Some(holds) = self.decide(test, left, right) {
            return [holds, !holds].map(|is_taken| is_taken.then(|| self.path.clone()));
        }
        self.end(Op::Branch(test), &[left, right], state);
        [(test, probability), (test.negated(), 1.0 - probability)].map(|(test, probability)| {
            let path = self.successor(probability);
            self.assume(path.block, test, left, right);
            Some(path)
        })
    }

    /// Makes `path` the current one.
    pub(super) fn resume(&mut self, path: Option<Path>) -> Flow {
        self.path = path.ok_or(Ended)?;
        Ok(())
    }

    /// Builds `body` on `path`, and adds what comes of it to `arms`.
    pub(super) fn arm(
        &mut self,
        arms: &mut Arms,
        path: Option<Path>,
        body: impl FnOnce(&mut Self) -> Flow<Option<NodeId>>,
    ) {
        if let Ok(value) = self.resume(path).and_then(|()| body(self)) {
            arms.push((self.path.clone(), value));
        }
    }

    /// Builds an `if` with an `else`.
    pub(super) fn choose(
        &mut self,
        (test, left, right): (Test, NodeId, NodeId),
        probability: f32,
        then: impl FnOnce(&mut Self) -> Flow<Option<NodeId>>,
        otherwise: impl FnOnce(&mut Self) -> Flow<Option<NodeId>>,
    ) -> Flow<Option<NodeId>> {
        let ([holds, fails], mut arms) = (self.split(test, left, right, probability), Arms::new());
        self.arm(&mut arms, holds, then);
        self.arm(&mut arms, fails, otherwise);
        self.join(arms)
    }

    /// Makes the current path the meeting of `paths`, of which there is at least one.
    pub(super) fn meet(&mut self, paths: &[&Path]) {
        let mut met = paths[0].clone();
        if let [first, rest @ ..] = paths
            && !rest.is_empty()
        {
            let dominator = rest.iter().fold(first.block, |common, path| self.dominators.common(common, path.block));
            met.block = self.new_block(dominator);
            for path in paths {
                self.graph.end_with_jump(path.block, met.block);
                met.memory.intersect(&path.memory);
                met.guard_state = met.guard_state.filter(|&state| path.guard_state == Some(state));
            }
        }
        self.path = met;
    }

    /// The value that is each of `values` on the corresponding way into the current block, where paths have just met.
    /// They have been reconciled.
    pub(super) fn meet_values(&mut self, values: &[NodeId]) -> NodeId {
        if values.iter().all(|&value| value == values[0]) {
            return values[0];
        }
        if let Some(class) = self.virtual_class(values[0]) {
            let leaf = |position: usize| {
                let leaves: Inputs = values.iter().map(|&value| self.graph[value].inputs[position]).collect();
                self.meet_values(&leaves)
            };
            let leaves: Inputs = (0..class.leaves().len()).map(leaf).collect();
            return self.compose(class, &leaves);
        }
        let phi = self.graph.add_phi(self.path.block, values);
        self.infer_phi(phi);
        phi
    }

    /// Builds `body` at the end of another path.
    pub(super) fn on_path<T>(&mut self, path: &mut Path, body: impl FnOnce(&mut Self) -> T) -> T {
        core::mem::swap(&mut self.path, path);
        let result = body(self);
        core::mem::swap(&mut self.path, path);
        result
    }

    /// Goes on where the arms meet, and gives their value. An arm with a virtual value has had no effect.
    pub(super) fn join(&mut self, arms: Arms) -> Flow<Option<NodeId>> {
        self.join_buffering(arms, Self::buffer)
    }

    pub(super) fn join_buffering(
        &mut self,
        mut arms: Arms,
        buffer: impl Fn(&mut Self, NodeId) -> NodeId,
    ) -> Flow<Option<NodeId>> {
        if let Some(mut valued) =
            arms.iter_mut().map(|(path, value)| Some((path, value.as_mut()?))).collect::<Option<Vec<_>>>()
        {
            self.reconcile(&mut valued, |this, _, value| buffer(this, value));
        }
        if arms.is_empty() {
            return Err(Ended);
        }
        self.meet(&arms.iter().map(|arm| &arm.0).collect::<SmallVec<[_; 4]>>());
        let values: Option<SmallVec<[_; 4]>> = arms.iter().map(|arm| arm.1).collect();
        Ok(values.map(|values| self.meet_values(&values)))
    }

    pub(super) fn guard_state(&mut self) -> StateId {
        let state = self.path.guard_state.unwrap_or_else(|| self.state(Resume::Execute, 0));
        *self.path.guard_state.insert(state)
    }

    /// Leaves the rest to the interpreter.
    pub(super) fn deoptimize(&mut self) -> Ended {
        let state = self.guard_state();
        self.deoptimize_to(state)
    }

    pub(super) fn deoptimize_to(&mut self, state: StateId) -> Ended {
        self.end(Op::Deoptimize, &[], Some(state))
    }

    /// Goes on only where the test holds, and deoptimises elsewhere.
    pub(super) fn guard(&mut self, test: Test, left: NodeId, right: NodeId) -> Flow {
        let (test, left, right) = self.normalize(test, left, right);
        match self.decide(test, left, right) {
            Some(true) => (),
            Some(false) => return Err(self.deoptimize()),
            None => {
                let state = self.guard_state();
                self.append(Op::Guard { test, is_hoisted: false }, None, &[left, right], Some(state));
                self.assume(self.path.block, test, left, right);
            }
        }
        Ok(())
    }
}
