//! The forms that an image takes for hypervisors and clusters. Each is made from a finished raw image.

mod oci;

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::image::Image;
use crate::{process, setup};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// The bytes of a disk, for `boot` and `flash`
    #[default]
    Raw,
    /// A disk for QEMU, libvirt and OpenStack
    Qcow2,
    /// An OCI archive of a container disk, for KubeVirt
    Oci,
}

/// Writes an image in another form to an absolute path. It may put temporary files beside that.
pub type Converter = fn(&Image, &Path) -> Result<()>;

impl Format {
    /// Makes sure of the tools that it takes. `None` means that there is nothing to convert.
    pub fn converter(self) -> Result<Option<Converter>> {
        let converter = match self {
            Self::Raw => return Ok(None),
            Self::Qcow2 => write_qcow2,
            Self::Oci => oci::write,
        };
        qemu_img().map(|_| Some(converter))
    }
}

/// Whether a file starts as the converters' files do.
pub fn is_converted(file: &File) -> bool {
    let mut start = [0; 16];
    let marks = [&b"QFI\xfb"[..], oci::FIRST_ENTRY.as_bytes()];
    file.read_exact_at(&mut start, 0).is_ok() && marks.iter().any(|mark| start.starts_with(mark))
}

pub fn qemu_img() -> Result<Command> {
    Ok(Command::new(setup::program("qemu-img", "qemu-utils")?))
}

fn write_qcow2(image: &Image, output: &Path) -> Result<()> {
    // QEMU takes a relative path with a colon for a protocol's address.
    let [input, output] = [&image.path, output].map(std::path::absolute);
    process::run_tool(qemu_img()?.args(["convert", "-f", "raw", "-O", "qcow2"]).args([input?, output?]))
}
