//! Per-CPU data. A CPU's index is in `tpidr_el1` or, under Linux, in a thread-local word, which begins as zero.
//!
//! Rust's own thread-locals will not do, since the compiler assumes that a function stays on its Linux thread.

use core::arch::asm;

use crate::cpu::{LOCALS, Local, Padded};

cfg_select! {
    target_os = "none" => {
        /// The register that differs from CPU to CPU.
        macro_rules! identity { () => { "tpidr_el1" } }
        /// Derives `{value}`, the index, from `{identity}`.
        macro_rules! load_index { () => { "mov {value}, {identity}" } }
        macro_rules! store_index { () => { "msr tpidr_el1, {value} // {identity}" } }
    }
    _ => {
        core::arch::global_asm!(
            ".pushsection .tbss, \"awT\", @nobits", ".balign 8", ".global ibrik_cpu_index", "ibrik_cpu_index: .zero 8",
            ".popsection",
        );
        macro_rules! identity { () => { "tpidr_el0" } }
        macro_rules! load_index {
            () => {
                "add {value}, {identity}, :tprel_hi12:ibrik_cpu_index
                ldr {value}, [{value}, :tprel_lo12_nc:ibrik_cpu_index]"
            };
        }
        macro_rules! store_index {
            () => {
                "mrs {identity}, tpidr_el0
                add {identity}, {identity}, :tprel_hi12:ibrik_cpu_index
                str {value}, [{identity}, :tprel_lo12_nc:ibrik_cpu_index]"
            };
        }
    }
}

/// # Safety
/// A CPU calls it before anything else, with an index below the count that no other CPU has.
pub unsafe fn set_cpu_index(index: usize) {
    // SAFETY: the place is this module's alone.
    unsafe { asm!(store_index!(), value = in(reg) index, identity = out(reg) _, options(nostack, preserves_flags)) };
}

#[inline(always)]
pub fn cpu_index() -> usize {
    let index;
    // SAFETY: it reads a value that never changes.
    unsafe {
        asm!(
            concat!("mrs {identity}, ", identity!()), load_index!(),
            value = out(reg) index, identity = out(reg) _, options(nomem, nostack, preserves_flags),
        );
    }
    index
}

/// Adds one to the first field of this CPU's [`Local`], with no moment at which the thread could move: a move before the
/// exclusive load fails the comparison, and an interrupt after it fails the store. It is a compiler barrier.
#[inline(always)]
pub fn increment_depth() {
    // SAFETY: only this CPU writes the field.
    unsafe {
        asm!(
            concat!("2: mrs {identity}, ", identity!()), load_index!(),
            "add {field}, {locals}, {value}, lsl #{shift}",
            "ldxr {value:w}, [{field}]",
            concat!("mrs {again}, ", identity!()),
            "cmp {again}, {identity}",
            "b.ne 2b",
            "add {value:w}, {value:w}, #1",
            "stxr {again:w}, {value:w}, [{field}]",
            "cbnz {again:w}, 2b",
            locals = in(reg) &LOCALS, shift = const size_of::<Padded<Local>>().ilog2(),
            identity = out(reg) _, again = out(reg) _, value = out(reg) _, field = out(reg) _, options(nostack),
        );
    }
}
