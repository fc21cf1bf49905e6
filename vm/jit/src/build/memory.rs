//! Loads and stores, and the values that a path has already read or written.

use ibrik_classfile::{BasicType, FieldType, Kind};
use ibrik_heap::Decorators;
use ibrik_runtime::Field;
use smallvec::SmallVec;

use super::Builder;
use super::constants::is_really_final;
use super::facts::Type;
use crate::ir::{Access, Effect, Graph, NodeId, Op, Place};

/// A path remembers only its latest accesses, since each one that is reused lengthens the life of a register.
const REMEMBERED: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Known {
    place: Place,
    basic_type: BasicType,
    base: NodeId,
    index: Option<NodeId>,
    value: NodeId,
    /// It was given to a final field of a new object, so no call can change it.
    is_permanent: bool,
}

#[derive(Clone, Default)]
pub struct Memory(SmallVec<[Known; 2]>);

fn is_new(graph: &Graph, node: NodeId) -> bool {
    matches!(graph[node].op, Op::New(_) | Op::NewArray(_))
}

impl Memory {
    /// Forgets what `node`, which has this effect, may change.
    pub fn forget(&mut self, effect: Effect, graph: &Graph, node: NodeId) {
        let (op, inputs) = (graph[node].op, &graph[node].inputs);
        let is_elsewhere = |known: &Known| {
            let Op::Store(access) = op else { return false };
            let is_other_index = |index| {
                access.basic_type == known.basic_type
                    && graph.bits(index).zip(graph.bits(inputs[1])).is_some_and(|(one, other)| one != other)
            };
            known.base != inputs[0] && is_new(graph, known.base) && is_new(graph, inputs[0])
                || known.index.is_some_and(is_other_index)
        };
        self.0.retain(|known| match effect {
            Effect::Writes(place) => place != known.place || is_elsewhere(known),
            _ => known.is_permanent || !effect.may_change(known.place),
        });
    }

    /// Forgets what a loop may change.
    pub fn forget_mutable(&mut self) {
        self.0.retain(|known| known.is_permanent);
    }

    pub fn intersect(&mut self, other: &Self) {
        self.0.retain(|known| other.0.contains(known));
    }

    pub fn find(&self, access: Access, place: &[NodeId]) -> Option<NodeId> {
        let wanted = (access.place, access.basic_type, place[0], place.get(1).copied());
        self.0
            .iter()
            .find(|known| (known.place, known.basic_type, known.base, known.index) == wanted)
            .map(|known| known.value)
    }

    fn remember(&mut self, access: Access, place: &[NodeId], value: NodeId, is_permanent: bool) {
        if self.0.len() == REMEMBERED {
            self.0.remove(0);
        }
        let (base, index) = (place[0], place.get(1).copied());
        self.0.push(Known { place: access.place, basic_type: access.basic_type, base, index, value, is_permanent });
    }
}

impl Builder<'_> {
    /// `place` are the inputs that name it. Any checks have been made.
    pub(super) fn load(&mut self, access: Access, place: &[NodeId]) -> NodeId {
        let known = match access.place {
            Place::Field(field, _) if field.flat_class().is_none() => self.constant_field(place[0], field),
            Place::Element(element) if element == access.basic_type => self.constant_element(place[0], place[1]),
            _ => None,
        };
        if let Some(value) = known.or_else(|| self.path.memory.find(access, place).filter(|_| access.is_plain())) {
            return value;
        }
        let value = self.append(Op::Load(access), access.basic_type.kind(), place, None);
        if access.is_plain() {
            self.path.memory.remember(access, place, value, false);
        }
        if access.basic_type != BasicType::Reference {
            return value;
        }
        let declared = match access.place {
            Place::Field(field, _) if field.flat_class().is_none() => {
                FieldType::parse(field.descriptor()).ok().map(|declared| Type::declared(field.class(), declared))
            }
            Place::Element(_) => self.type_of(place[0]).class.and_then(|array| array.component()).map(Type::bounded),
            _ => None,
        };
        self.define_type(value, declared.unwrap_or_default())
    }

    pub(super) fn load_field(&mut self, holder: NodeId, field: &'static Field) -> NodeId {
        self.load(Access::field(field), &[holder])
    }

    pub(super) fn store(&mut self, mut access: Access, place: &[NodeId], value: NodeId) {
        let value = self.buffer(value);
        if self.graph.kind(value) == Kind::Reference {
            access.decorators.set(Decorators::IS_NULL, self.graph.bits(value).is_some());
            access.decorators.set(Decorators::NOT_NULL, self.type_of(value).is_non_null);
        }
        // A field's store has the value that a load would give, so that it can take the load's place.
        let is_narrowed = access.basic_type == BasicType::Boolean || matches!(access.place, Place::Field(..));
        let stored = if is_narrowed { self.convert(value, access.basic_type) } else { value };
        let inputs: SmallVec<[_; 3]> = place.iter().copied().chain([stored]).collect();
        self.append(Op::Store(access), None, &inputs, None);
        if access.is_plain() {
            let is_permanent = matches!(access.place, Place::Field(field, _) if is_new(&self.graph, place[0]) && is_really_final(field));
            let loaded = self.convert(stored, access.basic_type);
            self.path.memory.remember(access, place, loaded, is_permanent);
        }
    }
}
