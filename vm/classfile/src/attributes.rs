//! Attributes, found by name when they are asked for, and typed views of them.
//!
//! Each getter gives `None` if the attribute is absent. Numbers that stand for classes and constants are pool indices,
//! with 0 for "none" where the format allows it.

use alloc::boxed::Box;
use alloc::vec::Vec;

use crate::annotations::{AnnotationKind, Annotations};
use crate::reader::{Reader, Row, Table};
use crate::{AccessFlags, ConstantPool, Error};

#[derive(Clone, Copy, Debug)]
pub struct Attribute<'a> {
    pub name_index: u16,
    pub bytes: &'a [u8],
}

impl<'a> Attribute<'a> {
    #[inline]
    fn read(reader: &mut Reader<'a>) -> Result<Self, Error> {
        let (name_index, length) = (reader.u16()?, reader.u32()?);
        Ok(Self { name_index, bytes: reader.bytes(length as usize)? })
    }
}

/// The attributes of a class, member, record component or `Code`.
#[derive(Clone, Copy, Debug)]
pub struct Attributes<'a> {
    /// Whole attributes and nothing else.
    bytes: &'a [u8],
}

type Found<T> = Result<Option<T>, Error>;

impl<'a> Attributes<'a> {
    #[inline]
    pub(crate) fn read(reader: &mut Reader<'a>) -> Result<Self, Error> {
        let count = reader.u16()?;
        let start = *reader;
        for _ in 0..count {
            Attribute::read(reader)?;
        }
        Ok(Self { bytes: reader.since(start) })
    }

    /// The attributes in exactly the bytes that [`Self::read`] accepted.
    #[inline]
    pub(crate) fn counted(bytes: &'a [u8]) -> Self {
        Self { bytes: &bytes[2..] }
    }

    pub fn iter(self) -> impl Iterator<Item = Attribute<'a>> + Clone {
        let mut reader = Reader(self.bytes);
        core::iter::from_fn(move || Attribute::read(&mut reader).ok())
    }

    /// The contents of each attribute called `name`.
    pub fn all_named(self, pool: &ConstantPool, name: &[u8]) -> impl Iterator<Item = &'a [u8]> {
        self.iter().filter(move |each| pool.utf8(each.name_index) == Ok(name)).map(|each| each.bytes)
    }

    /// The contents of the first attribute called `name`.
    pub fn named(self, pool: &ConstantPool, name: &[u8]) -> Option<&'a [u8]> {
        self.all_named(pool, name).next()
    }

    fn view<T>(
        self,
        pool: &ConstantPool,
        name: &[u8],
        read: impl FnOnce(&mut Reader<'a>) -> Result<T, Error>,
    ) -> Found<T> {
        self.named(pool, name).map(|bytes| Reader::whole(bytes, read)).transpose()
    }

    pub fn constant_value(self, pool: &ConstantPool) -> Found<u16> {
        self.view(pool, b"ConstantValue", Reader::u16)
    }

    /// The classes of a method's `throws` clause.
    pub fn exceptions(self, pool: &ConstantPool) -> Found<Table<'a, u16>> {
        self.view(pool, b"Exceptions", Reader::table)
    }

    pub fn source_file(self, pool: &ConstantPool<'a>) -> Found<&'a [u8]> {
        self.view(pool, b"SourceFile", |reader| pool.utf8(reader.u16()?))
    }

    pub fn signature(self, pool: &ConstantPool<'a>) -> Found<&'a [u8]> {
        self.view(pool, b"Signature", |reader| pool.utf8(reader.u16()?))
    }

    pub fn inner_classes(self, pool: &ConstantPool) -> Found<Table<'a, InnerClass>> {
        self.view(pool, b"InnerClasses", Reader::table)
    }

    pub fn enclosing_method(self, pool: &ConstantPool) -> Found<EnclosingMethod> {
        self.view(pool, b"EnclosingMethod", |reader| {
            Ok(EnclosingMethod { class: reader.u16()?, method: reader.u16()? })
        })
    }

    pub fn nest_host(self, pool: &ConstantPool) -> Found<u16> {
        self.view(pool, b"NestHost", Reader::u16)
    }

    pub fn nest_members(self, pool: &ConstantPool) -> Found<Table<'a, u16>> {
        self.view(pool, b"NestMembers", Reader::table)
    }

    pub fn permitted_subclasses(self, pool: &ConstantPool) -> Found<Table<'a, u16>> {
        self.view(pool, b"PermittedSubclasses", Reader::table)
    }

    /// The classes that the compiler took for value types.
    pub fn value_types(self, pool: &ConstantPool) -> Found<Table<'a, u16>> {
        self.view(pool, b"ValueTypes", Reader::table)
    }

    pub fn record(self, pool: &ConstantPool<'a>) -> Found<Vec<RecordComponent<'a>>> {
        self.view(pool, b"Record", |reader| (0..reader.u16()?).map(|_| RecordComponent::read(reader, pool)).collect())
    }

    /// Indexes the bootstrap methods, of which there are none if the attribute is absent. Keep the result.
    pub fn bootstrap_methods(self, pool: &ConstantPool) -> Result<BootstrapMethods<'a>, Error> {
        Ok(self.view(pool, b"BootstrapMethods", BootstrapMethods::read)?.unwrap_or_default())
    }

    pub fn method_parameters(self, pool: &ConstantPool) -> Found<Table<'a, MethodParameter>> {
        self.view(pool, b"MethodParameters", |reader| reader.u8().and_then(|count| reader.rows(count.into())))
    }

    /// The bytes that reflection parses.
    pub fn raw_annotations(self, pool: &ConstantPool, kind: AnnotationKind) -> Option<&'a [u8]> {
        self.named(pool, kind.attribute_name())
    }

    /// The `RuntimeVisibleAnnotations`.
    pub fn annotations<'p>(self, pool: &'p ConstantPool<'a>) -> Annotations<'a, 'p> {
        Annotations::new(self.raw_annotations(pool, AnnotationKind::Declaration).unwrap_or_default(), pool)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct InnerClass {
    pub inner_class: u16,
    pub outer_class: u16,
    /// The simple name's `Utf8` entry, or 0 if the class is anonymous.
    pub name: u16,
    pub access_flags: AccessFlags,
}

impl Row for InnerClass {
    const COLUMNS: usize = 4;
    fn read(column: impl Fn(usize) -> u16) -> Self {
        let access_flags = AccessFlags::from_bits_retain(column(3));
        Self { inner_class: column(0), outer_class: column(1), name: column(2), access_flags }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EnclosingMethod {
    pub class: u16,
    /// A `NameAndType` entry, or 0 in an initialiser.
    pub method: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MethodParameter {
    /// A `Utf8` entry, or 0.
    pub name: u16,
    pub access_flags: AccessFlags,
}

impl Row for MethodParameter {
    const COLUMNS: usize = 2;
    fn read(column: impl Fn(usize) -> u16) -> Self {
        Self { name: column(0), access_flags: AccessFlags::from_bits_retain(column(1)) }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct RecordComponent<'a> {
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
    pub attributes: Attributes<'a>,
}

impl<'a> RecordComponent<'a> {
    fn read(reader: &mut Reader<'a>, pool: &ConstantPool<'a>) -> Result<Self, Error> {
        let (name, descriptor) = (pool.utf8(reader.u16()?)?, pool.utf8(reader.u16()?)?);
        Ok(Self { name, descriptor, attributes: Attributes::read(reader)? })
    }
}

#[derive(Clone, Debug)]
pub struct BootstrapMethod<'a> {
    pub method_handle: u16,
    pub arguments: Table<'a, u16>,
}

impl<'a> BootstrapMethod<'a> {
    fn read(reader: &mut Reader<'a>) -> Result<Self, Error> {
        Ok(Self { method_handle: reader.u16()?, arguments: reader.table()? })
    }
}

#[derive(Clone, Debug, Default)]
pub struct BootstrapMethods<'a> {
    bytes: &'a [u8],
    offsets: Box<[u32]>,
}

impl<'a> BootstrapMethods<'a> {
    fn read(reader: &mut Reader<'a>) -> Result<Self, Error> {
        let start = *reader;
        let offsets = (0..reader.u16()?).map(|_| {
            let offset = reader.since(start).len() as u32;
            BootstrapMethod::read(reader).map(|_| offset)
        });
        Ok(Self { bytes: start.0, offsets: offsets.collect::<Result<_, _>>()? })
    }

    pub fn count(&self) -> u16 {
        self.offsets.len() as u16
    }

    pub fn get(&self, index: u16) -> Result<BootstrapMethod<'a>, Error> {
        let offset = self.offsets.get(usize::from(index)).ok_or(Error::Format("Bad bootstrap method index"))?;
        BootstrapMethod::read(&mut Reader(&self.bytes[*offset as usize..]))
    }
}
