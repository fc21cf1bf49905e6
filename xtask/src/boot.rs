//! `boot`: starts an image, directly or through firmware.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::parser::ValueSource;
use clap::{ArgMatches, Command};

use crate::board::{BOARDS, Board};
use crate::image::Image;
use crate::machine::{BootDisk, Console, Machine, Route};
use crate::{folders, process, symbols};

#[derive(clap::Args)]
#[group(skip)]
#[command(mut_arg("board", |board| board.hide_default_value(true).help("qemu-virt, qemu-q35 or qemu-microvm [default: the quickest for the image]")))]
pub struct Options {
    /// An image that `image` has written, or a disk that it was flashed to
    file: PathBuf,
    /// Go through UEFI firmware, as hardware would
    #[arg(long, conflicts_with = "profile")]
    uefi: bool,
    /// How the firmware sees the image
    #[arg(long, value_name = "KIND", value_enum, default_value = "virtio", requires = "uefi")]
    boot_disk: BootDisk,
    /// Print a QEMU command line that does the same alone, with the console on its standard output
    #[arg(long, conflicts_with = "profile")]
    print_qemu: bool,
    /// It comes before the machine, which takes the board's value away.
    #[command(flatten)]
    names_board: NamesBoard,
    #[command(flatten)]
    machine: Machine,
}

/// Whether the command line has `--board`, whose usual default may not suit the image.
struct NamesBoard(bool);

impl clap::FromArgMatches for NamesBoard {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(matches.value_source("board") == Some(ValueSource::CommandLine)))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

impl clap::Args for NamesBoard {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

pub fn boot(Options { file, uefi, boot_disk, print_qemu, names_board, mut machine }: Options) -> Result<ExitCode> {
    let image = Image::open(&file)?;
    let suits = |board: &&Board| {
        let qemu = board.qemu.as_ref().filter(|qemu| qemu.architecture == image.architecture());
        qemu.is_some_and(|qemu| !uefi || qemu.firmware.is_some())
    };
    let best = BOARDS.iter().find(suits).expect("each architecture has a board with firmware");
    if !names_board.0 {
        machine.board = best;
    }
    ensure!(
        suits(&machine.board),
        "{} cannot boot an image for {}{}; use --board {}",
        machine.board.name,
        image.architecture().name,
        if uefi { " through firmware" } else { "" },
        best.name,
    );
    machine.check_host()?;
    let kernel = extract_kernel(&image).context("cannot put the image's kernel in the cache")?;
    let route = if uefi { Route::Firmware(boot_disk) } else { Route::Direct(&kernel) };
    if print_qemu {
        let console = Console::Plain { reboots: image.manifest.reboots_on_failure != 0 };
        writeln!(io::stdout(), "{}", process::shell_line(&machine.image_command(&image, route, console)?))?;
        return Ok(ExitCode::SUCCESS);
    }
    if machine.gdb {
        let names = kernel.with_added_extension("symbols");
        machine.invite_debugger(&folders::cached(names, |partial| symbols::write_for_debugger(&image, partial))?, None);
    }
    // Linux keeps only the low byte of any process's status.
    Ok(
        ExitCode::from(
            machine.run_command(machine.image_command(&image, route, Console::Framed)?, &kernel, None)? as u8
        ),
    )
}

/// QEMU takes a kernel only as a file of its own. Images of one build share it.
fn extract_kernel(image: &Image) -> Result<PathBuf> {
    let (part, bytes) = (image.manifest.kernel, image.read(image.manifest.kernel)?);
    let path = folders::cache()?.join(format!("kernel-{:08x}-{}", part.checksum, part.size));
    if fs::read(&path).is_ok_and(|cached| cached != bytes) {
        fs::remove_file(&path)?;
    }
    folders::cached(path, |partial| Ok(fs::write(partial, bytes)?))
}
