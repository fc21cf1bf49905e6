//! A location: the parts of a resource's name, and where its bytes are.

/// The first four fields are offsets of strings, and spell `/module/parent/base.extension`.
#[derive(Clone, Copy)]
pub struct Location {
    pub module: u64,
    pub parent: u64,
    pub base: u64,
    pub extension: u64,
    pub offset: u64,
    /// Zero if the resource is not compressed.
    pub compressed_size: u64,
    pub size: u64,
}

impl Location {
    /// Each attribute is a byte with its kind and its length, then a big-endian value. Kind 0 ends the list, and an
    /// absent attribute is zero.
    pub fn decode(mut bytes: &[u8]) -> Option<Self> {
        let mut values = [0; 7];
        loop {
            let &tag = bytes.split_off_first()?;
            let Some(index) = usize::from(tag >> 3).checked_sub(1) else { break };
            let value = bytes.split_off(..usize::from(tag & 7) + 1)?;
            *values.get_mut(index)? = value.iter().fold(0, |value, &byte| value << 8 | u64::from(byte));
        }
        let [module, parent, base, extension, offset, compressed_size, size] = values;
        Some(Self { module, parent, base, extension, offset, compressed_size, size })
    }

    pub fn encode(self, bytes: &mut alloc::vec::Vec<u8>) {
        let Self { module, parent, base, extension, offset, compressed_size, size } = self;
        for (kind, value) in (1..).zip([module, parent, base, extension, offset, compressed_size, size]) {
            if value != 0 {
                let digits = &value.to_be_bytes()[value.leading_zeros() as usize / 8..];
                bytes.push(kind << 3 | (digits.len() as u8 - 1));
                bytes.extend_from_slice(digits);
            }
        }
        bytes.push(0);
    }
}
