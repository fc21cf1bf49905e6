//! The code that barriers expand to, seen through a machine that writes it down.

use ibrik_heap::ReferenceWidth::{Compressed, Full};
use ibrik_heap::{
    Barrier, BarrierSet, Decorators, Leaf, Likelihood, Machine, MemoryOrder, Operation, ReferenceWidth, Scalar, Stub,
    Symbol,
};

type Text = &'static str;

const MARK: Text = "store I8 Plain [0x800000000, ShiftRight(Add(base, offset), 0x9)] I8(0x0)";

/// A value is the expression that computes it; effects are kept in order.
#[derive(Default)]
struct Recorder(Vec<String>, Vec<Barrier>);

impl Recorder {
    fn access(&mut self, name: Text, scalar: Scalar, order: MemoryOrder, place: (Text, Text), values: &[Text]) -> Text {
        let line = format!("{name} {scalar:?} {order:?} [{}, {}] {}", place.0, place.1, values.join(" "));
        self.0.push(line.trim_end().into());
        "old"
    }
}

impl Machine for Recorder {
    type Value = Text;

    fn constant(&mut self, word: u64) -> Text {
        format!("{word:#x}").leak()
    }

    fn symbol(&mut self, symbol: Symbol) -> Text {
        symbol.name
    }

    fn current_cpu(&mut self) -> Text {
        "cpu"
    }

    fn sum(&mut self, (base, offset): (Text, Text)) -> Text {
        self.binary(Operation::Add, base, offset)
    }

    fn binary(&mut self, operation: Operation, left: Text, right: Text) -> Text {
        format!("{operation:?}({left}, {right})").leak()
    }

    fn narrow(&mut self, word: Text, to: Scalar) -> Text {
        format!("{to:?}({word})").leak()
    }

    fn widen(&mut self, value: Text, _from: Scalar) -> Text {
        format!("widen({value})").leak()
    }

    fn load(&mut self, scalar: Scalar, order: MemoryOrder, place: (Text, Text)) -> Text {
        self.access("load", scalar, order, place, &[])
    }

    fn store(&mut self, scalar: Scalar, order: MemoryOrder, place: (Text, Text), value: Text) {
        self.access("store", scalar, order, place, &[value]);
    }

    fn compare_exchange(
        &mut self,
        scalar: Scalar,
        order: MemoryOrder,
        place: (Text, Text),
        old: Text,
        new: Text,
    ) -> Text {
        self.access("compare_exchange", scalar, order, place, &[old, new])
    }

    fn exchange(&mut self, scalar: Scalar, order: MemoryOrder, place: (Text, Text), value: Text) -> Text {
        self.access("exchange", scalar, order, place, &[value])
    }

    fn fetch_add(&mut self, scalar: Scalar, order: MemoryOrder, place: (Text, Text), value: Text) -> Text {
        self.access("fetch_add", scalar, order, place, &[value])
    }

    fn barrier(&mut self, barrier: Barrier, body: impl FnOnce(&mut Self) -> Option<()>) {
        self.1.push(barrier);
        body(self);
    }

    fn only_if(&mut self, condition: Text, _: Likelihood) -> Option<()> {
        self.0.push(format!("if {condition}"));
        Some(())
    }

    fn call_stub(&mut self, stub: Stub, argument: Text) {
        self.0.push(format!("call {stub:?} {argument}"));
    }

    fn call_leaf(&mut self, leaf: Leaf, argument: Text) {
        self.0.push(format!("call {} {argument}", leaf.symbol().name));
    }
}

fn store(width: ReferenceWidth, decorators: Decorators) -> Vec<String> {
    let mut recorder = Recorder::default();
    BarrierSet::card_table(width).store_reference(&mut recorder, decorators, "base", "offset", "value");
    recorder.0
}

#[test]
fn a_reference_store_is_followed_by_its_card_mark() {
    let compressed = "store I32 Plain [base, offset] I32(ShiftRight(value, 0x3))";
    assert_eq!(store(Compressed, Decorators::PLAIN), [compressed, MARK]);
    assert_eq!(store(Full, Decorators::VOLATILE), ["store I64 Volatile [base, offset] value", MARK]);
}

#[test]
fn needless_card_marks_are_left_out() {
    let bare = ["store I64 Plain [base, offset] value"];
    for decorators in [Decorators::FRESH_OBJECT, Decorators::IS_NULL, Decorators::RAW] {
        assert_eq!(store(Full, decorators), bare);
    }
    assert_eq!(store(Compressed, Decorators::IN_NATIVE), bare);
}

#[test]
fn a_reference_load_only_decompresses() {
    let mut recorder = Recorder::default();
    let decorators = Decorators::ACQUIRE | Decorators::ON_WEAK;
    let value = BarrierSet::card_table(Compressed).load_reference(&mut recorder, decorators, "base", "offset");
    assert_eq!(value, "ShiftLeft(widen(old), 0x3)");
    assert_eq!(recorder.0, ["load I32 Acquire [base, offset]"]);
}

#[test]
fn atomic_updates_mark_cards_for_references_only() {
    let (barriers, recorder) = (BarrierSet::card_table(Full), &mut Recorder::default());
    barriers.compare_exchange_reference(recorder, Decorators::VOLATILE, "base", "offset", "expected", "value");
    barriers.exchange_reference(recorder, Decorators::RELEASE, "base", "offset", "value");
    barriers.fetch_add_primitive(recorder, Decorators::OPAQUE, Scalar::I32, "base", "offset", "value");
    let expected = [
        "compare_exchange I64 Volatile [base, offset] expected value",
        MARK,
        "exchange I64 Release [base, offset] value",
        MARK,
        "fetch_add I32 Opaque [base, offset] value",
    ];
    assert_eq!(recorder.0, expected);
}

#[test]
fn decorators_choose_the_barriers_of_g1() {
    use Barrier::{KeepAlive, Post, Pre};
    use Decorators as Is;
    let barriers = BarrierSet::g1(Compressed);
    let cases: [(Decorators, &[Barrier], &[Barrier]); 11] = [
        (Is::PLAIN, &[], &[Pre, Post]),
        (Is::IS_ARRAY | Is::VOLATILE | Is::NOT_NULL, &[], &[Pre, Post]),
        (Is::IS_NULL, &[], &[Pre]),
        (Is::DESTINATION_UNINITIALIZED, &[], &[Post]),
        (Is::FRESH_OBJECT, &[], &[]),
        (Is::IN_NATIVE, &[], &[]),
        (Is::RAW | Is::ON_WEAK, &[], &[]),
        (Is::ON_WEAK, &[KeepAlive], &[Pre, Post]),
        (Is::ON_PHANTOM, &[KeepAlive], &[Pre, Post]),
        (Is::ON_UNKNOWN, &[KeepAlive], &[Pre, Post]),
        (Is::ON_WEAK | Is::NO_KEEP_ALIVE | Is::IS_NULL, &[], &[]),
    ];
    for (decorators, of_load, of_store) in cases {
        let mut recorders: [Recorder; 4] = Default::default();
        barriers.load_reference(&mut recorders[0], decorators, "base", "offset");
        barriers.store_reference(&mut recorders[1], decorators, "base", "offset", "value");
        barriers.exchange_reference(&mut recorders[2], decorators, "base", "offset", "value");
        barriers.compare_exchange_reference(&mut recorders[3], decorators, "base", "offset", "expected", "value");
        assert_eq!(recorders.map(|recorder| recorder.1), [of_load, of_store, of_store, of_store], "{decorators:?}");
    }
}

#[test]
fn a_test_can_leave_one_barrier_out() {
    for (omitted, left) in [(Barrier::Pre, Barrier::Post), (Barrier::Post, Barrier::Pre)] {
        let (barriers, mut recorder) = (BarrierSet::g1(Full).without(omitted), Recorder::default());
        barriers.store_reference(&mut recorder, Decorators::PLAIN, "base", "offset", "value");
        assert_eq!(recorder.1, [left]);
    }
}
