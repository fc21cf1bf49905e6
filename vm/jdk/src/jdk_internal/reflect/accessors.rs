//! Reflective calls without method handles, which the JDK makes while it starts and for a few special methods.

use alloc::vec::Vec;

use ibrik_runtime::known::{KnownClass, KnownMethod};
use ibrik_runtime::native::Native;
use ibrik_runtime::{Argument, Class, Local, Method, Object, Result, Thread, Thrown, errors, natives};

use crate::java_lang::reflect::{conversion, members};

static TARGET_EXCEPTION: KnownClass = KnownClass::new("java/lang/reflect/InvocationTargetException");
static WRAP: KnownMethod = KnownMethod::new(&TARGET_EXCEPTION, "<init>", "(Ljava/lang/Throwable;)V");

pub static METHOD_ACCESSOR: &[Native] =
    natives!["invoke0(Ljava/lang/reflect/Method;Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/Object;" => invoke];

pub static CONSTRUCTOR_ACCESSOR: &[Native] =
    natives!["newInstance0(Ljava/lang/reflect/Constructor;[Ljava/lang/Object;)Ljava/lang/Object;" => construct];

fn invoke(
    thread: &Thread,
    method: &Object,
    receiver: Option<&Object>,
    array: Option<&Object>,
) -> Result<Option<Local>> {
    let method = members::method_of(thread, method)?;
    let owner = method.class();
    owner.initialize(thread)?;
    let receiver = (!method.is_static()).then(|| receiver.ok_or_else(|| thread.null_pointer())).transpose()?;
    if let Some(found) = receiver.map(Object::class).filter(|found| !found.is_subtype_of(owner)) {
        let message = format_args!("object of type {found} is not an instance of {owner}");
        return Err(thread.raise(&errors::ILLEGAL_ARGUMENT, message));
    }
    let boxed = elements(thread, method, array)?;
    let result = thread.call(method, &convert(thread, receiver, &boxed)?);
    thread.box_value(method.result(), result.map_err(|thrown| wrap(thread, thrown))?)
}

fn construct(thread: &Thread, constructor: &Object, array: Option<&Object>) -> Result<Local> {
    let constructor = members::method_of(thread, constructor)?;
    let (object, boxed) = (thread.new_object(constructor.class())?, elements(thread, constructor, array)?);
    let result = thread.call_exactly(constructor, &convert(thread, Some(&object), &boxed)?);
    result.map(|_| object).map_err(|thrown| wrap(thread, thrown))
}

/// Each parameter's type with its element of `array`.
fn elements(thread: &Thread, method: &Method, array: Option<&Object>) -> Result<Vec<(&'static Class, Option<Local>)>> {
    let (types, given) = (members::parameter_types(thread, method)?, array.map_or(0, Object::length));
    if types.len() != given {
        let message = format_args!("wrong number of arguments: {given} expected: {}", types.len());
        return Err(thread.raise(&errors::ILLEGAL_ARGUMENT, message));
    }
    Ok(types
        .into_iter()
        .zip(0..)
        .map(|(class, index)| (class, array.and_then(|it| it.element(thread, index))))
        .collect())
}

/// The receiver, if there is one, and then each of `boxed` as its parameter's type.
fn convert<'a>(
    thread: &Thread,
    receiver: Option<&'a Object>,
    boxed: &'a [(&Class, Option<Local>)],
) -> Result<Vec<Argument<'a>>> {
    let fit = |(class, value): &'a (&Class, Option<Local>)| {
        let argument = match value.as_deref() {
            value if class.is_primitive() => {
                value.and_then(|value| conversion::unbox(thread, value, class.basic_type()))
            }
            value => value.is_none_or(|value| value.is_instance_of(class)).then_some(value.into()),
        };
        argument.ok_or_else(|| thread.raise(&errors::ILLEGAL_ARGUMENT, "argument type mismatch"))
    };
    receiver.map(|receiver| Ok(receiver.into())).into_iter().chain(boxed.iter().map(fit)).collect()
}

fn wrap(thread: &Thread, thrown: Thrown) -> Thrown {
    let target = thread.catch(thrown);
    thread.throw_new(WRAP.construct(thread, &[(&target).into()]))
}
