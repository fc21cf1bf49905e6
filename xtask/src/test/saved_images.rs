//! Images with a snapshot: one restores in any machine, keeps its listener and its disk, and notices damage.

use std::fs::File;
use std::io::{self, Read};
use std::net::{Ipv4Addr, TcpStream};
use std::os::unix::fs::FileExt;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::command_line::expect_message;
use super::image::Bench;
use super::network::free_port;
use super::program::{repeat_line, verify};
use crate::image::Image;
use crate::process::{self, Process};
use crate::{folders, setup};

/// Runs `machine`, while a client connects to it again and again until it has an answer. Gives that too.
fn with_client<T>(port: u16, machine: impl FnOnce() -> T + Send) -> (T, String)
where
    T: Send,
{
    thread::scope(|scope| {
        let (machine, mut answer) = (scope.spawn(machine), String::new());
        while answer.is_empty() && !machine.is_finished() {
            // Failures only mean that the guest does not listen yet, or no longer.
            let _ = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).and_then(|mut it| it.read_to_string(&mut answer));
            thread::sleep(Duration::from_millis(20));
        }
        (machine.join().expect("a test reports its failure"), answer)
    })
}

/// A saved program cannot start cold, so each of these boots is a restore.
pub(super) fn server_goes_on(bench: &Bench) -> Result<()> {
    let (classes, port) = (bench.classes()?, free_port()?);
    let (java, forward) = (["-cp", folders::text(&classes)?, "Keeper"], format!("--forward {port}:8080"));
    let options = format!("--modules java.base --data 16M --checkpoint print:saved {forward}");
    with_client(port, || bench.build(&options, &java)).0?;
    for (machine, count) in ["--memory 32M", "--memory 4G --cpus 3", "--uefi --memory 256M"].into_iter().zip(1..) {
        let mut boot = bench.boot(&format!("{machine} {forward}"));
        let (output, answer) = with_client(port, || process::capture(&mut boot, b"", bench.setting.limit));
        verify(&output?, 0, b"Connection reset\n").with_context(|| repeat_line(&boot))?;
        ensure!(answer == count.to_string(), "boot {count} has answered {answer:?}");
    }
    Ok(())
}

/// The JDK's HTTP server, warmed up, serves in 44 MB for long enough to collect and to compile.
pub(super) fn warm_server_fits(bench: &Bench) -> Result<()> {
    const REQUESTS: usize = 20_000;
    let source = folders::checkout().join("tests/peer/PlainServer.java");
    let (classes, port, curl) =
        (bench.setting.jdk.compile(&[source], &[], &[])?, free_port()?, setup::program("curl", "curl")?);
    let forward = format!("{port}:8080");
    let client = |requests: usize| {
        let mut client = Command::new(&curl);
        client.args(["--disable", "--silent", "--show-error", "--fail", "--fail-early", "--noproxy", "*"]);
        client.args(["--retry", "20", "--retry-all-errors", "--retry-delay", "1"]);
        client.arg(format!("http://127.0.0.1:{port}/[1-{requests}]"));
        client
    };
    let warmup = format!("{} >/dev/null", process::shell_line(&client(REQUESTS / 4)));
    let options = ["--modules", "jdk.httpserver", "--forward", &forward, "--warmup", &warmup];
    bench.build_with(&options, &["-cp", folders::text(&classes)?, "PlainServer", "8080"])?;
    let mut boot = bench.boot(&format!("--memory 44M --forward {forward}"));
    let mut server = Process::spawn(boot.stdin(Stdio::null()).stderr(Stdio::piped()))?;
    let answers = process::capture(&mut client(REQUESTS), b"", bench.setting.limit)?;
    server.0.kill()?;
    let errors = io::read_to_string(server.0.stderr.take().expect("it is piped"))?;
    ensure!(errors.is_empty(), "{}: {errors}", repeat_line(&boot));
    verify(&answers, 0, "Hello, world\n".repeat(REQUESTS).as_bytes())
}

pub(super) fn open_file_stops_the_checkpoint(bench: &Bench) -> Result<()> {
    let classes = bench.classes()?;
    let options = "--modules java.base --data 16M --checkpoint print:saved";
    let failure = bench.build(options, &["-cp", folders::text(&classes)?, "Keeper", "open"]).err();
    let message = format!("{:#}", failure.context("the image was built")?);
    ensure!(message.contains("/data/kept é/count is open") && !bench.path().exists(), "{message}");
    Ok(())
}

/// Damage shows only where it is read, so this also proves that the smallest machine does not boot cold.
pub(super) fn booted_jdk_is_checked(bench: &Bench) -> Result<()> {
    bench.build_appliance("")?;
    bench.expect_appliance("--memory 32M", "1\non time\n")?;
    let volumes = Image::open(&bench.path())?.manifest.volumes().to_vec();
    ensure!(volumes.len() == 3, "the image has no snapshot");
    let file = File::options().read(true).write(true).open(bench.path())?;
    // The program's classes, and the pages of the snapshot past its index.
    for (volume, start) in [(volumes[1], 2048), (volumes[2], 1 << 20)] {
        let flip = || {
            (volume.offset + start..volume.offset + volume.size).step_by(8192).try_for_each(|place| {
                let mut byte = [0];
                file.read_exact_at(&mut byte, place).and_then(|()| file.write_all_at(&[!byte[0]], place))
            })
        };
        flip()?;
        expect_message(&mut bench.boot("--memory 32M"), bench.setting, 1, "damaged")?;
        flip()?;
    }
    Ok(())
}
