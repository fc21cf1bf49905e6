//! The class library's inner loops, as functions of slices and numbers. Nothing here knows the virtual machine.
//!
//! Each function uses the instructions that the processor has at the time of the call, and keeps nothing between calls.
//! Another thread may change a Java array meanwhile, so none panics or leaves its slices whatever it reads from them.
#![no_std]

pub mod base64;
pub mod big;
pub mod bits;
#[cfg(target_arch = "x86_64")]
mod carryless;
pub mod checksums;
pub mod ciphers;
pub mod digests;
pub mod elementary;
pub mod elements;
pub mod search;
pub mod sort;

/// Whoever waits for long work, and may want it given up.
pub trait Patience: Copy {
    /// Gives `work` each part of `0..length`, unless patience ends between two. `work` says how many elements of a part
    /// it has passed, and the result is the first that it has not.
    fn in_parts(self, length: usize, work: impl FnMut(core::ops::Range<usize>) -> usize) -> Option<usize>;
}

/// For what is known to be short.
#[derive(Clone, Copy)]
pub struct Endless;

impl Patience for Endless {
    #[inline(always)]
    fn in_parts(self, length: usize, mut work: impl FnMut(core::ops::Range<usize>) -> usize) -> Option<usize> {
        Some(work(0..length))
    }
}

/// Runs `work`, which must be inlined, compiled for the widest vectors that the processor has.
#[inline(always)]
fn widest<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if has_quick_vectors() {
        #[target_feature(enable = "avx2,bmi1,bmi2")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: the processor has these features.
        return unsafe { with_avx2(work) };
    }
    work()
}

/// Whether [`widest`] can multiply vectors of ints.
#[inline(always)]
fn has_quick_vectors() -> bool {
    cfg!(target_arch = "aarch64") || cpufeatures::has!("avx2", "bmi1", "bmi2")
}

#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::with_cases(cases) }
}
