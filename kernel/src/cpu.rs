//! Per-CPU data, and the critical sections that keep interrupts away from kernel state.
//!
//! The kernel does not mask interrupts to protect its data. A handler only records its [`Events`]; they are served
//! at once if the CPU is outside every critical section, and otherwise when it leaves the last one. So a critical
//! section costs two plain stores on every board, and whoever serves an event may take any lock.
//!
//! The atomics here are shared only between a CPU and its own handlers: `Relaxed` and compiler fences order them.

use core::marker::PhantomData;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicU32, compiler_fence};

use crate::scheduler;

/// How many CPUs run.
pub const COUNT: usize = 1;

pub fn count() -> usize {
    COUNT
}

/// One turn of a spin wait.
pub fn relax() {
    core::hint::spin_loop();
}

/// The running CPU. The answer holds until the thread is switched out.
#[inline(always)]
pub fn index() -> usize {
    0
}

/// One value for each CPU.
pub struct PerCpu<T>(pub [T; COUNT]);

impl<T> PerCpu<T> {
    #[inline(always)]
    pub fn local(&self) -> &T {
        &self.0[index()]
    }
}

bitflags::bitflags! {
    /// Why a CPU was interrupted.
    #[derive(Clone, Copy)]
    pub struct Events: u32 {
        const TIMER = 1;
        const DEVICE = 2;
    }
}

#[repr(align(64))]
struct Interrupts {
    depth: AtomicU32,
    pending: AtomicU32,
}

static INTERRUPTS: PerCpu<Interrupts> =
    PerCpu([const { Interrupts { depth: AtomicU32::new(0), pending: AtomicU32::new(0) } }; COUNT]);

/// While one exists, this CPU serves no event and so keeps its thread.
pub struct CriticalSection(PhantomData<*const ()>);

impl CriticalSection {
    #[inline(always)]
    pub fn enter() -> Self {
        let depth = &INTERRUPTS.local().depth;
        depth.store(depth.load(Relaxed) + 1, Relaxed);
        compiler_fence(SeqCst);
        Self(PhantomData)
    }

    /// Takes over the section that the thread before this one entered to switch here.
    ///
    /// # Safety
    /// That section is open, and nothing else ends it.
    pub unsafe fn inherit() -> Self {
        Self(PhantomData)
    }

    /// Whether no other section encloses this one.
    pub fn is_outermost(&self) -> bool {
        INTERRUPTS.local().depth.load(Relaxed) == 1
    }

    /// Sleeps until an event is pending.
    pub fn wait_for_event(&self) {
        crate::machine::sleep_while_zero(&INTERRUPTS.local().pending);
    }
}

impl Drop for CriticalSection {
    #[inline(always)]
    fn drop(&mut self) {
        if leave() {
            serve_events();
        }
    }
}

/// Ends a section, and tells whether there are events to serve now.
#[inline(always)]
fn leave() -> bool {
    let interrupts = INTERRUPTS.local();
    compiler_fence(SeqCst);
    let depth = interrupts.depth.load(Relaxed) - 1;
    interrupts.depth.store(depth, Relaxed);
    compiler_fence(SeqCst);
    interrupts.pending.load(Relaxed) != 0 && depth == 0
}

/// It loops where dropping the section would recurse, so that a burst of events needs no more stack than one.
#[cold]
fn serve_events() {
    loop {
        let section = CriticalSection::enter();
        scheduler::serve(Events::from_bits_retain(INTERRUPTS.local().pending.swap(0, Relaxed)), &section);
        core::mem::forget(section);
        if !leave() {
            return;
        }
    }
}

/// What an interrupt handler calls, with all registers saved and interrupts unmasked. It may switch threads.
pub fn interrupt(events: Events) {
    let _section = CriticalSection::enter();
    INTERRUPTS.local().pending.fetch_or(events.bits(), Relaxed);
}
