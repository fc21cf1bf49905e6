//! `flash`: copies an image to a disk, or to a file that stands for one. Nothing is written until every check has passed.

mod copy;
mod host;
mod meter;
mod target;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use crate::disk::{Access, DiskFile};
use crate::image::{Image, amount};
use crate::progress;
use host::Host;
use target::Target;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// An image that `image` has written
    file: PathBuf,
    /// A whole disk, such as /dev/sdb, or a file
    device: PathBuf,
    /// Overwrite without asking
    #[arg(short, long)]
    yes: bool,
    /// Take these mounts, in the form of /proc/self/mountinfo, for mounted as well
    #[arg(long, hide = true, value_name = "FILE")]
    mount_table: Option<PathBuf>,
}

pub fn flash(options: &Options) -> Result<ExitCode> {
    let (source, device) = (options.file.display(), options.device.display());
    let image = Image::open(&options.file)?;
    let host = Host::this(options.mount_table.as_deref())?;
    let target = Target::open(&options.device, &image, &host).with_context(|| format!("cannot flash {device}"))?;
    // A machine that runs the image would change /data during the copy.
    let hold = image.manifest.data().map(|_| DiskFile::new(image.file.try_clone()?, Access::Read));
    let _hold = hold.transpose().with_context(|| format!("cannot use {source}"))?;
    image.verify()?;

    let size = amount(image.manifest.size);
    if let Some(description) = &target.description {
        let architecture = image.architecture().name;
        progress!("Writing {source} ({size}, for {architecture}) destroys what is on {device}:\n{description}");
        if !options.yes {
            confirm().with_context(|| format!("{device} is unchanged"))?;
        }
    }
    copy::write(&image.file, &target.file, image.manifest.size).with_context(|| format!("cannot write {device}"))?;
    copy::verify(&image.file, &target.file, image.manifest.size)
        .with_context(|| format!("{device} does not hold the image"))?;
    target.keep();
    progress!("Wrote {size} to {device}, and verified it");
    Ok(ExitCode::SUCCESS)
}

fn confirm() -> Result<()> {
    write!(io::stderr(), "Overwrite it? [y/N] ")?;
    let mut answer = String::new();
    if io::stdin().read_line(&mut answer)? == 0 {
        writeln!(io::stderr())?;
    }
    let is_yes = ["y", "yes"].iter().any(|yes| answer.trim().eq_ignore_ascii_case(yes));
    ensure!(is_yes, "answer `yes`, or add --yes");
    Ok(())
}
