//! Memory, threads, time, files and devices: the [`ibrik_platform::Platform`] that the virtual machine runs on.
//!
//! A board brings up its [`machine`], names [`Allocator`] as the global allocator, and calls [`start`].
#![no_std]

extern crate alloc;

mod arch;
#[cfg(target_os = "none")]
mod checkpoint;
mod cpu;
mod data;
mod diagnosis;
mod entropy;
mod events;
pub mod fs;
mod heap;
mod lending;
mod lock;
pub mod machine;
mod memory;
mod network;
mod platform;
pub mod report;
mod scheduler;
#[cfg(feature = "self-test")]
pub mod self_test;
mod signals;

pub use heap::Allocator;
pub use platform::{Program, start};
