//! Calling Java and throwing, by name. Whatever does not fit is a Java exception.
//!
//! Classes have their internal names, as in `java/util/List`. Members have their name and descriptor, as in
//! `get(I)Ljava/lang/Object;` or `count:I`. Access is not checked.

use alloc::string::ToString;
use core::fmt::Display;
use core::ops::ControlFlow;

use ibrik_classfile::FieldType;
use ibrik_runtime::known::{self, KnownMethod};
use ibrik_runtime::link::members;
use ibrik_runtime::{Argument, Class, Field, Loader, Local, Method, Object, Result, Thread, Thrown, Value, errors};

static SYSTEM_LOADER: KnownMethod =
    KnownMethod::new(&known::CLASS_LOADER, "getSystemClassLoader", "()Ljava/lang/ClassLoader;");

pub(crate) fn system_loader(thread: &Thread) -> Result<&'static Loader> {
    Ok(Loader::from_object(thread, SYSTEM_LOADER.call(thread, &[])?.reference().as_deref()))
}

/// Loads a class as the class of the running native would. The result is valid until that native returns.
pub fn class(thread: &Thread, name: &str) -> Result<&'static Class> {
    let caller = thread.walk(|activation| ControlFlow::Break(activation.method.class().loader()));
    let loader = caller.filter(|loader| !loader.is_trusted()).map_or_else(|| system_loader(thread), Ok)?;
    loader.load(thread, name.as_bytes())
}

/// Calls a method of `receiver`, chosen by its class.
pub fn call(thread: &Thread, receiver: &Object, signature: &str, arguments: &[Argument]) -> Result<Value> {
    let method = method(thread, receiver.class(), signature, false, arguments)?;
    thread.call(method, &[&[receiver.into()], arguments].concat())
}

pub fn call_static(thread: &Thread, class_name: &str, signature: &str, arguments: &[Argument]) -> Result<Value> {
    thread.call(method(thread, class(thread, class_name)?, signature, true, arguments)?, arguments)
}

/// Makes an instance with the constructor that has this descriptor, such as `(I)V`.
pub fn construct(thread: &Thread, class_name: &str, descriptor: &str, arguments: &[Argument]) -> Result<Local> {
    let class = class(thread, class_name)?;
    let constructor = class.declared_method(b"<init>", descriptor.as_bytes());
    let constructor =
        constructor.ok_or_else(|| thread.raise(&errors::NO_SUCH_METHOD, format_args!("{class}.<init>{descriptor}")))?;
    check_arguments(thread, constructor, arguments)?;
    thread.construct(constructor, arguments)
}

/// Throws a new exception of any class that has a constructor for a message. Return the result as an `Err`.
pub fn throw(thread: &Thread, class_name: &str, message: impl Display) -> Thrown {
    let throw = || {
        let message = thread.new_string(&message.to_string())?;
        let exception = construct(thread, class_name, "(Ljava/lang/String;)V", &[(&message).into()])?;
        Ok(match exception.is_instance_of(known::THROWABLE.load(thread)?) {
            true => thread.throw(&exception),
            false => thread.raise(&errors::CLASS_CAST, format_args!("{} is not a Throwable", exception.class())),
        })
    };
    throw().unwrap_or_else(|thrown: Thrown| thrown)
}

/// Reads an instance field.
pub fn get_field(thread: &Thread, holder: &Object, signature: &str) -> Result<Value> {
    match field(thread, holder, signature)? {
        (field, _) if field.is_null_free() => field.get_object(thread, holder).map(Value::Reference),
        (field, _) => Ok(field.get(thread, holder)),
    }
}

/// Writes an instance field that is not final.
pub fn set_field(thread: &Thread, holder: &Object, signature: &str, value: Argument) -> Result<()> {
    let (field, field_type) = field(thread, holder, signature)?;
    if field.flags().contains(ibrik_classfile::AccessFlags::FINAL) {
        return Err(thread.raise(&errors::ILLEGAL_ACCESS, format_args!("{field:?} is final")));
    }
    match value {
        _ if !fits(thread, field.class(), field_type, value)? => {
            Err(thread.raise(&errors::ILLEGAL_ARGUMENT, format_args!("the value does not fit {field:?}")))
        }
        Argument::Reference(object) => field.set_object(thread, holder, object),
        _ => {
            field.set(holder, value);
            Ok(())
        }
    }
}

fn field(thread: &Thread, holder: &Object, signature: &str) -> Result<(&'static Field, FieldType<'static>)> {
    let (class, (name, descriptor)) = (holder.class(), signature.split_once(':').unwrap_or((signature, "")));
    let found = members::find_field(class, name.as_bytes(), descriptor.as_bytes()).filter(|field| !field.is_static());
    found
        .and_then(|field| Some((field, FieldType::parse(field.descriptor()).ok()?)))
        .ok_or_else(|| thread.raise(&errors::NO_SUCH_FIELD, format_args!("{class}.{signature}")))
}

fn method(
    thread: &Thread,
    class: &'static Class,
    signature: &str,
    is_static: bool,
    arguments: &[Argument],
) -> Result<&'static Method> {
    let (name, descriptor) = signature.split_at(signature.find('(').unwrap_or(0));
    let method = members::find_method(class, name.as_bytes(), descriptor.as_bytes()).filter(|_| !name.starts_with('<'));
    let method = method.ok_or_else(|| thread.raise(&errors::NO_SUCH_METHOD, format_args!("{class}.{signature}")))?;
    members::check_static(thread, method, is_static)?;
    check_arguments(thread, method, arguments).map(|()| method)
}

fn check_arguments(thread: &Thread, method: &Method, arguments: &[Argument]) -> Result<()> {
    let signature = method.signature();
    let mut all_fit = signature.parameters().count() == arguments.len();
    for (parameter, &argument) in signature.parameters().zip(arguments) {
        all_fit &= fits(thread, method.class(), parameter, argument)?;
    }
    if all_fit {
        Ok(())
    } else {
        Err(thread.raise(&errors::ILLEGAL_ARGUMENT, format_args!("the arguments do not fit '{method}'")))
    }
}

/// `owner` is the class that names the type.
fn fits(thread: &Thread, owner: &Class, wanted: FieldType, argument: Argument) -> Result<bool> {
    Ok(match argument {
        _ if wanted.basic_type.kind() != Some(argument.kind()) => false,
        Argument::Reference(Some(object)) => object.is_instance_of(owner.loader().load_type(thread, wanted)?),
        _ => true,
    })
}
