//! The accessors of `Unsafe`.

use ibrik_classfile::{AccessFlags, BasicType, Kind};
use ibrik_heap::Decorators;

use ibrik_runtime::class::Values;
use ibrik_runtime::intrinsics::UnsafeOperation;
use ibrik_runtime::object::unchecked::NULL_FREE_TAG;
use ibrik_runtime::{Class, Field, known};

use super::Builder;
use super::control::RARE;
use super::intrinsics::Outcome;
use crate::ir::{Access, NodeId, Op, Place, Test};

impl Builder<'_> {
    /// `arguments` are the base, the offset and the operands. `fall_back` deals with whatever involves a value.
    pub(super) fn raw_access(
        &mut self,
        (operation, basic_type, decorators): (UnsafeOperation, BasicType, Decorators),
        arguments: &[NodeId],
        fall_back: impl Fn(&mut Self) -> Outcome + Copy,
    ) -> Outcome {
        if let Some(field) = self.named_field(operation, basic_type, arguments) {
            let access = Access { decorators, ..Access::field(field) };
            match arguments.get(2) {
                None if decorators == field.decorators() => return self.get_field(arguments[0], field).map(Some),
                None => return Ok(Some(self.load(access, &arguments[..1]))),
                Some(&value) => self.store(access, &arguments[..1], value),
            }
            return Ok(None);
        }
        let plain = |this: &mut Self| Ok(this.plain_raw_access(operation, basic_type, decorators, arguments));
        if basic_type != BasicType::Reference || !self.values_exist() {
            return plain(self);
        }
        let (base, offset) = (self.non_null(arguments[0])?, arguments[1]);
        if let Some((field, class)) =
            self.null_free_field(base, offset).and_then(|field| Some((field, field.value_class()?)))
            && class.is_initialized()
            && (decorators.is_empty() || field.decorators().contains(Decorators::VOLATILE))
        {
            match operation {
                UnsafeOperation::Get => return self.get_field(base, field).map(Some),
                UnsafeOperation::Put if !self.scope.has_thrown() => {
                    self.cast(arguments[2], class, |this, (test, left, right)| this.guard(test, left, right))?;
                    return self.put_field(base, field, arguments[2]).map(|()| None);
                }
                _ => (),
            }
        }
        let in_references = |this: &mut Self| match operation {
            UnsafeOperation::CompareAndSet | UnsafeOperation::CompareAndExchange => {
                this.by_identity(arguments[2], plain, fall_back)
            }
            _ => plain(this),
        };
        let untagged = |this: &mut Self| {
            if !this.may_be_flat_array(base) {
                return in_references(this);
            }
            let class = this.class_of(base);
            let is_plain = this.class_lacks(class, Values::IS_FLAT);
            this.choose(is_plain, 1.0 - RARE, in_references, fall_back)
        };
        let is_untagged = (Test::BELOW, offset, self.graph.constant(Kind::Long, NULL_FREE_TAG.into()));
        self.choose(is_untagged, 1.0 - RARE, untagged, fall_back)
    }

    /// The ordinary field that a load or a store names, if that is known. It is then like any other access to it.
    fn named_field(
        &mut self,
        operation: UnsafeOperation,
        basic_type: BasicType,
        place: &[NodeId],
    ) -> Option<&'static Field> {
        let (offset, base) = (self.graph.integer(place[1])?, self.type_of(place[0]));
        let is_named = |field: &&Field| i64::from(field.offset()) == offset && field.basic_type() == basic_type;
        let field = match self.constant_class_in(place[0]) {
            Some(class) => class.fields().iter().filter(|field| field.is_static()).find(is_named),
            None => base.class?.ancestry().flat_map(Class::fields).filter(|field| !field.is_static()).find(is_named),
        }?;
        // `Unsafe` can change what would be taken for a constant, and must then see what it has done.
        let is_fixed = field.flags().contains(AccessFlags::FINAL) || field.is_stable();
        let is_ordinary = (!is_fixed || operation == UnsafeOperation::Get && !self.graph[place[0]].op.is_constant())
            && !field.is_null_free()
            && field.flat_class().is_none()
            && basic_type != BasicType::Boolean
            && !(basic_type == BasicType::Reference && self.may_be_referent(place));
        (base.is_non_null && is_ordinary && matches!(operation, UnsafeOperation::Get | UnsafeOperation::Put))
            .then_some(field)
    }

    fn null_free_field(&mut self, base: NodeId, offset: NodeId) -> Option<&'static Field> {
        let offset = self.graph.integer(offset)?;
        match self.mirrored_class(base) {
            Some(class) => self.graph.class_constant(class)?.null_free_field(offset, true),
            None => self.type_of(base).class?.null_free_field(offset, false),
        }
    }

    /// Whether a base and an offset may name the referent of a `Reference`.
    fn may_be_referent(&self, place: &[NodeId]) -> bool {
        let Some(reference) = known::REFERENCE.loaded() else { return true };
        let is_unrelated = |class: &Class| !class.is_subtype_of(reference) && !reference.is_subtype_of(class);
        !self.type_of(place[0]).class.is_some_and(|class| !class.is_interface() && is_unrelated(class))
            && self.graph.integer(place[1]).is_none_or(|offset| offset == known::REFERENT.field().offset().into())
    }

    fn plain_raw_access(
        &mut self,
        operation: UnsafeOperation,
        basic_type: BasicType,
        mut decorators: Decorators,
        arguments: &[NodeId],
    ) -> Option<NodeId> {
        decorators.set(Decorators::MASK_BOOLEAN, basic_type == BasicType::Boolean);
        decorators.set(Decorators::ON_UNKNOWN, basic_type == BasicType::Reference && self.may_be_referent(arguments));
        // Neither memory outside the heap nor an array of primitives has fields.
        let has_no_fields = self.graph.bits(arguments[0]).is_some()
            || self.type_of(arguments[0]).class.and_then(Class::component).is_some_and(Class::is_primitive);
        decorators.set(Decorators::IS_ARRAY, has_no_fields && basic_type != BasicType::Reference);
        let access = Access { place: Place::Raw, basic_type, decorators };
        let update =
            |this: &mut Self, operation| this.append(Op::Update(operation, access), basic_type.kind(), arguments, None);
        Some(match operation {
            UnsafeOperation::Get => self.load(access, arguments),
            UnsafeOperation::Put => {
                self.store(access, &arguments[..2], arguments[2]);
                return None;
            }
            UnsafeOperation::CompareAndSet => {
                let old = update(self, UnsafeOperation::CompareAndExchange);
                self.truth((Test::EQUAL, old, arguments[2]))
            }
            _ => update(self, operation),
        })
    }
}
