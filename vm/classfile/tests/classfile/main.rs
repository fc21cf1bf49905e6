//! Tests of the public interface, on class files that `assembler` makes.

mod assembler;
mod decoding;
mod frames;
mod parsing;
mod values;
mod verification;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
