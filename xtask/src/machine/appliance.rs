//! QEMU's command line for an image.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::Machine;
use super::qemu::{self, Console};
use crate::board::Bus;
use crate::image::Image;
use crate::setup;

#[derive(Clone, Copy)]
pub enum Route<'a> {
    /// QEMU loads the image's kernel from this file.
    Direct(&'a Path),
    Firmware(BootDisk),
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum BootDisk {
    /// The kernel reads it on demand, and can use its /data
    Virtio,
    /// The loader reads it into memory
    Usb,
    /// The loader reads it into memory
    Nvme,
}

impl Machine {
    pub fn image_command(&self, image: &Image, route: Route, console: Console) -> Result<Command> {
        let board = self.board.qemu.as_ref().context("only QEMU boots images")?;
        // Only /data changes, and a data disk takes its place.
        let is_written = image.manifest.data().is_some() && self.disk.is_none();
        let (mut command, devices): (_, &[&str]) = match route {
            Route::Direct(kernel) => {
                let mut command = qemu::base(self, board.arguments, board.bus, console)?;
                command.arg("-kernel").arg(kernel);
                let devices: &[&str] = match board.bus {
                    Bus::Mmio => &["virtio-blk-device"],
                    // The data disk's slot, whose interrupt line is its own.
                    Bus::Pci if is_written => &["virtio-blk-pci,addr=0x12"],
                    Bus::Pci => &["virtio-blk-pci"],
                };
                (command, devices)
            }
            Route::Firmware(disk) => {
                let firmware = board.firmware.as_ref().context("the board has no firmware")?;
                let mut command = qemu::base(self, &["-M", firmware.machine], Bus::Pci, console)?;
                // The firmware waits that long for a key.
                command
                    .args(["-boot", "menu=on,splash-time=0", "-bios"])
                    .arg(setup::file(firmware.path, firmware.package)?);
                let devices: &[&str] = match disk {
                    BootDisk::Virtio => &["virtio-blk-pci,bootindex=0"],
                    BootDisk::Usb => &["qemu-xhci", "usb-storage,bootindex=0"],
                    BootDisk::Nvme => &["nvme,serial=ibrik,bootindex=0"],
                };
                (command, devices)
            }
        };
        qemu::add_drive(&mut command, "image", &image.path, is_written)?;
        let (disk, controllers) = devices.split_last().expect("there is a disk");
        command.args(controllers.iter().flat_map(|controller| ["-device", controller]));
        command.args(["-device", &format!("{disk},drive=image")]);
        Ok(command)
    }
}
