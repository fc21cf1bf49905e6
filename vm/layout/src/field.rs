//! What the layout needs to know of a field.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::cmp::Reverse;

use crate::Parameters;

/// Adjacent references.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReferenceRun {
    pub offset: u32,
    pub count: u32,
}

/// A value stored inside its container.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FlatValue<'a> {
    pub size: u32,
    /// A power of two up to 8, and at least the reference size if there are references.
    pub alignment: u32,
    /// With offsets from the start of the value.
    pub references: &'a [ReferenceRun],
}

/// The payload of a value class: an instance without its header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flat {
    /// At least 1, and a multiple of the alignment. Up to 8 it equals the alignment, so one access copies the value.
    pub size: u32,
    pub alignment: u32,
    /// With offsets from the start of the payload.
    pub references: Box<[ReferenceRun]>,
}

impl Flat {
    pub fn value(&self) -> FlatValue<'_> {
        FlatValue { size: self.size, alignment: self.alignment, references: &self.references }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage<'a> {
    /// A primitive of 1, 2, 4 or 8 bytes, aligned to its size.
    Primitive(u32),
    Reference,
    Flat(&'a FlatValue<'a>),
}

impl<'a> Storage<'a> {
    /// Any field, described as a flat value is.
    pub fn shape(self, parameters: &Parameters) -> FlatValue<'a> {
        match self {
            Self::Primitive(size) => FlatValue { size, alignment: size, references: &[] },
            Self::Reference => {
                let size = parameters.reference_size;
                FlatValue { size, alignment: size, references: &[ReferenceRun { offset: 0, count: 1 }] }
            }
            Self::Flat(value) => *value,
        }
    }

    /// Sorts fields into the order in which they are placed: by falling alignment and size, with the references first
    /// or last.
    pub(crate) fn rank(self, parameters: &Parameters, references_first: bool) -> impl Ord + use<> {
        let FlatValue { size, alignment, .. } = self.shape(parameters);
        ((self == Self::Reference) != references_first, Reverse((alignment, size)))
    }
}

/// A field's `@Contended` annotation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Contention<'a> {
    #[default]
    None,
    /// Without a group name, or with an empty one: the field is padded on its own.
    Alone,
    /// Padded together with the class's other fields that name this group.
    Group(&'a [u8]),
}

impl<'a> Contention<'a> {
    /// The name of a group that other fields can join.
    pub(crate) fn name(self) -> Option<&'a [u8]> {
        if let Self::Group(name @ [_, ..]) = self { Some(name) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field<'a> {
    pub storage: Storage<'a>,
    pub contention: Contention<'a>,
}

impl<'a> From<Storage<'a>> for Field<'a> {
    fn from(storage: Storage<'a>) -> Self {
        Self { storage, contention: Contention::None }
    }
}

/// Joins `inherited` and the references of the `placed` fields into sorted runs that do not touch.
pub(crate) fn reference_map<'a>(
    parameters: &Parameters,
    inherited: &[ReferenceRun],
    placed: impl Iterator<Item = (Storage<'a>, u32)>,
) -> Vec<ReferenceRun> {
    let mut runs = inherited.to_vec();
    for (storage, offset) in placed {
        let own = storage.shape(parameters).references;
        runs.extend(own.iter().map(|run| ReferenceRun { offset: offset + run.offset, count: run.count }));
    }
    runs.sort_unstable_by_key(|run| run.offset);
    runs.dedup_by(|next, run| {
        let touches = run.offset + run.count * parameters.reference_size == next.offset;
        if touches {
            run.count += next.count;
        }
        touches
    });
    runs
}
