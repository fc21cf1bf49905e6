//! x86_64.

mod context;
mod local;
#[cfg(target_os = "none")]
mod metal;
#[cfg(feature = "self-test")]
pub mod samples;

pub use context::{frame_pointer, prepare_stack, switch};
pub use local::{cpu_index, increment_depth, set_cpu_index};
#[cfg(target_os = "none")]
pub use metal::*;

/// Makes new code visible to instruction fetch, which on this architecture sees every store.
pub fn synchronize_code(_code: ibrik_platform::Region) {}
