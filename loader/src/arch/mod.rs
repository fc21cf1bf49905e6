//! The last step into the kernel. Each architecture exports the same names.

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
mod this;

pub use this::{KERNEL_LIMIT, check, enter};
