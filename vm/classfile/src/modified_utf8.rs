//! Modified UTF-8: each UTF-16 code unit is encoded alone, in one to three bytes, and zero takes two.

use core::fmt::{self, Write};

/// The first code unit of `bytes` and its length, unless it is malformed. Overlong forms are accepted.
#[inline]
fn first_unit(bytes: &[u8]) -> Option<(u16, usize)> {
    let bits = |byte: u8, mask: u8| u16::from(byte & mask);
    match *bytes {
        [a @ 0x01..=0x7F, ..] => Some((a.into(), 1)),
        [a @ 0xC0..=0xDF, b @ 0x80..=0xBF, ..] => Some((bits(a, 0x1F) << 6 | bits(b, 0x3F), 2)),
        [a @ 0xE0..=0xEF, b @ 0x80..=0xBF, c @ 0x80..=0xBF, ..] => {
            Some((bits(a, 0x0F) << 12 | bits(b, 0x3F) << 6 | bits(c, 0x3F), 3))
        }
        _ => None,
    }
}

#[inline]
fn encoded_length(unit: u16) -> usize {
    match unit {
        0x01..=0x7F => 1,
        0 | 0x80..=0x7FF => 2,
        _ => 3,
    }
}

/// The UTF-16 code units of `bytes`. A malformed byte stands for the code unit of the same value.
pub fn decode(mut bytes: &[u8]) -> impl Iterator<Item = u16> + Clone {
    core::iter::from_fn(move || {
        let (unit, length) = first_unit(bytes).or_else(|| Some((u16::from(*bytes.first()?), 1)))?;
        bytes = &bytes[length..];
        Some(unit)
    })
}

/// The modified UTF-8 bytes of UTF-16 code units.
pub fn encode(units: impl IntoIterator<Item = u16>) -> impl Iterator<Item = u8> {
    units.into_iter().flat_map(|unit| {
        let continuation = |shift: u32| 0x80 | (unit >> shift) as u8 & 0x3F;
        let length = encoded_length(unit);
        let bytes = match length {
            1 => [unit as u8, 0, 0],
            2 => [0xC0 | (unit >> 6) as u8, continuation(0), 0],
            _ => [0xE0 | (unit >> 12) as u8, continuation(6), continuation(0)],
        };
        bytes.into_iter().take(length)
    })
}

/// Whether `bytes` are well formed. Class files before version 48 may use overlong forms.
pub fn is_valid(mut bytes: &[u8], allow_overlong: bool) -> bool {
    if bytes.is_ascii() {
        return !bytes.contains(&0);
    }
    while let Some((unit, length)) = first_unit(bytes) {
        if length != encoded_length(unit) && !allow_overlong {
            return false;
        }
        bytes = &bytes[length..];
    }
    bytes.is_empty()
}

/// Shows modified UTF-8 in a message, with U+FFFD for an unpaired surrogate.
#[derive(Clone, Copy, Debug)]
pub struct Display<'a>(pub &'a [u8]);

impl fmt::Display for Display<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        char::decode_utf16(decode(self.0))
            .try_for_each(|each| formatter.write_char(each.unwrap_or(char::REPLACEMENT_CHARACTER)))
    }
}
