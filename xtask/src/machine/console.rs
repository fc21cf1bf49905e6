//! The host's end of the console: frames on one side, our standard streams on the other.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, Sender};

use anyhow::{Context, Result, ensure};
use defmt_decoder::{DecodeError, Table};
use ibrik_protocol::{Decoder, Message};

use super::Ending;
use crate::process::{self, Process};
use crate::progress;

const BUFFER_SIZE: usize = 32 << 10;
const UNASKED: &str = "the machine has saved itself unasked; use `image`";

/// Passes standard input on until QEMU has gone, since that discards the guest's output once `guest` is closed. What
/// comes later is left for the next boot.
pub fn send_input(mut guest: impl Write + AsRawFd) {
    let pipe = guest.as_raw_fd();
    // A write fails only when QEMU has gone, which the other direction reports.
    let mut send = |message: Message| message.encode(|bytes| drop(guest.write_all(bytes)));
    let mut buffer = vec![0; BUFFER_SIZE];
    while is_open_after_wait(pipe, libc::STDIN_FILENO)
        && let Ok(count @ 1..) = io::stdin().read(&mut buffer)
    {
        send(Message::Stdin(&buffer[..count]));
    }
    send(Message::StdinEnd);
    is_open_after_wait(pipe, -1);
}

/// Waits until `input` can be read or `pipe` has lost its reader.
fn is_open_after_wait(pipe: RawFd, input: RawFd) -> bool {
    let mut both = [(pipe, 0), (input, libc::POLLIN)].map(|(fd, events)| libc::pollfd { fd, events, revents: 0 });
    // SAFETY: the call fills in the two structures that it is given.
    while unsafe { libc::poll(both.as_mut_ptr(), 2, -1) } < 0 {}
    both[0].revents == 0
}

/// Stands in for [`send_input`] while a machine is to save itself, so that a read of its input lasts into the restore.
/// Once the program is `listening`, it runs the command and answers.
pub fn warm_up(guest: &mut impl Write, command: Option<&str>, listening: &Receiver<()>) -> Result<()> {
    if let (Ok(()), Some(command)) = (listening.recv(), command) {
        progress!("The program listens; warming it up");
        let mut shell = Command::new("sh");
        let status = Process::spawn(shell.args(["-c", command]).stdin(Stdio::null()).stdout(io::stderr()))?.0.wait()?;
        ensure!(
            status.success(),
            "the warm-up command has failed with status {}: {command}",
            process::shell_status(status)
        );
    }
    Message::WarmedUp.encode(|bytes| drop(guest.write_all(bytes)));
    Ok(())
}

/// Passes the guest's output on, until its exit status comes or the stream ends without one.
pub(super) fn receive_output(
    mut guest: impl Read,
    kernel: File,
    mut saving: Option<(File, Sender<()>)>,
    mut samples: Option<File>,
) -> Result<Option<Ending>> {
    let mut ending: fn(i32) -> Ending = Ending::Exited;
    // Unbuffered, so that the two streams keep their order and a prompt shows at once.
    let mut stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let mut log = Log { kernel, table: None, pending: Vec::new() };
    let (mut decoder, mut buffer) = (Decoder::new(), vec![0; BUFFER_SIZE]);
    loop {
        let count = guest.read(&mut buffer)?;
        if count == 0 {
            return Ok(None);
        }
        let mut input = &buffer[..count];
        while let Some(message) = decoder.next(&mut input)? {
            // As under `java`, a reader that has gone does not stop the program.
            let _ = match message {
                Message::Stdout(bytes) => stdout.write_all(bytes),
                Message::Stderr(bytes) => io::stderr().write_all(bytes),
                Message::Log(bytes) => io::stderr().write_all(log.decode(bytes)?.as_bytes()),
                Message::Snapshot(bytes) => {
                    let (file, _) = saving.as_mut().context(UNASKED)?;
                    Ok(file.write_all(bytes).context("cannot write the snapshot")?)
                }
                Message::Listening => Ok(saving.as_ref().context(UNASKED)?.1.send(())?),
                Message::Profile(bytes) => samples.as_mut().map_or(Ok(()), |file| file.write_all(bytes)),
                Message::Rebooting => {
                    ending = Ending::Rebooting;
                    Ok(())
                }
                Message::Exit(status) => return Ok(Some(ending(status))),
                Message::Stdin(_) | Message::StdinEnd | Message::WarmedUp => {
                    anyhow::bail!("the kernel sent a frame meant for itself")
                }
            };
        }
    }
}

/// Passes the serial port's text on, without the escape sequences by which firmware would clear the user's terminal.
pub fn copy_plain_text(port: impl Read, output: impl Write) -> io::Result<()> {
    const ESCAPE: u8 = 0x1b;
    let (mut bytes, mut output) = (io::BufReader::new(port).bytes(), io::LineWriter::new(output));
    while let Some(byte) = bytes.next().transpose()? {
        match byte {
            ESCAPE => drop(bytes.by_ref().map_while(Result::ok).find(u8::is_ascii_alphabetic)),
            b'\r' => {}
            _ => output.write_all(&[byte])?,
        }
    }
    Ok(())
}

/// The kernel's `defmt` log. Most runs log nothing, so the format strings are read on first use.
struct Log {
    kernel: File,
    table: Option<Table>,
    pending: Vec<u8>,
}

impl Log {
    /// The lines of the records that `bytes` completes.
    fn decode(&mut self, bytes: &[u8]) -> Result<String> {
        let table = match &self.table {
            Some(table) => table,
            None => {
                let mut elf = Vec::new();
                self.kernel.read_to_end(&mut elf)?;
                self.table.insert(Table::parse(&elf)?.context("the kernel logs, yet holds no defmt table")?)
            }
        };
        self.pending.extend_from_slice(bytes);
        // A zero byte ends each record.
        let complete = self.pending.iter().rposition(|&byte| byte == 0).map_or(0, |last| last + 1);
        let mut records = table.new_stream_decoder();
        records.received(self.pending.drain(..complete).as_slice());
        let mut lines = String::new();
        loop {
            match records.decode() {
                Ok(record) => lines += &format!("[kernel] {}\n", record.display(false)),
                Err(DecodeError::Malformed) => lines += "[kernel] (a damaged record)\n",
                Err(DecodeError::UnexpectedEof) => return Ok(lines),
            }
        }
    }
}
