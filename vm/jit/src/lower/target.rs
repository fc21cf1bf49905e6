//! The processor that code is compiled for.

use alloc::vec::Vec;

use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use ibrik_heap::{BarrierSet, Stub, Symbol};
use ibrik_runtime::intrinsics::Math;
use ibrik_runtime::vm;

pub struct Target {
    pub(super) isa: OwnedTargetIsa,
    pub(super) barriers: BarrierSet,
    /// The address of each of the barrier set's stubs.
    pub(super) stubs: Vec<(Stub, usize)>,
    /// The address that code has for a symbol.
    pub(super) locate: fn(Symbol) -> usize,
    /// Whether the processor may reorder a load or a store with later loads, or a store with earlier accesses.
    pub(super) is_weakly_ordered: bool,
    /// With one CPU, threads switch only at safepoints, so no access needs to be atomic or ordered.
    pub(super) is_multiprocessor: bool,
    /// `-XX:+DeoptimizeALot`.
    pub(super) stresses_guards: bool,
    can_round: bool,
    can_fuse: bool,
}

#[cfg(target_arch = "x86_64")]
mod host {
    pub const NAME: &str = "x86_64-unknown-none-elf";
    pub const ROUNDING: &str = "has_sse41";
    pub const FUSING: &str = "has_fma";

    /// Cranelift's names for the optional features, each with whether this processor has it.
    pub fn features() -> [(&'static str, bool); 11] {
        let cpu = raw_cpuid::CpuId::new();
        let (basic, extended) = (cpu.get_feature_info(), cpu.get_extended_feature_info());
        let basic = |has: fn(&raw_cpuid::FeatureInfo) -> bool| basic.as_ref().is_some_and(has);
        let extended = |has: fn(&raw_cpuid::ExtendedFeatures) -> bool| extended.as_ref().is_some_and(has);
        // The vector extensions also need a kernel that saves their state.
        let avx = basic(|cpu| cpu.has_avx() && cpu.has_oxsave());
        [
            ("has_sse3", basic(|cpu| cpu.has_sse3())),
            ("has_ssse3", basic(|cpu| cpu.has_ssse3())),
            ("has_sse41", basic(|cpu| cpu.has_sse41())),
            ("has_sse42", basic(|cpu| cpu.has_sse42())),
            ("has_popcnt", basic(|cpu| cpu.has_popcnt())),
            ("has_avx", avx),
            ("has_avx2", avx && extended(|cpu| cpu.has_avx2())),
            ("has_fma", avx && basic(|cpu| cpu.has_fma())),
            ("has_bmi1", extended(|cpu| cpu.has_bmi1())),
            ("has_bmi2", extended(|cpu| cpu.has_bmi2())),
            ("has_lzcnt", cpu.get_extended_processor_and_feature_identifiers().is_some_and(|cpu| cpu.has_lzcnt())),
        ]
    }
}

#[cfg(target_arch = "aarch64")]
mod host {
    pub const NAME: &str = "aarch64-unknown-none";
    pub const ROUNDING: &str = "base";
    pub const FUSING: &str = "base";

    /// The base architecture has all that is used.
    pub fn features() -> [(&'static str, bool); 0] {
        []
    }
}

impl Target {
    pub fn detect() -> Self {
        let vm = vm();
        let mut shared = settings::builder();
        // The graph is optimised already, and Cranelift's own rewriting would undo some of that.
        let verifies = if vm.options.deoptimize_a_lot { "true" } else { "false" };
        let flags = [
            ("opt_level", "none"),
            ("enable_verifier", verifies),
            ("enable_pinned_reg", "true"),
            ("preserve_frame_pointers", "true"),
            ("unwind_info", "false"),
        ];
        flags.into_iter().for_each(|(name, value)| shared.set(name, value).expect("Cranelift has the setting"));
        let mut builder = isa::lookup_by_name(host::NAME).expect("Cranelift is built for this architecture");
        let features = host::features();
        features
            .iter()
            .filter(|feature| feature.1)
            .for_each(|feature| builder.enable(feature.0).expect("Cranelift has the feature"));
        let has = |name| !features.contains(&(name, false));
        Self {
            isa: builder.finish(settings::Flags::new(shared)).expect("the settings fit together"),
            barriers: vm.heap.barriers(),
            stubs: Vec::new(),
            locate: |symbol| symbol.address,
            is_weakly_ordered: cfg!(target_arch = "aarch64"),
            is_multiprocessor: vm.platform.scheduler().cpu_count() > 1,
            stresses_guards: vm.options.deoptimize_a_lot,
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
