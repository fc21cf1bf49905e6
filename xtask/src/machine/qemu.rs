//! QEMU's command line, and its life.

use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, fs, io, thread};

use anyhow::{Result, bail, ensure};
use ibrik_image::CONSOLE_PORT_NAME;
use ibrik_protocol::{FAILURE_STATUS, START_PROFILE, encode_signal};

use super::{Ending, Machine, console, signals};
use crate::board::{Architecture, Bus, QemuMachine, X86_64};
use crate::process::{self, Process};
use crate::{folders, progress, setup};

const SERIAL_TO_STDERR: &str = "file,id=early,path=/dev/stderr,append=on";
/// How long QEMU may take to exit once its console has ended.
const POWER_OFF_LIMIT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Accelerator {
    /// KVM where it works
    Auto,
    /// Emulation
    Tcg,
    /// The host's CPU
    Kvm,
}

impl Accelerator {
    fn uses_kvm(self, architecture: &Architecture) -> Result<bool> {
        match self {
            Self::Tcg => Ok(false),
            Self::Auto => Ok(runs_on_kvm(architecture)),
            Self::Kvm => match check_kvm(architecture) {
                Ok(()) => Ok(true),
                Err(reason) => bail!("KVM cannot run this board: {reason}; use --accel tcg"),
            },
        }
    }
}

/// What `--accel auto` chooses.
pub fn runs_on_kvm(architecture: &Architecture) -> bool {
    check_kvm(architecture).is_ok()
}

fn check_kvm(architecture: &Architecture) -> Result<()> {
    ensure!(
        architecture.name == env::consts::ARCH,
        "it is {} and the host is {}",
        architecture.name,
        env::consts::ARCH
    );
    // Some sandboxes offer /dev/kvm on a CPU that cannot run guests.
    if cfg!(target_arch = "x86_64") {
        let cpus = fs::read_to_string("/proc/cpuinfo")?;
        ensure!(cpus.split_whitespace().any(|flag| flag == "vmx" || flag == "svm"), "the CPU has neither vmx nor svm");
    }
    match fs::File::options().read(true).write(true).open("/dev/kvm") {
        Ok(_) => Ok(()),
        Err(error) => bail!("/dev/kvm: {error}"),
    }
}

pub fn check_host(architecture: &Architecture, accelerator: Accelerator) -> Result<()> {
    accelerator.uses_kvm(architecture)?;
    setup::program(architecture.emulator, architecture.emulator_package).map(drop)
}

/// What QEMU's standard input and output carry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Console {
    /// The frames that `run` takes apart.
    Framed,
    /// The serial port's text. With no command behind it, QEMU itself starts a machine again that `reboots`.
    Plain { reboots: bool },
}

pub fn command(machine: &Machine, qemu: &QemuMachine, kernel: &Path, volumes: &[PathBuf]) -> Result<Command> {
    let mut command = base(machine, qemu.arguments, qemu.bus, Console::Framed)?;
    command.arg("-kernel").arg(kernel);
    for (index, volume) in volumes.iter().enumerate() {
        add_drive(&mut command, &format!("volume{index}"), volume, false)?;
        command.args(["-device", &format!("virtio-blk-{},drive=volume{index},serial={index}", qemu.bus.suffix())]);
    }
    Ok(command)
}

pub fn add_drive(command: &mut Command, id: &str, file: &Path, is_written: bool) -> Result<()> {
    // An absolute path cannot pass for a protocol such as `nbd:`. A full or failing host is the guest's I/O error.
    let file = folders::text(&std::path::absolute(file)?)?.replace(',', ",,");
    let access = if is_written { "file.locking=on,werror=report" } else { "readonly=on" };
    command.args(["-drive", &format!("if=none,id={id},format=raw,{access},file={file}")]);
    Ok(())
}

/// The machine of the type in `arguments`, with all but what it boots from.
pub fn base(machine: &Machine, arguments: &[&str], bus: Bus, console: Console) -> Result<Command> {
    let architecture = machine.board.architecture().expect("it is a QEMU board");
    let (accelerator, cpu) =
        if machine.accel.uses_kvm(architecture)? { ("kvm", "host") } else { ("tcg", architecture.emulated_cpu) };
    let modern_only = match bus {
        Bus::Mmio => "virtio-mmio.force-legacy=false",
        Bus::Pci => "virtio-pci.disable-legacy=on",
    };
    let (mut command, suffix) = (Command::new(architecture.emulator), bus.suffix());
    command.args(["-nodefaults", "-no-user-config", "-display", "none"]);
    command.args((console != Console::Plain { reboots: true }).then_some("-no-reboot")).args(arguments);
    command.args(["-accel", accelerator, "-cpu", cpu, "-global", modern_only]);
    command.args(["-m", &machine.memory.to_string(), "-smp", &machine.cpus.to_string()]);
    if console != Console::Framed {
        command.args(["-serial", "stdio"]);
    } else {
        // The serial port has the firmware's text, and the failures that come before the console exists.
        command.args(["-chardev", SERIAL_TO_STDERR, "-serial", "chardev:early"]);
        // A port, since QEMU drops the output of a `virtconsole` when the pipe is full.
        command.args([
            "-chardev",
            "stdio,id=console,signal=off",
            "-device",
            &format!("virtio-serial-{suffix},max_ports=2"),
        ]);
        command.args(["-device", &format!("virtserialport,chardev=console,nr=1,name={CONSOLE_PORT_NAME}")]);
    }
    // The quickest way out, and without firmware the only one but a reset. It leaves QEMU's status odd.
    if *architecture == X86_64 && console != (Console::Plain { reboots: false }) {
        command.args(["-device", "isa-debug-exit,iobase=0xf4,iosize=4"]);
    }
    command.args(["-device", &format!("virtio-rng-{suffix}")]);
    if let Some(disk) = &machine.disk {
        add_drive(&mut command, "data", disk, true)?;
        // This slot's interrupt line is its own.
        let slot = if bus == Bus::Pci { ",addr=0x13" } else { "" };
        command.args(["-device", &format!("virtio-blk-{suffix},drive=data{slot}")]);
    }
    machine.network.add_to_qemu(&mut command, bus)?;
    if let Some(socket) = &machine.monitor {
        let path = folders::text(&std::path::absolute(socket)?)?.replace(',', ",,");
        command.args(["-chardev", &format!("socket,id=monitor,server=on,wait=off,path={path}"), "-mon", "monitor"]);
    }
    let is_type = |name: &str| arguments.iter().any(|argument| argument.starts_with(name));
    if is_type("microvm,") && (machine.monitor.is_some() || !machine.devices.is_empty()) {
        // Its power button and its PCI take ACPI, which slows its start, and with which QEMU no longer names the devices.
        let slot = |slot: u32| format!("virtio_mmio.device=512@{:#x}:{}", 0xfeb0_0000_u32 + slot * 512, 16 + slot);
        let kind = format!("acpi=on,ioapic2=off{}", if machine.devices.is_empty() { "" } else { ",pcie=on" });
        command.args(["-M", &kind, "-bios", "qboot.rom", "-append", &Vec::from_iter((0..8).map(slot)).join(" ")]);
    }
    for (index, device) in machine.devices.iter().enumerate() {
        // These slots share no interrupt line with the kernel's own devices.
        let slot = (0x19..0x1e).nth(index).filter(|_| is_type("q35,") && !device.contains("addr="));
        command.args(["-device", &slot.map_or(device.clone(), |slot| format!("{device},addr={slot:#x}"))]);
    }
    if machine.gdb {
        command.args(["-S", "-gdb", &format!("tcp:127.0.0.1:{}", machine.gdb_port)]);
    }
    Ok(command)
}

/// A command that stands alone cannot send to the serial port, where the guest takes signals. This one can.
fn with_serial_socket(alone: &Command, socket: &UnixStream) -> Result<Command> {
    process::let_children_inherit(socket)?;
    let (mut command, backend) =
        (Command::new(alone.get_program()), format!("socket,id=early,fd={}", socket.as_raw_fd()));
    command
        .args(alone.get_args().map(|argument| if argument == SERIAL_TO_STDERR { backend.as_ref() } else { argument }));
    Ok(command)
}

/// QEMU's own exit status means nothing: only the console's last frame tells a finished program from a crash.
pub(super) fn run(
    machine: &Machine,
    command: &Command,
    kernel: &Path,
    saving: Option<super::Saving>,
    samples: Option<&fs::File>,
    limit: Option<Duration>,
) -> Result<Ending> {
    let (serial, guest_serial) = UnixStream::pair()?;
    let mut command = with_serial_socket(command, &guest_serial)?;
    signals::shield(&mut command);
    let mut requests = serial.try_clone()?;
    let samples = samples.map(fs::File::try_clone).transpose()?;
    if samples.is_some() {
        requests.write_all(&encode_signal(START_PROFILE))?;
    }
    // A write fails only when QEMU has gone, which its console reports.
    let _forwarding = signals::forward(move |signal, _| drop(requests.write_all(&encode_signal(signal))))?;
    let executable = fs::File::open(kernel)?;
    let mut qemu = Process::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    machine.network.widen_backlogs(qemu.0.id());
    drop(guest_serial);
    let (Some(input), Some(output), Some(errors)) = (qemu.0.stdin.take(), qemu.0.stdout.take(), qemu.0.stderr.take())
    else {
        unreachable!("all three streams are piped")
    };
    // These threads may block on our own streams for ever, so only a finished machine waits for any.
    let (sender, receiver) = mpsc::channel();
    let saving = match saving {
        None => {
            thread::spawn(move || console::send_input(input));
            None
        }
        Some(super::Saving { file, warmup }) => {
            let ((listens, listening), failure, mut input) = (mpsc::channel(), sender.clone(), input);
            thread::spawn(move || {
                let _ = console::warm_up(&mut input, warmup.as_deref(), &listening)
                    .map_err(|error| failure.send(Err(error)));
                // The input stays open for as long as the output is read.
                listening.iter().for_each(drop);
            });
            Some((file, listens))
        }
    };
    let saves = saving.is_some();
    thread::spawn(move || sender.send(console::receive_output(output, executable, saving, samples)));
    let early = thread::spawn(move || console::copy_plain_text(serial, io::stderr()));
    let errors = thread::spawn(move || console::copy_plain_text(errors, io::stderr()));

    let exit = match receiver.recv_timeout(limit.unwrap_or(Duration::MAX)) {
        Err(mpsc::RecvTimeoutError::Timeout) => return Ok(Ending::TimedOut),
        Ok(Err(error)) if saves => return Err(error),
        received => received?.unwrap_or_else(|error| {
            progress!("{error:#}");
            Some(Ending::Exited(FAILURE_STATUS))
        }),
    };
    qemu.wait(Some(POWER_OFF_LIMIT))?;
    let _ = (errors.join(), early.join());
    Ok(exit.unwrap_or(Ending::Died(qemu.0.wait()?)))
}
