//! The collectors beside HotSpot's: how long a program that keeps replacing its live data takes, and stalls.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{GRACE, Options};
use crate::machine::MemorySize;
use crate::process;
use crate::report;
use crate::setup::Jdk;
use crate::test::Program;

pub const SUITE: &str = "Churn";
/// In MB. The heap is three times as large.
const LIVE_SIZES: [u64; 3] = [26, 256, 2560];
const MILLIONS_OF_UPDATES: &str = "10";
const RUNS: usize = 3;

struct Run {
    checksum: i64,
    total_milliseconds: i64,
    stall_microseconds: i64,
}

pub fn print(options: &Options, jdk: &Jdk) -> Result<()> {
    report!("Medians of {RUNS} runs in ms, on {} with {} CPUs.", options.board.name, options.cpus);
    report!(
        "{:>7} {:<9} {:>11} {:>9} {:>6} {:>13} {:>9} {:>6}",
        "Live MB",
        "Collector",
        "Ibrik total",
        "HotSpot",
        "ratio",
        "Ibrik's stall",
        "HotSpot",
        "ratio"
    );
    for (live, collector) in LIVE_SIZES.into_iter().flat_map(|live| [(live, "G1"), (live, "Serial")]) {
        let program = Program {
            arguments: vec![live.to_string(), MILLIONS_OF_UPDATES.to_owned()],
            options: vec![format!("-Xmx{}m", 3 * live), format!("-XX:+Use{collector}GC")],
            // The heap's tables and all else come on top.
            memory: MemorySize::from_mebibytes(3 * live * 17 / 16 + 128),
            cpus: options.cpus,
            ..Program::kernels(SUITE)?
        };
        let hotspot_options = ["-XX:-UseSerialGC", &format!("-XX:ActiveProcessorCount={}", options.cpus)];
        let pair = |_| {
            let hotspot = run(program.on_hotspot(jdk, &hotspot_options)?).context("on HotSpot")?;
            let ibrik = run(program.on_ibrik(jdk, options.board, &[])?).context("on Ibrik")?;
            ensure!(ibrik.checksum == hotspot.checksum, "the checksum is {}, not {}", ibrik.checksum, hotspot.checksum);
            Ok([ibrik, hotspot])
        };
        let pairs: Vec<_> = (0..RUNS).map(pair).collect::<Result<_>>()?;
        let medians = |figure: fn(&Run) -> i64| {
            let [ibrik, hotspot] = [0, 1].map(|side| {
                let mut figures: Vec<_> = pairs.iter().map(|pair| figure(&pair[side])).collect();
                *figures.select_nth_unstable(RUNS / 2).1 as f64
            });
            (ibrik, hotspot, ibrik / hotspot)
        };
        let (total, stall) = (medians(|run| run.total_milliseconds), medians(|run| run.stall_microseconds));
        report!(
            "{live:>7} {collector:<9} {:>11.0} {:>9.0} {:>6.2} {:>13.0} {:>9.0} {:>6.2}",
            total.0,
            total.1,
            total.2,
            stall.0 / 1e3,
            stall.1 / 1e3,
            stall.2
        );
    }
    Ok(())
}

fn run(mut command: Command) -> Result<Run> {
    let output = process::capture(&mut command, b"", GRACE)?;
    ensure!(output.status == Some(0), "{}", output.summary());
    let text = String::from_utf8_lossy(&output.stdout);
    let figure = |name: &str| {
        let value = text.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok());
        value.with_context(|| format!("it did not print {name}"))
    };
    Ok(Run {
        checksum: figure("checksum")?,
        total_milliseconds: figure("total_ms")?,
        stall_microseconds: figure("max_us")?,
    })
}
