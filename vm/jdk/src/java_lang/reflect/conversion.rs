//! The conversions that reflection applies to primitives: unboxing and widening.

use ibrik_classfile::BasicType;
use ibrik_runtime::{Argument, Object, Thread, Value};

/// The widening primitive conversion, if Java has one between the two types.
pub fn widen(from: BasicType, value: &Value, to: BasicType) -> Option<Argument<'static>> {
    use BasicType::*;
    Some(match (value, to) {
        (&Value::Int(value), _) if from == to || from == Byte && to == Short => Argument::Int(value),
        _ if from == Boolean => return None,
        (&Value::Int(value), Int) => Argument::Int(value),
        (&Value::Int(value), Long) => Argument::Long(value.into()),
        (&Value::Int(value), Float) => Argument::Float(value as f32),
        (&Value::Int(value), Double) => Argument::Double(value.into()),
        (&Value::Long(value), Long) => Argument::Long(value),
        (&Value::Long(value), Float) => Argument::Float(value as f32),
        (&Value::Long(value), Double) => Argument::Double(value as f64),
        (&Value::Float(value), Float) => Argument::Float(value),
        (&Value::Float(value), Double) => Argument::Double(value.into()),
        (&Value::Double(value), Double) => Argument::Double(value),
        _ => return None,
    })
}

/// The value in a wrapper as the primitive type `to`, if it can be one.
pub fn unbox(thread: &Thread, wrapper: &Object, to: BasicType) -> Option<Argument<'static>> {
    let (from, value) = wrapper.unbox(thread)?;
    widen(from, &value, to)
}
