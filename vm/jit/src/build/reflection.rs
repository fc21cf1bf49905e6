//! What the class library asks about classes and call sites, and the cloning of instances.

use ibrik_classfile::bytecode::BinaryOperation;
use ibrik_classfile::{AccessFlags, Kind};
use ibrik_heap::{Decorators, Scalar};
use ibrik_runtime::class::{MIRRORED_CLASS, offsets};
use ibrik_runtime::{Class, Method, known};

use super::facts::Type;
use super::intrinsics::{FallBack, Outcome};
use super::{Builder, Flow};
use crate::ir::{Access, NodeId, Op, Test};

/// An instance with more fields is cloned by the runtime.
const MOST_CLONED_FIELDS: usize = 24;
/// A method whose call sites and handles have changed their ways so often stops counting on them.
const MOST_RELINKINGS: u8 = 6;

impl Builder<'_> {
    /// The class of a mirror that is not null.
    pub(super) fn class_in(&mut self, mirror: NodeId) -> NodeId {
        self.mirrored_class(mirror).unwrap_or_else(|| self.load_field(mirror, MIRRORED_CLASS.field()))
    }

    /// The class of a mirror that is a constant.
    pub(super) fn constant_class_in(&mut self, mirror: NodeId) -> Option<&'static Class> {
        self.mirrored_class(mirror).and_then(|class| self.graph.class_constant(class))
    }

    pub(super) fn superclass(&mut self, mirror: NodeId) -> Outcome {
        if let Some(class) = self.constant_class_in(mirror) {
            let parent = class.superclass().filter(|_| !class.is_interface());
            return Ok(Some(if let Some(parent) = parent { self.object(parent.mirror()) } else { self.null() }));
        }
        let (class, zero) = (self.class_in(mirror), self.int(0));
        let flags = self.class_part(class, offsets::FLAGS, Scalar::I16);
        let is_interface = self.binary_with(BinaryOperation::And, flags, AccessFlags::INTERFACE.bits().into());
        let parent = self.class_part(class, offsets::SUPERCLASS, Scalar::I32);
        let parent = self.select((Test::EQUAL, is_interface, zero), parent, zero);
        let mirror = |this: &mut Self| {
            let mirror = this.compute(Op::Mirror, Kind::Reference, &[parent]);
            Ok(Some(this.define_type(mirror, Type::exactly(known::CLASS.get()))))
        };
        self.choose((Test::NOT_EQUAL, parent, zero), 0.9, mirror, |this| Ok(Some(this.null())))
    }

    /// Copies field by field if the object has just the class that it is known to extend.
    pub(super) fn clone_instance(
        &mut self,
        object: NodeId,
        class: &'static Class,
        fall_back: impl FallBack,
    ) -> Option<Outcome> {
        let fields = || class.ancestry().flat_map(Class::fields).filter(|field| !field.is_static());
        let is_plain = matches!(class.shape().kind(), ibrik_heap::Kind::Instance)
            && class.is_instantiable()
            && class.is_initialized()
            && class.is_subtype_of(known::CLONEABLE.loaded()?)
            && !class.has_finalizer()
            && !class.is_value()
            && fields().count() <= MOST_CLONED_FIELDS
            && !fields().any(|field| field.is_null_free() || field.flat_class().is_some());
        let by_fields = |this: &mut Self| {
            let copy = this.new_instance(class);
            for field in fields() {
                let access = Access { decorators: Decorators::PLAIN, ..Access::field(field) };
                let value = this.load(access, &[object]);
                this.store(access, &[copy], value);
            }
            Ok(Some(copy))
        };
        is_plain.then(|| {
            let is_exact = (Test::EQUAL, self.class_of(object), self.address(class.address()));
            self.choose(is_exact, 0.9, by_fields, fall_back)
        })
    }

    /// The outcome of a `guardWithTest`. Its code is shared, so each handle counts the falses and the trues itself.
    pub(super) fn profiled_test(&mut self, outcome: NodeId, counts: NodeId) -> Flow<NodeId> {
        let counts = self.object_constant(counts).filter(|_| self.has_failed_less_than(MOST_RELINKINGS));
        let counts =
            counts.map(|counts| [0, 1].map(|index| counts.value_at(self.thread, index).primitive::<i32>() as u32));
        let (only, test) = match counts {
            Some([falses, 0]) if self.scope.trusts(falses) => (0, Test::EQUAL),
            Some([0, trues]) if self.scope.trusts(trues) => (1, Test::NOT_EQUAL),
            _ => return Ok(outcome),
        };
        let zero = self.int(0);
        self.path.guard_state = None;
        self.guard(test, outcome, zero).map(|()| self.int(only))
    }

    /// The present target of a call site that is a constant, behind a guard, so that its calls can be inlined.
    pub(super) fn call_site_target(&mut self, site: NodeId, getter: &Method) -> Option<Flow<NodeId>> {
        let field = getter.class().superclass()?.fields().iter().find(|field| field.is_call_site_target())?;
        let holder = self.object_constant(site).filter(|_| self.has_failed_less_than(MOST_RELINKINGS))?;
        let present = self.value(&field.get(self.thread, holder));
        let target = self.load_field(site, field);
        self.path.guard_state = None;
        Some(self.guard(Test::EQUAL, target, present).map(|()| present))
    }
}
