//! Signals as interrupts and CPU exceptions.
//!
//! An interrupt's handler runs on the stack of the thread that it meets, where Linux has saved every register, and
//! masks nothing. So it can switch threads like any function, and return much later.

use core::ffi::{c_int, c_void};
use core::ptr::null_mut;
use core::sync::atomic::AtomicU32;

use super::{Errno, require};
use crate::cpu::{self, Events};
use crate::report::{self, Registers};

// Debuggers pass these two on without stopping.
pub const TIMER: c_int = libc::SIGALRM;
pub const DEVICE: c_int = libc::SIGIO;

const FAULTS: [(c_int, &str); 6] = [
    (libc::SIGABRT, "abort"),
    (libc::SIGSEGV, "page fault"),
    (libc::SIGBUS, "bus error"),
    (libc::SIGILL, "undefined instruction"),
    (libc::SIGFPE, "arithmetic error"),
    (libc::SIGTRAP, "breakpoint"),
];

pub fn install() {
    /// Reports have their own stack, since the fault may be a stack overflow.
    static mut FAULT_STACK: [u8; FAULT_STACK_SIZE] = [0; FAULT_STACK_SIZE];
    const FAULT_STACK_SIZE: usize = 64 * 1024;

    let handle = |signal: c_int, handler: usize, flags: c_int| {
        // SAFETY: zero is a valid `sigaction`, and each handler has the signature that its flags call for.
        unsafe {
            let action = libc::sigaction { sa_sigaction: handler, sa_flags: flags, ..core::mem::zeroed() };
            require(libc::sigaction(signal, &action, null_mut()), "handle signals");
        }
    };
    let stack = libc::stack_t { ss_sp: (&raw mut FAULT_STACK).cast(), ss_flags: 0, ss_size: FAULT_STACK_SIZE };
    // SAFETY: nothing else uses the stack.
    require(unsafe { libc::sigaltstack(&stack, null_mut()) }, "handle signals");
    for (signal, _) in FAULTS {
        handle(signal, on_fault as *const () as usize, libc::SA_SIGINFO | libc::SA_ONSTACK);
    }
    for signal in [TIMER, DEVICE] {
        handle(signal, on_interrupt as *const () as usize, libc::SA_NODEFER | libc::SA_RESTART);
    }
    handle(libc::SIGPIPE, libc::SIG_IGN, 0);
    change_mask(libc::SIG_UNBLOCK);
}

fn change_mask(how: c_int) {
    // SAFETY: the calls fill in and read a set that is ours.
    unsafe {
        let mut set = core::mem::zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, TIMER);
        libc::sigaddset(&mut set, DEVICE);
        libc::pthread_sigmask(how, &set, null_mut());
    }
}

/// A Linux thread that `work` starts inherits the mask, and so never gets an interrupt.
pub fn with_interrupts_masked<T>(work: impl FnOnce() -> T) -> T {
    change_mask(libc::SIG_BLOCK);
    let result = work();
    change_mask(libc::SIG_UNBLOCK);
    result
}

/// Sleeps until an interrupt has changed `word`.
pub fn sleep_while_zero(word: &AtomicU32) {
    // SAFETY: it only reads the word, which it does again when it restarts after a handler.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG, 0, 0usize) };
}

extern "C" fn on_interrupt(signal: c_int) {
    let errno = Errno::last();
    cpu::interrupt(if signal == TIMER { Events::TIMER } else { Events::DEVICE });
    errno.restore();
}

extern "C" fn on_fault(signal: c_int, information: &libc::siginfo_t, context: *const c_void) {
    if signal == libc::SIGABRT && crate::heap::has_failed() {
        report::out_of_memory();
    }
    // SAFETY: Linux passes the interrupted context, and the address is a plain number whatever the signal.
    let (context, address) = unsafe { (&(*context.cast::<libc::ucontext_t>()).uc_mcontext, information.si_addr()) };
    #[cfg(target_arch = "x86_64")]
    let registers = Registers {
        program_counter: context.gregs[libc::REG_RIP as usize] as usize,
        frame_pointer: context.gregs[libc::REG_RBP as usize] as usize,
        names: "r8 r9 r10 r11 r12 r13 r14 r15 rdi rsi rbp rbx rdx rax rcx rsp",
        values: &context.gregs.map(|value| value as usize),
    };
    #[cfg(target_arch = "aarch64")]
    let registers = Registers {
        program_counter: context.pc as usize,
        frame_pointer: context.regs[29] as usize,
        names: crate::arch::REGISTER_NAMES,
        values: &core::array::from_fn::<_, 32, _>(|index| *context.regs.get(index).unwrap_or(&context.sp) as usize),
    };
    let what = FAULTS.iter().find(|fault| fault.0 == signal).map_or("signal", |fault| fault.1);
    report::fault(format_args!("{what} at address {:#x}", address as usize), &registers)
}
