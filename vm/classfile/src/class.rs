//! The outline of a class file: its header, fields and methods.

use core::fmt;

use crate::reader::{Reader, Table};
use crate::{AccessFlags, Attributes, Code, ConstantPool, Error};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub major: u16,
    pub minor: u16,
}

impl Version {
    pub const OLDEST_MAJOR: u16 = 45;
    pub const NEWEST_MAJOR: u16 = 69;

    /// Whether the class needs `--enable-preview`, which is for the caller to check.
    pub fn is_preview(self) -> bool {
        self.major >= 56 && self.minor == u16::MAX
    }

    fn is_supported(self) -> bool {
        match self.major {
            Self::OLDEST_MAJOR..56 => true,
            56..Self::NEWEST_MAJOR => self.minor == 0,
            Self::NEWEST_MAJOR => self.minor == 0 || self.is_preview(),
            _ => false,
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.major, self.minor)
    }
}

/// A class file whose sections have been located.
#[derive(Clone, Debug)]
pub struct ClassFile<'a> {
    pub pool: ConstantPool<'a>,
    pub version: Version,
    pub access_flags: AccessFlags,
    /// The pool index of this class.
    pub this_class: u16,
    /// The pool index of the superclass, or 0 if there is none.
    pub super_class: u16,
    interfaces: u32,
    fields: u32,
    methods: u32,
    attributes: u32,
}

impl<'a> ClassFile<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let length = u32::try_from(bytes.len()).map_err(|_| Error::Format("Class file too large"))?;
        let offset = |reader: &Reader| length - reader.0.len() as u32;
        let mut reader = Reader(bytes);
        let (magic, minor, major) = (reader.u32()?, reader.u16()?, reader.u16()?);
        if magic != 0xCAFE_BABE {
            return Err(Error::Format("Incompatible magic value"));
        }
        let version = Version { major, minor };
        if !version.is_supported() {
            return Err(Error::UnsupportedVersion(version));
        }
        let pool = ConstantPool::parse(bytes, &mut reader)?;
        let access_flags = AccessFlags::from_bits_retain(reader.u16()?);
        let (this_class, super_class) = (reader.u16()?, reader.u16()?);
        let interfaces = offset(&reader);
        reader.table::<u16>()?;
        let mut locate_members = || {
            let start = offset(&reader);
            (0..reader.u16()?).try_for_each(|_| Member::read(&mut reader).map(drop)).map(|()| start)
        };
        let (fields, methods) = (locate_members()?, locate_members()?);
        let attributes = offset(&reader);
        Attributes::read(&mut reader)?;
        if !reader.0.is_empty() {
            return Err(Error::Format("Extra bytes at the end of class file"));
        }
        Ok(Self { pool, version, access_flags, this_class, super_class, interfaces, fields, methods, attributes })
    }

    /// The whole file.
    pub fn bytes(&self) -> &'a [u8] {
        self.pool.bytes
    }

    fn section(&self, offset: u32) -> Reader<'a> {
        Reader(&self.bytes()[offset as usize..])
    }

    pub fn name(&self) -> Result<&'a [u8], Error> {
        self.pool.class_name(self.this_class)
    }

    pub fn super_name(&self) -> Result<Option<&'a [u8]>, Error> {
        (self.super_class != 0).then(|| self.pool.class_name(self.super_class)).transpose()
    }

    /// The pool indices of the direct superinterfaces.
    pub fn interfaces(&self) -> Table<'a, u16> {
        self.section(self.interfaces).table().unwrap_or_default()
    }

    pub fn fields(&self) -> Members<'a> {
        Members::new(self.section(self.fields))
    }

    pub fn methods(&self) -> Members<'a> {
        Members::new(self.section(self.methods))
    }

    pub fn attributes(&self) -> Attributes<'a> {
        Attributes::counted(self.section(self.attributes).0)
    }
}

/// A field or method.
#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    /// At least the flags, name, descriptor and attribute count.
    bytes: &'a [u8],
}

impl<'a> Member<'a> {
    #[inline]
    fn read(reader: &mut Reader<'a>) -> Result<Self, Error> {
        let start = *reader;
        reader.bytes(6)?;
        Attributes::read(reader)?;
        Ok(Self { bytes: reader.since(start) })
    }

    #[inline]
    fn u16_at(self, offset: usize) -> u16 {
        u16::from_be_bytes([self.bytes[offset], self.bytes[offset + 1]])
    }

    #[inline]
    pub fn access_flags(self) -> AccessFlags {
        AccessFlags::from_bits_retain(self.u16_at(0))
    }

    #[inline]
    pub fn name_index(self) -> u16 {
        self.u16_at(2)
    }

    #[inline]
    pub fn descriptor_index(self) -> u16 {
        self.u16_at(4)
    }

    #[inline]
    pub fn name(self, pool: &ConstantPool<'a>) -> Result<&'a [u8], Error> {
        pool.utf8(self.name_index())
    }

    #[inline]
    pub fn descriptor(self, pool: &ConstantPool<'a>) -> Result<&'a [u8], Error> {
        pool.utf8(self.descriptor_index())
    }

    #[inline]
    pub fn attributes(self) -> Attributes<'a> {
        Attributes::counted(&self.bytes[6..])
    }

    /// The code of a method that is neither native nor abstract.
    pub fn code(self, pool: &ConstantPool<'a>) -> Result<Option<Code<'a>>, Error> {
        self.attributes().named(pool, b"Code").map(Code::parse).transpose()
    }
}

/// The fields or methods of a class, in the file's order.
#[derive(Clone, Debug)]
pub struct Members<'a> {
    reader: Reader<'a>,
    remaining: u16,
}

impl<'a> Members<'a> {
    fn new(mut reader: Reader<'a>) -> Self {
        let remaining = reader.u16().unwrap_or(0);
        Self { reader, remaining }
    }
}

impl<'a> Iterator for Members<'a> {
    type Item = Member<'a>;

    #[inline]
    fn next(&mut self) -> Option<Member<'a>> {
        self.remaining = self.remaining.checked_sub(1)?;
        Member::read(&mut self.reader).ok()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.remaining.into(), Some(self.remaining.into()))
    }
}

impl ExactSizeIterator for Members<'_> {}
