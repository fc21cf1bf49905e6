//! A network of a test's own: the test runs again, alone, in a new namespace that has only a loopback.

use std::ffi::CStr;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{env, fs, io};

use anyhow::{Result, bail, ensure};

use crate::test::{KnownFailure, Setting};
use crate::{process, setup};

/// Holds the outer namespace's name, so that the inner run can tell that it has left it.
const OUTER: &str = "IBRIK_TEST_OUTER_NETWORK";

fn write_file(path: &CStr, text: &str) -> io::Result<()> {
    // SAFETY: the calls only read their arguments. The descriptor closes with the `exec` that follows.
    let written = unsafe {
        libc::write(libc::open(path.as_ptr(), libc::O_WRONLY | libc::O_CLOEXEC), text.as_ptr().cast(), text.len())
    };
    if written < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Has a command start in a new network namespace, as its root.
fn isolate(command: &mut Command) -> &mut Command {
    // SAFETY: the calls take no argument and cannot fail.
    let (user, group) = unsafe { (libc::geteuid(), libc::getegid()) };
    let files = [
        (c"/proc/self/setgroups", "deny".to_owned()),
        (c"/proc/self/uid_map", format!("0 {user} 1")),
        (c"/proc/self/gid_map", format!("0 {group} 1")),
    ];
    let enter = move || {
        // SAFETY: the call takes no pointer.
        if unsafe { libc::unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNET) } != 0 {
            return Err(io::Error::last_os_error());
        }
        files.iter().try_for_each(|(path, text)| write_file(path, text))
    };
    // SAFETY: the closure makes system calls only; it takes no lock and does not allocate.
    unsafe { command.pre_exec(enter) }
}

fn ip(arguments: &[&str]) -> Result<()> {
    process::run_tool(Command::new(setup::program("ip", "iproute2")?).args(arguments))
}

/// Runs `check`, which is the test `name`. It is skipped on a host that allows no namespace or no tap interface.
pub fn run(name: &str, setting: &Setting, check: impl FnOnce() -> Result<()>) -> Result<()> {
    let own = fs::read_link("/proc/self/ns/net")?;
    if env::var_os(OUTER).is_some_and(|outer| outer != own) {
        ip(&["link", "set", "lo", "up"])?;
        return check();
    }
    let mut probe = Command::new(setup::program("ip", "iproute2")?);
    if let Err(error) = process::run_tool(isolate(probe.args(["tuntap", "add", "probe", "mode", "tap"]))) {
        bail!(KnownFailure(format!("this host allows no tap interface in a network namespace: {error:#}")));
    }
    let mut inner = process::ourselves();
    inner.env(OUTER, own).args(["test", "--no-build", name, "--timeout", &setting.limit.as_secs_f64().to_string()]);
    inner.arg("--").args(setting.vm_options);
    let output = process::capture(isolate(&mut inner), b"", setting.limit)?;
    let report = process::excerpt(&String::from_utf8_lossy(&output.stdout));
    ensure!(output.status == Some(0), "{report}\n{}", output.summary());
    Ok(())
}

pub fn add_tap(name: &str, addresses: &[&str]) -> Result<()> {
    ip(&["tuntap", "add", name, "mode", "tap"])?;
    for address in addresses {
        // An IPv6 address would be unusable while Linux looks for a duplicate.
        ip(&[&["address", "add", address, "dev", name][..], if address.contains(':') { &["nodad"] } else { &[] }]
            .concat())?;
    }
    ip(&["link", "set", name, "up"])
}

pub fn allow_descriptors(count: usize) -> Result<()> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the calls fill in and read the structure that they are given.
    let is_raised = unsafe {
        libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit);
        limit.rlim_cur = limit.rlim_cur.max(count as _);
        libc::setrlimit(libc::RLIMIT_NOFILE, &limit) == 0
    };
    ensure!(is_raised, "this needs {count} open files; raise `ulimit -Hn`");
    Ok(())
}
