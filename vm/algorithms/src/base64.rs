//! The whole groups of Base64: three bytes to four letters.

/// It makes a whole group negative.
const INVALID: i8 = -1;

pub struct Alphabet {
    /// The two letters for twelve bits.
    pairs: [[u8; 2]; 1 << 12],
    values: [i8; 256],
}

pub static STANDARD: Alphabet = Alphabet::new(*b"+/");
pub static URL: Alphabet = Alphabet::new(*b"-_");

impl Alphabet {
    const fn new(last: [u8; 2]) -> Self {
        let mut letters = *b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789..";
        [letters[62], letters[63]] = last;
        let (mut this, mut bits) = (Self { pairs: [[0; 2]; 1 << 12], values: [INVALID; 256] }, 0);
        while bits < this.pairs.len() {
            this.pairs[bits] = [letters[bits / 64], letters[bits % 64]];
            this.values[letters[bits % 64] as usize] = (bits % 64) as i8;
            bits += 1;
        }
        this
    }

    /// Encodes as many groups as both have.
    pub fn encode(&self, bytes: &[[u8; 3]], letters: &mut [[u8; 4]]) {
        let count = bytes.len().min(letters.len());
        let pair = |bits: u64| self.pairs[bits as usize & 0xfff];
        let ((fours, bytes), (encoded, letters)) =
            (bytes[..count].as_chunks::<4>(), letters[..count].as_chunks_mut::<4>());
        for (bytes, letters) in fours.iter().zip(encoded) {
            let word = |start: usize| u64::from_be_bytes(core::array::from_fn(|at| bytes.as_flattened()[start + at]));
            let halves = [word(0) >> 16, word(4)];
            for (index, letters) in letters.as_flattened_mut().as_chunks_mut().0.iter_mut().enumerate() {
                *letters = pair(halves[index / 4] >> (36 - index % 4 * 12));
            }
        }
        for (&[high, middle, low], letters) in bytes.iter().zip(letters) {
            let bits = u32::from_be_bytes([0, high, middle, low]).into();
            *letters = bytemuck::cast([pair(bits >> 12), pair(bits)]);
        }
    }

    /// Decodes the groups before the first with anything but letters, and counts them.
    pub fn decode(&self, letters: &[[u8; 4]], bytes: &mut [[u8; 3]]) -> usize {
        for (count, (letters, bytes)) in letters.iter().zip(&mut *bytes).enumerate() {
            let value = |index: usize| i32::from(self.values[usize::from(letters[index])]) << (18 - 6 * index);
            let bits = value(0) | value(1) | value(2) | value(3);
            if bits < 0 {
                return count;
            }
            let [_, decoded @ ..] = bits.to_be_bytes();
            *bytes = decoded;
        }
        letters.len().min(bytes.len())
    }
}
