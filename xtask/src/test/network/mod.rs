//! Servers in a guest, used from the host through `--forward` and over a tap interface; and guests that call out.

mod endurance;
mod namespace;
mod server;

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::{fs, thread};

use anyhow::{Result, ensure};
pub use server::free_port;
use server::{HTTP, Server, guest, pattern};

use super::command_line::expect_message;
use super::program::{run_command, verify};
use super::{Case, Setting};
use crate::board::{BOARDS, Board, HOSTED};
use crate::kernel::Kernel;
use crate::{folders, process};

const TAP: &str = "tap0";
const HOST_ON_TAP: [&str; 2] = ["192.168.77.1/24", "fd77::1/64"];
const GUEST_ON_TAP: &str = "--net tap:tap0 --address 192.168.77.2/24 --address fd77::2/64";
const GUEST_HOSTS: [&str; 2] = ["192.168.77.2", "[fd77::2]"];

const SMALL: usize = 2_000_000;
const LARGE: usize = 100 << 20;
const IDLE_CONNECTIONS: usize = 5000;

/// The arguments of `run`, the exit status and a part of the message.
const MISTAKES: [(&str, i32, &str); 10] = [
    ("--forward 8080", 2, "such as 8080:80"),
    ("--forward 0:80", 2, "from 1 to 65535"),
    ("--net usr", 2, "Did you mean user?"),
    ("--net tap:a,script=b", 2, "such as tap:tap0"),
    ("--net tap:ibrik-absent", 1, "ip tuntap add ibrik-absent"),
    ("--net none --forward 8080:80", 1, "--net isolated"),
    ("--net user", 1, "hosted has no --net user"),
    ("--address 10.0.0.2", 2, "such as 192.168.7.2/24"),
    ("--dns example", 2, "such as 192.168.7.1"),
    ("--packet-loss 31", 2, "from 0 to 30"),
];

type Check = fn(&'static Board, &Setting) -> Result<()>;

/// A name, the boards that run it without `--full`, whether it needs a network of its own, and the check.
const CHECKS: [(&str, &[&str], bool, Check); 13] = [
    ("forward-jdk", &["hosted"], false, |board, setting| greets("JdkServer", board, setting)),
    ("forward-netty", &[], false, |board, setting| greets("NettyServer", board, setting)),
    ("forward-jetty", &[], false, |board, setting| greets("JettyServer", board, setting)),
    ("forward-small", &["qemu-q35", "qemu-virt"], false, |board, setting| forwards(SMALL, "", board, setting)),
    ("forward-large", &["hosted"], false, |board, setting| forwards(LARGE, "", board, setting)),
    // QEMU's own TCP takes a second to repair many of its losses.
    ("forward-faulty", &[], false, |board, setting| forwards(LARGE, "--packet-loss 0.1", board, setting)),
    ("tap-small", &["hosted"], true, |board, setting| over_tap(SMALL, board, setting)),
    ("tap-large", &[], true, |board, setting| over_tap(LARGE, board, setting)),
    ("tap-idle", &["hosted"], true, |board, setting| keeps_idle("JdkServer", "128M", false, board, setting)),
    ("tap-used-netty", &["hosted"], true, |board, setting| keeps_idle("NettyServer", "128M", true, board, setting)),
    // This server keeps 30 KB of heap for each connection that has made a request, on any virtual machine.
    ("tap-used-jdk", &[], true, |board, setting| keeps_idle("JdkServer", "224M", true, board, setting)),
    ("call-isolated", &["hosted"], true, |board, setting| {
        calls(&format!("--forward {}:80", free_port()?), false, board, setting)
    }),
    ("call-user", &["qemu-microvm"], true, |board, setting| calls("--net user", true, board, setting)),
];

pub(super) fn cases() -> Vec<Case> {
    let mut cases = vec![Case::new("network/hosted/mistakes".to_owned(), Some(Kernel::java(HOSTED)), mistakes)];
    for (board, (name, default_boards, is_private, check)) in
        BOARDS.iter().flat_map(|board| CHECKS.map(|check| (board, check)))
    {
        if name == "call-user" && board.qemu.is_none() {
            continue;
        }
        let is_default = default_boards.contains(&board.name);
        let name = format!("network/{}/{name}", board.name);
        let case = Case::new(name.clone(), Some(Kernel::java(board)), move |setting| {
            server::install_tools()?;
            if is_private { namespace::run(&name, setting, || check(board, setting)) } else { check(board, setting) }
        });
        cases.push(Case { is_default, ..case.slow() });
    }
    cases.extend(endurance::cases());
    cases
}

fn mistakes(setting: &Setting) -> Result<()> {
    let expect = |line: &str, status, message| {
        expect_message(run_command(setting.jdk, HOSTED).args(line.split(' ')), setting, status, message)
    };
    MISTAKES.into_iter().try_for_each(|(line, status, message)| expect(line, status, message))?;
    let taken = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    expect(&format!("--forward {}:80", taken.local_addr()?.port()), 1, "Address already in use")?;
    let folder = folders::scratch()?;
    let settings = folder.path().join("settings");
    fs::write(&settings, "adress 10.0.0.2/24\n")?;
    let options = ["--file".to_owned(), format!("{}:/etc/network.conf", folders::text(&settings)?)];
    let mut run = guest("Caller", &options, &["127.0.0.1", "1", "0"], HOSTED, setting)?;
    expect_message(&mut run, setting, 1, "/etc/network.conf: 'adress 10.0.0.2/24' is not")
}

fn greets(main: &'static str, board: &'static Board, setting: &Setting) -> Result<()> {
    let (plain, secure) = (free_port()?, free_port()?);
    let options = format!("--forward {plain}:{HTTP} --forward {secure}:{}", server::HTTPS);
    let server = Server::start(main, &options, true, board, setting)?;
    server.expect_greeting(&format!("http://127.0.0.1:{plain}"))?;
    server.expect_greeting(&format!("https://127.0.0.1:{secure}"))?;
    server.stop()
}

fn forwards(size: usize, options: &str, board: &'static Board, setting: &Setting) -> Result<()> {
    let port = free_port()?;
    let server = Server::start("JdkServer", &format!("--forward {port}:{HTTP} {options}"), false, board, setting)?;
    server.transfer(&format!("http://127.0.0.1:{port}"), size)?;
    server.stop()
}

/// Linux is the peer, over IPv4 and IPv6, through a faulty card.
fn over_tap(size: usize, board: &'static Board, setting: &Setting) -> Result<()> {
    namespace::add_tap(TAP, &HOST_ON_TAP)?;
    let server = Server::start("JdkServer", &format!("{GUEST_ON_TAP} --packet-loss 1"), false, board, setting)?;
    GUEST_HOSTS.iter().try_for_each(|host| server.transfer(&format!("http://{host}:{HTTP}"), size))?;
    server.stop()
}

/// Connections wait, after one request each if they `are_used`, and then all answer.
fn keeps_idle(
    main: &'static str,
    memory: &str,
    are_used: bool,
    board: &'static Board,
    setting: &Setting,
) -> Result<()> {
    namespace::add_tap(TAP, &HOST_ON_TAP)?;
    namespace::allow_descriptors(IDLE_CONNECTIONS + 100)?;
    let server = Server::start(main, &format!("{GUEST_ON_TAP} --memory {memory}"), false, board, setting)?;
    let ask = |mut connection: TcpStream| {
        connection.set_read_timeout(Some(setting.limit))?;
        connection.write_all(b"GET / HTTP/1.1\r\nHost: guest\r\n\r\n")?;
        let (mut answer, mut buffer) = (Vec::new(), [0; 512]);
        while !answer.ends_with(server.greeting().as_bytes()) {
            let count = connection.read(&mut buffer)?;
            ensure!(count > 0, "the server has closed a connection");
            answer.extend(&buffer[..count]);
        }
        Ok(connection)
    };
    let open = |_| {
        let connection = TcpStream::connect((GUEST_HOSTS[0], HTTP))?;
        if are_used { ask(connection) } else { Ok(connection) }
    };
    let connections = (0..IDLE_CONNECTIONS).map(open).collect::<Result<Vec<_>, _>>()?;
    server.expect_greeting(&format!("http://{}:{HTTP}", GUEST_HOSTS[0]))?;
    connections.into_iter().try_for_each(|connection| ask(connection).map(drop))?;
    server.stop()
}

/// The guest calls the host's loopback. What it has written must arrive, though it exits without closing.
fn calls(options: &str, gets_through: bool, board: &'static Board, setting: &Setting) -> Result<()> {
    // The host's buffers take this much at once, so none of it is still in QEMU's when that exits.
    const SIZE: usize = 60_000;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let arguments = ["10.0.2.2", &listener.local_addr()?.port().to_string(), &SIZE.to_string()];
    let receiver = thread::spawn(move || {
        let mut received = Vec::new();
        listener.accept()?.0.read_to_end(&mut received).map(|_| received)
    });
    let options: Vec<String> = options.split(' ').map(String::from).collect();
    let output = process::capture(&mut guest("Caller", &options, &arguments, board, setting)?, b"", setting.limit)?;
    verify(&output, 0, if gets_through { b"sent from 10.0.2.15\n" } else { b"no connection\n" })?;
    if gets_through {
        ensure!(receiver.join().expect("it does not panic")? == pattern(SIZE), "the stream has arrived damaged");
    }
    Ok(())
}
