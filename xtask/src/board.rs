//! The boards, as data.

use anyhow::Result;

use crate::spelling;

/// A processor architecture, with what builds for it and what emulates it.
#[derive(Debug, PartialEq, Eq)]
pub struct Architecture {
    /// As in `std::env::consts::ARCH`.
    pub name: &'static str,
    /// Cargo's `--target`: a built-in name, or a file in the checkout.
    pub target: &'static str,
    pub loader_target: &'static str,
    /// The crate whose kernel runs on all its machines.
    pub package: &'static str,
    pub image_code: ibrik_image::Architecture,
    pub emulator: &'static str,
    /// The Debian package that holds the emulator.
    pub emulator_package: &'static str,
    pub emulated_cpu: &'static str,
}

pub static AARCH64: Architecture = Architecture {
    name: "aarch64",
    target: "aarch64-unknown-none",
    loader_target: "aarch64-unknown-uefi",
    package: "ibrik-qemu-virt",
    image_code: ibrik_image::Architecture::Aarch64,
    emulator: "qemu-system-aarch64",
    emulator_package: "qemu-system-arm",
    emulated_cpu: "neoverse-n1",
};

pub static X86_64: Architecture = Architecture {
    name: "x86_64",
    target: "boards/targets/x86_64-metal.json",
    loader_target: "x86_64-unknown-uefi",
    package: "ibrik-pc",
    image_code: ibrik_image::Architecture::X86_64,
    emulator: "qemu-system-x86_64",
    emulator_package: "qemu-system-x86",
    emulated_cpu: "max",
};

/// How virtio devices attach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bus {
    Mmio,
    Pci,
}

impl Bus {
    /// How the names of QEMU's virtio devices end.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::Mmio => "device",
            Self::Pci => "pci",
        }
    }
}

/// UEFI firmware for a machine.
#[derive(Debug, PartialEq, Eq)]
pub struct Firmware {
    /// QEMU's machine type.
    pub machine: &'static str,
    pub path: &'static str,
    /// The Debian package that holds it.
    pub package: &'static str,
}

/// A machine that QEMU provides.
#[derive(Debug, PartialEq, Eq)]
pub struct QemuMachine {
    pub architecture: &'static Architecture,
    pub bus: Bus,
    /// The machine type for a direct boot, and the BIOS that starts the kernel.
    pub arguments: &'static [&'static str],
    pub firmware: Option<Firmware>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Board {
    pub name: &'static str,
    /// `None` for the board that is a Linux process.
    pub qemu: Option<QemuMachine>,
}

const VIRT: &str = "virt,gic-version=3";
const Q35: &str = "q35,sata=off,smbus=off";

/// Within an architecture, the one that boots soonest comes first.
pub static BOARDS: [Board; 4] = [
    Board { name: "hosted", qemu: None },
    Board {
        name: "qemu-virt",
        qemu: Some(QemuMachine {
            architecture: &AARCH64,
            bus: Bus::Mmio,
            arguments: &["-M", VIRT],
            firmware: Some(Firmware {
                machine: VIRT,
                path: "/usr/share/qemu-efi-aarch64/QEMU_EFI.fd",
                package: "qemu-efi-aarch64",
            }),
        }),
    },
    Board {
        name: "qemu-microvm",
        qemu: Some(QemuMachine {
            architecture: &X86_64,
            bus: Bus::Mmio,
            arguments: &["-M", "microvm,acpi=off,pit=on,pic=off,rtc=on"],
            firmware: None,
        }),
    },
    Board {
        name: "qemu-q35",
        qemu: Some(QemuMachine {
            architecture: &X86_64,
            bus: Bus::Pci,
            arguments: &["-M", Q35, "-bios", "qboot.rom"],
            firmware: Some(Firmware { machine: Q35, path: "/usr/share/ovmf/OVMF.fd", package: "ovmf" }),
        }),
    },
];

pub static HOSTED: &Board = &BOARDS[0];

/// The board that KVM can run here.
pub const NATIVE_QEMU: &str = if cfg!(target_arch = "aarch64") { "qemu-virt" } else { "qemu-microvm" };

impl Board {
    pub fn named(name: &str) -> Result<&'static Self> {
        spelling::choose("board", name, &BOARDS, |board| board.name)
    }

    /// The name of its crate and of its executable.
    pub fn package(&self) -> String {
        self.architecture().map_or("ibrik-hosted", |architecture| architecture.package).to_owned()
    }

    /// `None` for the host's own target.
    pub fn architecture(&self) -> Option<&'static Architecture> {
        self.qemu.as_ref().map(|machine| machine.architecture)
    }
}
