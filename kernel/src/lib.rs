//! Memory, threads, time, files and devices.
#![no_std]

extern crate alloc;

pub mod fs;
