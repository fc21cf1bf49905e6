//! The standard streams, the log and the exit status, as `ibrik_protocol` frames on one serial port.

use core::ops::Range;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;

use ibrik_protocol::{Decoder, Message};
use spin::Once;

use super::virtio::SerialPort;
use crate::cpu::{CriticalSection, PerCpu, per_cpu};
use crate::fs::ConsoleStream;
use crate::lock::Lock;
use crate::{arch, report};

/// A long write leaves the lock after this many bytes, so that it holds up no sleeper.
const MOST_AT_ONCE: usize = 16 * 1024;

struct Console {
    port: SerialPort,
    decoder: Decoder,
    /// The part of the port's received bytes that the decoder has not seen.
    undecoded: Range<usize>,
    /// The part that is standard input which nobody has read.
    input: Range<usize>,
    input_ended: bool,
    is_warmed_up: bool,
}

static CONSOLE: Lock<Option<Console>> = Lock::new(None);
/// Whether a CPU holds the console or waits for it. Only that CPU asks, when it fails.
static IS_IN_USE: PerCpu<AtomicBool> = per_cpu!(AtomicBool::new(false));
static EARLY_OUTPUT: Once<fn(&[u8])> = Once::new();

pub fn set_early_output(write: fn(&[u8])) {
    EARLY_OUTPUT.call_once(|| write);
}

pub fn attach(port: SerialPort) {
    *CONSOLE.lock() = Some(Console {
        port,
        decoder: Decoder::new(),
        undecoded: 0..0,
        input: 0..0,
        input_ended: false,
        is_warmed_up: false,
    });
}

impl Console {
    fn send(&mut self, message: Message) {
        message.encode(|bytes| self.port.write(bytes));
        self.port.flush();
    }

    /// Decodes until there is input or its end, and tells whether there is.
    fn poll_input(&mut self) -> bool {
        while self.input.is_empty() && !self.input_ended {
            if self.undecoded.is_empty() {
                let Some(length) = self.port.receive() else { return false };
                self.undecoded = 0..length;
            }
            let mut rest = &self.port.received()[self.undecoded.clone()];
            let message = self.decoder.next(&mut rest).unwrap_or_else(|error| report::refuse(error));
            self.undecoded.start = self.undecoded.end - rest.len();
            match message {
                Some(Message::Stdin(bytes)) => self.input = self.undecoded.start - bytes.len()..self.undecoded.start,
                Some(Message::StdinEnd) => self.input_ended = true,
                Some(Message::WarmedUp) => self.is_warmed_up = true,
                _ => {}
            }
        }
        true
    }
}

/// Gives `None` if there is no console yet.
fn with_console<T>(work: impl FnOnce(&mut Console) -> T) -> Option<T> {
    let _section = CriticalSection::enter();
    IS_IN_USE.local().store(true, Relaxed);
    let result = CONSOLE.lock().as_mut().map(work);
    IS_IN_USE.local().store(false, Relaxed);
    result
}

/// Sends a message, unless there is no console yet.
pub fn send(message: Message) {
    with_console(|console| console.send(message));
}

pub fn write(stream: ConsoleStream, bytes: &[u8]) {
    let message = match stream {
        ConsoleStream::Output => Message::Stdout,
        ConsoleStream::Error => Message::Stderr,
    };
    bytes.chunks(MOST_AT_ONCE).map(message).for_each(send);
}

/// Sends a message unless the console is absent or the failing code holds it, and tells whether it did.
fn try_send(message: Message) -> bool {
    !IS_IN_USE.local().load(Relaxed) && with_console(|console| console.send(message)).is_some()
}

pub fn write_failure(bytes: &[u8]) {
    if !try_send(Message::Stderr(bytes))
        && let Some(write_early) = EARLY_OUTPUT.get()
    {
        write_early(bytes);
    }
}

pub fn exit(status: i32) -> ! {
    let _section = CriticalSection::enter();
    try_send(Message::Exit(status));
    arch::power_off()
}

/// Reads what input there is; zero means its end. After `None`, a device interrupt announces more.
pub fn try_read(buffer: &mut [u8]) -> Option<usize> {
    let read = |console: &mut Console| {
        let count = console.input.len().min(buffer.len());
        buffer[..count].copy_from_slice(&console.port.received()[console.input.start..][..count]);
        console.input.start += count;
        count
    };
    with_console(|console| console.poll_input().then_some(console).map(read))?
}

pub fn input_available() -> usize {
    with_console(|console| if console.poll_input() { console.input.len() } else { 0 }).unwrap_or(0)
}

/// Asks the host to warm the program up, and waits until it has. Such a host sends no input, so nothing hides its answer.
pub fn await_warmup() {
    const GLANCE: Duration = Duration::from_millis(10);
    send(Message::Listening);
    while with_console(|console| !console.poll_input() && !console.is_warmed_up) == Some(true) {
        crate::scheduler::park(Some(Duration::from_nanos(crate::machine::uptime()) + GLANCE));
    }
}
