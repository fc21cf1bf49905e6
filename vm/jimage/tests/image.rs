//! Reads images that the test writes itself.

use std::borrow::Cow;

use ibrik_jimage::{Error, Image};

const PRIME: u32 = 0x0100_0193;
const TEXT: &[u8] = b"again and again and again and again";

fn slot(name: &str, seed: u32, length: usize) -> usize {
    (name.bytes().fold(seed, |hash, byte| hash.wrapping_mul(PRIME) ^ u32::from(byte)) & 0x7fff_ffff) as usize % length
}

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[derive(Default)]
struct Writer {
    names: Vec<(String, u32)>,
    locations: Vec<u8>,
    strings: Vec<u8>,
    resources: Vec<u8>,
}

impl Writer {
    fn string(&mut self, text: &str) -> u32 {
        let offset = self.strings.len();
        self.strings.extend(text.bytes().chain([0]));
        offset as u32
    }

    fn add(&mut self, module: &str, path: &str, stored: &[u8], inflated_size: Option<usize>) {
        let (parent, file) = path.rsplit_once('/').unwrap_or(("", path));
        let (base, extension) = file.rsplit_once('.').unwrap_or((file, ""));
        let strings = [module, parent, base, extension].map(|part| self.string(part) as usize);
        let place = [self.resources.len(), inflated_size.map_or(0, |_| stored.len())];
        self.names.push((format!("/{module}/{path}"), self.locations.len() as u32));
        for (kind, value) in (1..).zip(strings.into_iter().chain(place).chain([inflated_size.unwrap_or(stored.len())]))
        {
            self.locations.extend([kind << 3 | 1, (value >> 8) as u8, value as u8]);
        }
        self.locations.push(0);
        self.resources.extend(stored);
    }

    fn add_compressed(&mut self, path: &str, method: &str) {
        let mut buffer = [0; 128];
        let (payload, _) = zlib_rs::compress_slice(&mut buffer, TEXT, zlib_rs::DeflateConfig::default());
        let header = words(&[0xcafe_fafa, payload.len() as u32, 0, TEXT.len() as u32, 0, self.string(method), 0]);
        self.add("app", path, &[&header[..], &[1], payload].concat(), Some(TEXT.len()));
    }

    fn finish(self) -> Vec<u8> {
        let length = 2 * self.names.len() + 1;
        let (mut redirects, mut offsets) = (vec![0; length], vec![None; length]);
        for (bucket, redirect) in redirects.iter_mut().enumerate() {
            let names: Vec<_> = self.names.iter().filter(|(name, _)| slot(name, PRIME, length) == bucket).collect();
            if let [(_, offset)] = names[..] {
                let free = offsets.iter().position(Option::is_none).unwrap();
                (*redirect, offsets[free]) = (!(free as u32), Some(*offset));
            } else if !names.is_empty() {
                let place = |seed| {
                    let mut trial = offsets.clone();
                    let fits = names.iter().all(|(name, at)| trial[slot(name, seed, length)].replace(*at).is_none());
                    fits.then_some((seed, trial))
                };
                (*redirect, offsets) = (1..10_000).find_map(place).unwrap();
            }
        }
        let sizes = [self.names.len(), length, self.locations.len(), self.strings.len()].map(|size| size as u32);
        let offsets: Vec<u32> = offsets.into_iter().map(Option::unwrap_or_default).collect();
        let index = words(&[&[0xcafe_dada, 1 << 16, 0], &sizes[..], &redirects, &offsets].concat());
        [index, self.locations, self.strings, self.resources].concat()
    }
}

fn sample(class_count: u8) -> Vec<u8> {
    let mut writer = Writer::default();
    (0..class_count).for_each(|index| writer.add("app", &format!("p/q/C{index}.class"), &[index], None));
    writer.add("app", "LICENSE", b"", None);
    writer.add_compressed("zipped.txt", "zip");
    writer.add_compressed("shared.txt", "compact-cp");
    let (other, app) = (writer.string("other"), writer.string("app"));
    writer.add("packages", "p.q", &words(&[1, other, 0, app]), None);
    writer.add("packages", "p", &words(&[1, app]), None);
    writer.finish()
}

#[test]
fn finds_what_the_image_holds_and_nothing_else() {
    let bytes = sample(100);
    let image = Image::parse(&bytes).unwrap();
    for index in 0..100 {
        let path = format!("p/q/C{index}.class");
        assert!(matches!(image.find("app", path.as_bytes()).unwrap().bytes(), Ok(Cow::Borrowed(&[it])) if it == index));
        assert!(image.find("other", path.as_bytes()).is_none());
        assert!(image.find("app", path.replace('C', "D").as_bytes()).is_none());
    }
    assert_eq!(image.find("app", b"LICENSE").unwrap().size(), 0);
    assert_eq!([&b"p/q"[..], b"p", b"r"].map(|package| image.module_of_package(package)), [Some("app"), None, None]);
}

#[test]
fn inflates_zip_and_names_other_methods() {
    let bytes = sample(0);
    let image = Image::parse(&bytes).unwrap();
    assert_eq!(image.find("app", b"zipped.txt").unwrap().bytes().unwrap(), TEXT);
    assert_eq!(image.find("app", b"shared.txt").unwrap().bytes(), Err(Error::Compression("compact-cp".into())));
}

#[test]
fn a_subset_passes_over_vacant_slots_and_refuses_equal_names() {
    let mut writer = Writer { locations: vec![0], ..Writer::default() };
    ["a", "b"].into_iter().for_each(|path| writer.add("app", path, path.as_bytes(), None));
    let mut bytes = writer.finish();
    let subset = |bytes: &[u8]| Image::parse(bytes)?.subset(&["app"], |_| true);
    assert_eq!(*Image::parse(&subset(&bytes).unwrap()).unwrap().find("app", b"b").unwrap().bytes().unwrap(), *b"b");
    let name = bytes.windows(3).position(|window| window == b"\0b\0").unwrap() + 1;
    bytes[name] = b'a';
    assert_eq!(subset(&bytes), Err(Error::Damaged));
}

#[test]
fn damage_is_an_error_or_an_absence() {
    let bytes = sample(1);
    assert_eq!(Image::parse(&bytes[1..]).err(), Some(Error::NotAnImage));
    assert_eq!(Image::parse(&bytes[..40]).err(), Some(Error::Damaged));
    assert_eq!(
        Image::parse(&words(&[0xcafe_dada, 0x10001, 0, 0, 0, 0, 0])).err(),
        Some(Error::Version { major: 1, minor: 1 })
    );
    for (position, flip) in (0..bytes.len()).flat_map(|position| [1, 0x0e, 0xff].map(|flip| (position, flip))) {
        let mut damaged = bytes.clone();
        damaged[position] ^= flip;
        let Ok(image) = Image::parse(&damaged) else { continue };
        image.module_of_package(b"p/q");
        if let Some(resource) = image.find("app", b"zipped.txt")
            && let Ok(found) = resource.bytes()
        {
            assert_eq!(found.len(), resource.size());
        }
    }
}
