//! The stubs between Rust and compiled code on x86_64. The thread is in `r15`.

use core::arch::{asm, global_asm};

use super::calls::{self, Registers};

/// `rdi`, which holds the callee's method, then `rsi`, `rdx`, `rcx`, `r8` and `r9`.
pub const INTEGER_ARGUMENTS: usize = 6;

pub const REORDERS_STORES: bool = false;

/// Stores are seen in their order anyway.
#[inline(always)]
pub fn store_fence() {}

#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: it only reads a register.
    unsafe { asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

global_asm!(
    r#"
    .macro save_integer_arguments
        mov [rsp], rdi
        mov [rsp + 8], rsi
        mov [rsp + 16], rdx
        mov [rsp + 24], rcx
        mov [rsp + 32], r8
        mov [rsp + 40], r9
    .endm
    .macro load_integer_arguments base
        mov rdi, [\base]
        mov rsi, [\base + 8]
        mov rdx, [\base + 16]
        mov rcx, [\base + 24]
        mov r8, [\base + 32]
        mov r9, [\base + 40]
    .endm
    .macro open_frame size
        push rbp
        mov rbp, rsp
        sub rsp, \size
    .endm
    .macro call_rust function
        mov rdi, r15
        mov rsi, rsp
        mov rdx, rbp
        call \function
    .endm
    .macro leave_frame
        movq xmm0, rax
        mov rsp, rdx
        pop rbp
        ret
    .endm

    .text
    .p2align 4
    .globl ibrik_enter, ibrik_enter_return
ibrik_enter:
    push rbp
    mov rbp, rsp
    .irp register, rbx, r12, r13, r14, r15, rsi
    push \register
    .endr
    mov r15, rdi
    mov rax, rdx
    mov r10, rsi
    test r8, r8
    jz 3f
    lea rdx, [r8 * 8 + 15]
    and rdx, -16
    sub rsp, rdx
2:  mov rdx, [rcx + r8 * 8 - 8]
    mov [rsp + r8 * 8 - 8], rdx
    dec r8
    jnz 2b
3:  load_integer_arguments r10
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movsd xmm\n, [r10 + {floats} + \n * 8]
    .endr
    call rax
ibrik_enter_return:
    lea rsp, [rbp - 48]
    pop rsi
    mov [rsi], rax
    movsd [rsi + {floats}], xmm0
    .irp register, r15, r14, r13, r12, rbx, rbp
    pop \register
    .endr
    ret

    .p2align 4
    .globl ibrik_call_interpreter
ibrik_call_interpreter:
    open_frame {registers}
    save_integer_arguments
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movsd [rsp + {floats} + \n * 8], xmm\n
    .endr
    call_rust {interpret}
    leave_frame

    .p2align 4
    .globl ibrik_call_native
ibrik_call_native:
    mov edi, edi
    mov rax, [rdi + {routine}]
    push rbp
    mov rbp, rsp
    push r15
    push rax
    mov rdi, rsp
    call [rax + {native}]
    leave_frame

    .p2align 4
    .globl ibrik_call_service
ibrik_call_service:
    open_frame {registers}
    save_integer_arguments
    call_rust {serve}
    leave_frame

    .p2align 4
    .globl ibrik_call_service_preserving
ibrik_call_service_preserving:
    open_frame 336
    save_integer_arguments
    mov [rsp + 48], rax
    mov [rsp + 56], r10
    mov [rsp + 64], r11
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movaps [rsp + 80 + \n * 16], xmm\n
    .endr
    call_rust {serve}
    load_integer_arguments rsp
    mov rax, [rsp + 48]
    mov r10, [rsp + 56]
    mov r11, [rsp + 64]
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movaps xmm\n, [rsp + 80 + \n * 16]
    .endr
    mov rsp, [r15 + {leaving}]
    pop rbp
    ret

    .p2align 4
    .globl ibrik_return_to_interpreter
ibrik_return_to_interpreter:
    push 0
    open_frame {registers}
    mov [rsp], rax
    movsd [rsp + {floats}], xmm0
    call_rust {resume}
    leave_frame
    "#,
    registers = const size_of::<Registers>(),
    floats = const core::mem::offset_of!(Registers, floats),
    leaving = const crate::thread::offsets::LEAVING_FRAME,
    routine = const crate::Method::ROUTINE_OFFSET,
    native = const core::mem::offset_of!(crate::interpreter::Routine, native_entry),
    interpret = sym calls::interpret,
    serve = sym super::services::serve,
    resume = sym super::deoptimize::resume_redirected,
);
