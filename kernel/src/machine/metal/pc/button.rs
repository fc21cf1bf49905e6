//! A PC's power button, as ACPI's fixed table describes it.

use acpi::fadt::Fadt;
use x86_64::instructions::port::Port;

use super::power::port;
use crate::machine::metal::acpi::{Tables, is_qemu};
use crate::machine::metal::signals;

/// In the status register and in the one that enables it.
const POWER_BUTTON: u16 = 1 << 8;
/// In the control register: events go to the kernel, and not to the firmware.
const SCI_ENABLED: u16 = 1;
const MICROVM_EVENT_DEVICE: usize = 0xfea0_0000;
const MICROVM_EVENT_LINE: u32 = 9;

/// # Safety
/// `status` is the port of ACPI's event status register.
unsafe fn was_pressed(status: usize) -> bool {
    let mut status = Port::<u16>::new(status as u16);
    // SAFETY: the caller's promise, and writing a bit only clears it.
    unsafe {
        let pressed = status.read() & POWER_BUTTON;
        status.write(pressed);
        pressed != 0
    }
}

pub fn listen(tables: &Tables) {
    let Ok(fixed) = tables.find_table::<Fadt>() else { return };
    if { fixed.flags }.system_is_hw_reduced_acpi() {
        if is_qemu(tables) {
            // SAFETY: the only such PC that QEMU has is microvm.
            unsafe { signals::listen_to_event_device(MICROVM_EVENT_DEVICE, MICROVM_EVENT_LINE) };
        }
        return;
    }
    let (Ok(events), Ok(control), line @ ..24) =
        (fixed.pm1a_event_block(), fixed.pm1a_control_block(), fixed.sci_interrupt)
    else {
        return;
    };
    let (Some(status), Some(control)) = (port(events), port(control)) else { return };
    // SAFETY: the firmware has named the registers. The second half of the event block enables what the first reports.
    unsafe {
        signals::listen_to_button(line.into(), was_pressed, status.into());
        // The press that has turned the machine on does not count.
        was_pressed(status.into());
        if Port::<u16>::new(control).read() & SCI_ENABLED == 0 && fixed.smi_cmd_port != 0 {
            Port::new(fixed.smi_cmd_port as u16).write(fixed.acpi_enable);
        }
        Port::new(status + u16::from(events.bit_width) / 16).write(POWER_BUTTON);
    }
}
