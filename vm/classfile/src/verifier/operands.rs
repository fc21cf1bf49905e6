//! The static constraints on an instruction's operands, which hold even where it is unreachable.

use super::{Failure, require};
use crate::bytecode::Instruction as I;
use crate::values::{self, Beliefs};
use crate::{ClassFile, Code, Constant, Error, FieldType, MemberKind, MethodDescriptor};

const LDC2_W: u8 = 20;
const WRONG_CONSTANT: &str = "Illegal type at constant pool entry";

/// Checks `instruction`, which was decoded from the bytes at `bci`.
pub(super) fn check<E>(class: &ClassFile, code: &Code, instruction: I, bci: usize) -> Result<(), Failure<E>> {
    let (pool, major, bytes) = (&class.pool, class.version.major, &code.bytes[bci..]);
    let local =
        |slot: u16, size: u16| require(size <= code.max_locals.saturating_sub(slot), "Illegal local variable number");
    let dimensions = |index| pool.class_name(index).map(|name| FieldType::parse(name).map_or(0, FieldType::dimensions));
    let callable = |name: &[u8]| {
        let is_constructor_call = name == b"<init>" && matches!(instruction, I::InvokeSpecial(_));
        require(is_constructor_call || !name.starts_with(b"<"), "Illegal call to internal method")
    };
    match instruction {
        I::Load(kind, slot) | I::Store(kind, slot) => local(slot, kind.slots()),
        I::Increment(slot, _) => local(slot, 1),
        I::Ldc(index) => {
            let is_too_new = major < 49 && pool.class_name(index).is_ok();
            require((pool.loadable_kind(index)?.slots() == 2) == (bytes[0] == LDC2_W) && !is_too_new, WRONG_CONSTANT)
        }
        I::Switch(_) => {
            require(major >= 51 || bytes[1..4 - bci % 4].iter().all(|&it| it == 0), "Nonzero padding in switch")
        }
        I::GetStatic(index) | I::PutStatic(index) | I::GetField(index) | I::PutField(index) | I::WithField(index) => {
            let field = pool.member_ref(index)?;
            require(field.kind == MemberKind::Field && dimensions(field.class)? == 0, WRONG_CONSTANT)
        }
        I::InvokeVirtual(index) | I::InvokeSpecial(index) | I::InvokeStatic(index) => {
            let method = pool.member_ref(index)?;
            let may_be_interface = major >= 52 && !matches!(instruction, I::InvokeVirtual(_));
            let is_interface = method.kind == MemberKind::InterfaceMethod;
            require(method.kind == MemberKind::Method || is_interface && may_be_interface, WRONG_CONSTANT)?;
            callable(method.name)
        }
        I::InvokeInterface(index) => {
            let method = pool.member_ref(index)?;
            require(method.kind == MemberKind::InterfaceMethod, WRONG_CONSTANT)?;
            let slots = MethodDescriptor::parse(method.descriptor)?.parameter_slots + 1;
            require(u16::from(bytes[3]) == slots && bytes[4] == 0, "Inconsistent operands of invokeinterface")?;
            callable(method.name)
        }
        I::InvokeDynamic(index) => {
            let Constant::InvokeDynamic(site) = pool.get(index)? else { return Err(WRONG_CONSTANT.into()) };
            require(bytes[3..5] == [0, 0], "Third and fourth operand bytes of invokedynamic must be zero")?;
            callable(site.name)
        }
        I::New(index) => require(dimensions(index)? == 0, "Illegal new instruction"),
        I::DefaultValue(index) => require(dimensions(index)? == 0, "Illegal defaultvalue of an array type"),
        I::NewReferenceArray(index) => require(dimensions(index)? < 255, "Array with too many dimensions"),
        I::NewMultiArray(index, count) => {
            require(dimensions(index)? >= count.into(), "Illegal dimension in multianewarray")
        }
        I::CheckCast(index) | I::InstanceOf(index) => Ok(pool.class_name(index).map(drop)?),
        _ => Ok(()),
    }
}

/// Checks that `instruction` makes and changes values only in their own way, and nothing else in that way.
pub(super) fn check_value_use<E>(
    class: &ClassFile,
    beliefs: &Beliefs,
    instruction: I,
    in_constructor: bool,
) -> Result<(), Failure<E>> {
    let lists = |index| class.pool.class_name(index).map(|name| beliefs.lists(name));
    let lists_holder = |index| lists(class.pool.member_ref(index)?.class);
    match instruction {
        I::DefaultValue(_) | I::WithField(_) if class.version.major < values::FIRST_MAJOR => {
            Err(Error::Format("defaultvalue and withfield need class file version 55").into())
        }
        I::DefaultValue(index) => require(lists(index)?, "Illegal defaultvalue of a class that is not a value type"),
        I::WithField(index) => require(lists_holder(index)?, "Illegal withfield on a class that is not a value type"),
        I::New(index) => require(!lists(index)?, "Illegal new of a value type"),
        I::PutField(index) => require(in_constructor || !lists_holder(index)?, "Illegal putfield on a value type"),
        _ => Ok(()),
    }
}
