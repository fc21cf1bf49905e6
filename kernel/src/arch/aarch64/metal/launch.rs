//! The entry code, and the hypervisor's PSCI calls that send the other CPUs into it and turn the machine off.

use core::arch::asm;

use aarch64_cpu::registers::{MPIDR_EL1, Readable};

use crate::machine::metal::other_cpu_main;
use crate::memory::layout::{CPU_STACK_SLOT, CPU_STACKS};
use crate::report;

const CPU_ON: usize = 0xc400_0003;
const SYSTEM_OFF: usize = 0x8400_0008;

core::arch::global_asm!(
    include_str!("entry.s"),
    stack_slot = const CPU_STACK_SLOT,
    first_stack_top = const CPU_STACKS.start + CPU_STACK_SLOT,
    other_cpu_main = sym other_cpu_main,
);

unsafe extern "C" {
    static other_cpu_entry: u8;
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
        let status: i64;
        // SAFETY: the caller's promise. The image lies at its physical address.
        unsafe {
            asm!(
                "dsb ish", "hvc #0",
                inout("x0") CPU_ON => status, in("x1") id, in("x2") &raw const other_cpu_entry,
                in("x3") root_table | index, clobber_abi("C"),
            );
        }
        if status != 0 {
            report::refuse(format_args!("CPU {index} does not start: PSCI gives error {status}"));
        }
    }
}

pub fn power_off() -> ! {
    // SAFETY: the call does not return; if it does, the CPU halts.
    unsafe { asm!("msr daifset, #2", "hvc #0", "2: wfi", "b 2b", in("x0") SYSTEM_OFF, options(noreturn)) }
}
