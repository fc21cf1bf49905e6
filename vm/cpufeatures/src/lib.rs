//! Which optional instructions Rust code and compiled code may use.
//!
//! The crates for hashes and ciphers ask a crate of this name. Their own finds nothing on bare metal, and remembers its answers
//! for ever, which is wrong once a snapshot is restored on another processor. This one has the same macro, asks the
//! processor itself, and can [`forget`].
#![no_std]

use core::sync::atomic::{AtomicU32, Ordering};

/// A bit for each of `host::NAMES`, and [`KNOWN`]. Any thread would store the same, so it is relaxed.
static FEATURES: AtomicU32 = AtomicU32::new(0);
const KNOWN: u32 = 1 << 31;
/// Stands for every name that is not looked for.
const ABSENT: u32 = 1 << 30;

#[cfg(target_arch = "x86_64")]
mod host {
    use raw_cpuid::{CpuId, ExtendedFeatures, FeatureInfo, Hypervisor};

    pub const NAMES: [&str; 19] = [
        "sse2",
        "sse3",
        "ssse3",
        "sse4.1",
        "sse4.2",
        "popcnt",
        "lzcnt",
        "aes",
        "pclmulqdq",
        "sha",
        "bmi1",
        "bmi2",
        "avx",
        "avx2",
        "fma",
        "vaes",
        "vpclmulqdq",
        "avx512f",
        "avx512vl",
    ];

    pub fn detect() -> [bool; NAMES.len()] {
        let cpu = CpuId::new();
        let (basic, extended) = (cpu.get_feature_info(), cpu.get_extended_feature_info());
        let basic = |has: fn(&FeatureInfo) -> bool| basic.as_ref().is_some_and(has);
        let extended = |has: fn(&ExtendedFeatures) -> bool| extended.as_ref().is_some_and(has);
        // Wide vectors also need a kernel that saves their state.
        // SAFETY: the instruction is enabled.
        let saved = if basic(FeatureInfo::has_oxsave) { unsafe { core::arch::x86_64::_xgetbv(0) } } else { 0 };
        let avx = saved & 0b110 == 0b110 && basic(FeatureInfo::has_avx);
        let avx512 = avx && saved & 0b1110_0000 == 0b1110_0000;
        // QEMU's emulation multiplies polynomials bit by bit, which is slower than the code that does without.
        let is_emulated = cpu.get_hypervisor_info().is_some_and(|info| info.identify() == Hypervisor::QEMU);
        [
            true,
            basic(FeatureInfo::has_sse3),
            basic(FeatureInfo::has_ssse3),
            basic(FeatureInfo::has_sse41),
            basic(FeatureInfo::has_sse42),
            basic(FeatureInfo::has_popcnt),
            cpu.get_extended_processor_and_feature_identifiers().is_some_and(|cpu| cpu.has_lzcnt()),
            basic(FeatureInfo::has_aesni),
            basic(FeatureInfo::has_pclmulqdq) && !is_emulated,
            extended(ExtendedFeatures::has_sha),
            extended(ExtendedFeatures::has_bmi1),
            extended(ExtendedFeatures::has_bmi2),
            avx,
            avx && extended(ExtendedFeatures::has_avx2),
            avx && basic(FeatureInfo::has_fma),
            avx && extended(|cpu| cpu.has_vaes() && cpu.has_avx2()),
            avx && extended(ExtendedFeatures::has_vpclmulqdq),
            avx512 && extended(ExtendedFeatures::has_avx512f),
            avx512 && extended(ExtendedFeatures::has_avx512vl),
        ]
    }
}

#[cfg(target_arch = "aarch64")]
mod host {
    /// As in Rust, `aes` includes the multiplication of polynomials, `sha2` SHA-1, and `sha3` SHA-512.
    pub const NAMES: [&str; 5] = ["neon", "aes", "sha2", "sha3", "crc"];

    pub fn detect() -> [bool; NAMES.len()] {
        let register: u64;
        // SAFETY: it only reads a register, which Linux too lets a process read.
        unsafe { core::arch::asm!("mrs {}, id_aa64isar0_el1", out(reg) register, options(nomem, nostack)) };
        let [aes, sha1, sha2, crc, sha3] = [4, 8, 12, 16, 32].map(|position| register >> position & 0xf);
        [true, aes >= 2, sha1 >= 1 && sha2 >= 1, sha2 >= 2 && sha3 >= 1, crc >= 1]
    }
}

#[doc(hidden)]
pub const fn bit(name: &str) -> u32 {
    let mut position = 0;
    while position < host::NAMES.len() {
        if host::NAMES[position].eq_ignore_ascii_case(name) {
            return 1 << position;
        }
        position += 1;
    }
    ABSENT
}

#[doc(hidden)]
#[inline(always)]
pub fn has_all(bits: u32) -> bool {
    let features = FEATURES.load(Ordering::Relaxed);
    features & bits == bits || features == 0 && detect() & bits == bits
}

#[cold]
fn detect() -> u32 {
    let features = host::detect().iter().rev().fold(0, |bits, &has| bits << 1 | u32::from(has)) | KNOWN;
    FEATURES.store(features, Ordering::Relaxed);
    features
}

/// The processor may be another from now on. No thread may be within code that has asked about the former.
pub fn forget() {
    FEATURES.store(0, Ordering::Relaxed);
}

/// Whether the processor has all these features, which are named as for `target_feature`.
#[macro_export]
macro_rules! has {
    ($($name:literal),+) => {
        $crate::has_all(const { 0 $(| $crate::bit($name))+ })
    };
}

/// Defines a module that tells whether the processor has all these features.
#[macro_export]
macro_rules! new {
    ($module:ident, $($name:literal),+ $(,)?) => {
        mod $module {
            #[derive(Clone, Copy, Debug)]
            pub struct InitToken;

            impl InitToken {
                #[inline(always)]
                pub fn init() -> Self {
                    Self
                }

                #[inline(always)]
                pub fn init_get() -> (Self, bool) {
                    init_get()
                }

                #[inline(always)]
                pub fn get(&self) -> bool {
                    get()
                }
            }

            #[inline(always)]
            pub fn init() -> InitToken {
                InitToken
            }

            #[inline(always)]
            pub fn init_get() -> (InitToken, bool) {
                (InitToken, get())
            }

            #[inline(always)]
            pub fn get() -> bool {
                $crate::has!($($name),+)
            }
        }
    };
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    extern crate std;

    #[test]
    fn it_finds_what_the_standard_library_does_and_again_after_forgetting() {
        macro_rules! compare {
            ($($name:tt),+) => {$(assert_eq!(has!($name), std::is_x86_feature_detected!($name), $name);)+};
        }
        for _ in 0..2 {
            compare!("sse2", "ssse3", "sse4.1", "aes", "sha", "bmi1", "bmi2", "avx", "avx2", "vaes", "avx512f");
            compare!("sse3", "sse4.2", "popcnt", "lzcnt", "fma");
            assert!(!has!("sse2", "no-such-feature"));
            super::forget();
        }
    }
}
