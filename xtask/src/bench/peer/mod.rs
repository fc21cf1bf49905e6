//! The peer: Linux and HotSpot in the same QEMU as `qemu-microvm`, tuned in the peer's favour.
//!
//! Its kernel starts unpacked and skips what Java does not need. Its JDK has only the modules that the program uses,
//! and an AOT cache from a training run on the host. Java is its only process.

mod linux;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::board::X86_64;
use crate::machine::{MemorySize, runs_on_kvm};
use crate::process::{self, Process};
use crate::setup::{self, Jdk};
use crate::test::Program;
use crate::{folders, progress};

const KERNEL_OPTIONS: &str = "console=ttyS0 8250.nr_uarts=1 quiet loglevel=1 panic=-1 reboot=t tsc=reliable \
    no_timer_check mitigations=off init_on_alloc=0 rodata=off audit=0 lsm=capability nowatchdog \
    cgroup_disable=memory,pressure cryptomgr.notests";
/// These parse the kernel's type information, set up tracing, or test ciphers.
const SKIPPED_AT_BOOT: &str = "cubictcp_register,bpf_tcp_ca_kfunc_init,bpf_prog_test_run_init,bpf_key_sig_kfuncs_init,\
    kfunc_init,bpf_rstat_kfunc_init,trace_eval_init,tracer_init_tracefs,init_blk_tracer,init_kprobe_trace,\
    ftrace_check_for_weak_functions,slab_sysfs_init,ksm_init,crypto_kdf108_init,blake2s_mod_init,\
    load_system_certificate_list,init_encrypted,init_ima,init_evm";
/// Linux starts a little sooner on this than on `max`.
const EMULATED_CPU: &str = "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt,+rdrand";
/// The last keeps the cache at the address that it was made for, so that none of its pages needs patching.
const JAVA_OPTIONS: [&str; 4] =
    ["-XX:+UseSerialGC", "-XX:-UsePerfData", "-XX:+UnlockDiagnosticVMOptions", "-XX:ArchiveRelocationMode=0"];

/// What the host does while the training run goes on. The run must have ended when it returns.
pub type Training<'a> = &'a dyn Fn(&mut Command) -> Result<()>;

/// A guest with one program.
pub struct Peer {
    linux: PathBuf,
    /// A read-only disk with the JDK and the class path.
    disk: PathBuf,
    java_line: Vec<String>,
}

/// What one boot has besides.
#[derive(Default)]
pub struct Boot<'a> {
    pub arguments: &'a [String],
    /// The same on the host and in the guest.
    pub port: Option<u16>,
    /// A file from [`create_data_disk`], which becomes the working directory.
    pub data: Option<&'a Path>,
    /// Whether it has loopback even with no port, and a `/tmp` that can be written.
    pub is_furnished: bool,
}

fn mke2fs() -> Result<Command> {
    let mut command = Command::new(setup::file("/sbin/mke2fs", "e2fsprogs")?);
    command.args(["-q", "-t", "ext4", "-b", "4096", "-m", "0"]);
    Ok(command)
}

/// An ext4 with its defaults, which has nothing left to set up in the background.
pub fn create_data_disk(path: &Path, size: u64) -> Result<()> {
    fs::File::create_new(path)?.set_len(size)?;
    process::run_tool(mke2fs()?.args(["-E", "lazy_itable_init=0,lazy_journal_init=0"]).arg(path))
}

impl Peer {
    pub fn new(jdk: &Jdk, program: &Program, modules: &str, training: Training) -> Result<Self> {
        ensure!(cfg!(target_arch = "x86_64"), "the peer needs an x86_64 host, whose JDK it runs");
        setup::program(X86_64.emulator, X86_64.emulator_package)?;
        // An AOT cache takes classes from jars only.
        let classes = jdk.compile(&program.sources, &program.libraries, &program.javac_options)?;
        let pack = |jar: &Path| process::run_tool(jdk.tool("jar").arg("cf").arg(jar).arg("-C").arg(&classes).arg("."));
        let jar = folders::cached(classes.with_extension("jar"), pack)?;
        let jars =
            Vec::from_iter([folders::text(&jar)?].into_iter().chain(program.libraries.iter().map(String::as_str)));
        let java_line = [&program.options[..], &["-cp".to_owned(), jars.join(":"), program.main.clone()]].concat();

        let mut key = jdk.key();
        key.add(format!("{modules} {java_line:?} {JAVA_OPTIONS:?}"));
        jars.iter().try_for_each(|jar| key.add_identity(jar.as_ref()))?;
        let build = |disk: &Path| {
            progress!("Building the peer for {}", program.main);
            let root = folders::scratch()?;
            fill(jdk, root.path(), modules, &jars)?;
            train(root.path(), &java_line, training)?;
            let sizes = walkdir::WalkDir::new(&root).into_iter().map(|entry| Ok(entry?.metadata()?.len() / 4096 + 2));
            let blocks = sizes.sum::<Result<u64>>()? + 1024;
            fs::File::create(disk)?;
            let mut command = mke2fs()?;
            command.args(["-N", "1024", "-O", "^has_journal,^metadata_csum,^resize_inode", "-d"]);
            process::run_tool(command.arg(root.path()).arg(disk).arg(blocks.to_string()))
        };
        Ok(Self {
            linux: linux::provide()?,
            disk: folders::cached(folders::built("peers")?.join(key.name()), build)?,
            java_line,
        })
    }

    /// The command that boots it. Both of Java's streams arrive on its standard output, with a terminal's line ends.
    /// It needs `scratch` until it ends.
    pub fn command(&self, memory: MemorySize, boot: &Boot, scratch: &Path) -> Result<Command> {
        let initial_files = scratch.join("initramfs");
        fs::write(&initial_files, self.initial_files(boot)?)?;
        let mut options = format!("{KERNEL_OPTIONS} initcall_blacklist={SKIPPED_AT_BOOT}");
        let mut qemu = Command::new(X86_64.emulator);
        if runs_on_kvm(&X86_64) {
            qemu.args(["-accel", "kvm", "-cpu", "host"]);
        } else {
            qemu.args(["-accel", "tcg", "-cpu", EMULATED_CPU]);
            // Linux often fails to measure an emulated time-stamp counter, and the emulator gains nothing from large pages.
            options += &format!(" tsc_early_khz={} transparent_hugepage=never", counter_kilohertz()?);
        }
        qemu.args(["-M", "microvm,rtc=on", "-nodefaults", "-no-user-config", "-no-reboot", "-display", "none"]);
        qemu.args(["-m", &memory.to_string(), "-serial", "stdio", "-global", "virtio-mmio.force-legacy=false"]);
        qemu.arg("-kernel")
            .arg(self.linux.join("kernel"))
            .arg("-initrd")
            .arg(initial_files)
            .args(["-append", &options]);
        for (name, file, access) in [("system", Some(&*self.disk), "on"), ("data", boot.data, "off")] {
            let Some(file) = file.map(folders::text).transpose()? else { continue };
            qemu.args([
                "-drive",
                &format!("if=none,id={name},format=raw,readonly={access},file={}", file.replace(',', ",,")),
            ]);
            qemu.args(["-device", &format!("virtio-blk-device,drive={name}")]);
        }
        if let Some(port) = boot.port {
            qemu.args(["-netdev", &format!("user,id=card,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:{port}-:{port}")]);
            qemu.args(["-device", "virtio-net-device,netdev=card"]);
        }
        Ok(qemu)
    }

    /// An archive with BusyBox, the drivers, and a script that runs Java on the disk's tree.
    fn initial_files(&self, boot: &Boot) -> Result<Vec<u8>> {
        let network_drivers = linux::NETWORK_DRIVERS.into_iter().filter(|_| boot.port.is_some());
        let drivers = Vec::from_iter(
            linux::DISK_DRIVERS.into_iter().chain(network_drivers).filter(|it| self.linux.join(it).exists()),
        );
        let mut script = vec!["#!/busybox sh".to_owned(), "set -e".to_owned()];
        // With /proc, the shell finds BusyBox's other commands by itself.
        script.push("/busybox mount -t proc proc /proc; mount -t devtmpfs dev /dev".to_owned());
        script.extend(drivers.iter().map(|driver| format!("insmod /{driver}")));
        // The disks' order depends on the slots that QEMU picks.
        let (system, data) = if boot.data.is_some() {
            ("$(blockdev --getro /dev/vda | tr 10 ab)", "$(blockdev --getro /dev/vda | tr 10 ba)")
        } else {
            ("a", "")
        };
        script.push(format!(
            "mount -t ext4 -o ro /dev/vd{system} /root; mount -t proc proc /root/proc; mount -o bind /dev /root/dev"
        ));
        script.extend(boot.data.map(|_| format!("mount -t ext4 /dev/vd{data} /root/data")));
        script.extend(boot.port.map(|_| "ifconfig lo up; ifconfig eth0 10.0.2.15 netmask 255.255.255.0".to_owned()));
        script.extend(boot.is_furnished.then(|| "ifconfig lo up; mount -t tmpfs tmp /root/tmp".to_owned()));
        // Java is alone in the machine, and by default its heap would get a quarter of it.
        let java = ["/jdk/bin/java", "-XX:AOTMode=on", "-XX:AOTCache=/cache.aot", "-XX:MaxRAMPercentage=75"];
        let java = java.into_iter().chain(JAVA_OPTIONS);
        let java = shlex::try_join(java.chain(self.java_line.iter().chain(boot.arguments).map(String::as_str)))?;
        script.push(match boot.data {
            Some(_) => {
                format!("chroot /root /busybox sh -c 'cd /data; exec \"$@\"' - {java} </dev/null; umount /root/data")
            }
            None => format!("chroot /root {java} </dev/null"),
        });
        // Changing a setting of the terminal waits for its output.
        script.push("stty onlcr; reboot -nf\n".to_owned());

        let mut archive = Vec::new();
        ["dev", "proc", "root"].into_iter().try_for_each(|name| add_to_archive(&mut archive, name, 0o40755, &[]))?;
        add_to_archive(&mut archive, "init", 0o100755, script.join("\n").as_bytes())?;
        for name in drivers.into_iter().chain(["busybox"]) {
            add_to_archive(&mut archive, name, 0o100755, &fs::read(self.linux.join(name))?)?;
        }
        add_to_archive(&mut archive, "TRAILER!!!", 0, &[]).map(|()| archive)
    }
}

/// Appends an entry of a cpio archive in the "new ASCII" form.
fn add_to_archive(archive: &mut Vec<u8>, name: &str, mode: usize, bytes: &[u8]) -> Result<()> {
    archive.extend(b"070701");
    let fields = [0, mode, 0, 0, 1, 0, bytes.len(), 0, 0, 0, 0, name.len() + 1, 0];
    fields.into_iter().try_for_each(|field| write!(archive, "{field:08x}"))?;
    for part in [format!("{name}\0").as_bytes(), bytes] {
        archive.extend(part);
        archive.resize(archive.len().next_multiple_of(4), 0);
    }
    Ok(())
}

/// Linux gives twice the counter's rate, in MHz, as BogoMIPS.
fn counter_kilohertz() -> Result<u64> {
    let cpus = fs::read_to_string("/proc/cpuinfo")?;
    let value =
        cpus.lines().find_map(|line| line.strip_prefix("bogomips")?.split_once(':')?.1.trim().parse::<f64>().ok());
    Ok((value.context("/proc/cpuinfo gives no BogoMIPS")? * 500.0) as u64)
}

/// Lays out the guest's tree. The C libraries and the jars keep their paths and times, which the AOT cache checks.
fn fill(jdk: &Jdk, root: &Path, modules: &str, jars: &[&str]) -> Result<()> {
    let mut jlink = jdk.tool("jlink");
    jlink.args(["--add-modules", modules, "--strip-debug", "--no-header-files", "--no-man-pages", "--output"]);
    process::run_tool(jlink.arg(root.join("jdk")))?;
    let libraries = walkdir::WalkDir::new(root.join("jdk/lib")).into_iter().flatten().map(walkdir::DirEntry::into_path);
    let libraries = libraries.filter(|path| path.extension().is_some_and(|extension| extension == "so"));
    let needed = process::read_tool(Command::new("ldd").arg(root.join("jdk/bin/java")).args(libraries))?;
    let needed =
        needed.lines().filter_map(|line| line.rsplit_once(" (0x")?.0.rsplit(['\t', '>']).next().map(str::trim));
    let needed = std::collections::BTreeSet::from_iter(
        needed.filter(|path| path.starts_with('/') && !Path::new(path).starts_with(root)),
    );
    for path in needed.iter().chain(jars) {
        let copy = root.join(path.trim_start_matches('/'));
        fs::create_dir_all(copy.with_file_name(""))?;
        fs::copy(path, &copy)?;
        fs::File::open(copy)?.set_modified(fs::metadata(path)?.modified()?)?;
    }
    fs::copy(linux::provide()?.join("busybox"), root.join("busybox"))?;
    ["data", "dev", "etc", "proc", "tmp"].into_iter().try_for_each(|name| fs::create_dir_all(root.join(name)))?;
    Ok(fs::write(root.join("etc/hosts"), "127.0.0.1 localhost (none)\n")?)
}

fn train(root: &Path, java_line: &[String], training: Training) -> Result<()> {
    let (cache, working_folder) = (root.join("cache.aot"), folders::scratch()?);
    let mut java = Command::new(root.join("jdk/bin/java"));
    // Cached adapters would be code for the host's CPU.
    java.args(JAVA_OPTIONS).args(["-XX:-AOTAdapterCaching", &format!("-XX:AOTCacheOutput={}", folders::text(&cache)?)]);
    training(java.args(java_line).current_dir(&working_folder).stdin(Stdio::null()).stdout(Stdio::null()))?;
    ensure!(cache.exists(), "the training run has left no AOT cache");
    Ok(())
}

/// Trains with a program that ends by itself.
pub fn run_to_end(java: &mut Command, arguments: &[&str]) -> Result<()> {
    ensure!(Process::spawn(java.args(arguments))?.0.wait()?.success(), "the training run has failed");
    Ok(())
}
