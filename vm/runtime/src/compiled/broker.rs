//! The compiler's threads and their queue.
//!
//! The compiler has threads of its own for the sake of its stack, and so that the timer can pre-empt it. With several
//! CPUs it works in the background, on whatever is running most. With one, interpreting while it works gains nothing, so
//! a thread that finds the compiler idle waits for its code, though not for long, and hardly at all once the program is
//! warm. Nobody waits behind another's request, except under `-Xcomp`.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::fmt::Arguments;

use core::time::Duration;

use ibrik_options::{ExecutionMode, Options};

use super::cache::InstallError;
use super::code::Compilation;
use crate::thread::{Mutex, WaitQueue};
use crate::{Method, Thread, vm};

const COMPILER_STACK: usize = 4 << 20;
const LONGEST_WAIT: Duration = Duration::from_millis(100);
/// A program that has asked for no code for so long is warm, and a stall would cost it more than some interpreting.
const QUIET: Duration = Duration::from_millis(500);
/// It then gives so many requests the short wait. More than that mean that it is warming up to other work.
const STRAGGLERS: u64 = 8;
const SHORT_WAIT: Duration = Duration::from_millis(2);
/// So many requests for each thread may wait before another thread starts.
const BACKLOG: usize = 8;
/// Up to so many threads, and to half the CPUs.
const MOST_THREADS: usize = 4;

/// What to compile.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub method: &'static Method,
    /// For code that takes over an interpreted frame, the instruction at which it does. Its one argument is the frame.
    pub loop_header: Option<u32>,
    /// Whether the code may leave out what the profile has never seen.
    pub speculates: bool,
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
    /// It was compiled for one CPU, or for several that need fewer fences.
    SeveralCpus,
    MissingFeature(&'static str),
}

pub trait Compiler: Send + Sync {
    /// Runs on a thread of the compiler's. It polls or is in the native state often enough to keep other threads punctual.
    fn compile(&self, thread: &Thread, request: &Request) -> Result<Compilation, Bailout>;

    /// Runs in the pause of a restore, when nothing is being compiled. Later code is for the new machine.
    fn adapt_to_machine(&self) -> Option<Misfit>;
}

pub(crate) struct Broker {
    pub compiler: Box<dyn Compiler>,
    always_waits: bool,
    queue: Mutex<Queue>,
    /// Woken when a request has come, and when one is done.
    submitted: WaitQueue,
    finished: WaitQueue,
}

#[derive(Default)]
struct Queue {
    waiting: Vec<Entry>,
    /// The tickets of the requests that are being compiled.
    in_work: Vec<u64>,
    tickets: u64,
    pace: Pace,
    threads: usize,
}

/// Tells a program that is warming up from one that asks for code now and then.
#[derive(Default)]
struct Pace {
    last_request: Option<Duration>,
    stragglers_left: u64,
}

impl Pace {
    /// How long a thread may wait for the request that it makes now.
    fn admit(&mut self, now: Duration) -> Duration {
        if self.last_request.replace(now).is_some_and(|last| now.saturating_sub(last) > QUIET) {
            self.stragglers_left = STRAGGLERS;
        }
        let Some(left) = self.stragglers_left.checked_sub(1) else { return LONGEST_WAIT };
        self.stragglers_left = left;
        SHORT_WAIT
    }
}

struct Entry {
    request: Request,
    ticket: u64,
    /// The uptime and the method's heat when it was submitted.
    since: (Duration, u32),
}

impl Queue {
    fn is_idle(&self) -> bool {
        self.waiting.is_empty() && self.in_work.is_empty()
    }

    fn holds(&self, ticket: u64) -> bool {
        self.in_work.contains(&ticket) || self.waiting.iter().any(|entry| entry.ticket == ticket)
    }

    /// Takes the request whose method has been interpreted at the highest rate while it waited; of equals, the oldest.
    fn take(&mut self) -> Option<Entry> {
        let now = vm().platform.uptime();
        let rate = |&Entry { request, since: (time, heat), .. }: &Entry| {
            let gained = request.heat().saturating_sub(heat);
            (u64::from(gained) << 20) / (now.saturating_sub(time).as_micros() as u64 + 100)
        };
        let hottest = (0..self.waiting.len()).rev().max_by_key(|&position| rate(&self.waiting[position]))?;
        let entry = self.waiting.remove(hottest);
        self.in_work.push(entry.ticket);
        Some(entry)
    }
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
    /// Gives the compiler a moment to finish what it has begun, since no class is unloaded while it has work. What nobody
    /// waits for and it has not begun is put off.
    pub fn wait_for_compiler(&self) {
        let Some(broker) = vm().broker.as_ref().filter(|_| !self.is_compiler.get()) else { return };
        broker.finished.wait_until(self, Some(vm().platform.uptime() + 10 * LONGEST_WAIT), || {
            let mut queue = broker.queue.lock();
            if !broker.always_waits {
                queue.waiting.drain(..).for_each(|entry| entry.request.postpone());
            }
            queue.is_idle()
        });
    }
}

impl Broker {
    pub fn new(compiler: Box<dyn Compiler>, options: &Options) -> Self {
        Self {
            compiler,
            always_waits: options.execution_mode == ExecutionMode::Compiled || options.compile_threshold.is_some(),
            queue: Mutex::default(),
            submitted: WaitQueue::new(),
            finished: WaitQueue::new(),
        }
    }

    pub fn is_idle(&self) -> bool {
        self.queue.lock().is_idle()
    }

    /// It is a safepoint.
    pub(super) fn submit(&'static self, thread: &Thread, request: Request) {
        let (now, mut queue) = (vm().platform.uptime(), self.queue.lock());
        let most = (vm().platform.scheduler().cpu_count() / 2).clamp(1, MOST_THREADS);
        if queue.threads < most && queue.waiting.len() >= BACKLOG * queue.threads {
            queue.threads += usize::from(vm().threads.spawn(COMPILER_STACK, |thread| self.serve(thread)).is_ok());
        }
        if thread.is_compiler.get() || queue.threads == 0 {
            return request.postpone();
        }
        let (was_idle, ticket, patience) = (queue.is_idle(), queue.tickets, queue.pace.admit(now));
        queue.tickets += 1;
        queue.waiting.push(Entry { request, ticket, since: (now, request.heat()) });
        let has_idle_thread = queue.in_work.len() < queue.threads;
        drop(queue);
        if has_idle_thread {
            self.submitted.wake_all();
        }
        if self.always_waits || was_idle && !vm().is_multiprocessor() {
            let deadline = (!self.always_waits).then_some(now + patience);
            self.finished.wait_until(thread, deadline, || !self.queue.lock().holds(ticket));
        }
    }

    fn serve(&self, thread: &Thread) {
        thread.is_compiler.set(true);
        loop {
            let mut taken = None;
            self.submitted.wait_until(thread, None, || {
                taken = self.queue.lock().take();
                taken.is_some()
            });
            let (Entry { request, ticket, .. }, start) = (taken.expect("the wait has no end"), vm().platform.uptime());
            self.compile(thread, request);
            vm().statistics.compilations.add(vm().platform.uptime() - start);
            self.queue.lock().in_work.retain(|&other| other != ticket);
            self.finished.wake_all();
        }
    }

    fn compile(&self, thread: &Thread, request: Request) {
        let start = vm().platform.uptime();
        let compilation = match self.compiler.compile(thread, &request) {
            Ok(compilation) => compilation,
            Err(Bailout::OutOfMemory) => return request.postpone_for_memory(),
            Err(Bailout::Unfit(reason)) => return request.log(format_args!("stays interpreted: {reason}")),
        };
        let size = compilation.code.len();
        let mut address = 0;
        let installed = vm().code.install(request, compilation, |code| {
            address = code.region.start;
            request.publish(code);
        });
        match installed {
            Ok(()) => {}
            Err(InstallError::Outdated) => return request.postpone(),
            Err(InstallError::OutOfMemory) => return request.postpone_for_memory(),
        }
        let time = (vm().platform.uptime() - start).as_secs_f64() * 1e3;
        request.log(format_args!("compiled to {size} bytes in {time:.2}ms"));
        if vm().options.perf_map {
            vm().print_error(format_args!("{address:x} {size:x} {:?}\n", request.method));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_requests_after_a_quiet_spell_get_the_short_wait() {
        let mut pace = Pace::default();
        let mut waits = |from: u64| Vec::from_iter((from..from + 20).map(|at| pace.admit(Duration::from_millis(at))));
        assert_eq!(waits(9000), [LONGEST_WAIT; 20]);
        assert_eq!(waits(9400), [LONGEST_WAIT; 20]);
        assert_eq!(waits(11_000), [[SHORT_WAIT; 8].as_slice(), &[LONGEST_WAIT; 12]].concat());
    }
}
