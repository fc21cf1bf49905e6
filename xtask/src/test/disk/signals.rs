//! Each way of asking a machine to stop runs the shutdown hooks, and leaves all that was written on the disk.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::Bench;
use crate::disk::Reader;
use crate::folders;
use crate::process::Process;
use crate::test::self_test::expect_status;

fn send(target: i32, signal: i32) -> Result<()> {
    // SAFETY: the call takes no pointer.
    ensure!(unsafe { libc::kill(target, signal) } == 0, "cannot send the signal");
    Ok(())
}

fn expect_orderly_end(bench: &Bench, mut command: Process, signal: i32) -> Result<()> {
    expect_status(&mut command, bench.setting, 128 + signal)?;
    let mut disk = Reader::open(&bench.disk())?;
    for name in ["written", "stored", "hook"] {
        ensure!(disk.read(name)? == name.as_bytes(), "the file {name} has other bytes");
    }
    Ok(())
}

/// It goes to the command and its machine, as from a terminal. Input that the program does not read is in the way.
pub(super) fn ctrl_c(bench: &Bench) -> Result<()> {
    let mut command = bench.start_waiting(&[], &[])?;
    let mut input = command.0.stdin.take().expect("standard input is piped");
    input.write_all(&[b'x'; 60_000])?;
    send(-command.0.id().cast_signed(), libc::SIGINT)?;
    expect_orderly_end(bench, command, libc::SIGINT)
}

/// The program computes without a pause meanwhile.
pub(super) fn terminated(bench: &Bench) -> Result<()> {
    let command = bench.start_waiting(&[], &["busy"])?;
    send(command.0.id().cast_signed(), libc::SIGTERM)?;
    expect_orderly_end(bench, command, libc::SIGTERM)
}

pub(super) fn power_button(bench: &Bench) -> Result<()> {
    if bench.board.qemu.is_none() {
        let command = bench.start_waiting(&[], &[])?;
        send(super::machine_of(&command)?, libc::SIGPWR)?;
        return expect_orderly_end(bench, command, libc::SIGTERM);
    }
    // A socket's path must be short.
    let folder = tempfile::tempdir()?;
    let socket = folder.path().join("a, b");
    let command = bench.start_waiting(&["--monitor", folders::text(&socket)?], &[])?;
    let mut monitor = UnixStream::connect(socket)?;
    monitor.write_all(b"system_powerdown\n")?;
    expect_orderly_end(bench, command, libc::SIGTERM)
}

/// A hook that never ends gives way to a second Ctrl-C.
pub(super) fn insisting(bench: &Bench) -> Result<()> {
    let mut command = bench.start_waiting(&[], &["stubborn"])?;
    while command.0.try_wait()?.is_none() {
        send(command.0.id().cast_signed(), libc::SIGINT)?;
        thread::sleep(Duration::from_millis(100));
    }
    expect_status(&mut command, bench.setting, 128 + libc::SIGINT)
}
