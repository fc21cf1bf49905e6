//! What a trivial native method costs compiled code: in an extension, and through JNI on HotSpot.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{GRACE, Options};
use crate::setup::Jdk;
use crate::test::{Probed, Program};
use crate::{folders, process, report};

pub const SUITE: &str = "NativeCalls";

pub fn print(options: &Options, jdk: &Jdk) -> Result<()> {
    let (probed, folder) = (Probed::provide(options.board, options.no_build)?, folders::scratch()?);
    let library = folder.path().join("libcalls.so");
    let mut rustc = Command::new("rustc");
    rustc.current_dir(folders::checkout()).args(["-O", "--edition=2024", "--crate-type=cdylib", "tests/bridge/jni.rs"]);
    process::run_tool(rustc.arg("-o").arg(&library))?;

    let seconds = options.seconds.as_secs_f64().to_string();
    let program = |arguments| -> Result<Program> {
        Ok(Program { memory: options.memory, cpus: 1, ..Probed::program(jdk, SUITE, arguments)? })
    };
    let (own, with_library) = ([&*seconds], [&*seconds, folders::text(&library)?]);
    let jni = run(options, program(&with_library)?.on_hotspot(jdk, &["--enable-native-access=ALL-UNNAMED"])?);
    let ibrik = run(options, probed.command(jdk, &program(&own)?, &[])?).context("on Ibrik")?;
    report!("Best round on {}. The ratio is Ibrik's time over that of JNI from C2.", options.board.name);
    report!("{SUITE:<20} {:>9} {:>9} {:>6}", "Ibrik ns", "JNI ns", "ratio");
    for ((name, ibrik), (_, jni)) in ibrik.into_iter().zip(jni.context("on HotSpot")?) {
        report!("{name:<20} {ibrik:>9.2} {jni:>9.2} {:>6.2}", ibrik / jni);
    }
    Ok(())
}

/// Gives each method with its nanoseconds.
fn run(options: &Options, mut command: Command) -> Result<Vec<(String, f64)>> {
    let output = process::capture(&mut command, b"", options.seconds.saturating_mul(2).saturating_add(GRACE))?;
    ensure!(output.status == Some(0), "{}", output.summary());
    let row = |line: &str| line.split_once('\t').and_then(|(name, time)| Some((name.to_owned(), time.parse().ok()?)));
    String::from_utf8(output.stdout)?.lines().map(|line| row(line).context("it printed no time")).collect()
}
