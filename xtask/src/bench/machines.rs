//! Whole machines beside the peer: start-up, serving and storage. Each is timed from the start of its QEMU.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use ibrik_protocol::{Decoder, Message};

use super::peer::{self, Boot, Peer};
use super::{GRACE, Options};
use crate::board::{Board, X86_64};
use crate::kernel::{self, Kernel};
use crate::machine::backlog;
use crate::process::{self, Process};
use crate::setup::{self, Jdk};
use crate::test::{Program, free_port};
use crate::{folders, progress, report};

type Suite = fn(&Machines) -> Result<()>;

pub const SUITES: [(&str, Suite); 3] = [("Start", super::start::start), ("Servers", servers), ("Disk", disk)];

/// The peer's machine.
const BOARD: &str = "qemu-microvm";
pub const GREETING: &str = "Hello, world";

const LOAD_SECONDS: u32 = 10;
const NETTY_JARS: [&str; 5] = ["netty-common", "netty-buffer", "netty-transport", "netty-codec", "netty-codec-http"];
const DATA_SIZE: u64 = 1 << 30;

pub struct Machines<'a> {
    options: &'a Options,
    pub jdk: &'a Jdk,
    pub board: &'static Board,
}

impl<'a> Machines<'a> {
    pub fn new(options: &'a Options, jdk: &'a Jdk) -> Result<Self> {
        let board = Board::named(BOARD)?;
        kernel::loader(&X86_64, options.no_build)?;
        Kernel::java(board).provide(options.no_build).map(|_| Self { options, jdk, board })
    }

    pub fn program(&self, path: &str) -> Program {
        let source = folders::checkout().join(format!("tests/{path}.java"));
        Program { memory: self.options.memory, ..Program::new(vec![source], path.rsplit('/').next().unwrap_or(path)) }
    }

    /// QEMU's own command, so that the time to pack the program does not count. Its output is in frames.
    fn ibrik(&self, program: &Program, machine: &[&str]) -> Result<Command> {
        let mut run =
            program.on_machine(self.jdk, self.board, &[machine, &["--restored", "--print-command"]].concat(), &[])?;
        printed_command(&mut run)
    }

    /// A program that needs some jars of a Debian package.
    pub fn with_jars(&self, path: &str, package: &str, names: [&str; 5]) -> Result<Program> {
        Ok(Program { libraries: setup::jars(names, package)?, ..self.program(path) })
    }
}

/// The command that another one prints.
pub fn printed_command(printer: &mut Command) -> Result<Command> {
    let words = shlex::split(&process::read_tool(printer)?).context("the machine's command has an open quote")?;
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    Ok(command)
}

/// Runs a machine to its end, and gives the time and what the program has printed.
pub fn finish(command: &mut Command, is_framed: bool) -> Result<(Duration, String)> {
    let start = Instant::now();
    // QEMU drops the guest's output once its input has ended.
    let mut machine = Process::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()))?;
    let (_input, mut output) = (machine.0.stdin.take(), machine.0.stdout.take().expect("standard output is piped"));
    let reader = thread::spawn(move || {
        let mut bytes = Vec::new();
        output.read_to_end(&mut bytes).map(|_| (start.elapsed(), bytes))
    });
    machine.wait(Some(GRACE))?.context("the machine has run out of time")?;
    let (time, mut bytes) = reader.join().expect("reading does not panic")?;
    if is_framed {
        let (frames, mut decoder) = (std::mem::take(&mut bytes), Decoder::new());
        let mut rest = &frames[..];
        while let Some(message) = decoder.next(&mut rest)? {
            if let Message::Stdout(part) | Message::Stderr(part) = message {
                bytes.extend(part);
            }
        }
    }
    Ok((time, String::from_utf8_lossy(&bytes).replace('\r', "")))
}

pub fn print_heading(title: &str) {
    report!("\n{title:<44} {:>10} {:>14} {:>14}", "Ibrik", "Linux+HotSpot", "Ibrik's speed");
}

/// A line of rates, of which more is better.
fn print_rates(name: &str, [ibrik, peer]: [f64; 2]) {
    report!("{name:<44} {ibrik:>10.0} {peer:>14.0} {:>13.2}x", ibrik / peer);
}

pub fn print_times(name: &str, times: [Duration; 2]) {
    let [ibrik, peer] = times.map(|time| time.as_secs_f64() * 1e3);
    report!("{:<44} {ibrik:>10.1} {peer:>14.1} {:>13.2}x", format!("{name}, ms"), peer / ibrik);
}

/// Whether the server gives its greeting. QEMU accepts connections before its guest does.
fn answers(port: u16, patience: Duration) -> bool {
    let ask = || -> Result<bool> {
        let mut connection = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
        connection.set_read_timeout(Some(patience))?;
        connection.write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")?;
        let (mut answer, mut buffer) = (String::new(), [0; 1024]);
        while !answer.contains(GREETING)
            && let count @ 1.. = connection.read(&mut buffer)?
        {
            answer += &String::from_utf8_lossy(&buffer[..count]);
        }
        Ok(answer.contains(GREETING))
    };
    ask().unwrap_or(false)
}

/// Starts a server, and gives the time to its first answer.
pub fn serve(command: &mut Command, port: u16) -> Result<(Process, Duration)> {
    let start = Instant::now();
    let mut server = Process::spawn(command.stdin(Stdio::piped()).stdout(Stdio::null()))?;
    // A request that comes before the guest's network is up waits for QEMU to try again, so they overlap.
    let (sender, receiver) = std::sync::mpsc::channel();
    let mut attempts = Vec::new();
    loop {
        attempts.retain(|attempt: &thread::JoinHandle<_>| !attempt.is_finished());
        let sender = sender.clone();
        attempts.extend((attempts.len() < 64).then(|| {
            thread::spawn(move || answers(port, Duration::from_secs(1)).then(|| sender.send(start.elapsed()).is_ok()))
        }));
        if let Ok(time) = receiver.recv_timeout((start.elapsed() / 50).max(Duration::from_millis(2))) {
            return Ok((server, time));
        }
        ensure!(server.0.try_wait()?.is_none() && start.elapsed() < GRACE, "the server has not answered");
    }
}

/// As [`serve`], for a server that starts afresh and prints a line once it listens. It gets a single request, so no
/// abandoned connections are left to disturb it under load.
pub fn serve_when_ready(command: &mut Command, port: u16) -> Result<(Process, Duration)> {
    let start = Instant::now();
    let mut server = Process::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()))?;
    let mut lines = BufReader::new(server.0.stdout.take().expect("standard output is piped")).split(b'\n');
    let is_ready = lines.any(|line| line.is_ok_and(|line| String::from_utf8_lossy(&line).contains("listening")));
    // All that it prints from now on is trouble.
    thread::spawn(move || lines.map_while(Result::ok).for_each(|line| progress!("{}", String::from_utf8_lossy(&line))));
    ensure!(is_ready && answers(port, GRACE), "the server has not answered");
    // `run` does the same. Without it, connections that come together stall for a second or more.
    backlog::widen(server.0.id(), 1);
    Ok((server, start.elapsed()))
}

/// Requests a second, and the time within which 99 in 100 are answered.
fn load(port: u16, seconds: u32) -> Result<(f64, Duration)> {
    let mut wrk = Command::new(setup::program("wrk", "wrk")?);
    wrk.args([
        "-t1",
        "-c16",
        "--latency",
        "--timeout",
        "30s",
        "-d",
        &format!("{seconds}s"),
        &format!("http://127.0.0.1:{port}/"),
    ]);
    let report = process::read_tool(&mut wrk)?;
    let value = |label: &str| report.lines().find_map(|line| line.trim().strip_prefix(label)).map(str::trim);
    let (Some(rate), Some(p99), None, None) =
        (value("Requests/sec:"), value("99%"), value("Non-2xx"), value("Socket errors"))
    else {
        bail!("some requests have failed:\n{report}")
    };
    // wrk counts no error for a request that is still waiting when its time is up.
    ensure!(rate.parse::<f64>()? > 0.0, "the server on port {port} has answered no request in {seconds} s:\n{report}");
    let units = [("us", 1e-6), ("ms", 1e-3), ("s", 1.0), ("m", 60.0)];
    let (number, scale) = units
        .into_iter()
        .find_map(|(unit, scale)| Some((p99.strip_suffix(unit)?, scale)))
        .context("wrk has a new unit")?;
    Ok((rate.parse()?, Duration::from_secs_f64(number.parse::<f64>()? * scale)))
}

pub fn train_server(java: &mut Command) -> Result<()> {
    let port = free_port()?;
    let (mut server, _) = serve(java.arg(port.to_string()), port)?;
    load(port, 3)?;
    // SAFETY: the call takes no pointer. HotSpot writes its cache as it exits.
    unsafe { libc::kill(server.0.id().cast_signed(), libc::SIGTERM) };
    server.wait(Some(GRACE)).map(drop)
}

fn servers(machines: &Machines) -> Result<()> {
    let netty = machines.with_jars("peer/netty/NettyServer", "libnetty-java", NETTY_JARS)?;
    for (title, program, modules) in [
        ("com.sun.net.httpserver", machines.program("peer/PlainServer"), "jdk.httpserver"),
        ("Netty", netty, "java.logging,jdk.unsupported"),
    ] {
        let (peer, scratch) = (Peer::new(machines.jdk, &program, modules, &train_server)?, folders::scratch()?);
        let ports = [free_port()?, free_port()?];
        let [ours, theirs] = ports.map(|port| vec![port.to_string()]);
        let boot = Boot { arguments: &theirs, port: Some(ports[1]), ..Boot::default() };
        let mut commands = [
            machines.ibrik(
                &Program { arguments: ours, ..program.clone() },
                &["--forward", &format!("{0}:{0}", ports[0])],
            )?,
            peer.command(program.memory, &boot, scratch.path())?,
        ];
        let (mut running, mut rounds) = (Vec::new(), [Vec::new(), Vec::new()]);
        for side in 0..2 {
            let (machine, _) = serve_when_ready(&mut commands[side], ports[side])?;
            load(ports[side], machines.options.warm_up)?;
            running.push(machine);
        }
        // In turns, so that a change in the host's load meets both.
        for side in (0..6).map(|turn| turn % 2) {
            rounds[side].push(load(ports[side], LOAD_SECONDS).context(["Ibrik", "the peer"][side])?);
        }
        rounds.iter_mut().for_each(|rounds| rounds.sort_by(|a, b| a.0.total_cmp(&b.0)));
        print_heading(title);

        print_rates("Requests a second, median of 3", [rounds[0][1].0, rounds[1][1].0]);
        print_times("p99 of that run", [rounds[0][1].1, rounds[1][1].1]);
    }
    Ok(())
}

fn disk(machines: &Machines) -> Result<()> {
    let speed = machines.program("disk/Speed");
    let peer = Peer::new(machines.jdk, &speed, "java.base", &|java| peer::run_to_end(java, &["write", "1"]))?;
    for scale in ["1", "10"] {
        let scratch = tempfile::tempdir_in(folders::built("disks")?)?;
        let [ours, theirs] = ["ibrik", "peer"].map(|name| scratch.path().join(name));
        crate::disk::create(&ours, DATA_SIZE)?;
        peer::create_data_disk(&theirs, DATA_SIZE)?;
        print_heading(&format!("Disk, {scale} times the usual work"));
        for task in ["write", "read"] {
            let program = Program { arguments: vec![task.to_owned(), scale.to_owned()], ..speed.clone() };
            let boot = Boot { arguments: &program.arguments, data: Some(&theirs), ..Boot::default() };
            let (_, ibrik) = finish(&mut machines.ibrik(&program, &["--disk", folders::text(&ours)?])?, true)?;
            let (_, linux) = finish(&mut peer.command(program.memory, &boot, scratch.path())?, false)?;
            for ((name, ibrik), (_, linux)) in rates(&ibrik)?.into_iter().zip(rates(&linux)?) {
                print_rates(&name, [ibrik, linux]);
            }
        }
    }
    Ok(())
}

/// The three lines of one run of `Speed`.
fn rates(output: &str) -> Result<Vec<(String, f64)>> {
    let rates = output.lines().filter_map(|line| line.rsplit_once('\t'));
    let rates = Vec::from_iter(rates.filter_map(|(name, rate)| Some((name.replace('\t', ", "), rate.parse().ok()?))));
    ensure!(rates.len() == 3, "the program has printed:\n{output}");
    Ok(rates)
}
