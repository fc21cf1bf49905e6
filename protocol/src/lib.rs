//! The console frames between a kernel and its host.
//!
//! One byte stream in each direction carries several channels. A frame is a four-byte header (a marker, the
//! [`Channel`], the payload's length as a little-endian `u16`) and then the payload. The transport is lossless, so
//! there is no checksum; the marker only tells a stream that is not this protocol from one that is.
#![no_std]

pub mod symbols;

pub const HEADER_SIZE: usize = 4;
const MARKER: u8 = 0xf7;

/// The exit status of a kernel panic or an unexpected CPU exception.
pub const FAILURE_STATUS: i32 = 70;

/// The most CPUs that a kernel runs on: a set of them is one word.
pub const MOST_CPUS: usize = 64;

/// The signals that ask a machine to stop, as Linux numbers them.
pub const SIGNALS: [u8; 3] = [HANG_UP, INTERRUPT, TERMINATE];
pub const HANG_UP: u8 = 1;
pub const INTERRUPT: u8 = 2;
pub const TERMINATE: u8 = 15;

/// The signals that ask for a report: `SIGQUIT`, `SIGUSR1` and `SIGUSR2`.
pub const QUESTIONS: [u8; 3] = [SHOW_THREADS, SHOW_MEMORY, SHOW_HISTOGRAM];
pub const SHOW_THREADS: u8 = 3;
pub const SHOW_MEMORY: u8 = 10;
pub const SHOW_HISTOGRAM: u8 = 12;
/// `SIGPROF`, from a host that takes [`Message::Profile`].
pub const START_PROFILE: u8 = 27;

/// A signal goes to the serial port, since in the console's stream it would wait behind unread input.
pub fn encode_signal(signal: u8) -> [u8; 2] {
    [MARKER, signal]
}

/// Finds signals among whatever the serial port receives.
#[derive(Default)]
pub struct SignalDecoder {
    previous: u8,
}

impl SignalDecoder {
    pub fn next(&mut self, byte: u8) -> Option<u8> {
        let is_known = SIGNALS.contains(&byte) || QUESTIONS.contains(&byte) || byte == START_PROFILE;
        (core::mem::replace(&mut self.previous, byte) == MARKER && is_known).then_some(byte)
    }
}

/// What a frame carries. Frames of one channel form one stream of bytes; where they divide it has no meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
enum Channel {
    Stdout = 1,
    Stderr = 2,
    Log = 3,
    Exit = 4,
    Stdin = 5,
    StdinEnd = 6,
    Snapshot = 7,
    Listening = 8,
    WarmedUp = 9,
    Profile = 10,
    Rebooting = 11,
}

impl Channel {
    fn from_byte(byte: u8) -> Option<Self> {
        use Channel::*;
        [Stdout, Stderr, Log, Exit, Stdin, StdinEnd, Snapshot, Listening, WarmedUp, Profile, Rebooting]
            .into_iter()
            .find(|&channel| channel as u8 == byte)
    }
}

/// A piece of one of the streams, or an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Message<'a> {
    /// Kernel to host: the program's standard output.
    Stdout(&'a [u8]),
    /// Kernel to host: the program's standard error, and the kernel's failure reports.
    Stderr(&'a [u8]),
    /// Kernel to host: the `defmt` stream, in its default encoding.
    Log(&'a [u8]),
    /// Kernel to host: the saved machine. The exit status follows it.
    Snapshot(&'a [u8]),
    /// Kernel to host: the program listens, and is to be warmed up before it is saved.
    Listening,
    /// Kernel to host: lines of samples. `=NAME` gives the next number, from 0, to a function; any other line is one
    /// stack's numbers, outermost first.
    Profile(&'a [u8]),
    /// Kernel to host: the exit status comes next, and then the machine resets itself.
    Rebooting,
    /// Kernel to host: the exit status. Nothing follows it.
    Exit(i32),
    /// Host to kernel: the program's standard input.
    Stdin(&'a [u8]),
    /// Host to kernel: the answer to [`Message::Listening`], once the warm-up command has ended.
    WarmedUp,
    /// Host to kernel: standard input has ended.
    StdinEnd,
}

impl Message<'_> {
    /// Hands the encoded bytes to `write`, piece by piece. A long payload becomes several frames.
    pub fn encode(self, mut write: impl FnMut(&[u8])) {
        let mut frame = |channel: Channel, payload: &[u8]| {
            let [low, high] = (payload.len() as u16).to_le_bytes();
            write(&[MARKER, channel as u8, low, high]);
            write(payload);
        };
        let (channel, bytes) = match self {
            Self::Exit(status) => return frame(Channel::Exit, &status.to_le_bytes()),
            Self::StdinEnd => return frame(Channel::StdinEnd, &[]),
            Self::Listening => return frame(Channel::Listening, &[]),
            Self::WarmedUp => return frame(Channel::WarmedUp, &[]),
            Self::Rebooting => return frame(Channel::Rebooting, &[]),
            Self::Profile(bytes) => (Channel::Profile, bytes),
            Self::Stdout(bytes) => (Channel::Stdout, bytes),
            Self::Stderr(bytes) => (Channel::Stderr, bytes),
            Self::Log(bytes) => (Channel::Log, bytes),
            Self::Snapshot(bytes) => (Channel::Snapshot, bytes),
            Self::Stdin(bytes) => (Channel::Stdin, bytes),
        };
        bytes.chunks(usize::from(u16::MAX)).for_each(|chunk| frame(channel, chunk));
    }
}

/// The bytes are not console frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the console stream is corrupt: {0:02x?} is not a frame header")]
pub struct BadHeader(pub [u8; HEADER_SIZE]);

/// Turns a byte stream, divided anywhere, back into messages. It copies no stream data.
#[derive(Clone, Debug, Default)]
pub struct Decoder {
    /// The frame whose payload is arriving, with the number of bytes still to come.
    frame: Option<(Channel, usize)>,
    /// A header or an exit status that is still incomplete.
    word: [u8; HEADER_SIZE],
    word_length: usize,
}

impl Decoder {
    pub const fn new() -> Self {
        Self { frame: None, word: [0; HEADER_SIZE], word_length: 0 }
    }

    /// Takes the next message from the front of `input`. `None` means that all of `input` is consumed.
    pub fn next<'a>(&mut self, input: &mut &'a [u8]) -> Result<Option<Message<'a>>, BadHeader> {
        loop {
            let Some((channel, remaining)) = self.frame else {
                let Some(header) = self.take_word(input) else { return Ok(None) };
                self.frame = Some(parse_header(header).ok_or(BadHeader(header))?);
                continue;
            };
            let stream = match channel {
                Channel::Stdout => Message::Stdout,
                Channel::Stderr => Message::Stderr,
                Channel::Log => Message::Log,
                Channel::Snapshot => Message::Snapshot,
                Channel::Stdin => Message::Stdin,
                Channel::Profile => Message::Profile,
                Channel::Rebooting => return Ok(Some(self.event(Message::Rebooting))),
                Channel::Exit => {
                    let Some(status) = self.take_word(input) else { return Ok(None) };
                    return Ok(Some(self.event(Message::Exit(i32::from_le_bytes(status)))));
                }
                Channel::StdinEnd => return Ok(Some(self.event(Message::StdinEnd))),
                Channel::Listening => return Ok(Some(self.event(Message::Listening))),
                Channel::WarmedUp => return Ok(Some(self.event(Message::WarmedUp))),
            };
            if input.is_empty() {
                return Ok(None);
            }
            let (bytes, rest) = input.split_at(remaining.min(input.len()));
            *input = rest;
            self.frame = (bytes.len() < remaining).then_some((channel, remaining - bytes.len()));
            return Ok(Some(stream(bytes)));
        }
    }

    /// Ends a frame that is no part of a stream.
    fn event(&mut self, message: Message<'static>) -> Message<'static> {
        self.frame = None;
        message
    }

    fn take_word(&mut self, input: &mut &[u8]) -> Option<[u8; HEADER_SIZE]> {
        while self.word_length < HEADER_SIZE {
            self.word[self.word_length] = *input.split_off_first()?;
            self.word_length += 1;
        }
        self.word_length = 0;
        Some(self.word)
    }
}

fn parse_header([marker, channel, low, high]: [u8; HEADER_SIZE]) -> Option<(Channel, usize)> {
    let channel = Channel::from_byte(channel)?;
    let length = usize::from(u16::from_le_bytes([low, high]));
    let length_fits = match channel {
        Channel::Exit => length == size_of::<i32>(),
        Channel::StdinEnd | Channel::Listening | Channel::WarmedUp | Channel::Rebooting => length == 0,
        _ => length > 0,
    };
    (marker == MARKER && length_fits).then_some((channel, length))
}

#[cfg(test)]
mod tests {
    extern crate std;

    use std::vec::Vec;

    use super::*;

    #[test]
    fn messages_survive_any_division_of_the_stream() {
        let long: Vec<u8> = (0..150_000u32).map(|index| (index % 251) as u8).collect();
        let mut wire = Vec::new();
        let sent = [Message::Stdout(&long), Message::Stdout(b""), Message::Stderr(b"oops"), Message::StdinEnd];
        for message in sent.into_iter().chain([Message::Listening, Message::WarmedUp, Message::Exit(-3)]) {
            message.encode(|bytes| wire.extend_from_slice(bytes));
        }
        for step in [1, 3, 7, 4096, wire.len()] {
            let (mut decoder, mut stdout, mut stderr, mut events) =
                (Decoder::new(), Vec::new(), Vec::new(), Vec::new());
            for mut piece in wire.chunks(step) {
                while let Some(message) = decoder.next(&mut piece).unwrap() {
                    match message {
                        Message::Stdout(bytes) => stdout.extend_from_slice(bytes),
                        Message::Stderr(bytes) => stderr.extend_from_slice(bytes),
                        event => events.push(event),
                    }
                }
            }
            assert_eq!(stdout, long);
            assert_eq!(stderr, b"oops");
            assert_eq!(events, [Message::StdinEnd, Message::Listening, Message::WarmedUp, Message::Exit(-3)]);
        }
    }

    #[test]
    fn foreign_bytes_are_an_error() {
        for bytes in [*b"SeaB", [MARKER, 99, 1, 0], [MARKER, Channel::Exit as u8, 5, 0]] {
            assert_eq!(Decoder::new().next(&mut &bytes[..]), Err(BadHeader(bytes)));
        }
    }
}
