//! Three ways to bring a visitor to an object's slots, each with the same iterator inside:
//!
//! - *inlined*, as the collectors have it: the whole iterator lies in the caller's loop;
//! - *table*: each visitor has a function for each kind, so there is an indirect call for an object;
//! - *dynamic*: one such table serves all visitors, so there is another for each slot.

#[path = "../tests/iteration/arena.rs"]
mod arena;

use std::hint::{assert_unchecked, black_box};
use std::time::{Duration, Instant};

use ibrik_heap::iterate::{CompressedSlot, Plain, Reference, ReferenceMode, Slot, Visitor, iterate};
use ibrik_heap::{DomainId, Kind, ObjectRef, ReferenceFields, ReferenceRun, ReferenceWidth, Shape, Strength};

type S = CompressedSlot;

const TIME_FOR_EACH: Duration = Duration::from_millis(600);
/// Far more than a branch predictor can learn by heart.
const OBJECTS: usize = 200_000;

/// What a young collection does with most slots: it finds that the target lies elsewhere.
#[derive(Default)]
struct Counter {
    boundary: usize,
    found: usize,
}

impl Visitor<S> for Counter {
    #[inline(always)]
    fn visit(&mut self, slot: S) {
        if let Some(target) = slot.load().filter(|target| target.address() >= self.boundary) {
            self.found += black_box(target.address());
        }
    }
}

struct Dynamic<'a>(&'a mut dyn Visitor<S>);

impl Visitor<S> for Dynamic<'_> {
    fn visit(&mut self, slot: S) {
        self.0.visit(slot);
    }

    fn visit_domain(&mut self, domain: Option<DomainId>) {
        self.0.visit_domain(domain);
    }

    fn reference_mode(&mut self, reference: Reference<S>, strength: Strength) -> ReferenceMode {
        self.0.reference_mode(reference, strength)
    }
}

#[inline(always)]
fn kind_number(object: ObjectRef) -> usize {
    match object.shape().kind() {
        Kind::Instance => 0,
        Kind::Reference(..) => 1,
        Kind::Mirror(_) => 2,
        Kind::ClassLoader(_) => 3,
        Kind::ReferenceArray => 4,
        Kind::PrimitiveArray => 5,
        Kind::FlatArray(_) => 6,
    }
}

/// # Safety
/// The object is of that kind.
unsafe fn of_kind<const KIND: usize, V: Visitor<S>>(object: ObjectRef, visitor: &mut V) -> usize {
    // SAFETY: the caller's promise. It lets the compiler drop the code for the other kinds.
    unsafe { assert_unchecked(kind_number(object) == KIND) };
    iterate(object, Plain, visitor)
}

#[inline(never)]
fn through_table<V: Visitor<S>>(objects: &[ObjectRef], visitor: &mut V) -> usize {
    let table: [unsafe fn(ObjectRef, &mut V) -> usize; 7] = black_box([
        of_kind::<0, V>,
        of_kind::<1, V>,
        of_kind::<2, V>,
        of_kind::<3, V>,
        of_kind::<4, V>,
        of_kind::<5, V>,
        of_kind::<6, V>,
    ]);
    // SAFETY: each entry is for the kind with its number.
    objects.iter().map(|&object| unsafe { table[kind_number(object)](object, visitor) }).sum()
}

#[inline(never)]
fn inlined(objects: &[ObjectRef], visitor: &mut Counter) -> usize {
    objects.iter().map(|&object| iterate(object, Plain, visitor)).sum()
}

fn dynamic(objects: &[ObjectRef], visitor: &mut Counter) -> usize {
    through_table(objects, &mut Dynamic(black_box(visitor)))
}

/// Makes objects whose classes and lengths `choose` gives. A fifth of their slots are null.
fn populate(mut choose: impl FnMut(usize) -> (&'static Shape, usize)) -> Vec<ObjectRef> {
    struct Filler<'a>(&'a [ObjectRef]);
    impl Visitor<S> for Filler<'_> {
        fn visit(&mut self, slot: S) {
            slot.store((fastrand::u8(..5) != 0).then(|| self.0[fastrand::usize(..self.0.len())]));
        }
    }
    let objects: Vec<_> = (0..OBJECTS).map(&mut choose).map(|(class, length)| arena::object(class, length)).collect();
    objects.iter().for_each(|&object| _ = iterate(object, Plain, &mut Filler(&objects)));
    objects
}

/// Prints the best time of each way, in nanoseconds for an object. They take turns, and must agree.
fn measure(name: &str, objects: &[ObjectRef]) {
    let ways: [fn(&[ObjectRef], &mut Counter) -> usize; 3] = [inlined, through_table, dynamic];
    let (mut best, start) = ([Duration::MAX; 3], Instant::now());
    while start.elapsed() < TIME_FOR_EACH * ways.len() as u32 {
        let results = [0, 1, 2].map(|way| {
            let mut counter = Counter { boundary: objects[objects.len() * 99 / 100].address(), found: 0 };
            let start = Instant::now();
            let size = ways[way](objects, &mut counter);
            best[way] = best[way].min(start.elapsed());
            (size, counter.found)
        });
        assert!(results[0].1 > 0 && results.iter().all(|&result| result == results[0]), "{results:?}");
    }
    let [inlined, table, dynamic] = best.map(|time| time.as_secs_f64() * 1e9 / objects.len() as f64);
    println!("{name:<14} {inlined:>10.2} {table:>10.2} {dynamic:>10.2}");
}

fn main() {
    fastrand::seed(1);
    let instance = |kind, size, runs: &[(u32, u32)]| {
        let runs = runs.iter().map(|&(offset, count)| ReferenceRun { offset, count }).collect::<Vec<_>>();
        (arena::class(Shape::instance(kind, size, runs.leak())), 0)
    };
    let weak = Kind::Reference(Strength::Weak, ReferenceFields { referent: 8, discovered: 20, next: 16 });
    let (node, string) = (instance(Kind::Instance, 24, &[(12, 3)]), instance(Kind::Instance, 24, &[(16, 1)]));
    let (boxed, subclass) = (instance(Kind::Instance, 16, &[]), instance(Kind::Instance, 40, &[(12, 2), (28, 3)]));
    let (reference, bytes) = (instance(weak, 24, &[(12, 2)]), (arena::class(Shape::primitive_array(0)), 12));
    let array = arena::class(Shape::reference_array(ReferenceWidth::Compressed));

    println!("{:<14} {:>10} {:>10} {:>10}", "ns an object", "inlined", "table", "dynamic");
    measure("nodes", &populate(|_| node));
    measure("map entries", &populate(|index| [node, string, bytes, boxed][index % 4]));
    measure("arrays of 16", &populate(|_| (array, 16)));
    let any = |_| match fastrand::u8(..100) {
        ..30 => node,
        30..50 => string,
        50..70 => bytes,
        70..80 => boxed,
        80..90 => subclass,
        90..92 => reference,
        _ => (array, fastrand::usize(..20)),
    };
    measure("random mix", &populate(any));
}
