//! aarch64.

mod cache;
mod context;
mod local;
#[cfg(target_os = "none")]
mod metal;
#[cfg(feature = "self-test")]
pub mod samples;

pub use cache::synchronize_code;
pub use context::{frame_pointer, prepare_stack, switch};
pub use local::{cpu_index, increment_depth, set_cpu_index};
#[cfg(target_os = "none")]
pub use metal::*;

pub const REGISTER_NAMES: &str = "x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 x17 x18 x19 x20 x21 x22 x23 \
                                  x24 x25 x26 x27 x28 fp lr sp";
