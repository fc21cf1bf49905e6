//! The console frames between a kernel and its host.
#![no_std]
