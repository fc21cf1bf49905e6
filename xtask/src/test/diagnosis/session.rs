//! A conversation with a running command, whose two streams come as one text.

use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::process::{self, Process};
use crate::test::Setting;

/// Gives what follows the last of the parts.
fn after<'a>(text: &'a str, parts: &[&str]) -> Result<&'a str> {
    parts.iter().try_fold(text, |rest, part| {
        rest.split_once(part).map(|(_, rest)| rest).with_context(|| format!("{part:?} is not in its place in:\n{text}"))
    })
}

pub fn expect_in_order(text: &str, parts: &[&str]) -> Result<()> {
    after(text, parts).map(drop)
}

pub struct Session {
    process: Process,
    pieces: Receiver<Vec<u8>>,
    /// What has come since the last expectation.
    unread: String,
    deadline: Instant,
}

impl Session {
    pub fn start(mut command: Command, setting: &Setting) -> Result<Self> {
        let ((mut reader, writer), (sender, pieces)) = (io::pipe()?, mpsc::channel());
        let process = Process::spawn(command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer))?;
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = reader.read(&mut buffer)
                && sender.send(buffer[..count].to_vec()).is_ok()
            {}
        });
        Ok(Self { process, pieces, unread: String::new(), deadline: Instant::now() + setting.limit })
    }

    /// Tells whether more has come in time.
    fn receive(&mut self) -> bool {
        let piece = self.pieces.recv_timeout(self.deadline.saturating_duration_since(Instant::now()));
        piece.map(|piece| self.unread += &String::from_utf8_lossy(&piece)).is_ok()
    }

    pub fn expect(&mut self, parts: &[&str]) -> Result<()> {
        while !self.unread.contains(parts[parts.len() - 1]) && self.receive() {}
        self.unread = after(&self.unread, parts)?.to_owned();
        Ok(())
    }

    pub fn rest_of_line(&mut self, start: &str) -> Result<String> {
        self.expect(&[start])?;
        while !self.unread.contains('\n') && self.receive() {}
        Ok(self.unread.lines().next().unwrap_or_default().to_owned())
    }

    pub fn send(&mut self, input: &[u8]) -> Result<()> {
        Ok(self.process.0.stdin.as_mut().expect("it is piped").write_all(input)?)
    }

    pub fn signal(&self, signal: i32) -> Result<()> {
        // SAFETY: the call takes no pointer.
        ensure!(unsafe { libc::kill(self.process.0.id().cast_signed(), signal) } == 0, "cannot send the signal");
        Ok(())
    }

    /// Waits for the end, and gives the status and the rest of the text.
    pub fn end(mut self) -> Result<(i32, String)> {
        while self.receive() {}
        let status = self.process.wait(Some(self.deadline.saturating_duration_since(Instant::now())))?;
        Ok((
            process::shell_status(status.with_context(|| format!("it ran out of time:\n{}", self.unread))?),
            self.unread,
        ))
    }

    pub fn finish(self, expected: i32) -> Result<String> {
        let (status, text) = self.end()?;
        ensure!(status == expected, "the exit status is {status}, not {expected}:\n{text}");
        Ok(text)
    }
}
