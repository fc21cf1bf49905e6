//! The first seed of `SplittableRandom` and the other generators of `java.util.random`.

use ibrik_runtime::native::Native;
use ibrik_runtime::{Thread, natives, vm};

pub static RANDOM_SUPPORT: &[Native] = natives!["initialSeed()J" => initial_seed];

fn initial_seed(_: &Thread) -> i64 {
    let mut bytes = [0; size_of::<i64>()];
    vm().platform.fill_random(&mut bytes);
    i64::from_ne_bytes(bytes)
}
