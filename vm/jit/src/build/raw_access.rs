//! The accessors of `Unsafe`.

use ibrik_classfile::{BasicType, Kind};
use ibrik_heap::Decorators;

use ibrik_runtime::class::Values;
use ibrik_runtime::intrinsics::UnsafeOperation;
use ibrik_runtime::object::unchecked::NULL_FREE_TAG;
use ibrik_runtime::{Class, Field, known};

use super::control::RARE;
use super::{Builder, Flow};
use crate::ir::{Access, NodeId, Op, Place, Test};

type Outcome = Flow<Option<NodeId>>;

impl Builder<'_> {
    /// `arguments` are the base, the offset and the operands. `fall_back` deals with whatever involves a value.
    pub(super) fn raw_access(
        &mut self,
        (operation, basic_type, decorators): (UnsafeOperation, BasicType, Decorators),
        arguments: &[NodeId],
        fall_back: impl Fn(&mut Self) -> Outcome + Copy,
    ) -> Outcome {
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

    fn null_free_field(&mut self, base: NodeId, offset: NodeId) -> Option<&'static Field> {
        let offset = self.graph.integer(offset)?;
        match self.mirrored_class(base) {
            Some(class) => self.class_constant(class)?.null_free_field(offset, true),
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
