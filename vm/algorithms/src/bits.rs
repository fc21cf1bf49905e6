//! Gathering the bits that a mask selects, and scattering them again.

/// Gives `step` each bit of the mask, with the bit that it has when they are packed.
fn by_bit(mut mask: u64, step: impl Fn(u64, u64) -> u64) -> u64 {
    let (mut result, mut packed) = (0, 1u64);
    while mask != 0 {
        result |= step(mask & mask.wrapping_neg(), packed);
        (mask, packed) = (mask & (mask - 1), packed << 1);
    }
    result
}

pub extern "C" fn compress(value: u64, mask: u64) -> u64 {
    #[cfg(target_arch = "x86_64")]
    if cpufeatures::has!("bmi2") {
        // SAFETY: the processor has the instruction.
        return unsafe { core::arch::x86_64::_pext_u64(value, mask) };
    }
    by_bit(mask, |spread, packed| if value & spread == 0 { 0 } else { packed })
}

pub extern "C" fn expand(value: u64, mask: u64) -> u64 {
    #[cfg(target_arch = "x86_64")]
    if cpufeatures::has!("bmi2") {
        // SAFETY: the processor has the instruction.
        return unsafe { core::arch::x86_64::_pdep_u64(value, mask) };
    }
    by_bit(mask, |spread, packed| if value & packed == 0 { 0 } else { spread })
}
