//! The programs of `tests/network` in a guest, and `curl` as their client.

use std::io::{BufRead, BufReader};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Context, Result, ensure};

use crate::board::Board;
use crate::process::{self, Process};
use crate::test::Setting;
use crate::test::program::{repeat_line, run_command};
use crate::{folders, setup};

/// The guest's ports, as in `Site.java`.
pub const HTTP: u16 = 8080;
pub const HTTPS: u16 = 8443;

/// Main classes, with a Debian package that they need and its jars.
const LIBRARIES: [(&[&str], &str, &str); 3] = [
    (
        &["NettyServer"],
        "libnetty-java",
        "netty-common netty-buffer netty-transport netty-codec netty-codec-http netty-handler",
    ),
    (&["JettyServer", "ShopServer"], "libjetty9-java", "jetty9-server jetty9-http jetty9-io jetty9-util servlet-api"),
    (&["ShopServer"], "libh2-java", "h2"),
];
const JAVA_OPTIONS: [&str; 6] = [
    "--sun-misc-unsafe-memory-access=allow",
    "-Dorg.eclipse.jetty.util.log.announce=false",
    "-Dsun.net.httpserver.nodelay=true",
    "-Dsun.net.httpserver.maxIdleConnections=100000",
    "-Dsun.net.httpserver.idleInterval=3600",
    "-Dorg.eclipse.jetty.LEVEL=WARN",
];

/// Installs all that any of the programs needs, since a test in a network of its own cannot.
pub fn install_tools() -> Result<()> {
    setup::program("curl", "curl")?;
    LIBRARIES.iter().try_for_each(|(_, package, jars)| setup::jars(jars.split(' '), package).map(drop))
}

/// A port that is free now. It lies below those that Linux hands out, and differs from what other runs pick.
pub fn free_port() -> Result<u16> {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    // `Relaxed`: only the count matters.
    let ports = (0..1000).map(|_| 10_000 + (std::process::id() * 101 + TAKEN.fetch_add(1, Ordering::Relaxed)) % 20_000);
    ports
        .map(|port| port as u16)
        .find(|&port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok())
        .context("no port is free")
}

/// What `Site.generate` writes.
pub fn pattern(size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size.next_multiple_of(8)];
    let mut position = 0u64;
    for word in bytes.as_chunks_mut().0 {
        (*word, position) = (position.to_be_bytes(), position + 8);
    }
    bytes.truncate(size);
    bytes
}

fn libraries(main: &str) -> Result<Vec<String>> {
    let mut all = Vec::new();
    for (_, package, jars) in LIBRARIES.iter().filter(|entry| entry.0.contains(&main)) {
        all.extend(setup::jars(jars.split(' '), package)?);
    }
    Ok(all)
}

pub fn sources(main: &str) -> [PathBuf; 2] {
    ["Site", main].map(|name| folders::checkout().join(format!("tests/network/{name}.java")))
}

/// The command that runs one of the programs. `options` are those of `run`.
pub fn guest(main: &str, options: &[String], arguments: &[&str], board: &Board, setting: &Setting) -> Result<Command> {
    let mut class_path = libraries(main)?;
    class_path.push(folders::text(&setting.jdk.compile(&sources(main), &class_path, &[])?)?.to_owned());
    let mut run = run_command(setting.jdk, board);
    run.args(["--timeout", &setting.limit.as_secs_f64().to_string()]).args(options);
    run.arg("--")
        .args(JAVA_OPTIONS)
        .args(setting.vm_options)
        .args(["-cp", &class_path.join(":"), main])
        .args(arguments);
    Ok(run)
}

/// Makes a key store and its certificate for 127.0.0.1.
fn make_keys(folder: &Path, setting: &Setting) -> Result<[PathBuf; 2]> {
    let [store, certificate] = ["keys.p12", "certificate.pem"].map(|name| folder.join(name));
    let keytool = |arguments: &str| {
        let mut tool = setting.jdk.tool("keytool");
        // Thousands of rounds of hashing would protect nothing here, and take seconds under emulation.
        tool.args(["key", "cert"].map(|kind| format!("-J-Dkeystore.pkcs12.{kind}PbeIterationCount=1")));
        tool.args(["-J-Dkeystore.pkcs12.macIterationCount=1", "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC"]);
        let output = process::capture(
            tool.args(arguments.split(' ')).args(["-storepass", "password", "-keystore"]).arg(&store),
            b"",
            setting.limit,
        )?;
        ensure!(output.status == Some(0), "keytool: {}", output.summary());
        Ok(output.stdout)
    };
    keytool("-genkeypair -keyalg EC -groupname secp256r1 -dname CN=guest -ext SAN=ip:127.0.0.1 -startdate -1d")?;
    std::fs::write(&certificate, keytool("-exportcert -rfc")?)?;
    Ok([store, certificate])
}

pub struct Server<'a> {
    main: &'static str,
    machine: Process,
    certificate: Option<PathBuf>,
    setting: &'a Setting<'a>,
    _folder: tempfile::TempDir,
}

impl<'a> Server<'a> {
    /// Returns once it listens.
    pub fn start(
        main: &'static str,
        options: &str,
        is_secure: bool,
        board: &Board,
        setting: &'a Setting,
    ) -> Result<Self> {
        Self::start_with(main, options.split_whitespace().map(String::from).collect(), is_secure, board, setting)
    }

    pub fn start_with(
        main: &'static str,
        mut options: Vec<String>,
        is_secure: bool,
        board: &Board,
        setting: &'a Setting,
    ) -> Result<Self> {
        let folder = folders::scratch()?;
        let keys = is_secure.then(|| make_keys(folder.path(), setting)).transpose()?;
        if let Some([store, _]) = &keys {
            options.extend(["--file".to_owned(), format!("{}:/keys.p12", folders::text(store)?)]);
        }
        let mut run = guest(main, &options, if is_secure { &["secure"] } else { &[] }, board, setting)?;
        let mut machine = Process::spawn(run.stdin(Stdio::piped()).stdout(Stdio::piped()))?;
        let mut line = String::new();
        BufReader::new(machine.0.stdout.as_mut().expect("it is piped")).read_line(&mut line)?;
        ensure!(line == "listening\n", "the server has not started: {}", repeat_line(&run));
        Ok(Self { main, machine, certificate: keys.map(|[_, certificate]| certificate), setting, _folder: folder })
    }

    fn curl(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut curl = Command::new("curl");
        curl.args(["--disable", "--silent", "--show-error", "--fail", "--globoff", "--noproxy", "*"]).args(arguments);
        curl.args(self.certificate.iter().flat_map(|certificate| [Path::new("--cacert"), certificate]));
        let output = process::capture(&mut curl, input, self.setting.limit)?;
        ensure!(output.status == Some(0), "{}: {}", process::shell_line(&curl), output.summary());
        Ok(output.stdout)
    }

    pub fn greeting(&self) -> String {
        format!("Hello from {}\n", self.main)
    }

    pub fn expect_greeting(&self, site: &str) -> Result<()> {
        let answer = self.curl(&[site], b"")?;
        ensure!(answer == self.greeting().as_bytes(), "{site} answers '{}'", String::from_utf8_lossy(&answer));
        Ok(())
    }

    /// Moves `size` bytes each way, and has each end check them.
    pub fn transfer(&self, site: &str, size: usize) -> Result<()> {
        let data = pattern(size);
        ensure!(self.curl(&[&format!("{site}/download?{size}")], b"")? == data, "the download is damaged");
        let length = self.curl(&["--data-binary", "@-", &format!("{site}/upload")], &data)?;
        ensure!(length == size.to_string().as_bytes(), "the upload had {} bytes", String::from_utf8_lossy(&length));
        Ok(())
    }

    /// Ends its input, and with that the program.
    pub fn stop(mut self) -> Result<()> {
        drop(self.machine.0.stdin.take());
        let status = self.machine.wait(Some(self.setting.limit))?;
        ensure!(status.is_some_and(|status| status.success()), "the server has ended with {status:?}");
        Ok(())
    }
}
