//! Layouts are HotSpot's for the recorded classes, and sound for random ones.

use std::collections::HashMap;

use ibrik_layout::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const fn sizes(header_size: u32, reference_size: u32) -> Parameters {
    Parameters { header_size, reference_size, contended_padding: 128, policy: ibrik_layout::Policy::New }
}

const CONFIGURATIONS: [Parameters; 3] = [sizes(12, 4), sizes(8, 4), sizes(8, 8)];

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
    for (configuration, parameters) in CONFIGURATIONS.iter().enumerate() {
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
    let (layout, offsets) = lay_out_statics(&sizes(8, 4), 112, &fields);
    assert_eq!(
        (offsets, layout.size, layout.references),
        (vec![128, 120, 112], 136, ReferenceRun { offset: 112, count: 1 })
    );
}

const FLAT_VALUES: [FlatValue; 2] = [
    FlatValue { size: 6, alignment: 2, references: &[] },
    FlatValue { size: 20, alignment: 8, references: &[ReferenceRun { offset: 8, count: 1 }] },
];

fn fields() -> impl Strategy<Value = Vec<Field<'static>>> {
    let storage = prop_oneof![
        4 => (0..4).prop_map(|power| Storage::Primitive(1u32 << power)),
        2 => Just(Storage::Reference),
        1 => (0..2usize).prop_map(|which| Storage::Flat(&FLAT_VALUES[which])),
    ];
    let contention =
        prop_oneof![20 => Just(Contention::None), 1 => Just(Contention::Alone), 2 => Just(Contention::Group(b"g"))];
    prop::collection::vec((storage, contention).prop_map(|(storage, contention)| Field { storage, contention }), 0..8)
}

/// Checks that the `placed` fields are aligned, apart, inside `start..size`, and hold exactly the references of `map`.
fn assert_sound(parameters: &Parameters, placed: &mut [(u32, Storage)], start: u32, size: u32, map: &[ReferenceRun]) {
    let slots = |base: u32, runs: &[ReferenceRun]| -> Vec<u32> {
        runs.iter()
            .flat_map(|run| (0..run.count).map(move |it| base + run.offset + it * parameters.reference_size))
            .collect()
    };
    placed.sort_by_key(|&(offset, _)| offset);
    let (mut end, mut references) = (start, vec![]);
    for &(offset, storage) in &*placed {
        let shape = storage.shape(parameters);
        assert!(offset >= end && offset.is_multiple_of(shape.alignment));
        end = offset + shape.size;
        references.extend(slots(offset, shape.references));
    }
    assert!(end <= size && size.is_multiple_of(OBJECT_ALIGNMENT));
    assert_eq!(slots(0, map), references);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(500) })]

    #[test]
    fn hierarchies_are_sound(which in 0..3usize, classes in prop::collection::vec((fields(), prop::bool::weighted(0.1)), 1..5)) {
        let parameters = &CONFIGURATIONS[which];
        let (mut layout, mut placed) = (InstanceLayout::root(parameters), vec![]);
        for (fields, contended) in classes {
            let offsets;
            (layout, offsets) = lay_out_instance(parameters, &layout, &fields, contended);
            placed.extend(offsets.iter().copied().zip(fields.iter().map(|field| field.storage)));
            assert_sound(parameters, &mut placed, parameters.header_size, layout.size, &layout.references);
            let apart = |runs: &[ReferenceRun]| runs[0].offset + runs[0].count * parameters.reference_size < runs[1].offset;
            prop_assert!(layout.references.windows(2).all(apart));
            for (_, &offset) in fields.iter().zip(&offsets).filter(|(field, _)| field.contention == Contention::Alone) {
                let is_far = |other: u32| other == offset || other.abs_diff(offset) >= parameters.contended_padding;
                prop_assert!(placed.iter().all(|&(other, _)| is_far(other)) && is_far(layout.size));
            }
        }
    }

    #[test]
    fn statics_are_sound(which in 0..3usize, base in 100..120u32, fields in fields()) {
        let parameters = &CONFIGURATIONS[which];
        let fields: Vec<_> = fields.iter().map(|field| field.storage).collect();
        let (layout, offsets) = lay_out_statics(parameters, base, &fields);
        let map = [&[layout.references][..], &layout.flat_references].concat();
        assert_sound(parameters, &mut offsets.into_iter().zip(fields).collect::<Vec<_>>(), base, layout.size, &map);
    }
}
