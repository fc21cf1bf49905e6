//! The two CRCs of `java.util.zip`.

/// Goes on with a CRC-32.
pub fn crc32(sum: u32, bytes: &[u8]) -> u32 {
    with_instructions::<false>(!sum, bytes).map_or_else(|| zlib_rs::crc32::crc32(sum, bytes), |register| !register)
}

/// Goes on with the register of a CRC-32C, which is the inverted sum, if the processor has instructions for it.
pub fn crc32c(register: u32, bytes: &[u8]) -> Option<u32> {
    with_instructions::<true>(register, bytes)
}

#[cfg(target_arch = "x86_64")]
fn with_instructions<const IS_CASTAGNOLI: bool>(register: u32, bytes: &[u8]) -> Option<u32> {
    use crate::carryless::{Crc, is_available};
    #[target_feature(enable = "sse4.2")]
    fn by_words(register: u32, bytes: &[u8]) -> u32 {
        use core::arch::x86_64::{_mm_crc32_u8, _mm_crc32_u64};
        let (words, rest) = bytes.as_chunks();
        let register = words.iter().fold(register.into(), |sum, &word| _mm_crc32_u64(sum, u64::from_le_bytes(word)));
        rest.iter().fold(register as u32, |sum, &byte| _mm_crc32_u8(sum, byte))
    }
    if IS_CASTAGNOLI && bytes.len() < 256 && is_available() {
        // SAFETY: the processor has the instruction.
        return Some(unsafe { by_words(register, bytes) });
    }
    let crc = &const { Crc::new(if IS_CASTAGNOLI { 0x82f6_3b78 } else { 0xedb8_8320 }) };
    // SAFETY: the processor has the instruction.
    is_available().then(|| unsafe { crc.update(register, bytes) })
}

#[cfg(target_arch = "aarch64")]
fn with_instructions<const IS_CASTAGNOLI: bool>(register: u32, bytes: &[u8]) -> Option<u32> {
    #[target_feature(enable = "crc")]
    fn update<const IS_CASTAGNOLI: bool>(mut register: u32, bytes: &[u8]) -> u32 {
        use core::arch::aarch64::{__crc32b, __crc32cb, __crc32cd, __crc32d};
        let (words, rest) = bytes.as_chunks();
        for word in words.iter().copied().map(u64::from_le_bytes) {
            register = if IS_CASTAGNOLI { __crc32cd(register, word) } else { __crc32d(register, word) };
        }
        for &byte in rest {
            register = if IS_CASTAGNOLI { __crc32cb(register, byte) } else { __crc32b(register, byte) };
        }
        register
    }
    // SAFETY: the processor has the instructions.
    cpufeatures::has!("crc").then(|| unsafe { update::<IS_CASTAGNOLI>(register, bytes) })
}
