//! The MC146818 real-time clock, taken to keep UTC in this century.

use core::time::Duration;

use ibrik_image::Date;
use x86_64::instructions::port::Port;

/// Second, minute, hour, day, month and year.
const TIME: [u8; 6] = [0, 2, 4, 7, 8, 9];
const STATUS_A: u8 = 10;
const STATUS_B: u8 = 11;
const UPDATING: u8 = 0x80;
const BINARY: u8 = 0x04;

fn register(index: u8) -> u8 {
    // SAFETY: reading these registers changes nothing, and nothing else uses the index port.
    unsafe {
        Port::new(0x70).write(index);
        Port::new(0x71).read()
    }
}

/// The time since 1970, to the second.
pub fn read() -> Duration {
    let fields = loop {
        let fields = TIME.map(register);
        // An absent clock reads as all ones.
        let status = register(STATUS_A);
        if (status & UPDATING == 0 || status == u8::MAX) && fields == TIME.map(register) {
            break fields;
        }
    };
    let base = if register(STATUS_B) & BINARY == 0 { 10 } else { 16 };
    let [second, minute, hour, day, month, year] =
        fields.map(|field| u32::from(field >> 4) * base + u32::from(field & 15));
    Duration::from_secs(Date { year: 2000 + year, month, day, hour, minute, second }.seconds_since_1970())
}
