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
/// Constructors seldom nest deeper.
const NEW_OBJECTS: usize = 6;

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
pub struct Memory {
    known: SmallVec<[Known; 2]>,
    /// New instances, each with a bit for every offset at which it still has its zeros.
    blank: SmallVec<[(NodeId, u64); 2]>,
}

/// The bit of an ordinary field among the first of an instance.
fn blank_bit(place: Place) -> u64 {
    match place {
        Place::Field(field, offset) if field.flat_class().is_none() => 1u64.checked_shl(offset).unwrap_or(0),
        _ => 0,
    }
}

fn is_new(graph: &Graph, node: NodeId) -> bool {
    matches!(graph[node].op, Op::New(_) | Op::NewArray(_))
}

/// Whether two references that are both at hand are known to be different objects. Of two such nodes, the one with the
/// lower number has run first, so it cannot be what the other allocates.
fn are_apart(graph: &Graph, one: NodeId, other: NodeId) -> bool {
    let is_constant = |node: NodeId| matches!(graph[node].op, Op::Object(_));
    let is_unique = |node: NodeId| is_new(graph, node) || is_constant(node);
    one != other && (is_new(graph, one.max(other)) || is_unique(one) && is_unique(other))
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
            are_apart(graph, known.base, inputs[0]) || known.index.is_some_and(is_other_index)
        };
        match effect {
            Effect::Writes(place) => {
                let may_be_written = |object: NodeId| object == inputs[0] || !is_new(graph, inputs[0]);
                let written = self.blank.iter_mut().filter(|blank| may_be_written(blank.0));
                written.for_each(|blank| blank.1 &= !blank_bit(place));
            }
            Effect::Anything => self.blank.clear(),
            Effect::None | Effect::WritesElements => (),
        }
        self.known.retain(|known| match effect {
            Effect::Writes(place) => place != known.place || is_elsewhere(known),
            _ => known.is_permanent || !effect.may_change(known.place),
        });
    }

    /// Forgets what a loop may change.
    pub fn forget_mutable(&mut self) {
        self.known.retain(|known| known.is_permanent);
        self.blank.clear();
    }

    pub fn intersect(&mut self, other: &Self) {
        self.known.retain(|known| other.known.contains(known));
        self.blank.iter_mut().for_each(|(object, offsets)| *offsets &= other.blank_offsets(*object));
    }

    pub fn note_new(&mut self, instance: NodeId) {
        if self.blank.len() == NEW_OBJECTS {
            self.blank.remove(0);
        }
        self.blank.push((instance, u64::MAX));
    }

    fn blank_offsets(&self, object: NodeId) -> u64 {
        self.blank.iter().find(|blank| blank.0 == object).map_or(0, |blank| blank.1)
    }

    /// Whether nothing has been stored there since the object was made.
    fn is_blank(&self, access: Access, place: &[NodeId]) -> bool {
        access.is_plain() && self.blank_offsets(place[0]) & blank_bit(access.place) != 0
    }

    pub fn find(&self, access: Access, place: &[NodeId]) -> Option<NodeId> {
        let wanted = (access.place, access.basic_type, place[0], place.get(1).copied());
        self.known
            .iter()
            .find(|known| (known.place, known.basic_type, known.base, known.index) == wanted)
            .map(|known| known.value)
    }

    fn remember(&mut self, access: Access, place: &[NodeId], value: NodeId, is_permanent: bool) {
        if self.known.len() == REMEMBERED {
            self.known.remove(0);
        }
        let (base, index) = (place[0], place.get(1).copied());
        self.known.push(Known { place: access.place, basic_type: access.basic_type, base, index, value, is_permanent });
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
        if let Some(kind) = access.basic_type.kind().filter(|_| self.path.memory.is_blank(access, place)) {
            return self.graph.constant(kind, 0);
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
        if self.graph.bits(stored) != Some(0) || !self.path.memory.is_blank(access, place) {
            self.append(Op::Store(access), None, &inputs, None);
        }
        if access.is_plain() {
            let is_permanent = matches!(access.place, Place::Field(field, _) if is_new(&self.graph, place[0]) && is_really_final(field));
            let loaded = self.convert(stored, access.basic_type);
            self.path.memory.remember(access, place, loaded, is_permanent);
        }
    }
}
