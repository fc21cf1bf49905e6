//! The multiplication of polynomials on x86_64, for checksums and for GHASH.

use core::arch::x86_64::*;

use bytemuck::cast;

use crate::search::partial_word;

pub fn is_available() -> bool {
    cpufeatures::has!("pclmulqdq", "ssse3", "sse4.2")
}

/// The constants of a CRC of 32 bits, whose bits are reflected.
pub struct Crc {
    /// What moves a block so many blocks on: 1, 4 and 16.
    folds: [[u64; 2]; 3],
    /// What moves 32 bits by 64.
    shortener: u64,
    /// The polynomial, and the quotient of x to the 64th by it.
    barrett: [u64; 2],
}

impl Crc {
    pub const fn new(polynomial: u32) -> Self {
        /// The remainder of a power of x, and the last 33 bits of the quotient.
        const fn divide(polynomial: u32, power: u32) -> (u64, u64) {
            let (mut remainder, mut quotient, mut step) = (1u32 << 31, 0, 0);
            while step < power {
                quotient = quotient >> 1 | (remainder as u64 & 1) << 32;
                remainder = (remainder >> 1) ^ ((remainder & 1) * polynomial);
                step += 1;
            }
            ((remainder as u64) << 1, quotient)
        }
        const fn fold(polynomial: u32, blocks: u32) -> [u64; 2] {
            [divide(polynomial, 128 * blocks + 32).0, divide(polynomial, 128 * blocks - 32).0]
        }
        let (shortener, quotient) = divide(polynomial, 64);
        let folds = [fold(polynomial, 1), fold(polynomial, 4), fold(polynomial, 16)];
        Self { folds, shortener, barrett: [(polynomial as u64) << 1 | 1, quotient] }
    }

    /// Goes on with the register of the CRC, which is not inverted.
    #[target_feature(enable = "pclmulqdq")]
    pub fn update(&self, register: u32, bytes: &[u8]) -> u32 {
        let fold = |sum, distance: usize, next: [u8; 16]| {
            let factors = cast(self.folds[distance]);
            let moved =
                _mm_xor_si128(_mm_clmulepi64_si128::<0>(sum, factors), _mm_clmulepi64_si128::<0x11>(sum, factors));
            _mm_xor_si128(moved, cast(next))
        };
        // Zeros before the bytes change nothing, so the odd ones come first. The register may reach beyond them.
        let (odd, mut blocks) = bytes.as_rchunks::<16>();
        let length = 8 * odd.len() as u32;
        let bits = match (bytes.first_chunk(), odd.split_first_chunk()) {
            (Some(&first), _) => u128::from_le_bytes(first),
            (_, Some((&low, high))) => u128::from(u64::from_le_bytes(low)) | u128::from(partial_word(high)) << 64,
            _ => partial_word(odd).into(),
        };
        let (head, beyond) =
            (cast((bits ^ u128::from(register)).unbounded_shl(128 - length)), register.unbounded_shr(length));
        let Some(&first) = blocks.first() else { return self.reduce(head) ^ beyond };
        let mut sum = fold(head, 0, cast(_mm_xor_si128(cast(first), _mm_cvtsi32_si128(beyond as i32))));
        if let ([first, rows @ ..], rest) = blocks.as_chunks::<4>() {
            let (mut sums, mut rows) = ([sum, cast(first[1]), cast(first[2]), cast(first[3])], rows);
            if rows.len() >= 8 && cpufeatures::has!("avx512f", "vpclmulqdq") {
                // SAFETY: the processor has these features.
                (sums, rows) = unsafe { self.fold_widely(sums, rows) };
            }
            for row in rows {
                sums = [0, 1, 2, 3].map(|lane| fold(sums[lane], 1, row[lane]));
            }
            (sum, blocks) = (sums[1..].iter().fold(sums[0], |sum, &next| fold(sum, 0, cast(next))), rest);
        } else {
            blocks = &blocks[1..];
        }
        self.reduce(blocks.iter().fold(sum, |sum, &next| fold(sum, 0, next)))
    }

    /// Folds all but up to three of at least three rows into `sums`, a row to an instruction.
    #[target_feature(enable = "avx512f,vpclmulqdq")]
    fn fold_widely<'a>(&self, sums: [__m128i; 4], rows: &'a [[[u8; 16]; 4]]) -> ([__m128i; 4], &'a [[[u8; 16]; 4]]) {
        let fold = |sum, distance: usize, next| {
            let factors = _mm512_broadcast_i32x4(cast(self.folds[distance]));
            let low = _mm512_clmulepi64_epi128::<0>(sum, factors);
            _mm512_xor_si512(_mm512_xor_si512(low, _mm512_clmulepi64_epi128::<0x11>(sum, factors)), next)
        };
        let (mut sums, (groups, rest)) =
            ([cast(sums), cast(rows[0]), cast(rows[1]), cast(rows[2])], rows[3..].as_chunks::<4>());
        for group in groups {
            sums = [0, 1, 2, 3].map(|lane| fold(sums[lane], 2, cast(group[lane])));
        }
        (cast(fold(fold(fold(sums[0], 1, sums[1]), 1, sums[2]), 1, sums[3])), rest)
    }

    /// The register after one block, from zero.
    #[target_feature(enable = "pclmulqdq")]
    fn reduce(&self, block: __m128i) -> u32 {
        let times = |value, factor: u64| _mm_clmulepi64_si128::<0>(value, cast([factor, 0]));
        let low = |value| _mm_and_si128(value, _mm_cvtsi32_si128(-1));
        let long = _mm_xor_si128(times(block, self.folds[0][1]), _mm_srli_si128::<8>(block));
        let short = _mm_xor_si128(times(low(long), self.shortener), _mm_srli_si128::<4>(long));
        let multiple = times(low(times(low(short), self.barrett[1])), self.barrett[0]);
        cast::<_, [u32; 4]>(_mm_xor_si128(short, multiple))[1]
    }
}

/// GHASH, computed as POLYVAL (RFC 8452, appendix A). The crate for it needs AVX, which bare metal does not enable.
#[target_feature(enable = "pclmulqdq,ssse3")]
pub fn ghash(key: u128, state: u128, blocks: &[[u8; 16]]) -> u128 {
    const POLYNOMIAL: u128 = 0xc2 << 120 | 1;
    const GROUP: usize = 8;
    let (zero, xor) = (_mm_setzero_si128(), |first, second| _mm_xor_si128(first, second));
    // The low, middle and high parts of a sum of products.
    let add_product = |[low, middle, high]: [__m128i; 3], first, second| {
        let crossed = xor(_mm_clmulepi64_si128::<0x01>(first, second), _mm_clmulepi64_si128::<0x10>(first, second));
        let [lowest, highest] = [_mm_clmulepi64_si128::<0>(first, second), _mm_clmulepi64_si128::<0x11>(first, second)];
        [xor(low, lowest), xor(middle, crossed), xor(high, highest)]
    };
    let shorten = |part| xor(_mm_shuffle_epi32::<0x4e>(part), _mm_clmulepi64_si128::<0x10>(part, cast(POLYNOMIAL)));
    let reduce = |[low, middle, high]: [__m128i; 3]| xor(high, shorten(xor(middle, shorten(low))));
    let mut powers = [cast(key << 1 ^ (key >> 127).wrapping_neg() & POLYNOMIAL); GROUP];
    for index in 1..GROUP.min(blocks.len()) {
        powers[index] = reduce(add_product([zero; 3], powers[index / 2], powers[(index - 1) / 2]));
    }
    let (mut state, reversal) = (cast(state), cast(0x0001_0203_0405_0607_0809_0a0b_0c0d_0e0f_u128));
    for group in blocks.chunks(GROUP) {
        let load = |index: usize| _mm_shuffle_epi8(cast(group[index]), reversal);
        let mut sum = [zero; 3];
        for index in 1..group.len() {
            sum = add_product(sum, load(index), powers[group.len() - 1 - index]);
        }
        state = reduce(add_product(sum, xor(state, load(0)), powers[group.len() - 1]));
    }
    cast(state)
}
