//! Values that go into and come out of calls as loans, which [`ibrik_runtime::compiled::loans`] describes.
//!
//! A reference that may be a loan dies before the next call: its receiver takes it apart, or has it moved to the heap.
//! A safepoint in between settles it, which to this code looks like the move of an object.

use ibrik_classfile::Kind;
use ibrik_runtime::compiled::loans::{AREA_SIZE, Passing};
use ibrik_runtime::compiled::{Resume, Service, Slot};
use ibrik_runtime::{Class, Method};
use smallvec::SmallVec;

use super::control::RARE;
use super::facts::Type;
use super::values::Container;
use super::{Builder, Flow};
use crate::ir::{Inputs, NodeId, Op, Test};

impl Builder<'_> {
    fn may_lend(&mut self, method: &Method) -> bool {
        !method.class().is_trusted() && self.values_exist()
    }

    /// The class of a virtual value that may be passed as a loan.
    fn lent_class(&self, value: NodeId, passing: Passing) -> Option<&'static Class> {
        self.virtual_class(value).filter(|&class| passing == Passing::Value(class))
    }

    /// No safepoint may come between this and the call or return that takes the loan.
    fn lend(&mut self, class: &'static Class, value: NodeId, offset: usize) -> NodeId {
        let loan = self.append(Op::Loan(class, offset as u32), Some(Kind::Reference), &[], None);
        self.store_flat(class, Container::Loan, &[loan], value);
        loan
    }

    /// The arguments for a call of `declaration` or an override, each virtual value lent or buffered.
    pub(super) fn pass(&mut self, arguments: &[NodeId], declaration: Option<&Method>) -> SmallVec<[NodeId; 8]> {
        let mut passed = SmallVec::from_slice(arguments);
        let has_values = arguments.iter().any(|&argument| self.virtual_class(argument).is_some());
        let Some(method) = declaration.filter(|_| has_values) else { return passed };
        let (mut loans, mut used) = (SmallVec::<[_; 4]>::new(), 0);
        for (position, (&argument, passing)) in arguments.iter().zip(method.parameter_passing()).enumerate() {
            match self.lent_class(argument, passing).map(|class| (class, used + class.shape().instance_size())) {
                Some((class, end @ ..=AREA_SIZE)) => loans.push((position, class, core::mem::replace(&mut used, end))),
                _ => passed[position] = self.buffer(argument),
            }
        }
        for (position, class, offset) in loans {
            passed[position] = self.lend(class, arguments[position], offset);
        }
        passed
    }

    /// Unlocks the compiled method, and gives its result as a loan or a real value.
    pub(super) fn hand_back(&mut self, result: Option<NodeId>) -> Option<NodeId> {
        let value = result.filter(|&result| self.virtual_class(result).is_some());
        let class = value.and_then(|value| self.lent_class(value, self.scope.method.result_passing()));
        let result = result.map(|result| if class.is_some() { result } else { self.buffer(result) });
        self.unlock_method();
        result.map(|result| class.map_or(result, |class| self.lend(class, result, 0)))
    }

    /// Takes the loans among the parameters of the compiled method.
    pub(super) fn receive_parameters(&mut self) -> Flow {
        let method = self.scope.method;
        if !self.may_lend(method) {
            return Ok(());
        }
        let live: SmallVec<[_; 8]> = self.scope.live_slots(0, 0).collect();
        let mut number = 0;
        for (kind, passing) in self.scope.routine.parameters().iter().zip(method.parameter_passing()) {
            if live.contains(&Slot::Local(number)) {
                self.receive(Slot::Local(number), passing)?;
            }
            number += kind.slots();
        }
        Ok(())
    }

    /// Takes the result of a call, which is on top of the stack of the instruction after it.
    pub(super) fn receive_result(&mut self, declaration: Option<&Method>) -> Flow<NodeId> {
        let passing = match declaration {
            Some(method) if self.may_lend(method) => method.result_passing(),
            None if self.values_exist() => Passing::Unknown,
            _ => Passing::Plain,
        };
        self.receive(Slot::Stack(self.scope.frame.stack.len() as u16 - 1), passing)?;
        Ok(self.scope.peek(1))
    }

    /// Leaves in the slot what is no loan: a virtual value, unless null has come here.
    fn receive(&mut self, slot: Slot, passing: Passing) -> Flow {
        if passing == Passing::Plain {
            return Ok(());
        }
        let received = self.scope.frame.slot(slot).expect("the slot is live");
        let owned = |this: &mut Self| this.append(Op::Owned, Some(Kind::Reference), &[received], None);
        let value = match passing {
            Passing::Value(class) if !self.scope.routine.has_held_null(self.scope.index, slot) => {
                let null = self.null();
                self.guard(Test::NOT_EQUAL, received, null)?;
                let (leaves, original) = (self.decompose(class, received), owned(self));
                let value = self.compose(class, &leaves);
                self.functions.insert((Op::Owned, Inputs::from_slice(&[value])), [original].into());
                value
            }
            Passing::Value(class) => {
                let copy = |this: &mut Self| {
                    let leaves = this.decompose(class, received);
                    let value = this.compose(class, &leaves);
                    Ok(Some(this.buffer(value)))
                };
                let is_loan = (Test::NOT_EQUAL, owned(self), received);
                let value = self.choose(is_loan, 0.5, copy, |_| Ok(Some(received)))?.expect("both arms have a value");
                self.define_type(value, Type::bounded(class))
            }
            _ => {
                let settle = |this: &mut Self| {
                    let (op, state) =
                        (Op::Service { service: Service::Settle, catches: false }, this.state(Resume::Execute, 0));
                    this.append(op, None, &[], Some(state));
                    Ok(None)
                };
                let is_loan = (Test::NOT_EQUAL, owned(self), received);
                self.choose(is_loan, RARE, settle, |_| Ok(None))?;
                received
            }
        };
        // No later guard may keep the loan alive.
        (*self.scope.frame.slot(slot), self.path.guard_state) = (Some(value), None);
        Ok(())
    }

    /// The buffer in which a virtual value came from another frame, or null if it came as a loan.
    pub(super) fn original_buffer(&self, value: NodeId) -> Option<NodeId> {
        self.available(&(Op::Owned, Inputs::from_slice(&[value])))
    }
}
