//! The way into the kernel for exceptions and interrupts. Every register is saved, vector state included.
//!
//! An interrupt moves back to the stack of the thread that it meets, so that it can switch threads. An exception stays
//! on a stack of its own, so that a stack overflow gets its report too; it either fetches a file's page or ends the run.

use aarch64_cpu::asm::barrier;
use aarch64_cpu::registers::{ESR_EL1, FAR_EL1, Readable, SP_EL0, VBAR_EL1, Writeable};

use super::interrupts;
use crate::arch::REGISTER_NAMES;
use crate::diagnosis::sampling;
use crate::machine::metal::serve_absent_page;
use crate::report::{self, Registers};

#[repr(C)]
struct Frame {
    general: [usize; 31],
    program_counter: usize,
}

core::arch::global_asm!(
    r".macro transfer_registers pair
        \pair x2, x3, [sp, #16]; \pair x4, x5, [sp, #32]; \pair x6, x7, [sp, #48]; \pair x8, x9, [sp, #64]
        \pair x10, x11, [sp, #80]; \pair x12, x13, [sp, #96]; \pair x14, x15, [sp, #112]; \pair x16, x17, [sp, #128]
        \pair x18, x19, [sp, #144]; \pair x20, x21, [sp, #160]; \pair x22, x23, [sp, #176]; \pair x24, x25, [sp, #192]
        \pair x26, x27, [sp, #208]; \pair x28, x29, [sp, #224]
        \pair q0, q1, [sp, #272]; \pair q2, q3, [sp, #304]; \pair q4, q5, [sp, #336]; \pair q6, q7, [sp, #368]
        \pair q8, q9, [sp, #400]; \pair q10, q11, [sp, #432]; \pair q12, q13, [sp, #464]; \pair q14, q15, [sp, #496]
        \pair q16, q17, [sp, #528]; \pair q18, q19, [sp, #560]; \pair q20, q21, [sp, #592]; \pair q22, q23, [sp, #624]
        \pair q24, q25, [sp, #656]; \pair q26, q27, [sp, #688]; \pair q28, q29, [sp, #720]; \pair q30, q31, [sp, #752]
    .endm

    .macro vector handler, stack
        .balign 128
        msr spsel, #\stack
        sub sp, sp, #784
        stp x0, x1, [sp]
        adrp x1, \handler
        add x1, x1, :lo12:\handler
        b 2f
    .endm

    .balign 2048
    .global exception_vectors
    exception_vectors:
        vector {exception}, 1
        vector {interrupt}, 0
        .rept 14
            vector {exception}, 1
        .endr
    2:  transfer_registers stp
        mrs x2, elr_el1
        stp x30, x2, [sp, #240]
        mrs x2, spsr_el1
        mrs x3, fpsr
        stp x2, x3, [sp, #256]
        mov x0, sp
        blr x1
        // Another interrupt would overwrite the two registers that `eret` needs.
        msr daifset, #2
        ldp x2, x3, [sp, #256]
        msr spsr_el1, x2
        msr fpsr, x3
        ldp x30, x2, [sp, #240]
        msr elr_el1, x2
        transfer_registers ldp
        ldp x0, x1, [sp]
        add sp, sp, #784
        eret",
    exception = sym handle,
    interrupt = sym handle_interrupt,
);

unsafe extern "C" {
    static exception_vectors: u8;
}

/// Each CPU calls it once, with interrupts masked, and with a stack for its exceptions.
pub fn init_exceptions(stack: &'static mut [u8]) {
    let top = stack.as_mut_ptr_range().end as usize & !15;
    // SAFETY: nothing runs on SP_EL1 now, and the stack is its own for good.
    unsafe { core::arch::asm!("msr spsel, #1", "mov sp, {}", "msr spsel, #0", in(reg) top, options(nomem, nostack)) };
    VBAR_EL1.set(&raw const exception_vectors as u64);
    barrier::isb(barrier::SY);
}

extern "C" fn handle_interrupt(frame: &Frame) {
    sampling::interrupted(frame.program_counter, frame.general[29]);
    interrupts::handle();
}

// Exception classes and the bits of a data abort, in the syndrome register.
const UNDEFINED: u64 = 0x00;
const INSTRUCTION_ABORT: u64 = 0x21;
const DATA_ABORT: u64 = 0x25;
const WRITE: u64 = 1 << 6;
const STATUS_AT_ANY_LEVEL: u64 = 0x3c;
const TRANSLATION_FAULT: u64 = 0x04;

extern "C" fn handle(frame: &Frame) {
    let (syndrome, address) = (ESR_EL1.get(), FAR_EL1.get() as usize);
    let class = ESR_EL1.read(ESR_EL1::EC);
    let is_absent =
        matches!(class, DATA_ABORT | INSTRUCTION_ABORT) && syndrome & STATUS_AT_ANY_LEVEL == TRANSLATION_FAULT;
    if is_absent && serve_absent_page(address, class == DATA_ABORT && syndrome & WRITE == 0) {
        return;
    }
    let stack_pointer = SP_EL0.get() as usize;
    let registers = Registers {
        program_counter: frame.program_counter,
        frame_pointer: frame.general[29],
        names: REGISTER_NAMES,
        values: &core::array::from_fn::<_, 32, _>(|index| *frame.general.get(index).unwrap_or(&stack_pointer)),
    };
    let access = match class {
        INSTRUCTION_ABORT => "fetch",
        DATA_ABORT if syndrome & WRITE != 0 => "write",
        DATA_ABORT => "read",
        UNDEFINED => report::fault(format_args!("undefined instruction"), &registers),
        _ => report::fault(format_args!("exception with syndrome {syndrome:#x}"), &registers),
    };
    report::fault(format_args!("page fault at address {address:#x} ({access}, syndrome {syndrome:#x})"), &registers)
}
