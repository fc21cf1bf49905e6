//! The ways to spell a class, a type or a method: for Java, for class files and for messages.

use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt::{self, Write};

use ibrik_classfile::{BasicType, FieldType, MethodDescriptor, modified_utf8};

use super::Class;

impl Class {
    /// `Class.getName`, in modified UTF-8.
    pub fn external_name(&self) -> Vec<u8> {
        let suffix = self.element().is_hidden.then(|| self.name.iter().rposition(|&byte| byte == b'+')).flatten();
        let external = |(index, &byte)| match byte {
            _ if Some(index) == suffix => b'/',
            b'/' => b'.',
            _ => byte,
        };
        self.name.iter().enumerate().map(external).collect()
    }

    /// `Class.getName`.
    pub fn java_name(&self) -> String {
        self.to_string()
    }

    /// The internal name of the package, which is empty for the unnamed one.
    pub fn package(&self) -> &'static [u8] {
        package_of(self.element().name)
    }

    pub fn is_in_package_of(&self, other: &Self) -> bool {
        core::ptr::eq(self.loader, other.loader) && self.package() == other.package()
    }

    /// The class's field descriptor.
    pub fn descriptor(&self) -> Vec<u8> {
        let mut descriptor = Vec::with_capacity(self.name.len() + 2);
        self.append_descriptor(&mut descriptor);
        descriptor
    }

    pub fn append_descriptor(&self, text: &mut Vec<u8>) {
        match self.basic_type {
            BasicType::Reference if self.is_array() => text.extend(self.name),
            BasicType::Reference => [b"L", self.name, b";"].into_iter().for_each(|part| text.extend(part)),
            primitive => text.push(primitive.letter()),
        }
    }
}

/// As `Class.getName`.
impl fmt::Display for Class {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        modified_utf8::Display(&self.external_name()).fmt(formatter)
    }
}

impl fmt::Debug for Class {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// Shows an internal name with dots.
pub struct Dotted<'a>(pub &'a [u8]);

impl fmt::Display for Dotted<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = modified_utf8::Display(self.0).to_string();
        text.chars().try_for_each(|letter| formatter.write_char(if letter == '/' { '.' } else { letter }))
    }
}

pub(super) fn package_of(name: &[u8]) -> &[u8] {
    &name[..name.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
}

/// Shows a method as error messages do: `int java.lang.String.indexOf(int, int)`.
pub struct Described<'a> {
    pub class: Option<&'a Class>,
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
}

/// A type as Java source has it.
pub fn source_name(field_type: FieldType) -> String {
    let element = field_type.element();
    let name = element.class_name().unwrap_or_else(|| Class::primitive(element.basic_type).name());
    Dotted(name).to_string() + &"[]".repeat(field_type.dimensions())
}

impl fmt::Display for Described<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let class = self.class.map_or_else(String::new, |class| class.java_name() + ".");
        let Ok(signature) = MethodDescriptor::parse(self.descriptor) else {
            return write!(formatter, "{class}{}{}", Dotted(self.name), Dotted(self.descriptor));
        };
        let parameters: Vec<_> = signature.parameters().map(source_name).collect();
        write!(formatter, "{} {class}{}({})", source_name(signature.result), Dotted(self.name), parameters.join(", "))
    }
}
