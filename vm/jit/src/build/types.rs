//! Casts and type tests.

use ibrik_classfile::Kind;
use ibrik_heap::Scalar;
use ibrik_runtime::compiled::Fault;
use ibrik_runtime::interpreter::TypeProfile;
use ibrik_runtime::link::members::GuardedCall;
use ibrik_runtime::{Class, known};

use super::control::{Arms, Path};
use super::facts::Type;
use super::{Builder, Ended, Flow};
use crate::ir::{NodeId, Op, Test};

type Condition = (Test, NodeId, NodeId);

impl Builder<'_> {
    /// The cheapest test of whether one class is a subtype of another.
    pub(super) fn subtype_test(&mut self, class: NodeId, supertype: NodeId) -> Condition {
        match self
            .graph
            .class_constant(supertype)
            .filter(|_| self.graph.bits(class).is_none())
            .map(|wanted| (wanted, wanted.display_check()))
        {
            Some((wanted, _)) if wanted.is_leaf() => (Test::EQUAL, class, supertype),
            Some((_, (offset, true))) => (Test::EQUAL, self.class_part(class, offset, Scalar::I32), supertype),
            _ => (Test::NOT_EQUAL, self.compute(Op::IsSubtype, Kind::Int, &[class, supertype]), self.int(0)),
        }
    }

    /// Whether `object`, unless it is null, is an instance of `class`, if what is known of it tells.
    fn known_instance(&self, object: NodeId, class: &'static Class) -> Option<bool> {
        let Type { class: bound, is_exact, .. } = self.type_of(object);
        let bound = bound.unwrap_or(known::OBJECT.get());
        let are_unrelated =
            || !bound.element().is_interface() && !class.element().is_interface() && !class.is_subtype_of(bound);
        if bound.is_subtype_of(class) { Some(true) } else { (is_exact || are_unrelated()).then_some(false) }
    }

    /// The test of whether a non-null object is an instance.
    fn instance_test(&mut self, object: NodeId, class: &'static Class) -> Condition {
        if let Some(is_instance) = self.known_instance(object, class) {
            return (Test::NOT_EQUAL, self.int(is_instance.into()), self.int(0));
        }
        let (own, wanted) = (self.class_of(object), self.address(class.address()));
        self.subtype_test(own, wanted)
    }

    /// Guards what the profile of a type test suggests about its operand: that it is not null, and has one class.
    fn speculate_on_operand(&mut self, object: NodeId, class: &'static Class, profile: TypeProfile) -> Flow {
        if !self.scope.trusts(profile.objects) || profile.nulls > 0 || self.graph.bits(object).is_some() {
            return Ok(());
        }
        let null = self.null();
        self.guard(Test::NOT_EQUAL, object, null)?;
        match profile.classes {
            // A test of a class is as cheap as this one, and says more about other objects.
            [Some((only, count)), None, ..]
                if count == profile.objects
                    && !class.display_check().1
                    && self.type_of(object).exact_class().is_none() =>
            {
                let (own, only) = (self.class_of(object), self.foreign_class(only));
                self.guard(Test::EQUAL, own, only)
            }
            _ => Ok(()),
        }
    }

    /// Leaves it to the interpreter to throw if the receiver lacks the interface that a call needs.
    pub(super) fn guard_receiver(&mut self, receiver: NodeId, call: Option<GuardedCall>) -> Flow {
        let is_open = |call: &GuardedCall| self.known_instance(receiver, call.interface) != Some(true);
        let Some(GuardedCall { interface, .. }) = call.filter(is_open) else { return Ok(()) };
        self.speculate_on_operand(receiver, interface, self.scope.type_profile())?;
        let (test, left, right) = self.instance_test(receiver, interface);
        self.guard(test, left, right)
    }

    /// The class that a type test names. If it is unresolved, only null has come, and only null goes on.
    fn tested_class(&mut self, object: NodeId, entry: u16) -> Flow<Option<&'static Class>> {
        let class = self.scope.class().resolved_class(entry);
        if class.is_none() {
            let null = self.null();
            self.guard(Test::EQUAL, object, null)?;
        }
        Ok(class)
    }

    pub(super) fn check_cast(&mut self, entry: u16) -> Flow {
        let object = self.scope.peek(1);
        let Some(class) = self.tested_class(object, entry)? else { return Ok(()) };
        if self.known_instance(object, class) != Some(true) {
            self.speculate_on_operand(object, class, self.scope.type_profile())?;
        }
        self.cast(object, class, |this, test| {
            let details = [this.class_of(object), this.address(class.address())];
            this.check(test, Fault::Cast, &details)
        })
    }

    /// Goes on with `object` known to be null or an instance. `require` ends the paths where a test fails.
    pub(super) fn cast(
        &mut self,
        object: NodeId,
        class: &'static Class,
        require: impl FnOnce(&mut Self, Condition) -> Flow,
    ) -> Flow {
        if self.known_instance(object, class) == Some(true) {
            return Ok(());
        }
        let check = |this: &mut Self| {
            let test = this.instance_test(object, class);
            require(this, test).map(|()| None)
        };
        let is_object = (Test::NOT_EQUAL, object, self.null());
        self.choose(is_object, 0.9, check, |_| Ok(None))?;
        self.learn_type(self.path.block, object, Type::bounded(class));
        Ok(())
    }

    /// Ends the current path. Gives those on which `object` is an instance, is another object, and is null.
    pub(super) fn split_by_instance(
        &mut self,
        object: NodeId,
        class: &'static Class,
        probability: f32,
    ) -> [Option<Path>; 3] {
        let null = self.null();
        let [is_object, is_null] = self.split(Test::NOT_EQUAL, object, null, 0.9);
        if self.resume(is_object).is_err() {
            return [None, None, is_null];
        }
        let (test, left, right) = self.instance_test(object, class);
        let [instance, other] = self.split(test, left, right, probability);
        if let Some(path) = &instance {
            self.learn_type(path.block, object, Type::bounded(class));
        }
        [instance, other, is_null]
    }

    /// Gives 1 or 0.
    pub(super) fn is_instance(&mut self, object: NodeId, class: &'static Class) -> Flow<NodeId> {
        let test = |this: &mut Self| {
            let test = this.instance_test(object, class);
            Ok(Some(this.truth(test)))
        };
        let is_object = (Test::NOT_EQUAL, object, self.null());
        Ok(self.choose(is_object, 0.9, test, |this| Ok(Some(this.int(0))))?.expect("both arms have a value"))
    }

    pub(super) fn instance_of(&mut self, entry: u16) -> Flow<NodeId> {
        let object = self.scope.peek(1);
        let Some(class) = self.tested_class(object, entry)? else { return Ok(self.int(0)) };
        if self.known_instance(object, class).is_none() {
            self.speculate_on_operand(object, class, self.scope.type_profile())?;
        }
        // Branching at once lets the code after it know the object's type.
        let Some([yes, no]) = self.following_test() else { return self.is_instance(object, class) };
        let runs = yes.1.saturating_add(no.1);
        let is_open = self.known_instance(object, class).is_none();
        let state = (self.scope.trusts(runs) && is_open && yes.1.min(no.1) == 0).then(|| self.guard_state());
        self.scope.pop(1);
        let [instance, other, null] = self.split_by_instance(object, class, (yes.1 as f32 + 0.5) / (runs as f32 + 1.0));
        for (paths, (target, count)) in [([instance, None], yes), ([other, null], no)] {
            let arms: Arms = paths.into_iter().flatten().map(|path| (path, None)).collect();
            match (self.join(arms), state.filter(|_| count == 0)) {
                (Err(Ended), _) => (),
                (Ok(_), Some(state)) => drop(self.deoptimize_to(state)),
                (Ok(_), None) => drop(self.go_to(target)),
            }
        }
        Err(Ended)
    }
}
