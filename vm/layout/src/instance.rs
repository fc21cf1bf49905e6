//! The layout of instance fields.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ops::Range;

use crate::field::reference_map;
use crate::{Contention, Field, Flat, OBJECT_ALIGNMENT, Parameters, Policy, ReferenceRun, Storage, placement};

/// What the collector needs to know of a class's instances, and what laying out a subclass needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InstanceLayout {
    /// With the header and all padding; a multiple of [`OBJECT_ALIGNMENT`].
    pub size: u32,
    /// All references, inherited ones included, in increasing order and with neighbours merged.
    pub references: Box<[ReferenceRun]>,
    /// The gaps that a subclass may fill.
    holes: Box<[Range<u32>]>,
    /// Where the last field ends, or else the header.
    pub(crate) fields_end: u32,
    /// Where the last `@Contended` pad ends, if that is later.
    pub(crate) padded_end: u32,
    /// The strictest alignment of any field.
    alignment: u32,
    pub(crate) ends_with_reference: bool,
    /// Whether this class or an ancestor has a `@Contended` annotation.
    pub(crate) contended: bool,
}

impl InstanceLayout {
    /// The layout of `java.lang.Object`: just the header.
    pub fn root(parameters: &Parameters) -> Self {
        Self {
            size: parameters.header_size.next_multiple_of(OBJECT_ALIGNMENT),
            references: Box::default(),
            holes: Box::default(),
            fields_end: parameters.header_size,
            padded_end: parameters.header_size,
            alignment: 1,
            ends_with_reference: false,
            contended: false,
        }
    }

    /// Records that a static field of the class is `@Contended`, which moves nothing but the fields of subclasses.
    pub fn note_contended_static(&mut self) {
        (self.contended, self.holes) = (true, Box::default());
    }

    /// The gaps that a subclass may fill, in increasing order.
    pub fn holes(&self) -> &[Range<u32>] {
        &self.holes
    }

    /// Where the last field ends, before any padding.
    pub fn fields_end(&self) -> u32 {
        self.fields_end
    }

    /// The payload of a value class, in which each field lies at its instance offset minus the header size. That keeps
    /// fields aligned only if the header size is a multiple of [`OBJECT_ALIGNMENT`].
    ///
    /// The payload of a class without fields is one byte of padding, which its instances do not have.
    pub fn flat(&self, parameters: &Parameters) -> Flat {
        let header = parameters.header_size;
        debug_assert!(header.is_multiple_of(OBJECT_ALIGNMENT));
        let used = (self.fields_end - header).max(1);
        let alignment = if used <= OBJECT_ALIGNMENT { used.next_power_of_two() } else { self.alignment };
        let references = self.references.iter().map(|run| ReferenceRun { offset: run.offset - header, ..*run });
        Flat { size: used.next_multiple_of(alignment), alignment, references: references.collect() }
    }
}

/// Lays out a class's own instance `fields`, and returns its layout with their offsets.
pub fn lay_out_instance(
    parameters: &Parameters,
    superclass: &InstanceLayout,
    fields: &[Field],
    class_is_contended: bool,
) -> (InstanceLayout, Vec<u32>) {
    let place = if parameters.policy == Policy::Old { placement::old } else { placement::new };
    let (space, offsets) = place(parameters, superclass, fields, class_is_contended);
    let contended =
        superclass.contended || class_is_contended || fields.iter().any(|field| field.contention != Contention::None);

    let placed = || fields.iter().map(|field| field.storage).zip(offsets.iter().copied());
    let ends =
        placed().map(|(storage, offset)| (offset + storage.shape(parameters).size, storage == Storage::Reference));
    let (fields_end, ends_with_reference) =
        ends.fold((superclass.fields_end, superclass.ends_with_reference), Ord::max);
    let layout = InstanceLayout {
        size: space.end.next_multiple_of(OBJECT_ALIGNMENT),
        references: reference_map(parameters, &superclass.references, placed()).into(),
        holes: if contended || parameters.policy != Policy::New { Box::default() } else { space.holes.into() },
        fields_end,
        padded_end: space.end,
        alignment: placed()
            .map(|(storage, _)| storage.shape(parameters).alignment)
            .fold(superclass.alignment, u32::max),
        ends_with_reference,
        contended,
    };
    (layout, offsets)
}
