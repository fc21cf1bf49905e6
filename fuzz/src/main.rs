//! Runs the target that `IBRIK_FUZZ_TARGET` names under libFuzzer, in a folder that has a `corpus`.
#![no_main]

use std::sync::LazyLock;
use std::{env, fs};

use ibrik_fuzz::{TARGETS, Target};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let name = env::var("IBRIK_FUZZ_TARGET").unwrap_or_default();
    TARGETS.into_iter().find(|target| target.name == name).expect("IBRIK_FUZZ_TARGET names a target")
});

libfuzzer_sys::fuzz_target!(
    init: for (index, sample) in (TARGET.samples)().into_iter().enumerate() {
        fs::write(format!("corpus/sample-{index}"), sample).expect("the corpus can be written");
    },
    |bytes: &[u8]| {
        (TARGET.run)(bytes);
    }
);
