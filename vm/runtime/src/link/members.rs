//! Resolving fields and methods, by the JVM specification, sections 5.4.3.2 to 5.4.3.4.

use ibrik_classfile::{AccessFlags, FieldType, MemberKind, MemberRef};

use super::{access, constraints, handles};
use crate::class::{Described, Dotted, MethodKey, source_name};
use crate::{Class, Field, Method, Result, Thread, Thrown, errors, known};

/// Looks for a field in a class, then its interfaces, depth first, then its superclasses.
pub fn find_field(class: &'static Class, name: &[u8], descriptor: &[u8]) -> Option<&'static Field> {
    let own = |class: &'static Class| class.declared_field(name, descriptor);
    // Going only where the field is, the search never turns back, however many ways lead to one interface.
    let leads_there = |interface: &&'static Class| {
        own(interface).is_some() || interface.all_interfaces().iter().any(|above| own(above).is_some())
    };
    let next = |class: &&'static Class| class.direct_interfaces().iter().copied().find(leads_there);
    class.ancestry().find_map(|class| own(class).or_else(|| core::iter::successors(next(&class), next).find_map(own)))
}

/// Looks for a method in a class or interface, then its superclasses, then its interfaces. It does not know the
/// signature-polymorphic methods: see [`handles`].
pub fn find_method(class: &'static Class, name: &[u8], descriptor: &[u8]) -> Option<&'static Method> {
    let key = MethodKey::new(name, descriptor);
    if name.starts_with(b"<") {
        return class.declared_by_key(&key);
    }
    let found = if class.is_interface() {
        let is_inherited =
            |method: &&Method| method.flags() & (AccessFlags::PUBLIC | AccessFlags::STATIC) == AccessFlags::PUBLIC;
        class.declared_by_key(&key).or_else(|| known::OBJECT.get().declared_by_key(&key).filter(is_inherited))
    } else {
        class.ancestry().find_map(|class| class.declared_by_key(&key))
    };
    found.or_else(|| match class.default_methods(&key)[..] {
        [only] => Some(only),
        _ => class.maximally_specific(&key).first().copied(),
    })
}

/// Resolves a field for `accessor`, or without access checks if there is none.
pub fn resolve_field(
    thread: &Thread,
    accessor: Option<&'static Class>,
    class: &'static Class,
    name: &[u8],
    descriptor: &[u8],
) -> Result<&'static Field> {
    let Some(field) = find_field(class, name, descriptor) else {
        let type_name = FieldType::parse(descriptor).map(source_name).unwrap_or_default();
        let message = format_args!("Class {class} does not have member field '{type_name} {}'", Dotted(name));
        return Err(thread.raise(&errors::NO_SUCH_FIELD, message));
    };
    if let Some(accessor) = accessor {
        let describe = || alloc::format!("field {field:?}");
        access::check_member(thread, accessor, class, field.class(), field.flags(), describe)?;
        constraints::require_same(thread, accessor, field.class(), descriptor)?;
        accessor.check_agreement(thread, field.class(), descriptor)?;
    }
    Ok(field)
}

/// Resolves a method for `accessor`, or without access checks if there is none.
pub fn resolve_method(
    thread: &Thread,
    accessor: Option<&'static Class>,
    class: &'static Class,
    (name, descriptor): (&[u8], &[u8]),
    expects_interface: bool,
) -> Result<&'static Method> {
    if class.is_interface() != expects_interface {
        let (found, expected) = if expects_interface { ("class", "interface") } else { ("interface", "class") };
        let message = format_args!("Found {found} {class}, but {expected} was expected");
        return Err(thread.raise(&errors::INCOMPATIBLE_CLASS_CHANGE, message));
    }
    let found = match handles::linker(thread, class, name, descriptor)? {
        Some(linker) => Some(linker),
        None => find_method(class, name, descriptor),
    };
    let method = found.ok_or_else(|| no_such_method(thread, class, name, descriptor))?;
    if let Some(accessor) = accessor {
        let flags = if class.is_array() && name == b"clone" { AccessFlags::PUBLIC } else { method.flags() };
        access::check_member(thread, accessor, class, method.class(), flags, || alloc::format!("method '{method}'"))?;
        constraints::require_same(thread, accessor, method.class(), descriptor)?;
        accessor.check_agreement(thread, method.class(), descriptor)?;
    }
    Ok(method)
}

#[cold]
pub fn no_such_method(thread: &Thread, class: &Class, name: &[u8], descriptor: &[u8]) -> Thrown {
    thread.raise(&errors::NO_SUCH_METHOD, format_args!("'{}'", Described { class: Some(class), name, descriptor }))
}

/// Throws `IncompatibleClassChangeError` unless the method is static exactly if the call is.
pub fn check_static(thread: &Thread, method: &Method, is_static_call: bool) -> Result<()> {
    if method.is_static() == is_static_call {
        return Ok(());
    }
    let expected = if is_static_call { "Expected static" } else { "Expecting non-static" };
    Err(thread.raise(&errors::INCOMPATIBLE_CLASS_CHANGE, format_args!("{expected} method '{method}'")))
}

/// The method that `invokespecial` reaches from `caller`, if it names `method` through `class`. The error is the class
/// in which default methods conflict.
pub fn special_target(
    caller: &'static Class,
    class: &'static Class,
    method: &'static Method,
) -> core::result::Result<&'static Method, &'static Class> {
    let is_super_call =
        !method.is_constructor() && !class.is_interface() && class != caller && caller.is_subtype_of(class);
    let parent = caller.superclass().filter(|&parent| is_super_call && parent != class);
    let (start, target) = parent
        .and_then(|parent| Some((parent, find_method(parent, method.name(), method.descriptor())?)))
        .filter(|(_, found)| !found.is_static())
        .unwrap_or((class, method));
    let is_inherited_default = target.class().is_interface() && target.class() != start;
    if is_inherited_default && start.default_methods(&target.key()).len() > 1 { Err(start) } else { Ok(target) }
}

/// As [`special_target`], but a conflict throws.
pub fn select_special(
    thread: &Thread,
    caller: &'static Class,
    class: &'static Class,
    method: &'static Method,
) -> Result<&'static Method> {
    special_target(caller, class, method).map_err(|start| start.selection_error(thread, method))
}

/// A call whose receiver must have an interface that neither the verifier nor the selection of a method vouches for.
pub struct GuardedCall {
    pub interface: &'static Class,
    pub method: &'static Method,
}

impl GuardedCall {
    /// For an `invokeinterface` that names another interface than the method's own.
    pub fn through(caller: &Class, named: &'static Class, method: &'static Method) -> Option<Self> {
        (named.is_interface() && named != method.class() && !caller.is_trusted())
            .then_some(Self { interface: named, method })
    }

    /// For an `invokespecial` in an interface.
    pub fn special(caller: &'static Class, method: &'static Method) -> Option<Self> {
        (caller.is_interface() && !method.is_constructor() && !caller.is_trusted())
            .then_some(Self { interface: caller, method })
    }

    /// The target of a call that [`GuardedCall::through`] gave. Only a failure is a safepoint.
    pub(crate) fn select(&self, thread: &Thread, receiver: &'static Class) -> Result<&'static Method> {
        if receiver.is_subtype_of(self.interface) {
            receiver.select(thread, self.method)
        } else {
            Err(receiver.lacks_interface(thread, self.interface))
        }
    }

    /// The target of a call that [`GuardedCall::special`] gave. Only a failure is a safepoint.
    pub(crate) fn admit(&self, thread: &Thread, receiver: &'static Class) -> Result<&'static Method> {
        if receiver.is_subtype_of(self.interface) {
            return Ok(self.method);
        }
        let message = format_args!(
            "Receiver class {receiver} must be the current class or a subtype of interface {}",
            self.interface
        );
        Err(thread.raise(&errors::ILLEGAL_ACCESS, message))
    }
}

impl Class {
    fn member_ref(&self, thread: &Thread, index: u16, is_field: bool) -> Result<MemberRef<'static>> {
        let member = self.pool().member_ref(index).ok().filter(|member| (member.kind == MemberKind::Field) == is_field);
        member.ok_or(ibrik_classfile::Error::PoolIndex(index)).map_err(self.malformed(thread))
    }

    /// Resolves a `Fieldref` of this class's pool.
    pub fn resolve_field(&'static self, thread: &Thread, index: u16) -> Result<&'static Field> {
        let member = self.member_ref(thread, index, true)?;
        let resolve = || {
            resolve_field(thread, Some(self), self.resolve_class(thread, member.class)?, member.name, member.descriptor)
        };
        // SAFETY: the entry is a field.
        unsafe { self.resolve_entry(thread, index, resolve) }
    }

    /// What a `Fieldref` resolves to, if that is known without running anything. It is no safepoint.
    pub fn resolved_field(&'static self, index: u16) -> Option<&'static Field> {
        let member = self.pool().member_ref(index).ok().filter(|member| member.kind == MemberKind::Field)?;
        // SAFETY: the entry is a field.
        unsafe { self.entry(index) }.or_else(|| {
            let field = find_field(self.resolved_class(member.class)?, member.name, member.descriptor)?;
            self.links_freely(field.class(), field.flags()).then_some(field)
        })
    }

    /// Resolves a `Methodref` or `InterfaceMethodref` that [`handles::needs_adapter`] does not claim.
    pub(crate) fn resolve_method(&'static self, thread: &Thread, index: u16) -> Result<&'static Method> {
        let member = self.member_ref(thread, index, false)?;
        let resolve = || {
            let class = self.resolve_class(thread, member.class)?;
            resolve_method(
                thread,
                Some(self),
                class,
                (member.name, member.descriptor),
                member.kind == MemberKind::InterfaceMethod,
            )
        };
        // SAFETY: the entry is a method that needs no adapter.
        unsafe { self.resolve_entry(thread, index, resolve) }
    }

    /// What a method's entry resolves to, if that is known without running anything. It is no safepoint.
    pub fn resolved_method(&'static self, index: u16) -> Option<&'static Method> {
        let member = self.pool().member_ref(index).ok().filter(|member| member.kind != MemberKind::Field)?;
        if handles::needs_adapter(self, &member) {
            return None;
        }
        // SAFETY: the entry is a method that needs no adapter.
        unsafe { self.entry(index) }.or_else(|| {
            let class = self.resolved_class(member.class)?;
            let method = find_method(class, member.name, member.descriptor)?;
            let fits = class.is_interface() == (member.kind == MemberKind::InterfaceMethod);
            (fits && self.links_freely(method.class(), method.flags())).then_some(method)
        })
    }

    /// Whether using a member of `owner` needs no nest's host, no new loader constraint and no check of beliefs.
    fn links_freely(&self, owner: &Self, flags: AccessFlags) -> bool {
        let is_accessible = flags.contains(AccessFlags::PUBLIC)
            || self == owner
            || !flags.contains(AccessFlags::PRIVATE) && self.is_in_package_of(owner);
        is_accessible
            && !(self.states_beliefs() && owner.states_beliefs() && self != owner)
            && (core::ptr::eq(self.loader(), owner.loader()) || owner.name().starts_with(b"java/"))
    }
}
