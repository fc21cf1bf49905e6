//! The wrapper classes of the primitives.

use ibrik_classfile::BasicType;
use ibrik_heap::ObjectRef;

use crate::known::KnownClass;
use crate::{Class, Field, Local, Object, Result, Thread, Value};

static WRAPPERS: [(BasicType, KnownClass); 8] = [
    (BasicType::Boolean, KnownClass::new("java/lang/Boolean")),
    (BasicType::Byte, KnownClass::new("java/lang/Byte")),
    (BasicType::Char, KnownClass::new("java/lang/Character")),
    (BasicType::Short, KnownClass::new("java/lang/Short")),
    (BasicType::Int, KnownClass::new("java/lang/Integer")),
    (BasicType::Long, KnownClass::new("java/lang/Long")),
    (BasicType::Float, KnownClass::new("java/lang/Float")),
    (BasicType::Double, KnownClass::new("java/lang/Double")),
];

fn value_field(wrapper: &'static Class) -> &'static Field {
    wrapper.fields().iter().find(|field| !field.is_static()).expect("a wrapper holds its value")
}

impl Thread {
    /// A new instance of an initialised wrapper class, which holds the primitive in `slot`.
    pub(crate) fn new_box(&self, wrapper: &'static Class, slot: u64) -> Result<ObjectRef> {
        let (object, field) = (Local::new(self, self.allocate_instance(wrapper)?), value_field(wrapper));
        // SAFETY: any bits are a primitive.
        field.set(&object, unsafe { Value::from_slot(self, field.basic_type(), slot) }.as_argument());
        Ok(object.raw())
    }

    /// Wraps a primitive of the given type in a new object. A reference stays as it is, and void becomes null.
    pub fn box_value(&self, basic_type: BasicType, value: Value) -> Result<Option<Local>> {
        let Some((_, wrapper)) = WRAPPERS.iter().find(|wrapper| wrapper.0 == basic_type) else {
            return Ok(if basic_type == BasicType::Void { None } else { value.reference() });
        };
        let object = wrapper.allocate(self)?;
        value_field(wrapper.get()).set(&object, value.as_argument());
        Ok(Some(object))
    }
}

impl Object {
    /// The type and value inside a wrapper, if this is one.
    pub fn unbox(&self, thread: &Thread) -> Option<(BasicType, Value)> {
        let class = self.class();
        let &(basic_type, _) = WRAPPERS.iter().find(|wrapper| wrapper.1.name().as_bytes() == class.name())?;
        Some((basic_type, value_field(class).get(thread, self)))
    }
}
