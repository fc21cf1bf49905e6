//! `Class`. An attribute that is malformed counts as absent.

use alloc::vec::Vec;

use ibrik_classfile::annotations::AnnotationKind;
use ibrik_classfile::attributes::InnerClass;
use ibrik_classfile::{Attributes, ConstantPool, Error, Version, modified_utf8};
use ibrik_runtime::known::{self, KnownField, Reference};
use ibrik_runtime::native::Native;
use ibrik_runtime::{Class, Loader, Local, Object, Result, Thread, errors, natives, vm};

use super::reflect::{attributes, members};
use crate::jdk_internal::reflect::constant_pool;

static NAME: KnownField<Reference> = KnownField::new(&known::CLASS, "name");

type This = &'static Class;

pub static CLASS: &[Native] = natives![
    "registerNatives()V" => |_: &Thread| (),
    "forName0(Ljava/lang/String;ZLjava/lang/ClassLoader;Ljava/lang/Class;)Ljava/lang/Class;" => for_name,
    "getPrimitiveClass(Ljava/lang/String;)Ljava/lang/Class;" => primitive,
    "desiredAssertionStatus0(Ljava/lang/Class;)Z" => wants_assertions,
    "initClassName()Ljava/lang/String;" => name,
    "isInstance(Ljava/lang/Object;)Z" =>
        |_: &Thread, this: This, object: Option<&Object>| object.is_some_and(|object| object.is_instance_of(this)),
    "isAssignableFrom(Ljava/lang/Class;)Z" => |_: &Thread, this: This, other: This| other.is_subtype_of(this),
    "isHidden()Z" => |_: &Thread, this: This| this.is_hidden(),
    "isRecord0()Z" => |_: &Thread, this: This| this.is_record(),
    "getSuperclass()Ljava/lang/Class;" => |_: &Thread, this: This| this.superclass().filter(|_| !this.is_interface()),
    "getInterfaces0()[Ljava/lang/Class;" =>
        |thread: &Thread, this: This| thread.new_class_array(this.direct_interfaces()),
    "getClassAccessFlagsRaw0()I" => |_: &Thread, this: This| i32::from(this.flags().bits()),
    "getClassFileVersion0()I" => version,
    "getEnclosingMethod0()[Ljava/lang/Object;" => enclosing_method,
    "getDeclaringClass0()Ljava/lang/Class;" => declaring_class,
    "getSimpleBinaryName0()Ljava/lang/String;" => simple_name,
    "getDeclaredClasses0()[Ljava/lang/Class;" => declared_classes,
    "getNestHost0()Ljava/lang/Class;" => |thread: &Thread, this: This| this.nest_host(thread),
    "getNestMembers0()[Ljava/lang/Class;" => nest_members,
    "getPermittedSubclasses0()[Ljava/lang/Class;" => permitted_subclasses,
    "getGenericSignature0()Ljava/lang/String;" => |thread: &Thread, this: This| {
        this.file().map_or(Ok(None), |file| attributes::signature(thread, this, file.attributes()))
    },
    "getRawAnnotations()[B" => |thread: &Thread, this: This| annotations(thread, this, AnnotationKind::Declaration),
    "getRawTypeAnnotations()[B" => |thread: &Thread, this: This| annotations(thread, this, AnnotationKind::Type),
    "getConstantPool()Ljdk/internal/reflect/ConstantPool;" => constant_pool::of,
    "getDeclaredFields0(Z)[Ljava/lang/reflect/Field;" => members::declared_fields,
    "getDeclaredMethods0(Z)[Ljava/lang/reflect/Method;" => members::declared_methods,
    "getDeclaredConstructors0(Z)[Ljava/lang/reflect/Constructor;" => members::declared_constructors,
    "getRecordComponents0()[Ljava/lang/reflect/RecordComponent;" => members::record_components,
];

fn for_name(
    thread: &Thread,
    name: &Object,
    initialize: bool,
    loader: Option<&Object>,
    _caller: Option<&Object>,
) -> Result<This> {
    let missing = |name: &[u8]| thread.raise(&errors::CLASS_NOT_FOUND, modified_utf8::Display(name));
    let mut name = name.to_modified_utf8(thread);
    if name.is_empty() || name.contains(&b'/') {
        return Err(missing(&name));
    }
    name.iter_mut().filter(|byte| **byte == b'.').for_each(|byte| *byte = b'/');
    let class = Loader::from_object(thread, loader).find(thread, &name)?.ok_or_else(|| missing(&name))?;
    if initialize {
        class.initialize(thread)?;
    }
    Ok(class)
}

fn primitive(thread: &Thread, name: &Object) -> Result<This> {
    let name = name.to_text(thread);
    let found = Class::primitives().find(|class| class.name() == name.as_bytes());
    found.ok_or_else(|| thread.raise(&errors::CLASS_NOT_FOUND, &name))
}

fn wants_assertions(_: &Thread, class: This) -> bool {
    let options = &vm().options;
    !options.assertions.is_empty()
        && class.file().is_some()
        && options.assertions_enabled(&class.java_name(), class.loader().is_boot())
}

/// `Class.getName`, which the mirror keeps.
pub fn name(thread: &Thread, class: This) -> Result<Local> {
    NAME.get(thread, class.mirror()).map(Ok).unwrap_or_else(|| {
        thread.intern_modified_utf8(&class.external_name()).inspect(|name| NAME.set(class.mirror(), Some(name)))
    })
}

fn version(_: &Thread, this: This) -> i32 {
    let version = this.file().map_or(Version { major: Version::NEWEST_MAJOR, minor: 0 }, |file| file.version);
    i32::from(version.minor) << 16 | i32::from(version.major)
}

fn annotations(thread: &Thread, this: This, kind: AnnotationKind) -> Result<Option<Local>> {
    this.file().map_or(Ok(None), |file| attributes::annotations(thread, this, file.attributes(), kind))
}

fn attribute<T>(
    class: This,
    read: impl FnOnce(Attributes<'static>, &ConstantPool<'static>) -> core::result::Result<Option<T>, Error>,
) -> Option<T> {
    class.file().and_then(|file| read(file.attributes(), &file.pool).ok()?)
}

fn inner_classes(class: This) -> impl Iterator<Item = InnerClass> {
    attribute(class, |all, pool| all.inner_classes(pool)).into_iter().flatten()
}

fn enclosing_method(thread: &Thread, this: This) -> Result<Option<Local>> {
    let Some(enclosing) = attribute(this, |all, pool| all.enclosing_method(pool)) else { return Ok(None) };
    let parts = thread.new_array(known::OBJECT.get(), 3)?;
    parts.set_element(0, Some(attributes::load_class(thread, this, enclosing.class)?.mirror()));
    if let Ok(method) = this.pool().name_and_type(enclosing.method) {
        parts.set_element(1, Some(&*thread.intern_modified_utf8(method.name)?));
        parts.set_element(2, Some(&*thread.new_string_from_modified_utf8(method.descriptor)?));
    }
    Ok(Some(parts))
}

fn declaring_class(thread: &Thread, this: This) -> Result<Option<This>> {
    let Some(row) = this.nesting().filter(|row| row.outer_class != 0) else { return Ok(None) };
    let outer = attributes::load_class(thread, this, row.outer_class)?;
    if !inner_classes(outer).any(|row| outer.pool().class_name(row.inner_class) == Ok(this.name())) {
        let message = format_args!("{outer} and {this} disagree on InnerClasses attribute");
        return Err(thread.raise(&errors::INCOMPATIBLE_CLASS_CHANGE, message));
    }
    Ok(Some(outer))
}

fn simple_name(thread: &Thread, this: This) -> Result<Option<Local>> {
    let name = this.nesting().and_then(|row| this.pool().utf8(row.name).ok());
    name.map(|name| thread.intern_modified_utf8(name)).transpose()
}

fn declared_classes(thread: &Thread, this: This) -> Result<Local> {
    let rows = inner_classes(this).filter(|row| this.pool().class_name(row.outer_class) == Ok(this.name()));
    let classes: Result<Vec<_>> = rows.map(|row| attributes::load_class(thread, this, row.inner_class)).collect();
    thread.new_class_array(&classes?)
}

/// The classes of these pool entries, less those that do not load.
fn loadable(thread: &Thread, class: This, entries: impl Iterator<Item = u16>) -> Result<Vec<This>> {
    let load = |index| match attributes::load_class(thread, class, index) {
        Err(thrown) if !thread.is_throwing(&thrown, &errors::VIRTUAL_MACHINE) => {
            thread.catch(thrown);
            None
        }
        outcome => Some(outcome),
    };
    entries.filter_map(load).collect()
}

fn nest_members(thread: &Thread, this: This) -> Result<Local> {
    let host = this.nest_host(thread)?;
    let mut nest = alloc::vec![host];
    for member in loadable(thread, host, attribute(host, |all, pool| all.nest_members(pool)).into_iter().flatten())? {
        if member.nest_host(thread)? == host {
            nest.push(member);
        }
    }
    thread.new_class_array(&nest)
}

fn permitted_subclasses(thread: &Thread, this: This) -> Result<Option<Local>> {
    let permitted = attribute(this, |all, pool| all.permitted_subclasses(pool));
    permitted.map(|entries| thread.new_class_array(&loadable(thread, this, entries)?)).transpose()
}
