//! Images: how they boot, directly and through firmware, and what `image`, `boot` and the loader refuse.

mod flash;
mod formats;

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::thread;
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, ensure};
use tempfile::TempDir;

use super::command_line::expect_message;
use super::program::{repeat_line, run_command, verify};
use super::{Case, Setting, saved_images};
use crate::board::{BOARDS, Board, HOSTED};
use crate::folders;
use crate::image::Image;
use crate::kernel::{self, Kernel, Variant};
use crate::process::{self, Process};

/// The size that a Hello World image with `java.base` must stay under.
const MOST_SIZE: u64 = 44_000_000;

/// The kernel's checks read what is at that path.
const CHECKS_OF_FILES: &str = "--self-test --file files:/self-test";

type Check = fn(&Bench) -> Result<()>;

/// A name, the kernel, whether a run without `--full` has it on x86_64 and on aarch64, and the check.
const ON_BOARDS_WITH_FIRMWARE: [(&str, Variant, [bool; 2], Check); 14] = [
    ("saved-server", Variant::Java, [true, false], saved_images::server_goes_on),
    ("saved-small-server", Variant::Java, [false, false], saved_images::warm_server_fits),
    ("saved-open-file", Variant::Java, [true, false], saved_images::open_file_stops_the_checkpoint),
    ("saved-jdk", Variant::Java, [false, true], saved_images::booted_jdk_is_checked),
    ("uefi-virtio", Variant::Java, [true, true], data_survives),
    ("uefi-usb", Variant::Java, [true, true], |bench| from_a_copy(bench, "usb")),
    ("uefi-nvme", Variant::Java, [true, true], |bench| from_a_copy(bench, "nvme")),
    ("uefi-container-disk", Variant::SelfTest, [false, false], formats::container_disk_boots),
    ("uefi-no-virtio", Variant::SelfTest, [true, false], without_virtio),
    ("uefi-other-machine", Variant::SelfTest, [false, false], on_another_machine),
    ("uefi-no-entropy", Variant::SelfTest, [false, false], without_entropy),
    ("uefi-data-without-driver", Variant::SelfTest, [false, false], data_without_driver),
    ("uefi-damage", Variant::SelfTest, [false, false], damage),
    ("uefi-too-little-memory", Variant::SelfTest, [false, false], too_little_memory),
];

pub(super) fn cases(no_build: bool) -> Vec<Case> {
    let case = |name: &str, board: &'static Board, variant, check: Check| {
        Case::new(format!("image/{}/{name}", board.name), Some(Kernel { board, variant }), move |setting| {
            check(&Bench::new(setting, board, no_build)?)
        })
    };
    let mut cases = vec![case("modules", HOSTED, Variant::Java, modules)];
    for (board, qemu) in BOARDS.iter().filter_map(|board| Some((board, board.qemu.as_ref()?))) {
        cases.push(case("print-qemu", board, Variant::SelfTest, print_qemu));
        if qemu.firmware.is_none() {
            cases.push(case("mistakes", board, Variant::SelfTest, mistakes));
            cases.push(case("flash", board, Variant::SelfTest, flash::copies));
            cases.push(case("flash-refusals", board, Variant::SelfTest, flash::refusals));
            cases.push(case("formats", board, Variant::SelfTest, formats::conversions).slow());
            continue;
        }
        cases.extend(ON_BOARDS_WITH_FIRMWARE.map(|(name, variant, is_default, check)| Case {
            is_default: is_default[usize::from(qemu.architecture.name == "aarch64")],
            ..case(name, board, variant, check)
        }));
    }
    cases
}

/// A test's board, and its folder.
pub(super) struct Bench<'a> {
    pub setting: &'a Setting<'a>,
    pub board: &'static Board,
    no_build: bool,
    folder: TempDir,
}

impl<'a> Bench<'a> {
    pub fn new(setting: &'a Setting, board: &'static Board, no_build: bool) -> Result<Self> {
        Ok(Self { setting, board, no_build, folder: folders::scratch()? })
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("an, image")
    }

    fn command(&self, words: &str) -> Command {
        let mut command = process::ourselves();
        command.env("IBRIK_JDK", self.setting.jdk.home()).current_dir(&self.folder).args(words.split_whitespace());
        command
    }

    fn is_x86(&self) -> bool {
        self.board.architecture().is_some_and(|architecture| architecture.name == "x86_64")
    }

    pub fn build(&self, options: &str, java: &[&str]) -> Result<()> {
        self.build_with(&Vec::from_iter(options.split_whitespace()), java)
    }

    pub fn build_with(&self, options: &[&str], java: &[&str]) -> Result<()> {
        static LOADERS: [OnceLock<Result<PathBuf>>; 2] = [const { OnceLock::new() }; 2];
        let architecture = self.board.architecture().context("it is no QEMU board")?;
        let loader = LOADERS[usize::from(self.is_x86())].get_or_init(|| kernel::loader(architecture, self.no_build));
        loader.as_ref().map_err(|error| anyhow!("{error:#}"))?;
        let mut image = self.command(&format!("image --no-build --board {}", self.board.name));
        image.args(options).arg("-o").arg(self.path()).arg("--").args(self.setting.vm_options).args(java);
        expect_message(&mut image, self.setting, 0, "kernel")
    }

    pub fn build_appliance(&self, options: &str) -> Result<()> {
        let now = SystemTime::UNIX_EPOCH.elapsed()?.as_millis().to_string();
        self.build(
            &format!("--modules java.base {options}"),
            &["-cp", folders::text(&self.classes()?)?, "Appliance", &now],
        )
    }

    pub fn classes(&self) -> Result<PathBuf> {
        self.setting.jdk.compile(&folders::java_sources(&folders::checkout().join("tests/image"))?, &[], &[])
    }

    pub fn boot(&self, options: &str) -> Command {
        let mut boot = self.command(&format!("boot {options}"));
        boot.arg(self.path());
        boot
    }

    pub fn expect_appliance(&self, options: &str, rest: &str) -> Result<()> {
        let mut boot = self.boot(options);
        let output = process::capture(&mut boot, b"", self.setting.limit)?;
        verify(&output, 3, format!("java.base alone\n{rest}").as_bytes()).with_context(|| repeat_line(&boot))?;
        ensure!(
            output.stderr.ends_with(b"to standard error\n") && !output.stderr.contains(&0x1b),
            "{}",
            output.summary()
        );
        Ok(())
    }

    /// What `--print-qemu` prints, with each text replaced by another.
    pub fn alone(&self, options: &str, changes: &[(&str, &str)]) -> Result<Command> {
        let mut line = process::read_tool(
            &mut self.boot(&format!("--print-qemu --accel tcg --board {} {options}", self.board.name)),
        )?;
        for (old, new) in changes {
            ensure!(line.contains(old), "`{old}` is not in {line}");
            line = line.replace(old, new);
        }
        let mut shell = Command::new("sh");
        shell.current_dir("/").arg("-c").arg(format!("exec {line}"));
        Ok(shell)
    }

    /// The machine says this on its serial port, and turns itself off.
    fn expect_text(&self, qemu: &mut Command, text: &str) -> Result<()> {
        let output = process::capture(qemu, b"", self.setting.limit)?;
        let said = String::from_utf8_lossy(&output.stdout);
        ensure!(output.status == Some(0) && said.contains(text), "expected '{text}' in {said:?}\n{}", output.summary());
        Ok(())
    }

    /// Sees the kernel's checks through on the serial port. The last one echoes what is typed.
    fn expect_checks(&self, qemu: &mut Command, cpus: usize) -> Result<()> {
        let mut machine = Process::spawn(qemu.stdin(Stdio::piped()).stdout(Stdio::piped()))?;
        let (mut keyboard, screen) = machine.0.stdin.take().zip(machine.0.stdout.take()).expect("both are piped");
        let typed = "a line that is longer than any serial port's queue of received bytes";
        let person = thread::spawn(move || {
            let mut seen = String::new();
            for line in BufReader::new(screen).split(b'\n').map_while(Result::ok) {
                seen += &format!("{}\n", String::from_utf8_lossy(&line).trim_end());
                if seen.ends_with("ok file-faults\n") {
                    let _ = write!(keyboard, "{typed}\r");
                } else if seen.ends_with(&format!("{typed}\n")) {
                    let _ = write!(keyboard, "\x04");
                }
            }
            seen
        });
        let status = machine.wait(Some(self.setting.limit))?;
        drop(machine);
        let seen = person.join().expect("it only reads and writes");
        let has_passed = seen.ends_with(&format!("{typed}\nok echo\npassed on {cpus} CPUs\n"));
        ensure!(
            has_passed && status.is_some_and(|status| status.success()),
            "{status:?} after:\n{}",
            seen.escape_debug()
        );
        Ok(())
    }
}

fn build_checks(bench: &Bench) -> Result<()> {
    fs::write(bench.folder.path().join("files"), Vec::from_iter((0..300_000_u32).map(|index| (index / 251) as u8)))?;
    bench.build(CHECKS_OF_FILES, &[])
}

fn print_qemu(bench: &Bench) -> Result<()> {
    build_checks(bench)?;
    bench.expect_checks(&mut bench.alone("--memory 64M", &[])?, 1)
}

/// A flashed copy on a larger disk.
fn from_a_copy(bench: &Bench, disk: &str) -> Result<()> {
    bench.build_appliance("")?;
    let image = Image::open(&bench.path())?;
    image.verify()?;
    ensure!(image.manifest.size < MOST_SIZE, "the image has {} bytes", image.manifest.size);
    let copy = bench.folder.path().join("copy");
    File::create(&copy)?.set_len(1 << 30)?;
    expect_message(bench.command("flash --yes").args([&bench.path(), &copy]), bench.setting, 0, "verified")?;
    fs::rename(copy, bench.path())?;
    bench.expect_appliance(&format!("--uefi --boot-disk {disk} --memory 256M"), "1\non time\n")
}

/// One image on both routes, with its volumes and `/data` on one device.
fn data_survives(bench: &Bench) -> Result<()> {
    bench.build_appliance("--data 16M")?;
    bench.expect_appliance("--uefi --cpus 2 --memory 5G", "2\non time\n1\n")?;
    bench.expect_appliance("--memory 48M", "1\non time\n2\n")?;
    Image::open(&bench.path())?.verify()
}

const RANDOM_DEVICE: &str = " -device virtio-rng-pci";

/// As on hardware: the CPU is the only source of entropy.
fn without_virtio(bench: &Bench) -> Result<()> {
    build_checks(bench)?;
    let cpu = if bench.is_x86() { ("-cpu max", "-cpu max") } else { ("neoverse-n1", "max,pauth=off") };
    bench.expect_checks(
        &mut bench.alone("--uefi --boot-disk nvme --cpus 2 --memory 128M", &[(RANDOM_DEVICE, ""), cpu])?,
        2,
    )
}

/// The disk is behind a bridge, and another program has a virtio-serial port. aarch64 starts at EL2, with a device tree.
fn on_another_machine(bench: &Bench) -> Result<()> {
    build_checks(bench)?;
    let devices = "-device virtio-serial-pci -chardev null,id=agent -device virtserialport,chardev=agent,nr=1,name=agent \
                   -device pcie-root-port,id=bridge,chassis=1 -device virtio-blk-pci,bus=bridge";
    let mut changes = vec![("-device virtio-blk-pci", devices)];
    changes.extend((!bench.is_x86()).then_some(("-M virt", "-M virt,acpi=off,virtualization=on")));
    bench.expect_checks(&mut bench.alone("--uefi --cpus 2 --memory 128M", &changes)?, 2)
}

fn without_entropy(bench: &Bench) -> Result<()> {
    bench.build("--self-test", &[])?;
    let cpu = if bench.is_x86() { ("-cpu max", "-cpu qemu64") } else { ("neoverse-n1", "neoverse-n1") };
    bench.expect_text(&mut bench.alone("--uefi", &[(RANDOM_DEVICE, ""), cpu])?, "no safe source of random numbers")
}

fn data_without_driver(bench: &Bench) -> Result<()> {
    bench.build("--self-test --data 16M", &[])?;
    expect_message(&mut bench.boot("--uefi --boot-disk usb"), bench.setting, 1, "no driver for the image's disk")
}

fn too_little_memory(bench: &Bench) -> Result<()> {
    File::create(bench.folder.path().join("files"))?.set_len(130 << 20)?;
    bench.build(CHECKS_OF_FILES, &[])?;
    bench.expect_text(&mut bench.alone("--uefi --boot-disk nvme --memory 128M", &[])?, "add memory")
}

fn flip_byte(path: &Path, offset: u64) -> Result<()> {
    let (file, mut byte) = (File::options().read(true).write(true).open(path)?, [0]);
    file.read_exact_at(&mut byte, offset)?;
    Ok(file.write_all_at(&[!byte[0]], offset)?)
}

/// The loader notices what has happened since the command's own checks.
fn damage(bench: &Bench) -> Result<()> {
    bench.build("--self-test", &[])?;
    let (manifest, mut qemu) = (Image::open(&bench.path())?.manifest, bench.alone("--uefi", &[])?);
    for (name, offset) in [
        ("kernel", manifest.kernel.end() - 1),
        ("loader", manifest.loader.end() - 1),
        ("manifest", ibrik_image::MANIFEST_OFFSET + 40),
    ] {
        flip_byte(&bench.path(), offset)?;
        bench.expect_text(&mut qemu, &format!("its {name} is damaged"))?;
    }
    Ok(())
}

fn mistakes(bench: &Bench) -> Result<()> {
    bench.build("--self-test", &[])?;
    let folder = bench.folder.path();
    fs::rename(bench.path(), folder.join("good"))?;
    let good = fs::read(folder.join("good"))?;
    fs::write(folder.join("short"), &good[..good.len() - 512])?;
    fs::write(folder.join("text"), "precious")?;
    fs::write(folder.join("damaged"), &good)?;
    flip_byte(&folder.join("damaged"), Image::open(&folder.join("good"))?.manifest.kernel.offset + 5000)?;
    for (line, status, message) in [
        ("boot absent", 1, "cannot use absent"),
        ("boot text", 1, "not an Ibrik image"),
        ("boot short", 1, "its end is cut off"),
        ("boot damaged", 1, "its kernel is damaged"),
        ("boot good --board qemu-virt", 1, "use --board qemu-microvm"),
        ("boot good --board qemu-microvm --uefi", 1, "use --board qemu-q35"),
        ("boot good --boot-disk usb", 2, "--uefi"),
        ("image -o text --board hosted", 1, "hosted has no images"),
        ("image -o text --data 1M", 2, "at least"),
        ("image -o text -- -jar absent.jar", 1, "absent.jar"),
        ("image -o text --modules java.bass -- -version", 1, "Did you mean java.base?"),
        ("image -o .", 1, "is a folder"),
        ("image -o absent/image", 1, "cannot write in"),
    ] {
        expect_message(&mut bench.command(line), bench.setting, status, message)?;
    }
    ensure!(fs::read(folder.join("text"))? == b"precious", "a failed build has changed its output");
    ensure!(folders::entries(folder)?.len() == 4, "a failed build has left a file behind");
    Ok(())
}

/// With `--modules`, a program sees what it sees on HotSpot with `--limit-modules`, and nothing else is in the image.
fn modules(bench: &Bench) -> Result<()> {
    let (setting, classes) = (bench.setting, bench.classes()?);
    let java = ["-cp", folders::text(&classes)?, "Modules"];
    let expected = process::capture(
        setting.jdk.tool("java").args(["--limit-modules", "java.sql"]).args(java),
        b"",
        setting.limit,
    )?;
    let mut run = run_command(setting.jdk, bench.board);
    let output = process::capture(run.args(["--modules", "java.sql", "--"]).args(java), b"", setting.limit)?;
    verify(&output, 0, &expected.stdout)?;
    let kept = "[java.base, java.logging, java.sql, java.transaction.xa, java.xml] 5 3 false\n";
    ensure!(output.stderr.ends_with(kept.as_bytes()), "expected {kept}{}", output.summary());
    Ok(())
}
