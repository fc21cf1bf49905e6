//! Java values in Rust, and their form in a 64-bit slot. The upper half of a 32-bit value's slot means nothing.

use ibrik_classfile::{BasicType, Kind};

use crate::native::Register;
use crate::{Local, Object, Thread};

/// The Rust type of a Java primitive; `u16` is `char`.
pub trait Primitive: Copy + 'static {
    const TYPE: BasicType;

    /// The kind of register in which compiled code passes it.
    type Register: Register;

    fn from_slot(slot: u64) -> Self;

    fn into_slot(self) -> u64;
}

macro_rules! primitives {
    ($($rust:ty: $java:ident as $variant:ident in $register:ty, |$slot:ident| $from:expr, |$value:ident| $into:expr;)*) => {$(
        impl Primitive for $rust {
            const TYPE: BasicType = BasicType::$java;
            type Register = $register;

            #[inline(always)]
            fn from_slot($slot: u64) -> Self {
                $from
            }

            #[inline(always)]
            fn into_slot(self) -> u64 {
                let $value = self;
                $into
            }
        }

        impl From<$rust> for Argument<'_> {
            fn from(value: $rust) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

primitives! {
    bool: Boolean as Int in u64, |slot| slot as u32 != 0, |value| value.into();
    i8: Byte as Int in u64, |slot| slot as i8, |value| value as u64;
    u16: Char as Int in u64, |slot| slot as u16, |value| value.into();
    i16: Short as Int in u64, |slot| slot as i16, |value| value as u64;
    i32: Int as Int in u64, |slot| slot as i32, |value| u64::from(value as u32);
    i64: Long as Long in u64, |slot| slot as i64, |value| value as u64;
    f32: Float as Float in f64, |slot| f32::from_bits(slot as u32), |value| value.to_bits().into();
    f64: Double as Double in f64, |slot| f64::from_bits(slot), |value| value.to_bits();
}

/// A value that is handed to Java.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Reference(Option<&'a Object>),
}

impl Argument<'_> {
    pub const NULL: Self = Self::Reference(None);

    pub fn kind(self) -> Kind {
        match self {
            Self::Int(_) => Kind::Int,
            Self::Long(_) => Kind::Long,
            Self::Float(_) => Kind::Float,
            Self::Double(_) => Kind::Double,
            Self::Reference(_) => Kind::Reference,
        }
    }

    /// For a reference, the next safepoint outdates the result.
    pub fn slot(self) -> u64 {
        match self {
            Self::Int(value) => value.into_slot(),
            Self::Long(value) => value.into_slot(),
            Self::Float(value) => value.into_slot(),
            Self::Double(value) => value.into_slot(),
            Self::Reference(object) => Object::word(object),
        }
    }
}

impl<'a> From<Option<&'a Object>> for Argument<'a> {
    fn from(object: Option<&'a Object>) -> Self {
        Self::Reference(object)
    }
}

impl<'a> From<&'a Object> for Argument<'a> {
    fn from(object: &'a Object) -> Self {
        Self::Reference(Some(object))
    }
}

impl<'a> From<&'a Local> for Argument<'a> {
    fn from(object: &'a Local) -> Self {
        Self::Reference(Some(object))
    }
}

/// A value that comes from Java.
pub enum Value {
    Void,
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Reference(Option<Local>),
}

impl Value {
    /// # Safety
    /// `slot` holds a value of the type, and no safepoint has passed since it was read.
    pub unsafe fn from_slot(thread: &Thread, basic_type: BasicType, slot: u64) -> Self {
        match basic_type.kind() {
            None => Self::Void,
            Some(Kind::Int) => Self::Int(i32::from_slot(slot)),
            Some(Kind::Long) => Self::Long(i64::from_slot(slot)),
            Some(Kind::Float) => Self::Float(f32::from_slot(slot)),
            Some(Kind::Double) => Self::Double(f64::from_slot(slot)),
            // SAFETY: the caller's promise.
            Some(Kind::Reference) => Self::Reference(unsafe { Local::from_word(thread, slot) }),
        }
    }

    pub fn from_argument(thread: &Thread, argument: Argument) -> Self {
        // SAFETY: the slot has the argument's type, and is current.
        unsafe { Self::from_slot(thread, argument.kind().into(), argument.slot()) }
    }

    /// Void becomes null.
    pub fn as_argument(&self) -> Argument<'_> {
        match *self {
            Self::Void => Argument::NULL,
            Self::Int(value) => Argument::Int(value),
            Self::Long(value) => Argument::Long(value),
            Self::Float(value) => Argument::Float(value),
            Self::Double(value) => Argument::Double(value),
            Self::Reference(ref object) => Argument::Reference(object.as_deref()),
        }
    }

    /// The result of a method that returns a `T`.
    pub fn primitive<T: Primitive>(&self) -> T {
        let argument = self.as_argument();
        assert_eq!(Some(argument.kind()), T::TYPE.kind());
        T::from_slot(argument.slot())
    }

    /// The result of a method that returns a reference.
    pub fn reference(self) -> Option<Local> {
        match self {
            Self::Reference(object) => object,
            _ => panic!("a primitive was taken for a reference"),
        }
    }
}
