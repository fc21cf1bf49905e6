//! Jetty with H2 on a data disk, under a mixed load whose every answer is checked.

use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::server::{self, HTTP, Server, free_port};
use crate::board::{BOARDS, Board};
use crate::kernel::Kernel;
use crate::test::{Case, Program, Setting};
use crate::{disk, folders, process, report};

const SHORT: Duration = Duration::from_secs(3);
const LONG: Duration = Duration::from_secs(30 * 60);
const SAMPLES: usize = 30;
/// The last third may use this much more than the middle one, since rare paths are still being compiled.
const TOLERANCE: f64 = 1.02;

pub(super) fn cases() -> impl Iterator<Item = Case> {
    BOARDS.iter().flat_map(|board| {
        let (name, kernel) = (|name| format!("network/{}/{name}", board.name), Some(Kernel::java(board)));
        let short = Case::new(name("shop"), kernel, |setting| serve(SHORT, 1, board, setting).map(drop));
        let long = Case::new(name("endurance"), kernel, |setting| endures(board, setting));
        [Case { is_default: board.qemu.is_none(), ..short }, Case { is_default: false, limit: LONG * 2, ..long }]
    })
}

fn endures(board: &Board, setting: &Setting) -> Result<()> {
    let samples = serve(LONG, SAMPLES, board, setting)?;
    let megabytes = Vec::from_iter(samples.iter().map(|[_, bytes]| bytes / f64::from(1 << 20)));
    report!("{}: {} requests; MB in use each minute: {megabytes:.1?}", board.name, samples[SAMPLES - 1][0]);
    let median = |third: usize| {
        let mut part = megabytes[third * SAMPLES / 3..][..SAMPLES / 3].to_vec();
        *part.select_nth_unstable_by(SAMPLES / 6, f64::total_cmp).1
    };
    ensure!(median(2) <= median(1) * TOLERANCE, "memory has grown from {:.1} to {:.1} MB", median(1), median(2));
    Ok(())
}

/// Gives, at even intervals, the number of requests so far and the bytes that the machine uses.
fn serve(time: Duration, samples: usize, board: &Board, setting: &Setting) -> Result<Vec<[f64; 2]>> {
    let (folder, port) = (folders::scratch()?, free_port()?);
    let file = folder.path().join("shop.disk");
    disk::create(&file, 512 << 20)?;
    let options = format!("--cpus 2 --memory 256M --forward {port}:{HTTP} --disk");
    let options = options.split(' ').chain([folders::text(&file)?]).map(String::from).collect();
    let server = Server::start_with("ShopServer", options, false, board, setting)?;
    let arguments = vec![format!("http://127.0.0.1:{port}"), time.as_secs().to_string(), samples.to_string()];
    let client = Program { arguments, ..Program::new(server::sources("ShopClient").into(), "ShopClient") };
    let output = process::capture(&mut client.on_hotspot(setting.jdk, &[])?, b"", setting.limit)?;
    ensure!(output.status == Some(0), "{}", output.summary());
    server.stop()?;
    let sample = |line: &str| line.split_once(' ').and_then(|(a, b)| Some([a.parse().ok()?, b.parse().ok()?]));
    str::from_utf8(&output.stdout)?
        .lines()
        .map(sample)
        .collect::<Option<_>>()
        .context("the client has printed no samples")
}
