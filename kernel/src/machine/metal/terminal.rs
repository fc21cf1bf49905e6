//! The standard streams as plain text on the serial port, for a machine whose console is a person or a log.

use core::fmt::{self, Write};

use ibrik_protocol::Message;

use super::board::uart;

/// Control-D.
const END_OF_INPUT: u8 = 4;

pub struct Terminal {
    /// Whether a line ends with a carriage return too, as the firmware's lines before it do.
    returns_carriage: bool,
    /// Received, and not yet read.
    next: Option<u8>,
    follows_carriage_return: bool,
    has_ended: bool,
}

impl Terminal {
    pub fn new(is_after_firmware: bool) -> Self {
        let has_ended = !uart::listen(is_after_firmware, crate::arch::enable_device_interrupt);
        Self { returns_carriage: is_after_firmware, next: None, follows_carriage_return: false, has_ended }
    }

    pub fn send(&mut self, message: Message) {
        match message {
            Message::Stdout(bytes) | Message::Stderr(bytes) => self.write(bytes),
            Message::Exit(status) if status != 0 => _ = writeln!(self, "ibrik: exit status {status}"),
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

    /// The number of bytes that can be read at once. A terminal's Enter key becomes a line feed.
    pub fn available(&mut self) -> usize {
        while self.next.is_none() && !self.has_ended {
            let Some(byte) = uart::read() else { break };
            match (byte, core::mem::replace(&mut self.follows_carriage_return, byte == b'\r')) {
                (END_OF_INPUT, _) => self.has_ended = true,
                (b'\n', true) => {}
                (b'\r', _) => self.next = Some(b'\n'),
                _ => self.next = Some(byte),
            }
        }
        self.next.iter().len()
    }

    pub fn try_read(&mut self, buffer: &mut [u8]) -> Option<usize> {
        let mut count = 0;
        while self.available() > 0 && count < buffer.len() {
            buffer[count] = self.next.take()?;
            count += 1;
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
