//! The machine code of each barrier and each memory order, compared with the files of `vm/jit/snapshots`.
//! `UPDATE_EXPECT=1 cargo test -p ibrik-jit` rewrites them.

extern crate std;

use alloc::format;
use alloc::string::String;

use cranelift_codegen::ir::InstBuilder;
use expect_test::expect_file;
use ibrik_heap::{BarrierSet, Decorators, Machine, ReferenceWidth, Scalar};

use super::architecture::{AARCH64, Architecture, X86_64};
use super::emitter::Emitter;
use super::machine::Operand;
use super::{JAVA, Target, WORD, signature};

const ARCHITECTURES: [(&str, &Architecture); 2] = [("x86_64", &X86_64), ("aarch64", &AARCH64)];
const FIELD: u64 = 16;

/// Addresses and offsets that change from build to build get round numbers.
fn target(architecture: &'static Architecture, barriers: BarrierSet, is_multiprocessor: bool) -> Target {
    let mut target = Target::new(architecture, &[], true, barriers, is_multiprocessor);
    (target.cpu_word, target.stub_argument) = (0x20, 0x40);
    target.locate = |symbol| match symbol.name {
        "is_marking" => 0x1000,
        "logs" => 0x2000,
        "hand_over" => 0x3000,

        other => panic!("{other} has no address"),
    };
    target
}

/// A routine of a base, a value and another word, which returns what `body` gives.
fn routine(target: &Target, title: &str, body: impl FnOnce(&mut Emitter, [Operand; 3]) -> Option<Operand>) -> String {
    let (_, listing) = target.compile_routine(signature(JAVA, [WORD; 3], None), true, |code| {
        let parameters = [0, 1, 2].map(|position| code.in_register(code.parameter(position)));
        let result = body(code, parameters).map(|result| code.materialize(result));
        let result_type = result.map(|result| code.func.dfg.value_type(result));
        code.func.signature = signature(JAVA, [WORD; 3], result_type);
        code.ins().return_(result.as_slice());
    });
    format!("{title}:\n{listing}\n")
}

fn check(name: &str, text: &str) {
    expect_file![format!("{}/snapshots/{name}.txt", env!("CARGO_MANIFEST_DIR"))].assert_eq(text);
}

fn references(target: &mut Target) -> String {
    let (barriers, mut text, mut address) = (target.barriers, String::new(), 0x10000);
    let installed = target.generate_stubs(true, |stub, _, listing| {
        address += 0x1000;
        text += &format!("Stub {stub:?}, at {address:#x}:\n{listing}\n");
        Ok(address)
    });
    assert_eq!(installed, Ok(()));
    for (title, decorators) in [
        ("Store", Decorators::PLAIN),
        ("Volatile store", Decorators::VOLATILE),
        ("Store of what is not null", Decorators::NOT_NULL),
        ("Store of null", Decorators::IS_NULL),
        ("First store into a field", Decorators::DESTINATION_UNINITIALIZED),
        ("Store into a fresh object", Decorators::FRESH_OBJECT),
    ] {
        text += &routine(target, title, |code, [base, value, _]| {
            let value = if decorators == Decorators::IS_NULL { code.constant(0) } else { value };
            let offset = code.constant(FIELD);
            barriers.store_reference(code, decorators, base, offset, value);
            None
        });
    }
    for (title, decorators) in [
        ("Load", Decorators::PLAIN),
        ("Load of a referent", Decorators::ON_WEAK),
        ("Load of a referent that is only compared", Decorators::ON_WEAK | Decorators::NO_KEEP_ALIVE),
        ("Load of unknown strength, at any offset", Decorators::ON_UNKNOWN),
    ] {
        text += &routine(target, title, |code, [base, offset, _]| {
            let offset = if decorators == Decorators::ON_UNKNOWN { offset } else { code.constant(FIELD) };
            Some(barriers.load_reference(code, decorators, base, offset))
        });
    }
    text += &routine(target, "Exchange", |code, [base, value, _]| {
        let offset = code.constant(FIELD);
        Some(barriers.exchange_reference(code, Decorators::VOLATILE, base, offset, value))
    });
    text + &routine(target, "Compare and exchange", |code, [base, value, expected]| {
        let offset = code.constant(FIELD);
        Some(barriers.compare_exchange_reference(code, Decorators::VOLATILE, base, offset, expected, value))
    })
}

fn primitives(target: &Target) -> String {
    let (barriers, mut text) = (target.barriers, String::new());
    for (title, decorators, scalar) in [
        ("Plain", Decorators::PLAIN, Scalar::I64),
        ("Opaque", Decorators::OPAQUE, Scalar::I64),
        ("Volatile", Decorators::VOLATILE, Scalar::I64),
        ("Untrusted boolean", Decorators::MASK_BOOLEAN, Scalar::I8),
    ] {
        text += &load(target, title, decorators, scalar);
        text += &store(target, title, decorators, scalar);
    }
    text += &load(target, "Acquire", Decorators::ACQUIRE, Scalar::I64);
    text += &store(target, "Release", Decorators::RELEASE, Scalar::I64);
    let volatile = Decorators::VOLATILE;
    text += &routine(target, "Atomic add", |code, [base, value, _]| {
        let offset = code.constant(FIELD);
        Some(barriers.fetch_add_primitive(code, volatile, Scalar::I64, base, offset, value))
    });
    text += &routine(target, "Exchange", |code, [base, value, _]| {
        let offset = code.constant(FIELD);
        Some(barriers.exchange_primitive(code, volatile, Scalar::I64, base, offset, value))
    });
    text += &routine(target, "Compare and exchange", |code, [base, value, expected]| {
        let offset = code.constant(FIELD);
        Some(barriers.compare_exchange_primitive(code, volatile, Scalar::I64, base, offset, (expected, value)))
    });
    for (title, decorators) in
        [("Acquire fence", Decorators::ACQUIRE), ("Release fence", Decorators::RELEASE), ("Full fence", volatile)]
    {
        text += &routine(target, title, |code, _| code.fence(decorators).map(|value| code.in_register(value)));
    }
    text
}

fn load(target: &Target, title: &str, decorators: Decorators, scalar: Scalar) -> String {
    routine(target, &format!("{title} load"), |code, [base, ..]| {
        let offset = code.constant(FIELD);
        Some(target.barriers.load_primitive(code, decorators, scalar, base, offset))
    })
}

fn store(target: &Target, title: &str, decorators: Decorators, scalar: Scalar) -> String {
    routine(target, &format!("{title} store"), |code, [base, value, _]| {
        let value = if scalar == Scalar::I64 { value } else { code.narrow(value, scalar) };
        let offset = code.constant(FIELD);
        target.barriers.store_primitive(code, decorators, scalar, base, offset, value);
        None
    })
}

#[test]
fn barriers_have_their_recorded_code() {
    for (name, architecture) in ARCHITECTURES {
        for (bits, width) in [(32, ReferenceWidth::Compressed), (64, ReferenceWidth::Full)] {
            for (set, barriers) in [("card-table", BarrierSet::card_table(width)), ("g1", BarrierSet::g1(width))] {
                check(&format!("{name}/{set}-{bits}"), &references(&mut target(architecture, barriers, true)));
            }
        }
    }
}

#[test]
fn memory_orders_have_their_recorded_code() {
    let barriers = BarrierSet::card_table(ReferenceWidth::Compressed);
    for (name, architecture) in ARCHITECTURES {
        for (cpus, is_multiprocessor) in [("one-cpu", false), ("several-cpus", true)] {
            check(&format!("{name}/orders-{cpus}"), &primitives(&target(architecture, barriers, is_multiprocessor)));
        }
    }
}
