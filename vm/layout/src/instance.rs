//! The layout of instance fields.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use crate::field::reference_map;
use crate::space::Space;
use crate::{Contention, Field, Flat, OBJECT_ALIGNMENT, Parameters, ReferenceRun, Storage};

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
    fields_end: u32,
    /// The strictest alignment of any field.
    alignment: u32,
    ends_with_reference: bool,
    /// Whether this class or an ancestor has a `@Contended` annotation.
    contended: bool,
}

impl InstanceLayout {
    /// The layout of `java.lang.Object`: just the header.
    pub fn root(parameters: &Parameters) -> Self {
        Self {
            size: parameters.header_size.next_multiple_of(OBJECT_ALIGNMENT),
            references: Box::default(),
            holes: Box::default(),
            fields_end: parameters.header_size,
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
    let padding = |wanted: bool| if wanted { parameters.contended_padding } else { 0 };
    let end = superclass.fields_end + padding(superclass.contended) + padding(class_is_contended);
    let mut space = Space { end, holes: superclass.holes.to_vec() };
    let inherits_fields = superclass.fields_end > parameters.header_size;
    let fills_holes = !(class_is_contended || superclass.contended && inherits_fields);

    let mut offsets = vec![0; fields.len()];
    let mut current_group = None;
    for (group, index) in placement_order(parameters, fields, superclass.ends_with_reference) {
        space.end += padding(group != current_group);
        current_group = group;
        let shape = fields[index].storage.shape(parameters);
        offsets[index] = if fills_holes && group.is_none() { space.fit(shape) } else { space.append(shape) };
    }
    let is_padded = class_is_contended || current_group.is_some();
    let contended = is_padded || superclass.contended;

    let placed = || fields.iter().map(|field| field.storage).zip(offsets.iter().copied());
    let ends =
        placed().map(|(storage, offset)| (offset + storage.shape(parameters).size, storage == Storage::Reference));
    let (fields_end, ends_with_reference) =
        ends.fold((superclass.fields_end, superclass.ends_with_reference), Ord::max);
    let layout = InstanceLayout {
        size: (space.end + padding(is_padded)).next_multiple_of(OBJECT_ALIGNMENT),
        references: reference_map(parameters, &superclass.references, placed()).into(),
        holes: if contended { Box::default() } else { space.holes.into() },
        fields_end,
        alignment: placed()
            .map(|(storage, _)| storage.shape(parameters).alignment)
            .fold(superclass.alignment, u32::max),
        ends_with_reference,
        contended,
    };
    (layout, offsets)
}

/// Each field's contention group, known by the index of its first member, and its own index.
fn placement_order(parameters: &Parameters, fields: &[Field], references_first: bool) -> Vec<(Option<usize>, usize)> {
    let mut first_members = BTreeMap::new();
    let groups = fields.iter().enumerate().map(|(index, field)| match field.contention {
        Contention::None => None,
        Contention::Alone | Contention::Group(b"") => Some(index),
        Contention::Group(name) => Some(*first_members.entry(name).or_insert(index)),
    });
    let mut order: Vec<_> = groups.zip(0..).collect();
    order.sort_unstable_by_key(|&(group, index): &(Option<usize>, usize)| {
        (group, fields[index].storage.rank(parameters, references_first && group.is_none()), index)
    });
    order
}
