//! The interpreter's instructions. Each is one word, so rewriting it is one atomic store.

use core::sync::atomic::{AtomicU64, Ordering};

/// Where a variant says nothing, it works as the bytecode of its name. `a`, `b`, `x` and the payload are the parts of
/// an [`Op`]. Branches have their profile in `a` and their distance in `b`; calls and type tests have theirs in `a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Code {
    /// An instruction that names the pool entry `b`, or the primitive type `b`; `x` is its [`Symbolic`] kind.
    Unresolved,
    Nop,
    /// Pushes `b`.
    Constant,
    LongConstant,
    /// `b` is a float.
    DoubleConstant,
    /// Pushes the word at the payload, as one slot or two.
    LoadRoot,
    LoadRoot2,
    /// These name the local `b`.
    Load,
    Load2,
    Store,
    Store2,
    /// Adds `a`.
    Increment,
    ByteArrayLoad,
    CharArrayLoad,
    ShortArrayLoad,
    IntArrayLoad,
    LongArrayLoad,
    ReferenceArrayLoad,
    ByteArrayStore,
    ShortArrayStore,
    IntArrayStore,
    LongArrayStore,
    ReferenceArrayStore,
    ArrayLength,
    Pop,
    Pop2,
    Dup,
    DupX1,
    DupX2,
    Dup2,
    Dup2X1,
    Dup2X2,
    Swap,
    IntAdd,
    IntSubtract,
    IntMultiply,
    IntDivide,
    IntRemainder,
    IntShiftLeft,
    IntShiftRight,
    IntUnsignedShiftRight,
    IntAnd,
    IntOr,
    IntXor,
    LongAdd,
    LongSubtract,
    LongMultiply,
    LongDivide,
    LongRemainder,
    LongShiftLeft,
    LongShiftRight,
    LongUnsignedShiftRight,
    LongAnd,
    LongOr,
    LongXor,
    FloatAdd,
    FloatSubtract,
    FloatMultiply,
    FloatDivide,
    FloatRemainder,
    DoubleAdd,
    DoubleSubtract,
    DoubleMultiply,
    DoubleDivide,
    DoubleRemainder,
    /// `x` is the kind.
    Negate,
    IntToLong,
    LongToInt,
    IntToByte,
    IntToChar,
    /// From the kind `x` to the type `b`.
    Convert,
    LongCompare,
    /// `b` is the result for NaN.
    FloatCompare,
    DoubleCompare,
    IfZero,
    IfNotZero,
    IfNegative,
    IfNotNegative,
    IfPositive,
    IfNotPositive,
    IfEqual,
    IfNotEqual,
    IfLess,
    IfGreaterOrEqual,
    IfGreater,
    IfLessOrEqual,
    IfSame,
    IfNotSame,
    IfNull,
    IfNotNull,
    Goto,
    /// `b` is the table.
    Switch,
    /// Returns `x` slots.
    Return,
    /// Returns an int as the smaller type `x`.
    ReturnNarrowed,
    /// Ends a constructor whose stores need a fence.
    ReturnFrozen,
    /// The field lies at `b`. Floats move as ints and doubles as longs.
    GetByte,
    GetInt,
    GetLong,
    GetReference,
    PutBoolean,
    PutInt,
    PutLong,
    PutReference,
    /// Any instance field: the type is `x`, and it is volatile if `a` is 1.
    GetField,
    PutField,
    /// The field lies at `a` in the mirror of the class `b`.
    GetStaticByte,
    GetStaticInt,
    GetStaticLong,
    GetStaticReference,
    /// Any static field, which is the payload.
    GetStatic,
    PutStatic,
    /// A null-free field, static or not, which is the payload.
    GetValue,
    PutValue,
    /// The payload is the field.
    WithField,
    /// The referent of a `Reference`, which must have identity. It lies at `b`.
    PutReferent,
    /// The method is `b`.
    InvokeStatic,
    InvokeDirect,
    /// Calls have their number of argument slots in `x`. `b` is the place in the vtable.
    InvokeVirtual,
    InvokeInterface,
    /// `b` is a `GuardedCall`.
    InvokeGuardedInterface,
    InvokeGuardedSpecial,
    /// `b` is the adapter; the first checks a receiver.
    InvokeHandle,
    InvokeDynamic,
    /// `Object`'s constructor, which is `b`.
    Construct,
    /// The class is `b`.
    New,
    NewArray,
    /// `a` is the number of lengths.
    NewMultiArray,
    CheckCast,
    InstanceOf,
    Throw,
    MonitorEnter,
    MonitorExit,
}

impl Code {
    pub const COUNT: usize = Self::MonitorExit as usize + 1;

    #[inline(always)]
    pub const fn from_byte(byte: u8) -> Option<Self> {
        // SAFETY: the codes count up from 0.
        if (byte as usize) < Self::COUNT { Some(unsafe { core::mem::transmute::<u8, Self>(byte) }) } else { None }
    }
}

/// The instructions that need resolving.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Symbolic {
    Constant,
    GetStatic,
    PutStatic,
    GetField,
    PutField,
    InvokeVirtual,
    InvokeSpecial,
    InvokeStatic,
    InvokeInterface,
    InvokeDynamic,
    New,
    DefaultValue,
    WithField,
    NewReferenceArray,
    NewMultiArray,
    CheckCast,
    InstanceOf,
}

/// From the low end: a [`Code`], `x` in 8 bits, `a` in 16 and `b` in 32. Or a code and a 56-bit address, the payload.
/// In place of the code, the first byte may name a run of instructions that starts with it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Op(u64);

impl Op {
    pub const fn new(code: Code, x: u8, a: u16, b: u32) -> Self {
        Self(code as u64 | (x as u64) << 8 | (a as u64) << 16 | (b as u64) << 32)
    }

    pub fn with_payload<T>(code: Code, payload: &'static T) -> Self {
        Self(code as u64 | (core::ptr::from_ref(payload) as u64) << 8)
    }

    #[inline(always)]
    pub fn code(self) -> Code {
        Code::from_byte(self.byte()).unwrap_or_else(|| super::execute::first_of_sequence(self.byte()))
    }

    #[inline(always)]
    pub fn byte(self) -> u8 {
        self.0 as u8
    }

    pub fn with_byte(self, byte: u8) -> Self {
        Self(self.0 & !0xff | u64::from(byte))
    }

    #[inline(always)]
    pub fn x(self) -> usize {
        usize::from((self.0 >> 8) as u8)
    }

    /// # Safety
    /// `x` was made from a `T`, an enumeration of one byte.
    #[inline(always)]
    pub unsafe fn x_as<T: Copy>(self) -> T {
        const { assert!(size_of::<T>() == 1) };
        // SAFETY: the caller's promise.
        unsafe { core::mem::transmute_copy(&(self.x() as u8)) }
    }

    #[inline(always)]
    pub fn a(self) -> u16 {
        (self.0 >> 16) as u16
    }

    #[inline(always)]
    pub fn b(self) -> u32 {
        (self.0 >> 32) as u32
    }

    /// # Safety
    /// The instruction was made with a `T`.
    #[inline(always)]
    pub unsafe fn payload<T>(self) -> &'static T {
        // SAFETY: the caller's promise.
        unsafe { &*((self.0 as i64 >> 8) as *const T) }
    }
}

/// An instruction in a routine. What a rewritten one names is published with it, by release and acquire.
#[repr(transparent)]
pub(crate) struct OpCell(AtomicU64);

impl OpCell {
    pub(super) fn new(op: Op) -> Self {
        Self(AtomicU64::new(op.0))
    }

    #[inline(always)]
    pub(super) fn get(&self) -> Op {
        Op(self.0.load(Ordering::Acquire))
    }

    /// As [`OpCell::get`], for an instruction of a run. The run's first has published it.
    #[inline(always)]
    pub(super) fn get_published(&self) -> Op {
        Op(self.0.load(Ordering::Relaxed))
    }

    /// Rewrites the instruction unless another thread has, and gives what stands there now.
    pub(super) fn replace(&self, old: Op, new: Op) -> Op {
        self.0.compare_exchange(old.0, new.0, Ordering::AcqRel, Ordering::Acquire).map_or_else(Op, |_| new)
    }
}
