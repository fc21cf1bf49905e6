//! Translates decoded bytecode to the interpreter's instructions, one for one, so that indices stay the same.

use alloc::boxed::Box;
use alloc::vec::Vec;

use ibrik_classfile::bytecode::{BinaryOperation, Body, Condition, Instruction};
use ibrik_classfile::{BasicType, Constant, Kind};

use super::execute::fuse;
use super::op::{Code, Op, OpCell, Symbolic};
use super::profile::Allocator;
use crate::{Class, Method};

pub(super) fn translate(method: &Method, body: &Body, sites: &mut Allocator) -> Box<[OpCell]> {
    let mut ops: Vec<Op> =
        (0..).zip(&body.instructions).map(|(index, &each)| single(method, index, each, sites)).collect();
    for index in (1..ops.len()).rev() {
        ops[index - 1] = fuse(ops[index - 1], ops[index]);
    }
    ops.into_iter().map(OpCell::new).collect()
}

fn single(method: &Method, index: u32, instruction: Instruction, sites: &mut Allocator) -> Op {
    let plain = |code| Op::new(code, 0, 0, 0);
    let with = |code, b: u32| Op::new(code, 0, 0, b);
    let by_size = |kind: Kind, one, two, slot: u16| with(if kind.slots() == 1 { one } else { two }, slot.into());
    let symbolic = |kind: Symbolic, a, entry: u16| Op::new(Code::Unresolved, kind as u8, a, entry.into());
    if let Some(target) = instruction.target() {
        let site = if matches!(instruction, Instruction::Goto(_)) { 0 } else { sites.counters() };
        return Op::new(branch(instruction), 0, site, target.wrapping_sub(index));
    }
    match instruction {
        Instruction::Null => with(Code::Constant, 0),
        Instruction::Int(value) => with(Code::Constant, value as u32),
        Instruction::Long(value) => with(Code::LongConstant, value as u32),
        Instruction::Float(value) => with(Code::Constant, (value as f32).to_bits()),
        Instruction::Double(value) => with(Code::DoubleConstant, (value as f32).to_bits()),
        Instruction::Ldc(entry) => match method.class().pool().get(entry) {
            Ok(Constant::Integer(value)) => with(Code::Constant, value as u32),
            Ok(Constant::Float(value)) => with(Code::Constant, value.to_bits()),
            _ => symbolic(Symbolic::Constant, 0, entry),
        },
        Instruction::Load(kind, slot) => by_size(kind, Code::Load, Code::Load2, slot),
        Instruction::Store(kind, slot) => by_size(kind, Code::Store, Code::Store2, slot),
        Instruction::Increment(slot, amount) => Op::new(Code::Increment, 0, amount as u16, slot.into()),
        Instruction::ArrayLoad(BasicType::Reference) => Op::new(Code::ReferenceArrayLoad, 0, sites.arrays(), 0),
        Instruction::ArrayStore(BasicType::Reference) => Op::new(Code::ReferenceArrayStore, 0, sites.arrays(), 0),
        Instruction::ArrayLoad(element) => plain(match element {
            BasicType::Boolean | BasicType::Byte => Code::ByteArrayLoad,
            BasicType::Char => Code::CharArrayLoad,
            BasicType::Short => Code::ShortArrayLoad,
            BasicType::Int | BasicType::Float => Code::IntArrayLoad,
            _ => Code::LongArrayLoad,
        }),
        Instruction::ArrayStore(element) => plain(match element {
            BasicType::Boolean | BasicType::Byte => Code::ByteArrayStore,
            BasicType::Char | BasicType::Short => Code::ShortArrayStore,
            BasicType::Int | BasicType::Float => Code::IntArrayStore,
            _ => Code::LongArrayStore,
        }),
        Instruction::Pop => plain(Code::Pop),
        Instruction::Pop2 => plain(Code::Pop2),
        Instruction::Dup => plain(Code::Dup),
        Instruction::DupX1 => plain(Code::DupX1),
        Instruction::DupX2 => plain(Code::DupX2),
        Instruction::Dup2 => plain(Code::Dup2),
        Instruction::Dup2X1 => plain(Code::Dup2X1),
        Instruction::Dup2X2 => plain(Code::Dup2X2),
        Instruction::Swap => plain(Code::Swap),
        Instruction::Binary(operation, kind) => plain(binary(operation, kind)),
        Instruction::Negate(kind) => Op::new(Code::Negate, kind as u8, 0, 0),
        Instruction::Convert(Kind::Int, BasicType::Long) => plain(Code::IntToLong),
        Instruction::Convert(Kind::Long, BasicType::Int) => plain(Code::LongToInt),
        Instruction::Convert(Kind::Int, BasicType::Byte) => plain(Code::IntToByte),
        Instruction::Convert(Kind::Int, BasicType::Char) => plain(Code::IntToChar),
        Instruction::Convert(from, to) => Op::new(Code::Convert, from as u8, 0, to.letter().into()),
        Instruction::Compare(Kind::Float, unordered) => with(Code::FloatCompare, unordered as u32),
        Instruction::Compare(Kind::Double, unordered) => with(Code::DoubleCompare, unordered as u32),
        Instruction::Compare(..) => plain(Code::LongCompare),
        Instruction::Switch(table) => with(Code::Switch, table),
        Instruction::Return(_) if method.may_need_freeze() => plain(Code::ReturnFrozen),
        Instruction::Return(_) if method.narrows_result() => Op::new(Code::ReturnNarrowed, method.result() as u8, 0, 0),
        Instruction::Return(kind) => Op::new(Code::Return, kind.map_or(0, Kind::slots) as u8, 0, 0),
        Instruction::GetStatic(entry) => symbolic(Symbolic::GetStatic, 0, entry),
        Instruction::PutStatic(entry) => symbolic(Symbolic::PutStatic, 0, entry),
        Instruction::GetField(entry) => symbolic(Symbolic::GetField, 0, entry),
        Instruction::PutField(entry) => symbolic(Symbolic::PutField, 0, entry),
        Instruction::InvokeVirtual(entry) => symbolic(Symbolic::InvokeVirtual, sites.types(), entry),
        Instruction::InvokeInterface(entry) => symbolic(Symbolic::InvokeInterface, sites.types(), entry),
        Instruction::InvokeSpecial(entry) => symbolic(Symbolic::InvokeSpecial, sites.counters(), entry),
        Instruction::InvokeStatic(entry) => symbolic(Symbolic::InvokeStatic, sites.counters(), entry),
        Instruction::InvokeDynamic(entry) => symbolic(Symbolic::InvokeDynamic, sites.counters(), entry),
        Instruction::New(entry) => symbolic(Symbolic::New, 0, entry),
        Instruction::DefaultValue(entry) => symbolic(Symbolic::DefaultValue, 0, entry),
        Instruction::WithField(entry) => symbolic(Symbolic::WithField, 0, entry),
        Instruction::NewArray(element) => with(
            Code::NewArray,
            Class::primitive(element).existing_array_class().expect("it is made at start").address(),
        ),
        Instruction::NewReferenceArray(entry) => symbolic(Symbolic::NewReferenceArray, 0, entry),
        Instruction::NewMultiArray(entry, lengths) => symbolic(Symbolic::NewMultiArray, lengths.into(), entry),
        Instruction::CheckCast(entry) => symbolic(Symbolic::CheckCast, sites.types(), entry),
        Instruction::InstanceOf(entry) => symbolic(Symbolic::InstanceOf, sites.types(), entry),
        Instruction::ArrayLength => plain(Code::ArrayLength),
        Instruction::Throw => plain(Code::Throw),
        Instruction::MonitorEnter => plain(Code::MonitorEnter),
        Instruction::MonitorExit => plain(Code::MonitorExit),
        _ => plain(Code::Nop),
    }
}

fn branch(instruction: Instruction) -> Code {
    let by_condition = |condition| match condition {
        Condition::Equal => (Code::IfZero, Code::IfEqual),
        Condition::NotEqual => (Code::IfNotZero, Code::IfNotEqual),
        Condition::Less => (Code::IfNegative, Code::IfLess),
        Condition::GreaterOrEqual => (Code::IfNotNegative, Code::IfGreaterOrEqual),
        Condition::Greater => (Code::IfPositive, Code::IfGreater),
        Condition::LessOrEqual => (Code::IfNotPositive, Code::IfLessOrEqual),
    };
    match instruction {
        Instruction::If(condition, _) => by_condition(condition).0,
        Instruction::IfCompare(condition, _) => by_condition(condition).1,
        Instruction::IfSame(_) => Code::IfSame,
        Instruction::IfNotSame(_) => Code::IfNotSame,
        Instruction::IfNull(_) => Code::IfNull,
        Instruction::IfNotNull(_) => Code::IfNotNull,
        _ => Code::Goto,
    }
}

fn binary(operation: BinaryOperation, kind: Kind) -> Code {
    use Code::*;
    let [int, long, float, double] = match operation {
        BinaryOperation::Add => [IntAdd, LongAdd, FloatAdd, DoubleAdd],
        BinaryOperation::Subtract => [IntSubtract, LongSubtract, FloatSubtract, DoubleSubtract],
        BinaryOperation::Multiply => [IntMultiply, LongMultiply, FloatMultiply, DoubleMultiply],
        BinaryOperation::Divide => [IntDivide, LongDivide, FloatDivide, DoubleDivide],
        BinaryOperation::Remainder => [IntRemainder, LongRemainder, FloatRemainder, DoubleRemainder],
        BinaryOperation::ShiftLeft => [IntShiftLeft, LongShiftLeft, Nop, Nop],
        BinaryOperation::ShiftRight => [IntShiftRight, LongShiftRight, Nop, Nop],
        BinaryOperation::UnsignedShiftRight => [IntUnsignedShiftRight, LongUnsignedShiftRight, Nop, Nop],
        BinaryOperation::And => [IntAnd, LongAnd, Nop, Nop],
        BinaryOperation::Or => [IntOr, LongOr, Nop, Nop],
        BinaryOperation::Xor => [IntXor, LongXor, Nop, Nop],
    };
    match kind {
        Kind::Int => int,
        Kind::Long | Kind::Reference => long,
        Kind::Float => float,
        Kind::Double => double,
    }
}

impl Method {
    /// Whether a return cuts its int down to the result type. The JDK's compiler never returns more than fits.
    pub fn narrows_result(&self) -> bool {
        self.result().kind() == Some(Kind::Int) && self.result() != BasicType::Int && !self.class().is_trusted()
    }
}
