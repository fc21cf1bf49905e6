//! The `java` command line, parsed once into [`Options`].
//!
//! The host parses it to refuse mistakes early, rewrites its paths and turns it back into arguments; the guest parses
//! those. One table, in `flags`, drives both directions.
#![no_std]

extern crate alloc;

mod argument_file;
mod checkpoint;
mod flags;
mod parse;
mod properties;
mod render;

use alloc::string::String;
use alloc::vec::Vec;

pub use checkpoint::Checkpoint;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("unknown Java option {option}; the nearest known one is {nearest}")]
    Unknown { option: String, nearest: String },
    #[error("the Java option {option} is not supported: {advice}")]
    Unsupported { option: String, advice: &'static str },
    #[error("the Java option {option} needs {expected}")]
    BadValue { option: String, expected: &'static str },
    #[error("the initial heap (-Xms) is larger than the largest heap (-Xmx); lower the first or raise the second")]
    InitialHeapTooLarge,
    #[error("cannot read the argument file {path}: {reason}")]
    ArgumentFile { path: String, reason: String },
}

/// What to run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Entry {
    #[default]
    None,
    Class(String),
    Jar(String),
    /// `module` or `module/class`.
    Module(String),
    SourceFile(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ExecutionMode {
    #[default]
    Mixed,
    /// `-Xint`.
    Interpreted,
    /// `-Xcomp`.
    Compiled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collector {
    Serial,
    G1,
}

/// How to print the version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShowVersion {
    /// The spellings with one dash print to standard error, those with two to standard output.
    pub to_standard_error: bool,
    /// `-version` runs no program; `-showversion` goes on.
    pub then_exit: bool,
}

/// One `-ea`, `-da`, `-esa` or `-dsa`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assertion {
    pub scope: AssertionScope,
    pub enabled: bool,
}

/// Names have dots, as the user wrote them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AssertionScope {
    /// Every class that the boot loader does not define.
    User,
    System,
    /// A package and those below it; the empty name is the unnamed package.
    Package(String),
    Class(String),
}

/// The options that the JDK's module system reads. Each string is the value of one option, unparsed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ModuleOptions {
    pub module_path: Option<String>,
    pub upgrade_module_path: Option<String>,
    pub limit_modules: Option<String>,
    pub illegal_native_access: Option<String>,
    pub unsafe_memory_access: Option<String>,
    pub add_modules: Vec<String>,
    pub add_reads: Vec<String>,
    pub add_exports: Vec<String>,
    pub add_opens: Vec<String>,
    pub enable_native_access: Vec<String>,
    pub patch_module: Vec<String>,
    pub enable_preview: bool,
}

/// A whole command line. Sizes are in bytes, and `None` leaves the choice to the virtual machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// Each `-D` in order, except `java.class.path`. The last value of a key counts.
    pub properties: Vec<(String, String)>,
    pub class_path: Option<String>,
    /// `--append-class-path`: entries that follow the class path, even when that is the jar after `-jar`.
    pub class_path_suffix: Option<String>,
    pub modules: ModuleOptions,
    pub assertions: Vec<Assertion>,
    pub entry: Entry,
    pub program_arguments: Vec<String>,
    /// `--source`: the language version of a source file.
    pub source_release: Option<String>,
    pub show_version: Option<ShowVersion>,
    /// When the machine is to be saved.
    pub checkpoint: Option<Checkpoint>,

    pub max_heap: Option<usize>,
    /// `-XX:MaxRAMPercentage`, in hundredths of a percent.
    pub max_heap_share: Option<u32>,
    pub initial_heap: Option<usize>,
    pub stack_size: Option<usize>,
    pub max_direct_memory_size: Option<usize>,
    pub collector: Option<Collector>,
    pub max_gc_pause_millis: Option<u32>,
    pub disable_explicit_gc: bool,
    pub exit_on_out_of_memory: bool,
    pub heap_dump_on_out_of_memory: bool,
    /// A file, or the folder for one.
    pub heap_dump_path: Option<String>,
    /// Whether a thread dump comes with a histogram of the heap.
    pub print_class_histogram: bool,
    pub use_compressed_oops: bool,
    pub use_empty_slots_in_supers: bool,
    /// Turning this off is deprecated, and leaves `use_empty_slots_in_supers` without effect.
    pub use_new_field_layout: bool,
    pub restrict_contended: bool,
    pub contended_padding_width: u32,

    /// What `Runtime.availableProcessors` answers.
    pub active_processor_count: Option<u32>,
    pub execution_mode: ExecutionMode,
    pub compile_threshold: Option<u32>,
    pub show_code_details_in_exception_messages: bool,

    pub log_gc: bool,
    pub log_class_load: bool,
    pub print_compilation: bool,
    pub print_ir: bool,
    /// The patterns of `-XX:CompileCommand=print`.
    pub print_code: Vec<String>,
    /// `-XX:+PrintCodeMap`.
    pub perf_map: bool,
    /// Collect every so many allocations; never zero.
    pub stress_gc: Option<u32>,
    pub verify_after_gc: bool,
    pub deoptimize_a_lot: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            properties: Vec::new(),
            class_path: None,
            class_path_suffix: None,
            modules: ModuleOptions::default(),
            assertions: Vec::new(),
            entry: Entry::None,
            program_arguments: Vec::new(),
            source_release: None,
            show_version: None,
            checkpoint: None,
            max_heap: None,
            max_heap_share: None,
            initial_heap: None,
            stack_size: None,
            max_direct_memory_size: None,
            collector: None,
            max_gc_pause_millis: None,
            disable_explicit_gc: false,
            exit_on_out_of_memory: false,
            heap_dump_on_out_of_memory: false,
            heap_dump_path: None,
            print_class_histogram: false,
            active_processor_count: None,
            use_compressed_oops: true,
            use_empty_slots_in_supers: true,
            use_new_field_layout: true,
            restrict_contended: true,
            contended_padding_width: 128,
            execution_mode: ExecutionMode::Mixed,
            compile_threshold: None,
            show_code_details_in_exception_messages: true,
            log_gc: false,
            log_class_load: false,
            print_compilation: false,
            print_ir: false,
            print_code: Vec::new(),
            perf_map: false,
            stress_gc: None,
            verify_after_gc: false,
            deoptimize_a_lot: false,
        }
    }
}

impl Options {
    pub fn collector_for(&self, cpus: usize) -> Collector {
        self.collector.unwrap_or(if cpus == 1 { Collector::Serial } else { Collector::G1 })
    }

    /// How long a pause of G1 should take at most.
    pub fn pause_goal(&self) -> core::time::Duration {
        core::time::Duration::from_millis(self.max_gc_pause_millis.unwrap_or(25).into())
    }

    /// The limit that the command line puts on the heap, in a machine with `memory` bytes.
    pub fn heap_limit(&self, memory: usize) -> Option<usize> {
        let share = |share| (memory / flags::WHOLE_SHARE as usize * share as usize).max(self.initial_heap.unwrap_or(0));
        self.max_heap.or(self.max_heap_share.map(share))
    }

    /// Whether the machine code of `package.Class::method` is to be printed. In a pattern `*` stands for any text, and
    /// `::`, `/` and `.` for each other.
    pub fn prints_code_of(&self, method: impl core::fmt::Display) -> bool {
        fn matches(pattern: &str, name: &str) -> bool {
            let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
            let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
            let between = name.strip_prefix(start).and_then(|name| name.strip_suffix(end));
            between
                .and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1)))
                .is_some()
        }
        let dotted = |text: &str| text.replace("::", ".").replace('/', ".");
        self.print_code.iter().any(|pattern| matches(&dotted(pattern), &dotted(&alloc::format!("{method}"))))
    }

    /// Whether `assert` is on in a class, named with dots or slashes. The class itself counts first, then its
    /// innermost package that an option names, then the default; among equals, the last option.
    pub fn assertions_enabled(&self, class: &str, is_system_class: bool) -> bool {
        let class = class.replace('/', ".");
        let precision = |scope: &AssertionScope| match scope {
            AssertionScope::User => (!is_system_class).then_some(0),
            AssertionScope::System => is_system_class.then_some(0),
            AssertionScope::Package(name) if name.is_empty() => (!class.contains('.')).then_some(1),
            AssertionScope::Package(name) => class.strip_prefix(name.as_str())?.starts_with('.').then_some(name.len()),
            AssertionScope::Class(name) => (*name == class).then_some(usize::MAX),
        };
        let matches = self.assertions.iter().filter_map(|option| Some((precision(&option.scope)?, option.enabled)));
        matches.max_by_key(|&(precision, _)| precision).is_some_and(|(_, enabled)| enabled)
    }
}
