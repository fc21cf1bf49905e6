//! Method handles: call sites that the JDK links to an adapter, and the linkers on which those adapters are built.
//!
//! The JDK turns `invokedynamic`, `MethodHandle.invoke` and the access methods of `VarHandle` into calls of static
//! adapter methods that take one more argument, the appendix. Adapters end in a [`Linker`], which has no code: it
//! finds the real callee among its arguments.

use alloc::vec::Vec;

use hashbrown::HashMap;
use ibrik_classfile::{AccessFlags, MemberKind, MemberRef, ReferenceKind};
use spin::Once;

use super::Attempt;
use crate::known::{self, KnownClass, KnownField, KnownMethod, Reference};

use crate::object::handle::Root;
use crate::thread::Mutex;
use crate::{Class, Method, Object, Result, Thread, Value, errors};

pub static NATIVES: KnownClass = KnownClass::new("java/lang/invoke/MethodHandleNatives");
static LAMBDA_FORM: KnownClass = KnownClass::new("java/lang/invoke/LambdaForm");

pub static FORM: KnownField<Reference> = KnownField::new(&known::METHOD_HANDLE, "form");
pub static FORM_ENTRY: KnownField<Reference> = KnownField::new(&LAMBDA_FORM, "vmentry");
/// The address of the method that a resolved `MemberName` stands for.
pub static MEMBER_METHOD: KnownField<i32> = KnownField::new(&known::MEMBER_NAME, "<method>");
/// The offset of the field that a resolved `MemberName` stands for.
pub static MEMBER_OFFSET: KnownField<i32> = KnownField::new(&known::MEMBER_NAME, "<offset>");

static LINK_METHOD: KnownMethod = KnownMethod::new(
    &NATIVES,
    "linkMethod",
    "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/invoke/MemberName;",
);
static LINK_CALL_SITE: KnownMethod = KnownMethod::new(
    &NATIVES,
    "linkCallSite",
    "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/invoke/MemberName;",
);

/// The method of a resolved `MemberName`.
pub fn member_method(member: &Object) -> Option<&'static Method> {
    // SAFETY: the field is 0 or was set from a method.
    unsafe { Method::at(MEMBER_METHOD.get(member) as u32) }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linker {
    /// Calls the entry of the lambda form of its receiver, a method handle.
    InvokeBasic,
    /// These call the method of their last argument, a `MemberName`, with the other arguments.
    ToStatic,
    ToSpecial,
    /// `linkToVirtual` and `linkToInterface`.
    ToSelected,
}

impl Linker {
    fn named(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"invokeBasic" => Self::InvokeBasic,
            b"linkToStatic" => Self::ToStatic,
            b"linkToSpecial" => Self::ToSpecial,
            b"linkToVirtual" | b"linkToInterface" => Self::ToSelected,
            _ => return None,
        })
    }

    pub fn of(method: &Method) -> Option<Self> {
        method.position().is_none().then(|| Self::named(method.name()))?
    }

    /// Finds the callee. Only a failure is a safepoint.
    ///
    /// # Safety
    /// `arguments` are the linker's.
    pub(crate) unsafe fn target(self, thread: &Thread, arguments: &[u64]) -> Result<&'static Method> {
        // SAFETY: the first and last arguments are references where they are used, and no safepoint passes meanwhile.
        let object = |slot: &u64| unsafe { Object::at(slot) }.ok_or_else(|| thread.null_pointer());
        let method = match self {
            Self::InvokeBasic => {
                let entry = FORM.get(thread, object(&arguments[0])?).and_then(|form| FORM_ENTRY.get(thread, &form));
                entry.and_then(|entry| member_method(&entry))
            }
            _ => member_method(object(&arguments[arguments.len() - 1])?),
        };
        let method = method.ok_or_else(|| thread.raise(&errors::INTERNAL, "a method handle is not resolved"))?;
        match self {
            Self::InvokeBasic | Self::ToStatic => Ok(method),
            Self::ToSpecial => object(&arguments[0]).map(|_| method),
            Self::ToSelected => object(&arguments[0])?.class().select(thread, method),
        }
    }
}

/// The declaration of a signature-polymorphic method.
pub fn polymorphic_declaration(class: &'static Class, name: &[u8]) -> Option<&'static Method> {
    if !matches!(class.name(), b"java/lang/invoke/MethodHandle" | b"java/lang/invoke/VarHandle") {
        return None;
    }
    class
        .methods()
        .iter()
        .find(|method| method.flags().contains(AccessFlags::NATIVE | AccessFlags::VARARGS) && method.name() == name)
}

/// The linker of that name with that descriptor, if `class` has one.
pub fn linker(
    thread: &Thread,
    class: &'static Class,
    name: &[u8],
    descriptor: &[u8],
) -> Result<Option<&'static Method>> {
    type Linkers = HashMap<(u32, Vec<u8>), &'static Method>;
    static LINKERS: Once<Mutex<Linkers>> = Once::new();
    let Some(declaration) = Linker::named(name).and_then(|_| polymorphic_declaration(class, name)) else {
        return Ok(None);
    };
    let (linkers, key) = (LINKERS.call_once(Mutex::default), (declaration.address(), descriptor.to_vec()));
    if let Some(&method) = linkers.lock().get(&key) {
        return Ok(Some(method));
    }
    let method = Method::new(class.address(), declaration.member(), name, key.1.clone().leak())
        .map_err(class.malformed(thread))?;
    let method = class.domain().keep_in_metadata(thread, method)?;
    Ok(Some(*linkers.lock().entry(key).or_insert(method)))
}

/// Whether a method's entry in the pool of `caller` names a signature-polymorphic method that the JDK must link.
pub fn needs_adapter(caller: &'static Class, member: &MemberRef) -> bool {
    let class = caller.pool().class_name(member.class).ok().filter(|name| name.starts_with(b"java/lang/invoke/"));
    let class = class.and_then(|name| crate::vm().boot_loader().find_loaded(name));
    member.kind == MemberKind::Method
        && Linker::named(member.name).is_none()
        && class
            .into_iter()
            .flat_map(Class::ancestry)
            .any(|class| polymorphic_declaration(class, member.name).is_some_and(|found| !found.is_static()))
}

/// A linked call site. It lies below 4 GiB.
pub struct Adapter {
    pub method: &'static Method,
    pub(crate) appendix: &'static Root,
}

impl Adapter {
    /// The last argument of the method, if it takes one more than the call site gives.
    pub fn appendix(&self) -> Option<&'static Object> {
        self.appendix.object()
    }

    /// `link` gives a `MemberName`, and puts the appendix in the array that it is given.
    fn new(thread: &Thread, caller: &Class, link: impl FnOnce(&Object) -> Result<Value>) -> Result<&'static Self> {
        let appendix = thread.new_array(known::OBJECT.get(), 1)?;
        let method = link(&appendix)?.reference().and_then(|member| member_method(&member));
        let method = method.ok_or_else(|| thread.raise(&errors::LINKAGE, "a call site has no adapter"))?;
        let domain = caller.domain();
        domain.need(method.class());
        method.class().initialize(thread)?;
        domain.keep_in_metadata(thread, Self { method, appendix: domain.root(appendix.element(thread, 0).as_deref()) })
    }
}

impl Class {
    /// Resolves an entry for which [`needs_adapter`] holds.
    pub(crate) fn resolve_adapter(
        &'static self,
        thread: &Thread,
        index: u16,
        member: &MemberRef,
    ) -> Result<&'static Adapter> {
        let resolve = || {
            let class = self.resolve_class(thread, member.class)?;
            let class =
                class.ancestry().find(|class| polymorphic_declaration(class, member.name).is_some()).unwrap_or(class);
            let (name, site_type) =
                (thread.intern_modified_utf8(member.name)?, self.method_type(thread, member.descriptor)?);
            let kind = (ReferenceKind::InvokeVirtual as i32).into();
            Adapter::new(thread, self, |appendix| {
                let arguments = [
                    self.mirror().into(),
                    kind,
                    class.mirror().into(),
                    (&name).into(),
                    (&site_type).into(),
                    appendix.into(),
                ];
                LINK_METHOD.call(thread, &arguments)
            })
        };
        // SAFETY: the entry needs an adapter.
        unsafe { self.resolve_entry(thread, index, resolve) }
    }

    /// Links the `invokedynamic` instruction at the address `site`, which `settle` rewrites: see [`Class::attempt`].
    pub(crate) fn link_call_site(
        &'static self,
        thread: &Thread,
        index: u16,
        site: usize,
        settle: impl FnOnce(Option<&'static Adapter>) -> Option<&'static Adapter>,
    ) -> Result<&'static Adapter> {
        let dynamic = self.pool().dynamic(index).map_err(self.malformed(thread))?;
        let site_type = || self.method_type(thread, dynamic.descriptor);
        let link = |appendix: &Object| self.bootstrap(thread, dynamic, site_type, &LINK_CALL_SITE, Some(appendix));
        self.attempt(thread, Attempt::CallSite(site), || Adapter::new(thread, self, link), settle)
    }
}
