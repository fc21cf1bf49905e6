//! Layouts are HotSpot's for the recorded classes, and sound for random ones.

use std::collections::HashMap;
use std::ops::Range;

use ibrik_layout::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const POLICIES: [Policy; 3] = [Policy::New, Policy::NewWithoutEmptySlots, Policy::Old];

const fn configured(policy: Policy, header_size: u32, reference_size: u32) -> Parameters {
    Parameters { header_size, reference_size, contended_padding: 128, policy }
}

/// In the order of the recorded columns.
const RECORDED: [Parameters; 7] = [
    configured(Policy::New, 12, 4),
    configured(Policy::New, 8, 4),
    configured(Policy::New, 8, 8),
    configured(Policy::NewWithoutEmptySlots, 12, 4),
    configured(Policy::NewWithoutEmptySlots, 12, 8),
    configured(Policy::Old, 12, 4),
    configured(Policy::Old, 16, 8),
];

fn parse_field(text: &str) -> Field<'_> {
    let storage = match &text[..1] {
        "Z" | "B" => Storage::Primitive(1),
        "C" | "S" => Storage::Primitive(2),
        "I" | "F" => Storage::Primitive(4),
        "J" | "D" => Storage::Primitive(8),
        _ => Storage::Reference,
    };
    let contention = text.split_once('@').map_or(Contention::None, |(_, group)| Contention::Group(group.as_bytes()));
    Field { storage, contention }
}

#[test]
fn offsets_are_hotspots() {
    for (configuration, parameters) in RECORDED.iter().enumerate() {
        let mut layouts = HashMap::from([("", InstanceLayout::root(parameters))]);
        for line in include_str!("hotspot-offsets.txt").lines().filter(|line| !line.starts_with('#')) {
            let columns: Vec<_> = line.split('|').collect();
            let fields: Vec<_> = columns[2].split_whitespace().map(parse_field).collect();
            let expected: Vec<u32> =
                columns[3 + configuration].split_whitespace().map(|it| it.parse().unwrap()).collect();
            let (mut layout, offsets) =
                lay_out_instance(parameters, &layouts[columns[1]], &fields, columns[0].ends_with('@'));
            assert_eq!(offsets, expected, "{line} with {parameters:?}");
            if columns[0].ends_with('*') {
                layout.note_contended_static();
            }
            layouts.insert(columns[0].trim_end_matches(['@', '*']), layout);
        }
        assert_eq!(layouts.len(), 1 + 507);
    }
}

#[test]
fn statics_put_references_first_and_leave_gaps() {
    let fields = ["I", "J", "L"].map(|text| parse_field(text).storage);
    let (layout, offsets) = lay_out_statics(&configured(Policy::New, 8, 4), 112, &fields);
    assert_eq!(
        (offsets, layout.size, layout.references),
        (vec![128, 120, 112], 136, ReferenceRun { offset: 112, count: 1 })
    );
}

fn payload(parameters: &Parameters, fields: &[Field]) -> (Flat, Vec<u32>) {
    let (layout, offsets) = lay_out_instance(parameters, &InstanceLayout::root(parameters), fields, false);
    (layout.flat(parameters), offsets)
}

#[test]
fn small_payloads_fit_one_access_and_large_ones_stay_dense() {
    let cases =
        [("", 1, 1), ("B", 1, 1), ("B S", 4, 4), ("B L", 8, 8), ("I I I", 12, 4), ("J B", 16, 8), ("D D D", 24, 8)];
    for policy in POLICIES {
        for (fields, size, alignment) in cases {
            let parsed: Vec<_> = fields.split_whitespace().map(parse_field).collect();
            let (flat, _) = payload(&configured(policy, 8, 4), &parsed);
            assert_eq!((flat.size, flat.alignment), (size, alignment), "{fields} under {policy:?}");
        }
    }
}

#[test]
fn a_flat_value_fills_an_inherited_hole_only_by_default() {
    let offsets = POLICIES.map(|policy| {
        let parameters = &configured(policy, 8, 4);
        let (pair, _) = payload(parameters, &["B", "B"].map(parse_field));
        let (parent, _) = lay_out_instance(parameters, &InstanceLayout::root(parameters), &[parse_field("B")], false);
        let (parent, _) = lay_out_instance(parameters, &parent, &[parse_field("J")], false);
        lay_out_instance(parameters, &parent, &[Storage::Flat(&pair.value()).into()], false).1[0]
    });
    assert_eq!(offsets, [10, 24, 24]);
}

/// A field's type.
#[derive(Clone, Debug)]
enum Type {
    Plain(Storage<'static>),
    Value(Vec<Type>),
}

fn types() -> impl Strategy<Value = Type> {
    let storage =
        prop_oneof![2 => (0..4).prop_map(|power| Storage::Primitive(1u32 << power)), 1 => Just(Storage::Reference)];
    let plain = storage.prop_map(Type::Plain);
    let nested =
        plain.clone().prop_recursive(3, 24, 4, |inner| prop::collection::vec(inner, 0..5).prop_map(Type::Value));
    prop_oneof![plain, nested]
}

fn fields() -> impl Strategy<Value = Vec<(Type, Contention<'static>)>> {
    let contention =
        prop_oneof![20 => Just(Contention::None), 1 => Just(Contention::Alone), 2 => Just(Contention::Group(b"g"))];
    prop::collection::vec((types(), contention), 0..8)
}

fn parameters() -> impl Strategy<Value = Parameters> {
    use prop::sample::select;
    (select(&POLICIES), select(&[8, 12, 16]), select(&[4, 8]))
        .prop_map(|(policy, header_size, reference_size)| configured(policy, header_size, reference_size))
}

/// The primitives and references inside something, however deeply nested, with their offsets.
type Leaves = Vec<(u32, Storage<'static>)>;

/// Flattens `types`, checking every payload on the way, and has `place` find their offsets. Gives all leaves.
fn flatten<'a>(
    parameters: &Parameters,
    types: impl IntoIterator<Item = &'a Type>,
    place: &mut dyn FnMut(&[Storage]) -> Vec<u32>,
) -> Leaves {
    let parts: Vec<_> = types
        .into_iter()
        .map(|each| match each {
            Type::Plain(storage) => (None, vec![(0, *storage)]),
            Type::Value(inner) => {
                let (parameters, mut result) = (&Parameters { header_size: 8, ..*parameters }, None);
                let mut leaves = flatten(parameters, inner, &mut |storage| {
                    let (flat, offsets) = payload(parameters, &storage.iter().map(|&it| it.into()).collect::<Vec<_>>());
                    result = Some(flat);
                    offsets.iter().map(|offset| offset - parameters.header_size).collect()
                });
                let flat = result.unwrap();
                assert!(flat.size > 0 && flat.size.is_multiple_of(flat.alignment));
                assert!(flat.size > 8 || flat.size == flat.alignment);
                assert_sound(parameters, &mut leaves, 0..flat.size, &flat.references);
                (Some(flat), leaves)
            }
        })
        .collect();
    let values: Vec<_> = parts.iter().map(|(flat, _)| flat.as_ref().map(Flat::value)).collect();
    let storage: Vec<_> = values
        .iter()
        .zip(&parts)
        .map(|(value, (_, leaves))| value.as_ref().map_or_else(|| leaves[0].1, Storage::Flat))
        .collect();
    let offsets = place(&storage);
    // A value is copied whole, so its padding is its own too.
    assert_apart(parameters, &mut offsets.iter().copied().zip(storage).collect::<Vec<_>>(), 0..u32::MAX);
    let moved = offsets.iter().zip(&parts);
    moved.flat_map(|(base, (_, leaves))| leaves.iter().map(move |&(offset, leaf)| (base + offset, leaf))).collect()
}

/// Sorts the `placed` fields, and checks that they are aligned, apart and inside `bounds`.
fn assert_apart(parameters: &Parameters, placed: &mut [(u32, Storage)], bounds: Range<u32>) {
    placed.sort_by_key(|&(offset, _)| offset);
    let mut end = bounds.start;
    for &(offset, storage) in &*placed {
        let shape = storage.shape(parameters);
        assert!(offset >= end && offset.is_multiple_of(shape.alignment));
        end = offset + shape.size;
    }
    assert!(end <= bounds.end);
}

/// Also checks that `map` lists exactly the references among the `leaves`.
fn assert_sound(parameters: &Parameters, leaves: &mut Leaves, bounds: Range<u32>, map: &[ReferenceRun]) {
    assert_apart(parameters, leaves, bounds);
    let mapped = map.iter().flat_map(|run| (0..run.count).map(|it| run.offset + it * parameters.reference_size));
    let references = leaves.iter().filter(|leaf| leaf.1 == Storage::Reference).map(|leaf| leaf.0);
    assert_eq!(mapped.collect::<Vec<_>>(), references.collect::<Vec<_>>());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(1000) })]

    #[test]
    fn hierarchies_are_sound(parameters in parameters(), classes in prop::collection::vec((fields(), prop::bool::weighted(0.1)), 1..5)) {
        let parameters = &parameters;
        let (mut layout, mut leaves, mut extents) = (InstanceLayout::root(parameters), vec![], vec![]);
        for (declared, contended) in classes {
            leaves.extend(flatten(parameters, declared.iter().map(|field| &field.0), &mut |storage| {
                let fields: Vec<_> =
                    storage.iter().zip(&declared).map(|(&storage, &(_, contention))| Field { storage, contention }).collect();
                let offsets;
                (layout, offsets) = lay_out_instance(parameters, &layout, &fields, contended);
                extents.extend(fields.iter().zip(&offsets).map(|(field, &offset)| {
                    (offset..offset + field.storage.shape(parameters).size, field.contention == Contention::Alone)
                }));
                offsets
            }));
            assert_sound(parameters, &mut leaves, parameters.header_size..layout.size, &layout.references);
            prop_assert!(layout.size.is_multiple_of(OBJECT_ALIGNMENT));
            let apart = |runs: &[ReferenceRun]| runs[0].offset + runs[0].count * parameters.reference_size < runs[1].offset;
            prop_assert!(layout.references.windows(2).all(apart));

            extents.sort_by_key(|(extent, _)| extent.start);
            let successors = extents.iter().skip(1).map(|(extent, is_alone)| (extent.start, *is_alone));
            for ((extent, is_alone), (next, next_is_alone)) in extents.iter().zip(successors.chain([(layout.size, false)])) {
                let distance = if *is_alone || next_is_alone { parameters.contended_padding } else { 0 };
                prop_assert!(extent.end + distance <= next);
            }
        }
    }

    #[test]
    fn statics_are_sound(parameters in parameters(), base in 100..120u32, types in prop::collection::vec(types(), 0..8)) {
        let mut result = None;
        let mut leaves = flatten(&parameters, &types, &mut |storage| {
            let (layout, offsets) = lay_out_statics(&parameters, base, storage);
            result = Some(layout);
            offsets
        });
        let layout = result.unwrap();
        let map = [&[layout.references][..], &layout.flat_references].concat();
        assert_sound(&parameters, &mut leaves, base..layout.size, &map);
        prop_assert!(layout.size.is_multiple_of(OBJECT_ALIGNMENT));
    }
}
