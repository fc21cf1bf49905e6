//! What each instruction requires of the frame, and what it does to it.

use super::types::Type;
use super::{Hierarchy, Verdict, Verifier, require};
use crate::bytecode::Instruction;
use crate::{BasicType, Constant, FieldType, Kind};

pub(super) const BAD_OPERAND: &str = "Bad type on operand stack";
const BAD_LOCAL: &str = "Bad local variable type";

impl<H: Hierarchy> Verifier<'_, '_, H> {
    pub(super) fn push(&mut self, value: Type) -> Verdict<H> {
        self.frame.stack.push(value);
        if value.is_wide() {
            self.frame.stack.push(Type::Top);
        }
        require(self.frame.stack.len() <= self.body.max_stack.into(), "Operand stack overflow")
    }

    pub(super) fn pop_slot(&mut self) -> Verdict<H, Type> {
        Ok(self.frame.stack.pop().ok_or("Operand stack underflow")?)
    }

    /// Pops a value that can be assigned to `expected`, and returns its own type.
    pub(super) fn pop(&mut self, expected: Type) -> Verdict<H, Type> {
        if expected.is_wide() {
            self.pop_slot()?;
        }
        let value = self.pop_slot()?;
        require(self.types.is_assignable(value, expected)?, BAD_OPERAND).map(|()| value)
    }

    fn pop_if(&mut self, accepts: impl FnOnce(Type) -> bool) -> Verdict<H, Type> {
        let value = self.pop_slot()?;
        require(accepts(value), BAD_OPERAND).map(|()| value)
    }

    fn pop_reference(&mut self) -> Verdict<H> {
        self.pop_if(Type::is_reference).map(drop)
    }

    /// Pops `operands`, given from the deepest up.
    fn consume(&mut self, operands: &[Type]) -> Verdict<H> {
        operands.iter().rev().try_for_each(|&operand| self.pop(operand).map(drop))
    }

    fn apply(&mut self, operands: &[Type], result: Type) -> Verdict<H> {
        self.consume(operands)?;
        self.push(result)
    }

    /// Pops an index and an array of `element`, and returns the type of its components.
    fn pop_element(&mut self, element: BasicType) -> Verdict<H, Type> {
        self.pop(Type::Int)?;
        let component = match (self.pop_slot()?, element) {
            (Type::Null, BasicType::Reference) => Some(Type::Null),
            (array, BasicType::Reference) => array.component(),
            (Type::Null, _) | (Type::Primitives(BasicType::Boolean, 1), BasicType::Byte) => Some(element.into()),
            (array, _) => (array == Type::Primitives(element, 1)).then_some(element.into()),
        };
        Ok(component.ok_or(BAD_OPERAND)?)
    }

    pub(super) fn execute(&mut self, instruction: Instruction) -> Verdict<H> {
        use Instruction as I;
        use Type::Int;
        // Inlining has turned `jsr` and `ret` into other instructions, but their bytes tell what they were.
        let bci = self.body.bcis[self.index as usize];
        let bytes = &self.code.bytes[bci.into()..];
        match instruction {
            I::Nop => Ok(()),
            I::Null => self.push(match bytes {
                [168, ..] => Type::ReturnAddress(u32::from(bci) + 3),
                [201, ..] => Type::ReturnAddress(u32::from(bci) + 5),
                _ => Type::Null,
            }),
            I::Goto(target) => match *bytes {
                [169, slot, ..] => self.return_from_subroutine(slot.into(), target),
                [196, 169, high, low, ..] => self.return_from_subroutine(u16::from_be_bytes([high, low]), target),
                _ => Ok(()),
            },
            I::Int(_) => self.push(Int),
            I::Long(_) => self.push(Type::Long),
            I::Float(_) => self.push(Type::Float),
            I::Double(_) => self.push(Type::Double),
            I::Ldc(index) => self.constant_type(index).and_then(|constant| self.push(constant)),
            I::Load(kind, slot) => {
                let value = self.frame.local(slot.into());
                require(if kind == Kind::Reference { value.is_reference() } else { value == kind.into() }, BAD_LOCAL)?;
                self.push(value)
            }
            I::Store(kind, slot) => {
                let value = match kind {
                    Kind::Reference => self.pop_if(|it| it.is_reference() || matches!(it, Type::ReturnAddress(_)))?,
                    _ => self.pop(kind.into())?,
                };
                self.frame.store(slot.into(), value);
                Ok(())
            }
            I::Increment(slot, _) => require(self.frame.local(slot.into()) == Int, BAD_LOCAL),
            I::ArrayLoad(element) => self.pop_element(element).and_then(|component| self.push(component)),
            I::ArrayStore(element) => self.pop(element.into()).and_then(|_| self.pop_element(element)).map(drop),
            I::Pop | I::Pop2 | I::Dup | I::DupX1 | I::DupX2 | I::Dup2 | I::Dup2X1 | I::Dup2X2 | I::Swap => {
                instruction.shuffle().map_or(Ok(()), |(count, order)| self.shuffle(count, order))
            }
            I::Binary(operation, kind) => {
                self.apply(&[kind.into(), if operation.is_shift() { Int } else { kind.into() }], kind.into())
            }
            I::Negate(kind) => self.apply(&[kind.into()], kind.into()),
            I::Convert(from, to) => self.apply(&[from.into()], to.into()),
            I::Compare(kind, _) => self.apply(&[kind.into(); 2], Int),
            I::If(..) | I::Switch(_) => self.consume(&[Int]),
            I::IfCompare(..) => self.consume(&[Int, Int]),
            I::IfSame(_) | I::IfNotSame(_) => self.pop_reference().and_then(|()| self.pop_reference()),
            I::IfNull(_) | I::IfNotNull(_) | I::MonitorExit => self.pop_reference(),
            I::MonitorEnter => {
                let object = self.pop_if(Type::is_reference)?;
                require(!self.types.is_value(object), "Illegal monitorenter on a value type")
            }
            I::Return(kind) => {
                require(kind == self.descriptor.result.basic_type.kind(), "Bad return type")?;
                require(!self.frame.this_is_uninitialized, "Constructor must call super() or this() before return")?;
                let result = kind.map(|_| self.types.of_field(self.descriptor.result));
                self.consume(result.as_slice())
            }
            I::GetStatic(index) | I::PutStatic(index) | I::GetField(index) | I::PutField(index) => {
                self.access_field(instruction, index)
            }
            I::InvokeVirtual(index) | I::InvokeSpecial(index) | I::InvokeStatic(index) | I::InvokeInterface(index) => {
                self.invoke(instruction, index)
            }
            I::InvokeDynamic(index) => self.call(self.class.pool.dynamic(index)?.descriptor, |_| Ok(())),
            I::New(_) => {
                // An object left over from an earlier pass through here must not be initialised along with this one.
                let object = Type::Uninitialized(self.index);
                self.frame.replace(object, Type::Top);
                self.push(object)
            }
            I::DefaultValue(index) => {
                let value = self.types.of_class(index)?;
                self.push(value)
            }
            I::WithField(index) => self.with_field(index),
            I::NewArray(element) => self.apply(&[Int], Type::Primitives(element, 1)),
            I::NewReferenceArray(index) => {
                let array = self.types.of_class(index)?.array().ok_or("Array with too many dimensions")?;
                self.apply(&[Int], array)
            }
            I::NewMultiArray(index, dimensions) => {
                let array = self.types.of_class(index)?;
                self.apply(&[Int; 255][..dimensions.into()], array)
            }
            I::ArrayLength => self.pop_if(|it| it == Type::Null || it.dimensions() > 0).and_then(|_| self.push(Int)),
            I::Throw => self.consume(&[Type::THROWABLE]),
            I::CheckCast(index) => {
                let target = self.types.of_class(index)?;
                self.apply(&[Type::OBJECT], target)
            }
            I::InstanceOf(_) => self.apply(&[Type::OBJECT], Int),
        }
    }

    fn return_from_subroutine(&self, slot: u16, target: u32) -> Verdict<H> {
        let expected = Type::ReturnAddress(self.body.bcis[target as usize].into());
        require(self.frame.local(slot.into()) == expected, "Register does not contain return address")
    }

    fn shuffle(&mut self, count: usize, order: &[usize]) -> Verdict<H> {
        let mut slots = [Type::Top; 4];
        for slot in slots[..count].iter_mut().rev() {
            *slot = self.pop_slot()?;
        }
        // `Top` may move only as the second half of a value, and the slots move in two groups that must not part them.
        let split = order.first().copied().unwrap_or(0);
        let is_whole = |at: usize| slots[at] != Type::Top || at != 0 && at != split && slots[at - 1].is_wide();
        require((0..count).all(is_whole), BAD_OPERAND)?;
        self.frame.stack.extend(order.iter().map(|&from| slots[from]));
        require(self.frame.stack.len() <= self.body.max_stack.into(), "Operand stack overflow")
    }

    fn constant_type(&mut self, index: u16) -> Verdict<H, Type> {
        Ok(match self.class.pool.get(index)? {
            Constant::String(_) => Type::STRING,
            Constant::Class(_) => Type::CLASS,
            Constant::MethodHandle(_) => Type::METHOD_HANDLE,
            Constant::MethodType(_) => Type::METHOD_TYPE,
            Constant::Dynamic(dynamic) => self.types.of_field(FieldType::parse(dynamic.descriptor)?),
            _ => self.class.pool.loadable_kind(index)?.into(),
        })
    }
}
