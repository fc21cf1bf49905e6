//! Child processes that cannot outlive this one, however it ends.

use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, ensure};

/// A child that is killed when this is dropped, and by Linux when the thread that started it dies.
pub struct Process(pub Child);

impl Process {
    pub fn spawn(command: &mut Command) -> Result<Self> {
        let parent = std::process::id();
        let die_with_parent = move || {
            // SAFETY: the call takes no pointer.
            if unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) } != 0 {
                return Err(io::Error::last_os_error());
            }
            // A parent that died before the request sends no signal.
            if std::os::unix::process::parent_id() != parent {
                return Err(io::ErrorKind::Interrupted.into());
            }
            Ok(())
        };
        // SAFETY: the closure makes system calls only; it takes no lock and does not allocate.
        let child = unsafe { command.pre_exec(die_with_parent) }.spawn();
        Ok(Self(child.with_context(|| format!("cannot start {}", command.get_program().display()))?))
    }

    /// Waits for the exit. Once `limit` has passed it kills the child and returns `None`.
    pub fn wait(&mut self, limit: Option<Duration>) -> Result<Option<ExitStatus>> {
        let Some(limit) = limit else { return Ok(Some(self.0.wait()?)) };
        let start = Instant::now();
        while start.elapsed() < limit {
            if let Some(status) = self.0.try_wait()? {
                return Ok(Some(status));
            }
            thread::sleep((start.elapsed() / 50).clamp(Duration::from_millis(1), Duration::from_millis(20)));
        }
        self.0.kill()?;
        self.0.wait()?;
        Ok(None)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Both fail only if the child is gone already.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// What a finished process left.
pub struct Output {
    /// As a shell reports it; `None` if the process ran out of time.
    pub status: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Output {
    /// How it ended, and what it said on standard error.
    pub fn summary(&self) -> String {
        let ending = self.status.map_or("ran out of time".to_owned(), |status| format!("exit status {status}"));
        match excerpt(&String::from_utf8_lossy(&self.stderr)) {
            errors if errors.is_empty() => ending,
            errors => format!("{ending}, with this on standard error:\n{errors}"),
        }
    }
}

/// The start and the end of a text, short enough for a report.
pub fn excerpt(text: &str) -> String {
    const EDGE_LINES: usize = 25;
    const LINE_LENGTH: usize = 400;
    let mut lines: Vec<&str> = text.lines().map(|line| &line[..line.floor_char_boundary(LINE_LENGTH)]).collect();
    if lines.len() > 2 * EDGE_LINES {
        lines.splice(EDGE_LINES..lines.len() - EDGE_LINES, ["..."]);
    }
    lines.join("\n")
}

/// Runs a command on the given input, for at most `limit`.
pub fn capture(command: &mut Command, input: &[u8], limit: Duration) -> Result<Output> {
    // Files, unlike pipes, leave nothing to wait for when a grandchild keeps them open.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::piped()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let mut process = Process::spawn(command)?;
    let mut stdin = process.0.stdin.take().expect("standard input is piped");
    let input = input.to_vec();
    thread::spawn(move || stdin.write_all(&input));
    let status = process.wait(Some(limit))?.map(shell_status);
    let read = |mut file: std::fs::File| -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        io::Seek::rewind(&mut file)?;
        file.read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    Ok(Output { status, stdout: read(stdout)?, stderr: read(stderr)? })
}

/// The exit status, or 128 plus the number of the fatal signal.
pub fn shell_status(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0))
}

/// Runs a tool with all its output on standard error, which keeps standard output for the program.
pub fn run_tool(command: &mut Command) -> Result<()> {
    let status = Process::spawn(command.stdin(Stdio::null()).stdout(io::stderr()))?.0.wait()?;
    ensure!(status.success(), "`{}` failed", shell_line(command));
    Ok(())
}

/// Runs a tool for its standard output.
pub fn read_tool(command: &mut Command) -> Result<String> {
    let mut process = Process::spawn(command.stdin(Stdio::null()).stdout(Stdio::piped()))?;
    let text = io::read_to_string(process.0.stdout.take().expect("standard output is piped"))?;
    ensure!(process.0.wait()?.success(), "`{}` failed", shell_line(command));
    Ok(text)
}

/// The command as one would type it in a shell.
pub fn shell_line(command: &Command) -> String {
    let quote = |word: &std::ffi::OsStr| {
        let word = word.to_string_lossy();
        let plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "+,-./:=@_".contains(c));
        if plain { word.into_owned() } else { shlex::try_quote(&word).map_or_else(|_| format!("{word:?}"), Into::into) }
    };
    let settings = command.get_envs().filter_map(|(key, value)| Some(format!("{}={}", key.display(), quote(value?))));
    let words = [command.get_program()].into_iter().chain(command.get_args()).map(quote);
    settings.chain(words).collect::<Vec<_>>().join(" ")
}

/// Keeps a descriptor open in the programs that this one starts.
pub fn let_children_inherit(file: &impl AsRawFd) -> io::Result<()> {
    // SAFETY: the descriptor is open, and the call takes no pointer.
    if unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETFD, 0) } == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}

/// Looks a program up on `PATH`.
pub fn find_program(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(|path| path.is_file())
}

/// This very program, even if a build has since replaced its file.
pub fn ourselves() -> Command {
    let mut command = Command::new("/proc/self/exe");
    command.arg0("ibrik");
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn captures_each_stream_and_the_status() {
        let script = ["-c", "cat; echo problem >&2; exit 3"];
        let output = capture(Command::new("sh").args(script), b"\0\xff", Duration::from_secs(30)).unwrap();
        assert_eq!((output.status, &*output.stdout, &*output.stderr), (Some(3), &b"\0\xff"[..], &b"problem\n"[..]));
    }

    #[test]
    fn stops_at_the_limit() {
        let output = capture(Command::new("sleep").arg("60"), b"", Duration::from_millis(20)).unwrap();
        assert_eq!(output.status, None);
    }

    #[test]
    fn quotes_only_what_a_shell_would_change() {
        assert_eq!(shell_line(Command::new("qemu").args(["a=b,c", "two words", ""])), "qemu a=b,c 'two words' ''");
    }
}
