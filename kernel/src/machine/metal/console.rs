//! The standard streams, the log and the exit status, as `ibrik_protocol` frames on a virtio-serial port, or else as
//! plain text on the machine's own.

use alloc::boxed::Box;
use core::ops::Range;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;

use ibrik_protocol::{Decoder, Message};

use super::board;
use super::terminal::Terminal;
use super::virtio::SerialPort;
use crate::cpu::{CriticalSection, PerCpu, per_cpu};
use crate::fs::ConsoleStream;
use crate::lock::Lock;
use crate::{arch, report, signals};

/// A long write leaves the lock after this many bytes, so that it holds up no sleeper.
const MOST_AT_ONCE: usize = 16 * 1024;

enum Console {
    Framed(Box<Framed>),
    Plain(Terminal),
}

struct Framed {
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
/// It is written before other CPUs start.
static REBOOTS: AtomicBool = AtomicBool::new(false);

pub fn attach_port(port: SerialPort) {
    let framed =
        Framed { port, decoder: Decoder::new(), undecoded: 0..0, input: 0..0, input_ended: false, is_warmed_up: false };
    *CONSOLE.lock() = Some(Console::Framed(Box::new(framed)));
}

pub fn attach_terminal(terminal: Terminal) {
    *CONSOLE.lock() = Some(Console::Plain(terminal));
}

impl Console {
    fn send(&mut self, message: Message) {
        match self {
            Self::Framed(framed) => framed.send(message),
            Self::Plain(terminal) => terminal.send(message),
        }
    }
}

impl Framed {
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

    fn try_read(&mut self, buffer: &mut [u8]) -> Option<usize> {
        let count = self.poll_input().then(|| self.input.len().min(buffer.len()))?;
        buffer[..count].copy_from_slice(&self.port.received()[self.input.start..][..count]);
        self.input.start += count;
        Some(count)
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
    if !try_send(Message::Stderr(bytes)) {
        board::uart::write(bytes);
    }
}

pub fn write_profile(bytes: &[u8]) {
    bytes.chunks(MOST_AT_ONCE).map(Message::Profile).for_each(send);
}

pub fn reboot_on_failure() {
    REBOOTS.store(true, Relaxed);
}

pub fn exit(status: i32) -> ! {
    let _section = CriticalSection::enter();
    let reboots = status != 0 && REBOOTS.load(Relaxed) && !signals::was_asked_to_stop();
    if reboots {
        try_send(Message::Rebooting);
    }
    try_send(Message::Exit(status));
    if reboots {
        board::uart::drain();
        arch::reset();
    }
    board::power_off()
}

/// One bit for each signal that has been typed since the last call.
pub fn take_typed_signals() -> u32 {
    let take = |console: &mut Console| match console {
        Console::Framed(_) => 0,
        Console::Plain(terminal) => terminal.take_signals(),
    };
    with_console(take).unwrap_or(0)
}

/// Reads what input there is; zero means its end. After `None`, a device interrupt announces more.
pub fn try_read(buffer: &mut [u8]) -> Option<usize> {
    with_console(|console| match console {
        Console::Framed(framed) => framed.try_read(buffer),
        Console::Plain(terminal) => terminal.try_read(buffer),
    })?
}

pub fn input_available() -> usize {
    let available = |console: &mut Console| match console {
        Console::Framed(framed) => framed.poll_input().then(|| framed.input.len()),
        Console::Plain(terminal) => Some(terminal.available()),
    };
    with_console(available).flatten().unwrap_or(0)
}

/// Asks the host to warm the program up, and waits until it has. Such a host sends no input, so nothing hides its answer.
pub fn await_warmup() {
    const GLANCE: Duration = Duration::from_millis(10);
    send(Message::Listening);
    let is_waiting = |console: &mut Console| match console {
        Console::Framed(framed) => !framed.poll_input() && !framed.is_warmed_up,
        Console::Plain(_) => false,
    };
    while with_console(is_waiting) == Some(true) {
        crate::scheduler::park(Some(Duration::from_nanos(crate::machine::uptime()) + GLANCE));
    }
}
