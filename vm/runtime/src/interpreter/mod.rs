//! The interpreter. It runs a method until it is hot, gathers its profile, and takes over when compiled code gives up.
//!
//! A method's first call translates its bytecode to [`Routine`] form: one word for each instruction, which rewrites
//! itself once what it names is resolved. Java calls push a [`Frame`] on the thread's second stack and do not recurse.

mod calls;
mod execute;
mod frame;
mod handlers;
mod op;
mod profile;
mod quicken;
mod routine;
mod translate;
mod values;

pub(crate) use calls::{invoke, run};
pub(crate) use execute::Execution;
pub(crate) use frame::{Frame, FrameKind};
pub use profile::{ArrayProfile, BranchProfile, TypeProfile};
pub use routine::Routine;
