//! Memory, threads, time, files and devices.
#![no_std]
