//! `java.lang.String`: conversion both ways, and the weak table of interned strings.

use alloc::string::String;
use alloc::vec::Vec;
use core::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};
use ibrik_classfile::{BasicType, modified_utf8};
use ibrik_heap::ObjectRef;

use crate::known::{self, KnownField, Reference};
use crate::thread::Mutex;
use crate::{Class, Local, Object, Result, Thread, vm};

static VALUE: KnownField<Reference> = KnownField::new(&known::STRING, "value");
static CODER: KnownField<i8> = KnownField::new(&known::STRING, "coder");

const LATIN1: i8 = 0;
const UTF16: i8 = 1;
/// No text in a class file is so long.
const TOO_LONG: usize = 1 << 16;

impl Thread {
    pub fn new_string(&self, text: &str) -> Result<Local> {
        match text.is_ascii() {
            true => self.wrap(&*self.new_array_of(text.as_bytes())?, LATIN1),
            false => self.new_string_from_units(text.encode_utf16()),
        }
    }

    /// Makes a string of text from a class file.
    pub fn new_string_from_modified_utf8(&self, text: &[u8]) -> Result<Local> {
        match text.is_ascii() {
            true => self.wrap(&*self.new_array_of(text)?, LATIN1),
            false => self.new_string_from_units(modified_utf8::decode(text)),
        }
    }

    fn new_string_from_units(&self, units: impl Iterator<Item = u16> + Clone + Send) -> Result<Local> {
        let coder = if units.clone().all(|unit| unit < 0x100) { LATIN1 } else { UTF16 };
        let length = (units.clone().count() << coder).try_into().unwrap_or(i32::MAX);
        let value = self.new_array(Class::primitive(BasicType::Byte), length)?;
        value.with_elements_mut(|bytes: &mut [u8]| {
            for (bytes, unit) in bytes.chunks_exact_mut(1 << coder).zip(units) {
                bytes.copy_from_slice(&unit.to_le_bytes()[..1 << coder]);
            }
        });
        self.wrap(&value, coder)
    }

    fn wrap(&self, value: &Object, coder: i8) -> Result<Local> {
        let string = Local::new(self, self.allocate_instance(known::STRING.get())?);
        VALUE.set(&string, Some(value));
        CODER.set(&string, coder);
        Ok(string)
    }

    /// The interned string of text from a class file.
    pub fn intern_modified_utf8(&self, text: &[u8]) -> Result<Local> {
        self.intern(&*self.new_string_from_modified_utf8(text)?)
    }

    /// `String.intern`.
    pub fn intern(&self, string: &Object) -> Result<Local> {
        let strings = &vm().strings;
        if let Some(bytes) = strings.next_growth() {
            self.reserve_memory(bytes, "no memory for more interned strings")?;
        }
        let (coder, value) = (CODER.get(string), string.string_value(self));
        let hash = value.with_elements(|bytes: &[u8]| strings.hasher.hash_one(bytes));
        let same = |entry: &Interned| {
            entry.hash == hash && {
                let other = Local::new(self, entry.string);
                let other_value = other.string_value(self);
                let other_value = &*other_value;
                CODER.get(&other) == coder
                    && value.with_elements(|own: &[u8]| other_value.with_elements(|other: &[u8]| own == other))
            }
        };
        let mut table = strings.table.lock();
        let entry = table.entry(hash, same, |entry| entry.hash).or_insert(Interned { hash, string: string.raw() });
        vm().heap.barriers().keep_alive(entry.get().string);
        Ok(Local::new(self, entry.get().string))
    }
}

impl Object {
    fn string_value(&self, thread: &Thread) -> Local {
        VALUE.get(thread, self).unwrap_or_else(|| vm().abort("a String was used before its constructor ran"))
    }

    fn first_units(&self, thread: &Thread, count: usize) -> Vec<u16> {
        let coder = CODER.get(self);
        self.string_value(thread).with_elements(|bytes: &[u8]| match coder {
            LATIN1 => bytes.iter().take(count).map(|&byte| byte.into()).collect(),
            _ => bytes.as_chunks().0.iter().take(count).map(|&pair| u16::from_le_bytes(pair)).collect(),
        })
    }

    /// The number of code units in a string.
    pub fn string_length(&self, thread: &Thread) -> usize {
        self.string_value(thread).length() >> CODER.get(self)
    }

    /// The text of a string, with a replacement character for each lone surrogate. It serves as a name, a path or a
    /// message, so one that is too long for any name is cut to a length that still is.
    pub fn to_text(&self, thread: &Thread) -> String {
        let ascii = self.to_short_ascii(thread).and_then(|bytes| String::from_utf8(bytes).ok());
        ascii.unwrap_or_else(|| String::from_utf16_lossy(&self.first_units(thread, TOO_LONG)))
    }

    /// A string as a class file would hold it. One that is too long for that is cut to a length that still is.
    pub fn to_modified_utf8(&self, thread: &Thread) -> Vec<u8> {
        self.to_short_ascii(thread)
            .unwrap_or_else(|| modified_utf8::encode(self.first_units(thread, TOO_LONG)).collect())
    }

    /// A string that names a class or a package with dots, as a class file would name it.
    pub fn to_internal_name(&self, thread: &Thread) -> Vec<u8> {
        let mut name = self.to_modified_utf8(thread);
        name.iter_mut().for_each(|byte| *byte = if *byte == b'.' { b'/' } else { *byte });
        name
    }

    /// The bytes of a string that fits a class file, and that all encodings spell alike.
    fn to_short_ascii(&self, thread: &Thread) -> Option<Vec<u8>> {
        let is_latin1 = CODER.get(self) == LATIN1;
        let is_plain = |bytes: &[u8]| bytes.len() < TOO_LONG && bytes.is_ascii() && !bytes.contains(&0);
        let copy = |bytes: &[u8]| (is_latin1 && is_plain(bytes)).then(|| bytes.to_vec());
        self.string_value(thread).with_elements(copy)
    }
}

struct Interned {
    hash: u64,
    string: ObjectRef,
}

#[derive(Default)]
pub(crate) struct InternedStrings {
    hasher: DefaultHashBuilder,
    table: Mutex<HashTable<Interned>>,
}

impl InternedStrings {
    /// The memory that one more string may take, if the table is full.
    fn next_growth(&self) -> Option<usize> {
        let table = self.table.lock();
        (table.len() == table.capacity()).then(|| 2 * table.allocation_size())
    }

    /// Updates the strings that a collection has moved, and forgets the dead.
    pub fn sweep(&self, visit: &mut impl FnMut(&mut Option<ObjectRef>)) {
        let mut table = self.table.lock();
        table.retain(|entry| {
            let mut root = Some(entry.string);
            visit(&mut root);
            root.inspect(|&moved| entry.string = moved).is_some()
        });
        // A table that a burst of strings has left almost empty would slow every later collection.
        if table.allocation_size() > 64 * size_of::<Interned>() * table.len().max(1024) {
            table.shrink_to_fit(|entry| entry.hash);
        }
    }
}
