//! What the rest of the kernel needs from below: pages, a clock and timer, a console, a seed and a way to stop.
//!
//! `metal` gets them from hardware and `hosted` from Linux. Both export the same names, so every call is static.

#[cfg(not(target_os = "none"))]
pub mod hosted;
#[cfg(target_os = "none")]
pub mod metal;

#[cfg(not(target_os = "none"))]
pub(crate) use hosted::interface::*;
#[cfg(target_os = "none")]
pub(crate) use metal::interface::*;
