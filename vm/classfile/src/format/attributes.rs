//! The checks of attributes. One that is newer than the class's version is ignored, like an unknown one.

use hashbrown::HashSet;

use super::{Checker, all_distinct, require};
use crate::code::LineNumber;
use crate::reader::{Reader, Table};
use crate::{AccessFlags, Attributes, BasicType, Code, Constant, Error, FieldType, LocalVariable, Member, values};

/// Attributes that may appear only once, each with the version that introduced it.
type Singular = [(&'static [u8], u16)];

const ON_ANY_DECLARATION: &Singular = &[
    (b"Signature", 49),
    (b"RuntimeVisibleAnnotations", 49),
    (b"RuntimeInvisibleAnnotations", 49),
    (b"RuntimeVisibleTypeAnnotations", 49),
    (b"RuntimeInvisibleTypeAnnotations", 49),
];
const ON_METHOD: &Singular = &[
    (b"Code", 45),
    (b"MethodParameters", 45),
    (b"RuntimeVisibleParameterAnnotations", 49),
    (b"RuntimeInvisibleParameterAnnotations", 49),
    (b"AnnotationDefault", 49),
];
const ON_CLASS: &Singular = &[
    (b"SourceFile", 45),
    (b"SourceDebugExtension", 45),
    (b"InnerClasses", 45),
    (b"EnclosingMethod", 49),
    (b"BootstrapMethods", 51),
    (b"NestHost", 55),
    (b"NestMembers", 55),
    (b"ValueTypes", values::FIRST_MAJOR),
    (b"Record", 60),
    (b"PermittedSubclasses", 61),
];

/// Checks an index for which 0 means "none".
fn optional<T>(index: u16, check: impl FnOnce(u16) -> Result<T, Error>) -> Result<(), Error> {
    if index == 0 { Ok(()) } else { check(index).map(drop) }
}

impl Checker<'_> {
    /// Checks that all attributes have names, and that the `singular` ones are not repeated.
    fn names(&self, attributes: Attributes, singular: &Singular) -> Result<(), Error> {
        let mut seen = 0u32;
        attributes.iter().try_for_each(|attribute| {
            let name = self.pool.utf8(attribute.name_index)?;
            let position = singular.iter().position(|&(known, since)| known == name && self.major >= since);
            let (before, bit) = (seen, position.map_or(0, |position| 1 << position));
            seen |= bit;
            require(before & bit == 0, "Multiple attributes of a kind that may appear once")
        })
    }

    fn declaration(&self, attributes: Attributes) -> Result<(), Error> {
        self.names(attributes, ON_ANY_DECLARATION)?;
        if self.major >= 49 { attributes.signature(self.pool).map(drop) } else { Ok(()) }
    }

    fn markers(&self, attributes: Attributes) -> Result<(), Error> {
        let mut markers =
            attributes.all_named(self.pool, b"Synthetic").chain(attributes.all_named(self.pool, b"Deprecated"));
        require(markers.all(<[u8]>::is_empty), "Invalid Synthetic or Deprecated attribute length")
    }

    fn classes(&self, table: Option<Table<u16>>) -> Result<(), Error> {
        table.unwrap_or_default().try_for_each(|index| self.pool.class_name(index).map(drop))
    }

    pub(super) fn field_attributes(&self, field: Member, field_type: FieldType) -> Result<(), Error> {
        let attributes = field.attributes();
        self.declaration(attributes).and(self.markers(attributes))?;
        if !field.access_flags().contains(AccessFlags::STATIC) {
            return Ok(());
        }
        self.names(attributes, &[(b"ConstantValue", 45)])?;
        let Some(index) = attributes.constant_value(self.pool)? else { return Ok(()) };
        let suits = match self.pool.get(index)? {
            Constant::String(_) => field_type.descriptor == b"Ljava/lang/String;",
            Constant::Dynamic(_) => false,
            _ => {
                field_type.basic_type != BasicType::Reference
                    && self.pool.loadable_kind(index).ok() == field_type.basic_type.kind()
            }
        };
        require(suits, "Inconsistent constant value type")
    }

    pub(super) fn method_attributes(&self, attributes: Attributes) -> Result<(), Error> {
        self.declaration(attributes).and(self.markers(attributes)).and(self.names(attributes, ON_METHOD))?;
        attributes.method_parameters(self.pool)?;
        self.classes(attributes.exceptions(self.pool)?)
    }

    pub(super) fn code(&self, code: &Code) -> Result<(), Error> {
        let length = code.bytes.len() as u16;
        for handler in code.handlers() {
            let is_inside = handler.start < handler.end && handler.end <= length && handler.target < length;
            require(is_inside, "Illegal exception table range or handler")?;
            optional(handler.catch_type, |index| self.pool.class_name(index))?;
        }
        self.names(code.attributes, &[(b"StackMapTable", 50)])?;
        for bytes in code.attributes.all_named(self.pool, b"LineNumberTable") {
            let mut rows = Reader::whole(bytes, Reader::table::<LineNumber>)?;
            require(rows.all(|row| row.start < length), "Invalid pc in LineNumberTable")?;
        }
        let variables = self.local_variables(code, false)?;
        if self.major >= 49 && !variables.is_empty() {
            let generic = self.local_variables(code, true)?;
            require(generic.is_subset(&variables), "A LocalVariableTypeTable entry matches no local variable")?;
        }
        Ok(())
    }

    /// Checks the variables of one of the two tables, and returns what identifies each.
    fn local_variables(&self, code: &Code, generic: bool) -> Result<HashSet<[u16; 4]>, Error> {
        let name: &[u8] = if generic { b"LocalVariableTypeTable" } else { b"LocalVariableTable" };
        let mut seen = HashSet::new();
        for bytes in code.attributes.all_named(self.pool, name) {
            for LocalVariable { start, length, name, descriptor, slot } in Reader::whole(bytes, Reader::table)? {
                let is_inside = usize::from(start) + usize::from(length.max(1)) <= code.bytes.len();
                require(is_inside, "Invalid range in a local variable table")?;
                self.field_name(self.pool.utf8(name)?)?;
                let descriptor = self.pool.utf8(descriptor)?;
                let slots = if generic { 1 } else { self.field_descriptor(descriptor)?.basic_type.slots() };
                require(slots <= code.max_locals.saturating_sub(slot), "Invalid index in a local variable table")?;
                require(seen.insert([start, length, name, slot]) || self.major < 49, "Duplicated local variable")?;
            }
        }
        Ok(seen)
    }

    pub(super) fn class_attributes(&self) -> Result<(), Error> {
        let (attributes, pool) = (self.class.attributes(), self.pool);
        self.declaration(attributes).and(self.markers(attributes)).and(self.names(attributes, ON_CLASS))?;
        attributes.source_file(pool)?;
        self.inner_classes(attributes)?;
        if self.major >= 49
            && let Some(enclosing) = attributes.enclosing_method(pool)?
        {
            pool.class_name(enclosing.class)?;
            optional(enclosing.method, |index| pool.name_and_type(index))?;
        }
        if self.major >= 55 {
            let (host, members) = (attributes.nest_host(pool)?, attributes.nest_members(pool)?);
            require(host.is_none() || members.is_none(), "Conflicting NestHost and NestMembers attributes")?;
            host.map(|index| pool.class_name(index)).transpose()?;
            self.classes(members)?;
        }
        if self.major >= values::FIRST_MAJOR {
            attributes
                .value_types(pool)?
                .unwrap_or_default()
                .try_for_each(|index| self.plain_class(index).map(drop))?;
        }
        if self.major >= 60 {
            for component in attributes.record(pool)?.unwrap_or_default() {
                self.field_name(component.name)?;
                self.field_descriptor(component.descriptor)?;
                self.declaration(component.attributes)?;
            }
        }
        if self.major >= 61 {
            let permitted = attributes.permitted_subclasses(pool)?;
            let is_final = self.class.access_flags.contains(AccessFlags::FINAL);
            require(permitted.is_none() || !is_final, "PermittedSubclasses attribute in final class")?;
            self.classes(permitted)?;
        }
        Ok(())
    }

    fn inner_classes(&self, attributes: Attributes) -> Result<(), Error> {
        let rows = attributes.inner_classes(self.pool)?.unwrap_or_default();
        for row in rows.clone() {
            self.pool.class_name(row.inner_class)?;
            optional(row.outer_class, |index| self.plain_class(index))?;
            optional(row.name, |index| self.pool.utf8(index))?;
            require(row.inner_class != row.outer_class, "Class is both outer and inner class")?;
            self.class_flags(row.access_flags)?;
        }
        require(self.major < 49 || all_distinct(rows), "Duplicate entry in InnerClasses attribute")
    }
}
