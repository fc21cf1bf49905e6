//! Signals as interrupts and CPU exceptions.
//!
//! An interrupt's handler runs on the stack of the thread that it meets, where Linux has saved every register, and
//! masks nothing. So it can switch threads like any function, and return much later on another CPU.

use core::ffi::{c_int, c_void};
use core::fmt::Display;
use core::ptr::null_mut;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use super::{Errno, require};
use crate::cpu::{self, CriticalSection, Events};
use crate::diagnosis::sampling;
use crate::report::{self, Registers};

// Debuggers pass these on without stopping.
pub const TIMER: c_int = libc::SIGALRM;
pub const DEVICE: c_int = libc::SIGIO;
/// From one CPU to another, which finds the reason among its events.
pub const CALL: c_int = libc::SIGURG;

const INTERRUPTS: [c_int; 6] = [TIMER, DEVICE, CALL, libc::SIGQUIT, libc::SIGUSR1, libc::SIGUSR2];
const STOPS: [c_int; 4] = [libc::SIGHUP, libc::SIGINT, libc::SIGTERM, POWER_BUTTON];
const POWER_BUTTON: c_int = libc::SIGPWR;

/// One bit for each signal that is meant for the program. The event that follows orders it.
static FOR_PROGRAM: AtomicU32 = AtomicU32::new(0);

pub fn take_signals() -> u32 {
    FOR_PROGRAM.swap(0, Relaxed)
}

/// Reports have their own stack, since the fault may be a stack overflow.
pub type FaultStack = [u8; 64 * 1024];

const FAULTS: [(c_int, &str); 6] = [
    (libc::SIGABRT, "abort"),
    (libc::SIGSEGV, "page fault"),
    (libc::SIGBUS, "bus error"),
    (libc::SIGILL, "undefined instruction"),
    (libc::SIGFPE, "arithmetic error"),
    (libc::SIGTRAP, "breakpoint"),
];

pub fn install() {
    let handle = |signal: c_int, handler: usize, flags: c_int| {
        // SAFETY: zero is a valid `sigaction`, and each handler has the signature that its flags call for.
        unsafe {
            let action = libc::sigaction { sa_sigaction: handler, sa_flags: flags, ..core::mem::zeroed() };
            require(libc::sigaction(signal, &action, null_mut()), "handle signals");
        }
    };
    for (signal, _) in FAULTS {
        handle(signal, on_fault as *const () as usize, libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER);
    }
    // As under `java`, what the parent has chosen to ignore stays ignored.
    // SAFETY: zero is a valid `sigaction`, which the call only fills.
    let is_ignored = |signal| unsafe {
        let mut action: libc::sigaction = core::mem::zeroed();
        libc::sigaction(signal, null_mut(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    };
    for signal in INTERRUPTS.into_iter().chain(STOPS.into_iter().filter(|&signal| !is_ignored(signal))) {
        handle(signal, on_interrupt as *const () as usize, libc::SA_SIGINFO | libc::SA_NODEFER | libc::SA_RESTART);
    }
    handle(libc::SIGPIPE, libc::SIG_IGN, 0);
}

/// Has the calling Linux thread take signals.
///
/// # Safety
/// The stack is that thread's alone, for good.
pub unsafe fn listen(fault_stack: *mut FaultStack) {
    let stack = libc::stack_t { ss_sp: fault_stack.cast(), ss_flags: 0, ss_size: size_of::<FaultStack>() };
    // SAFETY: the caller's promise.
    require(unsafe { libc::sigaltstack(&stack, null_mut()) }, "handle signals");
    change_mask(libc::SIG_UNBLOCK);
}

fn change_mask(how: c_int) {
    // SAFETY: the calls fill in and read a set that is ours.
    unsafe {
        let mut set = core::mem::zeroed();
        libc::sigemptyset(&mut set);
        for signal in INTERRUPTS.into_iter().chain(STOPS) {
            libc::sigaddset(&mut set, signal);
        }
        libc::pthread_sigmask(how, &set, null_mut());
    }
}

type ThreadBody = unsafe extern "C" fn(*mut c_void) -> *mut c_void;

/// Starts a Linux thread that gets no interrupt unless it calls [`listen`], or ends the run with a message.
///
/// # Safety
/// `body` may run with `argument`, and touches no kernel state before it has become a CPU.
pub unsafe fn start_thread(body: ThreadBody, argument: usize, action: impl Display) {
    let _section = CriticalSection::enter();
    // The thread inherits the mask.
    change_mask(libc::SIG_BLOCK);
    // SAFETY: the caller's promise. `libc` asks for a safe function, which is called in the same way.
    let error = unsafe {
        let body = core::mem::transmute::<ThreadBody, extern "C" fn(*mut c_void) -> *mut c_void>(body);
        libc::pthread_create(&mut 0, null_mut(), body, argument as *mut c_void)
    };
    change_mask(libc::SIG_UNBLOCK);
    if error != 0 {
        report::refuse(format_args!("cannot {action}: {}", Errno(error)));
    }
}

/// # Safety
/// Only Linux calls it, as a handler.
unsafe extern "C" fn on_interrupt(signal: c_int, _: &libc::siginfo_t, context: *mut libc::ucontext_t) {
    // The return from a handler installs the fault stack that it finds here, which may be another CPU's by then. Linux
    // ignores one that is too small.
    // SAFETY: Linux passes the interrupted context.
    unsafe { (*context).uc_stack.ss_size = 0 };
    // The sections keep the thread on one CPU between finding the error number's place and using it.
    let section = CriticalSection::enter();
    let errno = Errno::last();
    // SAFETY: as above.
    let (program_counter, frame_pointer) = position(unsafe { &(*context).uc_mcontext });
    sampling::interrupted(program_counter, frame_pointer);
    cpu::interrupt(match signal {
        TIMER => Events::TIMER,
        DEVICE => Events::DEVICE,
        CALL => Events::empty(),
        _ => {
            FOR_PROGRAM.fetch_or(1 << if signal == POWER_BUTTON { libc::SIGTERM } else { signal }, Relaxed);
            Events::SIGNAL
        }
    });
    drop(section);
    let _section = CriticalSection::enter();
    errno.restore();
}

/// The program counter and the frame pointer.
fn position(context: &libc::mcontext_t) -> (usize, usize) {
    cfg_select! {
        target_arch = "x86_64" => {
            (context.gregs[libc::REG_RIP as usize] as usize, context.gregs[libc::REG_RBP as usize] as usize)
        }
        _ => (context.pc as usize, context.regs[29] as usize),
    }
}

/// # Safety
/// Only Linux calls it, as a handler.
unsafe extern "C" fn on_fault(signal: c_int, information: &libc::siginfo_t, context: *const c_void) {
    if signal == libc::SIGABRT && crate::heap::has_failed() {
        report::out_of_memory();
    }
    // SAFETY: Linux passes the interrupted context, and the address is a plain number whatever the signal.
    let (context, address) = unsafe { (&(*context.cast::<libc::ucontext_t>()).uc_mcontext, information.si_addr()) };
    let (program_counter, frame_pointer) = position(context);
    #[cfg(target_arch = "x86_64")]
    let registers = Registers {
        program_counter,
        frame_pointer,
        names: "r8 r9 r10 r11 r12 r13 r14 r15 rdi rsi rbp rbx rdx rax rcx rsp",
        values: &context.gregs.map(|value| value as usize),
    };
    #[cfg(target_arch = "aarch64")]
    let registers = Registers {
        program_counter,
        frame_pointer,
        names: crate::arch::REGISTER_NAMES,
        values: &core::array::from_fn::<_, 32, _>(|index| *context.regs.get(index).unwrap_or(&context.sp) as usize),
    };
    let what = FAULTS.iter().find(|fault| fault.0 == signal).map_or("signal", |fault| fault.1);
    report::fault(format_args!("{what} at address {:#x}", address as usize), &registers)
}
