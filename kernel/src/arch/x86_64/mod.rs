//! x86_64.

mod context;
#[cfg(target_os = "none")]
mod metal;
#[cfg(feature = "self-test")]
pub mod samples;

pub use context::{frame_pointer, prepare_stack, switch};
#[cfg(target_os = "none")]
pub use metal::*;

/// Makes new code visible to instruction fetch, which on this architecture sees every store.
pub fn synchronize_code(_code: ibrik_platform::Region) {}
