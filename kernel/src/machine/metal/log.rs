//! The `defmt` logger. Nothing may log while it holds the console or serves a file fault.

use core::cell::Cell;

use ibrik_protocol::Message;

use super::{clock, console};
use crate::lock::{Guard, Lock};

defmt::timestamp!("{=u64:us}", clock::uptime() / 1000);

#[defmt::global_logger]
struct Logger;

static ENCODER: Lock<defmt::Encoder> = Lock::new(defmt::Encoder::new());

/// Keeps the lock from `acquire` to `release`.
struct Holder(Cell<Option<Guard<'static, defmt::Encoder>>>);

// SAFETY: only the CPU that holds the lock uses it.
unsafe impl Sync for Holder {}

static HOLDER: Holder = Holder(Cell::new(None));

fn send(bytes: &[u8]) {
    console::send(Message::Log(bytes));
}

fn held() -> Guard<'static, defmt::Encoder> {
    HOLDER.0.take().expect("a record has begun")
}

// SAFETY: the lock keeps every CPU from starting a second record before the first is released.
unsafe impl defmt::Logger for Logger {
    fn acquire() {
        let mut encoder = ENCODER.lock();
        encoder.start_frame(send);
        HOLDER.0.set(Some(encoder));
    }

    unsafe fn write(bytes: &[u8]) {
        let mut encoder = held();
        encoder.write(bytes, send);
        HOLDER.0.set(Some(encoder));
    }

    unsafe fn flush() {}

    unsafe fn release() {
        held().end_frame(send);
    }
}
