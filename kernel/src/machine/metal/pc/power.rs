//! Turning a PC off.

use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use acpi::address::{AddressSpace, GenericAddress};
use acpi::fadt::Fadt;
use ibrik_platform::Region;
use spin::Once;
use x86_64::instructions::interrupts;
use x86_64::instructions::port::Port;

use super::uart;
use crate::arch;
use crate::machine::metal::acpi::Tables;
use crate::machine::metal::memory;

/// QEMU's `isa-debug-exit`, which is the quickest way out.
const DEBUG_EXIT: u16 = 0xf4;
const SLEEP_TYPE_SHIFT: u16 = 10;
const SLEEP_ENABLE: u16 = 1 << 13;

/// Only a virtual machine boots directly. It is written before other CPUs start.
static IS_EMULATED: AtomicBool = AtomicBool::new(true);
/// ACPI's one or two control registers, each with its sleep type for "soft off".
static SOFT_OFF: Once<[Option<(u16, u8)>; 2]> = Once::new();

pub fn forget_emulator() {
    IS_EMULATED.store(false, Relaxed);
}

pub fn port(register: GenericAddress) -> Option<u16> {
    register.address.try_into().ok().filter(|&port| port != 0 && register.address_space == AddressSpace::SystemIo)
}

pub fn learn(tables: &Tables) {
    let find = || {
        let (fixed, definitions) = (tables.find_table::<Fadt>().ok()?, tables.dsdt().ok()?);
        // SAFETY: it is one of the firmware's tables.
        let code = unsafe { memory::map_firmware(Region::new(definitions.address, definitions.length as usize)) };
        let [first, second] = sleep_types(code)?;
        let registers = [(fixed.pm1a_control_block().ok(), first), (fixed.pm1b_control_block().ok()?, second)];
        Some(registers.map(|(register, kind)| Some((port(register?)?, kind))))
    };
    SOFT_OFF.call_once(|| find().unwrap_or_default());
}

/// The first two numbers of `Name(_S5, Package() {...})`, which firmware writes as constants.
fn sleep_types(code: &[u8]) -> Option<[u8; 2]> {
    const NAME_AND_PACKAGE: &[u8] = b"_S5_\x12";
    let start = code.windows(NAME_AND_PACKAGE.len()).position(|window| window == NAME_AND_PACKAGE)?;
    let package = &code[start + NAME_AND_PACKAGE.len()..];
    // The top bits of the length's first byte count its others, and the number of elements follows.
    let mut elements = package.get(usize::from(package.first()? >> 6) + 2..)?;
    let mut number = || {
        let (value, size) = match *elements {
            [value @ (0 | 1), ..] => (value, 1),
            [prefix @ 0x0a..=0x0c, value, ..] => (value, 1 + (1 << (prefix - 0x0a))),
            _ => return None,
        };
        elements = elements.get(size..)?;
        Some(value & 7)
    };
    Some([number()?, number()?])
}

/// A virtual machine that was booted directly takes a reset as its end. Hardware that cannot be turned off halts.
pub fn power_off() -> ! {
    interrupts::disable();
    uart::drain();
    if IS_EMULATED.load(Relaxed) {
        // SAFETY: the port is that device's or nobody's.
        unsafe { Port::new(DEBUG_EXIT).write(0_u32) };
        arch::reset();
    }
    for &(port, kind) in SOFT_OFF.get().into_iter().flatten().flatten() {
        let mut register = Port::<u16>::new(port);
        // SAFETY: the firmware has named the register.
        unsafe {
            let others = register.read() & !(7 << SLEEP_TYPE_SHIFT);
            register.write(others | u16::from(kind) << SLEEP_TYPE_SHIFT | SLEEP_ENABLE);
        }
    }
    loop {
        x86_64::instructions::hlt();
    }
}
