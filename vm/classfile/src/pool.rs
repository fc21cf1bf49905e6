//! The constant pool: one offset for each entry, decoded on demand.

use alloc::boxed::Box;
use alloc::vec;

use crate::reader::Reader;
use crate::{Error, FieldType, Kind};

mod tag {
    pub const UTF8: u8 = 1;
    pub const INTEGER: u8 = 3;
    pub const FLOAT: u8 = 4;
    pub const LONG: u8 = 5;
    pub const DOUBLE: u8 = 6;
    pub const CLASS: u8 = 7;
    pub const STRING: u8 = 8;
    pub const FIELD: u8 = 9;
    pub const METHOD: u8 = 10;
    pub const INTERFACE_METHOD: u8 = 11;
    pub const NAME_AND_TYPE: u8 = 12;
    pub const METHOD_HANDLE: u8 = 15;
    pub const METHOD_TYPE: u8 = 16;
    pub const DYNAMIC: u8 = 17;
    pub const INVOKE_DYNAMIC: u8 = 18;
    pub const MODULE: u8 = 19;
    pub const PACKAGE: u8 = 20;
}

/// A pool entry, with the names that it refers to looked up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant<'a> {
    Utf8(&'a [u8]),
    Integer(i32),
    Float(f32),
    Long(i64),
    Double(f64),
    Class(&'a [u8]),
    String(&'a [u8]),
    Member(MemberRef<'a>),
    NameAndType(NameAndType<'a>),
    MethodHandle(MethodHandle),
    MethodType(&'a [u8]),
    Dynamic(Dynamic<'a>),
    InvokeDynamic(Dynamic<'a>),
    Module(&'a [u8]),
    Package(&'a [u8]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NameAndType<'a> {
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemberKind {
    Field,
    Method,
    InterfaceMethod,
}

/// A `Fieldref`, `Methodref` or `InterfaceMethodref`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemberRef<'a> {
    pub kind: MemberKind,
    /// The pool index of the class.
    pub class: u16,
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
}

/// What a method handle does, numbered as in the class file and `java.lang.invoke`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum ReferenceKind {
    GetField = 1,
    GetStatic,
    PutField,
    PutStatic,
    InvokeVirtual,
    InvokeStatic,
    InvokeSpecial,
    NewInvokeSpecial,
    InvokeInterface,
}

impl ReferenceKind {
    pub fn from_number(number: u8) -> Option<Self> {
        use ReferenceKind::*;
        let fields = [GetField, GetStatic, PutField, PutStatic];
        let methods = [InvokeVirtual, InvokeStatic, InvokeSpecial, NewInvokeSpecial, InvokeInterface];
        fields.into_iter().chain(methods).find(|&kind| kind as u8 == number)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MethodHandle {
    pub kind: ReferenceKind,
    /// The pool index of a [`MemberRef`].
    pub member: u16,
}

/// A dynamically computed constant or call site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dynamic<'a> {
    /// An index into [`BootstrapMethods`](crate::BootstrapMethods).
    pub bootstrap_method: u16,
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
}

#[derive(Clone, Debug)]
pub struct ConstantPool<'a> {
    /// The whole class file.
    pub(crate) bytes: &'a [u8],
    /// Where each entry's tag is. Unusable indices hold 0, where the magic number's first byte is no valid tag.
    offsets: Box<[u32]>,
}

impl<'a> ConstantPool<'a> {
    /// Indexes the pool at `reader`, which reads a suffix of `bytes`.
    pub(crate) fn parse(bytes: &'a [u8], reader: &mut Reader<'a>) -> Result<Self, Error> {
        let count = usize::from(reader.u16()?);
        if count == 0 {
            return Err(Error::Format("Illegal constant pool size 0"));
        }
        let mut offsets = vec![0; count].into_boxed_slice();
        let mut index = 1;
        while index < count {
            offsets[index] = (bytes.len() - reader.0.len()) as u32;
            // Every entry has at least two bytes after its tag.
            let [tag, high, low] = reader.array()?;
            let rest = match tag {
                tag::UTF8 => u16::from_be_bytes([high, low]).into(),
                tag::CLASS | tag::STRING | tag::METHOD_TYPE | tag::MODULE | tag::PACKAGE => 0,
                tag::METHOD_HANDLE => 1,
                tag::INTEGER | tag::FLOAT | tag::FIELD..=tag::NAME_AND_TYPE | tag::DYNAMIC | tag::INVOKE_DYNAMIC => 2,
                tag::LONG | tag::DOUBLE => {
                    index += 1;
                    6
                }
                _ => return Err(Error::Format("Unknown constant tag")),
            };
            reader.bytes(rest)?;
            index += 1;
        }
        if index > count {
            return Err(Error::PoolIndex(count as u16 - 1));
        }
        Ok(Self { bytes, offsets })
    }

    /// One more than the highest index, as in the class file.
    pub fn count(&self) -> u16 {
        self.offsets.len() as u16
    }

    /// The usable indices: not 0, nor the one after a long or double.
    pub fn indices(&self) -> impl Iterator<Item = u16> {
        (1..self.count()).filter(|&index| self.offsets[usize::from(index)] != 0)
    }

    #[inline]
    fn entry(&self, index: u16) -> Result<(u8, Reader<'a>), Error> {
        let bytes = self.offsets.get(usize::from(index)).and_then(|&offset| self.bytes.get(offset as usize..));
        let (&tag, rest) = bytes.and_then(<[u8]>::split_first).ok_or(Error::PoolIndex(index))?;
        Ok((tag, Reader(rest)))
    }

    #[inline]
    fn tagged(&self, index: u16, expected: u8) -> Result<Reader<'a>, Error> {
        let (tag, reader) = self.entry(index)?;
        if tag == expected { Ok(reader) } else { Err(Error::PoolIndex(index)) }
    }

    pub fn get(&self, index: u16) -> Result<Constant<'a>, Error> {
        let (tag, mut reader) = self.entry(index)?;
        Ok(match tag {
            tag::UTF8 => Constant::Utf8(self.utf8(index)?),
            tag::INTEGER => Constant::Integer(reader.i32()?),
            tag::FLOAT => Constant::Float(f32::from_be_bytes(reader.array()?)),
            tag::LONG => Constant::Long(i64::from_be_bytes(reader.array()?)),
            tag::DOUBLE => Constant::Double(f64::from_be_bytes(reader.array()?)),
            tag::CLASS => Constant::Class(self.utf8(reader.u16()?)?),
            tag::STRING => Constant::String(self.utf8(reader.u16()?)?),
            tag::FIELD..=tag::INTERFACE_METHOD => Constant::Member(self.member_ref(index)?),
            tag::NAME_AND_TYPE => Constant::NameAndType(self.name_and_type(index)?),
            tag::METHOD_HANDLE => Constant::MethodHandle(self.method_handle(index)?),
            tag::METHOD_TYPE => Constant::MethodType(self.utf8(reader.u16()?)?),
            tag::DYNAMIC => Constant::Dynamic(self.dynamic(index)?),
            tag::INVOKE_DYNAMIC => Constant::InvokeDynamic(self.dynamic(index)?),
            tag::MODULE => Constant::Module(self.utf8(reader.u16()?)?),
            tag::PACKAGE => Constant::Package(self.utf8(reader.u16()?)?),
            _ => return Err(Error::PoolIndex(index)),
        })
    }

    /// The kind of value that `ldc` makes of an entry.
    pub fn loadable_kind(&self, index: u16) -> Result<Kind, Error> {
        let kind = match self.entry(index)?.0 {
            tag::INTEGER => Some(Kind::Int),
            tag::LONG => Some(Kind::Long),
            tag::FLOAT => Some(Kind::Float),
            tag::DOUBLE => Some(Kind::Double),
            tag::STRING | tag::CLASS | tag::METHOD_HANDLE | tag::METHOD_TYPE => Some(Kind::Reference),
            tag::DYNAMIC => FieldType::parse(self.dynamic(index)?.descriptor)?.basic_type.kind(),
            _ => None,
        };
        kind.ok_or(Error::PoolIndex(index))
    }

    /// The modified UTF-8 bytes of a `Utf8` entry.
    #[inline]
    pub fn utf8(&self, index: u16) -> Result<&'a [u8], Error> {
        let mut reader = self.tagged(index, tag::UTF8)?;
        let length = reader.u16()?;
        reader.bytes(length.into())
    }

    /// The internal name, or array descriptor, of a `Class` entry.
    #[inline]
    pub fn class_name(&self, index: u16) -> Result<&'a [u8], Error> {
        self.utf8(self.tagged(index, tag::CLASS)?.u16()?)
    }

    #[inline]
    pub fn name_and_type(&self, index: u16) -> Result<NameAndType<'a>, Error> {
        let mut reader = self.tagged(index, tag::NAME_AND_TYPE)?;
        Ok(NameAndType { name: self.utf8(reader.u16()?)?, descriptor: self.utf8(reader.u16()?)? })
    }

    #[inline]
    pub fn member_ref(&self, index: u16) -> Result<MemberRef<'a>, Error> {
        let (tag, mut reader) = self.entry(index)?;
        let kind = match tag {
            tag::FIELD => MemberKind::Field,
            tag::METHOD => MemberKind::Method,
            tag::INTERFACE_METHOD => MemberKind::InterfaceMethod,
            _ => return Err(Error::PoolIndex(index)),
        };
        let class = reader.u16()?;
        let NameAndType { name, descriptor } = self.name_and_type(reader.u16()?)?;
        Ok(MemberRef { kind, class, name, descriptor })
    }

    pub fn method_handle(&self, index: u16) -> Result<MethodHandle, Error> {
        let mut reader = self.tagged(index, tag::METHOD_HANDLE)?;
        let kind = ReferenceKind::from_number(reader.u8()?).ok_or(Error::Format("Bad method handle kind"))?;
        Ok(MethodHandle { kind, member: reader.u16()? })
    }

    /// A `Dynamic` or `InvokeDynamic` entry.
    pub fn dynamic(&self, index: u16) -> Result<Dynamic<'a>, Error> {
        let (tag::DYNAMIC | tag::INVOKE_DYNAMIC, mut reader) = self.entry(index)? else {
            return Err(Error::PoolIndex(index));
        };
        let bootstrap_method = reader.u16()?;
        let NameAndType { name, descriptor } = self.name_and_type(reader.u16()?)?;
        Ok(Dynamic { bootstrap_method, name, descriptor })
    }
}
