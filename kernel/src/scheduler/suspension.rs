//! Stopping all threads for a snapshot, and letting them go on in another machine.
//!
//! Only the threads' records are saved. The queues follow from them, so the number of CPUs may change.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use ibrik_platform::{PAGE_SIZE, ThreadId};

use super::records::{self, State, Thread};
use super::{dispatcher, idle, running, world};
use crate::cpu::{self, CriticalSection};
use crate::memory::layout::holds_stacks;
use crate::{arch, machine};

/// The thread that has stopped the world. It is written before the snapshot, and read in another boot.
#[unsafe(link_section = ".data.saved")]
static SUSPENDER: AtomicU64 = AtomicU64::new(0);

type Save<'a> = &'a dyn Fn() -> core::convert::Infallible;

/// Within a pause, runs `save` while no thread and no other CPU does. It returns after [`resume`], still in the pause.
pub fn suspend(save: Save) {
    /// # Safety
    /// Every thread is switched out for good, and `save` points to a [`Save`] on the stack of one.
    unsafe extern "C" fn run(save: usize) -> ! {
        // SAFETY: the caller's promise.
        unsafe {
            records::in_use().for_each(|thread| clear_unused_stack(thread));
            match (*(save as *const Save))() {}
        }
    }

    world::freeze_others();
    let section = CriticalSection::enter();
    let (thread, running) = (running::caller(&section), running::local(&section));
    let (poll_word, cpu_word) = (running.poll_word.get(), running.cpu_word.get());
    SUSPENDER.store(thread.id().0, Relaxed);
    // SAFETY: the idle loop uses nothing below its stack pointer. It is an ordinary switch that comes back.
    unsafe {
        let below_idle = arch::prepare_stack(running.idle_stack_pointer.get() & !15, run, &raw const save as usize);
        arch::switch(thread.stack_pointer.as_ptr(), below_idle);
        running::finish_switch(poll_word, cpu_word, false, &section);
    }

    world::resume_pause(&section);
    let mut dispatcher = dispatcher::local(&section);
    for other in records::in_use().filter(|&other| other != thread) {
        other.move_to(cpu::index());
        if let State::Parked { until } = other.state.get() {
            dispatcher.queues.add_deadline(other, until);
            dispatcher.interrupt_by(until);
        } else {
            // A thread that waits for a device looks at the new one.
            other.state.set(State::Runnable);
            dispatcher.queues.enqueue(other);
        }
    }
    dispatcher.announce();
}

/// Pages of zeros take no room in a snapshot.
///
/// # Safety
/// The thread is switched out.
unsafe fn clear_unused_stack(thread: Thread) {
    let mut page = thread.stack_pointer.get() / PAGE_SIZE * PAGE_SIZE - PAGE_SIZE;
    while holds_stacks(page) && machine::is_mapped(page) {
        // SAFETY: a stack has unmapped addresses below it, and a thread that is switched out uses nothing below its
        // stack pointer.
        unsafe { (page as *mut u8).write_bytes(0, PAGE_SIZE) };
        page -= PAGE_SIZE;
    }
}

/// Lets [`suspend`] return, and makes the caller this CPU's idle loop. A snapshot has just been restored.
pub fn resume() -> ! {
    let thread = records::find(ThreadId(SUSPENDER.load(Relaxed))).expect("a thread has made the snapshot");
    thread.move_to(cpu::index());
    let section = CriticalSection::enter();
    let mut dispatcher = dispatcher::local(&section);
    dispatcher.queues.wake(thread);
    dispatcher.announce();
    drop(dispatcher);
    drop(section);
    idle::run()
}
