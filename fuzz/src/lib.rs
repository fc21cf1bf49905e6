//! A fuzz target for each of Ibrik's parsers. `cargo xtask fuzz` runs them under libFuzzer, and the tests here run them
//! briefly on seeded damage. Inputs start from what the target makes itself, or from the JDK that `IBRIK_JDK` names.

#[path = "../../vm/classfile/tests/classfile/assembler.rs"]
pub mod assembler;
mod class_file;
mod image;
mod module_image;
mod options;

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

pub struct Target {
    pub name: &'static str,
    /// Says whether the parser accepted the input. It panics only for a fault of the parser.
    pub run: fn(&[u8]) -> bool,
    /// Inputs that are accepted.
    pub samples: fn() -> Vec<Vec<u8>>,
}

pub const TARGETS: [Target; 4] = [class_file::TARGET, module_image::TARGET, image::TARGET, options::TARGET];

static JDK: LazyLock<ibrik_jimage::Image> = LazyLock::new(|| {
    let home = env::var_os("IBRIK_JDK").expect("IBRIK_JDK names a JDK 25, as under `cargo xtask test`");
    let bytes = fs::read(Path::new(&home).join("lib/modules")).expect("the JDK has modules");
    ibrik_jimage::Image::parse(bytes.leak()).expect("the JDK is sound")
});

#[cfg(test)]
mod tests {
    use super::*;

    fn damage(bytes: &mut Vec<u8>, random: &mut fastrand::Rng) {
        let (position, other) = (random.usize(..bytes.len()), random.usize(..bytes.len()));
        match random.u32(..10) {
            0..4 => bytes[position] ^= 1 << random.u32(..8),
            4 | 5 => bytes[position] = random.choice([0, 1, 0x7f, 0x80, 0xff]).unwrap(),
            6 | 7 => bytes[position] = bytes[other],
            8 => bytes.insert(position, random.u8(..)),
            _ => bytes.truncate(position + 1),
        }
    }

    fn survives(target: Target, runs: u64) {
        let samples = (target.samples)();
        for (index, sample) in samples.iter().enumerate() {
            assert!((target.run)(sample), "sample {index} is refused");
        }
        let is_accepted = |&seed: &u64| {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut bytes = random.choice(&samples).unwrap().clone();
            (0..random.u32(1..4)).for_each(|_| damage(&mut bytes, &mut random));
            std::panic::catch_unwind(|| (target.run)(&bytes)).unwrap_or_else(|_| panic!("with seed {seed}"))
        };
        let accepted = (0..runs).filter(is_accepted).count() as u64;
        // Otherwise the damage tests only the first check, or none.
        assert!((runs / 20..runs - runs / 20).contains(&accepted), "{accepted} of {runs} are accepted");
    }

    #[test]
    fn class_files() {
        survives(class_file::TARGET, 1000);
    }

    #[test]
    fn module_images() {
        survives(module_image::TARGET, 1000);
    }

    #[test]
    fn images() {
        survives(image::TARGET, 5000);
    }

    #[test]
    fn command_lines() {
        survives(options::TARGET, 500);
    }
}
