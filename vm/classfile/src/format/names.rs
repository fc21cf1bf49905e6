//! Which names and descriptors are legal. Before version 49, names must be Java identifiers.

use super::{Checker, require};
use crate::{Error, FieldType, MethodDescriptor};

/// Every character beyond ASCII counts as a letter.
fn is_identifier_part(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

impl Checker<'_> {
    fn is_name(&self, name: &[u8], may_have_package: bool) -> bool {
        let is_separator = |byte: u8| byte == b'/' && may_have_package;
        if self.major >= 49 {
            let is_simple =
                |part: &[u8]| !part.is_empty() && !part.iter().any(|byte| matches!(byte, b'.' | b';' | b'[' | b'/'));
            name.split(|&byte| is_separator(byte)).all(is_simple)
        } else {
            name.first().is_some_and(|first| !first.is_ascii_digit())
                && name.iter().all(|&byte| is_identifier_part(byte) || is_separator(byte))
                && !name.windows(2).any(|pair| pair == b"//")
        }
    }

    fn has_legal_name(&self, field_type: FieldType) -> bool {
        match &field_type.descriptor[field_type.dimensions()..] {
            [b'L', name @ .., b';'] => self.is_name(name, true),
            _ => true,
        }
    }

    pub(super) fn class_name(&self, name: &[u8]) -> Result<(), Error> {
        let legal = if name.starts_with(b"[") { self.field_descriptor(name).is_ok() } else { self.is_name(name, true) };
        require(legal, "Illegal class name")
    }

    pub(super) fn field_name(&self, name: &[u8]) -> Result<(), Error> {
        require(self.is_name(name, false), "Illegal field name")
    }

    pub(super) fn method_name(&self, name: &[u8]) -> Result<(), Error> {
        let is_ordinary = self.is_name(name, false) && !name.iter().any(|byte| matches!(byte, b'<' | b'>'));
        require(is_ordinary || matches!(name, b"<init>" | b"<clinit>"), "Illegal method name")
    }

    pub(super) fn field_descriptor<'d>(&self, descriptor: &'d [u8]) -> Result<FieldType<'d>, Error> {
        let parsed = FieldType::parse(descriptor)?;
        require(self.has_legal_name(parsed), "Illegal field signature").map(|()| parsed)
    }

    pub(super) fn method_descriptor<'d>(&self, descriptor: &'d [u8]) -> Result<MethodDescriptor<'d>, Error> {
        let parsed = MethodDescriptor::parse(descriptor)?;
        let legal = parsed.parameters().chain([parsed.result]).all(|each| self.has_legal_name(each));
        require(legal, "Illegal method signature").map(|()| parsed)
    }
}
