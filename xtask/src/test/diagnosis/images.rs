//! The same for images: under `boot`, and under QEMU alone with a plain serial console.

use anyhow::{Result, ensure};

use super::session::Session;
use super::{Bench, CRASH, ask_all, ask_by_signals, attach, expect_profile, patient};
use crate::folders;

fn build(bench: &Bench, options: &str, arguments: &[&str]) -> Result<()> {
    let java = patient(arguments)?.java_line(bench.setting.jdk)?;
    bench.build(&format!("--modules jdk.unsupported {options}"), &Vec::from_iter(java.iter().map(String::as_str)))
}

fn boot(bench: &Bench, options: &str) -> Result<Session> {
    Session::start(bench.boot(&format!("--board {} {options}", bench.board.name)), bench.setting)
}

pub(super) fn answers(bench: &Bench) -> Result<()> {
    build(bench, "", &["obey"])?;
    let told = |mut session: Session, order: &[u8]| session.send(order).map(|()| session);
    ask_by_signals(told(boot(bench, "")?, b"stuck\n")?)?;

    let mut alone = told(Session::start(bench.alone("", &[])?, bench.setting)?, b"stuck\n")?;
    ask_all(&mut alone, |session, question| session.send(&b"\x1c\x1e\x1f"[question..=question]))?;

    let stacks = bench.path().with_file_name("stacks");
    told(boot(bench, &format!("--profile {}", folders::text(&stacks)?))?, b"work\n")?.finish(0)?;
    expect_profile(stacks)
}

/// A crash and a failing status lead to another boot, and neither success nor a signal does.
pub(super) fn reboots(bench: &Bench) -> Result<()> {
    build(bench, "--reboot-on-failure", &["obey"])?;
    for mut session in [boot(bench, "--cpus 2")?, Session::start(bench.alone("--cpus 2", &[])?, bench.setting)?] {
        for (order, answer) in [("crash 0\n", &CRASH[..]), ("exit 3\n", &["exit status 3"])] {
            session.expect(&["ready"])?;
            session.send(order.as_bytes())?;
            session.expect(answer)?;
        }
        session.expect(&["ready"])?;
        session.send(b"exit 0\n")?;
        let (_, rest) = session.end()?;
        ensure!(!rest.contains("ready"), "the machine has rebooted after a success");
    }
    let mut session = boot(bench, "")?;
    session.expect(&["ready"])?;
    session.signal(libc::SIGTERM)?;
    session.finish(128 + libc::SIGTERM).map(drop)
}

pub(super) fn debugger(bench: &Bench) -> Result<()> {
    // A restored machine would not pass the breakpoint, and logging the start needs a cold one.
    bench.build("--modules java.base", &["-Xlog:gc", "-version"])?;
    attach(bench.boot(&format!("--board {}", bench.board.name)), bench, &[])
}
