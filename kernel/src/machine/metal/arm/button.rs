//! The power button of QEMU's `virt`: a pin of its PL061 GPIO controller, or with ACPI its generic event device.

use ibrik_platform::Region;

use crate::machine::metal::{acpi, map_device, signals};

const EVENT_DEVICE: usize = 0x0908_0000;
const EVENT_LINE: u32 = 9;

// Registers with a bit for each pin. After a reset, every pin is an input that senses edges.
const RISING_EDGE: usize = 0x40c;
const ENABLED: usize = 0x410;
const RAISED: usize = 0x418;
const CLEAR: usize = 0x41c;

/// A pin of a PL061.
pub struct Pin {
    /// Physical addresses.
    pub controller: Region,
    /// The controller's shared peripheral line.
    pub line: u32,
    pub number: u32,
}

/// # Safety
/// A PL061 is mapped there, and nothing else drives it.
unsafe fn was_pressed(controller: usize) -> bool {
    // SAFETY: the caller's promise.
    unsafe {
        let raised = ((controller + RAISED) as *const u32).read_volatile();
        ((controller + CLEAR) as *mut u32).write_volatile(raised);
        raised != 0
    }
}

/// # Safety
/// The pin exists.
pub unsafe fn listen_to_pin(pin: Pin) {
    let controller = map_device(pin.controller);
    // SAFETY: the caller's promise, and the controller is mapped for good.
    unsafe {
        signals::listen_to_button(pin.line, was_pressed, controller);
        for register in [RISING_EDGE, ENABLED] {
            ((controller + register) as *mut u32).write_volatile(1 << pin.number);
        }
    }
}

pub fn listen_after_firmware(tables: acpi::Tables) {
    if acpi::is_qemu(&tables) {
        // SAFETY: the only Arm machine whose tables QEMU makes is `virt`.
        unsafe { signals::listen_to_event_device(EVENT_DEVICE, EVENT_LINE) };
    }
}
