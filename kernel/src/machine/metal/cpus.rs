//! Starting the other CPUs, and making them all forget stale translations and instructions.
//!
//! The CPU that asks for that waits for every other that is awake; a sleeper catches up when it wakes. A CPU answers in
//! its interrupt handler and in every spin wait, so neither a lock nor masked interrupts can make two wait for each other.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

use ibrik_platform::Region;

use super::{clock, memory};
use crate::cpu::{self, CriticalSection, Padded, PerCpu, per_cpu};
use crate::memory::Claimant;
use crate::memory::layout::{CPU_STACK_SLOT, CPU_STACKS};
use crate::{arch, report, scheduler};

/// For parallel work, the idle loop below it and interrupts on top.
const STACK_SIZE: usize = 96 * 1024;
pub const EXCEPTION_STACK_SIZE: usize = 32 * 1024;
const START_LIMIT_NANOSECONDS: u64 = 10_000_000_000;

/// How many CPUs take interrupts. Each releases what it has set up.
static STARTED: AtomicUsize = AtomicUsize::new(1);

/// Counts the requests to synchronise. A request releases the changes that it is about.
static EPOCH: Padded<AtomicU64> = Padded(AtomicU64::new(0));

/// The last request that each CPU has met, inverted, so that zero means one that sleeps or has yet to start. A CPU
/// that wakes writes here and then reads [`EPOCH`], and a request does the reverse: `SeqCst` makes one see the other.
static MET: PerCpu<AtomicU64> = per_cpu!(AtomicU64::new(0));

/// Starts the CPUs with these hardware ids, but for the running one, and returns when they all take interrupts.
pub fn start_cpus(ids: impl Iterator<Item = u64> + Clone) {
    let others = ids.filter(|&id| id != arch::hardware_id());
    cpu::set_count(others.clone().count() + 1);
    if cpu::count() == 1 {
        return;
    }
    MET.local().store(!0, SeqCst);
    for index in 1..cpu::count() {
        let stack = Region::new(CPU_STACKS.start + (index + 1) * CPU_STACK_SLOT - STACK_SIZE, STACK_SIZE);
        crate::memory::commit(stack, Claimant::Program).unwrap_or_else(|_| report::out_of_memory());
    }
    // SAFETY: each CPU starts once, and its stack is committed in these tables.
    unsafe { arch::launch_cpus(others, memory::root_table()) };
    let deadline = clock::uptime() + START_LIMIT_NANOSECONDS;
    while let started = STARTED.load(Acquire)
        && started < cpu::count()
    {
        if clock::uptime() > deadline {
            report::refuse(format_args!("only {started} of the machine's {} CPUs have started", cpu::count()));
        }
        clock::compare_counters();
        cpu::relax();
    }
}

/// Where the entry code takes another CPU, with the kernel's page tables, its stack, and interrupts masked.
///
/// # Safety
/// Only that code calls it, with the CPU's own index.
pub unsafe extern "C" fn other_cpu_main(index: usize) -> ! {
    // SAFETY: the caller's promise.
    unsafe { arch::set_cpu_index(index) };
    let section = CriticalSection::enter();
    arch::init_local_interrupts();
    MET.local().store(!0, SeqCst);
    arch::init_exceptions(memory::allocate_contiguous(EXCEPTION_STACK_SIZE));
    (0..16).for_each(|_| clock::compare_counters());
    arch::unmask_interrupts();
    STARTED.fetch_add(1, Release);
    drop(section);
    scheduler::idle()
}

/// Has every other CPU drop its translations, where hardware does not see to that, and the instructions it has fetched.
pub fn synchronize_others() {
    if cpu::count() == 1 {
        return;
    }
    let _section = CriticalSection::enter();
    let epoch = EPOCH.0.fetch_add(1, SeqCst) + 1;
    let is_behind = |&cpu: &usize| !MET[cpu].load(SeqCst) < epoch;
    // This CPU has seen to its own request, but not to others that came before.
    let _ = MET.local().compare_exchange(!(epoch - 1), !epoch, SeqCst, Relaxed);
    cpu::others().filter(is_behind).for_each(arch::interrupt_cpu);
    while cpu::others().any(|cpu| is_behind(&cpu)) {
        cpu::relax();
    }
}

/// Meets the requests that have come. The caller stays on its CPU.
#[inline]
pub fn catch_up() {
    let (met, epoch) = (MET.local(), EPOCH.0.load(SeqCst));
    // A handler in between may have met a later request, which must not be forgotten.
    if !met.load(Relaxed) < epoch {
        arch::resynchronize();
        met.fetch_min(!epoch, SeqCst);
    }
}

/// Sleeps until `deadline` or an interrupt, unless interrupts are masked. The caller is in a section.
pub fn nap(deadline: u64) {
    if arch::are_interrupts_unmasked() {
        // The scheduler sets the timer anew whenever it has fired.
        sleep(|| {
            clock::set_timer(deadline);
            true
        });
    }
}

/// Sleeps until an interrupt if `prepare`, which no interrupt disturbs, says so. The caller is in a section, so the
/// handler touches only the image and the stack.
fn sleep(prepare: impl FnOnce() -> bool) {
    let met = MET.local().swap(0, SeqCst);
    arch::sleep_if(prepare);
    // QEMU would let the next load overtake a mere store.
    MET.local().swap(met, SeqCst);
    catch_up();
}

/// Sleeps until an interrupt, unless one has already changed `word`.
pub fn sleep_while_zero(word: &AtomicU32) {
    sleep(|| word.load(Relaxed) == 0);
}

pub fn wake_cpu(cpu: usize, _word: &AtomicU32) {
    arch::interrupt_cpu(cpu);
}
