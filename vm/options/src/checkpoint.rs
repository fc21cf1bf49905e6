//! When a snapshot is made, and which options a booted JDK has taken in by then.

use alloc::string::String;
use core::fmt;
use core::str::FromStr;

use crate::{Entry, ExecutionMode, Options};

/// The value of `-XX:Checkpoint=`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Checkpoint {
    /// When the JDK is ready for any program. The command's own program is a rehearsal, which leaves no state behind.
    Booted,
    /// When the program first waits for a connection.
    Listen,
    /// When the program has printed this text, which is not empty.
    Print(String),
    /// When the program calls `ibrik.Checkpoint.here()`.
    Call,
    /// When the program listens, the host has exercised it, and it is idle again.
    Warmup,
}

impl FromStr for Checkpoint {
    /// What was expected.
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.strip_prefix("print:") {
            Some("") => Err("the text to wait for after print:"),
            Some(text) => Ok(Self::Print(text.into())),
            None => [Self::Booted, Self::Listen, Self::Call, Self::Warmup]
                .into_iter()
                .find(|each| each.name() == text)
                .ok_or("booted, listen, print:TEXT, call or warmup"),
        }
    }
}

impl Checkpoint {
    fn name(&self) -> &'static str {
        match self {
            Self::Booted => "booted",
            Self::Listen => "listen",
            Self::Print(_) => "print:",
            Self::Call => "call",
            Self::Warmup => "warmup",
        }
    }
}

impl fmt::Display for Checkpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())?;
        if let Self::Print(text) = self { formatter.write_str(text) } else { Ok(()) }
    }
}

/// Properties that make the JDK look at the program's files, or its security settings, while it starts or rehearses.
const EARLY_PROPERTIES: [&str; 7] = [
    "java.home",
    "java.io.tmpdir",
    "java.nio.file.spi.DefaultFileSystemProvider",
    "java.system.class.loader",
    "java.util.secureRandomSeed",
    "jdk.boot.class.path.append",
    "user.dir",
];

impl Options {
    /// These options without those that say what to run, which are bound after a booted JDK is restored.
    pub fn without_program(&self) -> Self {
        Self {
            class_path: None,
            class_path_suffix: None,
            entry: Entry::None,
            program_arguments: [].into(),
            source_release: None,
            show_version: None,
            checkpoint: None,
            ..self.clone()
        }
    }

    /// The options of the booted JDK that can run this command line, and every other that gives the same. Otherwise
    /// the reason why it needs a cold start.
    pub fn for_booted_jdk(&self) -> Result<Self, &'static str> {
        let modules = &self.modules;
        let reads_modules = matches!(self.entry, Entry::Module(_))
            || modules.module_path.is_some()
            || modules.upgrade_module_path.is_some()
            || !modules.patch_module.is_empty();
        let logs = self.log_gc
            || self.log_class_load
            || self.print_compilation
            || self.print_ir
            || self.perf_map
            || !self.print_code.is_empty();
        let stresses = self.stress_gc.is_some()
            || self.deoptimize_a_lot
            || self.compile_threshold.is_some()
            || self.execution_mode == ExecutionMode::Compiled;
        if reads_modules {
            Err("the JDK reads the program's modules while it starts")
        } else if self.properties.iter().any(|(key, _)| EARLY_PROPERTIES.contains(&key.as_str())) {
            Err("a property makes the JDK read the program's files while it starts")
        } else if logs {
            Err("the log is to show the JDK's start")
        } else if stresses {
            Err("a stress option is to cover the JDK's start")
        } else {
            Ok(self.without_program())
        }
    }
}
