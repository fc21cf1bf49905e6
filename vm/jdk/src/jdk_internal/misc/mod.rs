//! `jdk.internal.misc`.

mod access;
pub mod memory;
pub mod signal;
pub mod unsafe_class;
pub mod vm;
