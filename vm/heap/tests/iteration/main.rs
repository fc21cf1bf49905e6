//! The iterator on an object of every kind, in every traversal and at both widths.
#![cfg(target_os = "linux")]

mod arena;

use ibrik_heap::iterate::{
    Backwards, Bounded, CompressedSlot, FullSlot, Plain, Reference, ReferenceMode, Slot, Traversal, Visitor, iterate,
};
use ibrik_heap::{
    DomainId, Kind, MirrorFields, ObjectRef, ReferenceFields, ReferenceRun, ReferenceWidth, Shape, Strength,
};
use ibrik_platform::Region;

/// The domain of each class here, and that which a mirror or a loader stands for.
const OWN: usize = 1;
const OTHER: usize = 2;
const REFERENCE: ReferenceFields = ReferenceFields { referent: 8, discovered: 32, next: 16 };
const MIRROR: MirrorFields =
    MirrorFields { size: 8, static_reference_count: 12, domain: 16, flat_references: 24, static_references: 40 };

const fn run(offset: u32, count: u32) -> ReferenceRun {
    ReferenceRun { offset, count }
}

/// An object, and what a plain traversal must find in it.
struct Specimen {
    object: ObjectRef,
    size: usize,
    offsets: Vec<usize>,
    domains: Vec<usize>,
}

fn make(mut shape: Shape, count: usize) -> ObjectRef {
    shape.domain = DomainId::new(OWN);
    arena::object(arena::class(shape), count)
}

fn put<T>(object: ObjectRef, offset: u32, value: T) {
    // SAFETY: the callers name fields of the object.
    unsafe { ((object.address() + offset as usize) as *mut T).write(value) }
}

fn width_of<S: Slot>() -> ReferenceWidth {
    if S::SIZE == 4 { ReferenceWidth::Compressed } else { ReferenceWidth::Full }
}

fn weak_reference() -> ObjectRef {
    make(Shape::instance(Kind::Reference(Strength::Weak, REFERENCE), 40, const { &[run(16, 1)] }), 0)
}

fn specimens<S: Slot>() -> Vec<Specimen> {
    let (slot, first) = (S::SIZE, if S::SIZE == 4 { 12 } else { 16 });
    let specimen =
        |object, size, offsets: &[usize]| Specimen { object, size, offsets: offsets.into(), domains: vec![OWN] };
    let instance = |kind, runs| make(Shape::instance(kind, 64, runs), 0);

    let loader = instance(Kind::ClassLoader(8), const { &[run(16, 1)] });
    put(loader, 8, OTHER);
    let mirror = make(Shape::instance(Kind::Mirror(MIRROR), 40, const { &[run(32, 1)] }), 32);
    static FLAT_STATICS: &[ReferenceRun] = &[run(64, 1)];
    put(mirror, MIRROR.size, 72u32);
    put(mirror, MIRROR.static_reference_count, 2u32);
    put(mirror, MIRROR.domain, OTHER);
    put(mirror, MIRROR.flat_references, &FLAT_STATICS);
    let values = Shape::flat_array(32, const { &[run(0, 1), run(16, 2)] });
    vec![
        specimen(instance(Kind::Instance, &[]), 64, &[]),
        specimen(instance(Kind::Instance, const { &[run(8, 2)] }), 64, &[8, 8 + slot]),
        specimen(instance(Kind::Instance, const { &[run(8, 1), run(24, 2), run(56, 1)] }), 64, &[8, 24, 24 + slot, 56]),
        specimen(make(Shape::reference_array(width_of::<S>()), 0), 16, &[]),
        specimen(
            make(Shape::reference_array(width_of::<S>()), 3),
            first + 3 * slot,
            &[0, 1, 2].map(|at| first + at * slot),
        ),
        specimen(make(Shape::primitive_array(3), 3), 40, &[]),
        specimen(make(Shape::flat_array(8, &[]), 3), 40, &[]),
        specimen(make(values, 2), 80, &[16, 32, 32 + slot, 48, 64, 64 + slot]),
        specimen(weak_reference(), 40, &[16, 8, 32]),
        Specimen { domains: vec![OWN, OTHER], ..specimen(loader, 64, &[16]) },
        Specimen { domains: vec![OWN, OTHER], ..specimen(mirror, 72, &[64, 32, 40, 40 + slot]) },
    ]
}

/// What a traversal has visited.
struct Visits {
    object: ObjectRef,
    mode: ReferenceMode,
    offsets: Vec<usize>,
    domains: Vec<usize>,
    referents: Vec<(usize, Strength)>,
    size: usize,
}

impl<S: Slot> Visitor<S> for Visits {
    fn visit(&mut self, slot: S) {
        self.offsets.push(slot.address() - self.object.address());
    }

    fn visit_domain(&mut self, domain: Option<DomainId>) {
        self.domains.extend(domain.map(DomainId::get));
    }

    fn reference_mode(&mut self, reference: Reference<S>, strength: Strength) -> ReferenceMode {
        self.referents.push((reference.referent().address() - self.object.address(), strength));
        self.mode
    }
}

fn visits<S: Slot>(object: ObjectRef, traversal: impl Traversal, mode: ReferenceMode) -> Visits {
    let mut visits = Visits { object, mode, offsets: vec![], domains: vec![], referents: vec![], size: 0 };
    visits.size = iterate::<S, _>(object, traversal, &mut visits);
    visits
}

macro_rules! at_both_widths {
    ($(fn $name:ident<$slot:ident>() $body:block)*) => {$(
        #[test]
        fn $name() {
            fn check<$slot: Slot>() $body
            check::<CompressedSlot>();
            check::<FullSlot>();
        }
    )*};
}

at_both_widths! {
    fn a_plain_traversal_finds_every_slot_and_domain<S>() {
        for Specimen { object, size, offsets, domains } in specimens::<S>() {
            let found = visits::<S>(object, Plain, ReferenceMode::Fields);
            assert_eq!((found.size, found.offsets, found.domains), (size, offsets, domains), "{:?}", object.shape());
        }
    }

    fn a_backwards_traversal_finds_the_same_slots_in_reverse<S>() {
        for Specimen { object, mut offsets, .. } in specimens::<S>() {
            let mut found = visits::<S>(object, Backwards, ReferenceMode::Fields).offsets;
            offsets.reverse();
            if matches!(object.shape().kind(), Kind::Mirror(_) | Kind::Reference(..)) {
                found.sort_unstable();
                offsets.sort_unstable();
            }
            assert_eq!(found, offsets, "{:?}", object.shape());
        }
    }

    fn a_bounded_traversal_finds_what_lies_in_any_range<S>() {
        for Specimen { object, size, offsets, domains } in specimens::<S>() {
            let bounds = || (object.address() - 8..=object.address() + size + 8).step_by(S::SIZE);
            for range in bounds().flat_map(|start| bounds().filter(move |&end| start <= end).map(move |end| Region { start, end })) {
                let found = visits::<S>(object, Bounded(range), ReferenceMode::Fields);
                let within: Vec<_> = offsets.iter().copied().filter(|offset| range.contains(object.address() + offset)).collect();
                let has_domains = object.shape().is_array() || range.contains(object.address());
                let expected = (size, within, if has_domains { &domains[..] } else { &[] });
                assert_eq!((found.size, found.offsets, &found.domains[..]), expected, "{range:x?} of {object:?}");
            }
        }
    }

    fn the_slices_of_an_array_make_up_the_whole<S>() {
        for Specimen { object, offsets, .. } in specimens::<S>().into_iter().filter(|it| it.object.shape().is_array()) {
            let slice = |index| visits::<S>(object, Bounded::elements(object, index..index + 1), ReferenceMode::Fields);
            let slices: Vec<_> = (0..object.array_length()).map(|index| slice(index).offsets).collect();
            assert!(slices.iter().all(|slice| slice.len() * slices.len() == offsets.len()));
            assert_eq!(slices.concat(), offsets);
        }
    }

    fn the_visitor_chooses_which_fields_of_a_reference_it_gets<S>() {
        let modes: [(_, &[usize]); 3] = [
            (ReferenceMode::Fields, &[16, 8, 32]),
            (ReferenceMode::FieldsExceptReferent, &[16, 32]),
            (ReferenceMode::Discovered, &[16]),
        ];
        for (mode, offsets) in modes {
            let found = visits::<S>(weak_reference(), Plain, mode);
            assert_eq!((&found.offsets[..], &found.referents[..]), (offsets, &[(8, Strength::Weak)][..]), "{mode:?}");
        }
    }
}
