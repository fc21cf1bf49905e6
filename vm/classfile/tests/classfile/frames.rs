//! The analysis of frames.

use ibrik_classfile::bytecode::{Body, Condition, Handler, Instruction as I};
use ibrik_classfile::frames::SlotKind::{Double, Int, Long, Reference, Unusable};
use ibrik_classfile::frames::{Frames, analyze};
use ibrik_classfile::{ClassFile, Error, Kind};
use proptest::prelude::*;

use crate::assembler::Class;

fn body(instructions: &[I], handlers: &[[u32; 3]], max_locals: u16) -> Body {
    let handlers = handlers.iter().map(|&[start, end, target]| Handler { start, end, target, catch_type: 0 }).collect();
    let bcis = (0..instructions.len() as u16).collect();
    Body { instructions: instructions.into(), bcis, handlers, switches: vec![], max_stack: 6, max_locals }
}

fn analysed(body: &Body, descriptor: &str) -> Result<Frames, Error> {
    analyze(body, &ClassFile::parse(&Class::new(69).finish())?.pool, descriptor.as_bytes(), true)
}

#[test]
fn wide_values_take_two_slots_and_dead_locals_none() {
    let code = [I::Load(Kind::Long, 0), I::Load(Kind::Double, 3), I::Dup2X2, I::Return(Some(Kind::Double)), I::Nop];
    let frames = analysed(&body(&code, &[], 5), "(JLa;D)D").unwrap();
    assert_eq!(frames.frame_at(0).unwrap().locals, [Long, Unusable, Unusable, Double, Unusable]);
    assert_eq!(frames.frame_at(2).unwrap().locals, [Unusable; 5]);
    assert_eq!(frames.frame_at(3).unwrap().stack, [Double, Unusable, Long, Unusable, Double, Unusable]);
    assert_eq!((frames.blocks(), frames.frame_at(4)), (&[0, 4][..], None));
}

#[test]
fn handlers_keep_locals_alive() {
    let code = [I::Int(0), I::Store(Kind::Int, 0), I::Return(None), I::Load(Kind::Reference, 0), I::Throw];
    let frames = analysed(&body(&code, &[[1, 2, 3]], 1), "(La;)V").unwrap();
    assert_eq!(frames.blocks(), [0, 1, 2, 3]);
    assert_eq!([0, 1, 2].map(|index| frames.frame_at(index).unwrap().locals[0]), [Reference, Reference, Unusable]);
    assert_eq!([1, 3].map(|index| frames.frame_at(index).unwrap().stack), [[Int], [Reference]]);
    assert!(analysed(&body(&code, &[[1, 3, 3]], 1), "(La;)V").is_err());
}

#[test]
fn conflicting_stack_slots_are_unusable() {
    let code = [I::Int(0), I::Null, I::IfNull(5), I::Pop, I::Null, I::Return(None)];
    assert_eq!(analysed(&body(&code, &[], 0), "()V").unwrap().frame_at(5).unwrap().stack, [Unusable]);
}

#[test]
fn refuses_inconsistent_code() {
    let cases: [(&[I], &str); 9] = [
        (&[I::Pop], "underflow"),
        (&[I::Null; 7], "overflow"),
        (&[I::Null, I::Goto(0)], "height"),
        (&[I::Nop], "Falling off"),
        (&[I::Long(0), I::Pop], "Bad type"),
        (&[I::Int(0), I::Return(Some(Kind::Int))], "return type"),
        (&[I::Load(Kind::Long, 1), I::Return(None)], "number"),
        (&[I::Increment(0, 1), I::Return(None)], "before it is written"),
        (&[I::Null, I::Store(Kind::Reference, 1), I::Load(Kind::Long, 0), I::Return(None)], "Bad local"),
    ];
    for (code, expected) in cases {
        let message = analysed(&body(code, &[], 2), "(J)V").unwrap_err().to_string();
        assert!(message.contains(expected), "{message} instead of {expected}");
    }
}

#[test]
fn copes_with_thousands_of_locals_on_a_chain_of_back_edges() {
    const COUNT: u16 = 4000;
    let mut code: Vec<_> = (0..COUNT).flat_map(|slot| [I::Int(0), I::Store(Kind::Int, slot)]).collect();
    for slot in 0..COUNT {
        code.extend([I::Load(Kind::Int, slot), I::If(Condition::Equal, code.len() as u32 - 2)]);
    }
    code.push(I::Return(None));
    let frames = analysed(&body(&code, &[], COUNT), "()V").unwrap();
    assert_eq!(frames.live_locals(code.len() as u32 - 2).iter().count(), COUNT.into());
}

/// Random control flow over four int locals, with an empty stack wherever a jump lands.
fn tangles() -> impl Strategy<Value = Body> {
    const UNITS: u32 = 12;
    let unit = (0..5, 0..4u16, 0..=UNITS).prop_map(|(choice, slot, to)| match choice {
        0 => [I::Load(Kind::Int, slot), I::If(Condition::Less, 2 * to)],
        1 => [I::Nop, I::Goto(2 * to)],
        2 => [I::Increment(slot, 1), I::Nop],
        _ => [I::Int(0), I::Store(Kind::Int, slot)],
    });
    let ranges = prop::collection::vec((0..2 * UNITS, 1..8u32, 0..UNITS), 0..3);
    (prop::collection::vec(unit, UNITS as usize), ranges).prop_map(|(units, ranges)| {
        let (mut code, mut handlers) = ([units.concat(), vec![I::Return(None)]].concat(), vec![]);
        for (start, length, to) in ranges {
            handlers.push([start, (start + length).min(code.len() as u32), code.len() as u32]);
            code.extend([I::Pop, I::Goto(2 * to)]);
        }
        body(&code, &handlers, 4)
    })
}

/// Liveness by its definition: a search for a path to a read.
fn is_read_later(body: &Body, index: u32, slot: u16, seen: &mut [bool]) -> bool {
    let instruction = body.instructions[index as usize];
    let mut next: Vec<_> = body.handlers.iter().filter(|it| it.covers(index)).map(|it| it.target).collect();
    if instruction != I::Store(Kind::Int, slot) {
        next.extend(body.targets(index).chain(instruction.falls_through().then_some(index + 1)));
    }
    [I::Load(Kind::Int, slot), I::Increment(slot, 1)].contains(&instruction)
        || !std::mem::replace(&mut seen[index as usize], true)
            && next.iter().any(|&to| is_read_later(body, to, slot, seen))
}

proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn liveness_matches_its_definition(body in tangles()) {
        let frames = analysed(&body, "(IIII)V")?;
        let mut cursor = frames.live_locals(0);
        for index in (0..body.instructions.len() as u32).filter(|&index| frames.is_reachable(index)) {
            cursor.seek(index);
            let locals = frames.frame_at(index).unwrap().locals;
            for slot in 0..4 {
                let expected = is_read_later(&body, index, slot, &mut [false; 32]).then_some(Kind::Int);
                prop_assert_eq!((cursor.get(slot), locals[usize::from(slot)].kind()), (expected, expected));
            }
        }
    }
}
