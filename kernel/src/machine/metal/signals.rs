//! Where signals come from: the power button, and the host's requests or a person's keys on the serial port.
//!
//! Their lines raise an event of their own, so the interrupts of a busy network or disk never read their registers.

use ibrik_platform::Region;
use ibrik_protocol::{SignalDecoder, TERMINATE};

use super::board::uart;
use super::map_device;
use crate::arch;
use crate::lock::Lock;

/// Of QEMU's generic event device. Reading its register clears it.
const POWER_DOWN: u32 = 1 << 1;

/// A power button: what asks its device, and the address that this is given.
struct Button(unsafe fn(usize) -> bool, usize);

static BUTTON: Lock<Option<Button>> = Lock::new(None);
static SERIAL_PORT: Lock<Option<SignalDecoder>> = Lock::new(None);

/// `was_pressed` gets `address`, and also lowers the line. The caller lets the button raise it afterwards.
///
/// # Safety
/// That call is sound from now on.
pub(super) unsafe fn listen_to_button(line: u32, was_pressed: unsafe fn(usize) -> bool, address: usize) {
    *BUTTON.lock() = Some(Button(was_pressed, address));
    arch::enable_signal_interrupt(line);
}

/// The button of QEMU's machines with hardware-reduced ACPI. Only AML describes it, so the caller must know the machine.
///
/// # Safety
/// `selector` is the physical address of that device's register.
pub(super) unsafe fn listen_to_event_device(selector: usize, line: u32) {
    // SAFETY: the caller's promise; the register is mapped for good.
    unsafe {
        let was_pressed = |register| (register as *const u32).read_volatile() & POWER_DOWN != 0;
        listen_to_button(line, was_pressed, map_device(Region::new(selector, 4)));
    }
}

/// For a machine whose standard input comes another way.
pub(super) fn listen_to_serial_port(is_after_firmware: bool) {
    *SERIAL_PORT.lock() = uart::listen(is_after_firmware, arch::enable_signal_interrupt).then(SignalDecoder::default);
}

/// One bit for each signal that has come since the last call.
pub fn take_signals() -> u32 {
    // SAFETY: whoever named the button has promised it.
    let is_pressed =
        BUTTON.lock().as_ref().is_some_and(|&Button(was_pressed, address)| unsafe { was_pressed(address) });
    let mut signals = u32::from(is_pressed) << TERMINATE;
    signals |= super::console::take_typed_signals();
    if let Some(decoder) = &mut *SERIAL_PORT.lock() {
        core::iter::from_fn(uart::read).filter_map(|byte| decoder.next(byte)).for_each(|signal| signals |= 1 << signal);
    }
    signals
}
