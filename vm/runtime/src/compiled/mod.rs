//! Compiled code, as the runtime sees it: when to ask for it, where it lies, how to call it and how to leave it.
//!
//! The contract with the compiler:
//!
//! - A method takes its own 32-bit address and then its arguments, as in the platform's C convention. No register
//!   survives a call, except the one that holds the thread, and frames are chained by the frame pointer. So any frame
//!   can be resumed, or left, from its frame pointer alone.
//! - At each call, every live reference and every value of the interpreter's state is in the frame, where the call's
//!   [`Site`] says.
//! - An argument or a result of a value type may be a [loan](loans) instead of an object.
//! - Code calls Rust through a [`Service`], or directly if that can reach no safepoint.
//! - Published code never changes. To take a frame out of it, its callee's return address is redirected.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod arch;
mod broker;
pub mod bulk;
mod cache;
mod calls;
mod code;
mod deoptimize;
mod frames;
pub mod leaves;
pub mod loans;
mod natives;
mod services;
mod tiering;

pub(crate) use arch::{REORDERS_STORES, stack_pointer, store_fence};
pub(crate) use broker::Broker;
pub use broker::{Bailout, Compiler, Misfit, Request};
pub(crate) use cache::CodeCache;
pub(crate) use calls::{Leave, call, interpreter_entry};
pub use calls::{frame_offsets, preserving_service_entry, service_entry};
pub use code::{Compilation, Form, Location, OnThrow, Resume, Scope, Site, Slot, VirtualObject};
pub(crate) use frames::{CompiledFrame, CompiledFrames};
pub(crate) use natives::NativeCall;
pub use services::{Cause, Fault, Service};
pub(crate) use tiering::{LoopOutcome, Tiering, note_hot_call, note_hot_loop};
