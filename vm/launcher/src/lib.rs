//! Starts the virtual machine and runs a Java program, as the `java` command does.
#![no_std]

extern crate alloc;

mod checkpoint;
mod failure;
mod program;
mod questions;
mod signals;
mod start;

use alloc::boxed::Box;
use alloc::format;
use core::fmt::Display;

use ibrik_jit::Jit;
use ibrik_options::{Checkpoint, ExecutionMode, Options};
use ibrik_platform::Platform;
use ibrik_platform::files::Descriptor;
use ibrik_runtime::compiled::Compiler;
use ibrik_runtime::{Parts, StartError, Thread, Vm, Watcher, vm};

use crate::checkpoint::trigger::Trigger;

const FAILURE: i32 = 1;

/// Runs the image's command and powers off with its exit status.
pub fn run(platform: &'static dyn Platform) -> ! {
    let options = parse_command(platform);
    let compiles = options.execution_mode != ExecutionMode::Interpreted;
    let compiler = compiles.then(|| Box::new(Jit::new(options.checkpoint.is_some())) as Box<dyn Compiler>);
    let trigger = options.checkpoint.clone().filter(|when| *when != Checkpoint::Booted).map(Trigger::new);
    let watcher = trigger.map(|trigger| Box::leak(Box::new(trigger)) as &dyn Watcher);
    let parts = Parts { platform, options, find_native: ibrik_jdk::find_native, compiler, watcher };
    let vm = Vm::create(parts).unwrap_or_else(|error| refuse(platform, error));
    if let Err(error) = vm.threads.spawn(Thread::java_stack_size(None), main_thread) {
        refuse(platform, StartError::Memory(error));
    }
    signals::relay()
}

fn parse_command(platform: &dyn Platform) -> Options {
    let options = Options::parse(&platform.command().arguments).unwrap_or_else(|error| refuse(platform, error));
    if !options.use_new_field_layout && options.checkpoint != Some(Checkpoint::Booted) {
        tell(platform, "Warning: -XX:-UseNewFieldLayout is deprecated and may be removed in a future release");
    }
    options
}

fn tell(platform: &dyn Platform, line: impl Display) {
    // Nobody is left to tell if the console fails.
    let _ = platform.files().write_all(Descriptor::ERROR, format!("{line}\n").as_bytes());
}

fn refuse(platform: &dyn Platform, reason: impl Display) -> ! {
    tell(platform, format_args!("Error: {reason}"));
    platform.exit(FAILURE)
}

fn main_thread(thread: &Thread) {
    let started = start::start_jdk(thread).and_then(|group| {
        let saves = vm().options.checkpoint == Some(Checkpoint::Booted);
        Ok((group, saves.then(|| checkpoint::booted::take(thread, &vm().options)).transpose()?))
    });
    let (group, restored) =
        started.unwrap_or_else(|thrown| failure::exit(thread, thrown, "Error occurred during initialization of VM"));
    signals::accept_in(&group);
    let outcome = program::run(thread, restored.as_ref().unwrap_or(&vm().options));
    let status = if outcome.is_ok() { 0 } else { FAILURE };
    thread.finish(outcome);
    // Without memory for one more `Thread`, the program's other threads still get to finish.
    let attached = start::attach(thread, &group, "DestroyJavaVM").map_err(|thrown| thread.catch(thrown));
    vm().threads.wait_for_essential(thread);
    if attached.is_ok()
        && let Err(thrown) = program::shut_down(thread)
    {
        thread.catch(thrown);
    }
    vm().shut_down(status)
}
