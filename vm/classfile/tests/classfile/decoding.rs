//! The decoder, and the inlining of subroutines.

use ibrik_classfile::bytecode::{BinaryOperation, Body, Condition, Instruction as I};
use ibrik_classfile::{BasicType, ClassFile, Error, Kind};
use proptest::prelude::*;

use crate::assembler::{Method, class_with, first_body, with};
use crate::verification::verdict;

fn decoded(code: &[u8]) -> Result<Body, Error> {
    first_body(&ClassFile::parse(&class_with(48, Method::new("()V", code)))?)
}

#[test]
fn normalises_instructions() {
    let cases: [(&[u8], I); 16] = [
        (&[2], I::Int(-1)),
        (&[16, 0x80], I::Int(-128)),
        (&[17, 0xFF, 0], I::Int(-256)),
        (&[41], I::Load(Kind::Double, 3)),
        (&[196, 58, 1, 0], I::Store(Kind::Reference, 256)),
        (&[196, 132, 1, 0, 0x80, 0], I::Increment(256, i16::MIN)),
        (&[132, 1, 0xFF], I::Increment(1, -1)),
        (&[85], I::ArrayStore(BasicType::Char)),
        (&[114], I::Binary(BinaryOperation::Remainder, Kind::Float)),
        (&[125], I::Binary(BinaryOperation::UnsignedShiftRight, Kind::Long)),
        (&[141], I::Convert(Kind::Float, BasicType::Double)),
        (&[143], I::Convert(Kind::Double, BasicType::Long)),
        (&[146], I::Convert(Kind::Int, BasicType::Char)),
        (&[150], I::Compare(Kind::Float, 1)),
        (&[162, 0, 0], I::IfCompare(Condition::GreaterOrEqual, 0)),
        (&[188, 7], I::NewArray(BasicType::Double)),
    ];
    for (code, expected) in cases {
        assert_eq!(decoded(code).unwrap().instructions, [expected]);
    }
}

#[test]
fn decodes_switches() {
    let switch = |opcode, operands: [i32; 6]| {
        decoded(&[vec![3, opcode, 0, 0], operands.map(i32::to_be_bytes).concat(), vec![0, 0, 177]].concat())
    };
    let dense = &switch(170, [29, i32::MAX - 2, i32::MAX, 27, 28, -1]).unwrap().switches[0];
    assert_eq!([i32::MIN, i32::MAX - 3, i32::MAX - 2, i32::MAX].map(|key| dense.target(key)), [4, 4, 2, 0]);
    let sparse = &switch(171, [29, 2, -5, 27, 9, 28]).unwrap().switches[0];
    assert_eq!((sparse.cases().collect::<Vec<_>>(), sparse.target(0)), (vec![(-5, 2), (9, 3)], 4));
    assert!(switch(171, [29, 2, 9, 27, 9, 28]).is_err());
    assert!(switch(170, [29, i32::MIN, i32::MAX, 27, 28, 29]).is_err());
}

#[test]
fn refuses_malformed_code() {
    let cases: [&[u8]; 6] = [&[202], &[17, 0], &[167, 0, 1], &[167, 255, 255], &[196, 0, 0, 0], &[169, 0]];
    for code in cases {
        assert!(matches!(decoded(code), Err(Error::Code { bci: 0, .. })), "{code:?}");
    }
}

#[test]
fn refuses_recursive_subroutines() {
    assert!(decoded(&[168, 0, 4, 177, 75, 168, 255, 255, 169, 0]).unwrap_err().to_string().contains("Recursive"));
}

#[test]
fn one_ret_may_leave_two_subroutines() {
    let body = decoded(&[168, 0, 4, 177, 75, 168, 0, 4, 177, 76, 169, 0]).unwrap();
    assert_eq!((body.instructions.last(), body.bcis[2]), (Some(&I::Goto(2)), 3));
}

#[test]
fn limits_the_growth_of_subroutines() {
    // Each subroutine calls the next one twice.
    let levels = (0..30).flat_map(|slot| [58, slot, 168, 0, 8, 168, 0, 5, 169, slot]);
    let code: Vec<_> = [168, 0, 4, 177].into_iter().chain(levels).chain([58, 30, 169, 30]).collect();
    assert!(decoded(&code).unwrap_err().to_string().contains("too large"));
}

#[derive(Clone, Debug)]
enum Statement {
    Trace(i8),
    Throw,
    Return,
    Catch(Vec<Statement>, Vec<Statement>),
    Finally(Vec<Statement>, Vec<Statement>),
}

fn programs() -> impl Strategy<Value = Vec<Statement>> {
    let leaf = prop_oneof![6 => any::<i8>().prop_map(Statement::Trace), 2 => Just(Statement::Throw), 1 => Just(Statement::Return)];
    let statement = leaf.prop_recursive(4, 24, 3, |inner| {
        let block = || prop::collection::vec(inner.clone(), 0..3);
        prop_oneof![
            1 => (block(), block()).prop_map(|(body, handler)| Statement::Catch(body, handler)),
            2 => (block(), block()).prop_map(|(body, cleanup)| Statement::Finally(body, cleanup)),
        ]
    });
    prop::collection::vec(statement, 1..4)
}

/// Fails with the statement that ends `block` abruptly. `Return` jumps straight out, past any cleanup.
fn evaluate<'a>(block: &'a [Statement], trace: &mut Vec<i16>) -> Result<(), &'a Statement> {
    block.iter().try_for_each(|statement| match statement {
        Statement::Trace(mark) => {
            trace.push((*mark).into());
            Ok(())
        }
        Statement::Throw | Statement::Return => Err(statement),
        Statement::Catch(body, handler) => match evaluate(body, trace) {
            Err(Statement::Throw) => evaluate(handler, trace),
            outcome => outcome,
        },
        Statement::Finally(body, cleanup) => match evaluate(body, trace) {
            Err(exit @ Statement::Return) => Err(exit),
            outcome => evaluate(cleanup, trace).and(outcome),
        },
    })
}

/// Compiles as old compilers did, with `finally` as a subroutine. The method's one `return` is at offset 3.
fn compile(block: &[Statement], slot: u8, method: &mut Method) {
    for statement in block {
        let start = method.code.len() as u16;
        match statement {
            Statement::Trace(mark) => method.code.extend([132, 0, *mark as u8]),
            Statement::Throw => method.code.extend([1, 191]),
            Statement::Return => method.code.extend(with(167, 3u16.wrapping_sub(start))),
            Statement::Catch(body, second) | Statement::Finally(body, second) => {
                method.code.push(0);
                compile(body, slot, method);
                let end = method.code.len() as u16;
                let is_catch = matches!(statement, Statement::Catch(..));
                let (jump, glue) = match is_catch {
                    true => (end, vec![167, 0, 0, 87]),
                    false => (end + 3, vec![168, 0, 14, 167, 0, 0, 58, slot, 168, 0, 6, 25, slot, 191, 58, slot + 1]),
                };
                method.handlers.push([start, end, jump + 3, 0]);
                method.code.extend(glue);
                compile(second, slot + 2, method);
                method.code.extend(if is_catch { vec![] } else { vec![169, slot + 1] });
                let goto = with(167, method.code.len() as u16 - jump);
                method.code[jump.into()..][..3].copy_from_slice(&goto);
            }
        }
    }
}

/// Whether `body` returns, and its trace.
fn run(body: &Body) -> (bool, Vec<i16>) {
    let (mut index, mut trace) = (0, vec![]);
    loop {
        index = match body.instructions[index as usize] {
            I::Return(_) => return (true, trace),
            I::Goto(target) => target,
            I::Throw => match body.handlers.iter().find(|handler| handler.covers(index)) {
                Some(handler) => handler.target,
                None => return (false, trace),
            },
            I::Increment(_, mark) => {
                trace.push(mark);
                index + 1
            }
            _ => index + 1,
        };
    }
}

/// Class files with nested subroutines, each with what `run` must give.
pub fn classes_with_subroutines() -> impl Strategy<Value = (Vec<u8>, (bool, Vec<i16>))> {
    programs().prop_map(|program| {
        let mut method = Method { max_locals: 16, ..Method::new("(I)V", &[167, 0, 4, 177]) };
        compile(&program, 1, &mut method);
        method.code.push(177);
        let mut trace = vec![];
        let returns = !matches!(evaluate(&program, &mut trace), Err(Statement::Throw));
        (class_with(48, method), (returns, trace))
    })
}

proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn inlined_subroutines_behave_like_their_source((bytes, expected) in classes_with_subroutines()) {
        prop_assert_eq!(run(&first_body(&ClassFile::parse(&bytes)?)?), expected);
        prop_assert_eq!(verdict(&bytes), Ok(()));
    }
}
