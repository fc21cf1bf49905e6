//! The two algorithms that place a class's own instance fields. Each gives the space that it used, and the offsets.

use alloc::collections::BTreeMap;
use alloc::vec;
use alloc::vec::Vec;

use crate::space::Space;
use crate::{Contention, Field, InstanceLayout, Parameters, Policy};

/// The algorithm of JDK 15 and later, which fills holes.
pub(crate) fn new(
    parameters: &Parameters,
    superclass: &InstanceLayout,
    fields: &[Field],
    class_is_contended: bool,
) -> (Space, Vec<u32>) {
    let padding = |wanted: bool| if wanted { parameters.contended_padding } else { 0 };
    let uses_empty_slots = parameters.policy == Policy::New;
    let mut space =
        Space { end: superclass.fields_end + padding(superclass.contended), holes: superclass.holes().into() };
    if !uses_empty_slots {
        space.align(parameters.reference_size);
    }
    space.end += padding(class_is_contended);
    let inherits_fields = superclass.fields_end > parameters.header_size;
    let only_appends = class_is_contended || inherits_fields && (superclass.contended || !uses_empty_slots);
    let references_first = uses_empty_slots && superclass.ends_with_reference;

    let mut order = groups(fields);
    order.sort_unstable_by_key(|&(group, index)| {
        (group, fields[index].storage.rank(parameters, references_first && group.is_none()), index)
    });
    let mut offsets = vec![0; fields.len()];
    let mut current_group = None;
    for (group, index) in order {
        space.end += padding(group != current_group);
        current_group = group;
        let shape = fields[index].storage.shape(parameters);
        offsets[index] = if only_appends || group.is_some() { space.append(shape) } else { space.fit(shape) };
    }
    space.end += padding(class_is_contended || current_group.is_some());
    (space, offsets)
}

/// The algorithm of JDK 8 to 14, which fills only the gap before a class's first long or double.
pub(crate) fn old(
    parameters: &Parameters,
    superclass: &InstanceLayout,
    fields: &[Field],
    class_is_contended: bool,
) -> (Space, Vec<u32>) {
    let padding = |wanted: bool| if wanted { parameters.contended_padding } else { 0 };
    let shape = |index: usize| fields[index].storage.shape(parameters);
    let (mut ordinary, mut contended): (Vec<_>, Vec<_>) = groups(fields).into_iter().partition(|it| it.0.is_none());
    ordinary.sort_unstable_by_key(|&(_, index)| (fields[index].storage.rank(parameters, false), index));
    contended.sort_unstable_by_key(|&(group, index)| (fields[index].contention.name().is_some(), group, index));

    let start = superclass.padded_end.next_multiple_of(parameters.reference_size) + padding(class_is_contended);
    let strictest = ordinary.first().map_or(1, |&(_, index)| shape(index).alignment);
    let gap_end = start.next_multiple_of(strictest);
    let (mut gap, mut space) = (Space::starting_at(start), Space::starting_at(gap_end));
    let mut offsets = vec![0; fields.len()];
    for (_, index) in ordinary {
        let shape = shape(index);
        let fits_gap = gap.end.next_multiple_of(shape.alignment) + shape.size <= gap_end;
        offsets[index] = if fits_gap { gap.append(shape) } else { space.append(shape) };
    }
    space.end += padding(!contended.is_empty());
    for members in contended.chunk_by(|left, right| left.0 == right.0) {
        members.iter().for_each(|&(_, index)| offsets[index] = space.append(shape(index)));
        space.end += padding(true);
    }
    space.end += padding(class_is_contended);
    (space, offsets)
}

/// Each field's contention group, known by the index of its first member, and its own index.
fn groups(fields: &[Field]) -> Vec<(Option<usize>, usize)> {
    let mut first_members = BTreeMap::new();
    let groups = fields.iter().enumerate().map(|(index, field)| match field.contention.name() {
        Some(name) => Some(*first_members.entry(name).or_insert(index)),
        None => (field.contention != Contention::None).then_some(index),
    });
    groups.zip(0..).collect()
}
