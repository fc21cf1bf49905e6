//! The disk or file to overwrite: whether it may be, and what is lost if it is.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, FileTypeExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use gptman::{GPT, GPTPartitionEntry};
use ibrik_disk::Device as _;
use ibrik_image::SECTOR_SIZE;

use super::host::{Host, Store};
use crate::disk::{Access, DiskFile};
use crate::image::{Image, amount};

/// It is open, and closed to other users, from the checks to the end.
pub struct Target {
    pub file: File,
    /// `None` if there is nothing to lose.
    pub description: Option<String>,
    /// A file that was made for the image, and goes again unless it gets all of it.
    created: Option<PathBuf>,
}

impl Target {
    pub fn open(path: &Path, image: &Image, host: &Host) -> Result<Self> {
        let metadata = match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Self::create(path),
            other => other?,
        };
        let (is_device, store) = (metadata.file_type().is_block_device(), Store::of(&metadata));
        ensure!(!metadata.is_dir(), "it is a folder");
        ensure!(is_device || metadata.is_file(), "it is neither a disk nor an ordinary file");
        ensure!(store != Store::of(&image.file.metadata()?), "it is the image itself");
        check(store, host)?;

        // Linux gives sole use of a disk only if nothing has it: no swap, RAID, or mount in another namespace.
        let flags = if is_device { libc::O_EXCL } else { 0 };
        let file = File::options().read(true).write(true).custom_flags(flags).open(path).map_err(explain)?;
        // The lock stays with the open file.
        let size = DiskFile::new(file.try_clone()?, Access::Write)?.size();
        if size == 0 && !is_device {
            return Ok(Self { file, description: None, created: None });
        }
        let needed = image.manifest.size;
        let advice = if is_device { "" } else { "; a file is taken for a disk of its size, so name a new one" };
        ensure!(size >= needed, "it is too small: it has {size} bytes, and the image needs {needed}{advice}");

        let attributes = host.device(store).into_iter().flat_map(|device| {
            ["device/vendor", "device/model"].map(|name| device.attribute(name).filter(|text| !text.is_empty()))
        });
        let kind = format!("{} of {}", if is_device { "a disk" } else { "a file" }, amount(size));
        let title = Vec::from_iter([kind].into_iter().chain(attributes.flatten())).join(", ");
        let lines = [title].into_iter().chain(contents(path, &file)?).map(|line| format!("  {line}"));
        Ok(Self { file, description: Some(Vec::from_iter(lines).join("\n")), created: None })
    }

    fn create(path: &Path) -> Result<Self> {
        check_new(&std::path::absolute(path)?)?;
        let file = File::options().read(true).write(true).create_new(true).open(path)?;
        Ok(Self { file, description: None, created: Some(path.to_owned()) })
    }

    pub fn keep(mut self) {
        self.created = None;
    }
}

impl Drop for Target {
    fn drop(&mut self) {
        if let Some(path) = &self.created {
            let _ = fs::remove_file(path);
        }
    }
}

/// A mistyped or unplugged disk must not turn into a file that fills the host's memory.
fn check_new(path: &Path) -> Result<()> {
    let folder = path.parent().and_then(|folder| fs::canonicalize(folder).ok()).context("its folder does not exist")?;
    ensure!(!is_for_devices(&folder), "there is no such disk; `lsblk` lists them");
    ensure!(!path.is_symlink(), "it is a link to nothing");
    Ok(())
}

fn is_for_devices(folder: &Path) -> bool {
    folder.starts_with("/dev") && !folder.starts_with("/dev/shm")
}

/// What can be told without opening it.
fn check(store: Store, host: &Host) -> Result<()> {
    let points = Vec::from_iter(host.mount_points(store).iter().map(|point| point.display().to_string()));
    ensure!(points.is_empty(), "it is mounted at {}; unmount it first, if it is the right one", points.join(" and "));
    let Some(device) = host.device(store) else { return Ok(()) };
    if let Some(disk) = device.whole_disk() {
        bail!("it is a partition, and an image takes a whole disk, such as /dev/{}", disk.name());
    }
    ensure!(device.attribute("ro").is_none_or(|flag| flag == "0"), "it is write-protected");
    if let Some(size) = device.attribute("queue/logical_block_size").filter(|size| size.parse() != Ok(SECTOR_SIZE)) {
        bail!("its sectors have {size} bytes, and firmware would find the image only with sectors of {SECTOR_SIZE}");
    }
    Ok(())
}

fn explain(error: io::Error) -> anyhow::Error {
    match error.kind() {
        ErrorKind::ResourceBusy => anyhow!("it is in use: mounted, as swap, or as a member of another device"),
        ErrorKind::PermissionDenied => anyhow!("you may not write to it; a disk usually takes sudo"),
        _ => error.into(),
    }
}

/// Says in a few lines what is on it now.
fn contents(path: &Path, mut file: &File) -> Result<Vec<String>> {
    let mut lines = Vec::from_iter(Image::open(path).ok().map(|image| {
        let data = if image.manifest.data().is_some() { ", with the files of its /data" } else { "" };
        format!("an Ibrik image for {}{data}", image.architecture().name)
    }));
    if let Ok(table) = GPT::find_from(&mut file) {
        let describe = |(number, entry): (u32, &GPTPartitionEntry)| {
            let size = amount(entry.size().unwrap_or(0).saturating_mul(table.sector_size));
            format!("partition {number}: {size}, {:?}", entry.partition_name.as_str())
        };
        lines.extend(table.iter().filter(|(_, entry)| entry.is_used()).map(describe));
    }
    if lines.is_empty() {
        let mut start = vec![0; 1 << 20];
        file.read_exact_at(&mut start, 0)?;
        let is_blank = start == vec![0; start.len()];
        lines.push(if is_blank { "only zeros at its start" } else { "data, with no GPT partitions" }.to_owned());
    }
    Ok(lines)
}

#[cfg(test)]
mod tests {
    use super::super::host::tests::{device, host};
    use super::*;

    #[test]
    fn only_a_whole_idle_writable_disk_passes() {
        let root = crate::folders::scratch().unwrap();
        let host = host(root.path(), "21 1 8:1 / /boot rw - vfat /dev/gone rw");
        check(device("65:160"), &host).unwrap();
        for (number, message) in [
            ("8:0", "mounted at /boot;"),
            ("65:161", "whole disk, such as /dev/sdaa"),
            ("8:16", "4096 bytes"),
            ("8:32", "write-protected"),
        ] {
            let error = check(device(number), &host).unwrap_err().to_string();
            assert!(error.contains(message), "{error}");
        }
    }

    #[test]
    fn no_file_is_made_among_the_devices() {
        let answers = ["/dev", "/dev/disk/by-id", "/dev/shm", "/devel", "/"].map(|path| is_for_devices(path.as_ref()));
        assert_eq!(answers, [true, true, false, false, false]);
    }
}
