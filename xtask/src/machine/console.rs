//! The host's end of the console: frames on one side, our standard streams on the other.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::thread;

use anyhow::{Context, Result};
use defmt_decoder::{DecodeError, Table};
use ibrik_protocol::{Decoder, Message};

const BUFFER_SIZE: usize = 32 << 10;

/// Passes standard input on. It never returns, since QEMU discards the guest's output once `guest` is closed.
pub fn send_input(mut guest: impl Write, has_input: bool) {
    // A write fails only when QEMU has gone, which the other direction reports.
    let mut send = |message: Message| message.encode(|bytes| drop(guest.write_all(bytes)));
    let mut buffer = vec![0; BUFFER_SIZE];
    while has_input && let Ok(count @ 1..) = io::stdin().read(&mut buffer) {
        send(Message::Stdin(&buffer[..count]));
    }
    send(Message::StdinEnd);
    loop {
        thread::park();
    }
}

/// Passes the guest's output on, until its exit status comes or the stream ends without one.
pub fn receive_output(mut guest: impl Read, kernel: File, mut snapshot: Option<File>) -> Result<Option<i32>> {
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
                    let file = snapshot.as_mut().context("the machine has saved itself unasked; use `image`")?;
                    Ok(file.write_all(bytes).context("cannot write the snapshot")?)
                }
                Message::Exit(status) => return Ok(Some(status)),
                Message::Stdin(_) | Message::StdinEnd => anyhow::bail!("the kernel sent a frame meant for itself"),
            };
        }
    }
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
