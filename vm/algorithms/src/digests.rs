//! The block functions of hashes and of message authentication codes.

use ghash::GHash;
use ghash::universal_hash::UniversalHash;
pub use md5::block_api::compress as md5;
pub use sha1::block_api::compress as sha1;
pub use sha2::block_api::{compress256 as sha256, compress512 as sha512};

pub fn keccak(state: &mut [u64; 25]) {
    keccak::Keccak::new().with_f1600(|permute| permute(state));
}

/// Goes on with GHASH. The key and the state are blocks, read as big-endian numbers.
pub fn ghash(key: u128, state: u128, blocks: &[[u8; 16]]) -> u128 {
    #[cfg(target_arch = "x86_64")]
    if crate::carryless::is_available() {
        // SAFETY: the processor has the instructions.
        return unsafe { crate::carryless::ghash(key, state, blocks) };
    }
    portable_ghash(key, state, blocks)
}

fn portable_ghash(key: u128, state: u128, blocks: &[[u8; 16]]) -> u128 {
    let Some((&first, rest)) = blocks.split_first() else { return state };
    let mut hash = GHash::new(&key.to_be_bytes().into());
    hash.update(&[(u128::from_be_bytes(first) ^ state).to_be_bytes().into()]);
    hash.update(ghash::Block::cast_slice_from_core(rest));
    u128::from_be_bytes(hash.finalize().into())
}

/// A number modulo 2^130 - 5 as the class library keeps it: five limbs of 26 bits, which may be negative.
pub type Poly1305Limbs = [i64; 5];

/// Goes on with the accumulator of Poly1305, for a key that is clamped. The crate for it cannot start from one.
pub fn poly1305(key: &Poly1305Limbs, accumulator: &Poly1305Limbs, blocks: &[[u8; 16]]) -> Poly1305Limbs {
    const MASK: i64 = (1 << 26) - 1;
    let key = key.iter().rev().fold(0u128, |sum, &limb| (sum << 26).wrapping_add_signed(limb.into()));
    let [key_low, key_high] = [key as u64 & 0x0fff_fffc_0fff_ffff, (key >> 64) as u64 & 0x0fff_fffc_0fff_fffc];
    // The high half is a multiple of 4, and 2^130 is 5.
    let wrapped = key_high + (key_high >> 2);

    // Twice the modulus makes the number positive.
    let lower = accumulator[..4].iter().rev().fold(0i128, |sum, &limb| (sum << 26).wrapping_add(limb.into())) - 10;
    let upper = accumulator[4].wrapping_add((lower >> 104) as i64).wrapping_add(2 << 26);
    let (mut low, mut top) = (lower as u128 & (u128::MAX >> 24) | (upper as u128) << 104, (upper >> 24) as u64 & 0xf);

    let times = |first: u64, second: u64| u128::from(first) * u128::from(second);
    for &block in blocks {
        let (sum, carry) = low.overflowing_add(u128::from_le_bytes(block));
        let (first, second, third) = (sum as u64, (sum >> 64) as u64, top + 1 + u64::from(carry));
        let bottom = times(first, key_low) + times(second, wrapped);
        let middle = times(first, key_high) + times(second, key_low) + times(third, wrapped) + (bottom >> 64);
        let over = times(third, key_low) + (middle >> 64);
        let (sum, carry) = (middle << 64 | u128::from(bottom as u64)).overflowing_add((over & !3) + (over >> 2));
        (low, top) = (sum, (over as u64 & 3) + u64::from(carry));
    }
    let limb = |index: u32| (low >> (26 * index)) as i64 & MASK;
    [limb(0) + 5 * (top >> 2) as i64, limb(1), limb(2), limb(3), limb(4) | (top as i64 & 3) << 24]
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(100))]

        #[test]
        fn both_ways_to_ghash_agree(key: u128, state: u128, blocks in vec(any::<[u8; 16]>(), 0..30)) {
            prop_assert_eq!(super::ghash(key, state, &blocks), super::portable_ghash(key, state, &blocks));
        }
    }
}
