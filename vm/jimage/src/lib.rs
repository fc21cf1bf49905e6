//! Reads the JDK's `lib/modules` in place.
//!
//! The file is a header, two tables that form a perfect hash from a name to its location, the locations, their
//! strings, and then the resources. A look-up reads one item of each, and allocates nothing. A damaged index makes
//! names absent; it never causes a panic.
#![no_std]

extern crate alloc;

mod location;
mod resource;
mod subset;

use location::Location;
pub use resource::Resource;

const MAGIC: u32 = 0xcafe_dada;
/// Major version 1, minor version 0.
const VERSION: u32 = 1 << 16;
const HEADER_SIZE: usize = 28;
/// The multiplier of the hash, and its first seed.
const FNV_PRIME: u32 = 0x0100_0193;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("lib/modules is not a little-endian module image; use a JDK 25 for Linux on x86_64 or aarch64")]
    NotAnImage,
    #[error("lib/modules has format version {major}.{minor}, not 1.0; use JDK 25")]
    Version { major: u16, minor: u16 },
    #[error("lib/modules is damaged or cut short; install the JDK again")]
    Damaged,
    #[error("lib/modules is compressed with {0}; link it with --compress zip-6, or without compression")]
    Compression(alloc::string::String),
    #[error("there is no memory to decompress a resource of lib/modules")]
    OutOfMemory,
}

#[derive(Clone, Copy)]
pub struct Image<'a> {
    /// By hash: 0 for no name, a seed to hash again with, or the complement of an index into `offsets`.
    redirects: &'a [[u8; 4]],
    offsets: &'a [[u8; 4]],
    locations: &'a [u8],
    strings: &'a [u8],
    resources: &'a [u8],
}

fn hash(name: impl Iterator<Item = u8>, seed: u32) -> usize {
    (name.fold(seed, |hash, byte| hash.wrapping_mul(FNV_PRIME) ^ u32::from(byte)) & 0x7fff_ffff) as usize
}

impl<'a> Image<'a> {
    /// Reads only the header.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let (header, mut rest) = bytes.split_first_chunk::<HEADER_SIZE>().ok_or(Error::NotAnImage)?;
        let [magic, version, _flags, _resource_count, table_length, locations_size, strings_size] =
            core::array::from_fn(|index| u32::from_le_bytes(header.as_chunks().0[index]));
        if magic != MAGIC {
            return Err(Error::NotAnImage);
        }
        if version != VERSION {
            return Err(Error::Version { major: (version >> 16) as u16, minor: version as u16 });
        }
        let mut take = |size: usize| rest.split_off(..size).ok_or(Error::Damaged);
        Ok(Self {
            redirects: take(table_length as usize * 4)?.as_chunks().0,
            offsets: take(table_length as usize * 4)?.as_chunks().0,
            locations: take(locations_size as usize)?,
            strings: take(strings_size as usize)?,
            resources: rest,
        })
    }

    /// Finds a resource such as `java/lang/Object.class` in a module such as `java.base`.
    pub fn find(&self, module: &str, path: &[u8]) -> Option<Resource<'a>> {
        self.find_name(module, path.iter().copied())
    }

    /// The module that has classes in a package such as `java/lang`.
    pub fn module_of_package(&self, package: &[u8]) -> Option<&'a str> {
        let dotted = package.iter().map(|&byte| if byte == b'/' { b'.' } else { byte });
        // For each module with such a folder: whether the folder has no classes, and the module's name.
        let (words, _) = self.find_name("packages", dotted)?.stored().ok()?.as_chunks::<4>();
        let [_, name] = words.as_chunks::<2>().0.iter().find(|[is_empty, _]| *is_empty == [0; 4])?;
        str::from_utf8(self.string(u32::from_le_bytes(*name).into())?).ok()
    }

    fn find_name(&self, module: &str, path: impl Iterator<Item = u8> + Clone) -> Option<Resource<'a>> {
        let name = [b'/'].into_iter().chain(module.bytes()).chain([b'/']).chain(path.clone());
        let slot = |seed| hash(name.clone(), seed).checked_rem(self.redirects.len());
        let index = match i32::from_le_bytes(self.redirects[slot(FNV_PRIME)?]) {
            0 => return None,
            seed @ 1.. => slot(seed as u32)?,
            complement => !complement as usize,
        };
        let offset = u32::from_le_bytes(*self.offsets.get(index)?);
        let location = Location::decode(self.locations.get(offset as usize..)?)?;

        // The hash is perfect only for the names that the image holds.
        if self.string(location.module)? != module.as_bytes() {
            return None;
        }
        let (parent, extension) = (self.string(location.parent)?, self.string(location.extension)?);
        let slash: &[u8] = if parent.is_empty() { b"" } else { b"/" };
        let dot: &[u8] = if extension.is_empty() { b"" } else { b"." };
        let found = [parent, slash, self.string(location.base)?, dot, extension];
        path.eq(found.into_iter().flatten().copied()).then_some(Resource { image: *self, location })
    }

    fn string(&self, offset: u64) -> Option<&'a [u8]> {
        Some(core::ffi::CStr::from_bytes_until_nul(self.strings.get(offset as usize..)?).ok()?.to_bytes())
    }
}
