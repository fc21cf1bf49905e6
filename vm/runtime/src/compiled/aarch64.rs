//! The stubs between Rust and compiled code on aarch64. The thread is in `x21`.

use core::arch::{asm, global_asm};

use super::calls::{self, Registers};

/// `x0`, which holds the callee's method, to `x7`.
pub const INTEGER_ARGUMENTS: usize = 8;

pub const REORDERS_STORES: bool = true;

#[inline(always)]
pub fn store_fence() {
    // SAFETY: it only orders accesses.
    unsafe { asm!("dmb ishst", options(nostack, preserves_flags)) };
}

#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: it only reads a register.
    unsafe { asm!("mov {}, sp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

global_asm!(
    r#"
    .macro integer_arguments pair, base
        \pair x0, x1, [\base]
        \pair x2, x3, [\base, 16]
        \pair x4, x5, [\base, 32]
        \pair x6, x7, [\base, 48]
    .endm
    .macro float_arguments pair, base
        \pair d0, d1, [\base, {floats}]
        \pair d2, d3, [\base, {floats} + 16]
        \pair d4, d5, [\base, {floats} + 32]
        \pair d6, d7, [\base, {floats} + 48]
    .endm
    .macro callee_saved pair
        \pair x19, x20, [x29, -16]
        \pair x21, x22, [x29, -32]
        \pair x23, x24, [x29, -48]
        \pair x25, x26, [x29, -64]
        \pair x27, x28, [x29, -80]
        \pair d8, d9, [x29, -96]
        \pair d10, d11, [x29, -112]
        \pair d12, d13, [x29, -128]
        \pair d14, d15, [x29, -144]
    .endm
    .macro scratch_registers pair, single
        integer_arguments \pair, sp
        \pair x8, x9, [sp, 64]
        \pair x10, x11, [sp, 80]
        \pair x12, x13, [sp, 96]
        \pair x14, x15, [sp, 112]
        \pair x16, x17, [sp, 128]
        \single x18, [sp, 144]
        .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
        \single q\n, [sp, 160 + \n * 16]
        .endr
    .endm
    .macro open_frame size
        stp x29, x30, [sp, -16]!
        mov x29, sp
        sub sp, sp, \size
    .endm
    .macro call_rust function
        mov x0, x21
        mov x1, sp
        mov x2, x29
        bl \function
    .endm
    .macro leave_frame frame
        mov sp, \frame
        ldp x29, x30, [sp], 16
        ret
    .endm

    .text
    .p2align 4
    .globl ibrik_enter, ibrik_enter_return
ibrik_enter:
    open_frame 160
    callee_saved stp
    str x1, [x29, -160]
    mov x21, x0
    mov x16, x2
    mov x17, x1
    cbz x4, 3f
    add x9, x4, 1
    and x9, x9, -2
    sub sp, sp, x9, lsl 3
2:  sub x4, x4, 1
    ldr x9, [x3, x4, lsl 3]
    str x9, [sp, x4, lsl 3]
    cbnz x4, 2b
3:  integer_arguments ldp, x17
    float_arguments ldp, x17
    blr x16
ibrik_enter_return:
    ldr x1, [x29, -160]
    str x0, [x1]
    str d0, [x1, {floats}]
    callee_saved ldp
    leave_frame x29

    .p2align 4
    .globl ibrik_call_interpreter
ibrik_call_interpreter:
    open_frame {registers}
    integer_arguments stp, sp
    float_arguments stp, sp
    call_rust {interpret}
    fmov d0, x0
    leave_frame x1

    .p2align 4
    .globl ibrik_call_native
ibrik_call_native:
    mov w0, w0
    ldr x16, [x0, {routine}]
    // The caller has loaded the entry without ordering, so the routine may not be visible yet.
    cbnz x16, 2f
    b ibrik_call_interpreter
2:  open_frame 16
    stp x16, x21, [sp]
    mov x0, sp
    ldr x16, [x16, {native}]
    blr x16
    fmov d0, x0
    leave_frame x1

    .p2align 4
    .globl ibrik_call_service
ibrik_call_service:
    open_frame {registers}
    integer_arguments stp, sp
    call_rust {serve}
    fmov d0, x0
    leave_frame x1

    .p2align 4
    .globl ibrik_call_service_preserving
ibrik_call_service_preserving:
    open_frame 672
    scratch_registers stp, str
    call_rust {serve}
    scratch_registers ldp, ldr
    ldr x30, [x21, {leaving}]
    leave_frame x30

    .p2align 4
    .globl ibrik_return_to_interpreter
ibrik_return_to_interpreter:
    open_frame {registers}
    str x0, [sp]
    str d0, [sp, {floats}]
    call_rust {resume}
    fmov d0, x0
    leave_frame x1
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
