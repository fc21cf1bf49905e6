//! What Linux says about disks and mounts. All of it is read from text and folders, so tests can supply their own.

use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::folders;

/// Where bytes are kept, whichever path leads there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Store {
    Device(u64),
    File { file_system: u64, inode: u64 },
}

impl Store {
    pub fn of(metadata: &Metadata) -> Self {
        if metadata.file_type().is_block_device() {
            Self::Device(metadata.rdev())
        } else {
            Self::File { file_system: metadata.dev(), inode: metadata.ino() }
        }
    }

    fn at(path: &Path) -> Option<Self> {
        // The source of a mount may be a word such as `tmpfs`.
        Some(Self::of(&fs::metadata(path.is_absolute().then_some(path)?).ok()?))
    }

    /// From `MAJOR:MINOR`.
    fn numbered(text: &str) -> Option<Self> {
        let (major, minor) = text.split_once(':')?;
        Some(Self::Device(libc::makedev(major.parse().ok()?, minor.parse().ok()?)))
    }
}

/// A block device, by its folder in sysfs.
pub struct Device(PathBuf);

impl Device {
    pub fn name(&self) -> String {
        self.0.file_name().unwrap_or_default().display().to_string()
    }

    pub fn attribute(&self, name: &str) -> Option<String> {
        Some(fs::read_to_string(self.0.join(name)).ok()?.trim().to_owned())
    }

    /// The disk that it is a partition of.
    pub fn whole_disk(&self) -> Option<Self> {
        self.attribute("partition")?;
        Some(Self(self.0.parent()?.to_owned()))
    }

    fn store(&self) -> Option<Store> {
        Store::numbered(&self.attribute("dev")?)
    }

    /// What it is made from: a partition's disk, a loop device's file, or the members of a RAID or of a mapped device.
    fn bases(&self) -> Vec<Store> {
        let members = folders::entries(&self.0.join("slaves")).unwrap_or_default().into_iter().map(Self);
        let file = self.attribute("loop/backing_file").and_then(|path| Store::at(path.as_ref()));
        members.chain(self.whole_disk()).filter_map(|device| device.store()).chain(file).collect()
    }
}

pub struct Host {
    /// In the form of `/proc/self/mountinfo`.
    mounts: Vec<u8>,
    devices: Vec<Device>,
}

impl Host {
    pub fn this(more_mounts: Option<&Path>) -> Result<Self> {
        let tables = [Path::new("/proc/self/mountinfo")].into_iter().chain(more_mounts);
        let read =
            |table: &Path| fs::read(table).with_context(|| format!("cannot read the mounts in {}", table.display()));
        Ok(Self::new(tables.map(read).collect::<Result<Vec<_>>>()?.join(&b'\n'), "/sys/class/block".as_ref()))
    }

    /// `devices` holds a link to each block device's folder. A container may have none.
    pub fn new(mounts: Vec<u8>, devices: &Path) -> Self {
        let links = folders::entries(devices).unwrap_or_default().into_iter();
        Self { mounts, devices: links.filter_map(|link| fs::canonicalize(link).ok()).map(Device).collect() }
    }

    pub fn device(&self, store: Store) -> Option<&Device> {
        self.devices.iter().find(|device| device.store() == Some(store))
    }

    /// Where the file systems that lie on `store` are mounted, through any layers.
    pub fn mount_points(&self, store: Store) -> Vec<PathBuf> {
        let mut stores = vec![store];
        let above = |stores: &[Store], device: &Device| {
            let is_above = device.bases().iter().any(|base| stores.contains(base));
            device.store().filter(|store| is_above && !stores.contains(store))
        };
        while let Some(store) = self.devices.iter().find_map(|device| above(&stores, device)) {
            stores.push(store);
        }
        let mount_point = |line: &[u8]| {
            let fields = Vec::from_iter(line.split(|&byte| byte == b' '));
            let [_, _, number, _, point, _, rest @ ..] = &fields[..] else { return None };
            let source = rest.iter().skip_while(|&&field| field != b"-").nth(2)?;
            // Btrfs and FUSE give a number that is no device's, and the root's source may be a name that does not exist.
            let found = [Store::numbered(str::from_utf8(number).ok()?), Store::at(&unescape(source))];
            found.into_iter().flatten().any(|store| stores.contains(&store)).then(|| unescape(point))
        };
        self.mounts.split(|&byte| byte == b'\n').filter_map(mount_point).collect()
    }
}

/// The table has a backslash and three octal digits for each blank or backslash.
fn unescape(field: &[u8]) -> PathBuf {
    let mut pieces = field.split(|&byte| byte == b'\\');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let code = piece.get(..3).and_then(|digits| u8::from_str_radix(str::from_utf8(digits).ok()?, 8).ok());
        bytes.push(code.unwrap_or(b'\\'));
        bytes.extend(&piece[if code.is_some() { 3 } else { 0 }..]);
    }
    OsString::from_vec(bytes).into()
}

#[cfg(test)]
pub mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    pub fn device(number: &str) -> Store {
        Store::numbered(number).unwrap()
    }

    /// Lays out a sysfs in `root`, where `loop0` is made from the file `root/backing`.
    pub fn host(root: &Path, mounts: &str) -> Host {
        let write = |name: String, text: &str| {
            let path = root.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{text}\n")).unwrap();
        };
        write("backing".into(), "");
        fs::create_dir(root.join("class")).unwrap();
        let backing = root.join("backing");
        for (folder, number, attribute, value) in [
            ("sda", "8:0", "queue/logical_block_size", "512"),
            ("sda/sda1", "8:1", "partition", "1"),
            ("sda/sda2", "8:2", "partition", "2"),
            ("dm-0", "253:0", "slaves/sda2/dev", "8:2"),
            ("sdaa", "65:160", "queue/logical_block_size", "512"),
            ("sdaa/sdaa1", "65:161", "partition", "1"),
            ("sdb", "8:16", "queue/logical_block_size", "4096"),
            ("sdc", "8:32", "ro", "1"),
            ("loop0", "7:0", "loop/backing_file", backing.to_str().unwrap()),
            ("loop0/loop0p1", "259:0", "partition", "1"),
        ] {
            write(format!("{folder}/dev"), number);
            write(format!("{folder}/{attribute}"), value);
            symlink(root.join(folder), root.join("class").join(folder.rsplit('/').next().unwrap())).unwrap();
        }
        Host::new(mounts.into(), &root.join("class"))
    }

    #[test]
    fn mounts_are_found_through_partitions_mappings_and_loops() {
        let root = folders::scratch().unwrap();
        let mounts = "20 1 0:5 / /tmp rw - tmpfs tmpfs rw\n\
            21 1 8:1 / /media/my\\040stick\\134é rw shared:1 master:2 - vfat /dev/gone rw\n\
            22 1 253:0 / / rw - ext4 /dev/root rw\n\
            \n\
            23 1 259:0 / /mnt rw - ext4 /dev/gone rw\n";
        let host = host(root.path(), mounts);
        let points = |store| host.mount_points(store);
        assert_eq!(points(device("8:0")), ["/media/my stick\\é", "/"].map(PathBuf::from));
        assert_eq!(points(device("8:2")), [Path::new("/")]);
        assert_eq!(points(Store::at(&root.path().join("backing")).unwrap()), [Path::new("/mnt")]);
        assert!(points(device("65:160")).is_empty() && points(Store::at(root.path()).unwrap()).is_empty());
    }
}
