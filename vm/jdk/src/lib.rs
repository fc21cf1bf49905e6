//! The native methods of the class library, in Rust and straight on the platform. They are grouped by Java package.
#![no_std]

extern crate alloc;

mod com_sun;
mod ibrik_value;
mod java_awt;
mod java_io;
mod java_lang;
mod java_net;
mod java_nio;
mod java_util;
mod jdk_internal;
mod sun_management;
mod sun_nio;

use ibrik_runtime::native::Native;
pub use jdk_internal::misc::signal;
pub use sun_management::write_thread_dump;

/// Gives the natives of the class with that internal name, if it is one of a package's.
type Package = fn(&[u8]) -> Option<&'static [Native]>;

const PACKAGES: &[Package] = &[
    java_lang::natives,
    jdk_internal::natives,
    java_io::natives,
    java_util::natives,
    sun_nio::natives,
    java_net::natives,
    java_nio::natives,
    sun_management::natives,
    java_awt::natives,
    com_sun::natives,
    ibrik_value::natives,
];

/// Finds a native method by the internal name of its class, its name and its descriptor.
pub fn find_native(class: &[u8], name: &[u8], descriptor: &[u8]) -> Option<&'static Native> {
    let natives = PACKAGES.iter().find_map(|package| package(class))?;
    natives.iter().find(|native| native.signature.as_bytes().strip_prefix(name) == Some(descriptor))
}
