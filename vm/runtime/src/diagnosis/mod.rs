//! Looking into a program from outside: at its heap, its memory and its time, and at a thread that has crashed.

mod failure;
mod heap_dump;
mod hprof;
mod memory;
mod profile;
mod trace;

pub(crate) use failure::explain;
pub use failure::{SourceLine, thread_name};
