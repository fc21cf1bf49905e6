//! Access control: classes, modules, members, nests and sealed classes. The JDK's own classes are taken on trust.

use alloc::format;
use alloc::string::String;

use ibrik_classfile::{AccessFlags, modified_utf8};

use crate::class::Dotted;
use crate::known::{self, KnownMethod};
use crate::{Class, Method, Result, Thread, errors};

static CAN_READ: KnownMethod = KnownMethod::new(&known::MODULE, "canRead", "(Ljava/lang/Module;)Z");
static IS_EXPORTED: KnownMethod =
    KnownMethod::new(&known::MODULE, "isExported", "(Ljava/lang/String;Ljava/lang/Module;)Z");

/// Whether `accessor` may use `class`, as far as is known without asking the JDK.
pub(super) fn is_known_accessible(accessor: &Class, class: &Class) -> bool {
    let class = class.element();
    accessor.is_trusted()
        || class.is_primitive()
        || accessor.is_in_package_of(class)
        || class.flags().contains(AccessFlags::PUBLIC)
            && (core::ptr::eq(accessor.module(), class.module()) || accessor.module().is_known_to_access(class))
}

/// Says why the modules forbid `accessor` to use the public `class`, if they do. Access is never taken back.
fn module_objection(thread: &Thread, accessor: &Class, class: &Class) -> Result<Option<String>> {
    let (from, to) = (accessor.module(), class.module());
    if let (Some(own), Some(other)) = (from.object(), to.object()) {
        if !CAN_READ.call(thread, &[own.into(), other.into()])?.primitive::<bool>() {
            return Ok(Some(format!("{from} does not read {to}")));
        }
        let package = format!("{}", Dotted(class.package()));
        let name = thread.new_string(&package)?;
        if !IS_EXPORTED.call(thread, &[other.into(), (&name).into(), own.into()])?.primitive::<bool>() {
            return Ok(Some(format!("{to} does not export {package} to {from}")));
        }
    }
    from.note_access(class);
    Ok(None)
}

/// Says why `accessor` may not use `class`, if it may not; the text follows the accessor's name.
fn objection(thread: &Thread, accessor: &Class, class: &Class) -> Result<Option<String>> {
    let class = class.element();
    if is_known_accessible(accessor, class) {
        Ok(None)
    } else if class.flags().contains(AccessFlags::PUBLIC) {
        let (from, to) = (accessor.module(), class.module());
        let explain =
            |reason| format!("class {accessor} (in {from}) cannot access class {class} (in {to}) because {reason}");
        Ok(module_objection(thread, accessor, class)?.map(explain))
    } else {
        Ok(Some(format!(
            "failed to access class {class} from class {accessor} ({})",
            thread.describe_homes(class, accessor)
        )))
    }
}

/// Throws `IllegalAccessError` unless `accessor` may use `class`.
pub fn check_class(thread: &Thread, accessor: &Class, class: &Class) -> Result<()> {
    objection(thread, accessor, class)?.map_or(Ok(()), |reason| Err(thread.raise(&errors::ILLEGAL_ACCESS, reason)))
}

/// Throws `IllegalAccessError` unless `accessor` may use a member of `owner` that it names through `named`.
pub fn check_member(
    thread: &Thread,
    accessor: &'static Class,
    named: &'static Class,
    owner: &'static Class,
    flags: AccessFlags,
    describe: impl FnOnce() -> String,
) -> Result<()> {
    let (is_private, is_protected) = (flags.contains(AccessFlags::PRIVATE), flags.contains(AccessFlags::PROTECTED));
    let is_related =
        || flags.contains(AccessFlags::STATIC) || named.is_subtype_of(accessor) || accessor.is_subtype_of(named);
    let allowed = flags.contains(AccessFlags::PUBLIC)
        || accessor == owner
        || match is_private {
            true => accessor.nest_host(thread)? == owner.nest_host(thread)?,
            false => accessor.is_in_package_of(owner) || is_protected && accessor.is_subtype_of(owner) && is_related(),
        };
    if allowed {
        return Ok(());
    }
    let kind = if is_private {
        "private "
    } else if is_protected {
        "protected "
    } else {
        ""
    };
    let homes = thread.describe_homes(accessor, owner);
    Err(thread.raise(
        &errors::ILLEGAL_ACCESS,
        format_args!("class {accessor} tried to access {kind}{} ({homes})", describe()),
    ))
}

/// Checks that a class that is being defined may have `supertype` as an interface, or else as its superclass.
pub(crate) fn check_supertype_kind(thread: &Thread, name: &[u8], supertype: &Class, as_interface: bool) -> Result<()> {
    let name = Dotted(name);
    let problem = match (as_interface, supertype.is_interface()) {
        (true, false) => format!("class {name} can not implement {supertype}, because it is not an interface"),
        (false, true) => format!("class {name} has interface {supertype} as super class"),
        (false, false) if supertype.flags().contains(AccessFlags::FINAL) => {
            format!("class {name} cannot inherit from final class {supertype}")
        }
        _ => return Ok(()),
    };
    Err(thread.raise(&errors::INCOMPATIBLE_CLASS_CHANGE, problem))
}

/// Checks that a new class has access to its supertypes, that the sealed ones permit it, and that it overrides no
/// final method.
pub(crate) fn check_supertypes(thread: &Thread, class: &'static Class) -> Result<()> {
    if class.is_trusted() {
        return Ok(());
    }
    for supertype in class.superclass().iter().chain(class.direct_interfaces()) {
        let (relation, kind) =
            if supertype.is_interface() { ("implement", "interface") } else { ("inherit from", "class") };
        if !permits(supertype, class) {
            let message = format_args!("class {class} cannot {relation} sealed {kind} {supertype}");
            return Err(thread.raise(&errors::INCOMPATIBLE_CLASS_CHANGE, message));
        }
        if let Some(reason) = objection(thread, class, supertype)? {
            return Err(
                thread.raise(&errors::ILLEGAL_ACCESS, format_args!("super{kind} access check failed: {reason}"))
            );
        }
    }
    let Some(method) = overridden_final_method(class) else { return Ok(()) };
    let (owner, name, descriptor) =
        (method.class(), Dotted(method.name()), modified_utf8::Display(method.descriptor()));
    let message = format_args!("class {class} overrides final method {owner}.{name}{descriptor}");
    Err(thread.raise(&errors::INCOMPATIBLE_CLASS_CHANGE, message))
}

fn overridden_final_method(class: &'static Class) -> Option<&'static Method> {
    let is_virtual = |method: &Method| !method.flags().intersects(AccessFlags::STATIC | AccessFlags::PRIVATE);
    class.ancestry().skip(1).flat_map(Class::methods).find(|method| {
        method.flags().contains(AccessFlags::FINAL)
            && is_virtual(method)
            && class.declared_by_key(&method.key()).is_some_and(is_virtual)
            && (method.flags().intersects(AccessFlags::PUBLIC | AccessFlags::PROTECTED)
                || class.is_in_package_of(method.class()))
    })
}

fn permits(supertype: &Class, class: &Class) -> bool {
    let file = &supertype.declared().file;
    let permitted =
        file.attributes().permitted_subclasses(&file.pool).ok().flatten().filter(|_| file.version.major >= 61);
    permitted.is_none_or(|mut permitted| {
        core::ptr::eq(supertype.module(), class.module())
            && (class.flags().contains(AccessFlags::PUBLIC) || class.is_in_package_of(supertype))
            && permitted.any(|index| file.pool.class_name(index) == Ok(class.name()))
    })
}

impl Class {
    /// The host of the class's nest: itself, unless it names a host that names it back.
    pub fn nest_host(&'static self, thread: &Thread) -> Result<&'static Self> {
        let Some(declared) = self.file().map(|_| self.declared()) else { return Ok(self) };
        if let Some(host) = declared.nest_host.get() {
            return Ok(host);
        }
        let file = &declared.file;
        let claim = file
            .attributes()
            .nest_host(&file.pool)
            .ok()
            .flatten()
            .filter(|_| file.version.major >= 55 && !self.is_hidden());
        let host = match claim.map(|index| self.resolve_class(thread, index)).transpose() {
            Ok(host) => host.filter(|host| host.is_in_package_of(self) && host.lists_nest_member(self)),
            Err(thrown) if thread.is_throwing(&thrown, &errors::VIRTUAL_MACHINE) => return Err(thrown),
            Err(thrown) => {
                thread.catch(thrown);
                None
            }
        };
        Ok(declared.nest_host.call_once(|| host.unwrap_or(self)))
    }

    fn lists_nest_member(&self, member: &Self) -> bool {
        self.file().filter(|file| file.version.major >= 55).is_some_and(|file| {
            let mut members = file.attributes().nest_members(&file.pool).ok().flatten().into_iter().flatten();
            members.any(|index| file.pool.class_name(index) == Ok(member.name()))
        })
    }
}
