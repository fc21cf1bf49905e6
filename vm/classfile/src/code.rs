//! The `Code` attribute and its debugging tables. Positions are byte offsets into the code ("bci").

use crate::reader::{Reader, Row, Table};
use crate::{Attributes, ConstantPool, Error};

#[derive(Clone, Debug)]
pub struct Code<'a> {
    pub max_stack: u16,
    pub max_locals: u16,
    /// Between 1 and 65,535 bytes.
    pub bytes: &'a [u8],
    handlers: Table<'a, ExceptionHandler>,
    pub attributes: Attributes<'a>,
}

impl<'a> Code<'a> {
    /// Parses the contents of a `Code` attribute.
    pub fn parse(attribute: &'a [u8]) -> Result<Self, Error> {
        Reader::whole(attribute, |reader| {
            let (max_stack, max_locals) = (reader.u16()?, reader.u16()?);
            let length @ 1..=0xFFFF = reader.u32()? else { return Err(Error::Format("Invalid method Code length")) };
            let bytes = reader.bytes(length as usize)?;
            Ok(Self { max_stack, max_locals, bytes, handlers: reader.table()?, attributes: Attributes::read(reader)? })
        })
    }

    pub fn handlers(&self) -> Table<'a, ExceptionHandler> {
        self.handlers.clone()
    }

    /// The rows of all attributes called `name`, since a debugging table may come in pieces.
    fn rows<T: Row>(&self, pool: &ConstantPool, name: &[u8]) -> impl Iterator<Item = T> {
        self.attributes.all_named(pool, name).flat_map(|bytes| Reader(bytes).table().unwrap_or_default())
    }

    /// The source line of the instruction at `bci`.
    pub fn line_number(&self, pool: &ConstantPool, bci: u16) -> Option<u16> {
        let mut best: Option<LineNumber> = None;
        for row in self.rows::<LineNumber>(pool, b"LineNumberTable") {
            // Among rows with one start, HotSpot takes the first for an exact match and otherwise the last.
            if row.start == bci {
                return Some(row.line);
            }
            if row.start < bci && best.is_none_or(|best| row.start >= best.start) {
                best = Some(row);
            }
        }
        best.map(|row| row.line)
    }

    pub fn local_variables(&self, pool: &ConstantPool) -> impl Iterator<Item = LocalVariable> {
        self.rows(pool, b"LocalVariableTable")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExceptionHandler {
    pub start: u16,
    /// Exclusive.
    pub end: u16,
    pub target: u16,
    /// The pool index of a class, or 0 to catch everything.
    pub catch_type: u16,
}

impl Row for ExceptionHandler {
    const COLUMNS: usize = 4;
    fn read(column: impl Fn(usize) -> u16) -> Self {
        Self { start: column(0), end: column(1), target: column(2), catch_type: column(3) }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct LineNumber {
    pub start: u16,
    pub line: u16,
}

impl Row for LineNumber {
    const COLUMNS: usize = 2;
    fn read(column: impl Fn(usize) -> u16) -> Self {
        Self { start: column(0), line: column(1) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LocalVariable {
    pub start: u16,
    pub length: u16,
    /// The pool index of the name.
    pub name: u16,
    /// The pool index of the descriptor.
    pub descriptor: u16,
    pub slot: u16,
}

impl Row for LocalVariable {
    const COLUMNS: usize = 5;
    fn read(column: impl Fn(usize) -> u16) -> Self {
        Self { start: column(0), length: column(1), name: column(2), descriptor: column(3), slot: column(4) }
    }
}
