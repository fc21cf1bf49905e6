//! Exceptions. Where one has been seen, the graph has the way to its handler. Elsewhere a failed check deoptimises,
//! and so does an exception from a call that a handler covers.

use alloc::vec::Vec;

use ibrik_classfile::Kind;
use ibrik_runtime::compiled::{Fault, Resume, Service};
use smallvec::SmallVec;

use super::control::RARE;
use super::facts::Type;
use super::{Builder, Ended, Flow};
use crate::ir::{NodeId, Op, State, StateId, Test};

impl Builder<'_> {
    /// Goes on where the test holds. Elsewhere the instruction throws.
    pub(super) fn check(
        &mut self,
        (test, left, right): (Test, NodeId, NodeId),
        fault: Fault,
        details: &[NodeId],
    ) -> Flow {
        if !self.scope.has_thrown() {
            return self.guard(test, left, right);
        }
        let [holds, fails] = self.split(test, left, right, 1.0 - RARE);
        if self.resume(fails).is_ok() {
            let inputs: SmallVec<[_; 3]> =
                [self.int(fault as i32)].into_iter().chain(details.iter().copied()).collect();
            if self.service(Service::Fault, None, &inputs).is_ok() {
                self.end(Op::Unreachable, &[], None);
            }
        }
        self.resume(holds)
    }

    pub(super) fn non_null(&mut self, object: NodeId) -> Flow<NodeId> {
        let test = (Test::NOT_EQUAL, object, self.null());
        self.check(test, Fault::NullPointer, &[]).map(|()| object)
    }

    /// Calls the runtime on behalf of the running instruction, which after a deoptimisation runs again.
    pub(super) fn service(
        &mut self,
        service: Service,
        result: Option<Kind>,
        inputs: &[NodeId],
    ) -> Flow<Option<NodeId>> {
        let state = self.state(Resume::Execute, 0);
        self.call_out(|catches| Op::Service { service, catches }, result, inputs, state)
    }

    /// Adds a call, and the way of its exceptions if it has had any and they matter here.
    pub(super) fn call_out(
        &mut self,
        op: impl FnOnce(bool) -> Op,
        result: Option<Kind>,
        inputs: &[NodeId],
        state: StateId,
    ) -> Flow<Option<NodeId>> {
        let catches = self.graph[state].is_covered && self.scope.has_thrown();
        let call = self.append(op(catches), result, inputs, Some(state));
        if catches {
            let (exception, null) = (self.append(Op::TakeException, Some(Kind::Reference), &[], None), self.null());
            let [thrown, returned] = self.split(Test::NOT_EQUAL, exception, null, RARE);
            if self.resume(thrown).is_ok() {
                self.throw(exception);
            }
            self.resume(returned)?;
        }
        Ok(result.map(|_| call))
    }

    /// Ends the current path by throwing a non-null exception from the running instruction.
    pub(super) fn throw(&mut self, exception: NodeId) -> Ended {
        let stack = core::mem::replace(&mut self.scope.frame.stack, alloc::vec![Some(exception)]);
        self.learn_type(self.path.block, exception, Type::NON_NULL);
        if self.try_handlers(exception).is_ok() {
            self.unwind(exception);
        }
        self.scope.frame.stack = stack;
        Ended
    }

    /// Leads to each handler that may catch the exception, and goes on where none does.
    fn try_handlers(&mut self, exception: NodeId) -> Flow {
        let handlers: Vec<_> =
            self.scope.body.handlers.iter().copied().filter(|handler| handler.covers(self.scope.index)).collect();
        for handler in handlers {
            let [caught, passed, _] = match (handler.catch_type, self.scope.class().resolved_class(handler.catch_type))
            {
                (0, _) => [Some(self.path.clone()), None, None],
                (_, Some(class)) => self.split_by_instance(exception, class, 0.5),
                (_, None) => return Err(self.throw_in_interpreter()),
            };
            if self.resume(caught).is_ok() {
                // The guards of the handler must not go back to before the throw.
                self.path.guard_state = None;
                if self.scope.has_caught(handler.target) {
                    self.go_to(handler.target)
                } else {
                    self.throw_in_interpreter()
                };
            }
            self.resume(passed)?;
        }
        Ok(())
    }

    fn throw_in_interpreter(&mut self) -> Ended {
        let state = self.state(Resume::Throw, 0);
        self.deoptimize_to(state)
    }

    /// Leaves the scope's method with the exception.
    fn unwind(&mut self, exception: NodeId) {
        self.unlock_method();
        if self.scope.caller.is_some() {
            return self.scope.throws.push((self.path.clone(), Some(exception)));
        }
        let (method, index) = (self.scope.method, self.scope.index);
        let state = State {
            method,
            index,
            resume: Resume::Throw,
            stack_depth: 0,
            caller: None,
            is_covered: false,
            values: Vec::new(),
        };
        let state = self.graph.add_state(state);
        self.append(Op::Service { service: Service::Throw, catches: false }, None, &[exception], Some(state));
        self.end(Op::Unreachable, &[], None);
    }
}
