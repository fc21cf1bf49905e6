//! The little that the VM itself reads of annotations: their types, and a string `value`.
//!
//! Malformed annotations are no reason to refuse a class, so iteration just ends at the first one.

use smallvec::{SmallVec, smallvec};

use crate::reader::Reader;
use crate::{ConstantPool, Error};

/// The attributes that reflection receives as raw bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AnnotationKind {
    Declaration,
    Parameter,
    Type,
    /// The default value of an annotation interface's method.
    Default,
}

impl AnnotationKind {
    pub fn attribute_name(self) -> &'static [u8] {
        match self {
            Self::Declaration => b"RuntimeVisibleAnnotations",
            Self::Parameter => b"RuntimeVisibleParameterAnnotations",
            Self::Type => b"RuntimeVisibleTypeAnnotations",
            Self::Default => b"AnnotationDefault",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Annotation<'a> {
    /// The type as a field descriptor, such as `Ljdk/internal/vm/annotation/Contended;`.
    pub descriptor: &'a [u8],
    /// The element called `value`, if it is given and is a string.
    pub string_value: Option<&'a [u8]>,
}

#[derive(Clone, Debug)]
pub struct Annotations<'a, 'p> {
    reader: Reader<'a>,
    remaining: u16,
    pool: &'p ConstantPool<'a>,
}

impl<'a, 'p> Annotations<'a, 'p> {
    pub(crate) fn new(bytes: &'a [u8], pool: &'p ConstantPool<'a>) -> Self {
        let mut reader = Reader(bytes);
        let remaining = reader.u16().unwrap_or(0);
        Self { reader, remaining, pool }
    }

    fn read(&mut self) -> Result<Annotation<'a>, Error> {
        let descriptor = self.pool.utf8(self.reader.u16()?)?;
        let mut string_value = None;
        for _ in 0..self.reader.u16()? {
            let name = self.pool.utf8(self.reader.u16()?)?;
            if let (b"value", &[b's', high, low, ..]) = (name, self.reader.0) {
                string_value = Some(self.pool.utf8(u16::from_be_bytes([high, low]))?);
            }
            skip_value(&mut self.reader)?;
        }
        Ok(Annotation { descriptor, string_value })
    }
}

impl<'a> Iterator for Annotations<'a, '_> {
    type Item = Annotation<'a>;

    fn next(&mut self) -> Option<Annotation<'a>> {
        self.remaining = self.remaining.checked_sub(1)?;
        self.read().inspect_err(|_| self.remaining = 0).ok()
    }
}

/// Skips an element value, without recursion since the file chooses the depth.
fn skip_value(reader: &mut Reader) -> Result<(), Error> {
    // For each open array or annotation: how many values remain, and the size of the name before each.
    let mut open: SmallVec<[(u16, u8); 8]> = smallvec![(1, 0)];
    while let Some((remaining, name_size)) = open.pop() {
        if remaining == 0 {
            continue;
        }
        open.push((remaining - 1, name_size));
        reader.bytes(name_size.into())?;
        match (reader.u8()?, reader.u16()?) {
            (b'B' | b'C' | b'D' | b'F' | b'I' | b'J' | b'S' | b'Z' | b's' | b'c', _) => {}
            (b'e', _) => _ = reader.u16()?,
            (b'@', _) => open.push((reader.u16()?, 2)),
            (b'[', length) => open.push((length, 0)),
            _ => return Err(Error::Format("Unknown annotation element tag")),
        }
    }
    Ok(())
}
