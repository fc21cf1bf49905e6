//! The `defmt` logger. Nothing may log while it holds the console or serves a file fault.

use ibrik_protocol::Message;
use spin::mutex::SpinMutex;

use super::{clock, console};
use crate::cpu::CriticalSection;

defmt::timestamp!("{=u64:us}", clock::uptime() / 1000);

#[defmt::global_logger]
struct Logger;

/// Locked only between `acquire` and `release`, and so inside a critical section.
static ENCODER: SpinMutex<defmt::Encoder> = SpinMutex::new(defmt::Encoder::new());

fn send(bytes: &[u8]) {
    console::send(Message::Log(bytes));
}

// SAFETY: the critical section keeps the one CPU from starting a second record before the first is released.
unsafe impl defmt::Logger for Logger {
    fn acquire() {
        core::mem::forget(CriticalSection::enter());
        ENCODER.lock().start_frame(send);
    }

    unsafe fn write(bytes: &[u8]) {
        ENCODER.lock().write(bytes, send);
    }

    unsafe fn flush() {}

    unsafe fn release() {
        ENCODER.lock().end_frame(send);
        // SAFETY: `acquire` left the section open.
        drop(unsafe { CriticalSection::inherit() });
    }
}
