//! The machine code that the self-test needs.

use core::arch::asm;
use core::sync::atomic::AtomicBool;

/// The code of an `extern "C" fn() -> u32` that returns `value`.
pub fn function_returning(value: u16) -> [u8; 8] {
    let (move_to_w0, ret) = (0x5280_0000 | u64::from(value) << 5, 0xd65f_03c0_u64);
    (ret << 32 | move_to_w0).to_le_bytes()
}

/// Fills both halves of every vector register from `seed`, spins until `stop`, and tells whether all are unchanged.
pub fn vector_registers_survive(seed: u64, stop: &AtomicBool) -> bool {
    let before: [u64; 64] = core::array::from_fn(|index| seed + index as u64);
    let mut after = [0; 64];
    // SAFETY: it reads `before` and `stop`, writes `after`, and changes only registers that the ABI clobber names.
    unsafe {
        asm!(
            ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
            "ldr q\\n, [x0, #16 * \\n]",
            ".endr",
            "2: ldrb w3, [x2]",
            "cbz w3, 2b",
            ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
            "str q\\n, [x1, #16 * \\n]",
            ".endr",
            in("x0") &before, in("x1") &mut after, in("x2") stop, clobber_abi("C"),
        );
    }
    before == after
}
