//! What lowering knows of each instruction set. A kernel has only its own; the tests have both.

use super::listing::Decoded;

pub struct Architecture {
    /// Cranelift's name.
    pub triple: &'static str,
    /// Whether the processor may reorder a load with later accesses, or a store with earlier ones.
    pub is_weakly_ordered: bool,
    /// Decodes the instruction that the bytes start with.
    pub disassemble: fn(&[u8]) -> Option<Decoded>,
}

#[cfg(any(target_arch = "x86_64", test))]
pub static X86_64: Architecture = Architecture {
    triple: "x86_64-unknown-none-elf",
    is_weakly_ordered: false,
    disassemble: |bytes| {
        use yaxpeax_arch::LengthedInstruction;
        let instruction = yaxpeax_x86::long_mode::InstDecoder::default().decode_slice(bytes).ok()?;
        let length = instruction.len().to_const() as usize;
        Some(Decoded { length, text: alloc::format!("{instruction}"), origin: length })
    },
};

#[cfg(any(target_arch = "aarch64", test))]
pub static AARCH64: Architecture = Architecture {
    triple: "aarch64-unknown-none",
    is_weakly_ordered: true,
    disassemble: |bytes| {
        use yaxpeax_arch::{Decoder, U8Reader};
        let instruction = yaxpeax_arm::armv8::a64::InstDecoder::default().decode(&mut U8Reader::new(bytes)).ok()?;
        Some(Decoded { length: size_of::<u32>(), text: alloc::format!("{instruction}"), origin: 0 })
    },
};
