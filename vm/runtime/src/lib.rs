//! Classes, linking, threads and the interpreter, and the frames that compiled code shares with them.
//!
//! The class library's natives and the compiler are crates above this one. They plug in through [`Parts`], and hold
//! Java objects only through the handles of [`Object`].
#![no_std]

extern crate alloc;

pub mod arithmetic;
mod call;
mod checkpoint;
pub mod class;
pub mod compiled;
pub mod diagnosis;
pub mod errors;
pub mod extensions;
pub mod interpreter;
pub mod intrinsics;
pub mod known;
pub mod link;
mod memory;
pub mod native;
pub mod object;
pub mod statistics;
pub mod thread;
mod throwable;
mod value;
mod vm;
mod watch;

pub use class::{Class, Field, Loader, Method, Module};
pub use memory::{Allowance, Earmark};
pub use object::handle::{Global, Local, Object};
pub use thread::Thread;
pub use value::{Argument, Primitive, Value};
pub use vm::{Parts, StartError, Vm, vm};
pub use watch::Watcher;

/// A Java exception is on its way. The thread holds it: see [`Thread::throw`] and [`Thread::catch`].
#[derive(Debug)]
pub struct Thrown(());

pub type Result<T> = core::result::Result<T, Thrown>;
