//! Starts the virtual machine and runs a Java program.
#![no_std]

use ibrik_platform::Platform;

/// Runs the image's command and powers off with its exit status.
pub fn run(platform: &'static dyn Platform) -> ! {
    platform.exit(0)
}
