//! The format of an appliance image, for the command, the loader and the kernel.
//!
//! An image is a GPT disk with sectors of 512 bytes. Its EFI system partition holds the loader. The next partition holds
//! the [`Manifest`], the kernel and the volumes, and a last one may hold `/data`. The partition table is there for
//! firmware and for other systems' tools: Ibrik finds everything through the manifest, with one read.
#![no_std]

mod handover;
mod manifest;

pub use handover::{Date, Handover, Span};
pub use manifest::{Architecture, Error, MANIFEST_OFFSET, MOST_VOLUMES, Manifest, PART_ALIGNMENT, Part, VERSION};

pub const SECTOR_SIZE: u64 = 512;

/// Under firmware, the console is a virtio-serial port only if the port has this name.
pub const CONSOLE_PORT_NAME: &str = "ibrik.console";
