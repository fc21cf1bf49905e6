//! `image`: from a Java command line to one file that boots.

mod file;
mod write;

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use elf::ElfBytes;
use elf::endian::LittleEndian;
use tempfile::NamedTempFile;

pub use file::Image;
use write::Contents;

use crate::content::Content;
use crate::formats::Format;
use crate::kernel::{self, Kernel, Variant};
use crate::machine::Machine;
use crate::setup::Jdk;
use crate::snapshot::{self, Demand, Java};
use crate::{checkpoint, disk, folders, progress, symbols};

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// The image to write; a file that exists is replaced only when the new one is whole
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The form of the file
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Add a partition for /data, such as 1G; it takes space on the host only as it fills
    #[arg(long, value_name = "SIZE", value_parser = disk::parse_size)]
    data: Option<u64>,
    /// Start the machine again after a kernel panic, or an exit status other than 0 that no signal has led to
    #[arg(long)]
    reboot_on_failure: bool,
    /// Use the kernel and the loader as they were last built
    #[arg(long)]
    no_build: bool,
    /// Make an image of the kernel's own checks
    #[arg(long, hide = true)]
    self_test: bool,
    /// A `java` command line, such as `-cp app.jar Main`, `-jar app.jar` or `App.java` [default: an example]
    #[arg(last = true)]
    java: Vec<String>,
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    content: Content,
    #[command(flatten)]
    checkpoint: checkpoint::Arguments,
}

pub fn image(mut options: Options) -> Result<ExitCode> {
    // All that the user may have got wrong comes before the build, which can take minutes.
    let board = options.machine.board;
    let architecture =
        board.architecture().with_context(|| format!("{} has no images; choose a QEMU board", board.name))?;
    let destination = destination(&options.output)?;
    drop(beside(&destination)?);
    let converter = options.format.converter()?;
    let saving_line = options.checkpoint.java_line(&options.java)?;
    let jdk = (!options.self_test).then(Jdk::find).transpose()?;
    let (mut volumes, mut program) = if let Some(jdk) = &jdk {
        // Any boot may bring a data disk.
        let program = options.content.java_volume(saving_line.as_ref().unwrap_or(&options.java), jdk, true)?;
        (vec![options.content.jdk_volume(jdk)?], program)
    } else {
        (Vec::new(), options.content.plain_volume(&options.java)?)
    };
    ensure!(options.data.is_none() || options.machine.disk.is_none(), "/data is either --data or --disk; give one");
    ensure!(options.machine.profile.is_none(), "`image` takes no profile; give --profile to `boot`");
    options.machine.check_host()?;
    let variant = if options.self_test { Variant::SelfTest } else { Variant::Java };
    let kernel = Kernel { board, variant }.provide_with(&options.content.extensions, options.no_build)?;
    let loader = kernel::loader(architecture, options.no_build)?;

    symbols::add_to(&mut program, &kernel)?;

    let scratch = folders::scratch()?;
    let [program_path, data_path, snapshot_path] =
        ["program", "data", "snapshot"].map(|name| scratch.path().join(name));
    program.write(File::create(&program_path)?)?;
    volumes.push(program_path);
    if let Some(size) = options.data {
        disk::create(&data_path, size)?;
        // What the program writes before its checkpoint goes into the image.
        options.machine.disk = Some(data_path.clone());
    }
    if saving_line.is_some() {
        snapshot::make(&options.machine, &kernel, &volumes, options.checkpoint.warmup.as_deref(), &snapshot_path)?;
        volumes.push(snapshot_path);
    } else if let Some(jdk) = &jdk {
        let (java, has_disk) =
            (Java { jdk, content: &options.content, program: &program }, options.machine.disk.is_some());
        match snapshot::booted_jdk(&options.machine, &kernel, &java, has_disk, Demand::Always)? {
            Ok(booted) => volumes.push(booted),
            Err(reason) => progress!("The image boots cold, since {reason}; --checkpoint saves the running program"),
        }
    }
    let data = options.data.map(|_| File::open(&data_path));

    let contents = Contents {
        architecture: architecture.image_code,
        loader: &fs::read(loader)?,
        kernel: &without_symbols(fs::read(kernel)?)?,
        volumes: &volumes.iter().map(File::open).collect::<Result<Vec<_>, _>>()?,
        data: data.transpose()?,
        reboots_on_failure: options.reboot_on_failure,
    };
    let partial = beside(&destination)?;
    let write = || -> Result<Image> {
        write::write(partial.as_file(), &contents)?;
        let image = Image::open(partial.path())?;
        let finished = match converter {
            Some(convert) => {
                let converted = beside(&destination)?;
                convert(&image, converted.path())?;
                converted
            }
            None => partial,
        };
        finished.as_file().sync_all()?;
        finished.persist(&destination)?;
        Ok(image)
    };
    let image = write().with_context(|| format!("cannot write {}", options.output.display()))?;
    progress!("{}", report(&options.output, &image, options.content.has_all_modules() && !options.self_test));
    if converter.is_some() {
        progress!("That is the disk; converted, it takes {}", amount(fs::metadata(&destination)?.len()));
    }
    Ok(ExitCode::SUCCESS)
}

/// A link leads to the file that is replaced.
fn destination(output: &Path) -> Result<PathBuf> {
    match fs::metadata(output) {
        Ok(metadata) if metadata.is_file() => Ok(fs::canonicalize(output)?),
        Ok(metadata) if metadata.is_dir() => bail!("{} is a folder; name a file after -o", output.display()),
        Ok(_) => bail!("{} is no ordinary file; write the image to one, and `flash` that", output.display()),
        Err(_) => Ok(std::path::absolute(output)?),
    }
}

/// A new file that can be renamed to `destination`.
fn beside(destination: &Path) -> Result<NamedTempFile> {
    let folder = destination.parent().unwrap_or(destination);
    let file =
        tempfile::Builder::new().prefix(".ibrik-").permissions(Permissions::from_mode(0o666)).tempfile_in(folder);
    file.map_err(|error| std::io::Error::from(error.kind()))
        .with_context(|| format!("cannot write in {}", folder.display()))
}

/// Cuts an executable off after its segments. One that logs keeps its symbols, which are the log's texts.
fn without_symbols(mut executable: Vec<u8>) -> Result<Vec<u8>> {
    /// The header's fields for the table of sections: its offset, and its entries' size, count and names.
    const SECTION_FIELDS: [std::ops::Range<usize>; 2] = [0x28..0x30, 0x3a..0x40];
    if !kernel::is_logging() {
        let file = ElfBytes::<LittleEndian>::minimal_parse(&executable).map_err(anyhow::Error::msg)?;
        let ends = file.segments().into_iter().flatten().map(|segment| segment.p_offset + segment.p_filesz);
        let end = ends.max().context("the kernel has no segments")?;
        executable.truncate(end as usize);
        SECTION_FIELDS.into_iter().for_each(|field| executable[field].fill(0));
    }
    Ok(executable)
}

/// A size in the units that disks are sold in.
pub fn amount(size: u64) -> String {
    match size {
        ..1_000_000 => format!("{:.1} kB", size as f64 / 1e3),
        1_000_000..1_000_000_000 => format!("{:.1} MB", size as f64 / 1e6),
        _ => format!("{:.1} GB", size as f64 / 1e9),
    }
}

fn report(path: &Path, image: &Image, has_all_modules: bool) -> String {
    let total = image.manifest.size;
    let mut rows = Vec::from_iter(image.parts().into_iter().map(|(name, part)| (name, part.size)));
    rows.extend(image.manifest.data().map(|data| ("/data", data.size)));
    rows.push(("tables and padding", total - rows.iter().map(|(_, size)| size).sum::<u64>()));
    let mut text = format!("Wrote {}, {} for {}:", path.display(), amount(total), image.architecture().name);
    for (name, size) in rows {
        text += &format!("\n  {name:<18} {:>10} {:>4.0}%", amount(size), size as f64 * 100.0 / total as f64);
    }
    if has_all_modules {
        text += "\n  --modules leaves out the modules that the program does not need.";
    }
    text
}
