//! Field layout as a pure function of the VM's parameters, the superclass's layout and the class's fields.
//!
//! Offsets and sizes are in bytes, and instance offsets count from the start of the object's header. Every function
//! gives the offsets in the order of the fields that it was given. `docs/layout.md` states the rules.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod field;
mod instance;
mod placement;
mod space;
mod statics;

pub use field::{Contention, Field, Flat, FlatValue, ReferenceRun, Storage};
pub use instance::{InstanceLayout, lay_out_instance};
pub use statics::{StaticLayout, lay_out_statics};

/// Objects start at, and their sizes are, multiples of this.
pub const OBJECT_ALIGNMENT: u32 = 8;

/// A field of a larger value is null-free all the same, but holds a reference. So nesting cannot multiply sizes.
pub const LARGEST_FLAT_FIELD: u32 = 1024;

/// What is fixed for all classes of one VM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameters {
    pub header_size: u32,
    /// 4 with compressed references, otherwise 8.
    pub reference_size: u32,
    /// The gap around `@Contended` fields: a multiple of 8, by default 128.
    pub contended_padding: u32,
    pub policy: Policy,
}

/// Which algorithm places instance fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Policy {
    /// Fills every hole, inherited ones included.
    #[default]
    New,
    /// `-XX:-UseEmptySlotsInSupers`: a class that inherits a field only appends.
    NewWithoutEmptySlots,
    /// `-XX:-UseNewFieldLayout`: the algorithm of JDK 8 to 14.
    Old,
}

impl Policy {
    /// The policy for the values of `UseNewFieldLayout` and `UseEmptySlotsInSupers`.
    pub fn select(use_new_field_layout: bool, use_empty_slots_in_supers: bool) -> Self {
        match (use_new_field_layout, use_empty_slots_in_supers) {
            (true, true) => Self::New,
            (true, false) => Self::NewWithoutEmptySlots,
            (false, _) => Self::Old,
        }
    }
}
