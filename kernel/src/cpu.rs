//! Per-CPU data, the critical sections that keep interrupts away from kernel state, and calls between CPUs.
//!
//! The kernel does not mask interrupts to protect its data. A handler only records its [`Events`]; they are served
//! at once if the CPU is outside every critical section, and otherwise when it leaves the last one. So a critical
//! section costs two plain stores on every board, and whoever serves an event may take any lock.
//!
//! A pre-emptible thread can move to another CPU at any instruction outside a section, so only within one does it know
//! where it is.

use core::marker::PhantomData;
use core::ops::{Index, RangeInclusive};
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, compiler_fence, fence};

pub use ibrik_protocol::MOST_CPUS;

use crate::{arch, events, machine, report};

/// It is written before another CPU starts, so `Relaxed` is enough.
static COUNT: AtomicUsize = AtomicUsize::new(1);

/// How many CPUs run.
#[inline(always)]
pub fn count() -> usize {
    COUNT.load(Relaxed)
}

/// The first CPU calls it before it starts the others.
pub fn set_count(count: usize) {
    if !(1..=MOST_CPUS).contains(&count) {
        report::refuse(format_args!("Ibrik runs on 1 to {MOST_CPUS} CPUs, and the machine has {count}: change --cpus"));
    }
    COUNT.store(count, Relaxed);
}

/// The running CPU. The answer holds until the thread is switched out.
#[inline(always)]
pub fn index() -> usize {
    let index = arch::cpu_index();
    // SAFETY: a CPU gets an index below the count.
    unsafe { core::hint::assert_unchecked(index < MOST_CPUS) };
    index
}

/// The other CPUs, beginning with the next one, so that no CPU is always everybody's first choice.
pub fn others() -> impl Iterator<Item = usize> {
    let this = index();
    (this + 1..count()).chain(0..this)
}

/// A value on cache lines of its own. CPUs fetch lines in pairs.
#[repr(C, align(128))]
pub struct Padded<T>(pub T);

/// One value for each CPU.
#[repr(transparent)]
pub struct PerCpu<T>(pub [Padded<T>; MOST_CPUS]);

/// Makes a [`PerCpu`] from a constant.
macro_rules! per_cpu {
    ($value:expr) => {
        $crate::cpu::PerCpu([const { $crate::cpu::Padded($value) }; $crate::cpu::MOST_CPUS])
    };
}
pub(crate) use per_cpu;

impl<T> PerCpu<T> {
    #[inline(always)]
    pub fn local(&self) -> &T {
        &self[index()]
    }
}

impl<T> Index<usize> for PerCpu<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, cpu: usize) -> &T {
        &self.0[cpu].0
    }
}

bitflags::bitflags! {
    /// Why a CPU was interrupted.
    #[derive(Clone, Copy)]
    pub struct Events: u32 {
        const TIMER = 1;
        const DEVICE = 2;
        /// Another CPU has changed what this one should do.
        const ATTENTION = 4;
        /// A thread waits for this CPU while another CPU sleeps.
        const SPARE_WORK = 8;
        const LOW_MEMORY = 16;
        /// The power button, or a request from the host.
        const SIGNAL = 1 << 8;
    }
}

/// What `arch` reaches without knowing the CPU's index.
#[repr(C)]
pub struct Local {
    /// How many critical sections are open. Only the CPU and its own handlers use it: compiler fences order them.
    depth: AtomicU32,
    /// The CPU's index, where the architecture has no register for it.
    #[cfg(target_arch = "x86_64")]
    pub index: AtomicU32,
    /// [`Events`]. The CPU that adds one releases what it has prepared, and the one that serves it acquires that.
    pending: AtomicU32,
    is_asleep: AtomicBool,
}

pub static LOCALS: PerCpu<Local> = per_cpu!(Local {
    depth: AtomicU32::new(0),
    #[cfg(target_arch = "x86_64")]
    index: AtomicU32::new(0),
    pending: AtomicU32::new(0),
    is_asleep: AtomicBool::new(false),
});

/// While one exists, this CPU serves no event and so keeps its thread.
pub struct CriticalSection(PhantomData<*const ()>);

impl CriticalSection {
    #[inline(always)]
    pub fn enter() -> Self {
        arch::increment_depth();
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
        LOCALS.local().depth.load(Relaxed) == 1
    }

    /// Sleeps until an event is pending, unless `is_ready`. Another CPU that makes it ready calls [`wake`].
    pub fn sleep_unless(&self, is_ready: impl Fn() -> bool) {
        let local = LOCALS.local();
        local.is_asleep.store(true, Relaxed);
        // With the fence in `wake`: this CPU sees that it is ready, or the other sees that it sleeps.
        fence(SeqCst);
        if !is_ready() {
            machine::sleep_while_zero(&local.pending);
        }
        local.is_asleep.store(false, Relaxed);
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

/// Ends a section, and tells whether there are events to serve now. A thread that moves in between asks about the
/// wrong CPU, which is harmless: both have just served their events.
#[inline(always)]
fn leave() -> bool {
    let local = LOCALS.local();
    compiler_fence(SeqCst);
    let depth = local.depth.load(Relaxed) - 1;
    local.depth.store(depth, Relaxed);
    compiler_fence(SeqCst);
    local.pending.load(Relaxed) != 0 && depth == 0
}

/// It loops where dropping the section would recurse, so that a burst of events needs no more stack than one.
#[cold]
fn serve_events() {
    loop {
        let section = CriticalSection::enter();
        events::serve(Events::from_bits_retain(LOCALS.local().pending.swap(0, Acquire)), &section);
        core::mem::forget(section);
        if !leave() {
            return;
        }
    }
}

/// Tells whether these are the only events that `cpu` has yet to serve.
fn post(cpu: usize, events: Events) -> bool {
    LOCALS[cpu].pending.fetch_or(events.bits(), AcqRel) == 0
}

/// Has this CPU serve `events` as soon as it is in no section, which may switch threads. An interrupt handler calls it
/// with all registers saved and interrupts unmasked.
pub fn interrupt(events: Events) {
    let _section = CriticalSection::enter();
    post(index(), events);
}

/// As [`interrupt`], for a handler that starts with interrupts masked. It calls `unmask` only if there is something to
/// serve now, so handlers do not pile up on a stack.
#[cfg(target_os = "none")]
pub fn masked_interrupt(events: Events, unmask: fn()) {
    let is_first = post(index(), events);
    if LOCALS.local().depth.load(Relaxed) == 0 && !(is_first && events.is_empty()) {
        let _section = CriticalSection::enter();
        unmask();
    }
}

/// Runs an exception's handler, with interrupts masked, and serves nothing afterwards: an event that another CPU has
/// sent meanwhile still has its interrupt to come.
#[cfg(target_os = "none")]
pub fn without_events<T>(handler: impl FnOnce() -> T) -> T {
    core::mem::forget(CriticalSection::enter());
    let result = handler();
    leave();
    result
}

/// Interrupts another CPU.
pub fn send(cpu: usize, events: Events) {
    post(cpu, events);
    machine::interrupt_cpu(cpu);
}

/// Ends another CPU's [`CriticalSection::sleep_unless`]. It leaves a CPU that is awake alone.
pub fn wake(cpu: usize) {
    // It pairs with the fence in `sleep_unless`.
    fence(SeqCst);
    if LOCALS[cpu].is_asleep.load(Relaxed) && post(cpu, Events::ATTENTION) {
        machine::wake_cpu(cpu, &LOCALS[cpu].pending);
    }
}

/// One turn of a spin wait. A long wait naps, for a quarter of the time that it has lasted, because the awaited CPU may
/// need the host's core that this one has. Yielding the core instead would lose it for a whole slice on a busy host.
pub fn relax() {
    spin_or_nap(true);
}

/// One turn of a loop that may be waiting, or may be getting on with its work. It naps for a small part of the time.
pub fn relax_lightly() {
    spin_or_nap(false);
}

fn spin_or_nap(naps_grow: bool) {
    /// Turns that are further apart belong to different waits.
    const LONGEST_TURN_NANOSECONDS: u64 = 10_000;
    const NAP_NANOSECONDS: RangeInclusive<u64> = 25_000..=250_000;
    /// When each CPU's wait began, and its last turn. Only that CPU uses them.
    static WAITS: PerCpu<[AtomicU64; 2]> = per_cpu!([const { AtomicU64::new(0) }; 2]);

    let _section = CriticalSection::enter();
    machine::catch_up();
    let ([start, last_turn], mut now) = (WAITS.local(), machine::uptime());
    report::check_patience(now);
    if now.wrapping_sub(last_turn.load(Relaxed)) > LONGEST_TURN_NANOSECONDS {
        start.store(now, Relaxed);
    }
    core::hint::spin_loop();
    let nap = now.saturating_sub(start.load(Relaxed)) / 4;
    if nap >= *NAP_NANOSECONDS.start() {
        machine::nap(now + nap.min(*NAP_NANOSECONDS.end()));
        now = machine::uptime();
        if !naps_grow {
            start.store(now, Relaxed);
        }
    }
    last_turn.store(now, Relaxed);
}
