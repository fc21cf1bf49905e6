//! Answers what an operator asks through the console: threads, memory, the heap's classes, or a profile.

use alloc::string::String;
use core::fmt::{self, Write};

use ibrik_platform::OutOfMemory;
use ibrik_protocol::{QUESTIONS, SHOW_HISTOGRAM, SHOW_MEMORY, SHOW_THREADS, START_PROFILE};
use ibrik_runtime::{Thread, vm};

/// Standard error, in pieces that are neither many nor large.
#[derive(Default)]
struct Console(String);

impl Console {
    fn flush(&mut self) {
        vm().print_error(format_args!("{}", self.0));
        self.0.clear();
    }
}

impl Write for Console {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        const PIECE_SIZE: usize = 8 << 10;
        self.0 += text;
        if self.0.len() >= PIECE_SIZE {
            self.flush();
        }
        Ok(())
    }
}

/// Starts on the answer, if the signal is a question.
pub fn take(number: i32, has_jdk_started: bool) -> bool {
    let outcome = match number as u8 {
        START_PROFILE => vm().start_profile(),
        signal if !QUESTIONS.contains(&signal) => return false,
        _ if !has_jdk_started => {
            vm().print_error(format_args!("The JDK is still starting; ask again\n"));
            return true;
        }
        signal => vm().threads.spawn(Thread::java_stack_size(None), move |thread| answer(thread, signal)).map(drop),
    };
    if let Err(OutOfMemory) = outcome {
        let pool = vm().platform.memory().usage();
        let (available, total) = (pool.available >> 10, pool.total >> 10);
        vm().print_error(format_args!("There is no memory to answer with: {available}K of {total}K are available\n"));
    }
    true
}

fn answer(thread: &Thread, signal: u8) {
    let console = &mut Console::default();
    let mut write = || {
        writeln!(console)?;
        if signal == SHOW_THREADS {
            ibrik_jdk::write_thread_dump(thread, console)?;
        }
        if signal == SHOW_HISTOGRAM || signal == SHOW_THREADS && vm().options.print_class_histogram {
            thread.write_histogram(console)?;
        }
        if signal == SHOW_MEMORY {
            vm().platform.diagnosis().write_log(console)?;
        }
        thread.write_memory_use(console).inspect(|()| console.flush())
    };
    // One answer does not interrupt another. The console takes everything.
    let _ = thread.while_others_are_frozen(&mut write);
}
