//! Threads: starting, blocking and waking them, on any number of CPUs.
//!
//! Each CPU has a [`dispatcher`] with its own [`queues`] and timer, a thread that is [`running`], and an [`idle`] loop
//! that steals from the others. [`world`] stops them all.

mod devices;
mod dispatcher;
mod idle;
mod queues;
mod records;
mod running;
#[cfg(target_os = "none")]
mod suspension;
mod waiting;
mod world;

use alloc::boxed::Box;
use core::sync::atomic::AtomicUsize;
use core::time::Duration;

pub use devices::{announce_interrupt, wait_for_device};
use ibrik_platform::ThreadId;
pub use idle::run as idle;
use queues::NEVER;
use records::State;
pub use running::serve;
#[cfg(target_os = "none")]
pub use suspension::{resume, suspend};
pub use world::{in_parallel, stop_the_world};

use crate::cpu::{self, CriticalSection};
use crate::{arch, machine};

pub type Task = Box<dyn FnOnce() + Send>;

/// Starts the first thread on the stack below `stack_top`, and makes the caller this CPU's idle loop.
///
/// # Safety
/// As for [`spawn`].
pub unsafe fn run(stack_top: usize, first: Task) -> ! {
    // SAFETY: the caller's promise.
    unsafe { spawn(stack_top, first, Box::new(|| ())) };
    idle()
}

/// # Safety
/// `stack_top` is 16-byte aligned, with enough memory committed below it until `exited` runs.
pub unsafe fn spawn(stack_top: usize, body: Task, exited: Task) -> ThreadId {
    let (thread, tasks) = (records::take(), Box::into_raw(Box::new([body, exited])));
    // SAFETY: the caller's promise.
    thread.stack_pointer.set(unsafe { arch::prepare_stack(stack_top, thread_main, tasks as usize) });
    let section = CriticalSection::enter();
    let mut dispatcher = dispatcher::home_of(thread, &section).bring_here(thread);
    dispatcher.queues.wake(thread);
    dispatcher.announce();
    thread.id()
}

/// # Safety
/// It is a new thread's first code, and `tasks` is the box that [`spawn`] has made for it.
unsafe extern "C" fn thread_main(tasks: usize) -> ! {
    // SAFETY: the caller's promise.
    let [body, exited] = *unsafe {
        running::finish_switch(core::ptr::null(), core::ptr::null(), false, &CriticalSection::inherit());
        Box::from_raw(tasks as *mut [Task; 2])
    };
    body();

    let section = CriticalSection::enter();
    running::local(&section).ended.set(Some((running::caller(&section), exited)));
    running::switch_to(None, dispatcher::local(&section));
    unreachable!("a thread runs after its end");
}

/// In the idle loop it gives an id that no thread has.
pub fn current() -> ThreadId {
    running::thread(&CriticalSection::enter()).map_or(ThreadId(0), |thread| thread.id())
}

pub fn park(deadline: Option<Duration>) {
    let until = deadline.and_then(|deadline| deadline.as_nanos().try_into().ok()).unwrap_or(NEVER);
    let section = CriticalSection::enter();
    let thread = running::caller(&section);
    let mut dispatcher = dispatcher::local(&section);
    if thread.permit.take() || (until != NEVER && until <= machine::uptime()) {
        return;
    }
    thread.state.set(State::Parked { until });
    dispatcher.queues.add_deadline(thread, until);
    dispatcher.interrupt_by(until);
    running::block(dispatcher);
}

pub fn unpark(id: ThreadId) {
    let Some(thread) = records::find(id) else { return };
    let section = CriticalSection::enter();
    let mut home = dispatcher::home_of(thread, &section);
    if thread.id() != id {
        return;
    }
    let State::Parked { until } = thread.state.get() else { return thread.permit.set(true) };
    home.queues.remove_deadline(thread, until);
    let mut dispatcher = home.bring_here(thread);
    dispatcher.queues.wake(thread);
    dispatcher.announce();
}

pub fn yield_now() {
    // A thread that yields in a loop may be waiting for another CPU.
    if !running::give_way(&CriticalSection::enter()) && cpu::count() > 1 {
        cpu::relax_lightly();
    }
}

pub fn yield_if_asked() {
    running::answer(&CriticalSection::enter());
}

/// # Safety
/// `word` is null or stays valid until it is replaced or the thread ends.
pub unsafe fn set_poll_word(word: *const AtomicUsize) {
    let section = CriticalSection::enter();
    let running = running::local(&section);
    running.poll_word.set(word);
    running.raise_poll_word_if_asked();
}

/// # Safety
/// As for [`set_poll_word`].
pub unsafe fn set_cpu_word(word: *const AtomicUsize) {
    // SAFETY: the caller's promise.
    unsafe { running::local(&CriticalSection::enter()).set_cpu_word(word) }
}

pub fn poll_word() -> *const AtomicUsize {
    running::local(&CriticalSection::enter()).poll_word.get()
}

/// For a handler: whether it has met a thread, or a share of a pause's work.
pub fn has_work() -> bool {
    running::interrupted().is_some() || world::has_job()
}

/// For a handler or a report: the word of the thread that it has met, unless that may be half switched.
///
/// # Safety
/// That thread does not go on while the reference is used.
pub unsafe fn interrupted_poll_word<'a>() -> Option<&'a AtomicUsize> {
    let word = running::interrupted().filter(|_| !dispatcher::is_locked_here())?;
    // SAFETY: the word stays valid until its thread replaces it or ends, and the caller keeps it from both.
    unsafe { word.as_ref() }
}

/// A pause interrupts a pre-emptible thread like any other, so a thread that gets here is in no other CPU's pause.
pub fn set_preemptible(preemptible: bool) {
    // The section keeps the compiler from moving the caller's memory accesses across the change.
    let section = CriticalSection::enter();
    running::local(&section).is_preemptible.set(preemptible);
    if preemptible {
        running::answer(&section);
    }
}
