//! Watching a program until the time for its checkpoint has come.

use alloc::vec::Vec;
use core::sync::atomic::{AtomicBool, Ordering};
use core::time::Duration;

use ibrik_options::Checkpoint;
use ibrik_runtime::known::{self, KnownField, KnownMethod, Reference};
use ibrik_runtime::thread::{Activation, Mutex};
use ibrik_runtime::{Local, Method, Result, Thread, Value, Watcher, vm};

use super::descriptors::{self, STREAM};
use super::{generators, give_up, jdk_name, running, secrets, timers};
use crate::{failure, start};

static GROUP_OF: KnownMethod = KnownMethod::new(&known::THREAD, "getThreadGroup", "()Ljava/lang/ThreadGroup;");
static CONTEXT_LOADER: KnownField<Reference> = KnownField::new(&known::THREAD, "contextClassLoader");

const API: &[u8] = b"ibrik/Checkpoint";
/// The ways to wait for a connection: blocking, through a selector, or with a handler.
const WAITS: [(&[u8], &[u8]); 4] = [
    (b"sun/nio/ch/NioSocketImpl", b"accept"),
    (b"sun/nio/ch/ServerSocketChannelImpl", b"implAccept"),
    (b"sun/nio/ch/ServerSocketChannelImpl", b"translateInterestOps"),
    (b"sun/nio/ch/UnixAsynchronousServerSocketChannelImpl", b"implAccept"),
];
/// A program is idle when so many glances in a row find every thread in a native method, as any that waits is.
const IDLE_GLANCES: u32 = 10;
const GLANCE: Duration = Duration::from_millis(10);
/// Some programs are never idle.
const LONGEST_WAIT: Duration = Duration::from_secs(20);

pub struct Trigger {
    when: Checkpoint,
    /// It guards no data, so it is relaxed.
    has_fired: AtomicBool,
    /// The last bytes of standard output and of standard error.
    tails: Mutex<[Vec<u8>; 2]>,
}

impl Trigger {
    pub fn new(when: Checkpoint) -> Self {
        Self { when, has_fired: AtomicBool::new(false), tails: Mutex::default() }
    }

    fn may_fire(&self, method: &Method) -> bool {
        let (class, name) = (jdk_name(method.class()), method.name());
        match self.when {
            Checkpoint::Listen | Checkpoint::Warmup => WAITS.contains(&(class, name)),
            Checkpoint::Print(_) => class == STREAM.name().as_bytes() && name == b"write",
            Checkpoint::Call => method.class().name() == API && name == b"here",
            Checkpoint::Booted => false,
        }
    }

    /// Whether a call of `FileOutputStream.write` completes `text`.
    fn prints(&self, thread: &Thread, text: &str, arguments: &[Value]) -> bool {
        let [Value::Reference(Some(stream)), rest @ ..] = arguments else { return false };
        let Some(number @ (1 | 2)) = descriptors::number_of(thread, stream) else { return false };
        let bytes = match rest {
            [Value::Int(byte)] => [*byte as u8].into(),
            [Value::Reference(Some(array))] => array.to_vec(),
            [Value::Reference(Some(array)), Value::Int(offset), Value::Int(length)] => {
                let range = array.checked_range(*offset, *length).unwrap_or_default();
                array.with_elements(|bytes: &[u8]| bytes[range].to_vec())
            }
            _ => return false,
        };
        let tail = &mut self.tails.lock()[number as usize - 1];
        tail.extend(bytes);
        let is_found = tail.windows(text.len()).any(|window| window == text.as_bytes());
        tail.drain(..tail.len().saturating_sub(text.len()));
        is_found
    }

    fn fire(&'static self, thread: &Thread) -> Result<()> {
        if self.has_fired.swap(true, Ordering::Relaxed) {
            return Ok(());
        }
        if self.when == Checkpoint::Call {
            running::take(thread);
            return Ok(());
        }
        // This thread is in the middle of the library's work, so another takes the checkpoint.
        let current = thread.java_thread().expect("Java code runs on an attached thread");
        let group = GROUP_OF.call(thread, &[(&current).into()])?.reference().ok_or_else(|| thread.null_pointer())?;
        let (group, loader) = (group.to_global(), CONTEXT_LOADER.get(thread, &current).map(|it| it.to_global()));
        let body = move |keeper: &Thread| {
            if let Err(thrown) = start::attach(keeper, &group, "Checkpoint") {
                failure::exit(keeper, thrown, "Error: cannot take the checkpoint");
            }
            keeper.java_thread().inspect(|own| CONTEXT_LOADER.set(own, loader.as_deref()));
            self.take_when_due(keeper);
            keeper.finish(Ok(()));
        };
        if matches!(self.when, Checkpoint::Print(_)) {
            thread.hold_itself(printing);
        }
        vm().threads.spawn(Thread::java_stack_size(None), body).map(drop).or_else(|error| give_up(error))
    }

    fn take_when_due(&self, thread: &Thread) {
        match self.when {
            Checkpoint::Print(_) => wait_for(thread, 1, || !thread.awaits_held()),
            _ => wait_until_idle(thread),
        }
        if self.when == Checkpoint::Warmup {
            thread.blocking(|| vm().platform.await_warmup());
            wait_until_idle(thread);
        }
        running::take(thread);
        thread.release_held();
    }
}

impl Watcher for Trigger {
    fn watches(&self, method: &Method) -> bool {
        generators::watches(method)
            || secrets::watches(method)
            || timers::watches(method)
            || self.may_fire(method)
            || method.class().name() == API && method.name() == b"add"
    }

    fn entering(&'static self, thread: &Thread, method: &'static Method, arguments: Vec<Value>) -> Result<()> {
        if self.may_fire(method) {
            return match &self.when {
                Checkpoint::Print(text) if !self.prints(thread, text, &arguments) => Ok(()),
                _ => self.fire(thread),
            };
        }
        let object = |value| if let Value::Reference(object) = value { object } else { None };
        let objects: Vec<Local> = arguments.into_iter().filter_map(object).collect();
        if generators::watches(method) {
            generators::entering(thread, method, &objects)
        } else if secrets::watches(method) {
            secrets::entering(thread, &objects)
        } else if timers::watches(method) {
            timers::entering(thread, &objects)
        } else {
            running::note_callbacks(method.class().mirror());
            Ok(())
        }
    }
}

/// A print is over once the thread is back in the program's code, or has only just called out of it again.
fn printing(frames: &[Activation]) -> Option<&'static Method> {
    let is_at_entry = frames.first().is_some_and(|frame| frame.index == 0);
    frames.get(usize::from(is_at_entry)).map(|frame| frame.method).filter(|method| method.class().loader().is_trusted())
}

fn wait_until_idle(thread: &Thread) {
    let works = |frames: &[Activation]| frames.first().filter(|frame| !frame.method.is_native()).map(drop);
    wait_for(thread, IDLE_GLANCES, || vm().is_compiler_idle() && thread.find_in_other_stacks(works).is_none());
}

/// Waits until `holds` at so many glances in a row, but not for ever.
fn wait_for(thread: &Thread, glances: u32, holds: impl Fn() -> bool) {
    let (deadline, mut seen) = (vm().platform.uptime() + LONGEST_WAIT, 0);
    while seen < glances && vm().platform.uptime() < deadline {
        thread.block_until(Some(vm().platform.uptime() + GLANCE), || false);
        seen = if holds() { seen + 1 } else { 0 };
    }
}
