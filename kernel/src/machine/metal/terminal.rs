//! The standard streams as plain text on the serial port, for a machine whose console is a person or a log.

use alloc::collections::VecDeque;
use core::fmt::{self, Write};

use ibrik_protocol::{Message, SHOW_HISTOGRAM, SHOW_MEMORY, SHOW_THREADS};

use super::board::uart;
use crate::cpu::{self, Events};

/// Control-D.
const END_OF_INPUT: u8 = 4;
/// Control with a backslash, a caret and an underscore.
const KEYS: [(u8, u8); 3] = [(0x1c, SHOW_THREADS), (0x1e, SHOW_HISTOGRAM), (0x1f, SHOW_MEMORY)];
/// More input than this waits in the port, and so do the keys behind it.
const MOST_UNREAD: usize = 2048;

pub struct Terminal {
    /// Whether a line ends with a carriage return too, as the firmware's lines before it do.
    returns_carriage: bool,
    /// It never grows, since its memory must stay this boot's own.
    unread: VecDeque<u8>,
    /// One bit for each signal whose key has come.
    signals: u32,
    has_port: bool,
    follows_carriage_return: bool,
    has_ended: bool,
}

impl Terminal {
    pub fn new(is_after_firmware: bool) -> Self {
        let has_port = uart::listen(is_after_firmware, crate::arch::enable_signal_interrupt);
        Self {
            returns_carriage: is_after_firmware,
            unread: VecDeque::with_capacity(MOST_UNREAD),
            signals: 0,
            has_port,
            follows_carriage_return: false,
            has_ended: !has_port,
        }
    }

    pub fn send(&mut self, message: Message) {
        match message {
            Message::Stdout(bytes) | Message::Stderr(bytes) => self.write(bytes),
            Message::Exit(status) if status != 0 => _ = writeln!(self, "ibrik: exit status {status}"),
            Message::Rebooting => self.write(b"ibrik: rebooting after a failure\n"),
            _ => {}
        }
    }

    fn write(&self, bytes: &[u8]) {
        for line in bytes.split_inclusive(|&byte| byte == b'\n') {
            match line.strip_suffix(b"\n") {
                Some(text) if self.returns_carriage => [text, b"\r\n"].into_iter().for_each(uart::write),
                _ => uart::write(line),
            }
        }
    }

    /// Empties the port. A terminal's Enter key becomes a line feed.
    fn receive(&mut self) {
        while self.has_port && self.unread.len() < MOST_UNREAD {
            let Some(byte) = uart::read() else { break };
            match (byte, core::mem::replace(&mut self.follows_carriage_return, byte == b'\r')) {
                _ if let Some((_, signal)) = KEYS.iter().find(|key| key.0 == byte) => self.signals |= 1 << signal,
                _ if self.has_ended => {}
                (END_OF_INPUT, _) => self.has_ended = true,
                (b'\n', true) => {}
                (b'\r', _) => self.unread.push_back(b'\n'),
                _ => self.unread.push_back(byte),
            }
        }
    }

    pub fn take_signals(&mut self) -> u32 {
        self.receive();
        core::mem::take(&mut self.signals)
    }

    /// The number of bytes that can be read at once.
    pub fn available(&mut self) -> usize {
        self.receive();
        if self.signals != 0 {
            cpu::interrupt(Events::SIGNAL);
        }
        self.unread.len()
    }

    pub fn try_read(&mut self, buffer: &mut [u8]) -> Option<usize> {
        let count = self.available().min(buffer.len());
        buffer.iter_mut().zip(self.unread.drain(..count)).for_each(|(place, byte)| *place = byte);
        if count > 0 {
            // A port that was left full interrupts no more.
            self.available();
        }
        (count > 0 || buffer.is_empty() || self.has_ended).then_some(count)
    }
}

impl Write for Terminal {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.write(text.as_bytes());
        Ok(())
    }
}
