//! Kills a machine at random moments. Each time, the disk must hold all that `Crashes.java` has said was durable.
//!
//! A killed QEMU loses only the requests that are under way. So `hosted` gets a cache that loses, tears and reorders
//! every write until it is flushed.

use std::collections::BTreeMap;
use std::io::{BufRead, Read};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ibrik_protocol::FAILURE_STATUS;

use super::{Bench, machine_of, program};
use crate::disk::Reader;
use crate::test::Program;
use crate::test::self_test::expect_status;

const SEGMENT: u64 = 200_000;
const MOST_RUNNING: Duration = Duration::from_millis(400);

/// The highest number that the program has printed for each kind of promise.
type Promises = BTreeMap<String, u64>;

pub(super) fn survive(bench: &Bench, kills: u64) -> Result<()> {
    let (mut random, mut promises, mut start_up) = (fastrand::Rng::with_seed(1), Promises::new(), Duration::ZERO);
    for kill in 0..kills {
        let (seed, limit) = (kill.to_string(), bench.limit());
        let mut machine = vec!["--timeout", &limit];
        let crashes = Program { cpus: if kill % 4 == 1 { 2 } else { 1 }, ..program("Crashes") };
        if bench.board.qemu.is_none() {
            machine.extend(["--volatile-cache", &seed]);
        }
        let (mut command, mut output) = bench.start(&mut bench.command(&crashes, &machine)?)?;
        let (start, mut text) = (Instant::now(), String::new());
        // Some kills come at the start, while the disk recovers from the one before.
        let window = if kill % 8 == 7 {
            start_up / 4
        } else {
            while !["log", "state", "counter"].iter().all(|kind| text.contains(kind)) {
                ensure!(output.read_line(&mut text)? > 0, "boot {kill} has ended by itself");
            }
            start_up = start.elapsed();
            MOST_RUNNING
        };
        let machine = machine_of(&command)?;
        let reader = thread::spawn(move || output.read_to_string(&mut text).map(|_| text));
        thread::sleep(window.mul_f64(random.f64()));
        // SAFETY: the call takes no pointer.
        ensure!(unsafe { libc::kill(machine, libc::SIGKILL) } == 0, "boot {kill} has ended by itself");
        expect_status(&mut command, bench.setting, FAILURE_STATUS)?;

        let text = reader.join().expect("reading does not panic")?;
        for (kind, number) in text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')?.split_once(' ')) {
            let promise = promises.entry(kind.to_owned()).or_default();
            ensure!(number.parse::<u64>()? > *promise, "boot {kill} has gone back to {kind} {number} from {promise}");
            *promise = number.parse()?;
        }
        check(&mut Reader::open(&bench.disk())?, &promises).with_context(|| format!("after kill {kill}"))?;
    }
    Ok(())
}

fn stream(start: u64, length: u64) -> Vec<u8> {
    (start..start + length).map(|position| (position % 251 + 1) as u8).collect()
}

fn number(bytes: &[u8]) -> Result<u64> {
    Ok(u64::from_be_bytes(*bytes.first_chunk().context("a file is cut short")?))
}

fn check(disk: &mut Reader, promises: &Promises) -> Result<()> {
    let segments = disk.list("log")?.into_iter().map(|name| Ok(name.to_string_lossy().parse()?));
    let last: u64 = segments.collect::<Result<Vec<u64>>>()?.into_iter().max().context("the log is gone")?;
    let tail = disk.read(&format!("log/{last}"))?;
    ensure!(tail == stream(last * SEGMENT, tail.len() as u64), "segment {last} has wrong bytes");
    if let Some(before) = last.checked_sub(1) {
        ensure!(
            disk.read(&format!("log/{before}"))? == stream(before * SEGMENT, SEGMENT),
            "segment {before} is not whole"
        );
    }
    let state = disk.read("state")?;
    let version = number(&state)?;
    ensure!(state[8..] == stream(version, version * 7919 % 20_000), "state {version} is not whole");

    let found =
        [("log", last * SEGMENT + tail.len() as u64), ("state", version), ("counter", number(&disk.read("counter")?)?)];
    found.into_iter().try_for_each(|(kind, found)| {
        ensure!(found >= promises[kind], "{kind} {} was durable, and the disk has {found}", promises[kind]);
        Ok(())
    })
}
