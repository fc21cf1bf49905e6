//! The peer's Linux: Debian's kernel for clouds, and BusyBox. The packages are unpacked, never installed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::{folders, process, progress, setup};

const KERNEL_PACKAGE: &str = "linux-image-cloud-amd64";
/// In the order in which they load. A kernel may have some of them built in.
pub const DISK_DRIVERS: [&str; 4] = ["virtio_ring", "virtio", "virtio_mmio", "virtio_blk"];
pub const NETWORK_DRIVERS: [&str; 3] = ["failover", "net_failover", "virtio_net"];
const LZ4_MAGIC: [u8; 4] = [0x02, 0x21, 0x4c, 0x18];

/// A folder with `kernel`, `busybox`, and a file for each driver that is a module.
pub fn provide() -> Result<PathBuf> {
    folders::cached(folders::cache()?.join("peer-linux"), unpack).context("cannot get the peer's Linux from Debian")
}

fn unpack(folder: &Path) -> Result<()> {
    let scratch = folders::scratch()?;
    let kernel_package = || -> Result<String> {
        let needs = process::read_tool(Command::new("apt-cache").args(["depends", KERNEL_PACKAGE]))?;
        let name = needs
            .lines()
            .find_map(|line| line.trim().strip_prefix("Depends: ").filter(|it| it.starts_with("linux-image-")));
        Ok(name.with_context(|| format!("apt knows no {KERNEL_PACKAGE}; run: sudo apt-get update"))?.to_owned())
    };
    let objcopy = setup::program("objcopy", "binutils")?;
    let packages = [&kernel_package()?, "busybox-static"];
    progress!("Fetching {} for the peer", packages.join(" and "));
    process::run_tool(Command::new("apt-get").current_dir(&scratch).args(["-qq", "download"]).args(packages))?;
    let tree = scratch.path().join("tree");
    for package in folders::entries(scratch.path())? {
        process::run_tool(Command::new("dpkg-deb").arg("-x").arg(package).arg(&tree))?;
    }

    fs::create_dir(folder)?;
    for entry in walkdir::WalkDir::new(&tree).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy());
        let driver = name.split_once(".ko").filter(|(it, _)| DISK_DRIVERS.contains(it) || NETWORK_DRIVERS.contains(it));
        match driver {
            // Without type information and a signature, the kernel has neither to check.
            Some((driver, "")) => {
                process::run_tool(Command::new(&objcopy).args(["-R", ".BTF"]).arg(path).arg(folder.join(driver)))?
            }
            Some((driver, _)) => drop(fs::copy(path, folder.join(driver))?),
            None if name.starts_with("vmlinuz-") => fs::write(folder.join("kernel"), uncompressed(fs::read(path)?)?)?,
            None if path.ends_with("bin/busybox") => drop(fs::copy(path, folder.join("busybox"))?),
            None => {}
        }
    }
    ensure!(
        folder.join("kernel").exists() && folder.join("busybox").exists(),
        "the packages lack the kernel or BusyBox"
    );
    Ok(())
}

/// The ELF file inside a bzImage, which QEMU starts through PVH, so that the guest need not unpack it.
fn uncompressed(image: Vec<u8>) -> Result<Vec<u8>> {
    let word = |bytes: &[u8], at: usize| {
        Ok::<_, anyhow::Error>(u32::from_le_bytes(
            *bytes.get(at..).and_then(<[u8]>::first_chunk).context("the kernel is cut short")?,
        ) as usize)
    };
    // The boot protocol's `setup_sects`, `payload_offset` and `payload_length`. The payload ends with its unpacked size.
    let start = (word(&image, 0x1f1)? % 256 + 1) * 512 + word(&image, 0x248)?;
    let payload = image.get(start..start + word(&image, 0x24c)? - 4).context("the kernel is cut short")?;
    let (tool, package) = if payload.starts_with(&LZ4_MAGIC) { ("lz4", "lz4") } else { ("zstd", "zstd") };
    let output =
        process::capture(Command::new(setup::program(tool, package)?).arg("-dc"), payload, crate::bench::GRACE)?;
    ensure!(output.stdout.starts_with(b"\x7fELF"), "cannot unpack the kernel: {}", output.summary());
    Ok(output.stdout)
}
