//! The compiler's thread and its queue.
//!
//! The compiler has a thread of its own for the sake of its stack, and so that the timer can pre-empt it. With one
//! CPU, interpreting while it works gains nothing, so a thread that finds the compiler idle waits for its code, though
//! not for long. Nobody waits behind another's request, except under `-Xcomp`.

use alloc::boxed::Box;
use alloc::collections::VecDeque;
use core::fmt::Arguments;
use core::sync::atomic::{AtomicU64, Ordering};
use core::time::Duration;

use ibrik_options::{ExecutionMode, Options};
use spin::Once;

use super::cache::InstallError;
use super::code::Compilation;
use crate::thread::{Mutex, WaitQueue};
use crate::{Method, Thread, vm};

const COMPILER_STACK: usize = 4 << 20;
const LONGEST_WAIT: Duration = Duration::from_millis(100);

/// What to compile.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub method: &'static Method,
    /// For code that takes over an interpreted frame, the instruction at which it does. Its one argument is the frame.
    pub loop_header: Option<u32>,
    /// Whether the code may leave out what the profile has never seen.
    pub speculates: bool,
    /// Whether it may check before a loop what the loop may never come to need.
    pub hoists: bool,
}

/// Why the compiler gave up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bailout {
    /// The pool is short now; it may not be later.
    OutOfMemory,
    Unfit(&'static str),
}

/// Why the code in a snapshot cannot run on the machine that restores it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Misfit {
    /// It was compiled for one CPU.
    SeveralCpus,
    MissingFeature(&'static str),
}

pub trait Compiler: Send + Sync {
    /// Runs on the compiler's thread. It polls or is in the native state often enough to keep other threads punctual.
    fn compile(&self, thread: &Thread, request: &Request) -> Result<Compilation, Bailout>;

    /// Runs in the pause of a restore, when nothing is being compiled. Later code is for the new machine.
    fn adapt_to_machine(&self) -> Option<Misfit>;
}

pub(crate) struct Broker {
    pub compiler: Box<dyn Compiler>,
    always_waits: bool,
    /// The first request is the one in work.
    queue: Mutex<VecDeque<Request>>,
    /// The number of requests that are done. It changes under the queue's lock.
    finished: AtomicU64,
    has_thread: Once<()>,
    changed: WaitQueue,
}

impl Request {
    pub(super) fn log(&self, event: Arguments) {
        if vm().options.print_compilation {
            let entry = self.loop_header.map(|index| alloc::format!(" @ {index}")).unwrap_or_default();
            vm().log("jit", format_args!("{:?}{entry} {event}", self.method));
        }
    }
}

impl Thread {
    /// Gives the compiler a moment to finish its work.
    pub(crate) fn wait_for_compiler(&self) {
        if let Some(broker) = vm().broker.as_ref().filter(|_| !self.is_compiler.get()) {
            broker.changed.wait_until(self, Some(vm().platform.uptime() + 10 * LONGEST_WAIT), || broker.is_idle());
        }
    }
}

impl Broker {
    pub fn new(compiler: Box<dyn Compiler>, options: &Options) -> Self {
        Self {
            compiler,
            always_waits: options.execution_mode == ExecutionMode::Compiled || options.compile_threshold.is_some(),
            queue: Mutex::default(),
            finished: AtomicU64::new(0),
            has_thread: Once::new(),
            changed: WaitQueue::new(),
        }
    }

    pub fn is_idle(&self) -> bool {
        self.queue.lock().is_empty()
    }

    /// It is a safepoint.
    pub(super) fn submit(&'static self, thread: &Thread, request: Request) {
        let start = || vm().threads.spawn(COMPILER_STACK, |thread| self.serve(thread)).map(drop);
        if thread.is_compiler.get() || self.has_thread.try_call_once(start).is_err() {
            return request.postpone();
        }
        let (ahead, ticket) = {
            let mut queue = self.queue.lock();
            queue.push_back(request);
            (queue.len() - 1, self.finished.load(Ordering::Relaxed) + queue.len() as u64)
        };
        self.changed.wake_all();
        if self.always_waits || ahead == 0 && vm().platform.scheduler().cpu_count() == 1 {
            let deadline = (!self.always_waits).then(|| vm().platform.uptime() + LONGEST_WAIT);
            self.changed.wait_until(thread, deadline, || self.finished.load(Ordering::Relaxed) >= ticket);
        }
    }

    fn serve(&self, thread: &Thread) {
        thread.is_compiler.set(true);
        loop {
            self.changed.wait_until(thread, None, || !self.queue.lock().is_empty());
            let request = self.queue.lock()[0];
            let start = vm().platform.uptime();
            self.compile(thread, request);
            vm().statistics.compilations.add(vm().platform.uptime() - start);
            let mut queue = self.queue.lock();
            queue.pop_front();
            self.finished.fetch_add(1, Ordering::Relaxed);
            drop(queue);
            self.changed.wake_all();
        }
    }

    fn compile(&self, thread: &Thread, request: Request) {
        let start = vm().platform.uptime();
        let compilation = match self.compiler.compile(thread, &request) {
            Ok(compilation) => compilation,
            Err(Bailout::OutOfMemory) => return request.postpone(),
            Err(Bailout::Unfit(reason)) => return request.log(format_args!("stays interpreted: {reason}")),
        };
        let size = compilation.code.len();
        let mut address = 0;
        let installed = vm().code.install(request, compilation, |code| {
            address = code.region.start;
            request.publish(code);
        });
        if let Err(InstallError::Outdated | InstallError::OutOfMemory) = installed {
            return request.postpone();
        }
        let time = (vm().platform.uptime() - start).as_secs_f64() * 1e3;
        request.log(format_args!("compiled to {size} bytes in {time:.2}ms"));
        if vm().options.perf_map {
            vm().print_error(format_args!("{address:x} {size:x} {:?}\n", request.method));
        }
    }
}
