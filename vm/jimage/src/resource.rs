//! The bytes of a resource, inflated if `jlink` compressed them.

use alloc::borrow::Cow;
use alloc::string::String;
use alloc::vec::Vec;

use zlib_rs::{InflateConfig, ReturnCode};

use crate::location::Location;
use crate::{Error, Image};

/// A compressed resource starts with this, two 64-bit sizes, the name of its method, 32 bits of configuration, and a
/// byte that says whether the result is final.
pub const COMPRESSED_MAGIC: [u8; 4] = 0xcafe_fafa_u32.to_le_bytes();
const METHOD_OFFSET: usize = 20;
pub const COMPRESSED_HEADER_SIZE: usize = 29;
/// Deflate cannot shrink data further, so a larger size is damage and deserves no memory.
const MAX_RATIO: usize = 1032;

#[derive(Clone, Copy)]
pub struct Resource<'a> {
    pub(crate) image: Image<'a>,
    pub(crate) location: Location,
}

impl<'a> Resource<'a> {
    /// The size of [`Resource::bytes`].
    pub fn size(&self) -> usize {
        self.location.size as usize
    }

    /// Borrows from the image unless the resource is compressed.
    pub fn bytes(&self) -> Result<Cow<'a, [u8]>, Error> {
        let stored = self.stored()?;
        if self.location.compressed_size == 0 {
            return Ok(Cow::Borrowed(stored));
        }
        let (header, payload) = stored.split_at_checked(COMPRESSED_HEADER_SIZE).ok_or(Error::Damaged)?;
        let method = header[METHOD_OFFSET..].first_chunk().filter(|_| header.starts_with(&COMPRESSED_MAGIC));
        match method.and_then(|&offset| self.image.string(u32::from_le_bytes(offset).into())) {
            Some(b"zip") => inflate(payload, self.size()).map(Cow::Owned),
            Some(other) => Err(Error::Compression(String::from_utf8_lossy(other).into())),
            None => Err(Error::Damaged),
        }
    }

    pub(crate) fn stored(&self) -> Result<&'a [u8], Error> {
        let Location { offset, compressed_size, size, .. } = self.location;
        let size = if compressed_size == 0 { size } else { compressed_size };
        self.image.resources.get(offset as usize..).and_then(|rest| rest.get(..size as usize)).ok_or(Error::Damaged)
    }
}

fn inflate(payload: &[u8], size: usize) -> Result<Vec<u8>, Error> {
    if size / MAX_RATIO > payload.len() {
        return Err(Error::Damaged);
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size).map_err(|_| Error::OutOfMemory)?;
    bytes.resize(size, 0);
    match zlib_rs::decompress_slice(&mut bytes, payload, InflateConfig::default()) {
        (output, ReturnCode::Ok) if output.len() == size => Ok(bytes),
        (_, ReturnCode::MemError) => Err(Error::OutOfMemory),
        _ => Err(Error::Damaged),
    }
}
