//! The normalised instruction set.

use crate::{BasicType, Kind};

/// One instruction. A `u32` is a branch target, and a `u16` a local's slot or else a pool index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instruction {
    Nop,
    Null,
    Int(i32),
    /// The long 0 or 1.
    Long(i32),
    /// The float 0, 1 or 2: the number, not its bits.
    Float(i32),
    /// The double 0 or 1.
    Double(i32),
    /// `ldc`, `ldc_w` or `ldc2_w`: the constant's type tells how many slots it takes.
    Ldc(u16),
    Load(Kind, u16),
    Store(Kind, u16),
    /// Adds the amount to an int local.
    Increment(u16, i16),
    /// `Byte` stands for byte and boolean arrays alike.
    ArrayLoad(BasicType),
    /// `Byte` stands for byte and boolean arrays alike.
    ArrayStore(BasicType),
    Pop,
    Pop2,
    Dup,
    DupX1,
    DupX2,
    Dup2,
    Dup2X1,
    Dup2X2,
    Swap,
    /// The right operand of a shift is always an int.
    Binary(BinaryOperation, Kind),
    Negate(Kind),
    /// From the first type to the second, which is `Byte`, `Char` or `Short` for `i2b`, `i2c` and `i2s`.
    Convert(Kind, BasicType),
    /// Pushes -1, 0 or 1. The number is the result if an operand is NaN: -1 or 1, and 0 for longs.
    Compare(Kind, i8),
    /// Compares an int with zero.
    If(Condition, u32),
    /// Compares two ints.
    IfCompare(Condition, u32),
    IfSame(u32),
    IfNotSame(u32),
    IfNull(u32),
    IfNotNull(u32),
    Goto(u32),
    /// An index into [`Body::switches`](super::Body::switches).
    Switch(u32),
    Return(Option<Kind>),
    GetStatic(u16),
    PutStatic(u16),
    GetField(u16),
    PutField(u16),
    InvokeVirtual(u16),
    InvokeSpecial(u16),
    InvokeStatic(u16),
    InvokeInterface(u16),
    /// Each such instruction is a call site of its own, even where pool indices are equal.
    InvokeDynamic(u16),
    New(u16),
    /// Pushes the instance of a value class whose fields are all zero.
    DefaultValue(u16),
    /// Pops a field's new content and a value, and pushes a copy of the value that has this content.
    WithField(u16),
    /// An array of primitives.
    NewArray(BasicType),
    /// `anewarray`, with the component class.
    NewReferenceArray(u16),
    /// `multianewarray`, with the array class and the number of lengths on the stack, at least 1.
    NewMultiArray(u16, u8),
    ArrayLength,
    Throw,
    CheckCast(u16),
    InstanceOf(u16),
    MonitorEnter,
    MonitorExit,
}

const _: () = assert!(size_of::<Instruction>() == 8);

impl Instruction {
    /// Where a `Goto` or a conditional branch leads.
    #[inline]
    pub fn target(mut self) -> Option<u32> {
        self.target_mut().copied()
    }

    #[inline]
    pub(super) fn target_mut(&mut self) -> Option<&mut u32> {
        match self {
            Self::If(_, target)
            | Self::IfCompare(_, target)
            | Self::IfSame(target)
            | Self::IfNotSame(target)
            | Self::IfNull(target)
            | Self::IfNotNull(target)
            | Self::Goto(target) => Some(target),
            _ => None,
        }
    }

    /// Whether execution may go on with the next instruction.
    #[inline]
    pub fn falls_through(self) -> bool {
        !matches!(self, Self::Goto(_) | Self::Switch(_) | Self::Return(_) | Self::Throw)
    }

    /// For the pop, dup and swap family: how many slots it pops, and which of them it then pushes, the deepest being 0.
    #[inline]
    pub const fn shuffle(self) -> Option<(usize, &'static [usize])> {
        Some(match self {
            Self::Pop => (1, &[]),
            Self::Pop2 => (2, &[]),
            Self::Dup => (1, &[0, 0]),
            Self::DupX1 => (2, &[1, 0, 1]),
            Self::DupX2 => (3, &[2, 0, 1, 2]),
            Self::Dup2 => (2, &[0, 1, 0, 1]),
            Self::Dup2X1 => (3, &[1, 2, 0, 1, 2]),
            Self::Dup2X2 => (4, &[2, 3, 0, 1, 2, 3]),
            Self::Swap => (2, &[1, 0]),
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOperation {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    UnsignedShiftRight,
    And,
    Or,
    Xor,
}

impl BinaryOperation {
    #[inline]
    pub fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::ShiftRight | Self::UnsignedShiftRight)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Equal,
    NotEqual,
    Less,
    GreaterOrEqual,
    Greater,
    LessOrEqual,
}

impl Condition {
    #[inline]
    pub fn holds(self, left: i32, right: i32) -> bool {
        match self {
            Self::Equal => left == right,
            Self::NotEqual => left != right,
            Self::Less => left < right,
            Self::GreaterOrEqual => left >= right,
            Self::Greater => left > right,
            Self::LessOrEqual => left <= right,
        }
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            Self::Less => Self::GreaterOrEqual,
            Self::GreaterOrEqual => Self::Less,
            Self::Greater => Self::LessOrEqual,
            Self::LessOrEqual => Self::Greater,
        }
    }
}
