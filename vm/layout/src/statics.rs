//! The layout of static fields, which follow the fields of the class's mirror.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;

use crate::field::reference_map;
use crate::space::Space;
use crate::{OBJECT_ALIGNMENT, Parameters, ReferenceRun, Storage};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StaticLayout {
    /// Where the statics end, rounded up to [`OBJECT_ALIGNMENT`]: the size of the whole mirror.
    pub size: u32,
    /// The reference fields, which are contiguous. The count may be 0.
    pub references: ReferenceRun,
    /// The references inside flat values.
    pub flat_references: Box<[ReferenceRun]>,
}

/// Lays out static `fields` from the offset `base`, and returns the layout with their offsets.
pub fn lay_out_statics(parameters: &Parameters, base: u32, fields: &[Storage]) -> (StaticLayout, Vec<u32>) {
    let mut order: Vec<_> = (0..fields.len()).collect();
    order.sort_unstable_by_key(|&index| (fields[index].rank(parameters, true), index));
    let mut space = Space::starting_at(base);
    let mut offsets = vec![0; fields.len()];
    for index in order {
        offsets[index] = space.append(fields[index].shape(parameters));
    }
    let count = fields.iter().filter(|&&storage| storage == Storage::Reference).count() as u32;
    let flat = fields.iter().copied().zip(offsets.iter().copied()).filter(|(it, _)| matches!(it, Storage::Flat(_)));
    let layout = StaticLayout {
        size: space.end.next_multiple_of(OBJECT_ALIGNMENT),
        references: ReferenceRun { offset: base.next_multiple_of(parameters.reference_size), count },
        flat_references: reference_map(parameters, &[], flat).into(),
    };
    (layout, offsets)
}
