//! Switching between stacks. A thread that is switched out has its callee-saved registers on top of its stack.

use core::arch::{asm, naked_asm};

/// Saves this thread's stack pointer in `saved`, and resumes the thread whose stack pointer is `target`.
///
/// # Safety
/// `target` comes from [`prepare_stack`] or an earlier switch, and is used once.
#[unsafe(naked)]
pub unsafe extern "C" fn switch(saved: *mut usize, target: usize) {
    naked_asm!(
        "push rbp; push rbx; push r12; push r13; push r14; push r15",
        "mov [rdi], rsp",
        "mov rsp, rsi",
        "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp",
        "ret",
    )
}

/// Gives a stack pointer from which [`switch`] calls `main(argument)`.
///
/// # Safety
/// `top` is the 16-byte aligned end of an unused stack, and `main` may run with `argument` after a switch.
pub unsafe fn prepare_stack(top: usize, main: unsafe extern "C" fn(usize) -> !, argument: usize) -> usize {
    #[unsafe(naked)]
    extern "C" fn begin() {
        naked_asm!("mov rdi, r15", "call r14", "ud2")
    }
    // The frame pointer is zero, which ends a backtrace.
    let frame = [argument, main as usize, 0, 0, 0, 0, begin as *const () as usize];
    let stack_pointer = top - size_of_val(&frame);
    // SAFETY: the caller's promise.
    unsafe { (stack_pointer as *mut [usize; 7]).write(frame) };
    stack_pointer
}

#[inline(always)]
pub fn frame_pointer() -> usize {
    let pointer;
    // SAFETY: it only reads a register.
    unsafe { asm!("mov {}, rbp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}
