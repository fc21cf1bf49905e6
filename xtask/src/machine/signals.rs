//! Passes Ctrl-C and its kin on to the machine, so that the program's shutdown hooks run and its disk is flushed.
//! The signals that ask for a report go the same way.
//!
//! A second Ctrl-C, or a termination that goes unheeded for a while, ends this command, and so the machine.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};
use std::{mem, ptr, thread};

use anyhow::Result;
use ibrik_protocol::{INTERRUPT, QUESTIONS, SHOW_THREADS, SIGNALS, TERMINATE};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;
use signal_hook::low_level::emulate_default_handler;

use crate::process::Process;
use crate::progress;

/// As long as Kubernetes waits.
const GRACE: Duration = Duration::from_secs(30);
/// Tools such as `timeout` and `cargo` send one request twice, to a process and to its group.
const ECHO: Duration = Duration::from_millis(300);

/// Keeps the signals that go to the whole process group from QEMU, which would stop at once.
pub fn shield(command: &mut Command) {
    // SAFETY: the closure only fills a set of its own, and makes one system call.
    unsafe {
        command.pre_exec(|| {
            let mut set = mem::zeroed();
            libc::sigemptyset(&mut set);
            SIGNALS.iter().chain(&[SHOW_THREADS]).for_each(|&signal| _ = libc::sigaddset(&mut set, signal.into()));
            libc::sigprocmask(libc::SIG_BLOCK, &set, ptr::null_mut());
            Ok(())
        })
    };
}

/// As under `nohup`, or in a shell's background job.
fn is_ignored(signal: i32) -> bool {
    // SAFETY: zero is a valid `sigaction`, which the call only fills.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

type Signals = SignalsInfo<WithRawSiginfo>;
type Target = Box<dyn FnMut(u8, bool) + Send>;

/// The way to the machine that runs.
static TARGET: Mutex<Option<Target>> = Mutex::new(None);

fn target() -> MutexGuard<'static, Option<Target>> {
    TARGET.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Once it is dropped, a signal ends this command again.
pub struct Forwarding(());

impl Drop for Forwarding {
    fn drop(&mut self) {
        *target() = None;
    }
}

/// Gives `send` each signal, and tells it whether a terminal has sent that to the whole process group.
pub fn forward(send: impl FnMut(u8, bool) + Send + 'static) -> Result<Forwarding> {
    static LISTENING: Once = Once::new();
    *target() = Some(Box::new(send));
    if !LISTENING.is_completed() {
        let stops = SIGNALS.map(i32::from).into_iter().filter(|&signal| !is_ignored(signal));
        let signals = Signals::new(stops.chain(QUESTIONS.map(i32::from)))?;
        LISTENING.call_once(|| drop(thread::spawn(|| listen(signals))));
    }
    Ok(Forwarding(()))
}

/// `hosted` shares our process group, to read the terminal. So what that sends has reached it already.
pub fn wait_for_hosted(mut machine: Process, limit: Option<Duration>) -> Result<Option<ExitStatus>> {
    let id = machine.0.id().cast_signed();
    let _forwarding = forward(move |signal, is_from_terminal| {
        if !is_from_terminal {
            // SAFETY: the call takes no pointer.
            unsafe { libc::kill(id, signal.into()) };
        }
    })?;
    machine.wait(limit)
}

fn listen(mut signals: Signals) {
    let (mut last, mut was_interrupted) = (None::<(u8, Instant)>, false);
    for information in &mut signals {
        let signal = information.si_signo as u8;
        if last.is_some_and(|(before, time)| before == signal && time.elapsed() < ECHO) {
            continue;
        }
        last = Some((signal, Instant::now()));
        match &mut *target() {
            Some(_) if signal == INTERRUPT && mem::replace(&mut was_interrupted, true) => give_up(signal),
            Some(send) => send(signal, information.si_code == libc::SI_KERNEL),
            None if QUESTIONS.contains(&signal) => {}
            None => end_by(signal),
        }
        if signal == TERMINATE {
            thread::spawn(move || {
                thread::sleep(GRACE);
                give_up(signal);
            });
        }
    }
}

fn give_up(signal: u8) {
    progress!("the program has not ended; stopping its machine");
    end_by(signal);
}

fn end_by(signal: u8) {
    // It fails only for an unknown signal.
    let _ = emulate_default_handler(signal.into());
}
