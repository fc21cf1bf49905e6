//! Appliance images.

mod file;
mod write;

pub use file::Image;
