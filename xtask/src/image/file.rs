//! An image on the host: a file or a disk that has been checked to be one.

use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ibrik_image::{Error, MANIFEST_OFFSET, Manifest, Part, SECTOR_SIZE};

use crate::board::{AARCH64, Architecture, X86_64};
use crate::formats;

const VOLUME_NAMES: [&str; 3] = ["class library", "program", "snapshot"];

pub struct Image {
    pub path: PathBuf,
    pub file: File,
    /// Its `size` is the image's. A disk that the image was flashed to may be longer.
    pub manifest: Manifest,
}

impl Image {
    /// Checks the format, the version, the length, and the checksums of the loader and the kernel.
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let mut file = File::open(path)?;
            ensure!(!file.metadata()?.is_dir(), "it is a folder");
            ensure!(!formats::is_converted(&file), "it is a converted image; make one with --format raw");
            // Unlike the metadata, this also gives a block device's size.
            let size = file.seek(SeekFrom::End(0))?;
            file.rewind()?;
            ensure!(size >= MANIFEST_OFFSET + SECTOR_SIZE, Error::Unknown);
            let mut sector = [0; SECTOR_SIZE as usize];
            file.read_exact_at(&mut sector, MANIFEST_OFFSET)?;
            let image = Self { path: path.to_owned(), file, manifest: Manifest::parse(&sector, size)? };
            image.check("loader", image.manifest.loader)?;
            image.check("kernel", image.manifest.kernel)?;
            Ok(image)
        };
        open().with_context(|| format!("cannot use {}", path.display()))
    }

    pub fn architecture(&self) -> &'static Architecture {
        match self.manifest.architecture() {
            ibrik_image::Architecture::X86_64 => &X86_64,
            ibrik_image::Architecture::Aarch64 => &AARCH64,
        }
    }

    /// The parts that never change, with their names. The manifest also has the one for `/data`.
    pub fn parts(&self) -> Vec<(&'static str, Part)> {
        let names = VOLUME_NAMES.into_iter().chain(std::iter::repeat("volume"));
        let volumes = names.zip(self.manifest.volumes().iter().copied());
        [("loader", self.manifest.loader), ("kernel", self.manifest.kernel)].into_iter().chain(volumes).collect()
    }

    /// Reads every part, and compares it with its checksum.
    pub fn verify(&self) -> Result<()> {
        let checked = self.parts().into_iter().try_for_each(|(name, part)| self.check(name, part));
        checked.with_context(|| format!("cannot use {}", self.path.display()))
    }

    pub fn read(&self, part: Part) -> Result<Vec<u8>> {
        let mut bytes = vec![0; part.size as usize];
        self.file.read_exact_at(&mut bytes, part.offset)?;
        Ok(bytes)
    }

    fn check(&self, name: &'static str, part: Part) -> Result<()> {
        let (mut checksum, mut buffer) = (crc32fast::Hasher::new(), vec![0; 256 << 10]);
        for offset in (part.offset..part.end()).step_by(buffer.len()) {
            let length = (part.end() - offset).min(buffer.len() as u64) as usize;
            self.file.read_exact_at(&mut buffer[..length], offset)?;
            checksum.update(&buffer[..length]);
        }
        ensure!(u64::from(checksum.finalize()) == part.checksum, Error::Damaged(name));
        Ok(())
    }
}
