//! The Java side of a kernel's report, and the words for frames and threads.

use alloc::string::String;
use core::fmt::{self, Display, Write};

use ibrik_classfile::modified_utf8;
use ibrik_platform::diagnosis::Trace;

use super::trace::{self, Step};
use crate::interpreter::FrameKind;
use crate::known::THREAD_NAME;
use crate::thread::Activation;
use crate::{Object, Thread, vm};

const MOST_FRAMES: usize = 64;

/// Shows a frame as a stack trace does.
pub struct SourceLine(pub Activation);

impl Display for SourceLine {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (method, class) = (self.0.method, self.0.method.class());
        write!(out, "{class}.{}(", modified_utf8::Display(method.name()))?;
        match (class.source_file().map(modified_utf8::Display), self.0.line_number()) {
            _ if method.is_native() => write!(out, "Native Method)"),
            (Some(file), Some(line)) => write!(out, "{file}:{line})"),
            (Some(file), None) => write!(out, "{file})"),
            (None, _) => write!(out, "Unknown Source)"),
        }
    }
}

/// It runs no Java code.
pub fn thread_name(thread: &Thread, java_thread: &Object) -> String {
    THREAD_NAME.get(thread, java_thread).map(|name| name.to_text(thread)).unwrap_or_default()
}

pub(crate) fn explain(trace: Trace, out: &mut dyn Write) -> fmt::Result {
    let Some(thread) = trace::thread_of(&trace) else { return Ok(()) };
    let (mut count, mut outcome) = (0, writeln!(out, "Java frames:"));
    let mut show = |frame: Activation, tier: &str| {
        count += usize::from(!frame.method.is_hidden());
        if !frame.method.is_hidden() && count <= MOST_FRAMES {
            outcome = outcome.and_then(|()| writeln!(out, "  at {}{tier}", SourceLine(frame)));
        }
    };
    trace::follow(trace, &mut |step| match step {
        Step::Rust(_) => {}
        Step::Compiled(address) => vm().code.methods_at(address, |frame| show(frame, ", compiled")),
        Step::Frame(frame) => {
            // SAFETY: it is readable. If it is spoiled, a second fault ends the report.
            let frame = unsafe { &*frame };
            let index = if frame.kind == FrameKind::Interpreted { frame.index() } else { 0 };
            show(Activation { method: frame.routine().method, index }, "");
        }
    });
    outcome?;
    if count > MOST_FRAMES {
        writeln!(out, "  and {} more", count - MOST_FRAMES)?;
    }
    // This comes last, since a collection may have been moving the objects.
    match thread.java_thread() {
        Some(java_thread) => writeln!(out, "  in the thread \"{}\"", thread_name(thread, &java_thread)),
        None => writeln!(out, "  in a thread of the virtual machine's own"),
    }
}
