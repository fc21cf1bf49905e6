//! Common runs of instructions, each with one handler, which spares the jumps between them.
//!
//! Fusing changes only the first byte of the run's first instruction. So every instruction keeps its operands, and a
//! branch may still lead into the middle.

use ibrik_classfile::BasicType;
use ibrik_heap::Decorators;

use super::{Handler, State};
use crate::interpreter::op::{Code, Op};

pub(super) struct Sequence {
    codes: &'static [Code],
    pub handler: Handler,
}

macro_rules! sequences {
    (@one [$($first:ident)+] $last:ident) => {{
        handler!($last, |it| {
            $(let Some(it) = it.step(Code::$first) else { return it.go(const { super::handler_of(Code::$first) }) };)+
            it.go(const { super::handler_of(Code::$last) })
        });
        Sequence { codes: &[$(Code::$first,)+ Code::$last], handler: $last }
    }};
    ($($firsts:tt => $($last:ident)+;)*) => { &[$($(sequences!(@one $firsts $last)),+),*] };
}

/// What follows the first instruction of a run is itself a run, or one instruction.
pub(super) const ALL: &[Sequence] = sequences! {
    [Load] => Load Constant GetInt GetReference GetByte PutInt PutReference IntAdd ArrayLength CheckCast Return
        InvokeDirect InvokeVirtual InvokeStatic InvokeInterface ByteArrayLoad IntArrayLoad ReferenceArrayLoad
        IfZero IfNotZero IfNull IfNotNull IfGreaterOrEqual;
    [Load Load] => Load Constant GetInt GetReference PutInt PutReference IntAdd ArrayLength InvokeDirect InvokeVirtual
        InvokeStatic InvokeInterface ByteArrayLoad IntArrayLoad ReferenceArrayLoad IfGreaterOrEqual;
    [Load Constant] => IntAdd IntAnd IfNotEqual;
    [Load GetReference] => Load Store Return InvokeDirect InvokeVirtual IfNull;
    [Load GetInt] => Load;
    [Store] => Load Goto;
    [Store Load] => Load Constant GetReference IfNull IfNotNull;
    [Constant] => Store IntAdd IntAnd IntSubtract Return IfEqual IfNotEqual Goto;
    [GetReference] => Load Store Return InvokeDirect InvokeVirtual IfNull;
    [GetInt] => Load;
    [Increment] => Goto;
    [Dup] => Store GetInt;
};

pub(in crate::interpreter) const LONGEST_SEQUENCE: usize = 3;

/// The instructions that a run can go on after.
const LEADERS: [Code; 7] =
    [Code::Load, Code::Store, Code::Constant, Code::Increment, Code::Dup, Code::GetInt, Code::GetReference];

impl State<'_> {
    /// Runs one of the [`LEADERS`] and stands at the next instruction, unless it would throw.
    #[inline(always)]
    unsafe fn step(self, code: Code) -> Option<Self> {
        // SAFETY: the type's promise.
        unsafe {
            // Reading it first lets the optimiser carry values from this instruction to that one in registers.
            let (pc, op) = (self.pc.add(1), (*self.pc.add(1)).get_published());
            let it = match code {
                Code::Load => self.load(1),
                Code::Store => self.store(1),
                Code::Constant => self.constant(),
                Code::Increment => self.increment(),
                Code::Dup => self.push(1, self.top(1)),
                Code::GetInt => self.try_get(BasicType::Int, Decorators::PLAIN)?,
                Code::GetReference => self.try_get(BasicType::Reference, Decorators::PLAIN)?,
                _ => unreachable!(),
            };
            Some(Self { pc, op, ..it })
        }
    }
}

/// The first byte of the run, or of the one instruction, that has these codes.
const fn byte_of(codes: &[Code]) -> usize {
    let (mut number, mut equal) = (0, 0);
    while codes.len() > 1 {
        let known = ALL[number].codes;
        if known.len() != codes.len() || known[equal] as u8 != codes[equal] as u8 {
            (number, equal) = (number + 1, 0);
        } else if equal + 1 == codes.len() {
            return Code::COUNT + number;
        } else {
            equal += 1;
        }
    }
    codes[0] as usize
}

/// By code, one more than its place among the leaders, or 0. Then by that and the next instruction's first byte, the first
/// byte of their run, or 0.
static FUSED: ([u8; 256], [[u8; 256]; LEADERS.len() + 1]) = {
    let (mut rows, mut bytes) = ([0; 256], [[0; 256]; LEADERS.len() + 1]);
    let mut number = 0;
    while number < LEADERS.len() {
        rows[LEADERS[number] as usize] = number as u8 + 1;
        number += 1;
    }
    number = 0;
    while number < ALL.len() {
        let (&first, rest) = ALL[number].codes.split_first().unwrap();
        assert!(rows[first as usize] != 0 && rest.len() < LONGEST_SEQUENCE);
        bytes[rows[first as usize] as usize][byte_of(rest)] = (Code::COUNT + number) as u8;
        number += 1;
    }
    (rows, bytes)
};

/// The first code of the run that an instruction's first byte names.
pub(in crate::interpreter) fn first_of_sequence(byte: u8) -> Code {
    ALL[usize::from(byte) - Code::COUNT].codes[0]
}

/// `op` as the start of the longest run that goes on with `next`.
#[inline]
pub(in crate::interpreter) fn fuse(op: Op, next: Op) -> Op {
    let row = &FUSED.1[usize::from(FUSED.0[op.code() as usize])];
    let mut candidates = [next.byte(), next.code() as u8].into_iter().map(|byte| row[usize::from(byte)]);
    candidates.find(|&byte| byte != 0).map_or(op, |byte| op.with_byte(byte))
}
