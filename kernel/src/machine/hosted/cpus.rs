//! Linux threads as CPUs.

use core::ffi::{c_int, c_void};
use core::mem::MaybeUninit;
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicI32, AtomicU32};

use super::{Errno, clock, require, signals};
use crate::cpu::{self, PerCpu, per_cpu};
use crate::{arch, report, scheduler};

/// Each CPU's Linux thread. A CPU that another finds without one has yet to look at its events: both sides are `SeqCst`.
static THREADS: PerCpu<AtomicI32> = per_cpu!(AtomicI32::new(0));

// Both are written once, before another CPU starts.
static HAS_TOO_FEW_CORES: AtomicBool = AtomicBool::new(false);
static CAN_SYNCHRONIZE: AtomicBool = AtomicBool::new(false);

/// Makes the calling Linux thread a CPU that takes interrupts.
pub fn join(index: usize, fault_stack: *mut signals::FaultStack) {
    arch::set_cpu_index(index);
    // SAFETY: the call has no arguments, and cannot fail.
    let thread = unsafe { libc::gettid() };
    THREADS[index].store(thread, SeqCst);
    clock::create_timer(thread);
    signals::listen(fault_stack);
}

/// Starts CPUs until there are `count`.
pub fn start_cpus(count: usize) {
    extern "C" fn run(index: *mut c_void) -> *mut c_void {
        let mut fault_stack = MaybeUninit::uninit();
        join(index as usize, fault_stack.as_mut_ptr());
        scheduler::idle()
    }

    cpu::set_count(count);
    if count == 1 {
        return;
    }
    HAS_TOO_FEW_CORES.store(count > core_count(), Relaxed);
    let registration = membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE);
    CAN_SYNCHRONIZE.store(registration == 0, Relaxed);
    // On x86_64, instruction fetch sees every store without it.
    if cfg!(target_arch = "aarch64") {
        require(registration, "share code between CPUs (it needs Linux 4.16)");
    }
    for index in 1..count {
        // SAFETY: the thread takes no interrupt before it has its own index.
        let start = || unsafe { libc::pthread_create(&mut 0, null_mut(), run, index as *mut c_void) };
        match signals::with_interrupts_masked(start) {
            0 => {}
            error => report::refuse(format_args!("cannot start {count} CPUs: {}", Errno(error))),
        }
    }
}

fn core_count() -> usize {
    // SAFETY: zero is the empty set, which the call fills.
    unsafe {
        let mut cores = core::mem::zeroed();
        let is_known = libc::sched_getaffinity(0, size_of::<libc::cpu_set_t>(), &mut cores) == 0;
        if is_known { libc::CPU_COUNT(&cores) as usize } else { usize::MAX }
    }
}

fn membarrier(command: c_int) -> libc::c_long {
    // SAFETY: the call takes no pointer.
    unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) }
}

/// Makes the other CPUs drop the instructions that they have fetched.
pub fn synchronize_cores() {
    if CAN_SYNCHRONIZE.load(Relaxed) {
        membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE);
    }
}

pub fn interrupt_cpu(cpu: usize) {
    match THREADS[cpu].load(SeqCst) {
        0 => {}
        // SAFETY: the thread is one of this process, and handles the signal. The first CPU's id is the process's.
        thread => drop(unsafe { libc::syscall(libc::SYS_tgkill, THREADS[0].load(Relaxed), thread, signals::CALL) }),
    }
}

fn futex(word: &AtomicU32, operation: c_int, value: u32) {
    // SAFETY: it only reads the word.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation | libc::FUTEX_PRIVATE_FLAG, value, 0usize) };
}

/// Sleeps until an interrupt or another CPU has changed `word`, which Linux reads again after a handler.
pub fn sleep_while_zero(word: &AtomicU32) {
    futex(word, libc::FUTEX_WAIT, 0);
}

/// Ends a CPU's [`sleep_while_zero`], for much less than a signal costs.
pub fn wake_cpu(_cpu: usize, word: &AtomicU32) {
    futex(word, libc::FUTEX_WAKE, 1);
}

/// One turn of a spin wait. Now and then it offers the core to Linux, since the awaited CPU may be waiting for it.
pub fn relax() {
    /// It only paces the offers, so a lost count does no harm.
    static TURNS: PerCpu<AtomicU32> = per_cpu!(AtomicU32::new(0));
    let turns = TURNS.local();
    let turn = turns.load(Relaxed) + 1;
    if turn < if HAS_TOO_FEW_CORES.load(Relaxed) { 32 } else { 4096 } {
        turns.store(turn, Relaxed);
        return core::hint::spin_loop();
    }
    turns.store(0, Relaxed);
    // SAFETY: the call has no arguments.
    unsafe { libc::sched_yield() };
}
