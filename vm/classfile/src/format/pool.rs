//! The checks of the constant pool and the bootstrap methods that belong to it.

use super::{Checker, require};
use crate::{BootstrapMethods, Constant, Error, MemberKind, MethodHandle, NameAndType, ReferenceKind, modified_utf8};

impl Checker<'_> {
    pub(super) fn constant_pool(&self) -> Result<(), Error> {
        let bootstrap_methods = match self.major {
            51.. => self.class.attributes().bootstrap_methods(self.pool)?,
            _ => BootstrapMethods::default(),
        };
        for index in 0..bootstrap_methods.count() {
            let mut method = bootstrap_methods.get(index)?;
            self.pool.method_handle(method.method_handle)?;
            method.arguments.try_for_each(|index| self.pool.loadable_kind(index).map(drop))?;
        }
        self.pool.indices().try_for_each(|index| self.constant(self.pool.get(index)?, &bootstrap_methods))
    }

    fn constant(&self, constant: Constant, bootstrap_methods: &BootstrapMethods) -> Result<(), Error> {
        let since = |major| require(self.major >= major, "Class file version does not support a constant's tag");
        // The `NameAndType` entry is checked on its own, so its users need only check which sort it is.
        let describes_method = |descriptor: &[u8], expected| {
            require(descriptor.starts_with(b"(") == expected, "Illegal signature for the kind of constant")
        };
        match constant {
            Constant::Utf8(bytes) => require(modified_utf8::is_valid(bytes, self.major < 48), "Illegal UTF8 string"),
            Constant::Integer(_) | Constant::Float(_) | Constant::Long(_) | Constant::Double(_) => Ok(()),
            Constant::String(_) => Ok(()),
            Constant::Class(name) => self.class_name(name),
            Constant::NameAndType(NameAndType { name, descriptor }) if descriptor.starts_with(b"(") => {
                self.method_name(name).and(self.method_descriptor(descriptor).map(drop))
            }
            Constant::NameAndType(NameAndType { name, descriptor }) => {
                self.field_name(name).and(self.field_descriptor(descriptor).map(drop))
            }
            Constant::Member(member) => {
                self.pool.class_name(member.class)?;
                describes_method(member.descriptor, member.kind != MemberKind::Field)?;
                let is_special = member.kind == MemberKind::Method && member.name.starts_with(b"<");
                require(
                    !is_special || member.name == b"<init>" && member.descriptor.ends_with(b")V"),
                    "Bad method name",
                )
            }
            Constant::MethodHandle(handle) => since(51).and(self.method_handle(handle)),
            Constant::MethodType(descriptor) => since(51).and(self.method_descriptor(descriptor).map(drop)),
            Constant::Dynamic(dynamic) | Constant::InvokeDynamic(dynamic) => {
                let is_call_site = matches!(constant, Constant::InvokeDynamic(_));
                since(if is_call_site { 51 } else { 55 })?;
                bootstrap_methods.get(dynamic.bootstrap_method)?;
                describes_method(dynamic.descriptor, is_call_site)
            }
            Constant::Module(_) | Constant::Package(_) => Err(Error::Format("A module's constant is used in a class")),
        }
    }

    fn method_handle(&self, handle: MethodHandle) -> Result<(), Error> {
        use ReferenceKind::*;
        let member = self.pool.member_ref(handle.member)?;
        let is_constructor = member.name == b"<init>";
        let legal = match (handle.kind, member.kind) {
            (GetField | GetStatic | PutField | PutStatic, MemberKind::Field) => true,
            (InvokeVirtual | InvokeStatic | InvokeSpecial, MemberKind::Method) => !is_constructor,
            (InvokeStatic | InvokeSpecial, MemberKind::InterfaceMethod) => self.major >= 52 && !is_constructor,
            (NewInvokeSpecial, MemberKind::Method) => is_constructor,
            (InvokeInterface, MemberKind::InterfaceMethod) => !is_constructor,
            _ => false,
        };
        require(legal, "A method handle's kind does not suit its member")
    }
}
