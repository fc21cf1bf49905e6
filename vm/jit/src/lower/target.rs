//! The processor that code is compiled for.

use alloc::vec::Vec;

use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use ibrik_heap::{BarrierSet, Stub, Symbol};
use ibrik_runtime::compiled::Misfit;
use ibrik_runtime::intrinsics::Math;
use ibrik_runtime::thread::offsets;
use ibrik_runtime::vm;

use super::architecture::Architecture;

pub struct Target {
    pub(super) isa: OwnedTargetIsa,
    pub(super) barriers: BarrierSet,
    /// The address of each of the barrier set's stubs.
    pub(super) stubs: Vec<(Stub, usize)>,
    /// The offsets in the thread of the word that a stub takes, and of its CPU's index.
    pub(super) stub_argument: usize,
    pub(super) cpu_word: usize,
    /// The address that code has for a symbol.
    pub(super) locate: fn(Symbol) -> usize,
    pub(super) architecture: &'static Architecture,
    /// With one CPU, threads switch only at safepoints, so no access needs to be atomic or ordered.
    pub(super) is_multiprocessor: bool,
    /// Whether an acquiring load may come before an earlier releasing store, which the architecture forbids.
    pub(super) loads_overtake_releases: bool,
    /// `-XX:+DeoptimizeALot`.
    pub(super) stresses_guards: bool,
    /// Whether it has instructions for all that a loop of vectors does.
    pub has_vectors: bool,
    can_round: bool,
    can_fuse: bool,
}

#[cfg(target_arch = "x86_64")]
mod host {
    pub use crate::lower::architecture::X86_64 as ARCHITECTURE;

    pub const ROUNDING: &str = "has_sse41";
    pub const FUSING: &str = "has_fma";
    pub const VECTORS: [&str; 3] = ["has_ssse3", "has_sse41", "has_sse42"];
    /// What code in a snapshot may use: x86-64-v2.
    pub const BASELINE: &[&str] = &["has_sse3", "has_ssse3", "has_sse41", "has_sse42", "has_popcnt"];

    pub fn loads_overtake_releases() -> bool {
        false
    }

    /// Cranelift's names for the optional features, each with whether this processor has it.
    pub fn features() -> [(&'static str, bool); 11] {
        use cpufeatures::has;
        [
            ("has_sse3", has!("sse3")),
            ("has_ssse3", has!("ssse3")),
            ("has_sse41", has!("sse4.1")),
            ("has_sse42", has!("sse4.2")),
            ("has_popcnt", has!("popcnt")),
            ("has_avx", has!("avx")),
            ("has_avx2", has!("avx2")),
            ("has_fma", has!("fma")),
            ("has_bmi1", has!("bmi1")),
            ("has_bmi2", has!("bmi2")),
            ("has_lzcnt", has!("lzcnt")),
        ]
    }
}

#[cfg(target_arch = "aarch64")]
mod host {
    pub use crate::lower::architecture::AARCH64 as ARCHITECTURE;

    pub const ROUNDING: &str = "base";
    pub const FUSING: &str = "base";
    pub const VECTORS: [&str; 0] = [];
    pub const BASELINE: &[&str] = &[];

    /// QEMU's emulation does this. Its models of real processors give themselves away by the rate of their counter, and
    /// its own by the implementer's code that is reserved for software. Hardware that looks alike only loses some speed.
    pub fn loads_overtake_releases() -> bool {
        const EMULATED_HERTZ: u64 = 62_500_000;
        let (identity, hertz): (u64, u64);
        // SAFETY: it only reads registers, which Linux too lets a process read.
        unsafe {
            core::arch::asm!(
                "mrs {}, midr_el1",
                "mrs {}, cntfrq_el0",
                out(reg) identity,
                out(reg) hertz,
                options(nomem, nostack, preserves_flags),
            );
        }
        identity >> 24 & 0xff == 0 || hertz == EMULATED_HERTZ
    }

    /// The base architecture has all that is used.
    pub fn features() -> [(&'static str, bool); 0] {
        []
    }
}

impl Target {
    /// With `is_portable`, it leaves out the features beyond the baseline.
    pub fn detect(is_portable: bool) -> Self {
        let vm = vm();
        let features =
            host::features().map(|(name, has)| (name, has && (!is_portable || host::BASELINE.contains(&name))));
        let (stresses, is_multiprocessor) = (vm.options.deoptimize_a_lot, vm.is_multiprocessor());
        let target = Self::new(&host::ARCHITECTURE, &features, stresses, vm.heap.barriers(), is_multiprocessor);
        Self { stresses_guards: stresses, loads_overtake_releases: host::loads_overtake_releases(), ..target }
    }

    /// Why portable code for this target cannot run on the present machine.
    pub fn misfit(&self) -> Option<Misfit> {
        let missing = host::features().into_iter().find(|(name, has)| !has && host::BASELINE.contains(name));
        let missing = missing.map(|(name, _)| Misfit::MissingFeature(name.trim_start_matches("has_")));
        let lacks_fences = !self.is_multiprocessor || host::loads_overtake_releases() && !self.loads_overtake_releases;
        missing.or((vm().is_multiprocessor() && lacks_fences).then_some(Misfit::SeveralCpus))
    }

    /// With `verifies`, Cranelift checks what it is given.
    pub(super) fn new(
        architecture: &'static Architecture,
        features: &[(&str, bool)],
        verifies: bool,
        barriers: BarrierSet,
        is_multiprocessor: bool,
    ) -> Self {
        let mut shared = settings::builder();
        // The graph is optimised already, and Cranelift's own rewriting would undo some of that.
        let verifies = if verifies { "true" } else { "false" };
        let flags = [
            ("opt_level", "none"),
            ("enable_verifier", verifies),
            ("enable_pinned_reg", "true"),
            ("preserve_frame_pointers", "true"),
            ("unwind_info", "false"),
        ];
        flags.into_iter().for_each(|(name, value)| shared.set(name, value).expect("Cranelift has the setting"));
        let mut builder = isa::lookup_by_name(architecture.triple).expect("Cranelift is built for this architecture");
        features
            .iter()
            .filter(|feature| feature.1)
            .for_each(|feature| builder.enable(feature.0).expect("Cranelift has the feature"));
        let has = |name| !features.contains(&(name, false));
        Self {
            isa: builder.finish(settings::Flags::new(shared)).expect("the settings fit together"),
            barriers,
            stubs: Vec::new(),
            stub_argument: offsets::SERVICE_RESULT,
            cpu_word: offsets::CPU,
            locate: |symbol| symbol.address,
            architecture,
            is_multiprocessor,
            loads_overtake_releases: false,
            stresses_guards: false,
            has_vectors: host::VECTORS.into_iter().all(has),
            can_round: has(host::ROUNDING),
            can_fuse: has(host::FUSING),
        }
    }

    /// Whether there are instructions for the function.
    pub fn has(&self, function: Math) -> bool {
        match function {
            Math::Floor | Math::Ceiling | Math::Nearest => self.can_round,
            Math::FusedMultiplyAdd => self.can_fuse,
            _ => true,
        }
    }
}
