//! Switching between stacks. A thread that is switched out has its callee-saved registers on top of its stack.

use core::arch::{asm, naked_asm};

/// Saves this thread's stack pointer in `saved`, and resumes the thread whose stack pointer is `target`.
///
/// # Safety
/// `target` comes from [`prepare_stack`] or an earlier switch, and is used once.
#[unsafe(naked)]
pub unsafe extern "C" fn switch(saved: *mut usize, target: usize) {
    naked_asm!(
        "stp x19, x20, [sp, #-160]!",
        "stp x21, x22, [sp, #16]; stp x23, x24, [sp, #32]; stp x25, x26, [sp, #48]",
        "stp x27, x28, [sp, #64]; stp x29, x30, [sp, #80]",
        "stp d8, d9, [sp, #96]; stp d10, d11, [sp, #112]; stp d12, d13, [sp, #128]; stp d14, d15, [sp, #144]",
        "mov x2, sp",
        "str x2, [x0]",
        "mov sp, x1",
        "ldp d8, d9, [sp, #96]; ldp d10, d11, [sp, #112]; ldp d12, d13, [sp, #128]; ldp d14, d15, [sp, #144]",
        "ldp x27, x28, [sp, #64]; ldp x29, x30, [sp, #80]",
        "ldp x21, x22, [sp, #16]; ldp x23, x24, [sp, #32]; ldp x25, x26, [sp, #48]",
        "ldp x19, x20, [sp], #160",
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
        naked_asm!("mov x0, x19", "blr x20", "udf #0")
    }
    // The frame pointer is zero, which ends a backtrace.
    let mut frame = [0; 20];
    (frame[0], frame[1], frame[11]) = (argument, main as usize, begin as *const () as usize);
    let stack_pointer = top - size_of_val(&frame);
    // SAFETY: the caller's promise.
    unsafe { (stack_pointer as *mut [usize; 20]).write(frame) };
    stack_pointer
}

#[inline(always)]
pub fn frame_pointer() -> usize {
    let pointer;
    // SAFETY: it only reads a register.
    unsafe { asm!("mov {}, x29", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}
