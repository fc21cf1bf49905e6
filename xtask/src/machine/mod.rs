//! Starts a kernel on its board and sees it to its end.

mod appliance;
pub mod backlog;
mod console;
mod network;
mod profile;
mod qemu;
mod signals;
mod size;

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ibrik_protocol::{FAILURE_STATUS, MOST_CPUS};

pub use appliance::{BootDisk, Route};
pub use qemu::Console;
pub use qemu::runs_on_kvm;
pub use size::{MemorySize, parse_bytes};

use crate::board::{self, Board};
use crate::process::{self, Process};
use crate::{progress, setup, symbols};
use profile::Profile;
use qemu::Accelerator;

/// As `timeout(1)` has it.
pub const TIMEOUT_STATUS: i32 = 124;
/// It keeps a program that fails at once from taking a whole CPU.
const REBOOT_DELAY: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
#[command(next_help_heading = "Machine")]
pub struct Machine {
    /// qemu-virt (aarch64), qemu-q35 or qemu-microvm (x86_64), or hosted (a Linux process)
    #[arg(long, value_parser = Board::named, default_value = board::NATIVE_QEMU)]
    pub board: &'static Board,
    /// All the memory: heap, code, stacks, buffers and file cache
    #[arg(long, value_name = "SIZE", default_value = "512M")]
    memory: MemorySize,
    /// The number of CPUs, up to 64
    #[arg(long, value_name = "N", value_parser = parse_cpus, default_value = "1")]
    pub cpus: usize,
    /// Mount a disk from `disk create` at /data, and make that the working directory
    #[arg(long, value_name = "FILE")]
    pub disk: Option<PathBuf>,
    /// On hosted, lose and reorder the disk's unflushed writes, so that a kill is like a loss of power
    #[arg(long, value_name = "SEED", requires = "disk")]
    volatile_cache: Option<u32>,
    /// Stop the machine after this long, with status 124
    #[arg(long, value_name = "SECONDS", value_parser = parse_timeout)]
    timeout: Option<Duration>,
    /// How QEMU runs the guest's instructions
    #[arg(long, value_enum, default_value = "auto")]
    accel: Accelerator,
    /// Offer QEMU's monitor on a new Unix socket, where `system_powerdown` presses the power button
    #[arg(long, value_name = "SOCKET")]
    monitor: Option<PathBuf>,
    /// Add a PCI device for an extension to drive, as QEMU's -device takes it, such as `edu`
    #[arg(long = "device", value_name = "NAME[,KEY=VALUE...]")]
    devices: Vec<String>,
    /// Make QEMU wait for a debugger; on hosted, start gdb
    #[arg(long, conflicts_with = "timeout")]
    pub gdb: bool,
    /// The port of 127.0.0.1 on which QEMU waits for the debugger
    #[arg(long, value_name = "PORT", default_value = "1234", requires = "gdb", value_parser = clap::value_parser!(u16).range(1..))]
    gdb_port: u16,
    /// Sample the CPUs, and write a flame graph; or, unless FILE ends in .svg, the stacks as text
    #[arg(long, value_name = "FILE", conflicts_with = "gdb")]
    pub profile: Option<PathBuf>,
    #[command(flatten)]
    network: network::Network,
}

fn parse_cpus(text: &str) -> Result<usize> {
    let count = text.parse().ok().filter(|count| (1..=MOST_CPUS).contains(count));
    count.with_context(|| format!("give a number from 1 to {MOST_CPUS}, such as --cpus 1"))
}

pub fn parse_timeout(text: &str) -> Result<Duration> {
    let limit = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit.filter(|limit| !limit.is_zero()).context("give a positive number of seconds, such as 30")
}

/// How a machine stopped.
enum Ending {
    Exited(i32),
    /// It has ended with this status, and is to start again.
    Rebooting(i32),
    TimedOut,
    /// Its process ended, and the program had not.
    Died(ExitStatus),
}

/// Where a machine's snapshot goes, and the shell command that warms its program up.
pub struct Saving {
    pub file: File,
    pub warmup: Option<String>,
}

impl Machine {
    /// The machine that saves a booted JDK for this one. All that counts of its CPUs is whether there are several.
    pub fn for_booted_jdk(&self) -> Self {
        Self {
            board: self.board,
            memory: MemorySize::from_mebibytes(256),
            cpus: self.cpus.min(2),
            disk: None,
            volatile_cache: None,
            timeout: Some(Duration::from_secs(600)),
            accel: self.accel,
            monitor: None,
            devices: Vec::new(),
            gdb: false,
            gdb_port: 0,
            profile: None,
            network: network::Network::NONE,
        }
    }

    /// Fails early, before a long build, if the host cannot run this machine.
    pub fn check_host(&self) -> Result<()> {
        ensure!(self.volatile_cache.is_none() || self.board.qemu.is_none(), "--volatile-cache needs --board hosted");
        ensure!(self.devices.is_empty() || self.board.qemu.is_some(), "hosted has no devices; choose a QEMU board");
        if let Some(socket) = &self.monitor {
            ensure!(self.board.qemu.is_some(), "hosted has no monitor; its power button is SIGPWR");
            // QEMU would remove whatever has the name.
            let is_free = socket.symlink_metadata().map_or(true, |it| it.file_type().is_socket());
            ensure!(is_free, "{} exists and is not a socket; choose another name for --monitor", socket.display());
        }
        self.disk.as_deref().map_or(Ok(()), crate::disk::check)?;
        self.network.check_host(self.board)?;
        match self.board.architecture() {
            Some(architecture) => qemu::check_host(architecture, self.accel),
            None if self.gdb => setup::program("gdb", "gdb").map(drop),
            None => Ok(()),
        }
    }

    /// Tells how to attach to a QEMU that will wait for a debugger, given a file with the kernel's symbols and a
    /// command that adds more.
    pub fn invite_debugger(&self, symbols: &Path, addition: Option<String>) {
        let Some(architecture) = self.board.architecture().filter(|_| self.gdb) else { return };
        let name = if architecture.name == std::env::consts::ARCH { "gdb" } else { "gdb-multiarch" };
        let mut debugger = Command::new(name);
        debugger.arg(symbols).args(addition.iter().flat_map(|command| ["-ex", command]));
        debugger.args(["-ex", &format!("target remote 127.0.0.1:{}", self.gdb_port)]);
        progress!("QEMU is waiting for: {}", process::shell_line(&debugger));
    }

    /// The command that starts the machine.
    pub fn command(&self, kernel: &Path, volumes: &[PathBuf]) -> Result<Command> {
        if let Some(qemu) = &self.board.qemu {
            return qemu::command(self, qemu, kernel, volumes);
        }
        let mut command = Command::new(if self.gdb { Path::new("gdb") } else { kernel });
        if self.gdb {
            command.args(["--quiet", "-ex", &symbols::debugger_command(kernel)?, "--args"]).arg(kernel);
        }
        if let Some(disk) = &self.disk {
            command.arg("--disk").arg(std::path::absolute(disk)?);
            command.args(self.volatile_cache.iter().flat_map(|seed| ["--volatile-cache".to_owned(), seed.to_string()]));
        }
        self.network.add_to_hosted(&mut command);
        command.args(["--memory", &self.memory.bytes().to_string(), "--cpus", &self.cpus.to_string()]).args(volumes);
        Ok(command)
    }

    /// Runs the machine on our standard streams and returns the status to exit with. One that is `saving` itself
    /// gets no input.
    pub fn run(&self, kernel: &Path, volumes: &[PathBuf], saving: Option<Saving>) -> Result<i32> {
        self.invite_debugger(kernel, self.gdb.then(|| symbols::debugger_command(kernel)).transpose()?);
        self.run_command(self.command(kernel, volumes)?, kernel, saving)
    }

    /// Does the same with a command that starts this machine.
    pub fn run_command(&self, mut command: Command, kernel: &Path, mut saving: Option<Saving>) -> Result<i32> {
        let profile = self.profile.as_deref().map(Profile::create).transpose()?;
        let samples = profile.as_ref().map(|profile| &profile.samples);
        let start = Instant::now();
        let status = loop {
            let limit = self.timeout.map(|limit| limit.saturating_sub(start.elapsed()));
            let ending = match &self.board.qemu {
                Some(_) => qemu::run(self, &command, kernel, saving.take(), samples, limit)?,
                None => self.run_hosted(&mut command, samples)?,
            };
            match ending {
                // A profile or a debugger is for one boot.
                Ending::Rebooting(status) if profile.is_none() && !self.gdb => {
                    progress!("exit status {status}; rebooting");
                    thread::sleep(REBOOT_DELAY);
                }
                Ending::Exited(status) | Ending::Rebooting(status) => break status,
                Ending::TimedOut => {
                    progress!("timed out after {:?}", self.timeout.unwrap_or_default());
                    break TIMEOUT_STATUS;
                }
                Ending::Died(status) => {
                    progress!("{} stopped before the program ended ({status})", self.board.name);
                    break FAILURE_STATUS;
                }
            }
        };
        profile.map_or(Ok(()), Profile::finish).map(|()| status)
    }

    fn run_hosted(&self, command: &mut Command, samples: Option<&File>) -> Result<Ending> {
        if self.gdb {
            // The debugger takes our place, so that Ctrl-C is its own.
            return Err(command.exec()).context("cannot start gdb");
        }
        if let Some(samples) = samples {
            process::let_children_inherit(samples)?;
            let mut profiled = Command::new(command.get_program());
            profiled.args(["--profile", &samples.as_raw_fd().to_string()]).args(command.get_args());
            *command = profiled;
        }
        Ok(match signals::wait_for_hosted(Process::spawn(command)?, self.timeout)? {
            Some(status) => status.code().map_or(Ending::Died(status), Ending::Exited),
            None => Ending::TimedOut,
        })
    }
}
