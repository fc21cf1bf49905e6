//! Writes an image with only some of another's modules, as `jlink` would, but with every class as it was.
//!
//! Beside the resources, an image holds the folders of the `jrt:` file system. Those under `/modules`, and `/packages`
//! itself, list the locations of their entries. `/packages/P` lists the modules that have P.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use alloc::{format, vec};

use zlib_rs::DeflateConfig;

use crate::location::Location;
use crate::resource::{COMPRESSED_HEADER_SIZE, COMPRESSED_MAGIC};
use crate::{Error, FNV_PRIME, Image, MAGIC, Resource, VERSION, hash};

/// One of the first few lengths has a perfect hash, unless the names were made to collide.
const MOST_LENGTHS: usize = 1000;

/// Strings, each stored once. The empty one is at zero.
#[derive(Default)]
struct Strings<'a> {
    bytes: Vec<u8>,
    offsets: BTreeMap<&'a [u8], u32>,
}

impl<'a> Strings<'a> {
    fn add(&mut self, string: &'a [u8]) -> u32 {
        *self.offsets.entry(string).or_insert_with(|| {
            let offset = self.bytes.len() as u32;
            self.bytes.extend(string.iter().chain(&[0]));
            offset
        })
    }
}

fn words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word))
}

impl<'a> Image<'a> {
    /// An image of `modules`. Resources are compressed, but for those whose path `is_urgent`.
    ///
    /// The JDK's generated list of system modules stays whole, so it must be told to read the modules' own descriptors.
    pub fn subset(&self, modules: &[&str], is_urgent: impl Fn(&str) -> bool) -> Result<Vec<u8>, Error> {
        let is_kept = |module: &[u8]| modules.iter().any(|kept| kept.as_bytes() == module);
        let string = |offset| self.string(offset).ok_or(Error::Damaged);
        let owners = |package: Resource<'a>| -> Result<Vec<(u32, &'a [u8])>, Error> {
            let pairs = Vec::from_iter(words(package.stored()?));
            let pairs = pairs.as_chunks().0.iter().map(|&[is_empty, name]| Ok((is_empty, string(name.into())?)));
            pairs.filter(|pair| pair.as_ref().map_or(true, |(_, name)| is_kept(name))).collect()
        };

        let mut kept = Vec::new();
        // Zero marks a vacant slot.
        for offset in words(self.offsets.as_flattened()).filter(|&offset| offset != 0) {
            let location = self.locations.get(offset as usize..).and_then(Location::decode).ok_or(Error::Damaged)?;
            let (resource, module) = (Resource { image: *self, location }, string(location.module)?);
            if !matches!(module, b"" | b"modules" | b"packages") && !is_kept(module) {
                continue;
            }
            let name = self.name(location).ok_or(Error::Damaged)?;
            let is_wanted = match *Vec::from_iter(name.splitn(5, '/')) {
                ["", "modules", module, ..] | ["", "packages", _, module] => is_kept(module.as_bytes()),
                ["", "packages", _] => !owners(resource)?.is_empty(),
                _ => true,
            };
            kept.extend(is_wanted.then_some((offset, name, resource)));
        }
        // No hash tells equal names apart.
        if BTreeSet::from_iter(kept.iter().map(|(_, name, _)| name)).len() < kept.len() {
            return Err(Error::Damaged);
        }
        // Neighbours stay neighbours, so one read brings in related classes.
        kept.sort_by_key(|(_, _, resource)| resource.location.offset);

        let mut strings = Strings::default();
        let [_, _, zip] = [&b""[..], b"class", b"zip"].map(|string| strings.add(string));
        let mut new_offsets = BTreeMap::from_iter(kept.iter().map(|&(offset, ..)| (offset, 0)));
        // Offset zero is an empty location.
        let (mut locations, mut content, mut folders) = (vec![0], Vec::new(), Vec::new());
        for (old_offset, name, resource) in &kept {
            let (start, mut compressed_size) = (content.len(), 0);
            let mut size = None;
            match *Vec::from_iter(name.splitn(3, '/')) {
                ["", "modules", ..] | ["", "packages"] => {
                    let entries = words(resource.stored()?).filter(|entry| new_offsets.contains_key(entry));
                    content.extend(entries.flat_map(u32::to_le_bytes));
                    folders.push(start..content.len());
                }
                ["", "packages", _] => {
                    let pairs =
                        owners(*resource)?.into_iter().flat_map(|(is_empty, name)| [is_empty, strings.add(name)]);
                    content.extend(pairs.flat_map(u32::to_le_bytes));
                }
                [.., path] => {
                    let bytes = resource.bytes()?;
                    let compressed = if is_urgent(path) { None } else { compress(&bytes, zip) };
                    (size, compressed_size) = (Some(bytes.len()), compressed.as_ref().map_or(0, Vec::len));
                    content.extend_from_slice(compressed.as_deref().unwrap_or(&bytes));
                }
                [] => return Err(Error::Damaged),
            }
            let mut again = |offset| Ok(strings.add(string(offset)?).into());
            let old = resource.location;
            let location = Location {
                module: again(old.module)?,
                parent: again(old.parent)?,
                base: again(old.base)?,
                extension: again(old.extension)?,
                offset: start as u64,
                compressed_size: compressed_size as u64,
                size: size.unwrap_or(content.len() - start) as u64,
            };
            new_offsets.insert(*old_offset, locations.len() as u32);
            location.encode(&mut locations);
        }
        for folder in folders {
            for entry in content[folder].as_chunks_mut().0 {
                *entry = new_offsets[&u32::from_le_bytes(*entry)].to_le_bytes();
            }
        }

        let names = Vec::from_iter(kept.iter().map(|(offset, name, _)| (name.as_bytes(), new_offsets[offset])));
        let tables = (names.len()..).take(MOST_LENGTHS).find_map(|length| hash_tables(&names, length));
        let (redirects, offsets) = tables.ok_or(Error::Damaged)?;
        [&mut locations, &mut strings.bytes]
            .into_iter()
            .for_each(|part| part.resize(part.len().next_multiple_of(4), 0));
        let sizes = [names.len(), offsets.len(), locations.len(), strings.bytes.len()].map(|size| size as u32);
        let index = [MAGIC, VERSION, 0].into_iter().chain(sizes).chain(redirects).chain(offsets);
        Ok([index.flat_map(u32::to_le_bytes).collect(), locations, strings.bytes, content].concat())
    }

    fn name(&self, location: Location) -> Option<alloc::string::String> {
        let part = |before, offset, after| match str::from_utf8(self.string(offset)?).ok()? {
            "" => Some(alloc::string::String::new()),
            text => Some(format!("{before}{text}{after}")),
        };
        let Location { module, parent, base, extension, .. } = location;
        Some([part("/", module, "/")?, part("", parent, "/")?, part("", base, "")?, part(".", extension, "")?].concat())
    }
}

/// Gives `None` if nothing is gained. `method` is the offset of the string "zip".
fn compress(bytes: &[u8], method: u32) -> Option<Vec<u8>> {
    const NO_CONFIGURATION: [u8; 4] = [0xff; 4];
    let mut room = vec![0; bytes.len().checked_sub(COMPRESSED_HEADER_SIZE + 1)?];
    let (payload, zlib_rs::ReturnCode::Ok) = zlib_rs::compress_slice(&mut room, bytes, DeflateConfig::new(6)) else {
        return None;
    };
    let sizes = [payload.len(), bytes.len()].map(|size| (size as u64).to_le_bytes());
    Some([&COMPRESSED_MAGIC, sizes.as_flattened(), &method.to_le_bytes(), &NO_CONFIGURATION, &[1], payload].concat())
}

/// The redirects and the offsets of a perfect hash with `length` slots, unless some names cannot be told apart there.
fn hash_tables(names: &[(&[u8], u32)], length: usize) -> Option<(Vec<u32>, Vec<u32>)> {
    const MOST_SEEDS: u32 = 2000;
    // The low bits of this hash mix badly, so an odd length is far more likely to work.
    let length = Some(length).filter(|length| length % 2 == 1)?;
    let slot = |name: &[u8], seed| hash(name.iter().copied(), seed) % length;
    let mut buckets = Vec::from_iter((0..length).map(|index| (index, Vec::new())));
    names.iter().for_each(|&entry| buckets[slot(entry.0, FNV_PRIME)].1.push(entry));
    buckets.sort_by_key(|(_, entries)| core::cmp::Reverse(entries.len()));

    let (mut redirects, mut offsets, mut vacant) = (vec![0; length], vec![0; length], 0);
    for (index, entries) in buckets {
        match *entries {
            [] => break,
            [(_, offset)] => {
                vacant += offsets[vacant..].iter().position(|&offset| offset == 0)?;
                (redirects[index], offsets[vacant]) = (!(vacant as u32), offset);
            }
            _ => {
                let fits = |seed| {
                    let slots = Vec::from_iter(entries.iter().map(|(name, _)| slot(name, seed)));
                    let is_free =
                        |(index, slot): (usize, &usize)| offsets[*slot] == 0 && !slots[..index].contains(slot);
                    slots.iter().enumerate().all(is_free).then_some((seed, slots))
                };
                let (seed, slots) = (1..MOST_SEEDS).find_map(fits)?;
                redirects[index] = seed;
                slots.into_iter().zip(&entries).for_each(|(slot, &(_, offset))| offsets[slot] = offset);
            }
        }
    }
    Some((redirects, offsets))
}
