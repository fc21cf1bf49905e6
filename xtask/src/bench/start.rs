//! How soon an image has done something, beside the peer, from the start of QEMU.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::machines::{self, GREETING, Machines, print_heading, print_times};
use super::peer::{self, Boot, Peer};
use crate::test::{Program, free_port};
use crate::{folders, process};

const STARTS: usize = 5;
const WARM_UP_SECONDS: u32 = 8;
const JETTY_JARS: [&str; 5] = ["jetty9-server", "jetty9-http", "jetty9-io", "jetty9-util", "servlet-api"];

pub fn start(machines: &Machines) -> Result<()> {
    let (hello, scratch) = (machines.program("peer/Hello"), folders::scratch()?);
    let peer = Peer::new(machines.jdk, &hello, "java.base", &|java| peer::run_to_end(java, &[]))?;
    let to_exit = |command: &mut Command| {
        let (time, output) = machines::finish(command, false)?;
        ensure!(output.starts_with(GREETING), "the program has printed:\n{output}");
        Ok(time)
    };
    let image = boot_command(machines, &hello, &[], &[], scratch.path())?;
    let times =
        [median(image, to_exit)?, median(peer.command(hello.memory, &Boot::default(), scratch.path())?, to_exit)?];
    print_heading(&format!("Start, median of {STARTS}"));
    print_times("Hello World to its exit", times);

    let jetty = machines.with_jars("peer/jetty/JettyServer", "libjetty9-java", JETTY_JARS)?;
    first_answers(machines, "httpserver", machines.program("peer/PlainServer"), "jdk.httpserver")?;
    first_answers(machines, "Jetty", jetty, "java.logging,java.management,java.naming")
}

fn first_answers(machines: &Machines, title: &str, program: Program, modules: &str) -> Result<()> {
    let (peer, scratch) = (Peer::new(machines.jdk, &program, modules, &machines::train_server)?, folders::scratch()?);
    let port = free_port()?;
    let program = Program { arguments: vec![port.to_string()], ..program };
    // A saved program has said that it listens before it was saved, so it is asked until it answers.
    let to_answer = |is_saved: bool| {
        let serve = if is_saved { machines::serve } else { machines::serve_when_ready };
        move |command: &mut Command| serve(command, port).map(|(_, time)| time)
    };
    let boot = Boot { arguments: &program.arguments, port: Some(port), ..Boot::default() };
    let theirs = median(peer.command(program.memory, &boot, scratch.path())?, to_answer(false))?;

    let forward = ["--forward", &format!("{port}:{port}")];
    let warm_up = format!(
        "{} -t1 -c8 -d{WARM_UP_SECONDS}s http://127.0.0.1:{port}/ >/dev/null",
        crate::setup::program("wrk", "wrk")?.display()
    );
    let kinds: [(&str, &[&str]); 3] =
        [("--warmup", &["--warmup", &warm_up]), ("listen", &["--checkpoint", "listen"]), ("booted JDK", &[])];
    for (kind, options) in kinds {
        let ours = median(
            boot_command(machines, &program, &forward, options, scratch.path())?,
            to_answer(!options.is_empty()),
        )?;
        print_times(&format!("{title}'s first answer, {kind}"), [ours, theirs]);
    }
    Ok(())
}

/// Builds an image in `folder`, and gives QEMU's own command for it.
pub fn boot_command(
    machines: &Machines,
    program: &Program,
    machine: &[&str],
    options: &[&str],
    folder: &Path,
) -> Result<Command> {
    let (image, memory) = (folder.join("image"), program.memory.to_string());
    let machine = [&["--board", machines.board.name, "--memory", &memory], machine].concat();
    let mut build = process::ourselves();
    build
        .args(["image", "--no-build"])
        .args(&machine)
        .args(options)
        .arg("-o")
        .arg(&image)
        .arg("--")
        .args(program.java_line(machines.jdk)?);
    let built = process::capture(&mut build, b"", super::GRACE)?;
    ensure!(built.status == Some(0), "{}", built.summary());
    machines::printed_command(process::ourselves().args(["boot", "--print-qemu"]).args(&machine).arg(image))
}

fn median(mut command: Command, time: impl Fn(&mut Command) -> Result<Duration>) -> Result<Duration> {
    let mut times: Vec<_> = (0..STARTS).map(|_| time(&mut command)).collect::<Result<_>>()?;
    Ok(*times.select_nth_unstable(STARTS / 2).1)
}
