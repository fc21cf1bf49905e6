//! Checked big-endian reading from borrowed bytes.

use core::marker::PhantomData;

use crate::Error;

pub(crate) const TRUNCATED: Error = Error::Format("Truncated class file");

#[derive(Clone, Copy, Debug)]
pub(crate) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    pub fn bytes(&mut self, length: usize) -> Result<&'a [u8], Error> {
        let (head, rest) = self.0.split_at_checked(length).ok_or(TRUNCATED)?;
        self.0 = rest;
        Ok(head)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        let (head, rest) = self.0.split_first_chunk().ok_or(TRUNCATED)?;
        self.0 = rest;
        Ok(*head)
    }

    #[inline]
    pub fn u8(&mut self) -> Result<u8, Error> {
        self.array().map(u8::from_be_bytes)
    }

    #[inline]
    pub fn u16(&mut self) -> Result<u16, Error> {
        self.array().map(u16::from_be_bytes)
    }

    #[inline]
    pub fn u32(&mut self) -> Result<u32, Error> {
        self.array().map(u32::from_be_bytes)
    }

    #[inline]
    pub fn i32(&mut self) -> Result<i32, Error> {
        self.array().map(i32::from_be_bytes)
    }

    /// A two-byte count and that many rows.
    #[inline]
    pub fn table<T: Row>(&mut self) -> Result<Table<'a, T>, Error> {
        let count = self.u16()?;
        self.rows(count.into())
    }

    #[inline]
    pub fn rows<T: Row>(&mut self, count: usize) -> Result<Table<'a, T>, Error> {
        Ok(Table { bytes: self.bytes(count * T::COLUMNS * 2)?, row: PhantomData })
    }

    /// What has been read since the reader was `earlier`.
    #[inline]
    pub fn since(&self, earlier: Self) -> &'a [u8] {
        &earlier.0[..earlier.0.len() - self.0.len()]
    }

    /// Runs `read`, which must consume all of an attribute's `bytes`.
    pub fn whole<T>(bytes: &'a [u8], read: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        let mut reader = Self(bytes);
        let value = read(&mut reader)?;
        if reader.0.is_empty() { Ok(value) } else { Err(Error::Format("Wrong attribute length")) }
    }
}

/// A fixed number of two-byte columns.
pub trait Row {
    const COLUMNS: usize;
    fn read(column: impl Fn(usize) -> u16) -> Self;
}

impl Row for u16 {
    const COLUMNS: usize = 1;
    fn read(column: impl Fn(usize) -> u16) -> Self {
        column(0)
    }
}

/// An iterator over rows of the class file, which also knows its length and can be indexed.
#[derive(Clone, Debug)]
pub struct Table<'a, T> {
    bytes: &'a [u8],
    row: PhantomData<T>,
}

impl<T> Default for Table<'_, T> {
    fn default() -> Self {
        Self { bytes: &[], row: PhantomData }
    }
}

impl<T: Row> Table<'_, T> {
    #[inline]
    pub fn get(&self, index: usize) -> Option<T> {
        let row = self.bytes.chunks_exact(T::COLUMNS * 2).nth(index)?;
        Some(T::read(|column| u16::from_be_bytes([row[column * 2], row[column * 2 + 1]])))
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }
}

impl<T: Row> Iterator for Table<'_, T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        let row = self.get(0)?;
        self.bytes = &self.bytes[T::COLUMNS * 2..];
        Some(row)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let length = self.bytes.len() / (T::COLUMNS * 2);
        (length, Some(length))
    }
}

impl<T: Row> ExactSizeIterator for Table<'_, T> {}
