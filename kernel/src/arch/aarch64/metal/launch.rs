//! The entry code, and the PSCI calls that send the other CPUs into it and turn the machine off.

use core::arch::asm;

use aarch64_cpu::registers::{MPIDR_EL1, Readable};
use spin::Once;

use crate::machine::metal::{IMAGE_OFFSET, other_cpu_main, virtual_to_physical};
use crate::memory::layout::{CPU_STACK_SLOT, CPU_STACKS};
use crate::report;

const CPU_ON: usize = 0xc400_0003;
const SYSTEM_OFF: usize = 0x8400_0008;
const SYSTEM_RESET: usize = 0x8400_0009;

core::arch::global_asm!(
    include_str!("entry.s"),
    image_offset = sym IMAGE_OFFSET,
    stack_slot = const CPU_STACK_SLOT,
    first_stack_top = const CPU_STACKS.start + CPU_STACK_SLOT,
    other_cpu_main = sym other_cpu_main,
);

unsafe extern "C" {
    static other_cpu_entry: u8;
}

/// Who answers PSCI calls.
#[derive(Clone, Copy)]
pub enum Conduit {
    Hypervisor,
    SecureMonitor,
}

static CONDUIT: Once<Conduit> = Once::new();

/// Without it the machine has one CPU, and halts instead of turning off.
pub fn set_conduit(conduit: Conduit) {
    CONDUIT.call_once(|| conduit);
}

pub fn has_conduit() -> bool {
    CONDUIT.is_completed()
}

/// # Safety
/// The call harms nothing that the kernel relies on.
unsafe fn call(function: usize, [first, second, third]: [usize; 3]) -> i64 {
    const NOT_SUPPORTED: i64 = -1;
    let Some(&conduit) = CONDUIT.get() else { return NOT_SUPPORTED };
    let status;
    // SAFETY: the caller's promise.
    unsafe {
        asm!(
            "dsb ish", "cbnz x4, 2f", "hvc #0", "b 3f", "2: smc #0", "3:",
            inout("x0") function => status, in("x1") first, in("x2") second, in("x3") third,
            in("x4") conduit as usize, clobber_abi("C"),
        );
    }
    status
}

/// This CPU's four affinity fields, as the device tree and PSCI give them.
pub fn hardware_id() -> u64 {
    MPIDR_EL1.get() & 0xff_00ff_ffff
}

/// Starts the CPUs with these ids, and numbers them from one.
///
/// # Safety
/// They have not run yet, and `root_table` is the kernel's, with a stack for each.
pub unsafe fn launch_cpus(ids: impl Iterator<Item = u64>, root_table: usize) {
    for (index, id) in (1..).zip(ids) {
        let entry = virtual_to_physical(&raw const other_cpu_entry as usize);
        // SAFETY: the caller's promise.
        let status = unsafe { call(CPU_ON, [id as usize, entry, root_table | index]) };
        if status != 0 {
            report::refuse(format_args!("CPU {index} does not start: PSCI gives error {status}"));
        }
    }
}

pub fn power_off() -> ! {
    end_with(SYSTEM_OFF)
}

pub fn reset() -> ! {
    end_with(SYSTEM_RESET)
}

fn end_with(function: usize) -> ! {
    // SAFETY: the call does not return; if it does, the CPU halts.
    unsafe {
        asm!("msr daifset, #2", options(nostack));
        call(function, [0; 3]);
        asm!("2: wfi", "b 2b", options(noreturn))
    }
}
