//! The format checks of the JVM specification (section 4.8), with the allowances that HotSpot makes for old versions.

mod attributes;
mod flags;
mod names;
mod pool;

use core::hash::Hash;

use hashbrown::HashSet;

use crate::{AccessFlags, BasicType, ClassFile, ConstantPool, Error, Member, values};

/// Checks everything that makes defining a class fail with a `ClassFormatError`, short of looking at other classes.
pub fn check_format(class: &ClassFile) -> Result<(), Error> {
    let checker = Checker { class, pool: &class.pool, major: class.version.major };
    // First, so that a module descriptor is refused as such and not for its constants.
    checker.class_flags(class.access_flags)?;
    checker.constant_pool()?;
    checker.header()?;
    class.fields().try_for_each(|field| checker.field(field))?;
    class.methods().try_for_each(|method| checker.method(method))?;
    for members in [class.fields(), class.methods()] {
        let signatures = members.map(|member| (member.name(&class.pool).ok(), member.descriptor(&class.pool).ok()));
        require(all_distinct(signatures), "Duplicate field or method name and signature")?;
    }
    checker.class_attributes()?;
    values::objection(class).map_or(Ok(()), |reason| Err(Error::Format(reason)))
}

struct Checker<'a> {
    class: &'a ClassFile<'a>,
    pool: &'a ConstantPool<'a>,
    major: u16,
}

fn require(condition: bool, otherwise: &'static str) -> Result<(), Error> {
    if condition { Ok(()) } else { Err(Error::Format(otherwise)) }
}

fn all_distinct<T: Hash + Eq>(mut items: impl ExactSizeIterator<Item = T>) -> bool {
    let mut seen = HashSet::with_capacity(items.len());
    items.all(|item| seen.insert(item))
}

impl Checker<'_> {
    fn in_interface(&self) -> bool {
        self.class.access_flags.contains(AccessFlags::INTERFACE)
    }

    /// The name at `index`, which must be a class or interface and not an array.
    fn plain_class(&self, index: u16) -> Result<&[u8], Error> {
        let name = self.pool.class_name(index)?;
        require(!name.starts_with(b"["), "An array type is used as a class name").map(|()| name)
    }

    fn header(&self) -> Result<(), Error> {
        const OBJECT: &[u8] = b"java/lang/Object";
        if self.plain_class(self.class.this_class)? != OBJECT || self.class.super_class != 0 {
            let superclass = self.plain_class(self.class.super_class)?;
            require(
                !self.in_interface() || superclass == OBJECT,
                "Interfaces must have java.lang.Object as superclass",
            )?;
        }
        self.class.interfaces().try_for_each(|index| self.plain_class(index).map(drop))?;
        let names = self.class.interfaces().map(|index| self.pool.class_name(index).ok());
        require(all_distinct(names), "Duplicate interface name")
    }

    fn field(&self, field: Member) -> Result<(), Error> {
        self.field_flags(field.access_flags())?;
        self.field_name(field.name(self.pool)?)?;
        self.field_attributes(field, self.field_descriptor(field.descriptor(self.pool)?)?)
    }

    fn method(&self, method: Member) -> Result<(), Error> {
        let (name, mut flags) = (method.name(self.pool)?, method.access_flags());
        self.method_name(name)?;
        let descriptor = self.method_descriptor(method.descriptor(self.pool)?)?;
        require(!name.starts_with(b"<") || descriptor.result.basic_type == BasicType::Void, "Initializer is not void")?;
        if name == b"<clinit>" {
            let is_plain = flags.contains(AccessFlags::STATIC) && descriptor.parameter_count == 0;
            require(is_plain || self.major < 51, "Method <clinit> is not static, or has parameters")?;
            flags = AccessFlags::STATIC;
        } else {
            self.method_flags(flags, name == b"<init>")?;
        }
        let argument_slots = descriptor.parameter_slots + u16::from(!flags.contains(AccessFlags::STATIC));
        require(argument_slots <= 255, "Too many arguments in method signature")?;
        self.method_attributes(method.attributes())?;
        match (method.code(self.pool)?, flags.intersects(AccessFlags::NATIVE | AccessFlags::ABSTRACT)) {
            (Some(code), false) => {
                require(argument_slots <= code.max_locals, "Arguments can't fit into locals")?;
                self.code(&code)
            }
            (None, true) => Ok(()),
            (Some(_), true) => Err(Error::Format("Code attribute in native or abstract methods")),
            (None, false) => Err(Error::Format("Absent Code attribute in method that is not native or abstract")),
        }
    }
}
