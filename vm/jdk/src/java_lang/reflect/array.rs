//! `java.lang.reflect.Array`.

use ibrik_classfile::BasicType;
use ibrik_runtime::native::Native;
use ibrik_runtime::{Argument, Class, Local, Object, Primitive, Result, Thread, Thrown, Value, errors, natives};

use super::conversion;

pub static ARRAY: &[Native] = natives![
    "newArray(Ljava/lang/Class;I)Ljava/lang/Object;" => Thread::new_array,
    "multiNewArray(Ljava/lang/Class;[I)Ljava/lang/Object;" => new_multi_array,
    "getLength(Ljava/lang/Object;)I" =>
        |thread: &Thread, array: &Object| component(thread, array).map(|_| array.length() as i32),
    "get(Ljava/lang/Object;I)Ljava/lang/Object;" => get_boxed,
    "getBoolean(Ljava/lang/Object;I)Z" => get::<bool>,
    "getByte(Ljava/lang/Object;I)B" => get::<i8>,
    "getChar(Ljava/lang/Object;I)C" => get::<u16>,
    "getShort(Ljava/lang/Object;I)S" => get::<i16>,
    "getInt(Ljava/lang/Object;I)I" => get::<i32>,
    "getLong(Ljava/lang/Object;I)J" => get::<i64>,
    "getFloat(Ljava/lang/Object;I)F" => get::<f32>,
    "getDouble(Ljava/lang/Object;I)D" => get::<f64>,
    "set(Ljava/lang/Object;ILjava/lang/Object;)V" => set_boxed,
    "setBoolean(Ljava/lang/Object;IZ)V" => set::<bool>,
    "setByte(Ljava/lang/Object;IB)V" => set::<i8>,
    "setChar(Ljava/lang/Object;IC)V" => set::<u16>,
    "setShort(Ljava/lang/Object;IS)V" => set::<i16>,
    "setInt(Ljava/lang/Object;II)V" => set::<i32>,
    "setLong(Ljava/lang/Object;IJ)V" => set::<i64>,
    "setFloat(Ljava/lang/Object;IF)V" => set::<f32>,
    "setDouble(Ljava/lang/Object;ID)V" => set::<f64>,
];

fn new_multi_array(thread: &Thread, element: &'static Class, lengths: &Object) -> Result<Local> {
    if !(1..=255).contains(&lengths.length()) {
        return Err(thread.raise_optional(&errors::ILLEGAL_ARGUMENT, None));
    }
    let lengths = lengths.to_vec::<i32>();
    thread.new_multi_array(lengths.iter().try_fold(element, |class, _| class.array_class(thread))?, &lengths)
}

fn component(thread: &Thread, array: &Object) -> Result<&'static Class> {
    array.class().component().ok_or_else(|| thread.raise(&errors::ILLEGAL_ARGUMENT, "Argument is not an array"))
}

fn primitive_component(thread: &Thread, array: &Object) -> Result<&'static Class> {
    let component = Some(component(thread, array)?).filter(|component| component.is_primitive());
    component.ok_or_else(|| thread.raise(&errors::ILLEGAL_ARGUMENT, "Argument is not an array of primitive type"))
}

fn checked(thread: &Thread, array: &Object, index: i32) -> Result<usize> {
    let range = array.checked_range(index, 1).ok_or_else(|| thread.raise_optional(&errors::ARRAY_INDEX, None))?;
    Ok(range.start)
}

fn mismatch(thread: &Thread) -> Thrown {
    thread.raise(&errors::ILLEGAL_ARGUMENT, "argument type mismatch")
}

fn get_boxed(thread: &Thread, array: &Object, index: i32) -> Result<Option<Local>> {
    let basic_type = component(thread, array)?.basic_type();
    let index = checked(thread, array, index)?;
    match basic_type {
        BasicType::Reference => array.load_element(thread, index),
        _ => thread.box_value(basic_type, array.value_at(thread, index)),
    }
}

fn get<T: Primitive>(thread: &Thread, array: &Object, index: i32) -> Result<T> {
    let from = primitive_component(thread, array)?.basic_type();
    let value = array.value_at(thread, checked(thread, array, index)?);
    Ok(T::from_slot(conversion::widen(from, &value, T::TYPE).ok_or_else(|| mismatch(thread))?.slot()))
}

fn set_boxed(thread: &Thread, array: &Object, index: i32, value: Option<&Object>) -> Result<()> {
    let component = component(thread, array)?;
    if component.is_primitive() && value.is_none() {
        return Err(thread.raise_optional(&errors::ILLEGAL_ARGUMENT, None));
    }
    let index = checked(thread, array, index)?;
    let element = match value {
        Some(wrapper) if component.is_primitive() => {
            conversion::unbox(thread, wrapper, component.basic_type()).ok_or_else(|| mismatch(thread))?
        }
        Some(object) if !object.is_instance_of(component) => {
            return Err(thread.raise(&errors::ILLEGAL_ARGUMENT, "array element type mismatch"));
        }
        _ => return array.store_element(thread, index, value),
    };
    array.set_value_at(index, element);
    Ok(())
}

fn set<T: Primitive + Into<Argument<'static>>>(thread: &Thread, array: &Object, index: i32, value: T) -> Result<()> {
    let to = primitive_component(thread, array)?.basic_type();
    let index = checked(thread, array, index)?;
    let element = conversion::widen(T::TYPE, &Value::from_argument(thread, value.into()), to);
    element.map(|element| array.set_value_at(index, element)).ok_or_else(|| mismatch(thread))
}
