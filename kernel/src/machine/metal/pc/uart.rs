//! The first serial port. It keeps no state, so that a failure report can use it at any time.

use uart_16550::backend::PioBackend;
use uart_16550::spec::registers::{IER, LSR};
use uart_16550::{BaudRate, Config, Uart16550};
use x86_64::instructions::port::Port;

const PORT: u16 = 0x3f8;
const MODEM_CONTROL: u16 = PORT + 4;
/// Both ready signals, and the gate of the interrupt line.
const READY_AND_INTERRUPTING: u8 = 0x0b;
const EIGHT_BITS_WITHOUT_PARITY: u8 = 3;
const LINE: u32 = 4;

fn port() -> Uart16550<PioBackend> {
    // SAFETY: a PC has its first serial port there or nothing. Users take turns under the console's lock, unless the
    // machine is failing.
    unsafe { Uart16550::new_port(PORT) }.expect("the ports exist")
}

pub fn write(bytes: &[u8]) {
    port().send_bytes_exact(bytes);
}

pub fn read() -> Option<u8> {
    port().try_receive_byte().ok()
}

/// Has input interrupt, and tells whether there is a port. It keeps the settings and the input that are there, unless
/// firmware has left a port alone.
pub fn listen(is_after_firmware: bool, enable_line: fn(u32)) -> bool {
    let mut port = port();
    let is_unset = is_after_firmware && port.lcr().bits() != EIGHT_BITS_WITHOUT_PARITY;
    if !port.check_present()
        || is_unset && port.init(Config { baud_rate: BaudRate::Baud115200, ..Config::DEFAULT }).is_err()
    {
        return false;
    }
    enable_line(LINE);
    // SAFETY: the register is this port's.
    unsafe { Port::new(MODEM_CONTROL).write(READY_AND_INTERRUPTING) };
    port.enable_interrupts(IER::DATA_READY);
    true
}

/// Returns when all that was written has left.
pub fn drain() {
    while !port().lsr().contains(LSR::TRANSMITTER_EMPTY) {}
}
