//! Saving the machine, so that others can start where it has stopped.

use alloc::string::String;
use core::time::Duration;

/// What a snapshot holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckpointKind {
    /// Nothing of a program: a machine that restores it may have another program's volume, and so another command.
    BootedJdk,
    Program,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Restored {
    /// How far the wall clock has moved on while the uptime has stood still.
    pub gap: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CheckpointError {
    #[error("this board cannot save a snapshot; use a QEMU board")]
    Unsupported,
    #[error("{0} is open; close it before the checkpoint")]
    OpenFile(String),
    /// It may work after [`Files::sync_all`](crate::Files::sync_all).
    #[error("the data disk is busy")]
    Busy,
}
