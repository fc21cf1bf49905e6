//! Linux threads as CPUs.

use core::ffi::{c_int, c_void};
use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicI32, AtomicU32};

use super::{clock, require, signals};
use crate::cpu::{self, PerCpu, per_cpu};
use crate::{arch, scheduler};

/// Each CPU's Linux thread. A CPU that another finds without one has yet to look at its events: both sides are `SeqCst`.
static THREADS: PerCpu<AtomicI32> = per_cpu!(AtomicI32::new(0));

/// Written once, before another CPU starts.
static CAN_SYNCHRONIZE: AtomicBool = AtomicBool::new(false);

/// Makes the calling Linux thread a CPU that takes interrupts.
///
/// # Safety
/// The index is below the count of CPUs. It and the stack are this thread's alone, for good.
pub unsafe fn join(index: usize, fault_stack: *mut signals::FaultStack) {
    // SAFETY: the caller's promise; `gettid` cannot fail.
    unsafe {
        arch::set_cpu_index(index);
        let thread = libc::gettid();
        THREADS[index].store(thread, SeqCst);
        clock::create_timer(thread);
        signals::listen(fault_stack);
    }
}

/// Starts CPUs until there are `count`.
///
/// # Safety
/// It is called once.
pub unsafe fn start_cpus(count: usize) {
    /// # Safety
    /// No other CPU has the index.
    unsafe extern "C" fn run(index: *mut c_void) -> *mut c_void {
        let mut fault_stack = MaybeUninit::uninit();
        // SAFETY: the caller's promise, and this frame never ends.
        unsafe { join(index as usize, fault_stack.as_mut_ptr()) };
        scheduler::idle()
    }

    cpu::set_count(count);
    if count == 1 {
        return;
    }

    let registration = membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE);
    CAN_SYNCHRONIZE.store(registration == 0, Relaxed);
    // On x86_64, instruction fetch sees every store without it.
    if cfg!(target_arch = "aarch64") {
        require(registration, "share code between CPUs (it needs Linux 4.16)");
    }
    for index in 1..count {
        // SAFETY: `run` begins by making its thread the CPU with this index.
        unsafe { signals::start_thread(run, index, format_args!("start {count} CPUs")) };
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

/// Linux keeps the CPUs' translations and instructions up to date.
pub fn catch_up() {}
