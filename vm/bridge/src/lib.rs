//! Native extensions: Rust crates that are linked into the kernel and implement Java's `native` methods.
//!
//! An extension lists its natives with [`extension!`], reaches Java through [`java`] and hardware through [`Device`].
//! Its [`Counted`] objects refer to each other and to Java objects, and die with the Java heap, cycles and all.
//!
//! # How the two heaps are collected
//!
//! Each counted object has a *head* in the Java heap, whose array mirrors its edges. A collection that does not reach
//! a head *doubts* the object, and keeps all that the head reaches (`table`). After the pause the *verdict* compares
//! each doubted object's count with the edges that lead to it from the others (`verdict`). If all agree, and no
//! reference or finalizer is involved, they are dead at once. Otherwise the mirrors are repaired, those that agree are
//! *vouched for*, and the next collection decides on them as on any Java object.
//!
//! Extension code never stops for a verdict. Instead, any use of an object withdraws the doubt about it (`node`).
#![no_std]

extern crate alloc;

mod api;
mod counted;
mod destruction;
mod device;
mod extension;
mod head;
pub mod java;
mod mirror;
mod node;
mod pressure;
mod reference;
mod table;
mod verdict;

pub use counted::{Counted, Guard, Singleton, Traced};
pub use device::{Device, Width};
pub use extension::{Extension, install};
pub use ibrik_runtime::{Argument, Class, Global, Local, Object, Result, Thread, Thrown, Value, natives};
pub use reference::{Reference, Weak};

/// What tells a thread from all others that are running. It is never 0.
#[inline]
fn address(thread: &Thread) -> usize {
    core::ptr::from_ref(thread).addr()
}
