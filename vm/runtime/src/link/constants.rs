//! The constants that `ldc` loads and that bootstrap methods take.

use ibrik_classfile::{
    BasicType, Constant, Dynamic, Error, FieldType, MemberKind, MethodDescriptor, MethodHandle, ReferenceKind,
};

use super::handles::{self, NATIVES};
use super::members;
use crate::known::{self, KnownMethod};
use crate::object::handle::Root;
use crate::{Argument, Class, Local, Object, Primitive, Result, Thread, Value, errors};

static FIND_METHOD_TYPE: KnownMethod = KnownMethod::new(
    &NATIVES,
    "findMethodHandleType",
    "(Ljava/lang/Class;[Ljava/lang/Class;)Ljava/lang/invoke/MethodType;",
);
static LINK_METHOD_HANDLE: KnownMethod = KnownMethod::new(
    &NATIVES,
    "linkMethodHandleConstant",
    "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;)Ljava/lang/invoke/MethodHandle;",
);
static LINK_DYNAMIC_CONSTANT: KnownMethod = KnownMethod::new(
    &NATIVES,
    "linkDynamicConstant",
    "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;",
);

/// The type of a loadable constant, and its bits if the pool holds them.
pub fn describe(constant: Constant) -> Option<(BasicType, Option<u64>)> {
    Some(match constant {
        Constant::Integer(value) => (BasicType::Int, Some(value.into_slot())),
        Constant::Float(value) => (BasicType::Float, Some(value.into_slot())),
        Constant::Long(value) => (BasicType::Long, Some(value.into_slot())),
        Constant::Double(value) => (BasicType::Double, Some(value.into_slot())),
        Constant::Class(_) | Constant::String(_) | Constant::MethodHandle(_) | Constant::MethodType(_) => {
            (BasicType::Reference, None)
        }
        Constant::Dynamic(dynamic) => (FieldType::parse(dynamic.descriptor).ok()?.basic_type, None),
        _ => return None,
    })
}

impl Class {
    /// Resolves a loadable entry of this class's pool.
    pub fn constant(&'static self, thread: &Thread, index: u16) -> Result<Value> {
        let (basic_type, slot) = match self.pool().get(index).ok().and_then(describe) {
            Some((basic_type, Some(bits))) => (basic_type, bits),
            _ => self.constant_root(thread, index).map(|(basic_type, root)| (basic_type, root.word()))?,
        };
        // SAFETY: the slot has the type, and is current.
        Ok(unsafe { Value::from_slot(thread, basic_type, slot) })
    }

    /// The value of a loadable entry, if getting it runs no Java code.
    pub fn resolved_constant(&'static self, thread: &Thread, index: u16) -> Option<Value> {
        match self.pool().get(index).ok()? {
            Constant::Class(_) => {
                return Some(Value::Reference(Some(self.resolved_class(index)?.mirror().to_local(thread))));
            }
            Constant::MethodHandle(_) | Constant::MethodType(_) | Constant::Dynamic(_) => {
                // SAFETY: the entry is a constant.
                unsafe { self.entry::<Root>(index) }?;
            }
            _ => (),
        }
        self.constant(thread, index).map_err(|thrown| thread.catch(thrown)).ok()
    }

    /// Resolves a loadable entry to a word that holds its value for good.
    pub(crate) fn constant_root(&'static self, thread: &Thread, index: u16) -> Result<(BasicType, &'static Root)> {
        let constant = self.pool().get(index).map_err(self.malformed(thread))?;
        let (basic_type, bits) = describe(constant).ok_or(Error::PoolIndex(index)).map_err(self.malformed(thread))?;
        if let Constant::Class(_) = constant {
            return Ok((basic_type, self.resolve_class(thread, index)?.mirror_root()));
        }
        let resolve = || {
            thread.check_stack()?;
            let object = match constant {
                Constant::String(text) => Some(thread.intern_modified_utf8(text)?),
                Constant::MethodType(descriptor) => Some(self.method_type(thread, descriptor)?),
                Constant::MethodHandle(handle) => self.method_handle(thread, handle)?,
                Constant::Dynamic(dynamic) => self.dynamic_constant(thread, dynamic)?,
                _ => None,
            };
            Ok(match (basic_type, object) {
                (BasicType::Reference, object) => self.domain().root(object.as_deref()),
                (_, Some(boxed)) => self
                    .domain()
                    .keep(Root::primitive(boxed.unbox(thread).map_or(0, |(_, value)| value.as_argument().slot()))),
                (_, None) => self.domain().keep(Root::primitive(bits.unwrap_or(0))),
            })
        };
        // SAFETY: the entry is a constant.
        Ok((basic_type, unsafe { self.resolve_entry(thread, index, resolve) }?))
    }

    /// Loads a type that this class names in a descriptor and must have access to.
    fn accessible_type(&'static self, thread: &Thread, field_type: FieldType) -> Result<&'static Self> {
        let class = self.loader().load_type(thread, field_type)?;
        super::access::check_class(thread, self, class).map(|()| class)
    }

    /// The `MethodType` of a descriptor, as this class sees it.
    pub fn method_type(&'static self, thread: &Thread, descriptor: &[u8]) -> Result<Local> {
        let signature = MethodDescriptor::parse(descriptor).map_err(self.malformed(thread))?;
        let parameters = thread.new_array(known::CLASS.get(), signature.parameter_count.into())?;
        for (index, parameter) in signature.parameters().enumerate() {
            parameters.set_element(index, Some(self.accessible_type(thread, parameter)?.mirror()));
        }
        let result = self.accessible_type(thread, signature.result)?;
        let found = FIND_METHOD_TYPE.call(thread, &[result.mirror().into(), (&parameters).into()])?;
        found.reference().ok_or_else(|| thread.null_pointer())
    }

    fn field_type(&'static self, thread: &Thread, descriptor: &[u8]) -> Result<Local> {
        let field_type = FieldType::parse(descriptor).map_err(self.malformed(thread))?;
        Ok(self.accessible_type(thread, field_type)?.mirror().to_local(thread))
    }

    fn method_handle(&'static self, thread: &Thread, handle: MethodHandle) -> Result<Option<Local>> {
        let member = self.pool().member_ref(handle.member).map_err(self.malformed(thread))?;
        let class = self.resolve_class(thread, member.class)?;
        if member.kind != MemberKind::Field && class.is_interface() != (member.kind == MemberKind::InterfaceMethod) {
            let message = format_args!("Inconsistent constant pool data in classfile for class {self}");
            return Err(thread.raise(&errors::INCOMPATIBLE_CLASS_CHANGE, message));
        }
        let member_type = match member.kind {
            MemberKind::Field => self.field_type(thread, member.descriptor)?,
            _ => self.method_type(thread, member.descriptor)?,
        };
        // The JDK would report a mismatch as a lack of access.
        if member.kind != MemberKind::Field && !self.is_trusted() && !handles::needs_adapter(self, &member) {
            let method = self.resolve_method(thread, handle.member)?;
            members::check_static(thread, method, handle.kind == ReferenceKind::InvokeStatic)?;
        }
        let name = thread.intern_modified_utf8(member.name)?;
        let arguments = [
            self.mirror().into(),
            (handle.kind as i32).into(),
            class.mirror().into(),
            (&name).into(),
            (&member_type).into(),
        ];
        Ok(LINK_METHOD_HANDLE.call(thread, &arguments)?.reference())
    }

    /// A primitive constant comes boxed.
    fn dynamic_constant(&'static self, thread: &Thread, dynamic: Dynamic) -> Result<Option<Local>> {
        let constant_type = || self.field_type(thread, dynamic.descriptor);
        Ok(self.bootstrap(thread, dynamic, constant_type, &LINK_DYNAMIC_CONSTANT, None)?.reference())
    }

    /// Has the JDK's `link` method call a bootstrap method.
    pub(super) fn bootstrap(
        &'static self,
        thread: &Thread,
        dynamic: Dynamic,
        resolve_type: impl FnOnce() -> Result<Local>,
        link: &KnownMethod,
        last_argument: Option<&Object>,
    ) -> Result<Value> {
        let (file, resolved) = (&self.declared().file, &self.declared().resolved);
        let all = resolved
            .bootstrap_methods
            .try_call_once(|| file.attributes().bootstrap_methods(&file.pool).map(Into::into));
        let method = all.and_then(|all| all.get(dynamic.bootstrap_method)).map_err(self.malformed(thread))?;
        let handle = self.constant(thread, method.method_handle)?;
        let (name, site_type) = (thread.intern_modified_utf8(dynamic.name)?, resolve_type()?);
        let boxed = |index| {
            let basic_type =
                self.pool().get(index).ok().and_then(describe).map_or(BasicType::Reference, |found| found.0);
            thread.box_value(basic_type, self.constant(thread, index)?)
        };
        let arguments = match method.arguments.len() {
            0 => None,
            _ => Some(thread.new_array_with(known::OBJECT.get(), method.arguments, boxed)?),
        };
        let all: [Argument; 6] = [
            self.mirror().into(),
            handle.as_argument(),
            (&name).into(),
            (&site_type).into(),
            arguments.as_deref().into(),
            last_argument.into(),
        ];
        link.call(thread, &all[..if last_argument.is_some() { 6 } else { 5 }])
    }
}
