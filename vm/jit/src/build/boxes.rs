//! Boxing. `valueOf` of a wrapper with a cache is one node, so that a box that is only opened or compared is never made.

use ibrik_classfile::Kind;
use ibrik_runtime::compiled::Resume;
use ibrik_runtime::{Class, Field, Method, vm};

use super::Builder;
use super::facts::Type;
use crate::ir::{Boxing, NodeId, Op};

/// The descriptor of each `valueOf`, the class whose field `cache` has the shared boxes, and the value of the first.
const CACHES: [(&[u8], &[u8], i32); 4] = [
    (b"(I)Ljava/lang/Integer;", b"java/lang/Integer$IntegerCache", -128),
    (b"(J)Ljava/lang/Long;", b"java/lang/Long$LongCache", -128),
    (b"(S)Ljava/lang/Short;", b"java/lang/Short$ShortCache", -128),
    (b"(C)Ljava/lang/Character;", b"java/lang/Character$CharacterCache", 0),
];

fn field_named(class: &'static Class, name: &[u8]) -> Option<&'static Field> {
    class.fields().iter().find(|field| field.name() == name)
}

impl Builder<'_> {
    /// Gives `None`, with nothing added, for any other method.
    pub(super) fn box_primitive(&mut self, method: &'static Method, arguments: &[NodeId]) -> Option<NodeId> {
        let &(_, holder, lowest) = CACHES.iter().find(|cache| cache.0 == method.descriptor())?;
        let wrapper = method.class();
        if method.name() != b"valueOf" || holder.split(|&byte| byte == b'$').next() != Some(wrapper.name()) {
            return None;
        }
        let holder = vm().boot_loader().find_loaded(holder).filter(|holder| holder.is_initialized())?;
        let (field, cache) = (field_named(wrapper, b"value")?, field_named(holder, b"cache")?);
        let cache = cache.get(self.thread, holder.mirror()).reference()?;
        let boxing = Boxing { field, lowest, count: cache.length() as u32 };
        let inputs = [self.convert(arguments[0], field.basic_type()), self.object(&cache)];
        let state = self.state(Resume::Execute, 0);
        let boxed = self.append(Op::Box(boxing), Some(Kind::Reference), &inputs, Some(state));
        // An older state would keep alive the box that this one replaces.
        self.path.guard_state = None;
        Some(self.define_type(boxed, Type::exactly(wrapper)))
    }

    /// The content of a field, if it is that of a box that this code has made.
    pub(super) fn unboxed(&self, object: NodeId, field: &Field) -> Option<NodeId> {
        let Op::Box(boxing) = self.graph[object].op else { return None };
        (field == boxing.field).then(|| self.graph[object].inputs[0])
    }
}
