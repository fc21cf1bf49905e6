//! The PL011 serial port, with the settings that it has been left with. A failure report can use it at any time.

use core::ptr::NonNull;

use arm_pl011_uart::{Interrupts, Uart, UniqueMmioPointer};
use spin::Once;

/// The virtual address of its registers, and its shared peripheral line.
static PORT: Once<(usize, Option<u32>)> = Once::new();

/// # Safety
/// `registers` is the virtual address of a PL011, which is mapped whenever something is written.
pub unsafe fn set_uart(registers: usize, line: Option<u32>) {
    PORT.call_once(|| (registers, line));
}

fn port() -> Option<Uart<'static>> {
    // SAFETY: users take turns under the console's lock, unless the machine is failing.
    Some(Uart::new(unsafe { UniqueMmioPointer::new(NonNull::new(PORT.get()?.0 as _)?) }))
}

pub fn write(bytes: &[u8]) {
    let Some(mut port) = port() else { return };
    for &byte in bytes {
        while port.is_tx_fifo_full() {}
        port.write_word(byte);
    }
}

/// An empty port has lowered its line. A byte that was received badly is dropped.
pub fn read() -> Option<u8> {
    let mut port = port()?;
    core::iter::repeat_with(|| port.read_word()).find_map(Result::ok)?
}

/// Has input interrupt, and tells whether it will.
pub fn listen(_is_after_firmware: bool, enable_line: fn(u32)) -> bool {
    let (Some(mut port), Some(&(_, Some(line)))) = (port(), PORT.get()) else { return false };
    enable_line(line);
    port.set_interrupt_masks(Interrupts::RXI | Interrupts::RTI);
    true
}

/// Returns when all that was written has left.
pub fn drain() {
    while port().is_some_and(|port| port.is_busy()) {}
}
