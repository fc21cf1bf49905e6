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
    pub emulator: &'static str,
    /// The Debian package that holds the emulator.
    pub emulator_package: &'static str,
    pub emulated_cpu: &'static str,
}

pub static AARCH64: Architecture = Architecture {
    name: "aarch64",
    target: "aarch64-unknown-none",
    emulator: "qemu-system-aarch64",
    emulator_package: "qemu-system-arm",
    emulated_cpu: "neoverse-n1",
};

pub static X86_64: Architecture = Architecture {
    name: "x86_64",
    target: "boards/targets/x86_64-metal.json",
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

/// A machine that QEMU provides.
#[derive(Debug, PartialEq, Eq)]
pub struct QemuMachine {
    pub architecture: &'static Architecture,
    pub bus: Bus,
    /// The machine type, its firmware and the devices that are its alone.
    pub arguments: &'static [&'static str],
}

#[derive(Debug, PartialEq, Eq)]
pub struct Board {
    pub name: &'static str,
    /// `None` for the board that is a Linux process.
    pub qemu: Option<QemuMachine>,
}

const POWER_SWITCH: &str = "isa-debug-exit,iobase=0xf4,iosize=4";

pub static BOARDS: [Board; 4] = [
    Board { name: "hosted", qemu: None },
    Board {
        name: "qemu-virt",
        qemu: Some(QemuMachine { architecture: &AARCH64, bus: Bus::Mmio, arguments: &["-M", "virt,gic-version=3"] }),
    },
    Board {
        name: "qemu-microvm",
        qemu: Some(QemuMachine {
            architecture: &X86_64,
            bus: Bus::Mmio,
            arguments: &["-M", "microvm,acpi=off,pit=on,pic=off,rtc=on", "-device", POWER_SWITCH],
        }),
    },
    Board {
        name: "qemu-q35",
        qemu: Some(QemuMachine {
            architecture: &X86_64,
            bus: Bus::Pci,
            arguments: &["-M", "q35,sata=off,smbus=off", "-bios", "qboot.rom", "-device", POWER_SWITCH],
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
        format!("ibrik-{}", self.name)
    }

    /// `None` for the host's own target.
    pub fn architecture(&self) -> Option<&'static Architecture> {
        self.qemu.as_ref().map(|machine| machine.architecture)
    }
}
