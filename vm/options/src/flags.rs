//! Every option but `-D`, the assertion switches and the entry point. Adding one takes a row here and its field.

use alloc::string::String;
use alloc::vec::Vec;

use crate::{Checkpoint, Collector, ExecutionMode, Options, ShowVersion};
use Kind::*;

pub type Field<T> = fn(&mut Options) -> &mut T;

#[derive(Clone, Copy)]
pub enum Kind {
    /// A word alone, with what it sets.
    Word(fn(&mut Options)),
    /// `-XX:+Name` or `-XX:-Name`; the row has the first.
    Switch(Field<bool>),
    /// A size such as `64m`, straight after the name, and the least that makes sense.
    Size(Field<Option<usize>>, usize),
    /// A number straight after the name; zero means none.
    Count(Field<Option<u32>>),
    /// A percentage straight after the name, kept in parts of [`WHOLE_SHARE`].
    Share(Field<Option<u32>>),
    /// A multiple of 8 up to 8192, straight after the name.
    Padding(Field<u32>),
    /// A pattern of methods straight after the name. All count.
    Methods(Field<Vec<String>>),
    /// A path straight after the name.
    Path(Field<Option<String>>),
    /// The time for a snapshot, straight after the name.
    Moment(Field<Option<Checkpoint>>),
    /// The next argument, or what follows `=` in a name with two dashes. The last one counts.
    Text(Field<Option<String>>),
    /// Like `Text`, but all count.
    List(Field<Vec<String>>),
}

pub const WHOLE_SHARE: u32 = 10_000;

const fn version(to_standard_error: bool, then_exit: bool) -> Option<ShowVersion> {
    Some(ShowVersion { to_standard_error, then_exit })
}

/// The spellings of each option, the usual one first.
#[rustfmt::skip]
pub const FLAGS: &[(&[&str], Kind)] = &[
    (&["-cp", "-classpath", "--class-path"], Text(|it| &mut it.class_path)),
    (&["--append-class-path"], Text(|it| &mut it.class_path_suffix)),
    (&["--module-path", "-p"], Text(|it| &mut it.modules.module_path)),
    (&["--upgrade-module-path"], Text(|it| &mut it.modules.upgrade_module_path)),
    (&["--limit-modules"], Text(|it| &mut it.modules.limit_modules)),
    (&["--illegal-native-access"], Text(|it| &mut it.modules.illegal_native_access)),
    (&["--sun-misc-unsafe-memory-access"], Text(|it| &mut it.modules.unsafe_memory_access)),
    (&["--add-modules"], List(|it| &mut it.modules.add_modules)),
    (&["--add-reads"], List(|it| &mut it.modules.add_reads)),
    (&["--add-exports"], List(|it| &mut it.modules.add_exports)),
    (&["--add-opens"], List(|it| &mut it.modules.add_opens)),
    (&["--enable-native-access"], List(|it| &mut it.modules.enable_native_access)),
    (&["--patch-module"], List(|it| &mut it.modules.patch_module)),
    (&["--enable-preview"], Word(|it| it.modules.enable_preview = true)),
    (&["--source"], Text(|it| &mut it.source_release)),
    (&["-version"], Word(|it| it.show_version = version(true, true))),
    (&["--version"], Word(|it| it.show_version = version(false, true))),
    (&["-showversion"], Word(|it| it.show_version = version(true, false))),
    (&["--show-version"], Word(|it| it.show_version = version(false, false))),
    (&["-XX:Checkpoint="], Moment(|it| &mut it.checkpoint)),

    (&["-Xmx", "-XX:MaxHeapSize="], Size(|it| &mut it.max_heap, 1)),
    (&["-XX:MaxRAMPercentage="], Share(|it| &mut it.max_heap_share)),
    (&["-Xms", "-XX:InitialHeapSize="], Size(|it| &mut it.initial_heap, 0)),
    (&["-Xss"], Size(|it| &mut it.stack_size, 1)),
    (&["-XX:MaxDirectMemorySize="], Size(|it| &mut it.max_direct_memory_size, 0)),
    (&["-XX:+UseSerialGC"], Word(|it| it.collector = Some(Collector::Serial))),
    (&["-XX:+UseG1GC"], Word(|it| it.collector = Some(Collector::G1))),
    (&["-XX:MaxGCPauseMillis="], Count(|it| &mut it.max_gc_pause_millis)),
    (&["-XX:+DisableExplicitGC"], Switch(|it| &mut it.disable_explicit_gc)),
    (&["-XX:+ExitOnOutOfMemoryError"], Switch(|it| &mut it.exit_on_out_of_memory)),
    (&["-XX:+HeapDumpOnOutOfMemoryError"], Switch(|it| &mut it.heap_dump_on_out_of_memory)),
    (&["-XX:HeapDumpPath="], Path(|it| &mut it.heap_dump_path)),
    (&["-XX:+PrintClassHistogram"], Switch(|it| &mut it.print_class_histogram)),
    (&["-XX:+UseCompressedOops"], Switch(|it| &mut it.use_compressed_oops)),
    (&["-XX:+UseEmptySlotsInSupers"], Switch(|it| &mut it.use_empty_slots_in_supers)),
    (&["-XX:+UseNewFieldLayout"], Switch(|it| &mut it.use_new_field_layout)),
    (&["-XX:+RestrictContended"], Switch(|it| &mut it.restrict_contended)),
    (&["-XX:ContendedPaddingWidth="], Padding(|it| &mut it.contended_padding_width)),

    (&["-XX:ActiveProcessorCount="], Count(|it| &mut it.active_processor_count)),
    (&["-Xmixed"], Word(|it| it.execution_mode = ExecutionMode::Mixed)),
    (&["-Xint", "-XX:TieredStopAtLevel=0"], Word(|it| it.execution_mode = ExecutionMode::Interpreted)),
    (&["-Xcomp"], Word(|it| it.execution_mode = ExecutionMode::Compiled)),
    (&["-XX:CompileThreshold="], Count(|it| &mut it.compile_threshold)),
    (&["-XX:+ShowCodeDetailsInExceptionMessages"], Switch(|it| &mut it.show_code_details_in_exception_messages)),

    (&["-Xlog:gc", "-Xlog:gc*", "-XX:+PrintGC", "-verbose:gc"], Word(|it| it.log_gc = true)),
    (&["-Xlog:class+load", "-verbose:class", "-verbose"], Word(|it| it.log_class_load = true)),
    (&["-XX:+PrintCompilation"], Switch(|it| &mut it.print_compilation)),
    (&["-XX:+PrintIR"], Switch(|it| &mut it.print_ir)),
    (&["-XX:CompileCommand=print,"], Methods(|it| &mut it.print_code)),
    (&["-XX:+PrintCodeMap"], Switch(|it| &mut it.perf_map)),
    (&["-XX:StressGC="], Count(|it| &mut it.stress_gc)),
    (&["-XX:+VerifyAfterGC"], Switch(|it| &mut it.verify_after_gc)),
    (&["-XX:+DeoptimizeALot"], Switch(|it| &mut it.deoptimize_a_lot)),
];

/// Options of start scripts that tune a part of HotSpot, or ask for what holds anyway. No correct program depends on
/// them, so they are accepted and dropped. A switch may have either sign, and a name that ends in `=` any value.
#[rustfmt::skip]
pub const HINTS: &[&str] = &[
    "-server", "-client", "-Xbatch", "-Xrs", "-Xshare:off", "-Xshare:auto", "-Xlog:disable",
    // Classes are verified whatever these say, since the compiler relies on it.
    "-noverify", "-Xverify", "-Xverify:none", "-Xverify:remote", "-Xverify:all",
    "-XX:+UnlockDiagnosticVMOptions", "-XX:+UnlockExperimentalVMOptions", "-XX:+UsePerfData", "-XX:+PerfDisableSharedMem",
    "-XX:+DisableAttachMechanism", "-XX:+UseContainerSupport", "-XX:+AutoCreateSharedArchive", "-XX:SharedArchiveFile=",
    "-XX:+TieredCompilation", "-XX:TieredStopAtLevel=", "-XX:CICompilerCount=", "-XX:ReservedCodeCacheSize=",
    "-XX:MaxInlineLevel=", "-XX:+OmitStackTraceInFastThrow",
    "-XX:+UseCompressedClassPointers", "-XX:+UseCompactObjectHeaders", "-XX:CompressedClassSpaceSize=",
    "-XX:MetaspaceSize=", "-XX:MaxMetaspaceSize=", "-XX:+AlwaysPreTouch", "-XX:+UseTransparentHugePages", "-XX:+UseNUMA",
    "-XX:InitialRAMPercentage=", "-XX:MinRAMPercentage=", "-XX:MinHeapFreeRatio=", "-XX:MaxHeapFreeRatio=",
    "-Xmn", "-XX:NewSize=", "-XX:MaxNewSize=", "-XX:NewRatio=", "-XX:SurvivorRatio=", "-XX:MaxTenuringThreshold=",
    "-XX:GCTimeRatio=", "-XX:ParallelGCThreads=", "-XX:ConcGCThreads=",
    "-XX:+ParallelRefProcEnabled", "-XX:+ExplicitGCInvokesConcurrent", "-XX:+UseStringDeduplication",
    "-XX:+UseGCOverheadLimit", "-XX:SoftRefLRUPolicyMSPerMB=",
    "-XX:G1HeapRegionSize=", "-XX:InitiatingHeapOccupancyPercent=", "-XX:G1ReservePercent=", "-XX:G1NewSizePercent=",
    "-XX:G1MaxNewSizePercent=", "-XX:G1HeapWastePercent=", "-XX:G1MixedGCCountTarget=", "-XX:G1PeriodicGCInterval=",
    "-XX:G1MixedGCLiveThresholdPercent=", "-XX:G1RSetUpdatingPauseTimePercent=", "-XX:+G1UseAdaptiveIHOP",
];

/// The starts of options whose effect a program would miss, and what to do instead.
pub const UNSUPPORTED: [(&[&str], &str); 3] = [
    (&["-javaagent:", "-agentlib:", "-agentpath:"], "agents cannot be loaded; leave it out"),
    (&["-Xbootclasspath"], "put those classes on the class path"),
    (
        &["-XX:+UseParallelGC", "-XX:+UseZGC", "-XX:+UseShenandoahGC"],
        "leave it out, or use -XX:+UseG1GC or -XX:+UseSerialGC",
    ),
];

/// With this, options that start with `-XX:` and would be refused as unknown or unsupported are dropped.
pub const IGNORE_UNKNOWN: &str = "-XX:+IgnoreUnrecognizedVMOptions";

/// The suffixes of sizes, each 1024 times the one before.
pub const SIZE_UNITS: [&str; 5] = ["", "k", "m", "g", "t"];

/// The spellings of the assertion switches, whether each enables, and whether it is for system classes.
pub const ASSERTION_FLAGS: [([&str; 2], bool, bool); 4] = [
    (["-ea", "-enableassertions"], true, false),
    (["-da", "-disableassertions"], false, false),
    (["-esa", "-enablesystemassertions"], true, true),
    (["-dsa", "-disablesystemassertions"], false, true),
];

/// The spelling that turns a [`Kind::Switch`] off.
pub fn switched_off(name: &str) -> String {
    name.replacen('+', "-", 1)
}
