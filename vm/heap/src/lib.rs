//! The Java heap: the object model, the one object iterator, the barriers and the collectors.
//!
//! The runtime describes each class with a [`Shape`], allocates through an [`AllocationBuffer`], makes every access
//! through the [`BarrierSet`], and lends its [`Roots`] to [`Heap::collect`]. It never learns which collector runs.
#![no_std]

extern crate alloc;

mod arbiter;
mod barriers;
mod bitmap;
mod cards;
mod collector;
mod forwarding;
mod g1;
mod heap;
pub mod iterate;
mod marker;
mod moving;
mod object;
mod references;
mod roots;
mod serial;
mod shape;
mod sizing;
mod slot;
mod tables;
mod verify;

pub use arbiter::{Arbiter, Doubt};
pub use barriers::{
    Barrier, BarrierSet, Decorators, Immediate, Leaf, Likelihood, Machine, MemoryOrder, Operation, Scalar, Stub, Symbol,
};
pub use heap::{Algorithm, AllocationBuffer, CollectionKind, Config, Heap, Host, Progress, Report, Request};
pub use object::{
    ARRAY_LENGTH_OFFSET, COMPRESSION_SHIFT, HEADER_SIZE, MARK_OFFSET, OBJECT_ALIGNMENT, ObjectRef, ReferenceWidth,
    SHAPE_OFFSET, array_base_offset, array_size, mark,
};
pub use roots::{MarkingStage, Roots};
pub use shape::{DomainId, Kind, MirrorFields, ReferenceFields, ReferenceRun, Shape, Strength};
