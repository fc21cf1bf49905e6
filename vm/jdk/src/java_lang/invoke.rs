//! `MethodHandleNatives`: resolving a `MemberName` to a method or a field, and setting the targets of call sites.

use alloc::vec::Vec;

use ibrik_classfile::{AccessFlags, BasicType, ReferenceKind};
use ibrik_runtime::class::{Described, Traits};
use ibrik_runtime::known::{self, KnownClass, KnownField, METHOD_TYPE, PARAMETER_TYPES, RESULT_TYPE, Reference};
use ibrik_runtime::link::handles::{self, Linker, MEMBER_METHOD, MEMBER_OFFSET};
use ibrik_runtime::link::members;
use ibrik_runtime::native::Native;
use ibrik_runtime::{Class, Field, Local, Method, Object, Result, Thread, Value, errors, natives};

use super::reflect::members as reflected;

static OWNER: KnownField<Reference> = KnownField::new(&known::MEMBER_NAME, "clazz");
static NAME: KnownField<Reference> = KnownField::new(&known::MEMBER_NAME, "name");
static TYPE: KnownField<Reference> = KnownField::new(&known::MEMBER_NAME, "type");
static FLAGS: KnownField<i32> = KnownField::new(&known::MEMBER_NAME, "flags");
static CALL_SITE: KnownClass = KnownClass::new("java/lang/invoke/CallSite");
static TARGET: KnownField<Reference> = KnownField::new(&CALL_SITE, "target");

/// The flags of a `MemberName`, above its modifiers.
const IS_METHOD: i32 = 0x1_0000;
const IS_CONSTRUCTOR: i32 = 0x2_0000;
const IS_FIELD: i32 = 0x4_0000;
const CALLER_SENSITIVE: i32 = 0x10_0000;
const TRUSTED_FINAL: i32 = 0x20_0000;
const HIDDEN: i32 = 0x40_0000;
const KIND_SHIFT: u32 = 24;

/// The mode of the public lookup, which stands for no class in particular.
const UNCONDITIONAL: i32 = 0x20;

pub static METHOD_HANDLE_NATIVES: &[Native] = natives![
    "registerNatives()V" => |_: &Thread| (),
    "resolve(Ljava/lang/invoke/MemberName;Ljava/lang/Class;IZ)Ljava/lang/invoke/MemberName;" => resolve,
    "init(Ljava/lang/invoke/MemberName;Ljava/lang/Object;)V" => from_reflection,
    "expand(Ljava/lang/invoke/MemberName;)V" => expand,
    "objectFieldOffset(Ljava/lang/invoke/MemberName;)J" => field_offset,
    "staticFieldOffset(Ljava/lang/invoke/MemberName;)J" => field_offset,
    "staticFieldBase(Ljava/lang/invoke/MemberName;)Ljava/lang/Object;" =>
        |thread: &Thread, member: &Object| OWNER.get(thread, member),
    "getMemberVMInfo(Ljava/lang/invoke/MemberName;)Ljava/lang/Object;" => dispatch_information,
    // There are no named constants for assertions to compare.
    "getNamedCon(I[Ljava/lang/Object;)I" => |_: &Thread, _: i32, _: &Object| 0,
    "setCallSiteTargetNormal(Ljava/lang/invoke/CallSite;Ljava/lang/invoke/MethodHandle;)V" => set_target,
    "setCallSiteTargetVolatile(Ljava/lang/invoke/CallSite;Ljava/lang/invoke/MethodHandle;)V" => set_target,
];

/// `MutableCallSite.syncAll` does nothing itself, so every store is volatile and compiled code loads the target each time.
fn set_target(_: &Thread, site: &Object, target: Option<&Object>) {
    TARGET.set_volatile(site, target);
}

/// The flags that a `MemberName` or a stack frame has for a method, without the kind of reference.
pub fn method_flags(method: &Method) -> i32 {
    let traits = method.traits();
    // A linker has one fixed descriptor, unlike the declaration whose flags it shares.
    let ignored = if Linker::of(method).is_some() { AccessFlags::VARARGS.bits().into() } else { 0 };
    reflected::method_modifiers(method) & !ignored
        | if method.is_constructor() { IS_CONSTRUCTOR } else { IS_METHOD }
        | if traits.contains(Traits::CALLER_SENSITIVE) { CALLER_SENSITIVE } else { 0 }
        | if traits.contains(Traits::HIDDEN) { HIDDEN } else { 0 }
}

fn kind_of(member: &Object) -> Option<ReferenceKind> {
    ReferenceKind::from_number((FLAGS.get(member) >> KIND_SHIFT & 0xf) as u8)
}

/// Makes `member` stand for a method that was found through the class `named`.
fn bind_method(member: &Object, named: &'static Class, method: &'static Method, is_special: bool) {
    let (owner, kind) = match method.class() {
        owner if method.is_static() => (owner, ReferenceKind::InvokeStatic),
        owner if is_special || method.is_bound() => (owner, ReferenceKind::InvokeSpecial),
        owner if !owner.is_interface() => (owner, ReferenceKind::InvokeVirtual),
        owner if named.is_interface() => (owner, ReferenceKind::InvokeInterface),
        _ => (named, ReferenceKind::InvokeVirtual),
    };
    OWNER.set(member, Some(owner.mirror()));
    FLAGS.set(member, method_flags(method) | (kind as i32) << KIND_SHIFT);
    MEMBER_METHOD.set(member, method.address() as i32);
}

fn bind_field(member: &Object, field: &Field, is_setter: bool) {
    let kind = match (is_setter, field.is_static()) {
        (false, false) => ReferenceKind::GetField,
        (false, true) => ReferenceKind::GetStatic,
        (true, false) => ReferenceKind::PutField,
        (true, true) => ReferenceKind::PutStatic,
    };
    let trust = if field.is_trusted_final() { TRUSTED_FINAL } else { 0 };
    OWNER.set(member, Some(field.class().mirror()));
    FLAGS.set(member, reflected::field_modifiers(field) | IS_FIELD | trust | (kind as i32) << KIND_SHIFT);
    MEMBER_OFFSET.set(member, field.public_offset() as i32);
}

/// Leaves `member` alone for a signature-polymorphic method, which Java deals with.
fn from_reflection(thread: &Thread, member: &Object, reflection: &Object) -> Result<()> {
    if reflection.class() == reflected::FIELD_CLASS.load(thread)? {
        return reflected::field_of(thread, reflection).map(|field| bind_field(member, field, false));
    }
    let method = reflected::method_of(thread, reflection)?;
    if handles::polymorphic_declaration(method.class(), method.name()).is_none() {
        bind_method(member, method.class(), method, false);
    }
    Ok(())
}

/// The descriptor of a `MethodType`, a `Class` or a `String`.
fn descriptor_of(thread: &Thread, member_type: &Object) -> Option<Vec<u8>> {
    if member_type.class() == known::STRING.get() {
        return Some(member_type.to_modified_utf8(thread));
    }
    if member_type.class() == known::CLASS.get() {
        return Some(Class::from_mirror(member_type).descriptor());
    }
    let parameters = METHOD_TYPE.loaded().filter(|&class| class == member_type.class());
    let parameters = parameters.and_then(|_| PARAMETER_TYPES.get(thread, member_type))?;
    let mut descriptor = Vec::with_capacity(128);
    descriptor.push(b'(');
    for index in 0..parameters.length() {
        Class::from_mirror(&*parameters.element(thread, index)?).append_descriptor(&mut descriptor);
    }
    descriptor.push(b')');
    Class::from_mirror(&*RESULT_TYPE.get(thread, member_type)?).append_descriptor(&mut descriptor);
    Some(descriptor)
}

/// A speculative request gives null where another throws.
fn resolve(
    thread: &Thread,
    member: &Object,
    caller: Option<&'static Class>,
    mode: i32,
    is_speculative: bool,
) -> Result<Option<Local>> {
    if MEMBER_METHOD.get(member) != 0 {
        return Ok(Some(member.to_local(thread)));
    }
    let request = || {
        let (class, name) = (Class::from_mirror(&*OWNER.get(thread, member)?), NAME.get(thread, member)?);
        Some((
            kind_of(member)?,
            class,
            name.to_modified_utf8(thread),
            descriptor_of(thread, &*TYPE.get(thread, member)?)?,
        ))
    };
    let (kind, class, name, descriptor) =
        request().ok_or_else(|| thread.raise(&errors::ILLEGAL_ARGUMENT, "nothing to resolve"))?;
    let outcome = class.link(thread).and_then(|()| match FLAGS.get(member) & IS_FIELD {
        // Java asks for many lambda forms that the JDK has not made in advance; an error for each would be slow.
        0 if is_speculative
            && members::find_method(class, &name, &descriptor).is_none()
            && handles::polymorphic_declaration(class, &name).is_none() =>
        {
            Ok(false)
        }
        0 => {
            let caller = caller.filter(|_| mode & UNCONDITIONAL == 0);
            let method = resolve_method(thread, caller, kind, class, (&name, &descriptor))?;
            bind_method(member, class, method, kind == ReferenceKind::InvokeSpecial);
            Ok(true)
        }
        _ => {
            let field = members::resolve_field(thread, None, class, &name, &descriptor)?;
            bind_field(member, field, matches!(kind, ReferenceKind::PutField | ReferenceKind::PutStatic));
            Ok(true)
        }
    });
    match outcome {
        Err(thrown) if is_speculative && thread.is_throwing(&thrown, &errors::LINKAGE) => {
            thread.catch(thrown);
            Ok(None)
        }
        _ => Ok(outcome?.then(|| member.to_local(thread))),
    }
}

fn resolve_method(
    thread: &Thread,
    caller: Option<&'static Class>,
    kind: ReferenceKind,
    class: &'static Class,
    (name, descriptor): (&[u8], &[u8]),
) -> Result<&'static Method> {
    let expects_interface = match kind {
        ReferenceKind::InvokeVirtual => false,
        ReferenceKind::InvokeInterface => true,
        _ => class.is_interface(),
    };
    let method = members::resolve_method(thread, caller, class, (name, descriptor), expects_interface)?;
    if Linker::of(method).is_none() && handles::polymorphic_declaration(method.class(), name).is_some() {
        return Err(members::no_such_method(thread, class, name, descriptor));
    }
    members::check_static(thread, method, kind == ReferenceKind::InvokeStatic)?;
    let target = match (kind, caller) {
        (ReferenceKind::InvokeSpecial, Some(caller)) => members::select_special(thread, caller, class, method)?,
        _ => method,
    };
    if kind == ReferenceKind::InvokeSpecial && target.is_abstract() {
        let message = format_args!("'{}'", Described { class: Some(class), name, descriptor });
        return Err(thread.raise(&errors::ABSTRACT_METHOD, message));
    }
    Ok(target)
}

/// Fills in the class, name and type that a resolved member lacks.
fn expand(thread: &Thread, member: &Object) -> Result<()> {
    let field = || {
        let is_static = FLAGS.get(member) & i32::from(AccessFlags::STATIC.bits()) != 0;
        let is_meant = |field: &&Field| {
            field.public_offset() as i32 == MEMBER_OFFSET.get(member) && field.is_static() == is_static
        };
        Class::from_mirror(&*OWNER.get(thread, member)?).fields().iter().find(is_meant)
    };
    let (class, name, descriptor) = handles::member_method(member)
        .map(|method| (method.class(), method.name(), method.descriptor()))
        .or_else(|| field().map(|field| (field.class(), field.name(), field.descriptor())))
        .ok_or_else(|| thread.raise(&errors::INTERNAL, "nothing to expand"))?;
    if OWNER.get(thread, member).is_none() {
        OWNER.set(member, Some(class.mirror()));
    }
    for (part, text) in [(&NAME, name), (&TYPE, descriptor)] {
        if part.get(thread, member).is_none() {
            part.set(member, Some(&*thread.intern_modified_utf8(text)?));
        }
    }
    Ok(())
}

fn field_offset(thread: &Thread, member: &Object) -> Result<i64> {
    match MEMBER_OFFSET.get(member) {
        0 => Err(thread.raise(&errors::INTERNAL, "mname not resolved")),
        offset => Ok(offset.into()),
    }
}

/// For the JDK's assertions: a number that is negative only for a call without dispatch, and the member or its holder.
fn dispatch_information(thread: &Thread, member: &Object) -> Result<Local> {
    let dispatches = matches!(kind_of(member), Some(ReferenceKind::InvokeVirtual | ReferenceKind::InvokeInterface));
    let (index, target) = match handles::member_method(member) {
        Some(method) => (if dispatches { method.address().into() } else { -1 }, Some(member.to_local(thread))),
        None => (MEMBER_OFFSET.get(member).into(), OWNER.get(thread, member)),
    };
    thread.new_array_with(known::OBJECT.get(), [thread.box_value(BasicType::Long, Value::Long(index))?, target], Ok)
}
