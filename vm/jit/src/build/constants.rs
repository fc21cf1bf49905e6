//! Objects that are known when compiling, and the fields and elements of theirs that never change.

use alloc::vec::Vec;

use hashbrown::HashTable;
use ibrik_classfile::{AccessFlags, FieldType, Kind};
use ibrik_runtime::class::MIRRORED_CLASS;
use ibrik_runtime::{Class, Field, Global, Object, Value, known};

use super::Builder;
use super::facts::Type;
use crate::ir::{NodeId, Op};

struct Constant {
    object: Global,
    hash: u64,
    /// For an array: through so many dimensions, elements change only from zero.
    stable_dimensions: usize,
}

#[derive(Default)]
pub struct Constants {
    all: Vec<Constant>,
    by_identity: HashTable<u32>,
}

impl Constants {
    pub fn into_objects(self) -> Vec<Global> {
        let mut objects = Vec::from_iter(self.all.into_iter().map(|constant| constant.object));
        objects.shrink_to_fit();
        objects
    }
}

/// Whether a final field of a constant object is a constant. Reflection could change any other, but the JDK never
/// does that to its own in these places, and keeps programs from it.
pub fn is_really_final(field: &Field) -> bool {
    const PLACES: [&[u8]; 9] = [
        b"java/lang/",
        b"sun/invoke/",
        b"jdk/internal/reflect/",
        b"jdk/internal/foreign/",
        b"java/util/concurrent/atomic/",
        b"java/util/ImmutableCollections",
        b"java/util/Optional",
        b"java/math/",
        b"java/time/",
    ];
    let class = field.class();
    let is_rewritten = field.is_call_site_target()
        || class.name() == b"java/lang/System" && matches!(field.name(), b"in" | b"out" | b"err");
    let is_protected = || class.is_trusted() && PLACES.iter().any(|place| class.name().starts_with(place));
    field.flags().contains(AccessFlags::FINAL) && !is_rewritten && (field.is_trusted_final() || is_protected())
}

impl Builder<'_> {
    pub(super) fn object(&mut self, object: &Object) -> NodeId {
        let Constants { all, by_identity } = &mut self.constants;
        let hash = (object.identity_hash(self.thread) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let entry = by_identity.entry(
            hash,
            |&position| all[position as usize].object.is(object),
            |&position| all[position as usize].hash,
        );
        let position = *entry.or_insert(all.len() as u32).get();
        if position as usize == all.len() {
            all.push(Constant { object: object.to_code_constant(), hash, stable_dimensions: 0 });
        }
        let node = self.graph.constant_node(Op::Object(position), Kind::Reference);
        self.define_type(node, Type::exactly(object.class()))
    }

    /// The address of a class that the root method's own names do not lead to. The code dies with it.
    pub(super) fn foreign_class(&mut self, class: &Class) -> NodeId {
        if !class.domain().is_permanent() {
            self.object(class.mirror());
        }
        self.address(class.address())
    }

    pub(super) fn value(&mut self, value: &Value) -> NodeId {
        match value {
            Value::Reference(Some(object)) => self.object(object),
            _ => self.graph.constant(value.as_argument().kind(), value.as_argument().slot()),
        }
    }

    fn constant(&self, node: NodeId) -> Option<&Constant> {
        if let Op::Object(position) = self.graph[node].op { Some(&self.constants.all[position as usize]) } else { None }
    }

    pub(super) fn object_constant(&self, node: NodeId) -> Option<&Object> {
        self.constant(node).map(|constant| &*constant.object)
    }

    /// The class that a `java.lang.Class` stands for, if the graph has that at hand.
    pub(super) fn mirrored_class(&mut self, mirror: NodeId) -> Option<NodeId> {
        if self.graph[mirror].op == Op::Mirror {
            return Some(self.graph[mirror].inputs[0]);
        }
        let mirror = self.object_constant(mirror).filter(|object| object.class() == known::CLASS.get())?;
        Some(self.address(Class::from_mirror(mirror).address()))
    }

    /// The value of a field of a constant, if it can never be another.
    pub(super) fn constant_field(&mut self, holder: NodeId, field: &'static Field) -> Option<NodeId> {
        let (holder, class) = (self.object_constant(holder)?, field.class());
        if !field.is_static() && !holder.is_instance_of(class) {
            return None;
        }
        let is_fixed_target =
            || holder.class().name() == b"java/lang/invoke/ConstantCallSite" && field.name() == b"target";
        let is_final =
            is_really_final(field) && class.is_initialized() || field == MIRRORED_CLASS.field() || is_fixed_target();
        let is_stable = field.is_stable();
        let value = (is_final || is_stable).then(|| field.get(self.thread, holder))?;
        // A record's constructor runs the program's code before it sets the fields, and that may publish it.
        let is_settled = value.as_argument().slot() != 0
            || is_final && (field.is_static() || class.is_trusted() || !class.is_record());
        let dimensions = FieldType::parse(field.descriptor()).map_or(0, FieldType::dimensions);
        is_settled.then(|| self.stable_value(&value, if is_stable { dimensions } else { 0 }))
    }

    /// An element of a constant array, if it can never be another.
    pub(super) fn constant_element(&mut self, array: NodeId, index: NodeId) -> Option<NodeId> {
        let (constant, index) = (self.constant(array)?, usize::try_from(self.graph.integer(index)?).ok()?);
        let dimensions = constant
            .stable_dimensions
            .checked_sub(1)
            .filter(|_| index < constant.object.length() && !constant.object.class().is_flat_array())?;
        let value = constant.object.value_at(self.thread, index);
        (value.as_argument().slot() != 0).then(|| self.stable_value(&value, dimensions))
    }

    fn stable_value(&mut self, value: &Value, dimensions: usize) -> NodeId {
        let node = self.value(value);
        if let Op::Object(position) = self.graph[node].op {
            let stable = &mut self.constants.all[position as usize].stable_dimensions;
            *stable = dimensions.max(*stable);
        }
        node
    }
}
