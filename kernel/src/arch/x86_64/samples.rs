//! The machine code that the self-test needs.

use core::arch::asm;
use core::sync::atomic::AtomicBool;

/// The code of an `extern "C" fn() -> u32` that returns `value`.
pub fn function_returning(value: u16) -> [u8; 6] {
    let [low, high] = value.to_le_bytes();
    [0xb8, low, high, 0, 0, 0xc3]
}

/// Fills both halves of every vector register from `seed`, spins until `stop`, and tells whether all are unchanged.
pub fn vector_registers_survive(seed: u64, stop: &AtomicBool) -> bool {
    let before: [u64; 32] = core::array::from_fn(|index| seed + index as u64);
    let mut after = [0; 32];
    // SAFETY: it reads `before` and `stop`, writes `after`, and changes only caller-saved registers.
    unsafe {
        asm!(
            ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15", "movups xmm\\n, [rdi + 16 * \\n]", ".endr",
            "2: cmp byte ptr [rdx], 0",
            "je 2b",
            ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15", "movups [rsi + 16 * \\n], xmm\\n", ".endr",
            in("rdi") &before, in("rsi") &mut after, in("rdx") stop, clobber_abi("C"),
        );
    }
    before == after
}
