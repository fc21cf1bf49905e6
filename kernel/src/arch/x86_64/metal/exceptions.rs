//! The way into the kernel for exceptions and interrupts. Every register is saved, vector state included.
//!
//! An interrupt stays on the stack of the thread that it meets, so that it can switch threads. An exception has a
//! stack of its own, so that a stack overflow gets its report too; it either fetches a file's page or ends the run.

use spin::Once;
use x86_64::VirtAddr;
use x86_64::instructions::segmentation::{CS, Segment};
use x86_64::instructions::tables::{lidt, load_tss};
use x86_64::registers::control::Cr2;
use x86_64::structures::DescriptorTablePointer;
use x86_64::structures::gdt::{Descriptor, GlobalDescriptorTable};
use x86_64::structures::idt::{Entry, ExceptionVector, HandlerFunc, PageFaultErrorCode};
use x86_64::structures::tss::TaskStateSegment;

use super::interrupts;
use crate::cpu::{PerCpu, per_cpu};
use crate::diagnosis::sampling;
use crate::machine::metal::serve_absent_page;
use crate::report::{self, Registers};

pub const FIRST_INTERRUPT: u8 = 32;
pub const VECTOR_COUNT: u8 = 48;
const STUB_SIZE: usize = 16;

#[repr(C)]
struct Frame {
    general: [usize; 15],
    vector: usize,
    error_code: usize,
    program_counter: usize,
    _code_segment: usize,
    _flags: usize,
    stack_pointer: usize,
}

core::arch::global_asm!(
    r".balign {stub_size}
    .global exception_stubs
    exception_stubs:
    .set vector, 0
    .rept {count}
        .balign {stub_size}
        .if ((0x60227d00 >> vector) & 1) == 0  # The CPU pushes an error code for these vectors only.
            push $0
        .endif
        push $vector
        jmp 2f
        .set vector, vector + 1
    .endr
    2:
    .irp register, r15, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rbx, rax, rbp
        push %\register
    .endr
    mov %rsp, %rdi
    sub $512, %rsp
    fxsave64 (%rsp)
    cld
    call {handle}
    fxrstor64 (%rsp)
    add $512, %rsp
    .irp register, rbp, rax, rbx, rcx, rdx, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
        pop %\register
    .endr
    add $16, %rsp
    iretq",
    stub_size = const STUB_SIZE,
    count = const VECTOR_COUNT,
    handle = sym handle,
    options(att_syntax),
);

unsafe extern "C" {
    static exception_stubs: u8;
}

/// Each CPU calls it once, with interrupts masked, and with a stack for its exceptions.
pub fn init_exceptions(stack: &'static mut [u8]) {
    static TASK_STATES: PerCpu<Once<TaskStateSegment>> = per_cpu!(Once::new());
    static SEGMENTS: PerCpu<Once<GlobalDescriptorTable>> = per_cpu!(Once::new());
    static GATES: Once<[Entry<HandlerFunc>; VECTOR_COUNT as usize]> = Once::new();

    let task_state = TASK_STATES.local().call_once(|| {
        let mut task_state = TaskStateSegment::new();
        task_state.interrupt_stack_table[0] = VirtAddr::from_ptr(stack.as_mut_ptr_range().end);
        task_state
    });
    let mut segments = GlobalDescriptorTable::new();
    let code = segments.append(Descriptor::kernel_code_segment());
    let task = segments.append(Descriptor::tss_segment(task_state));
    SEGMENTS.local().call_once(|| segments).load();
    // SAFETY: the tables are static, and each gate leads to its own stub.
    unsafe {
        CS::set_reg(code);
        load_tss(task);
        let gates = GATES.call_once(|| {
            core::array::from_fn(|vector| {
                let mut gate = Entry::missing();
                let stub = VirtAddr::from_ptr(&raw const exception_stubs) + (vector * STUB_SIZE) as u64;
                let options = gate.set_handler_addr(stub);
                if vector < FIRST_INTERRUPT.into() {
                    options.set_stack_index(0);
                }
                gate
            })
        });
        lidt(&DescriptorTablePointer { limit: size_of_val(gates) as u16 - 1, base: VirtAddr::from_ptr(gates) });
    }
}

extern "C" fn handle(frame: &Frame) {
    let vector = frame.vector as u8;
    if vector >= FIRST_INTERRUPT {
        sampling::interrupted(frame.program_counter, frame.general[0]);
        return interrupts::handle(vector);
    }
    let address = Cr2::read_raw() as usize;
    let is_page_fault = vector == ExceptionVector::Page as u8;
    // A code of zero is a read of an absent page.
    let is_absent = frame.error_code as u64 & PageFaultErrorCode::PROTECTION_VIOLATION.bits() == 0;
    if is_page_fault && is_absent && serve_absent_page(address, frame.error_code == 0) {
        return;
    }
    let registers = Registers {
        program_counter: frame.program_counter,
        frame_pointer: frame.general[0],
        names: "rbp rax rbx rcx rdx rsi rdi r8 r9 r10 r11 r12 r13 r14 r15 rsp",
        values: &core::array::from_fn::<_, 16, _>(|index| *frame.general.get(index).unwrap_or(&frame.stack_pointer)),
    };
    let code = frame.error_code;
    if is_page_fault {
        let cause = PageFaultErrorCode::from_bits_retain(code as u64);
        let access = if cause.contains(PageFaultErrorCode::INSTRUCTION_FETCH) {
            "fetch"
        } else if cause.contains(PageFaultErrorCode::CAUSED_BY_WRITE) {
            "write"
        } else {
            "read"
        };
        report::fault(format_args!("page fault at address {address:#x} ({access})"), &registers);
    }
    match ExceptionVector::try_from(vector) {
        Ok(exception) => report::fault(format_args!("exception {exception:?} (code {code:#x})"), &registers),
        Err(_) => report::fault(format_args!("exception {vector}"), &registers),
    }
}
