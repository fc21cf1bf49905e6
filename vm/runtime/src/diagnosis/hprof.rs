//! The HPROF file format, version 1.0.2: its records, through a buffer of a fixed size. Numbers are big-endian.

use alloc::vec::Vec;

use ibrik_classfile::BasicType;
use ibrik_platform::files::{Descriptor, Errno};

use crate::vm;

const BUFFER_SIZE: usize = 64 << 10;
pub(super) const ID_SIZE: usize = 8;

#[derive(Clone, Copy)]
pub(super) enum Record {
    Text = 0x01,
    LoadedClass = 0x02,
    Frame = 0x04,
    Trace = 0x05,
    HeapSegment = 0x1c,
    HeapEnd = 0x2c,
}

/// What a segment of the heap consists of.
#[derive(Clone, Copy)]
pub(super) enum Entry {
    FrameRoot = 0x03,
    ClassRoot = 0x05,
    ThreadRoot = 0x08,
    Class = 0x20,
    Instance = 0x21,
    ReferenceArray = 0x22,
    PrimitiveArray = 0x23,
    OtherRoot = 0xff,
}

/// A number, and how many bytes it takes.
#[derive(Clone, Copy)]
pub(super) struct Number(pub u64, pub usize);

pub(super) fn id(id: u64) -> Number {
    Number(id, ID_SIZE)
}

pub(super) fn word(number: usize) -> Number {
    Number(number as u64, 4)
}

pub(super) fn size_of_value(basic_type: BasicType) -> usize {
    basic_type.primitive_size().map_or(ID_SIZE, |size| size as usize)
}

pub(super) fn type_code(basic_type: BasicType) -> Number {
    use BasicType::*;
    let primitive = [Boolean, Char, Float, Double, Byte, Short, Int, Long].iter().position(|&each| each == basic_type);
    Number(primitive.map_or(2, |position| position as u64 + 4), 1)
}

/// After a failure it drops what it is given.
pub(super) struct Writer {
    file: Descriptor,
    buffer: Vec<u8>,
    /// Where the buffer has the length of a segment that may still grow.
    segment_length: Option<usize>,
    /// The bytes that have left the buffer.
    outcome: Result<u64, Errno>,
}

impl Writer {
    pub fn new(file: Descriptor) -> Self {
        let mut writer = Self { file, buffer: Vec::with_capacity(BUFFER_SIZE), segment_length: None, outcome: Ok(0) };
        writer.bytes(b"JAVA PROFILE 1.0.2\0");
        writer.numbers(&[word(ID_SIZE), Number(vm().platform.wall_clock().as_millis() as u64, 8)]);
        writer
    }

    pub fn has_failed(&self) -> bool {
        self.outcome.is_err()
    }

    fn flush(&mut self) {
        let write =
            |size| vm().platform.files().write_all(self.file, &self.buffer).map(|()| size + self.buffer.len() as u64);
        (self.outcome, self.segment_length) = (self.outcome.and_then(write), None);
        self.buffer.clear();
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        for part in bytes.chunks(BUFFER_SIZE) {
            if self.buffer.len() + part.len() > BUFFER_SIZE {
                self.flush();
            }
            self.buffer.extend_from_slice(part);
        }
    }

    pub fn numbers(&mut self, numbers: &[Number]) {
        numbers.iter().for_each(|&Number(value, size)| self.bytes(&value.to_be_bytes()[8 - size..]));
    }

    /// Starts a record with its first numbers. The caller writes `rest` bytes more.
    pub fn record(&mut self, record: Record, start: &[Number], rest: usize) {
        self.numbers(&[Number(record as u64, 1), word(0), word(size_of_all(start) + rest)]);
        self.numbers(start);
    }

    pub fn text(&mut self, text_id: u64, text: &[u8]) {
        self.record(Record::Text, &[id(text_id)], text.len());
        self.bytes(text);
    }

    /// The same for an entry of under 2 GiB. It joins the latest segment while that one's length is in the buffer.
    pub fn entry(&mut self, entry: Entry, start: &[Number], rest: usize) {
        if self.segment_length.is_none() {
            self.record(Record::HeapSegment, &[], 0);
        }
        let place = *self.segment_length.get_or_insert(self.buffer.len() - 4);
        let length = self.buffer[place..].first_chunk_mut().expect("a number is never divided");
        *length = (u32::from_be_bytes(*length) + (1 + size_of_all(start) + rest) as u32).to_be_bytes();
        self.numbers(&[Number(entry as u64, 1)]);
        self.numbers(start);
    }

    /// Gives the size of the file.
    pub fn finish(mut self) -> Result<u64, Errno> {
        self.record(Record::HeapEnd, &[], 0);
        self.flush();
        self.outcome
    }
}

fn size_of_all(numbers: &[Number]) -> usize {
    numbers.iter().map(|number| number.1).sum()
}
