//! Reporting an exception that stops the JDK's start-up or a checkpoint, when no Java code can be trusted to run.

use alloc::format;
use alloc::string::String;

use ibrik_runtime::diagnosis::SourceLine;
use ibrik_runtime::{Thread, Thrown, vm};

/// Causes may form a cycle.
const MAX_CAUSES: usize = 16;

/// Prints the heading and the exception, and ends the run.
pub fn exit(thread: &Thread, thrown: Thrown, heading: &str) -> ! {
    vm().print_error(format_args!("{heading}\n"));
    let chain = core::iter::successors(Some(thread.catch(thrown)), |exception| thread.cause_of(exception));
    for (depth, exception) in chain.take(MAX_CAUSES).enumerate() {
        let prefix = if depth == 0 { "" } else { "Caused by: " };
        let message = thread.message_of(&exception).map(|message| format!(": {}", message.to_text(thread)));
        let describe = |frame| format!("\tat {}\n", SourceLine(frame));
        let frames: String = thread.backtrace_of(&exception).into_iter().map(describe).collect();
        vm().print_error(format_args!("{prefix}{}{}\n{frames}", exception.class(), message.unwrap_or_default()));
    }
    vm().platform.exit(crate::FAILURE)
}
