//! Field and method descriptors, parsed without allocation.

use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BasicType {
    Boolean,
    Byte,
    Char,
    Short,
    Int,
    Long,
    Float,
    Double,
    Reference,
    Void,
}

impl BasicType {
    /// The type of a descriptor that starts with `letter`.
    #[inline]
    pub const fn from_letter(letter: u8) -> Option<Self> {
        Some(match letter {
            b'Z' => Self::Boolean,
            b'B' => Self::Byte,
            b'C' => Self::Char,
            b'S' => Self::Short,
            b'I' => Self::Int,
            b'J' => Self::Long,
            b'F' => Self::Float,
            b'D' => Self::Double,
            b'L' | b'[' => Self::Reference,
            b'V' => Self::Void,
            _ => return None,
        })
    }

    pub const fn letter(self) -> u8 {
        b"ZBCSIJFDLV"[self as usize]
    }

    /// How many local or stack slots a value takes.
    #[inline]
    pub const fn slots(self) -> u16 {
        match self.kind() {
            Some(kind) => kind.slots(),
            None => 0,
        }
    }

    /// The bytes that a primitive takes in a field or array; `None` for references and void.
    #[inline]
    pub const fn primitive_size(self) -> Option<u32> {
        match self {
            Self::Boolean | Self::Byte => Some(1),
            Self::Char | Self::Short => Some(2),
            Self::Int | Self::Float => Some(4),
            Self::Long | Self::Double => Some(8),
            Self::Reference | Self::Void => None,
        }
    }

    /// What a value becomes on the operand stack; `None` for void.
    #[inline]
    pub const fn kind(self) -> Option<Kind> {
        Some(match self {
            Self::Boolean | Self::Byte | Self::Char | Self::Short | Self::Int => Kind::Int,
            Self::Long => Kind::Long,
            Self::Float => Kind::Float,
            Self::Double => Kind::Double,
            Self::Reference => Kind::Reference,
            Self::Void => return None,
        })
    }
}

/// The types that bytecode computes with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Int,
    Long,
    Float,
    Double,
    Reference,
}

impl Kind {
    #[inline]
    pub const fn slots(self) -> u16 {
        if matches!(self, Self::Long | Self::Double) { 2 } else { 1 }
    }
}

impl From<Kind> for BasicType {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Int => Self::Int,
            Kind::Long => Self::Long,
            Kind::Float => Self::Float,
            Kind::Double => Self::Double,
            Kind::Reference => Self::Reference,
        }
    }
}

/// The type of a field or parameter, or a method's result, which alone may be void.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FieldType<'a> {
    pub basic_type: BasicType,
    /// The descriptor of just this type.
    pub descriptor: &'a [u8],
}

impl<'a> FieldType<'a> {
    pub fn parse(descriptor: &'a [u8]) -> Result<Self, Error> {
        match Self::split(descriptor) {
            Some((parsed, [])) => Ok(parsed),
            _ => Err(Error::Format("Illegal field signature")),
        }
    }

    /// The type at the start of `bytes`, and what follows it.
    #[inline]
    fn split(bytes: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let dimensions = bytes.iter().position(|&byte| byte != b'[').filter(|&count| count <= 255)?;
        let element_length = match BasicType::from_letter(bytes[dimensions])? {
            BasicType::Void => return None,
            BasicType::Reference => bytes[dimensions..].iter().position(|&byte| byte == b';').filter(|&at| at > 1)? + 1,
            _ => 1,
        };
        let (descriptor, rest) = bytes.split_at(dimensions + element_length);
        Some((Self { basic_type: BasicType::from_letter(bytes[0])?, descriptor }, rest))
    }

    /// For a reference type, the name that a `Class` constant would have: `java/lang/String` or `[I`.
    pub fn class_name(self) -> Option<&'a [u8]> {
        match self.descriptor {
            [b'L', name @ .., b';'] => Some(name),
            [b'[', ..] => Some(self.descriptor),
            _ => None,
        }
    }

    /// For an array type, the type with one dimension fewer.
    pub fn component(self) -> Option<Self> {
        let descriptor = self.descriptor.strip_prefix(b"[")?;
        Some(Self { basic_type: BasicType::from_letter(*descriptor.first()?)?, descriptor })
    }

    /// The type that is left when all array dimensions are taken off.
    pub fn element(self) -> Self {
        core::iter::successors(Some(self), |array| array.component()).last().unwrap_or(self)
    }

    pub fn dimensions(self) -> usize {
        self.descriptor.iter().take_while(|&&byte| byte == b'[').count()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MethodDescriptor<'a> {
    parameters: &'a [u8],
    pub result: FieldType<'a>,
    pub parameter_count: u16,
    /// The slots that the parameters take, without any receiver.
    pub parameter_slots: u16,
}

impl<'a> MethodDescriptor<'a> {
    pub fn parse(descriptor: &'a [u8]) -> Result<Self, Error> {
        const ILLEGAL: Error = Error::Format("Illegal method signature");
        let parameters = descriptor.strip_prefix(b"(").ok_or(ILLEGAL)?;
        let (mut rest, mut parameter_count, mut parameter_slots) = (parameters, 0, 0u16);
        while let Some((parameter, after)) = FieldType::split(rest) {
            // One slot is left, so that callers can add a receiver.
            let slots = parameter_slots.checked_add(parameter.basic_type.slots()).filter(|&slots| slots < u16::MAX);
            (rest, parameter_count, parameter_slots) = (after, parameter_count + 1, slots.ok_or(ILLEGAL)?);
        }
        let result = match rest.strip_prefix(b")").ok_or(ILLEGAL)? {
            descriptor @ b"V" => FieldType { basic_type: BasicType::Void, descriptor },
            descriptor => FieldType::parse(descriptor).map_err(|_| ILLEGAL)?,
        };
        Ok(Self { parameters: &parameters[..parameters.len() - rest.len()], result, parameter_count, parameter_slots })
    }

    pub fn parameters(&self) -> Parameters<'a> {
        Parameters(self.parameters)
    }
}

/// A method's parameter types, from left to right.
#[derive(Clone, Debug)]
pub struct Parameters<'a>(&'a [u8]);

impl<'a> Iterator for Parameters<'a> {
    type Item = FieldType<'a>;

    #[inline]
    fn next(&mut self) -> Option<FieldType<'a>> {
        let (parameter, rest) = FieldType::split(self.0)?;
        self.0 = rest;
        Some(parameter)
    }
}
